"""The dofs that move a body, and the Jacobians of rows between two bodies."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...jit import Value, Var, break_if, forever, maximum, select
from ..collision.tables import Body
from ..spatial import Wrench
from ..tables import Dof, Entry, Link


@dataclass(frozen=True)
class Chain:
    first_entry: Value
    end_entry: Value

    @staticmethod
    def of(link: Link) -> "Chain":
        """Of any link, or of the world."""
        body = Body(link.body)
        return Chain(body.first_entry, select(link.moves > 0.0, body.end_entry, body.first_entry))


def dofs_of(chain: Body | Chain) -> Iterator[Dof]:
    """Leaves first."""
    return (Dof(entry.dof) for entry in Entry.between(chain.first_entry, chain.end_entry))


def add_wrench(chain: Body | Chain, wrench: Wrench) -> None:
    """Add to `Dof.work` the Jacobian of a row whose unit impulse is this wrench."""
    for dof in dofs_of(chain):
        dof.work += dof.axis.dot(wrench)


def dofs_of_both(a: Body | Chain, b: Body | Chain) -> Iterator[Dof]:
    """The two chains merged, leaves first."""
    on_a, on_b = Var(a.first_entry), Var(b.first_entry)
    with forever():
        heads = _dof_at(on_a.value, a), _dof_at(on_b.value, b)
        dof = maximum(*heads)
        break_if(dof < 0)
        on_a.value += select(heads[0] == dof, 1, 0)
        on_b.value += select(heads[1] == dof, 1, 0)
        yield Dof(dof)


def _dof_at(entry: Value, chain: Body | Chain) -> Value:
    """-1 past the end of the chain."""
    return select(entry < chain.end_entry, Entry(select(entry < chain.end_entry, entry, 0)).dof, -1)
