"""When a row has converged. Errors are speeds, in m/s or rad/s."""

from typing import Any

from ...jit import Value, maximum, minimum
from ...jit.lanes import parts_of
from ..algebra import Vec3
from ..tables import env, world

_LEAST_ACCELERATION = 1.0  # m/s2, which stands in for gravity where that is weaker
# Shares of the fall speed and of a row's change. The first pair serves steady loads, and the second caps it in impacts.
_STEADY, _SUDDEN = (1e-4, 1e-2), (2e-3, 7e-4)
_MOST_ERROR = 3e-3  # for a light body that heavy ones hold, by contacts or welds: its change is far beyond any speed
_SPRING_SHARE = 2e-3  # of its impulse, by which a row may be out where its own compliance decides it
_SHORT_SUBSTEP = 0.005
_LENIENT = 5e-4, 1e-3  # shares of the fall speed and of a robot's load
_BRISK_SPEED = 0.1  # rad/s or m/s
_MOST_LOAD = 4.0  # fall speeds. A light leg under a heavy trunk has far more, and gives no more for that
_UNSEEN_TRAVEL, _UNSEEN_SHARE = 2e-7, 1e-2  # m, which is about a position's last bit; and a share of a contact's yield


def largest(rows: Any) -> Value:
    return maximum(*map(abs, parts_of(rows)))


def fall_speed() -> Value:
    """What gravity adds in a substep. An error of some share of this misreads a weight by that share."""
    return maximum(env.gravity.norm(), _LEAST_ACCELERATION) * world.h


def coarseness() -> Value:
    """How much further an error that is a share of the fall speed moves a point than it does in a short substep."""
    return maximum(world.h * world.h * (1.0 / _SHORT_SUBSTEP**2), 1.0)


def robots_allowance(fall: Value, load: Value) -> Value:
    """Where a robot meets the ground or itself its joints give, so an error is not multiplied as in a heap or a grip.
    `load` is the speed that the impulse of such a contact would give the row."""
    return fall * _LENIENT[0] + minimum(load, fall * _MOST_LOAD) * _LENIENT[1]


def leniency(speed: Value) -> Value:
    """A robot that stands still has no motion to hide that allowance in: its forces would ripple by it. `speed` is
    that of its fastest dof."""
    return minimum(speed * (1.0 / _BRISK_SPEED), 1.0)


def split_allowance(r: Value, impulse: Value) -> Value:
    """Points that can stand in for each other share their load by their springs alone, so an error e shifts e / r."""
    return _UNSEEN_TRAVEL / world.h + r * impulse * _UNSEEN_SHARE


def added_speed(diagonal: Vec3, impulse: Vec3, warm_impulse: Vec3) -> Value:
    """What the solve has given a constraint; `diagonal` is that of Delassus + r. A load that falls away after a blow
    counts only by what is left, which an error in proportion to the blow would swamp."""
    return minimum(largest(diagonal.times(impulse - warm_impulse)), largest(diagonal.times(impulse)))


def tolerance(fall: Value, change: Value | float, r: Value, impulse: Vec3, allowance: Value) -> Value:
    """`change` is the `added_speed`, or 0 for the tolerance of a steady load."""
    steady, sudden = (fall * of_fall + change * of_change for of_fall, of_change in (_STEADY, _SUDDEN))
    strict = minimum(steady, sudden, _MOST_ERROR) + r * abs(impulse.x) * _SPRING_SHARE
    return maximum(strict, allowance) * world.tolerance_scale
