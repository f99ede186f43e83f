"""Names that Genesis's scripts import at their top, but use only under some flag. They raise when they are called."""

from collections.abc import Callable
from typing import Any, NoReturn

from ..errors import UnsupportedError


def _refused(name: str, instead: str) -> Callable[..., NoReturn]:
    def refuse(*arguments: Any, **options: Any) -> NoReturn:
        raise UnsupportedError(f"{name} is not supported; {instead}.")

    return refuse


qd_to_torch = _refused("qd_to_torch", "the solver's arrays are read by its getters")
qd_to_numpy = _refused("qd_to_numpy", "the solver's arrays are read by its getters")
FrameImageExporter = _refused("FrameImageExporter", "camera.save_image writes a picture")
