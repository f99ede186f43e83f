"""Terrains. Oracle: the geometry that each generator's parameters describe."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from genesis_sensors.errors import ArgumentError
from genesis_sensors.loaders import load
from genesis_sensors.morphs import Terrain

X = np.arange(17) * 0.25


def heights(**options):
    return load(Terrain(**options)).links[0].geoms[0].shape.heights


def tile(name, seed=0, **parameters):
    name += "_terrain"
    grid = {"n_subterrains": (1, 1), "subterrain_size": (4, 4)}
    return heights(**grid, subterrain_types=name, subterrain_parameters={name: parameters}, seed=seed)


def test_a_height_field_is_in_units_of_the_vertical_scale():
    field = np.arange(6, dtype=np.int16).reshape(3, 2)
    model = load(Terrain(height_field=field, horizontal_scale=0.5, vertical_scale=0.1, pos=(1, 2, 3), name="yard"))
    (link,) = model.links
    assert_allclose(link.geoms[0].shape.heights, field * 0.1)
    assert_allclose([link.pose.pos, link.geoms[0].shape.half_size], [(1, 2, 3), (0.5, 0.25, 0.25)])
    assert model.name == "yard" and not link.joints


def test_regular_tiles():
    assert not tile("flat").any()
    assert_allclose(tile("sloped", slope=0.2)[:, 3], 0.2 * X)
    assert_allclose(tile("stairs", step_width=0.5, step_height=0.1)[:6, 3], (0, 0, 0.1, 0.1, 0.2, 0.2))
    assert_allclose(tile("pyramid_sloped", slope=0.2, platform_size=2)[8], 0.2 * np.minimum(1, 2 - abs(X - 2)))
    assert_allclose(np.unique(tile("pyramid_stairs", step_width=0.5, step_height=0.1)), (0, 0.1, 0.2, 0.3))
    assert_allclose(tile("wave", num_waves=1, amplitude=0.4)[:, 4], 0.2 * np.sin(X * np.pi / 2), atol=0.0026)


def test_random_tiles_keep_within_their_parameters():
    rough = tile("random_uniform", min_height=0.1, max_height=0.3, step=0.1, downsampled_scale=0.5)
    assert_allclose(np.unique(rough[::2, ::2]), (0.1, 0.2, 0.3))
    assert_allclose(rough[1::2], (rough[:-1:2] + rough[2::2]) / 2)
    assert 0.05 < np.ptp(tile("fractal", scale=0.5)) <= 0.5
    obstacles = tile("discrete_obstacles", max_height=0.2, max_size=1)
    assert abs(obstacles).max() == pytest.approx(0.2) and not obstacles[7:10, 7:10].any()
    stones = tile("stepping_stones", depth=-1)
    assert np.flatnonzero(stones[:, 0] == -1).tolist() == [4, 9, 14] and np.ptp(stones[:4, :4]) == 0


@pytest.mark.parametrize("name", ["random_uniform", "fractal", "discrete_obstacles", "stepping_stones"])
def test_the_seed_decides(name):
    assert np.array_equal(tile(name, seed=1), tile(name, seed=1))
    assert not np.array_equal(tile(name, seed=1), tile(name, seed=2))


def test_randomize_follows_numpys_global_seed():
    np.random.seed(3)
    first, second = heights(randomize=True), heights(randomize=True)
    np.random.seed(3)
    assert np.array_equal(first, heights(randomize=True)) and not np.array_equal(first, second)


def test_tiles_are_indexed_by_x_then_y():
    grid = heights(
        n_subterrains=(2, 1), subterrain_size=(1, 2), subterrain_types=[["flat_terrain"], ["sloped_terrain"]]
    )
    assert grid.shape == (9, 9)
    assert_allclose(grid[:, 0], [0] * 5 + [-0.125, -0.25, -0.375, -0.5])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"height_field": [1, 2, 3]}, "2-D array"),
        ({"height_field": [[0, 0], [0, np.nan]]}, r"entry \[1, 1\] is not finite"),
        ({"height_field": [[0, 0], [0]]}, "all of one length"),
        ({"height_field": np.zeros((2, 2)), "subterrain_types": "flat_terrain"}, "nothing to generate"),
        ({"n_subterrains": (1, 2)}, "1 lists of 2 names"),
        ({"subterrain_types": "lava"}, "no subterrain type 'lava'.*flat_terrain"),
        ({"subterrain_parameters": {"stairs_terrain": {"step_widht": 1}}}, "Did you mean 'step_width'"),
        ({"horizontal_scale": 0.7}, "whole number of cells"),
        ({"horizontal_scale": 1e-5}, "points"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(ArgumentError, match=message):
        heights(**options)
