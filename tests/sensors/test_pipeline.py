"""The one pipeline, fed with known signals through a custom sensor."""

import numpy as np
import pytest
import torch
from scenes import add_cube, catch_up, close, new_scene, run, sense
from scipy import stats

import genesis_sensors as gs

CUSTOM = gs.sensors.types.Custom


class Ramp(gs.sensors.Custom):
    """1, 2, 3, ... in its first channel, and ten times that in its second."""

    n_channels = 2

    def measure(self, scene):
        return (scene.get_time() / scene.dt).round()[..., None] * torch.tensor([1, 10])


def ramps(*options, n_envs=0):
    scene = new_scene()
    sensors = [scene.add_sensor(Ramp(entity_idx=0, **chosen)) for chosen in options]
    scene.build(n_envs=n_envs)
    return scene, *sensors


def test_delay_and_history_combine():
    scene, sensor = ramps({"delay": 0.02, "history_length": 3})
    assert not sensor.read().any()
    readings = run(scene, 6, sensor.read)[..., 0]
    assert readings.tolist() == [[0, 0, 0], [0, 0, 0], [1, 0, 0], [2, 1, 0], [3, 2, 1], [4, 3, 2]]
    assert sensor.read_ground_truth().tolist() == [[6, 60], [5, 50], [4, 40]]


@pytest.mark.parametrize(("delay", "steps"), [(0.025, 2), (0.035, 4), (0.004, 0)])
def test_a_delay_is_rounded_to_whole_steps_with_a_warning(delay, steps):
    with pytest.warns(gs.GenesisWarning, match=f"rounded to {steps} steps"):
        scene, sensor = ramps({"delay": delay})
    assert run(scene, 9, sensor.read)[-1, 0] == 9 - steps


def test_jitter_adds_a_uniform_draw_before_the_rounding():
    scene, steady, shaky = ramps({"delay": 0.02}, {"delay": 0.02, "jitter": 0.02}, n_envs=4000)
    run(scene, 9)
    assert (steady.read()[:, 0] == 7).all()
    assert shaky.read()[:, 1].equal(shaky.read()[:, 0] * 10)
    close(np.bincount(9 - shaky.read()[:, 0].int()) / 4000, (0, 0, 0.25, 0.5, 0.25), atol=0.03)


def test_bias_comes_before_resolution_and_each_may_go_by_channel():
    scene, sensor = ramps({"bias": (0.6, -3), "resolution": (1, 4)})
    assert run(scene, 3, sensor.read).tolist() == [[2, 8], [3, 16], [4, 28]]


def test_noise_is_normal_and_independent_over_channels_sensors_environments_and_time():
    scene, *_ = ramps({"noise": (1, 2)}, {"noise": 3}, n_envs=2000)
    errors = run(scene, 50, lambda: scene.read_sensors()[CUSTOM] - scene.read_sensors(ground_truth=True)[CUSTOM])
    errors = errors / (1, 2, 3, 3)
    assert stats.kstest(errors.ravel(), "norm").pvalue > 0.01
    close(np.corrcoef(errors.reshape(-1, 4).T), np.eye(4), atol=0.012)
    close([(errors[1:] * errors[:-1]).mean(), (errors[:, 1:] * errors[:, :-1]).mean()], 0, atol=0.006)
    close((errors[1:, 1:] * errors[:-1, :-1]).mean(), 0, atol=0.006)


def test_a_random_walk_spreads_with_the_root_of_the_steps_and_a_reset_clears_it():
    scene, sensor = ramps({"random_walk": 0.5}, n_envs=4000)
    run(scene, 100)
    scene.reset_sensors(slice(2000))
    assert not sensor.read(slice(2000)).any()
    scene.step()
    drift = sensor.read() - sensor.read_ground_truth()
    close([drift[:2000].std(), drift[2000:].std()], (0.5, 0.5 * 101**0.5), rtol=0.04)


def test_setters_touch_only_the_environments_chosen():
    scene, sensor, other = ramps({"max_delay": 0.05}, {}, n_envs=12)
    sensor.set_bias([[1, 2], [3, 4]], envs_idx=[1, 9])
    sensor.set_resolution(4, envs_idx=2)
    sensor.set_delay([0.05, 0.01], envs_idx=[3, 4])
    sensor.set_noise((0, 1), envs_idx=5)
    sensor.set_random_walk((1, 0), envs_idx=6)
    sensor.set_delay(0.05, envs_idx=7)
    sensor.set_jitter(0.05, envs_idx=7)
    run(scene, 20)
    errors = run(scene, 21, lambda: sensor.read() - other.read())
    assert errors[-1, [0, 1, 2, 3, 4, 8, 9]].tolist() == [[0, 0], [1, 2], [-1, 2], [-5, -50], [-1, -10], [0, 0], [3, 4]]
    assert errors[-1, 5:7].astype(bool).tolist() == [[False, True], [True, False]]
    assert len(set(errors[:, 7, 0])) > 2
    assert set(errors[:, 7, 0]) <= set(range(-10, -4))


@pytest.mark.parametrize(
    ("setter", "value", "message"),
    [
        ("set_delay", 0.06, "max_delay"),
        ("set_delay", 0.0, "jitter"),
        ("set_jitter", 0.03, "at most the delay"),
        ("set_noise", -1, "under 0"),
        ("set_noise", (1, 2, 3), r"shape \(3,\)"),
        ("set_bias", float("nan"), "NaN"),
        ("set_pos_offset", (1, 0, 0), "would do nothing"),
    ],
)
def test_a_bad_setting_raises(setter, value, message):
    scene, sensor = ramps({"delay": 0.02, "jitter": 0.01, "max_delay": 0.05}, n_envs=4)
    with pytest.raises(gs.GenesisException, match=message):
        getattr(sensor, setter)(value)
        catch_up(scene)


def test_mixed_histories_all_get_the_longest_and_keep_their_own_delay():
    scene, short, long = ramps({"delay": 0.01}, {"history_length": 3}, n_envs=2)
    run(scene, 5)
    assert scene.read_sensors()[CUSTOM][0, :, ::2].tolist() == [[4, 5], [3, 4], [2, 3]]
    assert (short.read().shape, long.read().shape, long.read([]).shape) == ((2, 2), (2, 3, 2), (0, 3, 2))


def test_columns_go_by_entity_and_then_by_order_added():
    scene = new_scene()
    light, heavy = add_cube(scene), add_cube(scene, pos=(1, 0, 0.05), mass=2)
    sensors = [sense(scene, "ContactForce", entity, bias=k) for k, entity in enumerate((heavy, light, heavy))]
    sense(scene, "Contact", light)
    scene.build(n_envs=3)
    run(scene, 20)
    forces = scene.read_sensors([2, 0])[gs.sensors.types.ContactForce]
    assert [sensor.columns for sensor in sensors] == [slice(3, 6), slice(0, 3), slice(6, 9)]
    assert all(forces[:, sensor.columns].equal(sensor.read([2, 0])) for sensor in sensors)
    assert list(heavy.read_sensors()) == [gs.sensors.types.ContactForce]
    assert heavy.read_sensors([2, 0])[gs.sensors.types.ContactForce].equal(forces[:, 3:])
    close(heavy.read_sensors(ground_truth=True)[gs.sensors.types.ContactForce], (0, 0, 19.62) * 2, atol=0.01)
    forces.zero_()
    assert sensors[0].read().any()


def test_a_custom_sensor_that_returns_the_wrong_thing_is_named():
    class Broken(Ramp):
        n_channels = 3

    scene = new_scene()
    with pytest.raises(gs.GenesisException, match="n_channels"):
        scene.add_sensor(gs.sensors.Custom(entity_idx=0))
    scene.add_sensor(Broken(entity_idx=0))
    scene.build(n_envs=4)
    with pytest.raises(gs.GenesisException, match=r"Broken.measure\(\) has shape \(4, 2\)"):
        scene.step()


def test_what_a_custom_sensor_makes_of_a_diverged_environment_stops_no_other():
    class Pace(gs.sensors.Custom):
        n_channels = 1

        def measure(self, scene):
            return 1 / scene.entities[0].get_vel()[:, 2:]

    scene = new_scene(ground=False)
    box = add_cube(scene)
    pace = scene.add_sensor(Pace(entity_idx=0))
    scene.build(n_envs=2)
    box.control_dofs_force(1e30, 0, envs_idx=0)
    with pytest.warns(gs.GenesisWarning, match="diverged"):
        run(scene, 2)
    close(pace.read()[:, 0], (0, -1 / 0.1962), rtol=1e-5)
