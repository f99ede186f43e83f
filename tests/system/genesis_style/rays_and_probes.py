"""Rays, probes and taxels on a box that rests on the ground."""

import genesis as gs
import genesis.utils.geom as gu
import numpy as np

gs.init(backend=gs.cpu, logging_level="warning")
scene = gs.Scene(show_viewer=False)
ground = scene.add_entity(gs.morphs.Plane())
box = scene.add_entity(gs.morphs.Box(size=(0.1, 0.1, 0.1), pos=(0, 0, 0.05)))
scan = gs.sensors.GridPattern(resolution=0.5, size=(1, 1))
lidar = scene.add_sensor(gs.sensors.Lidar(pattern=scan, entity_idx=box.idx, pos_offset=(0, 0, 1)))
eye = gs.sensors.DepthCameraPattern(res=(5, 3))
depth = scene.add_sensor(gs.sensors.DepthCamera(pattern=eye, pos_offset=(-1, 0, 0.05)))
sole = gu.generate_grid_points_on_plane((-0.04, -0.04, -0.05), (0.04, 0.04, -0.05), (0, 0, -1), 3, 2)
taxels = scene.add_sensor(gs.sensors.KinematicTaxel(entity_idx=box.idx, probe_local_pos=sole, probe_radius=0.002))
probe = scene.add_sensor(gs.sensors.SurfaceDistanceProbe(entity_idx=box.idx, track_link_idx=(ground.base_link_idx,)))
scene.build()
for _ in range(20):
    scene.step()

assert np.allclose(lidar.read().distances[1], [1.05, 0.95, 1.05], atol=1e-3)
assert np.allclose(depth.read_image()[1, 2], 0.95, atol=1e-3)
assert np.allclose(taxels.read().force[..., 2], 2, atol=0.05)
assert np.allclose(probe.read(), 0.05, atol=1e-3)
