"""USD's D6, spherical and mimic joints, and initial velocities. Oracles: SciPy's rotations, and rigid kinematics."""

import math

import numpy as np
import pytest
import test_usd_loading
from loader_tools import joints_by_name, names, world_poses
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from test_usd_loading import MASSIVE, cube, joint, prim

from genesis_sensors.errors import GenesisWarning, UnsupportedError
from genesis_sensors.model.pose import Pose, axis_angle_to_quat
from genesis_sensors.model.records import JointType

stage_of = test_usd_loading.stage_of

AXES = ("transX", "transY", "transZ", "rotX", "rotY", "rotZ")
CENTIMETRES = 'metersPerUnit = 0.01; upAxis = "Z"'


def d6(body_0, body_1, free, *lines, schemas=(), name="J"):
    """`free` has the limits of each axis that is not locked, or None."""
    limits = {axis: free.get(axis, (1, -1)) for axis in AXES if free.get(axis, True)}
    bounds = [
        f"float limit:{axis}:physics:low = {low}; float limit:{axis}:physics:high = {high}"
        for axis, (low, high) in limits.items()
    ]
    applied = [*schemas, *(f"PhysicsLimitAPI:{axis}" for axis in limits)]
    return joint("", body_0, body_1, *bounds, *lines, schemas=applied, name=name)


def drives(**stiffnesses):
    lines = [f"float drive:{axis}:physics:stiffness = {value}" for axis, value in stiffnesses.items()]
    return "\n".join(lines), [f"PhysicsDriveAPI:{axis}" for axis in stiffnesses]


def pose_at(link, coordinates):
    """A link's pose in its parent with its hinges and slides at the given coordinates, by name."""
    pose = link.pose
    for own in link.joints:
        change = coordinates[own.name] - own.reference
        turn = Pose(own.anchor) @ Pose(quat=axis_angle_to_quat(own.axis, change)) @ Pose(-own.anchor)
        pose = pose @ (turn if own.type == JointType.REVOLUTE else Pose(own.axis * change))
    return pose


@pytest.mark.parametrize(
    ("free", "kinds"),
    [
        ({}, []),
        ({"rotY": (0, 0)}, []),
        ({"rotY": (-30, 60)}, ["REVOLUTE"]),
        ({"transZ": None}, ["PRISMATIC"]),
        (dict.fromkeys(AXES[3:]), ["SPHERICAL"]),
        (dict.fromkeys(AXES[2:]), ["PRISMATIC", "SPHERICAL"]),
    ],
)
def test_a_d6_joint_is_the_joint_that_its_free_axes_make(stage_of, free, kinds):
    (model,) = stage_of(cube("A"), cube("B"), d6("A", "B", free)).models
    assert [own.type.name for own in model.links[1].joints] == kinds
    if kinds == ["REVOLUTE"]:
        (hinge,) = model.links[1].joints
        assert hinge.name == "J"
        assert_allclose([*hinge.axis, *np.degrees(hinge.limit)], (0, 1, 0, -30, 60), atol=1e-9)


@pytest.mark.parametrize("is_reversed", [False, True])
@pytest.mark.parametrize("free", [AXES, ("transY", "rotY"), ("rotX", "rotZ"), ("transX", "rotY", "rotZ")])
def test_a_d6_joint_slides_and_then_turns_about_x_y_and_z(stage_of, free, is_reversed):
    def motion(values):
        values = np.where(np.isin(AXES, free), values, 0)
        return values[:3], Rotation.from_euler("XYZ", values[3:])

    start, later = (0.1, -0.2, 0.3, 0.4, -0.5, 0.6), (-0.3, 0.5, 0.2, -0.7, 0.3, 1.0)
    lever, (shift, turn) = np.array([0.5, 1, -2]), motion(start)
    placed = {"translate": shift - turn.apply(lever), "rotateXYZ": turn.as_euler("xyz", degrees=True)}
    (model,) = stage_of(
        cube("A"),
        cube("B", **{op: tuple(value.tolist()) for op, value in placed.items()}),
        d6("A", "B", dict.fromkeys(free, (-80, 80)), "point3f physics:localPos1 = (0.5, 1, -2)"),
        joint("Fixed", None, "B" if is_reversed else "A", name="Mount"),
    ).models
    starts = {f"J_{axis}": value for axis, value in zip(AXES, start) if axis in free}
    assert {own.name: own.reference for own in model.links[1].joints} == pytest.approx(starts)
    pose = pose_at(model.links[1], {f"J_{axis}": value for axis, value in zip(AXES, later)})
    pose, (shift, turn) = pose.inverse() if is_reversed else pose, motion(later)
    assert_allclose(pose.apply(lever), shift, atol=1e-6)
    assert_allclose(pose.rotation, turn.as_matrix(), atol=1e-6)


def test_a_d6_joint_with_no_limit_only_keeps_its_bodies_from_colliding(stage_of):
    first, second = stage_of(cube("A"), cube("B"), joint("", "A", "B")).models
    assert second.links[0].joints[0].type == JointType.FREE and first.links[0].geoms[0].avoids == {"/B"}


def test_unequal_drives_make_three_hinges_which_can_lock(stage_of):
    lines, schemas = drives(rotX=1, rotY=2, rotZ=3)
    with pytest.warns(GenesisWarning, match="/J became hinges .* 90 degrees"):
        (model,) = stage_of(cube("A"), cube("B"), d6("A", "B", dict.fromkeys(AXES[3:]), lines, schemas=schemas)).models
    assert_allclose(np.radians([own.kp for own in model.links[1].joints]), (1, 2, 3))


def test_a_ball_with_a_cone_and_drives(stage_of):
    lines, schemas = drives(rotX=2, rotY=2, rotZ=2)
    cone = 'token physics:axis = "Y"; float physics:coneAngle0Limit = 30; float physics:coneAngle1Limit = 30'
    frame = "quatf physics:localRot1 = (1, 0, 0, -1)"
    bodies = cube("A"), cube("B", rotateXYZ=(0, 0, 90))
    ball = joints_by_name(
        stage_of(*bodies, joint("Spherical", "A", "B", cone, frame, lines, schemas=schemas)).models[0]
    )
    assert_allclose([*ball["J"].axis, ball["J"].max_swing], (1, 0, 0, math.pi / 6), atol=1e-9)
    assert (math.radians(ball["J"].kp), *ball["J"].drive_target) == pytest.approx((2, 0, 0))
    with pytest.warns(GenesisWarning, match="/J: a ball starts at the centre of its cone"):
        (model,) = stage_of(*bodies, joint("Spherical", "A", "B", cone)).models
    assert_allclose(model.links[1].pose.rotation[:, 1], (0, 1, 0), atol=1e-9)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (joint("Spherical", "A", "B", drives(rotX=1)[0], schemas=drives(rotX=1)[1]), "a drive that differs"),
        (
            joint("", "A", "B", "float limit:distance:physics:high = 2", schemas=["PhysicsLimitAPI:distance"]),
            "a limit on the distance",
        ),
        (
            joint("Spherical", "A", "B", "rel newton:mimicJoint = </J>", schemas=["NewtonMimicAPI"]),
            "a mimic constraint",
        ),
    ],
    ids=["drive", "distance", "mimic"],
)
def test_joints_that_do_not_fit_are_refused(stage_of, given, message):
    with pytest.raises(UnsupportedError, match=f"/J has {message}"):
        stage_of(cube("A"), cube("B"), given)


@pytest.mark.parametrize(
    ("schema", "attributes", "damping"),
    [
        (
            "PhysxJointAxisAPI:angular",
            [
                f"physxJointAxis:angular:{n}"
                for n in ("armature", "dynamicFrictionEffort", "viscousFrictionCoefficient")
            ],
            math.degrees(4),
        ),
        ("NewtonJointAPI", ["newton:armature", "newton:friction", "newton:damping"], math.degrees(4)),
        ("MjcJointAPI", ["mjc:armature", "mjc:frictionloss", "mjc:damping"], 4),
    ],
)
def test_armature_friction_and_damping_in_each_schema(stage_of, schema, attributes, damping):
    lines = [f"float {name} = {value}" for name, value in zip(attributes, (2e4, 3e4, 4e4))]
    stage = stage_of(cube("A"), joint("Revolute", None, "A", *lines, schemas=[schema]), header=CENTIMETRES)
    (hinge,) = stage.models[0].links[0].joints
    assert_allclose([hinge.armature, hinge.frictionloss, hinge.damping], (2, 3, damping))


@pytest.mark.parametrize(("unit", "rest"), [("degree", math.radians(2)), ("radian", 2)])
def test_mujocos_spring_and_force_range(stage_of, unit, rest):
    lines = """double mjc:stiffness = 5; double mjc:springref = 3; double mjc:ref = 1
        double mjc:actuatorfrcrange:min = -1; double mjc:actuatorfrcrange:max = 4"""
    scene = prim("PhysicsScene", "Scene", f'token mjc:compiler:angle = "{unit}"')
    (model,) = stage_of(scene, cube("A"), joint("Revolute", None, "A", lines, schemas=["MjcJointAPI"])).models
    (hinge,) = model.links[0].joints
    assert_allclose([hinge.stiffness, hinge.spring_rest, *hinge.force_range], (5, rest, -1, 4))


def test_mujocos_joints_between_the_same_bodies_act_in_series(stage_of):
    offset = 'token physics:axis = "Z"; point3f physics:localPos0 = (1, 0, 0); point3f physics:localPos1 = (1, 0, 0)'
    first = joint("Revolute", "A", "B", schemas=["MjcJointAPI"])
    second = joint("Revolute", "A", "B", offset, name="K", schemas=["MjcJointAPI"])
    (model,) = stage_of(cube("A"), cube("B"), first, second).models
    assert not model.loops
    assert_allclose(pose_at(model.links[1], {"J": math.pi / 2, "K": math.pi / 2}).pos, (1, 0, -1), atol=1e-9)


@pytest.mark.parametrize(
    ("schema", "lines", "law"),
    [
        (
            "PhysxMimicJointAPI:rotX",
            """rel physxMimicJoint:rotX:referenceJoint = </Leader>
            float physxMimicJoint:rotX:gearing = 2; float physxMimicJoint:rotX:offset = 10""",
            lambda x: -2 * x - math.radians(10),
        ),
        (
            "NewtonMimicAPI",
            "rel newton:mimicJoint = </Leader>; float newton:mimicCoef0 = 10; float newton:mimicCoef1 = 2",
            lambda x: 2 * x + math.radians(10),
        ),
        (
            "MjcEqualityJointAPI",
            "rel mjc:target = </Leader>; double mjc:coef0 = 0.5; double mjc:coef3 = 2",
            lambda x: 0.5 + x + 2 * x**3,
        ),
        ("MjcEqualityJointAPI", "double mjc:coef0 = 0.5", lambda x: 0.5),
    ],
    ids=["physx", "newton", "mujoco", "constant"],
)
def test_a_mimic_joint_keeps_to_its_law_wherever_the_joints_start(stage_of, schema, lines, law):
    model = stage_of(
        cube("A", rotateXYZ=(20, 0, 0)),
        cube("B", rotateXYZ=(-35, 0, 0)),
        joint("Revolute", None, "A", lines, schemas=[schema]),
        joint("Revolute", None, "B", name="Leader"),
    ).models[0]
    (coupling,), joints = model.couplings, joints_by_name(model)
    assert names(model) == (["A", "B"] if "Leader" in lines else ["A"])
    for leader in (-1.0, 0.3, 0.8):
        at = {"J": law(leader), "Leader": leader}
        length = sum(np.polyval([*terms[::-1], 0], at[name] - joints[name].reference) for name, terms in coupling.terms)
        assert coupling.limit == pytest.approx((length, length))


def test_a_mimic_joint_without_a_leader_warns(stage_of):
    with pytest.warns(GenesisWarning, match="/J: newton:mimicJoint names no joint"):
        assert not stage_of(cube("A"), joint("Revolute", None, "A", schemas=["NewtonMimicAPI"])).models[0].couplings


def test_a_free_body_starts_with_the_velocity_of_its_centre_of_mass(stage_of):
    lines = """vector3f physics:velocity = (300, 0, 0); vector3f physics:angularVelocity = (0, 0, 180)
        point3f physics:centerOfMass = (100, 0, 0)"""
    (model,) = stage_of(cube("A", lines, schemas=MASSIVE, rotateXYZ=(0, 0, 90)), header=CENTIMETRES).models
    assert_allclose(model.links[0].joints[0].start_velocity, (math.pi, 3, 0, 0, 0, math.pi), atol=1e-9)


def test_a_joint_starts_with_its_own_velocity_or_its_childs(stage_of):
    def rate(body_lines, joint_lines=""):
        hinge = joint(
            "Revolute", "A", "B", 'token physics:axis = "Z"; point3f physics:localPos1 = (-2, 0, 0)', joint_lines
        )
        moving = cube("A", "vector3f physics:velocity = (1, 0, 0)")
        (model,) = stage_of(moving, cube("B", body_lines, translate=(2, 0, 0)), hinge).models
        assert_allclose(world_poses(model)[1].pos, (2, 0, 0))
        return model.links[1].joints[0].start_velocity

    swinging = f"vector3f physics:velocity = (1, {math.pi}, 0); vector3f physics:angularVelocity = (0, 0, 90)"
    assert rate("") is None
    assert rate(swinging) == pytest.approx((math.pi / 2,))
    assert rate("", "float state:angular:physics:velocity = -180") == pytest.approx((-math.pi,))
    with pytest.warns(GenesisWarning, match="/B: its joints do not give it its physics:velocity"):
        rate("vector3f physics:velocity = (1, 0, 5)")
