"""Overlaps that cannot be undone, or not at once. Oracles: statics, and that nothing is thrown."""

import numpy as np
import pytest
from floors import fixed_mesh
from scenes import LEGS, STANCE, G, add_ball, add_cube, add_go2, add_mjcf, close, may_not_converge, new_scene, run
from stress_scenes import sheet

import genesis_sensors as gs


@pytest.mark.parametrize("add_body", [add_cube, add_ball])
@pytest.mark.parametrize("overlap", [0.001, 0.01])
def test_a_body_jammed_between_walls_stays_and_its_force_levels_off(add_body, overlap):
    scene = new_scene(ground=False)
    walls = [
        scene.add_entity(gs.morphs.Box(size=(0.2, 1, 1), pos=(side * (0.15 - overlap), 0, 0), fixed=True))
        for side in (-1, 1)
    ]
    body = add_body(scene, pos=(0, 0, 0))
    scene.build()
    squeeze = run(scene, 200, walls[1].get_links_net_contact_force)[:, 0, 0]
    close(squeeze[100:], squeeze[-1], rtol=0.01)
    assert G < squeeze[-1] < 1e4
    close(body.get_links_net_contact_force()[0], (0, 0, G), atol=0.01 * G)
    close(body.get_pos(), 0, atol=0.002)


def test_a_wheel_that_its_axle_holds_in_the_ground_is_not_spun():
    scene = new_scene()
    wheel = add_mjcf(scene, "<body pos='0 0 0.095'><joint axis='0 1 0'/><geom size='0.1' mass='1'/></body>")
    scene.build()
    loads = run(scene, 200, wheel.get_links_net_contact_force)[:, -1, 2]
    close(loads[100:], loads[-1], rtol=0.01)
    assert 0 < loads[-1] < 1e4
    close(wheel.get_dofs_velocity(), 0, atol=1e-4)


@may_not_converge
@pytest.mark.parametrize("friction", [0, 0.5])
def test_a_ball_that_is_put_deep_into_a_wedge_is_not_shot_out(friction):
    scene, lean = new_scene(ground=False, gravity=(0, 0, 0)), np.radians(5)
    for side in (-1, 1):
        place = {"pos": (side * 0.145 / np.cos(lean), 0, 0), "euler": (0, side * np.degrees(lean), 0)}
        scene.add_entity(gs.morphs.Box(size=(0.2, 1, 1), fixed=True, **place), gs.materials.Rigid(friction=friction))
    ball = add_ball(scene, pos=(0, 0, 0), friction=friction)
    scene.build()
    assert abs(run(scene, 100, ball.get_vel)).max() < 1


def test_a_heavy_load_is_not_taken_for_a_jam():
    scene = new_scene()
    add_cube(scene, pos=(0, 0, 0.045), mass=0.1)
    load = add_cube(scene, pos=(0, 0, 0.14), mass=100)
    scene.build()
    assert run(scene, 100, load.get_vel)[:, 2].max() < 0.6
    close(load.get_pos()[2], 0.15, atol=2e-4)
    close(load.get_links_net_contact_force()[0, 2], 100 * G, rtol=1e-3)


@pytest.mark.parametrize("degrees, mass", [(0.5, 10), (1, 10), (2, 1000)])
def test_a_heavy_ball_comes_to_rest_in_a_narrow_slippery_groove(degrees, mass):
    scene, lean = new_scene(ground=False), np.radians(degrees)
    for side in (-1, 1):
        place = {"pos": (side * 0.1 * np.cos(lean), 0, -0.1 * np.sin(lean)), "euler": (0, side * degrees, 0)}
        scene.add_entity(gs.morphs.Box(size=(0.1, 1, 1), fixed=True, **place), gs.materials.Rigid(friction=0))
    ball = add_ball(scene, pos=(0, 0, 0), mass=mass, friction=0)
    scene.build()
    close(run(scene, 600, ball.get_links_net_contact_force)[500:, 0, 2], mass * G, rtol=0.01)
    assert -ball.get_pos()[2] * np.sin(lean) < 5e-4  # the overlap, within 1% of its radius


@may_not_converge
def test_a_leg_that_is_spawned_through_a_sheet_and_into_the_ground_is_flagged_and_does_not_diverge(tmp_path):
    """The ground pushes it up and the sheet's underside down, and each would stiffen with the other's force."""
    scene, random = new_scene(substeps=2), np.random.default_rng(0)
    dish = sheet(*[np.linspace(-0.3, 0.3, 13)] * 2, lambda x, y: 0.01 + 0.3 * (x * x + y * y))
    scene.add_entity(fixed_mesh(dish, tmp_path / "dish.stl"))
    robot = add_go2(scene, pos=(0.4, 0.4, 0.41))
    scene.build(n_envs=64)
    robot.set_dofs_kp(60, LEGS)
    robot.control_dofs_position(random.uniform(-1.5, 1.5, (64, 12)) + STANCE, LEGS)
    is_flagged = np.zeros(64, bool)
    for _ in range(30):
        was_crushed = (scene.get_contacts()["force_a"].norm(dim=2) > 1e6).any(dim=1).numpy()
        run(scene, 1)
        assert robot.get_dofs_velocity().abs().max() < 100
        assert scene.rigid_solver.get_unconverged_envs_mask()[was_crushed].all()
        is_flagged |= was_crushed
    assert is_flagged.any()
