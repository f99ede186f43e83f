"""What a robot, and what it carries, must keep clear of on the way from its start to its goal."""

from typing import NamedTuple

import numpy as np

from ..host.simulation import Simulation
from ..model.filters import Flags, Ints
from ..model.pose import Array
from .collisions import CollisionQuery, Gaps

_CLEARANCE = 1e-3  # m that a pair keeps apart at the poses that are checked
_MOST_PENETRATION = 2e-3  # m of overlap that still count as resting on each other
_LEEWAY = 1e-4  # m further that such a pair may sink on the way
_N_PROBES = 32  # random poses; a pair that overlaps in all of them is taken to overlap always


class Load(NamedTuple):
    """The link that carries and the link that is carried, by their scene-wide indices."""

    holder: int
    carried: int


class _Grip(NamedTuple):
    is_in_hand: Flags  # (pairs,): the load, and the holder or what hangs from it
    is_touching: Flags  # (rows, pairs): the load, and a finger that touches it at the start
    dofs: Flags  # (rows, dofs): those of all these fingers


class Obstacles:
    """Each row is a problem of its own, in the environment `envs[row]`. Poses are the positions of `dofs`."""

    def __init__(
        self, simulation: Simulation, dofs: range, envs: Ints, present: Array, start: Array, load: Load | None
    ) -> None:
        self._assembly = assembly = simulation.assembly
        self._dofs, self._envs, self._present = dofs, envs, present
        moves = [(dof, self._move_of(assembly.dofs[dof].chain[1:])) for dof in dofs]
        movers = np.array([self._move_of(assembly.chain(root)) for root in assembly.body_roots], int)
        # A load is where it is now when the robot is at its start. So it first goes back with its holder from there.
        undone = [dof for dof in assembly.chain(load.holder) if dof in dofs] if load else []
        if load:
            parent = movers[assembly.links[load.holder].body]
            for dof in undone:
                moves.append((dof, parent))
                parent = len(moves)
            movers[assembly.links[load.carried].body] = parent
        self._undoing = (present - start)[:, np.array(undone, int) - dofs.start]
        pairs = simulation.pairs
        self._query = query = CollisionQuery(simulation, movers[pairs.body_a] != movers[pairs.body_b], moves, movers)
        self._links = np.array([geom.link for geom in assembly.geoms], int)[np.stack([query.a, query.b], 1)]
        self._start_gaps = self._gaps(np.arange(len(envs)), start)
        self._grip = self._find_grip(load)
        self.is_gripping = self._grip.dofs

    def admit(self, goal: Array, ranges: Array) -> dict[int, str]:
        """Settle each pair's least gap, and say why some rows have no path. `ranges` (rows, 2, dofs) bounds the poses.

        Pairs that touch at either end may go on touching, but not sink in. Only a hand may sink into its load."""
        rows = np.arange(len(goal))
        ends = {"start": self._start_gaps, "goal": self._gaps(rows, goal)}
        nearest = np.minimum(*ends.values())
        is_held = self._grip.is_in_hand & (nearest < _CLEARANCE)
        is_excused = is_held | self._grip.is_touching
        is_deep = (nearest < -_MOST_PENETRATION) & ~is_excused
        if len(sunk := np.flatnonzero((is_deep & (np.maximum(*ends.values()) < 0)).any(1))):
            is_excused[sunk] |= is_deep[sunk] & self._always_overlap(sunk, ranges[sunk])
        least = np.minimum(np.minimum(nearest / 2, nearest - _LEEWAY), _CLEARANCE)
        self._query.require(np.where(is_held, -np.inf, least))
        faults = {}
        for name, gaps in reversed(ends.items()):
            gaps = np.where(is_excused, 0, gaps)
            for row in np.flatnonzero((gaps < -_MOST_PENETRATION).any(1)):
                links = " and ".join(map(self._name, self._links[gaps[row].argmin()]))
                faults[int(row)] = f"at the {name}, {links} overlap by {-gaps[row].min():.3g} m"
        return faults

    def clear_shares(self, rows: Ints, lines: Array, longest_steps: Array) -> Array:
        amounts = np.stack([self._amounts(rows, lines[:, end]) for end in range(2)], 1)
        return self._query.clear_shares(self._envs[rows], rows, amounts, longest_steps)

    def _move_of(self, chain: tuple[int, ...]) -> int:
        """The number of the move of the nearest dof in `chain` that is planned for, or 0 if there is none."""
        return next((dof - self._dofs.start + 1 for dof in chain if dof in self._dofs), 0)

    def _amounts(self, rows: Ints, poses: Array) -> Array:
        return np.concatenate([poses - self._present[rows], self._undoing[rows]], 1)

    def _gaps(self, rows: Ints, poses: Array) -> Gaps:
        return self._query.gaps(self._envs[rows], self._amounts(rows, poses))

    def _always_overlap(self, rows: Ints, ranges: Array) -> Flags:
        """As a shoulder that is mounted in its table does. A link further out is not mounted in anything, but stuck."""
        n_dofs = np.array([len(self._assembly.chain(link)) for link in range(len(self._assembly.links))])
        may_be_mounted = self._query.is_within_tree | (n_dofs[self._links].sum(1) == 1)
        places = np.random.default_rng(0).random((_N_PROBES, ranges.shape[2]))
        poses = (ranges[:, 0] + (ranges[:, 1] - ranges[:, 0]) * place for place in places)
        return may_be_mounted & np.logical_and.reduce([self._gaps(rows, pose) < 0 for pose in poses])

    def _find_grip(self, load: Load | None) -> _Grip:
        """A finger is what some dof moves that does not move the holder, which may itself be one of several."""
        assembly = self._assembly
        if load is None:
            nothing = np.zeros(self._start_gaps.shape, bool)
            return _Grip(np.zeros(len(self._links), bool), nothing, np.zeros(self._present.shape, bool))
        moves = np.array([np.isin(self._dofs, assembly.chain(link)) for link in range(len(assembly.links))])
        arm = moves[load.holder]
        is_hand, fingers = moves[:, arm].all(1) & arm.any(), moves & ~arm
        has_load = (self._links == load.carried).any(1)
        others = np.where(has_load, self._links.sum(1) - load.carried, load.carried)
        is_touching = fingers[others].any(1) & (self._start_gaps < _CLEARANCE)
        return _Grip(is_hand[others], is_touching, (is_touching @ fingers[others]) | fingers[is_hand].any(0))

    def _name(self, link: int) -> str:
        return f"link {link} ({self._assembly.links[link].record.name!r})"
