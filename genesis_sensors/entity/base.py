"""The ranges of a scene's tables that an entity owns, which all of its calls build on."""

from typing import Any

import numpy as np
import torch

from ..common.arrays import Array, as_torch
from ..engine.tables import Commanded, Queued
from ..host.batch import Batch
from ..host.request import Request
from ..host.transfer import Items
from ..jit import Column
from ..model.assembly import Assembly, Spans


class EntityBase:
    """Scene-wide index ranges, and the selection of dofs and links within them."""

    _batch: Batch
    _assembly: Assembly
    _links: range
    _dofs: range
    _qs: range
    _geoms: range
    _trees: range
    _actuators: range

    def _cover(self, spans: Spans) -> None:
        self._links, _, self._dofs, self._qs, self._geoms, self._actuators, self._trees = spans

    @property
    def n_links(self) -> int:
        return len(self._links)

    @property
    def n_dofs(self) -> int:
        return len(self._dofs)

    @property
    def n_qs(self) -> int:
        return len(self._qs)

    @property
    def n_geoms(self) -> int:
        return len(self._geoms)

    def _command_column(self) -> Column[Any]:
        """Commands go through the delay queue, if the scene has one."""
        return Queued.command if self._batch.simulation.rigid.max_control_delay else Commanded.command

    def _tensor(self, values: Any) -> torch.Tensor:
        """Host values, on the scene's device and in its precision."""
        return as_torch(self._batch.reading().put(np.array(values, self._batch.dtype)))

    def _of_dofs(self, request: Request, column: Column[Any], dofs_idx_local: Any = None) -> Items:
        return self._batch.select(request, column, self._dofs, "dofs_idx_local", dofs_idx_local)

    def _of_links(self, request: Request, column: Column[Any], links_idx_local: Any = None) -> Items:
        return self._batch.select(request, column, self._links, "links_idx_local", links_idx_local)

    def _local_dofs(self, request: Request, dofs_idx_local: Any) -> Array:
        return request.indices("dofs_idx_local", dofs_idx_local, self.n_dofs)

    def _link_indices(self, request: Request, links_idx_local: Any) -> Array:
        """As scene-wide indices."""
        return request.indices("links_idx_local", links_idx_local, self.n_links) + self._links.start
