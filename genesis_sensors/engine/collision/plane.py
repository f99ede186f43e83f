"""Primitives against a plane, in all lanes at once."""

from ...jit import Value, Var, any_lane, each_lane, lanes, loop, maximum, select, sqrt, when
from ...model.shapes import GeomType
from ..algebra import Vec3, sign
from .candidates import add_candidate
from .tables import Geom, GeomPair

# Under this tilt a cap's lowest point is ill-defined, so its contact point slides in towards the centre.
_LEVEL_TILT = 2e-3
_CAP_DOWN = 0.9  # cosine above which a cylinder stands on its cap, not its side


def collide_with_plane(pair: GeomPair, normal: Vec3, height: Value, max_gap: Value, near: Value) -> None:
    """`height` is that of the first geom's centre above the plane."""
    geom = Geom(pair.first)
    kind, core, rotation = geom.type, geom.core, geom.rotation
    down = -(rotation.T @ normal)
    point, is_used = Var(lanes(Vec3.zero())), Var(near)
    for k in loop(_n_points(kind)):
        point.value = core.times(Vec3(*(select((k & bit) == 0, 1.0, -1.0) for bit in (4, 2, 1))))
        with when(kind == GeomType.CYLINDER):
            point.value = _cylinder_point(core, down, k)
            is_used.value = near & ((k < 2) | (abs(down.z) > _CAP_DOWN))
        with when(kind == GeomType.ELLIPSOID):
            point.value = core.times(core.times(down).unit())
        gap = height - point.value.dot(down) - geom.rounding
        is_close = is_used.value & (gap < max_gap)
        with when(any_lane(is_close)):
            offset = rotation @ point.value - normal * (geom.rounding + gap * 0.5)
            for lane in each_lane(is_close):
                add_candidate(pair, offset.at(lane), normal.at(lane), gap.at(lane))


def _n_points(kind: Value) -> Value:
    counts = {GeomType.CAPSULE: 2, GeomType.CYLINDER: 6, GeomType.BOX: 8}
    count = Var(1)
    for shape, n_points in counts.items():
        count.value = select(kind == shape, n_points, count.value)
    return count.value


def _cylinder_point(core: Vec3, down: Vec3, k: Value) -> Vec3:
    """The lowest point of each rim, then four points that are fixed on the lower rim."""
    radius, tilt = core.x, sqrt(down.x * down.x + down.y * down.y)
    outwards = radius / maximum(tilt, _LEVEL_TILT)
    side = select((k & 1) == 0, 1.0, -1.0)
    lowest = Vec3(down.x * outwards, down.y * outwards, core.z * side)
    fixed = Vec3(select(k < 4, radius * side, 0.0), select(k < 4, 0.0, radius * side), core.z * sign(down.z))
    return select(k < 2, lowest, fixed)
