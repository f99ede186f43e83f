"""Evens out the warm start within each flat patch of contact, without changing the patch's net wrench.

Forces that cancel within a patch move no body, so sweeps hardly feel them and would take seconds to remove them.
"""

from ...jit import Value, Var, any_lane, lanes, maximum, minimum, select, skip_if, stage, when
from ..algebra import Mat3, Vec3, ratio
from ..collision.tables import Group
from ..tables import env, world
from .contact_law import normal_bias
from .tables import Slot

_ANCHOR_RATE, _LOAD_RATE = 0.25, 0.5
_SAME_NORMALS = 0.999  # points with different normals, as in a groove, share no plane


@stage
def rebalance_patches() -> None:
    for group in Group.head(env.n_groups):
        skip_if(group.end_slot - group.first_slot < 2)
        load, n_loaded = Var(lanes(0.0)), Var(lanes(0))
        center, normal = Var(lanes(Vec3.zero())), Var(lanes(Vec3.zero()))
        for slot in Slot.of(group):
            weight = slot.last_normal_impulse
            load.value += weight
            n_loaded.value += select(weight > 0.0, 1, 0)
            center.value += slot.point * weight
            normal.value += slot.normal * weight
        per_load = ratio(1.0, load.value)
        middle, axis = center.value * per_load, normal.value * per_load
        is_flat = axis.norm2() > _SAME_NORMALS**2
        _share_slip(group, middle, axis, per_load, applies=is_flat & (n_loaded.value > 1))
        is_redundant = is_flat & (n_loaded.value > 2)
        with when(any_lane(is_redundant)):
            _share_load(group, middle, axis.unit(), is_redundant)


def _share_slip(group: Group, middle: Vec3, axis: Vec3, per_load: Value, applies: Value) -> None:
    """Ease the anchors towards one rigid slip shared out by load, so that no false shear stays locked in."""
    slip, twist, spread = Var(lanes(Vec3.zero())), Var(lanes(0.0)), Var(lanes(0.0))
    for slot in Slot.of(group):
        arm = (slot.point - middle).without(axis)
        slip.value += slot.anchor
        twist.value += arm.cross(slot.anchor).dot(axis)
        spread.value += arm.norm2() * slot.last_normal_impulse
    shift, turn = slip.value * per_load, axis * ratio(twist.value, spread.value)
    for slot in Slot.of(group):
        target = (shift + turn.cross(slot.point - middle)) * slot.last_normal_impulse
        slot.anchor = select(applies, slot.anchor + (target - slot.anchor) * _ANCHOR_RATE, slot.anchor)


def _share_load(group: Group, middle: Vec3, axis: Vec3, applies: Value) -> None:
    """In the solution, b + R impulse is minus a rigid velocity, which is linear over the patch. Remove the rest."""
    _, u, v = axis.frame().axes

    def terms(slot: Slot) -> tuple[Value, Vec3, Value]:
        """Its weight 1 / R, or 0 if it takes no part; its place (1, x, y); and b + R impulse."""
        r, arm = slot.softness + world.cfm, slot.point - middle
        takes_part = (
            applies & ((slot.last_normal_impulse > 0.0) | (slot.gap < 0.0)) & (slot.normal.dot(axis) > _SAME_NORMALS)
        )
        weight = select(takes_part, ratio(1.0, r), 0.0)
        return weight, Vec3(1.0, arm.dot(u), arm.dot(v)), normal_bias(slot) + r * slot.last_normal_impulse

    first, second, third, moments = (Var(lanes(Vec3.zero())) for _ in range(4))
    for slot in Slot.of(group):
        weight, place, speed = terms(slot)
        for column, factor in zip((first, second, third, moments), (*place, speed)):
            column.value += place * (weight * factor)
    plane, is_spread = _solve(first.value, second.value, third.value, moments.value)

    def correction(slot: Slot) -> Value:
        weight, place, speed = terms(slot)
        return select(is_spread & (weight > 0.0), (plane.dot(place) - speed) * weight, 0.0)

    rate = Var(lanes(_LOAD_RATE))
    for slot in Slot.of(group):
        slot.load_correction = change = correction(slot)
        rate.value = select(change < 0.0, minimum(rate.value, slot.last_normal_impulse / -change), rate.value)
    for slot in Slot.of(group):
        slot.last_normal_impulse = maximum(slot.last_normal_impulse + slot.load_correction * rate.value, 0.0)


def _solve(a: Vec3, b: Vec3, c: Vec3, right: Vec3) -> tuple[Vec3, Value]:
    """A symmetric system, and whether it is well posed, which that of points in a line is not."""
    matrix, size = Mat3(a, b, c) / a.x, (b.y + c.z) / a.x
    return matrix.inverse() @ (right / a.x), matrix.determinant() > size * size * 1e-3
