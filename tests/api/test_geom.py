"""Oracle: SciPy's rotations."""

import numpy as np
import pytest
import torch
from scenes import close, wxyz
from scipy.spatial.transform import Rotation, Slerp

import genesis_sensors as gs
from genesis_sensors.utils import geom

A, B = Rotation.random(200, random_state=0), Rotation.random(200, random_state=1)
POINTS = np.random.default_rng(2).normal(size=(200, 3))


def quat(rotation):
    return wxyz(rotation, canonical=True)


def same_turn(quats, rotation):
    close(abs((np.asarray(quats) * quat(rotation)).sum(-1)), 1, atol=1e-12)


def test_products_and_points():
    same_turn(geom.transform_quat_by_quat(quat(A), quat(B)), B * A)
    same_turn(geom.inv_quat(quat(A)), A.inv())
    moved = geom.transform_by_trans_quat(POINTS, (1, 2, 3), quat(A))
    close(moved, A.apply(POINTS) + (1, 2, 3), atol=1e-12)
    close(geom.inv_transform_by_trans_quat(moved, (1, 2, 3), quat(A)), POINTS, atol=1e-12)
    close(
        geom.trans_quat_to_T((1, 2, 3), quat(A)) @ (*POINTS[0], 1),
        np.c_[A.apply(POINTS[0]) + (1, 2, 3), np.ones(200)],
        atol=1e-12,
    )


def test_matrices_and_rotation_vectors():
    close(geom.quat_to_R(quat(A)), A.as_matrix(), atol=1e-12)
    close(geom.R_to_quat(A.as_matrix()), quat(A), atol=1e-12)
    close(geom.quat_to_rotvec(-quat(A)), A.as_rotvec(), atol=1e-12)
    same_turn(geom.axis_angle_to_quat(A.magnitude(), A.as_rotvec()), A)
    close(geom.rotvec_to_quat((0, 0, 0)), geom.identity_quat())


@pytest.mark.parametrize(("rpy", "order"), [(False, "XYZ"), (True, "xyz")])
def test_angles_also_in_gimbal_lock(rpy, order):
    close(geom.quat_to_xyz(quat(A), rpy=rpy, degrees=True), A.as_euler(order, degrees=True), atol=1e-9)
    same_turn(geom.xyz_to_quat(A.as_euler(order), rpy=rpy), A)
    locked = Rotation.from_euler(order, [(30, 90, 10), (-100, -90, 40)], degrees=True)
    same_turn(geom.xyz_to_quat(geom.quat_to_xyz(quat(locked), rpy), rpy), locked)


def matrices(rotation, shifts):
    return np.block([[rotation.as_matrix(), shifts[..., None]], [np.tile((0, 0, 0, 1), (len(shifts), 1, 1))]])


@pytest.mark.parametrize("make", [np.array, torch.tensor])
def test_transforms_are_made_applied_and_taken_apart(make):
    T, shifts = make(matrices(A, POINTS[::-1])), POINTS[::-1].copy()
    trans, quats = geom.T_to_trans_quat(T)
    assert type(trans) is type(quats) is type(T)
    close(trans, shifts)
    same_turn(quats, A)
    close(geom.trans_to_T(trans) @ geom.R_to_T(make(A.as_matrix())), T, atol=1e-12)
    close(geom.trans_quat_to_T(trans) @ geom.trans_quat_to_T(quat=quats), T, atol=1e-12)
    close(geom.inv_T(T) @ T, np.eye(4), atol=1e-12)
    close(geom.transform_by_T(make(POINTS), T), A.apply(POINTS) + shifts, atol=1e-12)
    close(geom.transform_by_T(make(POINTS), T[7]), A[7].apply(POINTS) + shifts[7], atol=1e-12)
    close(geom.transform_by_T(make(POINTS[0]), T), A.apply(POINTS[0]) + shifts, atol=1e-12)
    clouds = POINTS[:9].reshape(3, 3, 3)  # every axis is of one length, so that a wrong one would broadcast
    moved = geom.transform_by_T(make(clouds), T[:3])
    close(moved, [A[k].apply(clouds[k]) + shifts[k] for k in range(3)], atol=1e-12)
    close(geom.inv_transform_by_T(moved, T[:3]), clouds, atol=1e-12)
    pose = geom.transform_pos_quat_by_trans_quat(make(POINTS), make(quat(B)), trans, quats)
    close(geom.trans_quat_to_T(*pose), matrices(A, shifts) @ matrices(B, POINTS), atol=1e-12)
    close(
        geom.trans_quat_to_T(*geom.inv_transform_pos_quat_by_trans_quat(*pose, trans, quats)),
        matrices(B, POINTS),
        1e-12,
    )
    trans += 1
    close(T[:, :3, 3], shifts)


def test_matrices_to_and_from_angles():
    close(geom.R_to_xyz(A.as_matrix()), A.as_euler("XYZ"), atol=1e-9)
    close(geom.R_to_xyz(A.as_matrix(), rpy=True, degrees=True), A.as_euler("xyz", degrees=True), atol=1e-9)
    close(geom.axis_angle_to_R(3 * A.as_rotvec(), -A.magnitude()), A.inv().as_matrix(), atol=1e-12)
    close(geom.rotvec_to_R(geom.R_to_rotvec(A.as_matrix())), A.as_matrix(), atol=1e-12)


def test_slerp_takes_the_short_way_at_a_steady_rate():
    times = np.linspace(0, 1, 200)
    same_turn(geom.slerp(quat(A)[0], -2 * quat(A)[1], times), Slerp([0, 1], A[:2])(times))
    expected = A * Rotation.from_rotvec((A.inv() * B).as_rotvec() * times[:, None])
    for t in (times, times[:, None]):
        same_turn(geom.slerp(torch.tensor(quat(A)), quat(B), t), expected)
    close(geom.slerp(quat(A), quat(A), 0.3), quat(A), atol=1e-12)


def test_a_camera_pose_looks_along_minus_z_even_if_that_is_up():
    T = matrices(A, POINTS)
    pos, lookat, up = geom.T_to_pos_lookat_up(T)
    close(geom.pos_lookat_up_to_T(pos, lookat, 2 * up + lookat - pos), T, atol=1e-12)
    close(geom.pos_lookat_up_to_T((0, 0, 1), (0, 0, 0), (0, 0, 1))[:3, :3], np.eye(3))
    along = np.r_[np.eye(3), -np.eye(3), geom.normalize(POINTS)]
    frames = geom.z_up_to_R(along, along)
    close(frames[..., 2], along, atol=1e-12)
    close(frames, Rotation.from_matrix(frames).as_matrix(), atol=1e-12)


def test_tensors_give_tensors_and_wrong_shapes_raise():
    assert geom.transform_by_quat((1, 0, 0), quat=torch.tensor([[1.0, 0, 0, 0]])).dtype == torch.float32
    for bad in ((POINTS, POINTS), (POINTS[:5], quat(A)), ("up", quat(A))):
        with pytest.raises(gs.GenesisException):
            geom.transform_by_quat(*bad)
    with pytest.raises(gs.GenesisException, match=r"T has shape \(3, 4\); give \(..., 4, 4\)"):
        geom.T_to_trans_quat(np.eye(4)[:3])
