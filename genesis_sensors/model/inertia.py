"""Mass properties: of shapes, of bodies joined together, and of links whose file gives impossible ones."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from .pose import Array, Pose
from .records import Geom, Inertial
from .shapes import GROUNDS, GeomType, Shape

# Files round their figures, so a thin plate or rod may break the triangle inequality by this share.
_ROUNDING = 1e-3


def shape_inertial(shape: Shape, density: float) -> Inertial:
    """A solid shape of even density, in its own frame. Planes, terrains and sheets have no mass."""
    if shape.type in GROUNDS or (shape.is_exact and not shape.is_solid):
        return Inertial()
    if shape.vertices is not None and shape.faces is not None:
        return mesh_inertial(shape.vertices, shape.faces, density)
    volume, mean_squares = _volume_and_mean_squares(shape)
    mass = float(density * volume)
    return Inertial(mass, np.zeros(3), _from_second_moment(mass * np.diag(mean_squares)))


def _volume_and_mean_squares(shape: Shape) -> tuple[float, Array]:
    """A primitive's volume, and the means of x^2, y^2 and z^2 over it."""
    half = shape.half_size
    if shape.type == GeomType.BOX:
        return 8 * half.prod(), half**2 / 3
    if shape.type == GeomType.CYLINDER:
        return 2 * math.pi * half.prod(), half**2 / [4, 4, 3]
    if shape.type != GeomType.CAPSULE:
        return 4 / 3 * math.pi * half.prod(), half**2 / 5
    radius, half_length = half[0], half[2] - half[0]
    tube, caps = 2 * math.pi * radius**2 * half_length, 4 / 3 * math.pi * radius**3
    across = tube * radius**2 / 4 + caps * radius**2 / 5
    along = tube * half_length**2 / 3 + caps * (half_length**2 + 3 / 4 * half_length * radius + radius**2 / 5)
    return tube + caps, np.array([across, across, along]) / (tube + caps)


def mesh_inertial(vertices: Array, faces: NDArray[np.int32], density: float) -> Inertial:
    """The solid inside a closed mesh of either winding, summed over the tetrahedra from its middle to each face."""
    middle = vertices.mean(axis=0)
    corners = (vertices - middle)[faces]
    volumes = np.linalg.det(corners) / 6
    if volumes.sum() == 0:
        return Inertial()
    masses = density * volumes * np.sign(volumes.sum())
    mass, sums = float(masses.sum()), corners.sum(axis=1)
    com = masses @ sums / (4 * mass)
    moment = (np.einsum("t,tci,tcj->ij", masses, corners, corners) + (masses * sums.T) @ sums) / 20
    return Inertial(mass, middle + com, _from_second_moment(moment - mass * np.outer(com, com)))


def geoms_inertial(geoms: Iterable[Geom], density: float) -> Inertial:
    """The geoms as one body of even density (kg/m3), in their link's frame. Where they overlap, each counts."""
    return combined(moved(shape_inertial(geom.shape, density), geom.pose) for geom in geoms)


def moved(inertial: Inertial, pose: Pose) -> Inertial:
    """Mass properties given in the frame `pose`, in that frame's parent."""
    rotation = pose.rotation
    return Inertial(inertial.mass, pose.apply(inertial.com), rotation @ inertial.inertia @ rotation.T)


def combined(inertials: Iterable[Inertial]) -> Inertial:
    """The one body that several make, all given in one frame."""
    parts = list(inertials)
    mass = float(sum(part.mass for part in parts))
    com = sum((part.mass / mass * part.com for part in parts if part.mass > 0), np.zeros(3))
    return Inertial(mass, com, sum((inertia_about(part, com) for part in parts), np.zeros((3, 3))))


def inertia_about(inertial: Inertial, point: Array) -> Array:
    """The inertia (3, 3) about a point, by the parallel-axis theorem."""
    lever = inertial.com - point
    return inertial.inertia + _from_second_moment(inertial.mass * np.outer(lever, lever))


def with_mass(inertial: Inertial, mass: float) -> Inertial:
    """The same body, made denser or lighter."""
    return Inertial(mass, inertial.com, inertial.inertia * (mass / inertial.mass))


def repaired(inertial: Inertial, geoms: list[Geom]) -> Inertial | None:
    """A possible inertia in place of an impossible one, or None if it needs no repair. The mass stays."""
    if not inertial.inertia.any():
        solid = geoms_inertial(geoms, 1.0)
        if inertial.mass == 0 or solid.mass == 0:
            return None  # a bare frame or a point mass
        return Inertial(inertial.mass, inertial.com, with_mass(solid, inertial.mass).inertia)
    # An inertia is possible exactly when the second moment of its mass is nowhere negative.
    moments, axes = np.linalg.eigh(np.trace(inertial.inertia) / 2 * np.eye(3) - inertial.inertia)
    least = _ROUNDING * np.abs(moments).max()
    if moments[0] >= -least and moments[0] + moments[1] >= -1e-9 * least:
        return None
    return Inertial(inertial.mass, inertial.com, _from_second_moment(axes * np.maximum(moments, least) @ axes.T))


def _from_second_moment(moment: Array) -> Array:
    """The inertia tensor of a body whose integral of r r' dm is `moment`."""
    return np.trace(moment) * np.eye(3) - moment
