"""The contact points of one pair in one lane, and their thinning to a few that cover the same patch."""

import math

from ...jit import Int, Real, Table, Value, Var, double, loop, minimum, select, shared, when
from ...model.pairs import MAX_PAIR_POINTS
from ..algebra import Vec3

SPARE_POINTS = 96

_N_DIRECTIONS = 6
# Directions are set off from the axes, so that the corners of a box do not tie.
_START, _TURN = 0.3, 2 * math.pi / _N_DIRECTIONS
_GAP_WEIGHT = 100.0  # a point a millimetre deeper is worth one 10 cm further out
_DEEPEST_LEAD = 1e-4  # m by which an inner point must be deeper than the outline to be kept


class Point(Table):
    pos = shared(Vec3, precise=True)  # midway between the surfaces
    normal = shared(Vec3, precise=True)
    gap = shared(Real, precise=True)
    is_kept = shared(Int)


class Points:
    def __init__(self, max_gap: Value, resolution: Value) -> None:
        """Points beyond `max_gap` are left out, and those within `resolution` of each other are one."""
        self.count, self.max_gap, self.resolution = Var(0), max_gap, resolution

    def append(self, pos: Vec3, normal: Vec3, gap: Value) -> None:
        with when(gap < self.max_gap):
            point = Point(self.count.value)
            point.pos, point.normal, point.gap = pos, normal, gap
            self.count.value += 1

    def add(self, pos: Vec3, normal: Vec3, gap: Value) -> None:
        """Append, unless the point is there already."""
        is_new = Var(gap < self.max_gap)
        for point in Point.head(select(is_new.value, self.count.value, 0)):
            is_near = (point.pos - pos).norm2() < self.resolution * self.resolution
            is_new.value &= ~(is_near & (point.normal.dot(normal) > 0.9999))
        with when(is_new.value):
            self.append(pos, normal, gap)

    def thin(self, above: Value | int = MAX_PAIR_POINTS) -> None:
        """Keep the outermost point in each of some fixed directions: the same ones from step to step."""
        with when(self.count.value > above):
            deepest = self._best(Vec3.zero())
            _, u, v = deepest.normal.frame().axes
            cos, sin, least_gap = Var(double(math.cos(_START))), Var(double(math.sin(_START))), Var(double(1e30))
            for point in Point.head(self.count.value):
                point.is_kept = 0
            for _ in loop(_N_DIRECTIONS):
                c, s = cos.value, sin.value
                outermost = self._best(u * c + v * s)
                outermost.is_kept, least_gap.value = 1, minimum(least_gap.value, outermost.gap)
                cos.value = c * math.cos(_TURN) - s * math.sin(_TURN)
                sin.value = c * math.sin(_TURN) + s * math.cos(_TURN)
            with when(deepest.gap < least_gap.value - _DEEPEST_LEAD):
                deepest.is_kept = 1
            self.drop_others()

    def _best(self, direction: Vec3) -> Point:
        best, best_score = Var(0), Var(double(-1e30))
        for point in Point.head(self.count.value):
            score = point.pos.dot(direction) - point.gap * _GAP_WEIGHT
            with when(score > best_score.value):
                best.value, best_score.value = point.index, score
        return Point(best.value)

    def drop_others(self) -> None:
        """All that are not marked `is_kept`."""
        n_points, self.count.value = self.count.value, 0
        for point in Point.head(n_points):
            with when(point.is_kept != 0):
                Point(self.count.value).copy_from(point)
                self.count.value += 1
