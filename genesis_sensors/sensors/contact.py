"""Whether a link touches anything."""

import torch
from pydantic import model_validator

from ..common.arrays import Array
from ..common.validation import Color, NonNegative, Positive
from ..engine.tables import world
from ..errors import warn
from ..host.request import Request
from ..jit import Int, Table, Value, Var, constant, lanes
from .canvas import Canvas
from .options import TouchOptions
from .sensor import ChannelLaw, Label, Sensor, types
from .tables import SensorInfo

_NOISE_TRIPS = "Contact has noise but threshold=0, so it reads True half the time in the air. Raise the threshold."


class Contact(TouchOptions):
    """Reads bool ([B,] [H,] 1): whether the magnitudes of the link's contact forces sum to more than `threshold` (N).

    So a pinched part reads True although its net force is zero. The error terms act on that sum, in newtons.
    While it touches, `draw_debug` shows a sphere of `debug_sphere_radius` (m) and `debug_color` at `pos_offset`.
    """

    threshold: NonNegative = 0.0
    debug_sphere_radius: Positive = 0.03
    debug_color: Color = (1.0, 0.65, 0.0, 1.0)

    @model_validator(mode="after")
    def _has_no_direction(self) -> "Contact":
        self._refuse("touching has no direction", "euler_offset")
        return self


class ContactTable(Table):
    sensor = constant(Int)


class ContactSensor(Sensor):
    type, _options_type, _table = types.Contact, Contact, ContactTable

    def _channel_laws(self) -> list[ChannelLaw]:
        if (any(self.options.noise) or any(self.options.random_walk)) and not self.options.threshold:
            warn(_NOISE_TRIPS)
        return [ChannelLaw(threshold=self.options.threshold)]

    def _labels(self) -> list[Label]:
        return [("in_contact", "")]

    def _review_error(self, request: Request, name: str, values: Array) -> None:
        if name == "noise" and not self.options.threshold:
            request.warn(values > 0, _NOISE_TRIPS)

    @staticmethod
    def _sample(info: SensorInfo, record: ContactTable, substep: Value) -> None:
        force, channel = total_force(info), info.channel(0)
        channel.truth = info.blend(substep, force)(channel.truth, force)

    def _present(self, channels: torch.Tensor) -> torch.Tensor:
        return channels.bool()

    def _draw(self, canvas: Canvas) -> None:
        radii = self._newest_truth(canvas)[..., 0] * self.options.debug_sphere_radius
        canvas.markers(self._frame(canvas)[0], radii, self.options.debug_color)


def total_force(info: SensorInfo) -> Value:
    """The sum of the magnitudes of this substep's contact forces."""
    total = Var(lanes(0.0))
    for slot, factor in info.contacts():
        total.value += slot.impulse.norm() * abs(factor)
    return total.value / world.h
