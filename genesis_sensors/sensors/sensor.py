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
from ..common.arrays import Array, beside, cast, namespace, to_numpy
from ..common.validation import MAX_COUNT, brief
from ..entity import RigidEntity
from ..errors import ArgumentError, CallOrderError, warn
from ..host.batch import Batch
from ..host.env_array import EnvArray
from ..host.request import Request, Store
from ..host.transfer import Items
from ..jit import Column, Value
from ..utils import geom
from .canvas import Canvas
from .error_terms import ERROR_TERMS, hold_period
from .mounting import Mounting
from .pipeline import STEP_SLACK
from .tables import Channel, Hold, Response, SensorInfo, Turn

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from ..model.assembly import PlacedGeom


class types(IntEnum):  # named as scripts spell it
    Contact = 1
    ContactForce = 2
    JointTorque = 3
    ContactState = 4
    ForceTorque = 5
    IMU = 6
    Custom = 7
    Raycaster = 8
    Lidar = Raycaster
    DepthCamera = 9
    TactileArray = 10
    ContactProbe = 11
    ContactDepthProbe = 12
    KinematicTaxel = 13
    SurfaceDistanceProbe = 14


Label = tuple[str, str]  # a channel's name and unit


def axis_labels(name: str, unit: str) -> list[Label]:
    return [(f"{name}_{axis}" if name else axis, unit) for axis in "xyz"]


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
    record: int  # in its kind's table
    history: int
    channels: range
    columns: slice
    samples: dict[bool, Items]  # by `ground_truth`
    reschedule: Callable[[], None]  # to call when its `_turn` has changed


class Sensor:
    """What `scene.add_sensor` returns. `[B,]` is the environment axis, and `[H,]` that of `history_length`, newest
    first.

    Setters of error terms take one number, one for each channel, or a number or a row for each environment chosen. They
    change only those environments.
    """

    type: ClassVar[types]
    _options_type: ClassVar[Any]
    _table: ClassVar[Any] = None
    _is_in_step: ClassVar[bool] = True
    _sees_surfaces: ClassVar[bool] = False
    _kinds: ClassVar[dict[Any, Any]] = {}

    def __init_subclass__(cls) -> None:
        if "_options_type" in vars(cls):
            Sensor._kinds[cls._options_type] = cls

    def __init__(
        self, options: Any, entity: RigidEntity | None, batch: Batch, dt: float, add_recorder: Callable[..., Any]
    ) -> None:
        self.options, self._mounting = options, Mounting.of(options, entity)
        self.entity: Any = entity  # these two are None for a sensor that is fixed in the world
        self.link: Any = self._mounting.link
        self._batch, self._dt, self._add_recorder = batch, dt, add_recorder
        self._placement: Placement | None = None
        self._laws = self._channel_laws()
        self._is_exact = np.array([law.is_exact for law in self._laws], bool)
        self._errors = {name: self._initial_error(name) for name in ERROR_TERMS}
        self._check_cross_talk(options.cross_talk)
        self._cross_talk: EnvArray | None = None
        if (options.sample_rate or 0) * dt > 1 + STEP_SLACK:
            raise ArgumentError(f"sample_rate={options.sample_rate:g} exceeds 1 / dt, which is {1 / dt:g} Hz.")
        self._is_shaped = options.sample_rate is not None or any(
            (self._errors[name] != term.neutral).any() for name, term in ERROR_TERMS.items() if term.shapes
        )
        self._max_delay = options.delay if options.max_delay is None else options.max_delay
        for name, seconds in (("delay", options.delay), ("max_delay", self._max_delay)):
            if seconds / dt > MAX_COUNT + STEP_SLACK:
                raise ArgumentError(
                    f"{name}={seconds:g} is over the limit of {MAX_COUNT} steps, which is {MAX_COUNT * dt:g} s here."
                )
        if _is_fractional(steps := self._in_steps(options.delay)):
            warn(
                f"delay={options.delay:g} s is not a whole number of {dt:g} s steps; "
                f"it is rounded to {np.round(steps):.0f} steps."
            )

    @property
    def n_channels(self) -> int:
        return len(self._laws)

    @property
    def channel_names(self) -> tuple[str, ...]:
        """One for each of its columns in `scene.read_sensors()`."""
        return tuple(name for name, _ in self._labels())

    @property
    def units(self) -> str | tuple[str, ...]:
        """Such as "N"; or one for each channel, if they differ. That of a flag or a ratio is empty."""
        units = tuple(unit for _, unit in self._labels())
        return units if len(set(units)) > 1 else units[0]

    @property
    def columns(self) -> slice:
        """Its part of the last axis of its type's tensor in `scene.read_sensors()`."""
        return self._placed.columns

    def read(self, envs_idx: Any = None) -> Any:
        """The newest reading, in the shape, unit and frame that its options class describes. It stays the same until
        the next step, and is zero before the first."""
        request = self._batch.reading(envs_idx)
        return self._present(request.result(self._readings(request, ground_truth=False)))

    def read_ground_truth(self, envs_idx: Any = None) -> Any:
        """As `read`, with no error and no delay."""
        request = self._batch.reading(envs_idx)
        return self._present(request.result(self._readings(request, ground_truth=True)))

    def set_noise(self, noise: Any, envs_idx: Any = None) -> None:
        """The standard deviation of white noise, in the unit of the quantity measured."""
        self._set_error("noise", noise, envs_idx)

    def set_bias(self, bias: Any, envs_idx: Any = None) -> None:
        """A constant that is added, in the unit of the quantity measured."""
        self._set_error("bias", bias, envs_idx)

    def set_random_walk(self, random_walk: Any, envs_idx: Any = None) -> None:
        """The standard deviation of the drift's change in each step, in the unit of the quantity measured."""
        self._set_error("random_walk", random_walk, envs_idx)

    def set_resolution(self, resolution: Any, envs_idx: Any = None) -> None:
        """Readings are rounded to multiples of this, in the unit of the quantity measured. 0 is no rounding."""
        self._set_error("resolution", resolution, envs_idx)

    def set_gain(self, gain: Any, envs_idx: Any = None) -> None:
        """A factor on the true value, after cross-talk and before the low-pass."""
        self._set_error("gain", gain, envs_idx)

    def set_bandwidth(self, bandwidth: Any, envs_idx: Any = None) -> None:
        """Hz: the cut-off of the first-order low-pass. None or infinity is no filter."""
        self._set_error("bandwidth", bandwidth, envs_idx)

    def set_range(self, range: Any, envs_idx: Any = None) -> None:
        """Readings saturate at plus or minus this, in the unit of the quantity measured. None or infinity is no
        limit."""
        self._set_error("range", range, envs_idx)

    def set_cross_talk(self, cross_talk: Any, envs_idx: Any = None) -> None:
        """([B,] channels, channels): it multiplies the true values from the left. None is the identity. A ray sensor
        has one channel here for each ray."""
        request, n = self._batch.writing(envs_idx), len(self._laws)
        given = request.numbers("cross_talk", np.eye(n) if cross_talk is None else cross_talk)
        if given.shape[-2:] != (n, n):
            raise ArgumentError(f"cross_talk has shape {tuple(given.shape)}; give ({n}, {n}), or (B, {n}, {n}).")
        matrices = request.rows("cross_talk", given, (n, n))
        if self._is_exact.any():
            request.refuse(self._misfits_exact_channels(matrices), self._exact_channels_message("cross_talk"))
        if self._cross_talk is None:
            self._cross_talk = EnvArray(self._batch.simulation.arena, "cross_talk", (n, n), is_shared=True)
            self._cross_talk.write(np.eye(n))
        self._become_shaped()
        request.write(self._cross_talk, matrices)

    def set_sample_rate(self, sample_rate: Any, envs_idx: Any = None) -> None:
        """Hz, up to 1 / dt: one number, or one for each environment. None is every step."""
        request, most = self._batch.writing(envs_idx), 1 / self._dt
        rates = request.values("sample_rate", most if sample_rate is None else sample_rate, (1,))
        is_bad = (rates <= 0) | (rates > most * (1 + STEP_SLACK))
        request.refuse(is_bad, f"must be above 0, and at most 1 / dt, which is {most:g} Hz.", sample_rate=sample_rate)
        periods = request.put(cast(hold_period(rates, self._dt), request.dtype))
        self._become_shaped()
        request.write(self._own(Hold.period), periods)
        request.write(self._own(Hold.wait), request.xp.minimum(request.read(self._own(Hold.wait)), periods - 1))

    def set_delay(self, delay: Any, envs_idx: Any = None) -> None:
        """s, up to the option `max_delay`: one number, or one for each environment."""
        request = self._batch.writing(envs_idx)
        steps = self._in_steps(request.values("delay", delay, (1,), least=0))
        complaint = f"exceeds max_delay={self._max_delay:g}; add the sensor with more."
        request.refuse(steps > float(self._in_steps(self._max_delay)), complaint, delay=delay)
        is_short = request.read(self._own(SensorInfo.jitter)) > request.put(steps) + STEP_SLACK
        request.refuse(is_short, "is under the jitter; the jitter must be at most the delay.", delay=delay)
        request.warn(
            _is_fractional(steps), f"delay is not a whole number of {self._dt:g} s steps; it is rounded to one."
        )
        request.write(self._own(SensorInfo.delay), steps)
        request.write(self._own(SensorInfo.rounded_delay), namespace(steps).round(steps))

    def set_jitter(self, jitter: Any, envs_idx: Any = None) -> None:
        """s, up to the delay: one number, or one for each environment."""
        request = self._batch.writing(envs_idx)
        steps = request.put(self._in_steps(request.values("jitter", jitter, (1,), least=0)))
        is_long = steps > request.read(self._own(SensorInfo.delay)) + STEP_SLACK
        request.refuse(is_long, "would exceed the delay; the jitter must be at most the delay.", jitter=jitter)
        request.write(self._own(SensorInfo.jitter), steps)

    def set_pos_offset(self, pos_offset: Any, envs_idx: Any = None) -> None:
        """([B,] 3) m: the sensor's position in the link's frame."""
        self._require_option("pos_offset")
        self._batch.writing(envs_idx).set("pos_offset", pos_offset, self._own(SensorInfo.pos_offset)[0])

    def set_quat_offset(self, quat_offset: Any, envs_idx: Any = None) -> None:
        """([B,] 4), (w, x, y, z): the sensor's orientation in the link's frame."""
        self._require_option("euler_offset")
        request = self._batch.writing(envs_idx)
        quats = request.unit_quats("quat_offset", request.values("quat_offset", quat_offset, (4,)))
        request.write(self._own(SensorInfo.quat_offset)[0], quats)

    def start_recording(self, rec_options: Any) -> Any:
        """Record `read()` after every step. Call it before `build`."""
        return self._add_recorder(self.read, rec_options)

    # What a kind of sensor, a subclass in a file of its own, defines on the host: its channels and its `_table` record.

    def _channel_laws(self) -> list[ChannelLaw]:
        raise NotImplementedError

    def _labels(self) -> list[Label]:
        raise NotImplementedError

    @property
    def _turn(self) -> Turn:
        return Turn.SHAPED if self._is_shaped else Turn.IN_STEP

    def _settings(self) -> dict[str, Any]:
        """Its record of `_table`."""
        return {}

    def _indices(self, n_scene_links: int, geoms: Sequence[PlacedGeom]) -> Indices:
        """What `SensorInfo.indices` goes through. `geoms` are the scene's, and for rays the visuals that they see."""
        return arguments.indices("filter_link_idx", getattr(self.options, "filter_link_idx", ()), n_scene_links)

    def _present(self, channels: torch.Tensor) -> Any:
        return channels

    def _draw(self, canvas: Canvas) -> None:
        raise NotImplementedError

    # And in the step: `_prepare` runs once after each solve, then `_sample` for each record, `_sample_moved` once the
    # links have moved, and `_finish` at the end.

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

    @property
    def _delay_room(self) -> int:
        """Jitter can double a delay."""
        return math.ceil(2 * self._in_steps(self._max_delay))

    def _store_of(self, name: str) -> Store:
        """Of an error term."""
        return self._of_channels(ERROR_TERMS[name].column)

    def _readings(self, request: Request, ground_truth: bool) -> Array:
        return request.read(self._placed.samples[ground_truth])

    def _by_channel(self, values: Array) -> Array:
        """A kind of sensor may take error terms in other shapes than one for each channel."""
        return values

    def _initial_error(self, name: str) -> NDArray[Any]:
        given, neutral, n = getattr(self.options, name), ERROR_TERMS[name].neutral, len(self._laws)
        values = self._by_channel(np.array([neutral] if given is None else given, float))
        if len(values) not in (1, n):
            raise ArgumentError(
                f"{name}={brief(given)} has {len(values)} values; give one, or one for each of {n} channels."
            )
        if len(values) > 1 and (values != neutral)[self._is_exact].any():
            raise ArgumentError(self._exact_channels_message(name))
        return np.where(self._is_exact, neutral, values)

    def _set_error(self, name: str, value: Any, envs_idx: Any) -> None:
        request, term, n = self._batch.writing(envs_idx), ERROR_TERMS[name], len(self._laws)
        value = math.inf if value is None and term.is_limit else value
        given = self._by_channel(request.numbers(name, value, term.least, allow_infinite=term.is_limit))
        is_by_env = given.ndim == 1 and len(given) != n and len(given) in (request.n_rows, self._batch.n_envs)
        values = request.rows(name, given[:, None] if is_by_env else given, (n,))
        is_exact = beside(self._is_exact, values)
        if self._is_exact.any() and given.shape[-1:] == (n,):
            request.refuse((values != term.neutral) & is_exact, self._exact_channels_message(name))
        if term.is_limit:
            request.refuse(values == 0, "must be positive; None switches it off.", **{name: value})
        self._review_error(request, name, values)
        if term.shapes:
            self._become_shaped()
        values = namespace(values).where(is_exact, term.neutral, values)
        request.write(self._store_of(name), term.stored(values, self._dt))

    def _misfits_exact_channels(self, matrices: Array) -> Array:
        identity = beside(np.eye(len(self._laws), dtype=bool)[self._is_exact], matrices)
        return matrices[..., beside(np.flatnonzero(self._is_exact), matrices), :] != identity

    def _check_cross_talk(self, matrix: NDArray[Any] | None) -> None:
        if matrix is not None and len(matrix) != (n := len(self._laws)):
            raise ArgumentError(f"cross_talk has shape {matrix.shape}; give ({n}, {n}), a row for each channel.")
        if matrix is not None and self._is_exact.any() and self._misfits_exact_channels(matrix).any():
            raise ArgumentError(self._exact_channels_message("cross_talk"))

    def _become_shaped(self) -> None:
        """Move to the pipeline that has gain, filter, range and hold. The filter starts from the present truth."""
        if not self._is_shaped:
            self._is_shaped = True
            self._of_channels(Response.filtered).write(self._of_channels(Channel.truth).read())
            self._placed.reschedule()

    def _start(self, placement: Placement) -> None:
        self._placement = placement
        if self.options.cross_talk is not None:
            self.set_cross_talk(self.options.cross_talk)

    def _stores(self) -> dict[str, Store]:
        """What it keeps beside the arena, by the names that it has in a checkpoint."""
        return {} if self._cross_talk is None else {"cross_talk": self._cross_talk}

    def _stop(self) -> None:
        """Let go of the arena."""
        self._placement = self._cross_talk = None

    def _review_error(self, request: Request, name: str, values: Array) -> None:
        """A kind of sensor may warn of an error term that does not suit it."""

    def _exact_channels_message(self, name: str) -> str:
        neutral = f"{ERROR_TERMS[name].neutral:g}" if name in ERROR_TERMS else "the identity"
        channels = np.flatnonzero(self._is_exact).tolist()
        return f"{name} must be {neutral} on channels {channels}: flags and timers get no error."

    def _require_option(self, name: str) -> None:
        """Raises if the sensor's options would refuse an offset of this kind."""
        given = {field: getattr(self.options, field) for field in self.options.model_fields_set - {"site"}}
        type(self.options)(**{**given, name: (1.0, 0.0, 0.0)})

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
        truths = to_numpy(self._readings(self._batch.on_host(canvas.envs), ground_truth=True))
        return truths.reshape(len(truths), -1, self.n_channels)[:, :1]


def _is_fractional(steps: Array) -> Array:
    return abs(steps - namespace(steps).round(steps)) > STEP_SLACK
