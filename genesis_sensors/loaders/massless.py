"""Making sure that every joint has something to move, so that the mass matrix is positive definite.

A massless link is fine as long as its joints move some mass beyond it, which is so exactly when its pivot in the
articulated-body algorithm is positive definite. Spatial vectors here are (angular, linear), in each link's own frame.
"""

import numpy as np

from ..errors import FileFormatError, warn
from ..model.inertia import combined, inertia_about
from ..model.pose import Array, Pose
from ..model.records import Inertial, Joint, JointType, Link
from .parts import listing

_FLOAT32_RESOLUTION = 1e-7  # a pivot under this share of what its link carries is lost in rounding
_SMALLEST_PIVOT = 1e-18  # keeps the test defined for a link that carries nothing

# What a singular link is given: a share of what it carries, and at least a gram spread over a few centimetres.
_ADDED_SHARE = 1e-4
_LEAST_MASS = 1e-3
_LEAST_INERTIA = 1e-6


def add_mass_to_singular_links(links: list[Link], source: str) -> None:
    """Add a little mass to each link whose joints would otherwise accelerate without bound in the initial pose."""
    articulated = [_spatial_inertia(link.inertial) for link in links]  # with all joints below it free
    carried = [inertia.copy() for inertia in articulated]  # the same, but with the children's own joints locked
    names = []
    for index, link in reversed(list(enumerate(links))):
        if link.joints and _is_singular(link.joints, articulated[index], carried[index]):
            added = _added_mass(link.inertial.com, carried[index])
            link.inertial = combined([link.inertial, added])
            articulated[index] += _spatial_inertia(added)
            names.append(link.path or link.name)
            if _is_singular(link.joints, articulated[index], carried[index]):
                joints = listing(joint.name for joint in link.joints)
                raise FileFormatError(f"{source}: the joints {joints} repeat a motion; remove one, or add armature.")
        if link.parent >= 0:
            to_link = _motion_transform(link.pose)
            articulated[link.parent] += to_link.T @ _through_joints(link.joints, articulated[index]) @ to_link
            carried[link.parent] += to_link.T @ articulated[index] @ to_link
    if names:
        warn(f"{source}: {listing(names[::-1])} can move but had no mass or inertia to resist it; a little was added.")


def driven_inertias(links: list[Link]) -> list[tuple[Joint, float]]:
    """Each hinge and slide, and the inertia or mass that it moves in the initial pose with the other joints locked."""
    composite = [_spatial_inertia(link.inertial) for link in links]
    for index, link in reversed(list(enumerate(links))):
        if link.parent >= 0:
            to_link = _motion_transform(link.pose)
            composite[link.parent] += to_link.T @ composite[index] @ to_link
    return [
        (joint, (motion_subspace(joint).T @ inertia @ motion_subspace(joint)).item())
        for link, inertia in zip(links, composite)
        for joint in link.joints
        if joint.type.n_dofs == 1
    ]


def _is_singular(joints: list[Joint], articulated: Array, carried: Array) -> bool:
    motions, pivot = _motions_and_pivot(joints, articulated)
    turns = motions[:3].any(axis=0)
    magnitudes = np.where(turns, np.trace(carried[:3, :3]), carried[3, 3])
    resolution = np.sqrt(_FLOAT32_RESOLUTION * np.abs(magnitudes) + _SMALLEST_PIVOT)
    return bool(np.linalg.eigvalsh(pivot / np.outer(resolution, resolution))[0] < 1)


def _added_mass(com: Array, carried: Array) -> Inertial:
    mass = max(_LEAST_MASS, _ADDED_SHARE * float(carried[3, 3]))
    return Inertial(mass, com, np.eye(3) * max(_LEAST_INERTIA, _ADDED_SHARE * np.trace(carried[:3, :3])))


def _through_joints(joints: list[Joint], inertia: Array) -> Array:
    """The part of an articulated-body inertia that passes through these joints to the parent."""
    if not joints:
        return inertia
    motions, pivot = _motions_and_pivot(joints, inertia)
    momenta = inertia @ motions
    return inertia - momenta @ np.linalg.pinv(pivot, hermitian=True) @ momenta.T


def _motions_and_pivot(joints: list[Joint], inertia: Array) -> tuple[Array, Array]:
    motions = np.hstack([motion_subspace(joint) for joint in joints])
    armature = [joint.armature for joint in joints for _ in range(joint.type.n_dofs)]
    return motions, motions.T @ inertia @ motions + np.diag(armature)


def motion_subspace(joint: Joint) -> Array:
    """The spatial velocity (6, n_dofs) that each dof gives its link."""
    if joint.type == JointType.FREE:
        return np.eye(6)
    axes = np.eye(3) if joint.type == JointType.SPHERICAL else joint.axis[:, None]
    if joint.type == JointType.PRISMATIC:
        return np.vstack([np.zeros((3, 1)), axes])
    return np.vstack([axes, _cross_matrix(joint.anchor) @ axes])


def _spatial_inertia(inertial: Inertial) -> Array:
    moment = inertial.mass * _cross_matrix(inertial.com)
    return np.block([[inertia_about(inertial, np.zeros(3)), moment], [moment.T, inertial.mass * np.eye(3)]])


def _motion_transform(pose: Pose) -> Array:
    """Takes a spatial velocity from the parent's frame into the frame `pose`."""
    inverse = pose.rotation.T
    return np.block([[inverse, np.zeros((3, 3))], [-inverse @ _cross_matrix(pose.pos), inverse]])


def _cross_matrix(vector: Array) -> Array:
    x, y, z = vector
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
