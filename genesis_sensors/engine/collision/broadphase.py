"""Broadphase: the pairs that may touch, by the bodies' AABBs, the geoms' AABBs, then oriented boxes."""

from functools import reduce
from operator import and_, or_

from ...jit import (
    Value,
    Var,
    any_lane,
    clamp,
    each_lane,
    env_indices,
    lanes,
    maximum,
    minimum,
    otherwise,
    section,
    select,
    skip_if,
    stage,
    when,
)
from ...model.shapes import GeomType
from ..algebra import Mat3, Vec3, Z, ratio
from ..kinematics import bias_acceleration
from ..loops import are_welded
from ..status import report_overflow
from ..tables import Env, Link, env, live, world
from .heightfield import Heightfield
from .narrowphase import collide_in_lane
from .plane import collide_with_plane
from .rounded import collide_rounded, rounded
from .tables import FAR, Body, BodyPair, Encounter, Geom, GeomPair, Group, NearPair

_ROUNDING_SLACK = 1e-6  # m
_NOWHERE = Vec3(FAR, FAR, FAR) * 2.0  # beyond even a plane
_WILD_TURN, _WILD_SEARCH = 1.0, 1.0  # rad and m in a substep


@section
def find_contacts() -> None:
    _place_geoms()
    _collide_pairs()


def fall_distance() -> Value:
    """How far gravity can take a body in a substep."""
    return env.gravity.norm() * (world.h * world.h) + _ROUNDING_SLACK


@stage
def _collide_pairs() -> None:
    env.clear(Env.n_candidates, Env.n_found, Env.n_groups, Env.n_near_pairs)
    is_live, fall, has_welds = live(), fall_distance(), (world.has_loops != 0) & any_lane(env.n_welds > 0)
    for encounter in Encounter.all():
        is_met = Var(False)
        for bodies in BodyPair.between(encounter.first_body_pair, encounter.end_body_pair):
            skip_if(~any_lane(is_live & _aabbs_overlap(Body(bodies.a), Body(bodies.b))))
            is_met.value, may_touch = True, Var(is_live)
            with when(has_welds):
                may_touch.value &= ~are_welded(bodies.a, bodies.b)
            for pair in GeomPair.between(bodies.first_pair, bodies.end_pair):
                _collide(encounter, pair, may_touch.value, fall)
        with when(is_met.value):
            _finish(encounter)
    indices = env_indices()
    for lane in each_lane(env.n_found > world.capacity):
        with when(env.n_retries == 0):
            report_overflow(indices.at(lane), env.n_found)
        with otherwise():  # only a widened search has found too many
            env.is_unconverged = 1


def _finish(encounter: Encounter) -> None:
    for _ in each_lane(env.n_near_pairs > 0):
        with when(env.n_near_pairs > NearPair.count()):  # it is reported as a want of room for their points
            env.n_found = maximum(env.n_found, env.n_near_pairs * world.capacity // NearPair.count() + 1)
            env.n_near_pairs = NearPair.count()
        with when(world.has_narrowphase != 0):
            collide_in_lane(encounter)
        env.n_near_pairs = 0
    for bodies in BodyPair.between(encounter.first_body_pair, encounter.end_body_pair):
        with when(bodies.is_touched != 0):
            Group(env.n_groups).body_pair, bodies.is_touched = bodies.index, 0
            env.n_groups += 1


@stage
def _place_geoms() -> None:
    fall = fall_distance()
    for body in Body.all():
        body.aabb_min, body.aabb_max = Vec3(FAR, FAR, FAR), Vec3(-FAR, -FAR, -FAR)
    for geom in Geom.all():
        link, body = Link(geom.link), Body(geom.body)
        geom.pos = pos = link.pos + link.rotation @ geom.local_pos
        with when(geom.is_turned != 0):
            geom.rotation = link.rotation @ geom.local_rotation
        with otherwise():
            geom.rotation = link.rotation
        rotation = geom.rotation
        geom.vel = vel = link.vel.at_point(pos)
        geom.arc_offset = arc_offset = bias_acceleration(link, pos) * (0.5 * world.h * world.h)
        geom.reach = reach = link.vel.angular.norm() * geom.core_radius * world.h + body.extra_reach
        pad = geom.rounding + world.max_margin + fall + reach
        extent = rotation.map(abs) @ geom.core + (vel * world.h + arc_offset).abs() + Vec3(pad, pad, pad)
        center = link.origin + pos
        geom.aabb_min, geom.aabb_max = center - extent, center + extent
        with when(geom.is_terrain):  # it is solid all the way down
            geom.aabb_min = Vec3(geom.aabb_min.x, geom.aabb_min.y, -FAR)
        with when(geom.type == GeomType.PLANE):
            up = rotation.axes[2]
            is_level = (up.x == 0.0) & (up.y == 0.0) & (up.z > 0.0)
            top = select(is_level, center.z + maximum(vel.z, 0.0) * world.h, FAR)
            geom.aabb_min, geom.aabb_max = Vec3(-FAR, -FAR, -FAR), Vec3(FAR, FAR, top)
        with when(geom.variant >= 0):
            geom.set_where(geom.is_absent, aabb_min=_NOWHERE, aabb_max=-_NOWHERE)
        body.aabb_min, body.aabb_max = (
            body.aabb_min.map(minimum, geom.aabb_min),
            body.aabb_max.map(maximum, geom.aabb_max),
        )


def _aabbs_overlap(a: Body | Geom, b: Body | Geom) -> Value:
    return reduce(and_, (low <= high for low, high in zip((*a.aabb_min, *b.aabb_min), (*b.aabb_max, *a.aabb_max))))


def _collide(encounter: Encounter, pair: GeomPair, is_live: Value, fall: Value) -> None:
    first, second = Geom(pair.first), Geom(pair.second)
    near = Var(is_live & _aabbs_overlap(first, second))
    skip_if(~any_lane(near.value) | (pair.is_excluded != 0))
    offset = (first.origin - second.origin) + (first.pos - second.pos)
    travel = (first.vel - second.vel) * world.h + (first.arc_offset - second.arc_offset)
    slack = pair.margin + fall + first.reach + second.reach
    rebound = 1.0 + pair.restitution * 2.0  # a bounce at one end throws the other on faster than it came
    with when((world.has_narrowphase == 0) | ((second.type == GeomType.PLANE) & ~first.is_hull)):
        normal = second.rotation.axes[2]
        max_gap = slack + maximum(-travel.dot(normal), 0.0) * rebound
        collide_with_plane(pair, normal, offset.dot(normal), max_gap, near.value)
    with otherwise():
        max_gap = _limit_wild_search(slack + travel.norm() * rebound, first, second, near.value)
        with when(second.type < GeomType.TERRAIN):
            pos, rotation = second.rotation.T @ offset, second.rotation.T @ first.rotation
            rounding = first.rounding + second.rounding
            with when(second.type > GeomType.CAPSULE):
                near.value &= ~faces_separate(first.core, second.core, pos, rotation, max_gap + rounding)
                skip_if(~any_lane(near.value))
                near.value &= ~_edges_separate(first.core, second.core, pos, rotation, max_gap + rounding)
                skip_if(~any_lane(near.value))
            across = _across_axes(first, second, pos, rotation)
            gap = pos.dot(across) - first.extent_along(rotation.T @ across) - second.extent_along(across) - rounding
            # A limb that moves along or away from another cannot close that gap. Elsewhere it may hide a seam.
            closing = maximum(-travel.dot(second.rotation @ across), 0.0) * rebound
            is_own = Link(first.link).tree == Link(second.link).tree
            near.value &= ~(gap > select(is_own, slack + closing, max_gap) + _ROUNDING_SLACK)
        with when(second.is_surface & (pair.is_rounded != 0)):
            is_alone = near.value & _meets_one_body(encounter)
            rounded.is_near, rounded.max_gap, rounded.travel = select(is_alone, 1, 0), max_gap, travel
            collide_rounded(pair)
            near.value &= ~is_alone | (rounded.is_near != 0)
        with when(second.is_terrain & any_lane(near.value)):
            near.value = _reaches_terrain(first, second, offset, max_gap, near.value)
        for lane in each_lane(near.value):
            with when(env.n_near_pairs < NearPair.count()):
                listed = NearPair(env.n_near_pairs)
                listed.pair, listed.max_gap, listed.travel = pair.index, max_gap.at(lane), travel.at(lane)
            env.n_near_pairs += 1


def _limit_wild_search(max_gap: Value, first: Geom, second: Geom, near: Value) -> Value:
    """A robot that is diverging would search a whole terrain with each geom, and hold up its batch for minutes."""
    is_whirling = Link(first.link).vel.angular.norm() * world.h > _WILD_TURN
    is_wild = near & second.is_surface & is_whirling & (max_gap > _WILD_SEARCH)
    env.is_unconverged = select(is_wild, 1, env.is_unconverged)
    return select(is_wild, _WILD_SEARCH, max_gap)


def _reaches_terrain(geom: Geom, terrain: Geom, offset: Vec3, max_gap: Value, near: Value) -> Value:
    to_terrain, pad = terrain.rotation.T, geom.rounding + max_gap + _ROUNDING_SLACK * terrain.size
    return Heightfield(terrain).may_reach(geom, to_terrain @ offset, to_terrain @ geom.rotation, pad, near)


def _meets_one_body(encounter: Encounter) -> Value:
    """Otherwise there may be a seam between them."""
    n_met = Var(lanes(0))
    for bodies in BodyPair.between(encounter.first_body_pair, encounter.end_body_pair):
        n_met.value += select(_aabbs_overlap(Body(bodies.a), Body(bodies.b)), 1, 0)
    return n_met.value == 1


def faces_separate(half_a: Vec3, half_b: Vec3, pos: Vec3, rotation: Mat3, clearance: Value) -> Value:
    """Whether a face of either box keeps them further apart than `clearance`. Box a is posed in b's frame."""
    spread = rotation.map(abs)
    along_b = pos.abs() - half_b - spread @ half_a
    along_a = (rotation.T @ pos).abs() - half_a - spread.T @ half_b
    return maximum(*along_a, *along_b) > clearance


def _across_axes(a: Geom, b: Geom, pos: Vec3, rotation: Mat3) -> Vec3:
    """From b's z axis to a's, where they are nearest. No direction parts spheres and capsules more."""
    axis = rotation.axes[2]
    cosine, on_a = axis.z, -pos.dot(axis)
    s = clamp(ratio(on_a + cosine * pos.z, 1.0 - cosine * cosine), -a.core.z, a.core.z)
    t = clamp(pos.z + cosine * s, -b.core.z, b.core.z)
    return (pos + axis * clamp(on_a + cosine * t, -a.core.z, a.core.z) - Z * t).unit()


def _edges_separate(half_a: Vec3, half_b: Vec3, pos: Vec3, rotation: Mat3, clearance: Value) -> Value:
    """The same for the nine directions across an edge of each. None is longer than 1, so the test errs towards no."""
    edges, a, b = [edge.parts for edge in rotation.axes], half_a.parts, half_b.parts
    verdicts = []
    for i, edge in enumerate(rotation.axes):
        for j, distance in enumerate(pos.cross(edge)):
            (i1, i2), (j1, j2) = ((i + 1) % 3, (i + 2) % 3), ((j + 1) % 3, (j + 2) % 3)
            extent_a = a[i1] * abs(edges[i2][j]) + a[i2] * abs(edges[i1][j])
            extent_b = b[j1] * abs(edges[i][j2]) + b[j2] * abs(edges[i][j1])
            verdicts.append(abs(distance) - extent_a - extent_b > clearance)
    return reduce(or_, verdicts)
