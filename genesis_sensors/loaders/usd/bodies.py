"""A USD stage's rigid bodies and static colliders, each as a link that is posed in the world."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from pxr import UsdGeom

from ...errors import FileFormatError, warn
from ...model.inertia import combined, geoms_inertial
from ...model.pose import Pose
from ...model.records import Geom, Link, Visual
from ...morphs import USD
from ..mesh.colliders import ColliderMaker
from ..parts import Rgba, listing, rgba
from .mass import MASS_ATTRIBUTES, body_inertial
from .prims import START, Prim, in_frame, rigid_part
from .shapes import SHAPE_TYPES, collision_shapes, read_shape
from .surfaces import SurfaceReader

DEFAULT_DENSITY = 1000.0  # kg/m3, as UsdPhysics prescribes

_GROUPING_TYPES = ("Xform", "Scope", "")


@dataclass(eq=False)
class Body:
    """A rigid body or a static collider, with the geometric prims that belong to it."""

    prim: Prim
    is_static: bool
    parts: list[Prim] = field(default_factory=list)

    @property
    def colliders(self) -> list[Prim]:
        return list(filter(is_collider, self.parts))


def find_bodies(prims: list[Prim]) -> dict[str, Body]:
    """For each prim that belongs to a body, by its path, that body. Parents come before their children."""
    owners: dict[str, Body] = {}
    for prim in prims:
        owner = owners.get(prim.path.rpartition("/")[0])
        if "PhysicsRigidBodyAPI" in prim.schemas:
            is_kinematic = prim.value("physics:kinematicEnabled")
            if _is_enabled_body(prim) or owner is None or not _is_enabled_body(owner.prim):
                owner = Body(prim, is_static=bool(is_kinematic) or not _is_enabled_body(prim))
        elif is_collider(prim) and (owner is None or "PhysicsRigidBodyAPI" not in owner.prim.schemas):
            owner = Body(prim, is_static=True)
        if owner is not None:
            owners[prim.path] = owner
            owner.parts.append(prim)
    return owners


def _is_enabled_body(prim: Prim) -> bool:
    return "PhysicsRigidBodyAPI" in prim.schemas and bool(prim.value("physics:rigidBodyEnabled", True))


def _asks_to_collide(prim: Prim) -> bool:
    return "PhysicsCollisionAPI" in prim.schemas and bool(prim.value("physics:collisionEnabled", True))


def is_collider(prim: Prim) -> bool:
    return _asks_to_collide(prim) and prim.type not in _GROUPING_TYPES


def warn_of_shapeless_colliders(prims: list[Prim]) -> None:
    """PhysicsCollisionAPI does not pass from a group to its shapes. Nothing is lost if each has its own."""
    paths = []
    for prim in prims:
        if _asks_to_collide(prim) and prim.type in _GROUPING_TYPES:
            shapes = [below for below in prim.subtree() if below.type in SHAPE_TYPES]
            if not shapes or any("PhysicsCollisionAPI" not in shape.schemas for shape in shapes):
                paths.append(prim.path)
    if paths:
        warn(
            f"{prims[0].reader.source}: PhysicsCollisionAPI has no effect on {listing(paths)}, which are not shapes. "
            "Apply it to each shape below them that should collide."
        )


class BodyReader:
    """Turns the bodies of one stage into links."""

    def __init__(self, morph: USD, density: float | None) -> None:
        self._morph, self._density = morph, density or DEFAULT_DENSITY
        self._collider_maker = ColliderMaker(morph)
        self._surfaces = SurfaceReader()

    def read(self, body: Body) -> Link:
        prim = body.prim
        frame = rigid_part(prim.to_world())
        colliders = {part: self._geoms(part, frame, body.is_static) for part in body.colliders}
        geoms = [geom for pieces in colliders.values() for geom in pieces]
        visuals = list(_visuals(body, frame)) if self._morph.visualization else []
        if self._morph.recompute_inertia and colliders:
            for part in body.parts:
                part.use(*MASS_ATTRIBUTES)
            inertial = combined(geoms_inertial(pieces, self._density) for pieces in colliders.values())
        else:
            inertial = body_inertial(prim, colliders, frame, self._density, body.is_static)
        return Link(
            prim.name,
            pose=frame,
            inertial=inertial,
            geoms=geoms,
            visuals=visuals or [Visual(geom.shape, geom.pose) for geom in geoms],
            has_weight=not prim.value("physxRigidBody:disableGravity"),
            path=prim.path,
            report_threshold=_report_threshold(prim),
        )

    def _geoms(self, collider: Prim, frame: Pose, is_static: bool) -> list[Geom]:
        material, mixing = self._surfaces.read(collider)
        pieces = collision_shapes(collider, in_frame(frame, collider.to_world()), self._collider_maker, is_static)
        return [Geom(shape, pose, collider.path, material, mixing=mixing, path=collider.path) for shape, pose in pieces]


def _report_threshold(prim: Prim) -> float | None:
    if "PhysxContactReportAPI" not in prim.schemas:
        return None
    return prim.amount("physxContactReport:threshold") * prim.reader.mass * prim.reader.length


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
