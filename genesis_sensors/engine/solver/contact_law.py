"""Every contact is an implicit spring and damper in three directions: J v + b + R impulse = 0, then projected."""

from ..algebra import Vec3, ratio
from ..collision.tables import GeomPair, Group, Impedance
from ..kernels import Value, Var, any_lane, clamp, lanes, maximum, minimum, select, skip_if, sqrt, when
from ..tables import Dof, env, world
from .tables import Slot

BETA = 0.25  # share of an overlap that is undone in a substep
_FRICTION_SOFTNESS = 8.0  # Rt / Rn
_PUSH_OUT_SPEED = 0.25  # m/s
_REBALANCE_RATE = 0.25
_SAME_NORMALS = 0.999


def spring_of(pair: GeomPair, mass: Value, gap: Value) -> tuple[Value, Value]:
    """R and beta of a normal row, for one lane. `mass` is that of the heavier movable body."""
    h, g = world.h, Var(world.regularization)
    compliance, relaxation = Var(pair.compliance), Var(pair.relaxation)
    deepest_impedance = pair.impedance.parts[1]
    with when(deepest_impedance > 0.0):
        g.value = 1.0 / _impedance(pair.impedance, -gap) - 1.0
    with when(pair.time_constant > 0.0):  # the spring that rests as deep, and is damped as much, as MuJoCo's
        d = 1.0 / (1.0 + g.value)
        scaled_time = select(deepest_impedance > 0.0, deepest_impedance, d) * pair.time_constant * pair.damping_ratio
        compliance.value = g.value * scaled_time * scaled_time / (d * mass)
        relaxation.value = 2.0 * scaled_time * pair.damping_ratio / d
    is_spring, span = relaxation.value + compliance.value > 0.0, h + relaxation.value
    return select(is_spring, compliance.value / (h * span), g.value / mass), select(is_spring, h / span, BETA)


def _impedance(curve: Impedance, depth: Value) -> Value:
    touching, deepest, width, middle, power = curve
    x = clamp(depth / width, 0.0, 1.0)
    rising, levelling = middle * (x / middle) ** power, 1.0 - (1.0 - middle) * ((1.0 - x) / (1.0 - middle)) ** power
    return touching + (deepest - touching) * select(x < middle, rising, levelling)


def apply_law(slot: Slot, free_change: Value) -> None:
    """Set a slot's bias, R and step sizes. `free_change` is what gravity and drives would add to its normal speed."""
    h, gap, vel, diagonal = world.h, slot.gap, slot.start_vel, slot.diagonal
    # The second term caps the speed at which an overlap is undone, without capping the force.
    overlap_bias = maximum(slot.beta * gap / h, -_PUSH_OUT_SPEED - slot.softness * slot.last_normal_impulse)
    bias, softness = Var(select(gap > 0.0, gap / h, overlap_bias)), Var(slot.softness)
    bounces = (slot.restitution > 0.0) & (vel.x < -world.bounce_speed) & (gap + (vel.x + free_change) * h < 0.0)
    with when(any_lane(bounces)):
        bias.value = select(bounces, -_rebound_speed(slot, free_change), bias.value)
        softness.value = select(bounces, 0.0, softness.value)
    _, slip_u, slip_v = slot.frame.T @ slot.anchor * (world.anchor_beta / h)
    slot.offset = vel + Vec3(bias.value, slip_u, slip_v)
    slot.normal_r, slot.friction_r = softness.value + world.cfm, softness.value * _FRICTION_SOFTNESS + world.cfm
    is_used = slot.is_used != 0
    slot.normal_gain = select(is_used, ratio(1.0, diagonal.x + slot.normal_r), 0.0)
    slot.friction_gain = select(is_used, ratio(1.0, maximum(diagonal.y, diagonal.z) + slot.friction_r), 0.0)


def _rebound_speed(slot: Slot, free_change: Value) -> Value:
    """The speed that leaves the body with e^2 of its energy at impact, although it turns round short of the surface."""
    fall, e = free_change / world.h * slot.gap * 2.0, slot.restitution
    speed = slot.start_vel.x + free_change * 0.5
    return maximum(sqrt(maximum(e * e * (speed * speed - fall) + fall, 0.0)) + free_change * 0.5, 0.0)


def rebalance_anchors() -> None:
    """Ease each pair's anchors towards one rigid slip shared out by load, so that no false shear stays locked in."""
    for group in Group.first(env.n_groups):
        skip_if(group.end_slot - group.first_slot < 2)
        load, n_loaded = Var(lanes(0.0)), Var(lanes(0))
        center, normal, slip = (Var(lanes(Vec3.zero())) for _ in range(3))
        for slot in Slot.of(group):
            weight = slot.last_normal_impulse
            load.value += weight
            n_loaded.value += select(weight > 0.0, 1, 0)
            center.value += slot.point * weight
            normal.value += slot.normal * weight
            slip.value += slot.anchor
        per_load = ratio(1.0, load.value)
        middle, axis = center.value * per_load, normal.value * per_load
        twist, spread = Var(lanes(0.0)), Var(lanes(0.0))
        for slot in Slot.of(group):
            arm = (slot.point - middle).without(axis)
            twist.value += arm.cross(slot.anchor).dot(axis)
            spread.value += arm.norm2() * slot.last_normal_impulse
        shift, turn = slip.value * per_load, axis * ratio(twist.value, spread.value)
        # Points with different normals, as in a groove, share no tangent plane.
        applies = (n_loaded.value > 1) & (axis.norm2() > _SAME_NORMALS**2)
        for slot in Slot.of(group):
            target = (shift + turn.cross(slot.point - middle)) * slot.last_normal_impulse
            slot.anchor = select(applies, slot.anchor + (target - slot.anchor) * _REBALANCE_RATE, slot.anchor)


def settle_contacts() -> None:
    """Publish each slot's friction and slip, and drag its anchor along if it slid."""
    for slot in Slot.in_use():
        vel = Var(slot.start_vel)
        for term in slot.terms():
            vel.value += term.response * Dof(term.dof).change
        frame, (load, along_u, along_v) = slot.frame, slot.impulse
        slot.friction_impulse = friction = frame @ Vec3(0.0, along_u, along_v)
        slot.slip = slip = frame @ Vec3(0.0, vel.value.y, vel.value.z)
        grip = slot.friction * load
        slides = (load > 0.0) & (friction.norm2() >= grip * grip * 0.9999)
        slot.is_sliding = select(slides, 1, 0)
        anchor = slot.anchor.without(slot.normal) + slip * world.h
        longest = ratio(grip * slot.friction_r * world.h, world.anchor_beta)
        slot.anchor = anchor * select(load > 0.0, select(slides, minimum(ratio(longest, anchor.norm()), 1.0), 1.0), 0.0)
        slot.step_normal_impulse += slot.normal * load
        slot.step_friction_impulse += friction
