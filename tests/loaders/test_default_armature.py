"""Which joints get armature that their file does not give. Oracles: MuJoCo, and the mass matrix."""

import mujoco
import numpy as np
import pytest
from loader_tools import GO2, PANDA, joint, link, mass_matrix, mujoco_mass_matrix, package_files, robot
from numpy.testing import assert_allclose

from genesis_sensors.errors import GenesisWarning
from genesis_sensors.loaders import load, load_stage
from genesis_sensors.loaders.massless import driven_inertias
from genesis_sensors.morphs import MJCF, URDF, USD

MOTOR = '<limit effort="5"/>'
TILT = joint("k", "revolute", "b", "c", '<axis xyz="0 1 0"/>')
CRANE = """<mujoco><worldbody><body><joint axis="0 0 1" armature="0.003"/><geom size=".02" pos=".1 0 0"/>
<body pos=".2 0 0"><joint type="slide"/><joint type="ball"/><geom size=".01" pos="0 0 -.1"/></body>
</body></worldbody></mujoco>"""
DOOR = """#usda 1.0
(metersPerUnit = 1)
def Cube "Door" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {}
def PhysicsRevoluteJoint "Hinge" {
    rel physics:body1 = </Door>
}
"""


def armatures(model):
    return [own.armature for part in model.links for own in part.joints]


def sliders(*masses_and_limits, **options):
    """A fixed base with a slide, `j0` and so on, for each mass."""
    parts = [
        link(f"b{k}", mass) + joint(f"j{k}", "prismatic", "base", f"b{k}", limit)
        for k, (mass, limit) in enumerate(masses_and_limits)
    ]
    return load(URDF(file=robot(link("base", 1), *parts), fixed=True, **options))


def test_an_mjcf_has_mujocos_mass_matrix_unless_armature_is_asked_for():
    assert_allclose(
        mass_matrix(load(MJCF(file=CRANE))), mujoco_mass_matrix(mujoco.MjModel.from_xml_string(CRANE)), atol=1e-12
    )
    assert armatures(load(MJCF(file=CRANE, default_armature=0.1))) == [0.003, 0.1, 0]


@pytest.mark.parametrize(("options", "expected"), [({}, 0), ({"default_armature": 0.1}, 0.1)])
def test_a_usd_joint_gets_armature_only_on_request(options, expected, tmp_path):
    (tmp_path / "door.usda").write_text(DOOR)
    (model,) = load_stage(USD(file=tmp_path / "door.usda", **options)).models
    assert armatures(model) == [expected]


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, [0.1, 0, 0]), ({"default_armature": 0.1}, [0.1] * 3), ({"default_armature": None}, [0] * 3)],
)
def test_a_urdfs_passive_joints_get_armature_only_on_request(options, expected):
    assert armatures(sliders((1, MOTOR), (1, '<limit effort="0"/>'), (1, ""), **options)) == expected


def test_one_warning_names_the_joints_that_the_default_dominates():
    parts = (0.0019, MOTOR), (0.0021, MOTOR), (0.0001, ""), (0.001, MOTOR)
    with pytest.warns(GenesisWarning, match=r"50 times.*: 'j0', 'j3'\. Pass default_armature") as caught:
        sliders(*parts)
    assert len(caught) == 1
    sliders(*parts, default_armature=0.1)
    sliders(*parts, scale=2)


def test_a_passive_joint_that_moves_no_mass_keeps_the_default():
    chain = joint("j", "revolute", "a", "b"), joint("k", "revolute", "b", "c")
    with pytest.warns(GenesisWarning, match="default armature.*'j', 'k'"):
        assert armatures(load(URDF(file=robot(link("a", 1), link("b"), link("c"), *chain), fixed=True))) == [0.1, 0.1]
    assert armatures(load(URDF(file=robot(link("a", 1), link("b"), link("c", 1), chain[0], TILT), fixed=True))) == [
        0,
        0,
    ]


def test_the_inertia_that_a_joint_drives_is_the_mass_matrixs_diagonal():
    model = load(URDF(file=GO2, default_armature=0, fixed=True))
    assert_allclose([inertia for _, inertia in driven_inertias(model.links)], np.diag(mass_matrix(model)))


def test_the_bundled_robots_have_armature_on_every_motor():
    assert armatures(load(URDF(file=GO2))) == [0] + [0.1] * 12
    assert armatures(load(MJCF(file=PANDA))) == [0.1] * 9


@pytest.mark.filterwarnings("ignore:.*solref, solimp and margin are left out")
@pytest.mark.filterwarnings("ignore:.*gravity belongs to the scene")
@pytest.mark.parametrize("name", ["inverted_double_pendulum", "point", "pusher_v5", "reacher"])
def test_real_mjcfs_with_bare_or_nearly_massless_joints_agree_with_mujoco(name):
    (file,) = (file for file in package_files("gymnasium", ".xml") if file.stem == name)
    model = load(MJCF(file=file))
    assert_allclose(mass_matrix(model), mujoco_mass_matrix(mujoco.MjModel.from_xml_path(str(file))), atol=1e-9)
