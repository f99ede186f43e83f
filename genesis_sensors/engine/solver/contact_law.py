"""Every contact is an implicit spring and damper in three directions: J v + b + R impulse = 0, then projected."""

from ...jit import Value, Var, clamp, minimum, select, stage, when
from ..algebra import Mat3, Vec3, X, ratio
from ..collision.tables import GeomPair, Impedance
from ..tables import world
from .tables import Slot

TANGENTS = Vec3(0.0, 1.0, 1.0)  # a slot's friction rows
BAUMGARTE = 0.25  # share of an overlap that is undone in a substep
REAL_STIFFNESS = 5e6  # N/m of a point or a stop, or N m/rad: a steel ball of 1 cm under 30 N
ON_CONE = 0.999  # the share of its bound from which friction counts as sliding
_FRICTION_SOFTNESS = 8.0  # Rt / Rn
PUSH_OUT_SPEED = 0.25  # m/s
_STEADY_TREND = 0.5  # a change in an impulse is expected again if it differs from the last by under this share
_WELL_POSED = 1e-4  # a rigid contact on a link with fewer than three dofs is not


def real_softness() -> Value:
    """The R of a row that rests as deep as a spring of `REAL_STIFFNESS`."""
    return (BAUMGARTE / REAL_STIFFNESS) / (world.h * world.h)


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
    is_spring, response_time = relaxation.value + compliance.value > 0.0, h + relaxation.value
    softness = select(is_spring, compliance.value / (h * response_time), g.value / mass)
    return softness, select(is_spring, h / response_time, BAUMGARTE)


def _impedance(curve: Impedance, depth: Value) -> Value:
    touching, deepest, width, middle, power = curve
    x = clamp(depth / width, 0.0, 1.0)
    rising, levelling = middle * (x / middle) ** power, 1.0 - (1.0 - middle) * ((1.0 - x) / (1.0 - middle)) ** power
    return touching + (deepest - touching) * select(x < middle, rising, levelling)


def push_out(slot: Slot) -> Value:
    """The speed at which an overlap would be undone. It is capped, but the force is not."""
    return minimum(slot.beta * -slot.gap / world.h, PUSH_OUT_SPEED + slot.softness * slot.last_normal_impulse)


def normal_bias(slot: Slot) -> Value:
    """An open gap may close within the substep."""
    return select(slot.gap > 0.0, slot.gap / world.h, -push_out(slot) * slot.recovery) + slot.arc_offset / world.h


def apply_law(slot: Slot) -> None:
    """Set a slot's bias, R and step sizes."""
    _, slip_u, slip_v = slot.frame.T @ slot.anchor * (world.anchor_beta / world.h)
    slot.offset = slot.start_vel + Vec3(normal_bias(slot), slip_u, slip_v)
    slot.r = (X + TANGENTS * _FRICTION_SOFTNESS) * slot.softness + (X + TANGENTS) * world.cfm
    set_gains(slot, slot.is_used != 0)


def set_gains(slot: Slot, is_used: Value) -> None:
    """The largest steps that overshoot in no direction."""
    (n, u, v), (uv, nu, nv) = slot.delassus + slot.r, slot.responses.off_diagonal()
    lift = slot.friction * Vec3(0.0, nu, nv).norm()
    most_mobile = (u + v) * 0.5 + Vec3((u - v) * 0.5, uv, 0.0).norm()  # the tangents' larger eigenvalue
    slot.normal_gain, slot.lift_share = select(is_used, ratio(1.0, n), 0.0), ratio(lift, n + lift)
    slot.friction_gain = select(is_used, ratio(1.0, most_mobile), 0.0)
    slot.mobility = mobility = Mat3(Vec3(n, nu, nv), Vec3(nu, u, uv), Vec3(nv, uv, v))
    slot.sticking_gains = mobility.inverse()
    slot.can_stick = select(mobility.determinant() > n * u * v * _WELL_POSED, 1, 0)


@stage
def settle_contacts() -> None:
    """Publish each slot's friction and slip, and drag its anchor along if it slid."""
    for slot in Slot.in_use():
        vel = slot.start_vel + slot.responses.velocity(X + TANGENTS)
        slot.tracked_gap = slot.gap + vel.x * world.h + slot.arc_offset
        frame, (load, along_u, along_v) = slot.frame, slot.impulse
        slot.friction_impulse = friction = frame @ Vec3(0.0, along_u, along_v)
        slot.slip = slip = frame @ vel.times(TANGENTS)
        trend = slot.impulse - slot.warm_impulse
        slot.is_steady, slot.trend = (
            select((trend - slot.trend).norm2() < trend.norm2() * _STEADY_TREND**2, 1, 0),
            trend,
        )
        grip = slot.friction * load
        slides = (load > 0.0) & (friction.norm() >= grip * ON_CONE)
        slot.is_sliding = select(slides, 1, 0)
        anchor = slot.anchor.without(slot.normal) + slip * world.h
        longest = ratio(grip * slot.r.y * world.h, world.anchor_beta)
        slot.anchor = anchor * select(load > 0.0, select(slides, minimum(ratio(longest, anchor.norm()), 1.0), 1.0), 0.0)
        slot.bearing = select(slot.is_pushing_out != 0, minimum(slot.bearing, load), load)
        is_held = (slot.is_deep != 0) & (slot.is_pushing_out == 0)
        slot.sag = select(load > 0.0, slot.sag - select(is_held, vel.x * world.h, 0.0), 0.0)
        slot.step_normal_impulse += slot.normal * load
        slot.step_friction_impulse += friction
