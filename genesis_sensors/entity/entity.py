"""An entity: one robot or object, and its parts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
import torch
from pydantic import AfterValidator

from ..common import arguments
from ..common.validation import Options, Vector3, Vector4, brief
from ..engine.collision.tables import Geom
from ..engine.tables import Coordinate, Mount, Tree, World
from ..errors import ArgumentError, UnsupportedError
from ..host.batch import Batch
from ..host.request import Request
from ..host.variants import variant_numbers
from ..jit import Column
from ..loaders.finishing import morph_pose
from ..materials import ContactMaterial, Kinematic, Rigid
from ..model.assembly import Assembly, is_free
from ..model.attachment import attached
from ..model.records import Model, Site
from ..morphs import MJCF, URDF, Mesh, Morph, normalized
from .actuators import Actuators
from .contacts import Contacts, list_contacts
from .control import Control
from .geom_materials import GeomMaterials
from .inverse_kinematics import InverseKinematics
from .mechanics import Mechanics
from .parameters import Parameters
from .parts import RigidActuator, RigidJoint, RigidLink
from .path_planning import PathPlanning
from .shapes import RigidGeom, RigidVisGeom, vertices, visual_bounds
from .terrain import TerrainHeights
from .uid import UID

Part = TypeVar("Part", RigidLink, RigidJoint)


class attach_options(Options):  # named so that its errors read as the call's
    pos: Vector3 | None = None
    quat: Annotated[Vector4, AfterValidator(normalized)] | None = None


@dataclass(frozen=True)
class Home:
    """What an entity needs of its scene."""

    batch: Batch
    assembly: Assembly
    materials: GeomMaterials
    read_sensors: Callable[..., dict[Any, torch.Tensor]]
    renumber: Callable[[RigidEntity, list[Model]], None]  # for an entity that is being attached


class RigidEntity(Control, Actuators, Parameters, Contacts, Mechanics, InverseKinematics, PathPlanning, TerrainHeights):
    """A robot or an object, made by `scene.add_entity`. Links, joints and dofs are in depth-first order; fixed joints
    are not listed. `idx`, and names that end in `_start` or `_end`, are scene-wide indices.

    `envs_idx`, `dofs_idx_local` and `links_idx_local` take an integer, a sequence, a slice or a mask; None is all. A
    setter takes one number, one row for all the environments chosen, or a row for each. A setter of n dofs or links
    also takes (B,), one number for each environment, unless B equals n.

    Where two units are given, as in "rad or m", the first is for a dof that turns and the second for one that slides. A
    command persists until the next, and its effort is clamped to the dof's force range.

    Getters of parameters, such as gains and masses, have the axis `[B,]` only if they are given `envs_idx`, or if the
    scene was built with `batch_dofs_info` or `batch_links_info`. Otherwise they give the value that all environments
    share, and raise if those differ.

    `relative` has no effect. In Genesis it chooses between a link's frame in its file and the solver's own, and here
    those are the same.
    """

    def __init__(self, name: str, morphs: list[Morph], material: Rigid | Kinematic, model: Model, home: Home) -> None:
        """Adds `model` to the scene's assembly."""
        self.name, self.morphs, self.material, self.idx = name, morphs, material, len(home.assembly.models)
        self._home, self._batch, self._assembly, self._materials = home, home.batch, home.assembly, home.materials
        self.uid = UID()
        self.surface: Any = None
        self.visualize_contact = False
        assembly = home.assembly
        assembly.add(model)
        home.materials.of_entities.append(material.surface if isinstance(material, Rigid) else None)
        self._cover(spans := assembly.spans[self.idx])
        self.link_start, self.link_end = self._links.start, self._links.stop
        self.geom_start, self.geom_end = self._geoms.start, self._geoms.stop
        self.links = [RigidLink(self, assembly.links[k], k, self._path(assembly.links[k].record)) for k in self._links]
        self.joints = [RigidJoint(self, assembly.joints[k], k, k - spans.joints.start) for k in spans.joints]
        self.actuators = [RigidActuator(self, record, k) for k, record in enumerate(model.actuators)]
        self.geoms = [
            RigidGeom(self.links[assembly.geoms[k].link - self.link_start], assembly.geoms[k].record, k)
            for k in self._geoms
        ]
        for shape in self.geoms:
            shape.link.geoms.append(shape)
        self._renumber()

    @property
    def morph(self) -> Morph:
        if len(self.morphs) > 1:
            raise ArgumentError(f"Entity {self.name!r} has {len(self.morphs)} morphs; use morphs or main_morph.")
        return self.main_morph

    @property
    def main_morph(self) -> Morph:
        return self.morphs[0]

    @property
    def is_attached(self) -> bool:
        return self._model.attachment is not None

    @property
    def n_joints(self) -> int:
        return len(self.joints)

    @property
    def vgeoms(self) -> list[RigidVisGeom]:
        return [vgeom for link in self.links for vgeom in link.vgeoms]

    @cached_property
    def base_link(self) -> RigidLink:
        """The root that `get_pos` and `set_pos` refer to: the first that moves, if a file has several."""
        roots = [link for link in self.links if link.parent_idx < self.link_start]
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
        """(n_qs,): the initial pose, as `get_qpos` gives it. For a list of morphs in a built batch, (B, n_qs)."""
        if (variants := self._model.variants) and self._batch.n_envs:
            return np.array([Assembly([v]).qpos for v in variants])[variant_numbers(len(variants), self._batch.n_envs)]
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
        """([B,] 4), (w, x, y, z): the base link's orientation in the world."""
        arguments.idle_flags(relative=relative)
        return self.base_link.get_quat(envs_idx)

    def get_vel(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 3) m/s, of the base link's origin, in the world frame."""
        return self.base_link.get_vel(envs_idx)

    def get_ang(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 3) rad/s: the base link's angular velocity, in the world frame."""
        return self.base_link.get_ang(envs_idx)

    def get_vAABB(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 2, 3) m: the lower and upper corner of a world-aligned box round its visual shapes."""
        return visual_bounds(self.vgeoms, envs_idx)

    def get_verts(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n, 3) m, in the world: the vertices of its collision shapes. A round one gives points on it."""
        return vertices(self.geoms, envs_idx)

    def set_pos(
        self,
        pos: Any,
        envs_idx: Any = None,
        *,
        zero_velocity: bool = True,
        relative: bool = True,
        skip_forward: bool = False,
    ) -> None:
        """([B,] 3) m: teleport the base link's origin, fixed or free, to a point in the world."""
        arguments.idle_flags(relative=relative, skip_forward=skip_forward)
        request = self._batch.writing(envs_idx)
        values = request.values("pos", pos, (3,))
        self._teleport(request, self._base_pose(Tree.mount_pos, slice(0, 3)), values, zero_velocity)
        self._drop_target(request, Mount.has_pos)

    def set_quat(
        self,
        quat: Any,
        envs_idx: Any = None,
        *,
        zero_velocity: bool = True,
        relative: bool = True,
        skip_forward: bool = False,
    ) -> None:
        """([B,] 4), (w, x, y, z): teleport the base link to an orientation in the world."""
        arguments.idle_flags(relative=relative, skip_forward=skip_forward)
        request = self._batch.writing(envs_idx)
        values = request.unit_quats("quat", request.values("quat", quat, (4,)))
        self._teleport(request, self._base_pose(Tree.mount_quat, slice(3, 7)), values, zero_velocity)
        self._drop_target(request, Mount.has_quat)

    def attach(
        self, parent_entity: RigidEntity, parent_link_name: str | None = None, pos: Any = None, quat: Any = None
    ) -> None:
        """Fix the base link to a link of an earlier entity, by default its last, before `build`.

        The base loses its joints, so later scene-wide dof indices shift. Both entities keep their own handles.

        Args:
            pos, quat: The mount in that link's frame: m, and (w, x, y, z). Each is the morph's unless it is given.
        """
        self._batch.require_unbuilt("attach")
        parent_link, base = self._parent_link(parent_entity, parent_link_name), self.base_link.idx_local
        placement, given = morph_pose(self.morph), attach_options(pos=pos, quat=quat)
        mount = morph_pose(Morph(pos=given.pos or placement.pos, quat=given.quat or placement.quat))
        pose = mount @ placement.inverse() @ self._model.links[base].pose
        self._home.renumber(self, attached(self._assembly, self.idx, base, parent_link.idx, pose))

    def set_link_material(self, name: str, material: ContactMaterial) -> None:
        """Give one link its own contact material, before or after `build`; also a link that was merged away."""
        if not isinstance(material, ContactMaterial):
            raise ArgumentError(f"material={brief(material)}: give a gs.materials.ContactMaterial.")
        link = self.get_link(self._model.merged.get(name, name) if isinstance(name, str) else name)
        geoms = [g.idx for g in link.geoms if name in (link.name, self._materials.link_name(g.idx))]
        if not geoms:
            raise ArgumentError(f"Link {name!r} has no collision shape to give a material to.")
        simulation = self._batch.simulation if self.is_built or self._batch.is_destroyed else None
        if simulation is not None:
            simulation.set_materials(self._materials.with_link(self.idx, name, material).surfaces())
        self._materials.of_links[self.idx, name] = material
        if simulation is not None:
            changed = [geom for geom in geoms if self._materials.of_geom(geom) is material]
            simulation.items(Geom.friction)[changed].write(material.friction)

    def get_contacts(
        self, with_entity: RigidEntity | None = None, exclude_self_contact: bool = False, is_padded: bool = False
    ) -> dict[str, torch.Tensor]:
        """The last step's contacts that involve this entity, as `scene.get_contacts` describes them.

        A batch is always padded, with or without `is_padded`.
        """
        arguments.idle_flags(is_padded=is_padded)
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
        return self._home.read_sensors(envs_idx, ground_truth, self.idx)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}, idx {self.idx}, {self.n_links} links, {self.n_dofs} dofs>"

    @property
    def _model(self) -> Model:
        return self._assembly.models[self.idx]

    def _site(self, name: str) -> Site:
        if (site := self._model.sites.get(name)) is None:
            known = f"Its sites are: {', '.join(self._model.sites)}." if self._model.sites else "Only MJCF has sites."
            raise ArgumentError(f"Entity {self.name!r} has no site {name!r}. {known}")
        if not all(site.is_at(variant.sites.get(name)) for variant in self._model.variants):
            raise ArgumentError(
                f"Site {name!r} differs between the morphs of {self.name!r}; use a link, and set_pos_offset."
            )
        return site

    def _renumber(self) -> None:
        """Follow the assembly. Handles of links and joints stay valid."""
        assembly = self._assembly
        self._cover(spans := assembly.spans[self.idx])
        self.dof_start, self.dof_end = self._dofs.start, self._dofs.stop
        self.q_start, self.q_end = self._qs.start, self._qs.stop
        for link in self.links:
            placed = assembly.links[link.idx]
            link.parent_idx, link.is_fixed, link.joints = placed.parent, placed.last_dof < 0, []
        by_name = {joint.name: joint for joint in self.joints}
        self.joints = [by_name[assembly.joints[k].record.name] for k in spans.joints]
        for joint, k in zip(self.joints, spans.joints):
            joint._number(assembly.joints[k], k, k - spans.joints.start)
            joint.link.joints.append(joint)

    def _parent_link(self, parent: Any, link_name: Any) -> RigidLink:
        if not isinstance(parent, RigidEntity) or parent._batch is not self._batch or parent.idx >= self.idx:
            raise ArgumentError(f"parent_entity={brief(parent)}: give an entity that was added to this scene earlier.")
        if self.is_attached:
            raise ArgumentError(f"Entity {self.name!r} is attached already.")
        if self._model.variants or parent._model.variants:
            raise UnsupportedError("attach: an entity with several morphs cannot be attached, nor carry another.")
        if parent._model.is_kinematic and not self._model.is_kinematic:
            raise UnsupportedError("attach: a kinematic entity cannot carry a rigid one; use link.move_to.")
        if link_name is not None:
            return parent.get_link(link_name)
        tree = self._assembly.links[parent.base_link_idx].tree  # which leaves out a file's own floor
        return next(link for link in parent.links[::-1] if self._assembly.links[link.idx].tree == tree)

    def _move_root(self, link: RigidLink, pos: Any, quat: Any, envs_idx: Any) -> None:
        request, simulation = self._batch.writing(envs_idx), self._batch.simulation
        if link.parent_idx >= 0 or link.joints:
            raise ArgumentError(
                f"move_to is for a fixed root or a mocap body; {link.name!r} has a joint or a parent. Use set_pos."
            )
        writes: dict[Column[Any], Any] = {}
        if pos is not None:
            writes |= {Mount.pos: request.values("pos", pos, (3,)), Mount.has_pos: 1}
        if quat is not None:
            writes |= {Mount.quat: request.unit_quats("quat", request.values("quat", quat, (4,))), Mount.has_quat: 1}
        if not writes:
            raise ArgumentError("move_to has no target; give pos, quat or both.")
        simulation.switch_on(World.has_scripts)
        tree = self._assembly.links[link.idx].tree
        for column, values in writes.items():
            request.write(simulation.items(column)[tree], values)

    def _drop_target(self, request: Request, flag: Column[Any]) -> None:
        """A teleport takes the place of a `move_to` that has not been stepped yet."""
        if self.base_link.is_fixed:
            request.write(self._batch.simulation.items(flag)[self._assembly.links[self.base_link_idx].tree], 0)

    def _base_pose(self, mount: Any, part: slice) -> Any:
        simulation, base = self._batch.simulation, self.base_link
        if self.is_attached:
            raise ArgumentError(f"Entity {self.name!r} is attached, so its base goes with its parent; move that.")
        if is_free(self._assembly.links[base.idx].record):
            return simulation.items(Coordinate.value)[base.joints[0].qs_idx[part]]
        return simulation.items(mount)[self._assembly.links[base.idx].tree]

    def _path(self, link: Any) -> str:
        return link.path or f"/World/{self.name}" + (f"/{link.name}" if self.n_links > 1 else "")

    def _genesis_name(self, kind: str) -> str | None:
        """What Genesis calls the link or the joint of a primitive or a mesh."""
        if self.n_links > 1 or isinstance(morph := self.main_morph, URDF | MJCF):
            return None
        stem = Path(morph.file).name.replace(".", "_") if isinstance(morph, Mesh) else type(morph).__name__.lower()
        return f"{stem}_baselink" + "_joint" * (kind == "joint")

    def _named(self, kind: str, parts: list[Part], name: str) -> Part:
        for part in parts:
            if isinstance(name, str) and part.name == name:
                return part
        if isinstance(name, str) and parts and name == self._genesis_name(kind):
            return parts[0]
        names = ", ".join(part.name for part in parts) or "none"
        raise ArgumentError(f"Entity {self.name!r} has no {kind} named {brief(name)}. Its {kind}s are: {names}.")
