"""Torsional and rolling friction, against mechanics."""

import math

import numpy as np
import pytest
import torch
from scenes import G, add_ball, add_cube, add_mjcf, close, new_scene, run, sense

import genesis_sensors as gs

R = 0.05


def rough(**frictions):
    return {"contact": gs.materials.ContactMaterial(**frictions)}


@pytest.mark.parametrize("mass", [0.01, 20.0])
def test_a_spinning_ball_stops_when_mechanics_says(mass):
    scene = new_scene()
    ball = add_ball(scene, mass=mass, **rough(torsional_friction=0.002))
    scene.build()
    ball.set_dofs_velocity(20.0, 5)
    spins, times = run(scene, 130, ball.get_ang)[:, 2], np.arange(1, 131) * 0.01
    close(spins, np.maximum(20 - 0.002 * G / (0.4 * R**2) * times, 0), atol=0.05)
    close(spins[-10:], 0, atol=1e-4)


@pytest.mark.parametrize("heading", [0.0, 0.7, 2.5])
def test_a_rolling_ball_stops_when_mechanics_says_whichever_way_it_goes(heading):
    scene = new_scene()
    ball = add_ball(scene, **rough(rolling_friction=0.005))
    state = sense(scene, "ContactState", ball)
    scene.build()
    way, slowing = np.array([math.cos(heading), math.sin(heading), 0]), 0.005 * G / (1.4 * R)
    ball.set_dofs_velocity([*way, *np.cross((0, 0, 1 / R), way)])
    run(scene, 50)
    close(ball.get_vel(), way * (1 - slowing * 0.5), atol=3e-3)
    ahead = state.read().center_of_pressure - (ball.get_pos() - ball.get_vel() * 0.01)
    close(ahead[:2], way[:2] * 0.005, atol=1e-4)
    run(scene, 120)
    close(ball.get_vel(), 0, atol=1e-4)
    close(ball.get_pos()[:2], way[:2] / (2 * slowing), atol=0.008)


@pytest.mark.parametrize("share", [0.95, 1.05, 2.0])
def test_a_ball_stays_on_a_slope_until_its_tangent_exceeds_rolling_friction_over_radius(share):
    slope, way = math.atan(0.1 * share), np.array([0.6, 0.8, 0])
    scene = new_scene(gravity=G * (way * math.sin(slope) - (0, 0, math.cos(slope))))
    ball = add_ball(scene, **rough(rolling_friction=0.005))
    scene.build()
    run(scene, 100)
    close(ball.get_vel(), way * max(G * (math.sin(slope) - 0.1 * math.cos(slope)) / 1.4, 0), atol=1e-3, rtol=0.02)


def test_a_ball_that_rolls_across_a_slope_is_braked_against_its_path():
    scene = new_scene(gravity=(0, 1.5, -G), dt=0.002)
    ball = add_ball(scene, **rough(rolling_friction=0.005))
    scene.build()
    ball.set_dofs_velocity([1, 0, 0, 0, 1 / R, 0])
    run(scene, 500)
    vel = np.array([1.0, 0, 0])
    for _ in range(10_000):
        vel += ((0, 1.5, 0) - 0.1 * G * vel / np.linalg.norm(vel)) / 1.4 * 1e-4
    close(ball.get_vel(), vel, atol=0.01)


def test_force_torque_reads_the_torsion_on_a_drill():
    scene = new_scene()
    tip = "<body name='tip'><geom size='.05' mass='2' condim='4' friction='1 .01'/></body>"
    mass = "<inertial pos='0 0 0' mass='1' diaginertia='1e-3 1e-3 1e-3'/>"
    drill = add_mjcf(scene, f"<body pos='0 0 .05'><joint type='slide'/><joint/>{mass}{tip}</body>")
    cell = sense(scene, "ForceTorque", drill, "tip")
    scene.build()
    drill.set_dofs_kv(10, 1)
    drill.control_dofs_velocity(5, 1)
    run(scene, 50)
    close(cell.read().torque, (0, 0, 0.01 * 3 * G), atol=1e-3)


def test_the_points_of_a_face_share_its_torsion():
    scene = new_scene()
    cube = add_cube(scene, **rough(friction=0, torsional_friction=0.001))
    scene.build()
    cube.set_dofs_velocity(5.0, 5)
    run(scene, 50)
    close(cube.get_ang()[2], 5 - 0.5 * 0.001 * G / (0.01 / 6), rtol=0.01)


def test_contact_torques_give_the_same_bits_in_any_batch():
    def final(heights):
        scene = new_scene()
        ball = add_ball(scene, **rough(torsional_friction=0.002, rolling_friction=0.003))
        scene.build(n_envs=len(heights))
        ball.set_pos([(0, 0, height) for height in heights])
        ball.set_dofs_velocity([1, 0, 0, 3, 0, 10])
        run(scene, 60)
        return ball.get_qpos()

    assert torch.equal(final([0.05, 0.1, 0.4])[1], final([0.1])[0])


def test_a_material_given_after_build_needs_room_and_the_option_can_switch_it_off():
    spins = {}
    for enabled in (None, True, False):
        scene = new_scene(enable_torsional_friction=enabled)
        ball, material = add_ball(scene), gs.materials.ContactMaterial(torsional_friction=0.01)
        scene.build()
        if enabled is None:
            with pytest.raises(gs.GenesisException, match="enable_torsional_friction"):
                ball.set_link_material("base", material)
            assert scene.contact_materials()["/World/sphere"] != material
        else:
            ball.set_link_material("base", material)
        ball.set_dofs_velocity(5.0, 5)
        spins[enabled] = run(scene, 10, ball.get_ang)[-1, 2]
    close(list(spins.values()), (5, 0, 5), atol=1e-3)
