"""The volume, area and convexity of triangle meshes."""

import math

import numpy as np
from numpy.typing import NDArray

from ...model import shapes
from ...model.pose import Array
from ...model.shapes import Shape
from .hulls import THINNEST, convex_hull

_ROUNDING = 1e-5  # of a size, a volume or an area, as files store them
_N_TRIED_FACES = 32


def joined(meshes: list[Shape]) -> Shape:
    vertices = [np.asarray(mesh.vertices) for mesh in meshes]
    starts = np.cumsum([0, *map(len, vertices)])
    return shapes.mesh(np.vstack(vertices), np.vstack([mesh.faces + start for mesh, start in zip(meshes, starts)]))


def signed_volume(mesh: Shape) -> float:
    """Negative if the triangles face inwards, and zero unless they enclose something."""
    if not _is_closed(mesh):
        return 0.0
    corners, areas = _corners_and_areas(mesh)
    volume = float(np.einsum("ti,ti->", corners[:, 0], areas)) / 3
    return volume if abs(volume) > 1e-9 * mesh.half_size.max() ** 3 else 0.0


def is_solid(mesh: Shape) -> bool:
    """Whether it is closed, and each of its shells faces outwards. One that does not may be a hollow, or a mistake."""
    from scipy.sparse import coo_array, csgraph

    if signed_volume(mesh) <= 0:
        return False
    faces = _welded_faces(mesh).astype(np.int32)  # before 1.11.3, SciPy finds no components in 64-bit indices
    corners, areas = _corners_and_areas(mesh)
    edges = coo_array((np.ones(2 * len(faces)), (faces[:, :2].ravel(), faces[:, 1:].ravel())), (faces.max() + 1,) * 2)
    shells = csgraph.connected_components(edges, directed=False)[1][faces[:, 0]]
    volumes = np.bincount(shells, np.einsum("ti,ti->t", corners[:, 0], areas))
    return bool((volumes[np.unique(shells)] > 0).all())


def is_convex(mesh: Shape, subject: str) -> bool:
    """Whether it is closed and equals its hull to within rounding. Even a pinhole makes it concave."""
    if _has_vertex_above_a_face(mesh) or (volume := signed_volume(mesh)) <= 0:
        return False
    hull = convex_hull(mesh, subject)
    return bool(np.allclose([signed_volume(hull), _area(hull)], [volume, _area(mesh)], rtol=_ROUNDING, atol=0))


def excess(mesh: Shape, hull: Shape) -> float:
    """The share by which a hull's volume exceeds its mesh's.

    An open mesh has no volume: it gives 0 if its area is within 10% of the hull's, and infinity otherwise.
    """
    if signed_volume(hull) < 2 * THINNEST * hull.half_size.max() * _area(hull):
        return 0.0  # a sheet
    if volume := signed_volume(mesh):
        return signed_volume(hull) / abs(volume) - 1
    return 0.0 if math.isclose(_area(mesh), _area(hull), rel_tol=0.1) else math.inf


def _has_vertex_above_a_face(mesh: Shape) -> bool:
    """It tries a few faces, which settles most large meshes long before their hull would be found."""
    points, faces = np.asarray(mesh.vertices), np.asarray(mesh.faces)
    corners, areas = _corners_and_areas(shapes.mesh(points, faces[:: len(faces) // _N_TRIED_FACES + 1]))
    vertices = points[np.unique(faces)] - mesh.center
    slack = 1e-2 * mesh.half_size.max() * np.linalg.norm(areas, axis=1)
    return any(
        (vertices @ area).max() > corner @ area + most for corner, area, most in zip(corners[:, 0], areas, slack)
    )


def _corners_and_areas(mesh: Shape) -> tuple[Array, Array]:
    """Each triangle's corners (m, 3, 3) from the mesh's centre, and its area as a vector (m, 3) along its normal."""
    corners = (np.asarray(mesh.vertices) - mesh.center)[np.asarray(mesh.faces)]
    return corners, np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


def _area(mesh: Shape) -> float:
    return float(np.linalg.norm(_corners_and_areas(mesh)[1], axis=1).sum())


def _welded_faces(mesh: Shape) -> NDArray[np.int64]:
    """The faces, with one index for all vertices that coincide."""
    vertices = np.asarray(mesh.vertices)
    order = np.lexsort(vertices.T)
    point = np.empty(len(vertices), np.int64)
    point[order] = np.cumsum(np.diff(vertices[order], axis=0, prepend=np.nan).any(axis=1))
    return point[np.asarray(mesh.faces)]


def _is_closed(mesh: Shape) -> bool:
    """Whether the triangles enclose a volume: each edge is walked as often one way as the other."""
    starts = _welded_faces(mesh)
    ends = np.roll(starts, 1, axis=1)
    return np.array_equal(np.sort(starts << 32 | ends, axis=None), np.sort(ends << 32 | starts, axis=None))
