"""Whether a link touches anything."""

from typing import Any

import torch
from pydantic import model_validator

from ..common.validation import Color, NonNegative, Positive
from ..engine.tables import world
from ..errors import warn
from ..jit import Int, Table, Value, Var, constant, lanes
from .canvas import Canvas
from .options import TouchOptions
from .sensor import ChannelLaw, Sensor, types
from .tables import SensorInfo


class Contact(TouchOptions):
    """Reads bool ([B,] [H,] 1): whether the magnitudes of the link's contact forces sum to more than `threshold` (N).

    So a pinched part touches although its net force is zero. The error terms act on that sum, in newtons.
    While it touches, `draw_debug` shows a sphere at `pos_offset`.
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
        self._warn_if_noise_trips(any(self.options.noise) or any(self.options.random_walk))
        return [ChannelLaw(threshold=self.options.threshold)]

    def set_noise(self, noise: Any, envs_idx: Any = None) -> None:
        self._warn_if_noise_trips(self._batch.values("noise", noise, (1,), envs_idx, least=0)[0].any())
        super().set_noise(noise, envs_idx)

    def _warn_if_noise_trips(self, is_noisy: Any) -> None:
        if is_noisy and not self.options.threshold:
            warn("Contact has noise but threshold=0, so it reads True half the time in the air. Raise the threshold.")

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
