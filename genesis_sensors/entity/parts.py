"""An entity's links, joints and geoms."""

from __future__ import annotations

from enum import Enum
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from ..model.assembly import PlacedGeom, PlacedJoint, PlacedLink
from ..model.records import Actuator

if TYPE_CHECKING:
    from .entity import RigidEntity

link_ref_frame = Enum("link_ref_frame", "link_origin link_COM")


class RigidJoint:
    """`idx`, `dof_start` and `q_start` are scene-wide; names that end in `_local` count within the entity."""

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
        """(n_dofs, 2), as the file gave them."""
        return np.tile(self._placed.record.limit, (self.n_dofs, 1))

    def __repr__(self) -> str:
        return f"<RigidJoint {self.name!r}, {self.type.name.lower()}, dofs {self.dofs_idx_local}>"


class RigidActuator:
    """An actuator of an MJCF file. Its ranges are (lower, upper), and infinite where the file gives none."""

    def __init__(self, entity: RigidEntity, record: Actuator, idx_local: int) -> None:
        self.entity, self.name, self.idx_local, self._record = entity, record.name, idx_local, record
        self.ctrl_range, self.force_range = record.ctrl_range, record.force_range

    @property
    def dofs_idx_local(self) -> list[int]:
        """The dofs that it drives."""
        return [self.entity.get_joint(name).dofs_idx_local[axis] for name, axis, _ in self._record.terms]

    def __repr__(self) -> str:
        return f"<RigidActuator {self.name!r}, idx_local {self.idx_local}>"


class RigidGeom:
    """A collision shape. `idx` is the scene-wide number that `get_contacts` gives.

    A `Terrain`'s `metadata["height_field"]` is (nx, ny), in units of its `vertical_scale` and without its border.
    It is read-only."""

    def __init__(self, link: RigidLink, placed: PlacedGeom, idx: int) -> None:
        self.link, self.entity, self.idx = link, link.entity, idx
        self.name, self.type = placed.record.name, placed.record.shape.type
        self.metadata = dict(placed.record.metadata)


class RigidLink:
    """A link's frame is the one in its file. `idx` and `parent_idx` are scene-wide; `path` names it in a binding."""

    def __init__(self, entity: RigidEntity, placed: PlacedLink, idx: int, path: str) -> None:
        self.entity, self.idx, self.idx_local = entity, idx, idx - entity.link_start
        self.name, self.path = placed.record.name, path
        self.parent_idx, self.is_fixed = placed.parent, placed.last_dof < 0
        self.inertial_mass = placed.record.inertial.mass
        self.joints: list[RigidJoint] = []
        self.geoms: list[RigidGeom] = []

    @property
    def n_dofs(self) -> int:
        return sum(joint.n_dofs for joint in self.joints)

    def get_pos(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 3) m: the link's origin in the world."""
        return self.entity.get_links_pos(self.idx_local, envs_idx)[..., 0, :]

    def get_quat(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 4), (w, x, y, z)."""
        return self.entity.get_links_quat(self.idx_local, envs_idx)[..., 0, :]

    def get_vel(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 3) m/s, of the link's origin, in the world frame."""
        return self.entity.get_links_vel(self.idx_local, envs_idx)[..., 0, :]

    def get_ang(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 3) rad/s, in the world frame."""
        return self.entity.get_links_ang(self.idx_local, envs_idx)[..., 0, :]

    def get_AABB(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 2, 3) m: the lower and upper corner of a world-aligned box round its collision shapes."""
        return self.entity._bounds([geom.idx for geom in self.geoms], envs_idx)

    def get_mass(self, envs_idx: Any = None) -> torch.Tensor:
        """kg."""
        return self.entity.get_links_mass(self.idx_local, envs_idx)[..., 0]

    def set_mass(self, mass: Any, envs_idx: Any = None) -> None:
        """In kg; the inertia is scaled with it."""
        self.entity._rescale_links(mass, self.idx_local, envs_idx)

    def set_friction(self, friction: Any, envs_idx: Any = None) -> None:
        self.entity.set_friction(friction, envs_idx, links_idx_local=self.idx_local)

    def move_to(self, pos: Any = None, quat: Any = None, envs_idx: Any = None) -> None:
        """Move a fixed root, or an MJCF mocap body, so that it arrives at the end of the next step.

        It goes at the speed that this takes, so it pushes and carries what it touches, and nothing can stop it. It
        stands still in a step before which there was no call.

        Args:
            pos: ([B,] 3) m, in the world. None stays.
            quat: ([B,] 4), (w, x, y, z), reached the shorter way round. None stays.
        """
        self.entity._move_root(self, pos, quat, envs_idx)

    def __repr__(self) -> str:
        return f"<RigidLink {self.name!r}, idx_local {self.idx_local}>"
