"""All of a scene's entities under one numbering: links, joints, dofs, coordinates and geoms, in the order added."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .records import Coupling, Geom, Joint, JointType, Link, Model


@dataclass(frozen=True)
class PlacedLink:
    """`body` numbers the links that are welded together, and `tree` the links under one root."""

    record: Link
    entity: int
    parent: int
    tree: int
    body: int
    last_dof: int  # the nearest dof that moves it, or -1


@dataclass(frozen=True)
class PlacedJoint:
    record: Joint
    link: int
    first_dof: int
    first_q: int


@dataclass(frozen=True)
class PlacedDof:
    joint: PlacedJoint
    axis: int  # its place among the joint's dofs
    chain: tuple[int, ...]  # itself, then the dofs above it

    @property
    def ball_axis(self) -> int:
        """Its axis of a ball or of a free joint's rotation; otherwise -1."""
        return {JointType.SPHERICAL: self.axis, JointType.FREE: max(self.axis - 3, -1)}.get(self.joint.record.type, -1)

    @property
    def coordinate(self) -> int:
        """Its entry of qpos, or the first entry of its quaternion."""
        return self.joint.first_q + self.axis - max(self.ball_axis, 0)


@dataclass(frozen=True)
class PlacedGeom:
    record: Geom
    link: int


@dataclass(frozen=True)
class PlacedCoupling:
    record: Coupling
    joints: list[PlacedJoint]


class Assembly:
    def __init__(self, models: Sequence[Model] = ()) -> None:
        self.models: list[Model] = []
        self.links: list[PlacedLink] = []
        self.joints: list[PlacedJoint] = []
        self.dofs: list[PlacedDof] = []
        self.geoms: list[PlacedGeom] = []
        self.couplings: list[PlacedCoupling] = []
        self.excludes: list[tuple[int, int]] = []
        self.tree_roots: list[int] = []
        self.body_roots: list[int] = []
        self.qpos: list[float] = []  # where it all starts
        for model in models:
            self.add(model)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The numbers of links, joints, dofs, coordinates, geoms and trees."""
        return len(self.links), len(self.joints), len(self.dofs), len(self.qpos), len(self.geoms), len(self.tree_roots)

    def add(self, model: Model) -> None:
        first_link, first_joint = len(self.links), len(self.joints)
        for link in model.links:
            self._add_link(link, link.parent + first_link if link.parent >= 0 else -1)
        joints = {joint.record.name: joint for joint in self.joints[first_joint:]}
        self.couplings += [PlacedCoupling(c, [joints[name] for name, _ in c.terms]) for c in model.couplings]
        self.excludes += [(a + first_link, b + first_link) for a, b in model.excludes]
        self.models.append(model)

    def chain(self, link: int) -> tuple[int, ...]:
        """The dofs that move a link, nearest first."""
        last_dof = self.links[link].last_dof
        return self.dofs[last_dof].chain if last_dof >= 0 else ()

    def _add_link(self, link: Link, parent: int) -> None:
        index = len(self.links)
        chain = self.chain(parent) if parent >= 0 else ()
        for joint in link.joints:
            placed = PlacedJoint(joint, index, len(self.dofs), len(self.qpos))
            self.joints.append(placed)
            self.qpos += _initial_coordinates(joint, link)
            for axis in range(joint.type.n_dofs):
                chain = (len(self.dofs), *chain)
                self.dofs.append(PlacedDof(placed, axis, chain))
        if parent < 0:
            self.tree_roots.append(index)
        if parent < 0 or link.joints:
            self.body_roots.append(index)
        body = len(self.body_roots) - 1 if self.body_roots[-1] == index else self.links[parent].body
        last_dof = chain[0] if chain else -1
        self.links.append(PlacedLink(link, len(self.models), parent, len(self.tree_roots) - 1, body, last_dof))
        self.geoms += [PlacedGeom(geom, index) for geom in link.geoms]


def is_free(link: Link) -> bool:
    return any(joint.type == JointType.FREE for joint in link.joints)


def _initial_coordinates(joint: Joint, link: Link) -> list[float]:
    if joint.type == JointType.FREE:
        return np.concatenate([link.pose.pos, link.pose.quat]).tolist()
    return (
        [1.0, 0.0, 0.0, 0.0]
        if joint.type == JointType.SPHERICAL
        else [joint.reference if joint.start is None else joint.start]
    )
