"""The one way from a sensor's truth to its reading: gain and cross-talk, low-pass, error, resolution, range, clamp or
threshold, hold, delay, history.

Its lanes hold environments for a `Channel`, and neighbouring channels for a sensor whose readings are arrays.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..engine.collision.tables import FAR
from ..engine.tables import env
from ..jit import (
    INT,
    REALS,
    Buffer,
    Value,
    Var,
    any_lane,
    clamp,
    double,
    each_block,
    each_env,
    env_indices,
    floor,
    kernel,
    loop,
    select,
    skip_if,
    stage,
    when,
)
from .noise import Noise
from .tables import Channel, Clock, Hold, Response, SensorInfo, Turn

STEP_SLACK = 1e-3  # of a step, for times that were meant to be equal

AnyChannel = Any  # a `Channel`, with its `Response`, or a `ChannelPacket`, which is both
Samples = Callable[[Value | int], Any]  # from a place to what has its `value`


@dataclass
class Sampling:
    """One sensor's present sample."""

    info: SensorInfo
    noise: Noise

    def __post_init__(self) -> None:
        info = self.info
        delay, jitters = Var(info.rounded_delay), info.jitter > 0.0
        with when(any_lane(jitters)):
            jittered = floor(info.delay + info.jitter * self.noise.uniform(info.key) + 0.5)
            delay.value = select(jitters, jittered, delay.value)
        self._delay = delay.value

    def take_flawless(self, channel: AnyChannel) -> None:
        self._store(channel, channel.truth, channel.truth)

    def take_plain(self, channel: AnyChannel, signal: Value) -> None:
        measured = _limit(channel, _with_error(channel, signal, self.noise), channel.threshold)
        self._store(channel, _limit(channel, channel.truth, channel.threshold), measured)

    def take_shaped(self, channel: AnyChannel, response: AnyChannel, signal: Value, is_due: Value) -> None:
        """With the defaults, it gives the bits of `take_plain`."""
        amplified, smoothing, last = signal * response.gain, response.smoothing, response.filtered
        filtered = select(smoothing < 1.0, last + (amplified - last) * smoothing, amplified)
        response.filtered = select(signal < FAR, filtered, last)  # a ray that meets nothing has no signal
        saturated = clamp(_with_error(channel, filtered, self.noise), -response.saturation, response.saturation)
        measured = _limit(channel, channel.unless_stuck(saturated), channel.threshold_after(response.held))
        response.held = held = select(is_due, measured, response.held)
        self._store(channel, _limit(channel, channel.truth, channel.threshold_after(channel.samples()(0).value)), held)

    def advance_hold(self) -> Value:
        """Whether a new reading is due. The first after a reset is."""
        hold = Hold(self.info.index)
        is_due = hold.wait < STEP_SLACK
        hold.wait += select(is_due, hold.period, 0.0) - 1.0
        return is_due

    def _store(self, channel: AnyChannel, truth: Value, measured: Value) -> None:
        samples, history, room = channel.samples(), self.info.history, self.info.delay_room
        _push(samples, 0, history, truth)
        _push(samples, history + room, history, _push_through(samples, history, room, measured, self._delay))


@stage
def run_pipeline() -> None:
    """In the step."""
    noise = Noise(env_indices(), Clock().samples)
    for info in SensorInfo.all():
        skip_if(info.turn != Turn.IN_STEP)
        sampling = Sampling(info, noise)
        for channel in Channel.between(info.first_channel, info.end_channel):
            sampling.take_plain(channel, channel.truth + channel.distortion)


@kernel(INT)
def run_late_pipeline(turn: Value) -> None:
    for _ in each_block():
        _run_shaped(turn)


@stage
def _run_shaped(turn: Value) -> None:
    noise = Noise(env_indices(), Clock().samples)
    for info in SensorInfo.all():
        skip_if(info.turn != turn)
        sampling = Sampling(info, noise)
        is_due = sampling.advance_hold()
        for channel in Channel.between(info.first_channel, info.end_channel):
            response = Response(channel.index)
            sampling.take_shaped(channel, response, channel.truth + channel.distortion + response.leak, is_due)


@kernel(REALS, INT, INT)
def add_cross_talk(matrices: Buffer, stride: Value, sensor: Value) -> None:
    info = SensorInfo(sensor)
    for env_index in each_env():
        n = info.end_channel - info.first_channel
        for k in loop(n):
            mixed = mix(matrices.after(env_index * stride), k, n, lambda j: info.channel(j).truth)
            Response(info.first_channel + k).leak = mixed - info.channel(k).truth


def mix(matrix: Buffer, k: Value, n: Value, truth: Callable[[Value], Value]) -> Value:
    """Row k of a cross-talk matrix times the truth. A ray that misses stays a miss, and moves no other ray."""
    total, own = Var(double(0.0)), truth(k)
    for j in loop(n):
        total.value += double(select(truth(j) < FAR, truth(j), own)) * matrix[k * n + j]
    return select(own < FAR, total.value, own)


def _with_error(channel: AnyChannel, signal: Value, noise: Noise) -> Value:
    value = Var(signal + channel.bias)
    with when(any_lane((channel.noise > 0.0) | (channel.random_walk > 0.0))):
        white, step = noise.normal_pair(channel.key)
        value.value += channel.noise * white
        with when(any_lane(channel.random_walk > 0.0)):
            channel.drift += channel.random_walk * step
    total, resolution = value.value + channel.drift, channel.resolution
    return select(resolution > 0.0, floor(total / resolution + 0.5) * resolution, total)


def _limit(channel: AnyChannel, value: Value, threshold: Value) -> Value:
    clamped = select(abs(value) < channel.floor, 0.0, clamp(value, -channel.ceiling, channel.ceiling))
    limited = select(threshold < 0.0, clamped, select(value > threshold, 1.0, 0.0))
    return select(env.is_frozen == 0, limited, 0.0)


def _push(samples: Samples, first: Value | int, length: Value, newest: Value) -> None:
    """Shifting, unlike a ring, leaves each age in one place, so reading, saving and resetting are plain copies."""
    carried = Var(newest)
    for sample in map(samples, loop(first, first + length)):
        sample.value, carried.value = carried.value, sample.value


def _push_through(samples: Samples, first: Value, length: Value, newest: Value, delay: Value) -> Value:
    """Push onto a delay line, and return the sample that is `delay` steps old."""
    carried, chosen = Var(newest), Var(newest)
    for age in loop(length):
        sample = samples(first + age)
        sample.value, carried.value = carried.value, sample.value
        chosen.value = select(delay > age, carried.value, chosen.value)
    return chosen.value
