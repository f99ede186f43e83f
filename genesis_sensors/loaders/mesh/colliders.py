"""What a mesh collides as: its own triangles, one convex hull, or several."""

import math
from dataclasses import replace

import numpy as np

from ... import morphs
from ...errors import FileFormatError, warn
from ...model import shapes
from ...model.shapes import Shape
from .decomposition import decompose
from .holes import widest_closed_hole
from .hulls import check_size, convex_hull
from .measures import excess, is_convex, is_solid, joined, signed_volume
from .polygons import has_folds

_CONVEX_EXCESS = 0.02  # a mesh whose hull exceeds its volume by less than this share is not worth splitting
_USUAL_THRESHOLD = 0.15  # the default share above which a Mesh that moves is split
_WARNING_EXCESS = 0.5  # the share above which an object's single hull gives a warning
_MOST_PARTS = 256  # each part becomes a geom, and so adds to the pairs that are tested
_SLIVER = 1e-7  # of a triangle's length; one that is thinner has no normal in single precision


class ColliderMaker:
    """Makes collision shapes of meshes in the way that a morph asks for."""

    def __init__(self, morph: morphs.FileMorph) -> None:
        self._morph, self._is_object = morph, isinstance(morph, morphs.Mesh | morphs.USD)
        self._keeps_parts = not (isinstance(morph, morphs.Mesh) and morph.merge_submeshes_for_collision)
        self._max_vertices = None if morph.decimate is False else morph.decimate_face_num // 2 + 2  # by Euler's formula
        self._threshold = _decomposition_threshold(morph, self._is_object)
        asks_for_hull = morph.convexify or (morph.convexify is None and not self._keeps_parts)
        splitting = morph.decompose_object_error_threshold, morph.decompose_nonconvex
        self._asks_for_hulls = bool(asks_for_hull) or splitting != (None, None)

    def of_parts(self, parts: list[Shape], subject: str, is_fixed: bool = False) -> list[Shape]:
        """The shapes of a mesh file. One that consists of convex parts has been decomposed already."""
        counts_as_convex = is_convex if is_fixed and not self._asks_for_hulls else _is_nearly_convex
        if self._keeps_parts and len(parts) > 1 and all(counts_as_convex(part, subject) for part in parts):
            if len(parts) <= _MOST_PARTS:
                return [self.whole(part, subject) for part in parts]
            if self._morph.collision and (self._asks_for_hulls or not is_fixed):
                warn(f"{subject} has {len(parts)} convex parts. Over {_MOST_PARTS}, they are taken as one mesh.")
        return self.of_mesh(joined(parts), subject, is_fixed=is_fixed)

    def of_mesh(self, mesh: Shape, subject: str, threshold: float | None = None, is_fixed: bool = False) -> list[Shape]:
        """The shapes of one mesh.

        `threshold` is the decomposition threshold that the file asks for; the morph's overrides it. `is_fixed` lets a
        concave mesh keep its triangles, unless the morph asks for hulls.
        """
        if is_fixed and not self._asks_for_hulls:
            return [self.whole(mesh, subject) if is_convex(mesh, subject) else self._exact(mesh, subject)]
        threshold = threshold if self._threshold is None else self._threshold
        if threshold is None and isinstance(self._morph, morphs.Mesh) and not self._asks_for_hulls:
            threshold = _USUAL_THRESHOLD
        hull = convex_hull(mesh, subject)
        if threshold is None and self._is_object and excess(mesh, hull) > _WARNING_EXCESS:
            _warn_of_large_hull(subject, excess(mesh, hull), is_fixed)
        if threshold is None or threshold == math.inf:
            return [self.whole(hull, subject)]
        is_split = excess(mesh, hull) > max(threshold, _CONVEX_EXCESS)
        hulls = [self.whole(piece, subject) for piece in (decompose(mesh) if is_split else []) or [hull]]
        if isinstance(self._morph, morphs.Mesh) and self._morph.collision and not self._asks_for_hulls:
            _warn_of_closed_hole(mesh, hulls, subject)
        return hulls

    def whole(self, mesh: Shape, subject: str) -> Shape:
        """One convex hull, simplified as the morph asks."""
        return convex_hull(mesh, subject, self._max_vertices)

    def _exact(self, mesh: Shape, subject: str) -> Shape:
        if self._morph.decimate or "decimate_face_num" in self._morph.model_fields_set:
            warn(
                f"{subject} is fixed and concave, so all its triangles collide: decimation only simplifies hulls. "
                "For hulls, give decompose_object_error_threshold=0.15 or convexify=True."
            )
        if has_folds(mesh):
            warn(
                f"{subject} has triangles that fold back on their neighbours, and may collide where it has no surface. "
                "A concave polygon in a PLY, OFF or DAE file does that; export it as triangles, or as OBJ."
            )
        used, faces = np.unique(np.asarray(mesh.faces), return_inverse=True)
        vertices, faces = np.asarray(mesh.vertices)[used], faces.reshape(-1, 3)
        check_size(vertices, subject)
        stored = (vertices - shapes.mesh(vertices, faces).center).astype(np.float32).astype(float)[faces]
        edges = stored - np.roll(stored, 1, axis=1)
        has_area = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1) > _SLIVER * (edges**2).sum(2).max(1)
        if not has_area.any():
            raise FileFormatError(f"{subject} has no triangle with an area, so nothing can touch it; export it again.")
        return replace(shapes.mesh(vertices, faces[has_area]), is_exact=True, is_solid=is_solid(mesh))


def _decomposition_threshold(morph: morphs.FileMorph, is_object: bool) -> float | None:
    threshold = morph.decompose_object_error_threshold if is_object else morph.decompose_robot_error_threshold
    if threshold is not None:
        return threshold
    if morph.convexify is False or morph.decompose_nonconvex:
        return 0.0
    return math.inf if morph.decompose_nonconvex is False else None


def _warn_of_large_hull(subject: str, share: float, is_fixed: bool) -> None:
    size = f"has {1 + share:.1f} times its volume" if share < math.inf else "fills in its hollows and openings"
    cure = "keep its triangles" if is_fixed else "split it into several hulls"
    warn(
        f"{subject} collides as its convex hull, which {size}. Give the morph convexify=False to {cure}, or "
        "decompose_object_error_threshold=math.inf to keep one hull."
    )


def _warn_of_closed_hole(mesh: Shape, hulls: list[Shape], subject: str) -> None:
    if width := widest_closed_hole(mesh, hulls, float(np.sign(signed_volume(mesh))) or None):
        warn(
            f"{subject} moves, so it collides as {len(hulls)} convex hull(s), which close a hole {width * 1e3:.3g} mm "
            "wide. With fixed=True it is exact. A file of convex parts is taken as it is, and an explicit "
            "decompose_object_error_threshold accepts the hulls."
        )


def _is_nearly_convex(mesh: Shape, subject: str) -> bool:
    return signed_volume(mesh) != 0 and excess(mesh, convex_hull(mesh, subject)) < _CONVEX_EXCESS
