"""Compares actuator forces and passive motion with MuJoCo's, without contacts and at a small step."""

from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np
from census_reference import clear_state, data_at, random_qpos, rounded, stiffened
from census_subject import EPSILON, Array, Difference, Subject, beyond, doubles

DT = 1e-4
_N_STEPS, _FEWEST_STEPS, _N_ATTEMPTS = 200, 20, 8
_FINER = 4  # MuJoCo's steps to one of ours
_CHARGING_STEPS = 50
_SPREADS = 0.3, 0.9, 1.5, 3.0  # of states and controls, as shares of their ranges


def actuator_differences(subject: Subject, rng: np.random.Generator) -> Iterator[Difference]:
    if not subject.model.nactuator:
        return
    model, entity = stiffened(subject.model, DT), subject.entity
    for spread in _SPREADS:
        data = _command(subject, model, _random_ctrl(model, rng, spread))
        data.qpos[:], data.qvel[:] = random_qpos(model, rng, spread), rounded(rng.normal(0, spread, model.nv))
        subject.set_state(data.qpos.copy(), data.qvel.copy())
        mujoco.mj_forward(model, data)
        errors, moments = _force_errors(model, data), np.abs(_moments(model, data))
        names = [actuator.name for actuator in entity.actuators]
        yield from beyond("actuator force", names, doubles(entity.get_actuators_force()), data.actuator_force, errors)
        ours, allowed = doubles(entity.get_dofs_control_force()), errors @ moments
        for found in beyond("dof force", subject.dof_names, ours, data.qfrc_actuator, allowed):
            drivers = np.flatnonzero(moments[:, subject.dof_names.index(found.names[0])])
            yield Difference(found.kind, found.detail, tuple(names[k] for k in drivers))


def motion_differences(subject: Subject, rng: np.random.Generator) -> list[Difference] | None:
    """None if no state was found that stays clear of the limits for long enough. Ours must have had no command."""
    coarse, fine = (stiffened(subject.model, dt, "actuation") for dt in (DT, DT / _FINER))
    for _ in range(_N_ATTEMPTS):
        if (state := clear_state(coarse, rng)) is None:
            continue
        qpos, qvel = state
        theirs, rough = _their_motion(fine, qpos, qvel, _FINER), _their_motion(coarse, qpos, qvel, 1)
        n_steps = min(len(theirs), len(rough)) - 2  # ours stops at a limit before MuJoCo is past it
        if n_steps >= _FEWEST_STEPS:
            theirs, rough = theirs[:n_steps], rough[:n_steps]
            ours, allowed = _our_motion(subject, qpos, qvel, n_steps), _motion_errors(qpos, theirs, rough)
            return list(beyond("passive motion", subject.dof_names, ours, theirs[-1], allowed))
    return None


def _our_motion(subject: Subject, qpos: Array, qvel: Array, n_steps: int) -> Array:
    """(dofs, 2): the displacement and the velocity at the end."""
    subject.set_state(qpos, qvel)
    for _ in range(n_steps):
        subject.scene.step()
    return _motion(subject.model, qpos, doubles(subject.entity.get_qpos()), doubles(subject.entity.get_dofs_velocity()))


def _their_motion(model: Any, qpos: Array, qvel: Array, substeps: int) -> Array:
    """(steps, dofs, 2): the same after each of our steps, until a limit is touched."""
    data, motions = data_at(model, qpos, qvel), list[Array]()
    while len(motions) < _N_STEPS + 2 and not data.nl:
        mujoco.mj_step(model, data, substeps)
        motions.append(_motion(model, qpos, data.qpos, data.qvel))
    return np.array(motions)


def _motion(model: Any, start: Array, qpos: Array, qvel: Array) -> Array:
    displacement = np.zeros(model.nv)
    mujoco.mj_differentiatePos(model, displacement, 1.0, start, qpos)
    return np.column_stack([displacement, qvel])


def _motion_errors(qpos: Array, theirs: Array, rough: Array) -> Array:
    """What the step and rounding explain.

    MuJoCo at our step is 4/3 of `rough - theirs` from the exact motion, and another first-order method may err about
    three times as much. The early steps are left out, since an overdamped joint forgets its error there. Each step
    rounds a coordinate once, and a velocity several times: a free tree's passes through its momentum."""
    by_step = 4 * np.abs(rough - theirs)[len(theirs) // 2 :].max(0)
    sizes = np.array([max(np.abs(qpos).max(), 1.0) / 2, 4 * np.abs(theirs[..., 1]).max()])
    return by_step + len(theirs) * EPSILON * sizes


def _command(subject: Subject, model: Any, ctrl: Array) -> Any:
    """Give both the controls, and time for any activations to grow. Those depend on nothing else."""
    subject.scene.reset()
    subject.entity.control_actuators(ctrl)
    data = mujoco.MjData(model)
    data.ctrl[:] = ctrl
    for _ in range(_CHARGING_STEPS if model.na else 0):
        subject.scene.step()
        mujoco.mj_step(model, data)
    return data


def _random_ctrl(model: Any, rng: np.random.Generator, spread: float) -> Array:
    bounds = np.where(model.actuator_ctrllimited[:, None], model.actuator_ctrlrange, (-1, 1))
    return rounded(bounds.mean(1) + np.ptp(bounds, axis=1) / 2 * rng.uniform(-spread, spread, model.nu))


def _force_errors(model: Any, data: Any) -> Array:
    """What rounding explains: a share of the terms that are summed, which grows with each step of an activation."""
    moments, scalars = np.abs(_moments(model, data)), data.qpos[model.jnt_qposadr[model.dof_jntid]]
    factors = np.column_stack([np.ones(len(moments)), moments @ np.abs(scalars), moments @ np.abs(data.qvel)])
    gains, biases = (
        (np.abs(terms[:, :3]) * factors).sum(1) for terms in (model.actuator_gainprm, model.actuator_biasprm)
    )
    inputs = 8 * np.abs(data.ctrl)
    has_state = model.actuator_actadr >= 0
    inputs[has_state] = 2 * _CHARGING_STEPS * np.abs(data.act[model.actuator_actadr[has_state]])
    return EPSILON * (gains * inputs + 8 * biases)


def _moments(model: Any, data: Any) -> Array:
    """(actuators, dofs)."""
    dense = np.zeros((model.nactuator, model.nv))
    mujoco.mju_sparse2dense(dense, data.actuator_moment, data.moment_rownnz, data.moment_rowadr, data.moment_colind)
    return dense
