"""From a morph to the plain records that the engine builds on."""

import numpy as np

from .. import morphs
from ..errors import ArgumentError
from ..model.records import Model
from ..validation import brief
from .finishing import finish
from .primitives import read_primitive
from .urdf import read_urdf

__all__ = ["load"]

OBJECT_DENSITY = 600.0
ROBOT_DENSITY = 1500.0


@np.errstate(all="ignore")  # absurd figures overflow on their way to the check that refuses them
def load(morph: morphs.Morph, density: float | None = None) -> Model:
    """The model of a morph, scaled and posed. `density` (kg/m3) gives mass to whatever its file gives none."""
    if isinstance(morph, morphs.Primitive):
        model = read_primitive(morph, density or OBJECT_DENSITY)
    elif isinstance(morph, morphs.URDF):
        model = read_urdf(morph, density or ROBOT_DENSITY)
    else:
        raise ArgumentError(f"morph={brief(morph)}: give one of gs.morphs, such as gs.morphs.Box(size=(1, 1, 1)).")
    return finish(model, morph)
