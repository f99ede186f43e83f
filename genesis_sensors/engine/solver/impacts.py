"""Bounces, one after another in the order of time, before the substep's own solve.

Each is a solve of its own, of the points that touch at that moment and with no finite force acting. So a rod that lands
on one end spins, whenever in the substep its other end arrives. The geometry stays that of the substep's start.
"""

from ...jit import Value, Var, any_lane, clamp, lanes, maximum, minimum, select, skip_if, stage
from ..algebra import Vec3, X
from ..collision.tables import Group
from ..tables import Dof, Link, env, live, world
from .constraint import Kinds, as_rows, constraints
from .contact_law import TANGENTS, set_gains
from .responses import Change
from .tables import JointRow, Slot

_NEVER = 2.0
_TOGETHER = 1 / 16  # of the substep: points that close within this time of the first bounce with it
_TOUCHING = 1e-4  # m
_MOST_IMPACTS = 48  # in a substep; later ones do not bounce
_MOST_PASSING = 0.1  # of a radius, which turns the normal by about as many radians
_SOFTNESS = 1e-6  # over the mass; just enough to share an impact evenly among a face's points


@stage
def start_impacts() -> None:
    """Find the first impact, once the rows are built."""
    env.n_impacts, env.impact_time = 0, 0.0
    for slot in Slot.in_use():
        slot.impact_impulse = Vec3.zero()
    for row in JointRow.head(env.n_rows):
        row.impact_impulse = 0.0
    _find_next_impact()


@stage
def set_impact_laws() -> None:
    """Newton's law for the points that bounce. Other points that touch, and stops, only keep from closing."""
    time, is_struck = env.impact_time, env.is_struck != 0
    for change in Change.all():
        change.value = change.free = 0.0
    for row in JointRow.in_use():
        row.impulse = row.warm_impulse = row.momentum = 0.0
        takes_part = is_struck & (row.is_stop != 0)
        row.min_impulse, row.max_impulse = (select(takes_part, x, 0.0) for x in (row.min_impulse, row.max_impulse))
    for slot in Slot.in_use():
        vel, bounces = slot.start_vel + slot.impact_jump, _is_bouncy(slot)
        speed = _speed_at(slot, time)
        gap = (
            _gap(slot) + select(bounces, _speed_at(slot, time * 0.5) * time + speed * _TOGETHER, vel.x * time) * world.h
        )
        takes_part = is_struck & (slot.is_used != 0) & (gap <= _TOUCHING) & (bounces | (slot.radius > 0.0))
        slot.offset = X * select(bounces, speed * (1.0 + slot.restitution), vel.x) + vel.times(TANGENTS)
        slot.r = (X + TANGENTS) * (select(takes_part, _SOFTNESS / slot.mass, 1.0) + world.cfm)
        slot.impulse = slot.warm_impulse = slot.momentum = Vec3.zero()
        set_gains(slot, takes_part)


@stage
def finish_impact() -> None:
    """Book the impact that has been solved, and find the next."""
    is_struck, elapsed = env.is_struck != 0, env.impact_time * world.h
    for row in JointRow.in_use():
        gained = select(is_struck, row.responses.velocity(X).x, 0.0)
        row.impact_impulse += row.impulse
        row.min_vel, row.max_vel = row.min_vel - gained, row.max_vel - gained
    for slot in Slot.in_use():
        jump = select(is_struck, slot.responses.velocity(X + TANGENTS), Vec3.zero())
        slot.impact_impulse += slot.impulse
        slot.impact_jump += jump
        slot.arc_offset -= jump.x * elapsed
    _distrust_stale_geometry(elapsed)
    for dof in Dof.all():
        dof.lag += select(is_struck, (dof.next_vel - dof.vel) * elapsed, 0.0)
    env.n_impacts += env.is_struck
    _find_next_impact()


@stage
def apply_impacts(kinds: Kinds) -> None:
    """To rows that have been built again: the impacts' impulses act as the free forces do."""
    for constraint in constraints(kinds):
        for change in (Change.value, Change.free):
            constraint.responses.apply(as_rows(constraint.impact_impulse), change)


@stage
def count_impacts_in(kinds: Kinds) -> None:
    for constraint in constraints(kinds):
        constraint.impulse += constraint.impact_impulse


@stage
def _find_next_impact() -> None:
    first = Var(lanes(_NEVER))
    for slot in Slot.in_use():
        gap = _gap(slot) / world.h
        arrives = _is_bouncy(slot) & (gap + _speed_at(slot, 0.5) < 0.0)
        skip_if(~any_lane(arrives))
        time = -gap / _speed_at(slot, 0.5)
        for _ in range(2):
            time = clamp(-gap / _speed_at(slot, time * 0.5), env.impact_time, 1.0)
        first.value = select(arrives, minimum(first.value, time), first.value)
    is_struck = live() & (first.value < _NEVER) & (env.n_impacts < _MOST_IMPACTS)
    env.is_struck, env.impact_time = select(is_struck, 1, 0), select(is_struck, first.value, env.impact_time)
    env.is_impact_pass = select(any_lane(is_struck), 1, 0)


def _distrust_stale_geometry(elapsed: Value) -> None:
    """Two moving bodies that pass each other before they meet, meet elsewhere than the substep's start foretold."""
    for group in Group.head(env.n_groups):
        a, b = Link(group.a.link), Link(group.b.link)
        skip_if(b.moves == 0.0)
        travel = (a.center_vel - b.center_vel) * elapsed
        for slot in Slot.of(group):
            passed = travel.cross((slot.frame @ slot.impulse).unit()).norm()
            is_stale = (slot.impulse.x > 0.0) & (slot.radius > 0.0) & (passed > slot.radius * _MOST_PASSING)
            env.is_unconverged = select(is_stale, 1, env.is_unconverged)


def _is_bouncy(slot: Slot) -> Value:
    return (slot.restitution > 0.0) & (slot.start_vel.x + slot.impact_jump.x < -world.bounce_speed)


def _gap(slot: Slot) -> Value:
    """At the substep's start, had the point always moved as it does now."""
    return maximum(slot.gap, 0.0) + slot.arc_offset


def _speed_at(slot: Slot, time: Value | float) -> Value:
    """Along the normal, on the parabola through the positions that the substeps give."""
    return slot.start_vel.x + slot.impact_jump.x + slot.free_change * (time + 0.5)
