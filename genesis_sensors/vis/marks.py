"""Marks: the arrows, lines, spheres and boxes that are drawn over a scene."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# A replay file holds these records as they are. `env` is -1 for a mark that belongs to no environment.
MARK = np.dtype(
    [("env", "<i4"), ("kind", "<i4"), ("start", "<f4", 3), ("vector", "<f4", 3), ("radius", "<f4"), ("color", "<f4", 4)]
)
FARTHEST = 1e9  # m; nothing beyond this is drawn

Marks = NDArray[Any]
Rgba = tuple[float, ...]

_AXIS_COLORS = np.array([(0.85, 0.15, 0.15, 1), (0.15, 0.65, 0.2, 1), (0.15, 0.35, 0.9, 1)])


class Kind(IntEnum):
    ARROW = 0
    LINE = 1
    SPHERE = 2
    BOX = 3  # along the world's axes, from `start` to `start + vector`


def with_alpha(color: Rgba) -> Rgba:
    return (*color, 1.0)[:4]


def make(kind: Kind, start: ArrayLike, vector: ArrayLike, radius: Any, color: ArrayLike, env: Any = -1) -> Marks:
    """One mark for each point of `start` (..., 3), less those of no size. The other arguments are broadcast."""
    marks: Marks = np.zeros(np.shape(start)[:-1], MARK)
    with np.errstate(over="ignore"):
        for name, values in zip(MARK.names or (), (env, kind, start, vector, radius, color)):
            marks[name] = values
    marks = marks.reshape(-1)
    return marks[is_drawable(marks)]


def is_drawable(marks: Marks) -> NDArray[np.bool_]:
    lengths = np.column_stack([marks["start"], marks["vector"], marks["radius"]])
    has_size = (marks["radius"] > 0) & ((marks["kind"] == Kind.SPHERE) | (marks["vector"] != 0).any(axis=1))
    has_color = ((marks["color"] >= 0) & (marks["color"] <= 1)).all(axis=1)
    return has_size & has_color & (abs(lengths) <= FARTHEST).all(axis=1) & np.isin(marks["kind"], list(Kind))


def axes(origins: NDArray[Any], rotations: NDArray[Any], length: float, radius: float, env: Any = -1) -> Marks:
    """Red, green and blue arrows along the x, y and z of frames (..., 3) and (..., 3, 3)."""
    starts = np.repeat(origins[..., None, :], 3, axis=-2)
    return make(Kind.ARROW, starts, rotations.swapaxes(-1, -2) * length, radius, _AXIS_COLORS, env)


def together(groups: list[Marks]) -> Marks:
    return np.concatenate([np.zeros(0, MARK), *groups])


class Sketch:
    """The `Canvas` that sensors draw on. It moves each environment's marks to where that environment is drawn."""

    def __init__(self, envs: NDArray[Any], offsets: NDArray[Any], is_batched: bool, arrow_radius: float) -> None:
        self.envs: NDArray[Any] | None = envs.astype(np.int32) if is_batched else None  # as the kernels take them
        self.groups: list[Marks] = []
        self._owners, self._offsets, self._arrow_radius = envs[:, None], offsets[:, None], arrow_radius

    def arrows(self, origins: NDArray[Any], vectors: NDArray[Any], color: Rgba) -> None:
        self._add(Kind.ARROW, origins, vectors, self._arrow_radius, color)

    def markers(self, centers: NDArray[Any], radii: NDArray[Any], color: Rgba | NDArray[Any]) -> None:
        self._add(Kind.SPHERE, centers, 0, radii, color)

    def _add(self, kind: Kind, starts: NDArray[Any], vectors: ArrayLike, radii: Any, color: Any) -> None:
        rgba = color if isinstance(color, np.ndarray) else with_alpha(color)
        self.groups.append(make(kind, starts + self._offsets, vectors, radii, rgba, self._owners))
