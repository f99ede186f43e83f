"""An arm with a tool plans a way past a post, among a ghost and objects that differ by environment."""

import genesis as gs
import numpy as np

gs.init(backend=gs.cpu, seed=0, logging_level="warning")
scene = gs.Scene()
scene.add_entity(gs.morphs.Plane())
arm = scene.add_entity(gs.morphs.MJCF(file="xml/franka_emika_panda/panda_nohand.xml"))
tool = scene.add_entity(gs.morphs.Sphere(radius=0.03, pos=(0, 0, 0.05), batch_fixed_verts=True))
tool.attach(arm)
scene.add_entity(gs.morphs.Box(size=(0.05, 0.05, 0.6), pos=(0.5, 0, 0.3), fixed=True))
things = scene.add_entity([gs.morphs.Sphere(radius=r, pos=(-1, 0, r)) for r in (0.05, 0.1)])
ghost = scene.add_entity(gs.morphs.Box(size=(1, 1, 1), pos=(0, 0, 0.5)), material=gs.materials.Kinematic())
scene.build(n_envs=2)

arm.set_qpos([-0.9, 0.3, 0, -2, 0, 2.3, 0])
flange, down = arm.links[-1], (0, 1, 0, 0)
goal = arm.inverse_kinematics(link=flange, pos=np.array([[0.4, 0.4, 0.3]] * 2), quat=np.array([down] * 2))
path, is_valid = arm.plan_path(qpos_goal=goal, num_waypoints=40, return_valid_mask=True)
scene.draw_debug_path(path[:, 0], arm)
assert path.shape == (40, 2, 7) and is_valid.all()
for waypoint in path:
    arm.set_qpos(waypoint)
    assert not len(arm.detect_collision())
scene.step()

assert tool.is_attached and np.allclose(tool.get_pos(), (0.4, 0.4, 0.25), atol=5e-3)
assert np.allclose(things.get_vAABB()[:, 1, 2], [0.1, 0.2], atol=1e-3)
assert np.allclose(ghost.get_pos(), (0, 0, 0.5))
