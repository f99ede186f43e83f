"""What `Scene(renderer=)` takes. There is one renderer."""

from typing import Any

from ..common.validation import Options
from ..errors import UnsupportedError

__all__ = ["BatchRenderer", "Rasterizer", "RayTracer"]


class Rasterizer(Options):
    """The software rasteriser that draws every camera's pictures. It is the default, and has no options."""


class RayTracer(Options):
    """Refused: no light is traced."""

    def __init__(self, *positional: Any, **options: Any) -> None:
        raise UnsupportedError(
            "renderers.RayTracer is not supported: no light is traced, so there would be no reflections, refraction "
            "or depth of field. Use gs.renderers.Rasterizer()."
        )


class BatchRenderer(Options):
    """Refused: `camera.render` gives one picture."""

    def __init__(self, *positional: Any, **options: Any) -> None:
        raise UnsupportedError(
            "renderers.BatchRenderer is not supported: camera.render gives one picture, not one for each environment. "
            "For those, use scene.add_sensor(gs.sensors.RasterizerCameraOptions(...))."
        )
