"""What touches what, and with how much friction."""

from typing import Any

import numpy as np
import torch

from ..common.arrays import Array, copy, namespace
from ..engine import queries
from ..engine.collision.contacts import Contact
from ..engine.collision.tables import Geom
from ..engine.tables import Env
from ..errors import ArgumentError, warn
from ..host.batch import Batch
from ..host.request import Request
from ..jit import Column
from ..jit.taichi_ir import Kind
from ..model.shapes import GeomType
from .shapes import PAIR_KEEPS_ITS_FRICTION
from .state import State


class Contacts(State):
    def get_links_net_contact_force(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n_links, 3) N: the contact force on each link, in the world frame, averaged over the last step."""
        request, links = self._batch.reading(envs_idx), (self._links.start, self.n_links)
        return request.result(self._batch.query(request, queries.net_contact_forces, (self.n_links, 3), *links))

    def set_friction(self, friction: Any, envs_idx: Any = None, *, links_idx_local: Any = None) -> None:
        """The Coulomb coefficient of its geoms: one number, or one for each environment. By default, a pair of geoms
        takes the larger of their two."""
        request = self._batch.writing(envs_idx)
        links = self._link_indices(request, links_idx_local)
        values = request.values("friction", friction, (1,), least=0)
        self._write_geoms(
            request, Geom.friction, links, namespace(values).broadcast_to(values, (len(values), len(links)))
        )
        paired = {self._assembly.geoms[geom].link for geom in self._batch.simulation.paired_geoms}
        if paired and not request.is_on_device(links_idx_local) and paired.intersection(links.tolist()):
            warn(PAIR_KEEPS_ITS_FRICTION)

    def set_friction_ratio(self, friction_ratio: Any, links_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n): a factor on each link's friction coefficient. It replaces the previous factor."""
        request = self._batch.writing(envs_idx)
        links = self._link_indices(request, links_idx_local)
        ratios = request.one_each("friction_ratio", friction_ratio, len(links), least=0)
        self._write_geoms(request, Geom.friction_ratio, links, ratios)

    def get_AABB(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 2, 3) m: the lower and upper corner of a world-aligned box round its collision shapes."""
        return self._bounds(list(self._geoms), envs_idx)

    def _write_geoms(self, request: Request, column: Column[Any], links: Array, values: Array) -> None:
        """Give each geom of some links its link's value."""
        if not len(links):
            return
        items = self._batch.simulation.items(column)[self._geoms.start : self._geoms.stop]
        owners = request.put(np.array([self._assembly.geoms[geom].link for geom in self._geoms], int))
        is_owner = owners[:, None] == request.put(links)
        places = request.xp.amax(is_owner * request.put(np.arange(len(links))), 1)
        request.write(items, request.xp.where(is_owner.any(1), request.put(values)[:, places], request.read(items)))

    def _bounds(self, geoms: list[int], envs_idx: Any) -> torch.Tensor:
        if not geoms or any(self._assembly.geoms[geom].record.shape.type == GeomType.PLANE for geom in geoms):
            raise ArgumentError("There is no bounding box: that needs collision shapes, none of them an endless plane.")
        request = self._batch.reading(envs_idx)
        return request.result(self._batch.query(request, queries.bounding_boxes, (2, 3), geoms, len(geoms)))


def list_contacts(batch: Batch, one_side: range, other_side: range, exclude_self: bool) -> dict[str, torch.Tensor]:
    """The last step's contacts between two ranges of links, as `get_contacts` gives them."""
    request, simulation = batch.reading(), batch.simulation
    simulation.refresh()
    arena = simulation.arena
    is_trimmed = not (arena.layout.is_gpu and batch.n_envs)  # the lists' lengths are on the device
    width = arena.counts[Contact]
    if is_trimmed:
        width = int((simulation.items(Env.n_contacts) + simulation.items(Env.n_ended)).numpy().sum(axis=1).max())
    ends = arena.new_array((arena.n_envs, width, queries.ContactEnds.size), Kind.INT, zeroed=True)
    details = arena.new_array((arena.n_envs, width, queries.ContactDetails.size), zeroed=True)
    bounds = one_side.start, one_side.stop, other_side.start, other_side.stop
    queries.list_contacts(arena, ends, details, width, int(exclude_self), *bounds)
    if is_trimmed:
        width = int((ends[..., 0] > 0).sum(1).max())
    ends, details = ends[:, :width] - 1, details[:, :width]
    columns = {name: ends[..., k] for k, name in enumerate(("geom_a", "geom_b", "link_a", "link_b"))}
    columns |= {"position": details[..., :3], "normal": details[..., 3:6], "penetration": details[..., 9]}
    columns |= {"force_a": details[..., 6:9], "force_b": -details[..., 6:9]}
    if batch.n_envs:
        columns["valid_mask"] = ends[..., 0] >= 0
    return {name: request.result(copy(values)) for name, values in columns.items()}
