"""Which file a URDF's mesh address leads to. Each candidate is a cube of its own width."""

import os

import pytest
import trimesh
from loader_tools import link, robot

from genesis_sensors.errors import GenesisWarning, MissingFileError
from genesis_sensors.loaders import load
from genesis_sensors.morphs import URDF


@pytest.fixture(autouse=True)
def _outside_ros(monkeypatch):
    for variable in ("ROS_PACKAGE_PATH", "AMENT_PREFIX_PATH"):
        monkeypatch.delenv(variable, raising=False)


def package(folder, name, width):
    (folder / "meshes").mkdir(parents=True)
    (folder / "package.xml").write_text(f"<package>\n<name> {name} </name></package>")
    trimesh.creation.box([width] * 3).export(folder / "meshes/part.stl")
    return folder


def width_from(folder, address="package://hand/meshes/part.stl", extra="", scale="1"):
    (folder / "robot.urdf").write_text(
        robot(link("a", 1, shape=f'<mesh filename="{address}" scale="{scale}"/>'), extra)
    )
    return 2 * load(URDF(file=folder / "robot.urdf")).links[0].geoms[0].shape.half_size[0]


@pytest.mark.parametrize(
    ("variable", "entry"),
    [("ROS_PACKAGE_PATH", entry) for entry in ("opt", "opt/share", "opt/share/hand")] + [("AMENT_PREFIX_PATH", "opt")],
)
def test_the_named_package_wins_over_the_files_own(tmp_path, monkeypatch, variable, entry):
    package(tmp_path / "opt/share/hand", "hand", 2)
    monkeypatch.setenv(variable, f"{tmp_path / 'gone'}{os.pathsep}{tmp_path / entry}")
    assert width_from(package(tmp_path / "src/arm", "arm", 1)) == 2


def test_a_package_goes_by_its_manifest_and_not_its_folder(tmp_path, monkeypatch):
    package(tmp_path / "ws/hand", "other", 3)
    (package(tmp_path / "ws/a_copy", "hand", 4) / "CATKIN_IGNORE").touch()
    package(tmp_path / "ws/deep/hand-main", "hand", 2)
    (tmp_path / "ws/deep/back").symlink_to(tmp_path / "ws")
    (package(tmp_path / "ws/broken", "broken", 5) / "package.xml").write_text("<package")
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path / "ws"))
    assert width_from(tmp_path) == 2
    assert width_from(package(tmp_path / "checkout", "hand", 1)) == 1


def test_a_neighbour_is_found_without_ros(tmp_path):
    package(tmp_path / "hand-main", "hand", 2)
    assert width_from(package(tmp_path / "arm", "arm", 1)) == 2


def test_another_packages_mesh_stands_in_only_for_a_missing_package_and_warns(tmp_path):
    arm = package(tmp_path / "arm", "arm", 1)
    with pytest.warns(GenesisWarning, match="package 'hand' was not found, so .* of the package 'arm' is used"):
        assert width_from(arm) == 1
    assert width_from(arm, "package://meshes/part.stl") == 1
    (package(tmp_path / "hand", "hand", 2) / "meshes/part.stl").unlink()
    with pytest.raises(MissingFileError, match="hand/meshes/part.stl"):
        width_from(arm)


def test_mujocos_mesh_folder(tmp_path):
    arm = package(tmp_path / "arm", "arm", 1)
    assert width_from(arm, "part.stl", '<mujoco><compiler meshdir="meshes"/></mujoco>') == 1


def test_a_scale_of_four_numbers_takes_the_first_three(tmp_path):
    with pytest.warns(GenesisWarning, match="the fourth number of <mesh scale>"):
        assert width_from(package(tmp_path / "hand", "hand", 1), scale="2 3 4 1") == 2
