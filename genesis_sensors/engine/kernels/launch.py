"""Kernels: compiling them on first use, handing them an arena, and spreading its blocks over threads."""

import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from ...errors import GenesisException, logger
from ...runtime import Layout, synchronize
from . import taichi_ir as ir
from .arena import STORED_KINDS, Arena, address_of
from .flow import Var, break_if, each_lane, forever, span
from .lanes import Struct, Value, parts_of, value
from .rows import HEADER_SIZE, QUEUE_SPACING, Header, Row, Scope
from .taichi_ir import Kind, Parameter

INT = Parameter(Kind.INT)
INTS = Parameter(Kind.INT, is_array=True)
REALS = Parameter(Kind.REAL, is_array=True)

_ARENA = [*(Parameter(kind, True) for kind in STORED_KINDS), *(Parameter(k, True, True) for k in (Kind.INT, Kind.REAL))]
_lock = threading.RLock()  # tracing, and a call's arguments, belong to one Python thread at a time


class Buffer:
    """A flat array from outside the arena, as a kernel sees it."""

    def __init__(self, expr: ir.Expr, kind: Kind) -> None:
        self._expr, self._kind = expr, kind

    def _place(self, index: Value | int) -> ir.Expr:
        return ir.element(self._expr, value(index).as_expr(Kind.INT, False))

    def __getitem__(self, index: Value | int) -> Value:
        return Value(ir.variable(self._place(index)), self._kind)

    def __setitem__(self, index: Value | int, new: Value | Struct | float) -> None:
        """A struct of n parts fills row `index` of an (..., n) array."""
        parts = parts_of(new)
        for k, part in enumerate(parts):
            ir.assign(self._place(index * len(parts) + k), part.as_expr(self._kind, False))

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
    """`body`, compiled once for each layout, in a serial and a threaded variant. Call it with an arena first."""

    def __init__(self, body: Callable[..., None], parameters: tuple[Parameter, ...]) -> None:
        self._body, self._parameters = body, parameters
        self.variants: dict[tuple[Any, ...], ir.CompiledKernel] = {}

    def __call__(self, arena: Arena, *arguments: Any, small: bool = False) -> None:
        """Arrays must be contiguous and of the declared kind. `small` work is not worth waking the threads for."""
        threaded = self.runs_threaded(arena, small)
        with _lock:
            call = arena.calls.get((self, threaded)) or self.prepare(arena, threaded)
            for position, argument in enumerate(arguments, len(_ARENA)):
                if isinstance(argument, int):
                    call.set_int(position, argument)
                else:
                    call.set_array(position, address_of(argument), argument.nbytes)
            if threaded and arena.layout.interleave == 1:
                arena.queues.fill(0)
            call.launch()
        if arena.layout.device != "cpu":
            synchronize()
        if arena.layout.debug and (table := int(arena.arrays[Kind.INT][Header.BAD_TABLE])):
            raise GenesisException(f"{self._body.__name__} indexed outside the {Row.tables[table - 1].__name__} table.")

    @staticmethod
    def runs_threaded(arena: Arena, small: bool = False) -> bool:
        return arena.layout.device != "cpu" or (min(arena.n_workers, arena.layout.n_threads) > 1 and not small)

    def prepare(self, arena: Arena, threaded: bool) -> ir.Call:
        with _lock:
            call = arena.calls[self, threaded] = ir.Call(self._variant(arena.layout, threaded))
            for position, parameter in enumerate(_ARENA):
                array = arena.arrays[parameter.kind]
                call.set_array(position, address_of(array), array.nbytes)
        return call

    def is_compiled(self, layout: Layout, threaded: bool) -> bool:
        return (*layout.compiled_in, threaded) in self.variants

    def _variant(self, layout: Layout, threaded: bool) -> ir.CompiledKernel:
        key = (*layout.compiled_in, threaded)
        if key not in self.variants:
            name, start = self._body.__name__, time.perf_counter()
            self.variants[key] = ir.CompiledKernel(name, [*_ARENA, *self._parameters], self._trace, layout, threaded)
            logger.debug("Kernel %s was ready in %.2f s.", name, time.perf_counter() - start)
        return self.variants[key]

    def _trace(self, *exprs: ir.Expr) -> None:
        ir.trace().arena = dict(zip(_ARENA, exprs))
        pairs = zip(self._parameters, exprs[len(_ARENA) :])
        self._body(*(Buffer(expr, p.kind) if p.is_array else Value(expr, p.kind) for p, expr in pairs))


def kernel(*parameters: Parameter) -> Callable[[Callable[..., None]], Kernel]:
    return lambda body: Kernel(body, parameters)


def in_parallel(n: Value) -> Iterator[Value]:
    """A kernel's top-level loop."""
    ir.spread_next_loop()
    return span(n)


def each_block() -> Iterator[Value]:
    """A kernel's top-level loop over blocks of environments, inside which rows belong to the block in hand.

    It yields which lanes hold an environment; the others pad the last block.
    """
    trace = ir.trace()
    if trace.layout.interleave > 1 or not trace.threaded:
        for block in in_parallel(Header.read(Header.N_BLOCKS)):
            yield _enter(block, worker=block if trace.layout.interleave > 1 else value(0))
        return
    for worker in in_parallel(Header.read(Header.N_WORKERS)):
        for block in _draw_blocks():
            yield _enter(block, worker)


def _draw_blocks() -> Iterator[Value]:
    """A thread starts on the same share of the blocks each time, which its cache may still hold, and then helps with
    the other shares, so that a slow core or a busy block holds nobody up."""
    n_blocks, n_shares = Header.read(Header.N_BLOCKS), Header.read(Header.N_WORKERS)
    share_size = (n_blocks + n_shares - 1) // n_shares
    for turn in span(n_shares):
        share = (Value(ir.thread_index(), Kind.INT) + turn) % n_shares
        with forever():
            drawn = Buffer.of_arena(Kind.INT).count_up(share * QUEUE_SPACING + HEADER_SIZE)
            block = share * share_size + drawn
            break_if((drawn >= share_size) | (block >= n_blocks))
            yield block


def load_block() -> Value:
    """Read the block's data once in order, which the memory serves several times faster than the stages' scattered
    reads. Store the result somewhere, or the compiler drops the reads."""
    trace, total = ir.trace(), Var(0.0)
    if trace.layout.interleave == 1:
        numbers, line = Buffer.of_arena(Kind.REAL), 512 // trace.layout.precision
        for scope in Header.BUSY:
            start = Header.read(Header.START[scope]) * trace.layout.width + trace.first_env * Header.read(Header.STRIDE[scope, Kind.REAL])
            for k in span(Header.read(Header.BUSY[scope]) * trace.layout.width // (4 * line)):
                a, b, c, d = (numbers[start + (k * 4 + part) * line] for part in range(4))
                total.value += (a + b) + (c + d)
    return total.value


def each_env() -> Iterator[Value]:
    """A kernel's top-level loop over environments, by index, inside which rows are narrow."""
    for present in each_block():
        for lane in each_lane(present):
            yield ir.trace().first_env + lane


def env_indices() -> Value:
    """The index of each lane's environment."""
    numbers = [ir.literal(lane, Kind.INT) for lane in range(ir.trace().layout.width)]
    return Value(ir.variable(ir.vector(numbers, Kind.INT)), Kind.INT, wide=True) + ir.trace().first_env


def _enter(block: Value, worker: Value) -> Value:
    """Work out where every segment starts for this block and worker."""
    trace = ir.trace()
    interleave = trace.layout.interleave
    shifts = {}
    for (scope, kind), cell in Header.STRIDE.items():
        unit = value(0) if scope is Scope.CONSTANT else block if scope.per_env else worker
        stride = Header.read(cell)
        shifts[scope, kind] = unit * stride if interleave == 1 else unit // interleave * stride + unit % interleave
    for table in Row.tables:
        for segment in table.segments:
            trace.bases[segment] = Header.read(segment.header_cell) + shifts[segment.scope, segment.kind]
    trace.first_env = block * trace.layout.width
    return env_indices() < Header.read(Header.N_ENVS)
