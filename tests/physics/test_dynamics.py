"""Oracles: MuJoCo for trees, and closed forms for drives, limits and couplings."""

import mujoco
import numpy as np
import pytest
from scenes import (
    FEET,
    LEGS,
    G,
    add_cube,
    add_go2,
    add_mjcf,
    add_pendulum,
    close,
    may_not_converge,
    new_scene,
    run,
    sense,
    stand,
)

import genesis_sensors as gs


def words(values):
    return " ".join(map(repr, np.asarray(values, float).tolist()))


def random_body(random, name, depth, may_be_free):
    kinds = [["hinge"], ["slide"], ["ball"], ["hinge", "hinge"], ["slide", "hinge"], ["hinge", "slide"], []]
    chosen = ["free"] if may_be_free and random.random() < 0.5 else kinds[random.integers(len(kinds) - may_be_free)]
    joints = "".join(
        "<freejoint/>"
        if kind == "free"
        else f"<joint type='{kind}' axis='{words(random.normal(size=3))}' pos='{words(random.normal(size=3) / 9)}' "
        f"armature='{random.random() / 9}' ref='{random.normal() * (kind != 'ball')}'/>"
        for kind in chosen
    )
    moments = random.uniform(0.05, 0.09, 3)
    frame = f"pos='{words(random.normal(size=3) / 4)}' quat='{words(random.normal(size=4))}'"
    inertial = f"<inertial {frame} mass='{random.uniform(0.2, 3)}' diaginertia='{words(moments)}'/>"
    children = "".join(
        random_body(random, f"{name}_{k}", depth - 1, False) for k in range(random.integers(1, 3) * (depth > 0))
    )
    frame = f"pos='{words(random.normal(size=3) / 2)}' quat='{words(random.normal(size=4))}'"
    return f"<body name='{name}' {frame}>{joints}{inertial}{children}</body>"


@pytest.mark.parametrize("seed", range(12))
def test_random_trees_agree_with_mujoco(seed, float64):
    random = np.random.default_rng(seed)
    bodies = random_body(random, "a", 3, True) + random_body(random, "b", 1, True)
    model = mujoco.MjModel.from_xml_string(
        f"<mujoco><compiler angle='radian'/><worldbody>{bodies}</worldbody></mujoco>"
    )
    data = mujoco.MjData(model)
    data.qpos, data.qvel, data.qfrc_applied = (random.normal(size=n) * 2 for n in (model.nq, model.nv, model.nv))
    mujoco.mj_normalizeQuat(model, data.qpos)
    mujoco.mj_forward(model, data)
    mass_matrix = np.zeros((model.nv, model.nv))
    for row, unit in zip(mass_matrix, np.eye(model.nv)):
        mujoco.mj_mulM(model, data, row, unit)

    scene = new_scene(dt=0.002, ground=False)
    tree = add_mjcf(scene, bodies)
    scene.build()
    tree.set_qpos(data.qpos)
    tree.set_dofs_velocity(data.qvel)
    tree.control_dofs_force(data.qfrc_applied)
    ids = [model.body(link.name).id for link in tree.links]
    close(tree.get_links_pos(), data.xpos[ids], atol=1e-8)
    close(tree.get_links_pos(ref=gs.link_ref_frame.link_COM), data.xipos[ids], atol=1e-8)
    close(abs((tree.get_links_quat().numpy() * data.xquat[ids]).sum(-1)), 1, atol=1e-12)
    close(tree.get_mass_mat(), mass_matrix, atol=1e-8)
    jacobian = np.zeros((6, model.nv))
    mujoco.mj_jacBody(model, data, jacobian[:3], jacobian[3:], ids[-1])
    close(tree.get_jacobian(tree.links[-1]), jacobian, atol=1e-8)
    close(np.concatenate([tree.get_links_vel()[-1], tree.get_links_ang()[-1]]), jacobian @ data.qvel, atol=1e-8)

    scene.step()
    acceleration = tree.get_dofs_acc().numpy()
    close(acceleration, data.qacc, atol=1e-8)
    close(data.qfrc_applied - mass_matrix @ acceleration, data.qfrc_bias, atol=1e-8)
    mujoco.mj_integratePos(model, data.qpos, data.qvel + 0.002 * data.qacc, 0.002)
    is_free = model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)
    of_free_root = (model.jnt_qposadr[is_free, None] + np.arange(7)).ravel()
    close(np.delete(tree.get_qpos().numpy(), of_free_root), np.delete(data.qpos, of_free_root), atol=1e-8)
    close(tree.get_qpos(), data.qpos, atol=2e-4)  # a free root keeps its tree's momentum, which differs by h^2


def test_springs_dampers_and_tendons_follow_mujoco(float64):
    mass = "<inertial pos='0.2 0 0' mass='1' diaginertia='0.01 0.01 0.01'/>"
    bodies = (
        f"<body><joint name='a' axis='0 1 0' stiffness='8' springref='0.3' damping='0.2'/>{mass}"
        f"<body pos='0.3 0 0'><joint name='b' axis='0 1 0' damping='0.05'/>{mass}</body></body>"
    )
    tendon = (
        "<tendon><fixed stiffness='3' damping='0.1' springlength='0.2'>"
        "<joint joint='a' coef='1'/><joint joint='b' coef='-2'/></fixed></tendon>"
    )
    xml = f"<mujoco><compiler angle='radian'/><option timestep='1e-4'/><worldbody>{bodies}</worldbody>{tendon}</mujoco>"
    model = mujoco.MjModel.from_xml_string(xml)
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 5000)
    scene = new_scene(dt=0.01, substeps=100, ground=False)
    arm = add_mjcf(scene, bodies, tendon)
    scene.build()
    run(scene, 50)
    close(arm.get_qpos(), data.qpos, atol=2e-3)


def test_a_foot_merged_or_kept_gives_the_same_mass_and_motion(float64):
    results = []
    for keep in ((), FEET):
        scene = new_scene(dt=0.005)
        robot = add_go2(scene, keep=keep, euler=(5, 8, 0))
        scene.build()
        stand(robot)
        run(scene, 100)
        results.append([robot.n_links, robot.get_mass(), robot.get_qpos()])
    assert [results[0][0], results[1][0]] == [13, 17]
    close([results[0][1], results[1][1]], 15.019, atol=1e-9)
    close(results[0][2], results[1][2], atol=1e-7)


def test_a_chain_of_massless_sliders_carries_its_load():
    link = "<link name='{}'/>"
    joint = (
        "<joint name='{1}' type='prismatic'><parent link='{0}'/><child link='{1}'/><axis xyz='{2}'/>"
        "<limit lower='-1' upper='1' effort='100' velocity='1'/></joint>"
    )
    load = "<inertial><mass value='1'/><inertia ixx='0.01' iyy='0.01' izz='0.01' ixy='0' ixz='0' iyz='0'/></inertial>"
    links = "".join(map(link.format, ("base", "z", "x"))) + f"<link name='y'>{load}</link>"
    joints = joint.format("base", "z", "0 0 1") + joint.format("z", "x", "1 0 0") + joint.format("x", "y", "0 1 0")
    scene = new_scene(ground=False)
    stage = scene.add_entity(
        gs.morphs.URDF(file=f"<robot name='r'>{links}{joints}</robot>", fixed=True, default_armature=0)
    )
    torque = sense(scene, "JointTorque", stage)
    scene.build()
    stage.control_dofs_position(0)
    run(scene, 400)
    close(torque.read(), (G, 0, 0), atol=1e-3)


def slider(scene, joint="", mass=2):
    inertial = f"<inertial pos='0 0 0' mass='{mass}' diaginertia='0.1 0.1 0.1'/>"
    return add_mjcf(scene, f"<body pos='0 0 1'><joint type='slide' axis='1 0 0' {joint}/>{inertial}</body>")


def test_gains_are_implicit_so_any_stiffness_is_stable():
    scene = new_scene(ground=False)
    cart = slider(scene)
    scene.build(n_envs=3)
    kp, kv = np.array([[10.0], [1e4], [1e9]]), np.array([[1.0], [0.0], [1e5]])
    cart.set_dofs_kp(kp)
    cart.set_dofs_kv(kv)
    cart.control_dofs_position_velocity(0.1, 0.5)
    scene.step()
    close(cart.get_dofs_velocity(), 0.01 * (kp * 0.1 + kv * 0.5) / (2 + 0.01 * kv + 1e-4 * kp), rtol=1e-5)
    run(scene, 200)
    close(cart.get_dofs_position()[1:], 0.1, atol=1e-4)


def test_velocity_control_against_damping():
    scene = new_scene(ground=False)
    cart = slider(scene, "damping='10'")
    scene.build()
    cart.set_dofs_kv(30)
    cart.control_dofs_velocity(2)
    run(scene, 100)
    close(cart.get_dofs_velocity(), 2 * 30 / 40, rtol=1e-4)
    close(cart.get_dofs_control_force(), 15, rtol=1e-3)


@pytest.mark.parametrize("command", ["control_dofs_force", "control_dofs_position", "control_dofs_velocity"])
def test_a_saturated_drive_gives_exactly_its_limit(command):
    scene = new_scene(ground=False)
    cart = slider(scene)
    scene.build(n_envs=2)
    cart.set_dofs_kp(1e4)
    cart.set_dofs_kv(1e3)
    cart.set_dofs_force_range(-3, 5)
    getattr(cart, command)([[100], [-100]])
    close(run(scene, 10, cart.get_dofs_acc), [[2.5], [-1.5]], rtol=1e-4)


def test_an_impact_cannot_force_a_drive_past_its_limit():
    scene = new_scene(ground=False, gravity=(0, 0, 0))
    cart = add_mjcf(scene, "<body><joint type='slide' axis='1 0 0'/><geom size='0.1' mass='1'/></body>")
    hammer = add_cube(scene, pos=(-0.3, 0, 0), mass=20)
    torque = sense(scene, "JointTorque", cart)
    scene.build()
    cart.set_dofs_kp(1e5)
    cart.set_dofs_kv(1e4)
    cart.set_dofs_force_range(-10, 10)
    cart.control_dofs_position(0)
    hammer.set_dofs_velocity(2, 0)
    efforts = run(scene, 30, torque.read)
    close(efforts.min(), -10, rtol=1e-5)
    close(20 * hammer.get_vel()[0] + cart.get_vel()[0], 40 + efforts.sum() * 0.01, rtol=1e-4)


def test_a_free_body_follows_position_commands():
    scene = new_scene(ground=False, gravity=(0, 0, 0))
    box = add_cube(scene)
    scene.build()
    box.set_dofs_kp([100] * 3 + [1] * 3)
    box.set_dofs_kv([20] * 3 + [0.1] * 3)
    box.control_dofs_position(target := (0.1, 0.2, 0.3, 0.5, -0.9, 2.5))
    run(scene, 300)
    close(box.get_dofs_position(), target, atol=1e-4)


@pytest.mark.parametrize("speed", [0.5, 30])
def test_a_limit_stops_a_joint_at_any_speed(speed):
    scene = new_scene(ground=False)
    cart = slider(scene, "range='-0.2 0.1'")
    scene.build(n_envs=2)
    cart.set_dofs_velocity([[speed], [-speed]])
    positions = run(scene, 60, cart.get_dofs_position)
    close([positions.max(), positions.min()], (0.1, -0.2), atol=5e-4)


def test_limits_can_be_switched_off():
    scene = new_scene(ground=False, enable_joint_limit=False)
    cart = slider(scene, "range='-0.2 0.1'")
    scene.build()
    cart.set_dofs_velocity(1)
    run(scene, 50)
    close(cart.get_dofs_position(), 0.5, rtol=1e-5)


def test_joint_friction_holds_without_creep_and_then_slips_by_coulomb():
    scene = new_scene(ground=False)
    arm = add_pendulum(scene)
    torque = sense(scene, "JointTorque", arm)
    scene.build(n_envs=2)
    arm.set_dofs_frictionloss([[10], [1]])
    scene.step()
    close(arm.get_dofs_acc()[1], (G / 2 - 1) / 0.25, rtol=1e-4)
    run(scene, 300)
    close(arm.get_dofs_position()[0], 0, atol=1e-6)
    close(torque.read()[0], -G / 2, rtol=1e-4)


def test_an_equality_couples_joints_by_its_polynomial_and_shares_the_load():
    scene = new_scene(ground=False, gravity=(0, 0, 0))
    body = (
        "<body><joint name='{}' type='slide' axis='1 0 0'/><inertial pos='0 0 0' mass='1' diaginertia='1 1 1'/></body>"
    )
    equality = "<equality><joint joint1='b' joint2='a' polycoef='0 2 1 0 0'/></equality>"
    pair = add_mjcf(scene, body.format("a") + body.format("b"), equality)
    scene.build()
    pair.control_dofs_force(1, 0)
    scene.step()
    close(pair.get_dofs_acc(), (0.2, 0.4), rtol=0.01)
    run(scene, 100)
    a, b = pair.get_qpos()
    close(b, 2 * a + a * a, atol=1e-4)


def test_a_tendon_limit_bounds_the_sum_of_its_joints():
    scene = new_scene(ground=False, gravity=(0, 0, 0))
    body = (
        "<body><joint name='{}' type='slide' axis='1 0 0'/><inertial pos='0 0 0' mass='1' diaginertia='1 1 1'/></body>"
    )
    tendon = "<tendon><fixed range='-1 0.1'><joint joint='a' coef='1'/><joint joint='b' coef='1'/></fixed></tendon>"
    pair = add_mjcf(scene, body.format("a") + body.format("b"), tendon)
    scene.build()
    pair.control_dofs_force(1)
    run(scene, 100)
    close(pair.get_qpos(), 0.05, atol=1e-4)


def test_mimic_fingers_at_scale_two_keep_their_ratio_and_double_their_travel():
    mass = "<inertial><mass value='0.1'/><inertia ixx='1e-4' iyy='1e-4' izz='1e-4' ixy='0' ixz='0' iyz='0'/></inertial>"
    finger = (
        f"<link name='{{0}}'>{mass}</link>"
        "<joint name='{0}' type='prismatic'><parent link='palm'/><child link='{0}'/>"
        "<axis xyz='0 1 0'/><limit lower='-0.04' upper='0.04' effort='50' velocity='1'/>{1}</joint>"
    )
    fingers = finger.format("left", "") + finger.format("right", "<mimic joint='left' multiplier='-0.5'/>")
    scene = new_scene(ground=False)
    hand = scene.add_entity(
        gs.morphs.URDF(file=f"<robot name='h'><link name='palm'/>{fingers}</robot>", fixed=True, scale=2)
    )
    scene.build()
    hand.control_dofs_force(2, 0)
    run(scene, 100)
    close(hand.get_qpos(), (0.08, -0.04), atol=1e-4)


def test_gravity_compensation_and_gravity_by_environment():
    scene = new_scene(ground=False)
    box = add_cube(scene, gravity_compensation=0.25)
    scene.build(n_envs=2)
    scene.rigid_solver.set_gravity((1, 0, 0), envs_idx=[1])
    scene.step()
    close(box.get_links_acc()[:, 0], [(0, 0, -0.75 * G), (0.75, 0, 0)], atol=1e-5)


def test_substeps_are_smaller_steps():
    results = []
    for dt, substeps in ((0.02, 4), (0.005, 1)):
        scene = new_scene(dt, substeps)
        robot = add_go2(scene)
        scene.build()
        stand(robot)
        run(scene, 80 // substeps)
        results.append(robot.get_dofs_position(LEGS))
    assert results[0].equal(results[1])


@may_not_converge
def test_a_planar_robot_behaves_the_same_far_down_its_track():
    scene = new_scene(ground=False)
    joints = "<joint type='slide' axis='1 0 0'/><joint axis='0 1 0'/>"
    arm = add_mjcf(scene, f"<body>{joints}<inertial pos='0.1 0 0' mass='1' diaginertia='1e-3 1e-3 1e-3'/></body>")
    scene.build(n_envs=2)
    arm.set_qpos([[0, 0], [5000, 0]])
    run(scene, 50)
    close(arm.get_qpos()[1, 1], arm.get_qpos()[0, 1], atol=1e-5)
