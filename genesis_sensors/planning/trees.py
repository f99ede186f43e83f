"""Rapidly exploring random trees, for one environment.

A search is a generator. It yields lines in joint space (n, 2, dofs), and is sent how much of each is clear, so that the
lines of all environments go into one launch."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np

from ..model.filters import Ints
from ..model.pose import Array
from .rotations import norm, unit

T = TypeVar("T")
Asking: TypeAlias = Generator[Array, Array, T]

_AT_ONCE = 16  # samples in a launch
_AROUND = 8  # of those, around nodes
_NEAR_GOAL = 4  # of the others, for a single tree
_LEAST_RADIUS = 0.2  # of `max_step`: the nearest that a sample around a node lies
_BACKING_OFF = 0.8  # of the way to an obstacle, since a node that is right against one can hardly be left
_LEAST_GROWTH = 0.04  # of `max_step`; a blocked extension that is shorter adds no node
_SAMPLES_A_NODE = 4  # samples allowed for each of `max_nodes`, so that a tree which is shut in gives up


@dataclass(frozen=True)
class Task:
    """One environment's planning problem. Poses are (dofs,), in rad or m."""

    start: Array
    goal: Array
    lower: Array  # of the samples
    upper: Array
    max_step: float  # the furthest that a tree grows towards a sample
    max_nodes: int
    follow: Callable[[Array], Array]  # puts the followers of some poses in their places
    random: np.random.Generator

    def samples(self) -> Array:
        """Random poses. Half cover the whole range; the others keep nearer to the box that the start and the goal
        span, where most detours of a robot with many joints lie."""
        spread = np.minimum(self.random.random((_AT_ONCE, 1)) * 2, 1)
        near = (np.clip(pick(self.start, self.goal), self.lower, self.upper) for pick in (np.minimum, np.maximum))
        lower, upper = (end + (limit - end) * spread for end, limit in zip(near, (self.lower, self.upper)))
        return self.follow(self.random.uniform(lower, upper))

    @property
    def most_rounds(self) -> int:
        return -(-self.max_nodes * _SAMPLES_A_NODE // _AT_ONCE)


class _Tree:
    def __init__(self, root: Array, task: Task) -> None:
        self.nodes, self._parents, self._task = root[None], [-1], task

    def __len__(self) -> int:
        return len(self.nodes)

    def aims(self) -> Array:
        """Samples, and poses around its own nodes. In a shelf or a bin, few lines to far samples lead anywhere."""
        task, aims = self._task, self._task.samples()
        nodes = self.nodes[(len(self) * np.sqrt(task.random.random(_AROUND))).astype(int)]  # the later ones likelier
        radii = task.max_step * _LEAST_RADIUS ** task.random.random((_AROUND, 1))
        around = nodes + unit(task.random.normal(size=nodes.shape)) * radii
        aims[:_AROUND] = task.follow(np.clip(around, task.lower, task.upper))
        return aims

    def grow(self, aims: Array, max_step: float, room: int) -> Asking[tuple[Ints, Ints]]:
        """From the nearest node towards each aim, by at most `room` nodes. Returns the nodes that were added; and for
        each aim, the node from which the line to it is clear, or -1."""
        parents = (np.einsum("ij,ij->i", self.nodes, self.nodes) - 2 * aims @ self.nodes.T).argmin(1)
        starts = self.nodes[parents]
        distances = norm(aims - starts)
        is_within = distances <= max_step
        ends, far = aims.copy(), ~is_within
        ends[far] = self._task.follow(starts[far] + (aims - starts)[far] * (max_step / distances[far, None]))
        shares = yield np.stack([starts, ends], 1)
        is_clear = shares == 1
        ends = np.where(is_clear[:, None], ends, starts + (ends - starts) * (shares * _BACKING_OFF)[:, None])
        kept = np.flatnonzero(is_clear | (norm(ends - starts) > self._task.max_step * _LEAST_GROWTH))[: max(room, 0)]
        added = len(self) + np.arange(len(kept))
        self.nodes = np.concatenate([self.nodes, ends[kept]])
        self._parents += parents[kept].tolist()
        return added, np.where(is_clear & is_within, parents, -1)

    def path_to(self, node: int) -> Array:
        nodes = [node]
        while self._parents[nodes[-1]] >= 0:
            nodes.append(self._parents[nodes[-1]])
        return self.nodes[nodes[::-1]]


def rrt_connect(task: Task) -> Asking[Array | None]:
    """Two trees take turns: one grows towards samples, and the other as far as it can towards the new nodes."""
    from_start, from_goal = _Tree(task.start, task), _Tree(task.goal, task)
    extending, connecting = from_start, from_goal
    for _ in range(task.most_rounds):
        if (room := task.max_nodes - len(extending) - len(connecting)) <= 0:
            break
        added, _ = yield from extending.grow(extending.aims(), task.max_step, room)
        if len(added):
            _, joins = yield from connecting.grow(extending.nodes[added], np.inf, room - len(added))
            if (joins >= 0).any():
                paths = [
                    np.concatenate([extending.path_to(a), connecting.path_to(b)[::-1]])
                    for a, b in zip(added, joins)
                    if b >= 0
                ]
                return min(paths, key=length)[:: 1 if extending is from_start else -1]
        extending, connecting = sorted((connecting, extending), key=len)  # the smaller is the more shut in
    return None


def rrt(task: Task) -> Asking[Array | None]:
    """One tree. It also grows towards poses near the goal, and each new node tries the line to the goal."""
    tree = _Tree(task.start, task)
    for _ in range(task.most_rounds):
        if (room := task.max_nodes - len(tree)) <= 0:
            break
        aims = tree.aims()
        pulls = task.random.random((_NEAR_GOAL, 1)) ** 2
        aims[-_NEAR_GOAL:] = task.follow(task.goal + (aims[-_NEAR_GOAL:] - task.goal) * pulls)
        added, _ = yield from tree.grow(aims, task.max_step, room)
        if len(added):
            # From the goal, which is where most of these lines are blocked.
            shares = yield np.stack(np.broadcast_arrays(task.goal, tree.nodes[added]), 1)
            if (shares == 1).any():
                return min((np.vstack([tree.path_to(node), task.goal]) for node in added[shares == 1]), key=length)
    return None


def length(path: Array) -> float:
    """The Euclidean length of a path (points, dofs) in joint space."""
    return float(norm(np.diff(path, axis=0)).sum())
