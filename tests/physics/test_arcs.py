"""Bodies that are carried round. Oracle: what friction holds does not move on what holds it."""

import numpy as np
import pytest
from scenes import add_cube, add_mjcf, close, new_scene, run


@pytest.mark.parametrize("rate", [1, 5])
def test_a_cube_on_a_turntable_keeps_its_place(rate):
    scene = new_scene(ground=False)
    table = add_mjcf(scene, "<body><joint axis='0 0 1'/><geom type='box' size='0.5 0.5 0.02' mass='1000'/></body>")
    cube = add_cube(scene, pos=(0.2, 0, 0.03), mass=0.1, side=0.02)
    scene.build()
    table.set_dofs_velocity([rate])
    cube.set_dofs_velocity((0, rate * 0.2, 0, 0, 0, rate))
    places = []
    for steps in (50, 1000):
        run(scene, steps)
        places.append(complex(*cube.get_pos()[:2].tolist()) * np.exp(-1j * float(table.get_qpos())))
    assert abs(places[1] - places[0]) < 3e-4
    close(cube.get_links_net_contact_force()[0, :2].norm(), 0.1 * rate**2 * 0.2, rtol=0.01)


def test_a_swinging_gripper_keeps_its_hold():
    finger = "<body pos='0.5 {} 0'><joint name='{}' type='slide' axis='0 {} 0'/>{}</body>"
    pad = "<geom type='box' size='0.03 0.005 0.03'/>"
    mass = "<inertial pos='0.2 0 0' mass='2' diaginertia='0.1 0.1 0.1'/>"
    scene = new_scene(ground=False)
    fingers = finger.format(0.025, "a", -1, pad) + finger.format(-0.025, "b", 1, pad)
    mimic = "<equality><joint joint1='a' joint2='b'/></equality>"
    arm = add_mjcf(scene, f"<body><joint axis='0 0 1'/>{mass}{fingers}</body>", mimic)
    cube = add_cube(scene, pos=(0.5, 0, 0), mass=0.05, side=0.04)
    scene.build()
    arm.set_dofs_kp([2000], [0])
    arm.set_dofs_kv([100], [0])
    arm.control_dofs_force([20, 20], [1, 2])
    for step in range(1000):
        arm.control_dofs_position([0.5 * (1 - np.cos(np.pi * step * 0.01))], [0])
        run(scene, 1)
    close(cube.get_pos()[:2].norm(), 0.5, atol=1e-4)
