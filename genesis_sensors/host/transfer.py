"""Copies between the arena's lanes and arrays that have one row an environment."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from ..common.arguments import Indices
from ..jit import taichi_ir as ir
from ..jit.arena import Arena
from ..jit.copies import copy_numbers
from ..jit.flow import loop
from ..jit.lanes import Value, minimum
from ..jit.launch import INT, INTS, Buffer, Kernel, Launcher, task
from ..jit.layout import Layout
from ..jit.tables import Column, Scope
from ..jit.taichi_ir import Kind, Parameter

_WORTH_A_LAUNCH, _WORTH_THREADS = 1_000, 30_000  # numbers


def _task_shape(layout: Layout) -> tuple[int, int]:
    """Environments copied at once, since neighbours share cache lines, and how many times a task does that."""
    return layout.width, 16 if layout.interleave == 1 else 1


def _copy_kernel(kind: Kind, outwards: bool) -> Kernel:
    def copy(rows: Buffer, offsets: Buffer, envs: Buffer, n_items: Value, n_envs: Value, *strides: Value) -> None:
        (group_stride, row_stride), layout, arena = strides, ir.trace().layout, Buffer.of_arena(kind)
        at_once, task_size, first = *_task_shape(layout), task()
        for group in loop(first * task_size, minimum((first + 1) * task_size, (n_envs + (at_once - 1)) // at_once)):
            chosen = [minimum(group * at_once + k, n_envs - 1) for k in range(at_once)]  # the last may repeat
            bases = [envs[row] // layout.group * group_stride + envs[row] % layout.group for row in chosen]
            for item in loop(n_items):
                inside = arena, [base + offsets[item] for base in bases]
                outside = rows, [row * row_stride + item for row in chosen]
                copy_numbers(inside, outside, outwards)

    return Kernel(copy, (Parameter(kind, is_array=True), INTS, INTS, INT, INT, INT, INT))


_READ = {kind: _copy_kernel(kind, outwards=True) for kind in (Kind.INT, Kind.REAL)}
_WRITE = {kind: _copy_kernel(kind, outwards=False) for kind in (Kind.INT, Kind.REAL)}


def as_tensor(rows: Any, squeeze: bool, as_flags: bool = False) -> torch.Tensor:
    """`squeeze` leaves out the axis of a single environment."""
    rows = rows[0, ...] if squeeze else rows
    rows = rows != 0 if as_flags else rows
    return torch.from_numpy(rows) if isinstance(rows, np.ndarray) else rows


class Items:
    """Some per-environment numbers of one scope and kind. They are read and written as (environments, *shape)."""

    def __init__(self, arena: Arena, scope: Scope, kind: Kind, offsets: Indices) -> None:
        self._arena, self._scope, self._kind = arena, scope, kind
        self.offsets = np.array(offsets, order="C")
        self._stride = arena.stride(scope, kind)
        self._array, self._is_on_cpu = arena.arrays[kind], arena.layout.device == "cpu"
        self._launchers: dict[tuple[Kernel, bool], Launcher] = {}
        self.shape = offsets.shape

    @staticmethod
    def of(arena: Arena, column: Column[Any], rows: ArrayLike | None = None) -> "Items":
        return Items(arena, column.scope, column.kind, arena.offsets(column, rows))

    def __getitem__(self, index: Any) -> "Items":
        return Items(self._arena, self._scope, self._kind, self.offsets[index])

    def __add__(self, other: "Items") -> "Items":
        """Both, flattened, one after the other."""
        offsets = np.concatenate([self.offsets.ravel(), other.offsets.ravel()])
        return Items(self._arena, self._scope, self._kind, offsets)

    @cached_property
    def parts(self) -> list["Items"]:
        """Split along the last axis."""
        return [self[..., k] for k in range(self.shape[-1])]

    @property
    def needs_kernel(self) -> bool:
        """To copy them for all environments."""
        return self._all_places is None

    def read(self, envs: Indices | None = None, squeeze: bool = False) -> torch.Tensor:
        return as_tensor(self.array(envs), squeeze)

    def numpy(self, envs: Indices | None = None) -> NDArray[Any]:
        rows = self.array(envs)
        return rows if self._is_on_cpu else rows.cpu().numpy()

    def write(self, values: ArrayLike, envs: Indices | None = None) -> None:
        """`values` must broadcast to (environments, *shape)."""
        self._arena.n_writes += 1
        if (places := self._few_places(envs)) is not None:
            self._array[places] = values
            return
        envs = self._arena.all_envs if envs is None else envs
        rows = np.asarray(values, dtype=self._arena.dtype(self._kind))
        per_env = rows.ndim > len(self.shape)
        shape = (len(envs), *self.shape) if per_env else self.shape
        if rows.shape != shape or not rows.flags.c_contiguous:
            rows = np.array(np.broadcast_to(rows, shape), order="C")
        self._copy(_WRITE[self._kind], rows, envs, self.offsets.size if per_env else 0)

    def array(self, envs: Indices | None = None) -> Any:
        """A new array, on the scene's device."""
        if (places := self._few_places(envs)) is not None:
            return self._array.take(places)
        envs = self._arena.all_envs if envs is None else envs
        rows = self._arena.new_array((len(envs), *self.shape), self._kind)
        self._copy(_READ[self._kind], rows, envs, self.offsets.size)
        return rows

    def _few_places(self, envs: Indices | None) -> NDArray[np.intp] | None:
        """Where the numbers are, if they are so few that NumPy has copied them before a kernel would have started."""
        if envs is None:
            return self._all_places
        if not self._is_on_cpu or len(envs) * self.offsets.size > _WORTH_A_LAUNCH:
            return None
        groups, lanes = np.divmod(envs.astype(np.intp), self._arena.layout.group)
        return np.add.outer(groups * self._stride + lanes, self.offsets)

    @cached_property
    def _all_places(self) -> NDArray[np.intp] | None:
        return self._few_places(self._arena.all_envs)

    def _copy(self, kernel: Kernel, rows: Any, envs: Indices, row_stride: int) -> None:
        n_items, n_envs, envs = self.offsets.size, len(envs), np.ascontiguousarray(envs, np.int32)
        if n_items and n_envs:
            arena, n_tasks = self._arena, -(-n_envs // math.prod(_task_shape(self._arena.layout)))
            threaded = arena.is_threaded and (n_items * n_envs > _WORTH_THREADS or not self._is_on_cpu)
            if (kernel, threaded) not in self._launchers:
                self._launchers[kernel, threaded] = Launcher(kernel, arena, threaded)
            launch = self._launchers[kernel, threaded]
            launch(rows, self.offsets, envs, n_items, n_envs, self._stride, row_stride, n_tasks=n_tasks)
