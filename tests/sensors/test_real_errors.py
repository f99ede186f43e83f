"""Gain, cross-talk, bandwidth, range and sample rate, against theory; seeds; and `fit_noise`."""

import numpy as np
import pytest
import torch
from scenes import G, add_cube, add_mjcf, add_pendulum, close, new_scene, run, sense

import genesis_sensors as gs
from genesis_sensors.sensors import fit_noise

DT = 0.01


class Signal(gs.sensors.Custom):
    """Gives what a function makes of the number of the step."""

    def __init__(self, function, n_channels=1, **options):
        super().__init__(entity_idx=1, **options)
        self.function, self.n_channels, self.resets = function, n_channels, []

    def measure(self, scene):
        return self.function(scene.t)

    def reset(self, envs_idx):
        self.resets.append(envs_idx)


def cube_scene(*sensors, n_envs=0):
    scene = new_scene()
    add_cube(scene)
    added = [scene.add_sensor(sensor) for sensor in sensors]
    scene.build(n_envs=n_envs)
    return scene, *added


def phasor(values, frequency):
    return np.mean(values * np.exp(-2j * np.pi * frequency * DT * np.arange(len(values))))


@pytest.mark.parametrize("kind", ["JointTorque", "Raycaster"])
@pytest.mark.parametrize("frequency", [0.5, 2, 5])
def test_a_sine_through_the_bandwidth_has_the_gain_and_lag_of_a_first_order_filter(kind, frequency):
    scene = new_scene(gravity=(0, 0, 0))
    slider = add_mjcf(scene, "<body pos='0 0 1'><joint type='slide'/><geom size='0.1' mass='1'/></body>")
    rays = {"pattern": gs.sensors.RaycastPattern([(0, 0, -1)]), "exclude_link_idx": [k.idx for k in slider.links]}
    options = {"link_idx_local": slider.n_links - 1, "return_points": False, **rays} if kind == "Raycaster" else {}
    sensor = sense(scene, kind, slider, bandwidth=2, **options)
    scene.build()
    samples = []
    for step in range(300):
        slider.control_dofs_force([np.cos(2 * np.pi * frequency * DT * (step + 0.5))])
        scene.step()
        samples.append([scene.read_sensors(ground_truth=flag)[sensor.type].item() for flag in (True, False)])
    truth, read = (phasor(values, frequency) for values in np.array(samples)[100:].T)
    # A sample stands for the step that it ends, so for half a step earlier.
    response = read / truth * np.exp(-1j * np.pi * frequency * DT)
    close(abs(response), 1 / np.hypot(1, frequency / 2), rtol=0.005)
    close(np.degrees(np.angle(response)), -np.degrees(np.arctan(frequency / 2)), atol=0.25)


def test_a_step_through_the_bandwidth_is_exact_and_a_reset_clears_the_filter():
    scene, sensor = cube_scene(Signal(lambda t: [3.0], bandwidth=8), n_envs=2)
    rise = 3 * (1 - np.exp(-2 * np.pi * 8 * DT * np.arange(1, 6)))
    close(run(scene, 4, sensor.read)[:, 0, 0], rise[:4], rtol=1e-6)
    scene.reset(envs_idx=[1])
    scene.step()
    close(sensor.read()[:, 0], rise[[4, 0]], rtol=1e-6)


def test_the_terms_act_in_their_stated_order():
    mixing = [[1, 0.5, 0], [0, 1, 0], [0.25, 0, 1]]
    terms = {"cross_talk": mixing, "gain": (2, -1, 10), "bias": 0.3, "resolution": 0.5, "range": 7.2}
    scene, sensor = cube_scene(Signal(lambda t: [1.0, 2.0, 3.0], 3, **terms))
    scene.step()
    close(sensor.read(), [4.5, -1.5, 7.2], atol=1e-6)
    close(sensor.read_ground_truth(), [1, 2, 3])


@pytest.mark.parametrize("rate", [25, 30, 100])
def test_a_reading_is_held_until_the_next_is_due_and_then_delayed(rate):
    scene, sensor = cube_scene(Signal(lambda t: [float(t)], sample_rate=rate, delay=0.02))
    readings = run(scene, 102, sensor.read)[2:, 0]
    taken = 1 + np.ceil(np.arange(rate) / (rate * DT) - 1e-6)
    close(readings, taken[np.searchsorted(taken, np.arange(1, 101), "right") - 1])


@pytest.mark.parametrize("kind", ["ContactForce", "TactileArray"])
def test_setters_touch_only_the_environments_chosen(kind):
    pad = {"size": (0.1, 0.1), "shape": (1, 1), "pos_offset": (0, 0, -0.05)} if kind == "TactileArray" else {}
    scene, sensor = cube_scene(getattr(gs.sensors, kind)(entity_idx=1, euler_offset=(180, 0, 0), **pad), n_envs=6)
    run(scene, 20)
    sensor.set_gain(2, envs_idx=[1])
    sensor.set_range(5, envs_idx=[2])
    sensor.set_cross_talk([[0, 0, 1], [0, 1, 0], [0, 0, 1]], envs_idx=[3])
    sensor.set_bandwidth(1, envs_idx=[4])
    sensor.set_sample_rate(10, envs_idx=[5])
    scene.step()
    close(
        sensor.read().flatten(1)[:, ::2], -G * np.array([[0, 1], [0, 2], [0, 5 / G], [1, 1], [0, 1], [0, 1]]), atol=0.01
    )
    scene.rigid_solver.set_gravity((0, 0, -2 * G))
    run(scene, 5)
    close(sensor.read().flatten(1)[[0, 4, 5], 2], -G * np.array([2, 2 - np.exp(-0.1 * np.pi), 1]), rtol=0.02)


@pytest.mark.parametrize("kind", ["Contact", "ContactForce", "ContactState", "ForceTorque", "IMU", "JointTorque"])
def test_neutral_terms_change_no_bit(kind):
    readings = []
    for is_shaped in (False, True):
        scene = new_scene()
        body = add_pendulum(scene) if kind == "JointTorque" else add_cube(scene, pos=(0, 0, 0.06), euler=(4, 0, 0))
        sensor = sense(scene, kind, body, bias=0.1, delay=0.01, **({} if kind == "Contact" else {"noise": 0.1}))
        scene.build(n_envs=2)
        if is_shaped:
            sensor.set_gain(1)
            sensor.set_cross_talk(None)
        readings.append(run(scene, 15, lambda scene=scene, sensor=sensor: scene.read_sensors()[sensor.type]))
    assert np.array_equal(*readings)


def test_custom_is_told_of_each_reset():
    scene, _ = cube_scene(signal := Signal(lambda t: [0.0]), n_envs=3)
    signal.resets.clear()
    scene.reset(envs_idx=[2])
    scene.reset()
    assert [envs if envs is None else envs.tolist() for envs in signal.resets] == [[2], None]


def test_noise_starts_again_from_a_seed():
    scan = gs.sensors.Raycaster(pattern=gs.sensors.GridPattern(1.0), pos_offset=(0, 0, 1), noise=0.1, random_walk=0.1)
    scene, *_ = cube_scene(gs.sensors.ContactForce(entity_idx=1, noise=1.0), scan, n_envs=2)

    def episode(seed):
        scene.set_seed(seed)
        scene.reset()
        return run(scene, 3, lambda: torch.cat(list(scene.read_sensors().values()), dim=1))

    first, other, again = map(episode, (7, 8, 7))
    assert np.array_equal(first, again) and (first != other)[..., [0, -1]].all()


def test_fit_noise_recovers_what_a_sensor_was_given():
    given = {
        "bias": (0.5, -2, 1),
        "noise": (0.1, 0.3, 0.05),
        "random_walk": (0.01, 0, 0.004),
        "resolution": (0, 0.5, 0.02),
    }
    scene, sensor = cube_scene(gs.sensors.ContactForce(entity_idx=1, **given))
    fitted = fit_noise(run(scene, 20_000, sensor.read), DT, truth=(0, 0, G))
    for name, limits in (
        ("bias", (0.07, 0)),
        ("noise", (0, 0.03)),
        ("random_walk", (0, 0.15)),
        ("resolution", (0, 1e-4)),
    ):
        close(fitted[name], given[name], *limits)
    assert gs.sensors.ContactForce(entity_idx=1, **fitted).noise == fitted["noise"]


@pytest.mark.parametrize(("noise", "walk", "scale"), [(1, 0, 1), (0, 1, 1), (1, 0.05, 1e-9), (1, 1, 1e9)])
def test_fit_noise_tells_noise_from_drift_at_any_scale(noise, walk, scale):
    white, steps = np.random.default_rng(0).normal(size=(2, 4000, 50))
    fitted = fit_noise((white * noise + steps.cumsum(0) * walk) * scale, DT)
    close(np.median(fitted["noise"]) / scale, noise, atol=0.03 if noise else 0.1)
    close(np.median(fitted["random_walk"]) / scale, walk, rtol=0.05)
    assert not any(fitted["resolution"])


@pytest.mark.parametrize(("level", "step", "digits"), [(8e6, 1, 0), (101325, 0.01, 2), (1, 0.002394, 4)])
def test_fit_noise_finds_the_resolution_of_a_printed_log(level, step, digits):
    counts = np.round(level / step + np.random.default_rng(0).normal(size=5000) * 0.8)
    fitted = fit_noise(np.round(counts * step, digits), DT)
    close([*fitted["resolution"], *fitted["noise"]], [step, 0.8 * step], rtol=0.03)


def test_fit_noise_leaves_out_spikes_and_tells_of_a_jump():
    log = G + np.random.default_rng(0).normal(size=2000) * 0.01
    log[[0, 1, 900]] = 0
    with pytest.warns(gs.GenesisWarning, match="3 samples"):
        close(fit_noise(log, DT)["noise"], 0.01, rtol=0.05)
    with pytest.warns(gs.GenesisWarning, match="not at rest"):
        fit_noise(log[1000:] + (np.arange(1000) > 500), DT)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ((np.zeros((100, 3)), DT), "too short"),
        ((np.zeros((3, 1000)), DT), "too short"),
        ((np.zeros((300, 2, 3)), DT), "time, channels"),
        ((np.full((300, 3), np.nan), DT), "samples"),
        ((np.zeros((300, 3)), 0), "dt"),
        ((np.zeros((300, 3)), DT, (1, 2)), "truth"),
    ],
)
def test_fit_noise_refuses_what_it_cannot_fit(arguments, complaint):
    with pytest.raises(gs.GenesisException, match=complaint):
        fit_noise(*arguments)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"sample_rate": 101}, "exceeds 1 / dt"),
        ({"bandwidth": 0}, "bandwidth"),
        ({"range": -1}, "range"),
        ({"gain": (1, 2)}, "gain"),
        ({"cross_talk": np.eye(2)}, "cross_talk has shape"),
    ],
)
def test_bad_terms_are_refused(options, complaint):
    with pytest.raises(gs.GenesisException, match=complaint):
        cube_scene(gs.sensors.ContactForce(entity_idx=1, **options))
