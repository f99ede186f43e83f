"""The warning that names whatever a URDF holds that is neither read nor known to leave the physics alone."""

import re
from collections.abc import Iterator

from ...errors import warn
from ..xml_tree import Element
from .extensions import floats, scalar
from .parser import REPEATABLE, RULES, has_surplus_number

# Patterns for "parent/child" and "element@attribute".
_HARMLESS = (
    # Names, looks, and notes for other programs
    r".*@(name|xmlns.*|xsi:.*)|robot/(material|frame|fixed_frame)|link@type|joint@dont_collapse",
    r"link/(visual|self_filter|collision_checking)|(collision|geometry)/(material|verbose)|mesh/drake:declare_convex",
    r"gazebo@reference|gazebo/(material|visual|light|projector|laserRetro|preserveFixedJoint|disableFixedJointLumping)",
    r"(loop_joint|joint|transmission)@type|compiler@(meshdir|strippath|texturedir|discardvisual|fusestatic)",
    r"mujoco/(visual|size|sensor|statistic)",
    # Sensors
    r"(robot|link|gazebo)/sensor(:.*)?|gazebo/provideFeedback|joint/calibration",
    # Ratings and interfaces for controllers. A joint's effort is given after its gears.
    r"limit@(velocity|acceleration|deceleration|jerk|drake:acceleration)",
    r"transmission/(type|joint|mechanicalReduction)|actuator/(hardwareInterface|mechanicalReduction)",
    # Ways to compute what is computed here anyway. A direction of friction matters only if mu2 is named too.
    r"gazebo/(implicitSpringDamper|cfmDamping|fdir1)|contact/friction_anchor|compiler@balanceinertia",
)
_IS_HARMLESS = re.compile("|".join(_HARMLESS)).fullmatch
_IS_PASSIVE_PLUGIN = re.compile(r"ros2?_control|joint_state|p3d|imu|ft_sensor|bumper|camera|laser").search

# Values that ask for what happens anyway.
_NEUTRAL = {
    "gazebo/selfCollide": 1,
    "gazebo/self_collide": 1,
    "gazebo/gravity": 1,
    "link/gravity": 1,
    "contact/inertia_scaling": 1,
    "gazebo/static": 0,
    "gazebo/kinematic": 0,
    "link/kinematic": 0,
    "gazebo/enable_wind": 0,
    "gazebo/dampingFactor": 0,
    "gazebo/minDepth": 0,
    "contact/contact_cfm": 0,
    "axis/use_parent_model_frame": 0,
    "dynamics/damping": 0,
    "axis@rpy": 0,
    "joint_properties@damping": 0,
    "joint_properties@friction": 0,
}
_GROUPS = ("gazebo", "contact", "mujoco", "compiler", "transmission", "actuator", "joint_properties")
_NEWEST_VERSION = 1.2

Finding = tuple[str, int]  # a name and its line


def warn_of_unread(robot: Element, used: set[Element]) -> None:
    """`used` holds the extensions that were read."""
    first_lines: dict[str, int] = {}
    for name, line in sorted([*_in_standard(robot, used), *_ineffective(robot)], key=lambda finding: finding[1]):
        first_lines.setdefault(name, line)
    if first_lines:
        names = ", ".join(f"{name} (line {line})" for name, line in first_lines.items())
        warn(f"{robot.source}: these parts of the file are not simulated: {names}.")


def _in_standard(element: Element, used: set[Element]) -> Iterator[Finding]:
    rule, seen = RULES[element.tag], set()
    yield from _attributes(element, [name for name in element.attributes if name not in rule.attributes])
    for name in filter(lambda name: has_surplus_number(element, name), rule.attributes):
        yield f"the fourth number of <{element.tag} {name}>", element.line
    for child in element.children:
        if child.tag not in rule.children or _IS_HARMLESS(f"{element.tag}/{child.tag}"):
            yield from _in_extension(child, element, used)
        elif child.tag in seen and child.tag not in REPEATABLE:
            yield f"a second <{child.tag}> in <{element.tag}>", child.line
        else:
            yield from _in_standard(child, used)
        seen.add(child.tag)


def _in_extension(element: Element, parent: Element, used: set[Element]) -> Iterator[Finding]:
    key = f"{parent.tag}/{element.tag}"
    if element in used or _IS_HARMLESS(key) or (key in _NEUTRAL and scalar(element) == _NEUTRAL[key]):
        return
    if key == "robot/gazebo" and not _has_target(element, parent):
        if any(finding for child in element.children for finding in _in_extension(child, element, used)):
            yield f"<gazebo> for the unknown {element.attributes['reference']!r}", element.line
    elif element.tag == "plugin":
        if not _IS_PASSIVE_PLUGIN(library := element.attributes.get("filename", "")):
            yield f"<plugin filename={library!r}>", element.line
    elif element.tag == "ros2_control":
        yield from _in_ros2_control(element)
    elif element.tag == "transmission" and not (kind := _transmission_type(element)).endswith("SimpleTransmission"):
        yield f"<transmission> of the type {kind!r}", element.line
    elif (element.tag in _GROUPS and key != "mujoco/actuator") or not used.isdisjoint(element.descendants()):
        yield from _attributes(element, list(element.attributes))
        for child in element.children:
            yield from _in_extension(child, element, used)
    else:
        yield f"<{element.tag}>" if parent.tag == "robot" else f"<{parent.tag}><{element.tag}>", element.line


def _attributes(element: Element, names: list[str]) -> Iterator[Finding]:
    for name in names:
        key = f"{element.tag}@{name}"
        words = element.attributes[name].split()
        is_neutral = key in _NEUTRAL and all(floats(word, 1) == [_NEUTRAL[key]] for word in words)
        if not (is_neutral or _IS_HARMLESS(key)):
            yield f"<{element.tag} {name}>", element.line


def _has_target(block: Element, robot: Element) -> bool:
    name = block.attributes.get("reference")
    return not name or any(e.tag in ("link", "joint") and e.attributes.get("name") == name for e in robot.children)


def _transmission_type(transmission: Element) -> str:
    stated = transmission.find("type")
    return stated.text if stated else transmission.attributes.get("type", "SimpleTransmission")


def _in_ros2_control(block: Element) -> Iterator[Finding]:
    """It lists interfaces for controllers, but simulators also take starting values and couplings from it."""
    for each in block.descendants():
        name = each.attributes.get("name")
        if each.tag == "param" and name in ("initial_value", "mimic") and scalar(each) != 0:
            yield f"<ros2_control><param name={name!r}>", each.line


def _ineffective(robot: Element) -> Iterator[Finding]:
    """Standard parts that are read in general, but not with this value or on this type of joint."""
    version = floats(robot.attributes.get("version", "1.0"), 1)
    if version and version[0] > _NEWEST_VERSION:
        yield f"what URDF {version[0]:g} changes since {_NEWEST_VERSION}", robot.line
    for joint in robot.find_all("joint"):
        kind = joint.attributes["type"]
        asked = {"limit": ("lower", "upper")} if kind in ("planar", "spherical", "floating") else {}
        asked |= {"dynamics": ("damping", "friction")} if kind == "floating" else {}
        for child in joint.children:
            for name in asked.get(child.tag, ()):
                if floats(child.attributes.get(name, "0"), 1) != [0]:
                    yield f"<{child.tag} {name}> of a {kind} joint", child.line
