"""Narrowphase: the contact points of any pair of shapes, for one lane, in doubles and in the second geom's frame."""

from ...jit import Value, Var, double, loop, maximum, minimum, otherwise, select, skip_if, stage, to_real, when
from ...model.shapes import GeomType
from ..algebra import Mat3, Vec3, X, Y, Z, sign
from .candidates import add_candidate
from .epa import Overlap
from .gjk import TOUCHING, Simplex
from .heightfield import Ground
from .manifold import OUTLINE_ROOM, Witness, add_manifold
from .points import SPARE_POINTS, Point, Points
from .support import Solid
from .tables import Geom, GeomPair, Vertex

_RESOLUTION = 1e-3  # of the first geom's size


@stage
def collide_in_lane(pair: GeomPair, pos: Vec3, rotation: Mat3, travel: Vec3, max_gap: Value) -> None:
    """The first geom has this pose, and is about to move by `travel`. Gaps under `max_gap` give points."""
    a, b = Solid(Geom(pair.first), double(pos), double(rotation)), Solid.at_origin(Geom(pair.second))
    points = Points(max_gap, (a.geom.core_radius + a.geom.rounding) * _RESOLUTION)
    with when(b.geom.type == GeomType.PLANE):
        _hull_on_plane(points, a)
    with otherwise():
        _convex_on_pieces(points, a, b, double(travel))
    points.thin()
    for point in Point.head(points.count.value):
        to_world = b.geom.rotation
        add_candidate(pair, to_world @ to_real(point.pos - a.pos), to_world @ to_real(point.normal), point.gap)


def _hull_on_plane(points: Points, hull: Solid) -> None:
    with when(hull.support(double(-Z)).z < points.max_gap):
        for vertex in Vertex.between(hull.geom.first_vertex, hull.geom.end_vertex):
            x, y, gap = hull.place(vertex.pos)
            points.append(Vec3(x, y, gap * 0.5), Z, gap)


def _convex_on_pieces(points: Points, a: Solid, b: Solid, travel: Vec3) -> None:
    """A convex b is one piece; a terrain is the triangles under a."""
    is_terrain = b.geom.type == GeomType.TERRAIN
    ground = Ground(b.geom, a, points.max_gap)
    witness = Witness(Var(double(Z)), Var(double(Z)), Var(double(0.0)), Var(False))
    roundings = a.geom.rounding + b.geom.rounding
    for piece in loop(select(is_terrain, ground.n_triangles, 1)):
        with when(is_terrain):
            ground.take_triangle(piece, witness)
        with when(b.geom.type == GeomType.BOX):
            _try_box_face(b, a, witness, box_is_first=False)
        with when((a.geom.type == GeomType.BOX) & (b.geom.type == GeomType.MESH)):
            _try_box_face(a, b, witness, box_is_first=True)
        skip_if(witness.has_point.value & ~is_terrain & (witness.distance.value - roundings > points.max_gap))
        with when(~witness.has_point.value):
            normal, on_a, distance = _separation(a, b, points.max_gap, guess=select(is_terrain, Z, a.pos))
            is_valid = Var(True)
            with when(is_terrain):
                is_valid.value = ground.admits(normal, on_a - normal * distance)
            with when(is_valid.value):
                witness.normal.value, witness.on_a.value, witness.distance.value = normal, on_a, distance
                witness.has_point.value = True
            with otherwise():
                witness.has_point.value = ground.lies_ahead(witness, travel)
        add_manifold(points, a, b, witness)
        with when(is_terrain):
            ground.drop_beyond_ridge(points)
        points.thin(above=SPARE_POINTS - OUTLINE_ROOM - 1)
    ground.add_if_buried(points)


def _try_box_face(box: Solid, other: Solid, witness: Witness, box_is_first: bool) -> None:
    """If the shape's lowest point over a face is further from the box's other faces, GJK and EPA would find no more."""
    center = box.rotation.T @ (other.pos - box.pos)
    x, y, z = center.abs() - box.geom.core
    axis = select(x > maximum(y, z), X, select(y > z, Y, Z))
    face = axis * sign(axis.dot(center))
    normal = box.rotation @ face
    lowest = other.support(-normal)
    local = box.rotation.T @ (lowest - box.pos)
    distance = local.dot(face) - box.geom.core.dot(axis)
    is_clear = minimum(*(box.geom.core - local.abs() + axis * abs(distance) * 3.0)) > maximum(-distance, 0.0)
    with when(is_clear & (local.dot(face) > 0.0)):
        witness.normal.value = -normal if box_is_first else normal
        witness.on_a.value = lowest - normal * distance if box_is_first else lowest
        witness.distance.value, witness.has_point.value = distance, True


def _separation(a: Solid, b: Solid, max_gap: Value, guess: Vec3) -> tuple[Vec3, Vec3, Value]:
    """The normal, a's closest point and the signed distance of two cores. Skips the piece if it is too far."""
    simplex = Simplex(guess)
    skip_if(simplex.descend(a, b, max_gap + a.geom.rounding + b.geom.rounding))
    closest = simplex.closest.value
    normal, on_a, distance = Var(closest.unit()), Var(simplex.on_a.value), Var(closest.norm())
    with when(closest.norm2() < TOUCHING**2):
        overlap = Overlap(a, b, simplex)
        normal.value, on_a.value, distance.value = overlap.normal.value, overlap.on_a.value, -overlap.depth.value
    return normal.value, on_a.value, distance.value
