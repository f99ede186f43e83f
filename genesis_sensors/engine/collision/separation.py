"""Applies the rule of seams.py to any shapes. For one lane, in doubles."""

from __future__ import annotations

from collections.abc import Iterator

from ...jit import (
    Value,
    Var,
    break_if,
    double,
    forever,
    loop,
    maximum,
    minimum,
    section,
    select,
    skip_if,
    stage,
    when,
)
from ...model.shapes import GeomType
from ..algebra import Vec3, ratio
from ..tables import Link, env
from .distance import Measurement, is_deep, measure
from .manifold import FACING
from .meeting import Meeting
from .pieces import MAX_PIECES, MAX_RIVALS, Piece, find_rival, nearest_piece, survey
from .seams import SAME_DIRECTION, cast, cover_tolerance, heading, kept_above, rival_limit
from .separators import MAX_SEPARATORS, Plane, Separator, covering_separator, view_separators
from .support import Triangle
from .tables import FAR, Candidate, Encounter, Geom, GeomPair, NearPair, search
from .triangles import burial

_ACROSS = 0.1  # cosine within which two normals are at right angles
_WAY_OUT = 3.0  # times its depth takes a box's corner out of a floor, along any normal that a seam can give it
_PROBE_RISE = 0.1  # the slope at which a solid counts as rising in front of a plane
_MOST_STRETCH = 100.0  # walls that would need more are parallel, and no way along them leads out


@section
def find_separators(encounter: Encounter) -> None:
    search.n_separators = 0
    _start_from_candidates(encounter)
    with forever():
        n_before = search.n_separators
        survey()
        _separate_pieces()
        is_stuck = search.n_separators == n_before  # on the numbers of an environment that is diverging
        break_if((search.is_complete != 0) | (search.n_separators == MAX_SEPARATORS) | is_stuck)


def _start_from_candidates(encounter: Encounter) -> None:
    """The deepest point that was found in closed form, as on a ground plane, gives the first plane."""
    plane = Separator(0)
    plane.gap, plane.kind = FAR, Plane.MET
    for candidate in Candidate.backwards(env.n_candidates):
        break_if(candidate.pair < encounter.first_pair)
        skip_if(candidate.gap >= plane.gap)
        pair = GeomPair(candidate.pair)
        first = Geom(pair.first)
        point = (double(first.origin) - Link(pair.link_a).origin) + first.pos + candidate.offset
        plane.normal, plane.level, plane.gap = candidate.normal, point.dot(candidate.normal), candidate.gap
        plane.shift, plane.near_pair, search.n_separators = Vec3.zero(), -1, 1


@stage
def _separate_pieces() -> None:
    with forever():
        piece, n_before = nearest_piece(), search.n_separators
        break_if((search.n_pieces == 0) | (piece.rank >= FAR) | (n_before == MAX_SEPARATORS))
        meeting = piece.take_in_hand()
        view_separators(meeting.near)
        is_covered = covering_separator(meeting.near, piece.number) >= 0
        piece.rank = select(is_covered, FAR, piece.rank)
        skip_if(is_covered)
        _separate_if_sunk(piece, meeting)
        with when(search.n_separators == n_before):
            _separate_beyond_crease(piece, meeting)
        is_within = (search.n_pieces > 1) & (piece.is_on_face == 0) & (piece.gap + meeting.rounding < 0.0)
        with when(is_within & (search.n_separators == n_before)):
            _separate_from_outside(piece, meeting)
        with when(search.n_separators == n_before):
            path = _path(piece, meeting)  # a rival is cast along the path on which it was met
            for k in loop(MAX_RIVALS + 1):
                _separate(Piece(select(k == 0, piece.index, MAX_PIECES + k - 1)), path, rival=Piece(MAX_PIECES + k))
                break_if(search.n_separators > n_before)
        piece.rank = select(Separator(n_before).is_of(meeting.near, piece.number), FAR, piece.rank)


def _separate_from_outside(deepest: Piece, lead: Meeting) -> None:
    """From within, a piece may offer a way out through a seam. The nearest from outside cannot."""
    outwards, least = _outwards(deepest, lead), Var(double(FAR))
    way_out = _along_separators(outwards, lead.skin - deepest.gap * _WAY_OUT, lead.skin)
    nearest = Var(deepest.index)
    for piece in Piece.head(search.n_pieces):
        skip_if((piece.gap > 0.0) | (piece.rank >= FAR))
        meeting = piece.take_in_hand()
        skip_if(meeting.to_world(piece.normal).dot(outwards) < -_ACROSS)
        found = measure(meeting.near, meeting.to_local(way_out), least.value)
        gap = found.gap
        skip_if(~(gap < least.value) | ~_is_from_outside(meeting, found))
        view_separators(meeting.near)
        with when(covering_separator(meeting.near, piece.number) < 0):
            nearest.value, least.value = piece.index, gap
    piece = Piece(nearest.value)
    meeting = piece.take_in_hand()
    shift = meeting.to_local(way_out) * select(least.value < FAR, 1.0, 0.0)
    found = measure(meeting.near, shift)
    _add(Plane.MET, piece, meeting, found.normal, found.on_a - shift, found.gap - found.normal.dot(shift), Vec3.zero())


def _outwards(deepest: Piece, lead: Meeting) -> Vec3:
    """In the world. The shortest way out of a step of microns may be backwards, but the floor's is the one to take."""
    outwards, tolerance = Var(lead.to_world(deepest.normal)), cover_tolerance(lead.skin, 0.0)
    for other in Piece.head(search.n_pieces):
        skip_if(other.rank > deepest.gap + tolerance)
        direction = Meeting(NearPair(other.near_pair)).to_world(other.normal)
        normal = lead.to_local(direction)
        skip_if(abs(normal.dot(deepest.normal)) > FACING)
        gap = (lead.a.support(-normal) - lead.b.support(normal)).dot(normal) - lead.rounding
        outwards.value = select(gap > other.gap - tolerance, direction, outwards.value)
    return outwards.value


def _is_from_outside(meeting: Meeting, found: Measurement) -> Value:
    """One piece's way out can lead into another, as in a groove, or behind the surface of a solid."""
    is_clear, cosine = found.gap + meeting.rounding >= 0.0, meeting.b.face_normal(found.normal).dot(found.normal)
    is_behind = meeting.b.geom.is_solid_surface & (found.normal.dot(Triangle().normal) < 0.0)
    return (is_clear | (cosine > SAME_DIRECTION)) & ~is_behind


def _separate(piece: Piece, path: tuple[Vec3, Vec3], rival: Piece) -> None:
    """Add the piece's plane, unless the body meets a rival on the way to it."""
    meeting, search.has_rival = piece.take_in_hand(), 0
    near, found, skin, (start, stop) = meeting.near, Measurement(), meeting.skin, map(meeting.to_local, path)
    is_lone = (env.n_near_pairs == 1) & ~meeting.b.geom.is_surface
    may_have_rival, witness = ~is_lone & (rival.index < MAX_PIECES + MAX_RIVALS), Var(piece.on_a)

    def measure_at(shift: Vec3, _: Value) -> tuple[Vec3, Value]:
        normal, gap, witness.value = measure(near, shift).normal, found.gap, found.on_a
        with when(may_have_rival & (search.has_rival == 0) & (normal.dot(piece.normal) < SAME_DIRECTION)):
            find_rival(rival, meeting.to_world(shift), rival_limit(gap, skin))
            piece.take_in_hand()
        return normal, gap

    found.normal, found.gap = piece.normal, piece.gap
    with when(start.norm2() > 0.0):
        witness.value = measure(near, start).on_a
    is_wedged = found.gap + meeting.rounding < 0.0  # from within, a cast could leave through a seam
    met = cast(measure_at, start, stop, found.normal, found.gap, skin, ~is_wedged)
    # Two loose shapes are pushed apart where they are nearest: a push at the later place would spin one of them.
    are_loose = is_lone & (Link(meeting.pair.link_b).moves != 0.0)
    is_as_found = is_wedged | (are_loose & ~met.is_miss) | (met.normal.value.dot(piece.normal) > SAME_DIRECTION)
    normal, on_a = select(is_as_found, piece.normal, met.normal.value), select(is_as_found, piece.on_a, witness.value)
    gap, shift = select(is_as_found, piece.gap, met.gap.value), select(is_as_found, Vec3.zero(), met.shift.value)
    with when(search.has_rival == 0):
        _add(select(met.is_miss & ~is_as_found, Plane.PASSED, Plane.MET), piece, meeting, normal, on_a, gap, shift)


def _path(piece: Piece, meeting: Meeting) -> tuple[Vec3, Vec3]:
    """The shifts, in the world, at which a cast starts and stops: out of the planes so far, and then along them, the
    way that the point nearest to the piece goes. A body that turns goes another way at each end."""
    a, lift = meeting.a.geom, _above_separators(double(Vec3.zero()), meeting.skin)
    way = heading(meeting.to_world(meeting.travel_at(piece.on_a)), 1.0 - Link(meeting.pair.link_b).moves)
    target, point = Var(lift + way * meeting.near.max_gap), meeting.center + meeting.b.geom.rotation @ piece.on_a
    for plane in _barriers():
        height = point.dot(plane.normal) - plane.level + plane.gap * 0.5 - a.rounding
        target.value = kept_above(target.value, plane.normal, maximum(height, plane.gap), plane.clearance(meeting.skin))
    return lift, target.value


def _above_separators(shift: Vec3, skin: Value) -> Vec3:
    kept = Var(shift)
    for plane in _barriers():
        kept.value = kept_above(kept.value, plane.normal, plane.gap, plane.clearance(skin))
    return kept.value


def _along_separators(direction: Vec3, distance: Value, skin: Value) -> Vec3:
    """A shift that stays above them and gains this distance. In a narrow groove it is much longer than that."""
    lift, shift = _above_separators(double(Vec3.zero()), skin), _above_separators(direction * distance, skin)
    stretch = ratio(distance - lift.dot(direction), (shift - lift).dot(direction))
    return lift + (shift - lift) * select(stretch < _MOST_STRETCH, maximum(stretch, 1.0), 1.0)


def _barriers() -> Iterator[Separator]:
    """The planes that the body cannot cross."""
    for plane in Separator.in_use():
        skip_if(plane.kind == Plane.BEYOND_CREASE)
        yield plane


def _separate_if_sunk(piece: Piece, meeting: Meeting) -> None:
    """A body that has sunk into a solid may be shown any way off one triangle. If the solid goes on in front of that
    plane, straight ahead or just over the triangle's edge, the way is false: the body must leave by the face."""
    a, ground, face = meeting.a, meeting.b.geom, Triangle().normal
    is_in_doubt = (piece.normal.dot(face) < 0.0) | (is_deep(a, piece.gap) & (piece.is_on_face == 0))
    with when(ground.is_solid_surface & is_in_doubt):
        on_b, depth = piece.on_a - piece.normal * (piece.gap + meeting.rounding), Var(double(0.0))
        over_edge = piece.normal * _PROBE_RISE - face.without(piece.normal).unit()
        for k in loop(2):
            probe = on_b + select(k == 0, piece.normal, over_edge) * meeting.resolution
            depth.value = maximum(depth.value, burial(ground, probe)[1])
        piece.take_in_hand()
        with when(depth.value > 0.0):
            lowest = a.support(-face)
            gap = (lowest - piece.p).dot(face) - meeting.rounding
            _add(Plane.BEYOND_CREASE, piece, meeting, face, piece.on_a, gap, Vec3.zero())
            Separator(search.n_separators - 1).overlap = -piece.gap


def _separate_beyond_crease(piece: Piece, meeting: Meeting) -> None:
    """If the piece is nearest where it comes out of an earlier plane, and the body is in front of its face."""
    a, b, skin = meeting.a, meeting.b, meeting.skin
    on_b, crease = piece.on_a - piece.normal * (piece.gap + meeting.rounding), Var(-1)
    for plane in Separator.backwards(search.n_separators):
        crease.value = select(on_b.dot(plane.local_normal) <= plane.local_top, plane.index, crease.value)
    with when((crease.value >= 0) & (b.geom.type >= GeomType.BOX)):
        earlier = Separator(crease.value)
        face = b.face_normal(select(b.geom.is_surface, a.pos - Triangle().p, earlier.local_normal))
        lowest, top, slack = a.support(-face), b.support(face).dot(face), skin - minimum(Separator(0).gap, 0.0)
        gap = lowest.dot(face) - top - meeting.rounding
        is_beyond = (face.dot(piece.normal) < SAME_DIRECTION) & (gap > -slack) & (on_b.dot(face) > top - slack)
        with when(is_beyond):
            _add(Plane.BEYOND_CREASE, piece, meeting, face, lowest, gap, meeting.travel_at(lowest))


def _add(kind: Value | int, piece: Piece, meeting: Meeting, normal: Vec3, on_a: Vec3, gap: Value, shift: Vec3) -> None:
    """From figures in the pair's frame."""
    plane, middle = (
        Separator(search.n_separators),
        meeting.b.support(normal).dot(normal) + meeting.b.geom.rounding + gap * 0.5,
    )
    plane.normal = world_normal = meeting.to_world(normal)
    plane.level, plane.gap = middle * meeting.pair.side + world_normal.dot(meeting.center), gap
    plane.kind, plane.shift, plane.on_a = kind, meeting.to_world(shift), on_a
    plane.near_pair, plane.piece, plane.overlap = piece.near_pair, piece.number, 0.0
    meeting.near.may_touch, search.n_separators = 1, search.n_separators + 1
