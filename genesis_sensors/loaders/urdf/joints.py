"""A URDF's joints: their motions, limits, springs and motors."""

from dataclasses import dataclass, replace

import numpy as np

from ...errors import warn
from ...model.records import Joint, JointType
from ...morphs import URDF
from ..parts import UNLIMITED, direction, turn_z_to
from ..xml_tree import Element
from .extensions import LARGEST, Extensions, floats
from .parser import number, vector

# A URDF states no gains.
DEFAULT_KP = 100.0
DEFAULT_KV = 10.0

_JOINT_TYPES = ("revolute", "continuous", "prismatic", "fixed", "floating", "planar", "spherical")


@dataclass(frozen=True)
class UrdfJoint:
    element: Element
    name: str
    type: str
    parent: str
    child: str

    @staticmethod
    def of(element: Element) -> "UrdfJoint":
        parent, child = (element.find_all(tag)[0].attributes["link"] for tag in ("parent", "child"))
        return UrdfJoint(element, element.attributes["name"], element.attributes["type"], parent, child)


def read_joints(joint: UrdfJoint, morph: URDF, open_limits: bool) -> list[Joint]:
    if joint.type not in _JOINT_TYPES:
        joint.element.reject(
            f"joint {joint.name!r} has the type {joint.type!r}; give one of: {', '.join(_JOINT_TYPES)}"
        )
    if joint.type == "fixed":
        return []
    if joint.type == "floating":
        return [Joint(joint.name, JointType.FREE)]
    driven = Joint(joint.name, JointType.SPHERICAL, kp=DEFAULT_KP, kv=DEFAULT_KV, force_range=_force_range(joint))
    dynamics = joint.element.find("dynamics")
    driven.damping, driven.frictionloss = (number(dynamics, name) or 0.0 for name in ("damping", "friction"))
    if joint.type == "spherical":
        return [driven]
    axis = direction(
        vector(joint.element.find("axis"), "xyz", (1, 0, 0)), f"{joint.element.place}: the axis of joint {joint.name!r}"
    )
    armature = morph._armature(is_motor=driven.force_range != UNLIMITED)
    hinge = replace(driven, type=JointType.REVOLUTE, axis=axis, armature=armature)
    if joint.type == "planar":
        return _planar_joints(hinge)
    if joint.type == "continuous":
        return [hinge]
    kind = JointType.PRISMATIC if joint.type == "prismatic" else JointType.REVOLUTE
    return [replace(hinge, type=kind, limit=_limit(joint, open_limits))]


def _planar_joints(hinge: Joint) -> list[Joint]:
    """Two slides across the hinge's axis, then the hinge."""
    x, y, _ = turn_z_to(hinge.axis).rotation.T
    return [
        replace(hinge, name=f"{hinge.name}_x", type=JointType.PRISMATIC, axis=np.array(x)),
        replace(hinge, name=f"{hinge.name}_y", type=JointType.PRISMATIC, axis=np.array(y)),
        replace(hinge, name=f"{hinge.name}_angle"),
    ]


def _force_range(joint: UrdfJoint) -> tuple[float, float]:
    """Exporters write an effort of 0 where the user gave none."""
    effort = number(joint.element.find("limit"), "effort") or 0.0
    return (-effort, effort) if effort > 0 else UNLIMITED


def _limit(joint: UrdfJoint, is_open: bool) -> tuple[float, float]:
    lower, upper = (number(joint.element.find("limit"), name) for name in ("lower", "upper"))
    if lower is None and upper is None:
        return UNLIMITED
    missing = UNLIMITED if is_open else (0.0, 0.0)
    lower, upper = missing[0] if lower is None else lower, missing[1] if upper is None else upper
    if lower > upper or lower == upper == 0:
        place = joint.element.place
        warn(f"{place}: joint {joint.name!r} has the empty range {lower:g} to {upper:g}; it gets no limits.")
        return UNLIMITED
    return lower, upper


def has_open_limits(robot: Element) -> bool:
    """From URDF 1.2 on, a bound that is left out is infinite. Before, it is 0."""
    return (floats(robot.attributes.get("version", ""), 1) or [1.0])[0] >= 1.2


def apply_joint_extensions(robot: Element, joints: dict[str, Joint], tags: Extensions) -> None:
    """Gazebo's springs and Drake's rotors, on hinges and slides."""
    joints = {name: joint for name, joint in joints.items() if joint.type.n_dofs == 1}
    for name, joint in joints.items():
        joint.stiffness = tags.take(tags.gazebo(name, "springStiffness")) or 0.0
        joint.spring_rest = tags.take(tags.gazebo(name, "springReference"), low=-LARGEST) or 0.0
    for transmission in robot.find_all("transmission"):
        names = [driven.attributes.get("name", "") for driven in transmission.find_all("joint")]
        if len(names) == 1 and names[0] in joints:
            ratio = tags.take(transmission.find_all("actuator/drake:gear_ratio"))
            rotor = tags.take(transmission.find_all("actuator/drake:rotor_inertia"))
            if rotor is not None:
                joints[names[0]].armature = rotor * (1.0 if ratio is None else ratio) ** 2
