"""A ramp, from a mesh among Genesis's files, as a terrain."""

import os

import genesis as gs
import numpy as np
from genesis.utils.terrain import mesh_to_heightfield

gs.init(backend=gs.cpu, logging_level="warning")
heights, xs, ys = mesh_to_heightfield(os.path.join(gs.utils.get_assets_dir(), "meshes", "ramp.obj"), spacing=0.25)
assert os.path.dirname(gs.__file__) + "/assets" == gs.utils.get_assets_dir()
scene = gs.Scene()
morph = gs.morphs.Terrain(height_field=heights, horizontal_scale=0.25, vertical_scale=1, pos=(xs[0], ys[0], 0))
terrain = scene.add_entity(morph)
scene.build()

assert terrain.geoms[0].metadata["height_field"].shape == heights.shape
assert np.allclose(terrain.get_terrain_height([(0.5, 0.5), (1.5, 1)]), [0.25, 0.75], atol=1e-3)
