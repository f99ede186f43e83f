"""Thins the contact points of one pair to a few that carry the same loads."""

from __future__ import annotations

from collections.abc import Callable, Iterator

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
    when,
)
from ...model.shapes import GeomType
from ..algebra import Vec3
from ..tables import env
from .contacts import Contact
from .meeting import Meeting
from .planar import FIT_BLUR, SAME_PATCH, Directions, Moments
from .tables import FAR, NearPair, search

_FLATNESS = 2e-7  # m, which rounding does not reach
_NO_PATCH = 2**30
_N_DIRECTIONS = 12
# On a curved patch, every other direction finds the point that a slight tilt would bring down.
_GAP_WEIGHT = 300.0  # 0.1 mm deeper is worth 3 cm further out
_N_NEXT_TO_TOUCH = 4
_SPREAD_GAP_WEIGHT = 10.0  # so that the spread of the points counts for more than their gaps


class Point(Table):
    pos = shared(Vec3, precise=True)  # midway between the surfaces
    normal = shared(Vec3, precise=True)
    gap = shared(Real, precise=True)
    patch = shared(Int)  # the first point that has its normal
    is_vertex = shared(Int)  # of a hull, and not a place where its outline is cut
    n_faces = shared(Int)  # how many triangles that lie in its plane have it; more than one at a seam
    is_loaded = shared(Int)  # it carried a load in the last substep
    is_kept = shared(Int)
    spacing = shared(Real, precise=True)  # from the nearest that is kept

    @staticmethod
    def in_use() -> Iterator[Point]:
        return Point.head(search.n_points)


@subroutine
def thin(near: NearPair) -> None:
    meeting = Meeting(near)
    for point in Point.in_use():
        point.is_loaded, point.patch = 0, -1
    _mark_loaded(meeting)
    for point in Point.in_use():
        with when(point.patch < 0):
            _thin_patch(point, meeting)
    _drop_others()
    with when(search.n_points > meeting.pair.most_points):
        _keep_spread(meeting)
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


def _thin_patch(first: Point, meeting: Meeting) -> None:
    """The one that starts with this point. If it is flat, its outline says all."""
    moments, is_flat = Moments(first.normal, meeting.resolution * FIT_BLUR), Var(True)
    for point in Point.between(first.index, search.n_points):
        with when((point.patch < 0) & ((point.normal.dot(first.normal) > SAME_PATCH) | (point.index == first.index))):
            point.patch = first.index
            moments.add(point.pos - first.pos, point.gap)
    for point in _patch_of(first):
        is_flat.value &= abs(moments.misfit(point.pos - first.pos, point.gap)) < _FLATNESS
    is_hull = select(meeting.is_first_larger, meeting.b.geom.type, meeting.a.geom.type) == GeomType.MESH
    for point in _patch_of(first):
        point.is_kept = select(is_hull | ~is_flat.value, point.is_loaded, 0)
        with when(~is_flat.value & (point.gap >= meeting.near.max_gap) & (point.index != first.index)):
            point.patch = _NO_PATCH
    directions = Directions(first.normal, _N_DIRECTIONS)
    for k in loop(_N_DIRECTIONS):
        _outermost(first, directions.next(), select(is_flat.value | ((k & 1) == 0), 0.0, _GAP_WEIGHT)).is_kept = 1
    for _ in loop(select(is_flat.value, 0, _N_NEXT_TO_TOUCH)):
        _next_to_touch(first, is_hull).is_kept = 1
    deepest = _best(first, lambda point: select(point.is_kept != 0, _FLATNESS, 0.0) - point.gap)
    deepest.is_kept = 1


def _patch_of(first: Point) -> Iterator[Point]:
    for point in Point.between(first.index, search.n_points):
        skip_if(point.patch != first.patch)
        yield point


def _outermost(first: Point, direction: Vec3, gap_weight: Value) -> Point:
    return _best(first, lambda point: point.pos.dot(direction) - point.gap * gap_weight)


def _next_to_touch(first: Point, is_hull: Value) -> Point:
    """Seams cut a hull's edges at places that come and go as it rocks."""
    return _best(first, lambda p: select((p.is_kept == 0) & (~is_hull | (p.is_vertex != 0)), -p.gap, -FAR))


def _best(first: Point, score_of: Callable[[Point], Value]) -> Point:
    best, best_score = Var(first.index), Var(double(-FAR))
    for point in _patch_of(first):
        score = score_of(point)
        best.value = select(score > best_score.value, point.index, best.value)
        best_score.value = maximum(score, best_score.value)
    return Point(best.value)


def _keep_spread(meeting: Meeting) -> None:
    """The deepest, then those that carried load or are about to touch, then others: each time the one least like those
    kept so far."""
    size = meeting.size
    for point in Point.in_use():
        point.is_kept, point.spacing = 0, 0.0
        point.is_loaded |= select(point.gap + meeting.travel_at(point.pos).dot(point.normal) < meeting.skin, 1, 0)
    for k in loop(meeting.pair.most_points):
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
