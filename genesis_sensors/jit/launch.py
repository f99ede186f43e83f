"""Kernels: compiling them on first use, handing them an arena, and spreading its blocks over threads."""

import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Set
from typing import Any

from ..errors import GenesisException, logger
from . import taichi_ir as ir
from .arena import POOLS, Arena, Pool, address_of
from .flow import Var, break_if, each_lane, forever, loop
from .lanes import S, Struct, Value, lane_numbers, lanes, parts_of, value
from .layout import Layout
from .tables import HEADER_SIZE, QUEUE_SPACING, Header, Scope, Table
from .taichi_ir import Kind, Parameter

INT = Parameter(Kind.INT)
INTS = Parameter(Kind.INT, is_array=True)
REALS = Parameter(Kind.REAL, is_array=True)

_ARENA = [Parameter(kind, True, wide, is_scratch) for kind, is_scratch in POOLS for wide in (False, True)]
_lock = threading.RLock()  # tracing, and a call's arguments, belong to one Python thread at a time


class Buffer:
    """A flat array from outside the arena, as a kernel sees it. Each element of a `wide` one fills the lanes."""

    def __init__(self, expr: ir.Expr, kind: Kind, wide: bool = False, start: Value | int = 0) -> None:
        self.expr, self.kind, self.wide, self.start = expr, kind, wide, value(start)

    def after(self, count: Value | int) -> "Buffer":
        """What follows its first elements."""
        return Buffer(self.expr, self.kind, self.wide, self.start + count)

    def _place(self, index: Value | int) -> ir.Expr:
        return ir.element(self.expr, (self.start + index).as_expr(Kind.INT, False))

    def __getitem__(self, index: Value | int) -> Value:
        return Value(ir.variable(self._place(index)), self.kind, self.wide)

    def row(self, index: Value | int, struct: type[S]) -> S:
        """Of an (..., n) array, as a struct of n parts."""
        return struct.of([self[index * struct.size + k] for k in range(struct.size)])

    def __setitem__(self, index: Value | int, new: Value | Struct | float) -> None:
        """A struct of n parts fills row `index` of an (..., n) array."""
        parts = parts_of(new)
        for k, part in enumerate(parts):
            ir.assign(self._place(index * len(parts) + k), part.as_expr(self.kind, self.wide))

    def add(self, index: Value, amount: Value | Struct) -> None:
        parts = parts_of(amount)
        for k, part in enumerate(parts):
            self[index * len(parts) + k] += part

    def count_up(self, index: Value) -> Value:
        """Add 1, atomically, and return what was there."""
        return Value(ir.operation("atomic_add", self._place(index), ir.literal(1, Kind.INT)), Kind.INT)

    @staticmethod
    def of_arena(kind: Kind) -> "Buffer":
        return Buffer(ir.trace().arena[Parameter(kind, True)], kind)


class Kernel:
    """`body`, compiled once for each layout, in a serial and a threaded variant. Call it with an arena first.

    One that `specializes` leaves out what the first arena does not use. Once that has proved too little, it compiles
    everything, so that a process with many kinds of scene waits twice, and not for each.
    """

    def __init__(self, body: Callable[..., None], parameters: tuple[Parameter, ...], specializes: bool = False) -> None:
        self.name, self._body, self._parameters, self.specializes = body.__name__, body, parameters, specializes
        self.omitted: frozenset[Any] | None = None
        self.variants: dict[tuple[Any, ...], ir.CompiledKernel] = {}

    def __call__(self, arena: Arena, *arguments: Any) -> None:
        """For a body that goes through `each_block`."""
        self.launcher(arena, arena.is_threaded)(*arguments)

    def launcher(self, arena: Arena, threaded: bool) -> "Launcher":
        if (self, threaded) not in arena.launchers:
            arena.launchers[self, threaded] = Launcher(self, arena, threaded)
        return arena.launchers[self, threaded]

    def variant(self, layout: Layout, threaded: bool, unused: Set[Any]) -> ir.CompiledKernel:
        with _lock:
            if self.omitted is None:
                self.omitted = frozenset(unused if self.specializes else ())
            if not self.omitted <= unused:
                self.omitted = frozenset()
            if (key := (*layout.compiled_in, threaded, self.omitted)) not in self.variants:
                start, variant = time.perf_counter(), ir.Variant(layout, threaded, self.omitted)
                self.variants[key] = ir.CompiledKernel(self.name, [*_ARENA, *self._parameters], self._trace, variant)
                logger.debug("Kernel %s was ready in %.2f s.", self.name, time.perf_counter() - start)
        return self.variants[key]

    def _trace(self, *exprs: ir.Expr) -> None:
        ir.trace().arena = ir.OnDemand(lambda array: exprs[_ARENA.index(array)])
        pairs = zip(self._parameters, exprs[len(_ARENA) :])
        self._body(*(Buffer(expr, p.kind, p.wide) if p.is_array else Value(expr, p.kind) for p, expr in pairs))


class Launcher:
    """A kernel bound to an arena. Arrays must be on the arena's device, contiguous and of the declared kind.

    Without `n_tasks`, there is one for each worker. On a GPU the call returns before the kernel has run.
    """

    def __init__(self, kernel: Kernel, arena: Arena, threaded: bool) -> None:
        self._kernel, self._is_threaded, self._launches = kernel, threaded, ir.Launches()
        self._layout, self._device, self._n_workers = arena.layout, arena.device, arena.n_workers
        self._header, self._queues = arena.arrays[Pool(Kind.INT)], arena.queues
        self._arrays, self._unused = arena.arrays, arena.unused
        self._choose_variant()

    @property
    def n_launches(self) -> int:
        return self._launches.count

    def __call__(self, *arguments: Any, n_tasks: int | None = None) -> None:
        with _lock:
            if not self._launches.kernel.omitted <= self._unused:
                self._choose_variant()
            if self._layout.is_gpu:
                self._renew_arguments()
            elif n_tasks is None:
                self._queues.fill(0)
            self._hand_on((*arguments, n_tasks or self._n_workers))
            with self._device.launching():
                self._launches.launch(self._arguments)
        if self._layout.debug and (table := int(self._header[Header.BAD_TABLE])):
            raise GenesisException(f"{self._kernel.name} indexed outside the {Table.tables[table - 1].__name__} table.")

    def _choose_variant(self) -> None:
        compiled = self._kernel.variant(self._layout, self._is_threaded, self._unused)
        used = (
            (k, self._arrays[Pool(p.kind, p.is_scratch)]) for k, p in enumerate(_ARENA) if p in compiled.arena_arrays
        )
        self._addresses = [(position, address_of(array), array.nbytes) for position, array in used]
        self._launches.kernel = compiled
        self._renew_arguments()

    def _renew_arguments(self) -> None:
        self._given: dict[int, Any] = {}
        self._arguments = ir.Arguments(self._launches.kernel)
        for array in self._addresses:
            self._arguments.set_array(*array)

    def _hand_on(self, arguments: Iterable[Any]) -> None:
        """Handing Taichi an argument takes microseconds, so only changed ones are handed on."""
        given = self._given
        for position, argument in enumerate(arguments, len(_ARENA)):
            last = given.get(position)
            if isinstance(argument, int):
                if argument != last:
                    self._arguments.set_int(position, argument)
                    given[position] = argument
            elif last is None or last() is not argument:
                if not self._device.holds(argument):  # Taichi would copy it both ways, and wait
                    raise TypeError(f"{self._kernel.name} was handed an array that is not on the scene's device.")
                self._arguments.set_array(position, address_of(argument), argument.nbytes)
                given[position] = weakref.ref(argument)


def kernel(*parameters: Parameter, specializes: bool = False) -> Callable[[Callable[..., None]], Kernel]:
    return lambda body: Kernel(body, parameters, specializes)


def task() -> Value:
    return Value(ir.trace().task, Kind.INT)


def each_block() -> Iterator[Value]:
    """A kernel's loop over blocks of environments, inside which records belong to the block in hand.

    It yields which lanes hold an environment; the others pad the last block.
    """
    for block in _stride_blocks() if ir.trace().layout.is_gpu else _draw_blocks():
        yield _enter(block, worker=task())


def _stride_blocks() -> Iterator[Value]:
    """A warp's threads take neighbouring blocks in each turn, so that they read neighbouring numbers."""
    n_blocks, n_workers = Header.read(Header.N_BLOCKS), Header.read(Header.N_WORKERS)
    for turn in loop((n_blocks - task() + n_workers - 1) // n_workers):
        yield task() + turn * n_workers


def _draw_blocks() -> Iterator[Value]:
    """A thread starts on the same share of the blocks each time, which its cache may still hold, and then helps with
    the other shares, so that a slow core or a busy block holds nobody up."""
    n_blocks, n_shares = Header.read(Header.N_BLOCKS), Header.read(Header.N_WORKERS)
    share_size = (n_blocks + n_shares - 1) // n_shares
    for turn in loop(n_shares):
        share = (Value(ir.trace().thread, Kind.INT) + turn) % n_shares
        with forever():
            drawn = Buffer.of_arena(Kind.INT).count_up(share * QUEUE_SPACING + HEADER_SIZE)
            block = share * share_size + drawn
            break_if((drawn >= share_size) | (block >= n_blocks))
            yield block


def prefetch_block() -> Value:
    """Read the block's data once in order, which the memory serves several times faster than the stages' scattered
    reads. Store the result somewhere, or the compiler drops the reads."""
    trace, total = ir.trace(), Var(0.0)
    if not trace.layout.is_gpu:
        numbers, width, line = Buffer.of_arena(Kind.REAL), trace.layout.width, 512 // trace.layout.precision
        block_start = trace.first_env * Header.read(Header.STRIDE[Scope.STATE, Kind.REAL])
        stretches = [(Header.read(Header.STATE_START) * width + block_start, Header.read(Header.N_BUSY))]
        for segment in (segment for table in Table.tables if not table.is_mostly_unused for segment in table.segments):
            if segment.varies_cell is not None:
                n_items = segment.table.count() * segment.stride * Header.read(segment.varies_cell)
                stretches.append((trace.bases[segment] * width, n_items))
        for start, n_items in stretches:
            for k in loop(n_items * width // (4 * line)):
                a, b, c, d = (numbers[start + (k * 4 + part) * line] for part in range(4))
                total.value += (a + b) + (c + d)
    return total.value


def prefetch_records(records: Iterator[Table]) -> Value:
    """The same for the records in use of a table that is mostly unused, before code that branches on them."""
    total = Var(lanes(0.0))
    if not ir.trace().layout.is_gpu:
        for record in records:
            columns = (column for column in record.columns() if column.scope.per_env and column.kind == Kind.REAL)
            total.value += sum(part for column in columns for part in parts_of(column[record])[::2])
    return total.value


def each_env() -> Iterator[Value]:
    """A kernel's loop over environments, by index, inside which records are narrow."""
    for present in each_block():
        for lane in each_lane(present):
            yield ir.trace().first_env + lane


def env_indices() -> Value:
    """The index of each lane's environment."""
    return lane_numbers() + ir.trace().first_env


def _enter(block: Value, worker: Value) -> Value:
    """Work out where every segment starts for this block and worker."""
    trace = ir.trace()
    interleave = trace.layout.interleave
    shifts = {}
    for (scope, kind), cell in Header.STRIDE.items():
        unit = value(0) if scope is Scope.CONSTANT else block if scope.per_env else worker
        stride = Header.read(cell)
        shifts[scope, kind] = unit * stride if interleave == 1 else unit // interleave * stride + unit % interleave
    for table in Table.tables:
        for segment in table.segments:
            varies = 1 if segment.varies_cell is None else Header.read(segment.varies_cell)
            trace.bases[segment] = Header.read(segment.header_cell, plus=shifts[segment.scope, segment.kind] * varies)
    trace.first_env = block * trace.layout.width
    return env_indices() < Header.read(Header.N_ENVS)
