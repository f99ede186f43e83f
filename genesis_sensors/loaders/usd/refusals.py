"""The physics on a USD stage that the engine does not have. Each kind is refused with the prim's path."""

import math
import re
from collections.abc import Iterable
from itertools import takewhile

import numpy as np
from pxr import UsdGeom

from ...errors import warn
from .axes import JOINT_TYPES
from .bodies import Body, is_collider
from .prims import Prim

_SOFT_OR_GEARED = "Deformable|Particle|Cloth|Attachment|Vehicle|Tendon|CharacterController|Trigger|Force"
_REFUSED_SCHEMA = re.compile(rf"(Physx|OmniPhysics|Physics)\w*({_SOFT_OR_GEARED})")

# Attributes that must be zero or -inf (PhysX's "not given"), with what they stand for.
_MUST_BE_ZERO = {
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
        if prim.path in owners:
            _check_animation(prim, owners[prim.path])


def is_joint(prim: Prim) -> bool:
    is_of_physics = prim.type.startswith(("Physics", "Physx")) and prim.type.endswith("Joint")
    return is_of_physics and bool(prim.value("physics:jointEnabled", True))


def _check_kind(prim: Prim) -> None:
    for schema in (prim.type, *prim.schemas):
        if _REFUSED_SCHEMA.match(schema):
            prim.refuse(f"the schema {schema}")
    for prototype in prim.targets("prototypes") if prim.type == "PointInstancer" else []:
        for part in prototype.subtree():
            if {"PhysicsRigidBodyAPI", "PhysicsCollisionAPI"} & set(part.schemas):
                part.refuse("physics inside a PointInstancer")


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


def _check_animation(prim: Prim, body: Body) -> None:
    """The simulation takes over a dynamic body's own transform, but not those of the colliders in it."""
    if body.is_static:
        if _is_animated(prim.lineage()):
            prim.refuse("an animated transform")
    elif is_collider(prim) and _is_animated(takewhile(lambda above: above.path != body.prim.path, prim.lineage())):
        warn(f"{prim.place} has an animated transform within its body; it stays at the first sample.")


def _is_animated(prims: Iterable[Prim]) -> bool:
    frames = [UsdGeom.Xformable(prim.usd) for prim in prims]
    return any(frame and frame.TransformMightBeTimeVarying() for frame in frames)
