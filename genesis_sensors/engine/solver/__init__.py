"""Contacts, limits, joint friction, couplings and saturating drives, as rows of one projected Gauss-Seidel solve."""

from ...jit import Value, any_lane, break_if, forever
from .contact_law import settle_contacts
from .contact_rows import build_contact_rows
from .factor import apply_free_forces, factor_mass_matrix, find_next_velocities
from .joint_rows import add_missed_rows, build_joint_rows, plan_limits, settle_joint_rows
from .patches import rebalance_patches
from .persistence import forget_teleported, inherit_contacts, store_contacts
from .slots import assign_slots
from .sweeps import run_sweeps

__all__ = ["forget_teleported", "solve_constraints"]


def solve_constraints(substep: Value) -> None:
    assign_slots()
    inherit_contacts(substep)
    rebalance_patches()
    plan_limits()
    # Most drives and limits need no row. If one that had none is violated, solve again with it; lanes that gained
    # no row get the same bits again.
    with forever():
        factor_mass_matrix()
        apply_free_forces()
        build_joint_rows()
        build_contact_rows()
        run_sweeps()
        find_next_velocities()
        break_if(~any_lane(add_missed_rows()))
    settle_joint_rows()
    settle_contacts()
    store_contacts()
