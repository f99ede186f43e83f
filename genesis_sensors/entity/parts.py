"""An entity's links, joints and actuators."""

from __future__ import annotations

from enum import Enum
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from ..model.assembly import PlacedJoint, PlacedLink
from ..model.records import Actuator, JointType
from ..utils import geom
from .shapes import RigidGeom, RigidVisGeom, vertices, visual_bounds

if TYPE_CHECKING:
    from .entity import RigidEntity

link_ref_frame = Enum("link_ref_frame", "link_origin link_COM root_COM")


class RigidJoint:
    """A joint of an entity. `idx`, `dof_start` and `q_start` are scene-wide; names that end in `_local` count within
    the entity."""

    def __init__(self, entity: RigidEntity, placed: PlacedJoint, idx: int, idx_local: int) -> None:
        self.entity, self.name, self.type = entity, placed.record.name, placed.record.type
        self.n_dofs, self.n_qs = self.type.n_dofs, self.type.n_qs
        self._number(placed, idx, idx_local)

    def _number(self, placed: PlacedJoint, idx: int, idx_local: int) -> None:
        self._placed, self.idx, self.idx_local = placed, idx, idx_local
        self.dof_start, self.dof_end = placed.first_dof, placed.first_dof + self.n_dofs
        self.q_start, self.q_end = placed.first_q, placed.first_q + self.n_qs

    @property
    def link(self) -> RigidLink:
        return self.entity.links[self._placed.link - self.entity.link_start]

    @property
    def dofs_idx(self) -> list[int]:
        return list(range(self.dof_start, self.dof_end))

    @property
    def dofs_idx_local(self) -> list[int]:
        return [dof - self.entity.dof_start for dof in self.dofs_idx]

    @property
    def dof_idx_local(self) -> int | list[int]:
        """An older spelling: one integer for a hinge or a slide."""
        return self.dofs_idx_local[0] if self.n_dofs == 1 else self.dofs_idx_local

    @property
    def qs_idx(self) -> list[int]:
        return list(range(self.q_start, self.q_end))

    @property
    def qs_idx_local(self) -> list[int]:
        return [q - self.entity.q_start for q in self.qs_idx]

    @property
    def dofs_limit(self) -> np.ndarray:
        """(n_dofs, 2) rad or m: lower and upper, as the file gave them. `set_dofs_limit` does not change it."""
        return np.tile(self._placed.record.limit, (self.n_dofs, 1))

    def get_anchor_pos(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 3) m, in the world: the point that it turns about. That of a slide or a free joint moves with the
        link."""
        return geom.transform_by_trans_quat(self._vector("anchor"), *self._frame(envs_idx))

    def get_anchor_axis(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 3), in the world: the unit vector that it turns about or slides along."""
        return geom.transform_by_quat(self._vector("axis"), self._frame(envs_idx)[1])

    def _vector(self, name: str) -> torch.Tensor:
        return self.entity._tensor(getattr(self._placed.record, name))

    def _frame(self, envs_idx: Any) -> tuple[torch.Tensor, torch.Tensor]:
        """Its link's pose, with the link's later joints undone."""
        pos, quat, joints = self.link.get_pos(envs_idx), self.link.get_quat(envs_idx), self.link.joints
        for later in joints[: joints.index(self) : -1]:
            q, axis, anchor = (
                self.entity.get_qpos(later.qs_idx_local, envs_idx),
                *map(later._vector, ("axis", "anchor")),
            )
            travel = axis * (q[..., :1] - later._placed.record.reference)
            if later.type == JointType.PRISMATIC:
                pos = pos - geom.transform_by_quat(travel, quat)
                continue
            turn = q if later.type == JointType.SPHERICAL else geom.rotvec_to_quat(travel)
            pivot = geom.transform_by_trans_quat(anchor, pos, quat)
            quat = geom.transform_quat_by_quat(geom.inv_quat(turn), quat)
            pos = pivot - geom.transform_by_quat(anchor, quat)
        return pos, quat

    def __repr__(self) -> str:
        return f"<RigidJoint {self.name!r}, {self.type.name.lower()}, dofs {self.dofs_idx_local}>"


class RigidActuator:
    """An actuator of an MJCF file. `ctrl_range` and `force_range` are (lower, upper), in the units of
    `control_actuators` and `get_actuators_force`, and infinite where the file gives none."""

    def __init__(self, entity: RigidEntity, record: Actuator, idx_local: int) -> None:
        self.entity, self.name, self.idx_local, self._record = entity, record.name, idx_local, record
        self.ctrl_range, self.force_range = record.ctrl_range, record.force_range

    @property
    def dofs_idx_local(self) -> list[int]:
        """The dofs that it drives."""
        return [self.entity.get_joint(name).dofs_idx_local[axis] for name, axis, _ in self._record.terms]

    def __repr__(self) -> str:
        return f"<RigidActuator {self.name!r}, idx_local {self.idx_local}>"


class RigidLink:
    """A link of an entity. Its frame is the one in its file. `idx` and `parent_idx` are scene-wide, and `path` names it
    in a binding. `inertial_mass` (kg) is its mass as loaded; `get_mass` gives the present one."""

    def __init__(self, entity: RigidEntity, placed: PlacedLink, idx: int, path: str) -> None:
        self.entity, self.idx, self.idx_local = entity, idx, idx - entity.link_start
        self.name, self.path = placed.record.name, path
        self.parent_idx, self.is_fixed = placed.parent, placed.last_dof < 0
        self.inertial_mass = placed.record.inertial.mass
        self.joints: list[RigidJoint] = []
        self.geoms: list[RigidGeom] = []
        self.vgeoms = [RigidVisGeom(self, visual) for visual in placed.record.visuals]

    @property
    def n_dofs(self) -> int:
        return sum(joint.n_dofs for joint in self.joints)

    @property
    def dof_start(self) -> int:
        """The scene-wide index of its first dof, or -1 if it has none."""
        return self.joints[0].dof_start if self.joints else -1

    @property
    def dof_end(self) -> int:
        return self.joints[-1].dof_end if self.joints else -1

    @property
    def root_idx(self) -> int:
        """The scene-wide index of the root of its tree, which for an attached entity is its parent's."""
        assembly = self.entity._assembly
        return assembly.tree_roots[assembly.links[self.idx].tree]

    def get_pos(self, envs_idx: Any = None, *, relative: bool = True) -> torch.Tensor:
        """([B,] 3) m: the link's origin in the world."""
        return self.entity.get_links_pos(self.idx_local, envs_idx, relative=relative)[..., 0, :]

    def get_quat(self, envs_idx: Any = None, *, relative: bool = True) -> torch.Tensor:
        """([B,] 4), (w, x, y, z): the link's orientation in the world."""
        return self.entity.get_links_quat(self.idx_local, envs_idx, relative=relative)[..., 0, :]

    def get_vel(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 3) m/s, of the link's origin, in the world frame."""
        return self.entity.get_links_vel(self.idx_local, envs_idx)[..., 0, :]

    def get_ang(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 3) rad/s: the link's angular velocity, in the world frame."""
        return self.entity.get_links_ang(self.idx_local, envs_idx)[..., 0, :]

    def get_AABB(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 2, 3) m: the lower and upper corner of a world-aligned box round its collision shapes."""
        return self.entity._bounds([shape.idx for shape in self.geoms], envs_idx)

    def get_vAABB(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 2, 3) m: the lower and upper corner of a world-aligned box round its visual shapes."""
        return visual_bounds(self.vgeoms, envs_idx)

    def get_verts(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n, 3) m, in the world: the vertices of its collision shapes."""
        return vertices(self.geoms, envs_idx)

    def apply_external_wrench(self, force: Any = None, torque: Any = None, envs_idx: Any = None, **frame: Any) -> None:
        """([B,] 3) N and N m on the link, for the next step only; by default at its origin and in the world's axes.
        `pos`, `ref` and `local` are those of `entity.apply_links_external_wrench`."""
        request = self.entity._batch.reading()
        given = {"force": force, "torque": torque, "pos": frame.pop("pos", None)}
        arrays = {name: request.array(name, value) for name, value in given.items() if value is not None}
        vectors = {name: array[..., None, :] if array.ndim == 2 else array for name, array in arrays.items()}
        self.entity.apply_links_external_wrench(links_idx_local=self.idx_local, envs_idx=envs_idx, **vectors, **frame)

    def apply_external_force(self, force: Any, envs_idx: Any = None, **frame: Any) -> None:
        """([B,] 3) N: `apply_external_wrench` without a torque."""
        self.apply_external_wrench(force, None, envs_idx, **frame)

    def apply_external_torque(self, torque: Any, envs_idx: Any = None, **frame: Any) -> None:
        """([B,] 3) N m: `apply_external_wrench` without a force."""
        self.apply_external_wrench(None, torque, envs_idx, **frame)

    def get_mass(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,]) kg, as `entity.get_links_mass` gives it."""
        return self.entity.get_links_mass(self.idx_local, envs_idx)[..., 0]

    def set_mass(self, mass: Any, envs_idx: Any = None) -> None:
        """kg: one number, or one for each environment. The inertia is scaled with it."""
        self.entity._rescale_links(mass, self.idx_local, envs_idx)

    def set_friction(self, friction: Any, envs_idx: Any = None) -> None:
        """The Coulomb coefficient of this link's geoms, as in `entity.set_friction`."""
        self.entity.set_friction(friction, envs_idx, links_idx_local=self.idx_local)

    def move_to(self, pos: Any = None, quat: Any = None, envs_idx: Any = None) -> None:
        """Move a fixed root, or an MJCF mocap body, so that it arrives at the end of the next step.

        It moves at the velocity that this needs, so it pushes and carries what it touches, and no force can stop it.
        Without a new call, it stands still in the following step.

        Args:
            pos: ([B,] 3) m, in the world. None keeps the position.
            quat: ([B,] 4), (w, x, y, z), reached the shorter way round. None keeps the orientation.
        """
        self.entity._move_root(self, pos, quat, envs_idx)

    def __repr__(self) -> str:
        return f"<RigidLink {self.name!r}, idx_local {self.idx_local}>"
