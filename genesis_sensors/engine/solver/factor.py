"""The sparse factors M = L'DL, and the way into and out of factor coordinates."""

from typing import TypeVar

from ..algebra import Vec3
from ..kernels import Column, Value, Var, select, span, sqrt
from ..tables import Dof, Entry, world

Work = TypeVar("Work", Value, Vec3)


def factor_mass_matrix() -> None:
    """Damping, springs and the gains of drives without a row are folded into M, which makes them implicit."""
    for dof in Dof.all():
        for entry in dof.chain():
            entry.factor = entry.mass
        Entry(dof.first_entry).factor += dof.armature + world.h * _resistance(dof)
    for dof in Dof.backwards(Dof.count()):
        inverse, end = 1.0 / Entry(dof.first_entry).factor, dof.end_entry
        dof.scale = sqrt(inverse)
        for entry in dof.ancestors():
            share, ancestors_row = entry.factor * inverse, Dof(entry.dof).first_entry
            for k in span(end - entry.index):  # an ancestor's chain is the tail of this one
                Entry(ancestors_row + k).factor -= Entry(entry.index + k).factor * share
            entry.factor = share


def apply_free_forces() -> None:
    for dof in Dof.all():
        spring = dof.stiffness * (dof.spring_rest - dof.position)
        drive = select(dof.drive_has_row == 0, dof.drive_effort, 0.0)
        dof.work = (drive + spring - _resistance(dof) * dof.vel - dof.bias) * world.h
    for dof in Dof.backwards(Dof.count()):
        dof.change = dof.free_change = take_response(dof, Dof.work)


def take_response(dof: Dof, work: Column[Work]) -> Work:
    """One dof of D^(-1/2) L^(-T) work. Call it from the leaves to the root; it leaves `work` zero."""
    amount = work[dof]
    dof.clear(work)
    for entry in dof.ancestors():
        work[Dof(entry.dof)] -= amount * entry.factor
    return amount * dof.scale


def find_next_velocities() -> None:
    for dof in Dof.all():
        change = Var(dof.change * dof.scale)
        for entry in dof.ancestors():
            change.value -= entry.factor * Dof(entry.dof).next_vel
        dof.next_vel = change.value
    for dof in Dof.all():
        dof.next_vel += dof.vel


def _resistance(dof: Dof) -> Value:
    return dof.damping + world.h * dof.stiffness + select(dof.drive_has_row == 0, dof.drive_slope, 0.0)
