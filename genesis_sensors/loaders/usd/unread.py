"""One warning for all the physics on a stage that the loader did not read and that is not known to be harmless."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...errors import warn
from .axes import JOINT_TYPES
from .prims import START, Prim


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


_PHYSICS_SCHEMA = re.compile("Physics|Physx|OmniPhysics|Mjc|Newton")
_PHYSICS_PROPERTY = re.compile(r"(physics|physx\w*|omniphysics|mjc|newton|warpSim|(drive|limit|state):\w+:physics):")

# Schemas that do nothing but through their properties, which are checked one by one.
_KNOWN_SCHEMA = _any_of(
    *JOINT_TYPES,
    "Physics(Scene|CollisionGroup)",
    "Physics(RigidBody|Mass|Collision|MeshCollision|Material|FilteredPairs|ArticulationRoot|Limit|Drive|JointState)API",
    r"Physx(Scene|RigidBody|ContactReport|Material|Articulation|SurfaceVelocity|CookedData|Camera\w*)API",
    "Physx(Joint|JointAxis|Limit|MimicJoint|DrivePerformanceEnvelope)API",
    r"Physx(|Convex\w+|SphereFill|TriangleMesh\w*|SDFMesh)CollisionAPI",
    "Mjc(Scene|Site|Imageable|Collision|MeshCollision|Material|Joint|Equality(|Joint|Connect|Weld))API",
    r"Newton(\w*Scene|Site|ArticulationRoot|Joint|Mass|(|Mesh|SDF)Collision|Material|Mimic)API",
)

# The tuning of another solver, of its mesh cooking and of its displays.
_HARMLESS = _any_of(
    "physics:approximation",  # read wherever there is a mesh to approximate
    r"state:\w+:physics:appliedForce",
    r"physxScene:(?!invertCollisionGroupFilter|bounceThreshold|report)\w+",
    r"physx(RigidBody|Articulation):(\w+IterationCount|sleepThreshold|stabilizationThreshold)",
    r"physxRigidBody:(enable\w*CCD\w*|maxDepenetrationVelocity|cfmScale|contactSlopCoefficient|retainAccelerations)",
    r"physx(Convex\w+|SphereFill|TriangleMesh\w*|SDFMesh)Collision:\w+",
    r"physxCollision:contactOffset|physxCookedData:.+|physx\w*Camera:\w+|physxJoint:enableProjection",
    r"physxLimit:\w+:(contactDistance|bounceThreshold)|physxMaterial:improvePatchFriction",
    "physxSurfaceVelocity:surfaceVelocity(Enabled|LocalSpace)",  # a velocity other than 0 is refused
    r"mjc:option:(timestep|integrator|solver|cone|jacobian|impratio|\w*iterations|\w*tolerance|sdf_initpoints)",
    "mjc:flag:(warmstart|refsafe|eulerdamp|midphase|nativeccd|multiccd|island|energy|fwdinv|autoreset|sensor)",
    "mjc:(group|maxhullvert)",
    r"newton:(maxSolverIterations|timeStepsPerSecond|contactGap|maxHullVertices|sdf\w+|(xpbd|kamino|vbd):.+)",
)

# Properties that change nothing at the given value.
_NEUTRAL: dict[str, Any] = {
    "physics:(startsAsleep|(v|linearV|angularV)elocity|mass|density|diagonalInertia)": 0,
    r"physxScene:(invertCollisionGroupFilter|bounceThreshold|report\w+)": 0,
    "physxRigidBody:(enableGyroscopicForces|solveContact)|physxArticulation:articulationEnabled": 1,
    "physxCollision:(minT|t)orsionalPatchRadius|physxJoint:armature": 0,
    r"physxLimit:\w+:(stiffness|damping|restitution)|physxMimicJoint:\w+:(naturalFrequency|dampingRatio)": 0,
    r"physxDrivePerformanceEnvelope:\w+:(speedEffortGradient|velocityDependentResistance)": 0,
    "physxMaterial:dampingCombineMode": "average",
    "mjc:(margin|gap|shellinertia|springdamper|option:(wind|density|viscosity))": 0,
    "mjc:(solmix|torqueScale|flag:(constraint|equality|frictionloss|limit|contact|spring|damper|filterparent))": 1,
    "mjc:solref(|limit|friction)": (0.02, 1),
    "mjc:solimp(|limit|friction)": (0.9, 0.95, 0.001, 0.5, 2),
    "newton:(contactMargin|hydroelasticEnabled|jointsAddMobility)": 0,
    "newton:(limit(Stiffness|Damping)|contact(Stiffness|Damping|FrictionGain|Adhesion)|shellThickness)": -math.inf,
    "newton:massModel": "solid",
}

# Caps, in the stage's units, at or above which they only guard against a solver that diverges.
_LOOSE_FROM = {
    "physxRigidBody:maxLinearVelocity": 1000,
    r"physxRigidBody:maxAngularVelocity|physxJoint(|Axis:\w+):maxJointVelocity|newton:velocityLimit": 5729,  # 100 rad/s
    r"physxRigidBody:maxContactImpulse|physxDrivePerformanceEnvelope:\w+:maxActuatorVelocity": 1e12,
}


def warn_of_unread(prims: list[Prim]) -> None:
    """Call this last, when all that will be read has been."""
    has_one_scene = sum(prim.type == "PhysicsScene" for prim in prims) <= 1
    places: dict[str, list[str]] = {}
    for prim in filter(_takes_part, prims):
        if has_one_scene:
            prim.use("physics:simulationOwner")
        for name in _unread(prim):
            places.setdefault(name, []).append(prim.path)
    if places:
        entries = [
            f"{name} on {paths[0]}" + (f" and {len(paths) - 1} more" if paths[1:] else "")
            for name, paths in places.items()
        ]
        warn(f"{prims[0].reader.source}: these have no effect here: {'; '.join(entries)}.")


def _takes_part(prim: Prim) -> bool:
    if prim.type == "Material":
        return "physics:density" in prim.reader.used.get(prim.path, ())  # it is bound to a collider
    if "PhysicsCollisionAPI" in prim.schemas and "PhysicsRigidBodyAPI" not in prim.schemas:
        return bool(prim.value("physics:collisionEnabled", True))
    return not prim.type.endswith("Joint") or bool(prim.value("physics:jointEnabled", True))


def _unread(prim: Prim) -> Iterator[str]:
    unknown = [name for name in (prim.type, *prim.schemas) if _is_unknown(name)]
    yield from unknown
    if prim.type in unknown:
        return  # its type stands for its properties
    used = prim.reader.used.get(prim.path, set())
    for name in filter(_PHYSICS_PROPERTY.match, prim.usd.GetAuthoredPropertyNames()):
        attribute = prim.usd.GetAttribute(name)
        if _HARMLESS.fullmatch(name):
            continue
        if (prim.path, name) in prim.reader.overruled:
            yield f"{name} (another attribute gives a different value)"
        elif name not in used and _has_effect(prim, name):
            yield name
        elif attribute and attribute.ValueMightBeTimeVarying():
            yield f"the later time samples of {name}"


def _is_unknown(schema: str) -> bool:
    return bool(_PHYSICS_SCHEMA.match(schema)) and not _KNOWN_SCHEMA.fullmatch(schema.partition(":")[0])


def _has_effect(prim: Prim, name: str) -> bool:
    if relationship := prim.usd.GetRelationship(name):
        return bool(relationship.GetTargets())
    if not prim.is_authored(name):
        return False
    value = prim.usd.GetAttribute(name).Get(START)
    for pattern, neutral in _NEUTRAL.items():
        if re.fullmatch(pattern, name):
            return not _equals(value, neutral)
    is_number = isinstance(value, int | float)
    return not any(re.fullmatch(cap, name) and is_number and value >= least for cap, least in _LOOSE_FROM.items())


def _equals(value: Any, neutral: Any) -> bool:
    if isinstance(neutral, str):
        return isinstance(value, str) and value == neutral
    try:
        return bool(np.allclose(np.array(value, dtype=float), neutral, atol=0))
    except (TypeError, ValueError):
        return False
