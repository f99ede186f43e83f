"""The guards that freeze an environment before it stops being finite, and report one that has not converged."""

from collections.abc import Sequence
from typing import Any

from ..jit import Column, Var, any_lane, each_lane, env_indices, lanes, select, stage, when
from . import status
from .actuators import Actuator
from .loops import Loop
from .solver.tables import LastingRow
from .tables import MOUNT_MOTION, Dof, Env, Mount, Push, Tree, env, live

_RUNAWAY_SPEED = 1e9  # m/s or rad/s; its square still fits float32

# What a step leaves for the next and for the getters, besides positions and velocities.
HISTORY: tuple[Column[Any], ...] = (
    *(Env.residual, Env.is_unconverged, Env.is_wary, Env.debt, Env.n_contacts, Env.n_ended),
    *(LastingRow.last_impulse, Dof.acc, Dof.swing, Dof.roundoff, Dof.effort, Push.wrench),
    *(
        Actuator.activation,
        Env.n_welds,
        Loop.impulses,
        Loop.wrench,
        Loop.tracked_offset,
        Loop.last_arc,
        Loop.last_energy,
        Mount.has_pos,
        Mount.has_quat,
        *MOUNT_MOTION,
    ),
)


@stage
def freeze_diverged() -> None:
    total = Var(lanes(0.0))
    for dof in Dof.all():
        total.value += dof.next_vel * dof.next_vel
    diverged = live() & ~(total.value < _RUNAWAY_SPEED**2)  # true for NaN
    with when(any_lane(diverged)):
        env.is_frozen = select(diverged, 1, env.is_frozen)
        env.is_live = select(diverged, 0, env.is_live)
        indices = env_indices()
        for lane in each_lane(diverged):
            status.report_diverged(indices.at(lane))


@stage
def report_unconverged() -> None:
    indices = env_indices()
    for lane in each_lane(live() & (env.is_unconverged != 0)):
        status.report_unconverged(indices.at(lane))


@stage
def clear_frozen(columns: Sequence[Column[Any]]) -> None:
    """So that a frozen environment reads zero, and starts afresh when it is revived."""
    for _ in each_lane(env.is_frozen != 0):
        for column in columns:
            for record in column.segment.table.all():
                record.clear(column)


def revive_teleported() -> None:
    for tree in Tree.all():
        env.is_frozen = select(tree.was_teleported != 0, 0, env.is_frozen)
