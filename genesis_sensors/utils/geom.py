"""Rotations, under Genesis's names. Quaternions are (w, x, y, z), and any leading axes broadcast.

Torch tensors give a tensor; NumPy arrays and lists give an array.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..common.arguments import as_array, numbers
from ..common.arrays import upload
from ..errors import ArgumentError

__all__ = [
    "R_to_quat",
    "axis_angle_to_quat",
    "euler_to_R",
    "euler_to_quat",
    "generate_grid_points_on_plane",
    "identity_quat",
    "inv_quat",
    "inv_transform_by_quat",
    "inv_transform_by_trans_quat",
    "normalize",
    "quat_to_R",
    "quat_to_rotvec",
    "quat_to_xyz",
    "rotvec_to_quat",
    "trans_quat_to_T",
    "transform_by_quat",
    "transform_by_trans_quat",
    "transform_quat_by_quat",
    "xyz_to_quat",
]


def _arrays(**last_axes: int | None) -> Callable[[Callable[..., Tensor]], Callable[..., Any]]:
    """Check the length of each leading argument's last axis, and let it be a tensor, an array or a list."""

    def decorate(function: Callable[..., Tensor]) -> Callable[..., Any]:
        @functools.wraps(function)
        def checked(*args: Any, **options: Any) -> Any:
            given = dict(zip(last_axes, args)) | {name: options.pop(name) for name in last_axes if name in options}
            like = next((value for value in given.values() if isinstance(value, Tensor)), None)
            tensors = [_tensor(name, given.get(name), length, like) for name, length in last_axes.items()]
            try:
                result = function(*tensors, *args[len(last_axes) :], **options)
            except RuntimeError:
                shapes = ", ".join(f"{name} {tuple(tensor.shape)}" for name, tensor in zip(last_axes, tensors))
                raise ArgumentError(f"{function.__name__}: these shapes do not fit together: {shapes}.") from None
            return result.numpy() if like is None else result

        return checked

    return decorate


def _tensor(name: str, value: Any, length: int | None, like: Tensor | None) -> Tensor:
    device = torch.device("cpu") if like is None else like.device
    tensor = value if isinstance(value, Tensor) else upload(as_array(name, value), device)
    if length is not None and tensor.shape[-1:] != (length,):
        raise ArgumentError(f"{name} has shape {tuple(tensor.shape)}; give (..., {length}).")
    if like is None:
        return tensor.double()
    return tensor.to(like.device, like.dtype if like.is_floating_point() else torch.get_default_dtype())


def _eye(size: int, like: Tensor) -> Tensor:
    return torch.eye(size, dtype=like.dtype, device=like.device)


def _cross(a: Tensor, b: Tensor) -> Tensor:
    return torch.linalg.cross(*torch.broadcast_tensors(a, b))


def identity_quat() -> np.ndarray:
    return np.array([1.0, 0.0, 0.0, 0.0])


@_arrays(x=None)
def normalize(x: Tensor, eps: float = 1e-12) -> Tensor:
    return x / x.norm(dim=-1, keepdim=True).clamp(min=eps)


@_arrays(quat=4)
def inv_quat(quat: Tensor) -> Tensor:
    return torch.cat([quat[..., :1], -quat[..., 1:]], -1)


@_arrays(v=4, u=4)
def transform_quat_by_quat(v: Tensor, u: Tensor) -> Tensor:
    """The product u v: the turn v, and then the turn u."""
    w = u[..., :1] * v[..., :1] - (u[..., 1:] * v[..., 1:]).sum(-1, keepdim=True)
    return torch.cat([w, u[..., :1] * v[..., 1:] + v[..., :1] * u[..., 1:] + _cross(u[..., 1:], v[..., 1:])], -1)


@_arrays(v=3, quat=4)
def transform_by_quat(v: Tensor, quat: Tensor) -> Tensor:
    twice = 2 * _cross(quat[..., 1:], v)
    return v + quat[..., :1] * twice + _cross(quat[..., 1:], twice)


@_arrays(pos=3, quat=4)
def inv_transform_by_quat(pos: Tensor, quat: Tensor) -> Tensor:
    return transform_by_quat(pos, inv_quat(quat))


@_arrays(pos=3, trans=3, quat=4)
def transform_by_trans_quat(pos: Tensor, trans: Tensor, quat: Tensor) -> Tensor:
    return transform_by_quat(pos, quat) + trans


@_arrays(pos=3, trans=3, quat=4)
def inv_transform_by_trans_quat(pos: Tensor, trans: Tensor, quat: Tensor) -> Tensor:
    return inv_transform_by_quat(pos - trans, quat)


@_arrays(rotvec=3)
def rotvec_to_quat(rotvec: Tensor) -> Tensor:
    half = rotvec.norm(dim=-1, keepdim=True) / 2
    return torch.cat([half.cos(), rotvec * torch.sinc(half / torch.pi) / 2], -1)


@_arrays(quat=4)
def quat_to_rotvec(quat: Tensor) -> Tensor:
    """The shorter way round."""
    quat = torch.where(quat[..., :1] < 0, -quat, quat)
    half = torch.atan2(quat[..., 1:].norm(dim=-1, keepdim=True), quat[..., :1])
    return 2 * quat[..., 1:] / torch.sinc(half / torch.pi)


@_arrays(angle=None, axis=3)
def axis_angle_to_quat(angle: Tensor, axis: Tensor) -> Tensor:
    return rotvec_to_quat(normalize(axis) * angle[..., None])


@_arrays(xyz=3)
def xyz_to_quat(xyz: Tensor, rpy: bool = False, degrees: bool = False) -> Tensor:
    """Angles about the moving x, y and z axes in turn; with `rpy`, about the fixed ones."""
    half = (torch.deg2rad(xyz) if degrees else xyz) / 2
    (cx, cy, cz), (sx, sy, sz), order = half.cos().unbind(-1), half.sin().unbind(-1), -1 if rpy else 1
    parts = (
        cx * cy * cz - order * sx * sy * sz,
        sx * cy * cz + order * cx * sy * sz,
        cx * sy * cz - order * sx * cy * sz,
        cx * cy * sz + order * sx * sy * cz,
    )
    return torch.stack(parts, -1)


@_arrays(quat=4)
def quat_to_xyz(quat: Tensor, rpy: bool = False, degrees: bool = False) -> Tensor:
    """The inverse of `xyz_to_quat`. It goes by the sum and difference of x and z, which hold in gimbal lock too."""
    (w, x, y, z), order = quat.unbind(-1), -1 if rpy else 1
    z = order * z
    total, difference = torch.atan2(x + z, w + y), torch.atan2(x - z, w - y)
    pitch = 2 * torch.atan2(torch.hypot(x + z, w + y), torch.hypot(x - z, w - y)) - torch.pi / 2
    angles = torch.stack([total + difference, pitch, order * (total - difference)], -1)
    angles = angles - 2 * torch.pi * torch.round(angles / (2 * torch.pi))
    return torch.rad2deg(angles) if degrees else angles


@_arrays(euler_xyz=3)
def euler_to_quat(euler_xyz: Tensor) -> Tensor:
    """Degrees about the fixed axes, as a morph's `euler`."""
    return xyz_to_quat(euler_xyz, rpy=True, degrees=True)


@_arrays(euler_xyz=3)
def euler_to_R(euler_xyz: Tensor) -> Tensor:
    return quat_to_R(euler_to_quat(euler_xyz))


@_arrays(quat=4)
def quat_to_R(quat: Tensor) -> Tensor:
    return transform_by_quat(_eye(3, quat), quat[..., None, :]).transpose(-1, -2)


@_arrays(R=3)
def R_to_quat(R: Tensor) -> Tensor:
    trace, skew = R.diagonal(dim1=-2, dim2=-1).sum(-1)[..., None], R - R.mT
    top = torch.cat([1 + trace, skew[..., 2, 1:2], skew[..., 0, 2:], skew[..., 1, :1]], -1)
    rest = torch.cat([top[..., 1:, None], R + R.mT + (1 - trace[..., None]) * _eye(3, R)], -1)
    outer = torch.cat([top[..., None, :], rest], -2)  # 4 q q'
    best = outer.diagonal(dim1=-2, dim2=-1).argmax(-1)[..., None, None]
    quat = normalize(outer.take_along_dim(best, -2)[..., 0, :])
    return torch.where(quat[..., :1] < 0, -quat, quat)


@_arrays(trans=3, quat=4)
def trans_quat_to_T(trans: Tensor, quat: Tensor) -> Tensor:
    matrix = _eye(4, trans).repeat(*torch.broadcast_shapes(trans.shape[:-1], quat.shape[:-1]), 1, 1)
    matrix[..., :3, :3], matrix[..., :3, 3] = quat_to_R(quat), trans
    return matrix


def generate_grid_points_on_plane(lo: Any, hi: Any, normal: Any, nx: int, ny: int) -> np.ndarray:
    """(ny, nx, 3): a grid from the corner `lo` to the opposite one, in the plane through `lo` that has this normal.

    `nx` counts along the first of the x, y and z axes that the normal is not nearest to, as it lies in the plane.
    """
    start, stop, up = (
        numbers(name, given, np.dtype(float)) for name, given in (("lo", lo), ("hi", hi), ("normal", normal))
    )
    if {start.shape, stop.shape, up.shape} != {(3,)} or not up.any():
        raise ArgumentError("lo, hi and normal must each be three numbers, and the normal must not be zero.")
    if not all(isinstance(count, int | np.integer) and count > 0 for count in (nx, ny)):
        raise ArgumentError(f"nx={nx!r} and ny={ny!r} must be whole numbers above 0.")
    up = up / np.linalg.norm(up)
    axis = np.eye(3)[int(abs(up).argmax() == 0)]
    along = normalize(axis - up * (axis @ up))
    x, y = (
        np.linspace(0, (stop - start) @ way, n)[:, None] * way for way, n in ((along, nx), (np.cross(up, along), ny))
    )
    if any(len(line) > 1 and np.linalg.norm(line[-1]) <= 1e-9 * np.linalg.norm(stop - start) for line in (x, y)):
        raise ArgumentError(f"lo={lo} and hi={hi} are not opposite corners in a plane whose normal is {normal}.")
    return start + x + y[:, None]
