"""Gains, masses and the other figures that may differ between environments."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..common.arguments import Indices
from ..common.validation import brief
from ..engine.tables import Dof, Link, Shift
from ..errors import ArgumentError, UnsupportedError
from ..host.packing.bodies import symmetric_parts
from ..jit import Column
from .base import EntityBase

_MATRIX_OF_PARTS = [[0, 3, 4], [3, 1, 5], [4, 5, 2]]


class Parameters(EntityBase):
    """A getter has an environment axis if it is given `envs_idx`, or if the scene was built with `batch_dofs_info` or
    `batch_links_info`. Otherwise it gives the one value that all environments share, or raises if they differ."""

    def set_dofs_kp(self, kp: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """N m/rad or N/m."""
        self._set_dofs(Dof.kp, "kp", kp, dofs_idx_local, envs_idx)

    def get_dofs_kp(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        return self._get_dofs(Dof.kp, "kp", dofs_idx_local, envs_idx)

    def set_dofs_kv(self, kv: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """N m s/rad or N s/m."""
        self._set_dofs(Dof.kv, "kv", kv, dofs_idx_local, envs_idx)

    def get_dofs_kv(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        return self._get_dofs(Dof.kv, "kv", dofs_idx_local, envs_idx)

    def set_dofs_armature(self, armature: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """The motor's reflected inertia, kg m2 or kg."""
        self._set_dofs(Dof.armature, "armature", armature, dofs_idx_local, envs_idx)

    def get_dofs_armature(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        return self._get_dofs(Dof.armature, "armature", dofs_idx_local, envs_idx)

    def set_dofs_damping(self, damping: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """N m s/rad or N s/m."""
        self._set_dofs(Dof.damping, "damping", damping, dofs_idx_local, envs_idx)

    def get_dofs_damping(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        return self._get_dofs(Dof.damping, "damping", dofs_idx_local, envs_idx)

    def set_dofs_frictionloss(self, frictionloss: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """Dry friction in the joint, N m or N."""
        self._set_dofs(Dof.frictionloss, "frictionloss", frictionloss, dofs_idx_local, envs_idx)

    def get_dofs_frictionloss(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        return self._get_dofs(Dof.frictionloss, "frictionloss", dofs_idx_local, envs_idx)

    def set_dofs_stiffness(self, stiffness: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """The joint's spring, N m/rad or N/m. Balls have none."""
        values, envs = self._batch.values("stiffness", stiffness, self._dof_shape(dofs_idx_local), envs_idx, least=0)
        self._refuse_on_balls("stiffness", values > 0, dofs_idx_local)
        self._of_dofs(Dof.stiffness, dofs_idx_local).write(values, envs)

    def get_dofs_stiffness(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        return self._get_dofs(Dof.stiffness, "stiffness", dofs_idx_local, envs_idx)

    def set_dofs_force_range(self, lower: Any, upper: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """The least and the greatest effort of each drive, N m or N. They may be infinite."""
        bounds, envs = self._range(lower, upper, dofs_idx_local, envs_idx)
        for column, bound in zip((Dof.min_effort, Dof.max_effort), bounds):
            self._of_dofs(column, dofs_idx_local).write(bound, envs)

    def get_dofs_force_range(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> tuple[torch.Tensor, ...]:
        columns = Dof.min_effort, Dof.max_effort
        return tuple(self._get_dofs(column, "The force range", dofs_idx_local, envs_idx) for column in columns)

    def set_dofs_limit(self, lower: Any, upper: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """rad or m; they may be infinite. Balls have none."""
        bounds, envs = self._range(lower, upper, dofs_idx_local, envs_idx)
        self._refuse_on_balls("a limit", np.isfinite(bounds[0]) | np.isfinite(bounds[1]), dofs_idx_local)
        for column, bound in zip((Dof.lower, Dof.upper), bounds):
            self._of_dofs(column, dofs_idx_local).write(bound, envs)

    def get_dofs_limit(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> tuple[torch.Tensor, ...]:
        return tuple(self._get_dofs(column, "The limit", dofs_idx_local, envs_idx) for column in (Dof.lower, Dof.upper))

    def set_links_mass(self, mass: Any, links_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n) kg. The inertia stays as it is."""
        masses, envs = self._batch.values("mass", mass, self._link_indices(links_idx_local).shape, envs_idx, least=0)
        self._write_masses("mass", masses, links_idx_local, envs)

    def get_links_mass(self, links_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        return self._get_links(Link.mass, "The mass", links_idx_local, envs_idx)

    def set_links_COM(self, com: Any, links_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n, 3) m: each centre of mass, in its link's frame."""
        envs = self._batch.set("com", com, self._of_links(Link.local_com, links_idx_local), envs_idx)
        self._of_links(Shift.com, links_idx_local).write(0, envs)

    def get_links_COM(self, links_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        return self._get_links(Link.local_com, "The centre of mass", links_idx_local, envs_idx)

    def set_links_inertia(self, inertia: Any, links_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n, 3, 3) kg m2, about the centre of mass and in the link's axes."""
        items = self._of_links(Link.local_inertia, links_idx_local)
        matrices, envs = self._batch.values("inertia", inertia, (items.shape[0], 3, 3), envs_idx)
        small, middle, large = np.moveaxis(np.linalg.eigvalsh(matrices.astype(float)), -1, 0)
        is_symmetric = abs(matrices - matrices.swapaxes(-1, -2)).max(axis=(-1, -2)) <= 1e-5 * large
        may_vanish = (large == 0) & ~self._has_mass(links_idx_local)
        if not (is_symmetric & ((small > 0) | may_vanish) & (small + middle >= large * (1 - 1e-4))).all():
            raise ArgumentError(
                "inertia is not that of a real body: it must be symmetric, with principal moments that are positive, "
                "none above the sum of the other two."
            )
        items.write(symmetric_parts(matrices), envs)

    def get_links_inertia(self, links_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        return self._get_links(Link.local_inertia, "The inertia", links_idx_local, envs_idx)[
            ..., torch.tensor(_MATRIX_OF_PARTS)
        ]

    def get_mass(self, envs_idx: Any = None) -> torch.Tensor:
        """The total, kg."""
        return self.get_links_mass(None, envs_idx).sum(-1)

    def set_mass(self, mass: Any, envs_idx: Any = None) -> None:
        """Scale every link's mass and inertia to this total, kg."""
        self._rescale_links(mass, None, envs_idx)

    def set_mass_shift(self, mass_shift: Any, links_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n) kg, added to each mass in place of the last shift."""
        masses, shifts = (self._of_links(column, links_idx_local) for column in (Link.mass, Shift.mass))
        shift, envs = self._batch.values("mass_shift", mass_shift, shifts.shape, envs_idx)
        self._write_masses("mass_shift", masses.numpy(envs) - shifts.numpy(envs) + shift, links_idx_local, envs)
        shifts.write(shift, envs)

    def set_COM_shift(self, com_shift: Any, links_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n, 3) m, added to each centre of mass in place of the last shift."""
        centers, shifts = (self._of_links(column, links_idx_local) for column in (Link.local_com, Shift.com))
        shift, envs = self._batch.values("com_shift", com_shift, shifts.shape, envs_idx)
        centers.write(centers.numpy(envs) - shifts.numpy(envs) + shift, envs)
        shifts.write(shift, envs)

    get_links_inertial_mass, set_links_inertial_mass = get_links_mass, set_links_mass

    def _set_dofs(self, column: Column[Any], name: str, value: Any, dofs_idx_local: Any, envs_idx: Any) -> None:
        self._batch.set(name, value, self._of_dofs(column, dofs_idx_local), envs_idx, least=0)

    def _get_dofs(self, column: Column[Any], name: str, dofs_idx_local: Any, envs_idx: Any) -> torch.Tensor:
        return self._batch.get_parameter(name, self._of_dofs(column, dofs_idx_local), envs_idx, "batch_dofs_info")

    def _get_links(self, column: Column[Any], name: str, links_idx_local: Any, envs_idx: Any) -> torch.Tensor:
        return self._batch.get_parameter(name, self._of_links(column, links_idx_local), envs_idx, "batch_links_info")

    def _dof_shape(self, dofs_idx_local: Any) -> tuple[int, ...]:
        return self._dof_indices(dofs_idx_local).shape

    def _range(
        self, lower: Any, upper: Any, dofs_idx_local: Any, envs_idx: Any
    ) -> tuple[list[NDArray[Any]], Indices | None]:
        shape = self._dof_shape(dofs_idx_local)
        low, envs = self._batch.values("lower", lower, shape, envs_idx, allow_infinite=True)
        high, _ = self._batch.values("upper", upper, shape, envs_idx, allow_infinite=True)
        if ((low > high) | (low == np.inf) | (high == -np.inf)).any():
            raise ArgumentError(
                f"lower={brief(lower)} and upper={brief(upper)} leave no range; lower must not exceed upper."
            )
        return [low, high], envs

    def _refuse_on_balls(self, what: str, is_set: NDArray[np.bool_], dofs_idx_local: Any) -> None:
        is_ball = [self._assembly.dofs[dof].ball_axis >= 0 for dof in self._dof_indices(dofs_idx_local)]
        if (is_set & np.array(is_ball, bool)).any():
            raise UnsupportedError(f"A ball or a free joint's rotation cannot have {what}; leave those dofs out.")

    def _has_mass(self, links_idx_local: Any) -> NDArray[np.bool_]:
        return np.array(
            [self._assembly.links[k].record.inertial.mass > 0 for k in self._link_indices(links_idx_local)], bool
        )

    def _write_masses(self, name: str, masses: NDArray[Any], links_idx_local: Any, envs: Indices | None) -> None:
        if ((masses < 0) | ((masses == 0) & self._has_mass(links_idx_local))).any():
            raise ArgumentError(f"{name} leaves a link with {masses.min():g} kg; a link with mass must keep some.")
        self._of_links(Link.mass, links_idx_local).write(masses, envs)
        self._of_links(Shift.mass, links_idx_local).write(0, envs)

    def _rescale_links(self, mass: Any, links_idx_local: Any, envs_idx: Any) -> None:
        total, envs = self._batch.values("mass", mass, (1,), envs_idx, least=0)
        masses, inertias = (self._of_links(column, links_idx_local) for column in (Link.mass, Link.local_inertia))
        present = masses.numpy(envs)
        if not present.sum(axis=1).all():
            raise ArgumentError("There is no mass here to scale; use set_links_mass and set_links_inertia.")
        factor = total / present.sum(axis=1, keepdims=True)
        self._write_masses("mass", present * factor, links_idx_local, envs)
        inertias.write(inertias.numpy(envs) * factor[..., None], envs)
