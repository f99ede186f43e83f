"""Shapes as triangles."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .heightfield import surface_grid
from .pose import Pose
from .shapes import GeomType, Shape

_SIDES = 32
_CREASE = np.radians(35)  # faces that meet at more than this keep a sharp edge


@dataclass(frozen=True, eq=False)
class Mesh:
    """Vertices (n, 3) and triangles (m, 3). Shading is smooth wherever triangles share vertices."""

    vertices: NDArray[np.float32]
    faces: NDArray[np.int32]

    @cached_property
    def normals(self) -> NDArray[np.float32]:
        """Unit normals (n, 3) at the vertices, weighted by the triangles' areas."""
        areas = np.repeat(_areas(self.vertices, self.faces), 3, axis=0)
        sums = [np.bincount(self.faces.ravel(), column, len(self.vertices)) for column in areas.T]
        return unit(np.stack(sums, axis=1)).astype(np.float32)

    def moved(self, pose: Pose) -> "Mesh":
        return Mesh(pose.apply(self.vertices).astype(np.float32), self.faces)


def unit(vectors: NDArray[Any]) -> NDArray[Any]:
    """Unit vectors along the last axis. Zero stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def joined(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes]).tolist()
    faces = [mesh.faces + start for mesh, start in zip(meshes, starts)]
    return Mesh(np.concatenate([mesh.vertices for mesh in meshes]), np.concatenate(faces))


def tessellate(shape: Shape) -> Mesh:
    """A shape's surface, in its own frame. An endless plane becomes one triangle that lies in it."""
    radius, _, half_length = shape.half_size
    if shape.vertices is not None and shape.faces is not None:
        return _creased(shape.vertices, shape.faces)
    if shape.heights is not None:
        return _sheet(surface_grid(shape))
    if shape.type == GeomType.PLANE:
        return _creased([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)])
    if shape.type == GeomType.CAPSULE:
        quarter = _arc(0, 90) * radius + (0, half_length - radius)
        return _lathe(np.concatenate([quarter[::-1] * (1, -1), quarter]))
    if shape.type == GeomType.CYLINDER:
        return _lathe(np.array([(0, -1), (1, -1), (1, 1), (0, 1)]) * (radius, half_length))
    standard = cube() if shape.type == GeomType.BOX else ball()
    return Mesh((standard.vertices * shape.half_size).astype(np.float32), standard.faces)


@cache
def ball() -> Mesh:
    """Of radius 1."""
    return _lathe(_arc(-90, 90))


@cache
def rod() -> Mesh:
    """Of radius 1, from z = 0 to z = 1."""
    return _lathe([(0, 0), (1, 0), (1, 1), (0, 1)], sides=16)


@cache
def cone() -> Mesh:
    """Of radius 1 at z = 0, with its tip at z = 1."""
    return _lathe([(0, 0), (1, 0), (0.1, 0.9), (0, 1)], sides=16)


@cache
def cube() -> Mesh:
    """From -1 to 1."""
    corners = np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1
    sides = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
    return _creased(corners, np.concatenate([sides[:, :3], sides[:, [0, 2, 3]]]))


def _arc(first: int, last: int) -> NDArray[Any]:
    """Points (radius, height) of a unit circle, between two latitudes in degrees."""
    angles = np.radians(np.arange(first, last + 1, 15))
    return np.stack([np.cos(angles), np.sin(angles)], axis=1).round(12)


def _lathe(profile: ArrayLike, sides: int = _SIDES) -> Mesh:
    """Spin points (radius, height), listed from the bottom up, about z."""
    radii, heights = np.asarray(profile, float).T
    angles = (np.arange(sides + 1) % sides * 2 * np.pi / sides)[:, None]
    return _sheet(np.stack(np.broadcast_arrays(radii * np.cos(angles), radii * np.sin(angles), heights), axis=-1))


def _sheet(grid: NDArray[Any]) -> Mesh:
    """A grid of points (n, m, 3), each cell cut as a terrain's is."""
    index = np.arange(grid.size // 3).reshape(grid.shape[:2])
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    return _creased(grid.reshape(-1, 3), np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3))


def _areas(vertices: NDArray[Any], faces: NDArray[Any]) -> NDArray[Any]:
    """Twice each triangle's area, along its normal."""
    a, b, c = vertices.astype(float)[faces.T]
    return np.cross(b - a, c - a)


def _creased(points: ArrayLike, triangles: ArrayLike) -> Mesh:
    """The same surface, with vertices shared across gentle edges and split along sharp ones."""
    from scipy.sparse import coo_array, csgraph

    vertices, welded = np.unique(np.asarray(points, np.float32), axis=0, return_inverse=True)
    faces = welded.reshape(-1)[np.asarray(triangles)].astype(np.int64)
    faces = faces[_areas(vertices, faces).any(axis=1)]
    normals = np.repeat(unit(_areas(vertices, faces)), 3, axis=0)

    # Each corner begins an edge. Its twin runs the other way, and ends in the neighbour's corner at the same vertex.
    corners = np.arange(faces.size)
    following = np.roll(corners.reshape(-1, 3), -1, axis=1).ravel()
    begins, ends = faces.ravel(), faces.ravel()[following]
    edges, reverses = begins * len(vertices) + ends, ends * len(vertices) + begins
    order = np.argsort(edges)
    twins = order[np.searchsorted(edges[order], reverses) % max(len(edges), 1)]
    is_gentle = (edges[twins] == reverses) & ((normals * normals[twins]).sum(axis=1) > np.cos(_CREASE))

    # Before 1.11.3, SciPy finds no components if the indices have 64 bits.
    pairs = corners[is_gentle].astype(np.int32), following[twins[is_gentle]].astype(np.int32)
    count, labels = csgraph.connected_components(coo_array((np.ones(len(pairs[0])), pairs), (faces.size,) * 2), False)
    split = np.zeros((count, 3), np.float32)
    split[labels] = vertices[begins]
    return Mesh(split, labels.reshape(-1, 3).astype(np.int32))
