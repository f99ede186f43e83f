"""How an entity looks: `scene.add_entity(morph, surface=gs.surfaces.Default(color=(0.9, 0.3, 0.2)))`.

A surface changes nothing in the physics; friction and the like belong to `gs.materials`.
"""

from typing import Literal

from .common.validation import Color, Fraction, Options
from .options.vis import PASSED_OVER

__all__ = [
    *("BSDF", "Aluminium", "Collision", "Copper", "Default", "Emission", "Glass", "Gold", "Iron", "Metal"),
    *("Plastic", "Reflective", "Rough", "Smooth", "Surface", "Water"),
]


class Surface(Options):
    """An entity's colour and opacity, and which of its shapes are drawn. The subclasses differ only in their defaults.

    Attributes:
        color: RGB or RGBA from 0 to 1, for the whole entity. None keeps the colours of its file.
        opacity: Replaces the alpha of its colours.
        vis_mode: "collision" draws the collision shapes in place of the visual meshes.
    """

    _passed_over = PASSED_OVER["Surface"]

    color: Color | None = None
    opacity: Fraction | None = None
    vis_mode: Literal["visual", "collision"] = "visual"


class Default(Surface):
    """The colours of the entity's file, unless `color` is given."""


BSDF = Emission = Plastic = Reflective = Rough = Smooth = Default


class Collision(Surface):
    """Draws the collision shapes in place of the visual meshes."""

    vis_mode: Literal["visual", "collision"] = "collision"


class Glass(Surface):
    """Translucent pale blue."""

    color: Color | None = (0.55, 0.75, 0.88, 0.4)


class Water(Surface):
    """Translucent blue."""

    color: Color | None = (0.35, 0.6, 0.85, 0.5)


class Metal(Surface):
    """Mid grey."""

    color: Color | None = (0.55, 0.56, 0.58)


Iron = Metal


class Aluminium(Surface):
    """Light grey."""

    color: Color | None = (0.82, 0.83, 0.85)


class Copper(Surface):
    """Reddish brown."""

    color: Color | None = (0.78, 0.47, 0.3)


class Gold(Surface):
    """Golden yellow."""

    color: Color | None = (0.92, 0.74, 0.27)
