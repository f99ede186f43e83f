"""Which geoms may touch, and how many contact points an environment needs room for."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .assembly import Assembly
from .shapes import GeomType

Ints = NDArray[np.int64]

MAX_PAIR_POINTS = 8
_POINTS_A_GEOM, _POINTS_A_BODY, _LEAST_CAPACITY = 4, 12, 32


@dataclass(frozen=True)
class Pairs:
    """Geom pairs, sorted by their pair of bodies. Geom a's body moves; if both move, it is the later one."""

    a: Ints
    b: Ints
    body_a: Ints
    body_b: Ints
    within_tree: NDArray[np.bool_]
    most_points: Ints

    def __len__(self) -> int:
        return len(self.a)

    @property
    def group_starts(self) -> Ints:
        """Where each pair of bodies begins."""
        is_new = (np.diff(self.body_a, prepend=-1) != 0) | (np.diff(self.body_b, prepend=-1) != 0)
        return np.flatnonzero(is_new)


def list_pairs(assembly: Assembly, *, any_collision: bool, self_collision: bool, adjacent_collision: bool) -> Pairs:
    geoms = assembly.geoms if any_collision else []
    links = [assembly.links[geom.link] for geom in geoms]
    body, tree = np.array([link.body for link in links], int), np.array([link.tree for link in links], int)
    moves = np.array([link.last_dof >= 0 for link in links], bool)
    contype = np.array([geom.record.contype for geom in geoms], np.int64)
    conaffinity = np.array([geom.record.conaffinity for geom in geoms], np.int64)

    rank = np.where(moves, body, -1)
    a, b = np.nonzero(rank[:, None] > rank[None, :])
    keep = ((contype[a] & conaffinity[b]) | (contype[b] & conaffinity[a])) != 0
    if not self_collision:  # a file's own floor and loose objects are not part of its robot
        keep &= tree[a] != tree[b]
    if not adjacent_collision:
        is_scenery = ~moves & np.array([assembly.models[link.entity].touches_fixed_parents for link in links], bool)
        keep &= (_parent_bodies(assembly)[body[a]] != body[b]) | is_scenery[b]
    link = np.array([geom.link for geom in geoms], int)
    n_links = len(assembly.links)
    excluded = [p * n_links + q for pair in assembly.excludes for p, q in (pair, pair[::-1])]
    keep &= ~np.isin(link[a] * n_links + link[b], excluded)

    a, b = a[keep], b[keep]
    order = np.lexsort((b, a, body[b], body[a]))
    a, b = a[order], b[order]
    kind = np.array([geom.record.shape.type for geom in geoms], int)
    is_round = np.isin(kind, (GeomType.SPHERE, GeomType.ELLIPSOID))
    is_single = (is_round[a] | is_round[b]) & (kind[b] != GeomType.TERRAIN)
    return Pairs(a, b, body[a], body[b], tree[a] == tree[b], np.where(is_single, 1, MAX_PAIR_POINTS))


def usual_capacity(pairs: Pairs) -> int:
    """Enough for every body to lie in a heap, or for every geom to lie flat on the ground."""
    by_geoms, by_bodies = _POINTS_A_GEOM * len(np.unique(pairs.a)), _POINTS_A_BODY * len(np.unique(pairs.body_a))
    return max(by_geoms + _POINTS_A_BODY, by_bodies + _LEAST_CAPACITY)


def _parent_bodies(assembly: Assembly) -> Ints:
    parents = [assembly.links[root].parent for root in assembly.body_roots]
    return np.array([assembly.links[parent].body if parent >= 0 else -1 for parent in parents], int)
