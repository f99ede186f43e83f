"""What `scene.add_sensor` returns, and what each kind of sensor adds to it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray

from ..common import arguments
from ..common.arguments import Indices
from ..common.arrays import Array, beside, cast, namespace
from ..common.validation import MAX_COUNT
from ..entity import RigidEntity
from ..errors import ArgumentError, CallOrderError, warn
from ..host.batch import Batch
from ..host.request import Request
from ..host.transfer import Items
from ..jit import Column, Value
from ..utils import geom
from .canvas import Canvas
from .tables import Channel, SensorInfo

if TYPE_CHECKING:
    from collections.abc import Callable

types = IntEnum("types", "Contact ContactForce JointTorque ContactState ForceTorque IMU Custom")

ERROR_TERMS = ("noise", "bias", "random_walk", "resolution")
_STEP_SLACK = 1e-3  # of a step, for times that were meant to be equal


@dataclass(frozen=True)
class ChannelLaw:
    floor: float = 0.0
    ceiling: float = math.inf
    threshold: float = -1.0
    is_exact: bool = False  # flags and timers get no error


@dataclass
class Placement:
    """Where `build` put a sensor."""

    index: int
    channels: range
    columns: slice
    samples: dict[bool, Items]  # by `ground_truth`


class Sensor:
    """`[B,]` is the environment axis, and `[H,]` that of `history_length`, newest first.

    Setters take one number, one for each channel, or a row for each environment chosen, and touch only those.

    A kind of sensor subclasses this in one file. On the host it gives its channels and its record of its own `_table`;
    in the step, `_prepare` runs once after each solve, `_sample` then for each record, `_sample_moved` once the
    links have moved, and `_finish` at the end.
    """

    type: ClassVar[types]
    _options_type: ClassVar[Any]
    _table: ClassVar[Any] = None
    _kinds: ClassVar[dict[Any, Any]] = {}

    def __init_subclass__(cls) -> None:
        Sensor._kinds[cls._options_type] = cls

    def __init__(
        self, options: Any, entity: RigidEntity, batch: Batch, dt: float, add_recorder: Callable[..., Any]
    ) -> None:
        self.options, self.entity = options, entity
        self.link = entity.links[arguments.index("link_idx_local", options.link_idx_local, entity.n_links)]
        self._batch, self._dt, self._add_recorder = batch, dt, add_recorder
        self._placement: Placement | None = None
        self._laws = self._channel_laws()
        self._is_exact = np.array([law.is_exact for law in self._laws], bool)
        self._errors = {name: self._initial_error(name) for name in ERROR_TERMS}
        self._max_delay = options.delay if options.max_delay is None else options.max_delay
        for name, seconds in (("delay", options.delay), ("max_delay", self._max_delay)):
            if seconds / dt > MAX_COUNT + _STEP_SLACK:
                raise ArgumentError(
                    f"{name}={seconds:g} is over the limit of {MAX_COUNT} steps, which is {MAX_COUNT * dt:g} s here."
                )
        if _is_uneven(steps := self._in_steps(options.delay)):
            warn(
                f"delay={options.delay:g} s is not a whole number of {dt:g} s steps; "
                f"it is rounded to {np.round(steps):.0f} steps."
            )

    @property
    def n_channels(self) -> int:
        return len(self._laws)

    @property
    def columns(self) -> slice:
        """Its part of the last axis of its type's tensor in `scene.read_sensors()`."""
        return self._placed.columns

    def read(self, envs_idx: Any = None) -> Any:
        """([B,] [H,] n_channels). It repeats until the next step, and is zero before the first."""
        return self._present(self._batch.reading(envs_idx).get(self._placed.samples[False]))

    def read_ground_truth(self, envs_idx: Any = None) -> Any:
        """As `read`, with no error and no delay."""
        return self._present(self._batch.reading(envs_idx).get(self._placed.samples[True]))

    def set_noise(self, noise: Any, envs_idx: Any = None) -> None:
        self._set_error("noise", noise, envs_idx)

    def set_bias(self, bias: Any, envs_idx: Any = None) -> None:
        self._set_error("bias", bias, envs_idx)

    def set_random_walk(self, random_walk: Any, envs_idx: Any = None) -> None:
        self._set_error("random_walk", random_walk, envs_idx)

    def set_resolution(self, resolution: Any, envs_idx: Any = None) -> None:
        self._set_error("resolution", resolution, envs_idx)

    def set_delay(self, delay: Any, envs_idx: Any = None) -> None:
        """s, up to the option `max_delay`: one number, or one for each environment."""
        request = self._batch.writing(envs_idx)
        steps = self._in_steps(request.values("delay", delay, (1,), least=0))
        complaint = f"exceeds max_delay={self._max_delay:g}; add the sensor with more."
        request.refuse(steps > float(self._in_steps(self._max_delay)), complaint, delay=delay)
        is_short = request.read(self._own(SensorInfo.jitter)) > request.put(steps) + _STEP_SLACK
        request.refuse(is_short, "is under the jitter; the jitter must be at most the delay.", delay=delay)
        request.warn(_is_uneven(steps), f"delay is not a whole number of {self._dt:g} s steps; it is rounded to one.")
        request.write(self._own(SensorInfo.delay), steps)
        request.write(self._own(SensorInfo.rounded_delay), namespace(steps).round(steps))

    def set_jitter(self, jitter: Any, envs_idx: Any = None) -> None:
        """s, up to the delay: one number, or one for each environment."""
        request = self._batch.writing(envs_idx)
        steps = request.put(self._in_steps(request.values("jitter", jitter, (1,), least=0)))
        is_long = steps > request.read(self._own(SensorInfo.delay)) + _STEP_SLACK
        request.refuse(is_long, "would exceed the delay; the jitter must be at most the delay.", jitter=jitter)
        request.write(self._own(SensorInfo.jitter), steps)

    def set_pos_offset(self, pos_offset: Any, envs_idx: Any = None) -> None:
        """([B,] 3) m, in the link's frame."""
        self._require_option("pos_offset")
        self._batch.writing(envs_idx).set("pos_offset", pos_offset, self._own(SensorInfo.pos_offset)[0])

    def set_quat_offset(self, quat_offset: Any, envs_idx: Any = None) -> None:
        """([B,] 4): the sensor's orientation in the link's frame."""
        self._require_option("euler_offset")
        request = self._batch.writing(envs_idx)
        quats = request.unit_quats("quat_offset", request.values("quat_offset", quat_offset, (4,)))
        request.write(self._own(SensorInfo.quat_offset)[0], quats)

    def start_recording(self, rec_options: Any) -> Any:
        """Record `read()` after every step. Call it before `build`."""
        return self._add_recorder(self.read, rec_options)

    # What a kind of sensor defines, on the host.

    def _channel_laws(self) -> list[ChannelLaw]:
        raise NotImplementedError

    def _settings(self) -> dict[str, Any]:
        """Its record of `_table`."""
        return {}

    def _indices(self, n_scene_links: int) -> Indices:
        """What `SensorInfo.indices` goes through."""
        return arguments.indices("filter_link_idx", getattr(self.options, "filter_link_idx", ()), n_scene_links)

    def _present(self, channels: torch.Tensor) -> Any:
        return channels

    def _draw(self, canvas: Canvas) -> None:
        raise NotImplementedError

    # And in the step.

    @staticmethod
    def _prepare() -> None:
        """Work that all sensors of the kind share."""

    @staticmethod
    def _sample(info: SensorInfo, record: Any, substep: Value) -> None:
        raise NotImplementedError

    @staticmethod
    def _sample_moved(info: SensorInfo, record: Any, substep: Value) -> None:
        """Links are now where the substep left them."""

    @staticmethod
    def _finish(info: SensorInfo, record: Any) -> None:
        """Links are now where the step left them."""

    # Helpers.

    @property
    def _placed(self) -> Placement:
        self._batch.require_built()
        if self._placement is None:
            raise CallOrderError("Call scene.build() first.")
        return self._placement

    def _own(self, column: Column[Any]) -> Items:
        return self._batch.simulation.items(column)[[self._placed.index]]

    def _of_channels(self, column: Column[Any]) -> Items:
        return self._batch.simulation.items(column)[np.array(self._placed.channels, int)]

    def _in_steps(self, seconds: Any) -> Array:
        steps = (
            cast(seconds, np.float64) if isinstance(seconds, torch.Tensor) else np.asarray(seconds, float)
        ) / self._dt
        return namespace(steps).round(steps, decimals=4)

    def _initial_error(self, name: str) -> NDArray[Any]:
        given = getattr(self.options, name)
        if len(given) not in (1, self.n_channels):
            raise ArgumentError(
                f"{name}={given} has {len(given)} values; give one, or one for each of {self.n_channels} channels."
            )
        if len(given) > 1 and (given * self._is_exact).any():
            raise ArgumentError(self._exact_channels_message(name))
        return np.array(given, float) * ~self._is_exact

    def _set_error(self, name: str, value: Any, envs_idx: Any) -> None:
        request = self._batch.writing(envs_idx)
        given = request.numbers(name, value, least=-math.inf if name == "bias" else 0)
        values = request.rows(name, given, (self.n_channels,))
        is_exact = beside(self._is_exact, values)
        if self._is_exact.any() and given.shape[-1:] == (self.n_channels,):
            request.refuse((values != 0) & is_exact, self._exact_channels_message(name))
        self._review_error(request, name, values)
        request.write(self._of_channels(getattr(Channel, name)), values * ~is_exact)

    def _review_error(self, request: Request, name: str, values: Array) -> None:
        """A kind of sensor may warn of an error term that does not suit it."""

    def _exact_channels_message(self, name: str) -> str:
        return f"{name} must be 0 on channels {np.flatnonzero(self._is_exact).tolist()}: flags and timers get no error."

    def _require_option(self, name: str) -> None:
        """Raises if the sensor's options would refuse an offset of this kind."""
        type(self.options)(**{**self.options.model_dump(exclude_unset=True), name: (1.0, 0.0, 0.0)})

    def _frame(self, canvas: Canvas) -> tuple[NDArray[Any], NDArray[Any]]:
        """Its position (environments, 1, 3) and orientation (environments, 1, 4) in the world."""
        pos, quat = (get(canvas.envs).numpy(force=True) for get in (self.link.get_pos, self.link.get_quat))
        pos, quat = pos.reshape(-1, 1, 3), quat.reshape(-1, 1, 4)
        pos_offset, quat_offset = (
            self._own(column).numpy(canvas.envs) for column in (SensorInfo.pos_offset, SensorInfo.quat_offset)
        )
        return pos + geom.transform_by_quat(pos_offset, quat), geom.transform_quat_by_quat(quat_offset, quat)

    def _newest_truth(self, canvas: Canvas) -> NDArray[Any]:
        """(environments, 1, n_channels)."""
        truths = self._placed.samples[True].numpy(canvas.envs)
        return truths.reshape(len(truths), -1, self.n_channels)[:, :1]


def _is_uneven(steps: Array) -> Array:
    return abs(steps - namespace(steps).round(steps)) > _STEP_SLACK
