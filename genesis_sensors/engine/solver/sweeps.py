"""Projected Gauss-Seidel in a fixed order, with momentum that restarts whenever the changes grow or turn back."""

from ...jit import Value, Var, any_lane, break_if, clamp, lanes, loop, maximum, select, sqrt, stage, when
from ...jit.lanes import parts_of
from ..tables import env, unsettled, world
from .constraint import Constraint, Kinds, as_rows, constraints
from .responses import Change
from .tolerance import added_speed, coarseness, fall_speed, largest, tolerance

_FLOAT32_ROUNDING = 1e-7
_MOST_CHANGES_TO_COME = 10.0  # sweeps that converge more slowly than this implies are left to the direct solver
_WARY_CAUTION = 30.0
_STILL_CAUTION = 20.0


@stage
def run_sweeps(kinds: Kinds) -> None:
    """Each lane stops when it is within its tolerance, and then changes no bit. The others stay `unsettled`."""
    for change in Change.all():
        change.before_sweep, change.momentum = change.value, 0.0
    has_rows = env.n_active_rows + env.n_slots > 0
    env.is_unsettled, env.is_untrusted, env.residual = select(has_rows, env.is_live, 0), 0, 0.0
    env.spent = 0.0
    last_size = Var(lanes(0.0))
    for sweep in loop(select(has_rows, world.sweeps, 0)):
        for kind in kinds:
            kind.sweep()
        (size, along_momentum), is_last = _measure_sweep(kinds), sweep + 1 == world.sweeps
        with when((sweep % 2 == 0) | is_last):  # a test costs a third of a sweep
            _settle_converged(kinds, _caution(size, last_size.value))
        break_if(~any_lane(unsettled()) | is_last)
        is_settling = (sweep == 0) | ((size <= last_size.value) & (along_momentum >= 0.0))
        _extrapolate(kinds, keeps_momentum=select(unsettled() & is_settling, 1.0, 0.0))
        last_size.value = size


def sweep_excess(constraint: Constraint, fall: Value) -> Value:
    """The error that the last sweep met, with what rounding may hide, over the error that is allowed."""
    diagonal, impulse = as_rows(constraint.delassus + constraint.r), as_rows(constraint.impulse)
    error = largest(diagonal.times(as_rows(constraint.increment))) + diagonal.x * abs(impulse.x) * _FLOAT32_ROUNDING
    change = added_speed(diagonal, impulse, as_rows(constraint.warm_impulse))
    return error / tolerance(fall, change, as_rows(constraint.r).x, impulse, constraint.allowance(fall))


def _measure_sweep(kinds: Kinds) -> tuple[Value, Value]:
    """The product of the sweep's increments with themselves, and with the momentum, weighted by the diagonal."""
    size, along_momentum = Var(lanes(0.0)), Var(lanes(0.0))
    for constraint in constraints(kinds):
        for weight, increment, momentum in zip(
            *map(parts_of, (constraint.delassus, constraint.increment, constraint.momentum))
        ):
            size.value += weight * increment * increment
            along_momentum.value += weight * increment * momentum
    return size.value, along_momentum.value


def _settle_converged(kinds: Kinds, caution: Value) -> None:
    excess, residual, fall = Var(lanes(0.0)), Var(lanes(0.0)), fall_speed()
    for constraint in constraints(kinds):
        excess.value = maximum(excess.value, sweep_excess(constraint, fall))
        residual.value = maximum(residual.value, largest(constraint.increment))
    env.residual = select(unsettled(), residual.value / world.h, env.residual)
    env.caution = select(unsettled(), caution, env.caution)
    env.is_unsettled = select(excess.value * caution > 1.0, env.is_unsettled, 0)


def _caution(size: Value, last_size: Value) -> Value:
    """Changes that shrink at some rate add up to rate / (1 - rate) times the last."""
    rate = sqrt(size / last_size)
    to_come = select(size < last_size, clamp(rate / (1.0 - rate), 1.0, _MOST_CHANGES_TO_COME), _MOST_CHANGES_TO_COME)
    least = env.stillness * _STILL_CAUTION  # a load shifts between stiff feet more slowly than a sweep can show
    return select(env.was_wary != 0, _WARY_CAUTION, maximum(to_come, least)) * coarseness()


def _extrapolate(kinds: Kinds, keeps_momentum: Value) -> None:
    for constraint in constraints(kinds):
        constraint.momentum = momentum = (constraint.momentum + constraint.increment) * keeps_momentum
        constraint.impulse += momentum
    for change in Change.all():
        value = change.value
        change.momentum = momentum = (change.momentum + (value - change.before_sweep)) * keeps_momentum
        change.value = change.before_sweep = value + momentum
