"""Oracles: a resting body's weight, and the signed distance as a search over support functions."""

import itertools

import numpy as np
import pytest
import trimesh
from scenes import G, close, may_not_converge, new_scene, run, sense, wxyz
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

import genesis_sensors as gs

BODIES = ("sphere", "capsule", "cylinder", "upright cylinder", "box", "ellipsoid", "hull")
HALF_HEIGHT = 0.05


@pytest.fixture(scope="module")
def hull_file(tmp_path_factory):
    """A flat-topped, twelve-sided barrel."""
    rings = [(0.06, -0.05), (0.08, 0.0), (0.06, 0.05)]
    points = [(r * np.cos(a), r * np.sin(a), z) for r, z in rings for a in np.arange(12) * np.pi / 6]
    path = tmp_path_factory.mktemp("meshes") / "barrel.stl"
    trimesh.convex.convex_hull(points).export(path)
    return str(path)


def morph(kind, hull_file, yaw=0, **place):
    """Each reaches `HALF_HEIGHT` above and below its centre."""
    lying, upright = {"euler": (0, 90, yaw), **place}, {"euler": (0, 0, yaw), **place}
    return {
        "sphere": lambda: gs.morphs.Sphere(radius=0.05, **upright),
        "capsule": lambda: gs.morphs.Capsule(radius=0.05, height=0.1, **lying),
        "cylinder": lambda: gs.morphs.Cylinder(radius=0.05, height=0.15, **lying),
        "upright cylinder": lambda: gs.morphs.Cylinder(radius=0.07, height=0.1, **upright),
        "box": lambda: gs.morphs.Box(size=(0.15, 0.12, 0.1), **upright),
        "ellipsoid": lambda: gs.morphs.Ellipsoid(radii=(0.1, 0.08, 0.05), **upright),
        "hull": lambda: gs.morphs.Mesh(file=hull_file, **upright),
    }[kind]()


def support_morph(kind, hull_file):
    if kind == "plane":
        return gs.morphs.Plane()
    if kind == "terrain":
        return gs.morphs.Terrain(height_field=np.zeros((12, 12)), horizontal_scale=0.07, pos=(-0.35, -0.4, 0))
    return morph(kind, hull_file, pos=(0, 0, -HALF_HEIGHT), fixed=True)


def check_weight(support, body, hull_file, substeps, yaw=0, steps=(40, 20)):
    scene = new_scene(substeps=substeps, ground=False)
    below = scene.add_entity(support_morph(support, hull_file))
    above = scene.add_entity(morph(body, hull_file, yaw, pos=(0, 0, HALF_HEIGHT + 0.002)))
    touch = sense(scene, "Contact", above)
    for entity in (below, above):
        sense(scene, "ContactForce", entity, frame="world")
    scene.build()
    above.set_mass(1)
    run(scene, steps[0])
    forces = run(scene, steps[1], lambda: scene.read_sensors()[gs.sensors.types.ContactForce])
    close(forces, (0, 0, -G, 0, 0, G), atol=0.001 * G)
    assert touch.read().item()
    close(above.get_pos()[2], HALF_HEIGHT, atol=2e-4)


@pytest.mark.parametrize("substeps", [1, 4, 10])
@pytest.mark.parametrize("support", ["plane", "box", "terrain"])
@pytest.mark.parametrize("body", BODIES)
def test_a_body_on_flat_ground_reads_its_weight_at_every_step(body, support, substeps, hull_file):
    check_weight(support, body, hull_file, substeps, yaw=20, steps=(100, 100))


@pytest.mark.parametrize(("support", "body"), list(itertools.product(BODIES, BODIES)))
def test_every_shape_balanced_on_every_other_reads_its_weight(support, body, hull_file):
    """Many of these balances are unstable, so they are read before rounding has had time to topple them."""
    check_weight(support, body, hull_file, substeps=1, steps=(20, 5))


def support_function(kind, hull_file):
    """The extent along unit directions (n, 3), in the shape's own frame."""
    vertices = trimesh.load(hull_file).vertices
    return {
        "sphere": lambda d: 0.05 + 0 * d[:, 0],
        "capsule": lambda d: 0.05 + 0.05 * abs(d[:, 2]),
        "cylinder": lambda d: 0.05 * np.hypot(d[:, 0], d[:, 1]) + 0.075 * abs(d[:, 2]),
        "box": lambda d: abs(d) @ (0.075, 0.06, 0.05),
        "ellipsoid": lambda d: np.linalg.norm(d * (0.1, 0.08, 0.05), axis=1),
        "hull": lambda d: (d @ vertices.T).max(axis=1),
    }[kind]


DIRECTIONS = Rotation.random(6000, random_state=0).apply((0, 0, 1))
SOLIDS = [kind for kind in BODIES if kind != "upright cylinder"]


def least_overlap(overlap):
    """The depth and its normal: search the sphere of directions, then polish the best."""

    def along(vector):
        return overlap((vector / np.linalg.norm(vector))[None])[0]

    starts = DIRECTIONS[np.argsort(overlap(DIRECTIONS))[:2]]
    options = {"xatol": 1e-5, "fatol": 1e-8, "maxfev": 300}
    best = min((minimize(along, start, method="Nelder-Mead", options=options) for start in starts), key=lambda r: r.fun)
    return best.fun, best.x / np.linalg.norm(best.x)


def first_contacts(scene):
    scene.step()
    contacts = {name: values.numpy() for name, values in scene.get_contacts().items()}
    return [
        {name: values[env][contacts["valid_mask"][env]] for name, values in contacts.items()}
        for env in range(scene.n_envs)
    ]


@pytest.mark.parametrize(("kind_a", "kind_b"), list(itertools.combinations_with_replacement(SOLIDS, 2)))
def test_depth_normal_and_points_agree_with_a_search_over_directions(kind_a, kind_b, hull_file):
    n_envs, random = 12, np.random.default_rng(SOLIDS.index(kind_a) * 7 + SOLIDS.index(kind_b))
    scene = new_scene(dt=1e-4, gravity=(0, 0, 0), ground=False)
    b, a = (scene.add_entity(morph(kind, hull_file)) for kind in (kind_b, kind_a))
    scene.build(n_envs=n_envs)
    extent_a, extent_b = support_function(kind_a, hull_file), support_function(kind_b, hull_file)
    turn_a, turn_b = Rotation.random(n_envs, random), Rotation.random(n_envs, random)
    offsets = Rotation.random(n_envs, random).apply((0, 0, 1)) * random.uniform(0.02, 0.17, (n_envs, 1))
    a.set_pos(offsets)
    a.set_quat(wxyz(turn_a))
    b.set_quat(wxyz(turn_b))

    for env, contacts in enumerate(first_contacts(scene)):
        frame_a, frame_b, offset = turn_a[env].as_matrix(), turn_b[env].as_matrix(), offsets[env]

        def overlap(normals, frame_a=frame_a, frame_b=frame_b, offset=offset):
            return extent_b(normals @ frame_b) + extent_a(-normals @ frame_a) - normals @ offset

        depth, _ = least_overlap(overlap)
        if not len(contacts["normal"]):
            assert depth < 2e-4  # the search can only overestimate
            continue
        found = contacts["penetration"].max()
        assert found < depth + 5e-5
        close(overlap(contacts["normal"].astype(float)), found, atol=1e-4)  # that far along the normal frees it
        half = contacts["normal"] * contacts["penetration"][:, None] / 2
        for points, frame, extent in (
            (contacts["position"] - half - offset, frame_a, extent_a),
            (contacts["position"] + half, frame_b, extent_b),
        ):
            assert (points @ DIRECTIONS.T - extent(DIRECTIONS @ frame)).max() < 1e-3  # each is on its own shape


@pytest.mark.parametrize("ground", ["plane", "terrain"])
@pytest.mark.parametrize("kind", SOLIDS)
def test_depth_and_normal_on_a_slope(kind, ground, hull_file):
    n_envs, random, slope = 16, np.random.default_rng(1), np.array([0.3, -0.2])
    normal = np.array([*-slope, 1]) / np.linalg.norm([*slope, 1])
    heights = (np.stack(np.mgrid[:21, :21], axis=-1) * 0.06 - 0.6) @ slope
    terrain = gs.morphs.Terrain(height_field=heights, horizontal_scale=0.06, vertical_scale=1, pos=(-0.6, -0.6, 0))
    scene = new_scene(dt=1e-4, gravity=(0, 0, 0), ground=False)
    scene.add_entity(gs.morphs.Plane(normal=normal) if ground == "plane" else terrain)
    body = scene.add_entity(morph(kind, hull_file))
    scene.build(n_envs=n_envs)
    turns, depths = Rotation.random(n_envs, random), random.uniform(0.001, 0.02, n_envs)
    along = random.uniform(-0.2, 0.2, (n_envs, 2))
    reach = support_function(kind, hull_file)(turns.apply(-normal, inverse=True))
    body.set_pos(np.c_[along, along @ slope] + normal * (reach - depths)[:, None])
    body.set_quat(wxyz(turns))
    for contacts, depth in zip(first_contacts(scene), depths):
        close(contacts["penetration"].max(), depth, atol=1.1e-4)
        close(contacts["normal"], normal, atol=5e-3)


@pytest.mark.parametrize("kind", SOLIDS)
def test_a_terrain_peak_pokes_a_shape_as_the_same_pyramid_would(kind, hull_file):
    n_envs, random = 8, np.random.default_rng(2)
    heights = np.zeros((3, 3))
    heights[1, 1] = 0.3
    corners = np.array([(0, 0, 0.3), *[(x, y, 0) for x, y in ((-1, -1), (0, -1), (1, 0), (1, 1), (0, 1), (-1, 0))]]) * (
        0.4,
        0.4,
        1,
    )
    scene = new_scene(dt=1e-4, gravity=(0, 0, 0), ground=False)
    scene.add_entity(
        gs.morphs.Terrain(height_field=heights, horizontal_scale=0.4, vertical_scale=1, pos=(-0.4, -0.4, 0))
    )
    body = scene.add_entity(morph(kind, hull_file))
    scene.build(n_envs=n_envs)
    turns, extent = Rotation.random(n_envs, random), support_function(kind, hull_file)
    positions = np.c_[random.uniform(-0.01, 0.01, (n_envs, 2)), np.full(n_envs, 0.345)]

    def overlap(env):
        turn = turns[env].as_matrix()
        return lambda normals: (normals @ corners.T).max(axis=1) + extent(-normals @ turn) - normals @ positions[env]

    for env in range(n_envs):
        depth, normal = least_overlap(overlap(env))
        positions[env] += normal * (depth - 0.001)
    body.set_pos(positions)
    body.set_quat(wxyz(turns))
    for env, contacts in enumerate(first_contacts(scene)):
        is_deepest = contacts["penetration"] > 0.0009
        assert contacts["penetration"].max() < 0.0011
        close(overlap(env)(contacts["normal"][is_deepest].astype(float)).min(), 0.001, atol=1e-4)


@pytest.mark.parametrize("kind", ["box", "sphere", "upright cylinder", "hull"])
def test_the_seams_of_a_flat_terrain_trip_nothing(kind, hull_file):
    scene = new_scene(ground=False)
    scene.add_entity(gs.morphs.Terrain(height_field=np.zeros((60, 60)), horizontal_scale=0.05, pos=(-0.5, -0.5, 0)))
    body = scene.add_entity(morph(kind, hull_file, pos=(0, 0, HALF_HEIGHT)), gs.materials.Rigid(friction=0))
    scene.build()
    run(scene, 20)
    body.set_dofs_velocity((1.5, 0.7), (0, 1))
    close(run(scene, 100, body.get_vel), (1.5, 0.7, 0), atol=5e-3)


def test_a_ball_in_a_terrain_groove_is_carried_by_both_sides():
    scene = new_scene(ground=False)
    scene.add_entity(gs.morphs.Terrain(height_field=[[1, 1], [0, 0], [1, 1]], horizontal_scale=1, vertical_scale=1))
    scene.add_entity(gs.morphs.Sphere(radius=0.1, pos=(1, 0.3, 0.15)), gs.materials.Rigid(friction=0))
    scene.build()
    scene.entities[1].set_mass(1)
    run(scene, 100)
    forces = scene.get_contacts()["force_a"]
    close(forces[forces[:, 0].argsort()], [(-G / 2, 0, G / 2), (G / 2, 0, G / 2)], atol=0.01)


def test_a_fast_ball_meets_the_far_side_of_a_valley_in_time():
    slope, radius, scene = 0.3, 0.02, new_scene(dt=0.005, ground=False)
    heights, secant = [[slope] * 2, [0, 0], [slope] * 2], np.hypot(1, slope)
    scene.add_entity(gs.morphs.Terrain(height_field=heights, horizontal_scale=1, vertical_scale=1, pos=(-1, -0.3, 0)))
    ball = scene.add_entity(gs.morphs.Sphere(radius=radius), gs.materials.Rigid(friction=0))
    scene.build(n_envs=50)
    ball.set_pos(np.outer(np.linspace(0.01, 0.06, 50), (-1, 0, slope)) + (0, 0, radius * secant))
    ball.set_dofs_velocity((5, 0, -5 * slope), (0, 1, 2))
    x, _, z = run(scene, 6, ball.get_pos).T
    assert ((z - slope * abs(x)) / secant).min() > radius - 0.001


@may_not_converge
def test_a_ball_that_falls_right_by_a_node_of_rough_terrain_does_not_sink_in():
    random, scene, radius = np.random.default_rng(0), new_scene(ground=False), 0.02
    heights = random.uniform(-0.08, 0.08, (34, 34))
    scene.add_entity(gs.morphs.Terrain(height_field=heights, horizontal_scale=0.2, vertical_scale=1))
    ball = scene.add_entity(gs.morphs.Sphere(radius=radius), gs.materials.Rigid(friction=2))
    scene.build(n_envs=4096)
    i, j = random.integers(1, 33, (2, 4096))
    ball.set_pos(np.c_[i * 0.2, j * 0.2, heights[i, j] + 0.035] + random.uniform(-0.01, 0.01, (4096, 3)) * (1, 1, 0))
    ball.set_dofs_velocity(-3.5, 2)
    scene.step()
    assert (ball.get_pos()[:, 2].numpy() - heights[i, j]).min() > 0.005


@pytest.mark.parametrize("kind", SOLIDS)
def test_a_body_beside_a_thin_wall_of_terrain_is_not_caught_by_its_far_face(kind, hull_file):
    heights, scene = np.zeros((61, 61)), new_scene(ground=False, gravity=(0, 0, 0))
    heights[30] = 0.3
    scene.add_entity(
        gs.morphs.Terrain(height_field=heights, horizontal_scale=0.02, vertical_scale=1, pos=(-0.6, -0.6, 0))
    )
    wall = gs.morphs.Box(size=(0.044, 1.2, 0.604), pos=(0, 5, 0), fixed=True)  # holds the same wall, with room to spare
    scene.add_entity(wall)
    body, random = scene.add_entity(morph(kind, hull_file)), np.random.default_rng(0)
    scene.build(n_envs=512)
    places, quats = random.uniform((0, 0, 0.2), (0.12, 0, 0.4), (256, 3)), random.normal(size=(256, 4))
    body.set_pos(np.r_[places, places + (0, 5, 0)])
    body.set_quat(np.r_[quats, quats])
    body.set_dofs_velocity(4, 1)  # along the wall, so that both its faces are within reach
    scene.step()
    by_terrain, by_box = (scene.get_contacts()["penetration"] > 0).any(dim=1).reshape(2, -1)
    assert not by_box.all() and not (by_terrain & ~by_box).any()


@pytest.mark.parametrize("height", [-0.01, 0.02])
def test_a_fast_ball_is_not_kicked_by_a_dent_or_a_bump_beside_its_path(height):
    heights, scene = np.zeros((40, 9)), new_scene(ground=False)
    heights[10, 3] = height
    scene.add_entity(gs.morphs.Terrain(height_field=heights, horizontal_scale=0.05, vertical_scale=1))
    ball = scene.add_entity(gs.morphs.Sphere(radius=0.05), gs.materials.Rigid(friction=0))
    scene.build(n_envs=32)
    ball.set_pos(np.linspace((0.1, 0.22, 0.05), (0.14, 0.22, 0.05), 32))
    ball.set_dofs_velocity(4, 0)
    close(run(scene, 20, ball.get_vel), (4, 0, 0), atol=0.01)


@pytest.mark.parametrize("kind", SOLIDS)
@may_not_converge
def test_a_body_buried_in_rough_terrain_comes_up(kind, hull_file):
    heights = np.random.default_rng(0).uniform(-0.05, 0.05, (40, 40))
    scene = new_scene(ground=False)
    scene.add_entity(gs.morphs.Terrain(height_field=heights, horizontal_scale=0.1, vertical_scale=1, pos=(-2, -2, 0)))
    body = scene.add_entity(morph(kind, hull_file))
    scene.build(n_envs=64)
    body.set_pos(np.random.default_rng(1).uniform(-1, 1, (64, 3)) * (0.5, 0.5, 0.2) - (0, 0, 0.3))
    run(scene, 500)
    assert body.get_pos()[:, 2].min() > -0.01
    assert scene.get_contacts()["penetration"].max() < 0.005


@pytest.mark.parametrize("support", ["plane", "box", "terrain"])
def test_a_fast_body_does_not_sink_in(support, hull_file):
    scene = new_scene(ground=False)
    scene.add_entity(support_morph(support, hull_file))
    ball = scene.add_entity(morph("sphere", hull_file, pos=(0, 0, 1.3)))
    scene.build()
    ball.set_dofs_velocity(-50, 2)
    assert run(scene, 10, ball.get_pos)[:, 2].min() > HALF_HEIGHT - 0.02


def test_a_box_tips_over_an_edge_only_once_its_centre_is_past_it():
    scene = new_scene(ground=False)
    scene.add_entity(gs.morphs.Box(lower=(-1, -1, -1), upper=(0, 1, 0), fixed=True))
    box = scene.add_entity(gs.morphs.Box(size=(0.2, 0.1, 0.05)))
    scene.build(n_envs=2)
    box.set_pos([(-0.003, 0, 0.025), (0.003, 0, 0.025)])
    run(scene, 150)
    stays, falls = box.get_pos()[:, 2]
    assert stays > 0.024
    assert falls < 0
