"""In the GPU's layout a training loop never waits. Oracle for its results: the same calls in the CPU's own layout."""

import dataclasses

import numpy as np
import pytest
import torch
from device_rig import N_ENVS, Rig, tensor
from processes import ROOT
from scenes import FEET, LEGS, G, add_cube, add_go2, close, new_scene, run, sense
from torch.utils._pytree import tree_leaves
from waits import Waited, no_waits

import genesis_sensors as gs
from genesis_sensors.engine import queries
from genesis_sensors.jit.arena import POOLS, Arena
from genesis_sensors.jit.device import TorchDevice
from genesis_sensors.utils import geom


def in_both_layouts(prepare):
    """`prepare` gives a function, whose results are returned: of the CPU's layout, and of the GPU's without a wait."""
    gs.init(seed=0, logging_level="warning")
    expected = tree_leaves(prepare()())
    gs.init(seed=0, layout="gpu", logging_level="warning")
    calls = prepare()
    with no_waits(), torch.inference_mode():
        actual = tree_leaves(calls())
    assert all(result.device == gs.device for result in actual)
    return zip(expected, actual, strict=True)


def assert_same(pairs):
    for k, (expected, actual) in enumerate(pairs):
        torch.testing.assert_close(actual, torch.as_tensor(expected), rtol=0, atol=0, msg=f"result {k}: {{}}".format)


def test_the_walking_task_never_waits_and_gives_the_cpus_bits(monkeypatch):
    pytest.importorskip("tensordict", reason="the rl extra needs a later torch than the library does")
    monkeypatch.syspath_prepend(ROOT / "examples" / "locomotion")
    from walking import Walking

    def prepare():
        task, actions = Walking(40, seed=3), tensor(3 * np.random.default_rng(0).normal(size=(60, 40, 12)))
        task.build().max_episode_length = 50

        def walk():
            steps = [task.step(action) for action in actions]
            observations = [[*observation.values(), reward] for observation, reward, *_ in steps]
            return torch.stack([done for _, _, done, _ in steps]), observations

        return walk

    (dones, _), *_ = pairs = list(in_both_layouts(prepare))
    assert dones[:49].any() and dones[49].any(), "some robots should be reset as they fall, and some as time runs out"
    assert_same(pairs)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x[0].item(),
        lambda x: x.cpu(),
        lambda x: x.numpy(),
        lambda x: x.tolist(),
        lambda x: bool(x.any()),
        lambda x: x.nonzero(),
        lambda x: torch.where(x > 0),
        lambda x: x[x > 0],
        lambda x: x[[0, 1]],
        lambda x: x + torch.ones(3),
        lambda x: torch.tensor([1.0], device=x.device),
    ],
)
def test_the_guard_notices_what_would_wait(call):
    x = tensor([1.0, 2, 3])
    with no_waits(), pytest.raises(Waited):
        call(x)


def test_the_guard_notices_a_wait_and_a_numpy_array_for_a_kernel(gpu_layout):
    scene = Rig().scene
    launch = lambda: queries.control_efforts(scene._batch.simulation.arena, np.zeros(N_ENVS * 24, "f4"))  # noqa: E731
    for call in (scene.synchronize, launch):
        with no_waits(), pytest.raises(Waited):
            call()
    with pytest.raises(TypeError, match="not on the scene's device"):
        launch()


CHOSEN = np.flatnonzero(np.arange(N_ENVS) % 3 == 1)
MASK = np.isin(np.arange(N_ENVS), CHOSEN)
# How the environments are chosen, and how many rows the values have.
CHOICES = {
    "all": (lambda: None, N_ENVS),
    "mask": (lambda: tensor(MASK), N_ENVS),
    "mask with its own rows": (lambda: tensor(MASK), len(CHOSEN)),
    "mask with one row": (lambda: tensor(MASK), 1),
    "empty mask": (lambda: tensor(MASK & False), 0),
    "indices": (lambda: tensor(CHOSEN[::-1] - N_ENVS), len(CHOSEN)),
    "list": (CHOSEN.tolist, len(CHOSEN)),
}


def setters(rig, n_rows, select, convert):
    """Every setter but the state's, with its arguments."""
    robot, solver, force, random = rig.robot, rig.solver, rig.force, np.random.default_rng(1)

    def rows(*shape, low=0.5, high=1.0):
        return convert(random.uniform(low, high, (n_rows, *shape)))

    legs, links = select([7, 9, -1]), select([0, 3, 2])
    by_dof = "kp", "kv", "armature", "damping", "frictionloss", "stiffness", "velocity", "position", "act_gain"
    return [
        (rig.scene.reset,),
        (rig.scene.reset_sensors,),
        (robot.set_qpos, convert(robot.init_qpos + random.uniform(0, 0.1, (n_rows, 19)))),
        (robot.set_qpos, rows(3), select([2, 4, 8])),
        (rig.box.set_pos, rows(3)),
        (rig.box.set_quat, rows(4)),
        (robot.set_dofs_position, rows(2), select([4, 8])),
        *((getattr(robot, f"set_dofs_{name}"), rows(3), legs) for name in by_dof),
        (robot.set_dofs_force_range, rows(3, low=-30, high=-20), rows(3, low=20, high=30), legs),
        (robot.set_dofs_limit, rows(3, low=-3, high=-2), float("inf"), legs),
        (robot.set_dofs_act_bias, rows(3), rows(3, low=-9, high=-5), -1, legs),
        (robot.set_dofs_kv, rows(), legs),
        (robot.links[2].apply_external_force, rows(3)),
        (rig.sensors[3].set_acc_cross_axis_coupling, rows(3, 3)),
        (rig.sensors[3].set_mag_cross_axis_coupling, select([0.1, 0.2, 0.3])),
        (robot.set_control_delay, rows(low=0, high=0.02)),
        (robot.control_dofs_force, rows(3), legs),
        (robot.control_dofs_velocity, rows(1), select([6])),
        (robot.control_dofs_position_velocity, rows(2), rows(2), select([10, 11])),
        (robot.control_dofs_position, rows(2), select([12, 13])),
        (robot.set_links_mass, rows(3), links),
        (robot.set_links_COM, rows(3, 3, low=0, high=0.01), links),
        (robot.set_links_inertia, convert(random.uniform(0.6, 1, (n_rows, 3, 3, 1)) * np.eye(3) / 100), links),
        (robot.set_mass_shift, rows(3), links),
        (robot.set_COM_shift, rows(3, 3, low=0, high=0.01), links),
        (robot.set_mass, rows(low=10, high=20)),
        (robot.links[2].set_mass, rows()),
        (robot.set_friction, rows()),
        (robot.set_friction_ratio, rows(3), links),
        (robot.apply_links_external_wrench, rows(3, 3), rows(3, 3), select([0, 5, 0])),
        (lambda f, p, **envs: solver.apply_links_external_force(f, 1, pos=p, **envs), rows(1, 3), rows(1, 3)),
        (lambda f, p, **envs: solver.apply_links_external_force(f, 2, pos=p, local=True, **envs), rows(1, 3), 0.1),
        (solver.set_gravity, rows(3, low=-5, high=0)),
        *((getattr(force, f"set_{name}"), rows(3)) for name in ("noise", "bias", "random_walk", "resolution")),
        (rig.state.set_noise, rows(1)),
        (force.set_delay, convert(random.integers(1, 4, n_rows) * 0.01)),
        (force.set_jitter, rows(low=0, high=0.01)),
        (force.set_pos_offset, rows(3)),
        (force.set_quat_offset, rows(4)),
        *((getattr(s, f"set_{name}"), rows(3)) for s in (force, rig.pad) for name in ("gain", "bandwidth", "range")),
        (force.set_cross_talk, rows(3, 3)),
        (force.set_sample_rate, rows(low=20, high=90)),
        (rig.lidar.set_bias, rows(9, 5)),
    ]


@pytest.mark.parametrize("values_on", ["device", "host"])
@pytest.mark.parametrize("choice", CHOICES)
def test_every_setter(choice, values_on):
    rigs = []

    def prepare():
        rigs.append(rig := Rig())
        state, (choose, n_rows) = rig.scene.get_state(), CHOICES[choice]
        run(rig.scene, 2)
        calls = setters(rig, n_rows, *((tensor, tensor) if values_on == "device" else (list, np.float32)))
        envs = choose()

        def set_all():
            for call, *arguments in [*calls, (rig.scene.reset, state)]:
                call(*arguments, envs_idx=envs)
                rig.scene.step()
                yield rig.solver.get_qpos(), list(rig.scene.read_sensors().values())

        return lambda: list(set_all())

    assert_same(in_both_layouts(prepare))
    rigs[1].scene.synchronize()
    assert rigs[0].memory() == rigs[1].memory()


@pytest.mark.parametrize("choice", ["all", "indices", "list"])
@pytest.mark.parametrize("select", [tensor, list])
def test_every_getter(choice, select):
    def prepare():
        rig = Rig()
        robot, envs, some, point = rig.robot, CHOICES[choice][0](), select([4, 0, -1]), select([0.1, 0, 0.2])
        owners = robot, robot.links[3], robot.joints[2], robot.geoms[1], rig.solver, rig.scene
        names = [(owner, name) for owner in owners for name in dir(owner) if name.startswith("get_")]
        apart = (
            "get_link",
            "get_joint",
            "get_contacts",
            "get_jacobian",
            "get_state",
            "get_error_envs_mask",
            "get_entity",
        )
        apart += "get_friction_torsional", "get_friction_rolling"
        apart += "get_terrain_height", "get_actuators_force", "get_weld_constraints", "get_equality_constraints"
        getters = [(name, getattr(owner, name)) for owner, name in names if name not in apart]
        getters = [(name, get) for name, get in getters if (name, get.__self__) != ("get_AABB", rig.solver)]
        assert len(getters) > 60
        groups = [rig.scene.group_sensors([sensor] * 2) for sensor in (rig.state, rig.taxel)]
        return lambda: [
            [get(envs_idx=envs) for _, get in getters],
            [get(some, envs) for name, get in getters if name.startswith(("get_dofs", "get_qpos", "get_links_pos"))],
            [read(envs) for sensor in rig.sensors for read in (sensor.read, sensor.read_ground_truth)],
            [list(owner.read_sensors(envs, truth).values()) for owner in (rig.scene, robot) for truth in (True, False)],
            [group.read(envs) for group in groups],
            robot.get_mass_mat(envs, decompose=True),
            robot.get_links_vel(some, envs, ref="root_com"),
            robot.get_jacobian(robot.links[3], point, envs),
            robot.forward_kinematics(point, some, some, envs),
            rig.solver.get_error_envs_mask(),
        ]

    assert_same(in_both_layouts(prepare))


@pytest.mark.parametrize("choice", ["all", "indices", "list"])
def test_terrain_heights(choice):
    def prepare():
        scene, random, (choose, n_rows) = new_scene(ground=False), np.random.default_rng(0), CHOICES[choice]
        ground = scene.add_entity(gs.morphs.Terrain(height_field=random.uniform(0, 50, (9, 9)), slope_threshold=0.5))
        scene.build(n_envs=N_ENVS)
        points, envs = tensor(random.uniform(0, 2, (n_rows, 5, 2))), choose()
        return lambda: [ground.get_terrain_height(some, envs) for some in (points, points[0], points[0, 0])]

    assert_same(in_both_layouts(prepare))


@pytest.mark.parametrize("choice", ["all", "mask", "indices"])
def test_mechanisms(choice):
    def prepare():
        scene, random, (choose, n_rows) = new_scene(), np.random.default_rng(0), CHOICES[choice]
        table = scene.add_entity(gs.morphs.Box(size=(1, 1, 0.1), pos=(2, 0, 0.05), fixed=True))
        gripper = scene.add_entity(gs.morphs.MJCF(file="xml/four_bar_gripper/gripper.xml", pos=(2, 0, 0.1)))
        load = scene.add_entity([gs.morphs.Sphere(radius=radius, pos=(2, 0, 0.23)) for radius in (0.03, 0.04)])
        scene.build(n_envs=N_ENVS)
        solver, envs, first, links = scene.rigid_solver, choose(), tensor([0]), (gripper.link_start, load.link_start)
        ctrl, shift = tensor(random.uniform(0.5, 0.9, (n_rows, 1))), tensor(random.uniform(0, 1e-3, (n_rows, 3)))
        place = tensor([2, 0, 0.05])

        def act():
            gripper.set_dofs_motor(ctrl * 9, 20.0, 7, envs)
            gripper.control_actuators(ctrl, first, envs)
            solver.add_weld_constraint(*links, envs)
            for step in range(12):
                table.base_link.move_to(place + shift * step, envs_idx=envs)
                scene.step()
            welds = solver.get_weld_constraints()["force"][:, :1], solver.get_equality_constraints()["force"][:, :4]
            solver.delete_weld_constraint(*links, envs)
            scene.step()
            return welds, solver.get_qpos(), gripper.get_actuators_force(first)

        return act

    assert_same(in_both_layouts(prepare))


def test_contacts_are_padded_to_the_room_for_them():
    def prepare():
        rig = Rig()
        return lambda: [rig.scene.get_contacts(), rig.robot.get_contacts(rig.scene.entities[0])]

    for trimmed, padded in in_both_layouts(prepare):
        assert trimmed.shape[1] >= 4
        assert padded[:, : trimmed.shape[1]].equal(trimmed)
        assert (padded[:, trimmed.shape[1] :] == (-1 if padded.dtype == torch.int32 else 0)).all()


def test_a_binding_fills_device_buffers():
    def prepare():
        rig, n_rows, room = Rig(), 4 * N_ENVS, 400
        binding = rig.scene.create_contact_binding("/envs/*/go2/*_foot", ["/envs/*/plane", "/envs/*/box"], 2, room)
        shapes = (n_rows, 3), (n_rows, 2, 3), *((room, width) for width in (1, 3, 3, 1, 3, 3))
        net, matrix, *details, friction, anchors = (tensor(np.ones(shape)) for shape in shapes)
        counts, starts, layout = (
            tensor(np.ones((n_rows, 2)), dtype) for dtype in (torch.int32, torch.uint32) + (torch.int32,)
        )
        actors = tensor(np.ones((room, 2)), torch.int64)

        def read():
            with binding:
                rig.scene.step()
                binding.read_net_forces(net)
                binding.read_friction_force_matrix(matrix)
                produced = [
                    binding.read_contact_data(*details, counts, starts),
                    binding.read_friction_data(friction, anchors, counts, starts),
                    binding.read_raw_contact_data(*details, layout, actors),
                ]
            return produced, net, matrix, details, friction, anchors, counts, starts, layout, actors % 2**40

        return read

    (produced, _), *_ = pairs = list(in_both_layouts(prepare))
    assert produced > N_ENVS
    assert_same((int(a), b) if isinstance(a, int) else (a, b) for a, b in pairs)


@pytest.mark.parametrize(("layout", "convert"), [(None, np.asarray), ("gpu", np.asarray), ("gpu", tensor)])
def test_of_an_index_that_is_repeated_the_last_value_counts(layout, convert):
    """There are enough rows for several threads to share them."""
    gs.init(layout=layout, logging_level="warning")
    scene, random = new_scene(ground=False), np.random.default_rng(0)
    box = add_cube(scene)
    scene.build(n_envs=N_ENVS)
    for _ in range(20):
        envs, rows = random.integers(N_ENVS, size=20_000), random.random((20_000, 4), "f4")
        box.set_dofs_position(convert(rows), convert([1, 0, 1, 2]), convert(envs))
        last = [np.flatnonzero(envs == env)[-1] for env in range(N_ENVS)]
        close(box.get_pos(), rows[last, 1:])


def test_a_policys_precision_does_not_reach_the_scene():
    def prepare():
        rig, targets = Rig(), tensor([0.5] * 12).bfloat16()

        def act():
            with torch.autocast(gs.device.type, torch.bfloat16):
                rig.robot.control_dofs_position(targets, LEGS)
                rig.scene.step()
                inside = rig.robot.get_dofs_force()
            return inside, rig.robot.get_dofs_force()

        return act

    (_, inside), (_, outside) = pairs = list(in_both_layouts(prepare))
    assert_same([*pairs, (outside, inside)])


def test_the_rotation_helpers_stay_on_the_device():
    quat, vector = tensor([[0.5, 0.5, -0.5, 0.5]]), tensor([[0.1, 0.2, 0.3]])
    with no_waits():
        turned = geom.transform_by_quat([0.1, 0.2, 0.3], geom.R_to_quat(geom.quat_to_R(quat)))
        matrix = geom.trans_quat_to_T(vector, geom.xyz_to_quat(geom.quat_to_xyz(quat)))
    close(turned, matrix[0, :3, :3] @ vector[0], atol=1e-6)


def test_results_are_the_callers_own_and_arguments_are_free_at_once(gpu_layout):
    rig = Rig()
    gains = tensor(np.full((N_ENVS, 12), 50.0)).requires_grad_()
    rig.robot.set_dofs_kp(gains, LEGS)
    gains.detach().zero_()
    for _ in range(2):
        close(rig.robot.get_dofs_kp(LEGS), 50)
        rig.robot.get_dofs_kp(LEGS).zero_()
        pose = rig.box.inverse_kinematics(rig.box.links[0], pos=(1, 0, 1), envs_idx=0)
        close(pose[:, :3], (1, 0, 1), atol=1e-3)
        pose.zero_()


def test_a_scene_that_is_built_in_inference_mode_works_outside_it(gpu_layout):
    with torch.inference_mode():
        rig, forces = Rig(), tensor(np.ones((N_ENVS, 3)))
    with rig.scene.create_contact_binding("/envs/*/box") as binding:
        binding.read_net_forces(forces)
    close(forces, 0)
    rig.box.apply_links_external_wrench(tensor([0.0, 0, 100]))
    rig.scene.step()
    close(rig.box.get_vel()[:, 2], (100 - G) * 0.01, rtol=0.01)


def scratch_bytes(scene):
    return sum(scene._batch.simulation.arena.arrays[pool].nbytes for pool in POOLS if pool.is_scratch)


def test_scratch_does_not_grow_with_the_batch(gpu_layout):
    def build(n_envs):
        scene = new_scene()
        force = sense(scene, "ContactForce", add_cube(scene))
        scene.build(n_envs=n_envs)
        return scene, force

    in_flight = gs.runtime.current_layout().max_workers
    scene, force = build(5 * in_flight - 7)
    assert scratch_bytes(scene) == scratch_bytes(build(in_flight)[0])
    close(run(scene, 20, force.read)[-1], (0, 0, G), atol=0.01)


def test_a_hundred_thousand_go2s_fit_a_gpu_of_twelve_gigabytes(gpu_layout, monkeypatch):
    class Sized(Exception):
        pass

    def stop(arena):
        raise Sized(arena.n_workers, sum(arena._lay_out(pool) * arena.dtype(pool.kind).itemsize for pool in POOLS))

    layout = dataclasses.replace(gs.runtime.current_layout(), max_workers=132 * 256)
    monkeypatch.setattr(gs.runtime, "current_layout", lambda: layout)
    monkeypatch.setattr(TorchDevice, "free_bytes", lambda _: 12e9)
    monkeypatch.setattr(Arena, "new_aligned", lambda arena, *_: stop(arena))
    scene = new_scene()
    robot = add_go2(scene)
    for foot in FEET:
        sense(scene, "ContactForce", robot, foot)
    with pytest.raises(Sized) as caught:
        scene.build(n_envs=100_000)
    n_workers, n_bytes = caught.value.args
    assert n_workers > 7680 and n_bytes < 8e9
