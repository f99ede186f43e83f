"""Oracle: forward kinematics, which is checked against MuJoCo elsewhere; and geometry, for the nearest poses."""

import numpy as np
import pytest
from scenes import FEET, LEGS, PANDA_POSE, add_go2, add_mjcf, add_panda, close, new_scene, stand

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


def limb(name, joints, pos="0 0 0", length=0.04, tip=""):
    """A chain of hinges along x, each given as its attributes."""
    starts = [pos, *[f"{length} 0 0"] * (len(joints) - 1)]
    bodies = (
        f"<body pos='{at}'><joint name='{name}{k}' {joint}/><geom size='.005' contype='0' conaffinity='0'/>"
        for k, (at, joint) in enumerate(zip(starts, joints))
    )
    return "".join(bodies) + f"<body name='{name}' pos='{length} 0 0'>{tip}</body>" + "</body>" * len(joints)


def hand(base):
    """Five fingers of four joints, on a wrist of two."""
    finger = ["axis='0 0 1' range='-.35 .35'", *["axis='0 1 0' range='0 1.57'"] * 3]
    fingers = "".join(limb(f"tip{k}", finger, f"0.05 {0.022 * (k - 2)} 0") for k in range(5))
    wrist = limb("palm", ["axis='0 0 1' range='-.5 .2'", "axis='0 1 0' range='-.7 .5'"], tip=fingers)
    return f"<body>{base}<geom size='.02'/>{wrist}</body>"


def built(bodies, rest="", n_envs=0):
    scene = new_scene(ground=False)
    robot = add_mjcf(scene, bodies, rest)
    scene.build(n_envs=n_envs)
    return robot


def random_poses(robot, count, spread=1.0):
    """With a third of the joints at a limit. A free base comes first."""
    random, (lower, upper) = np.random.default_rng(0), (limit.numpy() for limit in robot.get_dofs_limit())
    lower, upper = lower[np.isfinite(lower)], upper[np.isfinite(upper)]
    places = random.random((count, len(lower)))
    joints = lower + (upper - lower) * np.where(random.random(places.shape) < 1 / 3, places.round(), places)
    return np.hstack([random.normal(0, spread, (count, robot.n_qs - len(lower))), joints])


def check_reached(robot, names, goals, turns=True, **options):
    links = [robot.get_link(name) for name in names]
    indices = [link.idx_local for link in links]
    poss, quats = robot.forward_kinematics(goals, links_idx_local=indices)
    targets = poss.unbind(-2), quats.unbind(-2) if turns else None
    qpos = robot.inverse_kinematics_multilink(links, *targets, **options)
    reached = robot.forward_kinematics(qpos, links_idx_local=indices)
    assert (reached[0] - poss).norm(dim=-1).max() < options.get("pos_tol", 5e-4)
    assert not turns or angle_between(reached[1], quats).max() < 5e-3
    return qpos, links, targets


@pytest.mark.parametrize("turns", [False, True])
@pytest.mark.parametrize("base", ["", "<freejoint/>"])
def test_five_fingers_reach_their_targets_whatever_the_batch(base, turns):
    robot = built(hand(base), n_envs=8)
    qpos, links, targets = check_reached(robot, [f"tip{k}" for k in range(5)], random_poses(robot, 8, 30), turns)
    lower, upper = (limit[-22:] for limit in robot.get_dofs_limit())
    assert ((qpos[:, -22:] >= lower) & (qpos[:, -22:] <= upper)).all()
    chosen = [part and [rows[[5, 2]] for rows in part] for part in targets]
    assert robot.inverse_kinematics_multilink(links, *chosen, envs_idx=[5, 2]).equal(qpos[[5, 2]])


def test_a_free_quadruped_reaches_tight_tolerances():
    scene = new_scene()
    robot = add_go2(scene)
    scene.build(n_envs=8)
    check_reached(robot, [*FEET, "base"], random_poses(robot, 8), pos_tol=1e-5, rot_tol=1e-5)


@pytest.mark.parametrize("polynomial", [(0.1, -2, 0), (0, 0.5, 0.6)])
def test_a_mimic_joint_follows_and_keeps_its_own_limits(polynomial):
    joints = ["axis='0 0 1' range='-2 2'", "axis='0 1 0' range='-2 2'", "axis='0 1 0' range='-1 1'"]
    equality = "<equality><joint joint1='tip2' joint2='tip1' polycoef='{} {} {} 0 0'/></equality>".format(*polynomial)
    robot = built(limb("tip", joints, length=0.2), equality, n_envs=8)
    leader = np.linspace(-0.45, 0.55, 8)
    goals = np.stack([leader * 3, leader, np.polyval(polynomial[::-1], leader)], 1)
    reached, (tip,), _ = check_reached(robot, ["tip"], goals, turns=False, dofs_idx_local=[0, 1])
    strained, _ = robot.inverse_kinematics(tip, (0, 0, -0.1), return_error=True)
    for qpos in (reached.numpy(), strained.numpy()):
        close(qpos[:, 2], np.polyval(polynomial[::-1], qpos[:, 1]), atol=1e-6)
        assert abs(qpos[:, 2]).max() < 1.0001


def test_a_ball_keeps_within_its_limit():
    robot = built(limb("tip", ["type='ball' range='0 0.5'"], length=1))
    qpos, error = robot.inverse_kinematics(robot.get_link("tip"), (0, 1, 0), return_error=True)
    close(geom.quat_to_rotvec(qpos), (0, 0, 0.5), atol=2e-3)
    qpos = robot.inverse_kinematics(robot.get_link("tip"), (0, 1, 0), respect_joint_limit=False)
    close(geom.transform_by_quat((1, 0, 0), qpos), (0, 1, 0), atol=5e-4)


def test_the_nearest_pose_points_at_a_target_out_of_reach():
    robot = built(limb("tip", ["axis='0 0 1'", "axis='0 1 0'", "axis='0 1 0'"], length=0.3), n_envs=3)
    targets = np.array([(-0.5, 0.6, 0.5), (0, -3, 1), (50, 50, -50)])
    qpos, error = robot.inverse_kinematics(robot.get_link("tip"), targets, return_error=True)
    close(error[:, :3].norm(dim=1), np.hypot(np.hypot(*targets.T[:2]) - 0.3, targets[:, 2]) - 0.6, atol=1e-4)
    assert qpos.abs().max() <= np.pi


def test_a_loose_tolerance_makes_room_for_a_tight_one():
    robot = built(limb("tip", ["axis='0 0 1'"] * 2, length=0.3))
    robot.inverse_kinematics(robot.get_link("tip"), (0.3, 0.3, 0), geom.euler_to_quat((0, 0, 75)), rot_tol=0.3)


def test_the_search_takes_the_steps_that_its_options_allow():
    panda, hand = panda_in(0)

    def moved(**options):
        qpos, _ = panda.inverse_kinematics(hand, (0.5, 0.4, 0.3), max_samples=1, return_error=True, **options)
        return (qpos - panda.get_qpos()).abs().max()

    close(moved(max_solver_iters=1, max_step_size=0.01), 0.01, atol=1e-6)
    close(moved(max_solver_iters=3, max_step_size=0.01), 0.03, atol=2e-3)
    assert moved(max_solver_iters=1, damping=10.0) < 0.01 < 0.1 < moved(max_solver_iters=1)


def test_each_environment_has_its_own_morph_mount_and_limits():
    scene = new_scene(ground=False)
    arms = (limb("tip", ["axis='0 0 1'"] * 3, length=length) for length in (0.2, 0.3))
    files = [f"<mujoco><worldbody>{arm}</worldbody></mujoco>" for arm in arms]
    robot = scene.add_entity([gs.morphs.MJCF(file=file) for file in files])
    scene.build(n_envs=2)
    robot.set_pos([(0, 0, 0), (1, 2, 3)])
    robot.set_dofs_limit([[0], [-2]], [[2], [0]], 1)
    qpos, *_ = check_reached(robot, ["tip"], [(1, 1, 1), (2, -1, 0.5)])
    close(qpos, [(1, 1, 1), (2, -1, 0.5)], atol=0.02)
