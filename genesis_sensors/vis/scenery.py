"""What there is to draw, as plain arrays: the parts that never change, and the frames that pose them."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..model import meshes
from ..model.meshes import Mesh, unit
from ..model.pose import quat_to_matrix
from .marks import Kind, Marks, Rgba

# Terrain and planes are chequered. A plane is the endless one that its single triangle lies in.
PartKind = Literal["body", "terrain", "plane"]

SQUARE = 0.25, 0.25  # m
_HEAD_RADIUS, _HEAD_LENGTH = 2.4, 5.5  # of an arrow, in radii of its shaft


@dataclass(frozen=True, eq=False)
class Part:
    """A link's triangles of one colour, in the link's frame. `square` (m along x and y) is the ground's tile size."""

    name: str
    link: int
    kind: PartKind
    color: Rgba
    mesh: Mesh
    square: tuple[float, float] = SQUARE


@dataclass(frozen=True, eq=False)
class Frame:
    """One moment. `poses` is (environments, links, 7): each link's position as drawn, then its quaternion."""

    time: float
    envs: NDArray[Any]
    poses: NDArray[Any]
    marks: Marks

    def only(self, envs: Any) -> "Frame":
        is_chosen, marks = np.isin(self.envs, envs), self.marks[np.isin(self.marks["env"], np.append(envs, -1))]
        return replace(self, envs=self.envs[is_chosen], poses=self.poses[is_chosen], marks=marks)


@dataclass(frozen=True, eq=False)
class Instances:
    """A mesh, drawn n times: stretched by `scales` (n, 3), turned by `quats` (n, 4), moved to `positions` (n, 3)."""

    mesh: Mesh
    positions: NDArray[Any]
    quats: NDArray[Any]
    scales: NDArray[Any]
    colors: NDArray[Any]
    kind: PartKind | Literal["mark"] = "mark"
    link: int = -1
    square: tuple[float, float] = SQUARE

    def vertices(self) -> NDArray[Any]:
        """(n, vertices, 3), in the world."""
        return self.mesh.vertices @ (self._turns() * self.scales[..., None]).astype("f4") + self.positions[:, None]

    def normals(self) -> NDArray[Any]:
        """(n, vertices, 3), in the world; not of unit length."""
        squeeze = unit(1 / np.maximum(self.scales, 1e-9))
        return self.mesh.normals @ (self._turns() * squeeze[..., None]).astype("f4")

    def _turns(self) -> NDArray[Any]:
        return quat_to_matrix(self.quats).swapaxes(1, 2)


def instances_of_part(part: Part, frame: Frame) -> Instances:
    """One for each environment, except that ground which environments share is drawn once."""
    poses = frame.poses[:, part.link]
    if part.kind == "plane":
        normals = quat_to_matrix(poses[:, 3:]) @ part.mesh.normals[0]
        planes = np.column_stack([normals, (normals * poses[:, :3]).sum(axis=1)])
        poses = poses[np.unique(planes.round(4), axis=0, return_index=True)[1]]
    elif part.kind == "terrain":
        poses = np.unique(poses, axis=0)
    scales, colors = np.ones((len(poses), 3)), np.tile(part.color, (len(poses), 1))
    return Instances(part.mesh, poses[:, :3], poses[:, 3:], scales, colors, part.kind, part.link, part.square)


def instances_of_marks(marks: Marks) -> dict[str, Instances]:
    """An arrow's tip is at the end of its vector: a short one gets thinner, never longer."""
    balls, boxes = (marks[marks["kind"] == kind] for kind in (Kind.SPHERE, Kind.BOX))
    straight, halves = marks[marks["kind"] <= Kind.LINE], boxes["vector"] / 2
    is_arrow, vectors = straight["kind"] == Kind.ARROW, straight["vector"].astype(float)
    lengths, directions = np.linalg.norm(vectors, axis=1), unit(vectors)
    radii = np.where(is_arrow, np.minimum(straight["radius"], lengths / (2 * _HEAD_LENGTH)), straight["radius"])
    heads = is_arrow * radii * _HEAD_LENGTH
    necks = (straight["start"] + directions * (lengths - heads)[:, None]).astype("f4")
    quats, colors = turn_z_to(directions), straight["color"]
    head_scales = np.column_stack([radii * _HEAD_RADIUS, radii * _HEAD_RADIUS, heads])
    unturned, ball_scales = np.tile([1.0, 0, 0, 0], (len(marks), 1)), np.repeat(balls["radius"][:, None], 3, axis=1)
    return {
        "spheres": Instances(meshes.ball(), balls["start"], unturned[: len(balls)], ball_scales, balls["color"]),
        "boxes": Instances(meshes.cube(), boxes["start"] + halves, unturned[: len(boxes)], abs(halves), boxes["color"]),
        "lines": Instances(meshes.rod(), straight["start"], quats, np.c_[radii, radii, lengths - heads], colors),
        "heads": Instances(meshes.cone(), *(values[is_arrow] for values in (necks, quats, head_scales, colors))),
    }


def turn_z_to(directions: NDArray[Any]) -> NDArray[Any]:
    """Quaternions (n, 4) that turn the z axis to unit vectors (n, 3)."""
    x, y, z = directions.T
    return unit(np.where((z > 1e-9 - 1)[:, None], np.column_stack([1 + z, -y, x, 0 * z]), [0.0, 1, 0, 0]))
