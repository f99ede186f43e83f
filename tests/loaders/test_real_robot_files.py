"""Other people's robots, unedited. Set ALL_ROBOTS=1 to load every URDF of example-robot-data, not a sample."""

import os
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
from loader_tools import assert_sound, mass_matrix, mujoco_mass_matrix, package_files, total_mass, world_poses
from numpy.testing import assert_allclose

from genesis_sensors.errors import FileFormatError
from genesis_sensors.loaders import load
from genesis_sensors.morphs import MJCF, URDF

SAMPLE = ("go2", "panda", "ur5_robot", "pr2", "icub", "human", "tiago", "anymal", "allegro_left_hand", "baxter")
URDFS = package_files("example-robot-data", ".urdf")
CHOSEN = [file for file in URDFS if file.stem != "ur3" and (os.environ.get("ALL_ROBOTS") or file.stem in SAMPLE)]


@pytest.mark.filterwarnings("ignore::genesis_sensors.errors.GenesisWarning")
@pytest.mark.parametrize("file", CHOSEN, ids=lambda file: file.stem)
def test_a_real_urdf_has_its_files_mass_and_a_positive_definite_mass_matrix(file):
    model = load(URDF(file=file, default_armature=None), density=1e-6)
    stated = sum(float(mass.get("value")) for mass in ElementTree.parse(file).findall("link/inertial/mass"))
    assert total_mass(model) == pytest.approx(stated, rel=2e-3)
    assert np.linalg.eigvalsh(mass_matrix(model)).min(initial=1) > 0
    assert_sound(model)


def test_the_one_file_that_is_no_robot_says_so():
    with pytest.raises(FileFormatError, match="ur3.urdf, line 6: <robot> needs a <link>"):
        load(URDF(file=next(file for file in URDFS if file.stem == "ur3")))


@pytest.mark.filterwarnings("ignore:.*solref, solimp and margin are left out")
@pytest.mark.filterwarnings("ignore:.*settotalmass")
@pytest.mark.parametrize("name", ["ant", "humanoid", "walker2d", "half_cheetah", "hopper"])
def test_gymnasiums_models_agree_with_mujoco(name):
    (file,) = (file for file in package_files("gymnasium", ".xml") if file.stem == name)
    model, compiled = load(MJCF(file=file)), mujoco.MjModel.from_xml_path(str(file))
    data = mujoco.MjData(compiled)
    mujoco.mj_kinematics(compiled, data)
    assert_allclose(mass_matrix(model), mujoco_mass_matrix(compiled), atol=1e-9)
    placed = [
        (geom.name, pose @ geom.pose) for link, pose in zip(model.links, world_poses(model)) for geom in link.geoms
    ]
    assert len(placed) == compiled.ngeom
    for geom_name, pose in placed:
        if geom_name:
            assert_allclose(
                [*pose.pos, *pose.rotation.flat], [*data.geom(geom_name).xpos, *data.geom(geom_name).xmat], atol=1e-9
            )
    assert model.links[-1].name == "world" and not model.links[-1].joints
    assert_sound(model)
