"""Inverse kinematics' global search: a descent from the given pose, then rounds of restarts side by side."""

import math

import numpy as np

from ..model.assembly import Assembly
from ..model.filters import Flags, Ints
from ..model.pose import Array
from .chains import Chains
from .descent import AIM, descend
from .joint_space import JointSpace, components
from .reaching import Fit, Reaching, Setting, Target, inverse_kinematics_options
from .rotations import dot, norm

_FIRST_ROUND, _WIDEST_ROUND = 4, 64  # tries in a round; the count doubles from round to round
_LEAST_GAIN, _LEAST_FINAL_GAIN = 0.02, 1e-5  # shares of the cost; a descent whose steps gain less has stalled
_NEAR_MISS = 0.05  # of a limb's length, for each target; n times that miss gets an n-th of the samples
_WHOLE_EVERY = 4  # one restart in so many draws all joints anew
_LEAST_PROGRESS = 1e-3  # the share by which a restart must lower the error to replace the best pose
_MOST_REMEMBERED = 100  # sets of links whose `Chains` are cached
_MOST_NUMBERS = 400_000  # in the Jacobians of the rows in hand, which bounds the memory


class Limbs:
    """Targets that share no moving joint are solved apart, so that none has to wait for a restart that suits all."""

    def __init__(self, assembly: Assembly, space: JointSpace) -> None:
        self._assembly, self.space = assembly, space
        self._chains: dict[tuple[int, ...], Chains] = {}  # a control loop asks for the same links again

    def solve(
        self, targets: list[Target], allowed: Ints, setting: Setting, options: inverse_kinematics_options
    ) -> tuple[Array, Array]:
        """The best poses found by moving the `allowed` dofs, and their errors (environments, targets, 6)."""
        space = self.space
        movers = np.array([self._movers(target) for target in targets]) & space.leaders_of(allowed)
        limbs = components(movers @ space.depends.T)
        qpos, errors = setting.start.copy(), np.zeros((len(setting.start), len(targets), 6))
        for members in (np.flatnonzero(limbs == limb) for limb in np.unique(limbs)):
            own, free = [targets[k] for k in members], np.flatnonzero(movers[members].any(0))
            problem = Reaching(space, self._chains_to(own), own, free, setting, options)
            best = _Search(problem, movers[members][:, free]).run()
            qpos, errors[:, members] = np.where(best.qpos != setting.start, best.qpos, qpos), best.errors
        return space.snapped(qpos, setting.limits), errors

    def _movers(self, target: Target) -> Flags:
        chain = () if target.pos is None and target.rotation is None else self._assembly.chain(target.link)
        return self.space.leaders_of(np.array(chain, int) - self.space.dofs.start)

    def _chains_to(self, targets: list[Target]) -> Chains:
        if (links := tuple(target.link for target in targets)) not in self._chains:
            if len(self._chains) == _MOST_REMEMBERED:
                self._chains.clear()
            self._chains[links] = Chains(self._assembly, self.space, links)
        return self._chains[links]


class _Search:
    """Every environment gets the same random numbers, so that none depends on the batch."""

    def __init__(self, problem: Reaching, movers: Flags) -> None:
        """`movers` (targets, free dofs) says which dofs move which target."""
        self._problem, self._movers, self._random = problem, movers, np.random.default_rng(0)
        envs = np.arange(len(problem.start))
        self._best = problem.fit(problem.advanced(problem.start, envs, np.zeros(len(problem.free))), envs)

    def run(self) -> Fit:
        problem, best, n_samples = self._problem, self._best, self._problem.options.max_samples
        if not len(problem.free):
            return best
        n_used, n_tries = 0, 1
        while n_used < n_samples - 1:
            # A target that is far out of reach shows it soon. It takes a near miss to be worth every sample.
            is_hopeful = n_used * np.sqrt(best.cost) <= n_samples * _NEAR_MISS * problem.length * len(self._movers)
            envs = np.flatnonzero((best.miss > AIM) & (is_hopeful | (n_used <= 1 + _FIRST_ROUND)))
            if not len(envs):
                break
            n_tries = min(n_tries, n_samples - 1 - n_used)
            self._round(envs, n_tries, _LEAST_GAIN)
            n_used, n_tries = n_used + n_tries, min(max(2 * n_tries, _FIRST_ROUND), _WIDEST_ROUND)
        problem.weigh_by_tolerances()
        self._round(np.flatnonzero(best.miss > AIM), 1, _LEAST_FINAL_GAIN)
        return best

    def _round(self, unsolved: Ints, n_tries: int, least_gain: float) -> None:
        """The first try goes on from the best pose so far."""
        problem, best = self._problem, self._best
        places, picks = (self._random.random((n_tries - 1, count)) for count in self._movers.shape[::-1])
        size = max(_MOST_NUMBERS // (n_tries * self._movers.size * 6), 1)
        for envs in (unsolved[first : first + size] for first in range(0, len(unsolved), size)):
            rows = envs.repeat(n_tries)
            starts = best.qpos[rows]
            if n_tries > 1:
                starts = self._centered(problem.advanced(starts, rows, self._restart_steps(envs, places, picks)), rows)
            fit = descend(problem, starts, rows, n_tries, least_gain)
            if n_tries > 1:
                fit = fit._replace(qpos=problem.unwound(fit.qpos, rows))
                fit = fit.take(np.arange(len(envs)) * n_tries + self._ranks(fit, rows, n_tries).argmin(1))
            best.put(envs, fit)

    def _ranks(self, fit: Fit, envs: Ints, n_tries: int) -> Array:
        """(environments, tries). Those that meet the tolerances come first, the nearer the start the better."""
        problem = self._problem
        distances = norm(problem.positions_of(fit.qpos - problem.start[envs]))
        errors = np.sqrt(fit.cost).reshape(-1, n_tries)
        errors[:, 1:] += _LEAST_PROGRESS * np.minimum(errors[:, 1:], problem.length)
        return np.where(fit.miss <= AIM, -1 / (1 + distances), errors.ravel()).reshape(-1, n_tries)

    def _restart_steps(self, envs: Ints, places: Array, picks: Array) -> Array:
        """(environments * tries, free dofs): from the best pose to random ones. Most pick some targets, the likelier
        the more they miss, and redraw only the joints that move no other: five fingers seldom fall right at once."""
        problem, best = self._problem, self._best
        now = problem.positions_of(best.qpos[envs])[:, None]
        lower, upper = problem.ranges[envs, :1], problem.ranges[envs, 1:]
        near = np.clip(now, lower, upper)
        lower, upper = np.where(lower > -np.inf, lower, near - math.pi), np.where(upper < np.inf, upper, near + math.pi)
        misses = problem.options.misses(best.errors[envs])[:, None]
        is_redrawn = ~((misses < picks * misses.max(2, keepdims=True)) @ self._movers)
        is_redrawn |= ~is_redrawn.any(2, keepdims=True) | (np.arange(len(places)) % _WHOLE_EVERY == 0)[:, None]
        steps = (lower + (upper - lower) * places - now) * is_redrawn
        return np.concatenate([np.zeros_like(now), steps], 1).reshape(-1, len(problem.free))

    def _centered(self, qpos: Array, envs: Ints) -> Array:
        """Slides without limits, such as a free base's, go straight to where they do most good, however far that is."""
        problem = self._problem
        is_unbounded = problem.space.is_slide[problem.free] & np.isinf(problem.ranges[envs]).all(1)
        if not (rows := np.flatnonzero(is_unbounded.any(1))).size:
            return qpos
        fit = problem.fit(qpos[rows], envs[rows])
        columns = (fit.jacobian * is_unbounded[rows, None]).swapaxes(1, 2).copy()
        normal = columns @ columns.swapaxes(1, 2).copy() + 1e-9 * np.eye(len(problem.free))
        steps = np.linalg.solve(normal, dot(columns, fit.residuals[:, None])[..., None])[..., 0]
        qpos[rows] = problem.advanced(qpos[rows], envs[rows], steps)
        return qpos
