"""From geoms and pairs to collision's tables."""

import numpy as np
from numpy.typing import NDArray

from ...engine.collision.distance import Measurement
from ...engine.collision.epa import MAX_EDGES, MAX_FACETS, Facet, HorizonEdge
from ...engine.collision.gjk import MAX_CORNERS, Corner
from ...engine.collision.heightfield import CellWalk
from ...engine.collision.manifold import N_OUTLINES, OUTLINE_ROOM, Outline
from ...engine.collision.pieces import MAX_PIECES, MAX_RIVALS, Piece
from ...engine.collision.points import MAX_POINTS
from ...engine.collision.rounded import MAX_BALL_PLANES, MAX_NEAR_TRIANGLES, BallPlane, NearTriangle, Rounded
from ...engine.collision.separators import MAX_SEPARATORS, Separator
from ...engine.collision.support import Triangle
from ...engine.collision.tables import (
    Body,
    BodyPair,
    Candidate,
    Encounter,
    GeomPair,
    Group,
    NearPair,
    Search,
)
from ...engine.collision.thinning import Point
from ...engine.tables import World
from ...jit.arena import Blueprint
from ...model.assembly import Assembly
from ...model.pairs import Pairs, jointed_trees
from ...model.pose import Array
from ...model.shapes import SURFACES, GeomType
from . import bounds
from .shapes import Sight, pack_geoms

_LEEWAY, _ROBOTS_LEEWAY = 0.003, 0.03  # m
_NEAR_PAIRS_A_POINT = 4


def pack_collision(blueprint: Blueprint, assembly: Assembly, pairs: Pairs, capacity: int, sight: Sight) -> None:
    _pack_pairs(blueprint, assembly, pairs, pack_geoms(blueprint, assembly, sight))
    _pack_encounters(blueprint, assembly, pairs, capacity)
    first_entry, end_entry = (np.append(edges, 0) for edges in bounds(dof.chain for dof in assembly.dofs))
    last_dofs = [assembly.links[root].last_dof for root in assembly.body_roots]
    blueprint.add(
        Body,
        len(last_dofs),
        link=assembly.body_roots,
        first_entry=first_entry[last_dofs],
        end_entry=end_entry[last_dofs],
    )
    blueprint.add(Candidate, capacity)
    blueprint.contents[World.capacity] = capacity
    blueprint.counts |= {Corner: MAX_CORNERS, Facet: MAX_FACETS, HorizonEdge: MAX_EDGES, Point: MAX_POINTS}
    blueprint.counts |= {Separator: MAX_SEPARATORS, Piece: MAX_PIECES + MAX_RIVALS, NearTriangle: MAX_NEAR_TRIANGLES}
    blueprint.counts |= {BallPlane: 2 * MAX_BALL_PLANES} | dict.fromkeys(
        (Triangle, Search, CellWalk, Measurement, Rounded), 1
    )
    blueprint.add(Outline, N_OUTLINES * OUTLINE_ROOM)


def _pack_pairs(blueprint: Blueprint, assembly: Assembly, pairs: Pairs, half_sizes: Array) -> None:
    kinds = np.array([geom.record.shape.collider for geom in assembly.geoms], int)
    rank = np.argsort(np.lexsort((np.linalg.norm(half_sizes, axis=1), kinds)))
    a_first = rank[pairs.a] < rank[pairs.b]
    links = np.array([geom.link for geom in assembly.geoms], int)
    bodies, starts = np.array([assembly.links[link].body for link in links], int), pairs.group_starts
    is_lone_surface = np.isin(kinds, SURFACES) & (np.bincount(bodies)[bodies] == 1)
    blueprint.add(
        GeomPair,
        len(pairs),
        first=np.where(a_first, pairs.a, pairs.b),
        second=np.where(a_first, pairs.b, pairs.a),
        side=np.where(a_first, 1, -1),
        link_a=links[pairs.a],
        link_b=links[pairs.b],
        body_pair=np.searchsorted(starts, np.arange(len(pairs)), side="right") - 1,
        most_points=pairs.most_points,
        is_rounded=(kinds[pairs.a] <= GeomType.CAPSULE) & is_lone_surface[pairs.b],
    )
    ends, is_robots_own = np.append(starts[1:], len(pairs)), _is_robots_own(assembly, pairs)
    leeways = np.minimum.reduceat(_leeways(assembly, pairs, half_sizes, is_robots_own), starts)
    a, b = pairs.body_a[starts], pairs.body_b[starts]
    blueprint.add(
        BodyPair,
        len(starts),
        a=a,
        b=b,
        first_pair=starts,
        end_pair=ends,
        leeway=leeways,
        is_robots_own=is_robots_own[starts],
    )
    blueprint.contents[World.least_leeway] = leeways.min(initial=_ROBOTS_LEEWAY)
    is_on_plane = (kinds[pairs.b] == GeomType.PLANE) & (kinds[pairs.a] < GeomType.MESH)
    blueprint.contents[World.has_narrowphase] = not is_on_plane.all()
    blueprint.add(Group, len(starts))


def _pack_encounters(blueprint: Blueprint, assembly: Assembly, pairs: Pairs, capacity: int) -> None:
    edges = np.append(pairs.encounter_starts, len(pairs))
    groups, sizes = np.searchsorted(pairs.group_starts, edges), np.diff(edges)
    n_geoms = np.bincount([assembly.links[geom.link].body for geom in assembly.geoms], minlength=1)
    sliders = np.where(pairs.b_moves & (n_geoms[pairs.body_b] < n_geoms[pairs.body_a]), pairs.b, pairs.a)
    encounters = np.arange(len(sizes)).repeat(sizes)
    n_sliders = np.bincount(np.unique(np.c_[encounters, sliders], axis=0)[:, 0], minlength=len(sizes))
    body_pairs = {"first_body_pair": groups[:-1], "end_body_pair": groups[1:]}
    blueprint.add(Encounter, len(sizes), first_pair=edges[:-1], has_seams=n_sliders < sizes, **body_pairs)
    blueprint.add(NearPair, min(int(sizes.max(initial=0)), capacity * _NEAR_PAIRS_A_POINT))
    blueprint.contents |= {GeomPair.encounter: encounters, GeomPair.slider: sliders}


def _is_robots_own(assembly: Assembly, pairs: Pairs) -> NDArray[np.bool_]:
    jointed = jointed_trees(assembly)
    is_robot = np.array([assembly.links[geom.link].tree in jointed for geom in assembly.geoms], bool)
    return is_robot[pairs.a] & (~pairs.b_moves | pairs.within_tree)


def _leeways(assembly: Assembly, pairs: Pairs, half_sizes: Array, is_robots_own: NDArray[np.bool_]) -> Array:
    """How far each pair of geoms may close unforeseen before the substep is tried again. A robot's limbs change speed
    in every step, so against the ground and each other they only must not pass through. Triangles are thin."""
    kinds = np.array([geom.record.shape.collider for geom in assembly.geoms], int)
    depths = np.where(kinds >= GeomType.TERRAIN, np.inf, half_sizes.min(axis=1))
    a, b = depths[pairs.a], depths[pairs.b]
    to_pass = a + np.where(np.isin(kinds[pairs.b], SURFACES), 0.0, b)
    return np.where(is_robots_own, np.minimum(to_pass, _ROBOTS_LEEWAY), np.minimum(np.minimum(a, b) / 2, _LEEWAY))
