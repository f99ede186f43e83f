"""Oracles: weights, and the sums that the different reads of one step must share."""

import contextlib
import gc
from importlib.resources import files

import numpy as np
import pytest
import torch
from scenes import FEET, G, add_cube, add_go2, add_random_bodies, close, may_not_converge, new_scene, run, sense

import genesis_sensors as gs


def read(binding, name, *shape):
    output = np.full((binding.sensor_count, *shape, 3), np.nan, np.float32)
    getattr(binding, "read_" + name)(output)
    return output


def buffers(binding, *widths):
    points = [np.full((binding.max_contact_data_count, width), np.nan, np.float32) for width in widths]
    cells = binding.sensor_count, binding.filter_count
    return [*points, np.full(cells, 99, np.int32), np.full(cells, 99, np.uint32)]


def raw_buffers(binding):
    layout, ids = (
        np.zeros((binding.sensor_count, 2), np.int32),
        np.zeros((binding.max_contact_data_count, 2), np.uint64),
    )
    return [*buffers(binding, 1, 3, 3, 1)[:4], layout, ids]


def sums(values, counts, starts):
    slices = [values[start : start + count].sum(axis=0) for start, count in zip(starts.ravel(), counts.ravel())]
    return np.reshape(slices, (*counts.shape, 3))


def stage():
    scene = gs.Scene(gs.options.SimOptions(dt=1 / 60))
    scene.add_stage(gs.morphs.USD(file="usd/boxes_on_base.usda"))
    scene.build()
    return scene


def test_a_cube_on_the_base_reads_its_weight_from_the_base_and_nothing_from_the_ground():
    scene = stage()
    with scene.create_contact_binding(["/World/Cube"], ["/World/Ground", "/World/Base"], 2) as binding:
        run(scene, 120)
        close(read(binding, "net_forces"), [(0, 0, 9810)], atol=9.81)
        close(read(binding, "force_matrix", 2), [[(0, 0, 0), (0, 0, 9810)]], atol=9.81)
        assert not read(binding, "force_matrix", 2)[0, 0].any()


def test_reporting_is_opt_in_for_usd_bodies_and_opt_out_for_others():
    scene = stage()
    with (
        pytest.warns(gs.GenesisWarning, match="/World/Ground, /World/Base"),
        scene.create_contact_binding("/World/*") as binding,
    ):
        assert binding.sensor_paths == ["/World/Cube", "/World/Crate", "/World/Parcel"]
    scene = new_scene()
    scene.add_entity(gs.morphs.Sphere(contact_report=False))
    scene.build()
    with pytest.raises(gs.GenesisException, match="No sensor is left.*/World/sphere"):
        scene.create_contact_binding("/World/sphere")
    scene.create_contact_binding("/World/plane", ["/World/sphere"], 1).destroy()


@pytest.mark.parametrize(("threshold", "reported"), [(5000, 9810), (12000, 0)])
def test_contacts_under_a_bodys_threshold_are_not_reported(threshold, reported, tmp_path):
    from pxr import Sdf, Usd

    usd = Usd.Stage.Open(Usd.Stage.Open(str(files("genesis_sensors.assets") / "usd/boxes_on_base.usda")).Flatten())
    usd.GetPrimAtPath("/World/Cube").CreateAttribute("physxContactReport:threshold", Sdf.ValueTypeNames.Float).Set(
        threshold
    )
    usd.Export(str(tmp_path / "stage.usda"))
    scene = gs.Scene()
    scene.add_stage(gs.morphs.USD(file=tmp_path / "stage.usda"))
    scene.build()
    with scene.create_contact_binding("/World/Cube") as binding:
        run(scene, 200)
        close(read(binding, "net_forces")[0, 2], reported, atol=10)


def heap(seed, n_envs):
    random = np.random.default_rng(seed)
    scene = new_scene(dt=0.02, substeps=int(random.integers(1, 5)))
    bodies = add_random_bodies(scene, random, 5, spread=0.05, contact=gs.materials.ContactMaterial(restitution=0.4))
    for entity in scene.entities:
        sense(scene, "ContactForce", entity, frame="world")
    scene.build(n_envs=n_envs)
    for body in bodies:
        body.set_dofs_velocity(random.normal(size=(max(n_envs, 1), 6)) * 0.3)
    return scene, [("/envs/*/" if n_envs else "/World/") + entity.name for entity in scene.entities]


@pytest.mark.parametrize(("seed", "n_envs"), [(0, 0), (1, 3), (2, 10), (3, 1), (4, 19)])
@may_not_converge
def test_all_reads_of_a_step_agree(seed, n_envs):
    scene, paths = heap(seed, n_envs)
    n, most = len(paths), 0
    with scene.create_contact_binding(paths, paths * n, n, 2000) as binding:
        for _ in range(40):
            scene.step()
            normal, friction = read(binding, "force_matrix", n), read(binding, "friction_force_matrix", n)
            net_normal, net_friction = read(binding, "net_forces"), read(binding, "net_friction_forces")
            tolerance = 1e-5 * (1 + abs(normal).max())
            close([normal.sum(1), friction.sum(1)], [net_normal, net_friction], atol=tolerance)
            close(
                net_normal + net_friction,
                scene.read_sensors()[gs.sensors.types.ContactForce].reshape(-1, 3),
                atol=tolerance,
            )
            for matrix in (normal.reshape(-1, n, n, 3), friction.reshape(-1, n, n, 3)):
                assert (matrix == -matrix.swapaxes(1, 2)).all()

            sizes, positions, normals, separations, counts, starts = points = buffers(binding, 1, 3, 3, 1)
            produced = binding.read_contact_data(*points)
            most = max(most, produced)
            assert produced == counts.sum() == 2 * (scene.get_contacts()["link_a"] >= 0).sum()
            close(sums(sizes * normals, counts, starts), normal, atol=tolerance)
            close(np.linalg.norm(normals[:produced], axis=1), 1, atol=1e-5)
            shear, anchors, *cells = anchored = buffers(binding, 3, 3)
            assert binding.read_friction_data(*anchored) == produced
            close(sums(shear, *cells), friction, atol=tolerance)
            close(anchors, positions)
            sizes, _, normals, raw_separations, layout, _ = raw = raw_buffers(binding)
            assert binding.read_raw_contact_data(*raw) == produced
            close(sums(sizes * normals, *layout.T), net_normal, atol=tolerance)
            close(np.sort(raw_separations, axis=0), np.sort(separations, axis=0))
    assert most > 8


@may_not_converge
def test_slices_are_valid_at_every_capacity():
    scene, paths = heap(5, 2)
    run(scene, 50)
    bindings = [scene.create_contact_binding(paths, paths * 6, 6, capacity) for capacity in range(1, 100)]
    scene.step()
    whole = buffers(bindings[-1], 1, 3, 3, 1)
    produced = bindings[-1].read_contact_data(*whole)
    assert 20 < produced < 99
    for capacity, binding in enumerate(bindings, 1):
        points, raw = buffers(binding, 1, 3, 3, 1), raw_buffers(binding)
        with (
            pytest.warns(gs.GenesisWarning, match=f"produced {produced}")
            if capacity < produced
            else contextlib.nullcontext()
        ):
            assert binding.read_contact_data(*points) == binding.read_raw_contact_data(*raw) == produced
        for counts, starts in ((points[4].ravel(), points[5].ravel()), raw[4].T):
            assert counts.sum() == min(capacity, produced)
            assert (starts == np.cumsum(counts) - counts).all()
        assert all((part == full[:capacity]).all() for part, full in zip(points[:4], whole))
        binding.destroy()


def test_a_contact_that_lasts_several_substeps_is_one_entry_and_nothing_shows_before_a_step():
    scene = new_scene(substeps=5)
    add_cube(scene, pos=(2, 0, 0.05))
    scene.build()
    run(scene, 30)
    with scene.create_contact_binding("/World/box", "/World/plane", 1, 8) as binding:
        sizes, positions, normals, separations, *_ = points = buffers(binding, 1, 3, 3, 1)
        assert binding.read_contact_data(*points) == 0
        assert not any(part.any() for part in (*points, read(binding, "net_forces")))
        scene.step()
        assert binding.read_contact_data(*points) == 4
    close(sizes[:4], G / 4, rtol=1e-3)
    close(abs(positions[:4] - (2, 0, 0)), (0.05, 0.05, 0), atol=1e-5)
    close(normals[:4], (0, 0, 1))
    assert (separations[:4] < 0).all()


def test_actor_ids_name_the_bodies_of_this_scene_only():
    scenes, raws, bindings = [new_scene(), new_scene()], [], []
    for scene in scenes:
        add_cube(scene)
        scene.build(n_envs=2)
        bindings.append(scene.create_contact_binding("/envs/*/box", max_contact_data_count=9))
        scene.step()
        raws.append(raw_buffers(bindings[-1]))
        bindings[-1].read_raw_contact_data(*raws[-1])
    ids, name = raws[0][5], bindings[0].get_other_actor_paths_from_ids
    assert name(ids[:, 1]) == ["/envs/env_0/plane"] * 4 + ["/envs/env_1/plane"] * 4 + [""]
    assert name(torch.from_numpy(ids[:1, 0].astype(np.int64))) == ["/envs/env_0/box"]
    assert name(np.array([raws[1][5][0, 0], 5, 2**63 + 7], np.uint64)) == [""] * 3
    scenes[0].destroy()
    assert name(ids[0]) == ["", ""]
    for binding in bindings:
        binding.destroy()


@pytest.mark.parametrize(
    ("pattern", "paths"),
    [
        ("/envs/env_1/go2/F?_foot", ["env_1/go2/FL_foot", "env_1/go2/FR_foot"]),
        ("/envs/env_[0-1]/*", ["env_0/plane", "env_1/plane"]),
        ("/envs/env_[!0-8]/go2/(base|RR_h*)", ["env_9/go2/base", "env_9/go2/RR_hip"]),
        ("/envs/env_1?/**/RL_foot", ["env_10/go2/RL_foot"]),
        ("/**/env_2/**/plane", ["env_2/plane"]),
    ],
)
def test_patterns(pattern, paths):
    scene = new_scene()
    add_go2(scene, keep=FEET)
    scene.build(n_envs=11)
    with scene.create_contact_binding([pattern], ["/envs/*/plane"], 1) as binding:
        assert binding.sensor_paths == ["/envs/" + path for path in paths]
        assert binding.filter_paths == [[f"/envs/{path.split('/')[0]}/plane"] for path in paths]


@pytest.fixture
def resting():
    scene = new_scene()
    add_cube(scene)
    add_cube(scene, pos=(1, 0, 0.05))
    scene.build(n_envs=2)
    with scene.create_contact_binding("/envs/*/box", ["/envs/*/plane"], 1, 8) as binding:
        run(scene, 30)
        yield scene, binding


def test_torch_and_other_dlpack_buffers_are_filled(resting):
    class Foreign:
        def __init__(self, tensor):
            self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__

    for wrap in (lambda tensor: tensor, Foreign):
        resting[1].read_net_normal_forces(wrap(output := torch.zeros(2, 3)))
        close(output, (0, 0, G), atol=1e-3)


@pytest.mark.parametrize(
    ("position", "wrong", "message"),
    [
        (1, np.zeros((7, 3), np.float32), r"positions is float32 of shape \(7, 3\); give float32 of shape \(8, 3\)"),
        (2, np.zeros((8, 3)), "normals is float64"),
        (2, np.zeros((3, 8), np.float32).T, "strided"),
        (2, torch.zeros(8, 6)[:, ::2], "strided"),
        (2, torch.zeros(8, 3, requires_grad=True), "no gradient"),
        (3, np.frombuffer(bytes(32), np.float32).reshape(8, 1), "read-only"),
        (4, np.zeros((2, 1), np.int64), "int32 or uint32"),
        (5, [[0], [0]], "start_indices is a list"),
    ],
)
def test_a_wrong_buffer_raises_and_nothing_is_written(resting, position, wrong, message):
    points = buffers(resting[1], 1, 3, 3, 1)
    with pytest.raises(gs.GenesisException, match=message):
        resting[1].read_contact_data(*points[:position], wrong, *points[position + 1 :])
    assert all(np.isnan(part).all() for part in points[:4])
    assert all((part == 99).all() for part in points[4:])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["/envs/*/box"], ["/envs/*/plane"], 2), "it needs 2"),
        ((["/envs/*/box"], ["/envs/*/plane"]), "filters_per_sensor=0"),
        ((["/World/box"],), "matches no body. Paths here begin: /envs/env_0/plane"),
        ((["/envs/*/box"], ["/envs/*/floor"], 1), "matches no body"),
        ((["/envs/*/plane"], ["/envs/*/box*"], 1), "matches 2 bodies in environment 0"),
        ((["/envs/*/box"], ["/envs/env_0/plane"], 1), "matches 0 bodies in environment 1"),
        ((["/envs/(box"],), "not a pattern"),
        (([],), "empty"),
        (("/envs/*/box", None, 0, -1), "max_contact_data_count=-1"),
    ],
)
def test_a_binding_that_makes_no_sense_is_refused(resting, arguments, message):
    with pytest.raises(gs.GenesisException, match=message):
        resting[0].create_contact_binding(*arguments)


def test_lifetime(resting):
    scene, binding = resting
    with scene.create_contact_binding("/envs/*/box") as bare:
        with pytest.raises(gs.GenesisException, match="filters_per_sensor > 0"):
            bare.read_contact_data(*buffers(bare, 1, 3, 3, 1))
        with pytest.raises(gs.GenesisException, match="max_contact_data_count > 0"):
            bare.read_raw_contact_data(*raw_buffers(bare))
    output = np.ones((2, 3), np.float32)
    with pytest.raises(gs.GenesisException, match="binding was destroyed"):
        bare.read_net_forces(output)
    gc.collect()  # on a GPU, a scene that an earlier test dropped gives its last warnings when it is collected
    with pytest.warns(ResourceWarning):
        scene.create_contact_binding("/envs/*/box")
        gc.collect()
    scene.destroy()
    with pytest.raises(gs.GenesisException, match="scene was destroyed"):
        binding.read_net_forces(output)
    assert (output == 1).all()
