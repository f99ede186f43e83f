"""Oracle: SciPy's rotations."""

import numpy as np
import pytest
import torch
from scenes import close
from scipy.spatial.transform import Rotation

import genesis_sensors as gs
from genesis_sensors.utils import geom

A, B = Rotation.random(200, random_state=0), Rotation.random(200, random_state=1)
POINTS = np.random.default_rng(2).normal(size=(200, 3))


def quat(rotation):
    return rotation.as_quat(canonical=True, scalar_first=True)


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


def test_tensors_give_tensors_and_wrong_shapes_raise():
    assert geom.transform_by_quat((1, 0, 0), quat=torch.tensor([[1.0, 0, 0, 0]])).dtype == torch.float32
    for bad in ((POINTS, POINTS), (POINTS[:5], quat(A)), ("up", quat(A))):
        with pytest.raises(gs.GenesisException):
            geom.transform_by_quat(*bad)
