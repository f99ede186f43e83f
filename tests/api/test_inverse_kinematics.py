"""Oracle: forward kinematics, which is checked against MuJoCo elsewhere."""

import numpy as np
import pytest
from scenes import FEET, LEGS, PANDA_POSE, add_go2, add_panda, close, new_scene, stand

import genesis_sensors as gs
from genesis_sensors.utils import geom


def panda_in(n_envs):
    scene = new_scene()
    panda = add_panda(scene, pos=(0.2, 0.1, 0))
    scene.build(n_envs=n_envs)
    panda.set_qpos(PANDA_POSE)
    return panda, panda.get_link("hand")


def angle_between(a, b):
    return geom.quat_to_rotvec(geom.transform_quat_by_quat(geom.inv_quat(a), b)).norm(dim=-1)


def test_reachable_poses_are_reached_within_limits_and_nothing_else_changes():
    panda, hand = panda_in(40)
    lower, upper = panda.get_dofs_limit()
    goals = np.random.default_rng(0).uniform(lower * 0.9 + upper * 0.1, lower * 0.1 + upper * 0.9, (40, 9))
    pos, quat = (poses[:, 0] for poses in panda.forward_kinematics(goals, links_idx_local=hand.idx_local))
    before = panda.get_links_pos()
    qpos = panda.inverse_kinematics(hand, pos, quat)
    assert panda.get_links_pos().equal(before)
    assert qpos[:, 7:].equal(panda.get_qpos()[:, 7:])
    assert ((qpos >= lower) & (qpos <= upper)).all()
    assert panda.inverse_kinematics(hand, pos[7], quat[7], envs_idx=7).equal(qpos[7:8])
    panda.set_qpos(qpos)
    assert (hand.get_pos() - pos).norm(dim=-1).max() < 5.1e-4
    assert angle_between(hand.get_quat(), quat).max() < 5.1e-3


def test_a_target_out_of_reach_is_reported():
    panda, hand = panda_in(2)
    targets = [(0.6, 0, 0.5), (3, 0, 0.3)]
    with pytest.warns(gs.GenesisWarning, match="out of reach in 1 of 2 environments"):
        panda.inverse_kinematics(hand, targets, max_samples=3)
    qpos, error = panda.inverse_kinematics(hand, targets, max_samples=3, return_error=True)
    panda.set_qpos(qpos)
    close(hand.get_pos() + error[:, :3], targets, atol=1e-5)
    assert 1.8 < error[1].norm() < 2.2


def test_masks_a_local_point_and_chosen_dofs():
    panda, hand = panda_in(0)
    down = geom.euler_to_quat((180, 0, 140))
    options = {"pos_mask": (True, False, True), "rot_mask": (False, False, True), "dofs_idx_local": [1, 3, 5]}
    qpos = panda.inverse_kinematics(hand, (0.7, 9, 0.2), down, local_point=(0, 0, 0.1), **options)
    close(qpos[[0, 2, 4, 6]], np.array(PANDA_POSE)[[0, 2, 4, 6]], atol=1e-7)
    panda.set_qpos(qpos)
    close(hand.get_pos(), (0.7, 0.1, 0.3), atol=1.1e-3)


def test_several_links_and_a_free_base():
    scene = new_scene()
    robot = add_go2(scene)
    scene.build()
    stand(robot)
    feet = [robot.get_link(foot) for foot in FEET]
    planted, lean = [foot.get_pos() for foot in feet], geom.euler_to_quat((8, -5, 10))
    lifted = robot.inverse_kinematics_multilink(feet[:1], [planted[0] + 0.03], dofs_idx_local=LEGS)
    assert (lifted != robot.get_qpos()).nonzero().flatten().tolist() == [7, 8, 9]
    robot.set_qpos(
        robot.inverse_kinematics_multilink([*feet, robot.base_link], [*planted, (0, 0, 0.27)], [None] * 4 + [lean])
    )
    close([foot.get_pos() for foot in feet], np.stack(planted), atol=5e-4)
    assert angle_between(robot.get_quat(), lean) < 5e-3
