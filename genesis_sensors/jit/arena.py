"""The memory of one scene: every table, in a few flat arrays."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..common.arrays import Array
from ..errors import ArgumentError
from .device import device_of
from .layout import Layout
from .tables import HEADER_SIZE, MAX_ADDRESS, QUEUE_SPACING, Column, Header, Scope, Segment, Switch, Table
from .taichi_ir import Kind

_ALIGNMENT = 128  # bytes, which the widest vector needs
_SCRATCH_SHARE = 0.5  # the most of the memory left over that scratch takes, so that a learner still finds some


class Pool(NamedTuple):
    """One of the arena's arrays. Scratch has its own, so that it takes none of the environments' addresses."""

    kind: Kind
    is_scratch: bool = False


POOLS = (Pool(Kind.INT), Pool(Kind.REAL), *(Pool(kind, True) for kind in (Kind.INT, Kind.REAL, Kind.DOUBLE)))


def address_of(array: Array) -> int:
    return array.ctypes.data if isinstance(array, np.ndarray) else array.data_ptr()


@dataclass
class Blueprint:
    """How many records each table has, and what its columns hold at the start. Anything not given is zero."""

    counts: dict[type[Table], int] = field(default_factory=dict)
    contents: dict[Column[Any], ArrayLike] = field(default_factory=dict)

    def add(self, table: type[Table], length: int, **columns: ArrayLike) -> None:
        self.counts[table] = length
        self.contents.update({getattr(table, name): values for name, values in columns.items()})


class Arena:
    """Per-environment data lies as [block][item][lane], so that one load fetches an item for a whole block.

    Scratch is kept for each worker thread, not each block, so it stays in the cache and does not grow with the batch.
    """

    def __init__(self, blueprint: Blueprint, layout: Layout, n_envs: int) -> None:
        self.layout, self.device, self.n_envs = layout, device_of(layout), n_envs
        self.n_blocks = -(-n_envs // layout.width)
        self.counts = {table: blueprint.counts.get(table, 0) for table in Table.tables}
        self.launchers: dict[Any, Any] = {}
        # The switches that have never been on, and the optional tables that are empty. It only shrinks.
        self.unused: set[Any] = {table for table, count in self.counts.items() if table.is_optional and not count}
        self.unused |= {column for table in Table.tables for column in table.columns() if isinstance(column, Switch)}
        self.n_writes = 0  # of per-environment state by the host, so that a copy can tell that it is out of date
        self._dtypes = {
            Kind.INT: np.dtype("i4"),
            Kind.REAL: np.dtype(f"f{layout.precision // 8}"),
            Kind.DOUBLE: np.dtype("f8"),
        }
        self._starts: dict[Segment, int] = {}
        self._strides: dict[tuple[Scope, Kind], int] = {}
        self._region_starts: dict[tuple[Scope, Kind], int] = {}
        self._choose_workers()
        self.is_threaded = layout.device != "cpu" or (self.n_blocks > 1 and not layout.is_serial)
        self.arrays = {pool: self.new_aligned(pool.kind, self._lay_out(pool)) for pool in POOLS}
        self.queues = self.arrays[Pool(Kind.INT)][HEADER_SIZE:][: QUEUE_SPACING * layout.n_threads]
        self.all_envs = self.device.put(np.arange(n_envs, dtype=np.int32))
        self._write_header()
        for column, values in blueprint.contents.items():
            self.fill(column, values)

    def dtype(self, kind: Kind) -> np.dtype[Any]:
        return self._dtypes[kind]

    def stride(self, scope: Scope, kind: Kind) -> int:
        """Numbers from one group of environments to the next."""
        return self._strides[scope, kind]

    def offsets(self, column: Column[Any]) -> NDArray[np.int32]:
        """Where the first environment's values stand in the column's array: (records, parts), or (records,)."""
        segment = column.segment
        records = np.arange(self.counts[segment.table])
        items = records[..., None] * segment.stride + column.offset + np.arange(column.size)
        offsets = self._starts[segment] + items * self._spacing(segment.scope)
        return (offsets if column.struct else offsets[..., 0]).astype(np.int32)

    def all_offsets(self, scope: Scope, kind: Kind, *tables: type[Table]) -> NDArray[np.int32]:
        """The offsets of everything with this scope and kind, in these tables or in all."""
        stretches = [
            self._starts[segment] + np.arange(self.counts[segment.table] * segment.stride) * self._spacing(scope)
            for segment in self._segments(scope, kind)
            if not tables or segment.table in tables
        ]
        return np.concatenate([np.zeros(0), *stretches]).astype(np.int32)

    def fill(self, column: Column[Any], values: ArrayLike) -> None:
        """Set a whole column, to the same values in every environment and in the lanes that pad the last block."""
        offsets = self.offsets(column)
        if not offsets.size:
            return
        numbers = np.asarray(values, dtype=self.dtype(column.kind))
        if numbers.any():
            self.unused.discard(column)
        numbers = numbers.reshape(offsets.shape) if numbers.size == offsets.size else numbers
        source = self.device.put(np.broadcast_to(numbers, offsets.shape).reshape(-1, 1))
        array, flat = self.arrays[Pool(column.kind)], offsets.ravel().astype(np.int64)
        if column.scope is Scope.CONSTANT:
            array[self.device.put(flat)] = source[:, 0]
            return
        start, stride = self._region_starts[column.scope, column.kind], self.stride(column.scope, column.kind)
        n_groups, group = self._n_groups(column.scope), self.layout.group
        groups = array[start : start + n_groups * stride].reshape(n_groups, -1, group)
        groups[:, self.device.put((flat - start) // group)] = source

    def note_varied(self, offsets: NDArray[np.int32]) -> None:
        """These real parameters may differ between environments from now on."""
        segments = list(self._segments(Scope.PARAMETER, Kind.REAL))
        for k in np.unique(np.searchsorted([self._starts[segment] for segment in segments], offsets, "right")):
            self.arrays[Pool(Kind.INT)][segments[k - 1].varies_cell] = 1

    def new_array(self, shape: tuple[int, ...], kind: Kind = Kind.REAL, zeroed: bool = False) -> Array:
        """Room for a kernel's output, on the scene's device."""
        return (self.device.zeros if zeroed else self.device.empty)(shape, self._dtypes[kind])

    def new_aligned(self, kind: Kind, size: int) -> Any:
        """Zeros that a kernel may read in lanes."""
        padded = self.device.sparse_zeros(size + _ALIGNMENT, self._dtypes[kind])
        return padded[-address_of(padded) % _ALIGNMENT // padded.itemsize :][:size]

    def _segments(self, scope: Scope, kind: Kind) -> Iterator[Segment]:
        tables = sorted(self.counts, key=lambda table: table.is_mostly_unused)
        return (s for table in tables for s in table.segments if (s.scope, s.kind) == (scope, kind))

    def _spacing(self, scope: Scope) -> int:
        """Numbers from one item to the next."""
        if scope is Scope.CONSTANT:
            return 1
        return self.layout.group if scope.wide else self.layout.interleave

    def _n_groups(self, scope: Scope) -> int:
        if scope is Scope.CONSTANT:
            return 1
        return -(-(self.n_blocks if scope.per_env else self.n_workers) // self.layout.interleave)

    def _lay_out(self, pool: Pool) -> int:
        """Place every segment of one array, and return its length."""
        kind, end = pool.kind, HEADER_SIZE + QUEUE_SPACING * self.layout.n_threads
        for scope in (scope for scope in Scope if scope.is_scratch == pool.is_scratch):
            self._region_starts[scope, kind], stride = end, 0
            for segment in self._segments(scope, kind):
                self._starts[segment] = end + stride
                stride += max(self.counts[segment.table], 1) * segment.stride * self._spacing(scope)
            self._strides[scope, kind] = stride = -(-stride // 32) * 32  # threads share no cache line
            end += stride * self._n_groups(scope)
        return end

    def _choose_workers(self) -> None:
        """As many as can be in flight and find room for their scratch, but no more than shorten the step."""
        warp, free = self.layout.interleave, self.device.free_bytes()
        self.n_workers = warp
        sizes = {pool: self._lay_out(pool) for pool in POOLS}
        (lasting_bytes, lasting_size), (warp_bytes, warp_size) = (
            (sum(size * self.dtype(pool.kind).itemsize for pool, size in part.items()), max(part.values()))
            for part in ({p: size for p, size in sizes.items() if p.is_scratch == side} for side in (False, True))
        )
        if warp_bytes > free or warp_size > MAX_ADDRESS:
            raise ArgumentError(
                f"The scene needs {warp_bytes / 1e9:.1f} GB of scratch for any number of environments, which does not "
                "fit. Use fewer bodies, or a smaller RigidOptions.max_collision_pairs."
            )
        if (share := min((free - warp_bytes) / lasting_bytes, MAX_ADDRESS / lasting_size)) < 1:
            raise ArgumentError(
                f"n_envs={self.n_envs} needs {(lasting_bytes + warp_bytes) / 1e9:.1f} GB; {free / 1e9:.1f} GB are "
                f"free, and one scene holds at most {MAX_ADDRESS + 1} numbers. About {int(self.n_envs * share)} "
                "environments would fit."
            )
        room = min((free - lasting_bytes) * _SCRATCH_SHARE / warp_bytes, MAX_ADDRESS / warp_size)
        n_warps, n_groups = max(int(min(room, self.layout.max_workers // warp)), 1), -(-self.n_blocks // warp)
        if self.layout.is_gpu:  # where all workers take the same number of turns
            n_warps = -(-n_groups // -(-n_groups // n_warps))
        self.n_workers = min(n_warps * warp, self.n_blocks)

    def _write_header(self) -> None:
        def in_elements(scope: Scope, n_numbers: int) -> int:
            return n_numbers // self.layout.width if scope.wide else n_numbers

        header = np.zeros(HEADER_SIZE, np.int32)
        header[[Header.N_ENVS, Header.N_BLOCKS, Header.N_WORKERS]] = self.n_envs, self.n_blocks, self.n_workers
        for (scope, kind), stride in self._strides.items():
            header[Header.STRIDE[scope, kind]] = in_elements(scope, stride)
        busy = [s for s in self._segments(Scope.STATE, Kind.REAL) if not s.table.is_mostly_unused]
        header[Header.N_BUSY] = sum(self.counts[s.table] * s.stride for s in busy)
        header[Header.STATE_START] = in_elements(Scope.STATE, self._region_starts[Scope.STATE, Kind.REAL])
        for segment in self._segments(Scope.PARAMETER, Kind.REAL):
            header[segment.varies_cell] = self.layout.is_gpu
        for segment, start in self._starts.items():
            header[segment.header_cell] = in_elements(segment.scope, start)
        for table, length in self.counts.items():
            header[table.header_cell] = length
        self.arrays[Pool(Kind.INT)][:HEADER_SIZE] = self.device.put(header)
