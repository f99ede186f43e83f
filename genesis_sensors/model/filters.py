"""The rules that say which geoms may touch."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ..errors import warn
from ..materials import ContactMaterial
from .assembly import Assembly
from .records import JointType

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


class Filters:
    """Judges the pairs of geoms `a` and `b`. Each result has an entry for each pair."""

    def __init__(self, assembly: Assembly, a: Ints, b: Ints) -> None:
        self._assembly, self._a, self._b = assembly, a, b
        self._records = [geom.record for geom in assembly.geoms]
        self._link = np.array([geom.link for geom in assembly.geoms], int)
        self._body, self._tree, self._entity = (
            np.array([getattr(link, name) for link in assembly.links], int)[self._link]
            for name in ("body", "tree", "entity")
        )

    def verdicts(self, self_collision: bool, adjacent_collision: bool) -> tuple[Flags, Ints, list[ContactMaterial]]:
        """Which pairs collide, and the place of each in a list of the materials that were given to pairs, or -1.

        A file's own pairs overrule masks and exclusions. The scene's overrule those, and follow them in the list."""
        assembly, is_allowed = self._assembly, self_collision | (self._tree[self._a] != self._tree[self._b])
        keep = is_allowed & self._masks_agree() & ~self._are_excluded()
        if not adjacent_collision:
            keep &= ~self._are_neighbours() | self._among(self._body, self._bodies_of(assembly.touching))
        given, materials = np.full(len(keep), -1), list[ContactMaterial]()
        for geoms, material in self._pairs_of_files():
            given[is_allowed & self._among(np.arange(len(self._records)), geoms)] = len(materials)
            materials.append(material)
        for (first, second), rule in assembly.pair_rules.items():
            is_meant = self._among(self._link, [(first, second)])
            keep &= ~is_meant
            given[is_meant] = -1 if rule is None else len(materials)
            if rule is not None:
                materials.append(rule)
                if not is_meant.any():
                    names = " and ".join(f"link {k} ({assembly.links[k].record.name!r})" for k in (first, second))
                    warn(f"The material of {names} has no effect, as they cannot touch.")
        return (keep | (given >= 0)) & self._coexist(), given, materials

    def are_of_one_mechanism(self) -> Flags:
        """Whether both geoms belong to one tree, or to trees that loops tie together."""
        links, of_tree = self._assembly.links, np.arange(len(self._assembly.tree_roots))
        for loop in self._assembly.loops:
            if min(loop.links) >= 0:
                first, second = (of_tree[links[link].tree] for link in loop.links)
                of_tree[of_tree == first] = second
        return of_tree[self._tree[self._a]] == of_tree[self._tree[self._b]]

    def are_soft(self) -> Flags:
        """Whether both geoms have MuJoCo's softness, with which an overlap at rest is a part of the mechanism."""
        is_soft = np.array([bool(geom.mixing and geom.mixing.softness) for geom in self._records], bool)
        return is_soft[self._a] & is_soft[self._b]

    def _masks_agree(self) -> Flags:
        contype = np.array([geom.contype for geom in self._records], np.int64)
        conaffinity = np.array([geom.conaffinity for geom in self._records], np.int64)
        return ((contype[self._a] & conaffinity[self._b]) | (contype[self._b] & conaffinity[self._a])) != 0

    def _are_excluded(self) -> Flags:
        """Pairs that a file excludes, and those of bodies that a stiff weld joins, whose contact would fight it."""
        assembly, paths = self._assembly, dict.fromkeys(geom.path for geom in self._records)
        numbers = {path: number for number, path in enumerate(paths)}
        avoided = {(numbers[geom.path], numbers[p]) for geom in self._records for p in geom.avoids if p in numbers}
        stiff = (loop for loop in assembly.loops if not loop.record.springs and min(loop.links) >= 0)
        welds = [loop.links for loop in stiff if loop.record.type == JointType.FIXED]
        return (
            self._among(self._link, assembly.excludes)
            | self._among(self._body, self._bodies_of(welds))
            | self._among(np.array([numbers[geom.path] for geom in self._records], int), avoided)
        )

    def _are_neighbours(self) -> Flags:
        assembly, links = self._assembly, self._assembly.links
        parents = [links[root].parent for root in assembly.body_roots]
        parent_body = np.array([links[parent].body if parent >= 0 else -1 for parent in parents], int)
        is_scenery = [
            link.last_dof < 0
            and assembly.models[link.entity].touches_fixed_parents
            and not links[assembly.tree_roots[link.tree]].record.is_mocap
            for link in links
        ]
        is_child = parent_body[self._body[self._a]] == self._body[self._b]
        return is_child & ~np.array(is_scenery, bool)[self._link[self._b]]

    def _coexist(self) -> Flags:
        """Whether both geoms can be in one environment. Those of different variants of one entity cannot."""
        variant = np.array([-1 if geom.variant is None else geom.variant for geom in self._records], int)
        return (self._entity[self._a] != self._entity[self._b]) | (variant[self._a] == variant[self._b])

    def _pairs_of_files(self) -> Iterable[tuple[Iterable[tuple[int, ...]], ContactMaterial]]:
        named = defaultdict(list)
        for index, geom in enumerate(self._records):
            named[self._entity[index], geom.name].append(index)
        for entity, model in enumerate(self._assembly.models):
            for pair in model.geom_pairs:
                yield product(*(named[entity, name] for name in pair.names)), pair.material

    def _bodies_of(self, pairs: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
        return [(self._assembly.links[a].body, self._assembly.links[b].body) for a, b in pairs]

    def _among(self, owner: Ints, pairs: Iterable[tuple[int, ...]]) -> Flags:
        """Whether the owners of a pair's geoms are one of these pairs, in either order."""
        keys = [first << 32 | second for pair in pairs for first, second in (pair, pair[::-1])]
        return np.isin(owner[self._a] << 32 | owner[self._b], keys) if keys else np.zeros(len(self._a), bool)
