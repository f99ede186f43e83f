"""Commands to dofs, and external forces on links."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import torch

from ..common import arguments
from ..common.arrays import cast, cross, namespace
from ..engine import queries
from ..engine.queries import Reference
from ..engine.tables import ControlMode, Dof, Link
from ..utils import geom
from .parts import link_ref_frame
from .state import State, frame_of

_PARTS = {"force": 1, "position": 1, "velocity": 2}  # of a `Command`


class Control(State):
    """A command persists until the next. The effort is always kept within the dof's force range."""

    def control_dofs_force(self, force: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n) N m or N, positive along each dof. On a free joint, force is in the world frame and torque in the
        body's."""
        self._command(ControlMode.FORCE, dofs_idx_local, envs_idx, force=force)

    def control_dofs_position(self, position: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n) rad or m: the targets of PD control. Effort = kp (position - q) - kv v."""
        self._command(ControlMode.POSITION, dofs_idx_local, envs_idx, position=position)

    def control_dofs_velocity(self, velocity: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n) rad/s or m/s: target velocities. Effort = kv (velocity - v)."""
        self._command(ControlMode.VELOCITY, dofs_idx_local, envs_idx, velocity=velocity)

    def control_dofs_position_velocity(
        self, position: Any, velocity: Any, dofs_idx_local: Any = None, envs_idx: Any = None
    ) -> None:
        """Each is ([B,] n): rad or m, and rad/s or m/s. Effort = kp (position - q) + kv (velocity - v)."""
        self._command(ControlMode.POSITION, dofs_idx_local, envs_idx, position=position, velocity=velocity)

    def set_control_delay(self, seconds: Any, envs_idx: Any = None) -> None:
        """Commands take effect this much later, rounded to substeps. One number, or one for each environment."""
        request, simulation = self._batch.writing(envs_idx), self._batch.simulation
        delay = cast(request.values("seconds", seconds, (1,), least=0), np.float64)
        h, room, xp = simulation.sim.dt / simulation.sim.substeps, simulation.rigid.max_control_delay, namespace(delay)
        substeps = xp.round(xp.round(delay / h, decimals=4))
        complaint = f"exceeds RigidOptions.max_control_delay={room:g}; build with at least that."
        request.refuse(substeps > math.ceil(room / h - 1e-4), complaint, seconds=seconds)
        request.write(self._of_dofs(request, Dof.command_delay), substeps)

    def get_dofs_control_force(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n) N m or N, positive along each dof: the effort that the active command gives in the present state."""
        request = self._batch.reading(envs_idx)
        dofs = request.put(self._local_dofs(request, dofs_idx_local) + self._dofs.start)
        return request.result(self._batch.query(request, queries.control_efforts, (len(self._assembly.dofs),))[:, dofs])

    def get_dofs_force(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n) N m or N: the net generalised force, constraints included, as the mass matrix times the
        accelerations. Those of a parent or an attached entity count too. It is zero at rest."""
        request, coupled = self._batch.reading(envs_idx), self._coupled_dofs
        dofs = request.put(self._local_dofs(request, dofs_idx_local)) + (self._dofs.start - coupled.start)
        mass = self._batch.query(request, queries.mass_matrices, (len(coupled),) * 2, coupled.start, len(coupled))
        acc = request.read(self._batch.select(request, Dof.acc, coupled, "dofs_idx_local", None))
        # In doubles, which a script's autocast and TF32 settings leave alone.
        net = request.result(mass).double() @ request.result(acc).double()[..., None]
        return cast(net[..., dofs, 0], request.dtype)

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
        """Apply a force and a torque to links, for the next step only. Calls add up.

        Args:
            force, torque: ([B,] n, 3), N and N m, in the world's axes unless `local` is set.
            pos: Where the force acts, m: a point in the world, or with `local` an offset from `ref`. None is `ref`.
            ref: The link's origin, its centre of mass, or that of its whole tree.
            local: The three vectors are in the link's axes, not the world's. With `root_COM` they stay the world's.
        """
        request, simulation = self._batch.writing(envs_idx), self._batch.simulation
        links, xp = request.put(self._link_indices(request, links_idx_local)), request.xp
        given = {"force": force, "torque": torque, "pos": pos}
        linear, angular, point = (
            cast(request.put(request.values(name, 0 if value is None else value, (len(links), 3))), np.float64)
            for name, value in given.items()
        )
        simulation.refresh()
        quats, local_com = (
            cast(request.read(simulation.items(c)[links]), np.float64) for c in (Link.quat, Link.local_com)
        )
        to_com = geom.transform_by_quat(local_com, quats)
        frame, is_local = frame_of(ref), arguments.flag("local", local)
        arm = -to_com if frame is Reference.ORIGIN else 0 * to_com

        def position_of(point: Reference) -> Any:
            return self._batch.query(request, queries.link_positions, (len(links), 3), links, len(links), int(point))

        if frame is Reference.ROOT_COM:
            arm += position_of(frame) - position_of(Reference.COM)
        if is_local:
            if frame is not Reference.ROOT_COM:
                linear, angular, point = (geom.transform_by_quat(vector, quats) for vector in (linear, angular, point))
            arm += point
        elif pos is not None:
            arm = point - position_of(Reference.COM)
        wrenches = xp.concatenate([angular + cross(arm, linear), xp.broadcast_to(linear, arm.shape)], -1)
        totals = cast(links[:, None] == links, np.float64) @ wrenches  # of a link that is listed more than once
        simulation.push(request, links, request.computed("The wrench", totals))

    @cached_property
    def _coupled_dofs(self) -> range:
        """Its own, and those of the entities that share a tree with it. Ask only after `build`."""
        links = self._assembly.links
        trees = {links[link].tree for link in self._links}
        dofs = [k for k, dof in enumerate(self._assembly.dofs) if links[dof.joint.link].tree in trees]
        return range(dofs[0], dofs[-1] + 1) if dofs else self._dofs

    def _command(self, mode: ControlMode, dofs_idx_local: Any, envs_idx: Any, **targets: Any) -> None:
        request, simulation = self._batch.writing(envs_idx), self._batch.simulation
        items = self._of_dofs(request, self._command_column(), dofs_idx_local)
        checked = {_PARTS[name]: request.one_each(name, value, items.shape[0]) for name, value in targets.items()}
        simulation.command(request, items, mode, checked)
