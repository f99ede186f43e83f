"""What `add_sensor` returns for probes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ...common import arguments
from ...common.arguments import Indices
from ...common.arrays import Array, to_numpy
from ...errors import ArgumentError
from ...host.request import Request
from ...model.assembly import PlacedGeom
from ...utils import geom
from ..array_kernel import array_kernel
from ..array_sensor import ArraySensor, cell_labels
from ..canvas import Canvas
from ..sensor import ChannelLaw, Label, types
from .probe_flaws import LatchingPacket, ProbePacket, ProbeTable
from .probe_options import ContactDepthProbe, ContactProbe, KinematicTaxel, SurfaceDistanceProbe
from .probing import N_WORK_ROWS, NEAREST_POINTS, measure_depths, measure_distances, measure_wrenches

_DOT = 0.005  # m: the radius at which distance probes and their nearest points are drawn
_BLUR_REACH = 3.0  # sigmas


class KinematicTaxelReading(NamedTuple):
    """Each is ([B,] [H,] *P, 3), in the sensor's frame: N on each probe, and N m about that frame's origin."""

    force: torch.Tensor
    torque: torch.Tensor


class _ProbeSensor(ArraySensor):
    _table, _sees_surfaces, _n_own_memory_rows, _n_own_work_rows = ProbeTable, True, 1, N_WORK_ROWS
    _has_own_flaws = True
    _has_fillers: ClassVar[bool] = False

    @property
    def _layout(self) -> tuple[int, ...]:
        return self.options.probe_local_pos.shape[:-1]

    @property
    def _n_probes(self) -> int:
        return math.prod(self._layout)

    def _channel_laws(self) -> list[ChannelLaw]:
        return [ChannelLaw()] * self._count(self._layout)

    def _settings(self) -> dict[str, Any]:
        options = self.options
        return {
            "n_probes": self._n_probes,
            "has_fillers": self._has_fillers,
            "radius_noise": options.probe_radius_noise,
            **dict(zip(("least_gain", "most_gain"), options.probe_gain_resample_range or (1.0, 1.0))),
            "dead_share": options.dead_taxel_probability,
            **dict(zip(("least_dead_value", "most_dead_value"), options.dead_taxel_value_range)),
            "hysteresis": options.hysteresis_strength,
            "fading": math.exp(-self._dt / options.hysteresis_tau) if options.hysteresis_tau else 0.0,
        }

    def _constants(self, width: int) -> NDArray[np.float64]:
        x, y, z = self.options.probe_local_pos.reshape(-1, 3).T
        return np.stack(np.broadcast_arrays(x, y, z, self.options.probe_radius, self.options.probe_gain), axis=1)

    def _places(self, canvas: Canvas) -> NDArray[Any]:
        """(environments, probes, 3), in the world."""
        pos, quat = self._frame(canvas)
        return pos + geom.transform_by_quat(self.options.probe_local_pos.reshape(-1, 3), quat)

    def _draw_probes(self, canvas: Canvas, touches: NDArray[np.bool_]) -> None:
        options, places = self.options, self._places(canvas)
        canvas.markers(places, ~touches * options.probe_radius, options.debug_probe_color)
        canvas.markers(places, touches * options.probe_radius, options.debug_contact_color)

    def _draw(self, canvas: Canvas) -> None:
        self._draw_probes(canvas, self._newest_truth(canvas)[:, 0] > 0)


class SurfaceDistanceProbeSensor(_ProbeSensor):
    type, _options_type = types.SurfaceDistanceProbe, SurfaceDistanceProbe
    _kernel = array_kernel("measure_distances", ProbeTable, measure_distances, ProbePacket)
    _n_own_memory_rows = 4

    @property
    def nearest_points(self) -> torch.Tensor:
        """([B,] *P, 3) m, in the world, with no error or delay; the probe's own place if nothing is in range."""
        request = self._batch.reading(None)
        return request.result(self._nearest_points(request)).unflatten(-2, self._layout)

    def _nearest_points(self, request: Request) -> Array:
        rows = request.read(self._memory.part(slice(NEAREST_POINTS, NEAREST_POINTS + 3)))
        return rows.reshape(len(rows), -1, 3)[:, : self._n_probes]

    def _labels(self) -> list[Label]:
        return cell_labels("distance", self._layout, "m")

    def _indices(self, n_scene_links: int, geoms: Sequence[PlacedGeom]) -> Indices:
        links = set(arguments.indices("track_link_idx", self.options.track_link_idx, n_scene_links))
        tracked = [k for k, placed in enumerate(geoms) if placed.link in links]
        if not tracked:
            raise ArgumentError(f"track_link_idx={self.options.track_link_idx}: none of these has a collision shape.")
        return np.array(tracked, np.int32)

    def _draw(self, canvas: Canvas) -> None:
        options, places = self.options, self._places(canvas)
        nearest = to_numpy(self._nearest_points(self._batch.on_host(canvas.envs)))
        ranges = np.array(options.probe_radius, nearest.dtype)
        is_in_range = (self._newest_truth(canvas)[:, 0] < ranges) & nearest.any(2)
        canvas.markers(places, np.full(is_in_range.shape, _DOT), options.debug_probe_color)
        canvas.markers(nearest, is_in_range * _DOT, options.debug_contact_color)


class ContactDepthProbeSensor(_ProbeSensor):
    type, _options_type = types.ContactDepthProbe, ContactDepthProbe
    _kernel = array_kernel("measure_depths", ProbeTable, measure_depths, ProbePacket)

    def _labels(self) -> list[Label]:
        return cell_labels("depth", self._layout, "m")


class ContactProbeSensor(_ProbeSensor):
    type, _options_type, _has_fillers = types.ContactProbe, ContactProbe, True
    _kernel = array_kernel("measure_touches", ProbeTable, measure_depths, LatchingPacket)

    def _labels(self) -> list[Label]:
        return cell_labels("in_contact", self._layout, "")

    def _settings(self) -> dict[str, Any]:
        on, off = self.options.contact_threshold, self.options.release_threshold
        return super()._settings() | {"contact_threshold": on, "release_threshold": on if off is None else off}

    def _present(self, channels: torch.Tensor) -> torch.Tensor:
        return super()._present(channels).bool()


class KinematicTaxelSensor(_ProbeSensor):
    type, _options_type, _has_fillers = types.KinematicTaxel, KinematicTaxel, True
    _kernel = array_kernel("measure_wrenches", ProbeTable, measure_wrenches, ProbePacket)

    def _channel_laws(self) -> list[ChannelLaw]:
        self._blur = _blur_kernel(self.options)
        return [ChannelLaw()] * self._count((2, *self._layout, 3))

    def _components(self) -> NDArray[np.int64]:
        return np.arange(6).reshape(2, 1, 3).repeat(self._n_probes, axis=1).ravel()

    def _labels(self) -> list[Label]:
        return cell_labels("force", self._layout, "N", "xyz") + cell_labels("torque", self._layout, "N m", "xyz")

    def _settings(self) -> dict[str, Any]:
        options = self.options
        return super()._settings() | {
            "stiffness": options.normal_stiffness,
            "damping": options.normal_damping,
            "exponent": options.normal_exponent,
            "shear": options.shear_scalar,
            "twist": options.twist_scalar,
            "n_columns": self._layout[-1],
            **{name: (length - 1) // 2 for name, length in zip(("blur_rows", "blur_columns"), self._blur.shape)},
        }

    def _constants(self, width: int) -> NDArray[np.float64]:
        return np.append(super()._constants(width), self._blur)

    def _present(self, channels: torch.Tensor) -> KinematicTaxelReading:
        return KinematicTaxelReading(*super()._present(channels).unbind(-len(self._shape)))

    def _draw(self, canvas: Canvas) -> None:
        forces = self._newest_truth(canvas).reshape(-1, 2, self._n_probes, 3)[:, 0]
        self._draw_probes(canvas, abs(forces).sum(axis=2) > 0)
        arrows = geom.transform_by_quat(forces, self._frame(canvas)[1]) * self.options.debug_scale
        canvas.arrows(self._places(canvas), arrows, self.options.debug_contact_color)


def _blur_kernel(options: KinematicTaxel) -> NDArray[np.float64]:
    """Empty if there is no cross-talk."""
    if options.crosstalk_kernel is not None:
        return options.crosstalk_kernel
    if not options.crosstalk_strength:
        return np.zeros((0, 0))
    kernel = np.outer(*(_gaussian(options, axis) for axis in (0, 1))) * options.crosstalk_strength
    kernel[len(kernel) // 2, kernel.shape[1] // 2] += 1 - options.crosstalk_strength
    return kernel


def _gaussian(options: KinematicTaxel, axis: int) -> NDArray[np.float64]:
    """Weights that sum to 1, at the grid's usual spacing along an axis. It reaches no further than the grid."""
    steps = np.linalg.norm(np.diff(options.probe_local_pos, axis=axis), axis=2)
    if not steps.any():
        return np.ones(1)
    sigma = options.crosstalk_sigma / np.median(steps[steps > 0])
    reach = min(math.ceil(_BLUR_REACH * sigma), options.probe_local_pos.shape[axis] - 1)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return weights / weights.sum()
