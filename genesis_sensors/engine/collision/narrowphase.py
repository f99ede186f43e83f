"""Narrowphase: the contact points of any shapes, for one lane, in doubles and in the frame of a pair's second geom."""

from ...jit import Value, Var, double, loop, section, select, skip_if, stage, to_real, when
from ...model.shapes import GeomType
from ..algebra import Vec3, Z
from ..tables import Link, env
from .candidates import add_candidate
from .distance import is_triangle_beyond, measure
from .joined_patches import join_patches
from .manifold import FACING, Witness, add_manifold
from .meeting import Meeting, relative_pose
from .points import Points
from .seams import SAME_DIRECTION, arrival
from .separation import find_separators
from .separators import Plane, Separator, covering_separator, view_separators
from .support import Triangle
from .tables import Encounter, GeomPair, NearPair, Vertex
from .triangles import burial, lies_within


@section
def collide_in_lane(encounter: Encounter) -> None:
    """The lane's list of `NearPair` is complete."""
    for near in NearPair.head(env.n_near_pairs):
        near.clear(NearPair.is_done, NearPair.may_touch)
        near.pos, near.rotation = relative_pose(GeomPair(near.pair))
        meeting = Meeting(near)
        with when(meeting.a.geom.is_hull & (meeting.b.geom.type == GeomType.PLANE)):
            _collide_hull_with_plane(near)
        with when(meeting.b.geom.is_solid_surface):
            _lift_if_buried(meeting)
    find_separators(encounter)
    for near in NearPair.head(env.n_near_pairs):
        with when(near.may_touch != 0):
            _add_patches(near)
    with when(encounter.has_seams != 0):
        join_patches(encounter)


@stage
def _collide_hull_with_plane(near: NearPair) -> None:
    hull, points = Meeting(near).a, Points(near)
    with when(hull.support(double(-Z)).z < near.max_gap):
        for vertex in Vertex.between(hull.geom.first_vertex, hull.geom.end_vertex):
            x, y, gap = hull.place(vertex.pos)
            points.add(Vec3(x, y, gap * 0.5), Z, gap, is_vertex=True)
        points.publish()
    near.is_done = 1


def _lift_if_buried(meeting: Meeting) -> None:
    """A shape whose centre is inside the ground is on the wrong side of its triangles, if it meets any. It is pushed
    straight up, and at its centre, since a push at a corner would only spin it."""
    a, ground = meeting.a, meeting.b.geom
    up, depth = burial(ground, a.pos)
    with when(depth > 0.0):
        gap = (a.support(double(-up)) - a.pos).dot(up) - a.geom.rounding - depth
        add_candidate(meeting.pair, Vec3.zero(), ground.rotation @ up, to_real(gap))
        meeting.near.is_done = 1


@stage
def _add_patches(near: NearPair) -> None:
    """Each piece adds the patch where it faces the first geom across its plane."""
    meeting, points = Meeting(near), Points(near)
    is_first_fixed = (meeting.pair.side < 0.0) & (Link(meeting.pair.link_b).moves == 0.0)
    view_separators(near)
    for number in meeting.pieces(Vec3.zero(), near.max_gap):
        index = covering_separator(near, number)
        skip_if(index < 0)
        plane = Separator(index)
        skip_if(plane.is_within_reach == 0)
        normal, whole_shift = plane.local_normal, meeting.to_local(plane.shift)
        is_beyond_crease = plane.kind == Plane.BEYOND_CREASE
        is_own = plane.is_of(near, number)
        is_slanted = meeting.b.geom.is_surface & (abs(Triangle().normal.dot(normal)) < SAME_DIRECTION)
        with when(is_slanted & ~is_own):
            skip_if(is_triangle_beyond(meeting.a, near.max_gap))
        is_passed = ~is_own & (plane.kind == Plane.PASSED)
        skip_if(is_passed & is_slanted)  # that plane follows the path of one point of the body, and not of the rest
        # Beyond a crease, the body may be over a face when it reaches its plane, or else when the substep ends.
        for k in loop(select(is_beyond_crease, 2, 1)):
            shift = whole_shift * select(is_passed, 0.0, select(k == 0, 1.0, arrival(plane.gap, normal, whole_shift)))
            witness = _witness(meeting, plane, shift, is_known=is_own & ~is_beyond_crease)
            points.set_shift(shift, stays_on_second=is_first_fixed)
            add_manifold(points, meeting.shifted(shift), meeting.b, witness, meeting.is_first_larger)
    with when(meeting.b.geom.is_solid_surface):
        points.set_shift(double(Vec3.zero()), stays_on_second=is_first_fixed)
        _add_missed_overlaps(near, points)
    points.publish()


def _add_missed_overlaps(near: NearPair, points: Points) -> None:
    """The feature with which a sunk shape faces a triangle may hang past its edge, and give no point."""
    for plane in Separator.in_use():
        skip_if((plane.overlap <= 0.0) | (plane.near_pair != near.index))
        with when(points.deepest() < plane.overlap * 0.5):
            points.add(plane.on_a, plane.local_normal, -plane.overlap)


def _witness(meeting: Meeting, plane: Separator, shift: Vec3, is_known: Value) -> Witness:
    """Clipping finds all points of flat faces. It misses the lowest of a rim, or a round shape's on a second rail."""
    near, normal = meeting.near, plane.local_normal
    distance = plane.gap + normal.dot(shift) + meeting.rounding
    witness = Witness(Var(normal), Var(plane.on_a), Var(distance), Var(is_known))
    is_sought = ~is_known & (meeting.a.geom.type < GeomType.BOX)
    facing = select(meeting.b.geom.is_surface, abs(Triangle().normal.dot(normal)), 0.0)
    is_on_cap = (meeting.a.geom.type == GeomType.CYLINDER) & (abs(meeting.a.rotation.axes[2].dot(normal)) > FACING)
    with when(is_sought & (facing < SAME_DIRECTION) & (is_on_cap | (facing <= FACING))):
        found = measure(near, shift, near.max_gap)
        witness.on_a.value, witness.distance.value = found.on_a, found.gap + meeting.rounding
        witness.has_point.value = (found.gap < near.max_gap) & (found.normal.dot(normal) > SAME_DIRECTION)
    with when(is_sought & (facing >= SAME_DIRECTION)):
        triangle = Triangle()
        face = meeting.b.face_normal(normal)  # over a large triangle, the plane's own normal would misread the gap
        lowest = meeting.shifted(shift).support(-face)
        witness.on_a.value, witness.distance.value = lowest, (lowest - triangle.p).dot(face)
        witness.has_point.value = lies_within(triangle.p, triangle.q, triangle.r, lowest, triangle.normal)
    return witness
