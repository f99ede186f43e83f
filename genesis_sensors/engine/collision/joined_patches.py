"""A patch that spans several geoms has more points than it would on one slab, and must still act as one.

Each point is a spring. So that a body that slides on to a seam is not lifted, the parts share one slab's stiffness by
their areas. And a body bounces on its own corners, not on the places where seams cut its edges.
"""

from collections.abc import Iterator

from ...jit import Value, Var, break_if, double, loop, maximum, rare_stage, select, skip_if, to_real, when
from ..algebra import Vec3
from ..tables import env, world
from .corners import SAME_CORNER, is_at_corner
from .planar import FIT_BLUR, SAME_PATCH, Directions, Moments
from .seams import resolution_of
from .tables import FAR, Candidate, Encounter, Geom, GeomPair

_N_DIRECTIONS = 16
_FLATNESS = 1e-6  # m; neighbours are level only to within rounding
_LEAST_SHARE = 0.01  # a sliver may be all that holds up one end
_SAME_CUT = 50.0  # resolutions: an edge may cross two neighbours' overlap at a slant


@rare_stage
def join_patches(encounter: Encounter) -> None:
    """For the lane in hand, once the encounter's points are listed."""
    start = Var(env.n_candidates)
    for candidate in Candidate.backwards(env.n_candidates):
        break_if(candidate.pair < encounter.first_pair)
        start.value, candidate.patch = candidate.index, -1
    for first in Candidate.between(start.value, env.n_candidates):
        skip_if(first.patch >= 0)
        slider, is_cut = GeomPair(first.pair).slider, Var(False)
        for other in Candidate.between(first.index, env.n_candidates):
            is_alike = (GeomPair(other.pair).slider == slider) & (other.normal.dot(first.normal) > SAME_PATCH)
            with when(is_alike & (other.patch < 0)):
                other.patch = first.index
                is_cut.value |= other.pair != first.pair
        with when(is_cut.value):
            _share_if_flat(first)
            with when(world.has_restitution != 0):
                _deaden_cuts(first)


def _deaden_cuts(first: Candidate) -> None:
    """Both neighbours have a point at a cut."""
    slider, reach = Geom(GeomPair(first.pair).slider), _resolution(first) * _SAME_CUT
    for member in _members(first):
        place, has_twin = _place(member), Var(False)
        for other in _members(first):
            has_twin.value |= (other.pair != member.pair) & ((_place(other) - place).norm2() < reach * reach)
        with when(has_twin.value & ~is_at_corner(slider, place, member.normal, member.gap)):
            member.restitution = 0.0


def _share_if_flat(first: Candidate) -> None:
    """A curved patch rests on a few of its points, with or without seams."""
    whole, is_flat = Moments(first.normal, _resolution(first) * FIT_BLUR), Var(True)
    for member in _members(first):
        whole.add(_place(member), member.gap)
    for member in _members(first):
        is_flat.value &= abs(whole.misfit(_place(member), member.gap)) < _FLATNESS
    with when(is_flat.value):
        n_corners = _count_corners(first)
        with when(whole.count > n_corners):
            _share_by_area(first, n_corners)


def _resolution(candidate: Candidate) -> Value:
    return resolution_of(Geom(GeomPair(candidate.pair).slider).size)


def _place(candidate: Candidate) -> Vec3:
    """From the centre of the geom that slides."""
    pair = GeomPair(candidate.pair)
    first, slider = Geom(pair.first), Geom(pair.slider)
    return (first.origin - slider.origin) + (first.pos - slider.pos) + candidate.offset


def _share_by_area(first: Candidate, n_corners: Value) -> None:
    blur, total = _resolution(first), Var(double(0.0))
    for member in _members(first):
        part = Moments(first.normal, blur)
        for other in _members(first):
            with when(other.pair == member.pair):
                part.add(other.offset - member.offset, other.gap)
        member.share = area = part.area() / part.count
        total.value += area
    for member in _members(first):
        member.share = maximum(member.share * n_corners / total.value, _LEAST_SHARE)


def _members(first: Candidate) -> Iterator[Candidate]:
    for candidate in Candidate.between(first.index, env.n_candidates):
        skip_if(candidate.patch != first.index)
        yield candidate


def _count_corners(first: Candidate) -> Value:
    """Of the patch's outline: the outermost point changes that often in a full turn."""
    directions = Directions(first.normal, _N_DIRECTIONS)
    count, previous = Var(0), Var(Vec3.zero())
    for k in loop(_N_DIRECTIONS + 1):
        direction, corner, furthest = to_real(directions.next()), Var(Vec3.zero()), Var(-FAR)
        for member in _members(first):
            pos = _place(member)
            with when(pos.dot(direction) > furthest.value):
                corner.value, furthest.value = pos, pos.dot(direction)
        is_new = (corner.value - previous.value).norm() > _resolution(first) * SAME_CORNER
        count.value, previous.value = count.value + select(is_new & (k > 0), 1, 0), corner.value
    return select(count.value > 0, count.value, 1)
