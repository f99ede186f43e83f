"""The net contact force on a link."""

import math
from typing import Annotated, Any, Literal

from pydantic import model_validator

from ..common.validation import Color, Positive
from ..engine.algebra import Vec3
from ..engine.tables import world
from ..jit import Int, Table, Value, Var, constant, lanes, when
from ..utils import geom
from .canvas import Canvas
from .options import AxisSpreads, Ceiling, TouchOptions, by_axis
from .sensor import ChannelLaw, Label, Sensor, axis_labels, types
from .tables import SensorInfo


class ContactForce(TouchOptions):
    """Reads ([B,] [H,] 3) N: the net contact force on the link, friction included. A 1 kg box at rest reads +9.81 in z.

    Attributes:
        frame: "link" is the link's frame at the end of the step, turned by `euler_offset`; "world" is the world's.
        min_force, max_force: N, one number or one for each axis. A component of smaller magnitude reads 0, and a larger
            one saturates and keeps its sign.
        debug_scale: The length (m/N) of the arrow that `draw_debug` shows, from `pos_offset` along the force.
        debug_color: Its colour.
    """

    frame: Literal["link", "world"] = "link"
    min_force: AxisSpreads = (0.0, 0.0, 0.0)
    max_force: Annotated[tuple[Ceiling, Ceiling, Ceiling], by_axis] = (math.inf, math.inf, math.inf)
    debug_scale: Positive = 0.01
    debug_color: Color = (0.9, 0.1, 0.15, 1.0)

    @model_validator(mode="after")
    def _check_range_and_frame(self) -> "ContactForce":
        if any(low >= high for low, high in zip(self.min_force, self.max_force)):
            raise ValueError(f"min_force={self.min_force} must be under max_force={self.max_force}")
        if self.frame == "world":
            self._refuse("frame='world' is not turned", "euler_offset")
        return self


class ContactForceTable(Table):
    sensor = constant(Int)
    is_turned = constant(Int)


class ContactForceSensor(Sensor):
    type, _options_type, _table = types.ContactForce, ContactForce, ContactForceTable

    def _channel_laws(self) -> list[ChannelLaw]:
        return list(map(ChannelLaw, self.options.min_force, self.options.max_force))

    def _labels(self) -> list[Label]:
        return axis_labels("", "N")

    def _settings(self) -> dict[str, Any]:
        return {"is_turned": self.options.frame == "link"}

    @staticmethod
    def _sample(info: SensorInfo, record: ContactForceTable, substep: Value) -> None:
        impulse = Var(lanes(Vec3.zero()))
        for slot, factor in info.contacts():
            impulse.value += slot.world_impulse * factor
        info.blend_vector(substep, impulse.value / world.h)

    @staticmethod
    def _finish(info: SensorInfo, record: ContactForceTable) -> None:
        with when(record.is_turned != 0):
            info.set_vector(info.world_to_sensor.rotate(info.vector()))

    def _draw(self, canvas: Canvas) -> None:
        (pos, quat), force = self._frame(canvas), self._newest_truth(canvas)
        force = geom.transform_by_quat(force, quat) if self.options.frame == "link" else force
        canvas.arrows(pos, force * self.options.debug_scale, self.options.debug_color)
