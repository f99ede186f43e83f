"""Connects and welds as MuJoCo's kinematics measures them, for the oracle and the checks."""

from typing import Any

import mujoco
import numpy as np
from worlds import Array


def loops_of(model: Any) -> Array:
    return np.flatnonzero(model.eq_type <= int(mujoco.mjtEq.mjEQ_WELD))


def anchors(model: Any, data: Any, loop: int) -> Array:
    """(2, 3): on its first body and on its second."""
    bodies, local = [model.eq_obj1id[loop], model.eq_obj2id[loop]], model.eq_data[loop, :6].reshape(2, 3)
    local = local[::-1] if _is_weld(model, loop) else local
    return data.xpos[bodies] + np.einsum("nij,nj->ni", data.xmat[bodies].reshape(2, 3, 3), local)


def opening(model: Any, data: Any, loop: int) -> Array:
    """The second body's shift from the first and, for a weld, its turn, in the axes of the loop's first frame."""
    first, second = anchors(model, data, loop)
    axes, turn, apart = _axes(model, data, loop), np.zeros(3), np.zeros(4)
    mujoco.mju_mat2Quat(apart, (axes.T @ data.xmat[model.eq_obj2id[loop]].reshape(3, 3)).ravel())
    mujoco.mju_quat2Vel(turn, apart, 1)
    return np.r_[axes.T @ (second - first), turn][: 3 + 3 * _is_weld(model, loop)]


def jacobian(model: Any, data: Any, loop: int) -> Array:
    """Of the `opening`."""
    point, sides = anchors(model, data, loop)[1], np.zeros((2, 2, 3, model.nv))
    for body, (shifting, turning) in zip((model.eq_obj1id[loop], model.eq_obj2id[loop]), sides):
        mujoco.mj_jac(model, data, shifting, turning, point, body)
    return (_axes(model, data, loop).T @ (sides[1] - sides[0])).reshape(6, -1)[: 3 + 3 * _is_weld(model, loop)]


def _axes(model: Any, data: Any, loop: int) -> Array:
    relative = np.eye(3).ravel()
    if _is_weld(model, loop):
        mujoco.mju_quat2Mat(relative, model.eq_data[loop, 6:10])
    return data.xmat[model.eq_obj1id[loop]].reshape(3, 3) @ relative.reshape(3, 3)


def _is_weld(model: Any, loop: int) -> bool:
    return bool(model.eq_type[loop] == int(mujoco.mjtEq.mjEQ_WELD))
