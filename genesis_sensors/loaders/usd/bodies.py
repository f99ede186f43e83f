"""A USD stage's rigid bodies and static colliders, each as a link that is posed in the world."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from pxr import UsdGeom, UsdShade

from ...errors import FileFormatError, warn
from ...materials import ContactMaterial
from ...model.inertia import combined, geoms_inertial, with_mass
from ...model.pose import Pose
from ...model.records import Geom, Inertial, Link, Visual
from ...morphs import USD
from ..mesh.colliders import ColliderMaker
from ..parts import Rgba, rgba
from .prims import START, Prim, in_frame, rigid_part, unscaled
from .shapes import SHAPE_TYPES, collision_shapes, read_shape

DEFAULT_DENSITY = 1000.0

# What the USD physics schema prescribes for a body with no collider: one unit of mass, in a small ball.
_BARE_RADIUS = 0.1


@dataclass(eq=False)
class Body:
    """A rigid body or a static collider, with the geometric prims that belong to it."""

    prim: Prim
    is_static: bool
    parts: list[Prim] = field(default_factory=list)


def find_bodies(prims: list[Prim]) -> dict[str, Body]:
    """For each prim that belongs to a body, by its path, that body. Parents come before their children."""
    owners: dict[str, Body] = {}
    for prim in prims:
        owner = owners.get(prim.path.rpartition("/")[0])
        if "PhysicsRigidBodyAPI" in prim.schemas:
            is_simulated = prim.value("physics:rigidBodyEnabled", True) and not prim.value("physics:kinematicEnabled")
            owner = Body(prim, is_static=not is_simulated)
        elif is_collider(prim) and (owner is None or "PhysicsRigidBodyAPI" not in owner.prim.schemas):
            owner = Body(prim, is_static=True)
        if owner is not None:
            owners[prim.path] = owner
            owner.parts.append(prim)
    return owners


def is_collider(prim: Prim) -> bool:
    return "PhysicsCollisionAPI" in prim.schemas and bool(prim.value("physics:collisionEnabled", True))


class BodyReader:
    """Turns the bodies of one stage into links, reading each physics material once."""

    def __init__(self, morph: USD, density: float | None) -> None:
        self._morph, self._density = morph, density or DEFAULT_DENSITY
        self._collider_maker = ColliderMaker(morph)
        self._surfaces: dict[str, ContactMaterial | None] = {}

    def read(self, body: Body) -> Link:
        prim = body.prim
        frame = rigid_part(prim.to_world())
        colliders = {part: self._geoms(part, frame, body.is_static) for part in body.parts if is_collider(part)}
        geoms = [geom for pieces in colliders.values() for geom in pieces]
        visuals = list(_visuals(body, frame)) if self._morph.visualization else []
        return Link(
            prim.name,
            pose=frame,
            inertial=self._inertial(body, colliders, frame),
            geoms=geoms,
            visuals=visuals or [Visual(geom.shape, geom.pose) for geom in geoms],
            has_weight=not prim.value("physxRigidBody:disableGravity"),
            path=prim.path,
            report_threshold=_report_threshold(prim),
        )

    def _geoms(self, collider: Prim, frame: Pose, is_static: bool) -> list[Geom]:
        material = _bound_material(collider)
        if material is not None and material.path not in self._surfaces:
            self._surfaces[material.path] = _surface(material)
        surface = None if material is None else self._surfaces[material.path]
        pieces = collision_shapes(collider, in_frame(frame, collider.to_world()), self._collider_maker, is_static)
        return [Geom(shape, pose, collider.path, surface) for shape, pose in pieces]

    def _inertial(self, body: Body, colliders: dict[Prim, list[Geom]], frame: Pose) -> Inertial:
        if self._morph.recompute_inertia and colliders:
            return combined(geoms_inertial(geoms, self._density) for geoms in colliders.values())
        parts = []
        for collider, geoms in colliders.items():
            densities = (_density(prim) for prim in (collider, body.prim, _bound_material(collider)) if prim)
            solid = geoms_inertial(geoms, next(filter(None, densities), self._density))
            parts.append(solid if collider is body.prim else _as_authored(solid, collider, frame))
        if not parts and not body.is_static:
            unit = body.prim.reader.mass
            parts = [Inertial(unit, np.zeros(3), 0.4 * unit * _BARE_RADIUS**2 * np.eye(3))]
        return _as_authored(combined(parts), body.prim, frame)


def _density(prim: Prim) -> float:
    return prim.amount("physics:density") * prim.reader.mass / prim.reader.length**3


def _as_authored(inertial: Inertial, prim: Prim, frame: Pose) -> Inertial:
    """Mass properties with whatever the prim's MassAPI gives in their place. Its defaults stand for "not given"."""
    units, mass = prim.reader, prim.amount("physics:mass") * prim.reader.mass
    if mass:
        inertial = with_mass(inertial, mass) if inertial.mass else replace(inertial, mass=mass)
    matrix = in_frame(frame, prim.to_world())
    com = prim.array("physics:centerOfMass", (3,), -np.inf, unbounded=True)
    if np.isfinite(com).all():
        inertial = replace(inertial, com=matrix[:3, :3] @ com + matrix[:3, 3])
    moments = prim.array("physics:diagonalInertia", (3,)) * units.mass * units.length**2
    if moments.any():
        axes = unscaled(matrix) @ prim.rotation("physics:principalAxes")
        inertial = replace(inertial, inertia=axes * moments @ axes.T)
    return inertial


def _report_threshold(prim: Prim) -> float | None:
    if "PhysxContactReportAPI" not in prim.schemas:
        return None
    return prim.amount("physxContactReport:threshold") * prim.reader.mass * prim.reader.length


def _bound_material(collider: Prim) -> Prim | None:
    material, _ = UsdShade.MaterialBindingAPI(collider.usd).ComputeBoundMaterial("physics")
    return Prim(material.GetPrim(), collider.reader) if material else None


def _surface(material: Prim) -> ContactMaterial | None:
    options: dict[str, Any] = {}
    kinds = [name for name in ("physics:dynamicFriction", "physics:staticFriction") if material.is_authored(name)]
    frictions = [material.amount(name) for name in kinds]
    if frictions:
        options["friction"] = frictions[0]
    if len(set(frictions)) > 1:
        warn(f"{material.place}: there is one friction coefficient, so the dynamic {frictions[0]:g} holds at rest too.")
    if material.is_authored("physics:restitution"):
        options["restitution"] = material.amount("physics:restitution")
        if options["restitution"] > 1:
            material.reject(f"has physics:restitution = {options['restitution']:g}; give 0 to 1")
    if material.amount("physxMaterial:compliantContactStiffness"):
        for name in ("stiffness", "damping"):
            options[name] = material.amount(f"physxMaterial:compliantContact{name.title()}") * material.reader.mass
    return ContactMaterial(**options) if options else None


def _is_drawn(prim: Prim) -> bool:
    if prim.type not in SHAPE_TYPES:
        return False
    imageable = UsdGeom.Imageable(prim.usd)
    return imageable.ComputeVisibility(START) != "invisible" and imageable.ComputePurpose() in ("default", "render")


def _visuals(body: Body, frame: Pose) -> Iterator[Visual]:
    for prim in filter(_is_drawn, body.parts):
        try:
            yield Visual(*read_shape(prim, in_frame(frame, prim.to_world())), _color(prim))
        except FileFormatError as error:
            warn(f"{error} It is not drawn.")


def _color(prim: Prim) -> Rgba | None:
    colors, opacities = prim.array("primvars:displayColor", (-1, 3)), prim.array("primvars:displayOpacity", (-1,))
    return rgba([*colors.mean(axis=0), opacities.mean() if len(opacities) else 1]) if len(colors) else None
