"""Fixed roots that a script moves. What they carry feels each change of their velocity.

Targets give each step's mean velocity. Within a step the path is a cubic with that mean. Where the acceleration goes on
as its trend foretold, the cubic joins the last one without a jump. Any other change comes at the step's start, since to
spread it would overshoot."""

from collections.abc import Sequence
from operator import attrgetter

from ..jit import Value, any_lane, clamp, maximum, minimum, rare_stage, select, skip_if, when
from ..jit.lanes import value
from .algebra import Quat
from .kinematics import update_velocities
from .spatial import Motion
from .tables import MOUNT_MOTION, Mount, Tree, world

_MOST_SURPRISE = 0.5  # a sine of 9 steps or more stays under it, and a jump in speed or acceleration does not


@rare_stage
def plan_mounts(substep: Value) -> None:
    for tree in Tree.all():
        mount = Mount(tree.index)
        skip_if(~any_lane((mount.has_pos + mount.has_quat > 0) | is_moving(mount)))
        with when(substep == 0):
            _plan_step(tree, mount)
        vel = mount.mean_vel + (_lead(mount, substep + 1) - _lead(mount, substep)) * world.substeps
        mount.jolt, mount.vel = (vel - mount.vel) / world.h, vel
        update_velocities(tree)


def _plan_step(tree: Tree, mount: Mount) -> None:
    dt, turn = world.h * world.substeps, (mount.quat @ tree.mount_quat.inverse()).rotation_vector()
    asked = (mount.has_quat != 0, mount.has_pos != 0)
    mean_vel = _where(asked, Motion(turn, mount.pos - tree.mount_pos) / dt, Motion.zero())
    change = _where(asked, mean_vel - mount.mean_vel, Motion.zero())
    last, before = mount.change, mount.last_change
    surprise = change - last * 2.0 + before
    is_smooth = [
        is_asked & (part(surprise).norm() <= (part(last).norm() + part(before).norm()) * _MOST_SURPRISE)
        for is_asked, part in zip(asked, (attrgetter("angular"), attrgetter("linear")))
    ]
    steady = change.map(lambda now, then: clamp(now, minimum(then, 0.0), maximum(then, 0.0)), last) * 0.5
    extrapolated = change * 0.5 + (change - last) / 3.0 + surprise * 0.25  # backward differences of the fourth order
    mount.start_excess = _where(is_smooth, mount.end_excess - change, -steady)
    mount.end_excess = _where(is_smooth, extrapolated, steady)
    mount.mean_vel, mount.change, mount.last_change = mean_vel, change, last


def _where(halves: Sequence[Value], chosen: Motion, other: Motion) -> Motion:
    return Motion(select(halves[0], chosen.angular, other.angular), select(halves[1], chosen.linear, other.linear))


def _lead(mount: Mount, n_substeps: Value) -> Motion:
    """How far the cubic is ahead of the mean velocity's line after so many substeps, over the step's length."""
    done, left = (n * 1.0 / world.substeps for n in (n_substeps, world.substeps - n_substeps))
    return (mount.start_excess * left - mount.end_excess * done) * (done * left)


@rare_stage
def advance_mounts(substep: Value) -> None:
    """Counted back from the target, so that they arrive exactly."""
    for tree in Tree.all():
        mount = Mount(tree.index)
        skip_if(~any_lane(mount.has_pos + mount.has_quat > 0))
        to_go = (mount.mean_vel * (world.substeps - 1 - substep) - _lead(mount, substep + 1) * world.substeps) * world.h
        tree.set_where(mount.has_pos != 0, mount_pos=mount.pos - to_go.linear)
        tree.set_where(mount.has_quat != 0, mount_quat=Quat.of_rotation_vector(-to_go.angular) @ mount.quat)
        with when(substep + 1 == world.substeps):
            mount.has_pos = mount.has_quat = 0


def is_moving(mount: Mount) -> Value:
    return sum((column[mount].dot(column[mount]) for column in MOUNT_MOTION), start=value(0.0)) > 0.0
