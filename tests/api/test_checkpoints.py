"""Checkpoints: a run goes on bit for bit, old files open, and a kill or a damaged file loses nothing."""

import json
import os
import signal
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from scenes import LEGS, add_array_sensors, add_cube, add_go2, add_mjcf, add_panda, close, new_scene, run, sense, stand

import genesis_sensors as gs
from genesis_sensors.engine.tables import Link
from genesis_sensors.saving import checkpoints

# The scene of `small()`, 30 steps after `push(...)`. Never write it again: it stands for users' old files.
VERSION_1 = Path(__file__).with_name("version_1.checkpoint")


def busy(seed=0):
    gs.init(seed=seed, logging_level="warning")
    scene = new_scene(max_control_delay=0.02)
    dog, arm, cube = add_go2(scene), add_panda(scene, pos=(2, 0, 0)), add_cube(scene, (1, 0, 0.06))
    sense(scene, "ContactState", dog, "FL_foot")
    sense(scene, "IMU", dog, noise=0.1, random_walk=0.01, delay=0.02, history_length=2)
    sense(scene, "ContactForce", cube)
    add_array_sensors(scene, cube)
    scene.build(n_envs=3)
    return scene, dog, arm, cube


def future(scene):
    def everything():
        parts = [scene.rigid_solver.get_qpos(), scene.get_time(), *scene.read_sensors().values()]
        return torch.cat([part.ravel().double() for part in parts])

    ahead = everything().numpy().tobytes() + run(scene, 15, everything).tobytes()
    scene.reset(envs_idx=[1])
    return scene.t, ahead + run(scene, 5, everything).tobytes()


def test_a_run_goes_on_bit_for_bit_in_a_new_scene_with_all_that_was_set(tmp_path):
    scene, dog, arm, cube = busy()
    _, imu, force, lidar, pad, _ = scene._suite.sensors
    stand(dog)
    dog.set_dofs_motor(20, 30, LEGS)
    dog.set_control_delay([0, 0.01, 0.02])
    dog.set_mass_shift([0, 1, 2], 0)
    cube.set_friction([0.1, 0.5, 1])
    arm.control_actuators(np.full(8, -0.3))
    scene.sim.set_gravity((1, 0, -9), 2)
    imu.set_gyro_cross_axis_coupling(0.1, 1)
    force.set_cross_talk(np.eye(3) + 0.1)
    force.set_bandwidth(10)
    lidar.set_noise([0.01, 0.02, 0.03])
    pad.set_gain(2)
    run(scene, 20)
    scene.rigid_solver.add_weld_constraint(0, cube.base_link_idx, 0)
    arm.base_link.move_to((2, 0, 0.001))
    cube.base_link.apply_external_force((5, 0, 0))
    scene.save_checkpoint(tmp_path / "deep" / "run")

    other = busy(seed=1)[0]
    other._suite.sensors[1].set_cross_talk(2 * np.eye(9))
    run(other, 3)
    other.load_checkpoint(tmp_path / "deep" / "run")
    assert future(other) == future(scene)


@pytest.mark.parametrize("through", ["a file", "a state"])
def test_a_run_goes_on_from_the_links_own_rounding(tmp_path, through):
    """On a GPU the step rounds links' velocities otherwise than a refresh does. The nudge stands for that."""
    scene, other = busy()[0], busy()[0]
    stand(scene.entities[1])
    stand(other.entities[1])
    run(scene, 20)
    velocities = scene._batch.simulation.items(Link.vel)
    velocities.write(velocities.read() * (1 + 2**-22))
    if through == "a file":
        scene.save_checkpoint(tmp_path / "run")
        other.load_checkpoint(tmp_path / "run")
    else:
        other.reset(scene.get_state())
    assert other.entities[1].get_links_vel().equal(scene.entities[1].get_links_vel())
    assert (
        run(other, 10, other.rigid_solver.get_qpos).tobytes() == run(scene, 10, scene.rigid_solver.get_qpos).tobytes()
    )


def small(side=0.1, n_envs=2, frame="link", **options):
    scene = new_scene(**options)
    cube = add_cube(scene, side=side, pos=(0, 0, side / 2))
    force = sense(scene, "ContactForce", cube, delay=0.02, frame=frame)
    pad = sense(
        scene, "TactileArray", cube, size=(0.1, 0.1), shape=(2, 2), pos_offset=(0, 0, -0.05), euler_offset=(180, 0, 0)
    )
    scene.build(n_envs)
    return scene, cube, force, pad


def push(scene, cube):
    cube.set_friction(np.resize([0.2, 1.0], scene.n_envs))
    cube.control_dofs_force(3.0, 0)
    run(scene, 30)


def test_a_file_of_version_1_opens_whole():
    scene, cube, force, pad = small()
    scene.load_checkpoint(VERSION_1)
    assert scene.t == 30
    for _ in range(2):
        close(cube.get_vel()[:, 0], [(3 - 0.2 * 9.81) * scene.cur_t, 0], atol=2e-3)
        close(force.read(), [(-0.2 * 9.81, 0, 9.81), (-3, 0, 9.81)], atol=0.02)
        close(pad.read().sum((1, 2))[:, 2], -9.81, atol=0.02)
        run(scene, 10)


def test_the_columns_are_those_of_the_present_version():
    """If this fails, raise VERSION, migrate the older files in `read_checkpoint`, and add a file of the new version."""
    scene = small()[0]
    with np.load(VERSION_1) as stored:
        theirs = {name: (stored[name].shape[2:], stored[name].dtype) for name in stored if name != "checkpoint.json"}
    stores = checkpoints._columns(scene._batch.simulation) | scene._suite.stores()
    assert {name: (store.shape[1:], np.asarray(store.read()).dtype) for name, store in stores.items()} == theirs


@pytest.mark.cpu_only("layouts are the CPU's")
def test_a_file_goes_from_one_layout_to_another(tmp_path):
    scene, cube, *_ = small(n_envs=70)
    push(scene, cube)
    scene.save_checkpoint(tmp_path / "a")
    gs.init(layout="gpu", logging_level="warning")
    other = small(n_envs=70)[0]
    other.load_checkpoint(tmp_path / "a")
    assert future(other) == future(scene)


@pytest.mark.parametrize(
    "change, message",
    [
        ({"dt": 0.005}, "dt=0.01, not 0.005"),
        ({"frame": "world"}, "other sensors"),
        ({"n_envs": 3}, "n_envs=2, not 3"),
        ({"max_control_delay": 0.05}, "Queued"),
    ],
)
def test_a_file_of_another_scene_is_refused_and_changes_nothing(change, message):
    scene, twin = small(**change)[0], small(**change)[0]
    with pytest.raises(gs.GenesisException, match=message):
        scene.load_checkpoint(VERSION_1)
    assert future(scene) == future(twin)


def test_links_of_other_lengths_are_placed_anew(tmp_path):
    def arm(length):
        scene, part = new_scene(ground=False), "<joint axis='0 0 1'/><geom size='0.05'/>"
        entity = add_mjcf(scene, f"<body>{part}<body name='tip' pos='{length} 0 0'>{part}</body></body>")
        scene.build()
        return scene, entity

    (scene, short), (other, long) = arm(0.3), arm(0.5)
    short.set_qpos([np.pi / 2, 0])
    scene.save_checkpoint(tmp_path / "a")
    with pytest.warns(gs.GenesisWarning, match="other shapes"):
        other.load_checkpoint(tmp_path / "a")
    close(long.get_link("tip").get_pos(), (0, 0.5, 0), atol=1e-6)


def test_other_shapes_keep_the_motion_and_find_their_contacts_anew():
    scene, cube, *_ = small(side=0.0999)
    with pytest.warns(gs.GenesisWarning, match="other shapes"):
        scene.load_checkpoint(VERSION_1)
    assert not scene.get_contacts()["valid_mask"].any()
    run(scene, 10)
    close(cube.get_vel()[0, 0], (3 - 0.2 * 9.81) * 0.4, atol=0.02)


def test_a_diverged_environment_is_warned_of_again_when_it_is_loaded(tmp_path):
    scene, cube, *_ = small()
    cube.set_dofs_velocity(1e15, envs_idx=1)
    with pytest.warns(gs.GenesisWarning, match="diverged"):
        run(scene, 1)
    scene.save_checkpoint(tmp_path / "a")
    with pytest.warns(gs.GenesisWarning, match=r"environments \[1\] had diverged"):
        small()[0].load_checkpoint(tmp_path / "a")


def test_damage_is_refused_or_harmless(tmp_path):
    scene, data, random = small()[0], VERSION_1.read_bytes(), np.random.default_rng(0)
    scene.load_checkpoint(VERSION_1)
    whole, n_refused = scene.get_state()._snapshot.reals, 0
    for place in random.integers(len(data), size=30):
        for damaged in (data[:place], data[:place] + bytes([data[place] ^ 16]) + data[place + 1 :]):
            (tmp_path / "a").write_bytes(damaged)
            try:
                scene.load_checkpoint(tmp_path / "a")
            except gs.GenesisException:
                n_refused += 1
            close(scene.get_state()._snapshot.reals, whole)
    assert n_refused > 40


def test_other_files_and_calls_are_explained(tmp_path):
    scene = small()[0]
    with zipfile.ZipFile(tmp_path / "later", "w") as archive:
        archive.writestr("checkpoint.json", json.dumps({"version": 99}))
    torch.save({}, tmp_path / "policy.pt")
    for name, message in (("later", "version 99"), ("policy.pt", "not a file that"), ("absent", "cannot be read")):
        with pytest.raises(gs.GenesisException, match=message):
            scene.load_checkpoint(tmp_path / name)
    with pytest.raises(gs.GenesisException, match="cannot be written"):
        scene.save_checkpoint(tmp_path)
    with pytest.raises(gs.GenesisException, match="builds no scene"):
        gs.Scene.load_checkpoint(VERSION_1)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_while_writing_leaves_the_earlier_file(tmp_path):
    header, arrays = checkpoints.read_checkpoint(VERSION_1)
    (path := tmp_path / "run").write_bytes(VERSION_1.read_bytes())

    class Fatal:
        def __array__(self, *_, **__):
            os.kill(os.getpid(), signal.SIGKILL)

    if not (child := os.fork()):
        try:
            checkpoints.write_checkpoint(path, header, {**arrays, "last": Fatal()})
        finally:
            os._exit(1)
    assert os.WTERMSIG(os.waitpid(child, 0)[1]) == signal.SIGKILL
    assert path.read_bytes() == VERSION_1.read_bytes()
