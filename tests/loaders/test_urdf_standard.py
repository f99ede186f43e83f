"""URDF's versions, mimic joints and untidy text. Oracles: the format's definitions, worked by hand."""

import math

import numpy as np
import pytest
from loader_tools import joint, joints_by_name, link, names, robot
from numpy.testing import assert_allclose

from genesis_sensors.errors import FileFormatError, GenesisWarning, UnsupportedError
from genesis_sensors.loaders import load
from genesis_sensors.model.assembly import Assembly
from genesis_sensors.morphs import MJCF, URDF


def fingers(*extras, kind="continuous", version="1.0", **options):
    """A fixed palm with the joints j0, j1, ..."""
    parts = [link(k, 1) + joint(f"j{k}", kind, "palm", k, extra) for k, extra in enumerate(extras)]
    text = robot(link("palm", 1), *parts).replace("<robot", f'<robot version="{version}"')
    return load(URDF(file=text, fixed=True, **options))


def mimic(leader, multiplier, offset):
    return f'<mimic joint="j{leader}" multiplier="{multiplier}" offset="{offset}"/>'


def test_a_chain_of_mimics_starts_where_it_holds_whatever_its_order():
    extras = mimic(2, -2, 0.1), "", mimic(1, 5, 0.3)
    assert_allclose(Assembly([fingers(*extras)]).qpos, (-0.5, 0, 0.3))
    assert_allclose(Assembly([fingers(*extras, kind="prismatic", scale=2)]).qpos, (-1, 0, 0.6))


def test_a_ring_of_mimics_starts_at_its_solution_or_is_refused():
    assert_allclose(Assembly([fingers(mimic(1, 2, 1), mimic(0, 1, 1), mimic(0, 1, 0.5))]).qpos, (-3, -2, -2.5))
    assert_allclose(Assembly([fingers(mimic(1, -1, 0), mimic(0, -1, 0))]).qpos, (0, 0))
    with pytest.raises(FileFormatError, match="offsets that cannot all hold"):
        fingers(mimic(1, 1, 1), mimic(0, 1, 1))


def test_a_quaternion_has_its_scalar_last():
    for extra in ('quat_xyzw="0 0 2 2"', f'quat_xyzw="0 0 -1 -1" rpy="0 0 {math.pi / 2}"'):
        assert_allclose(fingers(f"<origin {extra}/>").links[1].pose.apply((1, 0, 0)), (0, 1, 0), atol=1e-12)
    with pytest.raises(FileFormatError, match="line 3: .* rpy and another as quat_xyzw"):
        fingers('<origin quat_xyzw="0 0 1 1" rpy="0 0 0"/>')
    with pytest.raises(FileFormatError, match="is zero, which is no rotation"):
        fingers('<origin quat_xyzw="0 0 0 0"/>')


@pytest.mark.parametrize(("version", "lower"), [("1.1", 0), ("1.2", -math.inf)])
def test_a_missing_bound_depends_on_the_version(version, lower):
    model = fingers('<limit upper="1" velocity="2" jerk="3"/>', kind="revolute", version=version)
    assert joints_by_name(model)["j0"].limit == (lower, 1)


def test_a_newer_version_warns():
    with pytest.warns(GenesisWarning, match="what URDF 1.3 changes"):
        fingers("", version="1.3")


def test_slips_that_pybullet_forgives():
    assert fingers('<limit lower="-1.57." upper="1."/>', kind="revolute").links[1].joints[0].limit == (-1.57, 1)
    with pytest.warns(GenesisWarning, match="the fourth number of <origin rpy>"):
        assert_allclose(fingers(f'<origin rpy="{np.pi} 0 0 0"/>').links[1].pose.quat, (0, 1, 0, 0), atol=1e-12)
    with pytest.raises(FileFormatError, match="needs 3 numbers"):
        fingers('<origin rpy="0 0 0 1"/>')  # surely a quaternion
    assert names(load(URDF(file=robot(link("a", 1)) + "\r\n\0"))) == ["a"]


@pytest.mark.parametrize("tag", ["deformable", "drake:joint"])
def test_what_cannot_be_loaded_is_refused_by_name(tag):
    with pytest.raises(UnsupportedError, match=f"line 2: <{tag}> cannot be loaded"):
        load(URDF(file=robot(f"<{tag}/>")))


def test_lines_that_end_in_cr_are_read_and_counted(tmp_path):
    file = tmp_path / "old.urdf"
    file.write_bytes(robot("<!-- two\nlines -->", link("a", -1)).replace("\n", "\r").encode())
    with pytest.raises(FileFormatError, match="line 4: .*must not be negative"):
        load(URDF(file=file))
    text = '<mujoco>\r<worldbody>\r<body name="a">\r<geom\rsize="1"/></body></worldbody></mujoco>\r'
    assert names(load(MJCF(file=text))) == ["a"]


def test_an_inertial_without_a_mass_leaves_the_mass_to_the_shapes():
    text = """<robot name="r"><link name="a"><inertial><inertia ixx="0" ixy="0" ixz="0" iyy="0" iyz="0" izz="0"/>
      </inertial><collision><geometry><box size="0.1 0.1 0.1"/></geometry></collision></link></robot>"""
    assert load(URDF(file=text), 2000).links[0].inertial.mass == pytest.approx(2)
    with pytest.warns(GenesisWarning, match="link 'a' has no <mass>"):
        assert load(URDF(file=text)).links[0].inertial.mass == pytest.approx(1.5)
