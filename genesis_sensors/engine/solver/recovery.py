"""Undoes overlaps that no load explains: those of bodies that were put into each other, or that met unforeseen.

A contact pushes out with whatever force that takes, since its load may be heavy. In a jam that force would feed its
own stiffness, and from a wedge it would shoot the body out. Only a solve's result tells these from a load.
"""

from ...jit import Value, Var, any_lane, lanes, maximum, minimum, select, skip_if, stage
from ..algebra import Vec3, X, ratio
from ..collision.tables import Group
from ..tables import env, live, world
from .contact_law import BAUMGARTE, PUSH_OUT_SPEED, TANGENTS, push_out
from .responses import Change
from .stiffness import MOST_YIELD, deepest_rest
from .tables import Slot
from .tolerance import fall_speed

_ROUNDING = 1e-6  # m
_FORGETS_ANCHORS = 2.0  # times the deepest rest. Anchors would lock a body into a wedge, and wind its force up
_HELD_SHARE = 0.8  # of the deepest rest: the overlap that a jam pushes with. At 1 its force would never level off
_LEAST_PROGRESS = 0.6  # of the speed asked for; half can come from the far side of a jam giving way
_LEAST_ACCELERATION = 0.1  # of gravity. In a short substep a heavy load takes many to get up to speed
_MOST_SPEED_GAIN = 2.0 * PUSH_OUT_SPEED
_SLOWING, _LEAST_RECOVERY = 0.25, 1e-4


@stage
def plan_recoveries() -> None:
    env.is_recovering = 0
    for group in Group.head(env.n_groups):
        overlap = Var(lanes(-_ROUNDING))
        for slot in Slot.of(group):
            overlap.value += select(_overlaps(slot), -slot.gap * slot.share, 0.0)
        is_deep = live() & (overlap.value > deepest_rest())
        skip_if(~any_lane(is_deep))
        env.is_recovering = select(is_deep, 1, env.is_recovering)
        for slot in Slot.of(group):
            slot.is_deep = slot.is_pushing_out = select(is_deep & (slot.radius > 0.0), 1, 0)
            forgets = (slot.is_deep != 0) & (overlap.value > deepest_rest() * _FORGETS_ANCHORS)
            slot.anchor = select(forgets, Vec3.zero(), slot.anchor)


def slow_recoveries() -> Value:
    """After a solve. Returns the lanes that must be solved again."""
    is_changed = Var(lanes(False))
    for group in Group.head(select(any_lane(env.is_recovering != 0), env.n_groups, 0)):
        is_deep = Var(lanes(False))
        for slot in Slot.of(group):
            is_deep.value |= slot.is_deep != 0
        skip_if(~any_lane(is_deep.value))
        is_changed.value |= _slow_recovery(group, is_deep.value)
    return is_changed.value


def _slow_recovery(group: Group, is_deep: Value) -> Value:
    """A pair that makes no progress is only held. One that strains, or shoots its body out, goes more slowly."""
    asked, shortfall, gain, pressed, strain, now, sag = (Var(lanes(0.0)) for _ in range(7))
    fall = fall_speed()
    for slot in Slot.of(group):
        pushes, speed, load = _overlaps(slot), push_out(slot), slot.impulse.x
        start = slot.start_vel + slot.impact_jump
        vel, free_vel = (slot.start_vel + slot.responses.velocity(X + TANGENTS, x) for x in (Change.value, Change.free))
        wanted = (speed * slot.recovery - slot.softness * slot.bearing) * _LEAST_PROGRESS
        least = minimum(wanted, start.x + fall * _LEAST_ACCELERATION)
        gained = vel.norm() - maximum(start.norm(), free_vel.norm())
        asked.value += select(pushes, speed, 0.0)
        now.value = select(pushes, slot.recovery, now.value)
        shortfall.value += select(pushes, (least - vel.x - slot.arc_offset / world.h) * load, 0.0)
        gain.value = select(pushes & (load > 0.0), maximum(gain.value, gained), gain.value)
        pressed.value = maximum(pressed.value, load * slot.softness * world.h)
        strain.value += load * slot.softness
        sag.value += select(pushes, slot.sag, 0.0)
    # A heavy load in a narrow wedge looks like a jam, and would sink for ever if the hold were not a spring.
    held_speed = (deepest_rest() * _HELD_SHARE + maximum(sag.value, 0.0)) * BAUMGARTE / world.h
    held, slower = ratio(held_speed, asked.value), now.value * _SLOWING
    is_jammed = (shortfall.value > 0.0) & (strain.value > held_speed)
    recovery = select(is_jammed, held, select(pressed.value > MOST_YIELD, maximum(slower, held), 1.0))
    is_shot = (gain.value > _MOST_SPEED_GAIN) & (now.value > _LEAST_RECOVERY)
    recovery = select(is_shot, minimum(recovery, slower), recovery)
    is_slowed = is_deep & (recovery < now.value)
    for slot in Slot.of(group):
        applies = is_slowed & (slot.is_deep != 0)
        slot.recovery = select(applies, recovery, slot.recovery)
        slot.is_pushing_out = select(applies & (recovery <= held), 0, slot.is_pushing_out)
    return is_slowed


def _overlaps(slot: Slot) -> Value:
    """A material's own spring may rest at any depth."""
    return (slot.gap < 0.0) & (slot.radius > 0.0)
