"""A bounding-volume hierarchy (BVH) of axis-aligned boxes over triangles."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .pose import Array


@dataclass(frozen=True)
class BoxTree:
    """Nodes in depth-first order. A search needs no stack: it goes on to the next node if it meets a node's box, and
    to that node's `end` if it does not."""

    lower: Array
    upper: Array
    end: NDArray[np.int64]  # the node after its last descendant
    triangle: NDArray[np.int64]  # a leaf's one triangle; -1 for other nodes


def box_tree(corners: Array) -> BoxTree:
    """Over triangles (n, 3, 3). Each node is halved at the median of its longest side, a whole level at a time."""
    count = len(corners)
    lowers, uppers = corners.min(axis=1), corners.max(axis=1)
    lower, upper = np.empty((2, 2 * count - 1, 3), corners.dtype)
    end, triangle = np.empty(2 * count - 1, np.int64), np.full(2 * count - 1, -1)
    nodes, sizes, members = np.array([0]), np.array([count]), np.arange(count)
    centers, levels = (lowers + uppers).astype(float), []
    while True:
        end[nodes], is_leaf = nodes + 2 * sizes - 1, sizes == 1
        in_leaf = is_leaf.repeat(sizes)
        triangle[nodes[is_leaf]] = members[in_leaf]
        nodes, sizes, members = nodes[~is_leaf], sizes[~is_leaf], members[~in_leaf]
        if not len(nodes):
            break
        members, halves = members[_order_along_longest_sides(centers[members], sizes)], sizes // 2
        levels.append(nodes)
        nodes, sizes = np.c_[nodes + 1, nodes + 2 * halves].ravel(), np.c_[halves, sizes - halves].ravel()
    leaves = triangle >= 0
    lower[leaves], upper[leaves] = lowers[triangle[leaves]], uppers[triangle[leaves]]
    for parents in reversed(levels):
        left, right = parents + 1, end[parents + 1]
        lower[parents], upper[parents] = np.minimum(lower[left], lower[right]), np.maximum(upper[left], upper[right])
    return BoxTree(lower, upper, end, triangle)


def _order_along_longest_sides(points: Array, sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    """Sorts each of the consecutive groups that have these sizes."""
    starts, groups = np.cumsum(sizes) - sizes, np.arange(len(sizes))
    lowest = np.minimum.reduceat(points, starts)
    spans = np.maximum.reduceat(points, starts) - lowest
    axes, group = spans.argmax(axis=1), groups.repeat(sizes)
    along = points[np.arange(len(points)), axes[group]] - lowest[groups, axes][group]
    return np.argsort(group + along / (2 * spans.max(axis=1) + 1e-30)[group], kind="stable")
