"""An entity made of one mesh file."""

import numpy as np

from ...model.inertia import geoms_inertial
from ...model.records import Geom, Model, Visual
from ...morphs import Mesh
from ..files import find_file
from ..parts import single_body
from .colliders import ColliderMaker
from .files import read_parts, upright
from .measures import joined, signed_volume


def read_mesh_body(morph: Mesh, density: float) -> Model:
    file, turn = upright(find_file(morph.file), np.array(morph.scale), morph.file_meshes_are_zup)
    parts = read_parts(file)
    surface = joined(parts)
    is_solid = signed_volume(surface) != 0 and not morph.recompute_inertia
    colliders = ColliderMaker(morph).of_parts(parts, morph.file, morph.fixed) if morph.collision or not is_solid else []
    geoms = [Geom(shape, turn) for shape in colliders]
    inertial = geoms_inertial([Geom(surface, turn)] if is_solid else geoms, density)
    return single_body("mesh", inertial, geoms, [Visual(file, turn)], morph.fixed)
