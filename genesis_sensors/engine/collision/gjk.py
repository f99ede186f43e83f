"""The distance between two convex cores, by Gilbert, Johnson and Keerthi's descent on their difference a - b."""

from __future__ import annotations

from ...jit import Table, Value, Var, break_if, double, loop, otherwise, select, shared, sqrt, when
from ...model.shapes import GeomType
from ..algebra import Vec3, X
from .support import Solid

MAX_CORNERS = 68
TOUCHING = 1e-7  # m; nearer than this, the direction between the closest points is noise
_MAX_STEPS = 64


class Corner(Table):
    """A point of the difference, and the point of a that it came from."""

    point = shared(Vec3, precise=True)
    on_a = shared(Vec3, precise=True)

    def set_support(self, a: Solid, b: Solid, direction: Vec3) -> Vec3:
        self.on_a = on_a = a.support(direction)
        self.point = point = on_a - b.support(-direction)
        return point


def tolerance(a: Solid, b: Solid) -> Value:
    """Of a distance, in metres. The normal of a curved surface is only as good as the square root of this."""
    is_curved = (a.geom.type == GeomType.ELLIPSOID) | (b.geom.type == GeomType.ELLIPSOID)
    return select(is_curved, 1e-12, 1e-8)


class Simplex:
    """The first `size` corners, and their hull's point that is closest to the origin."""

    def __init__(self, guess: Vec3) -> None:
        self.size = Var(0)
        self.closest = Var(select(guess.norm2() > TOUCHING**2, guess, X))
        self.on_a = Var(double(Vec3.zero()))

    def descend(self, a: Solid, b: Solid, limit: Value) -> Value:
        """Find the closest points, or `closest` = 0 if the cores overlap. Returns whether they are beyond `limit`."""
        is_far, precision = Var(False), tolerance(a, b)
        for _ in loop(_MAX_STEPS):
            closest = self.closest.value
            distance = sqrt(closest.norm2())
            lower_bound = Corner(self.size.value).set_support(a, b, -closest).dot(closest) / distance
            is_far.value = ~(lower_bound <= limit)  # true for NaN
            break_if(is_far.value | ((self.size.value > 0) & (distance - lower_bound < precision)))
            self._take_newest()
            break_if(self.closest.value.norm2() < TOUCHING**2)
        return is_far.value

    def _take_newest(self) -> None:
        encloses = Var(False)
        with when(self.size.value == 3):
            encloses.value = _encloses_origin()
        with when(encloses.value):
            self.size.value, self.closest.value = 4, Vec3.zero()
        with otherwise():
            self._keep_closest_part()

    def _keep_closest_part(self) -> None:
        """Try each vertex, edge and triangle that holds the newest corner."""
        newest = Corner(self.size.value)
        tip = newest.point
        best, size, low, high = Var(tip), Var(1), Var(0), Var(0)
        low_weight, high_weight = Var(double(0.0)), Var(double(0.0))

        def consider(is_inside: Value, point: Vec3, *part: Value | float) -> None:
            with when(is_inside & (point.norm2() < best.value.norm2())):
                best.value = point
                size.value, low.value, high.value, low_weight.value, high_weight.value = part

        for j in loop(newest.index):
            edge = Corner(j).point - tip
            t = -tip.dot(edge) / edge.norm2()
            consider((t > 0.0) & (t < 1.0), tip + edge * t, 2, j, j, t, 0.0)
            for i in loop(j):
                u, v, foot = foot_of_origin(tip, Corner(i).point - tip, edge)
                consider((u > 0.0) & (v > 0.0) & (u + v < 1.0), foot, 3, i, j, u, v)

        first, second, on_a = Corner(low.value), Corner(high.value), newest.on_a
        self.on_a.value = on_a + (first.on_a - on_a) * low_weight.value + (second.on_a - on_a) * high_weight.value
        with when(size.value > 1):
            Corner(0).copy_from(first)
        with when(size.value > 2):
            Corner(1).copy_from(second)
        Corner(size.value - 1).copy_from(newest)
        self.size.value, self.closest.value = size.value, best.value


def foot_of_origin(tip: Vec3, first: Vec3, second: Vec3) -> tuple[Value, Value, Vec3]:
    """The origin's projection on the plane of a triangle, as u, v and tip + u first + v second."""
    normal = first.cross(second)
    scaled = normal / normal.norm2()
    return second.cross(tip).dot(scaled), tip.cross(first).dot(scaled), scaled * tip.dot(normal)


def _encloses_origin() -> Value:
    p, q, r, s = (Corner(k).point for k in range(4))
    pq, rs = p.cross(q), r.cross(s)
    v0, v1, v2, v3 = q.dot(rs), -p.dot(rs), s.dot(pq), -r.dot(pq)
    volume = v0 + v1 + v2 + v3
    has_volume = abs(volume) > (abs(v0) + abs(v1) + abs(v2) + abs(v3)) * 0.999999999
    return has_volume & (volume * volume > 1e-24 * pq.norm2() * (r.norm2() + s.norm2()))
