"""What the step hands on to a tactile pad: the load that each other body has put on it."""

from __future__ import annotations

from ...engine.algebra import Quat, Vec3, Z
from ...engine.collision.tables import FAR, Body, BodyPair, Group
from ...engine.solver.contact_torques import SlotTorque
from ...engine.solver.tables import Slot
from ...engine.tables import Link, world
from ...jit import (
    Int,
    Real,
    Table,
    Value,
    Var,
    constant,
    lanes,
    maximum,
    minimum,
    rare_stage,
    select,
    state,
    when,
)
from ..tables import SensorInfo

_LEAST_FACING = 0.5  # the cosine between a contact's normal and the pad's; beyond it, the link's side is touched
_EDGE_SLACK = 0.25  # of a cell


class Pad(Table):
    sensor = constant(Int)
    n_x = constant(Int)
    n_y = constant(Int)
    cell = constant(Vec3)  # a cell's sides, and their geometric mean
    stiffness = constant(Real)
    depth = constant(Real)  # how far from its plane a contact still counts

    def imprint_of(self, body: Body) -> Imprint:
        return Imprint(self.index * Body.count() + body.index)

    @property
    def half_size(self) -> Vec3:
        return self.cell.times(Vec3(self.n_x, self.n_y, 0.0)) * 0.5


class Imprint(Table):
    """One for each pad and each body. The pad's kernel clears it after every step. Sums run over the contact points on
    the pad and over the substeps. All but `impulse` are in the pad's frame of their substep."""

    is_mostly_unused = True
    is_touched = state(Int)  # in the pad's plane, on the pad or beside it
    is_adrift = state(Int)  # it has pressed above or below the pad
    body_pair = state(Int)
    impulse = state(Vec3)  # in world axes
    press = state(Vec3)  # the normal impulses
    load = state(Real)  # their sizes
    moment = state(Vec3)  # those sizes times where they act
    lower = state(Vec3)  # this and the next bound the points on the body's surface, in the last substep that had any
    upper = state(Vec3)
    pos = state(Vec3)  # this and the next are the pad's pose in the body's, in that substep
    quat = state(Quat)


@rare_stage
def take_imprints(pad: Pad) -> None:
    info = SensorInfo(pad.sensor)
    for group, is_a in info.groups():
        bodies = BodyPair(group.body_pair)
        other = Body(select(is_a, bodies.b, bodies.a))
        _take_imprint(pad.imprint_of(other), pad, group, is_a, Link(other.link))


def _take_imprint(imprint: Imprint, pad: Pad, group: Group, is_a: Value, other: Link) -> None:
    info, far = SensorInfo(pad.sensor), lanes(Vec3(FAR, FAR, FAR))
    origin, center, to_pad = Link(info.link).origin, info.point, info.world_to_sensor
    lower, upper, load_before = Var(far), Var(-far), imprint.load
    for slot, factor in info.contacts_in(group, is_a):
        point, normal = to_pad.rotate(slot.origin - origin + slot.point - center), to_pad.rotate(slot.normal * factor)
        presses = (slot.impulse.x > 0.0) & (normal.z < -_LEAST_FACING)
        beyond = point.abs() - pad.half_size - pad.cell * _EDGE_SLACK
        is_over, is_level = maximum(beyond.x, beyond.y) <= 0.0, abs(point.z) <= pad.depth + abs(slot.gap) * 0.5
        imprint.set_where(presses & is_over & ~is_level, is_touched=1, is_adrift=1)
        surface = point + Z * (slot.gap * 0.5)
        lower.value = select(presses & is_level, lower.value.map(minimum, surface), lower.value)
        upper.value = select(presses & is_level, upper.value.map(maximum, surface), upper.value)
        imprint.add_where(
            presses & is_over & is_level,
            impulse=slot.world_impulse * factor,
            press=normal * slot.impulse.x,
            load=slot.impulse.x,
            moment=point * slot.impulse.x + to_pad.rotate(_rolling_moment(slot)),
        )
    to_other = other.quat.inverse()
    imprint.set_where(
        (lower.value.z < FAR) & ((imprint.load > load_before) | (load_before == 0.0)),
        is_touched=1,
        body_pair=group.body_pair,
        lower=lower.value,
        upper=upper.value,
        pos=to_other.rotate(origin - other.origin + center - other.pos),
        quat=to_other @ to_pad.inverse(),
    )


def _rolling_moment(slot: Slot) -> Vec3:
    """Rolling friction is pressure that stands ahead of the contact point."""
    moment = Var(lanes(Vec3.zero()))
    with when(world.has_contact_torques != 0):
        moment.value = slot.normal.cross(SlotTorque(slot.index).impulse)
    return moment.value
