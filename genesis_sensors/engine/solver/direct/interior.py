"""A primal-dual interior-point method, for islands whose active set cannot be guessed.

Each impulse stays strictly within its bounds and its cone, and each bound has a slack, a speed. The product of the
two is driven to zero, all rows together, so the number of steps hardly depends on masses or on how many rows change.

Coulomb's law is not convex, and in a jam Newton's steps stall. The shorter the last step, the more the next is that of
the convex problem in which a sliding point lifts off (De Saxce's), which always has a solution. The residual stays
Coulomb's, so the answer does too.
"""

from ....jit import Value, Var, clamp, double, maximum, minimum, otherwise, select, sqrt, stage, when
from ...algebra import Mat3, Vec3, X, Y, Z
from ..contact_law import TANGENTS
from .active_set import LEAST_R
from .tables import Row, work

_TO_BOUNDARY = 0.98
_START_INSET, _START_GRIP = 0.5, 0.8  # the start lies this share of its load from a bound, and within this of its cone
_LEAST_BARRIER_KEPT, _MOST_BARRIER_KEPT = 0.05, 0.9  # after a whole step, and after one that was cut short
_LEAST_CONVEXITY = 0.05
_REFLECTION = Vec3(1.0, -1.0, -1.0)


@stage
def start_inside() -> None:
    """Move each impulse away from its bounds by about the island's error."""
    margin = work.error
    for row in Row.of_island():
        old, error = row.impulse, row.error
        inset = minimum(margin / row.mobility + abs(old.x) * _START_INSET, (row.high - row.low) * 0.25)
        load, friction = clamp(old.x, row.low + inset, row.high - inset), old.times(TANGENTS)
        grip = row.friction * load * _START_GRIP
        row.impulse = X * load + friction * select(friction.norm() > abs(grip), grip / friction.norm(), 1.0)
        above, below, scale = load - row.low, row.high - load, maximum(abs(load), inset) * margin
        lower = minimum(margin, scale / above) + select(above < inset * 2.0, maximum(error.x, 0.0), 0.0)
        upper = minimum(margin, scale / below) + select(below < inset * 2.0, maximum(-error.x, 0.0), 0.0)
        slip = error.times(TANGENTS)
        row.slacks, row.slip = Vec3(lower, upper, 0.0), slip + X * (slip.norm() * 1.5 + margin)
        row.weights = _products(row)
    work.barrier, work.step_length = 1.0, 0.7


@stage
def linearize_interior() -> None:
    total, count = Var(double(0.0)), Var(0)
    for row in Row.of_island():
        products, weights = _products(row), row.weights
        total.value += (
            products.x / weights.x + products.y / weights.y + select(row.friction > 0.0, products.z / weights.z, 0.0)
        )
        count.value += select(row.friction > 0.0, 3, 2)
    shortfall = 1.0 - work.step_length
    convexity = maximum(shortfall * shortfall * (shortfall * shortfall), _LEAST_CONVEXITY)
    work.barrier = total.value / count.value * clamp(shortfall * shortfall, _LEAST_BARRIER_KEPT, _MOST_BARRIER_KEPT)
    for row in Row.of_island():
        (above, below), (lower, upper, _), targets = _room(row), row.slacks, row.weights * work.barrier
        compliance = maximum(row.r.x + lower / above + upper / below, row.mobility * LEAST_R)
        pull = targets.x / above - targets.y / below - row.error.x
        with when(row.friction > 0.0):
            _linearize_cone(row, compliance, pull, targets.z, convexity)
        with otherwise():
            row.stiffness, row.step = Mat3(X / compliance, Vec3.zero(), Vec3.zero()), X * (pull / compliance)


def _linearize_cone(row: Row, compliance: Value, pull: Value, target: Value, convexity: Value) -> None:
    """The tangents' compliance is even + 2 scale tangent tangent', which Sherman and Morrison's formula inverts."""
    (scale, point), mu = _scaling(row), row.friction
    tangent, even = point.times(TANGENTS), maximum(row.r.y + scale, row.mobility * LEAST_R)
    along = even + 2.0 * scale * tangent.norm2()
    softening = tangent * (2.0 * scale / along)
    k = Mat3(Vec3.zero(), Y - softening * tangent.y, Z - softening * tangent.z) / even
    centered, drag = _inverse(_in_cone(row, row.impulse)) * target, softening * (point.x * mu)
    of_cone = mu * mu * scale * ((even - scale) * (1.0 + 2.0 * tangent.norm2()) + scale) / along
    kn = 1.0 / (compliance + of_cone * convexity)
    pull += (mu * (centered.x - row.slip.x) - drag.dot(centered - row.error)) * convexity
    loading, lift = X - drag, drag * (-kn * convexity)
    row.stiffness = k + Mat3(loading * kn, loading * lift.y, loading * lift.z)
    row.step = loading * (pull * kn) + k @ (centered - row.error)


@stage
def advance_slacks() -> None:
    """As far along the step as keeps every impulse and slack inside. That share is left in `step_length`."""
    rate = Var(double(_TO_BOUNDARY))  # the inverse of the longest step
    for row in Row.of_island():
        (above, below), (lower, upper, _), targets = _room(row), row.slacks, row.weights * work.barrier
        step = row.step
        steps = (targets.x - lower * step.x) / above - lower, (targets.y + upper * step.x) / below - upper
        row.slacks_step, row.slip_step = Vec3(*steps, 0.0), Vec3.zero()
        rate.value = maximum(rate.value, -step.x / above, step.x / below, -steps[0] / lower, -steps[1] / upper)
        with when(row.friction > 0.0):
            (scale, point), force, force_step = _scaling(row), _in_cone(row, row.impulse), _in_cone(row, step)
            scaled = (point * (2.0 * point.dot(force_step)) - force_step.times(_REFLECTION)) * scale
            row.slip_step = slip_step = _inverse(force) * targets.z - row.slip - scaled
            rate.value = maximum(rate.value, _exit_rate(force, force_step), _exit_rate(row.slip, slip_step))
    work.step_length = length = _TO_BOUNDARY / rate.value
    for row in Row.of_island():
        row.slacks += row.slacks_step * length
        row.slip += row.slip_step * length


def _room(row: Row) -> tuple[Value, Value]:
    return row.impulse.x - row.low, row.high - row.impulse.x


def _products(row: Row) -> Vec3:
    above, below = _room(row)
    return Vec3(row.slacks.x * above, row.slacks.y * below, _in_cone(row, row.impulse).dot(row.slip))


def _in_cone(row: Row, impulse: Vec3) -> Vec3:
    """In the coordinates in which the friction cone is x >= |(y, z)|."""
    return Vec3(impulse.x * row.friction, impulse.y, impulse.z)


def _determinant(v: Vec3) -> Value:
    return v.dot(v.times(_REFLECTION))


def _inverse(v: Vec3) -> Vec3:
    return v.times(_REFLECTION) / _determinant(v)


def _scaling(row: Row) -> tuple[Value, Vec3]:
    """Nesterov and Todd's: scale * (2 point point' - reflection) takes the cone's impulse to its slip."""
    force, slip = _in_cone(row, row.impulse), row.slip
    force_size, slip_size = sqrt(_determinant(force)), sqrt(_determinant(slip))
    force, slip = force / force_size, slip / slip_size
    return slip_size / force_size, (slip + force.times(_REFLECTION)) / sqrt(2.0 + 2.0 * force.dot(slip))


def _exit_rate(v: Vec3, step: Vec3) -> Value:
    """1 / t, where v + t step leaves the cone; not positive if it never does."""
    size = _determinant(v)
    along = v.dot(step.times(_REFLECTION)) / size
    return sqrt(maximum(along * along - _determinant(step) / size, 0.0)) - along
