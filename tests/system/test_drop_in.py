"""`python -m genesis_sensors run`."""

import importlib.util
import sys
from pathlib import Path

import pytest
from processes import python

from genesis_sensors.cli.genesis_assets import find_assets

SECTIONS = sorted(Path(__file__).with_name("genesis_style").glob("*.py"))
RAMP = "v 0 0 0\nv 2 0 1\nv 2 2 1\nv 0 2 0\nf 1 2 3\nf 1 3 4\n"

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
try:
    gs.Scene().add_entity(gs.morphs.Mesh(file="meshes/duck.obj"))
except FileNotFoundError as error:
    print(error)
sys.exit(3)
"""


def test_a_script_written_for_genesis_runs_unchanged(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "neighbour.py").write_text("NAME = 'next door'")
    result = python("-m", "genesis_sensors", "run", tmp_path / "script.py", "--vis", "-h", check=False)
    assert result.returncode == 3, result.stderr
    ran, refused, missing = result.stdout.splitlines()
    assert ran == "['--vis', '-h'] next door 5.89"
    assert "genesis.engine.couplers has no counterpart" in refused
    assert "pip install --no-deps --target genesis_files genesis-world" in missing and "--assets" in missing
    assert importlib.util.find_spec("genesis") is None


def test_a_missing_script_is_named():
    assert "no script 'absent.py'" in python("-m", "genesis_sensors", "run", "absent.py", check=False).stderr


@pytest.fixture
def installed(tmp_path):
    """A folder with a Genesis that must not be imported, and one of its files."""
    (package := tmp_path / "site" / "genesis").joinpath("assets", "meshes").mkdir(parents=True)
    (package / "__init__.py").write_text("raise SystemExit('Genesis was imported')")
    (package / "assets" / "meshes" / "ramp.obj").write_text(RAMP)
    return package.parent


def test_a_script_in_genesiss_style_runs_for_each_part_of_its_api(installed, tmp_path):
    """In one process, as each takes seconds to start."""
    (script := tmp_path / "all.py").write_text(
        "import runpy, sys\nfor name in sys.argv[1:]:\n    runpy.run_path(name, run_name='__main__')\n    print('ran')"
    )
    result = python(
        "-W", "error::UserWarning", "-m", "genesis_sensors", "run", "--assets", installed, script, *SECTIONS
    )
    assert result.stdout.split().count("ran") == len(SECTIONS) == 7


def test_genesiss_files_are_found_without_importing_it(installed, tmp_path, monkeypatch):
    assets, script = installed / "genesis" / "assets", tmp_path / "script.py"
    assert find_assets(None, script) is None
    assert find_assets(None, installed / "examples" / "rigid" / "a.py") == assets  # a checkout
    assert [find_assets(str(named), script) for named in (installed, assets.parent, assets)] == [assets] * 3
    with pytest.raises(FileNotFoundError, match="no folder"):
        find_assets(str(tmp_path / "absent"), script)
    monkeypatch.syspath_prepend(installed)
    assert find_assets(None, script) == assets and "genesis" not in sys.modules
    monkeypatch.setenv("GENESIS_ASSETS", str(tmp_path))
    assert find_assets(None, script) == tmp_path
