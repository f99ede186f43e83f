"""Levenberg-Marquardt with joint limits, from many poses at once. No row depends on another's numbers."""

import numpy as np

from ..model.filters import Ints
from ..model.pose import Array
from .reaching import LIMIT_WEIGHT, Fit, Reaching
from .rotations import dot

AIM = 0.9  # of the tolerances, which leaves room for rounding to the scene's precision
_COST_DAMPING = 0.1  # times the cost; it stands for the second derivatives that Gauss-Newton leaves out
_DAMPING_DOWN, _DAMPING_UP = 0.3, 5.0  # factors after a step that gained what was predicted, or far less
_LEAST_DAMPING = 1e-12  # in m^2, and as a share; redundant joints leave the normal equations singular without it
_LIMIT_PENALTY = 1e8  # the stiffness of a joint's limit in a step
_AT_LIMIT = 1e-12  # rad or m
_MOST_PASSES = 4  # updates of the active set in one step
_FAR_MISS = 0.05  # of a limb's length; a gain is measured against no more of the error than this
_PATIENCE = 2  # steps in a row of too little gain


def descend(problem: Reaching, starts: Array, envs: Ints, n_tries: int, least_gain: float) -> Fit:
    """Each environment has `n_tries` rows, one after the other. A try ends once it meets the tolerances, or
    stalls: lowers its cost by less than the share `least_gain`. Once one has met them, only the first goes on."""
    fit, options = problem.fit(starts, envs), problem.options
    scales, n_poor, is_first = np.ones(len(envs)), np.zeros(len(envs), int), np.arange(len(envs)) % n_tries == 0
    for _ in range(options.max_solver_iters):
        is_met = fit.miss <= AIM
        is_needed = is_first | ~is_met.reshape(-1, n_tries).any(1).repeat(n_tries)
        if not len(rows := np.flatnonzero(is_needed & ~is_met & (n_poor < _PATIENCE))):
            break
        now = fit.take(rows)
        damping = scales[rows] * (options.damping**2 + _COST_DAMPING * now.cost) + _LEAST_DAMPING
        steps = _step(now, problem.bounds[envs[rows]] - problem.positions_of(now.qpos)[:, None], damping)
        steps /= np.maximum(abs(steps).max(1, keepdims=True) / options.max_step_size, 1)
        trial = problem.fit(problem.advanced(now.qpos, envs[rows], steps), envs[rows])
        gain, predicted = now.cost - trial.cost, now.cost - _model_cost(now, steps)
        is_better = gain > 0
        fit.put(rows[is_better], trial.take(is_better))
        scales[rows] *= np.where(
            ~is_better | (gain < predicted / 4), _DAMPING_UP, np.where(gain > predicted / 2, _DAMPING_DOWN, 1)
        )
        reference = np.minimum(now.cost, np.sqrt(now.cost) * _FAR_MISS * problem.length)
        is_poor = np.maximum(gain, abs(predicted)) <= least_gain * reference
        n_poor[rows] = np.where(is_poor, n_poor[rows] + 1, 0)
    return fit


def _step(fit: Fit, room: Array, damping: Array) -> Array:
    """The damped step within `room` (rows, 2, dofs), by an active set: each pass enforces the limits that the last one
    violated, so the other joints make up for those that are stopped."""
    transposed, diagonal = fit.jacobian.swapaxes(1, 2).copy(), np.arange(room.shape[2])
    normal, descent = transposed @ fit.jacobian, _times(transposed, fit.residuals)
    normal[:, diagonal, diagonal] += damping[:, None]
    steps, rows = np.zeros_like(descent), np.arange(len(room))
    stops = np.sign(descent) * np.where(descent > 0, room[:, 1] < _AT_LIMIT, room[:, 0] > -_AT_LIMIT)
    held = fit.excesses > 0
    for _ in range(_MOST_PASSES):
        matrix, (lower, upper) = normal[rows], room[rows].swapaxes(0, 1)
        matrix[:, diagonal, diagonal] += _LIMIT_PENALTY * abs(stops)
        pull = descent[rows] + _LIMIT_PENALTY * np.where(stops > 0, upper, np.where(stops < 0, lower, 0))
        excesses, gradients = fit.excesses[rows], fit.excess_gradients[rows]
        if held.size:
            weighted = (gradients * held[..., None]).swapaxes(1, 2).copy() * LIMIT_WEIGHT**2
            matrix += weighted @ gradients
            pull -= _times(weighted, excesses)
        matrix[:, diagonal, diagonal] *= 1 + _LEAST_DAMPING
        steps[rows] = np.linalg.solve(matrix, pull[..., None])[..., 0]
        step = steps[rows]
        new_stops, new_held = (step > upper) * 1.0 - (step < lower), excesses + _times(gradients, step) > 0
        is_changed = (new_stops != stops).any(1) | (new_held != held).any(1)
        if not is_changed.any():
            break
        rows, stops, held = rows[is_changed], new_stops[is_changed], new_held[is_changed]
    return np.clip(steps, room[:, 0], room[:, 1])


def _model_cost(fit: Fit, steps: Array) -> Array:
    left = fit.residuals - _times(fit.jacobian, steps)
    passed = np.maximum(fit.excesses + _times(fit.excess_gradients, steps), 0)
    return dot(left, left) + dot(passed, passed) * LIMIT_WEIGHT**2


def _times(matrices: Array, vectors: Array) -> Array:
    return dot(matrices, vectors[:, None])
