"""Compares the links' inertias and poses, the joints' limits and the mass matrix with MuJoCo's."""

from collections.abc import Iterable, Iterator
from typing import Any

import mujoco
import numpy as np
from census_reference import data_at, is_disabled, is_turning, mass_matrix
from census_subject import EPSILON, Array, Difference, Subject, beyond, doubles

_STORED = 4 * EPSILON  # a figure that is worked out in doubles, and rounded once or twice
_A_JOINT = 4 * EPSILON  # what each joint or link of a chain adds to the relative error of a pose


def count_differences(subject: Subject) -> Iterator[Difference]:
    """If there is one, nothing else can be compared."""
    model, entity = subject.model, subject.entity
    has_world = entity.n_links == model.nbody and entity.links[-1].name == "world"
    ours = np.array([entity.n_links - has_world, entity.n_dofs, entity.n_qs, entity.n_actuators])
    theirs = np.array([model.nbody - 1, model.nv, model.nq, model.nactuator])
    yield from beyond("count", ("links", "dofs", "coordinates", "actuators"), ours, theirs, 0)


def inertial_differences(subject: Subject) -> Iterator[Difference]:
    model, names = subject.model, subject.link_names
    masses, centers, inertias = _our_inertials(subject)
    axes = _matrices(model.body_iquat[1:])
    tensors = axes * model.body_inertia[1:, None] @ axes.transpose(0, 2, 1)
    yield from beyond("mass", names, masses, model.body_mass[1:], _STORED * model.body_mass[1:])
    sizes = np.sqrt(model.body_inertia.sum(1) / np.maximum(model.body_mass, 1e-30)) + _lengths(model.body_ipos)
    yield from beyond("centre of mass", names, centers, model.body_ipos[1:], _STORED * sizes[1:, None])
    yield from beyond("inertia", names, inertias, tensors, _STORED * model.body_inertia[1:].sum(1)[:, None, None])


def adopt_inertials(subject: Subject, names: Iterable[str]) -> None:
    """Give MuJoCo our inertials of these links, so that the rest of the file can still be compared."""
    model, (masses, centers, inertias) = subject.model, _our_inertials(subject)
    links = [subject.link_names.index(name) for name in names]
    for link in links:
        moments, axes = np.linalg.eigh(inertias[link])
        body = model.body(link + 1)
        body.mass, body.ipos, body.inertia, body.sameframe = masses[link], centers[link], moments, 0
        mujoco.mju_mat2Quat(body.iquat, (axes * np.linalg.det(axes)).ravel())
    if links:
        model.geom_sameframe[:] = model.site_sameframe[:] = 0
        mujoco.mj_setConst(model, mujoco.MjData(model))


def limit_differences(subject: Subject) -> Iterator[Difference]:
    """Of hinges and slides."""
    model = subject.model
    if model.nv:
        is_limited = model.jnt_limited & (model.jnt_type > int(mujoco.mjtJoint.mjJNT_BALL))
        is_limited &= not is_disabled(model, "limit", "constraint")
        theirs = np.where(is_limited[:, None], model.jnt_range, (-np.inf, np.inf))[model.dof_jntid]
        ours = np.stack([doubles(bounds) for bounds in subject.entity.get_dofs_limit()], axis=1)
        yield from beyond("limit", subject.dof_names, ours, theirs, _STORED * np.abs(model.jnt_range[model.dof_jntid]))


def configuration_differences(subject: Subject, qpos: Array) -> Iterator[Difference]:
    """Ours must be at `qpos` already."""
    model, entity, names = subject.model, subject.entity, subject.link_names
    data, n_links = data_at(model, qpos), len(names)
    errors = _A_JOINT * _down_chains(model, 1 + model.body_jntnum)[1:]
    positions, turns = doubles(entity.get_links_pos())[:n_links], _matrices(doubles(entity.get_links_quat())[:n_links])
    yield from beyond("position", names, positions, data.xpos[1:], (errors * _reaches(model, data)[1:])[:, None])
    yield from beyond("orientation", names, turns, data.xmat[1:].reshape(-1, 3, 3), errors[:, None, None])
    if model.nv:
        theirs = mass_matrix(model, data)
        scales = np.sqrt(errors.max() * (np.diag(theirs) + _inertias_about_roots(model, data)))
        ours = doubles(entity.get_mass_mat())
        yield from beyond("mass matrix", subject.dof_names, ours, theirs, np.outer(scales, scales))


def _our_inertials(subject: Subject) -> list[Array]:
    getters = subject.entity.get_links_mass, subject.entity.get_links_COM, subject.entity.get_links_inertia
    return [doubles(get())[subject.links] for get in getters]


def _inertias_about_roots(model: Any, data: Any) -> Array:
    """For each rotation, the size of the terms that cancel when its inertia is summed about its tree's root."""
    polar = model.body_inertia.sum(1) + model.body_mass * _lengths(data.xipos - data.xpos[model.body_rootid]) ** 2
    for body in range(model.nbody - 1, 0, -1):
        polar[model.body_parentid[body]] += polar[body]
    return polar[model.dof_bodyid] * is_turning(model)


def _reaches(model: Any, data: Any) -> Array:
    """The summed lengths of all the offsets that make up each body's position."""
    anchors = np.bincount(model.jnt_bodyid, 2 * _lengths(model.jnt_pos), model.nbody)
    return _down_chains(model, _lengths(data.xpos - data.xpos[model.body_parentid]) + anchors)


def _down_chains(model: Any, values: Array) -> Array:
    sums = values.astype(float)
    for body in range(1, model.nbody):
        sums[body] += sums[model.body_parentid[body]]
    return sums


def _lengths(vectors: Array) -> Array:
    return np.linalg.norm(vectors, axis=1)


def _matrices(quats: Array) -> Array:
    matrices = np.zeros((len(quats), 9))
    for matrix, quat in zip(matrices, quats):
        mujoco.mju_quat2Mat(matrix, quat)
    return matrices.reshape(-1, 3, 3)
