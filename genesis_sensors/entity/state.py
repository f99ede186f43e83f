"""Reading and writing where things are and how they move."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..common import arguments
from ..common.arrays import Array, beside, cast, copy, last_occurrences
from ..common.validation import brief
from ..engine import queries
from ..engine.queries import Reference
from ..engine.tables import Coordinate, Dof, Link
from ..errors import ArgumentError
from ..host.request import Request
from ..host.transfer import Items
from ..jit.launch import Kernel
from ..utils import geom
from .base import EntityBase
from .parts import link_ref_frame

_FRAMES = {"link_origin": Reference.ORIGIN, "link_com": Reference.COM, "root_com": Reference.ROOT_COM}


def frame_of(ref: Any) -> Reference:
    """Older scripts give the frame by name."""
    name = ref.name if isinstance(ref, link_ref_frame) else ref
    if not isinstance(name, str) or name.lower() not in _FRAMES:
        raise ArgumentError(f"ref={brief(ref)}: give gs.link_ref_frame.link_origin, link_COM or root_COM.")
    return _FRAMES[name.lower()]


class State(EntityBase):
    def get_qpos(self, qs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n): generalised coordinates, rad or m. A ball joint has a quaternion (w, x, y, z), and a free joint its
        position in the world and then its quaternion."""
        request = self._batch.reading(envs_idx)
        return request.get(self._of_qs(request, qs_idx_local))

    def set_qpos(
        self,
        qpos: Any,
        qs_idx_local: Any = None,
        envs_idx: Any = None,
        *,
        zero_velocity: bool = True,
        skip_forward: bool = False,
    ) -> None:
        """([B,] n): teleport, in the coordinates of `get_qpos`. Quaternions are normalised, and a diverged environment
        runs again. Sensors keep their history.

        `skip_forward` has no effect: link poses are computed only when they are next needed.
        """
        arguments.idle_flags(skip_forward=skip_forward)
        request = self._batch.writing(envs_idx)
        self._teleport(request, self._of_qs(request), self._whole_qpos(request, qpos, qs_idx_local), zero_velocity)

    def get_dofs_position(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n) rad or m. A ball joint, or a free joint's rotation, gives intrinsic XYZ Euler angles."""
        request = self._batch.reading(envs_idx)
        chosen, (coordinates, balls) = self._local_dofs(request, dofs_idx_local), self._dof_coordinates
        if not request.is_on_device(chosen) and not (chosen[:, None] == balls.ravel()).any():
            return request.get(self._of_qs(request, coordinates[chosen]))
        positions = self._dof_positions(request.read(self._of_qs(request)))
        return request.result(positions[:, request.put(chosen)])

    def set_dofs_position(
        self, position: Any, dofs_idx_local: Any = None, envs_idx: Any = None, *, zero_velocity: bool = True
    ) -> None:
        """([B,] n) rad or m: teleport, in the coordinates of `get_dofs_position`."""
        request = self._batch.writing(envs_idx)
        put, dofs = request.put, self._local_dofs(request, dofs_idx_local)
        chosen, last = put(dofs), put(last_occurrences(dofs, self.n_dofs))
        values = request.one_each("position", position, len(chosen))
        (coordinates, balls), qpos = self._dof_coordinates, request.read(self._of_qs(request))
        positions = self._dof_positions(qpos)
        positions[:, chosen] = put(values)[:, last]
        scalars = np.setdiff1d(np.arange(self.n_dofs), balls)
        qpos[:, put(coordinates[scalars])] = positions[:, put(scalars)]
        if len(balls):
            is_turned = (put(balls)[..., None] == chosen).any(-1).any(-1)[:, None]
            turned = cast(geom.xyz_to_quat(cast(positions[:, put(balls)], np.float64)), request.dtype)
            qpos[:, put(self._quaternions)] = request.xp.where(is_turned, turned, qpos[:, put(self._quaternions)])
        self._teleport(request, self._of_qs(request), qpos, zero_velocity)

    def get_dofs_velocity(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n), rad/s or m/s. A free joint's linear part is in the world frame, its angular part in the body's."""
        request = self._batch.reading(envs_idx)
        return request.get(self._of_dofs(request, Dof.vel, dofs_idx_local))

    def set_dofs_velocity(
        self, velocity: Any = None, dofs_idx_local: Any = None, envs_idx: Any = None, *, skip_forward: bool = False
    ) -> None:
        """([B,] n) rad/s or m/s, in the frames of `get_dofs_velocity`. None is zero."""
        arguments.idle_flags(skip_forward=skip_forward)
        request = self._batch.writing(envs_idx)
        items = self._of_dofs(request, Dof.vel, dofs_idx_local)
        request.write(items, request.one_each("velocity", 0 if velocity is None else velocity, items.size))
        self._batch.simulation.mark_changed(request)

    def zero_all_dofs_velocity(self, envs_idx: Any = None, *, skip_forward: bool = False) -> None:
        arguments.idle_flags(skip_forward=skip_forward)
        self.set_dofs_velocity(None, None, envs_idx)

    def get_dofs_acc(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n) rad/s2 or m/s2: the change in `get_dofs_velocity` over the last substep, divided by its length."""
        request = self._batch.reading(envs_idx)
        return request.get(self._of_dofs(request, Dof.acc, dofs_idx_local))

    def get_links_pos(
        self,
        links_idx_local: Any = None,
        envs_idx: Any = None,
        *,
        ref: Any = link_ref_frame.link_origin,
        relative: bool = True,
    ) -> torch.Tensor:
        """([B,] n, 3) m, in the world: each link's origin, its centre of mass, or with `root_COM` that of its whole
        tree. `env_spacing` does not change it."""
        arguments.idle_flags(relative=relative)
        return self._query_links(queries.link_positions, links_idx_local, envs_idx, ref)

    def get_links_quat(
        self, links_idx_local: Any = None, envs_idx: Any = None, *, relative: bool = True
    ) -> torch.Tensor:
        """([B,] n, 4), (w, x, y, z): each link's orientation in the world."""
        arguments.idle_flags(relative=relative)
        request = self._batch.reading(envs_idx)
        self._batch.simulation.refresh()
        return request.get(self._of_links(request, Link.quat, links_idx_local))

    def get_links_vel(
        self, links_idx_local: Any = None, envs_idx: Any = None, *, ref: Any = link_ref_frame.link_origin
    ) -> torch.Tensor:
        """([B,] n, 3) m/s, in the world frame: the velocity of the point of each link that coincides with `ref`."""
        return self._query_links(queries.link_velocities, links_idx_local, envs_idx, ref)

    def get_links_ang(self, links_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n, 3) rad/s: each link's angular velocity, in the world frame."""
        request = self._batch.reading(envs_idx)
        self._batch.simulation.refresh()
        return request.get(self._of_links(request, Link.vel, links_idx_local)[:, :3])

    def get_links_acc(self, links_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n, 3) m/s2, of each link's origin, in the world frame. It is zero at rest."""
        return self._query_links(queries.link_accelerations, links_idx_local, envs_idx)

    def get_links_acc_ang(self, links_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n, 3) rad/s2: each link's angular acceleration, in the world frame."""
        return self._query_links(queries.link_angular_accelerations, links_idx_local, envs_idx)

    def get_mass_mat(self, envs_idx: Any = None, decompose: bool = False) -> Any:
        """([B,] n_dofs, n_dofs): the joint-space mass matrix M, armature included, in kg, kg m or kg m2. With
        `decompose`, the pair (L, 1 / D) of M = L' diag(D) L, where L is lower triangular with ones on its diagonal, and
        D is ([B,] n_dofs)."""
        request, shape = self._batch.reading(envs_idx), (self.n_dofs, self.n_dofs)
        mass = request.result(self._batch.query(request, queries.mass_matrices, shape, self._dofs.start, self.n_dofs))
        if not arguments.flag("decompose", decompose):
            return mass
        root = torch.linalg.cholesky_ex(mass.double().flip(-1, -2)).L.flip(-1, -2).mT
        scales = root.diagonal(dim1=-2, dim2=-1)
        return (root / scales[..., None]).to(mass.dtype), (scales**-2).to(mass.dtype)

    def _query_links(
        self, kernel: Kernel, links_idx_local: Any, envs_idx: Any, ref: Any = "link_origin"
    ) -> torch.Tensor:
        request = self._batch.reading(envs_idx)
        links = self._link_indices(request, links_idx_local)
        return request.result(
            self._batch.query(request, kernel, (len(links), 3), links, len(links), int(frame_of(ref)))
        )

    @cached_property
    def _dof_coordinates(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each dof's entry of the entity's qpos, and the dofs (n, 3) of each ball."""
        dofs = self._assembly.dofs[self._dofs.start : self._dofs.stop]
        balls = np.array([k for k, dof in enumerate(dofs) if dof.ball_axis >= 0], int).reshape(-1, 3)
        return np.array([dof.coordinate for dof in dofs], int) - self._qs.start, balls

    @cached_property
    def _quaternions(self) -> NDArray[Any]:
        """(n, 4): the entries of the entity's qpos that each ball has."""
        coordinates, balls = self._dof_coordinates
        return coordinates[balls[:, :1]] + np.arange(4)

    def _of_qs(self, request: Request, qs_idx_local: Any = None) -> Items:
        return self._batch.select(request, Coordinate.value, self._qs, "qs_idx_local", qs_idx_local)

    @contextmanager
    def _in_trial_pose(self, request: Request, *writes: tuple[Items, Any]) -> Iterator[None]:
        """Set these values in the request's environments until the block ends. Velocities and contacts are kept."""
        simulation, present = self._batch.simulation, [(items, items.read()) for items, _ in writes]
        try:
            for items, values in writes:
                request.write(items, values)
            simulation.mark_changed(request)
            yield
        finally:
            for items, values in present:
                items.write(values)
            simulation.mark_changed(self._batch.writing())

    def _dof_positions(self, qpos: Array) -> Array:
        coordinates, balls = self._dof_coordinates
        positions = qpos[:, beside(coordinates, qpos)]
        if len(balls):
            angles = geom.quat_to_xyz(cast(qpos[:, beside(self._quaternions, qpos)], np.float64))
            positions[:, beside(balls, qpos)] = cast(angles, self._batch.dtype)
        return positions

    def _whole_qpos(self, request: Request, qpos: Any, qs_idx_local: Any) -> Array:
        """The present qpos with the user's part in its place, and its quaternions normalised."""
        if qs_idx_local is None:
            whole = copy(request.values("qpos", qpos, (self.n_qs,)))
        else:
            chosen = request.indices("qs_idx_local", qs_idx_local, self.n_qs)
            values = request.put(request.values("qpos", qpos, (len(chosen),)))
            whole = request.read(self._of_qs(request))
            whole[:, request.put(chosen)] = values[:, request.put(last_occurrences(chosen, self.n_qs))]
        if len(self._quaternions):
            quats = beside(self._quaternions, whole)
            whole[:, quats] = request.unit_quats("qpos", whole[:, quats])
        return whole

    def _teleport(self, request: Request, items: Items, values: Array, zero_velocity: bool) -> None:
        if arguments.flag("zero_velocity", zero_velocity):
            request.write(self._of_dofs(request, Dof.vel), 0)
        request.write(items, values)
        self._batch.simulation.mark_changed(request, self._trees)
