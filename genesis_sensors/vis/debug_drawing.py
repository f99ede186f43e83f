"""`scene.draw_debug_arrow` and its kin."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common import arguments
from ..common.validation import Color, NonNegative, Options, Positive, brief
from ..errors import ArgumentError
from . import marks
from .marks import Kind, Marks

_RED = (0.9, 0.1, 0.15, 1.0)


class draw_debug(Options):  # named so that its errors read as the call's
    color: Color = _RED
    radius: Positive = 1.0
    axis_length: Positive = 1.0
    axis_radius: Positive = 1.0
    origin_size: NonNegative = 0.0


class DebugObject:
    """What a `draw_debug_...` call returns, for `clear_debug_object`."""


class DebugDrawing:
    """Shapes that stay in the viewer, in replays and in debug cameras until they are cleared.

    Positions are in m, in the world as it is drawn: add `scene.envs_offset[k]` to a position read from environment k.
    Colours are RGB or RGBA, from 0 to 1.
    """

    def __init__(self) -> None:
        self._debug_objects: dict[DebugObject, Marks] = {}

    def draw_debug_arrow(
        self, pos: Any, vec: Any = (0, 0, 1), radius: float = 0.01, color: Any = _RED
    ) -> DebugObject | None:
        """An arrow from `pos` (3,) to `pos + vec`. A zero vector draws nothing and returns None."""
        arrow = _marks(Kind.ARROW, _array("pos", pos, 3), _array("vec", vec, 3), radius, color)
        return self._keep(arrow) if len(arrow) else None

    def draw_debug_line(self, start: Any, end: Any, radius: float = 0.002, color: Any = _RED) -> DebugObject:
        """A line between two points (3,)."""
        first = _array("start", start, 3)
        return self._keep(_marks(Kind.LINE, first, _array("end", end, 3) - first, radius, color))

    def draw_debug_sphere(self, pos: Any, radius: float = 0.01, color: Any = _RED) -> DebugObject:
        """A sphere about `pos` (3,)."""
        return self._keep(_marks(Kind.SPHERE, _array("pos", pos, 3), 0, radius, color))

    def draw_debug_spheres(self, poss: Any, radius: float = 0.01, color: Any = _RED) -> DebugObject:
        """A sphere about each of `poss` (n, 3)."""
        centers = arguments.numbers("poss", poss, np.float32)
        if centers.size and centers.shape[-1:] != (3,):
            raise ArgumentError(f"poss has shape {centers.shape}; give (n, 3).")
        return self._keep(_marks(Kind.SPHERE, centers.reshape(-1, 3), 0, radius, color))

    def draw_debug_frame(
        self, T: Any, axis_length: float = 1.0, origin_size: float = 0.015, axis_radius: float = 0.01
    ) -> DebugObject:
        """The x, y and z axes of a transform (4, 4) in red, green and blue, round a sphere of radius `origin_size`."""
        sizes = draw_debug(axis_length=axis_length, origin_size=origin_size, axis_radius=axis_radius)
        transform = _array("T", T, 4, 4)
        axes = marks.axes(transform[:3, 3], transform[:3, :3], sizes.axis_length, sizes.axis_radius)
        origin = marks.make(Kind.SPHERE, transform[:3, 3], 0, sizes.origin_size, (0.3, 0.3, 0.3, 1))
        return self._keep(marks.together([axes, origin]))

    def clear_debug_object(self, obj: DebugObject | None) -> None:
        """Remove what one call drew. None, and an object that is already gone, are let pass."""
        if obj is None:
            return
        if not isinstance(obj, DebugObject):
            raise ArgumentError(f"obj={brief(obj)}: give what a draw_debug_... call returned.")
        self._debug_objects.pop(obj, None)

    def clear_debug_objects(self) -> None:
        """Remove all that the `draw_debug_...` calls drew. Sensors go on drawing."""
        self._debug_objects.clear()

    def _keep(self, drawn: Marks) -> DebugObject:
        handle = DebugObject()
        self._debug_objects[handle] = drawn
        return handle


def _marks(kind: Kind, start: NDArray[Any], vector: Any, radius: float, color: Any) -> Marks:
    style = draw_debug(radius=radius, color=color)
    return marks.make(kind, start, vector, style.radius, marks.with_alpha(style.color))


def _array(name: str, value: Any, *shape: int) -> NDArray[Any]:
    """A batch of one environment will do."""
    array = arguments.numbers(name, value, np.float32)
    if array.shape not in (shape, (1, *shape)):
        raise ArgumentError(f"{name} has shape {array.shape}; give {shape}.")
    return array.reshape(shape)
