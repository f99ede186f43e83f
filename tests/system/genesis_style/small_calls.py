"""A ball falls, keeps its energy, and falls again from a checkpoint."""

import tempfile

import genesis as gs
import numpy as np

gs.init(backend=gs.cpu, logging_level="warning")
scene = gs.Scene(sim_options=gs.options.SimOptions(dt=0.001))
scene.add_entity(gs.morphs.Plane(plane_size=(4, 4), tile_size=(0.5, 0.5)))
scene.add_entity(gs.morphs.Sphere(radius=0.1, pos=(0, 0, 1)), name="ball")
scene.build()
ball = scene.get_entity("ball")
scene.sim.set_gravity((0, 0, -1))
outline = scene.draw_debug_box(ball.get_AABB())
energy = ball.get_total_energy()

with tempfile.TemporaryDirectory() as folder:
    scene.save_checkpoint(f"{folder}/start")
    for _ in range(2):
        scene.load_checkpoint(f"{folder}/start")
        for _ in range(100):
            scene.step(scene.dt)
        assert np.allclose(ball.get_links_pos(ref=gs.link_ref_frame.root_COM), (0, 0, 0.995), atol=1e-4)

assert np.allclose(ball.get_total_energy(), energy, rtol=1e-4)
assert np.allclose(ball.get_links_invweight()[0, 0] * ball.get_mass(), 1)
scene.clear_debug_object(outline)
