"""A USD joint that closes a chain, as a `Loop`."""

import math
from collections.abc import Collection

import numpy as np

from ...errors import warn
from ...model.pose import Pose, axis_angle_to_quat, matrix_to_quat
from ...model.records import Joint, JointType, Loop
from ..parts import UNLIMITED
from .bodies import Body
from .joints import Connection, is_apart, split_offset
from .prims import rigid_part

_PROHIBITIVE = 100  # a cost above any count of `_losses`


def cost_of_cutting(connection: Connection, coupled: Collection[Connection]) -> int:
    """How many properties a joint loses as a loop. `coupled` are those that mimic or are mimicked."""
    return _PROHIBITIVE if _obstacle(connection, coupled) else len(_losses(connection))


def _obstacle(connection: Connection, coupled: Collection[Connection]) -> str | None:
    """What a loop cannot hold, and the mechanism cannot do without."""
    if len(connection.axes) > 1:
        return "several axes"
    for axis in connection.axes:
        if axis.joint.kp or (axis.joint.drive_target and axis.joint.drive_target[1]):
            return "a drive"
        if axis.joint.max_swing < math.inf:
            return "a cone limit"
    return "a mimic constraint" if connection in coupled else None


def _losses(connection: Connection) -> list[str]:
    if not connection.axes:
        return []
    joint = connection.axes[0].joint
    lost = {
        "armature": joint.armature,
        "damping": joint.damping or joint.kv,
        "spring": joint.stiffness,
        "friction": joint.type == JointType.SPHERICAL and joint.frictionloss,
        "limits (a full turn or more apart)": joint.limit != UNLIMITED and _spans_a_turn(joint),
        "drive's force limit": joint.force_range != UNLIMITED,
        "initial state": joint.start or joint.start_velocity,
    }
    return [name for name, is_lost in lost.items() if is_lost]


def _spans_a_turn(joint: Joint) -> bool:
    return joint.type == JointType.REVOLUTE and joint.limit[1] - joint.limit[0] >= 2 * math.pi - 1e-6


def check_loop(connection: Connection, coupled: Collection[Connection]) -> None:
    """Refuse or warn of what a joint has that a loop cannot hold."""
    prim = connection.prim
    if obstacle := _obstacle(connection, coupled):
        hint = "by physics:excludeFromArticulation" if connection.is_excluded else "no joint in it is simpler"
        prim.refuse(f"{obstacle} where a closed chain is cut ({hint})")
    if losses := _losses(connection):
        warn(f"{prim.place} closes a chain of joints, so it does without its {', '.join(losses)}.")


def read_loop(connection: Connection, index_of: dict[Body, int], poses: list[Pose]) -> Loop:
    """`index_of` numbers the entity's bodies, and `poses` has their links in the world, as they start."""
    prim = connection.prim
    links = [-1 if body is None else index_of.get(body, -1) for body in connection.bodies]
    frames = [
        frame if body is None or link < 0 else rigid_part(body.prim.to_world()).inverse() @ frame
        for body, link, frame in zip(connection.bodies, links, connection.frames)
    ]
    starts = [frame if link < 0 else poses[link] @ frame for link, frame in zip(links, frames)]
    if connection.is_mount:
        world = connection.bodies.index(None)
        frames[world] = starts[1 - world]
    elif is_apart(split_offset(connection.axes, starts[0].inverse() @ starts[1])[1]):
        warn(f"{prim.place}: its frames on the two bodies do not meet, so the chain will be pulled shut.")
    # USD measures side 1 from side 0, and a loop its first frame from its second.
    loop = Loop(prim.name, JointType.FIXED, (links[1], links[0]), (frames[1], frames[0]))
    if connection.axes:
        _give_motion(loop, connection.axes[0].joint)
    return loop


def _give_motion(loop: Loop, joint: Joint) -> None:
    loop.type = joint.type
    if joint.type == JointType.SPHERICAL:
        return
    across = np.roll(joint.axis, 1)  # the axis is one of the frame's own, so this is at right angles to it
    to_axis = Pose(quat=matrix_to_quat(np.column_stack([joint.axis, across, np.cross(joint.axis, across)])))
    low, high = UNLIMITED if _spans_a_turn(joint) else joint.limit
    # A loop's angle wraps at half a turn, so a range that reaches that far is measured from its middle.
    wraps = joint.type == JointType.REVOLUTE and math.pi - 1e-6 <= max(-low, high) < math.inf
    middle = (low + high) / 2 if wraps else 0.0
    to_middle = Pose(quat=axis_angle_to_quat([1, 0, 0], middle))
    loop.frames = loop.frames[0] @ to_axis, loop.frames[1] @ to_axis @ to_middle
    loop.limit, loop.frictionloss = (low - middle, high - middle), joint.frictionloss
