"""From joint positions and velocities to the poses and velocities of links."""

from ..jit import Column, Value, Var, lanes, otherwise, select, stage, when
from .algebra import Quat, Vec3, X, Y, Z
from .spatial import Motion
from .tables import Coordinate, Dof, Joint, JointKind, Link, Mount, RestPose, Tree, world


@stage
def update_kinematics() -> None:
    is_uniform = RestPose.count() == 0
    for tree in Tree.all():
        tree.origin = tree.mount_pos
        Link.ground().quat = tree.mount_quat
        _stand_on_mount(tree)
        for link in tree.links():
            _follow_parent(link, is_uniform)
            for joint in link.joints():
                _apply_joint(joint, link, tree)


def update_velocities(tree: Tree) -> None:
    """After its dofs' velocities have changed. On a CPU it gives the bits of `update_kinematics`."""
    _stand_on_mount(tree)
    for link in tree.links():
        link.vel = Link(link.parent).vel
        for joint in link.joints():
            link.vel += joint_motion(joint, Dof.vel)


@stage
def update_bias_accelerations(vel: Column[Value]) -> None:
    """Fill the links' `mid_vel` and `bias_acc` from these velocities of the dofs."""
    Link.ground().clear(Link.mid_vel, Link.bias_acc)
    has_scripts = world.has_scripts != 0
    for link in Link.all():
        parent = Link(link.parent)
        with when(has_scripts):
            ground, carried = Link.ground(), Mount(link.tree).vel
            ground.mid_vel, ground.bias_acc = carried, Motion.sliding(carried.linear.cross(carried.angular))
        link.mid_vel, link.bias_acc = parent.mid_vel, parent.bias_acc
        for joint in link.joints():
            motion = joint_motion(joint, vel)
            link.bias_acc += link.mid_vel.cross(motion)
            link.mid_vel += motion


@stage
def update_accelerations() -> None:
    """Fill `joint_acc` from the dofs' accelerations."""
    Link.ground().joint_acc = Motion.zero()
    for link in Link.all():
        link.joint_acc = Motion.zero()
    for tree in Tree.head(select(world.has_scripts != 0, Tree.count(), 0)):
        Link(tree.first_link).joint_acc = Mount(tree.index).jolt
    for dof in Dof.all():
        Link(dof.link).joint_acc += dof.axis * dof.acc
    for link in Link.all():
        link.joint_acc += Link(link.parent).joint_acc


def point_acceleration(link: Link, point: Vec3) -> Vec3:
    """Of the material point, after `update_accelerations`."""
    return link.joint_acc.at_point(point) + bias_acceleration(link, point)


def bias_acceleration(link: Link, point: Vec3) -> Vec3:
    """Of the material point, when no joint accelerates."""
    vel = link.mid_vel
    return link.bias_acc.at_point(point) + vel.angular.cross(vel.at_point(point))


def joint_motion(joint: Joint, rate: Column[Value]) -> Motion:
    motion = Var(lanes(Motion.zero()))
    for dof in joint.dofs():
        motion.value += dof.axis * rate[dof]
    return motion.value


def _stand_on_mount(tree: Tree) -> None:
    with when(world.has_scripts != 0):
        Link.ground().vel = Mount(tree.index).vel


def _follow_parent(link: Link, is_uniform: Value) -> None:
    parent = Link(link.parent)
    quat, link.vel = parent.quat, parent.vel
    with when(is_uniform):
        link.pos, link.quat = parent.pos + quat.rotate(link.rest_pos), quat
        with when(link.is_turned != 0):
            link.quat = quat @ link.rest_quat
    with otherwise():
        rest = RestPose(link.index)
        link.pos, link.quat = parent.pos + quat.rotate(rest.pos), quat @ rest.quat


def _apply_joint(joint: Joint, link: Link, tree: Tree) -> None:
    kind, coordinate = joint.kind, joint.first_q
    with when(kind == JointKind.HINGE):
        axis = link.quat.rotate(joint.axis)
        pivot = _turn(link, joint, Quat.about(joint.axis, Coordinate(coordinate).value - joint.reference))
        _move(link, joint, Motion.turning(axis, pivot))
    with when(kind == JointKind.BALL):
        pivot = _turn(link, joint, Coordinate.quat(coordinate))
        _move(link, joint, *(Motion.turning(axis, pivot) for axis in link.quat.matrix().axes))
    with when(kind == JointKind.SLIDE):
        axis = link.quat.rotate(joint.axis)
        _shift(link, joint, tree, axis * (Coordinate(coordinate).value - joint.reference))
        _move(link, joint, Motion.sliding(axis))
    with when(kind == JointKind.TRANSLATION):
        _shift(link, joint, tree, Coordinate.vector(coordinate))
        _move(link, joint, *map(Motion.sliding, (X, Y, Z)))


def _turn(link: Link, joint: Joint, turn: Quat) -> Vec3:
    """Turn the link about the joint's anchor, and return where that is."""
    before = link.quat
    link.quat = after = before @ turn
    pivot = Var(link.pos)
    with when(joint.is_off_center != 0):
        pivot.value += before.rotate(joint.anchor)
        link.pos = pivot.value - after.rotate(joint.anchor)
    return pivot.value


def _shift(link: Link, joint: Joint, tree: Tree, offset: Vec3) -> None:
    with when(joint.moves_origin != 0):
        tree.origin += offset
    with otherwise():
        link.pos += offset


def _move(link: Link, joint: Joint, *axes: Motion) -> None:
    """Record the axes of the joint's dofs, and add their motion to the link's."""
    motion = Motion.zero()
    for k, axis in enumerate(axes):
        dof = Dof(joint.first_dof).after(k)
        dof.axis = axis
        motion += axis * dof.vel
    link.vel += motion
