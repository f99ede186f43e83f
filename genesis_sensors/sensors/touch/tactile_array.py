"""A pressure image that sums to the force that the solver applied."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.validation import Positive, PositiveCount, Vector3
from ...jit import Value
from ...utils import geom
from ..array_kernel import ChannelPacket, array_kernel
from ..array_sensor import ArrayOptions, ArraySensor, cell_labels
from ..canvas import Canvas
from ..options import Integers
from ..ray_tables import pattern_table
from ..sensor import ChannelLaw, Label, types
from ..tables import SensorInfo
from .imprints import Pad, take_imprints
from .layer import cell_centers, sample_places
from .pressure import N_WORK_ROWS, measure_pressure

_LEAST_DEPTH, _DEPTH_SHARE = 2e-3, 0.25  # m, and of the pad's shorter side
_IDLE_COLOR = 0.55, 0.58, 0.62, 1.0
_PRESSURE_COLORS = np.array([(0.15, 0.3, 0.85, 1), (0.1, 0.75, 0.7, 1), (1, 0.85, 0.1, 1), (0.9, 0.1, 0.1, 1)])


class TactileArray(ArrayOptions):
    """A flat pad on a link's surface, centred on the sensor's frame and facing its +z. It changes no physics.

    Reads ([B,] [H,] nx, ny, 3) N: the mean force on each cell over the step, in the sensor's frame at its end, so a
    press is negative in z. The cells sum to the force of the solver's contact points on the pad. Each body's load is
    spread as a thin elastic layer would spread it, and friction is shared in proportion to pressure.

    An error term is one number, three for x, y and z, or one for each channel.

    Attributes:
        size: m, along x and y.
        shape: The number of cells along x and y.
        stiffness: Pa/m, of the layer: its modulus over its thickness. A softer one gives wider patches.
        filter_link_idx: Scene-wide indices of links whose contacts it ignores.
        debug_offset: m, in the sensor's frame: `draw_debug` shows the cells this far from the pad, where what they
            touch does not hide them. They go from blue to red, which is the highest pressure at the time.
    """

    size: tuple[Positive, Positive]
    shape: tuple[PositiveCount, PositiveCount]
    stiffness: Positive = 1e8
    filter_link_idx: Integers = ()
    debug_offset: Vector3 = (0.0, 0.0, 0.0)


class TactileArraySensor(ArraySensor):
    type, _options_type, _table = types.TactileArray, TactileArray, Pad
    _kernel = array_kernel("measure_pressure", Pad, measure_pressure, ChannelPacket)
    _is_in_step, _sees_surfaces, _n_own_work_rows = True, True, N_WORK_ROWS

    @property
    def _cell(self) -> NDArray[np.float64]:
        return np.array(self.options.size) / self.options.shape

    def _channel_laws(self) -> list[ChannelLaw]:
        return [ChannelLaw()] * self._count((*self.options.shape, 3))

    def _components(self) -> NDArray[np.int64]:
        return np.arange(len(self._laws)) % 3

    def _labels(self) -> list[Label]:
        return cell_labels("force", self.options.shape, "N", "xyz")

    def _settings(self) -> dict[str, Any]:
        options = self.options
        return {
            "n_x": options.shape[0],
            "n_y": options.shape[1],
            "cell": (*self._cell, math.sqrt(self._cell.prod())),
            "stiffness": options.stiffness,
            "depth": max(_LEAST_DEPTH, _DEPTH_SHARE * min(options.size)),
        }

    def _constants(self, width: int) -> NDArray[np.float64]:
        places = sample_places(self.options.shape, width).reshape(-1, 2) * self._cell
        return pattern_table(np.pad(places, ((0, 0), (0, 1))), np.tile([0.0, 0.0, 1.0], (len(places), 1)), width)

    @staticmethod
    def _sample(info: SensorInfo, record: Pad, substep: Value) -> None:
        take_imprints(record)

    def _draw(self, canvas: Canvas) -> None:
        (pos, quat), shape = self._frame(canvas), self.options.shape
        loads = -self._newest_truth(canvas)[:, 0, 2::3]
        centers = np.pad(cell_centers(shape) * self._cell, ((0, 0), (0, 1)))
        levels = loads / np.maximum(loads.max(axis=1, keepdims=True), 1e-30)
        stops = np.linspace(0, 1, len(_PRESSURE_COLORS))
        colors = np.stack([np.interp(levels, stops, channel) for channel in _PRESSURE_COLORS.T], axis=-1)
        canvas.markers(
            pos + geom.transform_by_quat(centers + self.options.debug_offset, quat),
            self._cell.min() * np.where(loads > 0, 0.5, 0.15),
            np.where(loads[..., None] > 0, colors, _IDLE_COLOR),
        )
