"""Reading and writing where things are and how they move."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..common import arguments
from ..common.arguments import Indices
from ..common.validation import brief
from ..engine import queries
from ..engine.tables import Coordinate, Dof, Link
from ..errors import ArgumentError
from ..host.transfer import Items
from ..jit.launch import Kernel
from ..utils import geom
from .base import EntityBase
from .parts import link_ref_frame


def is_at_com(ref: Any) -> bool:
    """Older scripts give the frame by name."""
    name = ref.name if isinstance(ref, link_ref_frame) else ref
    if not isinstance(name, str) or name.lower() not in ("link_origin", "link_com"):
        raise ArgumentError(f"ref={brief(ref)}: give gs.link_ref_frame.link_origin or gs.link_ref_frame.link_COM.")
    return name.lower() == "link_com"


class State(EntityBase):
    def get_qpos(self, qs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n). A free joint has its position in the world and then its quaternion."""
        return self._batch.get(self._batch.select(Coordinate.value, self._qs, "qs_idx_local", qs_idx_local), envs_idx)

    def set_qpos(
        self,
        qpos: Any,
        qs_idx_local: Any = None,
        envs_idx: Any = None,
        *,
        zero_velocity: bool = True,
        skip_forward: bool = False,
    ) -> None:
        """Teleport. Quaternions are normalised, and a diverged environment is revived. Sensors keep their history.

        Link poses are only worked out when they are next needed, so `skip_forward` is never slower or faster.
        """
        chosen = arguments.indices("qs_idx_local", qs_idx_local, self.n_qs)
        values, envs = self._batch.values("qpos", qpos, chosen.shape, envs_idx)
        whole = self._qpos.numpy(envs)
        whole[:, chosen] = values
        self._teleport(self._qpos, self._normalized("qpos", whole), envs, zero_velocity)

    def get_dofs_position(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n), rad or m. A ball, or a free joint's rotation, gives moving-axes XYZ angles."""
        self._batch.require_built()
        chosen, (coordinates, balls) = self._dof_indices(dofs_idx_local) - self._dofs.start, self._dof_coordinates
        if not (chosen[:, None] == balls.ravel()).any():
            return self.get_qpos(coordinates[chosen], envs_idx)
        qpos = self.get_qpos(None, envs_idx)
        positions = qpos[..., coordinates]
        positions[..., balls] = geom.quat_to_xyz(qpos[..., self._quaternions])
        return positions[..., chosen]

    def set_dofs_position(
        self, position: Any, dofs_idx_local: Any = None, envs_idx: Any = None, *, zero_velocity: bool = True
    ) -> None:
        """Teleport, in the coordinates of `get_dofs_position`."""
        chosen = self._dof_indices(dofs_idx_local) - self._dofs.start
        values, envs = self._batch.values("position", position, chosen.shape, envs_idx)
        (coordinates, balls), qpos = self._dof_coordinates, self._qpos.numpy(envs)
        is_turned = np.isin(balls, chosen).any(axis=1)
        turned, quats = balls[is_turned], self._quaternions[is_turned]
        positions = qpos[:, coordinates]
        positions[:, turned] = geom.quat_to_xyz(qpos[:, quats])
        positions[:, chosen] = values
        scalars = np.setdiff1d(chosen, balls)
        qpos[:, coordinates[scalars]], qpos[:, quats] = positions[:, scalars], geom.xyz_to_quat(positions[:, turned])
        self._teleport(self._qpos, qpos, envs, zero_velocity)

    def get_dofs_velocity(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n), rad/s or m/s. A free joint's linear part is in the world frame, its angular part in the body's."""
        return self._batch.get(self._of_dofs(Dof.vel, dofs_idx_local), envs_idx)

    def set_dofs_velocity(
        self, velocity: Any = None, dofs_idx_local: Any = None, envs_idx: Any = None, *, skip_forward: bool = False
    ) -> None:
        """None is zero."""
        items = self._of_dofs(Dof.vel, dofs_idx_local)
        envs = self._batch.set("velocity", 0 if velocity is None else velocity, items, envs_idx)
        self._batch.simulation.mark_changed(envs)

    def zero_all_dofs_velocity(self, envs_idx: Any = None, *, skip_forward: bool = False) -> None:
        self.set_dofs_velocity(None, None, envs_idx)

    def get_dofs_acc(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n): the change in velocity over the last substep, divided by its length."""
        return self._batch.get(self._of_dofs(Dof.acc, dofs_idx_local), envs_idx)

    def get_links_pos(
        self,
        links_idx_local: Any = None,
        envs_idx: Any = None,
        *,
        ref: Any = link_ref_frame.link_origin,
        relative: bool = True,
    ) -> torch.Tensor:
        """([B,] n, 3) m, in the world. `env_spacing` does not change it."""
        return self._query_links(queries.link_positions, links_idx_local, envs_idx, ref)

    def get_links_quat(
        self, links_idx_local: Any = None, envs_idx: Any = None, *, relative: bool = True
    ) -> torch.Tensor:
        """([B,] n, 4), (w, x, y, z)."""
        self._batch.simulation.refresh()
        return self._batch.get(self._of_links(Link.quat, links_idx_local), envs_idx)

    def get_links_vel(
        self, links_idx_local: Any = None, envs_idx: Any = None, *, ref: Any = link_ref_frame.link_origin
    ) -> torch.Tensor:
        """([B,] n, 3) m/s, in the world frame."""
        return self._query_links(queries.link_velocities, links_idx_local, envs_idx, ref)

    def get_links_ang(self, links_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n, 3) rad/s, in the world frame."""
        self._batch.simulation.refresh()
        return self._batch.get(self._of_links(Link.vel, links_idx_local)[:, :3], envs_idx)

    def get_links_acc(self, links_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n, 3) m/s2, of each link's origin, in the world frame. It is zero at rest."""
        return self._query_links(queries.link_accelerations, links_idx_local, envs_idx)

    def get_links_acc_ang(self, links_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n, 3) rad/s2, in the world frame."""
        return self._query_links(queries.link_angular_accelerations, links_idx_local, envs_idx)

    def get_mass_mat(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n_dofs, n_dofs), armature included."""
        shape = self.n_dofs, self.n_dofs
        return self._batch.query(queries.mass_matrices, shape, envs_idx, self._dofs.start, self.n_dofs)

    def _query_links(
        self, kernel: Kernel, links_idx_local: Any, envs_idx: Any, ref: Any = "link_origin"
    ) -> torch.Tensor:
        links = self._link_indices(links_idx_local)
        return self._batch.query(kernel, (len(links), 3), envs_idx, links, len(links), int(is_at_com(ref)))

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

    @property
    def _qpos(self) -> Items:
        return self._batch.select(Coordinate.value, self._qs, "qs_idx_local", None)

    def _normalized(self, name: str, qpos: NDArray[Any]) -> NDArray[Any]:
        qpos[:, self._quaternions] = arguments.unit_quats(name, qpos[:, self._quaternions])
        return qpos

    def _teleport(self, items: Items, values: NDArray[Any], envs: Indices | None, zero_velocity: bool) -> None:
        if arguments.flag("zero_velocity", zero_velocity):
            self._of_dofs(Dof.vel, None).write(0, envs)
        items.write(values, envs)
        self._batch.simulation.mark_changed(envs, self._trees)
