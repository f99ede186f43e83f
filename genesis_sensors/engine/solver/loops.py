"""The rows of loops. They aim at where the substep ends, so that a fast mechanism stays closed."""

from ...jit import (
    Value,
    Var,
    any_lane,
    each_distinct,
    lanes,
    loop,
    maximum,
    minimum,
    select,
    stage,
    subroutine,
    when,
)
from ..algebra import Vec3, X
from ..loops import Loop, LoopImpulses, LoopKind
from ..spatial import Wrench
from ..tables import Dof, Give, Link, Tree, env, live, world
from .chains import Chain, add_wrench, dofs_of_both
from .closure import apart, arc_of, ends_of, offset_of, rate_of
from .contact_law import real_softness
from .rows import STOP_SOFTNESS, activate, brake, drop_if, either, new_row, set_softness, stop
from .tables import JointRow
from .tolerance import largest

_STIFFENING = 10.0  # times a contact's, so that 5 kN open a loop by 0.1 mm
_IDLE = 1e-10  # of its triple's mobility: only rounding moves such a row, as one across a planar mechanism
_TOLERANCE, _TRUSTED_MISS = 5e-6, 5e-5  # m or rad in a substep; a loop opens by four times as much
_MOST_YIELD = 2.5e-4  # likewise, under its load
_FRICTION = 6  # the last row


def has_loops() -> Value:
    return any_lane(world.n_loops + env.n_welds > 0)


@stage
def plan_loops() -> None:
    for dof in Dof.all():
        dof.next_vel = dof.mid_vel * 2.0 - dof.vel  # a guess, which the solve replaces
    _foresee_arcs()
    for record, a, b, is_used in Loop.in_use():
        first, second = ends_of(record, a, b)
        record.set_where(is_used, axes=first.quat, point_a=first.point + apart(first, second), point_b=second.point)
        record.set_where(is_used, offset=offset_of(record, first, second), arc=record.next_arc)
        record.set_where(is_used, rate=rate_of(record, first, second, first.vel, second.vel))


@stage
def build_loop_rows() -> None:
    for record, a, b, is_used in Loop.in_use():
        first_row = env.n_rows
        record.set_where(is_used, first_row=first_row)
        has_friction, holds_turns = is_used & (record.frictionloss > 0.0), is_used & (record.kind != LoopKind.CONNECT)
        for k in loop(select(any_lane(has_friction), 7, select(any_lane(holds_turns), 6, 3))):
            is_needed = select(k < 3, 1, select(k < _FRICTION, select(holds_turns, 1, 0), select(has_friction, 1, 0)))
            _build_row(record, a, b, k, live() & is_used & (is_needed != 0))
        for triple in loop((env.n_rows - first_row) // 3):
            _soften([JointRow(first_row + triple * 3 + k) for k in range(3)], _give(record, triple * 3))


def revise_loops(may_revise: Value) -> Value:
    """After a solve: aim again where its velocities curve otherwise than was foreseen. Returns those lanes."""
    is_off = Var(lanes(False))
    with when(has_loops()):
        _foresee_arcs()
        for record, exists in Loop.heads(world.n_loops + env.n_welds):
            miss = select(exists, largest(record.next_arc - record.arc), 0.0)
            is_off.value |= miss > select(may_revise, _TOLERANCE, _TRUSTED_MISS)
        for record, exists in Loop.heads(world.n_loops + env.n_welds):
            record.set_where(exists & is_off.value & may_revise, arc=record.next_arc)
    return is_off.value


@stage
def settle_loops() -> None:
    """A tree's own energy says little once a loop holds it: to restore that would put torques out by percents."""
    for _, a, b, is_used in Loop.in_use():
        for link in (a, b):
            Tree(link.tree).set_where(is_used & (link.moves > 0.0), keeps_energy=0)
    for record, exists in Loop.heads(world.n_loops + env.n_welds):
        for first_row, is_there in each_distinct(record.first_row, exists):
            n_rows = select(record.frictionloss > 0.0, 7, select(record.kind == LoopKind.CONNECT, 3, 6))
            rows = [JointRow(minimum(first_row + k, env.n_rows - 1)) for k in range(LoopImpulses.size)]
            impulses = [select(n_rows > k, row.impulse, 0.0) for k, row in enumerate(rows)]
            stretch = largest(Vec3.of(impulses[:3])) * rows[0].r * world.h
            is_strained = is_there & (stretch > _MOST_YIELD) & (record.shift_give.parts[0] == 0.0)
            env.is_unconverged = select(is_strained, 1, env.is_unconverged)
            wrench = _wrench(record, LoopImpulses.of(impulses)) / world.h
            record.set_where(is_there, impulses=LoopImpulses.of(impulses), wrench=wrench)


@subroutine
def _foresee_arcs() -> None:
    for record, a, b, is_used in Loop.in_use():
        record.set_where(is_used, next_arc=arc_of(record, *ends_of(record, a, b)))


def _build_row(record: Loop, a: Link, b: Link, k: Value, is_needed: Value) -> None:
    unit = LoopImpulses.of([select(k == row, 1.0, 0.0) for row in range(LoopImpulses.size)])
    local, wrench = _local_wrench(record, unit), select(is_needed, _wrench(record, unit), Wrench.zero())
    for link, point, side in ((a, record.point_a, -1.0), (b, record.point_b, 1.0)):
        add_wrench(Chain.of(link), Wrench(wrench.angular + point.cross(wrench.linear), wrench.linear) * side)
    is_free = ((k == 0) & (record.kind == LoopKind.SLIDE)) | ((k == 3) & (record.kind == LoopKind.HINGE))
    lower, upper = (select(is_free, bound, 0.0) for bound in (record.lower, record.upper))
    law = either(
        k == _FRICTION,
        brake(record.frictionloss * world.h),
        stop(record.offset.dot(local), lower, upper, _give(record, k)),
    )
    rate = record.rate.dot(local) + select(k == _FRICTION, 0.0, record.arc.dot(local) / world.h)
    row, dofs = new_row(select(b.moves > 0.0, b.tree, a.tree)), dofs_of_both(Chain.of(a), Chain.of(b))
    activate(row, dofs, is_needed, rate, law, record.impulses.dot(unit))
    drop_if(row, row.delassus == 0.0)


def _give(record: Loop, row: Value) -> Give:
    return select(row < 3, record.shift_give, record.turn_give)


def _soften(rows: list[JointRow], give: Give) -> None:
    """Alike in all three directions, since one that repeats the tree's own joints has no mobility to go by."""
    mobility = maximum(*(row.delassus for row in rows))
    for row in rows:
        set_softness(row, minimum(mobility * STOP_SOFTNESS, real_softness() / _STIFFENING) + give.parts[0])
        drop_if(row, row.delassus < mobility * _IDLE)


def _local_wrench(record: Loop, impulses: LoopImpulses) -> Wrench:
    """What goes with the offset: in frame a's axes, and without the torque of a screw's thread."""
    friction, slides = X * impulses.parts[_FRICTION], record.kind == LoopKind.SLIDE
    force, torque = Vec3.of(impulses.parts[:3]), Vec3.of(impulses.parts[3:_FRICTION])
    return Wrench(torque + select(slides, Vec3.zero(), friction), force + select(slides, friction, Vec3.zero()))


def _wrench(record: Loop, impulses: LoopImpulses) -> Wrench:
    """On link b, in world axes and about frame b's origin."""
    local = _local_wrench(record, impulses)
    torque = local.angular - X * (record.lead * local.linear.x)
    return Wrench(record.axes.rotate(torque), record.axes.rotate(local.linear))
