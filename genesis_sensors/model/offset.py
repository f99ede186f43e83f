"""Moving a model within the frames of its roots."""

from dataclasses import replace

import numpy as np

from ..errors import UnsupportedError
from .inertia import moved
from .pose import Pose
from .records import Joint, JointType, Link, Loop, Model, Site


def with_offset(model: Model, offset: Pose) -> Model:
    """Each root keeps its pose, and all that it carries moves by `offset` in its frame."""
    roots = {k for k, link in enumerate(model.links) if link.parent < 0}
    _check_actuators(model, {joint.name for k in roots for joint in model.links[k].joints if joint.type.n_dofs > 1})
    links = [replace(link, pose=offset @ link.pose) if link.parent in roots else link for link in model.links]
    sites = {
        name: Site(site.link, offset @ site.pose) if site.link < 0 or site.link in roots else site
        for name, site in model.sites.items()
    }
    return replace(
        model,
        links=[_offset_root(link, offset) if link.parent < 0 else link for link in links],
        loops=[_offset_loop(loop, model.links, offset) for loop in model.loops],
        sites=sites,
    )


def _check_actuators(model: Model, turned_joints: set[str]) -> None:
    for actuator in model.actuators:
        if turned_joints & {name for name, _, _ in actuator.terms}:
            raise UnsupportedError(
                f"Actuator {actuator.name!r} drives a free or ball joint of a root, so offset_pos, offset_euler and "
                "offset_quat would change how it acts. Fold the offset into pos and quat."
            )


def _offset_root(link: Link, offset: Pose) -> Link:
    return replace(
        link,
        inertial=moved(link.inertial, offset),
        joints=[_offset_joint(joint, link.pose, offset) for joint in link.joints],
        geoms=[replace(geom, pose=offset @ geom.pose) for geom in link.geoms],
        visuals=[replace(visual, pose=offset @ visual.pose) for visual in link.visuals],
    )


def _offset_joint(joint: Joint, root: Pose, offset: Pose) -> Joint:
    velocity = joint.start_velocity
    if velocity and joint.type.n_dofs > 1:  # it ends in a spin about the link's own axes
        spin = offset.rotation @ velocity[-3:]
        drift = velocity[:3] - root.rotation @ np.cross(spin, offset.pos) if joint.type == JointType.FREE else ()
        velocity = (*drift, *spin)
    if joint.type == JointType.FREE:
        return replace(joint, start_velocity=velocity)
    return replace(joint, anchor=offset.apply(joint.anchor), axis=offset.rotation @ joint.axis, start_velocity=velocity)


def _offset_loop(loop: Loop, links: list[Link], offset: Pose) -> Loop:
    """An end on the world moves with the root of the other end, so that the loop starts closed."""

    def shift(end: int) -> Pose:
        if end >= 0:
            return offset if links[end].parent < 0 else Pose()
        root = links[max(loop.links)]
        while root.parent >= 0:
            root = links[root.parent]
        return root.pose @ offset @ root.pose.inverse()

    first, second = (shift(end) @ frame for end, frame in zip(loop.links, loop.frames))
    return replace(loop, frames=(first, second))
