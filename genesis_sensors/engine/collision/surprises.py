"""Contacts are sought along the paths that the velocities at a substep's start give. A body that the solve then flings,
or stops dead, could pass through a neighbour unseen. So its search is widened, and the substep is tried again."""

from ...jit import Value, Var, any_lane, lanes, maximum, minimum, select, skip_if, sqrt, stage, when
from ..algebra import Vec3
from ..spatial import Motion
from ..tables import Link, env, world
from .broadphase import fall_distance
from .tables import Body, BodyPair, Geom, GeomPair

_MOST_RETRIES = 8  # each takes a blow one body further down a row
_SPARE_REACH = 1.25  # so that a slightly faster result needs no further try


@stage
def narrow_search() -> None:
    env.n_retries = 0
    for body in Body.all():
        body.extra_reach = 0.0


def widen_search() -> Value:
    """After a solve. Returns the lanes that must be tried again."""
    _rule_out_surprises()
    with when(any_lane(env.is_surprised != 0)):
        _measure_surprises()
        _reach_for_neighbours()
    return env.is_surprised != 0


@stage
def _rule_out_surprises() -> None:
    Link.ground().vel_change = Motion.zero()
    for link in Link.all():
        change = Var(Link(link.parent).vel_change)
        for joint in link.joints():
            for dof in joint.dofs():
                change.value += dof.axis * (dof.next_vel - dof.vel)
        link.vel_change = change.value
    most = Var(lanes(0.0))
    for geom in Geom.all():
        skip_if(Link(geom.link).moves == 0.0)
        moving, turning = _speed_changes(geom)
        most.value = maximum(most.value, moving.norm2() + turning.norm2())
    bound = sqrt(most.value * 2.0) * world.h - fall_distance()  # of any body's surprise
    has_room = env.n_found <= world.capacity
    env.is_surprised = select((bound * 2.0 > world.least_leeway) & has_room, env.is_live, 0)


@stage
def _measure_surprises() -> None:
    for body in Body.all():
        body.surprise = 0.0
    fall = fall_distance()
    for geom in Geom.all():
        body, (moving, turning) = Body(geom.body), _speed_changes(geom)
        body.surprise = maximum(body.surprise, (moving.norm() + turning.norm()) * world.h - fall - body.extra_reach)


def _speed_changes(geom: Geom) -> tuple[Vec3, Vec3]:
    """Of its centre, and of its surface about that."""
    change = Link(geom.link).vel_change
    return change.at_point(geom.pos), change.angular * geom.core_radius


@stage
def _reach_for_neighbours() -> None:
    may_miss = Var(lanes(False))
    for bodies in BodyPair.all():
        a, b = Body(bodies.a), Body(bodies.b)
        is_near = (env.is_surprised != 0) & (a.surprise + b.surprise > bodies.leeway)
        skip_if(~any_lane(is_near))
        is_near &= _may_meet(bodies)
        may_miss.value |= is_near
        for body in (a, b):
            body.extra_reach += select(is_near & (env.n_retries < _MOST_RETRIES), body.surprise * _SPARE_REACH, 0.0)
            body.surprise = select(is_near, 0.0, body.surprise)
    retries = may_miss.value & (env.n_retries < _MOST_RETRIES)
    env.is_unconverged = select(may_miss.value & ~retries, 1, env.is_unconverged)
    env.is_surprised = select(retries, 1, 0)
    env.n_retries += env.is_surprised


def _may_meet(bodies: BodyPair) -> Value:
    """Whether the change takes some geom's box onto the other body's, by more than was sought."""
    may_meet, sought = Var(lanes(False)), Body(bodies.a).extra_reach + Body(bodies.b).extra_reach + bodies.leeway
    for pair in GeomPair.between(bodies.first_pair, bodies.end_pair):
        first, second = Geom(pair.first), Geom(pair.second)
        (moving, turning), (others_moving, others_turning) = _speed_changes(first), _speed_changes(second)
        travel, swing = (moving - others_moving) * world.h, (turning.norm() + others_turning.norm()) * world.h
        below = first.aabb_min + travel.map(lambda part: minimum(part, 0.0)) - second.aabb_max
        above = second.aabb_min - travel.map(lambda part: maximum(part, 0.0)) - first.aabb_max
        may_meet.value |= (travel.norm() + swing > sought) & (maximum(*below, *above) <= swing)
    return may_meet.value
