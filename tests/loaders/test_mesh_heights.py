"""`mesh_to_heightfield`. Oracles: closed forms, and every vertical ray against every triangle by Cramer's rule."""

import numpy as np
import pytest
import trimesh
from scenes import close, new_scene

import genesis_sensors as gs
from genesis_sensors.utils import terrain
from genesis_sensors.utils.terrain import mesh_to_heightfield


@pytest.fixture
def save(tmp_path):
    def saved(mesh, kind="stl"):
        mesh.export(path := tmp_path / f"ground.{kind}")
        return path

    return saved


def ramp(width=1.03, length=2.0):
    """z = 0.5 x - 0.25 y, from (-1, 3)."""
    x, y = np.array([(0, width, width, 0), (0, 0, length, length)]) + [[-1], [3]]
    return trimesh.Trimesh(np.c_[x, y, 0.5 * x - 0.25 * y], [(0, 1, 2), (0, 3, 2)])


def blocks(*bounds):
    return trimesh.util.concatenate([trimesh.creation.box(bounds=corners) for corners in bounds])


def test_heights_are_the_first_hits_of_rays_from_above(save, monkeypatch):
    monkeypatch.setattr(terrain, "_CHUNK", 50)
    random = np.random.default_rng(0)
    triangles = (random.uniform(-1, 1, (60, 1, 3)) + random.normal(0, 0.3, (60, 3, 3))).astype("f4").astype(float)
    path = save(trimesh.Trimesh(triangles.reshape(-1, 3), np.arange(180).reshape(-1, 3)))
    heights, xs, ys = mesh_to_heightfield(path, (0.07, 0.05), no_hit_value=np.nan)
    points = np.stack(np.broadcast_arrays(xs[:, None], ys, 1.0), axis=-1)
    weights = np.einsum("xyk,tkc->xytc", points, np.linalg.inv(triangles * (1, 1, 0) + (0, 0, 1)))
    hits = np.where((weights >= 0).all(axis=-1), (weights * triangles[..., 2]).sum(axis=-1), np.nan)
    close(heights[1:-1, 1:-1], np.fmax.reduce(hits, axis=-1)[1:-1, 1:-1], atol=1e-4)
    assert 0.2 < np.isnan(heights).mean() < 0.8
    close(mesh_to_heightfield(path, (0.07, 0.05))[0], np.nan_to_num(heights, nan=triangles[..., 2].min()))


@pytest.mark.parametrize("kind", ["stl", "obj", "glb"])
def test_the_grid_has_the_spacing_given_and_reaches_the_edges(save, kind):
    heights, xs, ys = mesh_to_heightfield(str(save(ramp(), kind)), 0.1)
    assert heights.shape == (12, 21) and {heights.dtype, xs.dtype, ys.dtype} == {np.dtype("f4")}
    close(xs, -1 + 0.1 * np.arange(12), atol=1e-6)
    close(heights, 0.5 * np.minimum(xs, 0.03)[:, None] - 0.25 * ys, atol=2e-6)


def test_a_mesh_whose_y_is_up_is_stood_upright(save):
    lying = ramp().apply_transform(trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0)))
    for turned, plain in zip(
        mesh_to_heightfield(save(lying, "glb"), 0.1, up_axis="Y"), mesh_to_heightfield(save(ramp()), 0.1)
    ):
        close(turned, plain, atol=1e-6)


def test_the_brink_of_a_step_is_its_top_and_oversampling_finds_a_thin_post(save):
    path = save(blocks([(0, 0, -1), (1, 1, 0)], [(0.3, 0, 0), (0.7, 1, 0.2)], [(0.92, 0.46, 0), (0.94, 0.48, 1)]))
    expected = np.tile(0.2 * (abs(np.arange(11) - 5) <= 2)[:, None], 11)
    close(mesh_to_heightfield(path, 0.1)[0], expected, atol=1e-7)
    expected[9, 5] = 1
    close(mesh_to_heightfield(path, 0.1, oversample=3)[0], expected, atol=1e-7)


def test_a_terrain_of_the_heights_lies_where_the_mesh_does(save):
    heights, xs, ys = mesh_to_heightfield(save(ramp()), 0.1)
    scene, corner = new_scene(ground=False), (xs[0], ys[0], 0)
    grid = {"height_field": heights, "horizontal_scale": 0.1, "vertical_scale": 1, "batch_fixed_verts": True}
    grounds = [scene.add_entity(gs.morphs.Terrain(**grid, **{name: corner})) for name in ("pos", "offset_pos")]
    turned = scene.add_entity(gs.morphs.Terrain(**grid, offset_pos=(1, -3, 0), offset_euler=(0, 0, 180)))
    scene.build()
    points = np.random.default_rng(0).uniform((-1, 3), (0, 5), (20, 2))
    for ground, places in zip([*grounds, turned], (points, points, -points)):
        close(ground.get_terrain_height(places), points @ (0.5, -0.25), atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"spacing": 0}, "spacing=0.*greater than 0"),
        ({"spacing": (1, 1, 1)}, "spacing="),
        ({"spacing": 1e-300}, "give a wider spacing"),
        ({"oversample": 0}, "oversample=0"),
        ({"up_axis": "x"}, "up_axis='x'"),
        ({"path": "none.obj"}, "none.obj"),
        ({"path": None}, "path=None"),
    ],
)
def test_bad_arguments_are_named(save, options, message):
    with pytest.raises(gs.GenesisException, match=message):
        mesh_to_heightfield(**{"path": save(ramp()), "spacing": 0.1, **options})
