"""What a picture depends on besides the scene and the view: the light, and the body that carries the camera."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..entity import RigidEntity
from ..model.meshes import unit
from ..sensors.camera_options import Light
from .drawn_scene import DrawnScene
from .view import View

DAYLIGHT = unit(np.array([0.45, 0.35, 1.0]))  # towards a sun fixed in the world, so shadows stay as a camera turns
_SUN_INTENSITY = 5.0  # the `intensity` of a light that is as bright as the sun


@dataclass(frozen=True, eq=False)
class Setting:
    """The links of the `carrier` are drawn from outside only, so that a camera in a housing sees out."""

    to_sun: NDArray[Any]
    lights: Sequence[Light] = ()
    carrier: Sequence[int] = ()

    @staticmethod
    def for_free_camera(view: View) -> "Setting":
        """The sun is above, behind and to the left of the camera."""
        right, _, forward = view.axes
        return Setting(unit(np.array([0, 0, 1.0]) - (0.5 * right + 0.3 * unit(forward * (1, 1, 0))) * (1, 1, 0)))

    def lamps(self) -> NDArray[np.float32]:
        """Rows of `shading.Lamps`. The first is dark, as a kernel takes no empty array."""
        rows = np.zeros((1 + len(self.lights), 7), np.float32)
        for row, light in zip(rows[1:], self.lights):
            row[:4] = (*light.pos, 1) if light.is_point else (*-unit(np.array(light.dir)), 0)
            row[4:] = np.array(light.color) * light.intensity / _SUN_INTENSITY
        return rows


def links_of(drawn: DrawnScene, entity: RigidEntity | None) -> list[int]:
    """The indices of an entity's drawn links, for all of its morphs."""
    return np.flatnonzero(np.isin(drawn.real_links, [link.idx for link in entity.links] if entity else [])).tolist()
