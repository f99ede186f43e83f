"""From a mesh of the ground to the heights that a `Terrain` takes."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Strict

from ..common.validation import Options, Positive, Repeats
from ..errors import ArgumentError
from ..loaders.files import find_file
from ..loaders.mesh.files import read_parts, upright
from ..model.pose import Array

__all__ = ["mesh_to_heightfield"]

_MOST_SAMPLES = 2**26  # 256 MiB of float32
_CHUNK = 2**14  # rows or samples in one go: few enough to stay in the cache
_FILE_ROUNDING = 2e-7  # of a coordinate, as most formats hold float32


class mesh_to_heightfield_options(Options):  # named so that its errors read as the call's
    path: Path
    spacing: Annotated[tuple[Positive, Positive], BeforeValidator(lambda s: s if isinstance(s, list) else [s, s])]
    oversample: Repeats
    up_axis: Literal["y", "z", "Y", "Z"]
    no_hit_value: Annotated[float, Strict()] | None


def mesh_to_heightfield(
    path: Any, spacing: Any, oversample: int = 1, *, up_axis: str = "z", no_hit_value: float | None = None
) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.float32]]:
    """The top of a mesh file's surface, over a grid that starts at the low corner of its bounds and covers them.

    Args:
        path: A mesh file, in any format that `morphs.Mesh` reads.
        spacing: The distance (m) between grid points: one number, or one for x and one for y.
        oversample: With n, each height is the greatest of n x n samples, spread over the cell around its point.
        up_axis: Which of the file's axes points up: "z", or "y" as in most glTF files.
        no_hit_value: The height where there is no surface, such as NaN. None is that of the mesh's lowest point.

    Returns:
        `heights` (nx, ny), `xs` (nx,) and `ys` (ny,): float32, in m, in the mesh's upright frame. The last point of an
        axis may lie beyond the mesh, and then has the height of its edge.
    """
    given = mesh_to_heightfield_options(
        path=path, spacing=spacing, oversample=oversample, up_axis=up_axis, no_hit_value=no_hit_value
    )
    triangles = _read_triangles(os.fspath(given.path), is_z_up=given.up_axis.lower() == "z")
    low, high, steps = triangles.min(axis=(1, 2)), triangles.max(axis=(1, 2)), np.array(given.spacing)
    slack = min(_FILE_ROUNDING * abs(np.r_[low[:2], high[:2]]).max(), 1e-3 * steps.min())
    with np.errstate(over="ignore"):
        counts = np.maximum(np.ceil(((high - low)[:2] - 2 * slack) / steps), 0) + 1
        if (n_samples := counts.prod() * given.oversample**2) > _MOST_SAMPLES:
            raise ArgumentError(
                f"{path} is {high[0] - low[0]:g} by {high[1] - low[1]:g} m, so spacing={spacing} and oversample="
                f"{oversample} need {n_samples:.3g} samples. The limit is {_MOST_SAMPLES:,}; give a wider spacing."
            )
    xs, ys = (start + step * np.arange(count) for start, step, count in zip(low, steps, counts))
    spread = (np.arange(given.oversample) + 0.5) / given.oversample - 0.5
    # Samples keep just inside the bounds, where a rounded edge cannot slip from under them.
    fine_xs, fine_ys = (
        (line[:, None] + step * spread).ravel().clip(start + slack, end - slack)
        for line, step, start, end in zip((xs, ys), steps, low, high)
    )
    tops = _tops(triangles, fine_xs, fine_ys, slack)
    heights = tops.reshape(len(xs), given.oversample, len(ys), given.oversample).max(axis=(1, 3))
    heights[np.isneginf(heights)] = low[2] if given.no_hit_value is None else given.no_hit_value
    return heights, xs.astype(np.float32), ys.astype(np.float32)


def _read_triangles(path: str, is_z_up: bool) -> Array:
    """(3 axes, 3 corners, n), with each triangle's corners in the order of their x."""
    file, turn = upright(find_file(path), np.ones(3), is_z_up)
    triangles = []
    for part in read_parts(file):
        points, faces = turn.rotation.round() @ np.asarray(part.vertices).T, np.asarray(part.faces)
        triangles.append(points.take(np.take_along_axis(faces, points[0][faces].argsort(axis=1), axis=1).T, axis=1))
    return np.concatenate(triangles, axis=2)


def _tops(triangles: Array, xs: Array, ys: Array, slack: float) -> NDArray[np.float32]:
    """(len(xs), len(ys)): the greatest z of any triangle that comes within `slack` of each point, or else -inf.

    Each row of points cuts a triangle in a segment, so the work goes with the area covered, however thin that is."""
    tops = np.full(len(xs) * len(ys), -np.inf, np.float32)
    (ax, bx, cx), (ay, by, cy), _ = triangles
    is_wall = (bx - ax) * (cy - ay) == (cx - ax) * (by - ay)  # which a vertical ray only grazes
    triangles = triangles.compress(~is_wall, axis=2)
    for owners, rows in _points_between(xs, triangles[0, 0] - slack, triangles[0, 2] + slack):
        a, b, c = triangles.take(owners, axis=2).swapaxes(0, 1)
        x = xs[rows].clip(a[0], c[0])
        ends = _crossing(a, c, x), np.where(x < b[0], _crossing(a, b, x), _crossing(b, c, x))
        start, end = np.where(ends[0][0] <= ends[1][0], ends, ends[::-1])
        for segments, columns in _points_between(ys, start[0] - slack, end[0] + slack):
            (z,) = _crossing(start.take(segments, axis=1), end.take(segments, axis=1), ys[columns])
            np.maximum.at(tops, rows[segments] * len(ys) + columns, z.astype(np.float32))
    return tops.reshape(len(xs), len(ys))


def _crossing(start: Array, end: Array, value: Array) -> Array:
    """The other coordinates of segments (axes, n), where the first is nearest to `value`."""
    span = end[0] - start[0]
    share = np.divide(value - start[0], span, out=np.zeros_like(span), where=span > 0).clip(0, 1)
    return start[1:] + share * (end[1:] - start[1:])


def _points_between(points: Array, lows: Array, highs: Array) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """Each pair of an interval and a sorted point that lies in it, as two arrays of indices, a chunk at a time."""
    firsts = np.searchsorted(points, lows)
    counts = np.searchsorted(points, highs, side="right") - firsts
    before = np.cumsum(counts) - counts
    for chunk in np.split(np.arange(len(counts)), np.flatnonzero(np.diff(before // _CHUNK)) + 1):
        if len(owners := np.repeat(chunk, counts[chunk])):
            yield owners, firsts[owners] + before[chunk[0]] + np.arange(len(owners)) - before[owners]
