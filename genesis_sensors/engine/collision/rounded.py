"""Spheres and capsules against triangles, in closed form and in all lanes at once, by the rule of seams.py.

Everything is in the surface's axes, from the shape's centre. A lane that this cannot serve goes to the narrowphase.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import reduce
from itertools import product
from operator import and_

from ...jit import (
    Int,
    Real,
    Table,
    Value,
    Var,
    any_lane,
    break_if,
    clamp,
    each_distinct,
    each_lane,
    lanes,
    loop,
    maximum,
    minimum,
    scratch,
    select,
    skip_if,
    stage,
    to_real,
    when,
)
from ...model.shapes import GeomType
from ..algebra import Vec3, ratio, sign
from ..tables import Link, world
from .candidates import add_candidate
from .heightfield import Heightfield
from .meeting import relative_pose
from .seams import (
    SAME_DIRECTION,
    arrival,
    cast,
    cover_tolerance,
    face_lead,
    heading,
    kept_above,
    rival_limit,
    skin_for,
    skin_of,
)
from .support import Triangle
from .tables import FAR, Geom, GeomPair
from .triangles import burial, each_piece

MAX_NEAR_TRIANGLES = 16
MAX_BALL_PLANES = 4  # a ball, or an end of a capsule, that needs more goes to the narrowphase

Corners = tuple[Vec3, Vec3, Vec3]


class Rounded(Table):
    """One record: the pair in hand."""

    is_near = scratch(Int)  # on return, that it is left to the narrowphase
    max_gap = scratch(Real)
    travel = scratch(Vec3)  # in the world
    is_served = scratch(Int)
    n_triangles = scratch(Int)


class NearTriangle(Table):
    p = scratch(Vec3)
    q = scratch(Vec3)
    r = scratch(Vec3)
    normal = scratch(Vec3)
    towards = scratch(Vec3)  # the ball in hand, from its closest point
    distance = scratch(Real)
    gap = scratch(Real)  # FAR once it lies behind a plane

    @property
    def corners(self) -> Corners:
        return self.p, self.q, self.r


class BallPlane(Table):
    """`MAX_BALL_PLANES` for each end, nearest first."""

    normal = scratch(Vec3)
    gap = scratch(Real)  # FAR if the lane has no such plane
    top = scratch(Real)  # of what lies behind it
    is_beyond_crease = scratch(Int)
    has_point = scratch(Int)

    def keep_above(self, shift: Vec3, skin: Value) -> Vec3:
        return select(self.is_beyond_crease != 0, shift, kept_above(shift, self.normal, self.gap, skin))


rounded = Rounded()


@stage
def collide_rounded(pair: GeomPair) -> None:
    shape, surface = Geom(pair.first), Geom(pair.second)
    rounded.is_served, rounded.n_triangles = rounded.is_near, 0
    is_left = Var(rounded.is_near != 0)
    with when(surface.is_terrain):
        is_left.value = _gather_cells(pair)
    for _ in each_lane(is_left.value):
        _gather_triangles(pair)
    with when(any_lane(rounded.n_triangles > 0)):
        half_axis = surface.rotation.T @ shape.rotation.axes[2] * shape.core.z
        n_ends = select(shape.type == GeomType.CAPSULE, 2, 1)
        for end in loop(n_ends):
            _separate_ball(pair, half_axis * (1 - 2 * end), end * MAX_BALL_PLANES)
        with when(n_ends == 2):
            rounded.is_served = select(_shaft_may_touch(shape, half_axis), 0, rounded.is_served)
        for plane in BallPlane.head(n_ends * MAX_BALL_PLANES):
            is_close = (rounded.is_served != 0) & (plane.has_point != 0) & (plane.gap < rounded.max_gap)
            skip_if(~any_lane(is_close))
            center = half_axis * select(plane.index < MAX_BALL_PLANES, 1.0, -1.0)
            offset = surface.rotation @ (center - plane.normal * (shape.rounding + plane.gap * 0.5))
            normal = surface.rotation @ plane.normal
            for lane in each_lane(is_close):
                add_candidate(pair, offset.at(lane), normal.at(lane), plane.gap)
    rounded.is_near -= rounded.is_served


def _gather_cells(pair: GeomPair) -> Value:
    """From open ground, in all lanes at once. Returns those that may be near a wall or under the ground, or have too
    many triangles, which must gather one by one."""
    shape, field, (center, rotation) = Geom(pair.first), Heightfield(Geom(pair.second)), relative_pose(pair)
    half_axis, pad = to_real(rotation.axes[2]) * shape.core.z, shape.rounding + rounded.max_gap
    extent, going, is_left = half_axis.abs() + Vec3(pad, pad, pad), Var(rounded.is_near != 0), Var(lanes(False))
    for i, j, heights, is_met in field.cells_under(center, extent, going):
        first, along_y, along_x, last = (
            to_real(field.corner(i, j, di, dj, z) - center) for (di, dj), z in zip(product((0, 1), repeat=2), heights)
        )
        is_left.value |= is_met & field.may_have_walls(i, j)
        across, width = first.x - first.y, pad * math.sqrt(2.0) + abs(half_axis.x - half_axis.y)
        for (p, q, r), beyond_fold in (((first, along_x, last), across), ((first, last, along_y), -across)):
            normal = (q - p).cross(r - p).unit()
            height = -p.dot(normal)
            is_near = is_met & (beyond_fold <= width) & (height - abs(half_axis.dot(normal)) <= pad)
            is_near &= maximum(p.z, q.z, r.z) >= -extent.z
            is_left.value |= is_near & ((height <= 0.0) | (rounded.n_triangles == MAX_NEAR_TRIANGLES))
            for index, is_next in each_distinct(rounded.n_triangles, is_near & ~is_left.value):
                NearTriangle(index).set_where(is_next, p=p, q=q, r=r, normal=normal)
            rounded.add_where(is_near & ~is_left.value, n_triangles=1)
        going.value &= ~is_left.value
    rounded.set_where(is_left.value, n_triangles=0)
    return is_left.value


def _gather_triangles(pair: GeomPair) -> None:
    shape, surface, (center, rotation) = Geom(pair.first), Geom(pair.second), relative_pose(pair)
    half_axis, pad = rotation.axes[2] * shape.core.z, shape.rounding + rounded.max_gap
    extent, triangle = half_axis.abs() + Vec3(pad, pad, pad), Triangle()
    for _ in each_piece(surface, center - extent, center + extent):
        skip_if(abs((center - triangle.p).dot(triangle.normal)) - abs(half_axis.dot(triangle.normal)) > pad)
        rounded.is_served = select(rounded.n_triangles < MAX_NEAR_TRIANGLES, 1, 0)
        break_if(rounded.is_served == 0)
        near = NearTriangle(rounded.n_triangles)
        near.p, near.q, near.r, near.normal = (
            triangle.p - center,
            triangle.q - center,
            triangle.r - center,
            triangle.normal,
        )
        rounded.n_triangles += 1
    with when(surface.is_solid != 0):
        with when(burial(surface, center)[1] > 0.0):
            rounded.is_served = 0
    rounded.n_triangles *= rounded.is_served


def _near_triangles() -> Iterator[tuple[NearTriangle, Value]]:
    return NearTriangle.heads(rounded.n_triangles)


def _edges(p: Vec3, q: Vec3, r: Vec3) -> list[tuple[Vec3, Vec3]]:
    return [(p, q - p), (q, r - q), (r, p - r)]


def _is_over(corners: Corners, normal: Vec3, point: Vec3) -> Value:
    return reduce(and_, (edge.cross(point - start).dot(normal) >= 0.0 for start, edge in _edges(*corners)))


def from_edges(corners: Corners, point: Vec3) -> Vec3:
    """The way to a point from the closest one on a triangle's edges."""
    arms = [
        point - start - edge * clamp(ratio((point - start).dot(edge), edge.norm2()), 0.0, 1.0)
        for start, edge in _edges(*corners)
    ]
    return reduce(lambda a, b: select(a.norm2() < b.norm2(), a, b), arms)


def _from_triangle(corners: Corners, normal: Vec3, point: Vec3) -> tuple[Vec3, Value]:
    """The direction and the distance from a triangle's closest point."""
    arm = from_edges(corners, point)
    height, is_over = (point - corners[0]).dot(normal), _is_over(corners, normal, point)
    is_over |= height * height > arm.norm2() * SAME_DIRECTION**2  # so that rounding opens no seam
    return select(is_over, normal * sign(height), arm.unit()), select(is_over, abs(height), arm.norm())


def _separate_ball(pair: GeomPair, center: Vec3, first_plane: Value) -> None:
    radius, skin = Geom(pair.first).rounding, skin_of(Geom(pair.first).size)
    for triangle, exists in _near_triangles():
        triangle.towards, triangle.distance = towards, distance = _from_triangle(
            triangle.corners, triangle.normal, center
        )
        lead = face_lead(skin, abs(towards.dot(triangle.normal)) > SAME_DIRECTION)
        triangle.gap = select(exists, distance - radius - lead, FAR)
    for plane in BallPlane.between(first_plane, first_plane + MAX_BALL_PLANES):
        plane.normal, plane.gap, plane.has_point = Vec3.zero(), FAR, 0
    to_world, spin = Geom(pair.second).rotation, Link(Geom(pair.first).link).vel.angular
    world_travel = rounded.travel + spin.cross(to_world @ center) * world.h
    travel, path = to_world.T @ world_travel, to_world.T @ heading(world_travel, 1.0) * rounded.max_gap
    for k in loop(MAX_BALL_PLANES + 1):
        corners, face, (towards, distance), least = _nearest_triangle()
        is_active = least < rounded.max_gap
        with when(k == MAX_BALL_PLANES):
            rounded.is_served = select(is_active, 0, rounded.is_served)
        break_if(~any_lane(is_active) | (k == MAX_BALL_PLANES))
        plane, height = BallPlane(first_plane + k), (center - corners[0]).dot(face)
        is_at_crease, lift = Var(lanes(False)), Var(lanes(Vec3.zero()))
        for earlier in BallPlane.between(first_plane, plane.index):
            is_at_crease.value |= (center - towards * distance).dot(earlier.normal) <= earlier.top
            lift.value = earlier.keep_above(lift.value, skin)
        is_in_front = abs(height) - radius > minimum(BallPlane(first_plane).gap, 0.0) - skin
        is_beyond = is_at_crease.value & is_in_front & (abs(towards.dot(face)) < SAME_DIRECTION)
        target, normal = Var(lift.value + path), Var(face * sign(height))
        with when(any_lane(is_active & ~is_beyond)):
            for earlier in BallPlane.between(first_plane, plane.index):
                target.value = earlier.keep_above(target.value, skin)
            at_start = Var(towards), Var(distance)
            with when(any_lane(lift.value.norm2() > 0.0)):
                at_start[0].value, at_start[1].value = _from_triangle(corners, face, center + lift.value)
            ends, first = (lift.value, target.value), (at_start[0].value, at_start[1].value)
            met = _cast_ball(radius, skin, center, corners, face, ends, first, is_active & ~is_beyond)
            normal.value = select(is_beyond, normal.value, met)
        top = maximum(*(corner.dot(normal.value) for corner in corners))
        gap = center.dot(normal.value) - radius - top
        plane.set_where(is_active, normal=normal.value, gap=gap, top=top + cover_tolerance(skin, gap))
        plane.set_where(is_active, is_beyond_crease=select(is_beyond, 1, 0))
        _hide_triangles(plane, skin, center, travel, is_active)


def _hide_triangles(plane: BallPlane, skin: Value, center: Vec3, travel: Vec3, is_active: Value) -> None:
    """Those behind the plane. Beyond a crease, it has a point only if the ball comes over one of them."""
    normal, is_beyond = plane.normal, plane.is_beyond_crease != 0
    has_point = Var(is_active & ~is_beyond)
    for triangle, _ in _near_triangles():
        skip_if(~any_lane(is_active & (triangle.gap < FAR)))
        cosine, corners = triangle.normal.dot(normal), triangle.corners
        top = plane.top - cover_tolerance(skin - skin_for(skin, cosine), 0.0)
        is_behind = is_active & (triangle.gap < FAR) & (maximum(*(corner.dot(normal) for corner in corners)) <= top)
        is_behind &= ~is_beyond | (abs(cosine) > SAME_DIRECTION)
        triangle.set_where(is_behind, gap=FAR)
        with when(any_lane(is_behind & is_beyond)):
            for share in (1.0, arrival(plane.gap, normal, travel)):
                has_point.value |= is_behind & _is_over(corners, triangle.normal, center + travel * share)
    plane.has_point = select(has_point.value, 1, 0)


def _cast_ball(
    radius: Value,
    skin: Value,
    center: Vec3,
    corners: Corners,
    face: Vec3,
    ends: tuple[Vec3, Vec3],
    at_start: tuple[Vec3, Value],
    is_active: Value,
) -> Vec3:
    """The normal of the triangle's plane. A lane that meets a rival is left to the narrowphase."""
    first_normal, first_distance = at_start

    def measure(shift: Vec3, has_moved: Value) -> tuple[Vec3, Value]:
        normal, distance = _from_triangle(corners, face, center + shift)
        has_turned = has_moved & (normal.dot(first_normal) < SAME_DIRECTION)
        with when(any_lane(has_turned)):
            limit = rival_limit(distance - radius, skin) + radius
            for other, exists in _near_triangles():
                is_open = has_turned & exists & (other.gap < FAR)
                skip_if(~any_lane(is_open))
                is_rival = is_open & (_from_triangle(other.corners, other.normal, center + shift)[1] < limit)
                rounded.is_served = select(is_rival, 0, rounded.is_served)
        return normal, distance - radius

    return cast(measure, *ends, first_normal, first_distance - radius, skin, is_active).normal.value


def _nearest_triangle() -> tuple[Corners, Vec3, tuple[Vec3, Value], Value]:
    p, q, r, normal, towards = (Var(lanes(Vec3.zero())) for _ in range(5))
    distance, least = Var(lanes(0.0)), Var(lanes(FAR))
    for triangle, _ in _near_triangles():
        is_nearer = triangle.gap < least.value
        skip_if(~any_lane(is_nearer))
        for chosen, own in zip((p, q, r, normal, towards), (*triangle.corners, triangle.normal, triangle.towards)):
            chosen.value = select(is_nearer, own, chosen.value)
        distance.value = select(is_nearer, triangle.distance, distance.value)
        least.value = minimum(triangle.gap, least.value)
    return (p.value, q.value, r.value), normal.value, (towards.value, distance.value), least.value


def _shaft_may_touch(capsule: Geom, half_axis: Vec3) -> Value:
    """Whether it crosses a triangle, or comes near an edge that the planes of its ends do not keep it from."""
    may_touch, skin, reach = Var(lanes(False)), skin_of(capsule.size), capsule.rounding + rounded.max_gap
    ends = BallPlane(0), BallPlane(MAX_BALL_PLANES)
    guards = []
    for plane, other, center in ((*ends, half_axis), (*ends[::-1], -half_axis)):
        others_gap = plane.gap - center.dot(plane.normal) * 2.0
        is_held = (other.normal.dot(plane.normal) > SAME_DIRECTION) & (other.gap < others_gap + skin)
        guards.append(
            (plane.normal, select((plane.gap < FAR) & (is_held | (others_gap > rounded.max_gap)), plane.top, -FAR))
        )
    for triangle, exists in _near_triangles():
        corners, normal = triangle.corners, triangle.normal
        along = corners[0].dot(normal) / half_axis.dot(normal)
        touches = (abs(along) < 1.0) & _is_over(corners, normal, half_axis * along)
        for start, edge in _edges(*corners):
            (first, first_top), (second, second_top) = guards
            is_exposed = maximum(start.dot(first), (start + edge).dot(first)) > first_top
            is_exposed &= maximum(start.dot(second), (start + edge).dot(second)) > second_top
            touches |= is_exposed & _nears_shaft(start, edge, half_axis, reach)
        may_touch.value |= exists & touches
    return may_touch.value


def _nears_shaft(start: Vec3, edge: Vec3, half_axis: Vec3, reach: Value) -> Value:
    """Whether an edge's closest point to a capsule's axis lies between the ends, and within reach."""
    axis = half_axis.unit()
    across, edge_across = start.without(axis), edge.without(axis)
    is_parallel = edge_across.norm2() < edge.norm2() * 1e-6
    share = select(is_parallel, -start.dot(edge) / edge.norm2(), -across.dot(edge_across) / edge_across.norm2())
    closest = start + edge * clamp(share, 0.0, 1.0)
    return (abs(closest.dot(half_axis)) < half_axis.norm2()) & (closest.without(axis).norm2() < reach * reach)
