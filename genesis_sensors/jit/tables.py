"""Typed tables. A `Table` subclass declares a table's columns once; `Link(i).pos` then reads or writes one in a kernel.

The columns of a table that have the same scope and kind lie together, record after record, in a `Segment`. Strides are
compiled in. Where a segment starts and how many records it has are read from the arena's header at run time, so one
compiled kernel serves every scene.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count
from typing import Any, ClassVar, Generic, Literal, TypeVar, overload

from . import taichi_ir as ir
from .flow import backwards, break_if, loop, when
from .lanes import Struct, T, Value, any_lane, gathered, parts_of, select, value
from .taichi_ir import Kind, Parameter

R = TypeVar("R", bound="Table")

Real = Value
HEADER_SIZE = 512
QUEUE_SPACING = 32  # after the header, each worker has a counter on a cache line of its own
MAX_ADDRESS = 2**30 - 1

_header_cells = count()


class Int(Value):
    """Marks a column of 32-bit integers."""


class Scope(Enum):
    CONSTANT = auto()  # one value for the scene
    PARAMETER = auto()  # one for each environment, set by the user
    STATE = auto()  # one for each environment, changed by a step and kept in a snapshot
    SCRATCH = auto()  # one for each lane of the block in hand; gone when the next block starts
    SHARED = auto()  # one for the block in hand

    @property
    def wide(self) -> bool:
        return self not in (Scope.CONSTANT, Scope.SHARED)

    @property
    def per_env(self) -> bool:
        return self in (Scope.PARAMETER, Scope.STATE)

    @property
    def is_scratch(self) -> bool:
        return self in (Scope.SCRATCH, Scope.SHARED)


class Header:
    """Where the arena's own figures stand, at the start of its integers."""

    N_ENVS, N_BLOCKS, N_WORKERS, BAD_TABLE = (next(_header_cells) for _ in range(4))
    STATE_START, N_BUSY = (next(_header_cells) for _ in range(2))  # the real state's items that every step uses
    STRIDE: ClassVar = {(scope, kind): next(_header_cells) for scope in Scope for kind in Kind}

    @staticmethod
    def place(cell: int) -> ir.Expr:
        return ir.element(ir.trace().arena[Parameter(Kind.INT, True)], ir.literal(cell, Kind.INT))

    @staticmethod
    def read(cell: int, plus: Value | int = 0) -> Value:
        """In one statement, since these stand in a kernel's outermost block, where they take longest to compile."""
        return Value(ir.operation("add", Header.place(cell), value(plus).as_expr(Kind.INT, False)), Kind.INT)


@dataclass(eq=False)
class Segment:
    table: type[Table]
    scope: Scope
    kind: Kind
    header_cell: int
    stride: int = 0

    def __post_init__(self) -> None:
        # Parameters are half of what a step reads from memory, and most are the same in every environment. Until the
        # host makes them differ, and sets this cell, every block reads the first block's. No kernel may write them.
        is_shareable = (self.scope, self.kind) == (Scope.PARAMETER, Kind.REAL)
        self.varies_cell = next(_header_cells) if is_shareable else None


class Column(Generic[T]):
    """On a record, the value in a kernel. On the class, the handle by which the host reads and writes it."""

    segment: Segment
    offset: int

    def __init__(self, scope: Scope, content: type[T], precise: bool = False) -> None:
        self.scope = scope
        self.kind = Kind.INT if content is Int else Kind.DOUBLE if precise else Kind.REAL
        self.struct: Any = content if issubclass(content, Struct) else None
        self.size: int = self.struct.size if self.struct else 1

    @overload
    def __get__(self, record: None, table: type) -> Column[T]: ...
    @overload
    def __get__(self, record: Table, table: type) -> T: ...
    def __get__(self, record: Table | None, table: type) -> Any:
        if record is None:
            return self
        if self in ir.trace().omitted:
            return value(0)
        if self.scope is Scope.CONSTANT:
            return ir.remembered((self, record.base_index.identity, record.n_after), lambda: self._load(record))
        return self._load(record)

    def __set__(self, record: Table, new: T | float) -> None:
        if self.segment.varies_cell is not None:
            raise TypeError(f"Only the host may write a real parameter of {type(record).__name__}.")
        for place, part in zip(self._places(record), parts_of(new), strict=True):
            ir.assign(place, part.as_expr(self.kind, self._wide))

    def __getitem__(self, record: Table) -> T:
        """`Link.pos[link]` is `link.pos`, for code that takes the column as an argument."""
        return self.__get__(record, type(record))

    __setitem__ = __set__

    def gather(self, indices: Value, n_after: int = 0) -> Value:
        """Of a constant: for each lane, the number in the record that it names, or in one further on."""
        numbers = [self[self.segment.table(index, n_after)] for index in indices.split()]
        return gathered(numbers) if indices.wide else numbers[0]  # type: ignore[arg-type, return-value]

    def update_atomically(self, record: Table, operation: Literal["add", "max"], operand: Value | int) -> Value:
        """For a number that all threads share. Returns what was there."""
        (place,) = self._places(record)
        return Value(ir.operation(f"atomic_{operation}", place, value(operand).as_expr(self.kind, False)), self.kind)

    def _load(self, record: Table) -> Any:
        parts = [Value(ir.variable(place), self.kind, self._wide) for place in self._places(record)]
        return self.struct.of(parts) if self.struct else parts[0]

    @property
    def _wide(self) -> bool:
        return self.scope.wide and ir.trace().lane is None

    def _places(self, record: Table) -> list[ir.Expr]:
        trace = ir.trace()
        step = 1 if self.scope is Scope.CONSTANT else trace.layout.interleave
        index, offset = record.base_index, record.n_after * self.segment.stride + self.offset
        if trace.layout.debug:
            index, offset = ir.remembered((type(record), record.index.identity), record.checked_index), self.offset
        start = trace.bases[self.segment] + index * (self.segment.stride * step)
        if self.scope.wide and trace.lane is not None:
            start, step = start * trace.layout.width + trace.lane, step * trace.layout.width
        # The mask tells LLVM that adding an offset cannot overflow, so the offset goes into the load itself.
        first = (start & MAX_ADDRESS).as_expr(Kind.INT, False)
        array = trace.arena[Parameter(self.kind, True, self._wide, self.scope.is_scratch)]
        return [ir.element(array, ir.plus(first, (offset + part) * step)) for part in range(self.size)]


class Switch(Column[Value]):
    """A flag of the scene. While it is 0, a kernel may be compiled without the code that it guards."""

    def __init__(self) -> None:
        super().__init__(Scope.CONSTANT, Int)


class Table:
    """A subclass is a table, and an instance one of its records, by index."""

    tables: ClassVar[list[type[Table]]] = []
    segments: ClassVar[list[Segment]]
    header_cell: ClassVar[int]
    is_mostly_unused: ClassVar = False
    is_optional: ClassVar = False  # while it is empty, a kernel may be compiled without its loops over it

    def __init_subclass__(cls) -> None:
        segments: dict[tuple[Scope, Kind], Segment] = {}
        for column in cls.columns():
            key = column.scope, column.kind
            if key not in segments:
                segments[key] = Segment(cls, *key, next(_header_cells))
            column.segment, column.offset = segments[key], segments[key].stride
            column.segment.stride += column.size
        cls.segments, cls.header_cell = list(segments.values()), next(_header_cells)
        Table.tables.append(cls)

    def __init__(self, index: Value | int = 0, n_after: int = 0) -> None:
        self.base_index, self.n_after = value(index), n_after

    @property
    def index(self) -> Value:
        return self.base_index + self.n_after

    def after(self: R, n: Value | int) -> R:
        """The record n further on. For a literal it shares this one's address, which saves working out another."""
        return type(self)(self.base_index, self.n_after + n) if isinstance(n, int) else type(self)(self.index + n)

    def __setattr__(self, name: str, new: Any) -> None:
        if name not in ("base_index", "n_after") and not hasattr(type(self), name):
            raise AttributeError(f"{type(self).__name__} has no column {name!r}")
        super().__setattr__(name, new)

    @classmethod
    def count(cls) -> Value:
        return value(0) if cls in ir.trace().omitted else ir.remembered(cls, lambda: Header.read(cls.header_cell))

    @classmethod
    def all(cls: type[R]) -> Iterator[R]:
        return cls.head(cls.count())

    @classmethod
    def head(cls: type[R], n: Value | int) -> Iterator[R]:
        return map(cls, loop(n))

    @classmethod
    def between(cls: type[R], start: Value | int, stop: Value | int) -> Iterator[R]:
        return map(cls, loop(start, stop))

    @classmethod
    def heads(cls: type[R], counts: Value) -> Iterator[tuple[R, Value]]:
        """Where each lane has a list of its own length: each record, with the lanes whose lists reach it."""
        for record in cls.all():
            has_record = counts > record.index
            break_if(~any_lane(has_record))
            yield record, has_record

    @classmethod
    def backwards(cls: type[R], n: Value) -> Iterator[R]:
        return map(cls, backwards(n))

    @classmethod
    def columns(cls) -> list[Column[Any]]:
        return [column for column in vars(cls).values() if isinstance(column, Column)]

    def copy_from(self: R, other: R) -> None:
        for column in self.columns():
            column[self] = column[other]

    def set_where(self, mask: Value, **columns: Any) -> None:
        """The other lanes keep what they have."""
        for name, new in columns.items():
            setattr(self, name, select(mask, new, getattr(self, name)))

    def add_where(self, mask: Value, **columns: Any) -> None:
        self.set_where(mask, **{name: getattr(self, name) + amount for name, amount in columns.items()})

    def clear(self, *columns: Column[Any]) -> None:
        for column in columns:
            column[self] = column.struct.zero() if column.struct else 0

    def checked_index(self) -> Value:
        """With `debug=True`: report an index outside the table to the host, and use record 0 in its place."""
        outside = (self.index < 0) | (self.index >= self.count())
        with when(outside):
            ir.assign(Header.place(Header.BAD_TABLE), ir.literal(Table.tables.index(type(self)) + 1, Kind.INT))
        return select(outside, 0, self.index)


class _Declarer:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    @overload
    def __call__(self, content: type[Int]) -> Column[Value]: ...
    @overload
    def __call__(self, content: type[T], *, precise: bool = False) -> Column[T]: ...
    def __call__(self, content: Any, *, precise: bool = False) -> Any:
        """Declare a column. `precise` makes it 64 bits whatever the scene's precision."""
        return Column(self._scope, content, precise)


constant, parameter, state, scratch, shared = map(_Declarer, Scope)
