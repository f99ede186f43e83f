"""Driving an entity through the actuators of its MJCF file."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..engine import queries
from ..engine.tables import ControlMode, World
from ..errors import ArgumentError
from ..host.request import Request
from .base import EntityBase


class Actuators(EntityBase):
    @property
    def n_actuators(self) -> int:
        return len(self._actuators)

    def control_actuators(self, ctrl: Any, actuators_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n): MuJoCo's `ctrl`, in the order of `actuators`. It persists until the next command.

        The dofs that these actuators drive follow them from now on, until a `control_dofs_*` call commands those dofs.
        """
        request, simulation = self._batch.writing(envs_idx), self._batch.simulation
        self._require_actuators()
        column, n_dofs = self._command_column(), len(self._assembly.dofs)
        records = range(n_dofs + self._actuators.start, n_dofs + self._actuators.stop)
        items = self._batch.select(request, column, records, "actuators_idx_local", actuators_idx_local)
        targets = {1: request.values("ctrl", ctrl, items.shape[:1])}
        simulation.switch_on(World.has_actuation)
        if not simulation.command(request, items, ControlMode.ACTUATED, targets):
            commands, chosen = self._of_dofs(request, column), self._chosen(request, actuators_idx_local)
            is_driven = request.put(self._incidence)[chosen].any(0)[:, None]
            actuated = request.put(np.array([ControlMode.ACTUATED, 0, 0], request.dtype))
            request.write(commands, request.xp.where(is_driven, actuated, request.read(commands)))
            if not request.is_on_device(actuators_idx_local):
                local = request.indices("actuators_idx_local", actuators_idx_local, self.n_actuators)
                simulation.drive_use.note_command((local + self._actuators.start).tolist())

    def get_actuators_force(self, actuators_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n): each actuator's force in the present state, as MuJoCo's `actuator_force`: clamped to its own force
        range, and before its gear, so N m or N at a gear of 1. It is applied only to dofs that are under
        `control_actuators`."""
        request = self._batch.reading(envs_idx)
        self._require_actuators()
        chosen = self._chosen(request, actuators_idx_local) + self._actuators.start
        forces = self._batch.query(request, queries.actuator_forces, (len(self._assembly.actuators),))
        return request.result(forces[:, chosen])

    @cached_property
    def _incidence(self) -> NDArray[np.bool_]:
        """(actuators, dofs): which drives which."""
        return np.array([np.isin(self._dofs, self._assembly.actuators[k].dofs) for k in self._actuators])

    def _chosen(self, request: Request, actuators_idx_local: Any) -> Any:
        return request.put(request.indices("actuators_idx_local", actuators_idx_local, self.n_actuators))

    def _require_actuators(self) -> None:
        if not self._actuators:
            raise ArgumentError("The entity has no actuators, which only an MJCF file gives; use control_dofs_force.")
