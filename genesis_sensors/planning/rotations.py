"""Rotations of many rows at once, in NumPy. `utils.geom` checks its arguments, which is too slow for a search."""

import numpy as np

from ..common.arrays import cross
from ..model.pose import Array, quat_to_matrix

_HALF_TURN = 1e-6  # a sine under which a turn of about pi no longer shows its axis


def dot(a: Array, b: Array) -> Array:
    """Over the last axis, in an order that depends neither on the number of rows nor on their layout."""
    return np.ascontiguousarray(a * b).sum(-1)


def norm(vectors: Array) -> Array:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Array) -> Array:
    """Unit vectors along the last axis. Zero stays zero."""
    return vectors / np.maximum(norm(vectors), 1e-300)[..., None]


def transforms(pos: Array, quat: Array) -> Array:
    """Homogeneous transforms (..., 4, 4) from positions (..., 3) and quaternions (..., 4) of any length."""
    matrices = np.zeros((*quat.shape[:-1], 4, 4))
    matrices[..., :3, :3], matrices[..., :3, 3], matrices[..., 3, 3] = quat_to_matrix(unit(quat)), pos, 1
    return matrices


def turned(quat: Array, turn: Array) -> Array:
    """Quaternions (..., 4), each rotated by a rotation vector (..., 3) in its own axes."""
    half = norm(turn)[..., None] / 2
    w, v, own_w, own_v = np.cos(half), unit(turn) * np.sin(half), quat[..., :1], quat[..., 1:]
    return unit(np.concatenate([own_w * w - dot(own_v, v)[..., None], own_w * v + w * own_v + cross(own_v, v)], -1))


def rotation_vector(matrices: Array) -> Array:
    """The rotation vectors (..., 3) of matrices (..., 3, 3), with angles from 0 to pi."""
    axis = (matrices[..., (2, 0, 1), (1, 2, 0)] - matrices[..., (1, 2, 0), (2, 0, 1)]) / 2
    sine, cosine = norm(axis), (matrices[..., 0, 0] + matrices[..., 1, 1] + matrices[..., 2, 2] - 1) / 2
    if (is_flipped := (sine < _HALF_TURN) & (cosine < 0)).any():
        outer = matrices[is_flipped] + np.eye(3)  # twice the axis times its transpose
        axis[is_flipped] = outer[np.arange(len(outer)), outer.diagonal(0, 1, 2).argmax(1)]
    return unit(axis) * np.arctan2(sine, cosine)[..., None]


def turn_between(start: Array, end: Array) -> Array:
    """The least rotation vector that takes one unit vector to another."""
    across = cross(start, end + 1e-9 * np.array([0.6, 0.64, 0.48]))  # opposed vectors must turn some way
    return unit(across) * np.arctan2(norm(across), dot(start, end))[..., None]
