"""Ray sensors, against MuJoCo's `mj_ray`, trimesh and geometry."""

import pickle

import mujoco
import numpy as np
import pytest
import torch
import trimesh
from scenes import add_ball, add_cube, add_go2, add_mjcf, close, new_scene, run, sense

import genesis_sensors as gs
from genesis_sensors.sensors import DepthCameraPattern, GridPattern, RaycastPattern, SphericalPattern
from genesis_sensors.utils import geom

MISS, TOLERANCE = -1.0, 1e-4
KINDS = "box", "sphere", "capsule", "cylinder", "ellipsoid", "mesh"
DOWN = RaycastPattern([(0, 0, -1)])


def words(numbers):
    return " ".join(map(str, np.ravel(numbers)))


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def cast(scene, starts, directions, **options):
    options = {"pattern": RaycastPattern(directions, starts), "max_range": 50, "no_hit_value": MISS, **options}
    sensor = scene.add_sensor(gs.sensors.Raycaster(**options))
    scene.build()
    scene.step()
    return sensor.read().distances.numpy()


def random_shapes(random):
    """An MJCF of bodies that overlap and do not move."""
    hull = trimesh.PointCloud(random.normal(size=(30, 3)) * 0.15).convex_hull
    bodies = ""
    for kind in KINDS * 2:
        shape = "mesh='m'" if kind == "mesh" else f"size='{words(random.uniform(0.05, 0.3, 3))}'"
        outer, inner = (
            f"pos='{words(random.uniform(-s, s, 3))}' quat='{words(random.normal(size=4))}'" for s in (0.8, 0.1)
        )
        bodies += f"<body {outer}><geom type='{kind}' {shape} {inner}/></body>"
    asset = f"<asset><mesh name='m' vertex='{words(hull.vertices)}' face='{words(hull.faces)}'/></asset>"
    return f"<mujoco>{asset}<worldbody>{bodies}</worldbody></mujoco>"


@pytest.mark.parametrize("seed", range(4))
def test_rays_agree_with_mj_ray_from_outside_from_inside_and_grazing(seed):
    random = np.random.default_rng(seed)
    model = mujoco.MjModel.from_xml_string(xml := random_shapes(random))
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)

    def oracle(starts, directions):
        found = np.zeros(1, np.int32)
        return np.array([mujoco.mj_ray(model, data, *ray, None, 1, -1, found) for ray in zip(starts, directions)])

    inside = data.geom_xpos.repeat(25, axis=0) + random.normal(size=(300, 3)) * 0.02
    starts, directions = np.r_[random.uniform(-2, 2, (600, 3)), inside], unit(random.normal(size=(900, 3)))
    directions[:600] = unit(random.uniform(-0.7, 0.7, (600, 3)) - starts[:600])
    # Bisect between a hit and a miss, to a ray that passes a hundredth of a millimetre inside an outline.
    hits, misses = (unit(data.geom_xpos.repeat(8, axis=0) + random.normal(size=(96, 3)) * s - 3) for s in (0, 5))
    far = np.full((96, 3), 3.0)
    for _ in range(30):
        is_hit = oracle(far, middle := unit(hits + misses))[:, None] >= 0
        hits, misses = np.where(is_hit, middle, hits), np.where(is_hit, misses, middle)
    inwards = unit(hits - misses) * 2e-6
    starts, directions = np.r_[starts, far, far], np.r_[directions, unit(hits + inwards), unit(hits - inwards)]

    scene = new_scene(ground=False)
    scene.add_entity(gs.morphs.MJCF(file=xml))
    expected = oracle(starts, directions)
    close(cast(scene, starts, directions), expected, atol=TOLERANCE)
    assert (expected[:600] > 0).sum() > 150 and (expected[-192:-96] > 0).sum() > 80 > (expected[-96:] > 0).sum()


def first_hits(mesh, starts, directions):
    """By trimesh's own tests of planes and triangles, on every pair of a ray and a face."""
    corners, normals, distances = mesh.triangles, mesh.face_normals, []
    for start, direction in zip(starts, directions):
        rays = np.tile(start, (len(corners), 1)), np.tile(direction, (len(corners), 1))
        points, is_met, lengths = trimesh.intersections.planes_lines(
            corners[:, 0], normals, *rays, return_distance=True
        )
        weights = trimesh.triangles.points_to_barycentric(corners[is_met], points)
        distances.append(min(lengths[(weights > -1e-9).all(axis=1) & (lengths > 0)], default=MISS))
    return np.array(distances)


def test_rays_meet_a_concave_mesh_and_a_visual_one_as_trimesh_says(tmp_path):
    random, ring = np.random.default_rng(0), trimesh.creation.torus(0.3, 0.1, 16, 8)
    ring.export(file := str(tmp_path / "ring.stl"))
    starts = random.normal(size=(300, 3)) * (0.3, 0.3, 0.1)
    directions = unit(random.normal(size=(300, 3)))
    expected = first_hits(ring, starts, directions)
    for fixed, material in ((True, None), (False, gs.materials.Kinematic(use_visual_raycasting=True))):
        scene = new_scene(ground=False)
        scene.add_entity(gs.morphs.Mesh(file=file, fixed=fixed, convexify=False, collision=fixed), material)
        close(cast(scene, starts, directions), expected, atol=TOLERANCE)
    scene = new_scene(ground=False)
    scene.add_entity(gs.morphs.Mesh(file=file, collision=False), gs.materials.Kinematic())
    close(cast(scene, starts, directions), MISS)


def add_terrain(scene, heights, **options):
    return scene.add_entity(gs.morphs.Terrain(height_field=heights, horizontal_scale=0.25, vertical_scale=1, **options))


@pytest.mark.parametrize("seed", range(2))
def test_rays_meet_a_terrain_as_trimesh_says_from_above_and_below(seed):
    random, scene = np.random.default_rng(seed), new_scene(ground=False)
    heights, (i, j) = random.uniform(0, 0.3, (13, 9)), np.indices((13, 9))
    corner = (i * 9 + j)[:-1, :-1].reshape(-1, 1)
    mesh = trimesh.Trimesh(
        np.c_[i.ravel() / 4, j.ravel() / 4, heights.ravel()], np.r_[corner + (0, 9, 10), corner + (0, 10, 1)]
    )
    starts, targets = random.uniform((0, 0, -0.2), (3, 2, 0.6), (2, 400, 3))
    targets[:100, 2] = starts[:100, 2] + random.normal(size=100) * 1e-3  # all but level
    starts[100:200, :2] = np.round(starts[100:200, :2] * 4) / 4  # on the grid's lines and corners
    targets[100:150, :2], targets[150:200, 0] = starts[100:150, :2], starts[150:200, 0]
    targets[200:264, :2] = starts[200:264, :2]
    directions = unit(targets - starts)
    add_terrain(scene, heights, pos=(100, -50, 2))
    distances, expected = cast(scene, starts + (100, -50, 2), directions), first_hits(mesh, starts, directions)
    close(distances[expected > 0], expected[expected > 0], atol=TOLERANCE)
    ends = (starts + directions * distances[:, None])[(expected < 0) & (distances > 0)]
    close(np.minimum(abs(ends[:, :2]), abs(ends[:, :2] - (3, 2))).min(axis=1), 0, atol=TOLERANCE)  # its outer walls


def test_rays_meet_the_risers_of_stairs_and_a_scan_reads_the_terrains_height():
    scene, heights = new_scene(ground=False), np.arange(12).repeat(2)[:, None].repeat(9, axis=1) * 0.3
    stairs = add_terrain(scene, heights, slope_threshold=1)
    scan = gs.sensors.Raycaster(pattern=GridPattern(0.13, (3, 1)), pos_offset=(2.5, 1, 9), return_world_frame=True)
    scan = scene.add_sensor(scan)
    distances = cast(scene, [(0.1, 1, 0.15 + 0.3 * k) for k in range(5)], (1, 0, 0))
    close(np.diff(distances), 0.5, atol=1e-6)
    close((distances + 0.1 + 1e-3) % 0.25, 1e-3, atol=1e-6)
    points = scan.read().points.reshape(-1, 3)
    close(points[:, 2], stairs.get_terrain_height(points[:, :2]), atol=1e-5)


def test_a_scan_down_the_walls_of_jagged_ground_reads_the_terrains_height():
    scene, heights = new_scene(ground=False), np.random.default_rng(0).uniform(0, 0.3, (21, 21))
    heights[:2, :2] = (0.25, 0.34), (0.34, -1)  # the first cell runs on to above all the given heights
    ground = scene.add_entity(
        gs.morphs.Terrain(height_field=heights, horizontal_scale=0.1, vertical_scale=1, slope_threshold=1)
    )
    starts = GridPattern(0.02, (1.9, 1.9)).ray_starts.reshape(-1, 3).numpy() + (0.95, 0.95, 1)
    close(1 - cast(scene, starts, (0, 0, -1)), ground.get_terrain_height(starts[:, :2]), atol=1e-5)


def test_a_miss_leaks_into_no_other_ray_and_a_scene_with_rays_can_be_pickled():
    scene = new_scene()
    options = {"pattern": RaycastPattern([(0, 0, -1), (0, 0, 1)]), "pos_offset": (0, 0, 5), "bias": [0.0, 0.0]}
    scene, sensor = pickle.loads(
        pickle.dumps((scene, scene.add_sensor(gs.sensors.Lidar(cross_talk=[[0.5] * 2] * 2, **options))))
    )
    scene.build()
    scene.step()
    close(sensor.read().distances, [5, 20])


def test_rays_follow_moving_links_in_each_environment():
    scene, random = new_scene(), np.random.default_rng(0)
    robot, ball = add_go2(scene, pos=(0, 0, 0.6)), add_ball(scene, radius=0.2)
    own = [link.idx for link in robot.links]
    options = {"pattern": SphericalPattern((360, 120), (16, 6)), "return_world_frame": True, "no_hit_value": MISS}
    lidar = sense(
        scene, "Lidar", robot, pos_offset=(0.1, 0, 0), euler_offset=(10, 20, 30), exclude_link_idx=own, **options
    )
    blind = sense(scene, "Lidar", robot, **options)
    scene.build(n_envs=11)
    ball.set_pos(random.uniform((0.7, -0.5, 0.5), (1, 0.5, 1), (11, 3)))
    robot.set_dofs_velocity(random.normal(size=(11, 6)), range(6))
    run(scene, 5)
    points, distances = (field.flatten(1, 2) for field in lidar.read())
    is_on_ball = ((points - ball.get_pos()[:, None]).norm(dim=2) - 0.2).abs() < 1e-5
    assert (is_on_ball | (points[..., 2].abs() < 1e-5)).all() and is_on_ball.sum() > 10
    start = geom.transform_by_trans_quat(torch.tensor([0.1, 0, 0]), robot.get_pos(), robot.get_quat())
    close((points - start[:, None]).norm(dim=2)[distances > 0], distances[distances > 0], atol=1e-5)
    assert not points[distances == MISS].any() and blind.read().distances.max() < 0.25


@pytest.mark.parametrize(("alignment", "euler"), [("base", (20, 30, 70)), ("yaw", (0, 0, 70)), ("world", (0, 0, 0))])
def test_alignment_says_how_much_of_the_links_turn_the_rays_follow(alignment, euler):
    scene, pattern = new_scene(gravity=(0, 0, 0)), GridPattern(0.2, (0.4, 0.2))
    cube = add_cube(scene, pos=(1, 2, 3), euler=(20, 30, 70))
    options = {"pattern": pattern, "pos_offset": (0.5, 0, 0), "ray_alignment": alignment}
    world, local = (sense(scene, "Raycaster", cube, return_world_frame=flag, **options) for flag in (True, False))
    scene.build()
    scene.step()
    rotation = geom.euler_to_R(euler)
    starts, direction = (pattern.ray_starts.numpy() + (0.5, 0, 0)) @ rotation.T + (1, 2, 3), -rotation[:, 2]
    distances = starts[..., 2:] / -direction[2]
    close(world.read().points, starts + distances * direction, atol=1e-5)
    close(local.read().points, distances * (0, 0, -1), atol=1e-5)


def test_rays_pass_what_is_too_near_and_end_at_their_range():
    readings = []
    for ranges in ({}, {"min_range": 0.45}, {"min_range": 0.6}, {"min_range": 0.6, "max_range": 0.9}):
        scene = new_scene()
        scene.add_entity(gs.morphs.Box(size=(0.1,) * 3, pos=(0, 0, 0.55), fixed=True))
        readings.append(cast(scene, (0, 0, 1), [(0, 0, -1)], **ranges)[0])
    close(readings, [0.4, 0.5, 1.0, MISS], atol=1e-6)


def test_each_environment_sees_its_own_variant():
    scene = new_scene(gravity=(0, 0, 0))
    scene.add_entity([gs.morphs.Sphere(radius=0.1, pos=(0, 0, 1)), gs.morphs.Box(size=(0.4,) * 3, pos=(0, 0, 1))])
    sensor = scene.add_sensor(gs.sensors.Raycaster(pattern=DOWN, pos_offset=(0, 0, 2)))
    scene.build(n_envs=3)
    scene.step()
    close(sensor.read().distances[:, 0], [0.9, 0.9, 0.8], atol=1e-6)


def test_a_depth_camera_reads_ray_lengths_with_up_at_the_top():
    scene = new_scene()
    pattern = DepthCameraPattern(res=(8, 6), fov_horizontal=90)
    camera = scene.add_sensor(gs.sensors.DepthCamera(pattern=pattern, pos_offset=(0, 0, 1), max_range=30))
    scene.build(n_envs=2)
    scene.step()
    v, u = np.indices((6, 8)) + 0.5
    lengths = np.sqrt(4**2 + (u - 4) ** 2 + (v - 3) ** 2) / (v - 3)
    close(camera.read_image(), np.where(v > 3, lengths, 30), rtol=1e-5)
    assert (camera.read().points[0, -1, 0] * torch.tensor([1, 1, -1]) > 0).all()


def test_patterns_have_their_stated_shapes_and_angles():
    assert GridPattern(0.1, (1.6, 1.0)).return_shape == (17, 11)
    close(GridPattern().ray_starts[[0, -1], [0, -1]], [(-1, -1, 0), (1, 1, 0)], atol=1e-6)
    assert SphericalPattern(angular_resolution=(7, 7)).return_shape == (52, 10)
    close(
        SphericalPattern((360, (0, 90)), (4, 2)).ray_dirs[:, 0],
        [(-1, 0, 0), (0, -1, 0), (1, 0, 0), (0, 1, 0)],
        atol=1e-6,
    )
    close(SphericalPattern(angles=([90], [30])).ray_dirs, (0, 0.75**0.5, 0.5), atol=1e-6)
    close(DepthCameraPattern((1, 1), fx=1, fy=2, cx=1.5, cy=2.5).ray_dirs, 3**-0.5, atol=1e-6)


def test_errors_act_on_hits_and_points_follow_through_delay_and_history():
    scene = new_scene(gravity=(0, 0, 0))
    cube = add_cube(scene, pos=(0, 0, 1))
    options = {
        "pattern": RaycastPattern([(0, 0, -1), (0, 0, 1)]),
        "pos_offset": (0.2, 0, 0),
        "return_world_frame": True,
    }
    sensor = sense(scene, "Raycaster", cube, bias=0.01, gain=2, delay=0.02, history_length=3, **options)
    scene.build(n_envs=2)
    cube.set_dofs_velocity((1, 0, 1, 0, 0, 0))
    run(scene, 6)
    travel = np.array([0.04, 0.03, 0.02])
    close(sensor.read().distances, np.c_[2 * (1 + travel) + 0.01, [20] * 3], atol=1e-5)
    close(sensor.read().points[:, :, 0], np.c_[0.2 + travel, [0] * 3, -1.01 - travel], atol=1e-5)
    close(sensor.read_ground_truth().distances[..., 0], 1.02 + travel, atol=1e-5)
    table = scene.read_sensors()[gs.sensors.types.Raycaster]
    assert torch.equal(table, torch.cat([field.flatten(2) for field in sensor.read()], dim=2))
    assert sensor.channel_names[5:7] == ("point_1_z", "distance_0")


def test_a_site_on_the_world_holds_a_range_finder():
    scene = new_scene()
    entity = add_mjcf(
        scene, "<site name='eye' pos='0 0 2' euler='0 0.5 0'/><body pos='5 0 0'><geom size='0.1'/></body>"
    )
    sensor = sense(scene, "Raycaster", entity, site="eye", pattern=DOWN)
    scene.build()
    scene.step()
    close(sensor.read().distances, 2 / np.cos(0.5), atol=1e-6)


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: GridPattern(resolution=1e-4), "resolution"),
        (lambda: GridPattern(0.001, (100, 100)), "the most is"),
        (lambda: GridPattern(direction=(0, 0, 0)), "direction=.*zero length"),
        (lambda: RaycastPattern([[1], [2]]), "shapes"),
        (lambda: SphericalPattern(fov=(400, 10)), "at most 360"),
        (lambda: gs.sensors.Raycaster(), "pattern"),
        (lambda: gs.sensors.Raycaster(pattern=DOWN, min_range=30), "under max_range"),
        (lambda: gs.sensors.Raycaster(pattern=DOWN, link_idx_local=2), "fixed in the world"),
        (lambda: gs.sensors.DepthCamera(pattern=DOWN), "DepthCameraPattern"),
    ],
)
def test_bad_options_are_refused(make, complaint):
    with pytest.raises(gs.GenesisException, match=complaint):
        make()


def test_a_sensor_too_large_for_the_memory_is_refused():
    scene = new_scene()
    scene.add_sensor(gs.sensors.Lidar(pattern=SphericalPattern(), history_length=100_000))
    with pytest.raises(gs.GenesisException, match="Raycaster needs .* GB in 64 environments"):
        scene.build(n_envs=64)
