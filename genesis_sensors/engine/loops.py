"""Joints that close chains: those of files, and the welds and screws that the host adds to an environment."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum

from ..jit import (
    Int,
    Real,
    Struct,
    Table,
    Value,
    Var,
    constant,
    each_block,
    each_distinct,
    each_lane,
    kernel,
    lanes,
    otherwise,
    parameter,
    scratch,
    select,
    state,
    when,
)
from .algebra import Quat, Vec3
from .spatial import Motion, Wrench
from .tables import Give, Link, env, world


class LoopKind(IntEnum):
    """A screw is a hinge with a lead."""

    CONNECT = 0
    WELD = 1
    HINGE = 2
    SLIDE = 3


class LoopImpulses(Struct):
    """Of its rows: along frame a's three axes, about them, and the friction of its free motion."""

    size = 7


class Loop(Table):
    """Holds frame b to frame a, whose x axis is that of any free motion. Each frame is given in its link's."""

    is_mostly_unused = True
    kind = state(Int)
    link_a = state(Int)  # the last link is the world
    link_b = state(Int)
    pos_a = state(Vec3)
    quat_a = state(Quat)
    pos_b = state(Vec3)
    quat_b = state(Quat)
    lead = state(Real)  # m/rad
    lower = state(Real)
    upper = state(Real)
    frictionloss = state(Real)
    shift_give = constant(Give)
    turn_give = constant(Give)
    impulses = state(LoopImpulses)
    wrench = state(Wrench)  # on b in the last substep, in world axes and about frame b's origin
    offset = state(Motion)  # of b from a as the substep began, in a's axes
    arc = state(Motion)  # what curved paths were foreseen to add to that
    last_arc = state(Motion)  # of the last substep that was settled
    last_energy = state(Real)  # kinetic, of its trees then; 0 if they were slow
    tracked_offset = state(Motion)  # that the solve's velocities lead to
    first_row = scratch(Int)
    axes = scratch(Quat)  # frame a's, in the world
    point_a = scratch(Vec3)  # frame b's origin, from the origin of a's tree
    point_b = scratch(Vec3)  # and from that of its own
    rate = scratch(Motion)  # of `offset`
    miss = scratch(Motion)  # what the solve's velocities add to `arc`
    last_miss = scratch(Motion)
    best_arc = scratch(Motion)

    @staticmethod
    def of_lanes() -> Iterator[tuple[Loop, Value]]:
        """Each record with the lanes that have it."""
        return Loop.heads(world.n_loops + env.n_welds)

    @staticmethod
    def in_use() -> Iterator[tuple[Loop, Link, Link, Value]]:
        """Each record with its two links and the lanes that have those, since lanes weld different links."""
        n_links = Link.count()
        for loop, exists in Loop.of_lanes():
            for ends, has_them in each_distinct(loop.link_a * n_links + loop.link_b, exists):
                yield loop, Link(ends // n_links), Link(ends % n_links), has_them


class Edit(IntEnum):
    NONE = 0
    ADD = 1
    ADD_AT_B = 2  # with the frames at link b's origin
    DELETE = 3


class WeldOrder(Table):
    """One record: what the host wants done. The other columns are as in `Loop`."""

    is_mostly_unused = True
    edit = parameter(Int)
    kind = parameter(Int)
    link_a = parameter(Int)
    link_b = parameter(Int)
    pos_a = parameter(Vec3)
    quat_a = parameter(Quat)
    lead = parameter(Real)
    lower = parameter(Real)
    upper = parameter(Real)
    frictionloss = parameter(Real)


def are_welded(body_a: Value, body_b: Value) -> Value:
    """The lanes in which a weld or a screw takes the place of these bodies' contacts."""
    found = Var(lanes(False))
    for loop, a, b, has_them in Loop.in_use():
        with when(loop.index >= world.n_loops):
            found.value |= has_them & (
                ((a.body == body_a) & (b.body == body_b)) | ((a.body == body_b) & (b.body == body_a))
            )
    return found.value


@kernel()
def edit_welds() -> None:
    """Carry out each environment's order, which the host has checked."""
    for _ in each_block():
        order = WeldOrder()
        for _ in each_lane(order.edit != Edit.NONE):
            with when(order.edit == Edit.DELETE):
                _delete(order)
            with otherwise():
                _add(order)
            order.edit = Edit.NONE


def _add(order: WeldOrder) -> None:
    loop, a, b = Loop(world.n_loops + env.n_welds), Link(order.link_a), Link(order.link_b)
    for name in ("kind", "link_a", "link_b", "lead", "lower", "upper", "frictionloss"):
        setattr(loop, name, getattr(order, name))
    apart, is_at_b = (b.origin - a.origin) + (b.pos - a.pos), order.edit == Edit.ADD_AT_B
    loop.pos_a = select(is_at_b, a.quat.inverse().rotate(apart), order.pos_a)
    loop.pos_b = select(is_at_b, Vec3.zero(), b.quat.inverse().rotate(a.quat.rotate(order.pos_a) - apart))
    loop.quat_a = select(order.kind == LoopKind.WELD, (a.quat.inverse() @ b.quat).unit(), order.quat_a)
    loop.quat_b = (b.quat.inverse() @ a.quat @ loop.quat_a).unit()
    loop.clear(Loop.impulses, Loop.wrench, Loop.tracked_offset, Loop.last_arc, Loop.last_energy)
    env.n_welds += 1


def _delete(order: WeldOrder) -> None:
    place, a, b = Var(world.n_loops), order.link_a, order.link_b
    for loop in Loop.between(world.n_loops, world.n_loops + env.n_welds):
        with when(~(((loop.link_a == a) & (loop.link_b == b)) | ((loop.link_a == b) & (loop.link_b == a)))):
            for column in (column for column in Loop.columns() if column.scope.per_env):
                column[Loop(place.value)] = column[loop]
            place.value += 1
    env.n_welds = place.value - world.n_loops
