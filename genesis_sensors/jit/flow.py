"""Loops, branches and variables inside a kernel."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Generic, overload

from . import taichi_ir as ir
from .lanes import T, Value, lane_bits, like, lowest_bit, parts_of, value
from .taichi_ir import Kind


class Var(Generic[T]):
    """Storage that a loop or a branch may change. It keeps the kind and the width of its first value.

    Rebinding a Python name inside a loop or a branch does not carry the value out of it: use this.
    """

    @overload
    def __init__(self: "Var[Value]", first: float) -> None: ...
    @overload
    def __init__(self, first: T) -> None: ...
    def __init__(self, first: Any) -> None:
        self._template = first
        self._cells = self._copies(parts_of(first))

    @staticmethod
    def _copies(parts: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(Value(ir.variable(part.as_expr(part.kind, part.wide)), part.kind, part.wide) for part in parts)

    @property
    def value(self) -> T:
        return like(self._template, self._copies(self._cells))

    @value.setter
    def value(self, new: T | float) -> None:
        for cell, part in zip(self._cells, parts_of(new)):
            if part.kind > cell.kind and part.number != 0:
                raise TypeError(f"A {cell.kind.name} variable cannot hold a {part.kind.name} value.")
            ir.assign(cell.expr, part.as_expr(cell.kind, cell.wide))


@contextmanager
def when(condition: Value) -> Iterator[None]:
    """A branch on a narrow condition. If that is a literal False, nothing in it is compiled."""
    is_dead = condition.number == 0 or ir.trace().is_dead
    with ir.dead_block() if is_dead else ir.branch(condition.as_expr(Kind.BOOL, False)):
        yield
    ir.trace().last_condition = condition


def otherwise() -> AbstractContextManager[None]:
    """The other side of the `when` block that ends just above."""
    return when(~ir.trace().last_condition)


def loop(first: Value | int, second: Value | int | None = None) -> Iterator[Value]:
    """A loop like `range`."""
    start, stop = map(value, (0, first) if second is None else (first, second))
    is_dead = start.number == stop.number == 0 or ir.trace().is_dead
    bounds = start.as_expr(Kind.INT, False), stop.as_expr(Kind.INT, False)
    with ir.dead_block() if is_dead else ir.counted_loop(*bounds) as index:
        yield Value(ir.variable(index), Kind.INT)


def backwards(count: Value) -> Iterator[Value]:
    for index in loop(count):
        yield count - 1 - index


def forever() -> AbstractContextManager[object]:
    """A loop that ends at a `break_if`."""
    return ir.dead_block() if ir.trace().is_dead else ir.endless_loop()


def break_if(condition: Value) -> None:
    with when(condition):
        ir.leave_loop()


def skip_if(condition: Value) -> None:
    """Go on with the innermost loop's next iteration."""
    with when(condition):
        ir.next_iteration()


def each_set(mask: Value) -> Iterator[Value]:
    """A loop over the numbers of the lanes that are set."""
    remaining = Var(lane_bits(mask))
    with forever():
        bits = remaining.value
        break_if(bits == 0)
        remaining.value = bits & (bits - 1)
        yield lowest_bit(bits)


def each_lane(mask: Value) -> Iterator[Value]:
    """As `each_set`. Inside it, records read and write that lane's environment alone, as narrow values."""
    for lane in each_set(mask):
        ir.trace().lane = lane
        yield lane
        ir.trace().lane = None


def each_distinct(numbers: Value, mask: Value) -> Iterator[tuple[Value, Value]]:
    """A loop over the numbers that the set lanes hold: each as a narrow value, with the lanes that hold it. Where
    lanes mostly agree, this takes far fewer turns than `each_lane`."""
    remaining = Var(lane_bits(mask))
    with forever():
        bits = remaining.value
        break_if(bits == 0)
        number = numbers.at(lowest_bit(bits))
        holders = mask & (numbers == number)
        remaining.value = bits - lane_bits(holders)
        yield number, holders
