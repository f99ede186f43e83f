"""The environment axis: how entities and sensors select environments, and reach the simulation once it is built."""

import itertools
import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..common import arguments
from ..common.arguments import Indices
from ..common.validation import brief
from ..errors import ArgumentError, CallOrderError
from ..jit import Column
from ..jit.launch import Kernel
from .simulation import Simulation
from .transfer import Items

_serial_numbers = itertools.count(1)


class Batch:
    """With `n_envs` = 0 there is one environment, and no tensor has an axis for it."""

    def __init__(self) -> None:
        self.n_envs, self.serial = 0, next(_serial_numbers)
        self.is_destroyed = False
        self._simulation: Simulation | None = None
        self._selections: dict[Any, Items] = {}

    def start(self, simulation: Simulation, n_envs: int) -> None:
        self._simulation, self.n_envs = simulation, n_envs
        self.dtype = np.dtype(f"f{simulation.arena.layout.precision // 8}")

    def stop(self) -> None:
        self._simulation = None
        self._selections.clear()

    def destroy(self) -> None:
        self.stop()
        self.is_destroyed = True

    @property
    def is_built(self) -> bool:
        return self._simulation is not None

    @property
    def simulation(self) -> Simulation:
        if self._simulation is None:
            raise CallOrderError("This scene was destroyed." if self.is_destroyed else "Call scene.build() first.")
        return self._simulation

    def require_built(self) -> None:
        _ = self.simulation

    def require_unbuilt(self, call: str) -> None:
        if self.is_built or self.is_destroyed:
            raise CallOrderError(f"{call} must come before scene.build(); make a new Scene to change what is in it.")

    def envs(self, envs_idx: Any) -> Indices | None:
        """None stands for all."""
        self.require_built()
        if envs_idx is None:
            return None
        if not self.n_envs:
            raise ArgumentError(f"envs_idx={brief(envs_idx)}, but the scene was built with n_envs=0; leave it out.")
        return arguments.indices("envs_idx", envs_idx, self.n_envs)

    def select(self, column: Column[Any], rows: range, name: str, selection: Any) -> Items:
        """The user's selection of an entity's rows. Loops repeat their selections, so they are remembered."""
        simulation = self.simulation
        key = column, rows, _fingerprint(selection)
        items = self._selections.get(key)
        if items is None:
            items = simulation.items(column)[rows.start + arguments.indices(name, selection, len(rows))]
            if key[2] is not NotImplemented and len(self._selections) < 1000:
                self._selections[key] = items
        return items

    def get(self, items: Items, envs_idx: Any) -> torch.Tensor:
        return items.read(self.envs(envs_idx), squeeze=not self.n_envs)

    def query(self, kernel: Kernel, shape: tuple[int, ...], envs_idx: Any, *inputs: Any) -> torch.Tensor:
        """Run a kernel that fills (environments, *shape), starting from zeros."""
        envs, arena = self.envs(envs_idx), self.simulation.arena
        self.simulation.refresh()
        out = arena.new_array((arena.n_envs, *shape), zeroed=True)
        kernel(arena, out, *inputs)
        return self.hand_over(out if envs is None else out[envs])

    def hand_over(self, rows: Any) -> torch.Tensor:
        """A new (environments, ...) array as the user's tensor."""
        return torch.as_tensor(rows if self.n_envs else rows[0], device=self.simulation.arena.layout.device)

    def get_parameter(self, name: str, items: Items, envs_idx: Any, flag: str) -> torch.Tensor:
        """With an environment axis only if the option `flag` or `envs_idx` asks for one."""
        values = self.get(items, envs_idx)
        if not self.n_envs or envs_idx is not None or getattr(self.simulation.rigid, flag):
            return values
        if not (values == values[0]).all():
            raise ArgumentError(f"{name} differs between environments; give envs_idx, or build with {flag}=True.")
        return values[0].clone()

    def values(
        self,
        name: str,
        value: Any,
        shape: tuple[int, ...],
        envs_idx: Any,
        *,
        least: float = -math.inf,
        allow_infinite: bool = False,
    ) -> tuple[NDArray[Any], Indices | None]:
        """Check a setter's argument. Returns it as `shape` or (environments, *shape), and the environments."""
        envs = self.envs(envs_idx)
        array = arguments.numbers(name, value, self.dtype, least=least, allow_infinite=allow_infinite)
        n_rows = self.n_envs if envs is None else len(envs)
        if array.shape == shape or (self.n_envs and array.shape == (n_rows, *shape)):
            return array, envs
        if self.n_envs and array.shape == (self.n_envs, *shape) and arguments.is_mask(envs_idx):
            return array[envs], envs
        if shape == (1,) and self.n_envs and array.shape == (n_rows,):
            return array[:, None], envs
        full_shape = (n_rows if self.n_envs else 1, *shape) if array.ndim > len(shape) else shape
        try:
            return np.broadcast_to(array, full_shape), envs
        except ValueError:
            wanted = f"{shape} or {(n_rows, *shape)}" if self.n_envs else f"{shape}"
            raise ArgumentError(f"{name} has shape {array.shape}; give {wanted}, or one number.") from None

    def set(self, name: str, value: Any, items: Items, envs_idx: Any, *, least: float = -math.inf) -> Indices | None:
        array, envs = self.values(name, value, items.shape, envs_idx, least=least)
        items.write(array, envs)
        return envs


def _fingerprint(selection: Any) -> Any:
    """Something hashable that stands for a selection, or NotImplemented."""
    if selection is None or type(selection) in (int, range):
        return selection
    if isinstance(selection, slice):
        return repr(selection)
    if isinstance(selection, torch.Tensor | np.ndarray):
        selection = selection.tolist()
    if isinstance(selection, list | tuple) and set(map(type, selection)) <= {int}:
        return tuple(selection)
    return NotImplemented
