"""Terrains, from a user's heights or from a grid of generated tiles."""

import math
from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from ..common.validation import Count, NonNegative, Number, Options, Positive, PositiveCount
from ..errors import ArgumentError
from ..model import shapes
from ..model.pose import Array, Pose
from ..model.records import Geom, Inertial, Model, Visual
from ..morphs import Terrain
from .parts import single_body

MAX_POINTS = 2**25

_NUDGE = 1e-9  # keeps a grid point that lies on an edge on one side of it, whatever the rounding


class Tile(Options):
    """Flat ground, and the base of the other generators. All lengths are in metres."""

    def heights(self, x: Array, y: Array, random: Generator) -> Array:
        """Heights at the points (nx, 1) by (1, ny), which start at 0. The result broadcasts to (nx, ny)."""
        return np.zeros((1, 1))


class Slope(Tile):
    slope: Number = -0.5

    def heights(self, x: Array, y: Array, random: Generator) -> Array:
        return self.slope * x


class Stairs(Tile):
    step_width: Positive = 0.75
    step_height: Number = -0.1

    def heights(self, x: Array, y: Array, random: Generator) -> Array:
        return self.step_height * np.floor(x / self.step_width + _NUDGE)


class PyramidSlope(Slope):
    slope: Number = -0.1
    platform_size: NonNegative = 1.0

    def heights(self, x: Array, y: Array, random: Generator) -> Array:
        return super().heights(_distance_inwards(x, y, self.platform_size), y, random)


class PyramidStairs(Stairs):
    platform_size: NonNegative = 1.0

    def heights(self, x: Array, y: Array, random: Generator) -> Array:
        return super().heights(_distance_inwards(x, y, self.platform_size), y, random)


class Waves(Tile):
    num_waves: NonNegative = 2.0
    amplitude: Number = 0.1

    def heights(self, x: Array, y: Array, random: Generator) -> Array:
        turns = 2 * math.pi * self.num_waves
        return self.amplitude / 2 * (np.sin(turns * x / x.max()) + np.cos(turns * y / y.max()))


class Rough(Tile):
    """Random levels, `step` apart, on a grid of spacing `downsampled_scale`, joined by slopes."""

    min_height: Number = -0.1
    max_height: Number = 0.1
    step: Positive = 0.1
    downsampled_scale: Positive = 0.5

    @model_validator(mode="after")
    def _ordered(self) -> "Rough":
        if self.min_height > self.max_height:
            raise ValueError(f"min_height={self.min_height} exceeds max_height={self.max_height}")
        return self

    def heights(self, x: Array, y: Array, random: Generator) -> Array:
        n_levels = np.floor((self.max_height - self.min_height) / self.step + _NUDGE) + 1
        levels = np.floor(random.random(_coarse_shape(x, y, self.downsampled_scale)) * n_levels)
        return _stretched(self.min_height + self.step * levels, x, y)


class Fractal(Tile):
    """Hills: `levels` layers of noise, each half as wide and half as high as the last. `scale` bounds the relief."""

    levels: Annotated[PositiveCount, Field(le=16)] = 8
    scale: NonNegative = 5.0

    def heights(self, x: Array, y: Array, random: Generator) -> Array:
        heights = np.zeros((x.size, y.size))
        for level in range(1, self.levels + 1):
            noise = random.uniform(-0.5, 0.5, _coarse_shape(x, y, x.max() / 2**level))
            heights += self.scale / 2**level * _stretched(noise, x, y)
        return heights


class Obstacles(Tile):
    """Raised and sunken rectangles."""

    max_height: NonNegative = 0.05
    min_size: Positive = 1.0
    max_size: Positive = 5.0
    num_rects: Annotated[Count, Field(le=10_000)] = 20
    platform_size: NonNegative = 1.0

    @model_validator(mode="after")
    def _ordered(self) -> "Obstacles":
        if self.min_size > self.max_size:
            raise ValueError(f"min_size={self.min_size} exceeds max_size={self.max_size}")
        return self

    def heights(self, x: Array, y: Array, random: Generator) -> Array:
        heights = np.zeros((x.size, y.size))
        for _ in range(self.num_rects):
            width, length = random.uniform(self.min_size, self.max_size, 2)
            middle_x, middle_y = random.uniform(0, [x.max(), y.max()])
            inside = (abs(x - middle_x) <= width / 2) & (abs(y - middle_y) <= length / 2)
            heights[inside] = self.max_height * random.choice([-1, -0.5, 0.5, 1])
        return _with_platform(heights, x, y, self.platform_size)


class SteppingStones(Tile):
    """Square stones of random height, with pits down to `depth` between them."""

    stone_size: Positive = 1.0
    stone_distance: NonNegative = 0.25
    max_height: NonNegative = 0.2
    platform_size: NonNegative = 0.0
    depth: Number = -10.0

    def heights(self, x: Array, y: Array, random: Generator) -> Array:
        pitch = self.stone_size + self.stone_distance
        (row, along_x), (column, along_y) = (np.divmod(axis + _NUDGE, pitch) for axis in (x, y))
        rows, columns = (np.unique(stone, return_inverse=True)[1].ravel() for stone in (row, column))
        tops = random.uniform(-self.max_height, self.max_height, (rows.max() + 1, columns.max() + 1))
        is_stone = (along_x < self.stone_size) & (along_y < self.stone_size)
        return _with_platform(np.where(is_stone, tops[np.ix_(rows, columns)], self.depth), x, y, self.platform_size)


GENERATORS: dict[str, type[Tile]] = {
    "flat_terrain": Tile,
    "sloped_terrain": Slope,
    "stairs_terrain": Stairs,
    "pyramid_sloped_terrain": PyramidSlope,
    "pyramid_stairs_terrain": PyramidStairs,
    "wave_terrain": Waves,
    "random_uniform_terrain": Rough,
    "fractal_terrain": Fractal,
    "discrete_obstacles_terrain": Obstacles,
    "stepping_stones_terrain": SteppingStones,
}


def read_terrain(morph: Terrain) -> Model:
    units = np.round(_generate(morph) / morph.vertical_scale) if morph.height_field is None else morph.height_field
    border = np.ceil(morph.border / morph.horizontal_scale - _NUDGE)
    if border and (np.array(units.shape) + 2 * border).prod() > MAX_POINTS:
        raise ArgumentError(f"Terrain: border={morph.border} gives over {MAX_POINTS} points; lay a Plane beside it.")
    heights = np.pad(units * morph.vertical_scale, int(border))
    shape = shapes.terrain(heights, morph.horizontal_scale, morph.slope_threshold)
    pose = Pose(np.array([-1.0, -1.0, 0.0]) * border * morph.horizontal_scale + 0.0)
    units.flags.writeable = False
    geom = Geom(shape, pose, metadata={"height_field": units})
    return single_body(morph.name or "terrain", Inertial(), [geom], [Visual(shape, pose)], fixed=True)


def _generate(morph: Terrain) -> Array:
    cells_x, cells_y = _cells_per_tile(morph)
    tiles_x, tiles_y = morph.n_subterrains
    given = morph.subterrain_parameters or {}
    by_type = {name: _tile(name, parameters) for name, parameters in given.items()} if isinstance(given, dict) else {}
    seed = int(np.random.randint(2**31)) if morph.randomize else morph.seed
    x, y = np.ix_(*(np.linspace(0, n * morph.horizontal_scale, n + 1) for n in (cells_x, cells_y)))
    heights = np.empty((tiles_x * cells_x + 1, tiles_y * cells_y + 1))
    for i, j in np.ndindex(tiles_x, tiles_y):
        name = morph.subterrain_types if isinstance(morph.subterrain_types, str) else morph.subterrain_types[i][j]
        patch = heights[i * cells_x :, j * cells_y :][: cells_x + 1, : cells_y + 1]
        tile = by_type.get(name) or (
            _tile(name, {}) if isinstance(given, dict) else _tile(name, given[i][j], f"[{i}][{j}]")
        )
        patch[:] = tile.heights(x, y, np.random.default_rng([seed, i, j]))
    return heights


def _cells_per_tile(morph: Terrain) -> tuple[int, int]:
    cells = np.array(morph.subterrain_size) / morph.horizontal_scale
    sizes = f"subterrain_size={morph.subterrain_size} and horizontal_scale={morph.horizontal_scale}"
    if max(morph.n_subterrains) > MAX_POINTS or (cells * morph.n_subterrains + 1).prod() > MAX_POINTS:
        raise ArgumentError(f"Terrain: n_subterrains={morph.n_subterrains}, {sizes} give over {MAX_POINTS} points.")
    if not np.allclose(cells, np.maximum(cells.round(), 1)):
        raise ArgumentError(f"Terrain: {sizes} do not fit; a tile must span a whole number of cells.")
    return round(cells[0]), round(cells[1])


def _tile(name: str, parameters: dict[str, object], place: str = "") -> Tile:
    if name not in GENERATORS:
        raise ArgumentError(f"Terrain has no subterrain type {name!r}. The types are: {', '.join(GENERATORS)}.")
    try:
        return GENERATORS[name](**parameters)
    except ArgumentError as error:
        raise ArgumentError(f"Terrain(subterrain_parameters{place}=...) for {name!r}: {error}") from None


def _distance_inwards(x: Array, y: Array, platform_size: float) -> Array:
    """The distance from the tile's edge, which stops growing at a platform in the middle."""
    from_edge = np.minimum(np.minimum(x, x.max() - x), np.minimum(y, y.max() - y))
    return np.minimum(from_edge, max(0.0, (min(x.max(), y.max()) - platform_size) / 2))


def _with_platform(heights: Array, x: Array, y: Array, size: float) -> Array:
    return np.where((abs(x - x.max() / 2) < size / 2) & (abs(y - y.max() / 2) < size / 2), 0.0, heights)


def _coarse_shape(x: Array, y: Array, spacing: float) -> tuple[int, int]:
    """The size of a grid with about this spacing over the tile, but no finer than the tile's own."""
    nx, ny = (round(np.clip(axis.max() / spacing + 1, 2, axis.size)) for axis in (x, y))
    return nx, ny


def _stretched(coarse: Array, x: Array, y: Array) -> Array:
    """A coarse grid, interpolated linearly over the whole tile."""
    for size in (x.size, y.size):
        position = np.linspace(0, len(coarse) - 1, size)
        below = np.minimum(position.astype(int), len(coarse) - 2)
        coarse = coarse[below].T + (position - below) * (coarse[below + 1] - coarse[below]).T
    return coarse
