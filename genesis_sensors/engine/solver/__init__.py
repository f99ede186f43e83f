"""Contacts, loops, limits, joint friction, couplings and saturating drives, as rows of one solve. docs/solver.md has
the equations."""

from functools import reduce
from operator import or_

from ...jit import Value, Var, any_lane, break_if, forever, lanes, rare_stage, section, select, skip_if, when
from ..actuation import revise_motors
from ..dynamics import update_bias_forces
from ..midpoint import refine_midpoint
from ..tables import env, live, unsettled, world
from .ball_limits import BallLimit, revise_ball_limits
from .contact_law import settle_contacts
from .contact_rows import build_contact_rows
from .contact_torques import build_torque_rows, plan_contact_torques, revise_contact_torques, settle_contact_torques
from .direct import settle_debt, solve_directly
from .factor import apply_free_forces, factor_mass_matrix, find_next_velocities
from .impacts import apply_impacts, count_impacts_in, finish_impact, set_impact_laws, start_impacts
from .joint_rows import add_missed_rows, build_joint_rows, plan_limits, settle_joint_rows
from .kinds import KINDS
from .loops import build_loop_rows, has_loops, plan_loops, revise_loops, settle_loops
from .patches import rebalance_patches
from .persistence import forget_teleported, inherit_contacts, store_contacts
from .recovery import plan_recoveries, slow_recoveries
from .slots import assign_slots
from .stiffness import add_missed_stiffness, plan_stiffness
from .sweeps import run_sweeps

__all__ = ["forget_teleported", "settle_constraints", "solve_constraints"]

_MOST_REVISIONS = 16


@section
def solve_constraints(substep: Value) -> None:
    assign_slots()
    inherit_contacts(substep)
    plan_stiffness()
    plan_recoveries()
    rebalance_patches()
    plan_limits()
    with when(has_loops()):
        plan_loops()
    with when(world.has_contact_torques != 0):
        plan_contact_torques()
    env.n_revisions = 0
    env.was_wary, env.is_wary = env.is_wary, 0
    _solve_until_complete()


def settle_constraints() -> None:
    """Keep the solve's results for the sensors and for the next substep."""
    settle_debt()
    settle_joint_rows()
    with when(has_loops()):
        settle_loops()
    with when(world.has_contact_torques != 0):
        settle_contact_torques()
    settle_contacts()
    store_contacts()


def _solve_until_complete() -> None:
    """Bounces come first, a pass each. Then most drives and limits have no row, and stiffness, push-out and Coriolis
    forces are guessed: if the result shows that wrong, solve again. Lanes in which nothing has changed get the same
    bits again.

    It is all one loop so that the solver is compiled once."""
    is_first, has_bounced, env.is_impact_pass = Var(True), Var(False), 0
    may_bounce = world.has_restitution != 0
    with forever():
        with when(env.is_impact_pass == 0):
            _build_rows()
            with when(may_bounce & has_bounced.value):
                apply_impacts(KINDS)
            with when(is_first.value & may_bounce):
                start_impacts()
        is_first.value, is_impact = False, may_bounce & (env.is_impact_pass != 0)
        with when(is_impact):
            set_impact_laws()
        run_sweeps(KINDS)
        find_next_velocities()
        with when(~is_impact):
            skip_if(any_lane(add_missed_rows()))  # before any time goes to Newton's method
        is_changed = Var(lanes(False))
        with when(any_lane(unsettled())):
            solve_directly(KINDS)
            find_next_velocities()
            with when(~is_impact):
                is_changed.value = add_missed_rows()
        with when(is_impact):
            has_bounced.value = True
            env.is_unconverged |= env.is_untrusted
            finish_impact()
        skip_if(is_impact)
        with when(has_loops() | (world.has_motors + world.has_contact_torques + BallLimit.count() > 0)):
            _revise_laws()
            is_changed.value |= env.is_revised != 0
        is_respun = refine_midpoint()
        with when(any_lane(is_respun)):
            update_bias_forces()
        is_slowed = slow_recoveries()  # first, since the load of a jam is no reason to stiffen
        break_if(~any_lane(is_changed.value | is_respun | is_slowed | add_missed_stiffness(~is_slowed)))
    env.is_unconverged |= env.is_untrusted
    with when(may_bounce & has_bounced.value):
        count_impacts_in(KINDS)


@rare_stage
def _revise_laws() -> None:
    """Lanes that run out of turns are not trusted."""
    may_revise = live() & (env.n_revisions < _MOST_REVISIONS)
    revisers = revise_motors, revise_ball_limits, revise_loops, revise_contact_torques
    is_off = reduce(or_, [revise(may_revise) for revise in revisers])
    env.is_untrusted = select(is_off & live() & ~may_revise, 1, env.is_untrusted)
    env.is_revised = select(is_off & may_revise, 1, 0)
    env.n_revisions += env.is_revised


def _build_rows() -> None:
    factor_mass_matrix()
    apply_free_forces()
    build_joint_rows()
    with when(has_loops()):
        build_loop_rows()
    with when(world.has_contact_torques != 0):
        build_torque_rows()
    build_contact_rows()
