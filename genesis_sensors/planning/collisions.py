"""The host's side of `engine/clearance.py`: gaps at trial poses, and how far lines in joint space are clear."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ..common.arrays import to_numpy
from ..engine.clearance import MOST_LEAST_GAP, Frame, advance_along_lines
from ..host.simulation import Simulation
from ..jit.taichi_ir import Kind
from ..model.filters import Ints
from ..model.pose import Array

Gaps = NDArray[np.floating]  # (rows, pairs), in m and in the scene's precision

_ROUNDING = 1e-6  # m of overlap that a robot's flush parts, such as closed fingers, may show


class CollisionQuery:
    """`moves` lists a dof and a parent for each move after move 0, which is no move; `movers` gives each body's.

    The geom pairs checked are `a` and `b`: all those of the step between bodies of which some pair is `wanted`."""

    def __init__(
        self, simulation: Simulation, wanted: NDArray[np.bool_], moves: Sequence[tuple[int, int]], movers: Ints
    ) -> None:
        simulation.refresh()
        pairs, self._arena = simulation.pairs, simulation.arena
        sizes = np.diff([*pairs.group_starts, len(pairs)]).astype(int)
        groups = np.arange(len(sizes)).repeat(sizes)
        chosen = np.unique(groups[wanted])
        is_listed = np.isin(groups, chosen)
        self.a, self.b, self.is_within_tree = pairs.a[is_listed], pairs.b[is_listed], pairs.within_tree[is_listed]
        body_pairs = np.stack([chosen, np.cumsum(sizes[chosen]) - sizes[chosen]], 1)
        self._rig = [self._upload(table, np.int32) for table in ([(0, 0), *moves], movers, body_pairs)]
        self._counts = len(moves) + 1, len(chosen), len(self.a)
        room = (len(moves) + 1) * Frame.size + len(movers) + 1
        self._work = self._arena.new_array((self._arena.n_workers, room), Kind.DOUBLE)

    def gaps(self, envs: Ints, poses: Array) -> Gaps:
        """At `poses` (rows, moves), each in its environment. Those over `MOST_LEAST_GAP` are given as that."""
        gaps = self._arena.new_array((len(envs), max(len(self.a), 1)), zeroed=True) + MOST_LEAST_GAP
        self._launch(gaps, envs, np.arange(len(envs)), np.stack([poses, poses], 1), np.ones(len(envs)), True)
        return to_numpy(gaps)[:, : len(self.a)]

    def require(self, least_gaps: Gaps) -> None:
        """Set the rows that `clear_shares` goes by. -inf lets a pair pass through each other."""
        self._least_gaps = self._upload(least_gaps, self._arena.dtype(Kind.REAL))

    def clear_shares(self, envs: Ints, rows: Ints, lines: Array, longest_steps: Array) -> Array:
        """How much of each of `lines` (n, 2, moves) is clear, from 0 to 1. Each must start at a pose that is."""
        return self._launch(self._least_gaps, envs, rows, lines, longest_steps, False)

    def _launch(self, gaps: Gaps, envs: Ints, rows: Ints, lines: Array, steps: Array, is_survey: bool) -> Array:
        arena, order = self._arena, np.argsort(envs, kind="stable")
        if not len(self.a) or not len(envs):
            return np.ones(len(envs))
        amounts = np.zeros((len(envs), 2, self._counts[0]))
        amounts[..., 1:] = lines[order]
        first_lines = np.searchsorted(envs[order], np.arange(arena.n_envs + 1))
        shares = arena.new_array((len(envs),), Kind.DOUBLE)
        shares[:] = self._upload(steps[order], np.float64)
        indices = (self._upload(array, np.int32) for array in (first_lines, rows[order]))
        arrays = shares, gaps, self._upload(amounts, np.float64), self._work, *indices, *self._rig
        advance_along_lines(arena, *arrays, *self._counts, int(is_survey))
        return to_numpy(shares)[np.argsort(order)]

    def _upload(self, values: ArrayLike, dtype: DTypeLike) -> Any:
        return self._arena.device.for_kernel(values, dtype)


def touching_pairs(simulation: Simulation, geoms: range, env: int) -> NDArray[np.int32]:
    """(n, 2): the pairs that overlap in the present pose and hold one of these geoms, sorted, the lower index first."""
    pairs, bodies = simulation.pairs, simulation.assembly.body_roots
    query = CollisionQuery(
        simulation, np.isin(pairs.a, geoms) | np.isin(pairs.b, geoms), [], np.zeros(len(bodies), int)
    )
    gaps = query.gaps(np.array([env]), np.zeros((1, 0)))[0]
    found = np.stack([query.a, query.b], 1)[gaps < -_ROUNDING * query.is_within_tree]
    return np.unique(np.sort(found[np.isin(found, geoms).any(1)]), axis=0).astype(np.int32)
