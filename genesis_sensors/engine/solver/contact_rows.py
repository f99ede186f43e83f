"""Each slot's three rows, in factor coordinates."""

from ...jit import Var, lanes, maximum, select, stage, when
from ..algebra import Mat3, Vec3, X
from ..collision.tables import Body, BodyPair, Group
from ..tables import Dof, Link, Tree, env, world
from .chains import dofs_of, dofs_of_both
from .contact_law import apply_law
from .responses import Change, Responses, take_response
from .tables import Slot
from .tolerance import largest, leniency


@stage
def build_contact_rows() -> None:
    env.stillness = 0.0
    for tree in Tree.all():
        speed = Var(lanes(0.0))
        for dof in tree.dofs():
            speed.value = maximum(speed.value, abs(dof.vel))
        tree.contact_load, tree.leniency = 0.0, leniency(speed.value)
    for group in Group.head(env.n_groups):
        a, b = group.a, group.b
        link_a, link_b = Link(a.link), Link(b.link)
        origin_shift = link_a.origin - link_b.origin
        is_robots_own = BodyPair(group.body_pair).is_robots_own != 0
        for slot in Slot.of(group):
            slot.is_robots_own = select(is_robots_own, 1, 0)
            slot.frame = frame = slot.normal.frame()
            on_a, on_b = slot.acting_points(origin_shift)
            slot.start_vel = frame.T @ (link_a.vel.at_point(on_a) - link_b.vel.at_point(on_b) + _drift(slot))
            _add_jacobian(a, on_a, frame)
            _add_jacobian(b, on_b, -frame)
            responses = Responses.store((dof, take_response(dof, Dof.work3)) for dof in dofs_of_both(a, b))
            slot.first_run, slot.end_run, slot.delassus = responses.first_run, responses.end_run, responses.diagonal()
            with when(world.has_restitution != 0):
                slot.free_change = responses.velocity(X, Change.free).x
            apply_law(slot)
            _warm_start(slot)
            with when(is_robots_own):
                tree, load = Tree(link_a.tree), slot.warm_impulse.x
                tree.contact_load = maximum(tree.contact_load, largest(slot.delassus) * load * load)
                env.stillness = maximum(env.stillness, select(load > 0.0, 1.0 - tree.leniency, 0.0))


def _drift(slot: Slot) -> Vec3:
    """The slip that curved paths add. A point that is only now landing will not keep to the curve it came on."""
    return slot.arc.without(slot.normal) * select(slot.bearing > 0.0, 1.0 / world.h, 0.0)


def _add_jacobian(body: Body, point: Vec3, frame: Mat3) -> None:
    for dof in dofs_of(body):
        dof.work3 += frame.T @ dof.axis.at_point(point)


def _warm_start(slot: Slot) -> None:
    _, along_u, along_v = slot.frame.T @ slot.last_friction_impulse
    slot.warm_impulse = last = Vec3(slot.last_normal_impulse, along_u, along_v) * world.warm_start
    expected = last + slot.trend * world.warm_start
    slot.impulse = impulse = select((slot.is_steady != 0) & (expected.x > 0.0), expected, last)
    slot.momentum = slot.increment = Vec3.zero()
    slot.responses.apply(impulse)
