"""Rigid transforms on the host. Quaternions are (w, x, y, z)."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]


def quat_product(a: Array, b: Array) -> Array:
    """The Hamilton product a b: the rotation `b`, followed by `a`."""
    return np.array([a[0] * b[0] - a[1:] @ b[1:], *(a[0] * b[1:] + b[0] * a[1:] + np.cross(a[1:], b[1:]))])


def quat_to_matrix(quat: ArrayLike) -> Array:
    """Rotation matrices (..., 3, 3) of unit quaternions (..., 4)."""
    w, x, y, z = np.moveaxis(np.asarray(quat, dtype=float), -1, 0)
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
        [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
        [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
    ]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def matrix_to_quat(matrix: ArrayLike) -> Array:
    """The unit quaternion (4,) of one rotation matrix, with w >= 0."""
    m = np.asarray(matrix, dtype=float)
    outer = np.empty((4, 4))  # 4 q q'; its row with the largest diagonal is the best conditioned
    outer[0, 0] = 1 + np.trace(m)
    outer[0, 1:] = outer[1:, 0] = m[2, 1] - m[1, 2], m[0, 2] - m[2, 0], m[1, 0] - m[0, 1]
    outer[1:, 1:] = m + m.T + (1 - np.trace(m)) * np.eye(3)
    row = outer[np.argmax(np.diag(outer))]
    return row / np.copysign(np.linalg.norm(row), row[0])


def axis_angle_to_quat(axis: ArrayLike, angle: float) -> Array:
    """A right-handed rotation by `angle` (rad) about a unit axis."""
    return np.array([np.cos(angle / 2), *(np.sin(angle / 2) * np.asarray(axis, dtype=float))])


def rpy_to_quat(rpy: ArrayLike) -> Array:
    """Turn about the fixed x, then y, then z axis, in radians."""
    roll, pitch, yaw = map(axis_angle_to_quat, np.eye(3), np.asarray(rpy, dtype=float))
    return quat_product(yaw, quat_product(pitch, roll))


@dataclass(frozen=True, eq=False)
class Pose:
    """A frame in its parent's coordinates. `a @ b` is frame b, given in a, in a's parent."""

    pos: Array = field(default_factory=lambda: np.zeros(3))
    quat: Array = field(default_factory=lambda: np.array([1.0, 0.0, 0.0, 0.0]))

    @property
    def rotation(self) -> Array:
        return quat_to_matrix(self.quat)

    def apply(self, points: ArrayLike) -> Array:
        """Points (..., 3) of this frame, in its parent's coordinates."""
        return np.asarray(points) @ self.rotation.T + self.pos

    def inverse(self) -> "Pose":
        return Pose(-self.rotation.T @ self.pos, self.quat * [1, -1, -1, -1])

    def __matmul__(self, other: "Pose") -> "Pose":
        return Pose(self.apply(other.pos), quat_product(self.quat, other.quat))
