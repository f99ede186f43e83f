"""Welds and screws that are added at run time, against mechanics."""

import math

import pytest
import torch
from scenes import G, add_cube, add_pendulum, close, new_scene, run, sense

import genesis_sensors as gs


def add_post(scene, pos=(0, 0, 1)):
    return scene.add_entity(gs.morphs.Box(size=(0.1,) * 3, pos=pos, fixed=True))


def test_each_environment_welds_its_own_load_and_the_sensor_weighs_it():
    scene = new_scene(ground=False)
    post, cubes = add_post(scene), [add_cube(scene, (0.3 * mass, 0, 1), mass, euler=(10, 20, 30)) for mass in (1, 2)]
    cell, solver = sense(scene, "ForceTorque", post), scene.rigid_solver
    scene.build(n_envs=3)
    solver.add_weld_constraint(post.base_link_idx, cubes[0].base_link_idx, [0, 2])
    solver.add_weld_constraint(cubes[1].base_link_idx, post.base_link_idx, [1, 2])
    run(scene, 30)
    close(cell.read().force[:, 2], torch.tensor([1, 2, 3]) * G + 0.6 * G, rtol=1e-3)
    close(cell.read().torque[:, 1], torch.tensor([-0.3, -1.2, -1.5]) * G, rtol=1e-3)
    close(cubes[0].get_pos()[[0, 2]], (0.3, 0, 1), atol=1e-4)
    welds = solver.get_weld_constraints()
    assert welds["link_a"][:, :2].tolist() == [[0, -1], [2, -1], [0, 2]]
    close(welds["force"][2, :2, 2], (-G, 2 * G), rtol=1e-3)
    assert [len(links) for links in solver.get_weld_constraints(as_tensor=False, to_torch=False)["link_b"]] == [1, 1, 2]

    solver.delete_weld_constraint(cubes[0].base_link_idx, post.base_link_idx, [1, 2])
    run(scene, 10)
    close(cell.read().force[:, 2], torch.tensor([1, 2, 2]) * G + 0.6 * G, rtol=1e-3)
    close(cubes[0].get_vel()[2], (0, 0, -G * 0.1), atol=1e-3)


def test_a_load_welded_to_a_swinging_arm_shares_its_momentum():
    scene = new_scene(ground=False, gravity=(0, 0, 0))
    arm, cube = add_pendulum(scene), add_cube(scene, (1, 0, 1), 2.0)
    scene.build()
    arm.set_dofs_velocity(10.0)
    scene.rigid_solver.add_weld_constraint(arm.base_link_idx, cube.base_link_idx)
    radii = run(scene, 200, lambda: (cube.get_pos() - arm.get_pos()).norm())
    close(radii, 1.0, atol=1e-4)
    close(arm.get_dofs_velocity(), 10 * 0.25 / (2.25 + 2 * 0.01 / 6), rtol=5e-3)


def test_welded_bodies_do_not_push_each_other_until_they_are_freed():
    scene = new_scene(ground=False, gravity=(0, 0, 0))
    post, cube = add_post(scene), add_cube(scene, (0.09, 0, 1))
    scene.build(n_envs=2)
    scene.rigid_solver.add_weld_constraint(post.base_link_idx, cube.base_link_idx, 0)
    run(scene, 20)
    close(cube.get_pos()[0], (0.09, 0, 1), atol=1e-6)
    close(cube.get_links_net_contact_force()[0], 0)
    assert cube.get_pos()[1, 0] > 0.099


def test_a_state_keeps_its_welds_and_a_plain_reset_frees_them():
    scene = new_scene(ground=False)
    post, cube = add_post(scene), add_cube(scene, (0.3, 0, 1))
    scene.build()
    scene.rigid_solver.add_weld_constraint(post.base_link_idx, cube.base_link_idx)
    state = scene.get_state()
    scene.reset()
    assert run(scene, 20, cube.get_pos)[-1, 2] < 0.9
    scene.reset(state)
    close(run(scene, 20, cube.get_pos)[:, 2], 1, atol=1e-4)


def test_welds_give_the_same_bits_whatever_other_environments_weld():
    def final(n_envs):
        scene = new_scene()
        cubes = [add_cube(scene, (0.2 * k, 0, 0.3 + 0.1 * k), 1 + k, euler=(k * 20, 10, 0)) for k in range(3)]
        scene.build(n_envs=n_envs)
        for env, (a, b) in enumerate([(0, 1), (2, 1), (0, 2)][:n_envs]):
            scene.rigid_solver.add_weld_constraint(cubes[a].base_link_idx, cubes[b].base_link_idx, env)
        run(scene, 80)
        return scene.rigid_solver.get_qpos()[0]

    assert torch.equal(final(1), final(3))


@pytest.mark.parametrize("pitch", [0.05, -0.02])
def test_a_nut_runs_down_its_screw_as_its_inertia_allows_and_stops_at_its_limit(pitch):
    scene = new_scene(ground=False)
    bolt, nut = add_post(scene), add_cube(scene, (0, 0, 1))
    scene.build()
    scene.rigid_solver.add_screw_constraint(0, nut.base_link_idx, (0, 0, 2), pitch, limit=(-0.1, 0.1))
    run(scene, 40)
    lead = pitch / (2 * math.pi)
    close(nut.get_vel(), (0, 0, -0.4 * G / (1 + 0.01 / 6 / lead**2)), rtol=2e-3, atol=1e-5)
    close(nut.get_ang()[2] * lead, nut.get_vel()[2], rtol=1e-3)
    run(scene, 300)
    close(nut.get_pos() - bolt.get_pos(), (0, 0, -0.1), atol=1e-4)


def test_a_screw_holds_if_its_friction_exceeds_the_torque_of_its_load():
    scene = new_scene(ground=False)
    add_post(scene)
    nut, torque = add_cube(scene, (0, 0, 1)), G * 0.05 / (2 * math.pi)
    scene.build(n_envs=2)
    for env, share in enumerate((1.02, 0.5)):
        scene.rigid_solver.add_screw_constraint(0, 1, (0, 0, 1), 0.05, frictionloss=torque * share, envs_idx=env)
    run(scene, 20)
    close(nut.get_ang()[:, 2], (0, -0.2 * torque / 2 / (0.01 / 6 + (torque / G) ** 2)), rtol=2e-3, atol=1e-3)


def test_a_weld_that_cannot_be_is_refused_and_changes_nothing():
    scene = new_scene(max_dynamic_constraints=1)
    add_post(scene)
    for k in range(2):
        add_cube(scene, (k + 1, 0, 1))
    scene.build(n_envs=2)
    solver = scene.rigid_solver
    solver.add_weld_constraint(1, 2, 0)
    faults = {
        (2, 2): "two links",
        (-1, 2): "scene-wide",
        (2, 9): "9",
        (0, 1): "both fixed",
        (2, 1): "already",
        (2, 3): "room",
    }
    for links, cause in faults.items():
        with pytest.raises(gs.GenesisException, match=cause):
            solver.add_weld_constraint(*links)
            scene.synchronize()
    assert solver.get_weld_constraints()["link_b"][:, 0].tolist() == [2, -1]
