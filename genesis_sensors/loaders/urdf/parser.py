"""Checking a URDF element by element, and handing what passed to yourdfpy.

yourdfpy recovers silently from mistakes and names no line, so it only ever sees a checked copy.
"""

import builtins
import functools
import importlib
import importlib.util
import io
import math
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ...common.validation import brief
from ...model.pose import Array, quat_to_matrix, rpy_to_quat
from ..files import check_link_count
from ..xml_tree import Element

SHAPES = ("box", "sphere", "cylinder", "capsule", "mesh", "plane")

_LARGEST = 1e12
_TEXT = 0


@dataclass(frozen=True)
class _Rule:
    """What is read of an element: how many numbers each attribute holds, and which children count."""

    attributes: dict[str, int] = field(default_factory=dict)
    children: tuple[str, ...] = ()
    required: tuple[str, ...] = ()


_ROUND_SHAPE = _Rule({"radius": 1, "length": 1}, required=("radius", "length"))
_LINK_NAME = _Rule({"link": _TEXT}, required=("link",))
_RULES = {
    "robot": _Rule({"name": _TEXT}, ("link", "joint", "material"), required=("link",)),
    "link": _Rule({"name": _TEXT}, ("inertial", "visual", "collision"), required=("name",)),
    "inertial": _Rule({}, ("origin", "mass", "inertia"), required=("mass",)),
    "mass": _Rule({"value": 1}, required=("value",)),
    "inertia": _Rule(dict.fromkeys(("ixx", "ixy", "ixz", "iyy", "iyz", "izz"), 1), required=("ixx", "iyy", "izz")),
    "visual": _Rule({}, ("origin", "geometry", "material"), required=("geometry",)),
    "collision": _Rule({"name": _TEXT}, ("origin", "geometry"), required=("geometry",)),
    "origin": _Rule({"xyz": 3, "rpy": 3}),
    "geometry": _Rule({}, SHAPES),
    "box": _Rule({"size": 3}, required=("size",)),
    "sphere": _Rule({"radius": 1}, required=("radius",)),
    "cylinder": _ROUND_SHAPE,
    "capsule": _ROUND_SHAPE,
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
_NEVER_NEGATIVE = ("value", "size", "radius", "length", "damping", "friction")


def parse_robot(root: Element) -> Any:
    """The `yourdfpy.Robot` of a file. Its links, joints, visuals and collisions are in the order of the elements."""
    if root.tag != "robot":
        root.reject(f"a URDF starts with <robot>, not <{root.tag}>; for <mujoco>, use morphs.MJCF")
    for element in root.descendants():
        if element.tag.startswith("xacro:"):
            element.reject(f"<{element.tag}> is xacro, not URDF; run xacro first, and load the file that it writes")
    check_link_count(len(root.find_all("link")), root.source)
    checked = _checked_copy(root)
    checked.attrib.setdefault("name", "")
    stream = io.BytesIO(ElementTree.tostring(checked))
    return _yourdfpy().URDF.load(stream, build_scene_graph=False, load_meshes=False).robot


def _checked_copy(element: Element) -> ElementTree.Element:
    rule = _RULES[element.tag]
    children = [child for child in element.children if child.tag in rule.children]
    for name in rule.required:
        if name in rule.children and not element.find_all(name):
            element.reject(f"<{element.tag}> needs a <{name}>")
        if name in rule.attributes and not element.attributes.get(name):
            element.reject(f"<{element.tag}> needs the attribute {name!r}")
    if element.tag == "geometry" and len(children) != 1:
        found = ", ".join(f"<{child.tag}>" for child in element.children) or "nothing"
        element.reject(f"<geometry> holds {found}; give one of: {', '.join(SHAPES)}")
    copy = ElementTree.Element(element.tag)
    for name in rule.attributes.keys() & element.attributes.keys():
        is_text = rule.attributes[name] == _TEXT
        copy.set(name, element.attributes[name] if is_text else " ".join(map(repr, numbers(element, name))))
    copy.extend([_checked_copy(child) for child in children])
    return _as_known_shape(copy)


def _as_known_shape(copy: ElementTree.Element) -> ElementTree.Element:
    """yourdfpy knows neither capsules nor planes. The loader tells these stand-ins apart by their original tags."""
    if copy.tag == "capsule":
        return ElementTree.Element("cylinder", copy.attrib)
    if copy.tag == "plane":
        return ElementTree.Element("box", size=copy.get("normal", "0 0 1"))
    return copy


def numbers(element: Element, name: str) -> list[float]:
    text, count = element.attributes[name], _RULES[element.tag].attributes[name]
    subject = f"<{element.tag} {name}={brief(text)}>"
    if "${" in text or "$(" in text:
        element.reject(f"{subject} holds a xacro expression; run xacro first, and load the file that it writes")
    try:
        values = [float(word.rstrip(",")) for word in text.split()]
    except ValueError:
        values = []
    if name == "scale" and len(values) == 1:
        values *= 3
    if len(values) != count or any(map(math.isnan, values)):
        element.reject(f"{subject} needs {'a number' if count == 1 else f'{count} numbers with spaces between'}")
    if name in _NEVER_NEGATIVE and min(values) < 0:
        element.reject(f"{subject} must not be negative")
    if element.tag == "limit":  # files write "no limit" as some huge number
        return [value if abs(value) < _LARGEST else math.copysign(math.inf, value) for value in values]
    if max(map(abs, values)) > _LARGEST:
        element.reject(f"{subject} is too large; the limit is {_LARGEST:g}")
    return values


class _DeferredTrimesh:
    """Stands in for trimesh, whose import takes a second and of which yourdfpy's parser needs one small function."""

    Trimesh = Scene = object  # named only in annotations

    @property
    def transformations(self) -> "_DeferredTrimesh":
        return self

    @staticmethod
    def compose_matrix(translate: Array, angles: Array) -> Array:
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = quat_to_matrix(rpy_to_quat(angles)), translate
        return matrix


@functools.cache
def _yourdfpy() -> ModuleType:
    """A private copy of yourdfpy's parser that does not import trimesh. Other users of either see no change."""

    def import_all_but_trimesh(name: str, *arguments: Any) -> Any:
        return _DeferredTrimesh() if name.partition(".")[0] == "trimesh" else builtins.__import__(name, *arguments)

    package: Any = importlib.util.find_spec("yourdfpy")
    try:
        spec: Any = importlib.util.spec_from_file_location("yourdfpy_parser", Path(package.origin).with_name("urdf.py"))
        parser = importlib.util.module_from_spec(spec)
        vars(parser)["__builtins__"] = {**vars(builtins), "__import__": import_all_but_trimesh}
        spec.loader.exec_module(parser)
    except (AttributeError, ImportError, OSError):  # a release that is laid out differently
        return importlib.import_module("yourdfpy")
    return parser
