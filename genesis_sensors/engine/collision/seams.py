"""The one rule for seams, which serves wide and narrow values alike. docs/collision.md gives the reasons.

Pieces are taken nearest first, and each yields a plane that separates it from the body. What lies behind an earlier
plane cannot be met: a piece that is wholly behind one shares it, and a piece that rises out of one has the plane of its
face. Any other is really exposed. It gets the plane that the body would meet, or just clear, if it were lifted out of
the earlier planes and moved along them; but a rival that the body meets on that way goes first.
"""

from collections.abc import Callable
from dataclasses import dataclass

from ...jit import Value, Var, any_lane, break_if, clamp, loop, maximum, minimum, select
from ..algebra import Vec3, ratio
from ..tables import env, world

SAME_DIRECTION = 0.999999  # cosine within which a normal is taken to be a face's own

_RESOLUTION = 1e-3  # of the smaller geom's size
_MOST_SKIN = 5e-5  # m
_GAP_SHARE = 0.1  # of a plane's gap, by which a piece may stand out of it; curved surfaces need fewer planes so
_NEAR = 0.08  # of the skin, within which a cast has arrived
_RIVAL_LEAD = 5e-8  # m, which is more than rounding
_GENTLE, _SLOPES_SKIN = 0.9, 0.04  # a cosine, and a share of the skin
_MOST_ADVANCES = 8
_FALL_SHARE = 0.01  # of a substep's fall: it gives a body at rest a direction, and hardly turns one that moves


def resolution_of(size: Value) -> Value:
    """Points that are nearer to each other than this are one."""
    return size * _RESOLUTION


def skin_of(size: Value) -> Value:
    """A step lower than this is taken for rounding, and trips nothing."""
    return minimum(resolution_of(size), _MOST_SKIN)


def skin_for(skin: Value, cosine: Value) -> Value:
    """For a face at this angle to a plane. A slight slope is no step: it is how a curved surface goes on."""
    return select((abs(cosine) > _GENTLE) & (abs(cosine) < SAME_DIRECTION), skin * _SLOPES_SKIN, skin)


def cover_tolerance(skin: Value, gap: Value | float) -> Value:
    """How far a piece may stand out of a plane that has this gap, and still lie behind it."""
    return skin * 0.5 + maximum(gap, 0.0) * _GAP_SHARE


def face_lead(skin: Value, is_on_face: Value) -> Value:
    """A face goes before an edge that is nearer by no more than its plane would hide."""
    return select(is_on_face, cover_tolerance(skin, 0.0), 0.0)


def rival_limit(gap: Value, skin: Value) -> Value:
    """Another piece is met first if it is nearer than this, where a cast has left `gap` to its own."""
    return minimum(gap - _RIVAL_LEAD, skin * _NEAR)


def arrival(gap: Value, normal: Vec3, travel: Vec3) -> Value:
    """The share of its travel after which a point reaches a plane; at most 1."""
    return clamp(ratio(gap, -travel.dot(normal)), 0.0, 1.0)


def heading(travel: Vec3, falls: Value | float) -> Vec3:
    """The unit direction in which a body is about to move, in the world. `falls` is 1 if it falls and the other not."""
    return (travel + env.gravity * (falls * world.h * world.h * _FALL_SHARE)).unit()


def kept_above(shift: Vec3, normal: Vec3, gap: Value, skin: Value) -> Vec3:
    """The nearest shift that leaves the body a skin's width above a plane."""
    return shift + normal * maximum(skin - gap - shift.dot(normal), 0.0)


@dataclass
class Cast:
    """The plane between a piece and a body that has moved by `shift`."""

    normal: Var[Vec3]
    gap: Var[Value]  # of the body where it really is
    shift: Var[Vec3]
    is_miss: Value


def cast(
    measure: Callable[[Vec3, Value], tuple[Vec3, Value]],
    start: Vec3,
    stop: Vec3,
    normal: Vec3,
    gap: Value,
    skin: Value,
    is_active: Value,
) -> Cast:
    """A shape cast by conservative advancement. `measure` gives the normal and the gap after a shift, for the lanes
    that have moved; they are `normal` and `gap` at `start`."""
    path, near = stop - start, skin * _NEAR
    plane, left, shift, time, is_past = Var(normal), Var(gap), Var(start), Var(gap - gap), Var(is_active & False)
    for _ in loop(_MOST_ADVANCES):
        closing = -plane.value.dot(path)
        goes_on = is_active & ~is_past.value & (left.value > near) & (left.value < closing * (1.0 - time.value))
        break_if(~any_lane(goes_on))
        time.value = select(goes_on, time.value + (left.value - near * 0.5) / closing, time.value)
        shift.value = start + path * time.value
        new_normal, new_gap = measure(shift.value, goes_on)
        # Past the closest approach, the blend of the last two planes that is parallel to the path clears all of it.
        opening = maximum(new_normal.dot(path), 0.0)
        blend = new_normal * closing + plane.value * opening
        per_length = ratio(1.0, blend.norm())
        plane.value = select(goes_on, blend * per_length, plane.value)
        left.value = select(goes_on, (new_gap * closing + near * 0.5 * opening) * per_length, left.value)
        is_past.value |= goes_on & (opening > 0.0)
    is_miss = is_past.value | ((left.value > near) & (left.value >= -plane.value.dot(path) * (1.0 - time.value)))
    return Cast(plane, Var(left.value - plane.value.dot(shift.value)), shift, is_miss)
