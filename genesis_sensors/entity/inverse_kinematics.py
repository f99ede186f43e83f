"""Jacobians, forward kinematics, and inverse kinematics by damped least squares."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ..common import arguments
from ..common.arguments import Indices
from ..common.arrays import Array, cast, cross, to_numpy
from ..common.validation import NonNegative, Options, Positive, PositiveCount, brief
from ..engine.tables import Dof, Link, Tree
from ..errors import ArgumentError, warn
from ..host.request import Request
from ..jit.taichi_ir import Kind
from ..utils import geom
from .parts import RigidLink
from .state import State

_Mask = tuple[bool, bool, bool]


class inverse_kinematics_options(Options):  # named so that its errors read as the call's
    respect_joint_limit: bool = True
    max_samples: PositiveCount = 50
    max_solver_iters: PositiveCount = 20
    damping: Positive = 0.01
    pos_tol: NonNegative = 5e-4
    rot_tol: NonNegative = 5e-3
    pos_mask: _Mask = (True, True, True)
    rot_mask: _Mask = (True, True, True)
    max_step_size: Positive = 0.5
    return_error: bool = False


@dataclass
class _Target:
    link: int
    local_point: Array
    pos: Array | None  # (environments, 3), for all environments
    quat: Array | None


class InverseKinematics(State):
    def get_jacobian(self, link: RigidLink, local_point: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 6, n_dofs): from dof velocities to the linear, then the angular velocity of a point of the link, in
        the world frame. `local_point` is in the link's frame; None is its origin."""
        request = self._batch.reading(envs_idx)
        target = _Target(self._own_link(link), self._local_point(request, local_point), None, None)
        return request.result(cast(self._place(request, target)[2], request.dtype))

    def forward_kinematics(
        self, qpos: Any, qs_idx_local: Any = None, links_idx_local: Any = None, envs_idx: Any = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The positions ([B,] n, 3) and quaternions ([B,] n, 4) that links would have. The scene stays as it is."""
        request = self._batch.reading(envs_idx)
        whole = self._whole_qpos(request, qpos, qs_idx_local)
        with self._borrowed_state():
            self._try_pose(request, whole)
            return self.get_links_pos(links_idx_local, envs_idx), self.get_links_quat(links_idx_local, envs_idx)

    def inverse_kinematics(
        self,
        link: RigidLink,
        pos: Any = None,
        quat: Any = None,
        local_point: Any = None,
        init_qpos: Any = None,
        **options: Any,
    ) -> Any:
        """The qpos ([B,] n_qs) that brings a link to a pose. The scene stays as it is.

        Only joints between the root and the link change. If the target is out of reach, the nearest pose found is
        returned with a warning, or with no warning if `return_error` is set. The search runs on the host, and so
        waits for a GPU.

        Args:
            pos, quat: ([B,] 3) and ([B,] 4), in the world. Either may be None.
            local_point: The point of the link that goes to `pos`; None is its origin.
            init_qpos: Where the search starts; None is the present pose.
            dofs_idx_local, envs_idx: The dofs that may move, and the environments to solve.
            pos_tol, rot_tol: m (5e-4) and rad (5e-3).
            pos_mask: The world axes along which `pos` counts.
            rot_mask: All of the link's axes, none, or the one that must be aligned with the target's.
            max_samples, max_solver_iters: Starting poses (50) and steps from each (20).
            damping, max_step_size, respect_joint_limit: 0.01, 0.5 and True.
            return_error: Also return what is left, ([B,] 6): position, then rotation vector.
        """
        result = self.inverse_kinematics_multilink([link], [pos], [quat], [local_point], init_qpos, **options)
        return (result[0], result[1][..., 0, :]) if isinstance(result, tuple) else result

    def inverse_kinematics_multilink(
        self,
        links: Sequence[RigidLink],
        poss: Any = None,
        quats: Any = None,
        local_points: Any = None,
        init_qpos: Any = None,
        *,
        dofs_idx_local: Any = None,
        envs_idx: Any = None,
        **options: Any,
    ) -> Any:
        """As `inverse_kinematics`, with a list of targets. The error is ([B,] n_links, 6)."""
        chosen, request = inverse_kinematics_options(**options), self._batch.on_host(envs_idx)
        if sum(chosen.rot_mask) == 2:
            raise ArgumentError(f"rot_mask={chosen.rot_mask}: aligning two axes aligns all three; set 0, 1 or 3.")
        envs = to_numpy(request.chosen(self._batch.simulation.arena.all_envs))
        targets = self._targets(request, links, poss, quats, local_points)
        on_chains = [dof for target in targets for dof in self._assembly.chain(target.link)]
        dofs = np.intersect1d(np.array(on_chains, int) - self._dofs.start, self._local_dofs(request, dofs_idx_local))
        start = self._of_qs(request).numpy(envs).astype(float)
        if init_qpos is not None:
            start[:] = to_numpy(request.values("init_qpos", init_qpos, (self.n_qs,)))
        with self._borrowed_state():
            search = _Search(self, targets, dofs, envs, chosen)
            qpos, error = search.run(start)
        if chosen.return_error:
            return tuple(request.result(array.astype(self._batch.dtype)) for array in (qpos, error))
        if (misses := search.misses(error) > 1).any():
            distance, angle = (np.linalg.norm(part, axis=-1).max() for part in (error[..., :3], error[..., 3:]))
            warn(
                f"inverse_kinematics: the target is out of reach in {misses.sum()} of {len(envs)} environments, by up "
                f"to {distance:.3g} m and {angle:.3g} rad. The nearest pose is returned; return_error=True says where."
            )
        return request.result(qpos.astype(self._batch.dtype))

    def _targets(self, request: Request, links: Any, poss: Any, quats: Any, points: Any) -> list[_Target]:
        def spread(name: str, value: Any, size: int) -> Array | None:
            if value is None:
                return None
            return np.broadcast_to(to_numpy(request.values(name, value, (size,))), (request.n_rows, size))

        if not isinstance(links, list | tuple):
            raise ArgumentError(f"links={brief(links)}: give a list of links.")
        lists = [[None] * len(links) if given is None else given for given in (poss, quats, points)]
        if any(not _has_length(given, len(links)) for given in lists):
            raise ArgumentError(f"poss, quats and local_points each need one entry for each of the {len(links)} links.")
        targets = []
        for link, pos, quat, point in zip(links, *lists):
            turn = spread("quat", quat, 4)
            turn = None if turn is None else request.unit_quats("quat", turn)
            targets.append(
                _Target(self._own_link(link), self._local_point(request, point), spread("pos", pos, 3), turn)
            )
        if all(target.pos is None and target.quat is None for target in targets):
            raise ArgumentError("inverse_kinematics has no target; give pos, quat or both.")
        return targets

    def _own_link(self, link: Any) -> int:
        """Or one of an entity that is attached to it."""
        above = link.idx if isinstance(link, RigidLink) and link.entity._batch is self._batch else -1
        while above >= self._links.stop:
            above = self._assembly.links[above].parent
        if above not in self._links:
            raise ArgumentError(f"link={brief(link)}: give a link of this entity, from entity.get_link(name).")
        return link.idx

    @staticmethod
    def _local_point(request: Request, point: Any) -> Array:
        point = (0, 0, 0) if point is None else point
        array = (request.numbers if request.is_on_device(point) else arguments.numbers)("local_point", point)
        if array.shape != (3,):
            raise ArgumentError(f"local_point has shape {tuple(array.shape)}; give (3,).")
        return array

    @contextmanager
    def _borrowed_state(self) -> Iterator[None]:
        everywhere = self._batch.writing()
        qpos = everywhere.read(self._of_qs(everywhere))
        try:
            yield
        finally:
            self._try_pose(everywhere, qpos)

    def _try_pose(self, request: Request, qpos: Array) -> None:
        request.write(self._of_qs(request), qpos)
        self._batch.simulation.mark_changed(request)

    def _place(self, request: Request, target: _Target) -> tuple[Array, Array, Array]:
        """The position, quaternion and Jacobian of a target's point, on the device."""
        simulation, xp = self._batch.simulation, request.xp
        simulation.refresh()

        def read(column: Any, index: Any) -> Array:
            return cast(request.read(simulation.items(column)[index]), np.float64)

        chain, tree = np.array(self._assembly.chain(target.link), int), self._assembly.links[target.link].tree
        chain = chain[np.isin(chain, self._dofs)]  # the others are those of an attached entity
        quat, axes = read(Link.quat, target.link), read(Dof.axis, chain)
        point = read(Link.pos, target.link) + geom.transform_by_quat(
            cast(request.put(target.local_point), np.float64), quat
        )
        spin, slide = axes[..., :3], axes[..., 3:]
        jacobian = simulation.arena.new_array((len(point), 6, self.n_dofs), Kind.DOUBLE, zeroed=True)
        columns = xp.concatenate([slide + cross(spin, point[:, None]), spin], -1)
        jacobian[:, :, request.put(chain - self._dofs.start)] = columns.swapaxes(1, 2)
        return read(Tree.origin, tree) + point, quat, jacobian


def _has_length(given: Any, length: int) -> bool:
    return len(given) == length if isinstance(given, list | tuple) else getattr(given, "shape", ())[:1] == (length,)


class _Search:
    """Descends from the given pose, then from random ones, in the environments that are not yet solved."""

    def __init__(
        self,
        entity: InverseKinematics,
        targets: list[_Target],
        dofs: Array,
        envs: Indices,
        options: inverse_kinematics_options,
    ) -> None:
        self._entity, self._targets, self._dofs, self._envs, self._options = entity, targets, dofs, envs, options
        coordinates, self._balls = entity._dof_coordinates
        self._scalars = np.setdiff1d(dofs, self._balls)
        self._coordinates = coordinates[self._scalars]
        self._limits = [
            entity._of_dofs(entity._batch.on_host(), column, self._scalars).numpy(envs)
            for column in (Dof.lower, Dof.upper)
        ]

    def run(self, start: Array) -> tuple[Array, Array]:
        best, best_error = start.copy(), np.full((len(start), len(self._targets), 6), np.inf)
        random = np.random.default_rng(0)  # the same samples for every environment, so none depends on the batch
        for sample in range(self._options.max_samples):
            rows = np.flatnonzero(self.misses(best_error) > 1)
            qpos = self._sampled(start[rows], rows, random) if sample else self._limited(start[rows], rows)
            for _ in range(self._options.max_solver_iters + 1):
                if not len(rows):
                    break
                error, jacobian = self._measure(qpos, rows)
                is_better = self.misses(error) < self.misses(best_error[rows])
                best[rows[is_better]], best_error[rows[is_better]] = qpos[is_better], error[is_better]
                goes_on = self.misses(error) > 1
                rows = rows[goes_on]
                qpos = self._stepped(qpos[goes_on], rows, error[goes_on], jacobian[goes_on])
        return best, best_error

    def misses(self, error: Array) -> Array:
        """For each environment, its largest error over the tolerance."""
        tolerances = np.maximum([self._options.pos_tol, self._options.rot_tol], 1e-12)
        return (np.linalg.norm(error.reshape(*error.shape[:2], 2, 3), axis=-1) / tolerances).max(axis=(1, 2))

    def _measure(self, qpos: Array, rows: Array) -> tuple[Array, Array]:
        """The errors (rows, targets, 6), and their Jacobians, which are zero in the directions that do not count."""
        batch, quats, errors, jacobians = self._entity._batch, self._entity._quaternions, [], []
        request = batch.on_host()
        request.envs = request.put(self._envs[rows])
        qpos[:, quats] = request.unit_quats("qpos", qpos[:, quats])
        self._entity._try_pose(request, qpos)
        for target in self._targets:
            pos, quat, jacobian = map(to_numpy, self._entity._place(request, target))
            counts, error = np.zeros((len(rows), 6, 6)), np.zeros((len(rows), 6))
            if target.pos is not None:
                counts[:, :3, :3] = np.diag(self._options.pos_mask)
                error[:, :3] = (target.pos[rows] - pos) * self._options.pos_mask
            if target.quat is not None and any(self._options.rot_mask):
                error[:, 3:], counts[:, 3:, 3:] = self._turn(quat, target.quat[rows])
            errors.append(error)
            jacobians.append(counts @ jacobian[:, :, self._dofs])
        return np.stack(errors, axis=1), np.concatenate(jacobians, axis=1)

    def _turn(self, quat: Array, wanted: Array) -> tuple[Array, Array]:
        if all(self._options.rot_mask):
            return geom.quat_to_rotvec(geom.transform_quat_by_quat(geom.inv_quat(quat), wanted)), np.eye(3)
        axis, goal = (geom.transform_by_quat(np.array(self._options.rot_mask, float), q) for q in (quat, wanted))
        across = np.cross(axis, goal) + 1e-9 * np.cross(axis, [0.6, 0.64, 0.48])  # opposed axes must turn some way
        angle = np.arctan2(np.linalg.norm(across, axis=-1), (axis * goal).sum(axis=-1))
        return geom.normalize(across) * angle[:, None], np.eye(3) - axis[:, :, None] * axis[:, None, :]

    def _stepped(self, qpos: Array, rows: Array, error: Array, jacobian: Array) -> Array:
        gram = jacobian @ jacobian.swapaxes(1, 2) + self._options.damping**2 * np.eye(jacobian.shape[1])
        change = (jacobian.swapaxes(1, 2) @ np.linalg.solve(gram, error.reshape(len(rows), gram.shape[1], 1)))[..., 0]
        step = np.zeros((len(rows), self._entity.n_dofs))
        step[:, self._dofs] = (
            change / np.maximum(abs(change).max(axis=1, initial=0) / self._options.max_step_size, 1)[:, None]
        )
        qpos[:, self._coordinates] += step[:, self._scalars]
        quats = self._entity._quaternions
        if len(quats):
            qpos[:, quats] = geom.transform_quat_by_quat(geom.rotvec_to_quat(step[:, self._balls]), qpos[:, quats])
        return self._limited(qpos, rows)

    def _limited(self, qpos: Array, rows: Array) -> Array:
        if self._options.respect_joint_limit:
            qpos[:, self._coordinates] = np.clip(qpos[:, self._coordinates], *(limit[rows] for limit in self._limits))
        return qpos

    def _sampled(self, qpos: Array, rows: Array, random: np.random.Generator) -> Array:
        near = qpos[:, self._coordinates]
        lower, upper = (limit[rows] for limit in self._limits)
        lower, upper = (
            np.where(np.isfinite(lower), lower, near - np.pi),
            np.where(np.isfinite(upper), upper, near + np.pi),
        )
        qpos[:, self._coordinates] = lower + (upper - lower) * random.random(len(self._scalars))
        return self._limited(qpos, rows)
