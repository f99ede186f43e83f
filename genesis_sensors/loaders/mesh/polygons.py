"""Polygons as triangles. The usual fan from the first corner would reach outside a concave one."""

import re

import numpy as np
from numpy.typing import NDArray

from ...model.pose import Array
from ...model.shapes import Shape

Ints = NDArray[np.int64]

_FOLDED = -0.9999  # cosine between the normals of two triangles that lie on each other
_SLIVER = 1e-6  # of the square of a size; an area that only rounding gives
_OBJ_POLYGON = re.compile(rb"^f(?:[ \t]+[^\s#\\]+){4}", re.MULTILINE)


def triangulate(corners: Array, counts: Ints) -> tuple[Ints, Ints]:
    """Split polygons whose corners (n, 3) are listed one polygon after another, `counts` for each.

    Returns the triangles (t, 3) as indices into `corners`, and the polygon (t,) that each came from.
    """
    starts, polygons = np.cumsum(counts) - counts, np.repeat(np.arange(len(counts)), counts)
    closing = np.flatnonzero(np.arange(len(corners)) - starts[polygons] >= 2)
    owners = polygons[closing]
    fans = np.column_stack([starts[owners], closing - 1, closing])
    areas, normals = _areas(corners[fans]), np.zeros((len(counts), 3))
    np.add.at(normals, owners, areas)
    faces_back = np.einsum("ti,ti->t", areas, normals[owners]) < -_SLIVER * (normals[owners] ** 2).sum(1)
    concave = np.unique(owners[faces_back])
    ears = [starts[k] + _clip_ears(corners[starts[k] :][: counts[k]], normals[k]) for k in concave]
    triangles = np.vstack([fans[~np.isin(owners, concave)], *ears])
    return triangles, polygons[triangles[:, 0]]


def triangulated_obj(text: bytes) -> bytes:
    """The same file with its polygons split, in their places. Its reader reports whatever is malformed."""
    if not _OBJ_POLYGON.search(text := re.sub(rb"\\\r?\n", b"", text)):
        return text
    lines = text.split(b"\n")
    points: list[list[bytes]] = []
    places, counts, names, indices = [], [], [], []
    for place, line in enumerate(lines):
        keyword, *words = line.partition(b"#")[0].split() or [b""]
        if keyword == b"v":
            points.append(words[:3])
        elif keyword == b"f" and len(words) > 3:
            places.append(place)
            counts.append(len(words))
            names += words
            indices += [k - 1 if k > 0 else len(points) + k for k in (int(word.partition(b"/")[0]) for word in words)]
            lines[place] = b""
    triangles, owners = triangulate(np.array(points, dtype=float)[indices], np.array(counts))
    for (p, q, r), owner in zip(triangles.tolist(), owners.tolist()):
        lines[places[owner]] += b"f %s %s %s\n" % (names[p], names[q], names[r])
    return b"\n".join(lines)


def has_folds(mesh: Shape) -> bool:
    """Whether a triangle lies back on its only neighbour at an edge, as in the fan of a concave polygon."""
    faces = np.asarray(mesh.faces, dtype=np.int64)
    corners = np.asarray(mesh.vertices)[faces]
    areas = _areas(corners)
    sizes = np.linalg.norm(areas, axis=1)
    starts, ends, apexes = (np.roll(faces, k, axis=1).ravel() for k in range(3))
    edges = np.minimum(starts, ends) << 32 | np.maximum(starts, ends)
    order = np.argsort(edges)
    firsts = np.flatnonzero(np.diff(edges[order], prepend=-1, append=-1))
    shared = firsts[:-1][np.diff(firsts) == 2]
    one, other = order[shared], order[shared + 1]
    is_wound_alike = (starts[one] == ends[other]) & (apexes[one] != apexes[other])
    a, b = one[is_wound_alike] // 3, other[is_wound_alike] // 3
    has_area = np.minimum(sizes[a], sizes[b]) > _SLIVER * mesh.half_size.max() ** 2
    return bool((has_area & (np.einsum("ti,ti->t", areas[a], areas[b]) < _FOLDED * sizes[a] * sizes[b])).any())


def _clip_ears(corners: Array, normal: Array) -> Ints:
    from mapbox_earcut import triangulate_float64

    outline = np.ascontiguousarray(np.delete(corners, np.abs(normal).argmax(), axis=1))
    triangles = triangulate_float64(outline, np.array([len(corners)], np.uint32)).astype(np.int64).reshape(-1, 3)
    return triangles if _areas(corners[triangles]).sum(0) @ normal > 0 else triangles[:, ::-1]


def _areas(corners: Array) -> Array:
    """Each triangle's area, as a vector along its normal."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
