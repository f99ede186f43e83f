"""The step."""

from collections.abc import Sequence
from typing import Any, Protocol

from ..jit import Buffer, Column, Value, any_lane, break_if, each_block, forever, kernel, loop, select, when
from ..jit.copies import STAGING, copy_staged
from ..jit.launch import Kernel, prefetch_block
from .actuation import deliver_commands, plan_drives
from .actuators import advance_activations
from .collision import find_contacts, narrow_search, widen_search
from .divergence import HISTORY, clear_frozen, freeze_diverged, report_unconverged, revive_teleported
from .dynamics import release_pushes, update_bias_forces, update_mass_matrix
from .energy import remember_energies, restore_energies
from .free_flight import restore_momenta
from .integration import accept_velocities, advance_positions
from .kinematics import update_kinematics
from .midpoint import guess_midpoint, start_from_guess
from .mounts import advance_mounts, plan_mounts
from .solver import forget_teleported, settle_constraints, solve_constraints
from .tables import env, live, world


class Observer(Protocol):
    """Kernel code that watches a step and changes nothing in it."""

    memory: Sequence[Column[Any]]  # what it keeps from step to step

    def after_solve(self, substep: Value) -> None:
        """The contacts, efforts, velocities and accelerations of dofs are this substep's; links have not moved yet."""

    def after_move(self, substep: Value) -> None:
        """Links are where this substep leaves them, and have its last velocities."""

    def after_step(self) -> None: ...


def step_kernel(observer: Observer) -> Kernel:
    """One thread takes a block through the whole step, while its data is in the cache."""

    @kernel(*STAGING, *STAGING, specializes=True)
    def step(commands: Buffer, commands_plan: Buffer, readings: Buffer, readings_plan: Buffer) -> None:
        for present in each_block():
            env.prefetch_sum = prefetch_block()
            copy_staged(commands, commands_plan, outwards=False)
            env.is_live = select(present & (env.is_frozen == 0), 1, 0)
            env.is_unconverged = 0
            for substep in loop(world.substeps):
                with when(world.has_scripts != 0):
                    plan_mounts(substep)
                deliver_commands()
                update_mass_matrix()
                guess_midpoint()
                _solve_with_all_contacts(substep)
                settle_constraints()
                freeze_diverged()
                remember_energies()
                accept_velocities()
                observer.after_solve(substep)
                advance_positions()
                with when(world.has_actuation != 0):
                    advance_activations()
                with when(world.has_scripts != 0):
                    advance_mounts(substep)
                update_kinematics()
                restore_momenta()
                restore_energies()
                observer.after_move(substep)
            release_pushes()
            report_unconverged()
            env.steps += select(live(), 1, 0)
            observer.after_step()
            clear_frozen((*HISTORY, *observer.memory))
            copy_staged(readings, readings_plan, outwards=True)

    return step


def _solve_with_all_contacts(substep: Value) -> None:
    """Each try starts from the same state, so lanes that needed no other get the same bits again."""
    narrow_search()
    at_start = env.is_unconverged, env.is_wary, env.n_ended
    with forever():
        env.is_unconverged, env.is_wary, env.n_ended = at_start
        start_from_guess()
        update_bias_forces()
        plan_drives()
        find_contacts()
        solve_constraints(substep)
        break_if(~any_lane(widen_search()))


@kernel()
def refresh() -> None:
    """Catch up with the positions and velocities that the host has written."""
    for _ in each_block():
        with when(any_lane(env.is_stale != 0)):
            revive_teleported()
            forget_teleported()
            update_kinematics()
            env.is_stale = 0
