"""What a gait's rewards need to know of a foot: its events, timers, load and slip."""

from typing import Any, NamedTuple

import torch
from pydantic import model_validator

from ..common.validation import Color, NonNegative, Positive
from ..engine.algebra import Vec3, ratio
from ..engine.solver.contact_torques import rolling_moment
from ..engine.tables import world
from ..jit import Int, Real, Struct, Table, Value, Var, constant, lanes, minimum, scratch, select, state, when
from .canvas import Canvas
from .contact import total_force
from .options import TouchOptions
from .sensor import ChannelLaw, Label, Sensor, axis_labels, types
from .tables import SensorInfo

_LEAST_SLIP = 1e-3  # m/s
_FORCES, _CENTER, _SLIPPING = 7, 13, 16  # first channels


class ContactStateReading(NamedTuple):
    """Scalars are ([B,] [H,] 1) and vectors ([B,] [H,] 3), in the world frame.

    Attributes:
        in_contact: bool, at the end of the step.
        touchdown, liftoff: bool, whether it happened at any time in the step. Starting on the ground is no touchdown.
        air_time, contact_time: s since the last liftoff or touchdown, in whole substeps; one of the two is 0.
        last_air_time, last_contact_time: s that the last finished phase took.
        normal_force, friction_force: N, on the link.
        center_of_pressure: m; the mean of the contact points, weighted by normal force, and moved ahead by rolling
            friction. Zero in the air.
        slipping: bool. Over half of the normal force is on sliding points, and `slip_speed` is over 1 mm/s.
        slip_speed: m/s; the mean over the contact points, weighted by normal force.
        friction_use: The friction force over its Coulomb limit, from 0 to 1.
    """

    in_contact: torch.Tensor
    touchdown: torch.Tensor
    liftoff: torch.Tensor
    air_time: torch.Tensor
    contact_time: torch.Tensor
    last_air_time: torch.Tensor
    last_contact_time: torch.Tensor
    normal_force: torch.Tensor
    friction_force: torch.Tensor
    center_of_pressure: torch.Tensor
    slipping: torch.Tensor
    slip_speed: torch.Tensor
    friction_use: torch.Tensor


_WIDTHS = (1, 1, 1, 1, 1, 1, 1, 3, 3, 3, 1, 1, 1)
_UNITS = ("", "", "", "s", "s", "s", "s", "N", "N", "m", "", "m/s", "")
_FLAGS = ("in_contact", "touchdown", "liftoff", "slipping")


class ContactState(TouchOptions):
    """Reads a `ContactStateReading`. The link is in contact during a substep in which the magnitudes of its contact
    forces sum to more than `threshold` (N).

    `read_sensors` packs the fields in their order, in 19 columns. Flags and timers get no error.
    `draw_debug` shows the normal force in `debug_color` and friction in `debug_friction_color`, as arrows from the
    centre of pressure, `debug_scale` m/N long.
    """

    threshold: NonNegative = 0.0
    debug_scale: Positive = 0.01
    debug_color: Color = (0.9, 0.1, 0.15, 1.0)
    debug_friction_color: Color = (0.1, 0.65, 0.3, 1.0)

    @model_validator(mode="after")
    def _is_in_the_world_frame(self) -> "ContactState":
        self._refuse("it reads in the world frame", "pos_offset", "euler_offset", "site")
        return self


class Loads(Struct):
    """Sums over contact points of: normal force (3), friction (3), and then, each times the normal force's size,
    position (3), 1, whether it slides, slip speed and friction coefficient; last, the friction's size."""

    size = 14


class ContactStateTable(Table):
    is_optional = True
    sensor = constant(Int)
    threshold = constant(Real)
    air = state(Int)  # these four count substeps, so they never drift
    contact = state(Int)
    last_air = state(Int)
    last_contact = state(Int)
    touchdown = scratch(Int)
    liftoff = scratch(Int)
    loads = scratch(Loads)


class ContactStateSensor(Sensor):
    type, _options_type, _table = types.ContactState, ContactState, ContactStateTable

    def _channel_laws(self) -> list[ChannelLaw]:
        return [ChannelLaw(is_exact=k < _FORCES or k == _SLIPPING) for k in range(sum(_WIDTHS))]

    def _labels(self) -> list[Label]:
        fields = zip(ContactStateReading._fields, _UNITS, _WIDTHS)
        return [label for name, unit, n in fields for label in (axis_labels(name, unit) if n > 1 else [(name, unit)])]

    def _settings(self) -> dict[str, Any]:
        return {"threshold": self.options.threshold}

    @staticmethod
    def _sample(info: SensorInfo, record: ContactStateTable, substep: Value) -> None:
        force = total_force(info)
        record.loads = info.blend(substep, force)(record.loads, _sum_loads(info) / world.h)
        with when(substep == 0):
            record.touchdown, record.liftoff = 0, 0
        touches = force > record.threshold
        lands, leaves = touches & (record.air > 0), ~touches & (record.contact > 0)
        record.touchdown, record.last_air = (
            select(lands, 1, record.touchdown),
            select(lands, record.air, record.last_air),
        )
        record.liftoff, record.last_contact = (
            select(leaves, 1, record.liftoff),
            select(leaves, record.contact, record.last_contact),
        )
        record.air, record.contact = select(touches, 0, record.air + 1), select(touches, record.contact + 1, 0)

    @staticmethod
    def _finish(info: SensorInfo, record: ContactStateTable) -> None:
        *vectors, load, sliding_load, slip, grip, friction = record.loads
        slip_speed = ratio(slip, load)
        slipping = (sliding_load > load * 0.5) & (slip_speed > _LEAST_SLIP)
        readings = (
            *(minimum(record.contact, 1), record.touchdown, record.liftoff),
            *(count * world.h for count in (record.air, record.contact, record.last_air, record.last_contact)),
            *vectors[:6],
            *(ratio(moment, load) for moment in vectors[6:]),
            *(select(slipping, 1, 0), slip_speed, select(grip > 0.0, minimum(friction / grip, 1.0), ratio(load, load))),
        )
        for k, reading in enumerate(readings):
            info.channel(k).truth = reading

    def _present(self, channels: torch.Tensor) -> ContactStateReading:
        fields = dict(zip(ContactStateReading._fields, channels.split(_WIDTHS, dim=-1)))
        return ContactStateReading(**fields | {name: fields[name].bool() for name in _FLAGS})

    def _draw(self, canvas: Canvas) -> None:
        truth, options = self._newest_truth(canvas), self.options
        for first, color in ((_FORCES, options.debug_color), (_FORCES + 3, options.debug_friction_color)):
            canvas.arrows(truth[..., _CENTER : _CENTER + 3], truth[..., first : first + 3] * options.debug_scale, color)


def _sum_loads(info: SensorInfo) -> Loads:
    total = Var(lanes(Loads.zero()))
    for slot, factor in info.contacts():
        load, friction = slot.impulse.x * abs(factor), slot.friction_impulse * factor
        moment = (slot.origin + slot.point) * load + rolling_moment(slot) * abs(factor)
        vectors = *slot.normal * (slot.impulse.x * factor), *friction, *moment
        weighted = Vec3(slot.is_sliding, slot.slip.norm(), slot.friction) * load
        total.value += Loads.of((*vectors, load, *weighted, friction.norm()))
    return total.value
