"""From one normal to several points: the two shapes' facing features are clipped against each other."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from ...jit import Table, Value, Var, double, loop, maximum, minimum, own_block, select, shared, skip_if, when
from ...model.shapes import GeomType
from ..algebra import Vec3, X, Z, sign
from .points import SAME_DEPTH, Points
from .seams import SAME_DIRECTION
from .support import Solid, Triangle, facing_hull_face, nearest_axis
from .tables import MAX_FACE_CORNERS, Geom, Vertex, VertexRef

OUTLINE_ROOM = 3 * MAX_FACE_CORNERS
N_OUTLINES = 3  # one for each shape, and one to clip into

FACING = 0.5  # cosine above which a face can serve as the reference
_PARALLEL = 0.1  # sine under which two rods lie along each other
_LEVEL_RIM = 5e-6  # m by which a rim may dip and still count as level
_N_RIM_CORNERS = 64
_RIM_ANGLE = 2 * math.pi / _N_RIM_CORNERS


class Outline(Table):
    pos = shared(Vec3, precise=True)


@dataclass
class Witness:
    """What a distance query found. The normal points from b to a."""

    normal: Var[Vec3]
    on_a: Var[Vec3]  # on a's core
    distance: Var[Value]  # between the cores; negative in overlap
    has_point: Var[Value]  # False if only the normal is known


class Feature:
    """The point, segment or polygon with which a solid faces a direction. Polygons run counter-clockwise."""

    def __init__(self, solid: Solid, direction: Vec3, outline: int) -> None:
        self.first, self.size = outline * OUTLINE_ROOM, Var(0)
        self._normal = Var(double(Vec3.zero()))
        self._trace(solid.geom, solid.rotation.T @ direction)
        for corner in Outline.between(self.first, self.first + self.size.value):
            corner.pos = solid.place(corner.pos)
        self.normal = Var(solid.rotation @ self._normal.value)  # zero unless it is a polygon

    def corner(self, k: Value | int) -> Vec3:
        return Outline(self.first + k).pos

    def widen(self, direction: Vec3, half_width: Value) -> None:
        """Turn a segment into a thin strip that faces `direction`."""
        start, stop = self.corner(0), self.corner(1)
        along = (stop - start).unit()
        self.normal.value = normal = direction.without(along).unit()
        side = normal.cross(along) * half_width
        self._set(start - side, stop - side, stop + side, start + side)

    def _set(self, *corners: Vec3) -> None:
        for k, corner in enumerate(corners):
            Outline(self.first + k).pos = corner
        self.size.value = len(corners)

    def _trace(self, geom: Geom, direction: Vec3) -> None:
        kind, core = geom.type, geom.core
        is_on_cap = (kind == GeomType.CYLINDER) & (abs(direction.z) > math.sqrt(0.5))
        with when((kind == GeomType.SPHERE) | (kind == GeomType.ELLIPSOID)):
            self._set(core.times(core.times(direction).unit()))
        with when((kind == GeomType.CAPSULE) | ((kind == GeomType.CYLINDER) & ~is_on_cap)):
            side = Vec3(direction.x, direction.y, 0.0).unit() * core.x
            self._set(side - Z * core.z, side + Z * core.z)
        with when(is_on_cap):
            self._trace_cap(core, direction)
        with when(kind == GeomType.BOX):
            self._trace_box_face(core, direction)
        with when(geom.is_hull):
            self._trace_hull_face(geom, direction)
        with when(geom.is_surface):
            p, q, r, is_front = Triangle().p, Triangle().q, Triangle().r, Triangle().normal.dot(direction) >= 0.0
            self._set(p, select(is_front, q, r), select(is_front, r, q))
            self._normal.value = select(is_front, Triangle().normal, -Triangle().normal)

    def _trace_cap(self, core: Vec3, direction: Vec3) -> None:
        """An octagon, and the four corners of a finer polygon that are next to where a tilted rim is lowest. That point
        itself runs round the rim as it rocks, too fast for a substep to follow."""
        self._normal.value, self.size.value = Z * sign(direction.z), 0
        axis, tilt = self._normal.value, direction.without(Z)
        is_tilted, spoke = tilt.norm() * core.x > _LEVEL_RIM, Var(double(X))
        lowest, cos, sin = tilt.unit(), math.cos(_RIM_ANGLE), math.sin(_RIM_ANGLE)
        for k in loop(_N_RIM_CORNERS):
            is_in_octagon = (k & (_N_RIM_CORNERS // 8 - 1)) == 0
            with when(is_in_octagon | (is_tilted & (spoke.value.dot(lowest) > math.cos(2 * _RIM_ANGLE)))):
                Outline(self.first + self.size.value).pos = spoke.value * core.x + axis * core.z
                self.size.value += 1
            spoke.value = spoke.value * cos + axis.cross(spoke.value) * sin

    def _trace_box_face(self, core: Vec3, direction: Vec3) -> None:
        self._normal.value = normal = nearest_axis(direction)
        axis = normal.abs()
        center, u = core.times(normal), core.times(Vec3(normal.z, normal.x, normal.y))
        v = core.times(Vec3(axis.y, axis.z, axis.x))
        self._set(center + u + v, center - u + v, center - u - v, center + u - v)

    def _trace_hull_face(self, geom: Geom, direction: Vec3) -> None:
        face = facing_hull_face(geom, direction)
        self.size.value, self._normal.value = face.end_corner - face.first_corner, face.normal
        for k in loop(self.size.value):
            Outline(self.first + k).pos = Vertex(VertexRef(face.first_corner + k).vertex).pos


@own_block
def add_manifold(points: Points, a: Solid, b: Solid, witness: Witness, is_a_larger: Value) -> None:
    """Add the corners of the patch where the features overlap, and the witness itself if they all miss its depth.

    Of two faces, the larger shape's gives the normal: a fine hull's facet is another whenever it rocks."""
    normal = witness.normal
    on_a, on_b = Feature(a, -normal.value, 0), Feature(b, normal.value, 1)
    faces = -on_a.normal.value, on_b.normal.value
    for face_normal in (select(is_a_larger, *faces[::-1]), select(is_a_larger, *faces)):
        normal.value = select(face_normal.dot(normal.value) > SAME_DIRECTION, face_normal, normal.value)
    with when((on_a.size.value == 2) & (on_b.size.value == 2)):
        with when(a.rotation.axes[2].cross(Z).norm2() < _PARALLEL**2):
            on_b.widen(normal.value, minimum(*(s.geom.core.x + s.geom.rounding for s in (a, b))) * 0.05)

    least_distance = Var(double(1e30))
    b_leads, a_leads = on_b.normal.value.dot(normal.value) > FACING, on_a.normal.value.dot(normal.value) < -FACING
    with when(b_leads & a.geom.is_hull):
        for vertex, distance in _vertices_over(a, on_b, normal.value, points.max_gap(normal.value) + b.geom.rounding):
            _add(points, a, b, vertex, normal.value, distance, is_vertex=True)
    with when(a_leads & b.geom.is_hull):
        for vertex, distance in _vertices_over(b, on_a, -normal.value, points.max_gap(normal.value) + a.geom.rounding):
            _add(points, a, b, vertex + normal.value * distance, normal.value, distance, is_vertex=True)
    with when(a_leads | b_leads):
        b_leads &= ~(a_leads & is_a_larger)
        outwards = select(b_leads, normal.value, -normal.value)
        face_normal = select(b_leads, on_b.normal.value, on_a.normal.value)
        face = _Polygon(select(b_leads, on_b.first, on_a.first), select(b_leads, on_b.size.value, on_a.size.value))
        other = _Polygon(select(b_leads, on_a.first, on_b.first), select(b_leads, on_a.size.value, on_b.size.value))
        # A little slack keeps the corners of equal faces from turning into crossings of their edges.
        slack = select(b.geom.is_surface, 1e-9, points.resolution)
        patch = _clip(other, face, outwards, slack)
        for corner in Outline.between(patch.first, patch.first + patch.size):
            distance = (corner.pos - Outline(face.first).pos).dot(face_normal) / outwards.dot(face_normal)
            distance = select(witness.has_point.value, maximum(distance, witness.distance.value), distance)
            least_distance.value = minimum(least_distance.value, distance)
            _add(
                points, a, b, select(b_leads, corner.pos, corner.pos + normal.value * distance), normal.value, distance
            )
    with when(witness.has_point.value & (witness.distance.value < least_distance.value - SAME_DEPTH)):
        _add(points, a, b, witness.on_a.value, normal.value, witness.distance.value)


def _vertices_over(hull: Solid, face: Feature, outwards: Vec3, max_distance: Value) -> Iterator[tuple[Vec3, Value]]:
    """A loop over a hull's vertices near a face, with their distances. A fine hull rolls on to other facets than the
    one that it rests on now."""
    slope = face.normal.value / outwards.dot(face.normal.value)
    local_slope, level = hull.rotation.T @ slope, (hull.pos - face.corner(0)).dot(slope)
    for vertex in Vertex.between(hull.geom.first_vertex, hull.geom.end_vertex):
        distance = level + vertex.pos.dot(local_slope)
        skip_if(distance > max_distance)
        pos, previous, is_over = hull.place(vertex.pos), Var(face.corner(face.size.value - 1)), Var(True)
        for corner in Outline.between(face.first, face.first + face.size.value):
            is_over.value &= (corner.pos - previous.value).cross(pos - corner.pos).dot(outwards) >= 0.0
            previous.value = corner.pos
        with when(is_over.value):
            yield pos, distance


def _add(
    points: Points, a: Solid, b: Solid, on_core: Vec3, normal: Vec3, distance: Value, is_vertex: bool = False
) -> None:
    gap = distance - a.geom.rounding - b.geom.rounding
    points.add(on_core - normal * (a.geom.rounding + gap * 0.5), normal, gap, is_vertex)


@dataclass
class _Polygon:
    first: Value
    size: Value


def _clip(shape: _Polygon, window: _Polygon, direction: Vec3, slack: Value) -> _Polygon:
    """The part of `shape` that lies within `window` when seen along `direction`, by Sutherland and Hodgman."""
    source, target, size = Var(shape.first), Var(2 * OUTLINE_ROOM), Var(shape.size)
    for k in loop(window.size):
        start = Outline(window.first + k).pos
        stop = Outline(window.first + select(k + 1 < window.size, k + 1, 0)).pos
        inwards, lowest = direction.cross(stop - start), Var(double(0.0))
        for corner in Outline.between(source.value, source.value + size.value):
            lowest.value = minimum(lowest.value, (corner.pos - start).dot(inwards))
        skip_if(lowest.value >= 0.0)  # this edge cuts nothing
        inwards = inwards.unit()
        size.value = _cut(_Polygon(source.value, size.value), target.value, inwards, inwards.dot(start) - slack)
        source.value, target.value = target.value, source.value
    return _Polygon(source.value, size.value)


def _cut(shape: _Polygon, target: Value, inwards: Vec3, level: Value) -> Value:
    """Copy the part of a polygon that is above a plane, and return its size."""
    size, previous = Var(0), Var(Outline(shape.first + maximum(shape.size - 1, 0)).pos)

    def keep(pos: Vec3) -> None:
        Outline(target + size.value).pos = pos
        size.value = minimum(size.value + 1, OUTLINE_ROOM - 1)

    for corner in Outline.between(shape.first, shape.first + shape.size):
        start, stop = previous.value, corner.pos
        before, after = start.dot(inwards) - level, stop.dot(inwards) - level
        with when((before < 0.0) ^ (after < 0.0)):
            keep(start + (stop - start) * (before / (before - after)))
        with when(after >= 0.0):
            keep(stop)
        previous.value = stop
    return size.value
