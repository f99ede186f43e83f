"""What the step hands on to a tactile pad: the load that each other body has put on it."""

from __future__ import annotations

from ...engine.algebra import Quat, Vec3, Z, ratio
from ...engine.collision.tables import FAR, Body, BodyPair, Group
from ...engine.solver.contact_torques import rolling_moment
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
    skip_if,
    state,
)
from ..tables import SensorInfo

_LEAST_FACING = 0.5  # the cosine between a contact's normal and the pad's; beyond it, the link's side is touched
EDGE_SLACK = 0.25  # of a cell
_TIE = 1e-3  # of a cell
_IN_PLANE = 1e-4  # m


class Pad(Table):
    is_optional = True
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

    def locate(self, point: Vec3) -> Vec3:
        """In its own frame, a point that is given from the origin of its link's tree."""
        info = SensorInfo(self.sensor)
        return info.world_to_sensor.rotate(point - info.point)

    def overhang(self, point: Vec3) -> Value:
        """How many cells beyond its edge a point in its frame is."""
        x, y, _ = point.abs() - self.half_size
        return maximum(x / self.cell.x, y / self.cell.y)


class Imprint(Table):
    """One for each pad and each body. The pad's kernel clears it after every step. Sums run over the contact points on
    the pad and over the substeps. All but `impulse` are in the pad's frame of their substep."""

    is_mostly_unused = True
    is_touched = state(Int)  # in the pad's plane, on the pad or beside it
    is_adrift = state(Int)  # it has pressed above or below the pad, or on its back
    body_pair = state(Int)
    impulse = state(Vec3)  # in world axes
    press = state(Vec3)  # the normal impulses
    load = state(Real)  # their sizes
    moment = state(Vec3)  # those sizes times where they act
    lead = state(Vec3)  # those sizes times how far the body has slid since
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


class _Touch:
    """A contact as a pad sees it. `factor` is as `SensorInfo.contacts` gives it."""

    def __init__(self, pad: Pad, slot: Slot, factor: Value) -> None:
        info = SensorInfo(pad.sensor)
        self.point = pad.locate(slot.origin - Link(info.link).origin + slot.point)
        self.normal = info.world_to_sensor.rotate(slot.normal * factor)
        on_link = self.point + self.normal * (slot.gap * 0.5)  # a point that has yet to touch is midway across its gap
        self.overhang, self.on_other = pad.overhang(on_link), on_link - Z * (slot.gap * self.normal.z)
        is_loaded, is_over, height = slot.impulse.x > 0.0, self.overhang <= EDGE_SLACK, abs(on_link.z)
        presses = is_loaded & (self.normal.z < -_LEAST_FACING)
        is_from_behind = is_loaded & (self.normal.z > _LEAST_FACING) & (height < _IN_PLANE)
        self.is_level = presses & (height <= pad.depth)
        self.is_on_pad, self.is_adrift = (
            self.is_level & is_over,
            is_over & ((presses & ~self.is_level) | is_from_behind),
        )


def _belongs_to(pad: Pad, touch: _Touch, slot: Slot, factor: Value) -> Value:
    """Of pads that lie side by side, only one takes a point on their seam."""
    belongs, info = Var(touch.is_on_pad), SensorInfo(pad.sensor)
    for other in Pad.all():
        others_info = SensorInfo(other.sensor)
        skip_if((others_info.link != info.link) | (other.index == pad.index))
        is_beside = minimum(pad.overhang(pad.locate(others_info.point)), other.overhang(other.locate(info.point))) > 0.0
        rival = _Touch(other, slot, factor)
        is_nearer = rival.overhang < touch.overhang + select(other.index < pad.index, _TIE, -_TIE)
        belongs.value &= ~(is_beside & rival.is_on_pad & is_nearer)
    return belongs.value


def _take_imprint(imprint: Imprint, pad: Pad, group: Group, is_a: Value, other: Link) -> None:
    info, far = SensorInfo(pad.sensor), lanes(Vec3(FAR, FAR, FAR))
    origin, center, to_pad = Link(info.link).origin, info.point, info.world_to_sensor
    lower, upper, sliding, load_before = Var(far), Var(-far), Var(lanes(Vec3.zero())), imprint.load
    for slot, factor in info.contacts_in(group, is_a):
        touch, load = _Touch(pad, slot, factor), slot.impulse.x
        imprint.set_where(touch.is_adrift, is_touched=1, is_adrift=1)
        surface, belongs = touch.on_other, _belongs_to(pad, touch, slot, factor)
        lower.value = select(touch.is_level, lower.value.map(minimum, surface), lower.value)
        upper.value = select(touch.is_level, upper.value.map(maximum, surface), upper.value)
        sliding.value = select(belongs, sliding.value - slot.slip * (factor * load), sliding.value)
        moment = touch.point * load + to_pad.rotate(rolling_moment(slot))
        imprint.add_where(
            belongs, impulse=slot.world_impulse * factor, press=touch.normal * load, load=load, moment=moment
        )
    travel = to_pad.rotate(sliding.value) * ratio(world.h, imprint.load - load_before)
    imprint.add_where(imprint.load > load_before, lead=travel * load_before)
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
