"""A built scene on the host: its arena, and the calls that step, save and reset it."""

import math
import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..common.arrays import Array
from ..engine.collision.contacts import Contact
from ..engine.collision.tables import Geom, GeomPair
from ..engine.divergence import HISTORY
from ..engine.status import Status
from ..engine.step import refresh
from ..engine.tables import Commanded, Coordinate, Dof, Env, Initial, Push, Queued, RestPose, Tree, World
from ..errors import CallOrderError, warn
from ..jit import Column, Table
from ..jit.arena import Arena, Blueprint
from ..jit.launch import Kernel, Launcher
from ..jit.layout import Layout
from ..jit.tables import Scope
from ..jit.taichi_ir import Kind
from ..model.assembly import Assembly
from ..model.pairs import list_pairs, usual_capacity
from ..options.physics import RigidOptions, SimOptions
from .drive_use import DriveUse
from .fused_copies import FusedCopies
from .health import POINTS_A_COLLISION_PAIR, STATUS_SIZE, Health
from .packing.bodies import pack_bodies
from .packing.collision import pack_collision
from .packing.materials import Surface, geoms_in_file_pairs, pair_materials
from .packing.mechanisms import pack_loops
from .packing.shapes import Sight
from .packing.solver import pack_contact_rows, pack_joint_rows, pack_loop_rows
from .request import Request
from .transfer import Items
from .variants import fill_variants, pack_variants

_REST_OVERLAP = 1e-5  # m
_MOST_WELDS = 256  # each takes up to a megabyte of scratch
_SWITCHES = {getattr(World, name): name for name in ("has_scripts", "has_actuation", "has_motors", "has_loops")}
_MOTION = Coordinate.value, Dof.vel, Tree.mount_pos, Tree.mount_quat


@dataclass(frozen=True)
class Snapshot:
    """All that a step reads and writes, one row an environment, on the scene's device."""

    reals: Array
    ints: Array
    motion: Array  # the positions and velocities among them
    switches: frozenset[str] = frozenset()


class Simulation:
    def __init__(
        self,
        assembly: Assembly,
        surfaces: Sequence[Surface],
        sim: SimOptions,
        rigid: RigidOptions,
        layout: Layout,
        n_envs: int,
        blueprint: Blueprint,
        step: Kernel,
        sight: Sight,
    ) -> None:
        """`blueprint` holds the tables of the step's observer; the rest are added to it here."""
        self.assembly, self.sim, self.rigid, self._step = assembly, sim, rigid, step
        self.pairs = list_pairs(
            assembly,
            any_collision=rigid.enable_collision,
            self_collision=rigid.enable_self_collision,
            adjacent_collision=rigid.enable_adjacent_collision,
        )
        wanted = max(usual_capacity(assembly, self.pairs), rigid.max_collision_pairs * POINTS_A_COLLISION_PAIR)
        self.capacity = min(wanted, int(self.pairs.most_points.sum()))
        self.most_welds = min(rigid.max_dynamic_constraints, math.comb(len(assembly.links), 2), _MOST_WELDS)
        materials = pair_materials(self.pairs, surfaces, rigid)
        asks_for_torques = rigid.enable_torsional_friction or rigid.enable_rolling_friction
        self._has_room_for_torques = has_room = bool(asks_for_torques or materials[World.has_contact_torques])
        pack_bodies(blueprint, assembly, sim, rigid)
        pack_variants(blueprint, assembly)
        pack_collision(blueprint, assembly, self.pairs, self.capacity, sight)
        pack_joint_rows(blueprint, assembly, sim.dt / sim.substeps, rigid.enable_joint_limit)
        pack_loops(blueprint, assembly, self.most_welds, sim.dt / sim.substeps)
        pack_loop_rows(blueprint, assembly, self.most_welds, layout.width)
        pack_contact_rows(blueprint, assembly, self.pairs, self.capacity, layout.width, sim.substeps, has_room)
        frictions = [material.friction if material else 0.0 for material, _ in surfaces]
        blueprint.contents[Geom.friction] = frictions + [0.0] * len(sight.visuals)
        blueprint.add(Initial, sum(blueprint.counts[column.segment.table] * column.size for column in _MOTION))
        blueprint.add(Status, STATUS_SIZE)
        self.arena = Arena(blueprint, layout, n_envs)
        self.fused_copies, self.health = FusedCopies(self.arena), Health(self.arena, self.capacity)
        if self.health.is_late:
            weakref.finalize(self, self.health.report_at_end)
        self._fill(materials)
        self.paired_geoms = geoms_in_file_pairs(self.pairs, surfaces)
        fill_variants(self.arena, assembly)

        self.drive_use = DriveUse(assembly)
        self._last_command: tuple[Any, ...] | None = None
        self._is_stale, self._is_pushed, self.switches = True, False, frozenset[str]()
        self._items: dict[Column[Any], Items] = {}
        self._motion, self._commands = self._joined(*_MOTION), self._joined(Commanded.command, Queued.command)
        self._initial_commands = self._commands.read(self.arena.all_envs[:1])
        self.items(Initial.value).write(self._motion.read())
        cleared = (*HISTORY, Env.steps, Env.is_frozen)
        self._cleared = [self._joined(*(c for c in cleared if c.kind == kind)) for kind in (Kind.REAL, Kind.INT)]
        self._change_flags: dict[range, Items] = {}
        self._launch_step = step.launcher(self.arena, self.arena.is_threaded)  # compile now, not in the first step
        if not rigid.enable_neutral_collision and self.pairs.is_presumed.any():
            self._exclude_overlaps_at_rest(blueprint)

    @property
    def n_steps(self) -> int:
        return self._launch_step.n_launches

    def items(self, column: Column[Any]) -> Items:
        """A whole per-environment column."""
        if column not in self._items:
            self._items[column] = Items.of(self.arena, column)
        return self._items[column]

    def table_items(self, kind: Kind, *tables: type[Table]) -> Items:
        """All the state of this kind in some tables, or in every table."""
        return Items(self.arena, Scope.STATE, kind, self.arena.all_offsets(Scope.STATE, kind, *tables))

    def set_materials(self, surfaces: Sequence[Surface]) -> None:
        materials = pair_materials(self.pairs, surfaces, self.rigid)
        if materials[World.has_contact_torques] and not self._has_room_for_torques:
            raise CallOrderError(
                "The scene was built without torsional or rolling friction. Give such a material before scene.build(), "
                "or make room for it with RigidOptions(enable_torsional_friction=True)."
            )
        self._fill(materials)
        self.paired_geoms = geoms_in_file_pairs(self.pairs, surfaces)

    def switch_on(self, flag: Column[Any]) -> None:
        """Set a flag of `World` for good. Until then the step skips the work of a feature that nothing uses."""
        if (name := _SWITCHES[flag]) not in self.switches:
            self.arena.fill(flag, 1)
            self.switches |= {name}

    def is_on(self, flag: Column[Any]) -> bool:
        return _SWITCHES[flag] in self.switches

    def step(self) -> None:
        self._place_links()
        self.fused_copies.run(self._launch_step)
        if self._is_pushed:
            self._set_pushed(False)

    def refresh(self) -> None:
        """Bring the commands, and the links' poses and velocities, up to date with what the host has written."""
        self.fused_copies.flush()
        self._place_links()

    def mark_changed(self, request: Request, teleported_trees: range = range(0)) -> None:
        """Call after writing positions or velocities. A teleport also revives a diverged environment."""
        if teleported_trees not in self._change_flags:
            trees = self.items(Tree.was_teleported)[teleported_trees.start : teleported_trees.stop]
            self._change_flags[teleported_trees] = self.items(Env.is_stale) + trees
        self._is_stale = True
        request.write(self._change_flags[teleported_trees], 1)

    def command(self, request: Request, items: Items, mode: int, targets: dict[int, Array]) -> bool:
        """Write some `Command`s. `targets` holds the parts that the mode uses, by their place in it. Returns whether
        the last command was the same but for its targets."""
        habit = (items, mode, *targets)  # loops repeat one kind of command, and then only its targets change
        is_repeated, writes_all = habit == self._last_command, request.writes_all
        self.fused_copies.flush()
        if not is_repeated:
            self._last_command = None
            request.write(items, (mode, 0, 0))
        for part, values in targets.items():
            if is_repeated and writes_all:
                self.fused_copies.write(items.parts[part], values)
            else:
                request.write(items.parts[part], values)
        self._last_command = habit if writes_all else None
        return is_repeated

    def push(self, request: Request, links: Array, wrenches: Array) -> None:
        """Add to the external wrenches of the next step. A link that is listed twice gets its last wrench only."""
        items = self.items(Push.wrench)[links]
        request.write(items, request.read(items) + wrenches)
        self._set_pushed(True)

    def snapshot(self) -> Snapshot:
        self.refresh()
        reals, ints = (self.table_items(kind).read() for kind in (Kind.REAL, Kind.INT))
        return Snapshot(reals, ints, self._motion.read(), self.switches)

    def restore(self, request: Request, snapshot: Snapshot) -> None:
        self.refresh()
        targets = self.table_items(Kind.REAL), self.table_items(Kind.INT), self.items(Initial.value)
        for items, rows in zip(targets, (snapshot.reals, snapshot.ints, snapshot.motion)):
            request.write(items, request.chosen(request.put(rows)))
        self.note_restored(snapshot.switches)
        if self.arena.counts[RestPose]:  # it may be of other variants, whose links lie elsewhere
            self.mark_changed(request)

    def note_restored(self, switches: Iterable[str]) -> None:
        """Call after writing a whole state, with the flags of `World` that were set when it was taken.

        The links stay as the state has them: on a GPU, a refresh would round otherwise than the step did.
        """
        self._last_command = None
        self._set_pushed(True)
        for name in switches:
            self.switch_on(getattr(World, name))

    def reset(self, request: Request) -> None:
        request.write(self._motion, request.read(self.items(Initial.value)))
        self._last_command = None
        self.fused_copies.flush()
        request.write(self._commands, self._initial_commands)
        for items in self._cleared:
            request.write(items, 0)
        self.mark_changed(request)

    def frozen(self) -> Array:
        """(environments, 1): which have diverged, and have not been revived since."""
        self._place_links()
        return self.items(Env.is_frozen).read() != 0

    def _fill(self, columns: Mapping[Column[Any], ArrayLike]) -> None:
        for column, values in columns.items():
            self.arena.fill(column, values)

    def _joined(self, first: Column[Any], *others: Column[Any]) -> Items:
        return sum(map(self.items, others), start=self.items(first))

    def _place_links(self) -> None:
        if self._is_stale:
            refresh(self.arena)
            self._is_stale = False

    def _set_pushed(self, is_pushed: bool) -> None:
        self.arena.fill(World.is_pushed, is_pushed)
        self._is_pushed = is_pushed

    def _exclude_overlaps_at_rest(self, blueprint: Blueprint) -> None:
        """Let the step itself find which of a robot's own geoms overlap, in a throw-away copy of one environment."""
        candidates = self.pairs.is_presumed.copy()
        variants = list(range(max(len(model.variants) or 1 for model in self.assembly.models)))
        while variants:  # one overlap can hide another, behind its plane or for want of room
            trial = Arena(blueprint, self.arena.layout, 1)
            fill_variants(trial, self.assembly, only=variants[-1])
            trial.fill(World.substeps, 1)
            trial.fill(GeomPair.is_excluded, ~candidates)
            is_threaded = self.arena.is_threaded  # the variants that the scene needs anyway
            Launcher(refresh, trial, is_threaded)()
            FusedCopies(trial).run(Launcher(self._step, trial, is_threaded))
            n_points = int(Items.of(trial, Env.n_contacts).numpy()[0, 0])
            pair, gap = (Items.of(trial, column).numpy()[0, :n_points] for column in (Contact.pair, Contact.gap))
            overlapping = pair[gap < -_REST_OVERLAP]
            candidates[overlapping] = False
            if not len(overlapping):
                variants.pop()
        excluded = self.pairs.is_presumed & ~candidates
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
