"""An entity's energies and inverse weights."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch

from ..common.arrays import as_torch, cast
from ..engine import queries
from ..engine.tables import Coordinate, Dof, Link, Tree
from ..host.request import Request
from ..jit import Column
from ..utils import geom
from .state import State


class Mechanics(State):
    def get_kinetic_energy(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,]) J, of its links and armatures."""
        return self._energies(envs_idx)[..., 0]

    def get_potential_energy(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,]) J: that of its joints' and tendons' springs, plus the gravitational energy of the links that can move,
        which is zero at the world's origin. Gravity compensation and the energy stored in contacts do not count."""
        energy, qpos = self._energies(envs_idx)[..., 1], self.get_qpos(None, envs_idx)
        for coupling in self._assembly.couplings:
            if coupling.record.stiffness and coupling.joints[0].first_q in self._qs:
                length = sum(
                    factor * (qpos[..., joint.first_q - self._qs.start] - joint.record.reference) ** power
                    for joint, (_, factors) in zip(coupling.joints, coupling.record.terms)
                    for power, factor in enumerate(factors, 1)
                )
                energy = energy + coupling.record.stiffness / 2 * (length - coupling.record.spring_rest) ** 2
        return energy

    def get_total_energy(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,]) J: the sum of the kinetic and the potential energy."""
        return self.get_kinetic_energy(envs_idx) + self.get_potential_energy(envs_idx)

    def get_dofs_invweight(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n) 1/kg or 1/(kg m2): each dof's acceleration under a unit effort of its own, in the initial pose.

        The three dofs of a ball, and each half of a free joint, share their mean. The solver makes no use of it. It has
        an environment axis where `get_dofs_kp` has one.
        """
        request = self._batch.reading(envs_idx)
        chosen = request.put(self._local_dofs(request, dofs_idx_local))
        with self._in_initial_pose():
            inverse_mass, dofs = self._inverse_mass(request)
        groups = np.array([(d.joint.first_dof, d.axis // 3) for d in self._assembly.dofs[dofs.start : dofs.stop]], int)
        is_together = (groups.reshape(-1, 1, 2) == groups.reshape(-1, 2)).all(-1)
        means = inverse_mass.diagonal(dim1=1, dim2=2) @ _tensor(request, is_together / is_together.sum(0))
        return self._as_weights(request, means[:, chosen + (self._dofs.start - dofs.start)], "batch_dofs_info")

    def get_links_invweight(self, links_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n, 2) 1/kg and 1/(kg m2): the acceleration of each link's centre of mass under a unit force there, and
        its angular acceleration under a unit torque, as means over the axes. Otherwise as `get_dofs_invweight`."""
        request, simulation = self._batch.reading(envs_idx), self._batch.simulation
        chosen = request.put(self._link_indices(request, links_idx_local) - self._links.start)

        def read(column: Column[Any], records: range) -> torch.Tensor:
            return as_torch(request.read(simulation.items(column)[records.start : records.stop])).double()

        with self._in_initial_pose():
            inverse_mass, dofs = self._inverse_mass(request)
            spin, slide = read(Dof.axis, dofs).split(3, dim=-1)
            centers = geom.transform_by_trans_quat(
                *(read(c, self._links) for c in (Link.local_com, Link.pos, Link.quat))
            )
        weights = inverse_mass.new_zeros((len(inverse_mass), self.n_links, 2))
        for k, link in enumerate(self._links):
            moves = _tensor(request, np.isin(dofs, self._assembly.chain(link)))[:, None]
            for part, jacobian in enumerate((slide + torch.linalg.cross(spin, centers[:, k, None]), spin)):
                weights[:, k, part] = (jacobian * moves * (inverse_mass @ (jacobian * moves))).sum((1, 2)) / 3
        return self._as_weights(request, weights[:, chosen], "batch_links_info")

    def _as_weights(self, request: Request, weights: torch.Tensor, flag: str) -> torch.Tensor:
        return self._batch.as_parameter(request, "invweight", request.put(cast(weights, request.dtype)), flag)

    def _energies(self, envs_idx: Any) -> torch.Tensor:
        request, spans = self._batch.reading(envs_idx), (self._links, self._dofs)
        bounds = (bound for span in spans for bound in (span.start, span.stop))
        return request.result(self._batch.query(request, queries.energies, (2,), *bounds))

    def _inverse_mass(self, request: Request) -> tuple[torch.Tensor, range]:
        """The inverse mass matrix of its whole trees, which an attached entity shares, and their dofs."""
        assembly = self._assembly
        own = [k for k, dof in enumerate(assembly.dofs) if assembly.links[dof.joint.link].tree in self._trees]
        dofs = range(own[0], own[-1] + 1) if own else range(self._dofs.start, self._dofs.start)
        mass = self._batch.query(request, queries.mass_matrices, (len(dofs), len(dofs)), dofs.start, len(dofs))
        return torch.linalg.inv_ex(as_torch(mass).double()).inverse, dofs

    def _in_initial_pose(self) -> AbstractContextManager[None]:
        """The same in every environment, so that equal masses give equal bits."""
        qpos, mounts = self._batch.simulation.items(Coordinate.value), self._batch.simulation.items(Tree.mount_quat)
        return self._in_trial_pose(self._batch.writing(), (qpos, np.array(self._assembly.qpos)), (mounts, (1, 0, 0, 0)))


def _tensor(request: Request, values: Any) -> torch.Tensor:
    return as_torch(request.put(np.asarray(values, float)))
