"""Probes and taxels, against geometry, trimesh and their stated laws."""

import numpy as np
import pytest
import torch
import trimesh
from floors import fixed_mesh
from scenes import add_ball, add_cube, add_mjcf, close, new_scene, run, sense
from stress_scenes import sheet

import genesis_sensors as gs
from genesis_sensors.utils import geom

GRID = geom.generate_grid_points_on_plane((-0.04, -0.02, -0.05), (0.04, 0.02, -0.05), (0, 0, 1), 5, 3)
UP = 0, 0, 1


def resting_cube(kind, n_envs=0, **options):
    scene = new_scene()
    cube = add_cube(scene)
    sensor = sense(scene, kind, cube, **{"probe_local_pos": GRID, **options})
    scene.build(n_envs=n_envs)
    run(scene, 5)
    return scene, cube, sensor


def test_a_grid_of_points_runs_from_corner_to_corner():
    assert GRID.shape == (3, 5, 3)
    close(GRID[[0, 0, -1], [0, -1, -1]], [(-0.04, -0.02, -0.05), (0.04, -0.02, -0.05), (0.04, 0.02, -0.05)], atol=1e-15)
    close(geom.generate_grid_points_on_plane((1, 0, 0), (1, 2, 3), (-1, 0, 0), 2, 2)[-1], [(1, 0, 3), (1, 2, 3)])


def shape_and_mesh(kind, folder):
    place = {"pos": (0.3, -0.2, 0.1), "euler": (20, -35, 50), "fixed": True}
    ball = trimesh.creation.icosphere(5)
    if kind in ("hull", "ring"):
        mesh = trimesh.creation.torus(0.1, 0.04, 12, 8)
        mesh = mesh.convex_hull if kind == "hull" else mesh
        mesh.export(folder / "shape.stl")
        return gs.morphs.Mesh(file=str(folder / "shape.stl"), convexify=kind == "hull", **place), mesh
    if kind == "ellipsoid":
        xml = "<mujoco><worldbody><body><geom type='ellipsoid' size='0.05 0.1 0.15'/></body></worldbody></mujoco>"
        return gs.morphs.MJCF(file=xml, pos=place["pos"], euler=place["euler"]), ball.apply_scale((0.05, 0.1, 0.15))
    return {
        "box": (gs.morphs.Box(size=(0.1, 0.2, 0.3), **place), trimesh.creation.box((0.1, 0.2, 0.3))),
        "sphere": (gs.morphs.Sphere(radius=0.1, **place), ball.copy().apply_scale(0.1)),
        "cylinder": (gs.morphs.Cylinder(radius=0.1, height=0.2, **place), trimesh.creation.cylinder(0.1, 0.2, 256)),
        "capsule": (gs.morphs.Capsule(radius=0.06, height=0.2, **place), trimesh.creation.capsule(0.2, 0.06, (96, 96))),
    }[kind]


@pytest.mark.parametrize("kind", ["box", "sphere", "cylinder", "capsule", "ellipsoid", "hull", "ring"])
def test_distances_and_nearest_points_are_trimeshs(kind, tmp_path):
    scene, (morph, mesh) = new_scene(ground=False), shape_and_mesh(kind, tmp_path)
    shape, carrier = scene.add_entity(morph), scene.add_entity(gs.morphs.Sphere(radius=0.01, pos=(0, 0, 2), fixed=True))
    local = np.random.default_rng(0).normal(size=(30, 3)) * 0.09
    points = local @ geom.euler_to_R((20, -35, 50)).T + (0.3, -0.2, 0.1)
    options = {
        "probe_local_pos": points - (0, 0, 2),
        "probe_radius": 0.1,
        "track_link_idx": [k.idx for k in shape.links],
    }
    probe = sense(scene, "SurfaceDistanceProbe", carrier, **options)
    scene.build()
    scene.step()
    distances = trimesh.proximity.closest_point_naive(mesh, local)[1]
    close(probe.read(), distances.clip(max=0.1), atol=1e-4)
    nearest = probe.nearest_points.numpy()
    close(np.linalg.norm(nearest - points, axis=1), distances * (distances < 0.1), atol=1e-4)
    in_shape = (nearest - (0.3, -0.2, 0.1)) @ geom.euler_to_R((20, -35, 50))
    close(trimesh.proximity.closest_point_naive(mesh, in_shape[distances < 0.1])[1], 0, atol=1e-4)


def test_a_probe_finds_the_wall_of_a_stair_and_tracks_only_its_links():
    scene, heights = new_scene(), np.repeat([[0.0], [0], [0], [1], [1], [1]], 4, axis=1)
    stair = scene.add_entity(
        gs.morphs.Terrain(height_field=heights, horizontal_scale=0.1, vertical_scale=0.3, slope_threshold=1)
    )
    carrier = scene.add_entity(gs.morphs.Sphere(radius=0.01, pos=(0, 0, 1), fixed=True))
    points = np.array([(0.18, 0.15, 0.2), (0.05, 0.15, 0.04), (0.4, 0.15, 0.28), (0.4, 0.34, 0.33), (3, 0, 0.01)])
    options = {"probe_local_pos": points - UP, "track_link_idx": [stair.links[0].idx]}
    probe = sense(scene, "SurfaceDistanceProbe", carrier, **options)
    scene.build()
    scene.step()
    wall = 0.2 if stair.get_terrain_height((0.25, 0.15)) > 0.1 else 0.3
    close(probe.read(), [wall - 0.18, 0.04, 0.02, 0.05, 0.5], atol=1e-6)


def test_depth_is_the_radius_less_the_distance_to_what_touches_the_link():
    scene = new_scene()
    cube = add_cube(scene)
    ball = add_ball(scene, pos=(0, 0, 0.15))
    add_cube(scene, pos=(0.102, 0, 0.05))  # near, but not touching
    places = [(0, 0, -0.05), (0, 0, -0.056), (0, 0, -0.03), (0, 0, 0.046), (0.05, 0, 0)]
    probe = sense(scene, "ContactDepthProbe", cube, probe_local_pos=places, probe_radius=(0.01, 0, 0.01, 0.01, 0.01))
    filtered = sense(scene, "ContactDepthProbe", cube, probe_local_pos=places, filter_link_idx=[ball.links[0].idx])
    scene.build()
    run(scene, 20)
    close(probe.read(), [0.01, 0.006, 0, 0.006, 0], atol=1e-4)
    close(filtered.read(), [0.01, 0.016, 0, 0, 0], atol=1e-4)


def test_a_probe_that_has_gone_through_a_sheet_is_in_it(tmp_path):
    scene, floor = new_scene(ground=False), sheet(*[np.linspace(-0.3, 0.3, 4)] * 2, lambda x, y: 0 * x)
    scene.add_entity(fixed_mesh(floor, str(tmp_path / "floor.stl")))
    places = [(0, 0, -0.048), (0, 0, -0.05), (0, 0, -0.052), (0.5, 0, -0.052)]
    taxel = sense(scene, "KinematicTaxel", add_cube(scene), probe_local_pos=places, probe_radius=0.005)
    scene.build()
    run(scene, 20)
    close(taxel.read().force, np.outer((3, 5, 7, 0), UP), atol=0.05)


def test_a_flawed_distance_probe_keeps_its_range_and_starts_settled():
    options = {"probe_local_pos": [(0, 0, 0.35), (0, 0, 0.5)], "hysteresis_strength": 0.5, "hysteresis_tau": 1.0}
    probe = resting_cube("SurfaceDistanceProbe", track_link_idx=[0], probe_gain=0.8, **options)[2]
    close(probe.read(), [0.32, 0.5], atol=1e-4)


def test_a_contact_probe_comes_on_at_one_depth_and_goes_off_at_another():
    options = {"probe_local_pos": [(0, 0, -0.05)] * 2, "probe_radius": (0.01, 0), "release_threshold": 0.004}
    scene, _, probe = resting_cube("ContactProbe", contact_threshold=0.012, **options)
    readings = []
    for depth in (0.01, 0.013, 0.01, 0.005, 0.003, 0.01):
        probe.set_pos_offset((0, 0, 0.01 - depth))
        scene.step()
        assert torch.equal(probe.read(), probe.read_ground_truth())
        readings.append(probe.read().tolist())
    assert readings == [[touches, False] for touches in (False, True, True, True, False, False)]
    assert scene.read_sensors()[gs.sensors.types.ContactProbe].dtype == torch.bool


def test_a_taxel_follows_its_law_on_a_sliding_spinning_link():
    law = {"normal_stiffness": 500, "normal_exponent": 1.5, "shear_scalar": 2, "twist_scalar": 0.3}
    scene, cube, taxel = resting_cube("KinematicTaxel", **law)
    cube.set_dofs_velocity((1, 0.5, 0, 0, 0, 4))
    scene.step()
    vel, spin = (geom.inv_transform_by_quat(v, cube.get_quat()).numpy() for v in (cube.get_vel(), cube.get_ang()))
    others = -(vel + np.cross(spin, GRID))
    force = 500 * 0.01**1.5 * np.array(UP) - 2 * others * (1, 1, 0)
    close(taxel.read().force, force, atol=0.02)
    close(taxel.read().torque, np.cross(GRID, force) + 0.3 * spin * UP, atol=0.005)
    assert len(taxel.channel_names) == scene.read_sensors()[gs.sensors.types.KinematicTaxel].shape[0] == 90


def test_a_taxels_damping_adds_to_its_force_as_a_surface_comes_in():
    scene = new_scene(ground=False, gravity=(0, 0, 0))
    lever = add_mjcf(scene, "<body><joint axis='0 1 0'/><geom type='box' size='0.2 0.05 0.01' mass='100'/></body>")
    ball = add_ball(scene, pos=(0, 0, 0.06), friction=0.01)
    taxel = sense(
        scene, "KinematicTaxel", lever, probe_local_pos=[(0.03, 0, 0.02)], probe_radius=0.02, normal_damping=5e3
    )
    scene.build()
    lever.set_dofs_velocity([-1.0])
    ball.set_dofs_velocity((0, 0, -0.1, 0, 0, 0))
    scene.step()
    place = geom.transform_by_quat(torch.tensor([0.03, 0, 0.02]), lever.links[-1].get_quat())
    arm = place - ball.get_pos()
    normal, vel = arm / arm.norm(), ball.get_vel() - torch.linalg.cross(lever.links[-1].get_ang(), place)
    push = geom.transform_by_quat(taxel.read().force[0], lever.links[-1].get_quat()) @ normal
    close(push, (0.07 - arm.norm()) * (1000 + 5e3 * vel @ normal), rtol=1e-3)
    assert vel @ normal > 0.01


def test_gains_and_dead_taxels_are_drawn_at_each_reset_and_spare_the_truth():
    flaws = {"probe_gain": 2, "probe_gain_resample_range": (0.5, 1.5), "dead_taxel_probability": 0.25}
    scene, _, probe = resting_cube("ContactDepthProbe", 200, dead_taxel_value_range=(-2, -1), **flaws)
    close(probe.read_ground_truth(), 0.01, atol=1e-4)
    first = probe.read()
    dead, gains = first[first < 0], first[first > 0] / 0.01
    close(
        [len(dead) / first.numel(), dead.min(), dead.max(), gains.min(), gains.max()], [0.25, -2, -1, 1, 3], atol=0.03
    )
    scene.reset(envs_idx=range(100))
    run(scene, 5)
    close(probe.read()[100:], first[100:], atol=1e-5)
    assert ((probe.read() < 0) != (first < 0))[:100].float().mean() > 0.3


def test_radius_noise_is_drawn_each_step():
    scene, _, probe = resting_cube("ContactDepthProbe", probe_radius_noise=0.002)
    errors = run(scene, 200, lambda: probe.read() - probe.read_ground_truth())
    close([errors.min(), errors.max(), errors.std(0).mean()], [-0.002, 0.002, 0.002 / 3**0.5], rtol=0.03)


def test_hysteresis_adds_a_share_of_a_change_which_then_fades():
    scene, _, probe = resting_cube("ContactDepthProbe", hysteresis_strength=0.3, hysteresis_tau=0.05)
    scene.reset()
    readings = run(scene, 10, lambda: probe.read()[0, 0])
    close(readings, 0.01 * (1 + 0.3 * np.exp(-np.arange(10) * 0.01 / 0.05)), rtol=0.01)


def test_crosstalk_spreads_one_taxels_force_over_its_neighbours():
    radii = np.full((3, 5), 0.001)
    radii[1, 1], grid = 0.012, GRID + (0, 0, 0.002)
    kernel = np.array([[0, 0.1, 0], [0.2, 1, 0.3], [0, 0.4, 0.5]])
    taxel = resting_cube("KinematicTaxel", probe_local_pos=grid, probe_radius=radii, crosstalk_kernel=kernel)[2]
    close(taxel.read().force[..., 2], np.pad(kernel, ((0, 0), (0, 2))) * 10, atol=0.1)
    options = {"crosstalk_strength": 0.5, "crosstalk_sigma": 0.01}
    taxel = resting_cube("KinematicTaxel", probe_local_pos=grid, probe_radius=radii, **options)[2]
    weights = np.exp(-0.5 * np.linalg.norm(grid - grid[1, 1], axis=2) ** 2 / 0.01**2)
    close(taxel.read().force[..., 2], 5 * weights / weights.sum() + 5 * (radii > 0.01), atol=0.1)
    assert torch.count_nonzero(taxel.read_ground_truth().force[..., 2]) == 1


@pytest.mark.parametrize(
    ("kind", "options", "complaint"),
    [
        ("ContactProbe", {"probe_local_pos": [(0, 0)]}, "shape"),
        ("ContactProbe", {"probe_local_pos": [(0, 0, 0), (0, 0)]}, "shape"),
        ("ContactProbe", {"probe_radius": (1, 2)}, "probe_radius has 2 values"),
        ("ContactProbe", {"probe_local_pos": GRID, "probe_radius": np.ones((5, 3))}, "has shape"),
        ("ContactProbe", {"release_threshold": 1.0}, "must not exceed"),
        ("ContactDepthProbe", {"hysteresis_strength": 0.1}, "hysteresis_tau"),
        ("ContactDepthProbe", {"dead_taxel_value_range": (1, 0)}, "must not fall"),
        ("KinematicTaxel", {"crosstalk_strength": 0.1, "crosstalk_sigma": 0.1}, "needs a grid"),
        ("KinematicTaxel", {"crosstalk_kernel": [[1, 1]]}, "odd"),
        ("SurfaceDistanceProbe", {}, "track_link_idx"),
    ],
)
def test_bad_options_are_refused(kind, options, complaint):
    with pytest.raises(gs.GenesisException, match=complaint):
        getattr(gs.sensors, kind)(entity_idx=0, **options)
