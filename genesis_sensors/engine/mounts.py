"""Fixed roots that a script moves. What they carry feels each change of their velocity.

A step has one mean velocity. While that changes steadily, the change is spread over the substeps; a sudden one comes
all at the start, since to spread it would overshoot."""

from ..jit import Value, any_lane, clamp, maximum, minimum, rare_stage, select, skip_if, when
from ..jit.lanes import value
from .algebra import Quat, Vec3
from .kinematics import update_velocities
from .spatial import Motion
from .tables import MOUNT_MOTION, Mount, Tree, world


@rare_stage
def plan_mounts(substep: Value) -> None:
    for tree in Tree.all():
        mount = Mount(tree.index)
        skip_if(~any_lane((mount.has_pos + mount.has_quat > 0) | is_moving(mount)))
        with when(substep == 0):
            _plan_step(tree, mount)
        vel = mount.mean_vel + mount.ramp * (world.h * (substep - (world.substeps - 1) * 0.5))
        mount.jolt, mount.vel = (vel - mount.vel) / world.h, vel
        update_velocities(tree)


def _plan_step(tree: Tree, mount: Mount) -> None:
    def if_asked(motion: Motion) -> Motion:
        turn = select(mount.has_quat != 0, motion.angular, Vec3.zero())
        return Motion(turn, select(mount.has_pos != 0, motion.linear, Vec3.zero()))

    dt, turn = world.h * world.substeps, (mount.quat @ tree.mount_quat.inverse()).rotation_vector()
    mean_vel = if_asked(Motion(turn, mount.pos - tree.mount_pos)) / dt
    acc = if_asked(mean_vel - mount.mean_vel) / dt
    mount.ramp = acc.map(lambda now, last: clamp(now, minimum(last, 0.0), maximum(last, 0.0)), mount.mean_acc)
    mount.mean_vel, mount.mean_acc = mean_vel, acc


@rare_stage
def advance_mounts(substep: Value) -> None:
    """Counted back from the target, so that they arrive exactly."""
    for tree in Tree.all():
        mount = Mount(tree.index)
        skip_if(~any_lane(mount.has_pos + mount.has_quat > 0))
        vel_to_come = mount.mean_vel + mount.ramp * (world.h * (substep + 1) * 0.5)
        to_go = vel_to_come * (world.h * (world.substeps - 1 - substep))
        tree.set_where(mount.has_pos != 0, mount_pos=mount.pos - to_go.linear)
        tree.set_where(mount.has_quat != 0, mount_quat=Quat.of_rotation_vector(-to_go.angular) @ mount.quat)
        with when(substep + 1 == world.substeps):
            mount.has_pos = mount.has_quat = 0


def is_moving(mount: Mount) -> Value:
    return sum((column[mount].dot(column[mount]) for column in MOUNT_MOTION), start=value(0.0)) > 0.0
