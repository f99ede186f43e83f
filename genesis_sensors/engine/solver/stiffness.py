"""How stiff a contact is, unless its material says: as a real one, beneath a few microns of roughness.

Real stiffness alone would turn the rounding of a light body's gap into forces as large as its weight. So a light load
rests on a thin layer, which grows stiffer with the load of the pair, and so is never used up.
"""

from ...jit import Value, Var, any_lane, lanes, maximum, minimum, select, sqrt, stage, when
from ..collision.tables import Group
from ..tables import env, live, world
from .contact_law import BAUMGARTE, real_softness
from .tables import Slot

_USUAL_REGULARIZATION = 0.03  # at which the stiffness and the roughness are as stated; others scale both
# The layer is a share of the smaller geom's radius, as rounding is. From 3 cm on it grows more slowly.
_SMALL_SHARE, _LARGE_SHARE, _LARGE_ROUGHNESS = 1e-3, 5e-5, 3e-5
_HALF_DEPTH_LOAD = 50.0  # N/kg: five times its weight presses a body half way through the layer
_MOST_DEPTH = 1.5e-4  # m, which no load exceeds until the stiffening ends
_MOST_STIFFENING = 300.0  # 225 kN on a light body. Pairs that jam each other would wind up until they diverged
MOST_YIELD = 1e-4  # m in a substep, beyond which a layer that was too soft for its new load is solved again


@stage
def plan_stiffness() -> None:
    """For the loads of the last substep."""
    for group in Group.head(env.n_groups):
        load = Var(lanes(0.0))
        for slot in Slot.of(group):
            load.value += slot.bearing
        for slot in Slot.of(group):
            slot.softness, is_crushed = _softness(slot, load.value)
            env.is_unconverged = select(is_crushed & (slot.is_used != 0), 1, env.is_unconverged)


def deepest_rest() -> Value:
    """What the depths of a pair's points add up to under a great load."""
    return world.regularization * (_MOST_DEPTH / _USUAL_REGULARIZATION)


def add_missed_stiffness(is_settled: Value) -> Value:
    """Stiffen the contacts that a sudden load has pressed too far, and return the lanes that have one."""
    n_added, is_live = Var(lanes(0)), live() & is_settled
    for group in Group.head(env.n_groups):
        load, deepest = Var(lanes(0.0)), Var(lanes(0.0))
        for slot in Slot.of(group):
            load.value += slot.impulse.x
            deepest.value = maximum(deepest.value, slot.impulse.x * slot.softness)
        is_pressed = is_live & (deepest.value * world.h > MOST_YIELD)
        with when(any_lane(is_pressed)):
            for slot in Slot.of(group):
                softness, _ = _softness(slot, load.value)
                is_added = is_pressed & (softness < slot.softness * 0.5)
                slot.softness = select(is_added, softness, slot.softness)
                n_added.value += select(is_added, 1, 0)
    return n_added.value > 0


def _softness(slot: Slot, load: Value) -> tuple[Value, Value]:
    """And whether it is at its stiffest. `load` is the normal impulse of the whole pair of bodies, so that its points
    are equal springs."""
    h, load = world.h, load / slot.share
    roughness = minimum(slot.radius * _SMALL_SHARE, slot.radius * _LARGE_SHARE + _LARGE_ROUGHNESS)
    layer = roughness * (BAUMGARTE / h) / (load + slot.mass * (_HALF_DEPTH_LOAD * h))
    unloaded = maximum(layer, minimum(real_softness(), _USUAL_REGULARIZATION / slot.mass))
    pressed = minimum(unloaded * load * (h / (BAUMGARTE * _MOST_DEPTH)), _MOST_STIFFENING)
    softness = unloaded / sqrt(1.0 + pressed * pressed) * (world.regularization / _USUAL_REGULARIZATION)
    is_default = slot.radius > 0.0
    return select(is_default, softness / slot.share, slot.softness), is_default & (pressed >= _MOST_STIFFENING)
