"""A USD body's mass, centre of mass and inertia, by the rules of UsdPhysics' ComputeMassProperties."""

from dataclasses import replace
from itertools import permutations

import numpy as np

from ...model.inertia import combined, geoms_inertial, inertia_about, with_mass
from ...model.pose import Array, Pose
from ...model.records import Geom, Inertial
from .prims import Prim, in_frame, unscaled
from .surfaces import physics_material

MASS_ATTRIBUTES = (
    *(f"physics:{name}" for name in ("mass", "density", "centerOfMass", "diagonalInertia", "principalAxes")),
    "newton:inertia",
)

# What the USD physics schema prescribes for a body with no collider: one unit of mass, in a small ball.
_BARE_RADIUS = 0.1


def body_inertial(
    body: Prim, colliders: dict[Prim, list[Geom]], frame: Pose, density: float, is_static: bool
) -> Inertial:
    """In the body's `frame`. `density` (kg/m3) holds where the stage gives none."""
    own_density = _density(body, "PhysicsMassAPI")
    parts = []
    for collider, geoms in colliders.items():
        of_material = _density(physics_material(collider), "PhysicsMaterialAPI")
        solid = geoms_inertial(geoms, _density(collider, "PhysicsMassAPI") or own_density or of_material or density)
        parts.append(_as_authored(solid, collider, frame))
    if not parts and not is_static:
        com = _center(body, frame) if "PhysicsMassAPI" in body.schemas else None
        ball = 0.4 * body.reader.mass * _BARE_RADIUS**2 * np.eye(3)
        parts = [Inertial(body.reader.mass, np.zeros(3) if com is None else com, ball)]
    return _on_authored_axes(_as_authored(combined(parts), body, frame), body, frame)


def _density(prim: Prim | None, schema: str) -> float:
    if prim is None or schema not in prim.schemas:
        return 0.0
    return prim.amount("physics:density") * prim.reader.mass / prim.reader.length**3


def _as_authored(inertial: Inertial, prim: Prim, frame: Pose) -> Inertial:
    """Mass properties with whatever the prim's MassAPI gives in their place. Its defaults stand for "not given"."""
    if "PhysicsMassAPI" not in prim.schemas:
        return inertial
    if mass := prim.amount("physics:mass") * prim.reader.mass:
        inertial = with_mass(inertial, mass) if inertial.mass else replace(inertial, mass=mass)
    if (com := _center(prim, frame)) is not None:
        # Without shapes that have a volume there is no inertia to move.
        inertia = inertia_about(inertial, com) if inertial.inertia.any() else inertial.inertia
        inertial = Inertial(inertial.mass, com, inertia)
    tensor = _tensor(prim)
    if not tensor.any():
        return inertial
    axes = unscaled(in_frame(frame, prim.to_world()))
    return replace(inertial, inertia=axes @ tensor @ axes.T * prim.reader.mass * prim.reader.length**2)


def _center(prim: Prim, frame: Pose) -> Array | None:
    com = prim.array("physics:centerOfMass", (3,), -np.inf, unbounded=True)
    return in_frame(frame, prim.to_world())[:3] @ [*com, 1] if np.isfinite(com).all() else None


def _tensor(prim: Prim) -> Array:
    """The authored inertia (3, 3) in the prim's axes and the stage's units, or zeros."""
    axes, moments = prim.rotation("physics:principalAxes"), prim.array("physics:diagonalInertia", (3,))
    if len(prim.array("newton:inertia", (-1,))):
        return prim.array("newton:inertia", (6,))[np.array([[0, 3, 4], [3, 1, 5], [4, 5, 2]])]
    return axes * moments @ axes.T


def _on_authored_axes(inertial: Inertial, body: Prim, frame: Pose) -> Inertial:
    """Principal axes that come without moments take the computed ones, each from the nearest computed axis."""
    if "PhysicsMassAPI" not in body.schemas or _tensor(body).any():
        return inertial
    if not body.array("physics:principalAxes", (4,)).any() or not np.isfinite(inertial.inertia).all():
        return inertial
    moments, computed = np.linalg.eigh(inertial.inertia)
    order = max(permutations(range(3)), key=lambda order: np.abs(computed[:, order]).trace())
    axes = unscaled(in_frame(frame, body.to_world())) @ body.rotation("physics:principalAxes")
    return replace(inertial, inertia=axes * moments[list(order)] @ axes.T)
