"""Welds and screws that are added at run time, and the forces of all equalities."""

import math
from enum import IntEnum
from typing import Any

import numpy as np
import torch
from pydantic import StrictFloat

from ..common import arguments
from ..common.arrays import Array, as_torch, cast, to_numpy
from ..common.validation import NonNegative, Number, Options, Vector3, brief
from ..engine.loops import Edit, Loop, LoopKind, WeldOrder, edit_welds
from ..engine.solver.constraint import UNBOUNDED
from ..engine.solver.tables import CouplingKind, DofRow, LastingRow
from ..engine.tables import Env, World
from ..errors import ArgumentError
from ..host.packing.mechanisms import coupling_laws
from ..host.request import Request
from ..jit import Column
from ..loaders.parts import direction
from ..model.pose import matrix_to_quat
from .base import EntityBase

_LEAST_LEAD = 1e-9  # m/rad


class EqualityType(IntEnum):
    """A HINGE or a SLIDE closes a chain in a USD stage. A screw is a HINGE."""

    CONNECT = 0
    WELD = 1
    JOINT = 2
    HINGE = 3
    SLIDE = 4


class add_screw_constraint_options(Options):  # named so that its errors read as the call's
    axis: Vector3
    pitch: Number
    pos: Vector3 | None
    limit: tuple[StrictFloat, StrictFloat] | None
    frictionloss: NonNegative


class Welds(EntityBase):
    """Link indices are scene-wide."""

    def add_weld_constraint(self, link1_idx: Any, link2_idx: Any, envs_idx: Any = None) -> None:
        """Hold two links, given by scene-wide index, in the relative pose that they have now. Their bodies do not
        collide with each other while they are held, and a reset removes the weld."""
        self._add(link1_idx, link2_idx, envs_idx, Edit.ADD_AT_B, kind=LoopKind.WELD)

    def delete_weld_constraint(self, link1_idx: Any, link2_idx: Any, envs_idx: Any = None) -> None:
        """The links may come in either order. An environment that has no such weld is left as it is."""
        self._delete(link1_idx, link2_idx, envs_idx, LoopKind.WELD)

    def add_screw_constraint(
        self,
        link1_idx: Any,
        link2_idx: Any,
        axis: Any,
        pitch: float,
        pos: Any = None,
        limit: Any = None,
        frictionloss: float = 0.0,
        envs_idx: Any = None,
    ) -> None:
        """Let the second link move only as a nut on the first, from the relative pose that they have now. Indices,
        collisions and resets are as in `add_weld_constraint`.

        Args:
            axis, pos: The screw's direction, and a point (m) on it, in the first link's frame. `pos=None` is
                the second link's origin.
            pitch: m along `axis` for each right-handed turn about it; negative for a left-handed thread.
            limit: The least and the greatest travel (m) from here.
            frictionloss: N m against turning.
        """
        given = add_screw_constraint_options(axis=axis, pitch=pitch, pos=pos, limit=limit, frictionloss=frictionloss)
        lead, travel = given.pitch / (2 * math.pi), given.limit or (-math.inf, math.inf)
        if abs(lead) < _LEAST_LEAD or not any(given.axis) or not travel[0] <= 0 <= travel[1]:
            raise ArgumentError("A screw needs an axis and a pitch that are not zero, and a limit that includes zero.")
        along = direction(np.array(given.axis) / max(map(abs, given.axis)), "axis")
        across = direction(np.cross(along, np.eye(3)[abs(along).argmin()]), "axis")
        lower, upper = sorted(np.clip(np.divide(travel, lead), -UNBOUNDED, UNBOUNDED).tolist())
        self._add(
            *(link1_idx, link2_idx, envs_idx, Edit.ADD if given.pos else Edit.ADD_AT_B),
            kind=LoopKind.HINGE,
            pos_a=given.pos or 0,
            quat_a=matrix_to_quat(np.column_stack([along, across, np.cross(along, across)])),
            lead=lead,
            lower=lower,
            upper=upper,
            frictionloss=given.frictionloss,
        )

    def delete_screw_constraint(self, link1_idx: Any, link2_idx: Any, envs_idx: Any = None) -> None:
        """As `delete_weld_constraint`."""
        self._delete(link1_idx, link2_idx, envs_idx, LoopKind.HINGE)

    def get_weld_constraints(self, as_tensor: bool = True, to_torch: bool = True) -> dict[str, Any]:
        """The welds that were added, oldest first: `link_a` and `link_b` ([B,] n), padded with -1, and `force`
        ([B,] n, 6) as in `get_equality_constraints`. The options are as there too."""
        request = self._batch.reading()
        table = self._loops(request)
        is_added = request.put(np.arange(table["type"].shape[1]) >= len(self._assembly.loops))
        is_listed = is_added & (table["type"] == EqualityType.WELD)
        welds = {"link_a": table["obj_a"], "link_b": table["obj_b"], "force": table["force"]}
        return self._listed(request, welds, is_listed, as_tensor, to_torch)

    def get_equality_constraints(self, as_tensor: bool = True, to_torch: bool = True) -> dict[str, Any]:
        """The files' joint equalities and loops, and then the welds and screws that were added.

        `type` is a `gs.EQUALITY_TYPE`. `obj_a` and `obj_b` are links, or joints for a joint or tendon equality; -1 is
        the world, or none. Each is ([B,] n), padded with -1; on a GPU n is their capacity. `force` ([B,] n, 6) is
        that of the last substep, on link a and in world axes: N, then N m about the loop's anchor, which for an added
        weld is link b's origin. For a joint equality it is the effort on joint a, followed by five zeros.

        Args:
            as_tensor: False gives, for a batch, a tuple with each environment's unpadded list.
            to_torch: False gives NumPy arrays.
        """
        request = self._batch.reading()
        couplings, loops = self._couplings(request), self._loops(request)
        table = {name: request.xp.concatenate([couplings[name], loops[name]], 1) for name in loops}
        return self._listed(request, table, table["type"] >= 0, as_tensor, to_torch)

    def _add(self, link1_idx: Any, link2_idx: Any, envs_idx: Any, edit: Edit, **columns: Any) -> None:
        request, simulation = self._batch.writing(envs_idx), self._batch.simulation
        a, b = self._two_links(link1_idx, link2_idx)
        if not (self._assembly.chain(a) or self._assembly.chain(b)) or self._body(a) == self._body(b):
            raise ArgumentError(f"Links {a} and {b} are both fixed, or parts of one body, so nothing is left to hold.")
        request.refuse(self._kinds_between(request, a, b) >= 0, f"Links {a} and {b} are welded or screwed already.")
        request.refuse(
            self._read(request, Env.n_welds) >= simulation.most_welds,
            f"An environment has room for {simulation.most_welds} welds and screws; delete one, or build with a larger "
            "RigidOptions.max_dynamic_constraints.",
        )
        defaults = {"pos_a": 0, "quat_a": (1, 0, 0, 0), "lead": 0, "lower": 0, "upper": 0, "frictionloss": 0}
        simulation.switch_on(World.has_loops)
        self._order(request, **defaults | columns, link_a=a, link_b=b, edit=edit)

    def _delete(self, link1_idx: Any, link2_idx: Any, envs_idx: Any, kind: LoopKind) -> None:
        request = self._batch.writing(envs_idx)
        a, b = self._two_links(link1_idx, link2_idx)
        has_it = (self._kinds_between(request, a, b) == kind).any(1)
        self._order(request, link_a=a, link_b=b, edit=cast(has_it, np.int32) * int(Edit.DELETE))

    def _order(self, request: Request, **columns: Any) -> None:
        simulation = self._batch.simulation
        simulation.refresh()
        for name, values in columns.items():
            request.write(simulation.items(getattr(WeldOrder, name))[0], values)
        edit_welds(simulation.arena)

    def _two_links(self, *given: Any) -> list[int]:
        links = []
        for name, value in zip(("link1_idx", "link2_idx"), given):
            array = arguments.as_array(name, value)
            link = arguments.index(name, array.item(), self.n_links) if array.size == 1 and array.item() >= 0 else -1
            if link < 0 or self._assembly.models[self._assembly.links[link].entity].is_kinematic:
                raise ArgumentError(f"{name}={brief(value)}: give the scene-wide index of one link of a rigid entity.")
            links.append(link)
        if links[0] == links[1]:
            raise ArgumentError(f"link1_idx and link2_idx are both {links[0]}; give two links.")
        return links

    def _body(self, link: int) -> int:
        return self._assembly.links[link].body

    def _read(self, request: Request, column: Column[Any]) -> Array:
        return request.read(self._batch.simulation.items(column))

    def _exists(self, request: Request) -> Array:
        numbers = request.put(np.arange(self._batch.simulation.arena.counts[Loop]))
        return numbers < self._read(request, Env.n_welds) + len(self._assembly.loops)

    def _kinds_between(self, request: Request, a: int, b: int) -> Array:
        """(environments, room): each added record's kind if it joins these links, or else -1."""
        first, second, kinds = (self._read(request, column) for column in (Loop.link_a, Loop.link_b, Loop.kind))
        joins = self._exists(request) & (((first == a) & (second == b)) | ((first == b) & (second == a)))
        return request.xp.where(joins, kinds, -1)[:, len(self._assembly.loops) :]

    def _loops(self, request: Request) -> dict[str, Array]:
        xp, kinds = request.xp, self._read(request, Loop.kind)
        types = request.put(np.array([EqualityType[kind.name] for kind in LoopKind], np.int32))[kinds]
        a, b = (self._read(request, column) for column in (Loop.link_a, Loop.link_b))
        on_b = self._read(request, Loop.wrench)
        return {
            "type": xp.where(self._exists(request), types, -1),
            "obj_a": xp.where(a == self.n_links, -1, a),
            "obj_b": xp.where(b == self.n_links, -1, b),
            "force": 0 - xp.concatenate([on_b[..., 3:], on_b[..., :3]], -1),
        }

    def _couplings(self, request: Request) -> dict[str, Array]:
        simulation, numbers = self._batch.simulation, {id(j): k for k, j in enumerate(self._assembly.joints)}
        laws = enumerate(coupling_laws(self._assembly), self.n_dofs * len(DofRow))
        rows = {row: c for row, (c, kind) in laws if kind == CouplingKind.STOP and np.ptp(c.record.limit) == 0}
        joints = np.array([[*(numbers[id(j)] for j in c.joints), -1][:2] for c in rows.values()], np.int32)
        impulses = request.read(simulation.items(LastingRow.last_impulse)[np.array(list(rows), int)])
        scales = np.zeros((len(rows), 6), request.dtype)
        scales[:, 0] = [c.record.terms[0][1][0] * simulation.sim.substeps / simulation.sim.dt for c in rows.values()]
        columns = np.full(len(rows), EqualityType.JOINT, np.int32), *joints.reshape(-1, 2).T
        spread = (request.xp.broadcast_to(request.put(column), impulses.shape) for column in columns)
        return dict(zip(("type", "obj_a", "obj_b"), spread), force=impulses[..., None] * request.put(scales))

    def _listed(
        self, request: Request, table: dict[str, Array], is_listed: Array, as_tensor: Any, to_torch: Any
    ) -> dict[str, Any]:
        """With each environment's listed records first, and the rest cut off or padded."""
        as_tensor, to_torch = arguments.flag("as_tensor", as_tensor), arguments.flag("to_torch", to_torch)
        is_listed, order = as_torch(is_listed).sort(dim=1, descending=True, stable=True)
        is_trimmed = not (self._batch.simulation.arena.layout.is_gpu and self._batch.n_envs)
        width = int(is_listed.sum(1).max()) if is_trimmed else is_listed.shape[1]
        results: dict[str, Any] = {}
        for name, values in table.items():
            shape = (*order.shape, 1)[: values.ndim]
            rows = as_torch(values).take_along_dim(order.reshape(shape), 1)
            rows = torch.where(is_listed.reshape(shape), rows, 0 if name == "force" else -1)[:, :width]
            lists: list[Any] = [rows if self._batch.n_envs else rows[0]]
            if self._batch.n_envs and not as_tensor:
                lists = [row[:count] for row, count in zip(rows, is_listed.sum(1).tolist())]
            lists = lists if to_torch else list(map(to_numpy, lists))
            results[name] = lists[0] if as_tensor or not self._batch.n_envs else tuple(lists)
        return results
