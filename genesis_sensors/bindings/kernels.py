"""Kernels that read the step's contacts for a binding's rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..engine.algebra import ratio
from ..engine.collision.contacts import Contact
from ..engine.collision.tables import GeomPair
from ..engine.queries import mean_force
from ..engine.tables import Link
from ..jit import INT, INTS, REALS, Buffer, Struct, Value, Var, kernel, loop, otherwise, select, skip_if, when

ANY_LINK = -1  # as a filter

# Where each environment's rows start, each row's link, each link's threshold, each row's filters, and their number.
_ROWS = INTS, INTS, REALS, INTS, INT


class Detail(Struct):
    """Normal force, position (3), normal (3), separation, friction force (3)."""

    size = 11


class Bodies(Struct):
    """The sensor and the other body, each as `environment * n_links + link + 1`."""

    size = 2


@dataclass
class _Report:
    """One contact, for one cell of the sensor-by-filter matrix."""

    cell: Value
    contact: Contact
    side: Value  # 1 if the sensor is body a, else -1
    bodies: Bodies


def _reports(starts: Buffer, links: Buffer, thresholds: Buffer, filters: Buffer, n_filters: Value) -> Iterator[_Report]:
    for env_index, contact in Contact.each_real():
        pair = GeomPair(contact.pair)
        link_a, link_b = pair.link_a, pair.link_b
        for row in loop(starts[env_index], starts[env_index + 1]):
            link = links[row]
            is_a = link == link_a
            skip_if(~is_a & (link != link_b))
            skip_if(_is_under(thresholds[link], pair))
            side, other = select(is_a, 1.0, -1.0), select(is_a, link_b, link_a)
            for cell in loop(row * n_filters, (row + 1) * n_filters):
                wanted = filters[cell]
                with when((wanted == other) | (wanted == ANY_LINK)):
                    first = env_index * (Link.count() - 1) + 1
                    yield _Report(cell, contact, side, Bodies.of((first + link, first + other)))


def _is_under(threshold: Value, pair: GeomPair) -> Value:
    """As in PhysX, a threshold holds for the whole normal force between two bodies, not for each point."""
    total = Var(0.0)
    with when(threshold > 0.0):
        for contact in Contact.of_step():
            other = GeomPair(contact.pair)
            with when((other.link_a == pair.link_a) & (other.link_b == pair.link_b)):
                total.value += mean_force(contact.step_normal_impulse).norm()
    return total.value < threshold


@kernel(REALS, INT, *_ROWS)
def sum_forces(forces: Buffer, of_friction: Value, *rows: Any) -> None:
    """`forces` starts as zeros."""
    for report in _reports(*rows):
        with when(of_friction != 0):
            forces.add(report.cell, mean_force(report.contact.step_friction_impulse) * report.side)
        with otherwise():
            forces.add(report.cell, mean_force(report.contact.step_normal_impulse) * report.side)


@kernel(INTS, INT, REALS, INTS, *_ROWS)
def list_details(cursors: Buffer, room: Value, details: Buffer, bodies: Buffer, *rows: Any) -> None:
    """Put each cell's contacts from its cursor on, as far as there is room. From zeros with no room, it counts them."""
    for report in _reports(*rows):
        place, contact = cursors[report.cell], report.contact
        cursors[report.cell] = place + 1
        with when(place < room):
            push = mean_force(contact.step_normal_impulse)
            size = push.norm()
            normal = select(size > 0.0, push * ratio(1.0, size), contact.normal) * report.side
            friction = mean_force(contact.step_friction_impulse) * report.side
            details[place] = Detail.of((size, *contact.pos, *normal, contact.gap, *friction))
            bodies[place] = report.bodies
