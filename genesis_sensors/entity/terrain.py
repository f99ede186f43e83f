"""A terrain's heights, read back."""

from typing import Any

import torch

from ..engine import queries
from ..engine.tables import Tree
from ..errors import ArgumentError
from ..model.shapes import GeomType
from .base import EntityBase


class TerrainHeights(EntityBase):
    def get_terrain_height(self, positions: Any, envs_idx: Any = None) -> torch.Tensor:
        """m: the world z of the terrain's collision surface at points (x, y) of the world, also in m.

        `positions` of (2,), (n, 2) or (B, n, 2) give ([B,]), ([B,] n) or (B, n). A point that is more than a cell
        outside the terrain and its border gives NaN. On a vertical wall, the side towards the grid's +x or +y counts.
        """
        request, geoms = self._batch.reading(envs_idx), [self._assembly.geoms[k] for k in self._geoms]
        if [geom.record.shape.type for geom in geoms] != [GeomType.TERRAIN] or self.n_links > 1:
            raise ArgumentError("get_terrain_height needs an entity that is one terrain, with collision=True.")
        points = request.numbers("positions", positions)
        if not 1 <= points.ndim <= 3 or points.shape[-1] != 2 or points.shape[:-2] not in ((), (1,), (request.n_rows,)):
            raise ArgumentError(f"positions has shape {tuple(points.shape)}; give (2,), (n, 2) or (B, n, 2).")
        n_points, simulation = points.shape[-2] if points.ndim > 1 else 1, self._batch.simulation
        rows = request.rows("positions", points[None] if points.ndim == 1 else points, (n_points, 2))
        mounts = [
            request.read(simulation.items(column)[self._trees.start]) for column in (Tree.mount_pos, Tree.mount_quat)
        ]
        arena, counts = simulation.arena, (request.n_rows, len(rows), n_points)
        heights = arena.new_array((request.n_rows, n_points))
        inputs = (arena.device.for_kernel(array, request.dtype) for array in (rows, *mounts))
        queries.terrain_heights(arena, heights, *inputs, self._geoms.start, *counts)
        return request.result(heights[:, 0] if points.ndim == 1 else heights)
