"""Commands to dofs, and pushes on links."""

from typing import Any

import numpy as np
import torch

from ..common import arguments
from ..engine import queries
from ..engine.tables import Commanded, ControlMode, Dof, Link, Queued
from ..errors import ArgumentError
from ..utils import geom
from .parts import link_ref_frame
from .state import State, is_at_com

_PARTS = {"force": 1, "position": 1, "velocity": 2}  # of a `Command`


class Control(State):
    """A command persists until the next. The effort is always kept within the dof's force range."""

    def control_dofs_force(self, force: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """N m or N. On a free joint, force is in the world frame and torque in the body's."""
        self._command(ControlMode.FORCE, dofs_idx_local, envs_idx, force=force)

    def control_dofs_position(self, position: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """Effort = kp (position - q) - kv v."""
        self._command(ControlMode.POSITION, dofs_idx_local, envs_idx, position=position)

    def control_dofs_velocity(self, velocity: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """Effort = kv (velocity - v)."""
        self._command(ControlMode.VELOCITY, dofs_idx_local, envs_idx, velocity=velocity)

    def control_dofs_position_velocity(
        self, position: Any, velocity: Any, dofs_idx_local: Any = None, envs_idx: Any = None
    ) -> None:
        """Effort = kp (position - q) + kv (velocity - v)."""
        self._command(ControlMode.POSITION, dofs_idx_local, envs_idx, position=position, velocity=velocity)

    def set_control_delay(self, seconds: Any, envs_idx: Any = None) -> None:
        """Commands take effect this much later, rounded to substeps. One number, or one for each environment."""
        delay, envs = self._batch.values("seconds", seconds, (1,), envs_idx, least=0)
        sim, room = self._batch.simulation.sim, self._batch.simulation.rigid.max_control_delay
        substeps = np.round(np.round(delay.astype(float) / (sim.dt / sim.substeps), 4))
        if substeps.max(initial=0) > np.ceil(room / (sim.dt / sim.substeps) - 1e-4):
            raise ArgumentError(
                f"seconds={delay.max():g} exceeds RigidOptions.max_control_delay={room:g}; build with at least that."
            )
        self._of_dofs(Dof.command_delay, None).write(substeps, envs)

    def get_dofs_control_force(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n), N m or N: what the command in force asks for in the present state."""
        dofs = self._dof_indices(dofs_idx_local)
        return self._batch.query(queries.control_efforts, (len(self._assembly.dofs),), envs_idx)[..., dofs]

    def get_dofs_force(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n): the net generalised force, constraints included, which is zero at rest."""
        net = self.get_mass_mat(envs_idx) @ self.get_dofs_acc(None, envs_idx)[..., None]
        return net[..., self._dof_indices(dofs_idx_local) - self._dofs.start, 0]

    def apply_links_external_wrench(
        self,
        force: Any = None,
        torque: Any = None,
        links_idx_local: Any = None,
        envs_idx: Any = None,
        *,
        pos: Any = None,
        ref: Any = link_ref_frame.link_origin,
        local: bool = False,
    ) -> None:
        """Push on links for the next step only. Calls add up.

        Args:
            force, torque: ([B,] n, 3), N and N m.
            pos: Where the force acts: a point in the world, or with `local` an offset from `ref`. None is `ref`.
            ref: The link's origin or its centre of mass.
            local: The three vectors are in the link's axes, not the world's.
        """
        links, simulation = self._link_indices(links_idx_local), self._batch.simulation
        given = {"force": force, "torque": torque, "pos": pos}
        (push, envs), (twist, _), (point, _) = (
            self._batch.values(name, 0 if value is None else value, (len(links), 3), envs_idx)
            for name, value in given.items()
        )
        simulation.refresh()
        quats = simulation.items(Link.quat)[links].numpy(envs)
        to_com = geom.transform_by_quat(simulation.items(Link.local_com)[links].numpy(envs), quats)
        arm = 0 * to_com if is_at_com(ref) else -to_com
        if arguments.flag("local", local):
            push, twist, point = (geom.transform_by_quat(vector, quats) for vector in (push, twist, point))
            arm += point
        elif pos is not None:
            arm = point - self.get_links_pos(links_idx_local, envs_idx, ref="link_com").numpy(force=True)
        wrenches = np.concatenate(np.broadcast_arrays(twist + np.cross(arm, push), push), axis=-1)
        distinct, places = np.unique(links, return_inverse=True)
        totals = np.eye(len(distinct))[:, places] @ wrenches
        simulation.push(distinct, arguments.numbers("The wrench", totals, self._batch.dtype), envs)

    def _command(self, mode: ControlMode, dofs_idx_local: Any, envs_idx: Any, **targets: Any) -> None:
        batch, simulation = self._batch, self._batch.simulation
        items = self._of_dofs(
            Queued.command if simulation.rigid.max_control_delay else Commanded.command, dofs_idx_local
        )
        checked = {
            _PARTS[name]: batch.values(name, value, items.shape[:1], envs_idx)[0] for name, value in targets.items()
        }
        simulation.command(items, mode, checked, batch.envs(envs_idx))
