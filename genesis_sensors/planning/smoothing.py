"""From a tree's jagged path to waypoints. As in `trees.py`, the generators ask how far lines are clear."""

import numpy as np

from ..model.filters import Ints
from ..model.pose import Array
from .rotations import norm
from .trees import Asking, length

_SHORTCUT_ROUNDS, _SHORTCUTS_AT_ONCE = 6, 6  # launches, and random shortcuts tried in each
_LEAST_SAVING = 0.005  # of the path's length
_ROUNDINGS = 3  # each halves the angle at a corner
_STRAIGHT = 1e-9  # rad or m; a joint that strays less than this is straight already


def shortened(path: Array, groups: Ints, random: np.random.Generator) -> Asking[Array]:
    """The path after pruning, straightening and random shortcuts. `groups` numbers the joints that move together."""
    path = yield from pruned(path)
    for _ in range(2):
        path = yield from _straightened(path, groups)
        for _ in range(_SHORTCUT_ROUNDS):
            path = yield from _cut_short(path, random)
        path = yield from pruned(path)
    return path


def pruned(path: Array) -> Asking[Array]:
    """From each corner that is kept, go to the last one that can be seen."""
    kept = [0]
    while kept[-1] < len(path) - 2:
        shares = yield np.stack(np.broadcast_arrays(path[kept[-1]], path[kept[-1] + 2 :]), 1)
        kept.append(kept[-1] + 2 + int(np.flatnonzero(shares == 1).max(initial=-1)))
    return path[sorted({*kept, len(path) - 1})]


def rounded(path: Array, most_points: float) -> Asking[Array]:
    """Cut the corners where there is room, as Chaikin does, so that the velocity changes in small steps."""
    for _ in range(_ROUNDINGS):
        if not 2 < len(path) <= most_points / 2:
            break
        corners, sides = path[1:-1, None], np.stack([path[:-2], path[2:]], 1)
        cuts = [corners + (sides - corners) * depth for depth in (1 / 4, 1 / 16)]
        is_clear = (yield np.concatenate(cuts)).reshape(2, -1) == 1
        parts = [deep if a else shallow if b else kept for deep, shallow, kept, a, b in zip(*cuts, corners, *is_clear)]
        path = np.concatenate([path[:1], *parts, path[-1:]])
    return path


def spaced(path: Array, n_waypoints: int) -> Array:
    """Waypoints as evenly spaced as they can be while every corner is one: a line that cut a corner is unchecked."""
    lengths = norm(np.diff(path, axis=0))
    counts = 1 + np.floor(lengths / (lengths.sum() or 1) * (n_waypoints - len(path))).astype(int)
    for _ in range(n_waypoints - 1 - counts.sum()):
        counts[(lengths / counts).argmax()] += 1
    parts = [np.linspace(a, b, count, endpoint=False) for a, b, count in zip(path, path[1:], counts)]
    return np.concatenate([*parts, path[-1:]])


def _straightened(path: Array, groups: Ints) -> Asking[Array]:
    """Let each joint that need not make a detour go evenly from its start to its goal. Those far out go first."""
    for group in np.unique(groups)[::-1]:
        places = _places(path)
        trial = np.where(groups == group, path[0] + (path[-1] - path[0]) * places[:, None], path)
        trial[-1] = path[-1]
        if abs(trial - path).max() > _STRAIGHT and ((yield np.stack([trial[:-1], trial[1:]], 1)) == 1).all():
            path = trial
    return path


def _cut_short(path: Array, random: np.random.Generator) -> Asking[Array]:
    """The path with the best clear shortcut among a few lines between random points of it."""
    places, whole = _places(path), length(path)
    ends = np.sort(random.random((_SHORTCUTS_AT_ONCE, 2)))
    sides = np.searchsorted(places, ends, "right") - 1
    shares = (ends - places[sides]) / (places[sides + 1] - places[sides])
    lines = path[sides] + (path[sides + 1] - path[sides]) * shares[..., None]
    savings = ends[:, 1] - ends[:, 0] - norm(lines[:, 1] - lines[:, 0]) / whole
    tried = np.flatnonzero(savings > _LEAST_SAVING)
    if not len(tried) or not len(clear := tried[(yield lines[tried]) == 1]):
        return path
    best = clear[savings[clear].argmax()]
    return np.concatenate([path[: sides[best, 0] + 1], lines[best], path[sides[best, 1] + 1 :]])


def _places(path: Array) -> Array:
    """How far along the path each corner lies, from 0 to 1."""
    travelled = np.cumsum([0, *norm(np.diff(path, axis=0))])
    return travelled / travelled[-1]
