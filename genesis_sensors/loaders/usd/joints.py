"""A USD joint, as the pose of its child and the joints that move it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...errors import warn
from ...model.pose import Array, Pose, axis_angle_to_quat, matrix_to_quat
from ...model.records import Joint, JointType
from .axes import Axis, is_plain, read_axes
from .bodies import Body
from .prims import Prim, rigid_part, unscaled

_LARGEST_GAP = 1e-3  # between a joint's two frames, in metres and in quaternion components


@dataclass(frozen=True, eq=False)
class Connection:
    """A joint prim, with the body (None for the world) and the frame in the world on each of its two sides."""

    prim: Prim
    bodies: tuple[Body | None, Body | None]
    frames: tuple[Pose, Pose]
    axes: list[Axis]
    is_excluded: bool  # from its articulation
    lets_collide: bool

    @property
    def n_dofs(self) -> int:
        return sum(axis.joint.type.n_dofs for axis in self.axes)

    @property
    def holds(self) -> bool:
        """Whether it has any effect on how its bodies move."""
        is_loose = self.n_dofs == 6 and all(is_plain(a.joint) and not a.joint.start_velocity for a in self.axes)
        moves = any(body is not None and not body.is_static for body in self.bodies)
        return moves and not is_loose and self.bodies[0] is not self.bodies[1]

    @property
    def is_mount(self) -> bool:
        """A fixed joint to the world is commonly left at the origin, and only says "stay where you are"."""
        return not self.axes and None in self.bodies


def read_connection(prim: Prim, owners: dict[str, Body], mujoco_angle: float) -> Connection:
    targets = [prim.target(f"physics:body{side}") for side in (0, 1)]
    matrices = [target.to_world() if target else prim.reader.to_world for target in targets]
    is_mirrored = all(np.linalg.det(matrix) < 0 for matrix in matrices)
    body_0, body_1 = (owners.get(target.path) if target else None for target in targets)
    if body_0 is not None and body_0 is body_1 and not body_0.is_static:
        warn(f"{prim.place} joins the body {body_0.prim.path} to itself, so it holds nothing.")
    frame_0, frame_1 = (_frame(prim, side, matrices[side], is_mirrored) for side in (0, 1))
    axes = read_axes(prim, mujoco_angle)
    for axis in axes:
        if is_mirrored and axis.joint.type == JointType.PRISMATIC:
            axis.joint.axis = -axis.joint.axis
    is_excluded, lets_collide = (
        bool(prim.value(f"physics:{name}")) for name in ("excludeFromArticulation", "collisionEnabled")
    )
    return Connection(prim, (body_0, body_1), (frame_0, frame_1), axes, is_excluded, lets_collide)


def _frame(prim: Prim, side: int, matrix: Array, is_mirrored: bool) -> Pose:
    """A joint's frame in the world. Its body's scale moves it but does not skew it."""
    position = matrix[:3] @ [*prim.array(f"physics:localPos{side}", (3,)), 1]
    turn = prim.rotation(f"physics:localRot{side}")
    # Reversing all axes of a mirrored frame makes it right-handed, and hinges turn as their mirror images do.
    rotation = -unscaled(matrix) if is_mirrored else rigid_part(matrix).rotation
    return Pose(position, matrix_to_quat(rotation @ turn))


def join_series(connections: list[Connection]) -> list[Connection]:
    """MuJoCo writes a body's hinges and slides as joints between the same two bodies. They act one after another."""
    series: dict[object, list[Connection]] = {}
    for each in connections:
        is_step = "MjcJointAPI" in each.prim.schemas and each.n_dofs == 1 and not each.is_excluded
        series.setdefault(each.bodies if is_step else each, []).append(each)
    return [steps[0] if len(steps) == 1 else _in_series(steps) for steps in series.values()]


def _in_series(steps: list[Connection]) -> Connection:
    first = steps[0]
    for step in steps[1:]:
        frame, joint = first.frames[1].inverse() @ step.frames[1], step.axes[0].joint
        joint.anchor, joint.axis = frame.pos, frame.rotation @ joint.axis
        if is_apart(step.frames[0].inverse() @ step.frames[1]):
            warn(f"{step.prim.place} follows {first.prim.name} on one body, so only its frame on body1 is used.")
    return replace(first, axes=[step.axes[0] for step in steps], lets_collide=all(s.lets_collide for s in steps))


def read_joints(connection: Connection, child: Body, pose: Pose, armature: float) -> tuple[Pose, dict[Axis, Joint]]:
    """The joints of a child that is at `pose` in the world, and the pose nearby at which they really fit."""
    if connection.is_mount:
        return pose, {}
    side = connection.bodies.index(child)
    steps = _start_steps(connection)
    if not side:  # the coordinates are side 1's motion from side 0, so a child on side 0 undoes them, last first
        steps = [(axis, value, motion.inverse()) for axis, value, motion in reversed(steps)]
    in_child = pose.inverse() @ connection.frames[side]
    joints: dict[Axis, Joint] = {}
    later = Pose()
    for axis, value, motion in reversed(steps):
        joint = replace(_in_link(axis.joint, in_child @ later.inverse(), side), reference=value, start=None)
        joint.armature = joint.armature if axis.has_armature else armature
        joints = {axis: joint, **joints}
        later = motion @ later
    return connection.frames[1 - side] @ later @ in_child.inverse(), joints


def _in_link(joint: Joint, frame: Pose, side: int) -> Joint:
    turn = frame.rotation * (1 if side else -1)
    placed = replace(joint, anchor=frame.apply(joint.anchor), axis=turn @ joint.axis)
    if joint.type == JointType.SPHERICAL and joint.start_velocity:
        placed.start_velocity = tuple((turn @ joint.start_velocity).tolist())
    return placed


def _start_steps(connection: Connection) -> list[tuple[Axis, float, Pose]]:
    """Each axis with its coordinate at the start, and the motion which that makes."""
    prim, steps = connection.prim, []
    offset = connection.frames[0].inverse() @ connection.frames[1]
    has_state = any(axis.joint.start is not None for axis in connection.axes)
    measured, gap = split_offset(connection.axes, offset)
    for axis, value, motion in measured:
        joint = axis.joint
        if joint.start is not None:
            value, motion = joint.start, _motion(joint, joint.start)
        elif joint.type == JointType.SPHERICAL:
            motion = _ball_start(prim, joint, motion)
        steps.append((axis, value, motion))
    if not has_state and is_apart(gap):
        warn(f"{prim.place}: its frames on the two bodies do not meet, so the child was moved to fit.")
    return steps


def _ball_start(prim: Prim, joint: Joint, turn: Pose) -> Pose:
    """A ball's cone and springs are centred where it starts, so it has to start where the stage centres them."""
    if joint.kp or joint.stiffness:
        centered = Pose()
    elif joint.max_swing < math.inf:
        centered = _motion(joint, _twist(joint.axis, turn))
    else:
        return turn
    if is_apart(centered.inverse() @ turn):
        warn(f"{prim.place}: a ball starts at the centre of its cone or drive, so the child was turned to there.")
    return centered


def split_offset(axes: list[Axis], offset: Pose) -> tuple[list[tuple[Axis, float, Pose]], Pose]:
    """Side 1's frame in side 0's, as each axis's coordinate and motion, and the gap that the axes cannot make up."""
    steps = []
    for axis in axes:
        if axis.joint.type == JointType.SPHERICAL:
            value, motion = 0.0, Pose(quat=offset.quat)
        else:
            value = _coordinate(axis.joint, axes[-1].joint, offset)
            motion = _motion(axis.joint, value)
        steps.append((axis, value, motion))
        offset = motion.inverse() @ offset
    return steps, offset


def _coordinate(joint: Joint, last: Joint, offset: Pose) -> float:
    if joint.type == JointType.PRISMATIC:
        return float(offset.pos @ joint.axis)
    if joint is last:
        angle = _twist(joint.axis, offset)
    else:  # an Euler angle: the last hinge does not move its own axis
        moved = offset.rotation @ last.axis
        angle = math.atan2(np.cross(last.axis, moved) @ joint.axis, last.axis @ moved)
    angles = angle, angle + 2 * math.pi, angle - 2 * math.pi
    return min(angles, key=lambda value: max(joint.limit[0] - value, value - joint.limit[1], 0))


def _twist(axis: Array, turn: Pose) -> float:
    return math.remainder(2 * math.atan2(turn.quat[1:] @ axis, turn.quat[0]), 2 * math.pi)


def _motion(joint: Joint, value: float) -> Pose:
    if joint.type == JointType.PRISMATIC:
        return Pose(joint.axis * value)
    return Pose(joint.anchor) @ Pose(quat=axis_angle_to_quat(joint.axis, value)) @ Pose(-joint.anchor)


def is_apart(gap: Pose) -> bool:
    return bool(max(np.abs(gap.pos).max(), np.abs(gap.quat[1:]).max()) > _LARGEST_GAP)
