"""Torsional and rolling friction: three rows at a contact point, whose bounds follow its load.

The load and the direction of rolling are guessed from the last substep, and revised if the solve shows them wrong.
"""

from collections.abc import Iterator

from ...jit import (
    Int,
    Real,
    Table,
    Value,
    Var,
    any_lane,
    each_distinct,
    lanes,
    loop,
    maximum,
    minimum,
    rare_stage,
    scratch,
    select,
    shared,
    skip_if,
    state,
    when,
)
from ..algebra import Mat3, Vec3, X, ratio
from ..collision.contacts import Contact
from ..collision.tables import Candidate, GeomPair, Group
from ..spatial import Wrench
from ..tables import Link, env, live, world
from .chains import add_wrench, dofs_of_both
from .contact_law import TANGENTS
from .rows import STOP_SOFTNESS, activate, brake, drop_if, new_row, set_softness
from .tables import JointRow, Slot
from .tolerance import fall_speed

_TOLERANCE = 5e-3  # of a bound
_LEAST_LOAD = 1e-4  # of the weight, by which a guess may be out whatever the load
_IDLE = 1e-10  # of the point's mobility in turning: only rounding moves such a row


class SlotTorque(Table):
    """Goes with each `Slot`."""

    first_row = shared(Int)  # or -1
    torsional = scratch(Real)
    rolling = scratch(Real)
    load = scratch(Real)  # the normal impulse that its bounds go by
    roll = scratch(Vec3)  # the rolling velocity that its rows go by
    frame = scratch(Mat3)  # the normal, the axis of rolling, and the third
    impulse = scratch(Vec3)  # on body a, in world axes: the last substep's, until this one is settled

    def rows(self) -> list[JointRow]:
        return [JointRow(self.first_row + k) for k in range(3)]


class ContactTorque(Table):
    """Goes with each `Contact`."""

    is_mostly_unused = True
    impulse = state(Vec3)


@rare_stage
def plan_contact_torques() -> None:
    for slot in Slot.in_use():
        torque = SlotTorque(slot.index)
        torque.clear(SlotTorque.torsional, SlotTorque.rolling, SlotTorque.impulse)
        for index, is_of_pair in each_distinct(slot.pair, slot.is_used != 0):
            pair = GeomPair(index)
            torque.set_where(is_of_pair, torsional=pair.torsional_friction, rolling=pair.rolling_friction)
        torque.first_row = select(any_lane(torque.torsional + torque.rolling > 0.0), 0, -1)
    for old, exists in Contact.heads(env.n_contacts):
        for heir, inherits in each_distinct(old.heir, exists & (old.heir >= 0)):
            SlotTorque(heir).add_where(inherits, impulse=ContactTorque(old.index).impulse)
    for group, slot, torque in _with_rows():
        torque.load, torque.roll = slot.last_normal_impulse, _spin(group).without(slot.normal)
        mobility = ratio(1.0, slot.mass * torque.rolling * torque.rolling)  # more than any body's
        is_held = torque.roll.norm() < torque.impulse.without(slot.normal).norm() * mobility * STOP_SOFTNESS
        torque.frame = _frame(slot.normal, select(is_held, torque.impulse, torque.roll))


@rare_stage
def build_torque_rows() -> None:
    for group, slot, torque in _with_rows():
        torque.first_row, (normal, along, across) = env.n_rows, torque.frame.axes
        for k in loop(3):
            axis = select(k == 0, normal, select(k == 1, along, across))
            bound = select(k == 0, torque.torsional, torque.rolling) * torque.load
            row, is_needed = new_row(Link(group.a.link).tree), live() & (bound > 0.0)
            row.impulse = row.delassus = row.r = 0.0
            skip_if(~any_lane(select(k == 0, torque.torsional, torque.rolling) > 0.0))
            add_wrench(group.a, Wrench(axis, Vec3.zero()))
            add_wrench(group.b, Wrench(-axis, Vec3.zero()))
            dofs, rate = dofs_of_both(group.a, group.b), _spin(group).dot(axis)
            activate(row, dofs, is_needed, rate, brake(bound), torque.impulse.dot(axis))
            # Across the roll, dry friction only turns with it: that is a damper.
            set_softness(row, row.delassus * STOP_SOFTNESS + select(k == 2, ratio(torque.roll.norm(), bound), 0.0))
            drop_if(row, row.delassus * slot.mass < _IDLE)


def revise_contact_torques(may_revise: Value) -> Value:
    """After a solve. Returns the lanes in which some bound has been changed."""
    is_changed = Var(lanes(False))
    with when(world.has_contact_torques != 0):
        for group, slot, torque in _with_rows():
            rows = torque.rows()
            impulse = Vec3.of([row.impulse for row in rows])
            load = slot.impulse.x + select(world.has_restitution != 0, slot.impact_impulse.x, 0.0)
            least, against_roll = minimum(load, torque.load) * (1.0 - _TOLERANCE), impulse.times(TANGENTS).norm()
            is_at_bound = (torque.torsional > 0.0) & (abs(impulse.x) >= torque.torsional * least)
            is_at_bound |= (torque.rolling > 0.0) & (against_roll >= torque.rolling * least)
            slack = maximum(load, torque.load) * _TOLERANCE + slot.mass * fall_speed() * _LEAST_LOAD
            is_askew = against_roll > torque.rolling * torque.load * (1.0 + _TOLERANCE)
            is_off = may_revise & (is_askew | (is_at_bound & (abs(load - torque.load) > slack)))
            is_changed.value |= is_off
            torque.set_where(is_off, load=load)
            with when(any_lane(is_off & is_askew)):
                change = Vec3(0.0, *(row.responses.velocity(X).x for row in rows[1:]))
                roll = _spin(group).without(slot.normal) + torque.frame @ change
                wanted = torque.frame @ impulse * (rows[1].delassus + rows[2].delassus) - roll
                torque.set_where(is_off & is_askew, roll=roll, frame=_frame(slot.normal, wanted))
    return is_changed.value


@rare_stage
def settle_contact_torques() -> None:
    for slot in Slot.in_use():
        SlotTorque(slot.index).impulse = Vec3.zero()
    for _, slot, torque in _with_rows():
        impulse = torque.frame @ Vec3.of([row.impulse for row in torque.rows()])
        torque.impulse = select(slot.is_used != 0, impulse, Vec3.zero())
    for candidate, exists in Candidate.heads(env.n_candidates):
        for index, is_there in each_distinct(candidate.slot, exists):
            ContactTorque(candidate.index).set_where(is_there, impulse=SlotTorque(index).impulse)


def _with_rows() -> Iterator[tuple[Group, Slot, SlotTorque]]:
    for group in Group.head(env.n_groups):
        for slot in Slot.of(group):
            skip_if(SlotTorque(slot.index).first_row < 0)
            yield group, slot, SlotTorque(slot.index)


def _spin(group: Group) -> Vec3:
    return Link(group.a.link).vel.angular - Link(group.b.link).vel.angular


def _frame(normal: Vec3, towards: Vec3) -> Mat3:
    flat = towards.without(normal)
    along = select(flat.norm2() > towards.norm2() * 1e-8 + 1e-24, flat.unit(), normal.frame().axes[1])
    return Mat3(normal, along, normal.cross(along))


def rolling_moment(slot: Slot) -> Vec3:
    """Rolling friction is pressure that stands ahead of the contact point: this is its load times how far."""
    moment = Var(lanes(Vec3.zero()))
    with when(world.has_contact_torques != 0):
        moment.value = slot.normal.cross(SlotTorque(slot.index).impulse)
    return moment.value
