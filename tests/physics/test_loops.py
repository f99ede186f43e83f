"""Closed chains, against statics and geometry."""

import numpy as np
import pytest
import torch
from scenes import G, add_mjcf, close, may_not_converge, new_scene, run, sense

import genesis_sensors as gs

CRANK, COUPLER, ROCKER, BASE = 0.1, 0.3, 0.2, 0.25


def joints_of(angle):
    """The ends of the crank and of the coupler, as x + iz."""
    b, d = CRANK * np.exp(1j * angle), BASE
    gap = abs(d - b)
    return b, b + (d - b) / gap * COUPLER * np.exp(
        1j * np.arccos((COUPLER**2 + gap**2 - ROCKER**2) / (2 * COUPLER * gap))
    )


def add_four_bar(scene, angle=1.0, masses=(0.1, 0.2, 5.0), **options):
    """In the xz plane. Each link's mass is at its far end, and a positive angle lifts the crank."""
    b, c = joints_of(angle)
    ends = [f"{arm.real} 0 {arm.imag}" for arm in (b, c - b, BASE - c)]
    centers = (*ends[:2], "0 0 0")

    def link(k, name, inner=""):
        mass = f"<inertial pos='{centers[k]}' mass='{masses[k]}' diaginertia='1e-5 1e-5 1e-5'/>"
        return f"<body name='{name}' pos='{('0 0 0', *ends)[k]}'><joint axis='0 -1 0'/>{mass}{inner}</body>"

    tip = f"<body name='tip' pos='{ends[2]}'/>"
    chain = link(0, "crank", link(1, "coupler", link(2, "rocker", tip)))
    bodies = f"<body name='frame'>{chain}<body name='pivot' pos='{BASE} 0 0'/></body>"
    return add_mjcf(
        scene, bodies, "<equality><connect body1='tip' body2='pivot' anchor='0 0 0'/></equality>", **options
    )


def opening(linkage):
    return (linkage.get_link("tip").get_pos() - linkage.get_link("pivot").get_pos()).norm(dim=-1)


def potential(angle, masses=(0.1, 0.2, 5.0)):
    b, c = joints_of(angle)
    return G * (masses[0] * b.imag + (masses[1] + masses[2]) * c.imag)


def hold(linkage, target=0.0):
    linkage.set_dofs_kp(1e5, 0)
    linkage.set_dofs_kv(1e3, 0)
    linkage.control_dofs_position(target, 0)


@pytest.mark.parametrize(("angle", "load"), [(0.4, 5.0), (1.0, 0.02), (2.2, 100.0), (-1.0, 5.0)])
def test_a_four_bar_holds_its_load_with_the_torque_of_virtual_work(angle, load):
    scene, masses = new_scene(ground=False), (0.1, 0.2, load)
    linkage = add_four_bar(scene, angle, masses)
    torque = sense(scene, "JointTorque", linkage, dofs_idx_local=[0])
    scene.build()
    hold(linkage)
    assert run(scene, 100, lambda: opening(linkage)).max() < 1e-4
    angle += linkage.get_qpos()[0].item()
    close(
        torque.read(), (potential(angle + 1e-6, masses) - potential(angle - 1e-6, masses)) / 2e-6, rtol=1e-3, atol=1e-4
    )


@pytest.mark.parametrize("euler", [(0, 0, 0), (0, 0, 37)])
def test_force_torque_shows_a_rocker_as_a_two_force_member(euler):
    scene = new_scene(ground=False)
    linkage = add_four_bar(scene, euler=euler, pos=(3, -2, 1))
    cell, frame = (sense(scene, "ForceTorque", linkage, name) for name in ("tip", "frame"))
    scene.build()
    hold(linkage)
    run(scene, 100)
    b, c = joints_of(1.0)
    struts = np.array([[arm.real, arm.imag] for arm in (c - b, c - BASE)]).T
    along = np.linalg.solve(struts, [0, 5.2 * G])[1] * struts[:, 1]  # with which the rocker holds the load up
    close(cell.read().force, (-along[0], 0, -along[1]), atol=0.02)
    close(frame.read().force, (0, 0, (5.3 + linkage.get_link("frame").inertial_mass) * G), atol=0.02)
    listed = scene.rigid_solver.get_equality_constraints()
    assert listed["type"].tolist() == [gs.EQUALITY_TYPE.CONNECT]
    close(listed["force"][0, 2], along[1], atol=0.02)


@may_not_converge
@pytest.mark.parametrize("speed", [3.0, 20.0])
def test_a_driven_four_bar_stays_closed_at_the_default_step(speed):
    scene = new_scene(ground=False)
    linkage = add_four_bar(scene, masses=(0.1, 0.2, 0.3))
    scene.build()
    linkage.set_dofs_kv(50, 0)
    linkage.control_dofs_velocity(speed, 0)
    assert run(scene, 300, lambda: opening(linkage)).max() < 1e-4
    close(linkage.get_qpos()[0], speed * 3, rtol=0.02)


@pytest.mark.parametrize("speed", [2.0, 7.0])
def test_a_crank_at_a_steady_speed_needs_the_torque_of_lagranges_equation(speed):
    def inertia(angle):
        (b, c), (next_b, next_c) = joints_of(angle - 1e-6), joints_of(angle + 1e-6)
        return (0.1 * abs(next_b - b) ** 2 + 5.2 * abs(next_c - c) ** 2) / 4e-12

    scene = new_scene(ground=False)
    linkage = add_four_bar(scene)
    torque = sense(scene, "JointTorque", linkage, dofs_idx_local=[0])
    scene.build()
    linkage.set_dofs_kv(5000, 0)
    linkage.control_dofs_velocity(speed, 0)
    angles, torques = run(scene, 350, lambda: torch.cat([linkage.get_qpos(0) + 1, torque.read()]))[20:].T.astype(float)
    before, after = (potential(angles + x) + inertia(angles + x) * speed**2 / 2 for x in (-1e-3, 1e-3))
    close(torques[1:], (after - before)[:-1] / 2e-3, atol=0.01 * abs(torques).max())


def test_a_swinging_four_bar_keeps_its_energy():
    scene, masses = new_scene(ground=False, dt=0.005), (1.0, 0.2, 0.3)
    linkage = add_four_bar(scene, 0.0, masses)
    scene.build()
    angles = run(scene, 2000, lambda: linkage.get_qpos()[0])
    close(angles[-600:].max(), 0.0, atol=0.03)
    assert angles.min() < -1.5


def test_a_weld_between_free_bodies_makes_them_tumble_as_one():
    boxes = "<geom type='box' size='.1 .05 .02' mass='1'/>", "<geom type='box' size='.03 .05 .1' mass='3'/>"
    first, second = f"<body name='a'><freejoint/>{boxes[0]}", "<body name='b' pos='.3 .1 0' euler='.3 .2 .1'>"
    scene = new_scene(ground=False, gravity=(0, 0, 0), dt=0.002, enable_collision=False)
    weld = "<equality><weld body1='a' body2='b'/></equality>"
    welded = add_mjcf(scene, f"{first}</body>{second}<freejoint/>{boxes[1]}</body>", weld)
    whole = add_mjcf(scene, f"{first}{second}{boxes[1]}</body></body>")
    scene.build()
    for step in range(500):
        for entity in (welded, whole) if step < 100 else ():
            entity.apply_links_external_wrench((0, 0, 10), (0.5, 0, 0), 0)
        scene.step()
    assert whole.get_ang().norm() > 3
    close(welded.get_links_pos(), whole.get_links_pos(), atol=3e-3)
    close(welded.get_links_quat(), whole.get_links_quat(), atol=5e-3)


def test_a_connect_to_the_world_is_placed_and_scaled_with_its_file():
    scene = new_scene(ground=False)
    inner = "<freejoint/><geom size='.05' mass='2'/><site name='eye' pos='0 0 .5'/>"
    bodies = f"<site name='hook'/><body pos='0 0 -.5'>{inner}</body>"
    bob = add_mjcf(scene, bodies, "<equality><connect site1='eye' site2='hook'/></equality>", pos=(1, 2, 3), scale=2)
    scene.build()
    run(scene, 50)
    close(bob.get_pos(), (1, 2, 2), atol=1e-4)
    listed = scene.rigid_solver.get_equality_constraints()
    assert (listed["obj_a"].item(), listed["obj_b"].item()) == (0, -1)
    close(listed["force"][0], (0, 0, 16 * G, 0, 0, 0), atol=0.05)


@may_not_converge
def test_loops_give_the_same_bits_in_any_batch():
    def final(speeds):
        scene = new_scene(ground=False)
        linkage = add_four_bar(scene)
        scene.build(n_envs=len(speeds))
        linkage.set_dofs_kv(20, 0)
        linkage.control_dofs_velocity(speeds, 0)
        run(scene, 60)
        return linkage.get_qpos()

    assert torch.equal(final([0.0, 15.0, 4.0])[2], final([4.0])[0])


def test_a_weld_follows_a_mocap_body_and_is_flagged_where_it_cannot():
    scene = new_scene(ground=False)
    cart = "<body name='cart'><joint type='slide' axis='1 0 0' range='-.1 .1'/><geom size='.1'/></body>"
    rig = add_mjcf(
        scene, f"<body name='hand' mocap='true'/>{cart}", "<equality><weld body1='hand' body2='cart'/></equality>"
    )
    scene.build()
    rig.get_link("hand").move_to((0.01, 0, 0))
    run(scene, 1)
    close(rig.get_qpos(), 0.01, atol=1e-5)
    rig.get_link("hand").move_to((0.2, 0, 0))
    with pytest.warns(gs.GenesisWarning, match="did not converge"):
        run(scene, 3)
