"""Entities of one primitive shape."""

import numpy as np

from .. import morphs
from ..errors import ArgumentError
from ..model import shapes
from ..model.inertia import shape_inertial
from ..model.pose import Pose
from ..model.records import Geom, Model, Visual
from .parts import single_body, turn_z_to


def read_primitive(morph: morphs.Primitive, density: float) -> Model:
    shape = _shape(morph)
    pose = turn_z_to(morph.normal) if isinstance(morph, morphs.Plane) else Pose()
    inertial = shape_inertial(shape, density)
    return single_body(shape.type.name.lower(), inertial, [Geom(shape, pose)], [Visual(shape, pose)], morph.fixed)


def _shape(morph: morphs.Primitive) -> shapes.Shape:
    match morph:
        case morphs.Plane():
            return shapes.plane()
        case morphs.Box():
            return shapes.box(morph.size or np.array(morph.upper) - np.array(morph.lower))
        case morphs.Sphere():
            return shapes.sphere(morph.radius)
        case morphs.Capsule():
            return shapes.capsule(morph.radius, morph.height)
        case morphs.Cylinder():
            return shapes.cylinder(morph.radius, morph.height)
        case morphs.Ellipsoid():
            return shapes.ellipsoid(morph.radii)
    raise ArgumentError(f"morph={type(morph).__name__}() has no shape; give one such as gs.morphs.Sphere().")
