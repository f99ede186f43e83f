"""The planes that separate a body from the pieces near it, and what lies behind them. For one lane, in doubles."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum

from ...jit import (
    Int,
    Real,
    Table,
    Value,
    Var,
    break_if,
    select,
    shared,
    subroutine,
    when,
)
from ..algebra import Vec3
from .meeting import Meeting
from .seams import SAME_DIRECTION, cover_tolerance, skin_for
from .tables import FAR, NearPair, search

MAX_SEPARATORS = 96  # further pieces that would need planes of their own wait until they are among the nearest


class Plane(IntEnum):
    """How a separator came about."""

    MET = 0  # the body is at its piece, or will meet it
    PASSED = 1  # the body will pass its piece by
    BEYOND_CREASE = 2  # it is a face that rises out of an earlier plane, and holds only what comes over that face


class Separator(Table):
    """A plane midway between the bodies. The normal is in world axes, from body b to body a."""

    normal = shared(Vec3, precise=True)
    level = shared(Real, precise=True)  # from the origin of a's tree
    gap = shared(Real, precise=True)
    shift = shared(Vec3, precise=True)  # of body a, to where it meets the plane's piece; or its whole travel
    kind = shared(Int)
    near_pair = shared(Int)  # this and the next name that piece
    piece = shared(Int)
    on_a = shared(Vec3, precise=True)  # the shifted witness, in the frame of that pair
    overlap = shared(Real, precise=True)  # of a body that is sunk in that piece at `on_a`, and leaves by its face
    local_normal = shared(Vec3, precise=True)  # this and the next are for the pair in hand
    is_within_reach = shared(Int)  # of that pair's first geom
    local_top = shared(Real, precise=True)  # of what lies behind it; -FAR if the first geom is not in front of it

    def is_of(self, near: NearPair, number: Value) -> Value:
        return (self.near_pair == near.index) & (self.piece == number)

    def clearance(self, skin: Value) -> Value:
        """What a cast keeps from it. A wall that the body only passes must not shift it towards the opposite one."""
        return select(self.kind == Plane.PASSED, 0.0, skin)

    @staticmethod
    def in_use() -> Iterator[Separator]:
        return Separator.head(search.n_separators)


def view_separators(near: NearPair) -> None:
    """Take a pair in hand."""
    with when(search.n_separators > 0):
        _view_separators(near)


@subroutine
def _view_separators(near: NearPair) -> None:
    meeting = Meeting(near)
    center, rounding_a, rounding_b = meeting.center, meeting.a.geom.rounding, meeting.b.geom.rounding
    for plane in Separator.in_use():
        plane.local_normal = normal = meeting.to_local(plane.normal)
        level = (plane.level - plane.normal.dot(center)) * meeting.pair.side
        slack = cover_tolerance(meeting.skin, plane.gap) - plane.gap * 0.5
        height = meeting.a.support(-normal).dot(normal) - rounding_a - level
        plane.local_top = select(height >= -slack, level + slack - rounding_b, -FAR)
        plane.is_within_reach = select(height - slack < near.max_gap, 1, 0)


def covering_separator(near: NearPair, number: Value) -> Value:
    """The first plane that the piece in hand has yielded or lies behind, or -1."""
    search.cover = -1
    with when(search.n_separators > 0):
        _find_cover(near, number)
    return search.cover


@subroutine
def _find_cover(near: NearPair, number: Value) -> None:
    b, skin = Meeting(near).b, Meeting(near).skin
    for plane in Separator.in_use():
        is_behind = Var(plane.is_of(near, number))
        with when(~is_behind.value & (plane.local_top > -FAR)):
            normal = plane.local_normal
            clearance = plane.local_top - b.support(normal).dot(normal)
            with when(clearance >= 0.0):
                cosine = b.face_normal(normal).dot(normal)
                may_hide = (plane.kind != Plane.BEYOND_CREASE) | (cosine > SAME_DIRECTION)
                is_behind.value = may_hide & (clearance >= cover_tolerance(skin - skin_for(skin, cosine), 0.0))
        search.cover = select(is_behind.value, plane.index, -1)
        break_if(is_behind.value)
