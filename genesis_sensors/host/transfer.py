"""Copies between the arena's lanes and arrays that have one row an environment."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..common.arrays import Array, namespace, to_numpy
from ..jit import taichi_ir as ir
from ..jit.arena import Arena, Pool
from ..jit.copies import copy_numbers
from ..jit.flow import loop, skip_if
from ..jit.lanes import Value, minimum
from ..jit.launch import INT, INTS, Buffer, Kernel, task
from ..jit.layout import Layout
from ..jit.tables import Column, Scope
from ..jit.taichi_ir import Kind, Parameter

SKIPPED = -1  # in place of an environment's index
_WORTH_A_LAUNCH, _WORTH_THREADS = 1_000, 30_000  # numbers


def _task_shape(layout: Layout) -> tuple[int, int]:
    """Environments copied at once, since neighbours share cache lines, and how many times a task does that."""
    return layout.width, 1 if layout.is_gpu else 16


def _copy_kernel(kind: Kind, outwards: bool) -> Kernel:
    def copy(rows: Buffer, offsets: Buffer, envs: Buffer, n_items: Value, n_envs: Value, *strides: Value) -> None:
        (group_stride, row_stride), layout, arena = strides, ir.trace().layout, Buffer.of_arena(kind)
        at_once, task_size, first = *_task_shape(layout), task()
        for group in loop(first * task_size, minimum((first + 1) * task_size, (n_envs + (at_once - 1)) // at_once)):
            chosen = [minimum(group * at_once + k, n_envs - 1) for k in range(at_once)]  # the last may repeat
            if layout.is_gpu:  # where a task has one environment
                skip_if(envs[chosen[0]] == SKIPPED)
            bases = [envs[row] // layout.group * group_stride + envs[row] % layout.group for row in chosen]
            for item in loop(n_items):
                inside = arena, [base + offsets[item] for base in bases]
                outside = rows, [row * row_stride + item for row in chosen]
                copy_numbers(inside, outside, outwards)

    copy.__name__ = f"{'read' if outwards else 'write'}_{kind.name.lower()}s"
    return Kernel(copy, (Parameter(kind, is_array=True), INTS, INTS, INT, INT, INT, INT))


_READ = {kind: _copy_kernel(kind, outwards=True) for kind in (Kind.INT, Kind.REAL)}
_WRITE = {kind: _copy_kernel(kind, outwards=False) for kind in (Kind.INT, Kind.REAL)}


class Items:
    """Some per-environment numbers of one scope and kind. They are read and written as (environments, *shape).

    `envs` are indices, or None for all. `offsets` are on the device if indices on the device chose them.
    """

    def __init__(self, arena: Arena, scope: Scope, kind: Kind, offsets: Array) -> None:
        self._arena, self._scope, self._kind = arena, scope, kind
        self.offsets: Array = offsets if isinstance(offsets, torch.Tensor) else np.array(offsets, order="C")
        self.shape, self.size = tuple(offsets.shape), math.prod(offsets.shape)
        self._stride, self._array = arena.stride(scope, kind), arena.arrays[Pool(kind)]
        self._may_be_shared = (scope, kind) == (Scope.PARAMETER, Kind.REAL) and not arena.layout.is_gpu

    @staticmethod
    def of(arena: Arena, column: Column[Any]) -> "Items":
        return Items(arena, column.scope, column.kind, arena.offsets(column))

    @staticmethod
    def stacked(parts: Sequence["Items"], axis: int) -> "Items":
        first = parts[0]
        return Items(first._arena, first._scope, first._kind, np.stack([part.offsets for part in parts], axis))

    def __getitem__(self, index: Any) -> "Items":
        offsets = self._device_offsets if isinstance(index, torch.Tensor) else self.offsets
        return Items(self._arena, self._scope, self._kind, offsets[index])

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

    def read(self, envs: Array | None = None) -> Array:
        """A new array, on the scene's device."""
        if (places := self._few_places(envs)) is not None:
            return self._array.take(places)
        envs = self._arena.all_envs if envs is None else envs
        rows = self._arena.new_array((len(envs), *self.shape), self._kind)
        self._copy(_READ[self._kind], rows, envs, self.size)
        return rows

    def numpy(self, envs: Array | None = None) -> NDArray[Any]:
        """On a GPU it waits."""
        return to_numpy(self.read(envs))

    def write(self, values: Any, envs: Array | None = None) -> None:
        """`values` must broadcast to (environments, *shape). In the GPU's layout, `envs` may hold `SKIPPED`."""
        self._arena.n_writes += 1
        if self._may_be_shared and (envs is not None or (np.ndim(values) > len(self.shape) and len(values) > 1)):
            self._arena.note_varied(self.offsets)
            self._may_be_shared = False
        if (places := self._few_places(envs)) is not None:
            self._array[places] = values
            return
        envs = self._arena.all_envs if envs is None else envs
        rows = values if isinstance(values, torch.Tensor) else np.asarray(values)
        per_env = rows.ndim > len(self.shape) and len(rows) != 1
        if rows.shape != (shape := (len(envs) if per_env else 1, *self.shape)):
            rows = namespace(rows).broadcast_to(rows, shape)
        rows = self._arena.device.for_kernel(rows, self._arena.dtype(self._kind))
        self._copy(_WRITE[self._kind], rows, envs, self.size if per_env else 0)

    @cached_property
    def _device_offsets(self) -> Array:
        return self._arena.device.for_kernel(self.offsets, np.int32)

    def _few_places(self, envs: Array | None) -> NDArray[np.intp] | None:
        """Where the numbers are, if they are so few that NumPy has copied them before a kernel would have started."""
        if envs is None:
            return self._all_places
        if self._arena.layout.is_gpu or len(envs) * self.size > _WORTH_A_LAUNCH:
            return None
        groups, lanes = np.divmod(envs.astype(np.intp), self._arena.layout.group)
        return np.add.outer(groups * self._stride + lanes, self.offsets)

    @cached_property
    def _all_places(self) -> NDArray[np.intp] | None:
        return self._few_places(self._arena.all_envs)

    def _copy(self, kernel: Kernel, rows: Array, envs: Array, row_stride: int) -> None:
        arena, n_envs = self._arena, len(envs)
        if self.size and n_envs:
            threaded = arena.is_threaded and (self.size * n_envs > _WORTH_THREADS or arena.layout.is_gpu)
            arrays = rows, self._device_offsets, arena.device.for_kernel(envs, np.int32)
            n_tasks = -(-n_envs // math.prod(_task_shape(arena.layout)))
            kernel.launcher(arena, threaded)(*arrays, self.size, n_envs, self._stride, row_stride, n_tasks=n_tasks)
