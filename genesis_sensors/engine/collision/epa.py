"""The depth of an overlap, by expanding a polytope inside the difference a - b until it meets the surface."""

from __future__ import annotations

from ...jit import Int, Real, Table, Value, Var, break_if, double, loop, otherwise, select, shared, skip_if, when
from ..algebra import Vec3, Z
from .gjk import MAX_CORNERS, Corner, Simplex, foot_of_origin, tolerance
from .support import Solid

MAX_FACETS = 2 * MAX_CORNERS
MAX_EDGES = 3 * MAX_FACETS
_FLAT = 1e-9  # m


class Facet(Table):
    """Counter-clockwise from outside. `distance` is signed, so the origin need not start inside the polytope."""

    i = shared(Int)
    j = shared(Int)
    k = shared(Int)
    normal = shared(Vec3, precise=True)
    distance = shared(Real, precise=True)

    def set_corners(self, i: Value, j: Value, k: Value) -> None:
        self.i, self.j, self.k = i, j, k
        tip = Corner(i).point
        area = (Corner(j).point - tip).cross(Corner(k).point - tip)
        self.normal = normal = area.unit()
        self.distance = select(area.norm2() > 1e-28, normal.dot(tip), 1e30)


class HorizonEdge(Table):
    start = shared(Int)
    stop = shared(Int)


class Overlap:
    """The shortest way out: move a by `depth` along `normal`. `on_a` is its deepest point."""

    def __init__(self, a: Solid, b: Solid, simplex: Simplex) -> None:
        self._a, self._b = a, b
        self._n_facets, self._n_edges = Var(4), Var(0)
        self.normal, self.depth, self.on_a = Var(double(Z)), Var(double(0.0)), Var(simplex.on_a.value)
        with when(self._grow_tetrahedron(simplex.size.value)):
            self._expand()

    def _grow_tetrahedron(self, size: Value) -> Value:
        """Returns False if the difference is flat; `normal` then lies across it, and the depth is zero."""
        is_solid, tip = Var(True), Corner(0).point
        for n in loop(size, 4):
            edge = Corner(1).point - tip
            across = select(n == 1, Z, select(n == 2, edge.unit().frame().axes[1], edge.cross(Corner(2).point - tip)))
            self.normal.value = across = across.unit()
            is_solid.value = False
            for side in loop(2):
                direction = across * (1 - 2 * side)
                is_solid.value = (Corner(n).set_support(self._a, self._b, direction) - tip).dot(direction) > _FLAT
                break_if(is_solid.value)
            break_if(~is_solid.value)
        return is_solid.value

    def _expand(self) -> None:
        p, q, r, s = (Corner(k).point for k in range(4))
        is_upright = (q - p).cross(r - p).dot(s - p) > 0.0
        for k in loop(4):
            flip = select(is_upright ^ ((k & 1) == 1), 0, 1)
            Facet(k).set_corners((k + 1) & 3, (k + 2 + flip) & 3, (k + 3 - flip) & 3)
        self.depth.value, precision = 1e30, tolerance(self._a, self._b)
        for n in loop(4, MAX_CORNERS):
            nearest = self._nearest_facet()
            point = Corner(n).set_support(self._a, self._b, nearest.normal)
            depth = point.dot(nearest.normal)
            with when(depth < self.depth.value + precision):
                self.depth.value, self.normal.value, self.on_a.value = depth, -nearest.normal, _witness(nearest)
            break_if(~(depth - nearest.distance > precision))
            self._remove_facets_facing(point)
            break_if((self._n_edges.value == 0) | (self._n_facets.value + self._n_edges.value > MAX_FACETS))
            for edge in HorizonEdge.head(self._n_edges.value):
                Facet(self._n_facets.value + edge.index).set_corners(edge.start, edge.stop, n)
            self._n_facets.value += self._n_edges.value

    def _nearest_facet(self) -> Facet:
        nearest = Var(0)
        for facet in Facet.between(1, self._n_facets.value):
            nearest.value = select(facet.distance < Facet(nearest.value).distance, facet.index, nearest.value)
        return Facet(nearest.value)

    def _remove_facets_facing(self, point: Vec3) -> None:
        self._n_edges.value = 0
        for facet in Facet.backwards(self._n_facets.value):
            skip_if(facet.normal.dot(point) - facet.distance < -1e-12)
            i, j, k = facet.i, facet.j, facet.k
            for start, stop in ((i, j), (j, k), (k, i)):
                self._toggle_edge(start, stop)
            self._n_facets.value -= 1
            facet.copy_from(Facet(self._n_facets.value))

    def _toggle_edge(self, start: Value, stop: Value) -> None:
        """An edge between two removed facets comes twice, in opposite directions, and cancels."""
        twin = Var(-1)
        for edge in HorizonEdge.head(self._n_edges.value):
            twin.value = select((edge.start == stop) & (edge.stop == start), edge.index, twin.value)
        with when(twin.value >= 0):
            self._n_edges.value -= 1
            HorizonEdge(twin.value).copy_from(HorizonEdge(self._n_edges.value))
        with otherwise():
            edge = HorizonEdge(self._n_edges.value)
            edge.start, edge.stop = start, stop
            self._n_edges.value += 1


def _witness(facet: Facet) -> Vec3:
    tip, first, second = Corner(facet.i), Corner(facet.j), Corner(facet.k)
    u, v, _ = foot_of_origin(tip.point, first.point - tip.point, second.point - tip.point)
    return tip.on_a + (first.on_a - tip.on_a) * u + (second.on_a - tip.on_a) * v
