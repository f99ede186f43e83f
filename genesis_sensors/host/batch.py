"""The environment axis: how entities and sensors select environments, and reach the simulation once it is built."""

import itertools
from typing import Any

import numpy as np
import torch

from ..common.arrays import Array, copy
from ..errors import CallOrderError, UnsupportedError
from ..jit import Column
from ..jit.launch import Kernel
from ..jit.taichi_ir import Kind
from .request import Request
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
        self._for_all: Request | None = None  # where errors come at once, it has no state, and so can be shared

    def __getstate__(self) -> dict[str, Any]:
        """A scene, and each of its entities, sensors and bindings, holds the batch, so this speaks for them all."""
        if self.is_built or self.is_destroyed:
            raise UnsupportedError(
                "A built scene, with its entities and sensors, cannot be pickled or deep-copied. Build another the "
                "same way, and carry the state over with other.reset(scene.get_state()); a state can be pickled."
            )
        return self.__dict__

    def start(self, simulation: Simulation, n_envs: int) -> None:
        self._simulation, self.n_envs = simulation, n_envs
        self.dtype = simulation.arena.dtype(Kind.REAL)
        self._for_all = None if simulation.health.is_late else self.on_host()

    def stop(self) -> None:
        self._simulation = self._for_all = None
        self._selections.clear()

    def destroy(self) -> None:
        """It raises what a GPU has not yet reported, but is destroyed all the same."""
        try:
            if self._simulation is not None:
                self._simulation.health.report(wait=True)
        finally:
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

    def reading(self, envs_idx: Any = None) -> Request:
        """For a getter. None stands for all environments."""
        return (envs_idx is None and self._for_all) or self._request(envs_idx, keeps_mask=False)

    def writing(self, envs_idx: Any = None) -> Request:
        return (envs_idx is None and self._for_all) or self._request(envs_idx, keeps_mask=True)

    def on_host(self, envs_idx: Any = None) -> Request:
        """For a call that waits for the device anyway. All its arguments are fetched, and checked at once."""
        return self._request(envs_idx, keeps_mask=False, may_be_late=False)

    def select(self, request: Request, column: Column[Any], records: range, name: str, selection: Any) -> Items:
        """The user's selection of an entity's records. Loops repeat their selections, so they are remembered."""
        key = column, records, NotImplemented if request.is_on_device(selection) else _fingerprint(selection)
        items = self._selections.get(key)
        if items is None:
            items = self.simulation.items(column)[records.start + request.indices(name, selection, len(records))]
            if key[2] is not NotImplemented and len(self._selections) < 1000:
                self._selections[key] = items
        return items

    def query(self, request: Request, kernel: Kernel, shape: tuple[int, ...], *inputs: Any) -> Array:
        """Run a kernel that fills (environments, *shape), starting from zeros. Its inputs are integers or indices."""
        arena = self.simulation.arena
        self.simulation.refresh()
        out = arena.new_array((arena.n_envs, *shape), zeroed=True)
        kernel(arena, out, *(x if isinstance(x, int) else arena.device.for_kernel(x, np.int32) for x in inputs))
        return request.chosen(out)

    def get_parameter(self, request: Request, name: str, items: Items, flag: str) -> torch.Tensor:
        return self.as_parameter(request, name, request.read(items), flag)

    def as_parameter(self, request: Request, name: str, rows: Array, flag: str) -> torch.Tensor:
        """With an environment axis only if the option `flag` or `envs_idx` asks for one."""
        if not self.n_envs or request.envs is not None or getattr(self.simulation.rigid, flag):
            return request.result(rows)
        request.refuse(
            rows != rows[0], f"{name} differs between environments; give envs_idx, or build with {flag}=True."
        )
        return request.result(copy(rows[:1]))[0]

    def _request(self, envs_idx: Any, keeps_mask: bool, may_be_late: bool = True) -> Request:
        simulation = self.simulation
        request = Request(simulation.arena, simulation.health, self.n_envs, may_be_late and simulation.health.is_late)
        if envs_idx is not None:
            request.choose(envs_idx, keeps_mask)
        return request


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
