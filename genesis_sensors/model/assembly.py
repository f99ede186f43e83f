"""All of a scene's entities under one numbering: links, joints, dofs, coordinates and geoms, in the order added."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..materials import ContactMaterial
from .records import Actuator, Coupling, Geom, Joint, JointType, Link, Loop, Model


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


@dataclass(frozen=True)
class PlacedLoop:
    record: Loop
    links: tuple[int, int]  # -1 is the world


@dataclass(frozen=True)
class PlacedActuator:
    record: Actuator
    dofs: list[int]


class Spans(NamedTuple):
    """The ranges of scene-wide indices that belong to one entity. An attached entity shares its parent's tree."""

    links: range
    joints: range
    dofs: range
    qs: range
    geoms: range
    actuators: range
    trees: range


class Assembly:
    """The records of all entities, each kind in one list. A record's place there is its scene-wide index."""

    def __init__(self, models: Sequence[Model] = ()) -> None:
        self.pair_rules: dict[frozenset[int], ContactMaterial | None] = {}  # by two links; None keeps them apart
        self.renumber(models)

    def renumber(self, models: Sequence[Model]) -> None:
        """Start again from these models."""
        self.models: list[Model] = []
        self.spans: list[Spans] = []
        self.loops: list[PlacedLoop] = []
        self.actuators: list[PlacedActuator] = []
        self.touching: list[tuple[int, int]] = []
        self.links: list[PlacedLink] = []
        self.joints: list[PlacedJoint] = []
        self.dofs: list[PlacedDof] = []
        self.geoms: list[PlacedGeom] = []
        self.couplings: list[PlacedCoupling] = []
        self.excludes: list[tuple[int, int]] = []
        self.tree_roots: list[int] = []
        self.body_roots: list[int] = []
        self.qpos: list[float] = []  # the initial coordinates
        for model in models:
            self.add(model)

    @property
    def whole(self) -> Spans:
        """The ranges of all records of all entities."""
        lists = self.links, self.joints, self.dofs, self.qpos, self.geoms, self.actuators, self.tree_roots
        return Spans(*(range(len(records)) for records in lists))

    def add(self, model: Model) -> None:
        """Number one more entity's records, after those that are there."""
        before, first_link = self.whole, len(self.links)
        root, holder = model.attachment or (-1, -1)
        for index, link in enumerate(model.links):
            self._add_link(link, link.parent + first_link if link.parent >= 0 else holder if index == root else -1)
        joints = {joint.record.name: joint for joint in self.joints[len(before.joints) :]}
        self.couplings += [PlacedCoupling(c, [joints[name] for name, _ in c.terms]) for c in model.couplings]
        for actuator in model.actuators:
            self.actuators.append(PlacedActuator(actuator, [joints[j].first_dof + k for j, k, _ in actuator.terms]))
        for loop in model.loops:
            a, b = (link + first_link if link >= 0 else -1 for link in loop.links)
            self.loops.append(PlacedLoop(loop, (a, b)))
        self.excludes += [(a + first_link, b + first_link) for a, b in model.excludes]
        self.touching += [(a + first_link, b + first_link) for a, b in model.touching]
        self.models.append(model)
        trees = [link.tree for link in self.links[first_link:]]
        spans = Spans(*(range(old.stop, new.stop) for old, new in zip(before, self.whole)))
        self.spans.append(spans._replace(trees=range(min(trees), max(trees) + 1)))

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
        tree = self.links[parent].tree if parent >= 0 else len(self.tree_roots) - 1
        self.links.append(PlacedLink(link, len(self.models), parent, tree, body, last_dof))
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
