"""Rows in joint space: joint friction, drives near saturation, limits, couplings and actuators."""

from collections.abc import Callable

from ...jit import (
    Value,
    Var,
    any_lane,
    clamp,
    lanes,
    maximum,
    minimum,
    otherwise,
    rare_stage,
    select,
    skip_if,
    stage,
    when,
)
from ..actuation import drive_range, exceeds_range
from ..actuators import Actuator
from ..algebra import Vec3
from ..collision.tables import FAR
from ..tables import Dof, env, live, world
from .ball_limits import BallLimit, plan_ball_limits, turn_after
from .chains import Chain, dofs_of
from .constraint import UNBOUNDED
from .rows import RowLaw, activate, brake, either, spring, stop
from .tables import Coupling, CouplingKind, CouplingPart, DofRow, JointRow, LastingRow

_NEAR_LIMIT = 0.01  # rad or m
_LEAST_ANGLE = 1e-5  # rad, under which a ball has turned in no direction


@stage
def plan_limits() -> None:
    for dof in Dof.all():
        dof.limit_has_row = 0
        with when(dof.has_stops != 0):
            dof.limit_has_row = select(_passes_limit(dof, dof.vel * 2.0, _NEAR_LIMIT), 1, 0)
    with when(BallLimit.count() > 0):
        plan_ball_limits()


@stage
def build_joint_rows() -> None:
    env.n_active_rows, env.n_rows = 0, LastingRow.count()
    for dof in Dof.all():
        _build_dof_rows(dof)
    with when(Coupling.count() + BallLimit.count() + Actuator.count() > 0):
        _build_shared_rows()


@rare_stage
def _build_shared_rows() -> None:
    for coupling in Coupling.all():
        _build_coupling_row(coupling)
    for limit in BallLimit.all():
        _build_ball_row(limit)
    for actuator in Actuator.in_use():
        with when(actuator.row >= 0):
            _build_actuator_row(actuator)


def add_missed_rows() -> Value:
    """Give a row to each drive and limit that the solve has violated, and return the lanes that gained one."""
    n_added, is_live = Var(lanes(0)), live()
    for dof in Dof.all():
        drive = select(is_live & exceeds_range(dof, dof.next_vel, *drive_range(dof)), 1, dof.drive_has_row)
        n_added.value += drive - dof.drive_has_row
        dof.drive_has_row = drive
        with when(dof.has_stops != 0):
            limit = select(is_live & _passes_limit(dof, dof.next_vel, 0.0), 1, dof.limit_has_row)
            n_added.value += limit - dof.limit_has_row
            dof.limit_has_row = limit
    return n_added.value > 0


@stage
def settle_joint_rows() -> None:
    for lasting in LastingRow.all():
        lasting.last_impulse = JointRow(lasting.index).impulse
    for dof in Dof.all():
        row = JointRow.of(dof, DofRow.DRIVE)
        folded = dof.drive_effort - dof.drive_slope * dof.next_vel
        effort = select(dof.drive_has_row == 0, folded, row.impulse / world.h)
        dof.effort = effort + dof.compensation
        LastingRow(row.index).last_impulse = effort * world.h  # so that a row which is new next time starts warm
    for actuator in Actuator.in_use():
        skip_if(actuator.row < 0)
        for part in actuator.parts():
            Dof(part.dof).effort += part.leverage * JointRow(actuator.row).impulse / world.h


def _passes_limit(dof: Dof, vel: Value, margin: float) -> Value:
    start, end = dof.position, dof.position + vel * world.h
    return (minimum(start, end) - margin < dof.lower) | (maximum(start, end) + margin > dof.upper)


def _build_dof_rows(dof: Dof) -> None:
    h = world.h

    def offer(kind: DofRow, is_needed: Value, law: Callable[[], RowLaw]) -> None:
        row = JointRow.of(dof, kind)
        row.impulse = 0.0
        with when(any_lane(is_needed)):
            dof.work = 1.0
            _activate(row, is_needed, dof.vel, law())

    def drive() -> RowLaw:
        return spring(dof.drive_effort, dof.drive_slope, *(end * h for end in drive_range(dof)))

    offer(DofRow.FRICTION, dof.frictionloss > 0.0, lambda: brake(dof.frictionloss * h))
    offer(DofRow.DRIVE, dof.drive_has_row != 0, drive)
    offer(DofRow.LIMIT, dof.limit_has_row != 0, lambda: stop(dof.position, dof.lower, dof.upper, dof.give))


def _build_coupling_row(coupling: Coupling) -> None:
    length, rate = Var(lanes(0.0)), Var(lanes(0.0))
    for part in CouplingPart.between(coupling.first_part, coupling.end_part):
        dof, (c1, c2, c3, c4) = Dof(part.dof), part.coefficients
        x = dof.position - part.reference
        slope = c1 + x * (c2 * 2.0 + x * (c3 * 3.0 + x * (c4 * 4.0)))
        length.value += x * (c1 + x * (c2 + x * (c3 + x * c4)))
        rate.value += slope * dof.vel
        dof.work += slope
    pull = coupling.stiffness * (coupling.spring_rest - length.value)
    sprung = spring(pull, coupling.damping + coupling.stiffness * world.h)
    law = either(coupling.kind == CouplingKind.SPRING, sprung, brake(coupling.frictionloss * world.h))
    law = either(
        coupling.kind == CouplingKind.STOP, stop(length.value, coupling.lower, coupling.upper, coupling.give), law
    )
    _activate(JointRow(Dof.count() * len(DofRow) + coupling.index), live(), rate.value, law)


def _build_ball_row(limit: BallLimit) -> None:
    turn = turn_after(limit, limit.vel)
    for dof, part in zip(limit.dofs(), turn.unit()):
        dof.work = part
    angle = turn.norm() - turn.unit().dot(limit.vel) * world.h
    rate = turn.unit().dot(Vec3.of([dof.vel for dof in limit.dofs()]))
    is_needed = live() & (turn.norm() > _LEAST_ANGLE)
    _activate(JointRow(limit.row), is_needed, rate, stop(angle, -FAR, lanes(limit.max_angle), limit.give))


def _build_actuator_row(actuator: Actuator) -> None:
    row, rate, is_obeyed = JointRow(actuator.row), Var(lanes(0.0)), Var(lanes(False))
    for part in actuator.parts():
        rate.value += part.coefficient * Dof(part.dof).vel
        is_obeyed.value |= part.leverage != 0.0
    is_needed = live() & is_obeyed.value & (actuator.slope > 0.0)
    with when(any_lane(is_needed)):
        for part in actuator.parts():
            Dof(part.dof).work += part.leverage
        bounds = (clamp(end * world.h, -UNBOUNDED, UNBOUNDED) for end in actuator.row_range())
        _activate(row, is_needed, rate.value, spring(actuator.force, actuator.slope, *bounds))
    with otherwise():
        row.impulse = 0.0


def _activate(row: JointRow, is_needed: Value, vel: Value, law: RowLaw) -> None:
    lasting = LastingRow(row.index)
    row.tree = lasting.tree
    activate(row, dofs_of(Chain(lasting.first_entry, lasting.end_entry)), is_needed, vel, law, lasting.last_impulse)
