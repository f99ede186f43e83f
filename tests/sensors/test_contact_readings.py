"""Contact and ContactForce. Oracle: statics and momentum."""

import numpy as np
import pytest
import torch
from scenes import FEET, G, add_ball, add_cube, add_go2, add_mjcf, close, new_scene, run, sense, stand

import genesis_sensors as gs
from genesis_sensors.utils import geom


def test_the_threshold_is_a_force():
    scene = new_scene()
    box = add_cube(scene)
    for threshold in (0, 5, 9.5, 10.5):
        sense(scene, "Contact", box, threshold=threshold)
    scene.build()
    run(scene, 30)
    assert scene.read_sensors()[gs.sensors.types.Contact].tolist() == [True, True, True, False]


@pytest.mark.parametrize("n_envs", [0, 1, 13])
def test_a_standing_go2s_feet_carry_its_weight(n_envs):
    scene = new_scene()
    robot = add_go2(scene)
    feet = [sense(scene, "ContactForce", robot, foot) for foot in FEET]
    scene.build(n_envs=n_envs)
    stand(robot)
    run(scene, 300)
    total = sum(geom.transform_by_quat(foot.read(), foot.link.get_quat()) for foot in feet)
    assert total.shape == ((n_envs, 3) if n_envs else (3,))
    close(total, (0, 0, 15.019 * G), atol=0.002 * 15.019 * G)


def test_friction_opposes_a_push_and_then_a_slide():
    scene = new_scene()
    box = add_cube(scene, friction=0.5)
    force = sense(scene, "ContactForce", box)
    scene.build()
    box.control_dofs_force(3, 0)
    run(scene, 50)
    close(force.read(), (-3, 0, G), atol=0.01)
    box.control_dofs_force(0, 0)
    box.set_dofs_velocity(3, 0)
    run(scene, 30)
    close(force.read(), (-G / 2, 0, G), atol=0.01)


def test_frames_on_a_ramp():
    scene = new_scene(ground=False)
    scene.add_entity(gs.morphs.Plane(euler=(0, 20, 0)))
    box = add_cube(scene, pos=geom.euler_to_R((0, 20, 0))[:, 2] * 0.05, euler=(0, 20, 0))
    options = {"frame": "world"}, {}, {"euler_offset": (0, 0, 90)}
    world, link, turned = (sense(scene, "ContactForce", box, **chosen) for chosen in options)
    scene.build()
    run(scene, 50)
    close(world.read(), (0, 0, G), atol=0.005)
    close(link.read(), (-3.355, 0, 9.218), atol=0.005)
    close(turned.read(), (0, 3.355, 9.218), atol=0.005)
    turned.set_quat_offset(geom.euler_to_quat((0, -20, 0)))
    scene.step()
    close(turned.read(), (0, 0, G), atol=0.005)


def test_a_dropped_box_touches_down_once():
    scene = new_scene(dt=0.005)
    touch = sense(scene, "Contact", add_cube(scene, pos=(0, 0, 0.25)))
    scene.build()
    assert np.diff(run(scene, 300, touch.read)[:, 0].astype(int)).tolist().count(0) == 298


def test_a_box_far_from_the_origin_reads_the_same():
    scene = new_scene()
    lower, upper = add_cube(scene, pos=(700, -700, 0.05), euler=(0, 0, 30)), add_cube(scene, pos=(700.01, -700, 0.15))
    force = sense(scene, "ContactForce", lower, filter_link_idx=[upper.links[0].idx])
    scene.build()
    run(scene, 50)
    close(run(scene, 100, force.read), (0, 0, 2 * G), atol=0.05)


def test_filters_leave_out_a_links_contacts():
    scene = new_scene()
    lower, upper = add_cube(scene), add_cube(scene, pos=(0, 0, 0.15), mass=2)
    for ignored in ([upper.links[0].idx], [0], [], [0, upper.links[0].idx]):
        sense(scene, "ContactForce", lower, filter_link_idx=ignored)
        sense(scene, "Contact", lower, filter_link_idx=ignored)
    scene.build()
    run(scene, 50)
    readings = scene.read_sensors()
    close(readings[gs.sensors.types.ContactForce][2::3], (29.43, -19.62, 9.81, 0), atol=0.01)
    assert readings[gs.sensors.types.Contact].tolist() == [True, True, True, False]


def test_a_pinched_part_touches_although_its_net_force_is_zero():
    scene = new_scene(ground=False, gravity=(0, 0, 0))
    finger = "<body pos='{0} 0 0'><joint type='slide' axis='{0} 0 0'/><geom type='box' size='0.01 0.1 0.1'/></body>"
    fingers = add_mjcf(scene, finger.format(0.06) + finger.format(-0.06))
    part = add_cube(scene, pos=(0, 0, 0))
    force, touch, firm = (
        sense(scene, "ContactForce", part),
        *(sense(scene, "Contact", part, threshold=t) for t in (9, 11)),
    )
    scene.build()
    fingers.control_dofs_force(-5)
    run(scene, 30)
    close(force.read(), 0, atol=1e-3)
    assert (touch.read().item(), firm.read().item()) == (True, False)


def test_the_mean_loses_no_impact_and_last_and_peak_are_single_substeps():
    def drop(dt, substeps, modes):
        scene = new_scene(dt, substeps)
        box = add_cube(scene, pos=(0, 0, 0.5))
        for mode in modes:
            sense(scene, "ContactForce", box, reduce=mode, frame="world")
        scene.build()
        return run(scene, round(1 / dt), lambda: scene.read_sensors()[gs.sensors.types.ContactForce][2::3]).T

    mean, last, peak = drop(0.02, 2, ("mean", "last", "peak"))
    substeps = drop(0.01, 1, ("mean",)).reshape(-1, 2)
    close(mean.sum() * 0.02, G, rtol=0.005)
    close([mean, last, peak], [substeps.mean(1), substeps[:, 1], substeps.max(1)], atol=1e-3)


@pytest.mark.parametrize("substeps", [1, 10])
def test_a_bounce_within_one_step_is_felt(substeps):
    scene = new_scene(0.02, substeps, gravity=(0, 0, 0))
    ball = add_ball(scene, pos=(0, 0, 0.065), contact=gs.materials.ContactMaterial(restitution=1))
    force, touch = sense(scene, "ContactForce", ball), sense(scene, "Contact", ball)
    scene.build()
    ball.set_dofs_velocity(-2, 2)
    scene.step()
    close(force.read(), (0, 0, 200), atol=0.01)
    close(ball.get_contacts()["force_a"], [(0, 0, 200)], atol=0.01)
    assert touch.read().item()
    scene.step()
    assert not touch.read().item()
    assert not len(ball.get_contacts()["link_a"])


def test_a_box_that_is_lifted_or_reset_into_the_air_reads_zero():
    scene = new_scene()
    box = add_cube(scene, pos=(0, 0, 0.1))
    plain, slow = sense(scene, "ContactForce", box), sense(scene, "ContactForce", box, delay=0.03, history_length=4)
    scene.build(n_envs=3)
    run(scene, 50)
    box.set_pos((0, 0, 1), envs_idx=0)
    scene.reset(envs_idx=[1])
    assert not plain.read(1).any()
    assert box.get_links_net_contact_force().any(-1).flatten().tolist() == [False, False, True]
    assert box.get_contacts()["valid_mask"].sum(1).tolist() == [0, 0, 4]
    for _ in range(6):
        scene.step()
        for _ in range(2):
            close(plain.read()[:, 2], (0, 0, G), atol=1e-3)
            assert not slow.read(1).any()


def test_forces_are_clamped_by_axis_and_keep_their_sign():
    scene = new_scene()
    box = add_cube(scene)
    sensors = [
        sense(scene, "ContactForce", box, **options)
        for options in ({"min_force": 2}, {"max_force": (2, 9, 5)}, {"bias": 1, "resolution": 2, "max_force": 5})
    ]
    scene.build()
    box.control_dofs_force((3, 1.5), (0, 1))
    run(scene, 50)
    close(torch.stack([sensor.read() for sensor in sensors]), [(-3, 0, G), (-2, -1.5, 5), (-2, 0, 5)], atol=0.01)
    close(sensors[2].read_ground_truth(), (-3, -1.5, 5), atol=0.01)


def test_noise_on_contact_is_in_newtons_and_warns_with_no_threshold():
    scene = new_scene()
    box = add_cube(scene)
    with pytest.warns(gs.GenesisWarning, match="threshold"):
        sense(scene, "Contact", box, noise=0.01)
    touch = sense(scene, "Contact", box, noise=1, threshold=G + 1)
    scene.build(n_envs=4000)
    run(scene, 20)
    close(touch.read().float().mean(), 0.1587, atol=0.02)
    assert not touch.read_ground_truth().any()
