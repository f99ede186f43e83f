"""Projected Gauss-Seidel in a fixed order, with momentum that restarts whenever the changes grow."""

from ..algebra import Vec3
from ..kernels import Value, Var, clamp, lanes, maximum, minimum, select, span, sqrt, when
from ..tables import Dof, env, world
from .tables import JointRow, Slot


def run_sweeps() -> None:
    for dof in Dof.all():
        dof.change_before_sweep, dof.momentum = dof.change, 0.0
    last_size = Var(lanes(0.0))
    n_sweeps = select(env.n_active_rows + env.n_slots > 0, world.sweeps, 0)
    for sweep in span(n_sweeps):
        size = Var(lanes(0.0))
        for row in JointRow.in_use():
            size.value += _relax_joint_row(row)
        for slot in Slot.in_use():
            size.value += _relax_normal(slot)
        for slot in Slot.in_use():
            size.value += _relax_friction(slot)
        with when(sweep + 1 < n_sweeps):
            _extrapolate(keeps_momentum=select((sweep == 0) | (size.value <= last_size.value), 1.0, 0.0))
        last_size.value = size.value
    env.residual = _largest_increment() / world.h


def _relax_joint_row(row: JointRow) -> Value:
    """Like the next two, this returns the size of its change: the diagonal times the increment squared."""
    old, gain = row.impulse, row.gain
    vel = Var(row.r * old)
    for term in row.terms():
        vel.value += term.response * Dof(term.dof).change
    raised, lowered = old + (row.min_vel - vel.value) * gain, old + (row.max_vel - vel.value) * gain
    row.impulse = new = clamp(maximum(raised, 0.0) + minimum(lowered, 0.0), row.min_impulse, row.max_impulse)
    row.increment = increment = new - old
    for term in row.terms():
        Dof(term.dof).change += term.response * increment
    return row.diagonal * increment * increment


def _relax_normal(slot: Slot) -> Value:
    old, along_u, along_v = slot.impulse
    error = Var(slot.offset.x + slot.normal_r * old)
    for term in slot.terms():
        error.value += term.response.x * Dof(term.dof).change
    new = maximum(old - error.value * slot.normal_gain, 0.0)
    increment = new - old
    slot.impulse, slot.increment = Vec3(new, along_u, along_v), Vec3(increment, 0.0, 0.0)
    for term in slot.terms():
        Dof(term.dof).change += term.response.x * increment
    return slot.diagonal.x * increment * increment


def _relax_friction(slot: Slot) -> Value:
    load, old = slot.impulse.x, _tangents(slot.impulse)
    error = Var(_tangents(slot.offset) + old * slot.friction_r)
    for term in slot.terms():
        error.value += _tangents(term.response) * Dof(term.dof).change
    wanted = old - _tangents(error.value) * slot.friction_gain
    length, grip = sqrt(wanted.norm2()), slot.friction * load
    new = wanted * select(length > grip, grip / length, 1.0)
    increment = new - old
    slot.impulse, slot.increment = Vec3(load, new.y, new.z), Vec3(slot.increment.x, increment.y, increment.z)
    for term in slot.terms():
        Dof(term.dof).change += term.response.dot(increment)
    return slot.diagonal.dot(increment.times(increment))


def _tangents(rows: Vec3) -> Vec3:
    return Vec3(0.0, rows.y, rows.z)


def _extrapolate(keeps_momentum: Value) -> None:
    for row in JointRow.in_use():
        row.momentum = momentum = (row.momentum + row.increment) * keeps_momentum
        row.impulse += momentum
    for slot in Slot.in_use():
        slot.momentum = momenta = (slot.momentum + slot.increment) * keeps_momentum
        slot.impulse += momenta
    for dof in Dof.all():
        dof.momentum = momentum = (dof.momentum + (dof.change - dof.change_before_sweep)) * keeps_momentum
        dof.change = dof.change_before_sweep = dof.change + momentum


def _largest_increment() -> Value:
    largest = Var(lanes(0.0))
    for row in JointRow.in_use():
        largest.value = maximum(largest.value, abs(row.increment))
    for slot in Slot.in_use():
        largest.value = maximum(largest.value, *slot.increment.abs())
    return largest.value
