"""A ball's limit is curved. Its row is the tangent at the pose where the substep is expected to end.

The limit's torque turns as the ball slides along it, which is a spring across the row. A slender limb has too little
inertia about its own axis to bear that spring explicitly, so it is folded into the mass matrix.
"""

import math

from ...jit import Int, Real, Table, Value, Var, constant, lanes, maximum, rare_stage, scratch, select, when
from ..algebra import Quat, Vec3, acute_angle
from ..tables import Coordinate, Dof, Give, world
from .tables import JointRow, LastingRow

_TOLERANCE = 1e-4  # rad
_LEAST_RADIUS = 0.01  # rad, of a limit's curve


class BallLimit(Table):
    """Bounds how far a ball swings its `axis` from rest or, if that is zero, how far it turns in all."""

    is_optional = True
    first_dof = constant(Int)
    row = constant(Int)
    axis = constant(Vec3)
    max_angle = constant(Real)
    give = constant(Give)
    vel = scratch(Vec3)  # the guess of its dofs' next velocities
    inertia = scratch(Real)  # that spring's stiffness, times h^2; it pulls towards the guess

    def dofs(self) -> list[Dof]:
        return [Dof(self.first_dof + k) for k in range(3)]


def turn_after(limit: BallLimit, vel: Vec3) -> Vec3:
    """The limited angle after a substep at this velocity, times the axis that increases it, in the link's frame.
    It counts on beyond half a turn, or a fast ball would leap the narrow gap that a wide limit leaves."""
    quat = Coordinate.quat(Dof(limit.first_dof).coordinate)
    now, turn = _turn(limit, quat), _turn(limit, quat @ Quat.of_rotation_vector(vel * world.h))
    has_wrapped = now.dot(turn) < -((math.pi / 2) ** 2)
    return select(has_wrapped, turn - turn.unit() * (2 * math.pi), turn)


def _turn(limit: BallLimit, quat: Quat) -> Vec3:
    turn = Var(quat.rotation_vector())
    with when(limit.axis.norm2() > 0.0):
        at_rest = quat.inverse().rotate(limit.axis)
        half_angle = acute_angle((at_rest - limit.axis).norm(), (at_rest + limit.axis).norm())
        turn.value = at_rest.cross(limit.axis).unit() * (half_angle * 2.0)
    return turn.value


@rare_stage
def plan_ball_limits() -> None:
    for limit in BallLimit.all():
        limit.vel = Vec3.of([dof.vel for dof in limit.dofs()])
        limit.inertia = _curving(limit, LastingRow(limit.row).last_impulse * world.warm_start)


def _curving(limit: BallLimit, impulse: Value) -> Value:
    return abs(impulse) * world.h / maximum(limit.max_angle, _LEAST_RADIUS)


def revise_ball_limits(may_revise: Value) -> Value:
    """After a solve. Returns the lanes in which a tangent has misled it."""
    is_off = Var(lanes(False))
    for limit in BallLimit.all():
        vel = Vec3.of([dof.next_vel for dof in limit.dofs()])
        guessed, angle = turn_after(limit, limit.vel), turn_after(limit, vel).norm()
        foreseen = guessed.norm() + guessed.unit().dot(vel - limit.vel) * world.h
        matters = (angle > limit.max_angle) | (JointRow(limit.row).impulse != 0.0)
        misses = matters & (abs(angle - foreseen) > _TOLERANCE)
        limit.set_where(misses & may_revise, vel=vel, inertia=_curving(limit, JointRow(limit.row).impulse))
        is_off.value |= misses
    return is_off.value
