"""Rows in joint space: joint friction, drives near saturation, limits and couplings."""

from collections.abc import Callable
from dataclasses import dataclass

from ...jit import Value, Var, any_lane, clamp, lanes, maximum, minimum, otherwise, select, stage, when
from ..actuation import exceeds_range
from ..algebra import X, ratio
from ..tables import Dof, Entry, env, live, world
from .constraint import UNBOUNDED
from .contact_law import BAUMGARTE, real_softness
from .responses import Responses, take_response
from .tables import ActiveRow, Coupling, CouplingPart, DofRow, JointRow

_STOP_SOFTNESS = 1e-5  # of the row's diagonal; keeps limits that contradict each other solvable
_RECOVERY_SPEED = 1.0  # rad/s or m/s, at which a joint that is outside its limits comes back
_NEAR_LIMIT = 0.01  # rad or m


@dataclass
class _Law:
    min_vel: Value | float
    max_vel: Value | float
    min_impulse: Value | float = -UNBOUNDED
    max_impulse: Value | float = UNBOUNDED
    r: Value | float = 0.0
    relative_r: float = 0.0


@stage
def plan_limits() -> None:
    for dof in Dof.all():
        dof.limit_has_row = select(_passes_limit(dof, dof.vel * 2.0, _NEAR_LIMIT), 1, 0)


@stage
def build_joint_rows() -> None:
    env.n_active_rows = 0
    for dof in Dof.all():
        _build_dof_rows(dof)
    for coupling in Coupling.all():
        _build_coupling_row(coupling)


def add_missed_rows() -> Value:
    """Give a row to each drive and limit that the solve has violated, and return the lanes that gained one."""
    n_added, is_live = Var(lanes(0)), live()
    for dof in Dof.all():
        drive = select(is_live & exceeds_range(dof, dof.next_vel), 1, dof.drive_has_row)
        limit = select(is_live & _passes_limit(dof, dof.next_vel, 0.0), 1, dof.limit_has_row)
        n_added.value += (drive - dof.drive_has_row) + (limit - dof.limit_has_row)
        dof.drive_has_row, dof.limit_has_row = drive, limit
    return n_added.value > 0


@stage
def settle_joint_rows() -> None:
    for row in JointRow.all():
        row.last_impulse = row.impulse
    for dof in Dof.all():
        row = JointRow.of(dof, DofRow.DRIVE)
        folded = dof.drive_effort - dof.drive_slope * dof.next_vel
        effort = select(dof.drive_has_row == 0, folded, row.impulse / world.h)
        dof.effort, row.last_impulse = (
            effort + dof.compensation,
            effort * world.h,
        )  # so that a row which is new next time starts warm


def _passes_limit(dof: Dof, vel: Value, margin: float) -> Value:
    start, end = dof.position, dof.position + vel * world.h
    outside = (minimum(start, end) - margin < dof.lower) | (maximum(start, end) + margin > dof.upper)
    return outside & (world.joint_limits != 0)


def _build_dof_rows(dof: Dof) -> None:
    h = world.h

    def offer(kind: DofRow, is_needed: Value, law: Callable[[], _Law]) -> None:
        row = JointRow.of(dof, kind)
        row.impulse = 0.0
        with when(any_lane(is_needed)):
            dof.work = 1.0
            _activate(row, is_needed, dof.vel, law())

    def drive() -> _Law:
        return _spring(dof.drive_effort, dof.drive_slope, dof.min_effort * h, dof.max_effort * h)

    offer(DofRow.FRICTION, dof.frictionloss > 0.0, lambda: _Law(0.0, 0.0, -dof.frictionloss * h, dof.frictionloss * h))
    offer(DofRow.DRIVE, dof.drive_has_row != 0, drive)
    offer(DofRow.LIMIT, dof.limit_has_row != 0, lambda: _stop(dof.position, dof.lower, dof.upper))


def _build_coupling_row(coupling: Coupling) -> None:
    length, rate = Var(lanes(0.0)), Var(lanes(0.0))
    for part in CouplingPart.between(coupling.first_part, coupling.end_part):
        dof, (c1, c2, c3, c4) = Dof(part.dof), part.coefficients
        x = dof.position - part.reference
        slope = c1 + x * (c2 * 2.0 + x * (c3 * 3.0 + x * (c4 * 4.0)))
        length.value += x * (c1 + x * (c2 + x * (c3 + x * c4)))
        rate.value += slope * dof.vel
        dof.work += slope
    row = JointRow(Dof.count() * len(DofRow) + coupling.index)
    with when(coupling.is_spring != 0):
        pull = coupling.stiffness * (coupling.spring_rest - length.value)
        _activate(row, live(), rate.value, _spring(pull, coupling.damping + coupling.stiffness * world.h))
    with otherwise():
        _activate(row, live(), rate.value, _stop(length.value, coupling.lower, coupling.upper))


def _spring(force: Value, slope: Value, low: Value | float = -UNBOUNDED, high: Value | float = UNBOUNDED) -> _Law:
    """A force of `force - slope * next_vel`."""
    rest_vel = ratio(force, slope)
    return _Law(rest_vel, rest_vel, low, high, r=ratio(1.0, slope * world.h))


def _stop(position: Value, lower: Value, upper: Value) -> _Law:
    def allowed_approach(gap: Value) -> Value:
        speed = gap / world.h
        return clamp(
            select((gap > 0.0) & (lower < upper), speed, speed * BAUMGARTE),
            -_RECOVERY_SPEED,
            select(lower < upper, UNBOUNDED, _RECOVERY_SPEED),
        )

    return _Law(-allowed_approach(position - lower), allowed_approach(upper - position), relative_r=_STOP_SOFTNESS)


def _activate(row: JointRow, is_needed: Value, vel: Value, law: _Law) -> None:
    """Enter a row whose Jacobian is in `Dof.work`, and apply its warm start."""
    ActiveRow(env.n_active_rows).row = row.index
    env.n_active_rows += 1
    row.min_vel, row.max_vel = law.min_vel - vel, law.max_vel - vel
    row.min_impulse, row.max_impulse = select(is_needed, law.min_impulse, 0.0), select(is_needed, law.max_impulse, 0.0)
    row.impulse = row.warm_impulse = impulse = clamp(
        row.last_impulse * world.warm_start, row.min_impulse, row.max_impulse
    )
    dofs = (Dof(entry.dof) for entry in Entry.between(row.first_entry, row.end_entry))
    responses = Responses.store((dof, X * take_response(dof, Dof.work)) for dof in dofs)
    responses.apply(X * impulse)
    row.first_run, row.end_run, row.momentum = responses.first_run, responses.end_run, 0.0
    row.delassus = diagonal = responses.diagonal().x
    row.r = r = minimum(diagonal * law.relative_r, real_softness()) + law.r + world.cfm
    row.is_stop = law.relative_r > 0.0
    row.gain = ratio(1.0, diagonal + r)
