"""The contact points of one pair in one lane, and their thinning to a few that carry the same loads."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ...jit import (
    Int,
    Real,
    Table,
    Value,
    Var,
    double,
    loop,
    maximum,
    minimum,
    select,
    shared,
    skip_if,
    subroutine,
    to_real,
    when,
)
from ...model.pairs import MAX_PATCH_POINTS
from ..algebra import Vec3
from ..tables import env
from .candidates import add_candidate
from .contacts import Contact
from .meeting import Meeting
from .tables import FAR, NearPair, search

MAX_POINTS = 128

_N_DIRECTIONS = 6
# Directions are set off from the axes, so that the corners of a box do not tie.
_START, _TURN = 0.3, 2 * math.pi / _N_DIRECTIONS
_GAP_WEIGHTS = 0.0, 300.0  # at the second, a point 0.1 mm deeper is worth one 3 cm further out
_DEEPEST_LEAD = 1e-7  # m by which an inner point must be deeper than all that are kept, to join them
_SPREAD_GAP_WEIGHT = 10.0


class Point(Table):
    pos = shared(Vec3, precise=True)  # midway between the surfaces
    normal = shared(Vec3, precise=True)
    gap = shared(Real, precise=True)
    patch = shared(Int)  # the points of one separating plane share it
    is_loaded = shared(Int)  # it carried a load in the last substep
    is_kept = shared(Int)
    spacing = shared(Real, precise=True)  # from the nearest that is kept

    @staticmethod
    def in_use() -> Iterator[Point]:
        return Point.head(search.n_points)


class Points:
    """Those beyond the pair's `max_gap` are left out."""

    def __init__(self, near: NearPair) -> None:
        self._near, self.resolution, self._max_gap = near, Meeting(near).resolution, near.max_gap
        self._patch, self._shift, self._slide = Var(0), Var(double(Vec3.zero())), Var(double(Vec3.zero()))
        search.n_points = 0

    def start_patch(self, patch: Value, shift: Vec3, stays_on_second: Value) -> None:
        """The next points are found with the first geom moved by `shift`, and are taken back with it."""
        self._patch.value, self._shift.value = patch, shift
        self._slide.value = select(stays_on_second, Vec3.zero(), shift)

    def max_gap(self, normal: Vec3) -> Value:
        return self._max_gap + normal.dot(self._shift.value)

    def append(self, pos: Vec3, normal: Vec3, gap: Value) -> None:
        with when(gap < self._max_gap):
            _append(self._near, double(pos), double(normal), gap, self._patch.value)

    def add(self, pos: Vec3, normal: Vec3, gap: Value) -> None:
        """Append, unless the point is there already."""
        with when(gap < self.max_gap(normal)):
            rise = normal.dot(self._shift.value)
            pos, is_new = pos - normal * (rise * 0.5) - self._slide.value.without(normal), Var(True)
            for point in Point.in_use():
                with when((point.pos - pos).norm2() < self.resolution * self.resolution):
                    is_new.value &= point.normal.dot(normal) <= 0.9999
            with when(is_new.value):
                self.append(pos, normal, gap - rise)

    def publish(self) -> None:
        _publish(self._near)


@subroutine
def _append(near: NearPair, pos: Vec3, normal: Vec3, gap: Value, patch: Value) -> None:
    with when(search.n_points == MAX_POINTS):
        _thin(near)
    point = Point(search.n_points)
    point.pos, point.normal, point.gap, point.patch = pos, normal, gap, patch
    search.n_points += 1


@subroutine
def _publish(near: NearPair) -> None:
    meeting = Meeting(near)
    # Seams cut a patch at places that come and go as it slides.
    with when(
        search.n_points > select(meeting.b.geom.is_surface, 2, minimum(meeting.pair.most_points, MAX_PATCH_POINTS))
    ):
        _thin(near)
    for point in Point.in_use():
        to_world = meeting.b.geom.rotation
        offset, normal = to_world @ to_real(point.pos - meeting.a.pos), to_world @ to_real(point.normal)
        add_candidate(meeting.pair, offset, normal, to_real(point.gap))


@subroutine
def _thin(near: NearPair) -> None:
    meeting = Meeting(near)
    for point in Point.in_use():
        point.is_loaded, point.is_kept = 0, -1
    _mark_loaded(meeting)
    for point in Point.in_use():
        with when(point.is_kept < 0):
            _keep_outline(point)
    _drop_others()
    with when(search.n_points > meeting.pair.most_points):
        _keep_spread(meeting.pair.most_points, meeting.a.geom.size)
        _drop_others()


def _mark_loaded(meeting: Meeting) -> None:
    """Which of a nearly flat sole's points carry it turns on microns, so no fixed rule would pick them every time."""
    reach = meeting.resolution + meeting.near.travel.norm()
    for old in Contact.head(env.n_contacts):
        skip_if((old.pair != meeting.pair.index) | (old.normal_impulse <= 0.0))
        place, heir, least = meeting.a.pos + meeting.b.geom.rotation.T @ old.offset, Var(-1), Var(double(reach * reach))
        for point in Point.in_use():
            distance = (point.pos - place).norm2()
            heir.value, least.value = (
                select(distance < least.value, point.index, heir.value),
                minimum(distance, least.value),
            )
        with when(heir.value >= 0):
            Point(heir.value).is_loaded = 1


def _keep_outline(first: Point) -> None:
    """Of the patch that starts with this point: the points that carried load, those that would touch first in a
    large and in a slight tilt towards each of some fixed directions, and the deepest."""
    for point in _patch_of(first):
        point.is_kept = point.is_loaded
    _, u, v = first.normal.frame().axes
    cos, sin = Var(double(math.cos(_START))), Var(double(math.sin(_START)))
    for k in loop(_N_DIRECTIONS * len(_GAP_WEIGHTS)):
        c, s = cos.value, sin.value
        _best(first, u * c + v * s, select(k < _N_DIRECTIONS, *_GAP_WEIGHTS)).is_kept = 1
        cos.value = c * math.cos(_TURN) - s * math.sin(_TURN)
        sin.value = c * math.sin(_TURN) + s * math.cos(_TURN)
    deepest, least_gap = _best(first, Vec3.zero(), 1.0), Var(double(FAR))
    for point in _patch_of(first):
        least_gap.value = select(point.is_kept != 0, minimum(least_gap.value, point.gap), least_gap.value)
    with when(deepest.gap < least_gap.value - _DEEPEST_LEAD):
        deepest.is_kept = 1


def _patch_of(first: Point) -> Iterator[Point]:
    for point in Point.between(first.index, search.n_points):
        skip_if(point.patch != first.patch)
        yield point


def _best(first: Point, direction: Vec3, gap_weight: Value | float) -> Point:
    best, best_score = Var(first.index), Var(double(-FAR))
    for point in _patch_of(first):
        score = point.pos.dot(direction) - point.gap * gap_weight
        best.value, best_score.value = (
            select(score > best_score.value, point.index, best.value),
            maximum(score, best_score.value),
        )
    return Point(best.value)


def _keep_spread(count: Value, size: Value) -> None:
    """The deepest, then those that carried load, then others: each time the one least like those kept so far."""
    for point in Point.in_use():
        point.is_kept, point.spacing = 0, 0.0
    for k in loop(count):
        best, best_score = Var(0), Var(double(-FAR))
        for point in Point.in_use():
            bonus = select((point.is_loaded != 0) & (k > 0), size * 10.0, 0.0)
            score = point.spacing + bonus - point.gap * _SPREAD_GAP_WEIGHT
            with when((point.is_kept == 0) & (score > best_score.value)):
                best.value, best_score.value = point.index, score
        chosen = Point(best.value)
        chosen.is_kept = 1
        for point in Point.in_use():
            spacing = (point.pos - chosen.pos).norm() + (point.normal - chosen.normal).norm() * size
            point.spacing = select(k == 0, spacing, minimum(point.spacing, spacing))


def _drop_others() -> None:
    n_points, search.n_points = search.n_points, 0
    for point in Point.head(n_points):
        with when(point.is_kept != 0):
            Point(search.n_points).copy_from(point)
            search.n_points += 1
