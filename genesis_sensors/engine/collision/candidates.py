"""Each environment's list of contact points."""

from ...jit import Value, Var, break_if, subroutine, to_real, when
from ..algebra import Vec3
from ..tables import env, world
from .tables import BodyPair, Candidate, GeomPair


def add_candidate(pair: GeomPair, offset: Vec3, normal: Vec3, gap: Value, bounces: Value | float = 1.0) -> None:
    """For the lane in hand. `normal` points from the pair's second geom to its first."""
    env.n_found += 1
    BodyPair(pair.body_pair).is_touched = 1
    with when(env.n_candidates == world.capacity):
        _drop_one_shallower_than(to_real(gap))
    with when(env.n_candidates < world.capacity):
        place = Var(env.n_candidates)
        for later in Candidate.backwards(env.n_candidates):
            break_if(later.pair <= pair.index)
            _move_on(later)
            place.value = later.index
        candidate = Candidate(place.value)
        candidate.pair, candidate.offset, candidate.normal, candidate.gap = pair.index, offset, normal * pair.side, gap
        candidate.share, candidate.restitution = 1.0, pair.restitution * bounces
        env.n_candidates += 1


@subroutine
def _move_on(candidate: Candidate) -> None:
    Candidate(candidate.index + 1).copy_from(candidate)


@subroutine
def _drop_one_shallower_than(gap: Value) -> None:
    shallowest = Var(0)
    for candidate in Candidate.head(env.n_candidates):
        with when(candidate.gap >= Candidate(shallowest.value).gap):
            shallowest.value = candidate.index
    with when(Candidate(shallowest.value).gap > gap):
        env.n_candidates -= 1
        for candidate in Candidate.between(shallowest.value, env.n_candidates):
            candidate.copy_from(Candidate(candidate.index + 1))
