"""The planes between one body and the pieces that are near it, by the rule of seams.py. For one lane, in doubles."""

from __future__ import annotations

from collections.abc import Iterator

from ...jit import (
    Int,
    Real,
    Table,
    Value,
    Var,
    break_if,
    double,
    forever,
    loop,
    maximum,
    select,
    shared,
    skip_if,
    stage,
    subroutine,
    when,
)
from ..algebra import Vec3
from ..tables import Link, env
from .distance import Measurement, measure
from .manifold import SAME_DIRECTION
from .meeting import Meeting
from .seams import cast, cover_tolerance, heading, kept_above
from .support import Triangle
from .tables import FAR, Candidate, Encounter, Geom, GeomPair, NearPair, search

MAX_SEPARATORS = 96  # further pieces that would need planes of their own wait until they are among the nearest
MAX_PIECES = 24  # are sorted at a time
_TIE = 1e-8  # m; pieces whose gaps are this close may be taken in any order
_WAY_OUT = 3.0  # times its depth takes a box's corner out of a floor, along any normal that a seam can give it


class Separator(Table):
    """A plane midway between the bodies. The normal is in world axes, from body b to body a."""

    normal = shared(Vec3, precise=True)
    level = shared(Real, precise=True)  # from the origin of a's tree
    gap = shared(Real, precise=True)
    shift = shared(Vec3, precise=True)  # of body a, to where it meets the plane's piece
    near_pair = shared(Int)  # this and the next name that piece
    piece = shared(Int)
    on_a = shared(Vec3, precise=True)  # the shifted witness, in the frame of that pair
    local_normal = shared(Vec3, precise=True)  # this and the next are for the pair in hand
    local_top = shared(Real, precise=True)  # of what lies behind it; -FAR if the first geom is not in front of it

    @staticmethod
    def in_use() -> Iterator[Separator]:
        return Separator.head(search.n_separators)


class Piece(Table):
    """The nearest pieces that lie behind no plane so far, with what `measure` found."""

    near_pair = shared(Int)
    number = shared(Int)
    p = shared(Vec3, precise=True)
    q = shared(Vec3, precise=True)
    r = shared(Vec3, precise=True)
    normal = shared(Vec3, precise=True)
    on_a = shared(Vec3, precise=True)
    gap = shared(Real, precise=True)
    is_on_face = shared(Int)
    rank = shared(Real, precise=True)  # its gap, or FAR once it has been taken

    def take_in_hand(self) -> Meeting:
        meeting = Meeting(NearPair(self.near_pair))
        with when(meeting.b.geom.is_surface):
            Triangle().set_corners(self.p, self.q, self.r)
        return meeting


@stage
def find_separators(encounter: Encounter) -> None:
    search.n_separators = 0
    _start_from_candidates(encounter)
    with forever():
        _survey()
        _separate_pieces()
        break_if((search.is_complete != 0) | (search.n_separators == MAX_SEPARATORS))


@subroutine
def view_separators(near: NearPair) -> None:
    """Take a pair in hand."""
    meeting = Meeting(near)
    center, rounding_a, rounding_b = meeting.center, meeting.a.geom.rounding, meeting.b.geom.rounding
    for plane in Separator.in_use():
        plane.local_normal = normal = meeting.to_local(plane.normal)
        level = (plane.level - plane.normal.dot(center)) * meeting.pair.side
        slack = cover_tolerance(meeting.skin, plane.gap) - plane.gap * 0.5
        is_in_front = meeting.a.support(-normal).dot(normal) - rounding_a >= level - slack
        plane.local_top = select(is_in_front, level + slack - rounding_b, -FAR)


def covering_separator(near: NearPair, number: Value) -> Value:
    """The first plane that the piece in hand has yielded or lies behind, or -1."""
    _find_cover(near, number)
    return search.cover


@subroutine
def _find_cover(near: NearPair, number: Value) -> None:
    search.cover, b = -1, Meeting(near).b
    for plane in Separator.in_use():
        is_behind = Var((plane.near_pair == near.index) & (plane.piece == number))
        with when(~is_behind.value & (plane.local_top > -FAR)):
            is_behind.value = b.support(plane.local_normal).dot(plane.local_normal) <= plane.local_top
        search.cover = select(is_behind.value, plane.index, -1)
        break_if(is_behind.value)


def _start_from_candidates(encounter: Encounter) -> None:
    """The deepest point that was found in closed form, as on a ground plane, gives the first plane."""
    plane = Separator(0)
    plane.gap = FAR
    for candidate in Candidate.backwards(env.n_candidates):
        break_if(candidate.pair < encounter.first_pair)
        skip_if(candidate.gap >= plane.gap)
        pair = GeomPair(candidate.pair)
        first = Geom(pair.first)
        point = (double(first.origin) - Link(pair.link_a).origin) + first.pos + candidate.offset
        plane.normal, plane.level, plane.gap = candidate.normal, point.dot(candidate.normal), candidate.gap
        plane.shift, plane.near_pair, search.n_separators = Vec3.zero(), -1, 1


@stage
def _survey() -> None:
    """Fill `Piece`. If that passes over some that may need a plane, the search is not complete."""
    search.n_pieces, search.is_complete = 0, 1
    farthest = Var(0)
    for near in NearPair.head(env.n_near_pairs):
        skip_if(near.is_done != 0)
        meeting, floor, floor_top = Meeting(near), Var(double(Vec3.zero())), Var(double(-FAR))
        view_separators(near)
        for number in meeting.pieces():
            triangle, is_full = Triangle(), search.n_pieces == MAX_PIECES
            skip_if(covering_separator(near, number) >= 0)
            # A face that is pressed on will hide what lies behind it, unless the next survey finds otherwise.
            is_hidden = maximum(*(p.dot(floor.value) for p in (triangle.p, triangle.q, triangle.r))) <= floor_top.value
            search.is_complete = select(is_hidden | is_full, 0, search.is_complete)
            skip_if(is_hidden)
            limit = select(is_full, Piece(farthest.value).gap - _TIE, near.max_gap)
            found = measure(near, Vec3.zero(), limit)
            skip_if(~(found.gap < limit))
            _store(Piece(select(is_full, farthest.value, search.n_pieces)), near, number, found)
            search.n_pieces += select(is_full, 0, 1)
            for piece in Piece.head(select(search.n_pieces == MAX_PIECES, MAX_PIECES, 0)):
                farthest.value = select(piece.gap > Piece(farthest.value).gap, piece.index, farthest.value)
            with when(meeting.b.geom.is_surface & (found.is_on_face != 0) & (found.gap < meeting.skin)):
                floor.value, floor_top.value = found.normal, triangle.p.dot(found.normal) + _TIE


def _store(piece: Piece, near: NearPair, number: Value, found: Measurement) -> None:
    piece.near_pair, piece.number = near.index, number
    piece.p, piece.q, piece.r = Triangle().p, Triangle().q, Triangle().r
    piece.normal, piece.on_a, piece.gap, piece.is_on_face = found.normal, found.on_a, found.gap, found.is_on_face
    piece.rank = found.gap - select(found.is_on_face != 0, 2.0 * _TIE, 0.0)


@stage
def _separate_pieces() -> None:
    with when((search.n_pieces > 1) & (_nearest_piece().gap < 0.0)):
        _start_from_outside()
    for _ in loop(search.n_pieces):
        break_if(search.n_separators == MAX_SEPARATORS)
        piece = _nearest_piece()
        piece.rank, meeting = FAR, piece.take_in_hand()
        view_separators(meeting.near)
        with when(covering_separator(meeting.near, piece.number) < 0):
            _separate(piece, meeting)


def _nearest_piece() -> Piece:
    nearest = Var(0)
    for piece in Piece.between(1, search.n_pieces):
        nearest.value = select(piece.rank < Piece(nearest.value).rank, piece.index, nearest.value)
    return Piece(nearest.value)


def _start_from_outside() -> None:
    """From within, even the deepest piece may offer a way out through a seam. The nearest from outside cannot."""
    deepest = _nearest_piece()
    lead = Meeting(NearPair(deepest.near_pair))
    with when((search.n_separators == 0) & (deepest.is_on_face == 0) & (deepest.gap + lead.rounding < 0.0)):
        way_out, least = lead.to_world(deepest.normal) * (lead.skin - deepest.gap * _WAY_OUT), Var(double(FAR))
        plane = Separator(0)
        for piece in Piece.head(search.n_pieces):
            skip_if(piece.gap > 0.0)
            meeting = piece.take_in_hand()
            shift = meeting.to_local(way_out)
            found = measure(meeting.near, shift, least.value)
            with when(found.gap < least.value):
                least.value, gap = found.gap, found.gap - found.normal.dot(shift)
                _set(plane, piece, meeting, found.normal, found.on_a - shift, gap, Vec3.zero())
                search.n_separators = 1


def _separate(piece: Piece, meeting: Meeting) -> None:
    near, pair, skin, found = meeting.near, meeting.pair, meeting.skin, Measurement()
    falls = 1.0 - Link(pair.link_b).moves
    lift = _above_separators(double(Vec3.zero()), skin)
    target = _above_separators(lift + heading(near.travel * pair.side, falls) * near.max_gap, skin)
    start, stop = meeting.to_local(lift), meeting.to_local(target)

    def measure_at(shift: Vec3) -> tuple[Vec3, Value]:
        return measure(near, shift).normal, found.gap

    found.normal, found.on_a, found.gap = piece.normal, piece.on_a, piece.gap
    with when(lift.norm2() > 0.0):
        measure_at(start)
    met = cast(measure_at, start, stop, found.normal, found.gap, skin, skin > 0.0)
    # Two loose shapes are pushed apart where they are nearest: a push at the later place would spin one of them.
    is_lone_hit = (falls == 0.0) & (search.n_separators == 0) & ~met.is_miss
    is_as_found = is_lone_hit | (met.normal.value.dot(piece.normal) > SAME_DIRECTION)
    normal, on_a = select(is_as_found, piece.normal, met.normal.value), select(is_as_found, piece.on_a, found.on_a)
    gap, shift = select(is_as_found, piece.gap, met.gap.value), select(is_as_found, Vec3.zero(), met.shift.value)
    _set(Separator(search.n_separators), piece, meeting, normal, on_a, gap, shift)
    search.n_separators += 1


def _above_separators(shift: Vec3, skin: Value) -> Vec3:
    kept = Var(shift)
    for plane in Separator.in_use():
        kept.value = kept_above(kept.value, plane.normal, plane.gap, skin)
    return kept.value


def _set(plane: Separator, piece: Piece, meeting: Meeting, normal: Vec3, on_a: Vec3, gap: Value, shift: Vec3) -> None:
    """From figures in the pair's frame."""
    middle = meeting.b.support(normal).dot(normal) + meeting.b.geom.rounding + gap * 0.5
    plane.normal = world_normal = meeting.to_world(normal)
    plane.level, plane.gap = middle * meeting.pair.side + world_normal.dot(meeting.center), gap
    plane.shift, plane.on_a = meeting.to_world(shift), on_a
    plane.near_pair, plane.piece = piece.near_pair, piece.number
