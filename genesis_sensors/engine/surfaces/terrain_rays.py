"""Rays over a terrain. Each goes from cell to cell (a DDA) until its height above the ground changes sign, so it finds
walls as it finds slopes, and cannot slip between two cells."""

from ...jit import (
    Value,
    Var,
    any_lane,
    break_if,
    clamp,
    double,
    floor,
    forever,
    maximum,
    minimum,
    otherwise,
    select,
    to_int,
    when,
)
from ...jit.lanes import value
from ..algebra import Vec3, sign
from ..collision.heightfield import WALL_NUDGE, height_in_cell
from ..collision.tables import FAR, Geom, Height
from .frames import reciprocal
from .packets import ON_SURFACE, Interval, Packet

_SLACK = 1e-4  # m above and below all heights, so that level ground has an inside


def meet_terrain(packet: Packet, terrain: Geom, half: Vec3) -> Value:
    """Its outer walls reach down to its lowest point."""
    hit, (x, y, z) = Var(packet.limit), packet.direction
    _ = packet.reciprocals  # traced here, so that both branches can use them
    with when(value(False) if z.wide else (x == 0.0) & (y == 0.0)):  # as in a height scan
        hit.value = _meet_vertically(packet, terrain, half)
    with otherwise():
        hit.value = _walk_cells(packet, terrain, half)
    return hit.value


def _meet_vertically(packet: Packet, terrain: Geom, half: Vec3) -> Value:
    x, y = (_Axis(packet, terrain, axis, value(0.0)) for axis in (0, 1))
    distance = (_Cell(terrain, x, y).height(x.at(0.0), y.at(0.0)) - packet.start.z) * packet.reciprocals.z
    is_over = maximum(*(packet.start.abs() - half).parts[:2]) <= ON_SURFACE
    return select(is_over, packet.accepted(distance, packet.direction.z < 0.0), FAR)


def _walk_cells(packet: Packet, terrain: Geom, half: Vec3) -> Value:
    limit, rise = packet.limit, packet.direction.z
    over = packet.in_slab(0, -half.x - ON_SURFACE, half.x + ON_SURFACE)
    over &= packet.in_slab(1, -half.y - ON_SURFACE, half.y + ON_SURFACE)
    wanted = Interval.of((packet.near + sign(rise) * ON_SURFACE, limit))
    path = over & packet.in_slab(2, -half.z - _SLACK, half.z + _SLACK) & wanted
    is_open, hit = Var(path.exists), Var(limit)
    entry = Var(select(is_open.value, path.entry, 0.0))
    x, y = _Axis(packet, terrain, 0, entry.value), _Axis(packet, terrain, 1, entry.value)
    side = Var(select(over.entry >= path.entry, double(1.0), 0.0))  # 1 above ground, -1 below, 0 not known yet
    with forever():
        break_if(~any_lane(is_open.value))
        cell, start = _Cell(terrain, x, y), entry.value
        stop = maximum(minimum(x.exit, y.exit, path.exit), start)
        fold = clamp((y.at(0.0) - x.at(0.0)) * reciprocal(x.speed - y.speed), start, stop)
        a, b, c = (packet.start.z + rise * t - cell.height(x.at(t), y.at(t)) for t in (start, fold, stop))
        is_at_wall, is_before_fold = side.value * sign(a) < 0.0, sign(a) != sign(b)
        t0, t1 = select(is_before_fold, start, fold), select(is_before_fold, fold, stop)
        h0, h1 = select(is_before_fold, a, b), select(is_before_fold, b, c)
        is_on_top, is_last = sign(h0) != sign(h1), stop >= path.exit
        crossing = select(is_at_wall, start, select(is_on_top, t0 + (t1 - t0) * (h0 / (h0 - h1)), stop))
        is_hit = is_open.value & (is_at_wall | is_on_top | ((stop >= over.exit) & (c < 0.0)))
        hit.value = select(is_hit, maximum(crossing, packet.near), hit.value)
        is_open.value &= ~is_hit & ~is_last & (stop < FAR)
        side.value, entry.value, goes_along_x = sign(c), stop, x.exit <= y.exit
        x.advance(is_open.value & goes_along_x)
        y.advance(is_open.value & ~goes_along_x)
    return hit.value


class _Axis:
    """The rays' progress along one axis of the grid, in cells."""

    def __init__(self, packet: Packet, terrain: Geom, axis: int, entry: Value) -> None:
        per_cell, self._last = 1.0 / double(terrain.cell), (terrain.n_x, terrain.n_y)[axis] - 1
        self._start = (packet.start.parts[axis] + terrain.core.parts[axis]) * per_cell
        self.speed = packet.direction.parts[axis] * per_cell
        self._per_speed = packet.reciprocals.parts[axis] * terrain.cell
        # A ray down a wall meets its +x or +y side, as `get_terrain_height` does.
        place = self._start + select(self.speed == 0.0, WALL_NUDGE, self.speed * entry)
        self.cell = Var(clamp(floor(place), 0.0, self._last))

    def at(self, distance: Value | float) -> Value:
        """From 0 to 1 within the present cell."""
        return self._start - self.cell.value + self.speed * distance

    @property
    def exit(self) -> Value:
        """The distance at which it comes to the next cell, if there is one."""
        is_forwards = self._per_speed > 0.0
        has_next = self.cell.value != select(is_forwards, double(self._last), 0.0)
        return select(has_next, (select(is_forwards, 1.0, 0.0) - self.at(0.0)) * self._per_speed, FAR)

    def advance(self, mask: Value) -> None:
        self.cell.value += select(mask, sign(self._per_speed), 0.0)


class _Cell:
    def __init__(self, terrain: Geom, x: _Axis, y: _Axis) -> None:
        row = terrain.row_length
        places = terrain.first_height + to_int((x.cell.value * row + y.cell.value) * terrain.corner_spacing)
        self._corners = [double(Height.z.gather(places + shift, k)) for k in (0, 1) for shift in (0, row)]

    def height(self, u: Value, v: Value) -> Value:
        first, along_x, along_y, last = self._corners
        return height_in_cell(first, select(u > v, along_x, along_y), last, u, v)
