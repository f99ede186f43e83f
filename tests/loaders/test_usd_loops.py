"""USD's closed chains. Oracle: where the stage puts each joint."""

import math

import numpy as np
import pytest
import test_usd_loading
from loader_tools import joints_by_name, names, world_poses
from numpy.testing import assert_allclose
from test_usd_loading import COLLIDER, cube, joint

from genesis_sensors.errors import GenesisWarning, UnsupportedError
from genesis_sensors.model.pose import Pose
from genesis_sensors.model.records import JointType

stage_of = test_usd_loading.stage_of

EXCLUDED = "bool physics:excludeFromArticulation = 1"
DRIVE = "float drive:angular:physics:stiffness = 1"
ARMATURE = "float physxJoint:armature = 0.1"


def parallelogram(**extras):
    """Two cranks of 1 m hang from the world 2 m apart, and carry a bar. `extras` are more lines, by joint."""
    centers = {None: (0, 0, 0), "Left": (0, 0, -0.5), "Bar": (1, 0, -1), "Right": (2, 0, -0.5)}
    pins = {
        "P": (None, "Left", (0, 0, 0)),
        "Q": ("Left", "Bar", (0, 0, -1)),
        "R": ("Bar", "Right", (2, 0, -1)),
        "S": (None, "Right", (2, 0, 0)),
    }
    prims = [cube(name, translate=center) for name, center in centers.items() if name]
    for name, (*sides, point) in pins.items():
        levers = [tuple(np.subtract(point, centers[body]).tolist()) for body in sides]
        lines = [f"point3f physics:localPos{side} = {lever}" for side, lever in enumerate(levers)]
        lines += ['token physics:axis = "Y"', extras.get(name, "")]
        prims.append(joint("Revolute", *sides, *lines, name=name, schemas=["PhysicsDriveAPI:angular"]))
    return prims


def frames_in_world(model, loop):
    poses = [*world_poses(model), Pose()]
    return [poses[link] @ frame for link, frame in zip(loop.links, loop.frames)]


@pytest.mark.parametrize(
    ("extras", "cut", "point"),
    [
        ({}, "S", (2, 0, 0)),
        ({"S": DRIVE}, "R", (2, 0, -1)),
        ({"S": DRIVE, "R": ARMATURE, "Q": "double mjc:damping = 1"}, "P", (0, 0, 0)),
        ({"Q": EXCLUDED}, "Q", (0, 0, -1)),
    ],
)
def test_a_chain_is_cut_where_the_stage_says_or_else_where_least_is_lost(stage_of, extras, cut, point):
    (model,) = stage_of(*parallelogram(**extras), pos=(0, 5, 0), scale=2).models
    (loop,) = model.loops
    assert (loop.name, loop.type, {*joints_by_name(model), cut}) == (cut, JointType.REVOLUTE, set("PQRS"))
    for frame in frames_in_world(model, loop):
        assert_allclose([*frame.pos, *frame.rotation[:, 0]], [*np.multiply(point, 2) + (0, 5, 0), 0, 1, 0], atol=1e-9)
    assert model.excludes == ([] if -1 in loop.links else [tuple(sorted(loop.links))])


def test_what_a_loop_cannot_hold_is_named(stage_of):
    with pytest.warns(GenesisWarning, match="/Q closes a chain of joints, so it does without its armature"):
        stage_of(*parallelogram(Q=f"{EXCLUDED}; {ARMATURE}"))
    with pytest.warns(GenesisWarning, match="/S closes .* its limits"):
        stage_of(*parallelogram(S=f"{EXCLUDED}; float physics:lowerLimit = 0"))
    with pytest.raises(UnsupportedError, match="/Q has a drive where a closed chain is cut .*excludeFromArticulation"):
        stage_of(*parallelogram(Q=f"{EXCLUDED}; {DRIVE}"))
    with pytest.raises(UnsupportedError, match="/S has a drive where a closed chain is cut"):
        stage_of(*parallelogram(**dict.fromkeys("PQRS", DRIVE)))
    with pytest.warns(GenesisWarning, match="/S: its frames .* do not meet, so the chain will be pulled shut"):
        stage_of(*parallelogram(P="float state:angular:physics:position = 10"))


@pytest.mark.parametrize(("low", "high"), [(-10, 40), (-20, 260)])
def test_a_loops_limits_leave_the_same_room_either_way(stage_of, low, high):
    lines = f"float physics:lowerLimit = {low}; float physics:upperLimit = {high}; float newton:friction = 2"
    bodies = cube("A"), cube("B", rotateXYZ=(25, 0, 0))
    (model,) = stage_of(
        *bodies, joint("Spherical", "A", "B"), joint("Revolute", "A", "B", lines, EXCLUDED, name="K")
    ).models
    (loop,) = model.loops
    first, second = frames_in_world(model, loop)
    turn = (second.inverse() @ first).rotation
    assert_allclose(np.degrees(np.subtract(loop.limit, math.atan2(turn[2, 1], turn[1, 1]))), (low - 25, high - 25))
    assert np.abs(loop.limit).max() < math.pi and loop.frictionloss == 2


@pytest.mark.parametrize("kind", ["Fixed", "Spherical", "Prismatic"])
def test_a_loop_to_a_static_body_holds_to_the_world(stage_of, kind):
    closing = joint(kind, "Wall", "A", "point3f physics:localPos0 = (-3, 0, 0)", EXCLUDED, name="K")
    wall = cube("Wall", schemas=COLLIDER, translate=(3, 0, 0))
    scenery, model = stage_of(wall, cube("A"), joint("Revolute", None, "A"), closing).models
    (loop,) = model.loops
    assert (loop.type.name, loop.links, scenery.loops) == (kind.upper(), (0, -1), [])
    assert_allclose([frame.pos for frame in loop.frames], np.zeros((2, 3)), atol=1e-9)
    assert scenery.links[0].geoms[0].avoids == {"/A"}


def test_a_kinematic_body_stays_a_fixed_root(stage_of):
    base = cube("Base", "bool physics:kinematicEnabled = 1")
    (model,) = stage_of(
        cube("A"), base, joint("Revolute", "A", "Base"), joint("Spherical", "Base", "A", name="K")
    ).models
    assert (names(model), model.links[0].joints, model.loops[0].links) == (["Base", "A"], [], (1, 0))


def test_a_fixed_joint_to_the_world_holds_its_body_where_it_is(stage_of):
    pivot = joint("Revolute", None, "A", "point3f physics:localPos0 = (1, 2, 3)")
    (model,) = stage_of(cube("A", translate=(1, 2, 3)), pivot, joint("Fixed", None, "A", EXCLUDED, name="K")).models
    assert_allclose([frame.pos for frame in frames_in_world(model, model.loops[0])], [(1, 2, 3)] * 2)


def test_an_excluded_joint_that_closes_no_chain_keeps_its_coordinate(stage_of):
    (model,) = stage_of(cube("A"), cube("B"), joint("Revolute", "A", "B", EXCLUDED)).models
    assert not model.loops and "J" in joints_by_name(model)


def test_a_joint_within_one_body_warns(stage_of):
    with pytest.warns(GenesisWarning, match="/J joins the body /A to itself"):
        assert not stage_of(cube("A", cube("B", schemas=COLLIDER)), joint("Revolute", "A", "A/B")).models[0].loops
