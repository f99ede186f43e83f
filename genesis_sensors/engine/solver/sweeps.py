"""Projected Gauss-Seidel in a fixed order, with momentum that restarts whenever the changes grow."""

from functools import reduce
from operator import or_

from ..algebra import Vec3, X
from ..kernels import Value, Var, any_lane, clamp, lanes, maximum, minimum, select, skip_if, span, sqrt, when
from ..tables import env, world
from .contact_law import TANGENTS
from .responses import Change
from .tables import JointRow, Slot


def run_sweeps() -> None:
    for change in Change.all():
        change.before_sweep, change.momentum = change.value, 0.0
    last_size = Var(lanes(0.0))
    n_sweeps = select(env.n_active_rows + env.n_slots > 0, world.sweeps, 0)
    for sweep in span(n_sweeps):
        size = Var(lanes(0.0))
        for row in JointRow.in_use():
            size.value += _relax_joint_row(row)
        for slot in Slot.in_use():
            size.value += _relax_normal(slot)
        for slot in Slot.in_use():
            skip_if(~any_lane(_has_impulse(slot)))  # a candidate that has not closed its gap
            size.value += _relax_friction(slot)
        with when(sweep + 1 < n_sweeps):
            _extrapolate(keeps_momentum=select((sweep == 0) | (size.value <= last_size.value), 1.0, 0.0))
        last_size.value = size.value
    env.residual = _largest_increment() / world.h


def _relax_joint_row(row: JointRow) -> Value:
    """Like the next two, this returns the size of its change: the diagonal times the increment squared."""
    old, gain, responses = row.impulse, row.gain, row.responses
    vel = row.r * old + responses.velocity(X).x
    raised, lowered = old + (row.min_vel - vel) * gain, old + (row.max_vel - vel) * gain
    row.impulse = new = clamp(maximum(raised, 0.0) + minimum(lowered, 0.0), row.min_impulse, row.max_impulse)
    row.increment = increment = new - old
    responses.apply(X * increment)
    return row.diagonal * increment * increment


def _relax_normal(slot: Slot) -> Value:
    (old, along_u, along_v), responses = slot.impulse, slot.responses
    error = slot.offset.x + slot.normal_r * old + responses.velocity(X).x
    new = maximum(old - error * slot.normal_gain, 0.0)
    increment = new - old
    slot.impulse, slot.increment = Vec3(new, along_u, along_v), X * increment
    responses.apply(X * increment)
    return slot.diagonal.x * increment * increment


def _relax_friction(slot: Slot) -> Value:
    load, old, responses = slot.impulse.x, slot.impulse.times(TANGENTS), slot.responses
    error = slot.offset.times(TANGENTS) + old * slot.friction_r + responses.velocity(TANGENTS)
    wanted = old - error * slot.friction_gain
    length, grip = sqrt(wanted.norm2()), slot.friction * load
    new = wanted * select(length > grip, grip / length, 1.0)
    slot.normal_gain = select(
        _has_impulse(slot), select(length > grip, slot.sliding_gain, slot.sticking_gain), slot.normal_gain
    )
    increment = new - old
    slot.impulse, slot.increment = X * load + new, X * slot.increment.x + increment
    responses.apply(increment)
    return slot.diagonal.dot(increment.times(increment))


def _has_impulse(slot: Slot) -> Value:
    return reduce(or_, (impulse != 0.0 for impulse in slot.impulse))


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
