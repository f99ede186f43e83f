"""The motions that a USD joint leaves free, with their limits, drives and friction, in the joint's own frame."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...errors import warn
from ...model.pose import Array
from ...model.records import Joint, JointType
from ..parts import UNLIMITED
from .prims import Prim

JOINT_TYPES = (
    "PhysicsFixedJoint",
    "PhysicsRevoluteJoint",
    "PhysicsPrismaticJoint",
    "PhysicsSphericalJoint",
    "PhysicsJoint",
)

DEGREE = math.pi / 180

_SLIDES, _TURNS = ("transX", "transY", "transZ"), ("rotX", "rotY", "rotZ")


@dataclass(frozen=True, eq=False)
class Axis:
    """A slide, hinge or ball of a joint prim. `name` is the one under which schemas are applied to it.

    `joint.start` is the authored state, if any. `unit` turns the stage's coordinate into radians or metres.
    """

    name: str
    joint: Joint
    unit: float
    has_armature: bool


def read_axes(prim: Prim, mujoco_angle: float) -> list[Axis]:
    """In the order in which they lead from body 0 to body 1. `mujoco_angle` is the unit of mjc: angles."""
    if prim.type == "PhysicsFixedJoint":
        prim.use("physics:axis")
        return []
    if prim.type == "PhysicsJoint":
        axes = _d6_axes(prim, mujoco_angle)
        for axis in axes if len(axes) > 1 else ():
            axis.joint.name = f"{prim.name}_{axis.name}"
        return axes
    direction = np.eye(3)["XYZ".index(prim.choice("physics:axis", ("X", "Y", "Z")))]
    if prim.type == "PhysicsSphericalJoint":
        return [_spherical_axis(prim, direction, mujoco_angle)]
    lower = prim.number("physics:lowerLimit", -math.inf, unbounded=True)
    upper = prim.number("physics:upperLimit", math.inf, unbounded=True)
    if lower > upper:
        prim.reject(f"has physics:lowerLimit = {lower:g} above physics:upperLimit = {upper:g}")
    name = "angular" if prim.type == "PhysicsRevoluteJoint" else "linear"
    return [_read_axis(prim, name, direction, (lower, upper), mujoco_angle)]


def is_plain(joint: Joint) -> bool:
    """Whether nothing limits, drives or resists it."""
    return _settings(joint) == _settings(Joint("", joint.type)) and not joint.start


def _d6_axes(prim: Prim, mujoco_angle: float) -> list[Axis]:
    low, high = _d6_limit(prim, "distance")
    if low > 0 or high < math.inf:
        prim.refuse("a limit on the distance between its bodies")
    axes = []
    for name, direction in zip(_SLIDES + _TURNS, [*np.eye(3)] * 2):
        low, high = _d6_limit(prim, name)
        axis = _read_axis(prim, name, direction, (low, high), mujoco_angle)
        if low <= high and (low, high) != (0, 0):
            axes.append(axis)
    hinges = [axis for axis in axes if axis.name in _TURNS]
    if len(hinges) < 3:
        return axes
    if _amount_to_a_ball(hinges):
        return [*axes[:-3], _ball(hinges)]
    if max(map(abs, hinges[1].joint.limit)) >= math.pi / 2:
        warn(f"{prim.place} became hinges about x, y and z, which lose a motion where rotY reaches 90 degrees.")
    return axes


def _d6_limit(prim: Prim, name: str) -> tuple[float, float]:
    """A lower limit above the upper one locks the axis."""
    if f"PhysicsLimitAPI:{name}" not in prim.schemas:
        return UNLIMITED
    low = prim.number(f"limit:{name}:physics:low", -math.inf, unbounded=True)
    return low, prim.number(f"limit:{name}:physics:high", math.inf, unbounded=True)


def _spherical_axis(prim: Prim, direction: Array, mujoco_angle: float) -> Axis:
    names = ["angular"] * 3 if "PhysicsDriveAPI:angular" in prim.schemas else _TURNS
    hinges = [_read_axis(prim, name, turn, UNLIMITED, mujoco_angle) for name, turn in zip(names, np.eye(3))]
    if not _amount_to_a_ball(hinges):
        if any(hinge.joint.drive_target for hinge in hinges):
            prim.refuse("a drive that differs between its axes, or a target or state other than 0")
        warn(f"{prim.place}: a ball has one armature, friction and damping, so rotX's hold; its state is not read.")
    ball = _ball(hinges)
    ball.joint.axis, ball.joint.max_swing = direction, _cone(prim)
    return ball


def _cone(prim: Prim) -> float:
    """A negative angle is no limit."""
    angles = [prim.number(f"physics:coneAngle{side}Limit", -1, unbounded=True) for side in (0, 1)]
    first, second = (angle * DEGREE if 0 <= angle < 180 else math.inf for angle in angles)
    if not math.isclose(first, second, rel_tol=1e-5):
        prim.refuse("a limit that is no circular cone (physics:coneAngle0Limit and coneAngle1Limit differ)")
    return first


def _settings(joint: Joint) -> tuple[object, ...]:
    passive = joint.armature, joint.damping, joint.frictionloss, joint.stiffness
    return joint.limit, joint.max_swing, *passive, joint.kp, joint.kv, joint.force_range


def _amount_to_a_ball(hinges: list[Axis]) -> bool:
    joints = [hinge.joint for hinge in hinges]
    is_centered = not any(j.start or j.spring_rest or any(j.drive_target or ()) for j in joints)
    return is_centered and joints[0].limit == UNLIMITED and len(set(map(_settings, joints))) == 1


def _ball(hinges: list[Axis]) -> Axis:
    rates = tuple((hinge.joint.start_velocity or (0.0,))[0] for hinge in hinges)
    ball = replace(hinges[0].joint, type=JointType.SPHERICAL, start=None, spring_rest=0.0)
    ball.start_velocity = rates if any(rates) else None
    return Axis("rot", ball, DEGREE, has_armature=True)  # the morph's default is for hinges and slides


def _read_axis(prim: Prim, name: str, direction: Array, limit: tuple[float, float], mujoco_angle: float) -> Axis:
    """USD counts angles in degrees, in gains too. MuJoCo's gains are per radian."""
    length, mass = prim.reader.length, prim.reader.mass
    is_hinge = name in ("angular", *_TURNS)
    unit, inertia, effort = (DEGREE, mass * length**2, mass * length**2) if is_hinge else (length, mass, mass * length)
    kind = JointType.REVOLUTE if is_hinge else JointType.PRISMATIC
    joint = Joint(prim.name, kind, axis=direction, limit=(limit[0] * unit, limit[1] * unit))
    armatures = f"physxJointAxis:{name}:armature", "physxJoint:armature", "newton:armature", "mjc:armature"
    armature = prim.first_amount(dict.fromkeys(armatures, inertia))
    joint.armature = armature or 0.0
    _read_friction_and_damping(joint, prim, f"physxJointAxis:{name}", effort, effort / unit, inertia)
    joint.stiffness = prim.amount("mjc:stiffness") * inertia
    joint.spring_rest = (prim.number("mjc:springref") - prim.number("mjc:ref")) * (mujoco_angle if is_hinge else unit)
    _read_state(joint, prim, f"state:{name}:physics", unit)
    if f"PhysicsDriveAPI:{name}" in prim.schemas:
        _read_drive(joint, prim, f"drive:{name}:physics", unit, effort)
    _read_mujoco_range(joint, prim, effort)
    return Axis(name, joint, unit, has_armature=armature is not None)


def _read_friction_and_damping(
    joint: Joint, prim: Prim, physx: str, effort: float, gain: float, mujoco_gain: float
) -> None:
    frictions = f"{physx}:dynamicFrictionEffort", f"{physx}:staticFrictionEffort", "newton:friction", "mjc:frictionloss"
    dampings = {f"{physx}:viscousFrictionCoefficient": gain, "newton:damping": gain, "mjc:damping": mujoco_gain}
    joint.frictionloss = prim.first_amount(dict.fromkeys(frictions, effort)) or 0.0
    joint.damping = prim.first_amount(dampings) or 0.0


def _read_state(joint: Joint, prim: Prim, prefix: str, unit: float) -> None:
    if prim.is_authored(f"{prefix}:position"):
        joint.start = prim.number(f"{prefix}:position") * unit
    if rate := prim.number(f"{prefix}:velocity") * unit:
        joint.start_velocity = (rate,)


def _read_drive(joint: Joint, prim: Prim, prefix: str, unit: float, effort: float) -> None:
    joint.kp, joint.kv = (prim.amount(f"{prefix}:{name}") * effort / unit for name in ("stiffness", "damping"))
    limit = prim.amount(f"{prefix}:maxForce", math.inf, unbounded=True) * effort
    joint.force_range = (-limit, limit)
    if not joint.kp and not joint.kv:
        prim.use(f"{prefix}:type", f"{prefix}:targetPosition", f"{prefix}:targetVelocity")
        return
    if prim.choice(f"{prefix}:type", ("force", "acceleration")) == "acceleration":
        prim.refuse('a drive of the type "acceleration" (only "force" is)')
    joint.drive_target = prim.number(f"{prefix}:targetPosition") * unit, prim.number(f"{prefix}:targetVelocity") * unit


def _read_mujoco_range(joint: Joint, prim: Prim, effort: float) -> None:
    low, high = (prim.number(f"mjc:actuatorfrcrange:{end}", unbounded=True) * effort for end in ("min", "max"))
    if prim.choice("mjc:actuatorfrclimited", ("auto", "true", "false")) != "false" and (low or high):
        if low >= high:
            prim.reject("has an mjc:actuatorfrcrange:min that is not below its mjc:actuatorfrcrange:max")
        joint.force_range = max(low, joint.force_range[0]), min(high, joint.force_range[1])
    joint.compensates_within_range = bool(prim.value("mjc:actuatorgravcomp"))
