"""Copies between the arena's lanes and arrays that have one row an environment."""

from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from ...arguments import Indices
from . import taichi_ir as ir
from .arena import Arena
from .flow import span
from .lanes import Value, minimum
from .launch import INT, INTS, Buffer, Kernel, in_parallel
from .rows import Column, Scope
from .taichi_ir import Kind, Parameter

_ENVS_A_TASK = 128
_WORTH_THREADS = 100_000  # numbers


def _copy_kernel(kind: Kind, outwards: bool) -> Kernel:
    def copy(rows: Buffer, offsets: Buffer, envs: Buffer, n_items: Value, n_envs: Value, *strides: Value) -> None:
        group_stride, row_stride = strides
        layout, arena = ir.trace().layout, Buffer.of_arena(kind)
        task_size = _ENVS_A_TASK if layout.device == "cpu" else 1
        for task in in_parallel((n_envs + (task_size - 1)) // task_size):
            for row in span(task * task_size, minimum((task + 1) * task_size, n_envs)):
                env, start = envs[row], row * row_stride
                base = env // layout.group * group_stride + env % layout.group
                for item in span(n_items):
                    if outwards:
                        rows[start + item] = arena[base + offsets[item]]
                    else:
                        arena[base + offsets[item]] = rows[start + item]

    return Kernel(copy, (Parameter(kind, is_array=True), INTS, INTS, INT, INT, INT, INT))


_READ = {kind: _copy_kernel(kind, outwards=True) for kind in (Kind.INT, Kind.REAL)}
_WRITE = {kind: _copy_kernel(kind, outwards=False) for kind in (Kind.INT, Kind.REAL)}


class Items:
    """Some per-environment numbers of one scope and kind. They are read and written as (environments, *shape)."""

    def __init__(self, arena: Arena, scope: Scope, kind: Kind, offsets: Indices) -> None:
        self._arena, self._scope, self._kind = arena, scope, kind
        self._offsets = np.array(offsets, order="C")
        self._stride = arena.stride(scope, kind)
        self._all_envs = arena.all_envs
        self._dtype = arena.dtype(kind)
        self.shape = offsets.shape

    @staticmethod
    def of(arena: Arena, column: Column[Any], rows: ArrayLike | None = None) -> "Items":
        return Items(arena, column.scope, column.kind, arena.offsets(column, rows))

    def __getitem__(self, index: Any) -> "Items":
        return Items(self._arena, self._scope, self._kind, self._offsets[index])

    def __add__(self, other: "Items") -> "Items":
        """Both, flattened, one after the other."""
        offsets = np.concatenate([self._offsets.ravel(), other._offsets.ravel()])
        return Items(self._arena, self._scope, self._kind, offsets)

    def read(self, envs: Indices | None = None, squeeze: bool = False) -> torch.Tensor:
        """A new tensor, on the scene's device. `squeeze` leaves out the axis of a single environment."""
        envs = self._all_envs if envs is None else envs
        rows = self._arena.new_array(self.shape if squeeze else (len(envs), *self.shape), self._kind)
        self._copy(_READ[self._kind], rows, envs, self._offsets.size)
        return torch.from_numpy(rows) if isinstance(rows, np.ndarray) else rows

    def numpy(self, envs: Indices | None = None) -> NDArray[Any]:
        return self.read(envs).cpu().numpy()

    def write(self, values: ArrayLike, envs: Indices | None = None) -> None:
        """`values` must broadcast to (environments, *shape)."""
        envs = self._all_envs if envs is None else envs
        rows = np.asarray(values, dtype=self._dtype)
        per_env = rows.ndim > len(self.shape)
        shape = (len(envs), *self.shape) if per_env else self.shape
        if rows.shape != shape or not rows.flags.c_contiguous:
            rows, source = np.empty(shape, self._dtype), rows
            rows[...] = source
        self._copy(_WRITE[self._kind], rows, envs, self._offsets.size if per_env else 0)

    def _copy(self, kernel: Kernel, rows: Any, envs: Indices, row_stride: int) -> None:
        n_items, n_envs = self._offsets.size, len(envs)
        if envs.dtype != np.int32 or not envs.flags.c_contiguous:
            envs = np.ascontiguousarray(envs, np.int32)
        if n_items and n_envs:
            small = n_items * n_envs < _WORTH_THREADS
            kernel(self._arena, rows, self._offsets, envs, n_items, n_envs, self._stride, row_stride, small=small)
