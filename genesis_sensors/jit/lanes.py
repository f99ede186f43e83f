"""Numbers inside a kernel. A wide value holds one environment in each SIMD lane; a narrow one is a single number."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import count
from typing import Any, ClassVar, NoReturn, TypeVar, overload

from . import taichi_ir as ir
from .taichi_ir import Kind

T = TypeVar("T", bound="Value | Struct")
S = TypeVar("S", bound="Struct")

_serial_numbers = count()
_FOLDS: dict[str, Callable[[Any, Any], float]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "truediv": operator.truediv,
    "bit_and": operator.and_,
    "bit_or": operator.or_,
    "bit_xor": operator.xor,
    **{f"cmp_{name}": getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")},
}


class Value:
    """A number that the kernel will compute, or a literal. Literals fold, so a zero in a vector costs nothing."""

    __slots__ = ("expr", "kind", "wide", "number", "identity")

    def __init__(self, expr: ir.Expr, kind: Kind, wide: bool = False, number: float | None = None) -> None:
        self.expr, self.kind, self.wide, self.number = expr, kind, wide, number
        self.identity = next(_serial_numbers) if number is None else repr(number)

    def as_expr(self, kind: Kind, wide: bool) -> ir.Expr:
        """This value converted to `kind`, and copied to every lane if `wide`."""
        if self.wide and not wide:
            raise TypeError("A wide value cannot go where one number is needed: use any_lane or each_lane.")
        if self.number is None and (self.kind, self.wide) == (kind, wide):
            return self.expr
        return ir.remembered((self.identity, kind, wide), lambda: self._convert(kind, wide))

    def _convert(self, kind: Kind, wide: bool) -> ir.Expr:
        if not wide:
            return ir.cast(self.expr, kind) if self.number is None else ir.literal(self.number, kind)
        parts = self.split() if self.wide else [self] * width()  # Taichi casts no vectors
        return ir.variable(ir.vector([part.as_expr(kind, False) for part in parts], kind))

    def at(self, lane: Value | int) -> Value:
        """The number in one lane."""
        if not self.wide:
            return self
        if ir.trace().layout.width == 1:
            return Value(self.expr, self.kind)
        if self.kind == Kind.BOOL:  # a vector of bits cannot be indexed
            return select(self, 1, 0).at(lane) != 0
        return Value(ir.variable(ir.element(self.expr, value(lane).as_expr(Kind.INT, False))), self.kind)

    def split(self) -> list[Value]:
        return ir.remembered(self.identity, lambda: [self.at(lane) for lane in range(width())])

    def __add__(self, other: Value | float) -> Value:
        return _sum(self, value(other))

    def __sub__(self, other: Value | float) -> Value:
        return self if value(other).number == 0 else _binary("sub", self, other)

    def __rsub__(self, other: float) -> Value:
        return value(other) - self

    def __mul__(self, other: Value | float) -> Value:
        return _product(self, value(other))

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, other: Value | float) -> Value:
        return _binary("truediv", self, other, at_least=Kind.REAL)

    def __rtruediv__(self, other: float) -> Value:
        return value(other) / self

    def __floordiv__(self, other: Value | int) -> Value:
        """For narrow integers that are not negative."""
        return _binary("div", self, other)

    def __mod__(self, other: Value | int) -> Value:
        return _binary("mod", self, other)

    def __pow__(self, other: Value | float) -> Value:
        """For narrow values only."""
        return _binary("pow", self, other, at_least=Kind.REAL)

    def __neg__(self) -> Value:
        return _binary("sub", 0, self)  # Taichi negates no vectors

    def __abs__(self) -> Value:
        return maximum(self, -self)

    def __and__(self, other: Value | int) -> Value:
        return _logical("bit_and", self, value(other), decisive=False)

    def __or__(self, other: Value | int) -> Value:
        return _logical("bit_or", self, value(other), decisive=True)

    def __xor__(self, other: Value | int) -> Value:
        return _binary("bit_xor", self, other)

    def __rshift__(self, bits: int) -> Value:
        """Shifts zeros in."""
        return _binary("bit_sar", self, bits) & ((1 << (32 - bits)) - 1)

    def __invert__(self) -> Value:
        return self ^ True

    def __lt__(self, other: Value | float) -> Value:
        return _binary("cmp_lt", self, other)

    def __le__(self, other: Value | float) -> Value:
        return _binary("cmp_le", self, other)

    def __gt__(self, other: Value | float) -> Value:
        return _binary("cmp_gt", self, other)

    def __ge__(self, other: Value | float) -> Value:
        return _binary("cmp_ge", self, other)

    def __eq__(self, other: Value | float) -> Value:  # type: ignore[override]
        return _binary("cmp_eq", self, other)

    def __ne__(self, other: Value | float) -> Value:  # type: ignore[override]
        return _binary("cmp_ne", self, other)

    def __bool__(self) -> NoReturn:
        raise TypeError("Python cannot branch on a kernel's value: use when, select, & or |.")


class Struct:
    """A fixed number of values that are stored, selected, added and scaled together."""

    size: ClassVar[int]
    parts: tuple[Value, ...]

    @classmethod
    def of(cls: type[S], parts: Sequence[Value | float]) -> S:
        struct = cls.__new__(cls)
        struct.parts = tuple(map(value, parts))
        return struct

    @classmethod
    def zero(cls: type[S]) -> S:
        return cls.of([0.0] * cls.size)

    def map(self: S, function: Callable[..., Value], *others: S) -> S:
        return self.of([function(*parts) for parts in zip(self, *others)])

    def at(self: S, lane: Value) -> S:
        return self.map(lambda part: part.at(lane))

    def __iter__(self) -> Iterator[Value]:
        return iter(self.parts)

    def __add__(self: S, other: S) -> S:
        return self.map(operator.add, other)

    def __sub__(self: S, other: S) -> S:
        return self.map(operator.sub, other)

    def __neg__(self: S) -> S:
        return self.map(operator.neg)

    def __mul__(self: S, scale: Value | float) -> S:
        return self.map(lambda part: part * scale)

    def __truediv__(self: S, scale: Value | float) -> S:
        return self * (1.0 / scale)

    def dot(self, other: Struct) -> Value:
        return reduce(operator.add, map(operator.mul, self, other))


def value(number: Value | float) -> Value:
    if isinstance(number, Value):
        return number
    kind = Kind.BOOL if isinstance(number, bool) else Kind.INT if isinstance(number, int) else Kind.REAL
    return Value(None, kind, number=number)


def parts_of(item: Value | Struct | float) -> tuple[Value, ...]:
    return item.parts if isinstance(item, Struct) else (value(item),)


def like(template: Any, parts: Sequence[Value]) -> Any:
    return template.of(parts) if isinstance(template, Struct) else parts[0]


def _binary(name: str, left: Value | float, right: Value | float, at_least: Kind = Kind.BOOL) -> Value:
    a, b = value(left), value(right)
    if a.number is not None and b.number is not None and name in _FOLDS:
        return value(_FOLDS[name](a.number, b.number))
    kind, wide = max(a.kind, b.kind, at_least), a.wide or b.wide

    def compute() -> Value:
        expr = ir.operation(name, a.as_expr(kind, wide), b.as_expr(kind, wide))
        return Value(expr, Kind.BOOL if name.startswith("cmp_") else kind, wide)

    return ir.remembered((name, a.identity, b.identity), compute)


def _logical(name: str, a: Value, b: Value, decisive: bool) -> Value:
    for known, other in ((a, b), (b, a)):
        if known.number is not None and known.kind == other.kind == Kind.BOOL and not other.wide:
            return known if known.number == decisive else other
    return _binary(name, a, b)


def _sum(a: Value, b: Value) -> Value:
    for term, other in ((a, b), (b, a)):
        if term.number == 0 and term.kind <= other.kind:
            return other
    return _binary("add", a, b)


def _product(a: Value, b: Value) -> Value:
    for factor, other in ((a, b), (b, a)):
        if factor.number == 0:
            return factor
        if factor.number == 1 and factor.kind <= other.kind:
            return other
    return _binary("mul", a, b)


def _unary(name: str, x: Value) -> Value:
    return Value(ir.operation(name, x.as_expr(x.kind, x.wide)), x.kind, x.wide)


def sqrt(x: Value) -> Value:
    return _unary("sqrt", x)


def floor(x: Value) -> Value:
    return _unary("floor", x)


def minimum(*values: Value | float) -> Value:
    return reduce(lambda a, b: select(a < b, a, b), map(value, values))


def maximum(*values: Value | float) -> Value:
    """A comparison and a select make one instruction, where Taichi's own, which minds NaN, makes three."""
    return reduce(lambda a, b: select(a > b, a, b), map(value, values))


def clamp(x: Value, lower: Value | float, upper: Value | float) -> Value:
    """NaN becomes `lower`."""
    return minimum(maximum(x, lower), upper)


@overload
def select(condition: Value, if_true: S, if_false: S) -> S: ...
@overload
def select(condition: Value, if_true: Value | float, if_false: Value | float) -> Value: ...
def select(condition: Value, if_true: Any, if_false: Any) -> Any:
    """Choose lane by lane. Both sides are computed; a NaN on the side not chosen does no harm."""

    def choose(a: Value, b: Value) -> Value:
        kind, wide = max(a.kind, b.kind), condition.wide or a.wide or b.wide
        chosen = a if condition.number else b
        if condition.number is not None and (chosen.kind, chosen.wide) == (kind, wide) and kind != Kind.REAL:
            return chosen
        operands = condition.as_expr(Kind.BOOL, wide), a.as_expr(kind, wide), b.as_expr(kind, wide)
        return Value(ir.operation("select", *operands), kind, wide)

    return like(if_true, list(map(choose, parts_of(if_true), parts_of(if_false))))


def _converted(item: Any, kind: Kind | None, widen: bool = False) -> Any:
    def convert(part: Value) -> Value:
        to_kind, wide = part.kind if kind is None else kind, widen or part.wide
        return Value(ir.variable(part.as_expr(to_kind, wide)), to_kind, wide)

    return like(item, list(map(convert, parts_of(item))))


@overload
def lanes(item: S) -> S: ...
@overload
def lanes(item: Value | float) -> Value: ...
def lanes(item: Any) -> Any:
    """The same number in every lane."""
    return _converted(item, None, widen=True)


@overload
def double(item: S) -> S: ...
@overload
def double(item: Value | float) -> Value: ...
def double(item: Any) -> Any:
    return _converted(item, Kind.DOUBLE)


def to_real(item: T) -> T:
    return _converted(item, Kind.REAL)


def to_int(x: Value) -> Value:
    return _converted(x, Kind.INT)


def width() -> int:
    return ir.trace().layout.width


def n_wide(n_numbers: Value) -> Value:
    """How many wide values hold so many numbers."""
    return (n_numbers + (width() - 1)) // width()


def gathered(numbers: Sequence[Value | float]) -> Value:
    """A wide value, from a narrow one for each lane."""
    parts = list(map(value, numbers))
    kind = parts[0].kind
    return Value(ir.variable(ir.vector([part.as_expr(kind, False) for part in parts], kind)), kind, wide=True)


def lane_numbers() -> Value:
    return gathered(range(width()))


def lane_bits(mask: Value) -> Value:
    """A narrow integer in which bit i says whether lane i is set."""
    bits = select(mask, gathered([1 << lane for lane in range(width())]), 0)
    return reduce(operator.or_, bits.split())


def any_lane(mask: Value) -> Value:
    """Whether some lane is set. Use it to skip work only where doing the work would change no bit."""
    return reduce(operator.or_, select(mask, -1, 0).split()) != 0  # LLVM makes this one test of the mask


def lowest_bit(bits: Value) -> Value:
    return _unary("popcnt", (bits & -bits) - 1)


def over_lanes(combine: Callable[[Value, Value], Value], numbers: Value) -> Value:
    """For lanes that hold parts of one environment. A sum that is not exact depends on the width."""
    return reduce(combine, numbers.split())
