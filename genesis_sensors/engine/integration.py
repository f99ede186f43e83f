"""Semi-implicit Euler, and the guard that freezes an environment before it stops being finite."""

from .algebra import Quat, Vec3
from .kernels import Var, any_lane, lanes, select, when
from .tables import Coordinate, Dof, Joint, JointKind, env, live, world

_RUNAWAY_SPEED = 1e9  # m/s or rad/s; its square still fits float32


def freeze_diverged() -> None:
    total = Var(lanes(0.0))
    for dof in Dof.all():
        total.value += dof.next_vel * dof.next_vel
    diverged = live() & ~(total.value < _RUNAWAY_SPEED**2)  # true for NaN
    with when(any_lane(diverged)):
        env.is_frozen = select(diverged, 1, env.is_frozen)
        env.is_live = select(diverged, 0, env.is_live)
        world.has_trouble = 1


def accept_velocities() -> None:
    moving, rate = live(), 1.0 / world.h
    for dof in Dof.all():
        dof.acc = select(moving, (dof.next_vel - dof.vel) * rate, 0.0)
        dof.vel = select(moving, dof.next_vel, 0.0)


def advance_positions() -> None:
    for dof in Dof.all():
        with when(dof.ball_axis < 0):
            Coordinate(dof.coordinate).value += dof.vel * world.h
    for joint in Joint.all():
        with when(joint.kind == JointKind.BALL):
            spin = Vec3.of([Dof(joint.first_dof + k).vel for k in range(3)])
            quat = Coordinate.quat(joint.first_q)
            turned = (quat @ Quat.about(spin.unit(), spin.norm() * world.h)).unit()
            for k, part in enumerate(select(live(), turned, quat)):
                Coordinate(joint.first_q + k).value = part
