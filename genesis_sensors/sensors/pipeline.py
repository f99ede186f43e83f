"""The one way from a sensor's truth to its reading: error, resolution, clamp or threshold, delay, history."""

from ..engine.tables import env
from ..jit import Value, Var, any_lane, clamp, each_block, floor, kernel, loop, select, skip_if, stage, when
from .noise import Noise
from .tables import Channel, Sample, SensorInfo


@stage
def run_pipeline(custom: bool) -> None:
    """For the built-in sensors, or for the custom ones, whose truth comes from the host after the step."""
    noise = Noise()
    for info in SensorInfo.all():
        skip_if(info.is_custom != int(custom))
        delay = _draw_delay(info, noise)
        for channel in Channel.between(info.first_channel, info.end_channel):
            truths = channel.first_sample
            line, readings = truths + info.history, truths + info.history + info.delay_room
            _push(truths, info.history, _limit(channel, channel.truth))
            measured = _limit(channel, _with_error(channel, noise))
            _push(readings, info.history, _push_through(line, info.delay_room, measured, delay))


@kernel()
def run_custom_pipeline() -> None:
    for _ in each_block():
        run_pipeline(custom=True)


def _draw_delay(info: SensorInfo, noise: Noise) -> Value:
    delay, jitters = Var(info.rounded_delay), info.jitter > 0.0
    with when(any_lane(jitters)):
        delay.value = select(jitters, floor(info.delay + info.jitter * noise.uniform(info.key) + 0.5), delay.value)
    return delay.value


def _with_error(channel: Channel, noise: Noise) -> Value:
    value = Var(channel.truth + channel.distortion + channel.bias)
    with when(any_lane((channel.noise > 0.0) | (channel.random_walk > 0.0))):
        white, step = noise.normal_pair(channel.key)
        value.value += channel.noise * white
        with when(any_lane(channel.random_walk > 0.0)):
            channel.drift += channel.random_walk * step
    total, resolution = value.value + channel.drift, channel.resolution
    return select(resolution > 0.0, floor(total / resolution + 0.5) * resolution, total)


def _limit(channel: Channel, value: Value) -> Value:
    clamped = select(abs(value) < channel.floor, 0.0, clamp(value, -channel.ceiling, channel.ceiling))
    limited = select(channel.threshold < 0.0, clamped, select(value > channel.threshold, 1.0, 0.0))
    return select(env.is_frozen == 0, limited, 0.0)


def _push(first: Value, length: Value, newest: Value) -> None:
    """Shifting, unlike a ring, leaves each age in one place, so reading, saving and resetting are plain copies."""
    carried = Var(newest)
    for sample in Sample.between(first, first + length):
        sample.value, carried.value = carried.value, sample.value


def _push_through(first: Value, length: Value, newest: Value, delay: Value) -> Value:
    """Push onto a delay line, and return the sample that is `delay` steps old."""
    carried, chosen = Var(newest), Var(newest)
    for age in loop(length):
        sample = Sample(first + age)
        sample.value, carried.value = carried.value, sample.value
        chosen.value = select(delay > age, carried.value, chosen.value)
    return chosen.value
