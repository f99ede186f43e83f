"""The initial velocities of USD bodies, as those of their joints. A twist is (angular, linear) in a link's frame."""

import numpy as np

from ...errors import warn
from ...model.pose import Array, Pose
from ...model.records import Joint, JointType, Link
from ..massless import motion_subspace
from .axes import DEGREE
from .bodies import Body
from .prims import in_frame, rigid_part, unscaled

_TOLERANCE = 1e-3  # of a body's velocity: what its joints may fail to give it without a warning


def give_start_velocities(bodies: list[Body], links: list[Link]) -> None:
    """A joint's authored velocity wins over its body's. A body with neither moves with its parent."""
    twists: list[Array] = []
    for body, link in zip(bodies, links):
        carried = _in_child(twists[link.parent], link.pose) if link.parent >= 0 else np.zeros(6)
        wanted = _authored_twist(body, link)
        motions = np.hstack([np.zeros((6, 0)), *(_motions(joint, link) for joint in link.joints)])
        if wanted.any() and link.joints and not any(joint.start_velocity for joint in link.joints):
            _set_rates(link.joints, np.linalg.lstsq(motions, wanted - carried, rcond=None)[0])
        rates = [rate for joint in link.joints for rate in joint.start_velocity or [0.0] * joint.type.n_dofs]
        twists.append(carried + motions @ np.array(rates))
        if wanted.any() and np.linalg.norm(twists[-1] - wanted) > _TOLERANCE * np.linalg.norm(wanted):
            warn(f"{body.prim.place}: its joints do not give it its physics:velocity and physics:angularVelocity.")


def _authored_twist(body: Body, link: Link) -> Array:
    """The stage gives the velocity of the centre of mass, in the body's own axes."""
    prim = body.prim
    linear, angular = prim.array("physics:velocity", (3,)), prim.array("physics:angularVelocity", (3,))
    if not linear.any() and not angular.any():
        return np.zeros(6)
    if body.is_static:
        prim.refuse("an initial velocity on a body that is not dynamic, a moving surface")
    axes = unscaled(in_frame(rigid_part(prim.to_world()), prim.to_world()))  # the identity, unless it is mirrored
    spin = np.linalg.det(axes) * axes @ angular * DEGREE
    return np.concatenate([spin, axes @ linear * prim.reader.length - np.cross(spin, link.inertial.com)])


def _in_child(twist: Array, pose: Pose) -> Array:
    return np.concatenate([twist[:3] @ pose.rotation, (twist[3:] + np.cross(twist[:3], pose.pos)) @ pose.rotation])


def _motions(joint: Joint, link: Link) -> Array:
    """The twist (6, n_dofs) that a unit rate of each dof gives the link. A free joint slides along the world's axes."""
    if joint.type == JointType.FREE:
        return np.block([[np.zeros((3, 3)), np.eye(3)], [link.pose.rotation.T, np.zeros((3, 3))]])
    return motion_subspace(joint)


def _set_rates(joints: list[Joint], rates: Array) -> None:
    for joint in joints:
        joint.start_velocity, rates = tuple(rates[: joint.type.n_dofs].tolist()), rates[joint.type.n_dofs :]
