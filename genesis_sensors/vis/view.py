"""Where a picture is taken from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common import arguments
from ..common.validation import brief
from ..errors import ArgumentError
from ..model.meshes import unit


@dataclass(frozen=True, eq=False)
class View:
    """A pinhole at `pos` that faces `lookat`. `fov` is vertical, in degrees; lengths are in m."""

    pos: NDArray[Any]
    lookat: NDArray[Any]
    up: NDArray[Any]
    fov: float
    near: float = 0.01
    far: float = 1e4

    @staticmethod
    def of(pos: Any, lookat: Any, up: Any, fov: float, *clipping: float) -> "View":
        """From a user's arguments."""
        view = View(_vector("pos", pos), _vector("lookat", lookat), _vector("up", up), fov, *clipping)
        if view.distance < 1e-9:
            raise ArgumentError(f"pos and lookat are both {view.pos.tolist()}; give two different points.")
        if not view.up.any():
            raise ArgumentError("up is zero; give a direction, such as (0, 0, 1).")
        return view

    @staticmethod
    def at(transform: NDArray[Any], distance: float, fov: float, *clipping: float) -> "View":
        """A transform (4, 4) looks along its -z, with its y up."""
        pos = transform[:3, 3]
        return View(pos, pos - unit(transform[:3, 2]) * distance, transform[:3, 1], fov, *clipping)

    @property
    def distance(self) -> float:
        return float(np.linalg.norm(self.lookat - self.pos))

    @cached_property
    def axes(self) -> NDArray[Any]:
        """Rows that point right, down and forward. A view along `up` has y, or else x, at the top."""
        forward = unit(self.lookat - self.pos)
        rights = (np.cross(forward, up) for up in (unit(self.up), (0, 1, 0), (1, 0, 0)))
        right = unit(next(right for right in rights if np.linalg.norm(right) > 1e-6))
        return np.array([right, np.cross(forward, right), forward])

    def focal(self, height: int) -> float:
        """The focal length in pixels, for a picture of this height."""
        return height / 2 / np.tan(np.radians(self.fov) / 2)

    def shifted(self, shift: NDArray[Any]) -> "View":
        return replace(self, pos=self.pos + shift, lookat=self.lookat + shift)

    def changed(self, transform: Any, pos: Any, lookat: Any, up: Any, name: str = "transform") -> "View":
        """What is None stays as it is. A transform (4, 4) looks along its -z, with its y up; errors call it `name`."""
        if transform is not None:
            matrix = arguments.numbers(name, transform)
            if matrix.shape != (4, 4) or any(value is not None for value in (pos, lookat, up)):
                raise ArgumentError(f"{name}={brief(transform)}: give a (4, 4) matrix, without pos, lookat or up.")
            pos, lookat, up = matrix[:3, 3], matrix[:3, 3] - matrix[:3, 2] * self.distance, matrix[:3, 1]
        pos, lookat, up = (
            old if new is None else new for old, new in [(self.pos, pos), (self.lookat, lookat), (self.up, up)]
        )
        return View.of(pos, lookat, up, self.fov, self.near, self.far)


def _vector(name: str, value: Any) -> NDArray[Any]:
    array = arguments.numbers(name, value)
    if array.shape not in ((3,), (1, 3)) or abs(array).max() > 1e9:
        raise ArgumentError(f"{name}={brief(value)}: give three numbers, each within 1e9.")
    return array.reshape(3).copy()
