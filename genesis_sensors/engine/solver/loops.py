"""The rows of loops. They aim at where the substep ends, so that a fast mechanism stays closed."""

from ...jit import (
    Value,
    Var,
    any_lane,
    clamp,
    each_distinct,
    lanes,
    loop,
    maximum,
    minimum,
    rare_stage,
    select,
    skip_if,
    subroutine,
    when,
)
from ..algebra import Vec3, X, ratio
from ..energy import kinetic_energy
from ..loops import Loop, LoopImpulses, LoopKind
from ..spatial import Motion, Wrench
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
_MOST_REVISIONS, _LEAST_RELAXATION, _LOST = 10, 0.02, 100.0
_CALM_TURN, _SUDDEN_TURN = 0.1, 0.05  # rad in a substep; the second is a change from the last
# Shares of the kinetic energy. In random four-bars the first goes with a swing of 2% in the energy.
_MOST_WORK, _MOST_WORK_IN_A_BLOW, _BLOW = 0.016, 0.04, 0.3
_FRICTION = 6  # the last row


def has_loops() -> Value:
    return (world.has_loops != 0) & any_lane(world.n_loops + env.n_welds > 0)


@rare_stage
def plan_loops() -> None:
    for dof in Dof.all():
        dof.next_vel = dof.mid_vel * 2.0 - dof.vel  # a guess, which the solve replaces
    env.n_loop_revisions = 0
    for record, _ in Loop.of_lanes():
        record.arc = Motion.zero()
    _measure_misses()
    for record, a, b, is_used in Loop.in_use():
        first, second = ends_of(record, a, b)
        record.set_where(is_used, axes=first.quat, point_a=first.point + apart(first, second), point_b=second.point)
        record.set_where(is_used, offset=offset_of(record, first, second), arc=record.miss)
        record.set_where(is_used, rate=rate_of(record, first, second, first.vel, second.vel))
        for dof in dofs_of_both(Chain.of(a), Chain.of(b)):
            Tree(Link(dof.link).tree).set_where(is_used, is_in_loop=1)


@rare_stage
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
        _measure_misses()
        worst = Var(lanes(0.0))
        for record, exists in Loop.of_lanes():
            worst.value = maximum(worst.value, select(exists, largest(record.miss), 0.0))
        is_off.value = ~(worst.value <= _TOLERANCE) & may_revise & (env.n_loop_revisions < _MOST_REVISIONS)
        env.is_untrusted = select(live() & ~is_off.value & ~(worst.value <= _TRUSTED_MISS), 1, env.is_untrusted)
        with when(any_lane(is_off.value)):
            _aim_again(is_off.value, worst.value)
    return is_off.value


def _aim_again(going: Value, worst: Value) -> None:
    """A fixed-point step with Aitken's relaxation, since light links under tension overshoot. The last is the best."""
    along, spread, count = Var(lanes(0.0)), Var(lanes(0.0)), env.n_loop_revisions
    for record, exists in Loop.of_lanes():
        change = select(exists, record.last_miss - record.miss, Motion.zero())
        along.value += select(exists, record.last_miss.dot(change), 0.0)
        spread.value += change.dot(change)
    relaxation = clamp(env.loop_relaxation * ratio(along.value, spread.value), _LEAST_RELAXATION, 1.0)
    relaxation, is_best = select(count == 0, 1.0, relaxation), (count == 0) | (worst < env.least_loop_miss)
    gives_up = (count + 1 == _MOST_REVISIONS) | (~is_best & ~(worst < env.least_loop_miss * _LOST))
    env.set_where(going, loop_relaxation=relaxation, n_loop_revisions=select(gives_up, _MOST_REVISIONS, count + 1))
    env.set_where(going & is_best, least_loop_miss=worst)
    for record, exists in Loop.of_lanes():
        record.set_where(exists & going & is_best, best_arc=record.arc)
        arc = select(gives_up, record.best_arc, record.arc + record.miss * relaxation)
        record.set_where(exists & going, arc=arc, last_miss=record.miss)


@rare_stage
def settle_loops() -> None:
    for record, a, b, is_used in Loop.in_use():
        last_push = _local_wrench(record, record.impulses)
        for first_row, _ in each_distinct(record.first_row, is_used):
            _settle(record, first_row, is_used)
        _distrust_whips(record, a, b, last_push, is_used)
        record.set_where(is_used, last_arc=record.arc)


def _settle(record: Loop, first_row: Value, is_used: Value) -> None:
    n_rows = select(record.frictionloss > 0.0, 7, select(record.kind == LoopKind.CONNECT, 3, 6))
    impulses, changes = Var(lanes(LoopImpulses.zero())), Var(lanes(LoopImpulses.zero()))
    for k in loop(minimum(LoopImpulses.size, env.n_rows - first_row)):
        row, has_row = JointRow(first_row + k), is_used & (n_rows > k)
        skip_if(~any_lane(has_row))
        impulses.value += _unit(k) * select(has_row, row.impulse, 0.0)
        changes.value += _unit(k) * select(has_row, row.responses.velocity(X).x, 0.0)
    stretch = largest(Vec3.of(impulses.value.parts[:3])) * JointRow(first_row).r * world.h
    is_strained = is_used & (stretch > _MOST_YIELD) & (record.shift_give.parts[0] == 0.0)
    env.is_unconverged = select(is_strained, 1, env.is_unconverged)
    change = Motion(Vec3.of(changes.value.parts[3:_FRICTION]), Vec3.of(changes.value.parts[:3]))
    record.set_where(is_used, impulses=impulses.value, wrench=_wrench(record, impulses.value) / world.h)
    record.set_where(is_used, tracked_offset=record.offset + record.arc + (record.rate + change) * world.h)


def _distrust_whips(record: Loop, a: Link, b: Link, last_push: Wrench, is_used: Value) -> None:
    """A loop's force does false work along its arc. That cancels between substeps, unless either changes fast. A whip
    passes the energy from link to link, where a blow or a drive's start changes it, and is rightly sudden."""
    kinetic, turn, change = (Var(lanes(0.0)) for _ in range(3))
    for dof in dofs_of_both(Chain.of(a), Chain.of(b)):
        turn.value = maximum(turn.value, abs(dof.next_vel) * (dof.is_angular * world.h))
        with when((dof.is_angular != 0) & ~Tree(Link(dof.link).tree).is_lone):
            change.value = maximum(change.value, abs(dof.next_vel - dof.vel) * world.h)
    is_watched = is_used & (turn.value > _CALM_TURN / 2)  # early, so that the last energy is known
    with when(any_lane(is_watched)):
        for tree in Tree.between(minimum(a.tree, b.tree), maximum(a.tree, b.tree) + 1):
            with when((tree.index == a.tree) | (tree.index == b.tree)):
                kinetic.value += kinetic_energy(tree, Dof.next_vel)
        push, energy = _local_wrench(record, record.impulses), kinetic.value
        of_arc = abs((record.arc - record.last_arc).dot(push)) / world.h
        of_push = abs(record.last_arc.dot(push - last_push)) / world.h
        is_sudden = (of_arc + of_push > energy * _MOST_WORK) | (change.value > _SUDDEN_TURN)
        is_whipped = is_sudden & (abs(energy - record.last_energy) < energy * _BLOW)
        is_wrong = is_whipped | (of_arc > energy * _MOST_WORK_IN_A_BLOW)
        env.is_unconverged = select(is_used & (turn.value > _CALM_TURN) & is_wrong, 1, env.is_unconverged)
    record.set_where(is_used, last_energy=select(is_watched, kinetic.value, 0.0))


@subroutine
def _measure_misses() -> None:
    for record, a, b, is_used in Loop.in_use():
        record.set_where(is_used, miss=arc_of(record, *ends_of(record, a, b)) - record.arc)


def _unit(row: Value) -> LoopImpulses:
    return LoopImpulses.of([select(row == k, 1.0, 0.0) for k in range(LoopImpulses.size)])


def _build_row(record: Loop, a: Link, b: Link, k: Value, is_needed: Value) -> None:
    unit = _unit(k)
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
