"""A terrain's cells, and their triangles. In the terrain's frame, and unless it says otherwise, for one lane and in
doubles."""

from collections.abc import Iterator
from itertools import product

from ...jit import (
    Int,
    Table,
    Value,
    Var,
    any_lane,
    break_if,
    clamp,
    double,
    forever,
    lanes,
    maximum,
    minimum,
    otherwise,
    select,
    shared,
    skip_if,
    to_int,
    when,
)
from ..algebra import Mat3, Vec3, X, Y
from .support import Triangle
from .tables import Geom, Height, search

_TOPS, _CELL_PIECES = 2, 10  # a cell's two triangles, and then two for a wall on each of its sides
WALL_NUDGE = 1e-3  # of a cell: puts a point on a wall on one side of it, whatever the rounding
_SKIRT = 1.0  # m by which a terrain's outer wall reaches below what is near it


class CellWalk(Table):
    """One record: a walk over the pieces of the cells under a box."""

    i = shared(Int)
    j = shared(Int)
    piece = shared(Int)
    first_j = shared(Int)
    last_i = shared(Int)
    last_j = shared(Int)


walk = CellWalk()


class Heightfield:
    def __init__(self, terrain: Geom) -> None:
        self._terrain = terrain

    def height_at(self, point: Vec3, nudge: float = 0.0) -> Value:
        """Beyond its edge, the height of that edge. Within `nudge` cells of a wall, that of its +x or +y side."""
        cell = self._terrain.cell
        i, j = self._cell_of(point + (X + Y) * (cell * nudge))
        u, v, _ = ((point - self.corner(i, j, 0, 0, point.z)) / double(cell)).map(lambda part: clamp(part, 0.0, 1.0))
        first, last = self._height(i, j, 0, 0), self._height(i, j, 1, 1)
        middle = select(u > v, self._height(i, j, 1, 0), self._height(i, j, 0, 1))
        return height_in_cell(first, middle, last, u, v)

    def may_reach(self, geom: Geom, center: Vec3, rotation: Mat3, pad: Value, is_asked: Value) -> Value:
        """The lanes in which a padded core may touch the ground. This cull is in the scene's precision."""
        terrain, extent = self._terrain, rotation.map(abs) @ geom.core + Vec3(pad, pad, pad)
        is_sought, is_reached, per_cell = Var(is_asked), Var(lanes(False)), 1.0 / terrain.cell
        for i, j, (z00, z01, z10, z11), is_met in self.cells_under(center, extent, is_sought):
            arm = center + Vec3(terrain.core.x - i * terrain.cell, terrain.core.y - j * terrain.cell, -z00)
            reaches = self.may_have_walls(i, j)
            for fall_x, fall_y in ((z00 - z10, z10 - z11), (z01 - z11, z00 - z01)):
                normal = Vec3(fall_x * per_cell, fall_y * per_cell, 1.0)
                reach = geom.extent_along(rotation.T @ normal) + pad * normal.norm()
                reaches |= arm.dot(normal) <= reach
            is_reached.value |= is_met & reaches
            is_sought.value &= ~is_reached.value
        return is_reached.value

    def cells_under(
        self, center: Vec3, extent: Vec3, going: Var[Value]
    ) -> Iterator[tuple[Value, Value, list[Value], Value]]:
        """A loop in which each lane walks the cells under its own box, for as long as it is `going`. It yields a cell's
        numbers, the heights of its corners, and the lanes in which it rises to the box."""
        (first_i, first_j), (last_i, last_j) = self._cell_of(center - extent), self._cell_of(center + extent)
        next_i, next_j = Var(first_i), Var(first_j)
        with forever():
            i, j, has_cell = next_i.value, next_j.value, going.value
            break_if(~any_lane(has_cell))
            ends_row = j >= last_j
            next_i.value, next_j.value = minimum(select(ends_row, i + 1, i), last_i), select(ends_row, first_j, j + 1)
            going.value = has_cell & ~(ends_row & (i >= last_i))
            heights = [self._stored(i, j, di, dj) for di in (0, 1) for dj in (0, 1)]
            is_met = has_cell & ~(maximum(*heights) < center.z - extent.z)
            skip_if(~any_lane(is_met))
            yield i, j, heights, is_met

    def start_walk(self, lower: Vec3, upper: Vec3) -> None:
        (walk.i, walk.j), (walk.last_i, walk.last_j) = self._cell_of(lower), self._cell_of(upper)
        walk.first_j, walk.piece = walk.j, 0

    def find_next(self, lower: Vec3, upper: Vec3) -> None:
        """Put the walk's next triangle that reaches into the box in hand, and its number in `search.cursor`."""
        is_found = Var(False)
        with forever():
            i, j, piece = walk.i, walk.j, walk.piece
            break_if(i > walk.last_i)
            is_below = maximum(*(self._height(i, j, di, dj) for di in (0, 1) for dj in (0, 1))) < lower.z
            ends_cell = Var(is_below | (piece == _CELL_PIECES - 1))
            with when(piece == _TOPS - 1):
                ends_cell.value = ~self.may_have_walls(i, j)
            _advance(ends_cell.value)
            skip_if(is_below)
            exists = Var(True)
            with when(piece < _TOPS):
                corners = (0, 0), (1, piece), (1 - piece, 1)
                _set(*(self.corner(i, j, di, dj, self._height(i, j, di, dj)) for di, dj in corners))
            with otherwise():
                exists.value = self._set_wall(i, j, (piece - _TOPS) >> 1, (piece & 1) != 0, lower.z)
            search.cursor = (i * self._terrain.n_y + j) * _CELL_PIECES + piece
            is_found.value = exists.value & Triangle().reaches_into(lower, upper)
            break_if(is_found.value)
        search.cursor = select(is_found.value, search.cursor, -1)
        with when(is_found.value):
            Triangle().set_corners(Triangle().p, Triangle().q, Triangle().r)

    def _set_wall(self, i: Value, j: Value, side: Value, is_second_half: Value, lowest: Value) -> Value:
        """From one of a cell's edges, which run counter-clockwise, down to its neighbour's. Returns if there is any."""
        start, stop = (_corner_of_cell(k & 3) for k in (side, side + 1))
        out_i, out_j = stop[1] - start[1], start[0] - stop[0]
        terrain, other_i, other_j = self._terrain, i + out_i, j + out_j
        is_inside = (minimum(other_i, other_j) >= 0) & (other_i < terrain.n_x) & (other_j < terrain.n_y)
        tops = [self._height(i, j, di, dj) for di, dj in (start, stop)]
        feet = [Var(minimum(*tops, lowest) - _SKIRT) for _ in tops]
        with when(is_inside):
            for foot, top, (di, dj) in zip(feet, tops, (start, stop)):
                foot.value = minimum(self._height(other_i, other_j, di - out_i, dj - out_j), top)
        top_start, top_stop = self.corner(i, j, *start, tops[0]), self.corner(i, j, *stop, tops[1])
        foot_start, foot_stop = self.corner(i, j, *start, feet[0].value), self.corner(i, j, *stop, feet[1].value)
        _set(top_start, select(is_second_half, foot_stop, foot_start), select(is_second_half, top_stop, foot_stop))
        return select(is_second_half, top_stop.z - foot_stop.z, top_start.z - foot_start.z) > 1e-6

    def _cell_of(self, pos: Vec3) -> tuple[Value, Value]:
        terrain = self._terrain
        x, y, _ = (pos + terrain.core) / terrain.cell
        return to_int(clamp(x, 0, terrain.n_x - 1)), to_int(clamp(y, 0, terrain.n_y - 1))

    def may_have_walls(self, i: Value, j: Value) -> Value:
        """At the terrain's edge, or where one of its corners stands above a neighbour's."""
        terrain = self._terrain
        may_have = Var((minimum(i, j) == 0) | (i == terrain.n_x - 1) | (j == terrain.n_y - 1))
        with when((terrain.corner_spacing > 1) & any_lane(~may_have.value)):
            for di, dj in product((0, 1), repeat=2):  # the next entries outwards are the neighbours' corners
                neighbours = self._stored(i, j, 3 * di - 1, dj), self._stored(i, j, di, 3 * dj - 1)
                may_have.value |= self._stored(i, j, di, dj) > minimum(*neighbours)
        return may_have.value

    def _height(self, i: Value, j: Value, di: Value | int, dj: Value | int) -> Value:
        return double(self._stored(i, j, di, dj))

    def _stored(self, i: Value, j: Value, di: Value | int, dj: Value | int) -> Value:
        terrain, spacing = self._terrain, self._terrain.corner_spacing
        place = terrain.first_height + (i * spacing + di) * terrain.row_length + j * spacing
        return Height.z.gather(place, dj) if isinstance(dj, int) else Height.z.gather(place + dj)

    def corner(self, i: Value, j: Value, di: Value | int, dj: Value | int, z: Value) -> Vec3:
        cell, core = double(self._terrain.cell), self._terrain.core
        return Vec3((i + di) * cell - core.x, (j + dj) * cell - core.y, z)


def height_in_cell(first: Value, middle: Value, last: Value, u: Value, v: Value) -> Value:
    """At (u, v), from 0 to 1, on the triangle whose corners have these heights."""
    return first + (middle - first) * maximum(u, v) + (last - middle) * minimum(u, v)


def _advance(ends_cell: Value) -> None:
    ends_row = ends_cell & (walk.j == walk.last_j)
    walk.piece = select(ends_cell, 0, walk.piece + 1)
    walk.j = select(ends_row, walk.first_j, walk.j + select(ends_cell, 1, 0))
    walk.i += select(ends_row, 1, 0)


def _set(p: Vec3, q: Vec3, r: Vec3) -> None:
    Triangle().p, Triangle().q, Triangle().r = p, q, r


def _corner_of_cell(k: Value) -> tuple[Value, Value]:
    return ((k + 1) >> 1) & 1, k >> 1
