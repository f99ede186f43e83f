"""Height scans, lidar and depth cameras."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, Strict, StrictBool, model_validator

from ..common import arguments
from ..common.arguments import Indices
from ..common.arrays import Array, to_numpy
from ..common.validation import Color, Integer, NonNegative, Positive
from ..engine.collision.tables import FAR
from ..host.request import Request
from ..jit.launch import Kernel
from ..model.assembly import PlacedGeom
from ..model.pose import quat_to_matrix
from ..model.shapes import GeomType
from .array_sensor import ArrayOptions, ArraySensor, cell_labels
from .canvas import Canvas
from .options import Integers
from .patterns import DepthCameraPattern, GridPattern, RaycastPattern, SphericalPattern, checked_rays
from .ray_kernels import RAY_KERNELS, Alignment, Points, RayTable, Viewpoint, read_rays
from .ray_tables import coherent_order, pattern_table, what_is_shared
from .sensor import ChannelLaw, Label, Placement, types

__all__ = [
    "DepthCamera",
    "DepthCameraPattern",
    "GridPattern",
    "Lidar",
    "RaycastPattern",
    "Raycaster",
    "SphericalPattern",
]

_LONGEST = 1e12  # m
_MOST_DRAWN = 1024  # rays of one sensor
_NUMBERS_A_TASK = 20_000


class RaycasterReading(NamedTuple):
    """`shape` is the pattern's `return_shape`.

    Attributes:
        points: ([B,] [H,] *shape, 3) m, in the frame that `return_world_frame` chooses; zero for a miss. None without
            `return_points`.
        distances: ([B,] [H,] *shape) m along each ray from its start; `no_hit_value` for a miss.
    """

    points: torch.Tensor | None
    distances: torch.Tensor


class Raycaster(ArrayOptions):
    """Reads a `RaycasterReading`: where each ray first meets a collision shape, from either side, after the step.

    The error terms act on the distances of hits, as one number or one for each ray. The points are computed from those
    distances.

    Attributes:
        pattern: The rays, in the sensor's frame.
        entity_idx: -1 or None fixes it in the world, at its offsets.
        min_range, max_range: m. Rays pass through what is nearer than the first, and end at the second.
        no_hit_value: The distance of a miss; None is `max_range`.
        return_world_frame: True gives points in the world. False gives each as its distance times its direction: from
            the ray's own start, in the axes that `ray_alignment` gives.
        return_points: False leaves the points out, which reads faster.
        ray_alignment: The rays and offsets turn with the link ("base"), with its heading alone ("yaw"), or not at all
            ("world").
        exclude_link_idx: Scene-wide indices of links that rays pass through.
        debug_sphere_radius: m, of the spheres that `draw_debug` shows at starts and hits.
        debug_ray_start_color, debug_ray_hit_color: Their colours.
    """

    _may_be_in_world: ClassVar[bool] = True

    pattern: RaycastPattern
    entity_idx: Annotated[Integer, Field(ge=-1)] | None = -1  # type: ignore[assignment]
    min_range: NonNegative = 0.0
    max_range: Annotated[Positive, Field(le=_LONGEST)] = 20.0
    no_hit_value: Annotated[float, Strict()] | None = None
    return_world_frame: StrictBool = False
    return_points: StrictBool = True
    ray_alignment: Literal["base", "yaw", "world"] = "base"
    exclude_link_idx: Integers = ()
    debug_sphere_radius: Positive = 0.02
    debug_ray_start_color: Color = (0.5, 0.5, 1.0, 1.0)
    debug_ray_hit_color: Color = (1.0, 0.35, 0.2, 1.0)

    @model_validator(mode="after")
    def _check_range_and_place(self) -> Raycaster:
        if self.min_range >= self.max_range:
            raise ValueError(f"min_range={self.min_range} must be under max_range={self.max_range}")
        if self.entity_idx in (None, -1):
            self._refuse("without entity_idx it is fixed in the world", "link_idx_local", "site")
        return self


Lidar = Raycaster


class DepthCamera(Raycaster):
    """A `Raycaster` with a `DepthCameraPattern`. Its sensor also has `read_image(envs_idx=None)`, which gives
    ([B,] [H,] height, width) m: the length of each pixel's ray, not its depth along the camera's axis."""

    pattern: DepthCameraPattern


class RaycasterSensor(ArraySensor):
    type, _options_type, _table = types.Raycaster, Raycaster, RayTable
    _sees_surfaces, _n_extra_channels, _n_own_work_rows = True, Viewpoint.size, 1

    @property
    def n_channels(self) -> int:
        return len(self._laws) * (4 if self.options.return_points else 1)

    def _choose_kernel(self) -> Kernel:
        return RAY_KERNELS[what_is_shared(self._starts, self._directions)]

    def _channel_laws(self) -> list[ChannelLaw]:
        starts, directions = checked_rays(self.options.pattern.ray_starts, self.options.pattern.ray_dirs)
        self._starts, self._directions = starts.reshape(-1, 3), directions.reshape(-1, 3)
        return [ChannelLaw()] * self._count(directions.shape[:-1])

    def _labels(self) -> list[Label]:
        points = cell_labels("point", self._shape, "m", "xyz") if self.options.return_points else []
        return points + cell_labels("distance", self._shape, "m")

    def _settings(self) -> dict[str, Any]:
        ranges = {"min_range": self.options.min_range, "max_range": self.options.max_range}
        return {"alignment": Alignment[self.options.ray_alignment], **ranges}

    def _indices(self, n_scene_links: int, geoms: Sequence[PlacedGeom]) -> Indices:
        """Terrains and meshes come last, since a nearer hit shortens the search of them."""
        excluded = set(arguments.indices("exclude_link_idx", self.options.exclude_link_idx, n_scene_links))
        seen = [k for k, geom in enumerate(geoms) if geom.link not in excluded]
        return np.array(
            sorted(seen, key=lambda k: geoms[k].record.shape.type in (GeomType.MESH, GeomType.TERRAIN)), np.int32
        )

    def _constants(self, width: int) -> NDArray[np.float64]:
        """Each ray's place among those that are cast, which go in packets of neighbours; and then those."""
        order = coherent_order(self._starts + self._directions)
        places = np.pad(order.argsort(), (0, self._length - len(order)))
        return np.append(places, pattern_table(self._starts[order], self._directions[order], width))

    def _start(self, placement: Placement) -> None:
        super()._start(placement)
        miss = self.options.max_range if self.options.no_hit_value is None else self.options.no_hit_value
        with np.errstate(over="ignore"):
            rays = np.append(np.c_[self._starts, self._directions], miss).astype(self._batch.dtype)
        self._rays = self._batch.simulation.arena.device.put(rays)

    def _columns(self, request: Request, ground_truth: bool, n_ages: int) -> Array:
        points = Points.WORLD if self.options.return_world_frame else Points.LOCAL
        return self._gather(request, ground_truth, n_ages, points if self.options.return_points else Points.NONE)

    def _gather(self, request: Request, ground_truth: bool, n_ages: int, points: Points) -> Array:
        arena, n_rays, n_rows = self._batch.simulation.arena, len(self._laws), request.n_rows * n_ages
        out = arena.new_array((request.n_rows, n_ages, n_rays * (4 if points else 1)))
        envs = arena.all_envs if request.envs is None else arena.device.for_kernel(request.envs, np.int32)
        rows_a_task = 1 if arena.layout.is_gpu else math.ceil(_NUMBERS_A_TASK / n_rays)
        places = self._memory.stride, self._first_rows[ground_truth] * self._length, self._length
        if n_rows:
            read_rays.launcher(arena, arena.is_threaded)(
                *(out, self._memory.array, self._rays, envs, int(points), n_rays, n_rows, n_ages, rows_a_task, *places),
                n_tasks=math.ceil(n_rows / rows_a_task),
            )
        return out

    def _present(self, channels: torch.Tensor) -> RaycasterReading:
        points, distances = channels.tensor_split([-len(self._laws)], dim=-1)
        shaped_points = points.unflatten(-1, (*self._shape, 3)) if self.options.return_points else None
        return RaycasterReading(shaped_points, distances.unflatten(-1, self._shape))

    def _draw(self, canvas: Canvas) -> None:
        request, n, options = self._batch.on_host(canvas.envs), len(self._laws), self.options
        sample = to_numpy(request.read(self._memory.part(self._first_rows[True])))
        shown = np.unique(np.linspace(0, n - 1, _MOST_DRAWN).round().astype(int))
        origin, quat = sample[:, None, n : n + 3], sample[:, n + 3 : n + 7]
        radius, axes = (
            quat.any(axis=1, keepdims=True) * options.debug_sphere_radius,
            quat_to_matrix(quat).swapaxes(1, 2),
        )
        starts = np.unique(self._starts[shown], axis=0)
        if options.debug_ray_start_color[3:] != (0,):
            canvas.markers(origin + starts @ axes, radius.repeat(len(starts), axis=1), options.debug_ray_start_color)
        is_hit = sample[:, shown] < FAR / 2
        hits = self._starts[shown] + (sample[:, shown] * is_hit)[..., None] * self._directions[shown]
        canvas.markers(origin + hits @ axes, radius * is_hit, options.debug_ray_hit_color)


class DepthCameraSensor(RaycasterSensor):
    type, _options_type = types.DepthCamera, DepthCamera

    def read_image(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] [H,] height, width) m: the length of each pixel's ray, not its depth along the camera's axis."""
        request, n_ages = self._batch.reading(envs_idx), self.options.history_length
        rows = self._gather(request, False, max(n_ages, 1), Points.NONE)
        return request.result(rows if n_ages else rows[:, 0]).unflatten(-1, self._shape)
