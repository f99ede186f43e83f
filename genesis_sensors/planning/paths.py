"""Paths for a batch: the checks of each problem's ends, and then a search for each, all run in step."""

import math
import time
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ..common.validation import Count, Options, Positive, PositiveCount, Repeats
from ..model.filters import Flags, Ints
from ..model.pose import Array
from .joint_space import JointSpace
from .obstacles import Obstacles
from .smoothing import pruned, rounded, shortened, spaced
from .trees import Asking, Task, rrt, rrt_connect

_STEPS_A_BRANCH = 20  # a tree grows by at most so many times the resolution at once
_CURVE_PIECES = 16  # chords that stand for a line, where a coupling bends it
_SLIDE_ROOM = 1.0  # m beyond its ends that a slide without limits is sampled; a hinge gets half a turn
_LIMIT_SLACK = 1e-3  # rad or m by which a goal may pass a limit, as a pose read from the scene does
_COUPLING_SLACK = 0.02, 0.002  # rad and m by which it may miss a coupling


class plan_path_options(Options):  # named so that its errors read as the call's
    max_nodes: PositiveCount
    resolution: Positive
    timeout: Positive | None
    max_retry: Count
    smooth_path: bool
    num_waypoints: Annotated[Repeats, Field(ge=2)] | None
    ignore_collision: bool
    planner: Literal["RRTConnect", "RRT"]
    return_valid_mask: bool


class PathSearch:
    """Each row is a problem of its own. Every dof is a hinge or a slide, so a pose has a number for each."""

    def __init__(
        self,
        space: JointSpace,
        start: Array,
        goal: Array,
        limits: Array,
        obstacles: Obstacles | None,
        options: plan_path_options,
    ) -> None:
        self._space, self._start, self._goal, self._limits = space, start, goal, limits
        self._obstacles, self._options = obstacles, options
        self._most_points = options.num_waypoints or math.inf
        self._paths: dict[int, Array] = {}
        self.faults: dict[int, str] = {}
        at_ends = np.maximum(*(self._excesses(np.arange(len(start)), end) for end in (start, goal)))
        self._most_excess = np.maximum(at_ends, 0) + 1e-9

    def run(self, is_locked: Flags, seed: int) -> Array:
        """(waypoints, rows, dofs). A row among the `faults` stays at its start. Locked dofs make no detour."""
        ranges = self._ranges(is_locked)
        if self._obstacles:
            self.faults |= self._obstacles.admit(self._goal, ranges)
        self.faults |= self._faults_of_goals()
        rows = [row for row in range(len(ranges)) if row not in self.faults]
        self._run_in_step({row: self._plan(row, ranges[row], np.random.default_rng(seed)) for row in rows})
        n_waypoints = self._options.num_waypoints or max(map(len, self._paths.values()), default=2)
        waypoints = np.repeat(self._start[None], n_waypoints, 0)
        for row in set(rows) - set(self.faults):
            waypoints[:, row] = spaced(self._paths[row], n_waypoints)
        return self._space.snapped(waypoints, self._limits)

    def _ranges(self, is_locked: Flags) -> Array:
        """(rows, 2, dofs): where samples are drawn."""
        space, ends = self._space, np.sort(np.stack([self._start, self._goal], 1), 1)
        limits = space.tightened(self._limits)
        room = np.where(space.is_hinge, math.pi, _SLIDE_ROOM) * [[-1], [1]]
        ranges = np.where(np.isfinite(limits), limits, np.clip(ends, limits[:, :1], limits[:, 1:]) + room)
        if self._obstacles:
            is_locked = is_locked | self._obstacles.is_gripping
        return np.where((is_locked @ space.depends)[..., None, :], ends, ranges)

    def _faults_of_goals(self) -> dict[int, str]:
        """A start may be beyond its limits, since a robot can be; the path then leads back within them."""
        space, start, goal = self._space, self._start, self._goal
        beyond = np.maximum(self._limits[:, 0] - goal, goal - self._limits[:, 1])
        start_miss, goal_miss = (abs(space.follow(end.copy()) - end) for end in (start, goal))
        is_uncoupled = goal_miss > start_miss + np.where(space.is_hinge, *_COUPLING_SLACK)
        is_beyond = (beyond > _LIMIT_SLACK) & (goal != start)
        faults = {}
        for row, dof in np.argwhere(is_uncoupled | is_beyond).tolist():
            complaint = "beyond its limits" if is_beyond[row, dof] else "not where the joint that it mimics puts it"
            faults[row] = f"at the goal, joint {space.names[dof]!r} is {complaint}"
        return faults

    def _plan(self, row: int, ranges: Array, random: np.random.Generator) -> Asking[None]:
        """It keeps the best path so far, since it may be stopped at any time."""
        options, space, (lower, upper) = self._options, self._space, ranges
        max_step, grow = options.resolution * _STEPS_A_BRANCH, rrt_connect if options.planner == "RRTConnect" else rrt
        task = Task(self._start[row], self._goal[row], lower, upper, max_step, options.max_nodes, space.follow, random)
        straight = np.stack([task.start, task.goal])
        self.faults[row] = f"none was found in {1 + options.max_retry} tries of max_nodes={options.max_nodes}"
        if (yield straight[None])[0] == 1:
            self._keep(row, straight)
        for _ in range(1 + options.max_retry):
            if row not in self.faults:
                return
            if (path := (yield from grow(task))) is None:
                continue
            self._keep(row, path)
            if options.smooth_path:
                shorter = yield from shortened(path, space.groups, random)
                self._keep(row, (yield from rounded(shorter, self._most_points)))
            if row in self.faults:
                self._keep(row, (yield from pruned(path)))

    def _keep(self, row: int, path: Array) -> None:
        if len(path) > self._most_points:
            if row in self.faults:
                self.faults[row] = f"the path that was found needs num_waypoints={len(path)} or more"
            return
        if not self._space.is_linear:  # the waypoints must lie on the couplings' curves
            path = spaced(path, self._options.num_waypoints or len(path) * _CURVE_PIECES)
            self._space.follow(path[1:-1])
            if not (self._chord_shares(np.full(len(path) - 1, row), np.stack([path[:-1], path[1:]], 1)) == 1).all():
                return
        self._paths[row] = path
        self.faults.pop(row, None)

    def _run_in_step(self, searches: dict[int, Asking[None]]) -> None:
        """The straight lines are checked whatever the timeout."""
        deadline = time.monotonic() + (self._options.timeout or math.inf)
        asked = {row: next(search) for row, search in searches.items()}
        while asked:
            counts = [len(lines) for lines in asked.values()]
            shares = self._clear_shares(np.repeat(list(asked), counts), np.concatenate(list(asked.values())))
            for row, own in zip(list(asked), np.split(shares, np.cumsum(counts))):
                try:
                    asked[row] = searches[row].send(own)
                except StopIteration:
                    del asked[row]
            if time.monotonic() > deadline:
                late = f"none was found within timeout={self._options.timeout:g} s"
                self.faults |= {row: late for row in asked if row in self.faults}
                return

    def _clear_shares(self, rows: Ints, lines: Array) -> Array:
        """Where some follower is not proportional to its leader, a line stands for a curve."""
        if self._space.is_linear:
            return self._chord_shares(rows, lines)
        points = np.linspace(lines[:, 0], lines[:, 1], _CURVE_PIECES + 1)
        for inner in points[1:-1]:
            self._space.follow(inner)
        chords = np.stack([points[:-1], points[1:]], 2).reshape(-1, *lines.shape[1:])
        shares = self._chord_shares(np.tile(rows, _CURVE_PIECES), chords).reshape(_CURVE_PIECES, -1)
        return (shares == 1).cumprod(0).mean(0)

    def _chord_shares(self, rows: Ints, lines: Array) -> Array:
        shares = np.ones(len(rows))
        if self._obstacles:
            travel = np.maximum(abs(lines[:, 1] - lines[:, 0]).max(1), self._options.resolution)
            shares = self._obstacles.clear_shares(rows, lines, self._options.resolution / travel)
        # A tendon's limit is a plane in joint space, so a line keeps within it if its ends do.
        return np.where((self._excesses(rows, lines[:, 1]) > self._most_excess[rows]).any(1), 0.0, shares)

    def _excesses(self, rows: Ints, poses: Array) -> Array:
        return np.hstack([self._space.tendon_excesses(poses), self._space.excesses(poses, self._limits[rows])[0]])
