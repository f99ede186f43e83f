"""A USD collider's contact material, and the rules by which it meets others."""

from dataclasses import replace
from typing import Any

from pxr import UsdShade

from ...errors import warn
from ...materials import ContactMaterial
from ...model.records import Mix, Mixing
from .prims import Prim

_MODES = {"average": Mix.AVERAGE, "min": Mix.MIN, "multiply": Mix.PRODUCT, "max": Mix.MAX}
_MUJOCO_TORSIONAL, _MUJOCO_ROLLING = 0.005, 0.0001  # its defaults, in metres


class SurfaceReader:
    """Reads each physics material of a stage once."""

    def __init__(self) -> None:
        self._materials: dict[str, ContactMaterial] = {}

    def read(self, collider: Prim) -> tuple[ContactMaterial | None, Mixing | None]:
        material = physics_material(collider)
        _warn_of_face_materials(collider, material)
        mixing = _mujoco_mixing(collider)
        if material is None:
            return None, mixing
        if material.path not in self._materials:
            self._materials[material.path] = _contact_material(material)
        return self._materials[material.path], _with_material(mixing or Mixing(), material, collider)


def physics_material(collider: Prim) -> Prim | None:
    bound, _ = UsdShade.MaterialBindingAPI(collider.usd).ComputeBoundMaterial("physics")
    if not bound:
        return None
    material = Prim(bound.GetPrim(), collider.reader)
    material.use("physics:density")  # which also tells that it is bound
    return material if "PhysicsMaterialAPI" in material.schemas else None


def _warn_of_face_materials(collider: Prim, material: Prim | None) -> None:
    for child in collider.usd.GetChildren():
        subset = Prim(child, collider.reader)
        own = physics_material(subset) if subset.type == "GeomSubset" else None
        if own is not None and (material is None or own.path != material.path):
            warn(f"{subset.place} has a physics material of its own, but the collider's holds for all faces.")


def _contact_material(material: Prim) -> ContactMaterial:
    friction, restitution = material.amount("physics:dynamicFriction"), material.amount("physics:restitution")
    if material.is_authored("physics:staticFriction") and material.amount("physics:staticFriction") != friction:
        warn(f"{material.place}: there is one friction coefficient, so the dynamic {friction:g} holds at rest too.")
    if restitution > 1:
        material.reject(f"has physics:restitution = {restitution:g}; give 0 to 1")
    spring: dict[str, Any] = {
        name: material.amount(f"physxMaterial:compliantContact{name.title()}") * material.reader.mass
        for name in ("stiffness", "damping")
    }
    return ContactMaterial(friction=friction, restitution=restitution, **(spring if spring["stiffness"] else {}))


def _mujoco_mixing(collider: Prim) -> Mixing | None:
    if not collider.is_authored("mjc:condim") and not collider.is_authored("mjc:priority"):
        return None
    condim, priority = collider.number("mjc:condim", 3), collider.number("mjc:priority")
    if condim not in (1, 3, 4, 6):
        collider.reject(f"has mjc:condim = {condim:g}; give 1, 3, 4 or 6")
    if not priority.is_integer() or abs(priority) >= 2**31:
        collider.reject(f"has mjc:priority = {priority:g}; give a 32-bit integer")
    return Mixing(priority=int(priority), condim=int(condim), torsional=_MUJOCO_TORSIONAL, rolling=_MUJOCO_ROLLING)


def _with_material(mixing: Mixing, material: Prim, collider: Prim) -> Mixing:
    friction, restitution = (
        _MODES[material.choice(f"physxMaterial:{name}CombineMode", tuple(_MODES))]
        for name in ("friction", "restitution")
    )
    mixing = replace(mixing, friction=friction, restitution=restitution)
    length = material.reader.length
    for kind, condim in (("torsional", 4), ("rolling", 6)):
        newton_name = f"newton:{kind}Friction"
        radius = material.first_amount({newton_name: length, f"mjc:{kind}friction": length})
        changes: dict[str, Any] = {} if radius is None else {kind: radius}
        # MuJoCo's coefficients wait for a condim that includes them. Newton's always act.
        if material.amount(newton_name) and not collider.is_authored("mjc:condim"):
            changes["condim"] = condim
        mixing = replace(mixing, **changes)
    return mixing
