"""What touches what, and with how much friction."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..engine import queries
from ..engine.collision.tables import Geom
from ..engine.tables import Env
from ..errors import ArgumentError
from ..host.batch import Batch
from ..host.transfer import Items
from ..jit.taichi_ir import Kind
from ..model.shapes import GeomType, extent_along
from ..utils import geom as rotations
from .state import State


class Contacts(State):
    def get_links_net_contact_force(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n_links, 3) N: the contact force on each link, in the world frame, averaged over the last step."""
        return self._batch.query(
            queries.net_contact_forces, (self.n_links, 3), envs_idx, self._links.start, self.n_links
        )

    def set_friction(self, friction: Any, envs_idx: Any = None, *, links_idx_local: Any = None) -> None:
        """The Coulomb coefficient of its geoms: one number, or one for each environment. A pair takes the larger."""
        values, envs = self._batch.values("friction", friction, (1,), envs_idx, least=0)
        self._of_geoms(Geom.friction, links_idx_local)[0].write(values, envs)

    def set_friction_ratio(self, friction_ratio: Any, links_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n): a factor on each link's friction, which replaces the last one."""
        items, places = self._of_geoms(Geom.friction_ratio, links_idx_local)
        shape = self._link_indices(links_idx_local).shape
        ratios, envs = self._batch.values("friction_ratio", friction_ratio, shape, envs_idx, least=0)
        items.write(ratios[..., places], envs)

    def get_AABB(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 2, 3) m: the lower and upper corner of a world-aligned box round its collision shapes."""
        return self._bounds(list(self._geoms), envs_idx)

    def _of_geoms(self, column: Any, links_idx_local: Any) -> tuple[Items, NDArray[Any]]:
        """The geoms of some links, and for each its link's place in the selection."""
        links = np.array([self._assembly.geoms[geom].link for geom in self._geoms], int)
        places, geoms = np.nonzero(self._link_indices(links_idx_local)[:, None] == links)
        return self._batch.simulation.items(column)[geoms + self._geoms.start], places

    def _bounds(self, geoms: list[int], envs_idx: Any) -> torch.Tensor:
        placed = [self._assembly.geoms[geom] for geom in geoms]
        if not placed or any(geom.record.shape.type == GeomType.PLANE for geom in placed):
            raise ArgumentError("There is no bounding box: that needs collision shapes, none of them an endless plane.")
        positions, quats = self.get_links_pos(None, envs_idx), self.get_links_quat(None, envs_idx)
        origins, frames = positions.numpy(force=True), rotations.quat_to_R(quats).numpy(force=True)
        corners = []
        for geom in placed:
            link, pose = geom.link - self._links.start, geom.record.pose
            center, axes = (
                origins[..., link, :] + frames[..., link, :, :] @ pose.pos,
                frames[..., link, :, :] @ pose.rotation,
            )
            corners += [center + side * extent_along(geom.record.shape, side * axes) for side in (-1, 1)]
        return torch.as_tensor(np.stack([np.min(corners, axis=0), np.max(corners, axis=0)], axis=-2)).to(positions)


def list_contacts(batch: Batch, one_side: range, other_side: range, exclude_self: bool) -> dict[str, torch.Tensor]:
    """The last step's contacts between two ranges of links, as `get_contacts` gives them."""
    simulation = batch.simulation
    simulation.refresh()
    arena, pairs = simulation.arena, simulation.pairs
    width = int((simulation.items(Env.n_contacts) + simulation.items(Env.n_ended)).numpy().sum(axis=1).max())
    numbers = arena.new_array((arena.n_envs, width), Kind.INT, zeroed=True)
    rows = arena.new_array((arena.n_envs, width, queries.ContactRow.size), zeroed=True)
    queries.list_contacts(arena, numbers, rows, width)
    pair, rows = torch.as_tensor(numbers).numpy(force=True) - 1, torch.as_tensor(rows).numpy(force=True)

    link_of = np.array([geom.link for geom in simulation.assembly.geoms], int)
    ends = {"geom_a": pairs.a[pair], "geom_b": pairs.b[pair]}
    ends |= {"link_a": link_of[ends["geom_a"]], "link_b": link_of[ends["geom_b"]]}
    (a_here, b_here), (a_there, b_there) = (
        [(ends[end] >= side.start) & (ends[end] < side.stop) for end in ("link_a", "link_b")]
        for side in (one_side, other_side)
    )
    is_valid = (pair >= 0) & ((a_here & b_there) | (b_here & a_there)) & ~(a_here & b_here & exclude_self)
    order = np.argsort(~is_valid, axis=1, kind="stable")[:, : is_valid.sum(axis=1).max()]
    envs = np.arange(arena.n_envs)[:, None]
    is_valid = is_valid[envs, order]
    rows = rows[envs, order] * is_valid[..., None]
    columns = {name: np.where(is_valid, values[envs, order], -1).astype(np.int32) for name, values in ends.items()}
    columns |= {"position": rows[..., :3], "normal": rows[..., 3:6], "penetration": rows[..., 9]}
    columns |= {"force_a": rows[..., 6:9], "force_b": -rows[..., 6:9]} | (
        {"valid_mask": is_valid} if batch.n_envs else {}
    )
    return {name: batch.hand_over(values.copy()) for name, values in columns.items()}
