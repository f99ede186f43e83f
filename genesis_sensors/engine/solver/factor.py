"""The sparse factors M = L'DL, and the way into and out of factor coordinates."""

from ...jit import Value, Var, any_lane, loop, select, sqrt, stage, when
from ..tables import Coordinate, Dof, Entry, env, world
from .ball_limits import BallLimit
from .responses import Change, take_response


@stage
def factor_mass_matrix() -> None:
    """Damping, springs and the gains of drives without a row are folded into M, which makes them implicit."""
    for dof in Dof.all():
        for entry, _ in dof.chain():
            entry.factor = entry.mass
        Entry(dof.first_entry).factor += dof.armature + world.h * _resistance(dof)
    for limit in BallLimit.all():
        for dof in limit.dofs():
            Entry(dof.first_entry).factor += limit.inertia
    for dof in Dof.backwards(Dof.count()):
        inverse, end = 1.0 / Entry(dof.first_entry).factor, dof.end_entry
        dof.scale = sqrt(inverse)
        for entry, ancestor in dof.ancestors():
            share, ancestors_row = entry.factor * inverse, Entry(ancestor.first_entry)
            # An ancestor's chain is the tail of this one. In the trunk its length is known, and it is unrolled.
            for k in range(-entry.n_after) or loop(end - entry.index):
                ancestors_row.after(k).factor -= entry.after(k).factor * share
            entry.factor = share


@stage
def apply_free_forces() -> None:
    env.n_runs = 0
    for padding in Change.head(select(Change.count() > Dof.count(), Change.count(), 0)):
        padding.value = padding.free = 0.0
    for dof in Dof.all():
        spring = dof.stiffness * spring_stretch(dof)
        drive = select(dof.drive_has_row == 0, dof.drive_effort, 0.0)
        dof.work = (drive + spring - _resistance(dof) * dof.vel + dof.compensation - dof.bias) * world.h
    for limit in BallLimit.all():
        for dof, guess in zip(limit.dofs(), limit.vel):
            dof.work += limit.inertia * (guess - dof.vel)
    for dof in Dof.backwards(Dof.count()):
        change = Change(dof.place)
        change.value = change.free = take_response(dof, Dof.work)


@stage
def find_next_velocities() -> None:
    for dof in Dof.all():
        change = Var(Change(dof.place).value * dof.scale)
        for entry, ancestor in dof.ancestors():
            change.value -= entry.factor * ancestor.next_vel
        dof.next_vel = change.value
    for dof in Dof.all():
        dof.next_vel += dof.vel


def spring_stretch(dof: Dof) -> Value:
    """From the dof to where its spring rests. A ball's is a part of its rotation vector."""
    stretch = Var(dof.spring_rest - dof.position)
    with when(dof.ball_axis >= 0):
        with when(any_lane(dof.stiffness > 0.0)):
            stretch.value = -Coordinate.quat(dof.coordinate).rotation_vector().dot(dof.own_axis)
    return stretch.value


def _resistance(dof: Dof) -> Value:
    return dof.damping + world.h * dof.stiffness + select(dof.drive_has_row == 0, dof.drive_slope, 0.0)
