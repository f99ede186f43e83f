"""ContactState. Oracle: scripted phases, and statics."""

import pytest
import torch
from scenes import G, add_ball, add_cube, close, new_scene, run, sense

import genesis_sensors as gs


@pytest.mark.parametrize("hours", [0, pytest.param(1, marks=pytest.mark.cpu_only("it takes 720,000 steps"))])
def test_every_touchdown_is_counted_and_timed_however_late(hours):
    scene = new_scene(dt=0.005)
    box = add_cube(scene)
    state = sense(scene, "ContactState", box)
    scene.build()
    run(scene, 1 + 720_000 * hours)
    close(state.read().contact_time, 0.005 + 3600 * hours, rtol=1e-6)
    touchdowns = liftoffs = 0
    for _ in range(500):
        for height, steps in ((1, 40), (0.05, 3)):
            box.set_pos((0, 0, height))
            events = run(scene, steps, lambda: scene.read_sensors()[gs.sensors.types.ContactState][1:3]).sum(axis=0)
            touchdowns, liftoffs = touchdowns + events[0], liftoffs + events[1]
    assert (touchdowns, liftoffs) == (500, 500)
    reading = state.read()
    close(torch.cat(reading[3:7]), (0, 0.015, 0.2, 0.015), rtol=1e-6)


def test_a_bounce_within_one_step_gives_both_events_and_substep_times():
    scene = new_scene(0.02, 10, gravity=(0, 0, 0))
    ball = add_ball(scene, pos=(0, 0, 0.065), contact=gs.materials.ContactMaterial(restitution=1))
    state = sense(scene, "ContactState", ball)
    scene.build()
    ball.set_dofs_velocity(-2, 2)
    scene.step()
    reading = state.read()
    assert torch.cat(reading[:3]).tolist() == [False, True, True]
    close(torch.cat(reading[3:7]), (0.012, 0, 0.006, 0.002), atol=1e-7)
    close(reading.normal_force, (0, 0, 200), atol=0.01)


def test_load_centre_of_pressure_and_slip():
    scene = new_scene()
    box = add_cube(scene, pos=(1, 2, 0.05), friction=0.5)
    state, floor = sense(scene, "ContactState", box), sense(scene, "ContactState", scene.entities[0], threshold=11.5)
    scene.build(n_envs=3)
    box.control_dofs_force(3, 0, envs_idx=0)
    box.set_dofs_velocity(3, 1, envs_idx=1)
    box.set_pos((0, 0, 5), envs_idx=2)
    run(scene, 40)
    reading = state.read()
    assert reading.in_contact[:, 0].tolist() == [True, True, False]
    assert reading.slipping[:, 0].tolist() == [False, True, False]
    close(reading.normal_force, [(0, 0, G), (0, 0, G), (0, 0, 0)], atol=0.01)
    close(reading.friction_force, [(-3, 0, 0), (0, -G / 2, 0), (0, 0, 0)], atol=0.01)
    close(reading.friction_use[:, 0], (3 / 4.905, 1, 0), atol=0.005)
    close(reading.slip_speed[:, 0], (0, box.get_vel()[1, 1], 0), atol=1e-3)
    close((reading.center_of_pressure - box.get_pos())[0], (0.05 * 3 / G, 0, -0.05), atol=2e-4)
    assert not reading.center_of_pressure[2].any()
    close(floor.read().normal_force, -reading.normal_force)
    close(floor.read().center_of_pressure, reading.center_of_pressure)
    assert not floor.read().in_contact.any()


def test_flags_and_timers_are_delayed_and_reset_but_get_no_noise():
    scene = new_scene()
    box = add_cube(scene, pos=(0, 0, 0.06))
    plain = sense(scene, "ContactState", box, history_length=3)
    noisy = sense(scene, "ContactState", box, noise=1, bias=2, resolution=0.7, delay=0.02)
    with pytest.raises(gs.GenesisException, match="flags and timers"):
        sense(scene, "ContactState", box, noise=[1] * 19)
    scene.build()
    for _ in range(10):
        scene.step()
        assert all(a[2].equal(b) for a, b in zip(plain.read()[:7], noisy.read()[:7]))
    assert not plain.read().normal_force[2].equal(noisy.read().normal_force)
    scene.reset_sensors()
    scene.step()
    close(torch.cat(plain.read()[:7], dim=-1)[0], (1, 0, 0, 0, 0.01, 0, 0), atol=1e-7)
