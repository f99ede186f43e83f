"""Each slot's three rows, in factor coordinates."""

from ..algebra import Mat3, Vec3
from ..collision.tables import Body, Group
from ..kernels import Value, Var, break_if, forever, lanes, maximum, select
from ..tables import Dof, Entry, Link, env, world
from .contact_law import apply_law
from .factor import take_response
from .tables import Slot, Term


def build_contact_rows() -> None:
    n_terms = Var(0)
    for group in Group.head(env.n_groups):
        a, b = group.a, group.b
        link_a, link_b = Link(a.link), Link(b.link)
        origin_shift = link_a.origin - link_b.origin
        for slot in Slot.of(group):
            slot.frame = frame = slot.normal.frame()
            on_a, on_b = slot.acting_points(origin_shift)
            slot.start_vel = frame.T @ (link_a.vel.at_point(on_a) - link_b.vel.at_point(on_b))
            _add_jacobian(a, on_a, frame)
            _add_jacobian(b, on_b, -frame)
            slot.first_term = n_terms.value
            slot.end_term = n_terms.value = _list_dofs(a, b, n_terms.value)
            _enter(slot)


def _add_jacobian(body: Body, point: Vec3, frame: Mat3) -> None:
    for entry in Entry.between(body.first_entry, body.end_entry):
        dof = Dof(entry.dof)
        dof.work3 += frame.T @ dof.axis.at_point(point)


def _list_dofs(a: Body, b: Body, first_term: Value) -> Value:
    """Merge the two chains, leaves first, into terms; return the end of those."""
    on_a, on_b, end = Var(a.first_entry), Var(b.first_entry), Var(first_term)
    with forever():
        heads = _dof_at(on_a.value, a), _dof_at(on_b.value, b)
        dof = maximum(*heads)
        break_if(dof < 0)
        Term(end.value).dof = dof
        end.value += 1
        on_a.value += select(heads[0] == dof, 1, 0)
        on_b.value += select(heads[1] == dof, 1, 0)
    return end.value


def _dof_at(entry: Value, body: Body) -> Value:
    """-1 past the end of the body's chain."""
    return select(entry < body.end_entry, Entry(select(entry < body.end_entry, entry, 0)).dof, -1)


def _enter(slot: Slot) -> None:
    """Turn the Jacobian in `Dof.work3` into responses, and apply the warm start."""
    _, along_u, along_v = slot.frame.T @ slot.last_friction_impulse
    slot.impulse = impulse = Vec3(slot.last_normal_impulse, along_u, along_v) * world.warm_start
    diagonal, free_change = Var(lanes(Vec3.zero())), Var(lanes(0.0))
    for term in slot.terms():
        dof = Dof(term.dof)
        term.response = response = take_response(dof, Dof.work3)
        diagonal.value += response.times(response)
        free_change.value += response.x * dof.free_change
        dof.change += response.dot(impulse)
    slot.diagonal, slot.momentum = diagonal.value, Vec3.zero()
    apply_law(slot, free_change.value)
