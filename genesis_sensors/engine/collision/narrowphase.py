"""Narrowphase: the contact points of any shapes, for one lane, in doubles and in the frame of a pair's second geom."""

from ...jit import Value, Var, double, skip_if, stage, to_real, when
from ...model.shapes import GeomType
from ..algebra import Vec3, Z
from ..tables import Link, env
from .candidates import add_candidate
from .distance import measure
from .manifold import SAME_DIRECTION, Witness, add_manifold
from .meeting import Meeting, relative_pose
from .points import Points
from .separation import find_separators
from .separators import Separator, covering_separator, view_separators
from .shares import share_stiffness
from .support import Triangle
from .tables import Encounter, GeomPair, NearPair, Vertex
from .triangles import burial


@stage
def collide_in_lane(encounter: Encounter) -> None:
    """The lane's list of `NearPair` is complete."""
    for near in NearPair.head(env.n_near_pairs):
        near.clear(NearPair.is_done, NearPair.may_touch)
        near.pos, near.rotation = relative_pose(GeomPair(near.pair))
        meeting = Meeting(near)
        with when(meeting.b.geom.type == GeomType.PLANE):
            _collide_hull_with_plane(near)
        with when(meeting.b.geom.is_solid != 0):
            _lift_if_buried(meeting)
    find_separators(encounter)
    for near in NearPair.head(env.n_near_pairs):
        with when(near.may_touch != 0):
            _add_patches(near)
    with when(encounter.has_seams != 0):
        share_stiffness(encounter)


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
        normal, shift = plane.local_normal, meeting.to_local(plane.shift)
        is_own = (plane.near_pair == near.index) & (plane.piece == number)
        distance = plane.gap + normal.dot(shift) + meeting.rounding
        witness = Witness(Var(normal), Var(plane.on_a), Var(distance), Var(is_own))
        with when(~is_own & _may_lack_a_face(meeting, normal)):
            found = measure(near, shift, near.max_gap)
            witness.on_a.value, witness.distance.value = found.on_a, found.gap + meeting.rounding
            witness.has_point.value = (found.gap < near.max_gap) & (found.normal.dot(normal) > SAME_DIRECTION)
        points.set_shift(shift, stays_on_second=is_first_fixed)
        add_manifold(points, meeting.shifted(shift), meeting.b, witness, meeting.is_first_larger)
    points.publish()


def _may_lack_a_face(meeting: Meeting, normal: Vec3) -> Value:
    """Clipping finds no point between a round shape and an edge, as when a rod lies on the second of two rails."""
    is_on_triangle = meeting.b.geom.is_surface & (abs(Triangle().normal.dot(normal)) > SAME_DIRECTION)
    return (meeting.a.geom.type < GeomType.BOX) & ~is_on_triangle
