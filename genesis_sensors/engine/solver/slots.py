"""Lines up the lanes' own lists of contact points, so that one pass over a slot serves them all."""

from ...jit import (
    Value,
    Var,
    break_if,
    each_distinct,
    each_lane,
    maximum,
    minimum,
    otherwise,
    select,
    sqrt,
    stage,
    when,
)
from ...model.shapes import GeomType
from ..collision.tables import Body, BodyPair, Candidate, FrictionRule, Geom, GeomPair, Group
from ..tables import Link, Tree, env
from .arcs import relative_arc
from .contact_law import BAUMGARTE, spring_of
from .tables import Slot

_LEAST_LIMB_SHARE = 0.02
_ENDLESS = 1e9  # m
_NO_PAIR = 2**31 - 1
_INPUTS = (
    *(Slot.is_used, Slot.point, Slot.normal, Slot.gap, Slot.friction, Slot.restitution, Slot.softness, Slot.beta),
    *(Slot.last_normal_impulse, Slot.last_friction_impulse, Slot.anchor, Slot.trend, Slot.is_steady),
    *(Slot.step_normal_impulse, Slot.step_friction_impulse, Slot.link_a, Slot.link_b, Slot.arc_offset, Slot.radius),
    *(Slot.is_deep, Slot.is_pushing_out, Slot.recovery, Slot.bearing, Slot.sag, Slot.impact_jump, Slot.arc),
)


@stage
def assign_slots() -> None:
    for slot in Slot.in_use():  # so every slot starts empty, whichever block had it last
        slot.clear(*_INPUTS)
    env.n_slots, env.cursor = 0, 0
    with when(Candidate.count() > 0):  # a scene without pairs has no room for any, and no groups
        env.next_pair = select(env.n_candidates > 0, Candidate(0).pair, _NO_PAIR)
    for group in Group.head(env.n_groups):
        group.first_slot = env.n_slots
        for _ in each_lane(env.next_pair < BodyPair(group.body_pair).end_pair):
            _take_candidates(group)
        group.end_slot, mass = env.n_slots, _pair_mass(Link(group.a.link), Link(group.b.link))
        for slot in Slot.of(group):
            slot.share = select(slot.is_used != 0, slot.share, 1.0)
            slot.mass = select(mass > 0.0, mass, 1.0)  # armature alone may move a link
            for pair, is_of_pair in each_distinct(slot.pair, slot.is_used != 0):
                _fill(slot, GeomPair(pair), is_of_pair)


def _take_candidates(group: Group) -> None:
    next_slot = Var(group.first_slot)
    for candidate in Candidate.between(env.cursor, env.n_candidates):
        is_later = candidate.pair >= BodyPair(group.body_pair).end_pair
        env.next_pair = select(is_later, candidate.pair, _NO_PAIR)
        break_if(is_later)
        slot = Slot(next_slot.value)
        candidate.slot, slot.is_used, slot.pair = slot.index, 1, candidate.pair
        slot.point, slot.normal, slot.gap = candidate.offset, candidate.normal, candidate.gap
        slot.share, slot.restitution = candidate.share, candidate.restitution
        next_slot.value += 1
    env.cursor += next_slot.value - group.first_slot
    env.n_slots = maximum(env.n_slots, next_slot.value)


def _fill(slot: Slot, pair: GeomPair, where: Value) -> None:
    first, second, a, b = Geom(pair.first), Geom(pair.second), Link(pair.link_a), Link(pair.link_b)
    friction = _friction(pair)
    slot.tree = a.tree
    slot.set_where(where, link_a=a.index, link_b=b.index, friction=friction, recovery=1.0)
    arc = relative_arc(first, second, slot.point) * pair.side
    slot.set_where(where, arc=arc, arc_offset=arc.dot(slot.normal))
    slot.add_where(where, point=first.pos)
    with when(pair.side < 0.0):
        slot.add_where(where, point=b.origin - a.origin)
    with when(pair.compliance + pair.time_constant + pair.impedance.parts[1] == 0.0):
        slot.set_where(where, radius=minimum(_radius(first), _radius(second)), beta=BAUMGARTE)
    with otherwise():
        for _ in each_lane(where):
            softness, slot.beta = spring_of(pair, slot.mass, slot.gap)
            slot.softness = softness / slot.share


def _friction(pair: GeomPair) -> Value:
    first, second, rule = Geom(pair.first), Geom(pair.second), pair.friction_rule
    x, y = first.friction * first.friction_ratio, second.friction * second.friction_ratio
    friction = Var(maximum(x, y))
    with when(rule != FrictionRule.LARGER):
        ratios = first.friction_ratio * second.friction_ratio
        is_one_robot = Link(pair.link_a).tree == Link(pair.link_b).tree  # whose one ratio must not count twice
        results = {
            FrictionRule.SMALLER: minimum(x, y),
            FrictionRule.MEAN: (x + y) * 0.5,
            FrictionRule.GEOMETRIC: sqrt(x * y),
            FrictionRule.PRODUCT: x * y,
            FrictionRule.OF_A: select(pair.side > 0.0, x, y),
            FrictionRule.OF_B: select(pair.side > 0.0, y, x),
            FrictionRule.OWN: pair.own_friction * select(is_one_robot, sqrt(ratios), ratios),
        }
        for kind, result in results.items():
            friction.value = select(rule == kind, result, friction.value)
    return friction.value


def _radius(geom: Geom) -> Value:
    return select(geom.type < GeomType.TERRAIN, geom.size, _ENDLESS)


def _pair_mass(a: Link, b: Link) -> Value:
    """The mass that sets a contact's stiffness: that of the heavier side that moves.

    Against the ground or itself, a link counts as its whole robot, which may stand on it. Against a loose body it
    counts as what hangs from it: fingers as stiff as the arm is heavy would turn rounding errors into newtons.
    """
    is_loose = (b.moves > 0.0) & (a.tree != b.tree)
    return select(is_loose, maximum(_limb_mass(a), _limb_mass(b)), Tree(a.tree).moving_mass)


def _limb_mass(link: Link) -> Value:
    return maximum(Link(Body(link.body).link).subtree_inertia.mass, Tree(link.tree).moving_mass * _LEAST_LIMB_SHARE)
