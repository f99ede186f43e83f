"""Carries each environment's contacts from one substep to the next, and sums them over the step.

A contact hands its impulses and its anchor to the nearest new point of the same two geoms. So a point keeps its
identity while it slides or rolls, and when a patch changes its corners the pair as a whole keeps its load. If the
pair has no point left, a neighbour across a seam inherits.
"""

from ...jit import (
    Value,
    Var,
    break_if,
    each_distinct,
    each_lane,
    env_indices,
    maximum,
    minimum,
    otherwise,
    select,
    skip_if,
    stage,
    when,
)
from ...jit.launch import prefetch_records
from ..algebra import epsilon
from ..collision.contacts import Contact
from ..collision.planar import SAME_PATCH
from ..collision.tables import Candidate, Geom, GeomPair
from ..loops import Loop, LoopImpulses
from ..status import report_overflow
from ..tables import MOUNT_MOTION, Dof, Link, Mount, Tree, env, world
from .tables import LastingRow, Slot

_ROUNDING_STEPS = 2.0  # of a coordinate's last bit, by which a gap may be out
_MEASURED_SHARE = 0.125  # of a steady gap, so that it does not drift
_KEPT_AS_THEY_ARE = (
    *("gap", "share", "tracked_gap", "recovery", "bearing", "sag", "trend", "is_steady", "anchor", "friction_impulse"),
    *("step_normal_impulse", "step_friction_impulse"),
)


@stage
def inherit_contacts(substep: Value) -> None:
    with when(substep == 0):
        env.prefetch_sum += prefetch_records(contact for contact, _ in Contact.heads(env.n_contacts))
        env.n_ended = 0
    indices = env_indices()
    for lane in each_lane(env.n_contacts > 0):
        cursor = Var(0)
        for old in Contact.head(env.n_contacts):
            heir = _nearest_candidate(old, cursor)
            with when(heir >= 0):
                old.heir = Candidate(heir).slot
            with otherwise():
                old.heir = -1
                with when(old.normal_impulse > 0.0):
                    old.heir = _slot_across_seam(old)
                with when((substep > 0) & old.is_real):
                    _keep_ended(old, indices.at(lane))
    for old, exists in Contact.heads(env.n_contacts):
        for slot, inherits in each_distinct(old.heir, exists & (old.heir >= 0)):
            _hand_over(old, Slot(slot), inherits, substep)
    _steady_gaps()


@stage
def store_contacts() -> None:
    env.n_contacts = env.n_candidates
    for candidate, exists in Candidate.heads(env.n_candidates):
        contact = Contact(candidate.index)
        contact.set_where(exists, pair=candidate.pair, offset=candidate.offset, normal=candidate.normal)
        for index, is_there in each_distinct(candidate.slot, exists):
            slot = Slot(index)
            contact.set_where(is_there, pos=slot.origin + slot.point, normal_impulse=slot.impulse.x)
            contact.set_where(is_there, **{name: getattr(slot, name) for name in _KEPT_AS_THEY_ARE})


def forget_teleported() -> None:
    """Drop the contacts, anchors and warm starts of the trees that the host has moved."""
    for _ in each_lane(env.is_stale != 0):
        for contact in Contact.of_step():
            pair = GeomPair(contact.pair)
            with when(_was_teleported(Link(pair.link_a)) | _was_teleported(Link(pair.link_b))):
                contact.clear(Contact.normal_impulse, Contact.friction_impulse, Contact.anchor, Contact.gap)
                contact.clear(Contact.step_normal_impulse, Contact.step_friction_impulse)
                contact.clear(Contact.trend, Contact.is_steady, Contact.bearing, Contact.sag)
    for row in LastingRow.all():
        row.set_where(Tree(row.tree).was_teleported != 0, last_impulse=0.0)
    for loop, a, b, is_used in Loop.in_use():
        loop.set_where(is_used & (_was_teleported(a) | _was_teleported(b)), impulses=LoopImpulses.zero())
    for dof in Dof.all():
        for column in (Dof.roundoff, Dof.acc, Dof.swing):
            column[dof] = select(_was_teleported(Link(dof.link)), 0.0, column[dof])
    for tree in Tree.all():
        with when(world.has_scripts != 0):
            for _ in each_lane(tree.was_teleported != 0):
                Mount(tree.index).clear(*MOUNT_MOTION)
        tree.was_teleported = 0


def _was_teleported(link: Link) -> Value:
    return Tree(link.tree).was_teleported != 0


def _nearest_candidate(old: Contact, cursor: Var[Value]) -> Value:
    """Or -1. Both lists are in order of geom pair, so `cursor` only moves on."""
    nearest, least = Var(-1), Var(1e30)
    for candidate in Candidate.between(cursor.value, env.n_candidates):
        break_if(candidate.pair > old.pair)
        with when(candidate.pair < old.pair):
            cursor.value += 1
        with otherwise():
            distance = (candidate.offset - old.offset).norm2()
            nearest.value = select(distance < least.value, candidate.index, nearest.value)
            least.value = minimum(distance, least.value)
    return nearest.value


def _slot_across_seam(old: Contact) -> Value:
    """Or -1: that of the nearest point of the same geom on a neighbour of the one that it has left."""
    nearest, least, left = Var(-1), Var(1e30), GeomPair(old.pair)
    for candidate in Candidate.head(env.n_candidates):
        pair = GeomPair(candidate.pair)
        skip_if((pair.encounter != left.encounter) | (pair.slider != left.slider))
        first = Geom(pair.first)
        distance = (first.origin + first.pos + candidate.offset - old.pos).norm2()
        with when((candidate.normal.dot(old.normal) > SAME_PATCH) & (distance < least.value)):
            nearest.value, least.value = candidate.slot, distance
    return nearest.value


def _hand_over(old: Contact, slot: Slot, inherits: Value, substep: Value) -> None:
    slot.set_where(inherits, trend=old.trend, is_steady=old.is_steady, tracked_gap=old.tracked_gap)
    slot.add_where(inherits, last_normal_impulse=old.normal_impulse, last_friction_impulse=old.friction_impulse)
    slot.add_where(inherits, anchor=old.anchor, bearing=old.bearing, sag=old.sag)
    with when(substep > 0):
        is_same_pair = inherits & (slot.pair == old.pair)
        slot.add_where(is_same_pair, step_normal_impulse=old.step_normal_impulse)
        slot.add_where(is_same_pair, step_friction_impulse=old.step_friction_impulse)


def _steady_gaps() -> None:
    """A resting body's gaps flicker by their last bit, and a stiff contact would read that as a force. Velocities say
    more finely how a gap has changed, so they are believed for as long as only rounding contradicts them."""
    rounding = _ROUNDING_STEPS * epsilon()
    for slot in Slot.in_use():
        coordinates = (pos.times(slot.normal).norm() for pos in (slot.origin, slot.origin + slot.point))
        reach = maximum(*coordinates) + slot.point.norm()
        difference = slot.tracked_gap - slot.gap
        is_rounding = (slot.last_normal_impulse > 0.0) & (abs(difference) < reach * rounding)
        slot.gap += select(is_rounding, difference * (1.0 - _MEASURED_SHARE), 0.0)


def _keep_ended(old: Contact, env_index: Value) -> None:
    with when(env.n_ended < world.capacity):
        Contact(world.capacity + env.n_ended).copy_from(old)
        env.n_ended += 1
    with otherwise():
        report_overflow(env_index, world.capacity + 1)
