"""Two kinds of camera ride on a box, and look down at a red one."""

import genesis as gs
import numpy as np
from genesis.options.sensors import BatchRendererCameraOptions, RasterizerCameraOptions, RaytracerCameraOptions  # noqa: F401
from genesis.utils.geom import trans_to_T
from genesis.vis.camera import Camera

gs.init(backend=gs.cpu, logging_level="warning")
scene = gs.Scene(renderer=gs.renderers.Rasterizer())
carrier = scene.add_entity(gs.morphs.Box(size=(0.1, 0.1, 0.1), pos=(0, 0, 2), fixed=True))
scene.add_entity(gs.morphs.Box(size=(1, 1, 1), fixed=True), surface=gs.surfaces.Default(color=(1, 0, 0)))
below = trans_to_T(np.array([0, 0, -0.1]))
sensor = scene.add_sensor(RasterizerCameraOptions(res=(16, 12), entity_idx=carrier.idx, offset_T=below))
camera = scene.add_camera(res=(16, 12))
scene.build()
camera.attach(carrier.base_link, below)
camera.move_to_attach()

rgb, depth, _, _ = camera.render(depth=True)
assert isinstance(camera, Camera) and np.allclose(depth[6, 8], 1.4, atol=1e-3)
for red, green, _ in (rgb[6, 8], sensor.read().rgb[6, 8]):
    assert red > 150 and green < 60
