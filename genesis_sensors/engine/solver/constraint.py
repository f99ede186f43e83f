"""What the sweeps and the direct solver need of a constraint. A new kind supplies a `ConstraintKind`, and no more."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from ...jit import Value
from ..algebra import Vec3
from .responses import Responses

UNBOUNDED = 1e15


class Constraint(Protocol):
    """A record of one row, whose columns are each a `Value`, or of three, whose columns are each a `Vec3`."""

    impulse: Any
    warm_impulse: Any  # where the solve started
    impact_impulse: Any  # of this substep's bounces
    increment: Any  # of the impulse, in the last sweep
    momentum: Any
    delassus: Any  # the diagonal of the Delassus matrix J M^-1 J'
    r: Any  # the compliance: how much velocity a row yields for each unit of impulse

    @property
    def responses(self) -> Responses: ...

    def allowance(self, fall: Value) -> Value:
        """An error that is harmless although it is beyond the strict tolerance, or 0."""


@dataclass
class Law:
    """A constraint in one lane. With e = offset + J dv + r impulse, the first row has e = 0 unless its impulse is at a
    bound, and the other two have e = 0 unless theirs is `friction` times the first's and points against e."""

    offset: Vec3
    impulse: Vec3
    low: Value | float
    high: Value | float
    friction: Value | float = 0.0


C = TypeVar("C", bound=Constraint)


@dataclass(frozen=True)
class ConstraintKind(Generic[C]):
    in_use: Callable[[], Iterator[C]]
    sweep: Callable[[], None]  # relaxes each of its rows once, in the lanes that are `unsettled`
    laws: Callable[[C], Iterable[Law]]  # for the lane in hand: none, one, or two whose impulses add up


Kinds = Sequence[ConstraintKind[Any]]


def as_rows(column: Any) -> Vec3:
    """A constraint's column, with zeros for the rows that it does not have."""
    return column if isinstance(column, Vec3) else Vec3(column, 0.0, 0.0)


def constraints(kinds: Kinds) -> Iterator[Constraint]:
    """One loop after another, so the caller's body is traced once for each kind."""
    return (constraint for kind in kinds for constraint in kind.in_use())
