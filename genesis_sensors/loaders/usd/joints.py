"""A USD joint, as the pose of its child and the joint that moves it."""

import math
from dataclasses import dataclass

import numpy as np

from ...errors import warn
from ...model.pose import Array, Pose, axis_angle_to_quat, matrix_to_quat
from ...model.records import Joint, JointType
from .bodies import Body
from .prims import Prim, rigid_part, unscaled

JOINT_TYPES = {
    "PhysicsFixedJoint": JointType.FIXED,
    "PhysicsRevoluteJoint": JointType.REVOLUTE,
    "PhysicsPrismaticJoint": JointType.PRISMATIC,
    "PhysicsSphericalJoint": JointType.SPHERICAL,
}

_LARGEST_GAP = 1e-3  # between a joint's two frames, in metres and in quaternion components


@dataclass(frozen=True, eq=False)
class Connection:
    """A joint prim, with the body (None for the world) and the frame in the world on each of its two sides."""

    prim: Prim
    bodies: tuple[Body | None, Body | None]
    frames: tuple[Pose, Pose]


def read_connection(prim: Prim, owners: dict[str, Body]) -> Connection:
    targets = [_target(prim, side) for side in (0, 1)]
    matrices = [target.to_world() if target else prim.reader.to_world for target in targets]
    is_mirrored = all(np.linalg.det(matrix) < 0 for matrix in matrices)
    body_0, body_1 = (owners.get(target.path) if target else None for target in targets)
    frame_0, frame_1 = (_frame(prim, side, matrices[side], is_mirrored) for side in (0, 1))
    return Connection(prim, (body_0, body_1), (frame_0, frame_1))


def _target(prim: Prim, side: int) -> Prim | None:
    targets = prim.targets(f"physics:body{side}")
    if len(targets) > 1:
        prim.reject(f"has {len(targets)} prims as physics:body{side}; give one")
    return targets[0] if targets else None


def _frame(prim: Prim, side: int, matrix: Array, is_mirrored: bool) -> Pose:
    """A joint's frame in the world. Its body's scale moves it but does not skew it."""
    position = matrix[:3] @ [*prim.array(f"physics:localPos{side}", (3,)), 1]
    turn = prim.rotation(f"physics:localRot{side}")
    if not is_mirrored:
        return Pose(position, matrix_to_quat(rigid_part(matrix).rotation @ turn))
    # In a mirror a hinge turns the other way. A slide keeps its direction, so another axis is reversed.
    signs = 1 - 2 * np.roll(_axis(prim), 1) if prim.type == "PhysicsPrismaticJoint" else -1
    return Pose(position, matrix_to_quat(unscaled(matrix) @ turn * signs))


def _axis(prim: Prim) -> Array:
    return np.eye(3)["XYZ".index(prim.choice("physics:axis", ("X", "Y", "Z")))]


def read_joint(connection: Connection, child: Body, pose: Pose, armature: float) -> tuple[Pose, list[Joint]]:
    """The joints of a child that is at `pose` in the world, and the pose nearby at which they really fit."""
    prim, side = connection.prim, connection.bodies.index(child)
    kind = JOINT_TYPES[prim.type]
    if kind == JointType.FIXED and connection.bodies[1 - side] is None:
        return pose, []  # such a joint is commonly left at the origin, and only says "stay where you are"
    axis = _axis(prim)
    in_child = pose.inverse() @ connection.frames[side]
    # The coordinate is side 1's motion from side 0, so a child on side 0 moves against the axis.
    joint = Joint(prim.name, kind, anchor=in_child.pos, axis=in_child.rotation @ axis * (1 if side else -1))
    offset = connection.frames[0].inverse() @ connection.frames[1]
    if kind.n_dofs == 1:
        _read_coordinate(joint, prim, _coordinate(kind, axis, offset), armature)
    motion = _motion(joint, axis, offset)
    if not _has_start_state(prim):
        _warn_if_apart(prim, motion.inverse() @ offset)
    fitted = connection.frames[1 - side] @ (motion if side else motion.inverse()) @ in_child.inverse()
    return fitted, [] if kind == JointType.FIXED else [joint]


def _coordinate(kind: JointType, axis: Array, offset: Pose) -> float:
    if kind == JointType.PRISMATIC:
        return float(offset.pos @ axis)
    return math.remainder(2 * math.atan2(offset.quat[1:] @ axis, offset.quat[0]), 2 * math.pi)


def _motion(joint: Joint, axis: Array, offset: Pose) -> Pose:
    """Side 1's frame in side 0's at the start."""
    if joint.type == JointType.PRISMATIC:
        return Pose(axis * joint.reference)
    if joint.type == JointType.REVOLUTE:
        return Pose(quat=axis_angle_to_quat(axis, joint.reference))
    return Pose(quat=offset.quat) if joint.type == JointType.SPHERICAL else Pose()


def _has_start_state(prim: Prim) -> bool:
    return any(prim.is_authored(f"state:{motion}:physics:position") for motion in ("angular", "linear"))


def _warn_if_apart(prim: Prim, gap: Pose) -> None:
    if max(np.abs(gap.pos).max(), np.abs(gap.quat[1:]).max()) > _LARGEST_GAP:
        warn(f"{prim.place}: its frames on the two bodies do not meet, so the child was moved to fit.")


def _read_coordinate(joint: Joint, prim: Prim, start: float, armature: float) -> None:
    """Give a hinge or slide its limits, start and drive. USD counts angles in degrees, in gains too."""
    length, mass = prim.reader.length, prim.reader.mass
    is_hinge = joint.type == JointType.REVOLUTE
    motion, unit, inertia = ("angular", math.pi / 180, mass * length**2) if is_hinge else ("linear", length, mass)
    effort = inertia if is_hinge else mass * length

    lower = prim.number("physics:lowerLimit", -math.inf, unbounded=True)
    upper = prim.number("physics:upperLimit", math.inf, unbounded=True)
    if lower > upper:
        prim.reject(f"has physics:lowerLimit = {lower:g} above physics:upperLimit = {upper:g}")
    joint.limit = (lower * unit, upper * unit)
    starts = [start, start + 2 * math.pi, start - 2 * math.pi] if is_hinge else [start]
    joint.reference = min(starts, key=lambda value: max(joint.limit[0] - value, value - joint.limit[1], 0))
    if prim.is_authored(f"state:{motion}:physics:position"):
        joint.reference = prim.number(f"state:{motion}:physics:position") * unit
    has_armature = prim.is_authored("physxJoint:armature")
    joint.armature = prim.amount("physxJoint:armature") * inertia if has_armature else armature
    if f"PhysicsDriveAPI:{motion}" in prim.schemas:
        _read_drive(joint, prim, f"drive:{motion}:physics", unit, effort)


def _read_drive(joint: Joint, prim: Prim, prefix: str, unit: float, effort: float) -> None:
    joint.kp, joint.kv = (prim.amount(f"{prefix}:{name}") * effort / unit for name in ("stiffness", "damping"))
    limit = prim.amount(f"{prefix}:maxForce", math.inf, unbounded=True) * effort
    joint.force_range = (-limit, limit)
    if joint.kp or joint.kv:
        if prim.choice(f"{prefix}:type", ("force", "acceleration")) == "acceleration":
            prim.refuse('a drive of the type "acceleration" (only "force" is)')
        joint.drive_target = (
            prim.number(f"{prefix}:targetPosition") * unit,
            prim.number(f"{prefix}:targetVelocity") * unit,
        )
