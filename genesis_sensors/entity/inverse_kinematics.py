"""Jacobians, forward kinematics and inverse kinematics."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from ..common import arguments
from ..common.arrays import Array, cast, cross, to_numpy
from ..common.validation import brief
from ..engine.tables import Coordinate, Dof, Link, Tree
from ..errors import ArgumentError, warn
from ..host.request import Request
from ..host.variants import variant_numbers
from ..jit.taichi_ir import Kind
from ..model.pose import quat_to_matrix
from ..planning.joint_space import JointSpace
from ..planning.reaching import Setting, Target, inverse_kinematics_options
from ..planning.restarts import Limbs
from ..planning.rotations import transforms, unit
from ..utils import geom
from .parts import RigidLink
from .state import State


class InverseKinematics(State):
    def get_jacobian(self, link: RigidLink, local_point: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 6, n_dofs): from dof velocities to the linear (m/s), then the angular (rad/s) velocity of a point of
        the link, in the world frame. `local_point` is (3,) m, in the link's frame; None is its origin."""
        request = self._batch.reading(envs_idx)
        jacobian = self._jacobian(request, self._own_link(link), self._local_point(request, local_point))
        return request.result(cast(jacobian, request.dtype))

    def forward_kinematics(
        self, qpos: Any, qs_idx_local: Any = None, links_idx_local: Any = None, envs_idx: Any = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The positions ([B,] n, 3), m, and quaternions ([B,] n, 4) that links would have in the world at `qpos`. The
        scene stays as it is."""
        request = self._batch.reading(envs_idx)
        whole = self._whole_qpos(request, qpos, qs_idx_local)
        with self._in_trial_pose(request, (self._of_qs(request), whole)):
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

        Only joints between the root and the link change, with those that they mimic or that mimic them. If the target
        is out of reach, the nearest pose found is returned with a warning, or with no warning if `return_error` is
        set. The search runs on the host, and so waits for a GPU. docs/planning.md describes it.

        Args:
            pos, quat: ([B,] 3) m and ([B,] 4), in the world. Either may be None.
            local_point: (3,) m, in the link's frame: the point that goes to `pos`. None is its origin.
            init_qpos: Where the search starts; None is the present pose.
            dofs_idx_local, envs_idx: The dofs that may move, and the environments to solve.
            pos_tol, rot_tol: m (5e-4) and rad (5e-3).
            pos_mask: The world axes along which `pos` counts.
            rot_mask: All of the link's axes, none, or the one that must be aligned with the target's.
            max_samples, max_solver_iters: The most starting poses (200), and steps from each (20).
            damping: m (0.01): the least-squares damping of the first step from each pose. It adapts after that.
            max_step_size: The most that a dof changes in a step, rad or m (0.5).
            respect_joint_limit: Keep the joints within their limits (True).
            return_error: Also return the target less the pose reached, ([B,] 6) in the world's axes: position (m),
                then rotation vector (rad).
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
        """As `inverse_kinematics`, with a list of links and an entry for each in `poss`, `quats` and `local_points`.
        The error is ([B,] n_links, 6)."""
        chosen, request = inverse_kinematics_options(**options), self._batch.on_host(envs_idx)
        if sum(chosen.rot_mask) == 2:
            raise ArgumentError(f"rot_mask={chosen.rot_mask}: aligning two axes aligns all three; set 0, 1 or 3.")
        targets, space = self._targets(request, links, poss, quats, local_points), self._limbs.space
        allowed = self._local_dofs(request, dofs_idx_local) + self._dofs.start - space.dofs.start
        setting, own = self._setting(request), slice(self._qs.start - space.qs.start, self._qs.stop - space.qs.start)
        if init_qpos is not None:
            setting.start[:, own] = request.values("init_qpos", init_qpos, (self.n_qs,))
            setting.start[:, space.quats] = request.unit_quats("init_qpos", setting.start[:, space.quats])
        qpos, error = self._limbs.solve(targets, allowed, setting, chosen)
        qpos = qpos[:, own]
        if chosen.return_error:
            return tuple(request.result(array.astype(self._batch.dtype)) for array in (qpos, error))
        if (misses := ~(chosen.misses(error) <= 1).all(1)).any():
            distance, angle = (np.linalg.norm(part, axis=-1).max() for part in (error[..., :3], error[..., 3:]))
            warn(
                f"inverse_kinematics: the target is out of reach in {misses.sum()} of {len(qpos)} environments, by up "
                f"to {distance:.3g} m and {angle:.3g} rad. The nearest pose is returned; return_error=True says where."
            )
        return request.result(qpos.astype(self._batch.dtype))

    @cached_property
    def _limbs(self) -> Limbs:
        """With the joints of what it is attached to, and of what is attached to it."""
        spans = [spans for spans in self._assembly.spans if set(spans.trees) & set(self._trees)]
        dofs, qs = range(spans[0].dofs.start, spans[-1].dofs.stop), range(spans[0].qs.start, spans[-1].qs.stop)
        return Limbs(self._assembly, JointSpace(self._assembly, dofs, qs))

    def _setting(self, request: Request) -> Setting:
        arena, space = self._batch.simulation.arena, self._limbs.space

        def fetch(column: Any, records: range) -> Array:
            return to_numpy(request.read(self._batch.select(request, column, records, "", None))).astype(float)

        limits = np.stack([fetch(column, space.dofs) for column in (Dof.lower, Dof.upper)], 1)
        mounts = transforms(fetch(Tree.mount_pos, self._trees), fetch(Tree.mount_quat, self._trees)).swapaxes(0, 1)
        n_variants = len(self._assembly.models[self._assembly.links[self._links.start].entity].variants) or 1
        variants = variant_numbers(n_variants, arena.n_envs)[to_numpy(request.chosen(arena.all_envs))]
        return Setting(fetch(Coordinate.value, space.qs), limits, dict(zip(self._trees, mounts)), variants)

    def _targets(self, request: Request, links: Any, poss: Any, quats: Any, points: Any) -> list[Target]:
        def spread(name: str, value: Any, size: int) -> Array | None:
            if value is None:
                return None
            return np.broadcast_to(to_numpy(request.values(name, value, (size,))), (request.n_rows, size)).astype(float)

        if not isinstance(links, list | tuple):
            raise ArgumentError(f"links={brief(links)}: give a list of links.")
        lists = [[None] * len(links) if given is None else given for given in (poss, quats, points)]
        if any(not _has_length(given, len(links)) for given in lists):
            raise ArgumentError(f"poss, quats and local_points each need one entry for each of the {len(links)} links.")
        targets = []
        for link, pos, quat, point in zip(links, *lists):
            turn = spread("quat", quat, 4)
            turn = None if turn is None else quat_to_matrix(unit(request.unit_quats("quat", turn)))
            targets.append(Target(self._own_link(link), self._local_point(request, point), spread("pos", pos, 3), turn))
        if all(target.pos is None and target.rotation is None for target in targets):
            raise ArgumentError("inverse_kinematics has no target; give pos, quat or both.")
        return targets

    def _own_link(self, link: Any) -> int:
        """The scene-wide index of a link of this entity, or of one that is attached to it."""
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

    def _jacobian(self, request: Request, link: int, local_point: Array) -> Array:
        """In the present pose, on the device."""
        simulation, xp = self._batch.simulation, request.xp
        simulation.refresh()

        def read(column: Any, index: Any) -> Array:
            return cast(request.read(simulation.items(column)[index]), np.float64)

        chain = np.array(self._assembly.chain(link), int)
        chain = chain[np.isin(chain, self._dofs)]  # the others are those of an attached entity
        quat, axes = read(Link.quat, link), read(Dof.axis, chain)
        point = read(Link.pos, link) + geom.transform_by_quat(cast(request.put(local_point), np.float64), quat)
        spin, slide = axes[..., :3], axes[..., 3:]
        jacobian = simulation.arena.new_array((len(point), 6, self.n_dofs), Kind.DOUBLE, zeroed=True)
        columns = xp.concatenate([slide + cross(spin, point[:, None]), spin], -1)
        jacobian[:, :, request.put(chain - self._dofs.start)] = columns.swapaxes(1, 2)
        return jacobian


def _has_length(given: Any, length: int) -> bool:
    return len(given) == length if isinstance(given, list | tuple) else getattr(given, "shape", ())[:1] == (length,)
