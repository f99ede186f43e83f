"""Tells a shape's own corners from the places where seams cut its edges."""

from ...jit import Value, Var, maximum, select, when
from ...model.shapes import GeomType
from ..algebra import Vec3, Z, sign
from .seams import resolution_of
from .tables import Geom, Vertex

SAME_CORNER = 3.0  # resolutions: neighbouring pieces overlap by one each


def is_at_corner(geom: Geom, offset: Vec3, normal: Vec3, gap: Value) -> Value:
    """For a contact point, in world axes from the geom's centre. All of a round surface or a rim counts."""
    inwards, tolerance = normal * -sign(offset.dot(normal)), resolution_of(geom.size) * SAME_CORNER
    on_core = geom.rotation.T @ (offset + inwards * (gap * 0.5 + geom.rounding))
    x, y, z = geom.core - on_core.abs()
    is_rod = (geom.type == GeomType.CAPSULE) | (geom.type == GeomType.CYLINDER)
    from_rim = maximum(z, geom.core.x - on_core.without(Z).norm())
    is_corner = Var(select(is_rod, from_rim, select(geom.type == GeomType.BOX, maximum(x, y, z), 0.0)) < tolerance)
    with when(geom.is_hull):
        is_corner.value = False
        for vertex in Vertex.between(geom.first_vertex, geom.end_vertex):
            is_corner.value |= (vertex.pos - on_core).norm2() < tolerance * tolerance
    return is_corner.value
