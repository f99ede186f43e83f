"""The convex hulls that meshes collide as."""

import math

import numpy as np

from ... import morphs
from ...errors import FileFormatError, warn
from ...model import shapes
from ...model.inertia import shape_inertial
from ...model.pose import Array
from ...model.shapes import Shape
from .decomposition import decompose

_THINNEST = 1e-3  # of a hull's greatest extent
_CONVEX_EXCESS = 0.02  # a mesh whose hull exceeds its volume by less than this share counts as convex
_WARNING_EXCESS = 0.5
_MOST_PARTS = 64


class HullMaker:
    """Makes collision shapes of meshes in the way that a morph asks for."""

    def __init__(self, morph: morphs.FileMorph) -> None:
        self._is_object = isinstance(morph, morphs.Mesh | morphs.USD)
        self._keeps_parts = not (isinstance(morph, morphs.Mesh) and morph.merge_submeshes_for_collision)
        self._max_vertices = None if morph.decimate is False else morph.decimate_face_num // 2 + 2
        self._threshold = _decomposition_threshold(morph, self._is_object)

    def of_parts(self, parts: list[Shape], subject: str) -> list[Shape]:
        """The shapes of a mesh file. One that consists of convex parts has been decomposed already."""
        if self._keeps_parts and 1 < len(parts) <= _MOST_PARTS and all(_is_convex(part, subject) for part in parts):
            return [self.whole(part, subject) for part in parts]
        return self.of_mesh(joined(parts), subject)

    def of_mesh(self, mesh: Shape, subject: str, threshold: float | None = None) -> list[Shape]:
        """The shapes of one mesh. `threshold` is the file's wish, which the morph's overrides."""
        threshold = threshold if self._threshold is None else self._threshold
        hull = convex_hull(mesh, subject)
        if threshold is None:
            if self._is_object and _excess(mesh, hull) > _WARNING_EXCESS:
                _warn_of_large_hull(subject, _excess(mesh, hull))
        elif threshold < math.inf and _excess(mesh, hull) > max(threshold, _CONVEX_EXCESS):
            return [self.whole(piece, subject) for piece in decompose(mesh) or [hull]]
        return [self.whole(hull, subject)]

    def whole(self, mesh: Shape, subject: str) -> Shape:
        return convex_hull(mesh, subject, self._max_vertices)


def _decomposition_threshold(morph: morphs.FileMorph, is_object: bool) -> float | None:
    threshold = morph.decompose_object_error_threshold if is_object else morph.decompose_robot_error_threshold
    if threshold is not None:
        return threshold
    if morph.convexify is False or morph.decompose_nonconvex:
        return 0.0
    return math.inf if morph.decompose_nonconvex is False else None


def _warn_of_large_hull(subject: str, excess: float) -> None:
    size = f"has {1 + excess:.1f} times its volume" if excess < math.inf else "fills in its hollows and openings"
    warn(
        f"{subject} collides as its convex hull, which {size}. Give the morph convexify=False to split it into "
        "several hulls, or decompose_object_error_threshold=math.inf to keep one."
    )


def has_volume(mesh: Shape) -> bool:
    return _volume(mesh) > 0 and _is_closed(mesh)


def _is_convex(mesh: Shape, subject: str) -> bool:
    return has_volume(mesh) and _excess(mesh, convex_hull(mesh, subject)) < _CONVEX_EXCESS


def _volume(mesh: Shape) -> float:
    volume = shape_inertial(mesh, 1.0).mass
    return volume if volume > 1e-9 * mesh.half_size.max() ** 3 else 0.0


def _excess(mesh: Shape, hull: Shape) -> float:
    """The share by which a hull is larger than its mesh. An open surface either lies along its hull or does not."""
    if _volume(hull) < 2 * _THINNEST * hull.half_size.max() * _area(hull):
        return 0.0  # a sheet
    if has_volume(mesh):
        return _volume(hull) / _volume(mesh) - 1
    return 0.0 if math.isclose(_area(mesh), _area(hull), rel_tol=0.1) else math.inf


def _area(mesh: Shape) -> float:
    a, b, c = np.asarray(mesh.vertices)[np.asarray(mesh.faces)].transpose(1, 0, 2)
    return float(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2)


def joined(meshes: list[Shape]) -> Shape:
    vertices = [np.asarray(mesh.vertices) for mesh in meshes]
    starts = np.cumsum([0, *map(len, vertices)])
    return shapes.mesh(np.vstack(vertices), np.vstack([mesh.faces + start for mesh, start in zip(meshes, starts)]))


def _is_closed(mesh: Shape) -> bool:
    """Whether the triangles enclose a volume: each edge is walked as often one way as the other."""
    _, point = np.unique(np.asarray(mesh.vertices), axis=0, return_inverse=True)
    starts = point.ravel()[np.asarray(mesh.faces)].astype(np.int64)
    ends = np.roll(starts, 1, axis=1)
    return np.array_equal(np.sort(starts << 32 | ends, axis=None), np.sort(ends << 32 | starts, axis=None))


def convex_hull(mesh: Shape, subject: str, max_vertices: int | None = None) -> Shape:
    """A hull with volume, wound outwards, that holds only its own corners."""
    return hull_of_points(np.asarray(mesh.vertices)[np.unique(np.asarray(mesh.faces))], subject, max_vertices)


def hull_of_points(points: Array, subject: str, max_vertices: int | None = None) -> Shape:
    from scipy.spatial import ConvexHull, QhullError

    middle, size = points.mean(axis=0), np.ptp(points, axis=0).max()
    if not 1e-9 < size < 1e9:
        raise FileFormatError(f"{subject} measures {size:g} m, so nothing can touch it; check its scale.")
    try:
        hull = ConvexHull(_thickened((points - middle) / size))
        if max_vertices is not None and len(hull.vertices) > max_vertices:
            hull = ConvexHull(_telling_corners(hull.points[hull.vertices], max_vertices))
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
        if np.ptp(points @ axis) < _THINNEST / 10:
            points = np.vstack([points - axis * _THINNEST / 2, points + axis * _THINNEST / 2])
    return points


def _telling_corners(corners: Array, count: int) -> Array:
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
