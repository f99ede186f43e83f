"""Copies that the CPU's step makes itself, while it has each block in the cache. A kernel of their own would not."""

import threading
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..jit.arena import Arena
from ..jit.taichi_ir import Kind
from .transfer import Items


class _StagingLayout:
    """Some real state of every environment as one flat array: a table for each `Items`, padded to whole blocks."""

    def __init__(self, arena: Arena, contents: Sequence[Items]) -> None:
        self.contents, self._n_envs, self._n_rows = contents, arena.n_envs, arena.n_blocks * arena.layout.width
        sizes = [items.size for items in contents]
        *self._starts, self.size = (np.cumsum([0, *sizes]) * self._n_rows).tolist()
        steps = [
            (offset, start + column, items.size)
            for items, start in zip(contents, self._starts)
            for column, offset in enumerate(items.offsets.flat)
        ]
        self.plan = np.array([len(steps), *chain(*steps)], np.int32)

    def tables(self, numbers: NDArray[Any]) -> list[NDArray[Any]]:
        """Views, each (environments, *shape)."""
        return [
            numbers[start : start + self._n_envs * items.size].reshape(self._n_envs, *items.shape)
            for items, start in zip(self.contents, self._starts)
        ]


class FusedCopies:
    """Leaves one write to the next step, and has the step copy out again what was read first after the last one."""

    def __init__(self, arena: Arena) -> None:
        self._arena, self._lock = arena, threading.RLock()
        self._nothing = arena.new_array((1,)), arena.new_array((1,), Kind.INT, zeroed=True)
        self._incoming, self._inbox = _StagingLayout(arena, ()), self._nothing[0]
        self._outgoing = _StagingLayout(arena, ())
        self._outbox: NDArray[Any] | None = None
        self._has_write = self._has_order = False
        self._writes_at_step: int | None = None  # until the first read

    def write(self, items: Items, values: NDArray[Any]) -> None:
        """For all environments. Nothing but the step may touch `items` before `flush`."""
        with self._lock:
            self.flush()
            if len(values) == 1 or not self._pays(items):
                items.write(values)
                return
            if items not in self._incoming.contents:
                layout = _StagingLayout(self._arena, [items])
                self._incoming, self._inbox = layout, self._arena.new_array((layout.size,), zeroed=True)
            self._incoming.tables(self._inbox)[0][...] = values
            self._has_write = True

    def flush(self) -> None:
        with self._lock:
            if self._has_write:
                self._incoming.contents[0].write(self._incoming.tables(self._inbox)[0])
                self._has_write = False

    def read(self, wanted: Sequence[Items]) -> list[Any]:
        """New arrays, for all environments. Give the same sequence each time."""
        with self._lock:
            if self._arena.n_writes == self._writes_at_step and any(map(self._pays, wanted)):
                outbox, self._outbox = self._outbox, None
                self._has_order, self._writes_at_step = True, None
                if self._outgoing.contents is not wanted:
                    self._outgoing = _StagingLayout(self._arena, wanted)
                elif outbox is not None:
                    return self._outgoing.tables(outbox)
            return [items.read() for items in wanted]

    def run(self, step: Callable[..., None]) -> None:
        """`step` takes an incoming and an outgoing `STAGING`."""
        with self._lock:
            self._outbox = None
            outbox = self._arena.new_array((self._outgoing.size,)) if self._has_order else None
            incoming = (self._inbox, self._incoming.plan) if self._has_write else self._nothing
            step(*incoming, *(self._nothing if outbox is None else (outbox, self._outgoing.plan)))
            self._outbox, self._writes_at_step = outbox, self._arena.n_writes
            self._has_write = self._has_order = False

    def _pays(self, items: Items) -> bool:
        return items.needs_kernel and not self._arena.layout.is_gpu
