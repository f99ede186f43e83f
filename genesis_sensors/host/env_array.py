"""Numbers that are too many for the arena's lanes: a row for each environment, in an array of their own."""

import copy
import math
from typing import Any

import numpy as np

from ..common.arrays import Array, cast
from ..errors import ArgumentError
from ..jit.arena import Arena
from ..jit.taichi_ir import Kind

_MOST_NUMBERS = 2**31 - 1


def new_checked(arena: Arena, owner: str, kind: Kind, size: int) -> Array:
    """As `Arena.new_aligned`, if there is room."""
    n_bytes, free = size * arena.dtype(kind).itemsize, arena.device.free_bytes()
    if n_bytes > free or size > _MOST_NUMBERS:
        raise ArgumentError(
            f"{owner} needs {n_bytes / 1e9:.1f} GB in {arena.n_envs} environments; {free / 1e9:.1f} GB are free, and "
            f"it may hold {_MOST_NUMBERS} numbers. Use fewer channels or environments, or less delay and history."
        )
    return arena.new_aligned(kind, size)


class _Rows:
    """The last row is a spare, which takes the writes to `SKIPPED`."""

    def __init__(self, arena: Arena, owner: str, shape: tuple[int, ...], is_shared: bool) -> None:
        self.arena, self.owner = arena, owner
        self.allocate(shape, 1 if is_shared else arena.n_envs + 1)

    def allocate(self, shape: tuple[int, ...], n_rows: int) -> None:
        self.array = new_checked(self.arena, self.owner, Kind.REAL, n_rows * math.prod(shape)).reshape(n_rows, *shape)


class EnvArray:
    """Read and written as `Items` are. One that `is_shared` keeps a single row until environments come to differ."""

    def __init__(self, arena: Arena, owner: str, shape: tuple[int, ...], is_shared: bool = False) -> None:
        self._arena, self._rows = arena, _Rows(arena, owner, shape, is_shared)
        self._index: tuple[Any, ...] = ()

    def part(self, *index: int | slice) -> "EnvArray":
        """A view of the same numbers in each row."""
        view = copy.copy(self)
        view._index = index
        return view

    @property
    def array(self) -> Array:
        """The whole of it, for a kernel."""
        return self._rows.array

    @property
    def is_shared(self) -> bool:
        return len(self.array) == 1

    @property
    def stride(self) -> int:
        """Numbers from one environment's row to the next."""
        return 0 if self.is_shared else math.prod(self.array.shape[1:])

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._view.shape[1:])

    def read(self, envs: Array | None = None) -> Array:
        envs = self._arena.all_envs if envs is None else envs
        return self._view[envs * 0 if self.is_shared else envs]

    def write(self, values: Any, envs: Array | None = None) -> None:
        values = self._arena.device.for_kernel(values, self._arena.dtype(Kind.REAL))
        if self.is_shared and (envs is not None or (values.ndim > len(self.shape) and len(values) > 1)):
            row = self.array
            self._rows.allocate(tuple(row.shape[1:]), self._arena.n_envs + 1)
            self.array[:] = row
        self._view[slice(self._arena.n_envs) if envs is None else cast(envs, np.int64)] = values

    @property
    def _view(self) -> Array:
        return self.array[(slice(None), *self._index)]
