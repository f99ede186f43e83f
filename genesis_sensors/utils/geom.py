"""Rotations and rigid transforms, under Genesis's names. Any leading axes broadcast.

A `quat` is a unit quaternion (..., 4), as (w, x, y, z). An `R` is a rotation matrix (..., 3, 3). A `rotvec` is a
rotation vector (..., 3): the axis times the angle. A `trans` is a translation (..., 3). A `T` is a homogeneous
transform (..., 4, 4), which rotates first and then translates. Rotations are right-handed, and angles are in radians
unless the call says otherwise.

Torch tensors give a tensor; NumPy arrays and lists give an array.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..common.arguments import as_array, numbers
from ..common.arrays import upload
from ..common.validation import brief
from ..errors import ArgumentError

__all__ = [
    "R_to_T",
    "R_to_quat",
    "R_to_rotvec",
    "R_to_xyz",
    "T_to_pos_lookat_up",
    "T_to_quat",
    "T_to_trans",
    "T_to_trans_quat",
    "axis_angle_to_R",
    "axis_angle_to_quat",
    "euler_to_R",
    "euler_to_quat",
    "generate_grid_points_on_plane",
    "identity_quat",
    "inv_T",
    "inv_quat",
    "inv_transform_by_T",
    "inv_transform_by_quat",
    "inv_transform_by_trans_quat",
    "inv_transform_pos_quat_by_trans_quat",
    "normalize",
    "pos_lookat_up_to_T",
    "quat_to_R",
    "quat_to_rotvec",
    "quat_to_xyz",
    "rotvec_to_R",
    "rotvec_to_quat",
    "slerp",
    "trans_R_to_T",
    "trans_quat_to_T",
    "trans_to_T",
    "transform_by_R",
    "transform_by_T",
    "transform_by_quat",
    "transform_by_trans_R",
    "transform_by_trans_quat",
    "transform_pos_quat_by_trans_quat",
    "transform_quat_by_quat",
    "xyz_to_quat",
    "z_up_to_R",
    "zero_pos",
]


def _arrays(**last_axes: int | tuple[int, int] | None) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Check the last axes of each leading argument, and let it be a tensor, an array or a list. One whose default is
    None may be None."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        optional = {name for name, given in inspect.signature(function).parameters.items() if given.default is None}

        @functools.wraps(function)
        def checked(*args: Any, **options: Any) -> Any:
            given = dict(zip(last_axes, args)) | {name: options.pop(name) for name in last_axes if name in options}
            like = next((value for value in given.values() if isinstance(value, Tensor)), None)
            tensors = {
                name: _tensor(name, given.get(name), axes, like)
                for name, axes in last_axes.items()
                if given.get(name) is not None or name not in optional
            }
            try:
                result = function(*map(tensors.get, last_axes), *args[len(last_axes) :], **options)
            except RuntimeError:
                shapes = ", ".join(f"{name} {tuple(tensor.shape)}" for name, tensor in tensors.items())
                raise ArgumentError(f"{function.__name__}: these shapes do not fit together: {shapes}.") from None
            if like is not None:
                return result
            return tuple(part.numpy() for part in result) if isinstance(result, tuple) else result.numpy()

        return checked

    return decorate


def _tensor(name: str, value: Any, last_axes: int | tuple[int, int] | None, like: Tensor | None) -> Tensor:
    device = torch.device("cpu") if like is None else like.device
    tensor = value if isinstance(value, Tensor) else upload(as_array(name, value), device)
    shape = (last_axes,) if isinstance(last_axes, int) else last_axes
    if shape is not None and tensor.shape[-len(shape) :] != shape:
        raise ArgumentError(f"{name} has shape {tuple(tensor.shape)}; give (..., {', '.join(map(str, shape))}).")
    if like is None:
        return tensor.double()
    return tensor.to(like.device, like.dtype if like.is_floating_point() else torch.get_default_dtype())


def _eye(size: int, like: Tensor) -> Tensor:
    return torch.eye(size, dtype=like.dtype, device=like.device)


def _cross(a: Tensor, b: Tensor) -> Tensor:
    return torch.linalg.cross(*torch.broadcast_tensors(a, b))


def zero_pos() -> np.ndarray:
    """The origin (3,), as a NumPy array."""
    return np.zeros(3)


def identity_quat() -> np.ndarray:
    """The quaternion (1, 0, 0, 0) of no rotation, as a NumPy array."""
    return np.array([1.0, 0.0, 0.0, 0.0])


@_arrays(x=None)
def normalize(x: Tensor, eps: float = 1e-12) -> Tensor:
    """`x` (..., n) divided by its length along the last axis, or by `eps` if that is more. Zero stays zero."""
    return x / x.norm(dim=-1, keepdim=True).clamp(min=eps)


@_arrays(quat=4)
def inv_quat(quat: Tensor) -> Tensor:
    """The inverse rotation (..., 4), which is the conjugate."""
    return torch.cat([quat[..., :1], -quat[..., 1:]], -1)


@_arrays(v=4, u=4)
def transform_quat_by_quat(v: Tensor, u: Tensor) -> Tensor:
    """The Hamilton product u v (..., 4): the rotation `v`, followed by `u` about the fixed axes."""
    w = u[..., :1] * v[..., :1] - (u[..., 1:] * v[..., 1:]).sum(-1, keepdim=True)
    return torch.cat([w, u[..., :1] * v[..., 1:] + v[..., :1] * u[..., 1:] + _cross(u[..., 1:], v[..., 1:])], -1)


@_arrays(v=3, quat=4)
def transform_by_quat(v: Tensor, quat: Tensor) -> Tensor:
    """Vectors `v` (..., 3) rotated by `quat`: from the axes of a frame with that orientation to its parent's."""
    twice = 2 * _cross(quat[..., 1:], v)
    return v + quat[..., :1] * twice + _cross(quat[..., 1:], twice)


@_arrays(pos=3, quat=4)
def inv_transform_by_quat(pos: Tensor, quat: Tensor) -> Tensor:
    """Vectors `pos` (..., 3) rotated by the inverse of `quat`: from the parent's axes to the frame's."""
    return transform_by_quat(pos, inv_quat(quat))


@_arrays(pos=3, trans=3, quat=4)
def transform_by_trans_quat(pos: Tensor, trans: Tensor, quat: Tensor) -> Tensor:
    """Points `pos` (..., 3) of the frame (`trans`, `quat`), in its parent: rotated, then translated."""
    return transform_by_quat(pos, quat) + trans


@_arrays(pos=3, trans=3, quat=4)
def inv_transform_by_trans_quat(pos: Tensor, trans: Tensor, quat: Tensor) -> Tensor:
    """Points `pos` (..., 3) of the parent, in the frame (`trans`, `quat`)."""
    return inv_transform_by_quat(pos - trans, quat)


@_arrays(pos=3, quat=4, t_trans=3, t_quat=4)
def transform_pos_quat_by_trans_quat(pos: Tensor, quat: Tensor, t_trans: Tensor, t_quat: Tensor) -> tuple[Tensor, ...]:
    """A pose that is given in the frame (`t_trans`, `t_quat`), as (pos, quat) in that frame's parent."""
    return transform_by_trans_quat(pos, t_trans, t_quat), transform_quat_by_quat(quat, t_quat)


@_arrays(pos=3, quat=4, t_trans=3, t_quat=4)
def inv_transform_pos_quat_by_trans_quat(
    pos: Tensor, quat: Tensor, t_trans: Tensor, t_quat: Tensor
) -> tuple[Tensor, ...]:
    """A pose that is given in the parent of the frame (`t_trans`, `t_quat`), as (pos, quat) in that frame."""
    return inv_transform_by_trans_quat(pos, t_trans, t_quat), transform_quat_by_quat(quat, inv_quat(t_quat))


@_arrays(q0=4, q1=4, t=None)
def slerp(q0: Tensor, q1: Tensor, t: Tensor) -> Tensor:
    """Spherical linear interpolation (..., 4) from `q0` at t = 0 to `q1` at t = 1, the shorter way round.

    `t` is (...) or (..., 1).
    """
    start = normalize(q0)
    turn = quat_to_rotvec(transform_quat_by_quat(normalize(q1), inv_quat(start)))
    share = t if t.ndim == turn.ndim and t.shape[-1] == 1 else t[..., None]
    return transform_quat_by_quat(rotvec_to_quat(share * turn), start)


@_arrays(rotvec=3)
def rotvec_to_quat(rotvec: Tensor) -> Tensor:
    """The quaternion (..., 4) of a rotation vector (..., 3), whose length is the angle (rad)."""
    half = rotvec.norm(dim=-1, keepdim=True) / 2
    return torch.cat([half.cos(), rotvec * torch.sinc(half / torch.pi) / 2], -1)


@_arrays(quat=4)
def quat_to_rotvec(quat: Tensor) -> Tensor:
    """The rotation vector (..., 3) of a quaternion. Its length is the angle, from 0 to pi rad."""
    quat = torch.where(quat[..., :1] < 0, -quat, quat)
    half = torch.atan2(quat[..., 1:].norm(dim=-1, keepdim=True), quat[..., :1])
    return 2 * quat[..., 1:] / torch.sinc(half / torch.pi)


@_arrays(angle=None, axis=3)
def axis_angle_to_quat(angle: Tensor, axis: Tensor) -> Tensor:
    """The quaternion (..., 4) of a right-handed rotation by `angle` (...), in rad, about `axis` (..., 3).

    The axis may have any length.
    """
    return rotvec_to_quat(normalize(axis) * angle[..., None])


@_arrays(xyz=3)
def xyz_to_quat(xyz: Tensor, rpy: bool = False, degrees: bool = False) -> Tensor:
    """The quaternion (..., 4) of Euler angles (..., 3), in rad unless `degrees`.

    They are about the moving x, y and z axes in turn (intrinsic); with `rpy`, about the fixed ones (extrinsic).
    """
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
    """Euler angles (..., 3), the inverse of `xyz_to_quat`: x and z within +-pi, and y within +-pi/2.

    In gimbal lock, the angles still give the same rotation.
    """
    (w, x, y, z), order = quat.unbind(-1), -1 if rpy else 1
    z = order * z
    # Half the sum and half the difference of the first and last angles. Gimbal lock leaves one of them defined.
    total, difference = torch.atan2(x + z, w + y), torch.atan2(x - z, w - y)
    pitch = 2 * torch.atan2(torch.hypot(x + z, w + y), torch.hypot(x - z, w - y)) - torch.pi / 2
    angles = torch.stack([total + difference, pitch, order * (total - difference)], -1)
    angles = angles - 2 * torch.pi * torch.round(angles / (2 * torch.pi))
    return torch.rad2deg(angles) if degrees else angles


@_arrays(euler_xyz=3)
def euler_to_quat(euler_xyz: Tensor) -> Tensor:
    """The quaternion (..., 4) of angles (..., 3) in degrees about the fixed x, y and z axes, as a morph's `euler`."""
    return xyz_to_quat(euler_xyz, rpy=True, degrees=True)


@_arrays(euler_xyz=3)
def euler_to_R(euler_xyz: Tensor) -> Tensor:
    """The matrix (..., 3, 3) of angles (..., 3) in degrees about the fixed x, y and z axes, as a morph's `euler`."""
    return quat_to_R(euler_to_quat(euler_xyz))


@_arrays(quat=4)
def quat_to_R(quat: Tensor) -> Tensor:
    """The rotation matrix (..., 3, 3). Its columns are the rotated x, y and z axes."""
    return transform_by_quat(_eye(3, quat), quat[..., None, :]).transpose(-1, -2)


@_arrays(R=(3, 3))
def R_to_quat(R: Tensor) -> Tensor:
    """The unit quaternion (..., 4) of a rotation matrix, with w >= 0."""
    trace, skew = R.diagonal(dim1=-2, dim2=-1).sum(-1)[..., None], R - R.mT
    top = torch.cat([1 + trace, skew[..., 2, 1:2], skew[..., 0, 2:], skew[..., 1, :1]], -1)
    rest = torch.cat([top[..., 1:, None], R + R.mT + (1 - trace[..., None]) * _eye(3, R)], -1)
    outer = torch.cat([top[..., None, :], rest], -2)  # 4 q q'
    best = outer.diagonal(dim1=-2, dim2=-1).argmax(-1)[..., None, None]
    quat = normalize(outer.take_along_dim(best, -2)[..., 0, :])
    return torch.where(quat[..., :1] < 0, -quat, quat)


@_arrays(R=(3, 3))
def R_to_xyz(R: Tensor, rpy: bool = False, degrees: bool = False) -> Tensor:
    """The Euler angles (..., 3) of a rotation matrix, as `quat_to_xyz` gives them."""
    return quat_to_xyz(R_to_quat(R), rpy, degrees)


@_arrays(R=(3, 3))
def R_to_rotvec(R: Tensor) -> Tensor:
    """The rotation vector (..., 3) of a rotation matrix. Its length is the angle, from 0 to pi rad."""
    return quat_to_rotvec(R_to_quat(R))


@_arrays(rotvec=3)
def rotvec_to_R(rotvec: Tensor) -> Tensor:
    """The matrix (..., 3, 3) of a rotation vector (..., 3), whose length is the angle (rad)."""
    return quat_to_R(rotvec_to_quat(rotvec))


@_arrays(axis=3, theta=None)
def axis_angle_to_R(axis: Tensor, theta: Tensor) -> Tensor:
    """The matrix (..., 3, 3) of a right-handed rotation by `theta` (...), in rad, about `axis` (..., 3).

    The axis may have any length. It is the first argument here, but the last of `axis_angle_to_quat`.
    """
    return quat_to_R(axis_angle_to_quat(theta, axis))


@_arrays(z=3, up=3)
def z_up_to_R(z: Tensor, up: Tensor | None = None) -> Tensor:
    """The rotation matrix (..., 3, 3) whose z axis lies along `z`, and whose y axis is nearest to `up`.

    `up` is the world's z by default. If it lies along `z`, the world's y stands in for it, or else its x. A `z` of zero
    is taken as the world's z.
    """
    world = _eye(3, z)
    z = normalize(torch.where((z == 0).all(-1, keepdim=True), world[2], z))
    x = _cross(world[0], z)
    for preferred in world[1], world[2] if up is None else normalize(up):
        across = _cross(preferred, z)
        x = torch.where(across.norm(dim=-1, keepdim=True) > 1e-6, across, x)
    y = normalize(_cross(z, x))
    return torch.stack(torch.broadcast_tensors(_cross(y, z), y, z), -1)


@_arrays(trans=3, R=(3, 3))
def trans_R_to_T(trans: Tensor | None = None, R: Tensor | None = None) -> Tensor:
    """The transform (..., 4, 4) that rotates by `R`, then translates by `trans`. Either may be left out."""
    return _transform(trans, R)


def _transform(trans: Tensor | None, R: Tensor | None) -> Tensor:
    if (like := R if trans is None else trans) is None:
        return torch.eye(4, dtype=torch.float64)
    trans, R = like.new_zeros(3) if trans is None else trans, _eye(3, like) if R is None else R
    matrix = _eye(4, like).repeat(*torch.broadcast_shapes(trans.shape[:-1], R.shape[:-2]), 1, 1)
    matrix[..., :3, :3], matrix[..., :3, 3] = R, trans
    return matrix


@_arrays(trans=3, quat=4)
def trans_quat_to_T(trans: Tensor | None = None, quat: Tensor | None = None) -> Tensor:
    """The transform (..., 4, 4) that rotates by `quat`, then translates by `trans`. Either may be left out."""
    return _transform(trans, None if quat is None else quat_to_R(quat))


@_arrays(trans=3)
def trans_to_T(trans: Tensor) -> Tensor:
    """The transform (..., 4, 4) that only translates."""
    return trans_R_to_T(trans)


@_arrays(R=(3, 3))
def R_to_T(R: Tensor) -> Tensor:
    """The transform (..., 4, 4) that only rotates."""
    return trans_R_to_T(R=R)


@_arrays(pos=3, lookat=3, up=3)
def pos_lookat_up_to_T(pos: Tensor, lookat: Tensor, up: Tensor) -> Tensor:
    """The pose (..., 4, 4) of a camera at `pos`, whose -z points to `lookat` and whose y is nearest to `up`."""
    return trans_R_to_T(pos, z_up_to_R(pos - lookat, up))


@_arrays(T=(4, 4))
def T_to_pos_lookat_up(T: Tensor) -> tuple[Tensor, ...]:
    """A camera's (pos, lookat, up), each (..., 3): the inverse of `pos_lookat_up_to_T`, with `lookat` 1 m ahead."""
    return T_to_trans(T), T[..., :3, 3] - T[..., :3, 2], T[..., :3, 1].clone()


@_arrays(T=(4, 4))
def T_to_trans(T: Tensor) -> Tensor:
    """A copy of the translation (..., 3)."""
    return T[..., :3, 3].clone()


@_arrays(T=(4, 4))
def T_to_quat(T: Tensor) -> Tensor:
    """The rotation as a quaternion (..., 4), with w >= 0."""
    return R_to_quat(T[..., :3, :3])


@_arrays(T=(4, 4))
def T_to_trans_quat(T: Tensor) -> tuple[Tensor, ...]:
    """The translation (..., 3), and the rotation as a quaternion (..., 4) with w >= 0."""
    return T_to_trans(T), T_to_quat(T)


@_arrays(T=(4, 4))
def inv_T(T: Tensor) -> Tensor:
    """The inverse (..., 4, 4) of a rigid transform. It must have no scale or shear."""
    back = T[..., :3, :3].mT
    return trans_R_to_T(-transform_by_R(T[..., :3, 3], back), back)


@_arrays(pos=3, trans=3, R=(3, 3))
def transform_by_trans_R(pos: Tensor, trans: Tensor, R: Tensor) -> Tensor:
    """Points rotated by `R`, then translated by `trans`.

    `pos` is (..., 3), a point for each `R`, or (..., n, 3) with as many axes as `R`: n points for each.
    """
    if pos.ndim == R.ndim:
        return pos @ R.mT + trans[..., None, :]
    return (R @ pos[..., None])[..., 0] + trans


@_arrays(pos=3, R=(3, 3))
def transform_by_R(pos: Tensor, R: Tensor) -> Tensor:
    """Points rotated by `R`.

    `pos` is (..., 3), a point for each `R`, or (..., n, 3) with as many axes as `R`: n points for each.
    """
    return transform_by_trans_R(pos, pos.new_zeros(3), R)


@_arrays(pos=3, T=(4, 4))
def transform_by_T(pos: Tensor, T: Tensor) -> Tensor:
    """Points of the frame `T`, in its parent.

    `pos` is (..., 3), a point for each `T`, or (..., n, 3) with as many axes as `T`: n points for each.
    """
    return transform_by_trans_R(pos, T[..., :3, 3], T[..., :3, :3])


@_arrays(pos=3, T=(4, 4))
def inv_transform_by_T(pos: Tensor, T: Tensor) -> Tensor:
    """Points of the parent, in the frame `T`. `pos` is shaped as for `transform_by_T`."""
    return transform_by_T(pos, inv_T(T))


def generate_grid_points_on_plane(lo: Any, hi: Any, normal: Any, nx: int, ny: int) -> np.ndarray:
    """A grid of points (ny, nx, 3) from the corner `lo` to the opposite corner `hi`, in the plane through `lo` that has
    this `normal`.

    `nx` counts along the x axis as projected onto the plane, or along the y axis if the normal is nearest to x.
    """
    start, stop, up = (
        numbers(name, given, np.dtype(float)) for name, given in (("lo", lo), ("hi", hi), ("normal", normal))
    )
    if {start.shape, stop.shape, up.shape} != {(3,)} or not up.any():
        raise ArgumentError(
            f"lo={brief(lo)}, hi={brief(hi)} and normal={brief(normal)} must each be three numbers, and the normal "
            "must not be zero."
        )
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
