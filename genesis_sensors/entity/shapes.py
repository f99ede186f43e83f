"""An entity's collision shapes and visual shapes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..common.arrays import as_torch
from ..engine.collision.tables import Geom as GeomTable
from ..errors import ArgumentError, warn
from ..host.variants import variant_numbers
from ..loaders.mesh.files import read_visual
from ..model.meshes import Mesh, joined, tessellate
from ..model.records import Geom, Visual
from ..model.shapes import GeomType, MeshFile, Shape
from ..utils import geom

if TYPE_CHECKING:
    from .parts import RigidLink

_NUMBERS_AT_ONCE = 2**24

PAIR_KEEPS_ITS_FRICTION = (
    "set_friction does not change the friction of a file's <pair>. Use set_friction_ratio, or a material."
)


class _PosedShape:
    def __init__(self, link: RigidLink, record: Geom | Visual) -> None:
        self.link, self.entity, self._record = link, link.entity, record

    @property
    def init_pos(self) -> NDArray[np.float64]:
        """(3,) m, in its link's frame."""
        return self._record.pose.pos.copy()

    @property
    def init_quat(self) -> NDArray[np.float64]:
        """(4,), (w, x, y, z), in its link's frame."""
        return self._record.pose.quat.copy()

    def get_pos(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 3) m: its origin in the world."""
        return geom.transform_by_trans_quat(
            self.entity._tensor(self.init_pos), self.link.get_pos(envs_idx), self.link.get_quat(envs_idx)
        )

    def get_quat(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 4), (w, x, y, z): its orientation in the world."""
        return geom.transform_quat_by_quat(self.entity._tensor(self.init_quat), self.link.get_quat(envs_idx))

    @cached_property
    def _mesh(self) -> Mesh:
        shape = self._record.shape
        if isinstance(shape, MeshFile):
            return joined([tessellate(piece) for piece, _ in read_visual(shape)])
        if shape.type == GeomType.PLANE:
            raise ArgumentError(f"Entity {self.entity.name!r} has an endless plane, which has no vertices or bounds.")
        return tessellate(shape)

    @cached_property
    def _points(self) -> NDArray[np.float32]:
        return np.unique(self._mesh.vertices, axis=0)

    def _vertices(self, envs_idx: Any) -> torch.Tensor:
        if self._record.variant is not None:
            raise ArgumentError(f"Entity {self.entity.name!r} has several morphs, so its vertices differ in number.")
        pos, quat = self.get_pos(envs_idx)[..., None, :], self.get_quat(envs_idx)[..., None, :]
        return geom.transform_by_trans_quat(self.entity._tensor(self._points), pos, quat)


class RigidGeom(_PosedShape):
    """A collision shape. `idx` is the scene-wide number that `get_contacts` gives.

    A `Terrain`'s `metadata["height_field"]` is (nx, ny), in units of its `vertical_scale` and without its border.
    It is read-only."""

    def __init__(self, link: RigidLink, record: Geom, idx: int) -> None:
        super().__init__(link, record)
        self.idx, self.name, self.type, self._shape = idx, record.name, record.shape.type, record.shape
        self.contype, self.conaffinity, self.metadata = record.contype, record.conaffinity, dict(record.metadata)

    @property
    def data(self) -> NDArray[np.float64]:
        """(7,) m, padded with zeros: a box's sides; a sphere's radius; a cylinder's or capsule's radius and straight
        length; an ellipsoid's radii; a plane's normal. All zeros for a mesh or a terrain."""
        radius, _, half_length = half_size = self._shape.half_size
        sizes: dict[GeomType, Any] = {
            GeomType.BOX: 2 * half_size,
            GeomType.SPHERE: [radius],
            GeomType.CYLINDER: [radius, 2 * half_length],
            GeomType.CAPSULE: [radius, 2 * (half_length - radius)],
            GeomType.ELLIPSOID: half_size,
            GeomType.PLANE: [0, 0, 1],
        }
        return np.append(sizes.get(self.type, []), np.zeros(7))[:7]

    def get_AABB(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 2, 3) m: the lower and upper corner of a world-aligned box round it."""
        return self.entity._bounds([self.idx], envs_idx)

    def get_verts(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n, 3) m, in the world. A round shape gives points on its surface."""
        return self._vertices(envs_idx)

    def get_friction(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,]): its Coulomb coefficient, without `set_friction_ratio`. It has `[B,]` where `get_links_mass` does."""
        batch = self.entity._batch
        request, items = batch.reading(envs_idx), batch.simulation.items(GeomTable.friction)[[self.idx]]
        return batch.get_parameter(request, "friction", items, "batch_links_info")[..., 0]

    def set_friction(self, friction: Any, envs_idx: Any = None) -> None:
        """Its Coulomb coefficient, as in `entity.set_friction`, for this shape alone."""
        batch = self.entity._batch
        items = batch.simulation.items(GeomTable.friction)[[self.idx]]
        batch.writing(envs_idx).set("friction", friction, items, least=0)
        if self.idx in batch.simulation.paired_geoms:
            warn(PAIR_KEEPS_ITS_FRICTION)

    def get_friction_torsional(self) -> torch.Tensor:
        """A scalar, m: its material's most torque about the contact normal, for each newton of load."""
        return self.entity._tensor(getattr(self.entity._materials.of_geom(self.idx), "torsional_friction", 0))

    def get_friction_rolling(self) -> torch.Tensor:
        """A scalar, m: its material's most torque against rolling, for each newton of load."""
        return self.entity._tensor(getattr(self.entity._materials.of_geom(self.idx), "rolling_friction", 0))


class RigidVisGeom(_PosedShape):
    """A shape that is only drawn. Its file is read when it is first needed."""

    def get_vverts(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n, 3) m: its vertices, in the world."""
        return self._vertices(envs_idx)

    def get_vAABB(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 2, 3) m: the lower and upper corner of a world-aligned box round it."""
        return visual_bounds([self], envs_idx)

    def _box(self, envs_idx: Any) -> torch.Tensor:
        """Its AABB, (environments, 2, 3). It is empty, with lower above upper, in those that have another morph."""
        batch, record = self.entity._batch, self._record
        axes = geom.quat_to_R(self.get_quat(envs_idx)).reshape(-1, 3, 3)  # the world's, in its own frame
        box = self.get_pos(envs_idx).reshape(-1, 1, 3) + torch.stack([-self._support(-axes), self._support(axes)], 1)
        if record.variant is None:
            return box
        is_absent = variant_numbers(len(self.entity.morphs), max(batch.n_envs, 1)) != record.variant
        request = batch.reading(envs_idx)
        rows = as_torch(request.chosen(request.put(is_absent)))[:, None, None]
        return torch.where(rows, self.entity._tensor(np.array([[np.inf], [-np.inf]])), box)

    def _support(self, directions: torch.Tensor) -> torch.Tensor:
        """Its support function: how far it extends along unit vectors (environments, 3, 3)."""
        shape = self._record.shape
        if isinstance(shape, Shape) and shape.type <= GeomType.ELLIPSOID:
            radius, _, half_length = shape.half_size.tolist()
            if shape.type == GeomType.CYLINDER:
                return radius * directions[..., :2].norm(dim=-1) + half_length * directions[..., 2].abs()
            if shape.type == GeomType.CAPSULE:
                return radius + (half_length - radius) * directions[..., 2].abs()
            return (directions * self.entity._tensor(shape.half_size)).norm(dim=-1)
        points = self.entity._tensor(self._points).double()  # which a script's TF32 setting leaves alone
        chunks = points.split(max(_NUMBERS_AT_ONCE // max(directions.numel(), 1), 1))
        return torch.stack([(directions.double() @ chunk.T).amax(-1) for chunk in chunks]).amax(0).to(directions.dtype)


def visual_bounds(vgeoms: Sequence[RigidVisGeom], envs_idx: Any) -> torch.Tensor:
    if not vgeoms:
        raise ArgumentError("There is no bounding box: that needs visual shapes.")
    boxes = torch.stack([vgeom._box(envs_idx) for vgeom in vgeoms])
    bounds = torch.stack([boxes[:, :, 0].amin(0), boxes[:, :, 1].amax(0)], 1)
    return bounds if vgeoms[0].entity._batch.n_envs else bounds[0]


def vertices(geoms: Sequence[RigidGeom], envs_idx: Any) -> torch.Tensor:
    if not geoms:
        raise ArgumentError("There are no vertices: that needs collision shapes.")
    return torch.cat([each.get_verts(envs_idx) for each in geoms], dim=-2)
