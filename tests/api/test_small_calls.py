"""Energies, inverse weights, shapes, anchors and the like, against MuJoCo and mechanics."""

import warnings

import mujoco
import numpy as np
import pytest
import torch
from scenes import G, add_ball, add_cube, add_mjcf, add_panda, add_pendulum, catch_up, close, new_scene, run, sense

import genesis_sensors as gs

# A free tree with a ball, a link of three joints, springs, a sprung tendon and one shape of each kind.
BODIES = """
<body name="trunk" pos="0 0 2" euler="0.3 0.2 0.1"><freejoint/><geom type="box" size="0.1 0.2 0.3" euler="0.2 0 0.4"/>
  <body name="arm" pos="0.6 0 0"><joint name="ball" type="ball" pos="-0.1 0 0" stiffness="3" armature="0.02"/>
    <geom type="capsule" size="0.05 0.1" pos="0.1 0 0" euler="0 1 0"/>
    <body name="hand" pos="0.5 0.1 0" euler="0 0.5 0">
      <joint name="pitch" axis="0 1 0" pos="0 0 0.1" stiffness="2" springref="0.3" armature="0.01"/>
      <joint name="slide" type="slide" axis="1 1 0" stiffness="50"/><joint name="yaw" axis="0 0 1" pos="0.1 0 0"/>
      <geom type="cylinder" size="0.05 0.1" euler="1 0 0"/><geom type="ellipsoid" size="0.03 0.05 0.08" pos="0.2 0 0"/>
      <geom size="0.04" pos="0 0.2 0"/>
</body></body></body>"""
TENDON = """<tendon><fixed stiffness="7" springlength="0.1">
  <joint joint="pitch" coef="2"/><joint joint="yaw" coef="-1"/></fixed></tendon>"""


@pytest.fixture
def twins():
    """The tree in a random state in the second of two environments, and the same in MuJoCo."""
    scene = new_scene(enable_collision=False)
    add_cube(scene, (3, 0, 1))
    tree = add_mjcf(scene, BODIES, TENDON)
    scene.build(n_envs=2)
    model = mujoco.MjModel.from_xml_string(tree.morph.file)
    data, random = mujoco.MjData(model), np.random.default_rng(0)
    mujoco.mj_integratePos(model, data.qpos, random.normal(0, 0.4, model.nv), 1)
    data.qvel = random.normal(0, 1, model.nv)
    tree.set_qpos(data.qpos, envs_idx=1)
    tree.set_dofs_velocity(data.qvel, envs_idx=1)
    for stage in (mujoco.mj_forward, mujoco.mj_energyPos, mujoco.mj_energyVel, mujoco.mj_subtreeVel):
        stage(model, data)
    return scene, tree, model, data


def test_energies_are_mujocos(twins):
    _, tree, _, data = twins
    close(tree.get_potential_energy()[1], data.energy[0], rtol=1e-6)
    close(tree.get_kinetic_energy(1), data.energy[1], rtol=1e-5)
    close(tree.get_total_energy()[1], data.energy.sum(), rtol=1e-6)


def test_inverse_weights_are_mujocos_and_leave_the_scene_as_it_was(twins):
    _, tree, model, _ = twins
    before = tree.get_qpos(), tree.get_links_pos()
    close(tree.get_dofs_invweight(), model.dof_invweight0, rtol=1e-4)
    close(tree.get_links_invweight(), model.body_invweight0[1:], rtol=1e-4)
    close(tree.get_links_invweight([2], envs_idx=[1]), model.body_invweight0[None, 3:], rtol=1e-4)
    assert torch.equal(tree.get_qpos(), before[0]) and torch.equal(tree.get_links_pos(), before[1])


def test_the_mass_matrix_is_the_product_of_its_factors(twins):
    lower, inverse_diagonal = twins[1].get_mass_mat(decompose=True)
    close(lower.mT @ (lower / inverse_diagonal[..., None]), twins[1].get_mass_mat(), atol=1e-4)
    close(lower.triu(), np.eye(12), atol=1e-7)


def test_anchors_and_axes_are_mujocos_also_within_a_link_of_several_joints(twins):
    _, tree, _, data = twins
    for name in ("ball", "pitch", "slide", "yaw"):
        joint, theirs = tree.get_joint(name), data.joint(name)
        carried = theirs.xaxis * theirs.qpos if name == "slide" else 0
        close(joint.get_anchor_pos()[1], theirs.xanchor + carried, atol=1e-5)
        if name != "ball":
            close(joint.get_anchor_axis(1)[0], theirs.xaxis, atol=1e-5)


def test_the_root_com_is_that_of_the_whole_tree(twins):
    scene, tree, _, data = twins
    center = data.subtree_com[1]
    close(tree.get_links_pos(ref=gs.link_ref_frame.root_COM)[1], center, atol=1e-5)
    carried = tree.get_links_vel()[1].numpy() + np.cross(tree.get_links_ang()[1].numpy(), center - data.xpos[1:])
    close(tree.get_links_vel(ref="root_com")[1], carried, atol=1e-5)
    start = scene.get_state()
    speeds = []
    for place in ({"ref": "root_com"}, {"pos": center}):
        scene.reset(start)
        tree.get_link("hand").apply_external_force((300, 0, 0), 1, **place)
        speeds.append(run(scene, 1, tree.get_dofs_velocity))
    close(*speeds, atol=2e-3)


def test_shapes_have_mujocos_poses_and_sizes_and_boxes_that_hold_their_vertices(twins):
    _, tree, _, data = twins
    sizes = [(0.2, 0.4, 0.6), (0.05, 0.2), (0.05, 0.2), (0.03, 0.05, 0.08), (0.04,)]
    for k, (geom, vgeom, size) in enumerate(zip(tree.geoms, tree.vgeoms, sizes, strict=True)):
        close(geom.data, (*size, *[0] * 7)[:7], atol=1e-7)
        close(geom.get_pos()[1], data.geom_xpos[k], atol=1e-5)
        close(gs.utils.geom.quat_to_R(geom.get_quat()[1]).ravel(), data.geom_xmat[k], atol=1e-5)
        vertices = geom.get_verts()
        close(torch.stack([vertices.amin(1), vertices.amax(1)], 1), geom.get_AABB(), atol=1e-3)
        close(vgeom.get_vAABB(), geom.get_AABB(), atol=1e-5)
    close(tree.get_vAABB([1]), tree.get_AABB([1]), atol=1e-5)
    assert tree.get_verts().shape == (2, sum(len(geom.get_verts(0)[0]) for geom in tree.geoms), 3)
    assert tree.geoms[0].get_verts().shape == (2, 8, 3)
    close(tree.vgeoms[0].get_vverts(), tree.geoms[0].get_verts(), atol=1e-6)


def test_the_visual_box_follows_each_environments_morph():
    scene = new_scene()
    body = scene.add_entity([gs.morphs.Sphere(radius=0.1), gs.morphs.Box(size=(0.1, 0.4, 0.6))])
    scene.build(n_envs=3)
    close(body.get_vAABB()[:, 1], [(0.1, 0.1, 0.1), (0.1, 0.1, 0.1), (0.05, 0.2, 0.3)], atol=1e-6)
    with pytest.raises(gs.GenesisException, match="several morphs"):
        body.get_verts()
    with pytest.raises(gs.GenesisException, match="endless plane"):
        scene.entities[0].get_vAABB()


def test_a_link_is_pushed_by_a_vector_for_each_environment():
    scene = new_scene(gravity=(0, 0, 0), ground=False)
    cube = add_cube(scene, mass=2)
    scene.build(n_envs=3)
    cube.base_link.apply_external_force(np.eye(3))
    cube.base_link.apply_external_torque((0, 0, 0.01), envs_idx=[2])
    scene.step()
    close(cube.get_vel(), np.eye(3) * 0.01 / 2, atol=1e-7)
    close(cube.get_ang()[:, 2], [0, 0, 0.01 * 0.01 / (2 * 0.1**2 / 6)], atol=1e-6)
    assert (cube.base_link.dof_start, cube.base_link.root_idx) == (0, 0)


def test_an_affine_servo_settles_where_its_effort_is_zero_until_kp_is_set_again():
    scene = new_scene(gravity=(0, 0, 0))
    arm = add_pendulum(scene)
    scene.build(n_envs=2)
    arm.set_dofs_act_gain([30, 10])
    arm.set_dofs_act_bias(2, -20, -4)
    arm.control_dofs_position(0.4)
    close(arm.get_dofs_control_force()[:, 0], [14, 6], rtol=1e-6)
    run(scene, 300)
    close(arm.get_dofs_position()[:, 0], [14 / 20, 6 / 20], atol=1e-4)
    assert [float(term) for term in (arm.get_dofs_act_gain(envs_idx=0), *arm.get_dofs_act_bias())] == [30, 2, -20, -4]
    arm.set_dofs_kp(20, envs_idx=0)
    run(scene, 300)
    close(arm.get_dofs_position()[:, 0], [0.4, 6 / 20], atol=1e-4)
    with pytest.raises(gs.GenesisException, match="bias1=1 is positive"):
        arm.set_dofs_act_bias(0, 1, 0)


def test_a_setter_takes_one_value_for_each_environment_unless_there_are_as_many_dofs():
    scene = new_scene(batch_dofs_info=True, batch_links_info=True)
    arm = add_panda(scene)
    scene.build(n_envs=3)
    arm.set_dofs_kp([1, 2, 3])
    arm.set_dofs_kv([1, 2, 3], [0, 1, 2])
    arm.set_dofs_force_range([-4, -5], [4, 5], envs_idx=[2, 0])
    arm.set_links_mass(torch.tensor([6.0, 7.0, 8.0]), [1, 2])
    close(arm.get_dofs_kp(), [[1], [2], [3]])
    close(arm.get_dofs_kv([0, 1, 2]), [1, 2, 3])
    close(arm.get_dofs_force_range(envs_idx=[0, 2])[1], [[5], [4]])
    close(arm.get_links_mass([1, 2]), [[6], [7], [8]])
    with pytest.raises(gs.GenesisException, match="shape"):
        arm.set_pos([1, 2], envs_idx=[0, 1])


def test_an_imus_coupling_is_set_by_environment():
    scene = new_scene()
    imu = sense(scene, "IMU", add_cube(scene), magnetic_field=(1, 2, 3))
    scene.build(n_envs=3)
    matrix = np.arange(9.0).reshape(3, 3)
    imu.set_acc_cross_axis_coupling(0.1, envs_idx=0)
    imu.set_acc_cross_axis_coupling((0, 0, 0.2), envs_idx=1)
    imu.set_mag_cross_axis_coupling(matrix, envs_idx=2)
    run(scene, 30)
    close(imu.read().lin_acc, G * np.array([(0.1, 0.1, 1), (0.2, 0.2, 1), (0, 0, 1)]), atol=1e-3)
    close(imu.read().mag, [(1, 2, 3), (1, 2, 3), matrix @ (1, 2, 3)], atol=1e-3)


def test_entities_are_found_by_name_and_uid_and_gravity_is_set_through_sim():
    scene = new_scene()
    cube = add_cube(scene, (0, 0, 1), name="die")
    assert scene.entity_names == ("plane", "die") and len(cube.uid.short()) == 7
    assert scene.get_entity("die") is scene.get_entity(uid=cube.uid.short()) is cube
    for wrong in ({}, {"name": "dice"}, {"uid": "0"}, {"name": "die", "uid": cube.uid.short()}):
        with pytest.raises(gs.GenesisException, match="name or a uid|has no entity"):
            scene.get_entity(**wrong)
    scene.build(n_envs=2)
    scene.sim.set_gravity((1, 0, 0), envs_idx=1)
    scene.step()
    close(cube.get_vel(), [(0, 0, -G * 0.01), (0.01, 0, 0)], atol=1e-7)


@pytest.mark.parametrize(
    "argument, warns",
    [
        (1 / 60, True),
        (np.float32(0.5), True),
        (10, True),
        (0.01, False),
        (np.float32(0.01), False),
        (0, False),
        (np.True_, False),
    ],
)
def test_a_time_given_to_step_is_warned_of_unless_it_is_dt(argument, warns):
    scene = new_scene()
    scene.build()
    with warnings.catch_warnings(record=True, action="always") as caught:
        scene.step(argument)
        catch_up(scene)
    assert ["steps by the scene's dt, which is 0.01 s" in str(each.message) for each in caught] == [True] * warns
    assert scene.cur_t == 0.01


def test_debug_boxes_points_and_paths_are_drawn_where_they_are_put_and_can_be_moved():
    scene = new_scene()
    arm = add_pendulum(scene)
    scene.build()

    def drawn():
        found = scene._drawn_scene().frame().marks
        scene.clear_debug_objects()
        return found

    scene.draw_debug_box([(0, 0, 0), (1, 2, 3)])
    edges = drawn()
    assert len(edges) == 12 and abs(edges["vector"]).sum() == 24 and (edges["start"] + edges["vector"]).max() == 3
    scene.draw_debug_points(np.eye(3), colors=np.eye(3))
    close(drawn()["color"], np.c_[np.eye(3), np.ones(3)])
    scene.draw_debug_path(np.linspace(0, np.pi / 2, 20)[:, None], arm, density=0.1)
    close(drawn()["vector"][[0, 3]], [(0.1, 0, 0), (0, 0, -0.1)], atol=1e-6)
    things = scene.draw_debug_sphere((5, 5, 5)), scene.draw_debug_arrow((1, 1, 1), (2, 0, 0))
    scene.update_debug_objects(things, [gs.utils.geom.trans_to_T(np.array([0, 1.0, 0]))] * 2)
    moved = drawn()
    close(moved["start"], (0, 1, 0), atol=1e-6)
    close(moved["vector"][1], (0, 0, 2), atol=1e-6)
    scene.draw_debug_box([(1, -0.1, 0.9), (1.2, 0.1, 1.1)], color=(0, 1, 0), wireframe=False)
    picture = scene.add_camera(res=(20, 20), pos=(2, 0, 1), lookat=(0, 0, 1), debug=True).render()[0].astype(int)
    assert picture[10, 10, 1] > picture[10, 10, 0] + 60 and picture[0, 0, 1] < picture[0, 0, 0] + 20


@pytest.mark.parametrize(
    "switch, spin_lost",
    [
        ({}, 0.002 * G * 0.2 / 0.001),
        ({"enable_torsional_friction": None}, 0.002 * G * 0.2 / 0.001),
        ({"enable_torsional_friction": False}, 0),
    ],
)
def test_genesiss_torsional_friction_slows_a_spin_unless_the_scene_switches_it_off(switch, spin_lost):
    scene = new_scene(**switch)
    ball = add_ball(scene, friction=0.4, friction_torsional=0.002)
    scene.build()
    ball.set_dofs_velocity(10, 5)
    run(scene, 20)
    close(10 - ball.get_ang()[2], spin_lost, atol=0.02)
    geom = ball.get_link("sphere_baselink").geoms[0]
    close(torch.stack([geom.get_friction(), geom.get_friction_torsional()]), [0.4, 0.002 * bool(spin_lost)], rtol=1e-6)
    geom.set_friction(0.7)
    close(geom.get_friction(), 0.7, rtol=1e-6)
    assert ball.get_joint("sphere_baselink_joint") is ball.base_joint and scene.options.sim.dt == 0.01


def test_a_geom_gives_its_materials_rolling_friction():
    ball = add_ball(scene := new_scene(), friction_rolling=0.003)
    scene.build()
    close(ball.geoms[0].get_friction_rolling(), 0.003, rtol=1e-6)
