"""Shapes, for collision and for looks."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .heightfield import corner_grid
from .pose import Array

_NO_WALLS = 1e14  # a slope; finite, as all of a model's figures are


class GeomType(IntEnum):
    """Kinds of shape, in the order that collision sorts a pair by."""

    SPHERE = 0
    CAPSULE = 1
    CYLINDER = 2
    ELLIPSOID = 3
    BOX = 4
    MESH = 5
    TERRAIN = 6
    PLANE = 7


TRIANGLE_MESH = len(GeomType)  # the collider type of an exact mesh
SURFACES = GeomType.TERRAIN, TRIANGLE_MESH  # these collide as triangles
GROUNDS = GeomType.PLANE, GeomType.TERRAIN  # these have no mass, and cannot move


@dataclass(frozen=True, eq=False)
class Shape:
    """A shape in its own frame. Capsules and cylinders lie along z; a plane is z = 0 and faces up.

    Attributes:
        half_size: Half the extents of the bounding box, which is centred on `center`. Zero for a plane.
        vertices, faces: A mesh's points (n, 3) and its triangles (m, 3), counter-clockwise from outside.
            A mesh that collides is convex, unless it `is_exact`: then it is fixed, and its triangles collide.
        is_solid: Whether a terrain or an exact mesh has an inside. A sheet or a room has none.
        heights: A terrain's grid (nx, ny), in metres. Entry [i, j] stands at x = i cell, y = j cell, and each cell
            is cut into two triangles along the line from [i, j] to [i + 1, j + 1].
        cell: The distance between a terrain's grid points (m).
        slope_threshold: A rise of a terrain that is steeper than this (m/m) is a vertical wall.
    """

    type: GeomType
    half_size: Array
    vertices: Array | None = None
    faces: NDArray[np.int32] | None = None
    heights: Array | None = None
    cell: float = 0.0
    slope_threshold: float = _NO_WALLS
    is_exact: bool = False
    is_solid: bool = False

    @property
    def collider(self) -> int:
        """Its `GeomType`, or `TRIANGLE_MESH`."""
        return TRIANGLE_MESH if self.is_exact else self.type

    @cached_property
    def center(self) -> Array:
        """The centre (3,) of its bounding box, in its own frame."""
        if self.vertices is not None:
            return self.vertices.min(axis=0) + self.half_size
        if self.heights is not None:
            return np.array([0.0, 0.0, corner_grid(self)[0].min()]) + self.half_size
        return np.zeros(3)


@dataclass(frozen=True, eq=False)
class MeshFile:
    """A mesh for looks only, left on disk until something draws it."""

    path: Path
    scale: Array


def plane() -> Shape:
    return Shape(GeomType.PLANE, np.zeros(3))


def sphere(radius: float) -> Shape:
    return Shape(GeomType.SPHERE, np.full(3, float(radius)))


def capsule(radius: float, length: float) -> Shape:
    """`length` is the distance between the centres of the two caps."""
    return Shape(GeomType.CAPSULE, np.array([radius, radius, length / 2 + radius]))


def cylinder(radius: float, length: float) -> Shape:
    return Shape(GeomType.CYLINDER, np.array([radius, radius, length / 2]))


def ellipsoid(radii: ArrayLike) -> Shape:
    return Shape(GeomType.ELLIPSOID, np.array(radii, dtype=float))


def box(size: ArrayLike) -> Shape:
    """`size` (3,) holds the full edge lengths."""
    return Shape(GeomType.BOX, np.array(size, dtype=float) / 2)


def mesh(vertices: ArrayLike, faces: ArrayLike) -> Shape:
    points = np.array(vertices, dtype=float)
    return Shape(GeomType.MESH, np.ptp(points, axis=0) / 2, points, np.array(faces, dtype=np.int32))


def terrain(heights: ArrayLike, cell: float, slope_threshold: float | None = None) -> Shape:
    grid = np.array(heights, dtype=float)
    steepest = _NO_WALLS if slope_threshold is None else min(slope_threshold, _NO_WALLS)
    shape = Shape(GeomType.TERRAIN, np.zeros(3), heights=grid, cell=cell, slope_threshold=steepest, is_solid=True)
    rise = np.ptp(corner_grid(shape)[0])  # a slope that runs on up to a wall may pass all the given heights
    return replace(shape, half_size=np.array([*(np.array(grid.shape) - 1) * cell, rise]) / 2)
