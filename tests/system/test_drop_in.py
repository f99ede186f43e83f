"""`python -m genesis_sensors run`."""

import importlib.util

from processes import python

SCRIPT = """
import sys

import genesis as gs
import genesis.utils.geom as gu
from genesis.engine.entities import RigidEntity
from genesis.recorders.plotters import IS_MATPLOTLIB_AVAILABLE, IS_PYQTGRAPH_AVAILABLE
from genesis.utils.geom import inv_quat, quat_to_xyz
from genesis.utils.misc import tensor_to_array

import neighbour

assert __name__ == "__main__" and not gs._initialized
gs.init(backend=gs.cpu, logging_level="warning", performance_mode=True)
scene = gs.Scene(
    sim_options=gs.options.SimOptions(dt=0.02, substeps=2),
    viewer_options=gs.options.ViewerOptions(max_FPS=50, camera_pos=(2, 0, 2), camera_fov=40),
    vis_options=gs.options.VisOptions(rendered_envs_idx=[0]),
    rigid_options=gs.options.RigidOptions(dt=0.02, constraint_solver=gs.constraint_solver.Newton, tolerance=1e-5),
    profiling_options=gs.options.ProfilingOptions(show_FPS=False),
    show_viewer=False,
)
scene.add_entity(gs.morphs.URDF(file="urdf/plane/plane.urdf", fixed=True))
box = scene.add_entity(gs.morphs.Box(size=(0.1,) * 3, pos=(0, 0, 0.1)), vis_mode="collision", visualize_contact=True)
force = scene.add_sensor(gs.sensors.ContactForce(entity_idx=box.idx, link_idx_local=0, draw_debug=True))
scene.build(n_envs=2)
for _ in range(50):
    scene.step()
assert isinstance(box, RigidEntity) and RigidEntity is gs.engine.entities.RigidEntity
assert quat_to_xyz(inv_quat(box.get_quat()), rpy=True, degrees=True).abs().max() < 0.01 and gu.inv_quat is inv_quat
print(sys.argv[1:], neighbour.NAME, round(float(tensor_to_array(force.read())[1, 2]), 2))
try:
    import genesis.engine.couplers
except ImportError as error:
    print(error)
sys.exit(3)
"""


def test_a_script_written_for_genesis_runs_unchanged(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "neighbour.py").write_text("NAME = 'next door'")
    result = python("-m", "genesis_sensors", "run", tmp_path / "script.py", "--vis", "-h", check=False)
    assert result.returncode == 3, result.stderr
    ran, refused = result.stdout.splitlines()
    assert ran == "['--vis', '-h'] next door 5.89"
    assert "genesis.engine.couplers has no counterpart" in refused
    assert importlib.util.find_spec("genesis") is None


def test_a_missing_script_is_named():
    assert "no script 'absent.py'" in python("-m", "genesis_sensors", "run", "absent.py", check=False).stderr
