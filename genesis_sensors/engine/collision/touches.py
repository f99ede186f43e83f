"""Each environment's list of contact points."""

from ...jit import Value, Var, when
from ..algebra import Vec3
from ..tables import env, world
from .tables import GeomPair, Touch


def add_touch(pair: GeomPair, offset: Vec3, normal: Vec3, gap: Value) -> None:
    """For the lane in hand. `normal` points from the pair's second geom to its first."""
    env.n_found += 1
    with when(env.n_touches == world.capacity):
        _drop_one_shallower_than(gap)
    with when(env.n_touches < world.capacity):
        touch = Touch(env.n_touches)
        touch.pair, touch.offset, touch.normal, touch.gap = pair.index, offset, normal * pair.side, gap
        env.n_touches += 1


def _drop_one_shallower_than(gap: Value) -> None:
    shallowest = Var(0)
    for touch in Touch.head(env.n_touches):
        with when(touch.gap >= Touch(shallowest.value).gap):
            shallowest.value = touch.index
    with when(Touch(shallowest.value).gap > gap):
        env.n_touches -= 1
        for touch in Touch.between(shallowest.value, env.n_touches):
            touch.copy_from(Touch(touch.index + 1))
