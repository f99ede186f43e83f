"""Convex shapes as their support functions. All of this runs for one lane, in doubles."""

from __future__ import annotations

from dataclasses import dataclass

from ...jit import Table, Value, Var, break_if, double, forever, maximum, minimum, select, shared, when
from ...model.shapes import GeomType
from ..algebra import Mat3, Vec3, X, Y, Z, sign
from .tables import FAR, Face, Geom, Vertex, VertexRef


class Triangle(Table):
    """One record: the piece of a surface that is in hand, counter-clockwise about its normal."""

    p = shared(Vec3, precise=True)
    q = shared(Vec3, precise=True)
    r = shared(Vec3, precise=True)
    normal = shared(Vec3, precise=True)

    def set_corners(self, p: Vec3, q: Vec3, r: Vec3) -> None:
        self.p, self.q, self.r, self.normal = p, q, r, (q - p).cross(r - p).unit()

    def reaches_into(self, lower: Vec3, upper: Vec3) -> Value:
        """Whether its own box does."""
        p, q, r = self.p, self.q, self.r
        return boxes_meet(p.map(minimum, q, r), p.map(maximum, q, r), lower, upper)


def boxes_meet(lower_a: Vec3, upper_a: Vec3, lower_b: Vec3, upper_b: Vec3) -> Value:
    return maximum(*(lower_a - upper_b), *(lower_b - upper_a)) <= 0.0


@dataclass
class Solid:
    """A geom's core, posed in the frame of its pair's second geom. A surface stands for the `Triangle` in hand."""

    geom: Geom
    pos: Vec3
    rotation: Mat3

    @staticmethod
    def at_origin(geom: Geom) -> Solid:
        return Solid(geom, Vec3.zero(), Mat3(X, Y, Z))

    def place(self, local: Vec3) -> Vec3:
        return self.pos + self.rotation @ local

    def support(self, direction: Vec3) -> Vec3:
        """The point that lies furthest in a direction."""
        return self.place(local_support(self.geom, self.rotation.T @ direction))

    def face_normal(self, direction: Vec3) -> Vec3:
        """Of the flat face that looks most nearly that way; zero for a round shape."""
        geom, local, normal = self.geom, self.rotation.T @ direction, Var(double(Vec3.zero()))
        with when(geom.type == GeomType.BOX):
            normal.value = nearest_axis(local)
        with when(geom.is_hull):
            normal.value = facing_hull_face(geom, local).normal
        with when(geom.is_surface):
            normal.value = Triangle().normal * sign(Triangle().normal.dot(local))
        return self.rotation @ normal.value


def nearest_axis(direction: Vec3) -> Vec3:
    x, y, z = direction.abs()
    axis = select(x > maximum(y, z), X, select(y > z, Y, Z))
    return axis * sign(axis.dot(direction))


def facing_hull_face(geom: Geom, direction: Vec3) -> Face:
    best, best_cosine = Var(geom.first_face), Var(double(-FAR))
    for face in Face.between(geom.first_face, geom.end_face):
        cosine = face.normal.dot(direction)
        best.value = select(cosine > best_cosine.value, face.index, best.value)
        best_cosine.value = maximum(cosine, best_cosine.value)
    return Face(best.value)


def local_support(geom: Geom, direction: Vec3) -> Vec3:
    kind, core = geom.type, double(geom.core)
    point = Var(core.times(direction.map(sign)))
    with when(kind == GeomType.CYLINDER):
        rim = Vec3(direction.x, direction.y, 0.0).unit() * core.x
        point.value = Vec3(rim.x, rim.y, point.value.z)
    with when(kind == GeomType.ELLIPSOID):
        point.value = core.times(core.times(direction).unit())
    with when(geom.is_hull):
        point.value = _climb_hull(geom, direction).pos
    with when(geom.is_surface):
        p, q, r = Triangle().p, Triangle().q, Triangle().r
        further = select(p.dot(direction) > q.dot(direction), p, q)
        point.value = select(further.dot(direction) > r.dot(direction), further, r)
    return point.value


def _climb_hull(geom: Geom, direction: Vec3) -> Vertex:
    """Start from the stored vertex for about this direction, and go to better neighbours until there are none."""
    threshold = maximum(*direction.abs()) * 0.4
    x, y, z = (_third(part, threshold) for part in direction)
    best = Var(VertexRef(geom.first_start + x * 9 + y * 3 + z).vertex)
    furthest = Var(Vertex(best.value).pos.dot(direction))
    with forever():
        start = Vertex(best.value)
        for neighbour in VertexRef.between(start.first_neighbour, start.end_neighbour):
            distance = Vertex(neighbour.vertex).pos.dot(direction)
            best.value = select(distance > furthest.value, neighbour.vertex, best.value)
            furthest.value = maximum(distance, furthest.value)
        break_if(best.value == start.index)
    return Vertex(best.value)


def _third(part: Value, threshold: Value) -> Value:
    return select(part > threshold, 2, select(part < -threshold, 0, 1))
