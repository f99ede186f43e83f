"""The physics on a USD stage that the engine does not have. Each kind is refused with the prim's path."""

import math
import re

import numpy as np
from pxr import UsdGeom

from .bodies import Body
from .joints import JOINT_TYPES
from .prims import Prim

_SOFT_OR_GEARED = "Deformable|Particle|Cloth|Attachment|Vehicle|Tendon|Mimic|CharacterController|Trigger|Force"
_REFUSED_SCHEMA = re.compile(rf"(Physx|OmniPhysics|Physics)\w*({_SOFT_OR_GEARED})")

# Attributes that must be zero or -inf (PhysX's "not given"), with what they stand for.
_MUST_BE_ZERO = {
    "physics:velocity": "an initial velocity (set it with set_dofs_velocity)",
    "physics:angularVelocity": "an initial velocity (set it with set_dofs_velocity)",
    "state:angular:physics:velocity": "an initial velocity (set it with set_dofs_velocity)",
    "state:linear:physics:velocity": "an initial velocity (set it with set_dofs_velocity)",
    "physxRigidBody:linearDamping": "drag",
    "physxRigidBody:lockedPosAxis": "a locked axis",
    "physxRigidBody:lockedRotAxis": "a locked axis",
    "physxSurfaceVelocity:surfaceVelocity": "a moving surface",
    "physxSurfaceVelocity:surfaceAngularVelocity": "a moving surface",
    "physxCollision:restOffset": "a gap at rest",
    "physxJoint:jointFriction": "joint friction in proportion to the load (see set_dofs_frictionloss)",
    "physxMaterial:compliantContactAccelerationSpring": "a contact spring that scales with mass",
}
_PHYSX_ANGULAR_DAMPING = 0.05  # PhysX's default, there to steady its solver, and written into many files


def refuse_unsupported(prims: list[Prim], owners: dict[str, Body]) -> None:
    instancers = tuple(f"{prim.path}/" for prim in prims if prim.type == "PointInstancer")
    for prim in prims:
        _check_kind(prim)
        _check_attributes(prim)
        if is_joint(prim):
            _check_joint(prim)
        if prim.path in owners and prim.path.startswith(instancers):
            prim.refuse("physics inside a PointInstancer")
        if prim.path in owners and owners[prim.path].is_static and _is_animated(prim):
            prim.refuse("an animated transform")


def is_joint(prim: Prim) -> bool:
    is_of_physics = prim.type.startswith(("Physics", "Physx")) and prim.type.endswith("Joint")
    return is_of_physics and bool(prim.value("physics:jointEnabled", True))


def _check_kind(prim: Prim) -> None:
    for schema in (prim.type, *prim.schemas):
        if _REFUSED_SCHEMA.match(schema):
            prim.refuse(f"the schema {schema}")
    if prim.targets("physics:filteredGroups") or prim.value("physics:invertFilteredGroups"):
        prim.refuse("a filter between collision groups")


def _check_attributes(prim: Prim) -> None:
    for name, feature in _MUST_BE_ZERO.items():
        if prim.is_authored(name) and np.nan_to_num(prim.array(name, (-1,), unbounded=True), neginf=0).any():
            prim.refuse(f"{feature} in {name}")
    if prim.number("physxRigidBody:angularDamping") > _PHYSX_ANGULAR_DAMPING * 1.001:
        prim.refuse("drag in physxRigidBody:angularDamping")


def _check_joint(prim: Prim) -> None:
    if prim.type not in JOINT_TYPES:
        prim.refuse(f"the type {prim.type} (the types are {', '.join(JOINT_TYPES)})")
    for name in ("physics:breakForce", "physics:breakTorque"):
        if prim.number(name, math.inf, unbounded=True) < math.inf:
            prim.refuse(f"a breaking point in {name}")
    if prim.value("physics:collisionEnabled"):
        prim.refuse("contact between its two bodies in physics:collisionEnabled")
    if prim.type == "PhysicsSphericalJoint":
        has_cone = any(prim.number(f"physics:coneAngle{side}Limit", -1, unbounded=True) >= 0 for side in (0, 1))
        if has_cone or any(schema.startswith("PhysicsDriveAPI") for schema in prim.schemas):
            prim.refuse("a limit or drive on a spherical joint")


def _is_animated(prim: Prim) -> bool:
    frames = [UsdGeom.Xformable(above.usd) for above in prim.lineage()]
    return any(frame and frame.TransformMightBeTimeVarying() for frame in frames)
