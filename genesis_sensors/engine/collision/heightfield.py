"""Terrain, as the triangles under a shape. Everything is in the terrain's frame."""

from functools import reduce
from operator import and_

from ...jit import Value, Var, clamp, double, floor, loop, maximum, minimum, select, skip_if, to_int, when
from ..algebra import Vec3, Z
from .manifold import SAME_DIRECTION, Witness
from .points import Point, Points
from .support import Solid, Triangle
from .tables import Geom, Height

_DEEP = 0.002  # m
_PROBE = 1e-5  # cells; a true contact that is nearer than this to a rising face is lost
_PROBE_TILT = 1e-3  # rad


class Ground:
    """The cells of a terrain that lie under a solid, two triangles each."""

    def __init__(self, terrain: Geom, solid: Solid, max_gap: Value) -> None:
        self._terrain, self._solid, self._max_gap = terrain, solid, max_gap
        pad = solid.geom.rounding + max_gap
        extent = solid.rotation.map(abs) @ solid.geom.core + Vec3(pad, pad, pad)
        self._bottom = solid.pos.z - extent.z
        (self._i, self._j), (last_i, last_j) = self._cell_of(solid.pos - extent), self._cell_of(solid.pos + extent)
        self._n_columns = last_j - self._j + 1
        self._is_near = Var(False)
        self.n_triangles = (last_i - self._i + 1) * self._n_columns * 2

    def take_triangle(self, k: Value, witness: Witness) -> None:
        """Put triangle k in hand, with the solid's deepest point along its normal; or skip it if too far."""
        cell = k >> 1
        i, j, is_upper = self._i + cell // self._n_columns, self._j + cell % self._n_columns, k & 1
        heights = self._height(i, j), self._height(i + 1, j + is_upper), self._height(i + 1 - is_upper, j + 1)
        skip_if(maximum(*heights) < self._bottom)
        self._is_near.value = True
        self._set_triangle(i, j, is_upper)
        triangle = Triangle()
        witness.normal.value = normal = triangle.normal
        witness.on_a.value = deepest = self._solid.support(-normal)
        witness.distance.value = distance = (deepest - triangle.p).dot(normal)
        skip_if(~(distance - self._solid.geom.rounding < self._max_gap))
        witness.has_point.value = _is_over_triangle(deepest)

    def admits(self, normal: Vec3, pos: Vec3) -> Value:
        """Whether the surface, not just one triangle, has this normal at this point: it falls away on all sides.

        Without this test, the seams between triangles would trip whatever slides over them.
        """
        is_normal, step, start = Var(normal.z > 0.0), self._terrain.cell * _PROBE, self._surface_at(pos)
        for k in loop(6):
            side = select(k < 3, step, -step)
            probe = pos + Vec3(select(k % 3 == 0, 0.0, side), select(k % 3 == 1, 0.0, side), 0.0)
            rise = (self._surface_at(probe) - start).dot(normal)
            is_normal.value &= (rise < step * _PROBE_TILT) | ~self._covers(probe)
        return is_normal.value

    def lies_ahead(self, witness: Witness, travel: Vec3) -> Value:
        """Whether the solid is about to come over the triangle in hand, whose plane runs on under the ground as it
        does in a valley. It must then stay above that plane: otherwise it would only meet the far side too late."""
        deepest, distance = witness.on_a.value, witness.distance.value
        foot = deepest - witness.normal.value * distance
        is_valley = self._covers(foot) & (self._surface_at(foot).z > foot.z + 1e-6)
        return is_valley & (distance > self._solid.geom.rounding) & _is_over_triangle(deepest + travel)

    def drop_beyond_ridge(self, points: Points) -> None:
        """On the far side of a sharp ridge, a solid lies deep behind the triangle in hand, yet in the open air."""
        for point in Point.head(points.count.value):
            point.is_kept = 1
            with when((point.gap < -_DEEP) & (point.normal.dot(Triangle().normal) > SAME_DIRECTION)):
                on_solid = point.pos + point.normal * (point.gap * 0.5)
                point.is_kept = select(on_solid.z > self._surface_at(on_solid).z, 0, 1)
        points.drop_others()

    def add_if_buried(self, points: Points) -> None:
        """A solid far below rough ground misses the triangles' footprints, or is handed from one to the next. So it
        is also pushed straight up: at its centre, if that is buried, since a push at a corner would only spin it."""
        center, is_missed = self._solid.pos, points.count.value == 0
        with when(self._is_near.value):
            is_sunk = center.z < self._surface_at(center).z
            lowest = self._solid.support(double(-Z)) - Z * self._solid.geom.rounding
            gap = lowest.z - self._surface_at(lowest).z
            is_buried = is_sunk & (gap < -_DEEP)
            with when(self._covers(lowest) & (is_buried | (is_missed & (gap < 0.0)))):
                points.append(select(is_buried, center, lowest - Z * (gap * 0.5)), Z, gap)

    def _cell_of(self, pos: Vec3) -> tuple[Value, Value]:
        terrain = self._terrain
        x, y, _ = (pos + terrain.core) / double(terrain.cell)
        return to_int(clamp(floor(x), 0, terrain.n_x - 2)), to_int(clamp(floor(y), 0, terrain.n_y - 2))

    def _covers(self, pos: Vec3) -> Value:
        return (abs(pos.x) <= self._terrain.core.x) & (abs(pos.y) <= self._terrain.core.y)

    def _height(self, i: Value, j: Value) -> Value:
        return double(Height(self._terrain.first_height + i * self._terrain.n_y + j).z)

    def _node(self, i: Value, j: Value) -> Vec3:
        cell, core = double(self._terrain.cell), self._terrain.core
        return Vec3(i * cell - core.x, j * cell - core.y, self._height(i, j))

    def _set_triangle(self, i: Value, j: Value, is_upper: Value) -> None:
        triangle = Triangle()
        p, q, r = self._node(i, j), self._node(i + 1, j + is_upper), self._node(i + 1 - is_upper, j + 1)
        triangle.p, triangle.q, triangle.r, triangle.normal = p, q, r, (q - p).cross(r - p).unit()

    def _surface_at(self, pos: Vec3) -> Vec3:
        i, j = self._cell_of(pos)
        corner = self._node(i, j)
        u, v, _ = (pos - corner) / double(self._terrain.cell)
        middle = select(u > v, self._height(i + 1, j), self._height(i, j + 1))
        z = corner.z + (middle - corner.z) * maximum(u, v) + (self._height(i + 1, j + 1) - middle) * minimum(u, v)
        return Vec3(pos.x, pos.y, z)


def _is_over_triangle(pos: Vec3) -> Value:
    """The one in hand, seen along its normal."""
    triangle = Triangle()
    edges = ((triangle.p, triangle.q), (triangle.q, triangle.r), (triangle.r, triangle.p))
    return reduce(and_, ((q - p).cross(pos - p).dot(triangle.normal) >= 0.0 for p, q in edges))
