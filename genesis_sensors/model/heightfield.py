"""A terrain's surface, as cells. Each has its own four corners, so a wall stands wherever two cells disagree."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .pose import Array

if TYPE_CHECKING:
    from .shapes import Shape

_ROUNDING = 1 + 1e-9  # a slope that equals the threshold stays a slope


def corner_grid(terrain: Shape) -> tuple[Array, int]:
    """Heights, and the spacing k of cells in them: corner (di, dj) of cell (i, j) is entry [k i + di, k j + dj].

    A cell keeps the height of its first corner up to a steep rise, so every tread and gap keeps its width."""
    assert terrain.heights is not None
    grid, most = terrain.heights, terrain.slope_threshold * terrain.cell * _ROUNDING
    if not any((np.abs(np.diff(grid, axis=axis)) > most).any() for axis in (0, 1)):
        return grid, 1
    first, last = grid[:-1, :-1], grid[1:, 1:]
    along_x, along_y = (np.where(np.abs(z - first) > most, first, z) for z in (grid[1:, :-1], grid[:-1, 1:]))
    is_steep = np.maximum(np.abs(last - along_x), np.abs(last - along_y)) > most
    corners = np.empty(2 * np.array(first.shape))
    corners[::2, ::2], corners[1::2, ::2], corners[::2, 1::2] = first, along_x, along_y
    corners[1::2, 1::2] = np.where(is_steep, along_x + along_y - first, last)
    return corners, 2


def surface_grid(terrain: Shape) -> NDArray[np.float64]:
    """Points (n, m, 3) whose cells, cut as a terrain's are, make its whole surface with its walls."""
    heights, spacing = corner_grid(terrain)
    x, y = (np.indices(heights.shape) + spacing - 1) // spacing * terrain.cell
    return np.stack([x, y, heights], axis=-1)
