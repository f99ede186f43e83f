"""USD stages, simulated. Oracle: mechanics."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from test_usd_collisions import group
from test_usd_joints import d6
from test_usd_loading import COLLIDER, MASSIVE, SOLID, cube, joint, prim
from test_usd_loops import EXCLUDED, parallelogram

import genesis_sensors as gs

DT, G = 0.005, 9.81
GROUND = prim("Plane", "Ground", schemas=COLLIDER)


@pytest.fixture
def run(tmp_path):
    def simulate(seconds, *prims):
        (file := tmp_path / "stage.usda").write_text(
            "\n".join(['#usda 1.0\n(metersPerUnit = 1; upAxis = "Z")', *prims])
        )
        scene = gs.Scene(sim_options=gs.options.SimOptions(dt=DT))
        entities = {entity.name: entity for entity in scene.add_stage(gs.morphs.USD(file=file))}
        scene.build()
        for _ in range(round(seconds / DT)):
            scene.step()
        return entities

    return simulate


@pytest.mark.parametrize("cut", ["S", "Q"])
def test_a_parallelogram_swings_as_a_compound_pendulum(run, cut):
    # Each crank is a cube of 1 m at half a metre from its pivot. The bar does not turn.
    frequency = math.sqrt(G * (2 * 0.5 + 1) / (2 * (1 / 6 + 0.5**2) + 1))
    push = "float state:angular:physics:velocity = 10"
    pushes = {"P": push, "Q": push.replace("10", "-10"), "R": push, "S": push, cut: EXCLUDED}
    bar = run(math.pi / 2 / frequency, *parallelogram(**pushes))["left"].get_link("Bar")
    assert float(bar.get_pos()[0]) - 1 == pytest.approx(-math.radians(10) / frequency, rel=0.02)
    assert_allclose(bar.get_quat(), (1, 0, 0, 0), atol=1e-3)


def test_a_loops_limit_stops_a_fall(run):
    rail = 'token physics:axis = "Z"'
    stop = joint("Prismatic", None, "A", rail, "float physics:lowerLimit = -0.2", EXCLUDED, name="Stop")
    assert float(run(0.6, cube("A"), joint("Prismatic", None, "A", rail), stop)["a"].get_pos()[2]) == pytest.approx(
        -0.2, abs=0.005
    )


def test_a_loop_between_welded_bodies_does_no_harm(run):
    chain = joint("Fixed", "A", "B"), joint("Revolute", "A", "B", name="K")
    assert float(run(0.2, cube("A"), cube("B"), *chain)["a"].get_vel()[2]) == pytest.approx(-0.2 * G, rel=1e-3)


def test_a_thrown_body_keeps_the_velocity_of_its_centre_of_mass(run):
    lines = """vector3f physics:velocity = (2, 0, 0); vector3f physics:angularVelocity = (0, 0, 90)
        point3f physics:centerOfMass = (0.5, 0, 0)"""
    body = run(1, cube("A", lines, schemas=MASSIVE, rotateXYZ=(0, 0, 90)))["a"]
    assert_allclose(body.get_pos()[:2], (0.5, 2.5), atol=0.02)  # the centre is at (0, 2.5), half a turn round


def test_a_cone_holds_a_pendulum_that_gravity_pulls_out_of_it(run):
    lines = """point3f physics:localPos1 = (-1, 0, 0); float newton:damping = 50
        float physics:coneAngle0Limit = 30; float physics:coneAngle1Limit = 30"""
    bob = run(1.5, cube("A", translate=(1, 0, 0)), joint("Spherical", None, "A", lines))["a"]
    assert_allclose(bob.get_pos(), (math.sqrt(3) / 2, 0, -0.5), atol=0.01)


def test_a_d6_joint_falls_to_its_limit_while_it_turns(run):
    spin = "float state:rotZ:physics:velocity = 90"
    body = run(0.5, cube("A"), d6(None, "A", {"transZ": (-0.3, 0), "rotZ": None}, spin))["a"]
    assert_allclose(body.get_dofs_position(), (-0.3, math.pi / 4), atol=0.005)


def test_filters_let_bodies_fall_through_the_ground(run):
    boxes = [cube(name, translate=(2 * k, 0, 0.5)) for k, name in enumerate("AB")]
    boxes.append(cube("C", "rel physics:filteredPairs = </Ground>", translate=(4, 0, 0.5)))
    entities = run(0.4, GROUND, *boxes, group(1, "B", "2"), group(2, ["Ground"]))
    fallen = 0.5 - G * 0.4**2 / 2
    assert_allclose([float(entities[name].get_pos()[2]) for name in "abc"], (0.5, fallen, fallen), atol=0.02)


@pytest.mark.parametrize(("mode", "friction"), [("average", 0.4), ("min", 0.2), ("multiply", 0.12), ("max", 0.6)])
def test_a_box_slows_down_by_the_combined_friction(run, mode, friction):
    def material(name, *lines):
        return prim("Material", name, *lines, schemas=["PhysicsMaterialAPI"])

    own = material("M", "float physics:dynamicFriction = 0.2", f'token physxMaterial:frictionCombineMode = "{mode}"')
    ground = prim("Plane", "Ground", "rel material:binding = </N>", schemas=(*COLLIDER, "MaterialBindingAPI"))
    lines = "rel material:binding = </M>; vector3f physics:velocity = (3, 0, 0)"
    box = cube("A", lines, schemas=(*SOLID, "MaterialBindingAPI"), translate=(0, 0, 0.1), scale=(1, 1, 0.2))
    speed = np.linalg.norm(
        run(0.3, own, material("N", "float physics:dynamicFriction = 0.6"), ground, box)["a"].get_vel()
    )
    assert (3 - speed) / (G * 0.3) == pytest.approx(friction, rel=0.03)
