"""The triangles of terrains and exact meshes that lie in a box. For one lane, in doubles and in the surface's frame."""

from collections.abc import Iterator
from functools import reduce
from operator import and_

from ...jit import (
    Value,
    Var,
    break_if,
    double,
    forever,
    maximum,
    minimum,
    otherwise,
    select,
    skip_if,
    subroutine,
    when,
)
from ...model.shapes import TRIANGLE_MESH, GeomType
from ..algebra import Vec3, Z, sign
from .heightfield import Heightfield
from .support import Triangle, boxes_meet, nearest_axis
from .tables import FAR, Geom, MeshTriangle, TreeNode, search


def each_piece(geom: Geom, lower: Vec3, upper: Vec3) -> Iterator[Value]:
    """A loop over a geom's convex pieces. A surface's are its triangles that reach into the box, each put in
    `Triangle` in turn; any other geom is one piece. It yields the pieces' numbers."""
    search.cursor = select(geom.type == TRIANGLE_MESH, geom.first_node, 0)
    with when(geom.is_terrain):
        Heightfield(geom).start_walk(lower, upper)
    with forever():
        with when(geom.is_surface):
            _find_next_triangle(geom, lower, upper)
        with otherwise():
            search.cursor = select(search.cursor == 0, 1, -1)
        break_if(search.cursor < 0)
        yield search.cursor


def burial(geom: Geom, point: Vec3) -> tuple[Vec3, Value]:
    """A solid surface's upward axis, and how deep a point lies along it; negative if the point is outside."""
    up = select(geom.type == GeomType.TERRAIN, Z, nearest_axis(geom.rotation.T @ Z))
    _find_burial(geom, double(point), double(up))
    return up, search.depth


def lies_within(p: Vec3, q: Vec3, r: Vec3, point: Vec3, direction: Vec3, least: Value | float = 0.0) -> Value:
    """Whether a point, seen along a unit direction that faces the triangle, is at least this far within it."""
    insets = ((direction.cross(stop - start), point - start) for start, stop in ((p, q), (q, r), (r, p)))
    return reduce(and_, (inwards.dot(arm) >= inwards.norm() * least for inwards, arm in insets))


@subroutine
def _find_burial(geom: Geom, point: Vec3, up: Vec3) -> None:
    with when(geom.is_terrain):
        x, y, _ = point.abs() - geom.core
        search.depth = select(maximum(x, y) < 0.0, Heightfield(geom).height_at(point) - point.z, -1.0)
    with otherwise():
        search.depth = _depth_in_mesh(geom, point, up)


def _depth_in_mesh(geom: Geom, point: Vec3, up: Vec3) -> Value:
    """The point is inside if the nearest triangle above it faces up."""
    nearest, is_exit, far = Var(double(FAR)), Var(False), point + up * FAR
    for _ in each_piece(geom, point.map(minimum, far), point.map(maximum, far)):
        triangle = Triangle()
        facing = triangle.normal.dot(up)
        distance = (triangle.p - point).dot(triangle.normal) / facing
        is_over = lies_within(triangle.p, triangle.q, triangle.r, point, up * sign(facing), -1e-12)
        # Where a way in and a way out coincide, the point is outside one solid and under another.
        rank = distance + select(facing > 0.0, 1e-9, 0.0)
        with when(is_over & (abs(facing) > 1e-9) & (distance > 0.0) & (rank < nearest.value)):
            nearest.value, is_exit.value = rank, facing > 0.0
    return select(is_exit.value, nearest.value, -1.0)


@subroutine
def _find_next_triangle(geom: Geom, lower: Vec3, upper: Vec3) -> None:
    """From `search.cursor` on, which becomes -1 at the end."""
    with when(geom.is_terrain):
        Heightfield(geom).find_next(lower, upper)
    with otherwise():
        _descend_tree(geom, lower, upper)


def _descend_tree(mesh: Geom, lower: Vec3, upper: Vec3) -> None:
    cursor = Var(search.cursor)
    with forever():
        search.cursor = -1
        break_if(cursor.value >= mesh.end_node)
        node = TreeNode(cursor.value)
        is_met = boxes_meet(node.lower, node.upper, lower, upper)
        search.cursor = cursor.value = select(is_met, node.index + 1, node.end)
        skip_if(~is_met | (node.triangle < 0))
        triangle = MeshTriangle(node.triangle)
        Triangle().set_corners(*(double(corner) for corner in (triangle.p, triangle.q, triangle.r)))
        break_if(is_met)
