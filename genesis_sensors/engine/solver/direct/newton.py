"""Iterates one island: guesses of its active set first, then the interior method. The best iterate is kept."""

from ....jit import Value, Var, break_if, double, loop, maximum, otherwise, select, skip_if, stage, when
from ...algebra import Vec3
from ...tables import env, world
from ..responses import RUN, Change
from ..tolerance import added_speed, coarseness, fall_speed, largest, tolerance
from .active_set import linearize_active_set, projected
from .interior import advance_slacks, linearize_interior, start_inside
from .linear import solve_newton_step
from .tables import Pivot, Row, work

_N_GUESSES = 8  # enough for a landing on eight points; more seldom help
_FAR_OUT = 0.02  # of the island's impulses: sweeps that were out by more are not believed in the next substep
_CHEAP_AIM = 0.1  # of the tolerance. Newton's method converges fast at the end, so this costs little
_LOST = 1e30


def solve_island(is_cheap: Value) -> Value:
    """Returns the number of steps.

    The tolerance grows with a row's change, which for a light body among heavy ones is far beyond any true speed. So
    a cheap island also aims at the tolerance of a steady load."""
    best, n_steps = Var(double(_LOST)), Var(0)
    for k in loop(world.newton_steps + 1):
        is_guess, starts_inside = k < _N_GUESSES, k == _N_GUESSES + 1
        with when((k == 0) | starts_inside):
            _take_results()
        for turn in loop(select(starts_inside, 2, 1)):  # a loop, so that the last two stages are compiled once
            with when(turn == 1):
                start_inside()
            _find_velocities()
            _measure()
        distance = select(is_cheap, maximum(work.excess * coarseness() / _CHEAP_AIM, work.steady_excess), work.excess)
        with when(distance < best.value):
            best.value = distance
            _keep_results()
        is_lost = (k > _N_GUESSES) & ~(work.excess < _LOST)
        is_done = (distance <= 1.0) | ((k == _N_GUESSES) & is_cheap & (best.value * _CHEAP_AIM <= 1.0))
        break_if(is_done | is_lost | (k == world.newton_steps))
        skip_if(k == _N_GUESSES)
        _step(is_guess)
        n_steps.value += 1
    _finish()
    return n_steps.value


def _step(is_guess: Value) -> None:
    with when(is_guess):
        linearize_active_set()
        work.step_length = 1.0
    with otherwise():
        linearize_interior()
    solve_newton_step()
    with when(~is_guess):
        advance_slacks()
    for row in Row.of_island():
        row.impulse += row.step * work.step_length


@stage
def _take_results() -> None:
    for row in Row.of_island():
        row.impulse = row.result


@stage
def _apply_impulses() -> None:
    for pivot in Pivot.of_island():
        pivot.change = Vec3.of([Change(pivot.node * RUN + k).free for k in range(RUN)])
    for row, rows in Row.by_size():
        row.push(row.impulse.times(rows), Pivot.change)


@stage
def _find_velocities() -> None:
    """From the impulses. A sum of the steps' velocities would hide their rounding, which a light body magnifies."""
    _apply_impulses()
    for row, rows in Row.by_size():
        row.vel = (row.offset + row.speed(Pivot.change)).times(rows)


@stage
def _measure() -> None:
    """How far each row is from its law, as the speed by which a step of that row alone would change it."""
    (excess, steady_excess, error), fall = (Var(double(0.0)) for _ in range(3)), fall_speed()
    for row, rows in Row.by_size():
        impulse, mobility = row.impulse.times(rows), row.mobility
        row.miss = miss = largest(projected(row, impulse - row.error.times(rows) / mobility) - impulse) * mobility
        change = added_speed(row.diagonal, impulse, row.warm_impulse)
        own = miss / tolerance(fall, change, row.r.x, impulse, row.allowance)
        steady_excess.value = maximum(steady_excess.value, miss / tolerance(fall, 0.0, row.r.x, impulse, row.allowance))
        row.iterate_excess = own = select(own + abs(row.vel.x) < _LOST, own, _LOST)  # NaN is lost too
        excess.value, error.value = maximum(excess.value, own), maximum(error.value, miss)
    work.excess, work.steady_excess, work.error = excess.value, steady_excess.value, error.value


@stage
def _keep_results() -> None:
    """An interior iterate leaves a trace of impulse on rows that carry none, which would read as a touch."""
    for row, rows in Row.by_size():
        row.residual, row.excess = row.miss / row.mobility, row.iterate_excess
        wanted = row.impulse.x - row.error.x / row.mobility
        is_free = (wanted > row.low) & (wanted < row.high)
        kept = Vec3(select(is_free, row.impulse.x, wanted), row.impulse.y, row.impulse.z)
        row.result = projected(row, kept.times(rows))


@stage
def _finish() -> None:
    _take_results()
    _apply_impulses()
    for pivot in Pivot.of_island():
        for k, part in enumerate(pivot.change):
            Change(pivot.node * RUN + k).value = part
    moved, total = Var(double(0.0)), Var(double(0.0))
    for row in Row.of_island():
        moved.value += largest(row.result - row.swept)
        total.value += largest(row.result)
    env.is_wary = select((moved.value > total.value * _FAR_OUT), 1, env.is_wary)
