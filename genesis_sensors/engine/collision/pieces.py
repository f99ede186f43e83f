"""Finds the nearest pieces that lie behind no separating plane yet. For one lane, in doubles."""

from __future__ import annotations

from ...jit import (
    Int,
    Real,
    Table,
    Value,
    Var,
    double,
    maximum,
    select,
    shared,
    skip_if,
    stage,
    subroutine,
    when,
)
from ..algebra import Vec3
from ..tables import env
from .distance import Measurement, measure
from .meeting import Meeting
from .seams import face_lead
from .separators import Separator, covering_separator, view_separators
from .support import Triangle
from .tables import FAR, NearPair, search

MAX_PIECES = 24  # are sorted at a time
MAX_RIVALS = 3  # their records follow those
_TIE = 1e-8  # m; pieces whose gaps are this close may be taken in any order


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
    rank = shared(Real, precise=True)  # its gap less a face's lead, or FAR once it has been taken

    def take_in_hand(self) -> Meeting:
        meeting = Meeting(NearPair(self.near_pair))
        with when(meeting.b.geom.is_surface):
            Triangle().set_corners(self.p, self.q, self.r)
        return meeting


@stage
def survey() -> None:
    """Fill `Piece`. If that passes over some that may need a plane, the search is not complete."""
    search.n_pieces, search.is_complete = 0, 1
    farthest = Var(0)
    for near in NearPair.head(env.n_near_pairs):
        skip_if(near.is_done != 0)
        meeting, floor, floor_top = Meeting(near), Var(double(Vec3.zero())), Var(double(-FAR))
        view_separators(near)
        for number in meeting.pieces(Vec3.zero(), near.max_gap):
            triangle, is_full = Triangle(), search.n_pieces == MAX_PIECES
            cover = covering_separator(near, number)
            with when(cover >= 0):
                near.may_touch |= Separator(cover).is_within_reach
            skip_if(cover >= 0)
            # A face that is pressed on will hide what lies behind it, unless the next survey finds otherwise.
            is_hidden = maximum(*(p.dot(floor.value) for p in (triangle.p, triangle.q, triangle.r))) <= floor_top.value
            search.is_complete = select(is_hidden | is_full, 0, search.is_complete)
            skip_if(is_hidden)
            limit = select(is_full, Piece(farthest.value).gap - _TIE, near.max_gap)
            found = measure(near, Vec3.zero(), limit)
            skip_if(~(found.gap < limit))
            _store(Piece(select(is_full, farthest.value, search.n_pieces)), near, number, found)
            near.may_touch, search.n_pieces = 1, search.n_pieces + select(is_full, 0, 1)
            for piece in Piece.head(select(search.n_pieces == MAX_PIECES, MAX_PIECES, 0)):
                farthest.value = select(piece.gap > Piece(farthest.value).gap, piece.index, farthest.value)
            with when(meeting.b.geom.is_surface & (found.is_on_face != 0) & (found.gap < meeting.skin)):
                floor.value, floor_top.value = found.normal, triangle.p.dot(found.normal) + _TIE


def _store(piece: Piece, near: NearPair, number: Value, found: Measurement) -> None:
    piece.near_pair, piece.number = near.index, number
    piece.p, piece.q, piece.r = Triangle().p, Triangle().q, Triangle().r
    piece.normal, piece.on_a, piece.gap, piece.is_on_face = found.normal, found.on_a, found.gap, found.is_on_face
    piece.rank = found.gap - face_lead(Meeting(near).skin, found.is_on_face != 0)


def nearest_piece() -> Piece:
    nearest = Var(0)
    for piece in Piece.between(1, search.n_pieces):
        nearest.value = select(piece.rank < Piece(nearest.value).rank, piece.index, nearest.value)
    return Piece(nearest.value)


@subroutine
def find_rival(rival: Piece, shift: Vec3, limit: Value) -> None:
    """The nearest piece within `limit` after a shift of body a. `search.has_rival` says whether there is one."""
    least = Var(limit)
    for near in NearPair.head(env.n_near_pairs):
        skip_if(near.is_done != 0)
        meeting = Meeting(near)
        local_shift = meeting.to_local(shift)
        view_separators(near)
        for number in meeting.pieces(local_shift, maximum(limit, 0.0)):
            gap = measure(near, local_shift, least.value).gap
            skip_if(~(gap < least.value))
            skip_if(covering_separator(near, number) >= 0)
            _store(rival, near, number, measure(near, Vec3.zero()))
            least.value, search.has_rival = gap - _TIE, 1
