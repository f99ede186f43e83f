"""The kernel of a sensor whose readings are arrays. For each environment it measures, and then takes the channels
through the pipeline a packet at a time, while they are in the cache."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import Any, NamedTuple

from ..engine.algebra import Quat, Vec3
from ..engine.surfaces.frames import link_pose
from ..engine.tables import Link, env
from ..jit import INT, REALS, Buffer, Value, double, each_env, loop, otherwise, stage, to_real, when
from ..jit.lanes import lane_numbers, value, width
from ..jit.launch import Kernel, task
from ..jit.taichi_ir import Kind, Parameter
from .error_terms import ERROR_TERMS
from .noise import Noise
from .pipeline import Sampling, mix
from .tables import Clock, SensorInfo


class Memory(IntEnum):
    """Rows that last from step to step. The kind's own come next, and then the samples, as a `Channel` has them."""

    DRIFT = 0
    FILTERED = 1
    HELD = 2
    OWN = 3


class Work(IntEnum):
    """Rows of doubles that last while one environment is in hand. The kind's own come next."""

    TRUTH = 0
    SIGNAL = 1  # what goes on into the pipeline, if the kind has flaws of its own or there is cross-talk
    UNMIXED = 2
    OWN = 3


class Rows(NamedTuple):
    """An array whose rows are whole packets, seen both ways."""

    narrow: Buffer
    wide: Buffer
    n_packets: Value

    def numbers(self, row: Value | int) -> Buffer:
        return self.narrow.after(self.n_packets * row * width())

    def packets(self, row: Value | int) -> Buffer:
        return self.wide.after(self.n_packets * row)

    def after(self, n_rows: Value | int) -> Rows:
        return Rows(self.numbers(n_rows), self.packets(n_rows), self.n_packets)

    def clear(self, row: Value | int) -> None:
        packets = self.packets(row)
        for k in loop(self.n_packets):
            packets[k] = 0.0

    def copy(self, source: int, target: int) -> None:
        for k in loop(self.n_packets):
            self.packets(target)[k] = self.packets(source)[k]


class Sizes(NamedTuple):
    record: Any  # its index in the kind's table
    n_values: Any  # the channels that take errors
    n_packets: Any
    n_memory_rows: Any
    n_work_rows: Any
    first_sample_row: Any
    terms_stride: Any  # in rows, from one environment to the next
    cross_talk_stride: Any  # in numbers; -1 if there is none
    has_flaws: Any


class Workspace(NamedTuple):
    """One sensor in one environment."""

    record: Any
    env: Value
    sizes: Sizes
    memory: Rows
    terms: Rows  # in the order of `ERROR_TERMS`
    work: Rows
    constants: Rows  # the kind's own, the same for all environments
    cross_talk: Buffer

    @property
    def info(self) -> SensorInfo:
        return SensorInfo(self.record.sensor)

    def noise(self, count: Value | None = None) -> Noise:
        return Noise(self.env, Clock().samples if count is None else count)

    def geoms(self, table: Any) -> Iterator[Any]:
        return (table(index.value) for index in self.info.indices())

    def on_carrier(self, pos: Vec3, quat: Quat) -> tuple[Vec3, Quat]:
        """The sensor's pose in the world, from that of what carries it."""
        unit = quat.unit()
        return pos + unit.rotate(double(self.info.pos_offset)), (unit @ self.info.quat_offset).unit()

    def pose(self) -> tuple[Vec3, Quat]:
        return self.on_carrier(*link_pose(Link(self.info.link)))


class _Cell:
    """One packet of one row, as the pipeline reads and writes a `Sample`."""

    def __init__(self, row: Buffer, packet: Value) -> None:
        self._row, self._packet = row, packet

    @property
    def value(self) -> Value:
        return self._row[self._packet]

    @value.setter
    def value(self, new: Value) -> None:
        self._row[self._packet] = new


def _remembered(row: Memory) -> Any:
    def cell(packet: ChannelPacket) -> _Cell:
        return _Cell(packet.space.memory.packets(row), packet.index)

    return property(lambda packet: cell(packet).value, lambda packet, new: setattr(cell(packet), "value", new))


def _term(name: str) -> Any:
    return property(lambda packet: packet.space.terms.packets(list(ERROR_TERMS).index(name))[packet.index])


class ChannelPacket:
    """Neighbouring channels, one in each lane, with the columns of a `Channel` and of its `Response`."""

    drift, filtered, held = map(_remembered, (Memory.DRIFT, Memory.FILTERED, Memory.HELD))
    noise, bias, random_walk, resolution, gain, smoothing, saturation = map(_term, ERROR_TERMS)
    floor, ceiling = value(0.0), value(float("inf"))

    def __init__(self, space: Workspace, index: Value) -> None:
        self.space, self.index = space, index
        self.truth, self.signal = (to_real(space.work.packets(row)[index]) for row in (Work.TRUTH, Work.SIGNAL))

    @property
    def key(self) -> Value:
        return lane_numbers() + (self.index * width() + self.space.info.key + 1)

    def samples(self) -> Callable[[Value | int], _Cell]:
        return lambda place: _Cell(self.space.memory.packets(self.space.sizes.first_sample_row + place), self.index)

    def threshold_after(self, last_reading: Value) -> Value:
        return value(-1.0)

    def unless_stuck(self, reading: Value) -> Value:
        return reading


def array_kernel(name: str, table: Any, measure: Callable[[Workspace], None], packet: type[ChannelPacket]) -> Kernel:
    """`measure` fills the rows `TRUTH` and `SIGNAL`."""

    def sample(*arguments: Any) -> None:
        cross_talk, sizes = arguments[8], Sizes(*arguments[9:])
        memory, terms, work, constants = (Rows(arguments[k], arguments[k + 1], sizes.n_packets) for k in (0, 2, 4, 6))
        for index in each_env():
            rows = memory.after(index * sizes.n_memory_rows), terms.after(index * sizes.terms_stride)
            matrix, own_work = cross_talk.after(index * sizes.cross_talk_stride), work.after(task() * sizes.n_work_rows)
            space = Workspace(table(sizes.record), index, sizes, *rows, own_work, constants, matrix)
            with when(env.is_frozen == 0):
                _measure(measure, space)
                _take_samples(space, packet)
            with otherwise():
                for row in loop(sizes.n_memory_rows):
                    space.memory.clear(row)

    sample.__name__ = name
    kinds = Kind.REAL, Kind.REAL, Kind.DOUBLE, Kind.DOUBLE
    views = [Parameter(kind, is_array=True, wide=wide) for kind in kinds for wide in (False, True)]
    return Kernel(sample, (*views, REALS, *[INT] * len(Sizes._fields)))


@stage
def _measure(measure: Callable[[Workspace], None], space: Workspace) -> None:
    measure(space)


@stage
def _take_samples(space: Workspace, packet: type[ChannelPacket]) -> None:
    work, n = space.work, space.sizes.n_values
    with when(space.sizes.cross_talk_stride >= 0):
        work.copy(Work.SIGNAL, Work.UNMIXED)
        for k in loop(n):
            work.numbers(Work.SIGNAL)[k] = mix(space.cross_talk, k, n, work.numbers(Work.UNMIXED).__getitem__)
    sampling = Sampling(space.info, space.noise())
    with when(space.sizes.has_flaws != 0):
        is_due = sampling.advance_hold()
        for channels in (packet(space, k) for k in loop(work.n_packets)):
            sampling.take_shaped(channels, channels, channels.signal, is_due)
    with otherwise():
        for channels in (packet(space, k) for k in loop(work.n_packets)):
            sampling.take_flawless(channels)
