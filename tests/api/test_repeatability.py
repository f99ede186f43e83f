"""The same seed gives an environment the same bits, whatever happens around it."""

import tempfile

import numpy as np
import pytest
import torch
from floors import fixed_mesh
from scenes import (
    FEET,
    LEGS,
    STANCE,
    G,
    add_array_sensors,
    add_cube,
    add_go2,
    add_random_bodies,
    catch_up,
    close,
    may_not_converge,
    new_scene,
    run,
    sense,
    stand,
)
from stress_scenes import sheet

import genesis_sensors as gs
from genesis_sensors.sensors.observer import step_with_sensors


class Tumble:
    """Flailing Go2s and loose bodies on rough ground and a mesh, with every sensor and their own commands."""

    def __init__(self, n_envs, first_env=0):
        self.scene = scene = new_scene(substeps=2, ground=False, max_control_delay=0.02)
        heights = np.random.default_rng(0).uniform(-0.03, 0.03, (30, 30))
        scene.add_entity(
            gs.morphs.Terrain(height_field=heights, horizontal_scale=0.15, vertical_scale=1, pos=(-2, -2, 0))
        )
        scene.add_entity(gs.morphs.Plane(pos=(0, 0, -0.01)))
        dish = sheet(*[np.linspace(-0.3, 0.3, 13)] * 2, lambda x, y: 0.3 * (x * x + y * y))
        with tempfile.TemporaryDirectory() as folder:
            scene.add_entity(fixed_mesh(dish, f"{folder}/dish.stl"))
        self.robot = robot = add_go2(scene, pos=(0.4, 0.4, 0.4))
        add_random_bodies(scene, np.random.default_rng(1), 4, spread=0.03)
        errors = {"noise": 0.1, "random_walk": 0.01, "delay": 0.02, "jitter": 0.01, "history_length": 2}
        for kind in ("ContactForce", "ContactState", "ForceTorque", "IMU"):
            sense(scene, kind, robot, FEET[0], **errors)
        sense(scene, "JointTorque", robot, **errors)
        sense(scene, "IMU", robot, gain=1.1, bandwidth=20, sample_rate=30, **errors)
        add_array_sensors(scene, add_cube(scene, pos=(-0.6, 0.4, 0.1), euler=(5, 10, 0)), bandwidth=20, **errors)
        scene.build(n_envs=n_envs, env_offset=first_env)
        stand(robot)
        randoms = [np.random.default_rng(env) for env in range(first_env, first_env + n_envs)]
        self.targets = np.stack([random.uniform(-1.5, 1.5, (8, 12)) for random in randoms], axis=1) + STANCE
        robot.set_dofs_frictionloss([[random.integers(2) * 0.2] for random in randoms], LEGS)
        robot.set_control_delay([random.integers(4) * 0.005 for random in randoms])

    def play(self, steps=80):
        readings = []
        for k in range(steps):
            self.robot.control_dofs_position(self.targets[k // 10], LEGS)
            self.scene.step()
            sensed = [reading.flatten(1) for reading in self.scene.read_sensors().values()]
            readings.append(torch.cat([self.scene.rigid_solver.get_qpos(), *sensed], dim=1))
        return torch.stack(readings, dim=1)


@may_not_converge
def test_batch_size_neighbours_and_threads_change_no_bit():
    whole = Tumble(27).play()
    assert whole.isfinite().all()
    assert not whole[0].equal(whole[1])
    assert Tumble(1, first_env=12).play().equal(whole[12:13])
    assert Tumble(10, first_env=5).play().equal(whole[5:15])
    gs.init(seed=0, n_threads=1, logging_level="warning")
    assert Tumble(27).play().equal(whole)


@may_not_converge
def test_the_gpu_layout_gives_the_same_bits_and_no_index_leaves_its_table():
    in_lanes = Tumble(35).play(60)
    gs.init(seed=0, layout="gpu", debug=True, logging_level="warning")
    assert Tumble(35).play(60).equal(in_lanes)


@pytest.mark.cpu_only("a GPU has no SIMD lanes")
@may_not_converge
def test_sixteen_lanes_give_the_same_bits_as_eight():
    in_eights = Tumble(35).play(60)
    gs.init(seed=0, layout="simd16", logging_level="warning")
    assert Tumble(35).play(60).equal(in_eights)


@may_not_converge
def test_no_index_leaves_its_table_in_lanes():
    usual = Tumble(3).play(60)
    gs.init(seed=0, debug=True, logging_level="warning")
    assert Tumble(3).play(60).equal(usual)


@pytest.mark.parametrize(
    "morphs",
    [
        [],
        [gs.morphs.Plane()],
        [gs.morphs.Sphere()],
        [gs.morphs.Sphere(collision=False)],
        [gs.morphs.Box(size=(1, 1, 1), fixed=True), gs.morphs.Terrain(height_field=np.zeros((2, 2)))],
    ],
)
def test_no_index_leaves_an_empty_table(morphs):
    gs.init(seed=0, debug=True, logging_level="warning")
    scene = new_scene(ground=False)
    for morph in morphs:
        scene.add_entity(morph)
    scene.build(n_envs=3)
    scene.step()
    assert not scene.get_contacts()["penetration"].any()


@may_not_converge
def test_a_state_replays_bit_for_bit_also_in_some_environments_only():
    tumble = Tumble(11)
    tumble.play(45)
    state, time = tumble.scene.get_state(), tumble.scene.get_time()
    first = tumble.play()
    tumble.scene.reset(state)
    assert tumble.scene.get_time().equal(time)
    assert tumble.play().equal(first)
    tumble.scene.reset(state, envs_idx=[2, 9])
    assert (tumble.play() == first).flatten(1).all(1).nonzero().flatten().tolist() == [2, 9]


@may_not_converge
def test_a_bare_reset_repeats_the_motion_but_not_the_noise():
    tumble = Tumble(3)
    tumble.scene.reset(tumble.scene.get_state())
    first, n_qs = tumble.play(), tumble.scene.rigid_solver.n_qs
    tumble.scene.reset()
    assert not tumble.scene.get_time().any()
    assert not tumble.robot.get_dofs_control_force().any()
    second = tumble.play()
    assert (second[:, -1, n_qs:] != first[:, -1, n_qs:]).float().mean() > 0.5
    tumble.scene.reset()
    assert tumble.play()[..., :n_qs].equal(second[..., :n_qs])


def test_the_seed_holds_for_the_scenes_built_after_it():
    def noise():
        scene = new_scene()
        force = sense(scene, "ContactForce", add_cube(scene), noise=1)
        scene.build()
        return run(scene, 3, force.read).tolist()

    first = noise()
    gs.set_random_seed(1)
    assert noise() != first
    gs.set_random_seed(0)
    assert noise() == first


@pytest.mark.parametrize("revive", ["reset", "set_qpos"])
@may_not_converge
def test_a_diverged_environment_is_frozen_and_flagged_and_the_others_keep_their_bits(revive):
    healthy = Tumble(10).play()
    tumble = Tumble(10)
    start = tumble.robot.get_qpos(None, 3)
    tumble.robot.control_dofs_force(3e38, 0, envs_idx=3)
    with pytest.warns(gs.GenesisWarning, match="Environment 3 diverged") as caught:
        readings = tumble.play()
        catch_up(tumble.scene)
    assert len(caught) == 1
    assert tumble.scene.rigid_solver.get_error_envs_mask().tolist() == [env == 3 for env in range(10)]
    others, n_qs = [env for env in range(10) if env != 3], tumble.scene.rigid_solver.n_qs
    assert readings[others].equal(healthy[others])
    assert readings[3, 5, :n_qs].equal(readings[3, -1, :n_qs])
    assert readings.isfinite().all()
    assert not readings[3, 5:, n_qs:].any()
    assert not tumble.scene.get_contacts()["valid_mask"][3].any()

    tumble.robot.control_dofs_force(0, 0)
    run(tumble.scene, 3)  # until the delay has passed
    tumble.scene.reset(envs_idx=3) if revive == "reset" else tumble.robot.set_qpos(start, None, 3)
    assert not tumble.scene.rigid_solver.get_error_envs_mask().any()
    revived = tumble.play()[3]
    assert revived.isfinite().all()
    assert revived[-1, n_qs:].any()


def test_teleporting_drops_anchors_and_warm_starts():
    scene = new_scene()
    box = add_cube(scene)
    force = sense(scene, "ContactForce", box)
    scene.build(n_envs=2)
    box.set_pos((0, 0, 5), envs_idx=1)
    box.control_dofs_force(5, 0)
    run(scene, 30)
    box.control_dofs_force(0, 0)
    box.set_qpos((0, 0, 0.05, 1, 0, 0, 0))
    readings = run(scene, 20, force.read)
    assert (readings[:, 0] == readings[:, 1]).all()
    close(readings[-1], (0, 0, G), atol=0.01)


@may_not_converge
def test_the_step_leaves_out_what_is_unused_until_it_is_used_and_changes_no_bit(monkeypatch):
    def flail_then_weld():
        scene, random = new_scene(), np.random.default_rng(0)
        robot = add_go2(scene)
        for kind in ("Contact", "ContactForce"):
            sense(scene, kind, robot, FEET[0])
        sense(scene, "JointTorque", robot)
        scene.build(n_envs=20)
        stand(robot)
        readings, omitted = [], []
        for k in range(8):
            if k == 6:
                scene.rigid_solver.add_weld_constraint(scene.entities[0].base_link.idx, robot.base_link.idx)
            robot.control_dofs_position(STANCE + random.uniform(-1.5, 1.5, (20, 12)), LEGS)
            readings.append(run(scene, 25, lambda: torch.cat([*scene.read_sensors().values()], dim=1)))
            omitted.append(len(step_with_sensors.omitted))
        return np.stack(readings).tobytes(), omitted

    whole, _ = flail_then_weld()
    monkeypatch.setattr(step_with_sensors, "specializes", True)
    monkeypatch.setattr(step_with_sensors, "omitted", None)
    lean, omitted = flail_then_weld()
    assert lean == whole
    assert min(omitted[:6]) > 10 and omitted[6:] == [0, 0]
    compiled = dict(step_with_sensors.variants)
    Tumble(100).play(2)
    assert step_with_sensors.variants == compiled


@pytest.mark.parametrize("env", [0, 19])
def test_a_parameter_that_is_set_in_one_environment_reaches_no_other(env):
    scene = new_scene(batch_links_info=True)
    cube = add_cube(scene)
    force = sense(scene, "ContactForce", cube)
    scene.build(n_envs=20)
    close(run(scene, 20, force.read)[-1, :, 2], G, atol=0.01)
    cube.set_links_inertial_mass([2.0], envs_idx=env)
    close(run(scene, 20, force.read)[-1, :, 2], G * (1 + np.eye(20)[env]), atol=0.01)
