"""The mass of USD bodies. Oracle: usd-core's ComputeMassProperties."""

import numpy as np
import pytest
import test_usd_loading
from numpy.testing import assert_allclose
from pxr import Gf, Usd, UsdPhysics
from test_usd_loading import COLLIDER, MASSIVE, SOLID, cube, prim

from genesis_sensors.errors import GenesisWarning

stage_of = test_usd_loading.stage_of

PART = (*COLLIDER, "PhysicsMassAPI")
OPINIONS = {
    "none": "",
    "mass": "float physics:mass = 700",
    "density": "float physics:density = 300",
    "center": "point3f physics:centerOfMass = (0.5, -0.25, 0.125)",
    "moments": "float3 physics:diagonalInertia = (200, 300, 400)",
    "all": """float physics:mass = 50; point3f physics:centerOfMass = (0, 1, 0)
        float3 physics:diagonalInertia = (20, 30, 40); quatf physics:principalAxes = (0.8, 0.6, 0, 0)""",
}


def unit_cube(collider):
    shape = UsdPhysics.RigidBodyAPI.MassInformation()
    shape.volume, shape.inertia, shape.localRot = 1, Gf.Matrix3f(1 / 6), Gf.Quatf(1)
    offset = collider.GetAttribute("xformOp:translate")
    shape.centerOfMass, shape.localPos = Gf.Vec3f(0), Gf.Vec3f(offset.Get() if offset else 0)
    return shape


def assert_as_usd_computes(stage, folder):
    usd = Usd.Stage.Open(str(folder / "stage.usda"))
    mass, moments, com, quat = UsdPhysics.RigidBodyAPI(usd.GetPrimAtPath("/A")).ComputeMassProperties(unit_cube)
    axes, (model,) = np.array(Gf.Matrix3f(quat)).T, stage.models
    inertial = model.links[0].inertial
    assert_allclose([inertial.mass, *inertial.com], [mass, *com], rtol=1e-5, atol=1e-6)
    assert_allclose(inertial.inertia, axes * moments @ axes.T, atol=2e-3 * max(moments))


@pytest.mark.parametrize("of_part", ["none", "mass", "density", "center", "moments"])
@pytest.mark.parametrize("of_body", ["none", "mass", "density", "center", "all"])
def test_a_body_of_two_colliders(stage_of, tmp_path, of_body, of_part):
    parts = cube("B", OPINIONS[of_part], schemas=PART, translate=(1, 2, 0)), cube("C", schemas=COLLIDER)
    body = prim("Xform", "A", OPINIONS[of_body], *parts, schemas=(SOLID[0], "PhysicsMassAPI"))
    assert_as_usd_computes(stage_of(body), tmp_path)


@pytest.mark.parametrize("given", ["mass", "center", "all"])
def test_a_body_that_is_a_collider_and_has_another(stage_of, tmp_path, given):
    body = cube("A", OPINIONS[given], cube("B", schemas=COLLIDER, translate=(2, 0, 0)), schemas=MASSIVE)
    assert_as_usd_computes(stage_of(body), tmp_path)


def test_principal_axes_without_moments(stage_of, tmp_path):
    parts = cube("B", schemas=COLLIDER, translate=(2, 0, 0)), "quatf physics:principalAxes = (0.8, 0, 0, 0.6)"
    assert_as_usd_computes(stage_of(cube("A", *parts, schemas=MASSIVE)), tmp_path)


def test_a_disabled_body_is_part_of_the_body_above(stage_of, tmp_path):
    inner = cube("B", "bool physics:rigidBodyEnabled = 0", translate=(2, 0, 0))
    assert_as_usd_computes(stage_of(cube("A", inner)), tmp_path)
    assert not stage_of(inner).models[0].links[0].joints


def test_a_mass_counts_only_with_its_schema(stage_of, tmp_path):
    with pytest.warns(GenesisWarning, match="no effect here: physics:mass on /A"):
        assert_as_usd_computes(stage_of(cube("A", OPINIONS["mass"])), tmp_path)


def test_a_body_without_colliders_is_a_small_ball_about_its_centre(stage_of):
    body = prim("Xform", "A", OPINIONS["mass"], OPINIONS["center"], schemas=(SOLID[0], "PhysicsMassAPI"))
    assert_allclose(stage_of(body).models[0].links[0].inertial.inertia, 0.4 * 700 * 0.1**2 * np.eye(3), atol=1e-9)


def test_newtons_full_tensor(stage_of):
    body = cube("A", "double[] newton:inertia = [4, 5, 6, 0.1, 0.2, 0.3]", schemas=(*SOLID, "NewtonMassAPI"))
    assert_allclose(stage_of(body).models[0].links[0].inertial.inertia, [(4, 0.1, 0.2), (0.1, 5, 0.3), (0.2, 0.3, 6)])
