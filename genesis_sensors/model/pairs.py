"""The pairs of geoms that may touch, and how many contact points an environment needs room for."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..materials import ContactMaterial
from .assembly import Assembly, PlacedGeom
from .filters import Filters, Ints
from .pose import Array
from .records import JointType
from .shapes import SURFACES, GeomType

MAX_PATCH_POINTS = 8
_HULL_POINTS, _SURFACE_POINTS = 16, 24  # a nearly flat sole needs more, and a bore or a corner more again
_SOFT_POINTS = 4  # as in MuJoCo, since each is a spring
_FEW_PIECES, _MOST_EXTRA_POINTS = 4, 512
_POINTS_A_GEOM, _POINTS_A_BODY, _LEAST_CAPACITY = 4, 12, 32


@dataclass(frozen=True)
class Pairs:
    """Geom pairs, sorted by their pair of bodies, fixed ones first.

    Geom a's body moves; if both move, it is the later one."""

    a: Ints
    b: Ints
    body_a: Ints
    body_b: Ints
    b_moves: NDArray[np.bool_]
    within_tree: NDArray[np.bool_]
    most_points: Ints
    is_presumed: NDArray[np.bool_]  # within one mechanism, and not asked for: an overlap at rest rules it out
    given: Ints  # its place in `materials`, or -1 if its geoms' materials combine
    materials: list[ContactMaterial]
    is_of_file: NDArray[np.bool_]  # a `<pair>` gave it

    def __len__(self) -> int:
        return len(self.a)

    @property
    def group_starts(self) -> Ints:
        """Where each pair of bodies begins."""
        is_new = (np.diff(self.body_a, prepend=-1) != 0) | (np.diff(self.body_b, prepend=-1) != 0)
        return np.flatnonzero(is_new)

    @property
    def encounter_starts(self) -> Ints:
        """The same, where all fixed bodies count as one."""
        others = np.where(self.b_moves, self.body_b, -1)
        return np.flatnonzero((np.diff(self.body_a, prepend=-1) != 0) | (np.diff(others, prepend=-2) != 0))


def list_pairs(assembly: Assembly, *, any_collision: bool, self_collision: bool, adjacent_collision: bool) -> Pairs:
    geoms = assembly.geoms if any_collision else []
    links = [assembly.links[geom.link] for geom in geoms]
    body, tree = np.array([link.body for link in links], int), np.array([link.tree for link in links], int)
    moves = np.array([link.last_dof >= 0 for link in links], bool)
    rank = np.where(moves, body, -1)
    a, b = np.nonzero(rank[:, None] > rank[None, :])
    filters = Filters(assembly, a, b)
    keep, given, materials = filters.verdicts(self_collision, adjacent_collision)
    chosen = np.flatnonzero(keep)
    chosen = chosen[np.lexsort((b[chosen], a[chosen], body[b[chosen]], moves[b[chosen]], body[a[chosen]]))]
    is_presumed = (filters.are_of_one_mechanism() & (given < 0) & ~filters.are_soft())[chosen]
    a, b = a[chosen], b[chosen]
    kind = np.array([geom.record.shape.collider for geom in geoms], int)
    most_points = _most_points(kind[a], kind[b])
    is_capped = filters.are_soft()[chosen] & ~np.isin(kind[b], SURFACES)
    most_points = np.where(is_capped, np.minimum(most_points, _SOFT_POINTS), most_points)
    given = given[chosen]
    is_of_file = (given >= 0) & (given < sum(len(model.geom_pairs) for model in assembly.models))
    return Pairs(
        a, b, body[a], body[b], moves[b], tree[a] == tree[b], most_points, is_presumed, given, materials, is_of_file
    )


def _most_points(kind_a: Ints, kind_b: Ints) -> Ints:
    round_kinds = GeomType.SPHERE, GeomType.ELLIPSOID
    is_round, has_hull = (
        np.isin(kind_a, round_kinds) | np.isin(kind_b, round_kinds),
        (kind_a == GeomType.MESH) | (kind_b == GeomType.MESH),
    )
    is_surface = np.isin(kind_b, SURFACES)
    on_surface = np.where(is_round, MAX_PATCH_POINTS, _SURFACE_POINTS)
    return np.select([is_surface, is_round, has_hull], [on_surface, 1, _HULL_POINTS], MAX_PATCH_POINTS)


def usual_capacity(assembly: Assembly, pairs: Pairs) -> int:
    """Enough for every body to lie in a heap, or for every geom to lie flat on the ground; and more for ground that
    consists of many pieces."""
    by_geoms, by_bodies = _POINTS_A_GEOM * len(np.unique(pairs.a)), _POINTS_A_BODY * len(np.unique(pairs.body_a))
    return max(by_geoms + _POINTS_A_BODY, by_bodies + _LEAST_CAPACITY) + _room_for_pieces(assembly, pairs)


def _room_for_pieces(assembly: Assembly, pairs: Pairs) -> int:
    """A body may touch a surface all round, or as many of another side's geoms as lie within its own size. A robot's
    geoms seldom touch each other, and have their room on the ground already."""
    shapes = [geom.record.shape for geom in assembly.geoms]
    sizes = np.array([np.linalg.norm(shape.half_size) for shape in shapes])
    centers = np.array([_initial_center(assembly, geom) for geom in assembly.geoms]).reshape(-1, 3)
    room, jointed = np.zeros(len(assembly.body_roots), int), jointed_trees(assembly)
    np.maximum.at(room, pairs.body_a, np.where(pairs.most_points == _SURFACE_POINTS, _POINTS_A_BODY, 0))
    for start, stop in pairwise([*pairs.encounter_starts, len(pairs)]):
        if stop - start < _FEW_PIECES or pairs.within_tree[start]:
            continue
        sides = np.unique(pairs.a[start:stop]), np.unique(pairs.b[start:stop])
        is_limb = assembly.links[assembly.geoms[sides[0][0]].link].tree in jointed
        for own, others in [sides] if is_limb and not pairs.b_moves[start] else [sides, sides[::-1]]:
            if len(others) < _FEW_PIECES or (is_limb and len(others) <= len(own)):
                continue
            n_pieces = _most_within(centers[others], sizes[own].max() + np.median(sizes[others]))
            if n_pieces >= _FEW_PIECES:
                body = assembly.links[assembly.geoms[own[0]].link].body
                room[body] = max(room[body], _POINTS_A_GEOM * n_pieces)
    return min(int(room.sum()), _MOST_EXTRA_POINTS)


def _most_within(points: Array, reach: float) -> int:
    """The most points that lie within reach of one of them."""
    from scipy.spatial import KDTree  # which is slow to import, and which a robot on a plane does not need

    return int(KDTree(points).query_ball_point(points, reach, return_length=True).max())


def jointed_trees(assembly: Assembly) -> set[int]:
    """Those that are more than one loose body."""
    return {assembly.links[joint.link].tree for joint in assembly.joints if joint.record.type != JointType.FREE}


def _initial_center(assembly: Assembly, geom: PlacedGeom) -> Array:
    center, link = geom.record.pose.apply(geom.record.shape.center), geom.link
    while link >= 0:
        center, link = assembly.links[link].record.pose.apply(center), assembly.links[link].parent
    return center
