"""A convex mesh as collision uses it: centred in a tight box, with each vertex's neighbours and its flat faces."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .pose import Array, Pose, matrix_to_quat
from .shapes import Shape

_FLATNESS = 1e-4  # of its size; vertices this near a face's plane belong to the face


@dataclass(frozen=True)
class Polyhedron:
    pose: Pose  # of its box, in the shape's frame
    vertices: Array
    neighbours: list[NDArray[np.int64]]
    normals: Array
    faces: list[NDArray[np.int64]]  # counter-clockwise from outside

    @property
    def half_size(self) -> Array:
        return np.abs(self.vertices).max(axis=0)


def polyhedron(shape: Shape, max_corners: int) -> Polyhedron:
    """Of a convex mesh. A face with more than `max_corners` keeps those that span the most area."""
    assert shape.vertices is not None and shape.faces is not None
    used, triangles = np.unique(shape.faces, return_inverse=True)
    triangles = triangles.reshape(-1, 3)
    pose = _tight_frame(shape.vertices[used])
    vertices = pose.inverse().apply(shape.vertices[used])
    edges = np.concatenate([triangles[:, pair] for pair in ([0, 1], [1, 2], [2, 0])])
    edges = np.unique(np.concatenate([edges, edges[:, ::-1]]), axis=0)
    neighbours = np.split(edges[:, 1], np.flatnonzero(np.diff(edges[:, 0])) + 1)
    return Polyhedron(pose, vertices, neighbours, *_flat_faces(vertices, triangles, max_corners))


def _tight_frame(vertices: Array) -> Pose:
    """Along the mesh's own axes or its principal ones, whichever box is the smaller."""
    principal = np.linalg.eigh(np.cov(vertices.T))[1]
    principal *= np.sign(np.linalg.det(principal))
    is_tighter = np.ptp(vertices @ principal, axis=0).prod() < 0.9 * np.ptp(vertices, axis=0).prod()
    axes = principal if is_tighter else np.eye(3)
    along = vertices @ axes
    return Pose(axes @ (along.min(axis=0) + along.max(axis=0)) / 2, matrix_to_quat(axes))


def _flat_faces(
    vertices: Array, triangles: NDArray[np.int64], max_corners: int
) -> tuple[Array, list[NDArray[np.int64]]]:
    """The normals and corners of the polygonal faces. Largest first, each triangle absorbs those in its plane."""
    p, q, r = vertices[triangles.T]
    areas = np.cross(q - p, r - p)
    sizes, tolerance = np.linalg.norm(areas, axis=1), _FLATNESS * np.abs(vertices).max()
    is_open, normals, faces = sizes > 1e-9 * sizes.max(), [], []
    for triangle in np.argsort(-sizes, kind="stable"):
        if is_open[triangle]:
            normal = areas[triangle] / sizes[triangle]
            in_plane = (vertices - p[triangle]) @ normal > -tolerance
            is_open &= ~in_plane[triangles].all(axis=1)
            corners = triangles[triangle] if in_plane.sum() == 3 else _outline(vertices, in_plane, normal, max_corners)
            normals.append(normal)
            faces.append(corners)
    return np.array(normals), faces


def _outline(vertices: Array, in_plane: NDArray[np.bool_], normal: Array, max_corners: int) -> NDArray[np.int64]:
    """The convex outline of some vertices: in order of angle, less the corners that add the least area."""
    corners = np.flatnonzero(in_plane)
    spokes = vertices[corners] - vertices[corners].mean(axis=0)
    first = spokes[np.argmax(np.linalg.norm(spokes, axis=1))]
    corners = corners[np.argsort(np.arctan2(spokes @ np.cross(normal, first), spokes @ first))]
    while len(corners) > 3:
        points = vertices[corners]
        added = np.cross(points - np.roll(points, 1, axis=0), np.roll(points, -1, axis=0) - points) @ normal
        if added.min() > 0 and len(corners) <= max_corners:
            break
        corners = np.delete(corners, added.argmin())
    return corners
