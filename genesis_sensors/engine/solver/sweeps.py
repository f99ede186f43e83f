"""Projected Gauss-Seidel in a fixed order, with momentum that restarts whenever the changes grow or turn back."""

from ...jit import Value, Var, any_lane, clamp, lanes, loop, maximum, minimum, select, skip_if, stage, when
from ..algebra import Vec3, X, ratio
from ..tables import env, world
from .contact_law import TANGENTS
from .responses import Change
from .tables import JointRow, Slot

_ON_CONE = 0.999  # during the sweeps, where the load still moves; `settle_contacts` judges the result more strictly


@stage
def run_sweeps() -> None:
    for change in Change.all():
        change.before_sweep, change.momentum = change.value, 0.0
    last_size = Var(lanes(0.0))
    n_sweeps = select(env.n_active_rows + env.n_slots > 0, world.sweeps, 0)
    for sweep in loop(n_sweeps):
        for row in JointRow.in_use():
            _relax_joint_row(row)
        for slot in Slot.in_use():
            _relax_normal(slot)
        for slot in Slot.in_use():
            skip_if(~any_lane(slot.impulse.x > 0.0))  # a speculative point that has not closed its gap
            _relax_friction(slot)
        with when(sweep + 1 < n_sweeps):
            size, along_momentum = _measure_sweep()
            is_settling = (sweep == 0) | ((size <= last_size.value) & (along_momentum >= 0.0))
            _extrapolate(keeps_momentum=select(is_settling, 1.0, 0.0))
            last_size.value = size
    env.residual = _largest_increment() / world.h


def _relax_joint_row(row: JointRow) -> None:
    old, gain, responses = row.impulse, row.gain, row.responses
    vel = row.r * old + responses.velocity(X).x
    raised, lowered = old + (row.min_vel - vel) * gain, old + (row.max_vel - vel) * gain
    row.impulse = new = clamp(maximum(raised, 0.0) + minimum(lowered, 0.0), row.min_impulse, row.max_impulse)
    row.increment = increment = new - old
    responses.apply(X * increment)


def _relax_normal(slot: Slot) -> None:
    """Update the normal impulse, and project friction onto the new cone.

    On a leg, friction can lift the foot more than the load does, so
    the part of a step that changes the friction too is shortened: otherwise the sweeps swing for ever."""
    old, responses = slot.impulse, slot.responses
    error = slot.offset.x + slot.r.x * old.x + responses.velocity(X).x
    wanted, friction = old.x - error * slot.normal_gain, old.times(TANGENTS)
    holding = ratio(friction.norm(), slot.friction)  # the least load that holds this friction
    slides = holding > maximum(old.x * _ON_CONE, 0.0)
    with_friction = select(slides, wanted - holding, minimum(wanted - holding, 0.0))
    load = maximum(wanted - with_friction * slot.lift_share, 0.0)
    slot.impulse = new = _within_cone(slot, load, friction)
    slot.increment = increment = new - old
    responses.apply(increment)


def _relax_friction(slot: Slot) -> None:
    """A point that can stick has its three rows solved at once. Table by row, a slanting leg would sink in first."""
    old, responses = slot.impulse, slot.responses
    error = slot.offset + slot.r.times(old) + responses.velocity(X + TANGENTS)
    stuck = old - slot.sticking_gains @ error
    sticks = (old.x > 0.0) & (slot.can_stick != 0) & (stuck.times(TANGENTS).norm() < slot.friction * stuck.x)
    wanted = (old - error * slot.friction_gain).times(TANGENTS)
    slot.impulse = new = select(sticks, stuck, _within_cone(slot, old.x, wanted))
    slot.increment += new - old
    responses.apply(new - old)


def _within_cone(slot: Slot, load: Value, friction: Vec3) -> Vec3:
    length, grip = friction.norm(), slot.friction * load
    return X * load + friction * select(length > grip, grip / length, 1.0)


def _measure_sweep() -> tuple[Value, Value]:
    """The product of the sweep's increments with themselves, and with the momentum, weighted by the diagonal."""
    size, along_momentum = Var(lanes(0.0)), Var(lanes(0.0))
    for row in JointRow.in_use():
        size.value += row.delassus * row.increment * row.increment
        along_momentum.value += row.delassus * row.increment * row.momentum
    for slot in Slot.in_use():
        weighted = slot.delassus.times(slot.increment)
        size.value += weighted.dot(slot.increment)
        along_momentum.value += weighted.dot(slot.momentum)
    return size.value, along_momentum.value


def _extrapolate(keeps_momentum: Value) -> None:
    for row in JointRow.in_use():
        row.momentum = momentum = (row.momentum + row.increment) * keeps_momentum
        row.impulse += momentum
    for slot in Slot.in_use():
        slot.momentum = momenta = (slot.momentum + slot.increment) * keeps_momentum
        slot.impulse += momenta
    for change in Change.all():
        value = change.value
        change.momentum = momentum = (change.momentum + (value - change.before_sweep)) * keeps_momentum
        change.value = change.before_sweep = value + momentum


def _largest_increment() -> Value:
    largest = Var(lanes(0.0))
    for row in JointRow.in_use():
        largest.value = maximum(largest.value, abs(row.increment))
    for slot in Slot.in_use():
        largest.value = maximum(largest.value, *slot.increment.abs())
    return largest.value
