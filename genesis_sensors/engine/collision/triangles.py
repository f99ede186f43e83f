"""The triangles of terrains and exact meshes that lie in a box. For one lane, in doubles and in the surface's frame."""

from collections.abc import Iterator
from functools import reduce
from operator import and_

from ...jit import (
    Value,
    Var,
    break_if,
    clamp,
    double,
    floor,
    forever,
    maximum,
    minimum,
    otherwise,
    select,
    skip_if,
    subroutine,
    to_int,
    when,
)
from ...model.shapes import TRIANGLE_MESH, GeomType
from ..algebra import Vec3, X, Y, Z, sign
from .support import Triangle
from .tables import FAR, Geom, Height, MeshTriangle, TreeNode, search

_TOPS, _CELL_PIECES = 2, 10  # a cell's two triangles, and then two for a wall on each of its sides
_NUDGE = 1e-3  # of a cell: puts a point on a wall on one side of it, whatever the rounding
_SKIRT = 1.0  # m by which a terrain's outer wall reaches below what is near it


def each_piece(geom: Geom, lower: Vec3, upper: Vec3) -> Iterator[Value]:
    """A loop over a geom's convex pieces. A surface's are its triangles that reach into the box, each put in
    `Triangle` in turn; any other geom is one piece. The number that it yields tells pieces apart within one box."""
    search.cursor = select(geom.type == TRIANGLE_MESH, geom.first_node, 0)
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


def terrain_height(terrain: Geom, point: Vec3) -> Value:
    """Beyond its edge, the height of that edge."""
    return _Cells(terrain, point + (X + Y) * (terrain.cell * _NUDGE), point).height_at(point)


def nearest_axis(direction: Vec3) -> Vec3:
    x, y, z = direction.abs()
    axis = select(x > maximum(y, z), X, select(y > z, Y, Z))
    return axis * sign(axis.dot(direction))


def lies_within(p: Vec3, q: Vec3, r: Vec3, point: Vec3, direction: Vec3, least: Value | float = 0.0) -> Value:
    """Whether a point, seen along a unit direction that faces the triangle, is at least this far within it."""
    insets = ((direction.cross(stop - start), point - start) for start, stop in ((p, q), (q, r), (r, p)))
    return reduce(and_, (inwards.dot(arm) >= inwards.norm() * least for inwards, arm in insets))


@subroutine
def _find_burial(geom: Geom, point: Vec3, up: Vec3) -> None:
    with when(geom.type == GeomType.TERRAIN):
        x, y, _ = point.abs() - geom.core
        search.depth = select(maximum(x, y) < 0.0, terrain_height(geom, point) - point.z, -1.0)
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
    with when(geom.type == GeomType.TERRAIN):
        _Cells(geom, lower, upper).find_next()
    with otherwise():
        _descend_tree(geom, lower, upper)


def _descend_tree(mesh: Geom, lower: Vec3, upper: Vec3) -> None:
    cursor = Var(search.cursor)
    with forever():
        search.cursor = -1
        break_if(cursor.value >= mesh.end_node)
        node = TreeNode(cursor.value)
        is_met = _boxes_meet(node.lower, node.upper, lower, upper)
        search.cursor = cursor.value = select(is_met, node.index + 1, node.end)
        skip_if(~is_met | (node.triangle < 0))
        triangle = MeshTriangle(node.triangle)
        Triangle().set_corners(*(double(corner) for corner in (triangle.p, triangle.q, triangle.r)))
        break_if(is_met)


def _boxes_meet(lower_a: Vec3, upper_a: Vec3, lower_b: Vec3, upper_b: Vec3) -> Value:
    return maximum(*(lower_a - upper_b), *(lower_b - upper_a)) <= 0.0


class _Cells:
    """Those of a terrain that lie under a box."""

    def __init__(self, terrain: Geom, lower: Vec3, upper: Vec3) -> None:
        self._terrain, self._lower, self._upper = terrain, lower, upper
        self._core, self._cell = double(terrain.core), double(terrain.cell)
        (self._i, self._j), (last_i, last_j) = self._cell_of(lower), self._cell_of(upper)
        self._n_columns = last_j - self._j + 1
        self._n_cells = (last_i - self._i + 1) * self._n_columns

    def height_at(self, point: Vec3) -> Value:
        """In the first of the cells."""
        i, j = self._i, self._j
        u, v, _ = ((point - self._corner(i, j, 0, 0, point.z)) / self._cell).map(lambda part: clamp(part, 0.0, 1.0))
        first, last = self._height(i, j, 0, 0), self._height(i, j, 1, 1)
        middle = select(u > v, self._height(i, j, 1, 0), self._height(i, j, 0, 1))
        return first + (middle - first) * maximum(u, v) + (last - middle) * minimum(u, v)

    def find_next(self) -> None:
        terrain, cursor = self._terrain, Var(search.cursor)
        with forever():
            cell, piece = cursor.value // _CELL_PIECES, cursor.value % _CELL_PIECES
            search.cursor = -1
            break_if(cell >= self._n_cells)
            i, j = self._i + cell // self._n_columns, self._j + cell % self._n_columns
            is_below = maximum(*(self._height(i, j, di, dj) for di in (0, 1) for dj in (0, 1))) < self._lower.z
            is_inner = (minimum(i, j) > 0) & (i < terrain.n_x - 1) & (j < terrain.n_y - 1)
            is_last = is_below | ((piece == _TOPS - 1) & is_inner & (terrain.corner_spacing == 1))
            search.cursor = cursor.value = select(is_last, (cell + 1) * _CELL_PIECES, cursor.value + 1)
            skip_if(is_below)
            exists = Var(True)
            with when(piece < _TOPS):
                corners = (0, 0), (1, piece), (1 - piece, 1)
                self._set(*(self._corner(i, j, di, dj, self._height(i, j, di, dj)) for di, dj in corners))
            with otherwise():
                exists.value = self._set_wall(i, j, (piece - _TOPS) >> 1, is_second_half=(piece & 1) != 0)
            p, q, r = Triangle().p, Triangle().q, Triangle().r
            skip_if(~(exists.value & _boxes_meet(p.map(minimum, q, r), p.map(maximum, q, r), self._lower, self._upper)))
            Triangle().set_corners(p, q, r)
            break_if(exists.value)

    def _set_wall(self, i: Value, j: Value, side: Value, is_second_half: Value) -> Value:
        """From one of a cell's edges, which run counter-clockwise, down to its neighbour's. Returns if there is any."""
        start, stop = (_corner_of_cell(k & 3) for k in (side, side + 1))
        out_i, out_j = stop[1] - start[1], start[0] - stop[0]
        terrain, other_i, other_j = self._terrain, i + out_i, j + out_j
        is_inside = (minimum(other_i, other_j) >= 0) & (other_i < terrain.n_x) & (other_j < terrain.n_y)
        tops = [self._height(i, j, di, dj) for di, dj in (start, stop)]
        feet = [Var(minimum(*tops, self._lower.z) - _SKIRT) for _ in tops]
        with when(is_inside):
            for foot, top, (di, dj) in zip(feet, tops, (start, stop)):
                foot.value = minimum(self._height(other_i, other_j, di - out_i, dj - out_j), top)
        top_start, top_stop = self._corner(i, j, *start, tops[0]), self._corner(i, j, *stop, tops[1])
        foot_start, foot_stop = self._corner(i, j, *start, feet[0].value), self._corner(i, j, *stop, feet[1].value)
        self._set(top_start, select(is_second_half, foot_stop, foot_start), select(is_second_half, top_stop, foot_stop))
        return select(is_second_half, top_stop.z - foot_stop.z, top_start.z - foot_start.z) > 1e-6

    @staticmethod
    def _set(p: Vec3, q: Vec3, r: Vec3) -> None:
        Triangle().p, Triangle().q, Triangle().r = p, q, r

    def _cell_of(self, pos: Vec3) -> tuple[Value, Value]:
        x, y, _ = (pos + self._core) / self._cell
        return to_int(clamp(floor(x), 0, self._terrain.n_x - 1)), to_int(clamp(floor(y), 0, self._terrain.n_y - 1))

    def _height(self, i: Value, j: Value, di: Value | int, dj: Value | int) -> Value:
        terrain, spacing = self._terrain, self._terrain.corner_spacing
        return double(Height(terrain.first_height + (i * spacing + di) * terrain.row_length + j * spacing + dj).z)

    def _corner(self, i: Value, j: Value, di: Value | int, dj: Value | int, z: Value) -> Vec3:
        return Vec3((i + di) * self._cell - self._core.x, (j + dj) * self._cell - self._core.y, z)


def _corner_of_cell(k: Value) -> tuple[Value, Value]:
    return ((k + 1) >> 1) & 1, k >> 1
