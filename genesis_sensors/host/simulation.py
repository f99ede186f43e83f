"""A built scene on the host: its arena, and the calls that step, save and reset it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..common.arguments import Indices
from ..engine.collision.tables import Geom, GeomPair
from ..engine.solver.tables import Contact, JointRow
from ..engine.step import refresh
from ..engine.tables import Commanded, Coordinate, Dof, Env, Push, Queued, Tree, World
from ..errors import warn
from ..jit import Column, Table
from ..jit.arena import Arena, Blueprint
from ..jit.launch import Kernel, Launcher
from ..jit.layout import Layout
from ..jit.tables import Scope
from ..jit.taichi_ir import Kind
from ..materials import ContactMaterial
from ..model.assembly import Assembly
from ..model.pairs import list_pairs, usual_capacity
from ..options.physics import RigidOptions, SimOptions
from .fused_copies import FusedCopies
from .packing.bodies import pack_bodies
from .packing.collision import pack_collision, pair_materials
from .packing.solver import pack_contact_rows, pack_joint_rows
from .transfer import Items

POINTS_A_COLLISION_PAIR = 5  # what `max_collision_pairs` stands for
_REST_OVERLAP = 1e-5  # m


@dataclass(frozen=True)
class Snapshot:
    """All that a step reads and writes, one row an environment."""

    reals: NDArray[Any]
    ints: NDArray[Any]
    motion: NDArray[Any]  # the positions and velocities among them


class Simulation:
    def __init__(
        self,
        assembly: Assembly,
        materials: Sequence[ContactMaterial | None],
        sim: SimOptions,
        rigid: RigidOptions,
        layout: Layout,
        n_envs: int,
        blueprint: Blueprint,
        step: Kernel,
    ) -> None:
        """`blueprint` holds the tables of the step's observer; the rest are added to it here."""
        self.assembly, self.sim, self.rigid, self._step = assembly, sim, rigid, step
        self.pairs = list_pairs(
            assembly,
            any_collision=rigid.enable_collision,
            self_collision=rigid.enable_self_collision,
            adjacent_collision=rigid.enable_adjacent_collision,
        )
        wanted = max(usual_capacity(self.pairs), rigid.max_collision_pairs * POINTS_A_COLLISION_PAIR)
        self.capacity = min(wanted, int(self.pairs.most_points.sum()))
        pack_bodies(blueprint, assembly, sim, rigid)
        pack_collision(blueprint, assembly, self.pairs, self.capacity)
        pack_joint_rows(blueprint, assembly)
        pack_contact_rows(blueprint, assembly, self.pairs, self.capacity, layout.width, sim.substeps)
        blueprint.contents[Geom.friction] = [material.friction if material else 0.0 for material in materials]
        self.arena = Arena(blueprint, layout, n_envs)
        self.fused_copies = FusedCopies(self.arena)
        self.set_materials(materials)

        self._last_command: tuple[Any, ...] | None = None
        self._is_stale, self._is_pushed = True, False
        self._items: dict[Column[Any], Items] = {}
        self._trouble, self._step_count = (
            int(self.arena.offsets(cell)[0]) for cell in (World.has_trouble, World.n_steps)
        )
        self.flagged = np.zeros(n_envs, bool)
        self._has_warned_of_overflow = False
        self._commands = self.items(Commanded.command) + self.items(Queued.command)
        self._initial_commands = self._commands.numpy(self.arena.all_envs[:1])[0]
        self._motion = self._joined(Coordinate.value, Dof.vel, Tree.mount_pos, Tree.mount_quat)
        self._history = self._joined(
            Env.residual, JointRow.last_impulse, Dof.acc, Dof.roundoff, Dof.effort, Push.wrench
        )
        self._initial_motion = self._motion.numpy()
        self._launch_step = step.launcher(self.arena)  # compile now, not in the first step
        if not rigid.enable_neutral_collision and self.pairs.within_tree.any():
            self._exclude_overlaps_at_rest(blueprint)

    @property
    def n_steps(self) -> int:
        return int(self.arena.arrays[Kind.INT][self._step_count]) % 2**32

    def items(self, column: Column[Any]) -> Items:
        """A whole per-environment column."""
        if column not in self._items:
            self._items[column] = Items.of(self.arena, column)
        return self._items[column]

    def table_items(self, kind: Kind, *tables: type[Table]) -> Items:
        """All the state of this kind in some tables, or in every table."""
        return Items(self.arena, Scope.STATE, kind, self.arena.all_offsets(Scope.STATE, kind, *tables))

    def set_materials(self, materials: Sequence[ContactMaterial | None]) -> None:
        for column, values in pair_materials(self.pairs, materials, self.rigid.constraint_timeconst).items():
            self.arena.fill(column, values)

    def step(self) -> Indices | None:
        """Returns the environments that diverged in this step, if any did."""
        self._place_links()
        self.fused_copies.run(self._launch_step)
        if self._is_pushed:
            self._set_pushed(False)
        return self._look_into_trouble() if self.arena.arrays[Kind.INT][self._trouble] else None

    def refresh(self) -> None:
        """Bring the commands, and the links' poses and velocities, up to date with what the host has written."""
        self.fused_copies.flush()
        self._place_links()

    def mark_changed(self, envs: Indices | None, teleported_trees: range | None = None) -> None:
        """Call after writing positions or velocities. A teleport also revives a diverged environment."""
        self._is_stale = True
        self.items(Env.is_stale).write(1, envs)
        if teleported_trees is not None:
            self.items(Tree.was_teleported)[teleported_trees.start : teleported_trees.stop].write(1, envs)
            if self.flagged.any():
                self._revive(envs)

    def command(self, items: Items, mode: int, targets: dict[int, NDArray[Any]], envs: Indices | None) -> None:
        """Write some dofs' `Command`s. `targets` holds the parts that the mode uses, by their place in it."""
        habit = (items, mode, *targets)  # loops repeat one kind of command, and then only its targets change
        is_repeated = habit == self._last_command
        self.fused_copies.flush()
        if not is_repeated:
            self._last_command = None
            items.write((mode, 0, 0), envs)
        for part, values in targets.items():
            if is_repeated and envs is None:
                self.fused_copies.write(items.parts[part], values)
            else:
                items.parts[part].write(values, envs)
        self._last_command = habit if envs is None else None

    def push(self, links: ArrayLike, wrenches: NDArray[Any], envs: Indices | None) -> None:
        """Add to the external wrenches of the next step. `links` must be distinct."""
        items = self.items(Push.wrench)[links]
        items.write(items.numpy(envs) + wrenches, envs)
        self._set_pushed(True)

    def snapshot(self) -> Snapshot:
        self.refresh()
        reals, ints = (self.table_items(kind).numpy() for kind in (Kind.REAL, Kind.INT))
        return Snapshot(reals, ints, self._motion.numpy())

    def restore(self, snapshot: Snapshot, envs: Indices | None) -> None:
        rows = slice(None) if envs is None else envs
        self.refresh()
        self._last_command = None
        self.table_items(Kind.REAL).write(snapshot.reals[rows], envs)
        self.table_items(Kind.INT).write(snapshot.ints[rows], envs)
        self._initial_motion[rows] = snapshot.motion[rows]
        self.flagged = self.frozen()
        self._set_pushed(True)
        self.mark_changed(envs)

    def reset(self, envs: Indices | None) -> None:
        rows = slice(None) if envs is None else envs
        self._motion.write(self._initial_motion[rows], envs)
        self._last_command = None
        self.fused_copies.flush()
        self._commands.write(self._initial_commands, envs)
        self._forget_history(envs)
        (self.items(Env.steps) + self.items(Env.is_frozen)).write(0, envs)
        self.flagged[rows] = False
        self.mark_changed(envs)

    def frozen(self) -> NDArray[np.bool_]:
        return self.items(Env.is_frozen).numpy()[:, 0] != 0

    def overflow_advice(self) -> str | None:
        needed = int(self.items(Env.capacity_needed).numpy().max())
        if not needed:
            return None
        return (
            f"An environment had {needed} contact points, but has room for {self.capacity}; the deepest were kept. "
            f"Build with RigidOptions(max_collision_pairs={-(-needed // POINTS_A_COLLISION_PAIR)}) or more."
        )

    def _joined(self, first: Column[Any], *others: Column[Any]) -> Items:
        return sum(map(self.items, others), start=self.items(first))

    def _place_links(self) -> None:
        if self._is_stale:
            refresh(self.arena)
            self._is_stale = False

    def _set_pushed(self, is_pushed: bool) -> None:
        self.arena.fill(World.is_pushed, is_pushed)
        self._is_pushed = is_pushed

    def _forget_history(self, envs: Indices | None) -> None:
        self._history.write(0, envs)
        (self.items(Env.n_contacts) + self.items(Env.n_ended)).write(0, envs)

    def _revive(self, envs: Indices | None) -> None:
        chosen = self.arena.all_envs if envs is None else envs
        dead = chosen[self.flagged[chosen]]
        self._forget_history(dead)
        self.items(Env.is_frozen).write(0, dead)
        self.flagged[dead] = False

    def _look_into_trouble(self) -> Indices | None:
        self.arena.fill(World.has_trouble, 0)
        frozen = self.frozen()
        diverged = self.arena.all_envs[frozen & ~self.flagged]
        self.flagged = frozen
        self._forget_history(diverged)
        return diverged

    def warn_of_trouble(self, diverged: Indices) -> None:
        """Apart from `step`, so that the caller can finish the step first: a warning may be set to raise."""
        if len(diverged):
            listed = ", ".join(map(str, diverged[:10])) + (", ..." if len(diverged) > 10 else "")
            warn(
                f"Environment {listed} diverged, and is frozen and reads zero until reset or set_qpos revives it. "
                "Look for huge commands or gains, or use a smaller dt."
            )
        if not self._has_warned_of_overflow and (advice := self.overflow_advice()):
            self._has_warned_of_overflow = True
            warn(advice)

    def _exclude_overlaps_at_rest(self, blueprint: Blueprint) -> None:
        """Let the step itself find which of a robot's own geoms overlap, in a throw-away copy of one environment."""
        candidates = self.pairs.within_tree.copy()
        while True:  # more than once only if the overlaps fill the capacity
            trial = Arena(blueprint, self.arena.layout, 1)
            trial.fill(World.substeps, 1)
            trial.fill(GeomPair.is_excluded, ~candidates)
            is_threaded = self.arena.is_threaded  # the variants that the scene needs anyway
            Launcher(refresh, trial, is_threaded)()
            FusedCopies(trial).run(Launcher(self._step, trial, is_threaded))
            n_points = int(Items.of(trial, Env.n_contacts).numpy()[0, 0])
            pair, gap = (Items.of(trial, column).numpy()[0, :n_points] for column in (Contact.pair, Contact.gap))
            overlapping = pair[gap < -_REST_OVERLAP]
            candidates[overlapping] = False
            if n_points < self.capacity or not len(overlapping):
                break
        excluded = self.pairs.within_tree & ~candidates
        self.arena.fill(GeomPair.is_excluded, excluded)
        if excluded.any():
            warn(
                f"Geoms of these links overlap in the initial pose, so they never collide: {self._name(excluded)}. "
                "RigidOptions(enable_neutral_collision=True) keeps them."
            )

    def _name(self, chosen: NDArray[np.bool_]) -> str:
        def link_name(geom: int) -> str:
            return self.assembly.links[self.assembly.geoms[geom].link].record.name

        names = dict.fromkeys(
            f"{link_name(b)} and {link_name(a)}" for a, b in zip(self.pairs.a[chosen], self.pairs.b[chosen])
        )
        return "; ".join(list(names)[:8]) + (f"; and {len(names) - 8} more pairs" if len(names) > 8 else "")
