"""Collects the contact points of one pair in one lane."""

from ...jit import Value, Var, double, maximum, minimum, select, skip_if, subroutine, to_int, to_real, when
from ...jit.lanes import value
from ...model.pairs import MAX_PATCH_POINTS
from ..algebra import Vec3
from ..tables import env
from .candidates import add_candidate
from .corners import is_at_corner
from .meeting import Meeting
from .planar import SAME_PATCH
from .seams import SAME_DIRECTION
from .support import Triangle
from .tables import NearPair, search
from .thinning import Point, thin

MAX_POINTS = 128
SAME_DEPTH = 1e-6  # m
_TRUSTED_TUMBLE = 1.0  # rad in a substep, beyond which a point no longer keeps a body from passing through a sheet


class Points:
    """Those beyond the pair's `max_gap` are left out. Among triangles that happens last, or the places where seams cut
    a tilted face would stand in for its far corners."""

    def __init__(self, near: NearPair) -> None:
        self._near, self.resolution, self._max_gap = near, Meeting(near).resolution, near.max_gap
        self._shift, self._slide = Var(double(Vec3.zero())), Var(double(Vec3.zero()))
        self._is_on_surface, search.n_points = Meeting(near).b.geom.is_surface, 0

    def set_shift(self, shift: Vec3, stays_on_second: Value) -> None:
        """The next points are found with the first geom moved by `shift`, and are taken back with it."""
        self._shift.value = shift
        self._slide.value = select(stays_on_second, Vec3.zero(), shift)

    def max_gap(self, normal: Vec3) -> Value:
        return self._max_gap + normal.dot(self._shift.value)

    def add(self, pos: Vec3, normal: Vec3, gap: Value, is_vertex: bool = False) -> None:
        with when((gap < self.max_gap(normal)) | self._is_on_surface):
            rise = normal.dot(self._shift.value)
            pos = pos - normal * (rise * 0.5) - self._slide.value.without(normal)
            _add(self._near, double(pos), double(normal), gap - rise, self.resolution, to_int(value(int(is_vertex))))

    def deepest(self) -> Value:
        """The greatest overlap so far, or 0."""
        overlap = Var(double(0.0))
        for point in Point.in_use():
            overlap.value = maximum(overlap.value, -point.gap)
        return overlap.value

    def publish(self) -> None:
        _publish(self._near)


@subroutine
def _add(near: NearPair, pos: Vec3, normal: Vec3, gap: Value, resolution: Value, is_vertex: Value) -> None:
    """Of two points in one place the first stays, unless only the second is a vertex, or it is the deeper."""
    with when(search.n_points == MAX_POINTS):
        thin(near)
    place = Var(search.n_points)
    for other in Point.in_use():
        with when((other.pos - pos).norm2() < resolution * resolution):
            place.value = select(other.normal.dot(normal) > SAME_PATCH, other.index, place.value)
    point, is_new = Point(place.value), place.value == search.n_points
    is_on_face = Meeting(near).b.geom.is_surface & (abs(Triangle().normal.dot(normal)) > SAME_DIRECTION)
    point.n_faces = select(is_new, 0, point.n_faces) + select(is_on_face, 1, 0)
    is_deeper = (is_vertex == point.is_vertex) & (gap < point.gap - SAME_DEPTH)
    with when(is_new | (is_vertex > point.is_vertex) | is_deeper):
        point.pos, point.normal, point.gap, point.is_vertex = pos, normal, gap, is_vertex
    search.n_points += select(is_new, 1, 0)


@subroutine
def _publish(near: NearPair) -> None:
    meeting = Meeting(near)
    # Seams cut a patch at places that come and go as it slides.
    with when(
        search.n_points > select(meeting.b.geom.is_surface, 2, minimum(meeting.pair.most_points, MAX_PATCH_POINTS))
    ):
        thin(near)
    for point in Point.in_use():
        skip_if(point.gap >= near.max_gap)
        to_world = meeting.b.geom.rotation
        offset, normal = to_world @ to_real(point.pos - meeting.a.pos), to_world @ to_real(point.normal)
        bounces = Var(1.0)
        with when((point.n_faces > 1) & (meeting.pair.restitution > 0.0)):
            bounces.value = select(is_at_corner(meeting.a.geom, offset, normal, to_real(point.gap)), 1.0, 0.0)
        add_candidate(meeting.pair, offset, normal, to_real(point.gap), bounces.value)
        with when(meeting.b.geom.is_surface & (meeting.tumble().cross(normal).norm2() > _TRUSTED_TUMBLE**2)):
            env.is_unconverged = 1
