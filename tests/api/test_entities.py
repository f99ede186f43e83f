"""Shapes, frames and orders that scripts rely on."""

import numpy as np
import pytest
import torch
from scenes import (
    FEET,
    LEGS,
    PANDA_POSE,
    G,
    add_cube,
    add_go2,
    add_panda,
    add_pendulum,
    catch_up,
    close,
    new_scene,
    run,
)

import genesis_sensors as gs
from genesis_sensors.utils import geom


def test_names_and_indices():
    scene = new_scene()
    boxes, robot = [add_cube(scene), add_cube(scene)], add_go2(scene, keep=FEET[::-1])
    assert [entity.name for entity in scene.entities] == ["plane", "box", "box_1", "go2"]
    assert [link.name for link in robot.links[:6]] == ["base", "FL_hip", "FL_thigh", "FL_calf", "FL_foot", "FR_hip"]
    assert (robot.idx, robot.n_links, robot.n_dofs, robot.n_qs, robot.n_geoms) == (3, 17, 18, 19, 27)
    hip, foot = robot.get_joint("FL_hip_joint"), robot.get_link("FL_foot")
    assert (robot.joints[0].name, hip.dof_start, hip.dofs_idx_local, hip.qs_idx_local) == ("root_joint", 18, [6], [7])
    assert (foot.idx, foot.idx_local, foot.path, boxes[1].links[0].path) == (7, 4, "/World/go2/FL_foot", "/World/box_1")


@pytest.mark.parametrize(("n_envs", "batch"), [(0, ()), (1, (1,)), (4, (4,))])
def test_shapes(n_envs, batch):
    scene = new_scene()
    robot = add_go2(scene, keep=())
    scene.build(n_envs=n_envs)
    shapes = {"pos": (3,), "quat": (4,), "vel": (3,), "ang": (3,), "qpos": (19,), "AABB": (2, 3), "mass_mat": (18, 18)}
    shapes |= {f"dofs_{name}": (18,) for name in ("position", "velocity", "acc", "force", "control_force")}
    shapes |= {f"links_{name}": (13, 3) for name in ("pos", "vel", "ang", "acc", "acc_ang", "net_contact_force")}
    for name, shape in shapes.items():
        value = getattr(robot, "get_" + name)()
        assert (value.shape, value.dtype) == ((*batch, *shape), gs.tc_float), name
    assert (robot.get_dofs_kp().shape, robot.get_mass().shape, robot.get_links_inertia().shape) == (
        (18,),
        (),
        (13, 3, 3),
    )
    assert scene.get_time().shape == scene.rigid_solver.get_residual().shape == batch


@pytest.mark.parametrize(
    ("envs_idx", "rows"),
    [
        (2, [2]),
        (np.int64(-1), [9]),
        ([8, 0], [8, 0]),
        (slice(1, None, 4), [1, 5, 9]),
        (range(2), [0, 1]),
        (torch.tensor([3, 4]), [3, 4]),
        (torch.arange(10) > 7, [8, 9]),
        ([], []),
    ],
)
def test_ways_to_choose_environments(envs_idx, rows):
    scene = new_scene()
    box = add_cube(scene, pos=(0, 0, 0))
    scene.build(n_envs=10, env_spacing=(5, 5))
    positions = np.arange(3 * len(rows)).reshape(-1, 3) + 1
    box.set_pos(positions, envs_idx)
    assert box.get_pos(envs_idx).tolist() == box.get_pos()[rows].tolist() == positions.tolist()
    assert box.get_pos().any(dim=1).sum() == len(rows)


def test_with_a_mask_a_setter_also_takes_a_row_for_every_environment():
    scene = new_scene()
    box = add_cube(scene, pos=(0, 0, 0))
    scene.build(n_envs=3)
    box.set_pos([[1, 1, 1], [2, 2, 2], [3, 3, 3]], [True, False, True])
    assert box.get_pos()[:, 0].tolist() == [1, 0, 3]


def test_the_frames_of_a_free_joint():
    scene = new_scene(ground=False, gravity=(0, 0, 0))
    box = add_cube(scene, euler=(10, 20, 30))
    scene.build()
    close(box.get_quat(), (0.95155, 0.03813, 0.18931, 0.23930), atol=1e-5)
    close(box.get_dofs_position()[3:], (-0.01948, 0.38820, 0.49658), atol=1e-5)
    box.set_dofs_velocity((1, 2, 3, 4, 5, 6))
    close(box.get_vel(), (1, 2, 3))
    close(box.get_ang(), geom.transform_by_quat((4, 5, 6), box.get_quat()), atol=1e-5)
    box.set_dofs_position(0.7, 5, zero_velocity=False)
    close(box.get_dofs_position(), (0, 0, 0.05, -0.01948, 0.38820, 0.7), atol=1e-5)
    assert box.get_vel().any()
    box.set_quat((2, 0, 0, 0))
    assert (box.get_quat().tolist(), box.get_vel().tolist()) == ([1, 0, 0, 0], [0, 0, 0])


def test_a_fixed_entity_can_be_placed_by_environment():
    scene = new_scene()
    shelf = scene.add_entity(gs.morphs.Box(size=(1, 1, 0.1), fixed=True))
    box = add_cube(scene, pos=(0, 0, 0.7))
    scene.build(n_envs=2)
    shelf.set_pos([(0, 0, 0.2), (0, 0, 0.5)])
    run(scene, 60)
    close(box.get_pos()[:, 2], (0.3, 0.6), atol=1e-3)
    close(shelf.get_AABB(1), [[(-0.5, -0.5, 0.45), (0.5, 0.5, 0.55)]], atol=1e-6)
    state = scene.get_state()
    scene.reset(envs_idx=0)
    close(shelf.get_pos()[:, 2], (0, 0.5))
    scene.reset(state)
    close(shelf.get_pos()[:, 2], (0.2, 0.5), atol=1e-7)


def test_no_effort_is_applied_before_a_command_and_a_command_persists():
    scene = new_scene(ground=False, gravity=(0, 0, 0))
    robot = add_go2(scene, fixed=True)
    scene.build()
    robot.set_dofs_position([0, 0.8, -1.5] * 4)
    run(scene, 5)
    assert not robot.get_dofs_velocity().any()
    robot.control_dofs_position(-1.2, -1)
    close(robot.get_dofs_control_force()[-2:], (0, 30), atol=1e-4)
    run(scene, 200)
    close(robot.get_dofs_position(-1), -1.2, atol=1e-3)


@pytest.mark.parametrize("name", ["kp", "kv", "armature", "damping", "frictionloss", "stiffness"])
def test_dof_parameters_go_by_environment_and_one_value_needs_them_to_agree(name):
    scene = new_scene()
    robot = add_go2(scene)
    scene.build(n_envs=3)
    setter, getter = getattr(robot, "set_dofs_" + name), getattr(robot, "get_dofs_" + name)
    setter(2, LEGS)
    setter([5, 6], [6, 7], envs_idx=[1])
    assert getter([6, 7, 8], envs_idx=[0, 1]).tolist() == [[2, 2, 2], [5, 6, 2]]
    assert getter([8]).tolist() == [2]
    with pytest.raises(gs.GenesisException, match="differs between environments"):
        getter()
        catch_up(scene)


def test_the_batch_flags_give_getters_an_environment_axis():
    scene = new_scene(batch_dofs_info=True, batch_links_info=True)
    robot = add_go2(scene)
    scene.build(n_envs=3)
    assert (robot.get_dofs_kp().shape, robot.get_mass().shape) == ((3, 18), (3,))
    close(robot.get_dofs_force_range(LEGS)[1], [23.7, 23.7, 35.55] * 4, rtol=1e-6)


def test_randomised_mass_centre_inertia_and_armature_move_a_pendulum_as_they_should():
    scene = new_scene(ground=False)
    arm = add_pendulum(scene, inertia=0.05)
    scene.build(n_envs=8)
    arm.set_links_mass(2, 0, envs_idx=1)
    arm.set_links_mass(1.5, 0, envs_idx=2)
    for shift in (9.0, 0.5):
        arm.set_mass_shift([[shift]], [0], envs_idx=[2])
    arm.set_mass(2, envs_idx=3)
    arm.set_links_COM((0.25, 0, 0), 0, envs_idx=4)
    arm.set_COM_shift((-0.25, 0, 0), envs_idx=5)
    arm.set_links_inertia(np.eye(3) * 0.75, 0, envs_idx=6)
    arm.set_dofs_armature(0.2, envs_idx=7)
    scene.step()
    right = np.array([0.5 / 0.3, 1 / 0.55, 1 / 0.55, 0.5 / 0.3, 0.25 / 0.1125, 0.25 / 0.1125, 0.5, 1]) * G
    close(arm.get_dofs_acc()[:, 0], right, rtol=1e-5)
    close(arm.get_dofs_force()[0], G / 2, rtol=1e-5)


def test_a_bodys_softness_follows_its_randomised_mass():
    scene = new_scene()
    box = add_cube(scene)
    scene.build(n_envs=2)
    box.links[0].set_mass([1, 300])
    run(scene, 50)
    close(box.get_links_net_contact_force()[:, 0, 2], (G, 300 * G), rtol=1e-3)
    for env, mass in enumerate((1, 300)):
        alone = new_scene()
        twin = add_cube(alone, mass=mass)
        alone.build()
        run(alone, 50)
        close(box.get_pos()[env], twin.get_pos(), atol=1e-7)


def test_an_external_wrench_lasts_one_step_and_calls_add_up():
    scene = new_scene(substeps=3, ground=False, gravity=(0, 0, 0))
    box = add_cube(scene, pos=(1, 0, 0), euler=(0, 0, 90), side=0.6)  # its inertia is 0.06
    scene.build(n_envs=5)
    box.apply_links_external_wrench((1, 0, 0), None, [0, 0], envs_idx=0)
    box.apply_links_external_wrench(None, (0, 0, 0.06), envs_idx=[0, 1])
    box.apply_links_external_wrench((1, 0, 0), pos=(0, 0.06, 0), local=True, envs_idx=2)
    box.apply_links_external_wrench((0, 1, 0), pos=(1.06, 0, 0), envs_idx=3)
    scene.rigid_solver.apply_links_external_force([[(0, 0, 1)]], links_idx=[0], envs_idx=[4], ref="link_com")
    run(scene, 3)
    close(box.get_vel() * 100, [(2, 0, 0), (0, 0, 0), (0, 1, 0), (0, 1, 0), (0, 0, 1)], atol=1e-5)
    close(box.get_ang()[:, 2] * 100, (1, 1, -1, 1, 0), atol=1e-5)


def test_commands_take_effect_after_their_delay():
    scene = new_scene(dt=0.02, substeps=4, ground=False, gravity=(0, 0, 0), max_control_delay=0.05)
    box = add_cube(scene)
    scene.build(n_envs=3)
    box.set_control_delay([0, 0.014, 0.05])
    box.control_dofs_force(1, 0)
    run(scene, 3)
    close(box.get_vel()[:, 0], (0.06, 0.045, 0.01), atol=1e-6)
    box.control_dofs_force(0, 0)
    run(scene, 5)
    close(box.get_vel()[:, 0], 0.06, atol=1e-6)
    with pytest.raises(gs.GenesisException, match="max_control_delay"):
        box.set_control_delay(0.06)


def test_link_acceleration_is_the_rate_of_link_velocity(float64):
    scene = new_scene(dt=1e-6)
    panda = add_panda(scene)
    scene.build()
    panda.set_qpos(PANDA_POSE)
    panda.set_dofs_velocity(np.linspace(-2, 2, 7), range(7))
    before = panda.get_links_vel(), panda.get_links_ang()
    scene.step()
    close(panda.get_links_acc(), (panda.get_links_vel() - before[0]) / 1e-6, atol=1e-3)
    close(panda.get_links_acc_ang(), (panda.get_links_ang() - before[1]) / 1e-6, atol=1e-3)


def test_rigid_options_may_carry_the_time_step():
    assert gs.Scene(rigid_options=gs.options.RigidOptions(dt=0.004)).dt == 0.004
    assert gs.Scene(gs.options.SimOptions(dt=0.02), gs.options.RigidOptions(dt=0.005)).substeps == 4
    assert gs.Scene(gs.options.SimOptions(dt=0.02, substeps=2), gs.options.RigidOptions(dt=0.02)).substeps == 2
    with pytest.raises(gs.GenesisException, match="dt=0.003"):
        gs.Scene(gs.options.SimOptions(dt=0.02), gs.options.RigidOptions(dt=0.003))


def test_an_empty_scene_steps():
    scene = new_scene(ground=False)
    scene.build(n_envs=2)
    scene.step()
    scene.reset(scene.get_state())
    assert (scene.read_sensors(), scene.get_contacts()["link_a"].shape, scene.t) == ({}, (2, 0), 1)
