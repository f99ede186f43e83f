"""A thin elastic layer (a Winkler foundation) under a rigid surface: how a load is shared among a pad's cells.

The surface is sampled by rays from under the pad. Lengths along the pad are in cells, and a depth is counted as the
share of the load that a sample would bear at that penetration.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...engine.algebra import Vec3, X
from ...engine.collision.tables import FAR
from ...engine.spatial import Symmetric
from ...engine.surfaces.packets import Pattern
from ...jit import Buffer, Value, Var, break_if, double, floor, forever, lanes, loop, maximum, minimum, select
from ...jit.lanes import lane_numbers, over_lanes, value, width

# From a cell's centre. No two share a row or a column, so an edge is placed to an eighth of a cell.
SAMPLES = np.array([(1, 5), (-5, 1), (-1, -5), (5, -1), (7, 3), (-3, 7), (-7, -3), (3, -7)]) / 16

_TILT_COST = 1.0  # a load on the very edge of a face would otherwise tilt it without end, onto one sample
_STIFFEST, _SOFTEST, _SOFTENING = 16.0, 1 / 16, 1 / 4  # the first two are a sample's share when it is sunk by a cell
_SAMPLES_A_CELL = 2.5  # that are loaded, in the mean, in a patch that they show well
_MOST_STEPS = 40
_TOLERANCE = 1e-7  # of the load
_GRAIN = 2.0**-36  # shares are multiples of it and levers are whole, so that sums are exact, whatever the SIMD width


def cell_centers(shape: tuple[int, int]) -> NDArray[np.float64]:
    """(cells, 2), in cells from the pad's centre."""
    return np.indices(shape).reshape(2, -1).T - (np.array(shape) - 1) / 2


def sample_places(shape: tuple[int, int], n_lanes: int) -> NDArray[np.float64]:
    """(packets of cells, samples, lanes, 2), in cells from the pad's centre."""
    centers = cell_centers(shape)
    packets = np.pad(centers, ((0, -len(centers) % n_lanes), (0, 0)), "edge").reshape(-1, 1, n_lanes, 2)
    return packets + SAMPLES[:, None]


@dataclass
class Layer:
    """`gaps` has a packet for each of the pattern's. `center` is the centre of pressure, m."""

    pattern: Pattern
    gaps: Buffer
    n_cells: Value
    cell: Vec3
    center: Vec3

    def __post_init__(self) -> None:
        """Levers are counted from the cell that the centre is in."""
        self._per_cell = Vec3(1.0 / self.cell.x, 1.0 / self.cell.y, 0.0)
        self._first_sample = self.pattern.rays(value(0))[0].map(lambda part: part.at(0))
        center = (self.center - self._first_sample).times(self._per_cell) + Vec3.of([*SAMPLES[0].tolist(), 0.0])
        self._pivot = center.map(lambda part: floor(part + 0.5))
        self._target = Vec3(1.0, center.x - self._pivot.x, center.y - self._pivot.y)

    def level(self, reach: Value, slope: Vec3, inner: Vec3) -> tuple[Value, Value]:
        """Take the rays' distances, m, from a plane of this slope through the centre. Returns the least, and the least
        of those that start outside a rectangle of half size `inner`."""
        least, least_outside = Var(lanes(double(FAR))), Var(lanes(double(FAR)))
        for k in loop(self.pattern.n_packets):
            is_real = (self.gaps[k] < reach) & (lane_numbers() < self.n_cells - k // len(SAMPLES) * width())
            self.gaps[k] = select(is_real, self.gaps[k] - slope.dot(self.pattern.rays(k)[0] - self.center), FAR)
            least.value = minimum(least.value, self.gaps[k])
            x, y, _ = self.pattern.rays(k)[0].abs() - inner
            least_outside.value = minimum(least_outside.value, select(maximum(x, y) > 0.0, self.gaps[k], FAR))
        return over_lanes(minimum, least.value), over_lanes(minimum, least_outside.value)

    def press(self, least: Value, per_metre: Value, shares: Buffer) -> None:
        """Give each cell's part of the load. `per_metre` is the share that a sample bears for each metre of depth.

        Under a light load an edge would rest on the few samples that happen to lie nearest to it. Then the layer is
        softened, until the patch is as wide as the samples can show.
        """
        scale, softest = Var(minimum(per_metre, _STIFFEST / self.cell.z)), _SOFTEST / self.cell.z
        with forever():
            pose, counts = self._balance(least, scale.value), Var(lanes(double(Vec3.zero())))
            for k in loop(self._n_cell_packets):
                _, n_loaded, shares[k] = self._cells(k, pose, least, scale.value)
                counts.value += Vec3(n_loaded, minimum(n_loaded, 1.0), 0.0)
            n_samples, n_cells, _ = counts.value.map(_sum)
            break_if((n_samples >= n_cells * _SAMPLES_A_CELL) | ~(scale.value > softest))
            scale.value = maximum(scale.value * _SOFTENING, softest)

    def _balance(self, least: Value, scale: Value) -> Vec3:
        """The penetration and the two tilts at which the layer bears a load of 1 at the centre.

        They minimise a convex, piecewise quadratic energy. Each of Newton's steps solves it for the samples that are
        loaded at present, so the last is exact.
        """
        pose = Var(double(X))  # no sample bears more than all, so this is deep enough to start from
        tilting = Symmetric.of((0.0, _TILT_COST, _TILT_COST, 0.0, 0.0, 0.0))
        for _ in loop(_MOST_STEPS):
            stiffness, wrench = Var(lanes(double(Symmetric.zero()))), Var(lanes(double(Vec3.zero())))
            for k in loop(self._n_cell_packets):
                lever, n_loaded, share = self._cells(k, pose.value, least, scale)
                _, x, y = lever
                stiffness.value += Symmetric.of((1.0, x * x, y * y, x, y, x * y)) * n_loaded
                wrench.value += lever * share
            unbalanced = self._target - wrench.value.map(_sum) - tilting @ pose.value
            break_if(unbalanced.norm() < _TOLERANCE)
            pose.value += (stiffness.value.map(_sum) + tilting).matrix().inverse() @ unbalanced
        return pose.value

    @property
    def _n_cell_packets(self) -> Value:
        return self.pattern.n_packets // len(SAMPLES)

    def _cells(self, packet: Value, pose: Vec3, least: Value, scale: Value) -> tuple[Vec3, Value, Value]:
        """Their levers (1, x, y), the numbers of their samples that are loaded, and their shares."""
        first = packet * len(SAMPLES)
        place = self.pattern.rays(first)[0]
        i, j, _ = (place - self._first_sample).times(self._per_cell).map(lambda part: floor(part + 0.5)) - self._pivot
        lever = Vec3(1.0, i, j)
        penetration, n_loaded, share = pose.dot(lever), Var(lanes(double(0.0))), Var(lanes(double(0.0)))
        for k in loop(first, first + len(SAMPLES)):
            depth = penetration - (self.gaps[k] - least) * scale
            n_loaded.value += select(depth > 0.0, double(1.0), 0.0)
            share.value += maximum(depth, 0.0)
        return lever, n_loaded.value, floor(share.value * (1 / _GRAIN) + 0.5) * _GRAIN


def _sum(numbers: Value) -> Value:
    return over_lanes(Value.__add__, numbers)
