"""Primitives and the options that all morphs share. Oracles: MuJoCo's inertias and SciPy's rotations."""

import re
from pathlib import Path

import mujoco
import numpy as np
import pytest
from loader_tools import GO2, PANDA
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from genesis_sensors import morphs
from genesis_sensors.errors import ArgumentError, MissingFileError, UnsupportedError
from genesis_sensors.loaders import load, load_stage
from genesis_sensors.model.records import JointType


@pytest.mark.parametrize(
    ("morph", "size"),
    [
        (morphs.Box(size=(0.2, 0.4, 0.6)), "0.1 0.2 0.3"),
        (morphs.Sphere(radius=0.3), "0.3"),
        (morphs.Capsule(radius=0.1, height=0.6), "0.1 0.3"),
        (morphs.Cylinder(radius=0.1, height=0.6), "0.1 0.3"),
        (morphs.Ellipsoid(radii=(0.1, 0.2, 0.3)), "0.1 0.2 0.3"),
    ],
)
def test_a_primitive_has_mujocos_mass_and_inertia(morph, size):
    model = load(morph)
    geom = f'<geom type="{model.name}" size="{size}" density="600"/>'
    body = mujoco.MjModel.from_xml_string(f"<mujoco><worldbody><body>{geom}</body></worldbody></mujoco>").body(1)
    (link,) = model.links
    assert_allclose(link.inertial.mass, body.mass[0])
    assert_allclose(link.inertial.inertia, np.diag(body.inertia))
    assert_allclose(load(morph, density=1200).links[0].inertial.mass, 2 * body.mass[0])
    assert [(joint.name, joint.type, joint.armature, joint.kp) for joint in link.joints] == [
        ("root_joint", JointType.FREE, 0, 0)
    ]
    assert link.visuals[0].shape is link.geoms[0].shape


def test_euler_angles_are_degrees_about_fixed_axes():
    pose = load(morphs.Sphere(pos=(1, 2, 3), euler=(10, 20, 30))).links[0].pose
    assert_allclose(pose.pos, (1, 2, 3))
    assert_allclose(pose.rotation, Rotation.from_euler("xyz", (10, 20, 30), degrees=True).as_matrix())
    assert_allclose(load(morphs.Sphere(quat=(0, 0, 0, 2))).links[0].pose.quat, (0, 0, 0, 1))


def test_a_box_can_be_given_by_its_corners():
    (link,) = load(morphs.Box(lower=(0, 0, 0), upper=np.array([1, 2, 4]), fixed=True)).links
    assert_allclose([link.pose.pos, link.geoms[0].shape.half_size], [(0.5, 1, 2)] * 2)
    assert not link.joints


@pytest.mark.parametrize("normal", [(0, 0, 1), (0, 0, -1), (0.6, 0, 0.8), (0, -1, 0)])
def test_a_plane_faces_along_its_normal(normal):
    (link,) = load(morphs.Plane(normal=normal)).links
    assert_allclose(link.geoms[0].pose.rotation[:, 2], normal, atol=1e-12)
    assert not link.joints


@pytest.mark.parametrize(
    ("kind", "options"), [(morphs.Sphere, {}), (morphs.URDF, {"file": GO2}), (morphs.MJCF, {"file": PANDA})]
)
def test_shared_options_reach_every_link(kind, options):
    ordinary = load(kind(**options)).links
    ghost = load(kind(collision=False, contact_report=False, **options)).links
    hidden = load(kind(visualization=False, contype=2, conaffinity=4, **options)).links
    assert all(link.geoms and link.visuals and link.report_threshold == 0 for link in ordinary)
    assert all(not link.geoms and link.visuals and link.report_threshold is None for link in ghost)
    assert [link.inertial.mass for link in ghost] == [link.inertial.mass for link in ordinary]
    assert not any(link.visuals for link in hidden)
    assert {(geom.contype, geom.conaffinity) for link in hidden for geom in link.geoms} == {(2, 4)}


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (morphs.Box, {"size": (1, -1, 1)}, "size=.*greater than 0"),
        (morphs.Box, {}, "size and pos, or lower and upper"),
        (morphs.Box, {"lower": (0, 0, 0), "upper": (1, 0, 1)}, "must exceed"),
        (morphs.Sphere, {"radius": float("nan")}, "radius=nan"),
        (morphs.Sphere, {"raduis": 1}, "Did you mean 'radius'"),
        (morphs.Sphere, {"euler": (0, 0, 0), "quat": (1, 0, 0, 0)}, "give one of them"),
        (morphs.Sphere, {"offset_euler": (0, 0, 0), "offset_quat": (1, 0, 0, 0)}, "offset_quat are the same"),
        (morphs.Plane, {"tile_size": (1, 0)}, "tile_size=.*greater than 0"),
        (morphs.Sphere, {"quat": (0, 0, 0, 0)}, "no direction"),
        (morphs.Sphere, {"collision": False, "visualization": False}, "nothing is left"),
        (morphs.Plane, {"fixed": False}, "cannot move"),
        (morphs.URDF, {"file": GO2, "scale": (1, 2, 1)}, "give one number"),
        (morphs.URDF, {"file": GO2, "links_to_keep": "FL_foot"}, "links_to_keep='FL_foot'"),
        (morphs.URDF, {"file": GO2, "decompose_object_error_threshold": 0.1}, "decompose_robot_error_threshold"),
    ],
)
def test_bad_options_are_named(kind, options, message):
    with pytest.raises(ArgumentError, match=message):
        kind(**options)


def test_a_shape_too_large_for_float32_is_refused():
    with pytest.raises(ArgumentError, match="Sphere: the mass"):
        load(morphs.Sphere(radius=1e200))


def test_genesis_options_are_passed_over_or_refused_by_name():
    assert morphs.URDF(file=GO2, requires_jac_and_IK=True, align=True) == morphs.URDF(file=GO2)
    with pytest.raises(UnsupportedError, match="enable_custom_vverts=True"):
        morphs.URDF(file=GO2, enable_custom_vverts=True)
    documented = set(re.findall(r"`(\w+)", (Path(__file__).parents[2] / "docs/robot-files.md").read_text()))
    assert {*morphs.PASSED_OVER, *morphs.REFUSED} <= documented


def test_the_working_directory_comes_before_the_bundled_assets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load(morphs.URDF(file=GO2)).name == "go2"
    Path(GO2).parent.mkdir(parents=True)
    Path(GO2).write_text('<robot name="Mine"><link name="a"/></robot>')
    assert load(morphs.URDF(file=Path(GO2), fixed=True)).name == "mine"
    with pytest.raises(MissingFileError, match=f"Tried: {tmp_path}/none.urdf, .*assets/none.urdf"):
        load(morphs.URDF(file="none.urdf"))


def test_each_entry_point_names_the_other():
    with pytest.raises(ArgumentError, match="add_stage"):
        load(morphs.USD(file="a.usda"))
    with pytest.raises(ArgumentError, match="add_entity"):
        load_stage(morphs.Sphere())
    with pytest.raises(ArgumentError, match="gs.morphs"):
        load("box")
