"""Terrain for a curriculum. Oracles: the heights that were asked for, and where dropped balls come to lie."""

from itertools import product

import numpy as np
import pytest
import torch
from scenes import G, add_ball, add_cube, close, may_not_converge, new_scene, run, wxyz
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

import genesis_sensors as gs
from genesis_sensors.model import shapes
from genesis_sensors.model.heightfield import surface_grid

STAIRS = {
    "n_subterrains": (1, 1),
    "subterrain_size": (2, 2),
    "horizontal_scale": 0.1,
    "subterrain_types": "stairs_terrain",
}


def stairs(rise=0.1, **options):
    parameters = {"stairs_terrain": {"step_width": 0.4, "step_height": rise}}
    return gs.morphs.Terrain(**STAIRS, subterrain_parameters=parameters, **options)


def built(morph, n_envs=0):
    scene = new_scene(ground=False)
    terrain = scene.add_entity(morph)
    scene.build(n_envs=n_envs)
    return terrain


@pytest.mark.parametrize("rise", [0.1, -0.1])
def test_risers_are_vertical_and_treads_keep_their_width(rise):
    x = np.array([0.399, 0.4, 0.401, 0.75, 0.799, 0.801])
    heights = [built(stairs(rise, slope_threshold=most)).get_terrain_height(np.c_[x, x]) for most in (0.75, 1)]
    close(heights[0], rise * np.array([0, 1, 1, 1, 1, 2]), atol=1e-6)
    close(heights[1], rise * np.array([0.99, 1, 1, 1.5, 1.99, 2]), atol=1e-5)


@pytest.mark.parametrize("add", [add_cube, add_ball])
def test_a_riser_pushes_straight_back(add):
    scene = new_scene(gravity=(5, 0, -G), ground=False)
    scene.add_entity(stairs(slope_threshold=0.75))
    body = add(scene, pos=(0.7, 1.03, 0.15), friction=0)
    scene.build()
    run(scene, 100)
    close(body.get_pos(), (0.75, 1.03, 0.15), atol=1e-4)
    close(body.get_links_net_contact_force()[0], (-5, 0, G), atol=0.01)


def test_the_outer_edge_is_a_wall():
    scene = new_scene(gravity=(5, 0, -G))
    scene.add_entity(stairs(pos=(0, 0, 0.2)))
    ball = add_ball(scene, pos=(-0.1, 1, 0.05), friction=0)
    scene.build()
    run(scene, 50)
    close(ball.get_pos(), (-0.05, 1, 0.05), atol=1e-4)


def test_a_border_lies_round_a_grid_that_stays_in_place():
    terrain = built(stairs(border=0.95, pos=(1, 2, 3)))
    close(terrain.get_AABB(), [(0, 1, 3), (4, 5, 3.5)], atol=1e-5)
    close(
        terrain.get_terrain_height([(0.5, 1.5), (2, 3), (3.5, 3), (4.05, 3), (4.2, 3)]),
        (3, 3.2, 3, 3, np.nan),
        atol=1e-5,
    )
    field = terrain.geoms[0].metadata["height_field"]
    assert field.shape == (21, 21) and field[10, 10] == 40
    with pytest.raises(ValueError, match="read-only"):
        field[0, 0] = 1


def test_each_tile_takes_its_own_parameters():
    tiles = {**STAIRS, "n_subterrains": (1, 3)}
    grid = [[{"step_width": 1, "step_height": rise} for rise in (0.05, 0.1, 0.2)]]
    close(
        built(gs.morphs.Terrain(**tiles, subterrain_parameters=grid)).get_terrain_height([(1.5, y) for y in (1, 3, 5)]),
        (0.05, 0.1, 0.2),
        atol=1e-6,
    )
    with pytest.raises(gs.GenesisException, match="1 lists of 3 dicts"):
        gs.morphs.Terrain(**tiles, subterrain_parameters=[[{}]])
    with pytest.raises(gs.GenesisException, match=r"subterrain_parameters\[0\]\[2\].*slope"):
        built(gs.morphs.Terrain(**tiles, subterrain_parameters=[[{}, {}, {"slope": 1}]]))


@pytest.mark.parametrize("options", [{}, {"slope_threshold": 0.2}, {"euler": (10, -5, 40)}])
@may_not_converge
def test_the_height_read_back_is_where_a_grain_lands(options):
    random, scene = np.random.default_rng(0), new_scene(dt=0.001, gravity=(0, 0, 0), ground=False)
    field = random.uniform(-0.03, 0.03, (21, 21))
    terrain = scene.add_entity(gs.morphs.Terrain(height_field=field, horizontal_scale=0.1, vertical_scale=1, **options))
    grain = add_ball(scene, radius=1e-4, mass=1e-3, friction=10)
    scene.build(n_envs=64)
    terrain.set_pos(shifts := random.uniform(-1, 1, (64, 3)))
    places = shifts[:, :2] + random.uniform((0.1, 0.9), (0.6, 1.4), (64, 2))
    heights = terrain.get_terrain_height(places[:, None])[:, 0].numpy()
    grain.set_pos(np.c_[places, heights + 0.002])
    grain.set_dofs_velocity(-0.1, 2)
    touches = run(scene, 30, lambda: grain.get_links_net_contact_force().norm(dim=-1)[:, 0]) > 0
    close(touches.argmax(axis=0), 18.5, atol=1.5)


@pytest.mark.parametrize("euler", [(0, -10, 0), (0, 25, 0), (15, -20, 70)])
def test_the_height_of_tilted_stairs_is_that_of_the_highest_face(euler):
    """Oracle: a fine march down the vertical, through treads of 0.4 m that rise by 0.1 m."""
    turn, random = Rotation.from_euler("xyz", euler, degrees=True), np.random.default_rng(0)
    terrain = built(stairs(slope_threshold=0.75, euler=euler))
    places = turn.apply(random.uniform((0.3, 0.3, 0.2), (1.7, 1.7, 0.2), (300, 3)))
    lines = places[:, None] + np.linspace(0.5, -0.5, 2001)[:, None] * (0, 0, 1)
    x, _, z = np.moveaxis(lines @ turn.as_matrix(), -1, 0)
    expected = lines[np.arange(300), (z < 0.1 * np.floor(x / 0.4)).argmax(axis=1), 2]
    close(terrain.get_terrain_height(places[:, :2]), expected, atol=6e-4)


def test_heights_come_in_the_shape_of_their_positions():
    terrain, points = built(stairs(), n_envs=3), torch.tensor([(0.5, 1), (0.9, 1)], device=gs.device)
    terrain.set_pos((0, 0, 1), envs_idx=2)
    close(terrain.get_terrain_height(points[0]), (0.1, 0.1, 1.1), atol=1e-6)
    close(
        terrain.get_terrain_height(points, envs_idx=[2, 0, 2, 2]), np.add([[1], [0], [1], [1]], (0.1, 0.2)), atol=1e-6
    )
    close(terrain.get_terrain_height(points[:, None], envs_idx=[2, 0]), [[1.1], [0.2]], atol=1e-6)
    assert built(stairs()).get_terrain_height((1, 1)).shape == ()
    for bad in (1.0, (1, 2, 3), np.zeros((2, 5, 2))):
        with pytest.raises(gs.GenesisException, match="positions has shape"):
            terrain.get_terrain_height(bad)
    with pytest.raises(gs.GenesisException, match="one terrain"):
        built(gs.morphs.Plane()).get_terrain_height((0, 0))


def test_the_drawn_surface_has_the_walls():
    grid = surface_grid(shapes.terrain([[0, 0], [1, 1], [1, 1]], 0.5, slope_threshold=1))
    assert grid[:, 0, ::2].tolist() == [[0, 0], [0.5, 0], [0.5, 1], [1, 1]]


@pytest.mark.parametrize("morph", [gs.morphs.Sphere(radius=0.04), gs.morphs.Capsule(radius=0.03, height=0.1)])
@may_not_converge
def test_closed_forms_find_the_depths_that_the_narrowphase_finds(morph):
    """A second fixed body within reach sends a shape to the narrowphase."""
    depths, field = [], np.random.default_rng(0).uniform(-0.03, 0.03, (21, 21))
    for has_neighbour in (False, True):
        scene, random = new_scene(dt=1e-4, gravity=(0, 0, 0), ground=False), np.random.default_rng(1)
        terrain = scene.add_entity(gs.morphs.Terrain(height_field=field, horizontal_scale=0.1, vertical_scale=1))
        if has_neighbour:
            scene.add_entity(gs.morphs.Plane(pos=(0, 0, -1), normal=(0.001, 0, 1)))
        body = scene.add_entity(morph)
        scene.build(n_envs=256)
        places = random.uniform(0.2, 1.8, (256, 2))
        body.set_quat(random.normal(size=(256, 4)))
        above = (body.get_pos() - body.get_AABB()[:, 0])[:, 2] + terrain.get_terrain_height(places[:, None])[:, 0]
        body.set_pos(np.c_[places, above.numpy()])
        scene.step()
        depths.append(scene.get_contacts()["penetration"].amax(dim=1).numpy())
    assert (depths[0] > 1e-4).mean() > 0.3
    close(depths[0], depths[1], atol=2e-5)


def test_a_box_that_grazes_a_valley_is_not_caught_by_the_slope_beyond_the_next_ridge():
    """One corner is a quarter of a millimetre in the ground, and 10.5 cm behind the plane of that slope."""
    scene, field = new_scene(dt=0.005, ground=False), np.random.default_rng(0).uniform(-0.08, 0.08, (200, 200))
    scene.add_entity(gs.morphs.Terrain(height_field=field, horizontal_scale=0.2, vertical_scale=1))
    pose = {"pos": (13.3194, 27.8383, 0.0763), "quat": (0.369, 0.8686, 0.2865, 0.1654)}
    scene.add_entity(gs.morphs.Box(size=(0.3762, 0.0935, 0.114), **pose))
    scene.build()
    scene.step()
    assert 0 < scene.get_contacts()["penetration"].max() < 0.001


@pytest.mark.parametrize(
    "morph", [gs.morphs.Box(size=(0.3, 0.2, 0.02)), gs.morphs.Cylinder(radius=0.015, height=0.3)], ids=["plate", "rod"]
)
@may_not_converge
def test_a_thin_body_that_is_put_half_into_rough_ground_is_not_held_down(morph):
    random, scene = np.random.default_rng(0), new_scene(ground=False)
    heights = random.uniform(-0.05, 0.05, (40, 40))
    scene.add_entity(gs.morphs.Terrain(height_field=heights, horizontal_scale=0.1, vertical_scale=1, pos=(-2, -2, 0)))
    body = scene.add_entity(morph)
    scene.build(n_envs=128)
    body.set_qpos(np.c_[random.uniform((-0.5, -0.5, -0.1), (0.5, 0.5, 0), (128, 3)), random.normal(size=(128, 4))])
    run(scene, 300)
    is_free = scene.get_contacts()["penetration"].amax(1) < 0.005
    assert is_free.float().mean() > 0.95  # the rest are jammed: see docs/limits.md


def test_a_disc_that_overlaps_the_top_edge_of_a_wall_is_pushed_out():
    """Its centre is just over the upper side, and its lowest point over the lower."""
    scene, heights = new_scene(ground=False), np.random.default_rng(3).integers(-10, 10, (41, 33)) * 2.5
    ground = scene.add_entity(gs.morphs.Terrain(height_field=heights, horizontal_scale=0.25, slope_threshold=0.25))
    disc = scene.add_entity(gs.morphs.Cylinder(radius=0.1, height=0.03))
    scene.build()
    disc.set_qpos([5.50037, 2.35445, 0.07307, 0.82122, -0.09308, -0.4307, -0.36254])
    angles = np.linspace(0, 2 * np.pi, 2000)
    rims = np.concatenate([np.c_[0.1 * np.cos(angles), 0.1 * np.sin(angles), 0 * angles + z] for z in (-0.015, 0.015)])

    def depth():
        points = gs.utils.geom.transform_by_trans_quat(rims, disc.get_pos(), disc.get_quat())
        return (ground.get_terrain_height(points[:, :2]) - points[:, 2]).max()

    assert depth() > 0.002
    run(scene, 10)
    assert depth() < 0.0005


@pytest.mark.parametrize("side", [1, -1])
def test_a_plate_that_dips_into_the_top_edge_of_a_wall_overlaps_it_as_it_would_a_box(side):
    """With a face, an edge or the very tip of its long axis."""
    heights, size, depth = np.where(np.arange(31) < 15, 0.0, 100.0)[::side, None].repeat(31, 1), (0.3, 0.2, 0.01), 1e-3
    scene, turns = new_scene(ground=False), Rotation.random(256, random_state=0)
    scene.add_entity(gs.morphs.Terrain(height_field=heights, horizontal_scale=0.1, slope_threshold=0.3))
    plate = scene.add_entity(gs.morphs.Box(size=size))
    scene.build(n_envs=len(turns))
    corners, places = np.array(list(product((-0.5, 0.5), repeat=3))) * size, np.full((len(turns), 3), 2.0)
    for k, along in enumerate(np.random.default_rng(0).uniform(1, 2, len(turns))):
        outline = ConvexHull(turns[k].apply(corners)[:, ::2])  # as seen along the wall
        for ends, normal in zip(outline.points[outline.simplices], outline.equations[:, :2]):
            if min(normal * (side, -1)) > 0.15:
                x, z = (1.5 if side > 0 else 1.6, 0.5) - ends.mean(axis=0) + depth * normal
                places[k] = x, along, z
    plate.set_qpos(np.c_[places, wxyz(turns)])
    scene.step()
    overlaps = scene.get_contacts()["penetration"].amax(1)[places[:, 2] < 2]
    assert len(overlaps) > 200
    assert (abs(overlaps - depth) < 5e-4).float().mean() > 0.99  # the rest lie on a seam: see docs/limits.md
    assert depth / 2 < overlaps.min() and overlaps.max() < depth / 0.15  # the way out along a face's normal
