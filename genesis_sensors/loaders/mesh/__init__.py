"""An entity made of one mesh file."""

import numpy as np

from ...model.inertia import geoms_inertial
from ...model.records import Geom, Model, Visual
from ...morphs import Mesh
from ..files import find_file
from ..parts import single_body
from .files import read_parts, upright
from .hulls import HullMaker, has_volume, joined


def read_mesh_body(morph: Mesh, density: float) -> Model:
    file, turn = upright(find_file(morph.file), np.array(morph.scale), morph.file_meshes_are_zup)
    parts = read_parts(file)
    surface = joined(parts)
    is_solid = has_volume(surface) and not morph.recompute_inertia
    hulls = HullMaker(morph).of_parts(parts, morph.file) if morph.collision or not is_solid else []
    geoms = [Geom(hull, turn) for hull in hulls]
    inertial = geoms_inertial([Geom(surface, turn)] if is_solid else geoms, density)
    return single_body("mesh", inertial, geoms, [Visual(file, turn)], morph.fixed)
