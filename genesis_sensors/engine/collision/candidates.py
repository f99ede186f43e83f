"""Each environment's list of contact points."""

from ...jit import Value, Var, when
from ..algebra import Vec3
from ..tables import env, world
from .tables import Candidate, GeomPair


def add_candidate(pair: GeomPair, offset: Vec3, normal: Vec3, gap: Value) -> None:
    """For the lane in hand. `normal` points from the pair's second geom to its first."""
    env.n_found += 1
    with when(env.n_candidates == world.capacity):
        _drop_one_shallower_than(gap)
    with when(env.n_candidates < world.capacity):
        candidate = Candidate(env.n_candidates)
        candidate.pair, candidate.offset, candidate.normal, candidate.gap = pair.index, offset, normal * pair.side, gap
        env.n_candidates += 1


def _drop_one_shallower_than(gap: Value) -> None:
    shallowest = Var(0)
    for candidate in Candidate.head(env.n_candidates):
        with when(candidate.gap >= Candidate(shallowest.value).gap):
            shallowest.value = candidate.index
    with when(Candidate(shallowest.value).gap > gap):
        env.n_candidates -= 1
        for candidate in Candidate.between(shallowest.value, env.n_candidates):
            candidate.copy_from(Candidate(candidate.index + 1))
