"""Forward kinematics and Jacobians of a few links, for many trial poses at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..common.arrays import cross
from ..model.assembly import Assembly, PlacedJoint
from ..model.filters import Ints
from ..model.pose import Array
from ..model.records import JointType
from .joint_space import JointSpace
from .rotations import norm, transforms


@dataclass(frozen=True)
class _Element:
    """A hinge, a slide or a ball. A free joint is three slides and a ball."""

    type: JointType
    dof: int  # its first
    anchor: Array
    axes: Array  # (dofs, 3)
    reference: float = 0.0


class Chains:
    """The joints from some links up to their roots. The frames are the trees' mounts, then the elements'."""

    def __init__(self, assembly: Assembly, space: JointSpace, links: Sequence[int]) -> None:
        self._assembly, self._space = assembly, space
        self.trees = sorted({assembly.links[link].tree for link in links})
        self._elements: list[_Element] = []
        self._parents: list[int] = []
        self._offsets: list[Array] = []  # (variants, 4, 4), from the parent's frame
        self._located: dict[int, tuple[int, Array]] = {}
        self._n_variants = len(assembly.models[assembly.links[links[0]].entity].variants) or 1
        self._lengths = [0.0] * len(self.trees)  # from the first joint to each frame, link by link
        self._last_frames, self._link_offsets = (np.array(part) for part in zip(*map(self._locate, links)))
        self._rests = np.array(self._offsets).reshape(-1, self._n_variants, 4, 4)
        self.length = max(map(self._length, self._last_frames, self._link_offsets))
        self._tabulate()
        chains = [np.array(assembly.chain(link), int) - space.dofs.start for link in links]
        self._moves_link = np.array([np.isin(self._dofs, chain) for chain in chains])[:, None, :, None]

    def frames(self, qpos: Array, mounts: Array, variants: Ints) -> Array:
        """Every frame's pose (frames, rows, 4, 4) in the world. `mounts` is (trees, rows, 4, 4)."""
        amounts = (qpos[:, self._coordinates] - self._references).T[..., None, None].copy()
        sines = np.where(self._is_hinge, np.sin(amounts), amounts)
        motions = np.eye(4) + self._twists * sines + self._twists_squared * (1 - np.cos(amounts))  # Rodrigues
        for k in self._balls:
            anchor, first = self._elements[k].anchor, self._coordinates[k]
            motions[k] = transforms(anchor, qpos[:, first : first + 4]) @ _shift(-anchor)
        frames = np.concatenate([mounts, self._of_variants(self._rests, variants) @ motions])
        for k, parent in enumerate(self._parents, len(mounts)):
            frames[k] = frames[parent] @ frames[k]
        return frames

    def link_poses(self, frames: Array, variants: Ints) -> Array:
        """The links' poses (links, rows, 4, 4) in the world."""
        return frames[self._last_frames] @ self._of_variants(self._link_offsets, variants)

    def jacobians(self, frames: Array, points: Array) -> Array:
        """(links, rows, 6, dofs) of the links' `points` (links, rows, 3): linear, then angular, in the world."""
        lines = (frames[self._dof_frames] @ self._dof_lines)[..., :3, :].swapaxes(0, 1)
        spins, slides, anchors = lines[..., 0], lines[..., 1], lines[..., 2]
        columns = np.empty((*points.shape[:2], len(self._dofs), 6))
        columns[..., :3], columns[..., 3:] = slides + cross(spins, points[:, :, None] - anchors), spins
        jacobians = np.zeros((*points.shape[:2], 6, len(self._space.dofs)))
        jacobians[..., self._dofs] = (columns * self._moves_link).swapaxes(2, 3)
        return jacobians

    def _length(self, frame: int, offset: Array) -> float:
        return self._lengths[frame] + float(norm(offset[0, :3, 3])) if frame >= len(self.trees) else 0.0

    def _of_variants(self, table: Array, variants: Ints) -> Array:
        return table if self._n_variants == 1 else table.take(variants, 1)

    def _locate(self, index: int) -> tuple[int, Array]:
        """The last frame above a link, and the link's pose in it. Its elements are added on the way."""
        if index in self._located:
            return self._located[index]
        assembly, no_offset = self._assembly, np.tile(np.eye(4), (self._n_variants, 1, 1))
        link = assembly.links[index]
        spans, frame, offset = assembly.spans[link.entity], self.trees.index(link.tree), no_offset
        if link.parent >= 0:
            frame, offset = self._locate(link.parent)
            records = [variant.links[index - spans.links.start] for variant in assembly.models[link.entity].variants]
            offset = offset @ np.array([transforms(r.pose.pos, r.pose.quat) for r in records or [link.record]])
        for joint in (assembly.joints[k] for k in spans.joints if assembly.joints[k].link == index):
            for element in _elements_of(joint, joint.first_dof - self._space.dofs.start):
                self._elements.append(element)
                self._parents.append(frame)
                self._offsets.append(offset)
                self._lengths.append(self._length(frame, offset))
                frame, offset = len(self._lengths) - 1, no_offset
        self._located[index] = frame, offset
        return frame, offset

    def _tabulate(self) -> None:
        elements = self._elements
        self._coordinates = self._space.coordinates[[element.dof for element in elements]]
        self._references = np.array([element.reference for element in elements])
        self._is_hinge = np.array([element.type == JointType.REVOLUTE for element in elements]).reshape(-1, 1, 1, 1)
        self._balls = [k for k, element in enumerate(elements) if element.type == JointType.SPHERICAL]
        self._twists = np.array(list(map(_twist, elements))).reshape(-1, 1, 4, 4)
        self._twists_squared = self._twists @ self._twists
        dofs = [(k, element, n) for k, element in enumerate(elements) for n in range(len(element.axes))]
        self._dofs = np.array([element.dof + n for _, element, n in dofs], int)
        self._dof_frames = np.array([len(self.trees) + k for k, _, _ in dofs], int)
        self._dof_lines = np.zeros((len(dofs), 1, 4, 3))  # columns: the axis of a turn, that of a slide, and the anchor
        for (line,), (_, element, n) in zip(self._dof_lines, dofs):
            line[:3, int(element.type == JointType.PRISMATIC)], line[:, 2] = element.axes[n], (*element.anchor, 1)


def _elements_of(joint: PlacedJoint, dof: int) -> list[_Element]:
    record, axes = joint.record, np.eye(3)
    if record.type == JointType.FREE:
        slides = [_Element(JointType.PRISMATIC, dof + k, np.zeros(3), axes[k : k + 1]) for k in range(3)]
        return [*slides, _Element(JointType.SPHERICAL, dof + 3, np.zeros(3), axes)]
    axes = axes if record.type == JointType.SPHERICAL else record.axis[None]
    return [_Element(record.type, dof, record.anchor, axes, record.reference)]


def _twist(element: _Element) -> Array:
    """The matrix whose exponential moves a hinge or a slide."""
    twist, (x, y, z) = np.zeros((4, 4)), element.axes[0]
    if element.type == JointType.PRISMATIC:
        twist[:3, 3] = x, y, z
    else:
        twist[:3, :3] = (0, -z, y), (z, 0, -x), (-y, x, 0)
        twist[:3, 3] = -twist[:3, :3] @ element.anchor
    return twist


def _shift(offset: Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix
