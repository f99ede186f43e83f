"""Checking a URDF element by element, so that a mistake is reported with its line, and reading its numbers."""

import math
import re
from dataclasses import dataclass, field

import numpy as np

from ...common.validation import brief
from ...errors import UnsupportedError
from ...model.pose import Array, Pose, matrix_to_quat, quat_to_matrix, rpy_to_quat
from ..files import check_link_count
from ..xml_tree import Element

SHAPES = ("box", "sphere", "cylinder", "capsule", "mesh", "plane", "drake:capsule", "drake:ellipsoid")
REPEATABLE = ("link", "joint", "collision")

_LARGEST = 1e12  # from here on a <limit> is infinite; any other number beyond it is refused
_TEXT = 0  # in place of a count, for an attribute that holds no numbers
_STRAY_MARK = re.compile(r",+$|(?<=\d)\.$")  # commas or a full stop after a number
_REFUSED = {
    "deformable": "soft bodies are not simulated",
    "drake:joint": "write it as one or more <joint>s of URDF's own types",
}


@dataclass(frozen=True)
class _Rule:
    """What is read of an element: how many numbers each attribute holds, and which children count."""

    attributes: dict[str, int] = field(default_factory=dict)
    children: tuple[str, ...] = ()
    required: tuple[str, ...] = ()


_ROUND_SHAPE = _Rule({"radius": 1, "length": 1}, required=("radius", "length"))
_LINK_NAME = _Rule({"link": _TEXT}, required=("link",))
RULES = {
    "robot": _Rule({"name": _TEXT, "version": _TEXT}, ("link", "joint", "material"), required=("link",)),
    "link": _Rule({"name": _TEXT}, ("inertial", "visual", "collision"), required=("name",)),
    "inertial": _Rule({}, ("origin", "mass", "inertia")),
    "mass": _Rule({"value": 1}, required=("value",)),
    "inertia": _Rule(dict.fromkeys(("ixx", "ixy", "ixz", "iyy", "iyz", "izz"), 1), required=("ixx", "iyy", "izz")),
    "visual": _Rule({}, ("origin", "geometry", "material"), required=("geometry",)),
    "collision": _Rule({"name": _TEXT}, ("origin", "geometry"), required=("geometry",)),
    "origin": _Rule({"xyz": 3, "rpy": 3, "quat_xyzw": 4}),
    "geometry": _Rule({}, SHAPES),
    "box": _Rule({"size": 3}, required=("size",)),
    "sphere": _Rule({"radius": 1}, required=("radius",)),
    "cylinder": _ROUND_SHAPE,
    "capsule": _ROUND_SHAPE,
    "drake:capsule": _ROUND_SHAPE,
    "drake:ellipsoid": _Rule({"a": 1, "b": 1, "c": 1}, required=("a", "b", "c")),
    "mesh": _Rule({"filename": _TEXT, "scale": 3}, required=("filename",)),
    "plane": _Rule({"normal": 3}),
    "material": _Rule({"name": _TEXT}, ("color",)),
    "color": _Rule({"rgba": 4}),
    "joint": _Rule(
        {"name": _TEXT, "type": _TEXT},
        ("origin", "parent", "child", "axis", "limit", "dynamics", "mimic"),
        required=("name", "type", "parent", "child"),
    ),
    "parent": _LINK_NAME,
    "child": _LINK_NAME,
    "axis": _Rule({"xyz": 3}),
    "limit": _Rule({"lower": 1, "upper": 1, "effort": 1}),
    "dynamics": _Rule({"damping": 1, "friction": 1}),
    "mimic": _Rule({"joint": _TEXT, "multiplier": 1, "offset": 1}, required=("joint",)),
}
_NEVER_NEGATIVE = ("value", "size", "radius", "length", "a", "b", "c", "damping", "friction")


def check_robot(root: Element) -> None:
    """After this, every required element and attribute is there, and every number is sound."""
    if root.tag != "robot":
        root.reject(f"a URDF starts with <robot>, not <{root.tag}>; for <mujoco>, use morphs.MJCF")
    for element in root.descendants():
        if element.tag.startswith("xacro:"):
            element.reject(f"<{element.tag}> is xacro, not URDF; run xacro first, and load the file that it writes")
    for element in root.children:
        if element.tag in _REFUSED:
            raise UnsupportedError(f"{element.place}: <{element.tag}> cannot be loaded; {_REFUSED[element.tag]}.")
    check_link_count(len(root.find_all("link")), root.source)
    _check(root)


def _check(element: Element) -> None:
    rule = RULES[element.tag]
    children = [child for child in element.children if child.tag in rule.children]
    for name in rule.required:
        if name in rule.children and not element.find_all(name):
            element.reject(f"<{element.tag}> needs a <{name}>")
        if name in rule.attributes and not element.attributes.get(name):
            element.reject(f"<{element.tag}> needs the attribute {name!r}")
    if element.tag == "geometry" and len(children) != 1:
        found = ", ".join(f"<{child.tag}>" for child in element.children) or "nothing"
        element.reject(f"<geometry> holds {found}; give one of: {', '.join(SHAPES)}")
    for name, count in rule.attributes.items():
        if count != _TEXT and name in element.attributes:
            _numbers(element, name)
    for child in children:
        _check(child)


def _numbers(element: Element, name: str) -> list[float]:
    text, count = element.attributes[name], RULES[element.tag].attributes[name]
    subject = f"<{element.tag} {name}={brief(text)}>"
    if "${" in text or "$(" in text:
        element.reject(f"{subject} holds a xacro expression; run xacro first, and load the file that it writes")
    try:
        values = [float(_STRAY_MARK.sub("", word)) for word in text.split()]
    except ValueError:
        values = []
    if name == "scale" and len(values) == 1:
        values *= 3
    if has_surplus_number(element, name):
        values = values[:3]
    if len(values) != count or any(map(math.isnan, values)):
        element.reject(f"{subject} needs {'a number' if count == 1 else f'{count} numbers with spaces between'}")
    if name in _NEVER_NEGATIVE and min(values) < 0:
        element.reject(f"{subject} must not be negative")
    if element.tag == "limit":  # files write "no limit" as some huge number
        return [value if abs(value) < _LARGEST else math.copysign(math.inf, value) for value in values]
    if max(map(abs, values)) > _LARGEST:
        element.reject(f"{subject} is too large; the limit is {_LARGEST:g}")
    return values


def has_surplus_number(element: Element, name: str) -> bool:
    """pybullet reads the first three of four numbers, so some files that were written for it have a fourth."""
    words = element.attributes.get(name, "").split()
    return len(words) == 4 and (name == "scale" or (name == "rpy" and words[3] in ("0", "0.0")))


def number(element: Element | None, name: str) -> float | None:
    """An attribute of one number, if both the element and the attribute are there."""
    return None if element is None or name not in element.attributes else _numbers(element, name)[0]


def vector(element: Element | None, name: str, default: tuple[float, ...] = ()) -> Array:
    return np.array(default if element is None or name not in element.attributes else _numbers(element, name), float)


def origin_pose(holder: Element) -> Pose:
    if (origin := holder.find("origin")) is None:
        return Pose()
    rotation = quat_to_matrix(rpy_to_quat(vector(origin, "rpy", (0, 0, 0))))
    if "quat_xyzw" in origin.attributes:
        turn = _quaternion_rotation(origin)
        if "rpy" in origin.attributes and not np.allclose(turn, rotation, atol=1e-3):
            origin.reject("<origin> gives one rotation as rpy and another as quat_xyzw; remove one")
        rotation = turn
    return Pose(vector(origin, "xyz", (0, 0, 0)), matrix_to_quat(rotation))  # the one of q and -q with w >= 0


def _quaternion_rotation(origin: Element) -> Array:
    quat = np.roll(vector(origin, "quat_xyzw"), 1)
    if not np.linalg.norm(quat) > 1e-12:
        origin.reject("<origin quat_xyzw> is zero, which is no rotation; for none, give 0 0 0 1")
    return quat_to_matrix(quat / np.linalg.norm(quat))
