"""Fixed roots that a script moves. Each crosses a step at one velocity, and what it carries feels the change."""

from ..jit import Value, any_lane, rare_stage, select, skip_if, when
from .algebra import Quat, Vec3
from .kinematics import update_velocities
from .spatial import Motion
from .tables import Mount, Tree, world


@rare_stage
def plan_mounts(substep: Value) -> None:
    for tree in Tree.all():
        mount = Mount(tree.index)
        mount.jolt = Motion.zero()
        skip_if((substep > 0) | ~any_lane((mount.has_pos + mount.has_quat > 0) | is_moving(mount)))
        shift = select(mount.has_pos != 0, mount.pos - tree.mount_pos, Vec3.zero())
        turn = select(mount.has_quat != 0, (mount.quat @ tree.mount_quat.inverse()).rotation_vector(), Vec3.zero())
        vel = Motion(turn, shift) / (world.h * world.substeps)
        mount.jolt, mount.vel = (vel - mount.vel) / world.h, vel
        update_velocities(tree)


@rare_stage
def advance_mounts(substep: Value) -> None:
    """Counted back from the target, so that they arrive exactly."""
    to_go = world.h * (world.substeps - 1 - substep)
    for tree in Tree.all():
        mount = Mount(tree.index)
        skip_if(~any_lane(mount.has_pos + mount.has_quat > 0))
        tree.set_where(mount.has_pos != 0, mount_pos=mount.pos - mount.vel.linear * to_go)
        tree.set_where(mount.has_quat != 0, mount_quat=Quat.of_rotation_vector(mount.vel.angular * -to_go) @ mount.quat)
        with when(substep + 1 == world.substeps):
            mount.has_pos = mount.has_quat = 0


def is_moving(mount: Mount) -> Value:
    return mount.vel.dot(mount.vel) + mount.jolt.dot(mount.jolt) > 0.0
