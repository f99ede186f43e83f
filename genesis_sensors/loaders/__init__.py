"""From a morph to the plain records that the engine builds on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import morphs
from ..common.validation import brief
from ..errors import ArgumentError, import_extra
from ..model.records import Model
from .finishing import finish
from .mesh import read_mesh_body
from .parts import OBJECT_DENSITY
from .primitives import read_primitive
from .urdf import read_urdf
from .variants import check_kinds, join_variants

__all__ = ["UsdStage", "load", "load_stage", "load_variants"]


@dataclass(frozen=True)
class UsdStage:
    """The entities of a USD stage, and its gravity (m/s2) if it has a physics scene."""

    models: list[Model]
    gravity: tuple[float, float, float] | None


def load(morph: morphs.Morph, density: float | None = None) -> Model:
    """The model of a morph, scaled and posed. `density` (kg/m3) gives mass to whatever its file gives none."""
    with np.errstate(all="ignore"):  # absurd figures overflow on their way to the check that refuses them
        return replace(finish(_read(morph, density), morph), touches_fixed_parents=isinstance(morph, morphs.MJCF))


def load_variants(listed: Sequence[morphs.Morph], density: float | None = None) -> Model:
    """One model that is each of these morphs in some of the environments."""
    check_kinds(listed)
    models = [load(morph, density) for morph in listed]
    return join_variants(models) if len(models) > 1 else models[0]


def load_stage(morph: morphs.USD, density: float | None = None) -> UsdStage:
    """One model for each free body, articulation and static collider, in metres, kilograms and Z up."""
    if not isinstance(morph, morphs.USD):
        raise ArgumentError(f"morph={brief(morph)}: give gs.morphs.USD(file=...), or use scene.add_entity.")
    import_extra("pxr.Usd", "usd", "Reading a USD stage")
    from .usd import read_usd

    with np.errstate(all="ignore"):
        models, gravity = read_usd(morph, density)
        return UsdStage([finish(model, morph) for model in models], gravity)


def _read(morph: morphs.Morph, density: float | None) -> Model:
    match morph:
        case morphs.Primitive():
            return read_primitive(morph, density or OBJECT_DENSITY)
        case morphs.Mesh():
            return read_mesh_body(morph, density or OBJECT_DENSITY)
        case morphs.URDF():
            return read_urdf(morph, density)
        case morphs.Terrain():
            from .terrain import read_terrain

            return read_terrain(morph)
        case morphs.MJCF():
            from .mjcf import read_mjcf  # imports MuJoCo

            return read_mjcf(morph, density)
        case morphs.USD():
            raise ArgumentError(f"morph=USD(file={morph.file!r}) may hold many entities; give it to scene.add_stage.")
    raise ArgumentError(f"morph={brief(morph)}: give one of gs.morphs, such as gs.morphs.Box(size=(1, 1, 1)).")
