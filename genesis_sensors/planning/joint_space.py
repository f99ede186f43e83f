"""Which poses a mechanism can take: joints that follow others, and the limits that are not a joint's own range."""

import math

import numpy as np

from ..model.assembly import Assembly
from ..model.filters import Flags, Ints
from ..model.pose import Array, quat_to_matrix
from ..model.records import JointType
from .rotations import dot, norm, rotation_vector, turn_between, turned, unit

_ROUNDING = 1e-12  # rad or m


def components(has: Flags) -> Ints:
    """Rows that have a column in common, directly or through other rows, get the number of the first of them."""
    is_tied = (has @ has.T) | np.eye(len(has), dtype=bool)
    while ((further := is_tied @ is_tied) != is_tied).any():
        is_tied = further
    return np.array([row.argmax() for row in is_tied], int)


class JointSpace:
    """Of the consecutive dofs and coordinates of some whole entities, which it numbers from 0.

    Each equality among their couplings makes one dof a follower. The other dofs lead. Poses are rows of qpos, and
    `limits` are (rows, 2, dofs)."""

    def __init__(self, assembly: Assembly, dofs: range, qs: range) -> None:
        self.dofs, self.qs, placed = dofs, qs, assembly.dofs[dofs.start : dofs.stop]
        self._joints = [dof.joint.record for dof in placed]
        self.names = [joint.name for joint in self._joints]
        self.coordinates = np.array([dof.coordinate for dof in placed], int) - qs.start
        self.balls = np.array([k for k, dof in enumerate(placed) if dof.ball_axis >= 0], int).reshape(-1, 3)
        self.quats = self.coordinates[self.balls[:, :1]] + np.arange(4)
        self.is_scalar = ~np.isin(np.arange(len(dofs)), self.balls)
        self.is_hinge = np.array([joint.type == JointType.REVOLUTE for joint in self._joints], bool)
        self.is_slide = self.is_scalar & ~self.is_hinge
        self._references = np.array([joint.reference for joint in self._joints])
        couplings = [
            c for c in assembly.couplings if c.joints[0].first_dof in dofs and np.isfinite(c.record.limit).any()
        ]
        self._ranges = np.array([coupling.record.limit for coupling in couplings]).reshape(-1, 2)
        self._factors = np.zeros((len(couplings), 4, len(dofs)))  # of x, x^2, x^3 and x^4
        for factors, coupling in zip(self._factors, couplings):
            for joint, (_, polynomial) in zip(coupling.joints, coupling.record.terms):
                factors[:, joint.first_dof - dofs.start] += polynomial
        self._terms = np.asarray(self._factors.any(1))
        self.groups = components(self._terms.T)  # of dofs that couplings tie together
        self.depends = np.eye(len(dofs), dtype=bool)  # [i, j]: dof i is j, or follows it
        firsts = [coupling.joints[0].first_dof - dofs.start for coupling in couplings]
        self._followers = self._choose_followers(firsts)
        self.is_leader = ~np.isin(np.arange(len(dofs)), list(self._followers))
        self.is_linear = not self._factors[:, 1:].any()
        self._tendons = [row for row in range(len(couplings)) if row not in self._followers.values()]
        self._curved = [dof for dof, row in self._followers.items() if not self._is_proportional(row)]

    def leaders_of(self, dofs: Ints) -> Flags:
        return self.depends[dofs].any(0) & self.is_leader

    def follow(self, qpos: Array, moving: Flags | None = None) -> Array:
        """Put the followers, or those among the `moving` dofs, where their couplings hold. `qpos` is changed."""
        for dof, row in self._followers.items():
            if moving is None or moving[dof]:
                miss = self._length(row, qpos) - self._ranges[row, 0]
                qpos[:, self.coordinates[dof]] -= miss / self._factors[row, 0, dof]
        return qpos

    def on_leaders(self, jacobian: Array, qpos: Array) -> Array:
        """Add each follower's column of (rows, n, dofs) to those of its leaders, by the chain rule, in place."""
        for dof, row in reversed(self._followers.items()):
            jacobian -= jacobian[..., dof, None] * (self._slopes(row, qpos) / self._factors[row, 0, dof])[:, None]
        return jacobian

    def tightened(self, limits: Array) -> Array:
        """With each leader's range cut to where its proportional followers are within theirs, if anywhere."""
        limits = limits.copy()
        for dof, row in reversed(self._followers.items()):
            if dof not in self._curved:
                (leader,) = set(np.flatnonzero(self._terms[row]).tolist()) - {dof}
                own, other = self._factors[row, 0, [dof, leader]]
                ends = (self._ranges[row, 0] - own * (limits[..., dof] - self._references[dof])) / other
                lower, upper = np.sort(ends + self._references[leader]).T
                cut = np.stack([np.maximum(lower, limits[:, 0, leader]), np.minimum(upper, limits[:, 1, leader])], 1)
                limits[..., leader] = np.where(cut[:, :1] <= cut[:, 1:], cut, limits[..., leader])
        return limits

    def snapped(self, qpos: Array, limits: Array) -> Array:
        """With what only rounding has taken beyond its limit put back, in place."""
        coordinates, (lower, upper) = self.coordinates[self.is_scalar], limits[..., self.is_scalar].swapaxes(0, 1)
        positions = qpos[..., coordinates]
        within = np.clip(positions, lower, upper)
        qpos[..., coordinates] = np.where(abs(within - positions) < _ROUNDING, within, positions)
        return qpos

    def tendon_excesses(self, qpos: Array) -> Array:
        """(rows, n): how far the couplings that make no follower are beyond their ranges."""
        lengths = np.array([self._length(row, qpos) for row in self._tendons]).reshape(len(self._tendons), len(qpos)).T
        return np.maximum(self._ranges[self._tendons, 0] - lengths, lengths - self._ranges[self._tendons, 1])

    def excesses(self, qpos: Array, limits: Array) -> tuple[Array, Array]:
        """How far the joints' limits that `tightened` leaves out are passed (rows, n), and the gradients
        (rows, n, dofs): those of other followers, and of balls."""
        rows = []
        for dof in self._curved:
            position, axis = qpos[:, self.coordinates[dof]], np.tile(np.eye(len(self.dofs))[dof], (len(qpos), 1))
            beyond = np.maximum([limits[:, 0, dof] - position, position - limits[:, 1, dof]], -math.tau)
            rows += [(beyond[0], -axis), (beyond[1], axis)]
        for ball, quat in zip(self.balls, self.quats):
            rows += self._ball_excesses(ball, qpos[:, quat])
        if not rows:
            return np.zeros((len(qpos), 0)), np.zeros((len(qpos), 0, len(self.dofs)))
        return np.stack([excess for excess, _ in rows], 1), np.stack([gradient for _, gradient in rows], 1)

    def advanced(self, qpos: Array, steps: Array) -> Array:
        """By steps (rows, dofs). A ball's are about its own axes. What has no step keeps its bits."""
        moved = qpos.copy()
        moved[:, self.coordinates[self.is_scalar]] += steps[:, self.is_scalar]
        if len(self.balls):
            quats, turns = qpos[:, self.quats], steps[:, self.balls]
            moved[:, self.quats] = np.where(turns.any(-1, keepdims=True), turned(quats, turns), quats)
        return moved

    def _choose_followers(self, firsts: list[int]) -> dict[int, int]:
        """Each with its coupling, after those that it follows. A file names the follower first; another term is taken
        if that one follows already, or would close a ring."""
        chosen: dict[int, int] = {}
        for row in np.flatnonzero(self._ranges[:, 0] == self._ranges[:, 1]).tolist():
            terms = np.flatnonzero(self._terms[row]).tolist()
            for dof in sorted(terms, key=lambda term: term != firsts[row]):
                above = np.asarray(self.depends[[term for term in terms if term != dof]].any(0))
                if dof not in chosen and not above[dof] and not self._factors[row, 1:, dof].any():
                    chosen[dof] = row
                    self.depends[self.depends[:, dof]] |= above
                    break
        return dict(sorted(chosen.items(), key=lambda item: self.depends[item[0]].sum()))

    def _is_proportional(self, row: int) -> bool:
        return self._terms[row].sum() == 2 and not self._factors[row, 1:].any()

    def _length(self, row: int, qpos: Array) -> Array:
        x, (a, b, c, d) = qpos[:, self.coordinates] - self._references, self._factors[row]
        return dot(x, a if self.is_linear else a + x * (b + x * (c + x * d)))

    def _slopes(self, row: int, qpos: Array) -> Array:
        x, (a, b, c, d) = qpos[:, self.coordinates] - self._references, self._factors[row]
        return np.broadcast_to(a, x.shape) if self.is_linear else a + x * (2 * b + x * (3 * c + x * 4 * d))

    def _ball_excesses(self, ball: Ints, quat: Array) -> list[tuple[Array, Array]]:
        joint, turns, rows = self._joints[ball[0]], [], []
        if joint.max_turn < math.inf:
            turns.append((rotation_vector(quat_to_matrix(quat)), joint.max_turn))
        if joint.max_swing < math.inf:
            turns.append(
                (turn_between(dot(quat_to_matrix(quat).swapaxes(1, 2), joint.axis), joint.axis), joint.max_swing)
            )
        for turn, most in turns:
            gradient = np.zeros((len(quat), len(self.dofs)))
            gradient[:, ball] = unit(turn)
            rows.append((norm(turn) - most, gradient))
        return rows
