"""The laws that a `JointRow` can have, and how one enters the solve."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...jit import Value, clamp, minimum, select
from ..algebra import X, ratio
from ..tables import Dof, Give, env, world
from .constraint import UNBOUNDED
from .contact_law import BAUMGARTE, real_softness
from .responses import Responses, take_response
from .tables import ActiveRow, JointRow

STOP_SOFTNESS = 1e-5  # of the row's diagonal; keeps limits that contradict each other solvable
_RECOVERY_SPEED = 1.0  # rad/s or m/s, at which a joint that is outside its limits comes back


@dataclass
class RowLaw:
    min_vel: Value | float
    max_vel: Value | float
    min_impulse: Value | float = -UNBOUNDED
    max_impulse: Value | float = UNBOUNDED
    r: Value | float = 0.0
    is_stop: Value | int = 0


def spring(force: Value, slope: Value, low: Value | float = -UNBOUNDED, high: Value | float = UNBOUNDED) -> RowLaw:
    """A force of `force - slope * next_vel`."""
    rest_vel = ratio(force, slope)
    return RowLaw(rest_vel, rest_vel, low, high, r=ratio(1.0, slope * world.h))


def brake(most_impulse: Value, r: Value | float = 0.0) -> RowLaw:
    return RowLaw(0.0, 0.0, -most_impulse, most_impulse, r)


def stop(position: Value, lower: Value | float, upper: Value, give: Give) -> RowLaw:
    is_range, (r, share) = upper > lower, give
    beta, fastest = select(r > 0.0, share, BAUMGARTE), select(r > 0.0, UNBOUNDED, _RECOVERY_SPEED)

    def allowed_approach(gap: Value) -> Value:
        speed = gap / world.h
        closing = select((gap > 0.0) & is_range, speed, speed * beta)
        return clamp(closing, -fastest, select(is_range, UNBOUNDED, fastest))

    return RowLaw(-allowed_approach(position - lower), allowed_approach(upper - position), r=r, is_stop=1)


def either(condition: Value, first: RowLaw, second: RowLaw) -> RowLaw:
    return RowLaw(*(select(condition, *pair) for pair in zip(vars(first).values(), vars(second).values())))


def new_row(tree: Value) -> JointRow:
    """Each build of a substep must ask for the same ones in the same order, since they keep their impacts."""
    row = JointRow(env.n_rows)
    row.tree = tree
    env.n_rows += 1
    return row


def activate(row: JointRow, dofs: Iterator[Dof], is_needed: Value, vel: Value, law: RowLaw, last: Value) -> None:
    """Enter a row whose Jacobian is in `Dof.work` of these dofs, leaves first, and start it from the `last` impulse."""
    ActiveRow(env.n_active_rows).row = row.index
    env.n_active_rows += 1
    row.min_vel, row.max_vel = (select(is_needed, bound - vel, 0.0) for bound in (law.min_vel, law.max_vel))
    row.min_impulse, row.max_impulse = select(is_needed, law.min_impulse, 0.0), select(is_needed, law.max_impulse, 0.0)
    row.impulse = row.warm_impulse = impulse = clamp(last * world.warm_start, row.min_impulse, row.max_impulse)
    responses = Responses.store((dof, X * take_response(dof, Dof.work)) for dof in dofs)
    responses.apply(X * impulse)
    row.first_run, row.end_run, row.momentum = responses.first_run, responses.end_run, 0.0
    row.delassus, row.is_stop = responses.diagonal().x, law.is_stop
    set_softness(row, minimum(row.delassus * STOP_SOFTNESS, real_softness()) * law.is_stop + law.r)


def set_softness(row: JointRow, r: Value) -> None:
    row.r = r + world.cfm
    row.gain = ratio(1.0, row.delassus + row.r)


def drop_if(row: JointRow, is_idle: Value) -> None:
    """For a row that no dof moves, and that therefore can do nothing."""
    row.set_where(is_idle, min_impulse=0.0, max_impulse=0.0, impulse=0.0, warm_impulse=0.0)
