"""Loads, spins and slides far from the gentle ones. Oracles: weight, energy, and Coulomb's law."""

import numpy as np
import pytest
from scenes import G, add_cube, add_mjcf, close, new_scene, run

import genesis_sensors as gs


def test_a_5_g_cube_carries_a_thousand_times_its_weight():
    scene = new_scene()
    cube = scene.add_entity(gs.morphs.Box(size=(0.02,) * 3, pos=(0, 0, 0.01)))
    geom = "<geom type='box' size='0.1 0.1 0.1' mass='4.8'/>"
    add_mjcf(scene, f"<body pos='0 0 0.12'><joint type='slide' axis='0 0 1'/>{geom}</body>")
    scene.build()
    close(run(scene, 300, cube.get_pos)[:, 2], 0.01, atol=1e-4)
    close(scene.entities[0].get_links_net_contact_force()[0, 2], -(4.8 + cube.get_mass()) * G, rtol=1e-3)


def test_a_tumbling_body_gains_no_energy_and_its_centre_goes_straight():
    scene = new_scene(ground=False, gravity=(0, 0, 0))
    box = scene.add_entity(gs.morphs.Box(size=(0.3, 0.1, 0.02)))
    scene.build(n_envs=3)
    box.set_dofs_velocity(np.outer([0.3, 1, 5], (10, 14, 10)), [3, 4, 5])
    moments = box.get_links_inertia()[0].diagonal()
    start = (moments * box.get_dofs_velocity([3, 4, 5]) ** 2).sum(1)
    energies = run(scene, 1000, lambda: (moments * box.get_dofs_velocity([3, 4, 5]) ** 2).sum(1) / start)
    close(energies, 1, atol=0.01)
    close(box.get_pos(), 0, atol=1e-4)


def test_slow_motion_is_not_lost_far_from_the_origin():
    scene = new_scene(ground=False, gravity=(0, 0, 0))
    ball = scene.add_entity(gs.morphs.Sphere(pos=(700, 0, 0)))
    scene.build()
    ball.set_dofs_velocity(1e-3, 0)
    run(scene, 1000)
    close(ball.get_pos()[0], 700.01, atol=1e-4)


def test_thin_ellipsoids_dropped_in_any_attitude_come_down():
    scene = new_scene()
    seed = scene.add_entity(gs.morphs.Ellipsoid(radii=(0.1, 0.02, 0.01), pos=(0, 0, 1)))
    scene.build(n_envs=128)
    seed.set_quat(np.random.default_rng(0).normal(size=(128, 4)))
    assert run(scene, 300, seed.get_pos)[60:, :, 2].max() < 1


@pytest.mark.parametrize("friction", [1.0, 2.0])
def test_a_trailing_foot_obeys_coulomb_although_friction_lifts_it_more_than_its_load_does(friction):
    """A strut hinged 0.3 m up trails 0.1 m behind a cart. Moments about the hinge give its load."""
    scene = new_scene()
    foot = f"<geom size='0.001' pos='-0.1 0 -0.299' mass='1' friction='{friction}'/>"
    cart = add_mjcf(scene, f"<body pos='0 0 0.3'><joint type='slide' axis='1 0 0'/><joint axis='0 1 0'/>{foot}</body>")
    scene.build()
    cart.set_dofs_kv(1e4, 0)
    cart.set_dofs_velocity(2, 0)
    cart.control_dofs_velocity(2, 0)
    run(scene, 50)
    load = G * 0.1 / (0.1 + 0.3 * friction)
    close(run(scene, 20, cart.get_links_net_contact_force), (-friction * load, 0, load), atol=0.01 * load)
    assert scene.rigid_solver.get_residual() < 0.01 * load


@pytest.mark.parametrize("friction", [1.0, 2.0])
def test_a_leg_that_lands_hard_at_any_angle_keeps_its_foot_above_the_ground(friction):
    random, n_envs, scene = np.random.default_rng(0), 200, new_scene(dt=0.005)
    foot = f"<geom size='0.02' pos='0 0 -0.3' mass='0.2' friction='{friction}'/>"
    hip = "<joint type='slide' axis='1 0 0'/><joint type='slide'/><geom size='0.02' mass='10'/>"
    leg = add_mjcf(scene, f"<body>{hip}<body><joint axis='0 1 0'/>{foot}</body></body>")
    scene.build(n_envs=n_envs)
    angles = random.uniform(-1.2, 1.2, n_envs)
    leg.set_qpos(np.c_[0 * angles, 0.02 + 0.3 * np.cos(angles) + random.uniform(0, 0.02, n_envs), angles])
    leg.set_dofs_velocity(random.uniform((-8, -6, 0), (8, -2, 0), (n_envs, 3)))
    _, hip_height, angle = run(scene, 3, leg.get_qpos).T
    assert (hip_height - 0.3 * np.cos(angle)).min() > 0.015


def test_friction_that_is_switched_off_leaves_no_force_behind():
    scene = new_scene()
    cube = add_cube(scene)
    scene.build()
    cube.control_dofs_force(5, 0)
    run(scene, 30)
    cube.set_friction(0)
    cube.control_dofs_force((0, 30), (0, 2))
    close(run(scene, 1, cube.get_links_net_contact_force), 0, atol=1e-4)


@pytest.mark.parametrize("height", [0.3, 1.7])
def test_the_rounding_of_a_resting_bodys_height_is_not_read_as_force(height):
    scene = new_scene(ground=False)
    scene.add_entity(gs.morphs.Box(size=(1, 1, 0.1), pos=(0, 0, height - 0.05), fixed=True))
    cube = add_cube(scene, pos=(0.2, 0.1, height + 0.15), mass=10, side=0.3, euler=(0, 0, 20))
    scene.build()
    run(scene, 200)
    close(run(scene, 200, lambda: cube.get_contacts()["force_a"].norm(dim=-1)), 10 * G / 4, atol=0.005)
