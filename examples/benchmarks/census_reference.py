"""MuJoCo's side of the census: its model of a file, and seeded states of it."""

import contextlib
import copy
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from census_subject import Array

_FREE, _BALL = int(mujoco.mjtJoint.mjJNT_FREE), int(mujoco.mjtJoint.mjJNT_BALL)
_CLEARANCE = 0.25  # of a limit's range, at either end
_N_NARROWINGS = 5  # of that, where the equalities leave no such room
_PROJECTIONS, _LONGEST_CORRECTION, _SETTLED = 200, 0.2, 1e-9


@contextlib.contextmanager
def quiet_mujoco() -> Iterator[None]:
    """Keep its warnings off the console, and out of a log file in the working directory."""
    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda message: None)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(handler)


def compiled(file: Path) -> Any | None:
    """None unless MuJoCo compiles the file, and finds a body or a geom in it."""
    try:
        with quiet_mujoco(), warnings.catch_warnings(action="ignore"):
            model = mujoco.MjModel.from_xml_path(str(file))
    except (ValueError, mujoco.FatalError):
        return None
    return model if model.nbody > 1 or model.ngeom else None


def is_disabled(model: Any, *flags: str) -> bool:
    """Whether any of them is."""
    return bool(model.opt.disableflags & _bits(*flags))


def gravity_of(model: Any) -> Array:
    return model.opt.gravity * (not is_disabled(model, "gravity"))


def stiffened(model: Any, dt: float, *disabled: str) -> Any:
    """A copy without contacts, whose limits, equalities and joint friction are as stiff as this step allows."""
    model = copy.copy(model)
    option = model.opt
    option.timestep, option.integrator = dt, mujoco.mjtIntegrator.mjINT_DISCRETE  # its rows see implicit damping
    option.solver, option.jacobian = mujoco.mjtSolver.mjSOL_NEWTON, mujoco.mjtJacobian.mjJAC_DENSE
    option.iterations, option.ls_iterations, option.tolerance, option.noslip_iterations = 100, 50, 1e-14, 0
    option.disableflags |= _bits("contact", "sensor", *disabled)
    option.enableflags = int(mujoco.mjtEnableBit.mjENBL_DIAGEXACT)  # so that each row is as stiff as it is told to be
    for pattern in ("jnt_{}", "dof_{}", "eq_{}", "tendon_{}_lim", "tendon_{}_fri"):
        getattr(model, pattern.format("solref"))[:] = 2 * dt, 1
        getattr(model, pattern.format("solimp"))[:, :2] = mujoco.mjMAXIMP
    model.jnt_margin[:] = model.tendon_margin[:] = 0
    return model


def without_limits(model: Any) -> Any:
    """A copy without the limits of joints, or those of tendons that an equality holds at one length anyway."""
    model = copy.copy(model)
    pins = model.eq_active0 & (model.eq_type == int(mujoco.mjtEq.mjEQ_TENDON)) & (model.eq_obj2id < 0)
    model.jnt_limited[:] = model.tendon_limited[model.eq_obj1id[pins]] = False
    return model


def data_at(model: Any, qpos: Array, qvel: Array | float = 0.0) -> Any:
    data = mujoco.MjData(model)
    data.qpos[:], data.qvel[:] = qpos, qvel
    mujoco.mj_fwdPosition(model, data)
    return data


def mass_matrix(model: Any, data: Any) -> Array:
    columns = np.zeros((model.nv, model.nv))
    for column, unit in zip(columns, np.eye(model.nv)):
        mujoco.mj_mulM(model, data, column, unit)
    return columns


def random_qpos(model: Any, rng: np.random.Generator, spread: float) -> Array:
    """Limited joints lie in `spread` times their range, about its middle; the rest move by up to `spread` rad or m."""
    qpos = model.qpos0.copy()
    mujoco.mj_integratePos(model, qpos, rng.uniform(-spread, spread, model.nv), 1.0)
    for joint in np.flatnonzero(model.jnt_limited & (model.jnt_type > _BALL)):
        bounds = model.jnt_range[joint]
        qpos[model.jnt_qposadr[joint]] = bounds.mean() + np.ptp(bounds) / 2 * rng.uniform(-spread, spread)
    return rounded(qpos)


def clear_state(model: Any, rng: np.random.Generator) -> tuple[Array, Array] | None:
    """Positions and velocities that satisfy the equalities, away from the limits. None if none were found.

    `model` is a stiffened one."""
    guide = copy.copy(model)
    guide.jnt_margin[:] = _CLEARANCE * np.ptp(model.jnt_range, axis=1)
    guide.tendon_margin[:] = _CLEARANCE * np.ptp(model.tendon_range, axis=1)
    data = data_at(guide, random_qpos(model, rng, 1 - 2 * _CLEARANCE))
    for _ in range(_N_NARROWINGS):
        if _project(guide, data):
            return rounded(data.qpos), rounded(_clear_velocity(model, data, rng))
        guide.jnt_margin[:] /= 4
        guide.tendon_margin[:] /= 4
    return None


def rounded(values: Array) -> Array:
    """To float32, so that both engines start from the same numbers."""
    return values.astype(np.float32).astype(float)


def is_turning(model: Any) -> Array:
    """Which dofs are rotations."""
    kinds, place = model.jnt_type[model.dof_jntid], np.arange(model.nv) - model.jnt_dofadr[model.dof_jntid]
    return np.where(kinds == _FREE, place >= 3, kinds != int(mujoco.mjtJoint.mjJNT_SLIDE))


def _project(model: Any, data: Any) -> bool:
    """Move to where no equality or margin is violated, by Gauss-Newton steps. Returns whether it got there."""
    for _ in range(_PROJECTIONS):
        mujoco.mj_fwdPosition(model, data)
        rows = np.r_[: data.ne, data.ne + data.nf : data.nefc]
        errors = (data.efc_pos - data.efc_margin)[rows]
        if np.abs(errors).max(initial=0) < _SETTLED:
            return True
        step = np.linalg.lstsq(data.efc_J.reshape(-1, model.nv)[rows], -errors, rcond=1e-8)[0]
        mujoco.mj_integratePos(model, data.qpos, step, _LONGEST_CORRECTION / max(*np.abs(step), _LONGEST_CORRECTION))
    return False


def _clear_velocity(model: Any, data: Any, rng: np.random.Generator) -> Array:
    """Up to 1 rad/s or m/s, and at most a joint's range in a second. The equalities stay satisfied."""
    ranges = np.where(model.jnt_limited, np.ptp(model.jnt_range, axis=1), 1.0)[model.dof_jntid]
    qvel = rng.uniform(-1, 1, model.nv) * np.minimum(ranges, 1.0)
    equalities = data.efc_J.reshape(-1, model.nv)[: data.ne]
    return qvel - np.linalg.pinv(equalities, rcond=1e-8) @ equalities @ qvel


def _bits(*flags: str) -> int:
    return sum(int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag.upper()}")) for flag in flags)
