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
from ..entity import RigidEntity
from ..errors import ArgumentError, CallOrderError, warn
from ..host.batch import Batch
from ..host.transfer import Items
from ..jit import Column, Value
from ..utils import geom
from .canvas import Canvas
from .tables import Channel, SensorInfo

if TYPE_CHECKING:
    from collections.abc import Callable

types = IntEnum("types", "Contact ContactForce JointTorque ContactState ForceTorque IMU Custom")

ERROR_TERMS = ("noise", "bias", "random_walk", "resolution")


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
    in the step, `_prepare` runs once after each solve, `_sample` then for each record, and `_finish` at the end.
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
        self._warn_if_rounded(np.array(options.delay))

    @property
    def n_channels(self) -> int:
        return len(self._laws)

    @property
    def columns(self) -> slice:
        """Its part of the last axis of its type's tensor in `scene.read_sensors()`."""
        return self._placed.columns

    def read(self, envs_idx: Any = None) -> Any:
        """([B,] [H,] n_channels). It repeats until the next step, and is zero before the first."""
        return self._present(self._batch.get(self._placed.samples[False], envs_idx))

    def read_ground_truth(self, envs_idx: Any = None) -> Any:
        """As `read`, with no error and no delay."""
        return self._present(self._batch.get(self._placed.samples[True], envs_idx))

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
        seconds, envs = self._batch.values("delay", delay, (1,), envs_idx, least=0)
        if (self._in_steps(seconds) > self._in_steps(self._max_delay)).any():
            raise ArgumentError(
                f"delay={seconds.max():g} exceeds max_delay={self._max_delay:g}; add the sensor with more."
            )
        self._check_jitter(self._own(SensorInfo.jitter).numpy(envs), self._in_steps(seconds))
        self._warn_if_rounded(seconds)
        self._own(SensorInfo.delay).write(self._in_steps(seconds), envs)
        self._own(SensorInfo.rounded_delay).write(np.round(self._in_steps(seconds)), envs)

    def set_jitter(self, jitter: Any, envs_idx: Any = None) -> None:
        """s, up to the delay: one number, or one for each environment."""
        seconds, envs = self._batch.values("jitter", jitter, (1,), envs_idx, least=0)
        self._check_jitter(self._in_steps(seconds), self._own(SensorInfo.delay).numpy(envs))
        self._own(SensorInfo.jitter).write(self._in_steps(seconds), envs)

    def set_pos_offset(self, pos_offset: Any, envs_idx: Any = None) -> None:
        """([B,] 3) m, in the link's frame."""
        self._require_option("pos_offset")
        self._batch.set("pos_offset", pos_offset, self._own(SensorInfo.pos_offset)[0], envs_idx)

    def set_quat_offset(self, quat_offset: Any, envs_idx: Any = None) -> None:
        """([B,] 4): the sensor's orientation in the link's frame."""
        self._require_option("euler_offset")
        quats, envs = self._batch.values("quat_offset", quat_offset, (4,), envs_idx)
        self._own(SensorInfo.quat_offset)[0].write(arguments.unit_quats("quat_offset", quats), envs)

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

    def _in_steps(self, seconds: Any) -> NDArray[Any]:
        return np.round(np.asarray(seconds, float) / self._dt, 4)

    def _initial_error(self, name: str) -> NDArray[Any]:
        given = getattr(self.options, name)
        if len(given) not in (1, self.n_channels):
            raise ArgumentError(
                f"{name}={given} has {len(given)} values; give one, or one for each of {self.n_channels} channels."
            )
        return self._on_inexact_channels(name, np.array(given, float), is_by_channel=len(given) > 1)

    def _set_error(self, name: str, value: Any, envs_idx: Any) -> None:
        least = -math.inf if name == "bias" else 0
        values, envs = self._batch.values(name, value, (self.n_channels,), envs_idx, least=least)
        values = self._on_inexact_channels(
            name, values, is_by_channel=np.shape(arguments.as_array(name, value))[-1:] == (self.n_channels,)
        )
        self._of_channels(getattr(Channel, name)).write(values, envs)

    def _on_inexact_channels(self, name: str, values: NDArray[Any], is_by_channel: bool) -> NDArray[Any]:
        if is_by_channel and (values * self._is_exact).any():
            exact = np.flatnonzero(self._is_exact).tolist()
            raise ArgumentError(f"{name} must be 0 on channels {exact}: flags and timers get no error.")
        return values * ~self._is_exact

    def _check_jitter(self, jitter: NDArray[Any], delay: NDArray[Any]) -> None:
        if (jitter > delay + 1e-3).any():
            raise ArgumentError(
                f"A jitter of {jitter.max() * self._dt:g} s would exceed a delay of {delay.min() * self._dt:g} s; "
                "the jitter must be at most the delay."
            )

    def _warn_if_rounded(self, seconds: NDArray[Any]) -> None:
        steps = self._in_steps(seconds).ravel()
        if len(uneven := steps[abs(steps - np.round(steps)) > 1e-3]):
            warn(
                f"delay={uneven[0] * self._dt:g} s is not a whole number of {self._dt:g} s steps; "
                f"it is rounded to {np.round(uneven[0]):.0f} steps."
            )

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
