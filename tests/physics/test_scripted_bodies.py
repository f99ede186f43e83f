"""Fixed roots that `move_to` moves, against mechanics."""

import math

import numpy as np
import pytest
from scenes import G, add_cube, add_mjcf, close, new_scene, run, sense

import genesis_sensors as gs


def add_table(scene):
    return scene.add_entity(gs.morphs.Box(size=(2, 2, 0.1), pos=(0, 0, -0.05), fixed=True))


def about_z(angle):
    return math.cos(angle / 2), 0, 0, math.sin(angle / 2)


@pytest.mark.parametrize("substeps", [1, 4])
def test_it_arrives_at_the_end_of_the_step_and_then_stands_still(substeps):
    scene = new_scene(ground=False, substeps=substeps)
    table = add_table(scene)
    scene.build(n_envs=2)
    table.base_link.move_to((0.1, 0, 0), about_z(0.2), envs_idx=1)
    close(table.get_pos()[1], (0, 0, -0.05), atol=1e-7)
    run(scene, 1)
    close(table.get_pos(), [(0, 0, -0.05), (0.1, 0, 0)], atol=1e-7)
    close(table.get_quat()[1], about_z(0.2), atol=1e-7)
    close(table.get_vel(), [(0, 0, 0), (10, 0, 5)], atol=1e-4)
    close(table.get_ang()[1], (0, 0, 20), atol=1e-4)
    run(scene, 1)
    close(table.get_pos()[1], (0.1, 0, 0), atol=1e-7)
    close(table.get_vel(), 0)


@pytest.mark.parametrize("morph", [gs.morphs.Plane(), gs.morphs.Box(size=(2, 2, 0.1), pos=(0, 0, -0.05), fixed=True)])
def test_a_table_that_accelerates_carries_its_load(morph):
    scene, acc = new_scene(ground=False), np.array([3.0, 0, 5.0])
    table, cube = scene.add_entity(morph), add_cube(scene, mass=2)
    force = sense(scene, "ContactForce", cube)
    scene.build()
    for step in range(1, 101):
        table.base_link.move_to(morph.pos + acc * (step * 0.01) ** 2 / 2)
        scene.step()
    close(force.read(), 2 * (acc + (0, 0, G)), atol=0.05)
    close(cube.get_pos(), acc / 2 + (0, 0, 0.05), atol=2e-4)


@pytest.mark.parametrize("reduce", ["last", "peak"])
def test_every_substep_has_its_share_of_a_steady_acceleration(reduce):
    scene, acc = new_scene(ground=False, dt=0.02, substeps=10), np.array([5.0, 0, -2.0])
    table, cube = add_table(scene), add_cube(scene)
    force = sense(scene, "ContactForce", cube, reduce=reduce)
    scene.build()
    for step in range(1, 41):
        table.base_link.move_to((0, 0, -0.05) + acc * (step * 0.02) ** 2 / 2)
        scene.step()
        if step == 10:  # it has caught up with the sudden start
            place = cube.get_pos() - table.get_pos()
    close(force.read(), acc + (0, 0, G), atol=0.1)
    close(cube.get_pos() - table.get_pos(), place, atol=1e-5)
    close(place, (0, 0, 0.1), atol=1.1e-3)


def test_a_teleport_takes_the_place_of_a_target():
    scene = new_scene(ground=False)
    table = add_table(scene)
    scene.build()
    table.base_link.move_to((0.001, 0, 0))
    table.set_pos((1, 0, 0))
    close(run(scene, 1, table.get_pos), (1, 0, 0))


def test_a_turntable_takes_a_cube_round_with_the_centripetal_force():
    scene, angle = new_scene(ground=False), 0.0
    table, cube = add_table(scene), add_cube(scene, (0.5, 0, 0.05))
    force = sense(scene, "ContactForce", cube, frame="world")
    scene.build()
    for step in range(400):
        angle += min(step * 0.03, 3.0) * 0.01
        table.base_link.move_to(quat=about_z(angle))
        scene.step()
    close(cube.get_pos(), (0.5 * math.cos(angle), 0.5 * math.sin(angle), 0.05), atol=1e-3)
    close(force.read()[:2].norm(), 4.5, rtol=0.01)


@pytest.mark.parametrize("substeps", [1, 5])
def test_a_fast_mocap_paddle_pushes_a_cube_ahead_of_it(substeps):
    scene = new_scene(substeps=substeps, gravity=(0, 0, 0), ground=False)
    paddle = add_mjcf(scene, "<body name='paddle' mocap='true'><geom type='box' size='.005 .2 .2'/></body>")
    cube = add_cube(scene, (0.2, 0, 0), side=0.02)
    scene.build()
    for step in range(1, 11):
        paddle.get_link("paddle").move_to((0.06 * step, 0, 0))
        scene.step()
    close(cube.get_vel(), (6, 0, 0), atol=0.01)
    close(cube.get_pos()[0], 0.615, atol=1e-3)


def test_an_arm_on_a_moving_base_feels_its_acceleration():
    scene = new_scene(ground=False)
    bob = "<joint axis='0 1 0' damping='2'/><inertial pos='0 0 -.5' mass='1' diaginertia='1e-6 1e-6 1e-6'/>"
    rig = add_mjcf(scene, f"<body name='base'><body name='bob'>{bob}</body></body>")
    imu, cell = sense(scene, "IMU", rig, "base"), sense(scene, "ForceTorque", rig, "base")
    scene.build()
    for step in range(1, 301):
        rig.base_link.move_to((4 * (step * 0.01) ** 2 / 2, 0, 0))
        scene.step()
    close(rig.get_qpos(), math.atan(4 / G), atol=2e-3)
    close(imu.read().lin_acc, (4, 0, G), atol=0.05)
    close(cell.read().force, (4, 0, G), atol=0.05)


def test_a_bead_on_a_rod_that_is_swung_round_flies_out_as_cosh():
    scene = new_scene(ground=False, dt=0.002)
    bead = "<body pos='.1 0 0'><joint type='slide' axis='1 0 0'/><geom size='.01'/></body>"
    rig = add_mjcf(scene, f"<body>{bead}</body>")
    scene.build()
    for step in range(1, 501):
        rig.base_link.move_to(quat=about_z(2 * step * 0.002))
        scene.step()
    close(rig.get_qpos() + 0.1, 0.1 * math.cosh(2), rtol=5e-3)


def test_a_reset_drops_the_target_and_only_fixed_roots_take_one():
    scene = new_scene(ground=False)
    table, cube = add_table(scene), add_cube(scene)
    scene.build()
    table.base_link.move_to((1, 0, 0))
    scene.reset()
    close(run(scene, 1, table.get_pos), (0, 0, -0.05), atol=1e-7)
    with pytest.raises(gs.GenesisException, match="fixed root"):
        cube.base_link.move_to((0, 0, 0))
    with pytest.raises(gs.GenesisException, match="no target"):
        table.base_link.move_to()


@pytest.mark.parametrize("substeps", [4, 10])
def test_a_shaken_table_gives_its_load_no_blows(substeps):
    scene, rate, acc = new_scene(ground=False, dt=0.02, substeps=substeps), 4 * np.pi, np.array([2.0, 0, 7.0])
    table, cube, forces = add_table(scene), add_cube(scene), []
    mean, peak = (sense(scene, "ContactForce", cube, reduce=reduce) for reduce in ("mean", "peak"))
    scene.build()
    for time in np.arange(1, 151) * 0.02:
        fade = min(time / 2, 1) ** 2 * (3 - 2 * min(time / 2, 1))
        table.base_link.move_to((0, 0, -0.05) + acc * fade * np.sin(rate * time) / rate**2)
        scene.step()
        forces.append([mean.read().numpy(), peak.read().numpy()])
    means, peaks = np.array(forces)[-25:].transpose(1, 0, 2)
    close(means.max(0), acc + (0, 0, G), rtol=0.02, atol=0.01)
    close(peaks.max(0), acc + (0, 0, G), rtol=0.02, atol=0.01)
    close(means[:, 2].min(), G - acc[2], atol=0.15)
