"""Convex hulls, whole or simplified."""

import numpy as np

from ...errors import FileFormatError
from ...model import shapes
from ...model.pose import Array
from ...model.shapes import Shape

THINNEST = 1e-3  # the thickness that a flat hull is given, as a share of its greatest extent


def check_size(points: Array, subject: str) -> float:
    """The points' greatest extent (m). One under a nanometre, or absurdly large, is refused."""
    size = float(np.ptp(points, axis=0).max())
    if not 1e-9 < size < 1e9:
        raise FileFormatError(f"{subject} measures {size:g} m, so nothing can touch it; check its scale.")
    return size


def convex_hull(mesh: Shape, subject: str, max_vertices: int | None = None) -> Shape:
    """A hull with volume, wound outwards, that holds only its own corners."""
    return hull_of_points(np.asarray(mesh.vertices)[np.unique(np.asarray(mesh.faces))], subject, max_vertices)


def hull_of_points(points: Array, subject: str, max_vertices: int | None = None) -> Shape:
    from scipy.spatial import ConvexHull, QhullError

    middle, size = points.mean(axis=0), check_size(points, subject)
    try:
        hull = ConvexHull(_thickened((points - middle) / size))
        if max_vertices is not None and len(hull.vertices) > max_vertices:
            hull = ConvexHull(_extreme_corners(hull.points[hull.vertices], max_vertices))
    except QhullError as error:
        raise FileFormatError(f"{subject} has no convex hull: {str(error).splitlines()[0]}.") from error
    a, b, c = hull.points[hull.simplices].transpose(1, 0, 2)
    is_inward = np.einsum("ij,ij->i", np.cross(b - a, c - a), hull.equations[:, :3]) < 0
    corners, faces = np.unique(
        np.where(is_inward[:, None], hull.simplices[:, ::-1], hull.simplices), return_inverse=True
    )
    return shapes.mesh(hull.points[corners] * size + middle, faces.reshape(-1, 3))


def _thickened(points: Array) -> Array:
    """Centred points of unit extent, spread a little along each direction in which they are flat."""
    for axis in np.linalg.eigh(points.T @ points)[1].T:
        if np.ptp(points @ axis) < THINNEST / 10:
            points = np.vstack([points - axis * THINNEST / 2, points + axis * THINNEST / 2])
    return points


def _extreme_corners(corners: Array, count: int) -> Array:
    """`count` corners of a hull, chosen by adding again and again those farthest outside the hull so far."""
    from scipy.spatial import ConvexHull

    chosen = _tetrahedron(corners)
    outside = np.arange(len(corners))
    while len(chosen) < count:
        planes = ConvexHull(corners[chosen]).equations
        heights = corners[outside] @ planes[:, :3].T + planes[:, 3]
        is_outside = heights.max(axis=1) > 1e-9
        if not is_outside.any():
            break
        worst_faces = np.argsort(-heights.max(axis=0))[: min(1 + len(chosen) // 12, count - len(chosen))]
        chosen = sorted({*chosen, *outside[heights[:, worst_faces].argmax(axis=0)].tolist()})
        outside = outside[is_outside]
    return corners[chosen]


def _tetrahedron(points: Array) -> list[int]:
    """Four points, each the farthest from the span of those before it."""
    chosen = [int(np.linalg.norm(points, axis=1).argmax())]
    offsets = points - points[chosen[0]]
    for _ in range(3):
        chosen.append(int(np.linalg.norm(offsets, axis=1).argmax()))
        edge = offsets[chosen[-1]]
        offsets = offsets - np.outer(offsets @ edge / (edge @ edge), edge)
    return chosen
