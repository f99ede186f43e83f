"""The direct solver: Newton's method on each island that the sweeps have not settled, one lane at a time."""

from ....jit import Var, double, each_lane, maximum, minimum, section, select, skip_if, stage, when
from ....jit.lanes import like, parts_of
from ...algebra import Vec3
from ...tables import env, unsettled, world
from ..constraint import Kinds, as_rows
from ..sweeps import sweep_excess
from ..tolerance import fall_speed, largest
from .islands import add_to_graph, clear_graph, find_island
from .newton import solve_island
from .tables import Block, Row, work

_CHEAP = 2e4  # block products in a factorization: a heap of about 40 bodies
_INCOME = 40.0  # block products that each contact earns in a substep, which is about a third of what it costs anyway
_CREDIT = 40.0  # factorizations of a costly island that may be owed


@section
def solve_directly(kinds: Kinds) -> None:
    """A cheap island is solved if the sweeps leave any doubt. A costly one must be beyond its tolerance, and the
    environment not too deep in debt: a large heap in motion would take twenty times as long."""
    for _ in each_lane(unsettled()):
        _gather(kinds)
        for row in Row.head(work.n_rows):
            skip_if((row.is_taken != 0) | ~(row.excess * env.caution > 1.0))
            find_island(row)
            is_cheap = work.cost < _CHEAP
            is_afforded = (work.excess > 1.0) & (env.debt < work.cost * _CREDIT)
            with when((work.n_blocks <= Block.count()) & (is_cheap | is_afforded)):
                n_steps = solve_island(is_cheap)
                env.spent += select(is_cheap, 0.0, work.cost * n_steps)
        _scatter(kinds)


def settle_debt() -> None:
    """Once a substep, so that a solve which is repeated for another lane's sake gives the same bits."""
    env.debt = maximum(env.debt + env.spent - env.n_candidates * _INCOME / world.tolerance_scale, 0.0)


@stage
def _gather(kinds: Kinds) -> None:
    clear_graph()
    fall = fall_speed()
    for kind in kinds:
        for constraint in kind.in_use():
            for law in kind.laws(constraint):
                row = Row(work.n_rows)
                row.offset, row.low, row.high, row.friction = law.offset, law.low, law.high, law.friction
                row.swept = row.result = law.impulse
                row.r, row.warm_impulse = as_rows(constraint.r), as_rows(constraint.warm_impulse)
                row.diagonal = diagonal = as_rows(constraint.delassus + constraint.r)
                row.mobility, row.allowance = maximum(*diagonal), constraint.allowance(fall)
                row.residual, row.excess = largest(constraint.increment), sweep_excess(constraint, fall)
                add_to_graph(row, constraint.responses)
                work.n_rows += 1


@stage
def _scatter(kinds: Kinds) -> None:
    n_rows, residual, excess = Var(0), Var(double(0.0)), Var(double(0.0))
    for kind in kinds:
        for constraint in kind.in_use():
            total = Var(double(Vec3.zero()))
            for _ in kind.laws(constraint):
                row = Row(n_rows.value)
                total.value += row.result
                residual.value, excess.value = maximum(residual.value, row.residual), maximum(excess.value, row.excess)
                n_rows.value += 1
            old = constraint.impulse
            constraint.impulse = like(old, total.value.parts[: len(parts_of(old))])
    env.residual = residual.value / world.h
    # To miss a finer tolerance than the usual one is no reason for distrust.
    env.is_untrusted = select(excess.value * minimum(world.tolerance_scale, 1.0) > 1.0, 1, 0)
