"""A box hangs from a fixed one until the weld is deleted."""

import genesis as gs
import numpy as np

gs.init(backend=gs.cpu, logging_level="warning")
scene = gs.Scene()
hook = scene.add_entity(gs.morphs.Box(size=(0.1, 0.1, 0.1), pos=(0, 0, 1.2), fixed=True))
box = scene.add_entity(gs.morphs.Box(size=(0.1, 0.1, 0.1), pos=(0, 0, 1)))
scene.build(n_envs=2)
solver, pair = scene.sim.rigid_solver, (hook.base_link_idx, box.base_link_idx)
solver.add_weld_constraint(*pair)
solver.delete_weld_constraint(*pair, envs_idx=[1])
for _ in range(20):
    scene.step()

assert np.allclose(box.get_pos()[:, 2], [1, 0.794], atol=1e-3)
assert solver.get_weld_constraints()["link_a"][:, 0].tolist() == [hook.base_link_idx, -1]
