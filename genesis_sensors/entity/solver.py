"""`scene.rigid_solver`: the solver's health, and the entities' calls with scene-wide indices."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from ..engine.tables import Env
from ..errors import GenesisException
from ..host.batch import Batch
from ..model.assembly import Assembly
from .contacts import Contacts
from .control import Control
from .parameters import Parameters


class _Everything(Control, Parameters, Contacts):
    def __init__(self, batch: Batch, assembly: Assembly) -> None:
        self._batch, self._assembly = batch, assembly
        self._links, _, self._dofs, self._qs, self._geoms, self._trees = map(range, assembly.sizes)


class RigidSolver:
    """Besides its own calls it has those of an entity, over the whole scene: `get_links_pos(links_idx=...)`,
    `set_dofs_kp(kp, dofs_idx=...)` and the like."""

    def __init__(self, batch: Batch, assembly: Assembly) -> None:
        self._batch, self._assembly = batch, assembly

    @property
    def n_envs(self) -> int:
        return self._batch.n_envs

    def get_residual(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,]) N: the largest change in a force during the last sweep. Far under the forces means converged."""
        return self._batch.get(self._batch.simulation.items(Env.residual)[0], envs_idx)

    def get_error_envs_mask(self) -> torch.Tensor:
        """([B,]) bool: the environments that have diverged. They are frozen until `reset` or `set_qpos`."""
        return self._batch.get(self._batch.simulation.items(Env.is_frozen)[0], None) != 0

    def check_constraint_capacity(self) -> None:
        """Raise if any environment has ever had more contacts than there is room for."""
        if advice := self._batch.simulation.overflow_advice():
            raise GenesisException(advice)

    def get_gravity(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 3) m/s2."""
        return self._batch.get(self._batch.simulation.items(Env.gravity)[0], envs_idx)

    def set_gravity(self, gravity: Any, envs_idx: Any = None) -> None:
        self._batch.set("gravity", gravity, self._batch.simulation.items(Env.gravity)[0], envs_idx)

    def apply_links_external_force(self, force: Any, links_idx: Any = None, envs_idx: Any = None, **frame: Any) -> None:
        """An older form of `apply_links_external_wrench`."""
        self.apply_links_external_wrench(force, None, links_idx, envs_idx, **frame)

    def apply_links_external_torque(
        self, torque: Any, links_idx: Any = None, envs_idx: Any = None, **frame: Any
    ) -> None:
        """An older form of `apply_links_external_wrench`."""
        self.apply_links_external_wrench(None, torque, links_idx, envs_idx, **frame)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(_Everything, name):
            raise AttributeError(f"RigidSolver has no attribute {name!r}")
        attribute = getattr(_Everything(self._batch, self._assembly), name)
        return _with_scene_wide_names(attribute) if callable(attribute) else attribute


def _with_scene_wide_names(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def renamed(*args: Any, **options: Any) -> Any:
        local = {name: name + "_local" for name in ("links_idx", "dofs_idx", "qs_idx")}
        return method(*args, **{local.get(name, name): value for name, value in options.items()})

    return renamed
