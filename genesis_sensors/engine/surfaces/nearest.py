"""The point of a geom's surface that is nearest to a given one, in the geom's frame."""

from ...jit import (
    Struct,
    Value,
    Var,
    break_if,
    clamp,
    double,
    forever,
    loop,
    maximum,
    minimum,
    select,
    skip_if,
    sqrt,
    when,
)
from ...model.shapes import TRIANGLE_MESH, GeomType
from ..algebra import Vec3, X, Y, Z, sign
from ..collision.heightfield import Heightfield
from ..collision.rounded import from_edges
from ..collision.support import Triangle
from ..collision.tables import FAR, Geom, MeshTriangle, TreeNode, search
from ..collision.triangles import lies_within
from .frames import half_size

_TIE = 1e-9  # m: triangles that meet at the nearest point are as near as each other
_BISECTIONS = 60


class Nearest(Struct):
    """A signed distance, negative inside, and the outward normal. The surface is at point - normal * distance."""

    size = 4

    def __init__(self, distance: Value | float, normal: Vec3) -> None:
        self.parts = self.of((distance, *normal)).parts

    @property
    def distance(self) -> Value:
        return self.parts[0]

    @property
    def normal(self) -> Vec3:
        return Vec3.of(self.parts[1:])


def find_nearest(geom: Geom, point: Vec3, reach: Value) -> Nearest:
    """For a point that is outside by more than `reach`, the distance may be FAR."""
    found, kind, half = Var(double(Nearest(FAR, Z))), geom.type, half_size(geom)
    low = Vec3(-half.x, -half.y, select(kind == GeomType.TERRAIN, -FAR, -half.z))
    with when(kind == GeomType.PLANE):
        found.value = Nearest(point.z, Z)
    with when(_beyond(point, low, half).norm() <= reach):
        with when(kind <= GeomType.CAPSULE):
            arm = point - Z * clamp(point.z, -geom.core.z, geom.core.z)
            found.value = Nearest(arm.norm() - geom.rounding, _direction(arm))
        with when((kind == GeomType.BOX) | (kind == GeomType.CYLINDER)):
            found.value = _on_prism(point, half, is_round=kind == GeomType.CYLINDER)
        with when(kind == GeomType.ELLIPSOID):
            found.value = _on_ellipsoid(point, half)
        with when((kind == GeomType.MESH) | (kind == TRIANGLE_MESH)):
            found.value = _on_mesh(geom, point)
        with when(kind == GeomType.TERRAIN):
            found.value = _on_terrain(geom, point, reach)
    return found.value


def _beyond(point: Vec3, lower: Vec3, upper: Vec3) -> Vec3:
    return point - point.map(clamp, lower, upper)


def _direction(arm: Vec3) -> Vec3:
    return select(arm.norm2() > 1e-24, arm.unit(), X)


def _on_prism(point: Vec3, half: Vec3, is_round: Value) -> Nearest:
    """A cylinder is a box whose x axis is turned towards the point, and which has no sides across that."""
    radial = select(is_round, _direction(point.without(Z)), X * sign(point.x))
    axes = radial, Y * sign(point.y), Z * sign(point.z)
    x, y, z = (point.dot(axis) - extent for axis, extent in zip(axes, half))
    y = select(is_round, -FAR, y)
    outside = axes[0] * maximum(x, 0.0) + axes[1] * maximum(y, 0.0) + axes[2] * maximum(z, 0.0)
    within = Nearest(maximum(x, y, z), select(x > maximum(y, z), axes[0], select(y > z, axes[1], axes[2])))
    return select(within.distance > _TIE, Nearest(outside.norm(), outside.unit()), within)


def _on_ellipsoid(point: Vec3, radii: Vec3) -> Nearest:
    """The nearest point is r^2 p / (r^2 + t) on each axis, for the one t above -min(r)^2 that puts it on the surface.
    That t is found by halving the logarithm of its excess."""
    point = point.map(lambda part: sign(part) * maximum(abs(part), _TIE))  # on an axis there may be no such t
    least = minimum(*radii) * minimum(*radii)

    def gradient(excess: Value) -> Vec3:
        return point.map(lambda part, radius: part / (radius * radius - least + excess), radii)

    low, high = Var(minimum(*radii) * _TIE), Var(point.times(radii).norm())
    for _ in loop(_BISECTIONS):
        middle = sqrt(low.value * high.value)
        is_outside = gradient(middle).times(radii).norm2() > 1.0
        low.value, high.value = select(is_outside, middle, low.value), select(is_outside, high.value, middle)
    outwards = gradient(high.value)
    return Nearest((high.value - least) * outwards.norm(), outwards.unit())


class _TriangleSearch:
    """Of triangles that tie, the one that faces the point most squarely tells which side it is on."""

    def __init__(self, point: Vec3) -> None:
        self._point, self.distance = point, Var(double(FAR))
        self._arm, self._normal = Var(double(Vec3.zero())), Var(double(Z))

    def consider(self, p: Vec3, q: Vec3, r: Vec3) -> None:
        point, normal = self._point, (q - p).cross(r - p).unit()
        is_over = lies_within(p, q, r, point, normal) & (normal.norm2() > 0.5)
        arm = select(is_over, normal * normal.dot(point - p), from_edges((p, q, r), point))
        gain = self.distance.value - arm.norm()
        is_squarer = abs(arm.dot(normal)) > abs(self._arm.value.dot(self._normal.value))
        with when((gain > _TIE) | ((gain > -_TIE) & is_squarer)):
            self.distance.value, self._arm.value, self._normal.value = arm.norm(), arm, normal

    @property
    def is_behind(self) -> Value:
        return self._arm.value.dot(self._normal.value) < 0.0

    def result(self, is_inside: Value) -> Nearest:
        side, distance = select(is_inside, -1.0, 1.0), self.distance.value
        return Nearest(distance * side, select(distance > _TIE, self._arm.value.unit() * side, self._normal.value))


def _on_mesh(mesh: Geom, point: Vec3) -> Nearest:
    """One likely leaf is tried first, so that the search of the whole tree can pass over most of it."""

    def distance_to(node: TreeNode) -> Value:
        return _beyond(point, node.lower, node.upper).norm()

    found, cursor, is_first = _TriangleSearch(point), Var(mesh.first_node), Var(True)
    with forever():
        node = TreeNode(cursor.value)
        break_if(node.triangle >= 0)
        left = TreeNode(node.index + 1)
        cursor.value = select(distance_to(left) <= distance_to(TreeNode(left.end)), left.index, left.end)
    with forever():
        break_if(cursor.value >= mesh.end_node)
        node = TreeNode(cursor.value)
        is_near = distance_to(node) <= found.distance.value + _TIE
        cursor.value = select(is_first.value, mesh.first_node, select(is_near, node.index + 1, node.end))
        is_first.value = False
        skip_if(~is_near | (node.triangle < 0))
        triangle = MeshTriangle(node.triangle)
        found.consider(*(double(corner) for corner in (triangle.p, triangle.q, triangle.r)))
    return found.result(found.is_behind & ((mesh.type == GeomType.MESH) | (mesh.is_solid != 0)))


def _on_terrain(terrain: Geom, point: Vec3, reach: Value) -> Nearest:
    """The ground straight below or above, or the nearest point of its edge, bounds the search."""
    field, half, found = Heightfield(terrain), half_size(terrain), _TriangleSearch(point)
    beside = _beyond(point, -half, half).without(Z)
    clearance = point.z - field.height_at(point - beside)
    is_inside = (clearance < 0.0) & (beside.norm2() == 0.0)
    radius = select(is_inside, -clearance, minimum((beside + Z * maximum(clearance, 0.0)).norm(), reach))
    pad = Vec3(1.0, 1.0, 1.0) * (radius + double(terrain.cell) * 0.01)
    field.start_walk(point - pad, point + pad)
    with forever():
        field.find_next(point - pad, point + pad)
        break_if(search.cursor < 0)
        found.consider(Triangle().p, Triangle().q, Triangle().r)
    return found.result(is_inside)
