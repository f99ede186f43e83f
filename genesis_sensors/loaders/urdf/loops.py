"""Joints that close a chain, in the three notations that say where they are on both links.

One that is incomplete stays unread, and the file's warning names it.
"""

import math

import numpy as np

from ...model.pose import Pose, rpy_to_quat
from ...model.records import JointType, Link, Loop
from ..parts import UNLIMITED, turn_z_to
from ..xml_tree import Element
from .extensions import LARGEST, Extensions, floats, scalar

_TYPES = {
    "fixed": JointType.FIXED,
    "spherical": JointType.SPHERICAL,
    "ball": JointType.SPHERICAL,
    "revolute": JointType.REVOLUTE,
    "continuous": JointType.REVOLUTE,
    "prismatic": JointType.PRISMATIC,
}
_X_TO_Z = Pose(quat=rpy_to_quat((0, -math.pi / 2, 0)))


class LoopReader:
    """`root` is the name of the file's root link, which stands for the world if it is not among `links`."""

    def __init__(self, links: list[Link], root: str, tags: Extensions) -> None:
        self._tags = tags
        self._indices = {"world": -1, root: -1} | {link.name: index for index, link in enumerate(links)}
        self._poses = {-1: Pose()}
        for index, link in enumerate(links):
            self._poses[index] = self._poses[link.parent] @ link.pose

    def read(self, robot: Element) -> list[Loop]:
        loops = [
            *map(self._loop_joint, robot.find_all("loop_joint")),
            *map(self._ball_constraint, robot.find_all("drake:ball_constraint")),
            *map(self._gazebo_joint, self._tags.gazebo("", "joint")),
        ]
        return [loop for loop in loops if loop]

    def _loop_joint(self, joint: Element) -> Loop | None:
        """Isaac Sim's. Which frame its axis is in differs between exporters, so hinges and slides are not read."""
        kind, ends = _TYPES.get(joint.attributes.get("type", "")), joint.find_all("link1") + joint.find_all("link2")
        if kind not in (JointType.FIXED, JointType.SPHERICAL) or len(ends) != 2:
            return None
        links = self._links([end.attributes.get("link", "") for end in ends])
        first, second = (_pose(" ".join(end.attributes.get(key, "0 0 0") for key in ("xyz", "rpy"))) for end in ends)
        if not (links and first and second):
            return None
        self._tags.used.update(ends)
        return Loop(_name(joint), kind, links, (first, second))

    def _ball_constraint(self, joint: Element) -> Loop | None:
        parts = [part for key in ("body_A", "body_B", "p_AP", "p_BQ") if (part := joint.find(f"{joint.tag}_{key}"))]
        if len(parts) != 4:
            return None
        links = self._links([body.attributes.get("name", "") for body in parts[:2]])
        first, second = (_pose(point.attributes.get("value", "") + " 0 0 0") for point in parts[2:])
        if not (links and first and second):
            return None
        self._tags.used.update(parts)
        return Loop(_name(joint), JointType.SPHERICAL, links, (first, second))

    def _gazebo_joint(self, joint: Element) -> Loop | None:
        """SDFormat's. Its pose is in the child's frame, and it is closed when all other joints are at zero."""
        kind, ends = _TYPES.get(joint.attributes.get("type", "")), joint.find_all("child") + joint.find_all("parent")
        links, frame = self._links([end.text for end in ends]), _gazebo_frame(joint)
        if kind is None or not links or not frame:
            return None
        self._tags.used.update(ends, joint.find_all("pose")[:1], joint.find_all("axis/xyz")[:1])
        on_parent = self._poses[links[1]].inverse() @ self._poses[links[0]] @ frame
        loop = Loop(_name(joint), kind, links, (frame, on_parent))
        if kind.n_dofs == 1:
            loop.frictionloss = self._tags.take(joint.find_all("axis/dynamics/friction")) or 0.0
            loop.limit = self._gazebo_limit(joint, math.pi if kind == JointType.REVOLUTE else LARGEST)
        return loop

    def _gazebo_limit(self, joint: Element, largest: float) -> tuple[float, float]:
        bounds = joint.find_all("axis/limit/lower")[:1] + joint.find_all("axis/limit/upper")[:1]
        values = [value for value in map(scalar, bounds) if value is not None]
        if len(values) != 2 or not -largest < values[0] <= values[1] < largest:
            return UNLIMITED
        self._tags.used.update(bounds)
        return values[0], values[1]

    def _links(self, names: list[str]) -> tuple[int, int] | None:
        is_sound = len(names) == 2 and all(name in self._indices for name in names)
        return (self._indices[names[0]], self._indices[names[1]]) if is_sound else None


def _gazebo_frame(joint: Element) -> Pose | None:
    """On the child, with x along the axis. None if the file gives either in some other frame."""
    pose, axis = joint.find("pose"), next(iter(joint.find_all("axis/xyz")), None)
    names_frames = any(any(element.attributes.values()) for element in (pose, axis) if element)
    if names_frames or any(map(scalar, joint.find_all("axis/use_parent_model_frame"))):
        return None
    frame, along = _pose(pose.text) if pose else Pose(), np.array(floats(axis.text if axis else "0 0 1", 3) or [0.0])
    length = np.linalg.norm(along)
    return frame @ turn_z_to(along / length) @ _X_TO_Z if frame and length > 1e-12 else None


def _pose(xyz_rpy: str) -> Pose | None:
    values = floats(xyz_rpy, 6)
    return Pose(np.array(values[:3]), rpy_to_quat(values[3:])) if values else None


def _name(joint: Element) -> str:
    return joint.attributes.get("name") or f"loop_at_line_{joint.line}"
