"""An entity: one robot or object, and its parts."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, NoReturn, TypeVar

import numpy as np
import torch

from ..common import arguments
from ..common.validation import brief
from ..engine.collision.tables import Geom
from ..engine.tables import Coordinate, Tree
from ..errors import ArgumentError, UnsupportedError
from ..host.batch import Batch
from ..materials import ContactMaterial, Rigid
from ..model.assembly import Assembly, is_free
from ..model.records import Model
from ..morphs import Morph
from .contacts import Contacts, list_contacts
from .control import Control
from .geom_materials import GeomMaterials
from .inverse_kinematics import InverseKinematics
from .parameters import Parameters
from .parts import RigidGeom, RigidJoint, RigidLink
from .terrain import TerrainHeights

Part = TypeVar("Part", RigidLink, RigidJoint)


class RigidEntity(Control, Parameters, Contacts, InverseKinematics, TerrainHeights):
    """Made by `scene.add_entity`. Links, joints and dofs are in depth-first order; fixed joints are not listed.

    Names that end in `_start`, and `idx`, are scene-wide. `relative` chooses, in Genesis, between a link's frame in
    its file and the solver's own; here the two are one.
    """

    def __init__(
        self,
        name: str,
        morph: Morph,
        material: Rigid,
        model: Model,
        batch: Batch,
        assembly: Assembly,
        materials: GeomMaterials,
        read_sensors: Callable[..., dict[Any, torch.Tensor]],
    ) -> None:
        """Adds `model` to `assembly`."""
        self.name, self.morph, self.material, self.idx = name, morph, material, len(assembly.models)
        self._model, self._batch, self._assembly, self._materials = model, batch, assembly, materials
        self._read_sensors = read_sensors
        self.surface: Any = None
        self.visualize_contact = False
        starts = assembly.sizes
        assembly.add(model)
        materials.of_entities.append(material.surface)
        self._links, joints, self._dofs, self._qs, self._geoms, self._trees = map(range, starts, assembly.sizes)
        self.link_start, self.link_end = self._links.start, self._links.stop
        self.dof_start, self.dof_end = self._dofs.start, self._dofs.stop
        self.q_start, self.q_end = self._qs.start, self._qs.stop
        self.geom_start, self.geom_end = self._geoms.start, self._geoms.stop
        self.links = [RigidLink(self, assembly.links[k], k, self._path(assembly.links[k].record)) for k in self._links]
        self.joints = [RigidJoint(self, assembly.joints[k], k, k - joints.start) for k in joints]
        self.geoms = [
            RigidGeom(self.links[assembly.geoms[k].link - self.link_start], assembly.geoms[k], k) for k in self._geoms
        ]
        for joint in self.joints:
            joint.link.joints.append(joint)
        for shape in self.geoms:
            shape.link.geoms.append(shape)

    @property
    def n_joints(self) -> int:
        return len(self.joints)

    @cached_property
    def base_link(self) -> RigidLink:
        """The root that `get_pos` and `set_pos` refer to: the first that moves, if a file has several."""
        roots = [link for link in self.links if link.parent_idx < 0]
        moving = {self._assembly.links[link.idx].tree for link in self.links if not link.is_fixed}
        return next((root for root in roots if self._assembly.links[root.idx].tree in moving), roots[0])

    @property
    def base_link_idx(self) -> int:
        return self.base_link.idx

    @property
    def base_joint(self) -> RigidJoint:
        return self._named("joint", self.joints, self.joints[0].name if self.joints else "root_joint")

    @property
    def init_qpos(self) -> np.ndarray:
        return np.array(self._assembly.qpos[self.q_start : self.q_end])

    @property
    def is_built(self) -> bool:
        return self._batch.is_built

    def get_link(self, name: str) -> RigidLink:
        if isinstance(name, str) and name in self._model.merged:
            raise ArgumentError(
                f"Link {name!r} was merged into {self._model.merged[name]!r}. "
                f"Load the file with links_to_keep=[{name!r}], or with merge_fixed_links=False."
            )
        return self._named("link", self.links, name)

    def get_joint(self, name: str) -> RigidJoint:
        return self._named("joint", self.joints, name)

    def get_pos(self, envs_idx: Any = None, *, relative: bool = True) -> torch.Tensor:
        """([B,] 3) m: the base link's origin in the world."""
        arguments.idle_flags(relative=relative)
        return self.base_link.get_pos(envs_idx)

    def get_quat(self, envs_idx: Any = None, *, relative: bool = True) -> torch.Tensor:
        """([B,] 4), (w, x, y, z)."""
        arguments.idle_flags(relative=relative)
        return self.base_link.get_quat(envs_idx)

    def get_vel(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 3) m/s, of the base link's origin, in the world frame."""
        return self.base_link.get_vel(envs_idx)

    def get_ang(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 3) rad/s, in the world frame."""
        return self.base_link.get_ang(envs_idx)

    def set_pos(
        self,
        pos: Any,
        envs_idx: Any = None,
        *,
        zero_velocity: bool = True,
        relative: bool = True,
        skip_forward: bool = False,
    ) -> None:
        """Teleport the base link, fixed or free, to a point (m) in the world."""
        arguments.idle_flags(relative=relative, skip_forward=skip_forward)
        request = self._batch.writing(envs_idx)
        values = request.values("pos", pos, (3,))
        self._teleport(request, self._base_pose(Tree.mount_pos, slice(0, 3)), values, zero_velocity)

    def set_quat(
        self,
        quat: Any,
        envs_idx: Any = None,
        *,
        zero_velocity: bool = True,
        relative: bool = True,
        skip_forward: bool = False,
    ) -> None:
        """Turn the base link to an orientation (w, x, y, z) in the world."""
        arguments.idle_flags(relative=relative, skip_forward=skip_forward)
        request = self._batch.writing(envs_idx)
        values = request.unit_quats("quat", request.values("quat", quat, (4,)))
        self._teleport(request, self._base_pose(Tree.mount_quat, slice(3, 7)), values, zero_velocity)

    def set_link_material(self, name: str, material: ContactMaterial) -> None:
        """Give one link its own contact material, before or after `build`; also a link that was merged away."""
        if not isinstance(material, ContactMaterial):
            raise ArgumentError(f"material={brief(material)}: give a gs.materials.ContactMaterial.")
        link = self.get_link(self._model.merged.get(name, name) if isinstance(name, str) else name)
        geoms = [g.idx for g in link.geoms if name in (link.name, self._materials.link_name(g.idx))]
        if not geoms:
            raise ArgumentError(f"Link {name!r} has no collision shape to give a material to.")
        simulation = self._batch.simulation if self.is_built or self._batch.is_destroyed else None
        self._materials.of_links[self.idx, name] = material
        if simulation is not None:
            simulation.set_materials(self._materials.of_geoms())
            changed = [geom for geom in geoms if self._materials.of_geom(geom) is material]
            simulation.items(Geom.friction)[changed].write(material.friction)

    def get_contacts(
        self, with_entity: RigidEntity | None = None, exclude_self_contact: bool = False, is_padded: bool = False
    ) -> dict[str, torch.Tensor]:
        """The last step's contacts that this entity has a part in, as `scene.get_contacts` describes them.

        A batch is always padded, with or without `is_padded`.
        """
        if with_entity is not None and (
            not isinstance(with_entity, RigidEntity) or with_entity._batch is not self._batch
        ):
            raise ArgumentError(f"with_entity={brief(with_entity)}: give an entity of the same scene.")
        others = range(len(self._assembly.links)) if with_entity is None else with_entity._links
        return list_contacts(
            self._batch, self._links, others, arguments.flag("exclude_self_contact", exclude_self_contact)
        )

    def read_sensors(self, envs_idx: Any = None, ground_truth: bool = False) -> dict[Any, torch.Tensor]:
        """As `scene.read_sensors`, with this entity's columns only."""
        return self._read_sensors(envs_idx, ground_truth, self.idx)

    def plan_path(self, *args: Any, **options: Any) -> NoReturn:
        raise UnsupportedError("plan_path: motion planning is not part of this library; inverse_kinematics is.")

    def __repr__(self) -> str:
        return f"<RigidEntity {self.name!r}, idx {self.idx}, {self.n_links} links, {self.n_dofs} dofs>"

    def _base_pose(self, mount: Any, part: slice) -> Any:
        simulation, base = self._batch.simulation, self.base_link
        if is_free(self._assembly.links[base.idx].record):
            return simulation.items(Coordinate.value)[base.joints[0].qs_idx[part]]
        return simulation.items(mount)[self._assembly.links[base.idx].tree]

    def _path(self, link: Any) -> str:
        return link.path or f"/World/{self.name}" + (f"/{link.name}" if self.n_links > 1 else "")

    def _named(self, kind: str, parts: list[Part], name: str) -> Part:
        for part in parts:
            if isinstance(name, str) and part.name == name:
                return part
        names = ", ".join(part.name for part in parts) or "none"
        raise ArgumentError(f"Entity {self.name!r} has no {kind} named {brief(name)}. Its {kind}s are: {names}.")
