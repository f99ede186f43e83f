"""Inverse kinematics as a least-squares problem: residuals, their Jacobians, and the limits of a step."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..common.validation import NonNegative, Options, Positive, PositiveCount
from ..model.filters import Flags, Ints
from ..model.pose import Array
from .chains import Chains
from .joint_space import JointSpace
from .rotations import dot, norm, rotation_vector, turn_between

_Mask = tuple[bool, bool, bool]

LIMIT_WEIGHT = 100.0  # m/rad: the penalty weight of a violated limit that is not a joint's own range
_LIMIT_TOLERANCE = 1e-4  # rad or m by which such a limit may be violated
_LEAST_TOLERANCE = 1e-12  # errors are divided by the tolerances, which may be 0
# Bounds (m/rad) on the weight of rotation against position, which is pos_tol / rot_tol. However the tolerances compare,
# a search must heed both kinds of error; only the last descent may follow them closely.
_ROTATION_WEIGHTS = 0.1, 1.0
_FINAL_ROTATION_WEIGHTS = 1e-4, 100.0
_LEAST_LENGTH = 0.1  # m; misses are measured against a limb's length, which for a wrist alone may be 0


class inverse_kinematics_options(Options):  # named so that its errors read as the call's
    respect_joint_limit: bool = True
    max_samples: PositiveCount = 200
    max_solver_iters: PositiveCount = 20
    damping: Positive = 0.01
    pos_tol: NonNegative = 5e-4
    rot_tol: NonNegative = 5e-3
    pos_mask: _Mask = (True, True, True)
    rot_mask: _Mask = (True, True, True)
    max_step_size: Positive = 0.5
    return_error: bool = False

    @property
    def tolerances(self) -> Array:
        return np.maximum([self.pos_tol, self.rot_tol], _LEAST_TOLERANCE)

    def misses(self, errors: Array) -> Array:
        """Of each target's error (..., 6): the larger of its two parts, over its tolerance."""
        return (norm(errors.reshape(*errors.shape[:-1], 2, 3)) / self.tolerances).max(-1)


@dataclass(frozen=True)
class Target:
    """A point of a scene-wide link, and the position and orientation in the world that it is to have."""

    link: int
    local_point: Array
    pos: Array | None  # (environments, 3)
    rotation: Array | None  # (environments, 3, 3)


@dataclass(frozen=True)
class Setting:
    """What each environment has of its own."""

    start: Array  # (environments, coordinates)
    limits: Array  # (environments, 2, dofs)
    mounts: dict[int, Array]  # (environments, 4, 4), by tree
    variants: Ints


class Fit(NamedTuple):
    """Trial poses, and the problem's linear model at each. Columns are those of the leaders that may move."""

    qpos: Array
    errors: Array  # (rows, targets, 6)
    cost: Array
    miss: Array  # 1 at the tolerances
    residuals: Array
    jacobian: Array
    excesses: Array  # as in `JointSpace`
    excess_gradients: Array

    def take(self, rows: Ints | Flags) -> "Fit":
        return Fit(*(part[rows] for part in self))

    def put(self, rows: Ints | Flags, other: "Fit") -> None:
        for part, new in zip(self, other):
            part[rows] = new


class Reaching:
    """Targets that share moving joints, in all environments. Each row of a trial says which environment it is for."""

    def __init__(
        self,
        space: JointSpace,
        chains: Chains,
        targets: list[Target],
        free: Ints,
        setting: Setting,
        options: inverse_kinematics_options,
    ) -> None:
        self.space, self._chains, self.free, self.options, self.start = space, chains, free, options, setting.start
        self._moving, self._setting = np.asarray(space.depends[:, free].any(1)), setting
        self._mounts, n_envs = np.array([setting.mounts[tree] for tree in chains.trees]), len(setting.start)
        self.ranges = space.tightened(setting.limits)[..., free]  # of restarts; `bounds` are those of every pose
        self.bounds = np.where(options.respect_joint_limit, self.ranges, [[-np.inf], [np.inf]])
        self._points = np.array([(*target.local_point, 1) for target in targets])[:, None, :, None]
        self._positions = np.array([np.zeros((n_envs, 3)) if t.pos is None else t.pos for t in targets])
        self._rotations = np.array([np.zeros((n_envs, 3, 3)) if t.rotation is None else t.rotation for t in targets])
        given = np.array([(target.pos is not None, target.rotation is not None) for target in targets])
        self._counts = given.repeat(3, 1) & [*options.pos_mask, *[any(options.rot_mask)] * 3]  # (targets, 6)
        self._turned = np.flatnonzero(self._counts[:, 3])
        self._axis = None if all(options.rot_mask) else int(np.argmax(options.rot_mask))
        self._rows = np.flatnonzero(self._counts)
        self._weights = self._weighed(_ROTATION_WEIGHTS)
        self.length = max(chains.length + float(norm(self._points[:, 0, :3, 0]).max()), _LEAST_LENGTH)

    def weigh_by_tolerances(self) -> None:
        """For the last descent, where a loose tolerance can make room for a tight one."""
        self._weights = self._weighed(_FINAL_ROTATION_WEIGHTS)

    def fit(self, qpos: Array, envs: Ints) -> Fit:
        """The errors, cost and Jacobian at each row of `qpos`, in that row's environment."""
        variants = self._setting.variants[envs]
        frames = self._chains.frames(qpos, self._mounts.take(envs, 1), variants)
        poses = self._chains.link_poses(frames, variants)
        points, rotations = (poses @ self._points)[..., :3, 0], poses[..., :3, :3]
        jacobians, errors = self._chains.jacobians(frames, points), np.zeros((*points.shape[:2], 6))
        errors[..., :3] = (self._positions.take(envs, 1) - points) * self._counts[:, None, :3]
        if len(turned := self._turned):
            now, wanted = rotations[turned], self._rotations[turned[:, None], envs]
            if self._axis is None:
                errors[turned, :, 3:] = rotation_vector(wanted @ now.swapaxes(2, 3).copy())
            else:
                axis = now[..., self._axis]
                errors[turned, :, 3:] = turn_between(axis, wanted[..., self._axis])
                jacobians[turned, :, 3:] = (np.eye(3) - axis[..., None] * axis[..., None, :]) @ jacobians[turned, :, 3:]
        errors, size = errors.swapaxes(0, 1).copy(), self._counts.size
        jacobian = jacobians.swapaxes(0, 1).reshape(len(qpos), size, len(self._moving))
        jacobian = jacobian.take(self._rows, 1) * self._weights[:, None]
        residuals = errors.reshape(len(qpos), size).take(self._rows, 1) * self._weights
        excesses, gradients = self._excesses(qpos, envs)
        passed = np.maximum(excesses, 0)
        cost = dot(residuals, residuals) + dot(passed, passed) * LIMIT_WEIGHT**2
        miss = np.maximum(self.options.misses(errors).max(1), passed.max(1, initial=0) / _LIMIT_TOLERANCE)
        return Fit(qpos, errors, cost, miss, residuals, self._of_free(jacobian, qpos), excesses, gradients)

    def positions_of(self, qpos: Array) -> Array:
        """The coordinates (rows, free dofs) of the dofs that may move. A ball's count as 0."""
        return qpos.take(self.space.coordinates[self.free], 1) * self.space.is_scalar[self.free]

    def advanced(self, qpos: Array, envs: Ints, steps: Array) -> Array:
        """After steps of the free dofs, within their bounds and with their followers."""
        now, whole = self.positions_of(qpos), np.zeros((len(qpos), len(self._moving)))
        whole[:, self.free] = np.clip(now + steps, self.bounds[envs, 0], self.bounds[envs, 1]) - now
        return self.space.follow(self.space.advanced(qpos, whole), self._moving)

    def unwound(self, qpos: Array, envs: Ints) -> Array:
        """With each hinge at the whole turn that is nearest its start, within its bounds."""
        space, now = self.space, self.positions_of(qpos)
        is_loose = (space.is_hinge & (space.depends.sum(0) == 1))[self.free]
        least, most = ((self.bounds[envs] - now[:, None]) / math.tau).swapaxes(0, 1)
        turns = np.clip(
            np.rint((self.positions_of(self.start[envs]) - now) / math.tau),
            np.ceil(least).clip(max=0),
            np.floor(most).clip(min=0),
        )
        return self.advanced(qpos, envs, turns * is_loose * math.tau)

    def _weighed(self, bounds: tuple[float, float]) -> Array:
        weight = np.clip(np.divide(*self.options.tolerances), *bounds)
        return np.tile(np.repeat([1.0, weight], 3), len(self._counts))[self._rows]

    def _excesses(self, qpos: Array, envs: Ints) -> tuple[Array, Array]:
        """A limit that no free dof bears on is left out, since nothing could be done about it."""
        excesses, gradients = self.space.excesses(qpos, self._setting.limits[envs])
        if not self.options.respect_joint_limit or not excesses.size:
            return excesses[:, :0], np.zeros((len(qpos), 0, len(self.free)))
        gradients = self._of_free(gradients, qpos)
        return excesses * gradients.any(2), gradients

    def _of_free(self, jacobian: Array, qpos: Array) -> Array:
        return self.space.on_leaders(jacobian, qpos).take(self.free, 2)
