"""The flaws that probes have beyond those of all sensors."""

from __future__ import annotations

from enum import IntEnum

from ...engine.algebra import Vec3
from ...engine.collision.tables import FAR
from ...jit import Int, Real, Struct, Table, Value, Var, constant, double, loop, maximum, minimum, select, state, when
from ...jit.lanes import to_real
from ..array_kernel import ChannelPacket, Memory, Work, Workspace
from ..tables import Clock

STUCK = Work.OWN  # what each channel is stuck at, or FAR
_RELAXED = Memory.OWN  # the last signal, less what is left of its past changes


class ProbeTable(Table):
    """The four kinds share it; a kind leaves the others' columns zero."""

    sensor = constant(Int)
    n_probes = constant(Int)
    has_fillers = constant(Int)
    radius_noise = constant(Real)
    least_gain = constant(Real)
    most_gain = constant(Real)
    dead_share = constant(Real)
    least_dead_value = constant(Real)
    most_dead_value = constant(Real)
    hysteresis = constant(Real)
    fading = constant(Real)  # what a step leaves of a past change
    contact_threshold = constant(Real)
    release_threshold = constant(Real)
    stiffness = constant(Real)
    damping = constant(Real)
    exponent = constant(Real)
    shear = constant(Real)
    twist = constant(Real)
    n_columns = constant(Int)  # of the grid
    blur_rows = constant(Int)  # how far the cross-talk's kernel reaches each way; -1 without one
    blur_columns = constant(Int)
    drawn_at = state(Int)  # the count of samples that keys the draws which last until a reset; 0 before the first


class ProbeRow(Struct):
    """The constants are one of these for each probe, and then the cross-talk's kernel."""

    size = 5  # the position, the radius and the gain


class _Draw(IntEnum):
    RADIUS = 0
    GAIN = 1
    IS_DEAD = 2
    DEAD_VALUE = 3


class Probe:
    def __init__(self, space: Workspace, index: Value) -> None:
        self._space, self._record, self.index = space, space.record, index
        *pos, self.radius, self._gain = space.constants.narrow.row(index, ProbeRow)
        self.pos = Vec3.of(pos)

    @property
    def is_filler(self) -> Value:
        return (self._record.has_fillers != 0) & (self.radius == 0.0)

    @property
    def most_radius(self) -> Value:
        return self.radius + self._record.radius_noise

    @property
    def noisy_radius(self) -> Value:
        noise = self._record.radius_noise
        return maximum(self.radius + self._uniform(_Draw.RADIUS, Clock().samples, -noise, noise), 0.0)

    @property
    def gain(self) -> Value:
        record = self._record
        return self._gain * self._uniform(_Draw.GAIN, record.drawn_at, record.least_gain, record.most_gain)

    @property
    def stuck_at(self) -> Value:
        record = self._record
        is_dead = self._uniform(_Draw.IS_DEAD, record.drawn_at, 0.0, 1.0) < record.dead_share
        dead_value = self._uniform(_Draw.DEAD_VALUE, record.drawn_at, record.least_dead_value, record.most_dead_value)
        return select(self.is_filler, 0.0, select(is_dead, dead_value, FAR))

    def _uniform(self, draw: _Draw, count: Value, least: Value | float, most: Value | float) -> Value:
        key = self._space.info.key - 1 - (self.index * len(_Draw) + draw)  # the channels' keys go up from it
        return self._space.noise(count).uniform(key) * (most - least) + least


class ProbePacket(ChannelPacket):
    def unless_stuck(self, reading: Value) -> Value:
        stuck_at = to_real(self.space.work.packets(STUCK)[self.index])
        return select(stuck_at < FAR, stuck_at, reading)


class LatchingPacket(ProbePacket):
    def threshold_after(self, last_reading: Value) -> Value:
        return select(last_reading > 0.0, self.space.record.release_threshold, self.space.record.contact_threshold)


def draw_if_new(record: ProbeTable) -> None:
    record.drawn_at = select(record.drawn_at == 0, Clock().samples, record.drawn_at)


def add_hysteresis(space: Workspace, starts_settled: bool = False) -> None:
    """The first sample is a change from zero, unless it `starts_settled`."""
    record, signal, relaxed = space.record, space.work.numbers(Work.SIGNAL), space.memory.numbers(_RELAXED)
    with when(record.hysteresis > 0.0):
        for k in loop(space.sizes.n_values):
            changes = select((record.drawn_at == Clock().samples) & starts_settled, 0.0, signal[k] - relaxed[k])
            relaxed[k] = signal[k] - changes * record.fading
            signal[k] += changes * record.hysteresis


def blur(space: Workspace) -> None:
    """Of a signal that is two grids of vectors. What would fall off a grid is lost."""
    record, n = space.record, space.record.n_probes
    reach_i, reach_j, n_columns = record.blur_rows, record.blur_columns, record.n_columns
    weights, sharp = space.constants.narrow.after(n * ProbeRow.size), space.work.numbers(Work.UNMIXED)
    with when(reach_i >= 0):
        space.work.copy(Work.SIGNAL, Work.UNMIXED)
        for k in loop(2 * n):
            i, j, total = k % n // n_columns, k % n_columns, Var(double(Vec3.zero()))
            for di in loop(maximum(-reach_i, i + 1 - n // n_columns), minimum(reach_i, i) + 1):
                for dj in loop(maximum(-reach_j, j + 1 - n_columns), minimum(reach_j, j) + 1):
                    weight = weights[(di + reach_i) * (2 * reach_j + 1) + dj + reach_j]
                    total.value += sharp.row(k - di * n_columns - dj, Vec3) * weight
            space.work.numbers(Work.SIGNAL)[k] = total.value
