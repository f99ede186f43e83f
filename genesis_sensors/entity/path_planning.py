"""Collisions in the present pose, and paths that avoid them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import runtime
from ..common import arguments
from ..common.arrays import Array, to_numpy
from ..common.validation import MAX_COUNT, brief
from ..engine.loops import Loop
from ..engine.tables import Dof, Env
from ..errors import ArgumentError, UnsupportedError, warn
from ..host.request import Request
from ..model.assembly import is_free
from ..model.filters import Flags
from ..model.records import JointType
from ..planning.collisions import touching_pairs
from ..planning.joint_space import JointSpace
from ..planning.obstacles import Load, Obstacles
from ..planning.paths import PathSearch, plan_path_options
from .state import State

_LOOP_SLACK = 0.01  # rad or m that a joint in a closed chain may differ by between the ends


class PathPlanning(State):
    name: str
    get_link: Any

    def detect_collision(self, env_idx: int = 0) -> NDArray[np.int32]:
        """(n, 2): the scene-wide indices of each pair of geoms that overlap in the present pose, where at least one is
        this entity's.

        It needs no step and changes nothing. Pairs are those that a step would test; each is listed once, with its
        lower index first. On a GPU it waits.
        """
        simulation = self._batch.simulation
        envs = arguments.indices("env_idx", env_idx, simulation.arena.n_envs)
        if env_idx is None or len(envs) != 1:
            raise ArgumentError(f"env_idx={brief(env_idx)}: give the index of one environment.")
        return touching_pairs(simulation, self._geoms, int(envs[0]))

    def plan_path(
        self,
        qpos_goal: Any,
        qpos_start: Any = None,
        max_nodes: int = 2000,
        resolution: float = 0.05,
        timeout: float | None = None,
        max_retry: int = 1,
        smooth_path: bool = True,
        num_waypoints: int | None = 300,
        ignore_collision: bool = False,
        planner: str = "RRTConnect",
        envs_idx: Any = None,
        return_valid_mask: bool = False,
        *,
        ee_link_name: str | None = None,
        with_entity: Any = None,
    ) -> Any:
        """Waypoints (num_waypoints, [B,] n_qs), rad or m, such that the straight lines between them are free of
        collision and within the limits. All else is taken to stay where it is now, and the scene does not change.

        Where there is no path, every waypoint is the start, and a warning says why unless `return_valid_mask` is set.
        The search runs on the host, and so waits for a GPU. docs/planning.md has the rules for contact at either end.

        Args:
            qpos_goal, qpos_start: ([B,] n_qs). The start is the present pose by default.
            max_nodes, max_retry: The most nodes in a search, and how many more searches follow one that fails.
            resolution: The most (rad or m) that a joint moves between poses that are checked; they lie closer near
                an obstacle, so none is missed. A tree grows by up to 20 times this at once.
            timeout: Seconds for the whole search. With one, the result depends on the machine's speed.
            smooth_path: Shorten the path, and round its corners.
            num_waypoints: None gives as few as the path needs.
            ignore_collision: Respect only the joint limits.
            planner: "RRTConnect" or "RRT".
            return_valid_mask: Also return ([B,]) whether a path was found.
            ee_link_name, with_entity: A link, and a free entity of one link that it carries. The link holds it as
                it would at `qpos_start`, with the entity where it is now.
        """
        options = plan_path_options(
            max_nodes=max_nodes,
            resolution=resolution,
            timeout=timeout,
            max_retry=max_retry,
            smooth_path=smooth_path,
            num_waypoints=num_waypoints,
            ignore_collision=ignore_collision,
            planner=planner,
            return_valid_mask=return_valid_mask,
        )
        request, simulation = self._batch.on_host(envs_idx), self._batch.simulation
        self._require_hinges_and_slides()
        load, envs = self._load(ee_link_name, with_entity), to_numpy(request.chosen(simulation.arena.all_envs))
        present = to_numpy(request.read(self._of_qs(request))).astype(float)
        start = present if qpos_start is None else self._poses(request, "qpos_start", qpos_start)
        goal = self._poses(request, "qpos_goal", qpos_goal)
        if abs(goal - start).max(initial=0) > options.resolution * MAX_COUNT:
            raise ArgumentError(f"qpos_goal is over {MAX_COUNT} times resolution={resolution} from the start.")
        is_locked = self._dofs_in_loops(start, goal)
        limits = np.stack([to_numpy(request.read(self._of_dofs(request, c))) for c in (Dof.lower, Dof.upper)], 1)
        obstacles = None if options.ignore_collision else Obstacles(simulation, self._dofs, envs, present, start, load)
        if obstacles:
            self._warn_of_welds(request, load)
        space = JointSpace(self._assembly, self._dofs, self._qs)
        search = PathSearch(space, start, goal, limits.astype(float), obstacles, options)
        waypoints = search.run(is_locked, runtime.current_seed()).astype(self._batch.dtype)
        path = simulation.arena.device.tensor(waypoints if self._batch.n_envs else waypoints[:, 0])
        if options.return_valid_mask:
            return path, request.result(~np.isin(np.arange(len(envs)), list(search.faults)))
        if search.faults:
            self._warn_of_faults(search.faults, envs)
        return path

    def _poses(self, request: Request, name: str, qpos: Any) -> Array:
        return np.broadcast_to(request.values(name, qpos, (self.n_qs,)), (request.n_rows, self.n_qs)).astype(float)

    def _require_hinges_and_slides(self) -> None:
        if not self.n_dofs:
            raise ArgumentError(f"plan_path: {self.name!r} has no joints to move.")
        for joint in (self._assembly.dofs[dof].joint.record for dof in self._dofs):
            if joint.type == JointType.FREE:
                raise UnsupportedError(
                    f"plan_path moves hinges and slides, but {self.name!r} has the free joint {joint.name!r}. "
                    "Give it a fixed base, as with fixed=True."
                )
            if joint.type == JointType.SPHERICAL:
                raise UnsupportedError(
                    f"plan_path moves hinges and slides, but {self.name!r} has the ball joint {joint.name!r}."
                )

    def _load(self, link_name: Any, carried: Any) -> Load | None:
        if link_name is None and carried is None:
            return None
        if link_name is None or carried is None:
            raise ArgumentError(
                "plan_path needs ee_link_name and with_entity together: what carries, and what is carried."
            )
        if not isinstance(carried, PathPlanning) or carried._batch is not self._batch:
            raise ArgumentError(f"with_entity={brief(carried)}: give an entity of the same scene.")
        if carried.n_links != 1 or not is_free(self._assembly.links[carried._links.start].record):
            raise ArgumentError(f"with_entity={brief(carried)}: only a free entity of one link can be carried.")
        return Load(self.get_link(link_name).idx, carried._links.start)

    def _dofs_in_loops(self, start: Array, goal: Array) -> Flags:
        """The dofs in closed chains. They must not move, since a random sample would open the chain."""
        assembly, is_in_loop = self._assembly, np.zeros(self.n_dofs, bool)
        for loop in assembly.loops:
            first, second = (set(assembly.chain(link)) if link >= 0 else set() for link in loop.links)
            is_in_loop |= np.isin(self._dofs, list(first ^ second))
        if (is_moved := is_in_loop & (abs(goal - start) > _LOOP_SLACK).any(0)).any():
            name = assembly.dofs[self._dofs[is_moved.argmax()]].joint.record.name
            raise UnsupportedError(
                f"plan_path cannot move joint {name!r}, which is in a closed chain; give it its start as its goal."
            )
        return is_in_loop

    def _warn_of_welds(self, request: Request, load: Load | None) -> None:
        """A welded body would move with the robot, but the search moves only the `load` with it."""
        simulation, links = self._batch.simulation, self._assembly.links
        n_welds = to_numpy(request.read(simulation.items(Env.n_welds)))
        if not n_welds.any():
            return
        ends = np.stack(
            [
                to_numpy(request.read(simulation.items(end)[len(self._assembly.loops) :]))
                for end in (Loop.link_a, Loop.link_b)
            ],
            -1,
        )
        for pair in np.unique(ends[np.arange(ends.shape[1]) < n_welds], axis=0).tolist():
            is_moved = any(dof in self._dofs for link in pair for dof in self._assembly.chain(link))
            if is_moved and not (load and load.carried in pair):
                names = " and ".join(repr(links[link].record.name) for link in pair)
                warn(f"plan_path does not heed the weld of {names}. To carry, give ee_link_name and with_entity.")

    def _warn_of_faults(self, faults: dict[int, str], envs: Array) -> None:
        first = min(faults)
        where = f" in {len(faults)} of {len(envs)} environments. In number {envs[first]}" if self._batch.n_envs else ""
        warn(
            f"plan_path has no path{where}: {faults[first]}. The waypoints stay at the start; "
            "return_valid_mask=True tells a script so."
        )
