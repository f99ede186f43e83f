"""Physics on a USD stage is never passed over in silence."""

from importlib.metadata import version

import pytest
import test_usd_loading
from pxr import Usd
from test_usd_loading import COLLIDER, MASSIVE, SOLID, cube, joint, prim

from genesis_sensors.errors import FileFormatError, GenesisWarning, UnsupportedError
from genesis_sensors.loaders import load_stage
from genesis_sensors.morphs import USD

stage_of = test_usd_loading.stage_of

UNREAD = {
    "physics:startsAsleep": ("bool", 1, 0),
    "physxRigidBody:enableGyroscopicForces": ("bool", 0, 1),
    "physxRigidBody:maxAngularVelocity": ("float", 90, 5729.58),
    "physxCollision:torsionalPatchRadius": ("float", 0.1, 0),
    "physxLimit:angular:stiffness": ("float", 5, 0),
    "mjc:solref": ("double[]", [0.1, 1], [0.02, 1]),
    "newton:massModel": ("token", '"shell"', '"solid"'),
    "newton:contactAdhesion": ("float", 2, "-inf"),
}


@pytest.mark.parametrize("name", UNREAD)
def test_an_unread_attribute_warns_unless_its_value_changes_nothing(stage_of, name):
    kind, active, neutral = UNREAD[name]
    stage_of(cube("A", f"{kind} {name} = {neutral}"))
    with pytest.warns(GenesisWarning, match=f"no effect here: {name} on /A and 1 more\\.") as caught:
        stage_of(*(cube(body, f"{kind} {name} = {active}") for body in "AB"))
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (cube("B", "float physxFuture:magnetism = 0"), "physxFuture:magnetism on /B"),
        (cube("B", "rel physxContactReport:reportPairs = </A>"), "physxContactReport:reportPairs on /B"),
        (cube("B", schemas=(*SOLID, "PhysxMeshMergeCollisionAPI")), "PhysxMeshMergeCollisionAPI on /B"),
        (prim("MjcActuator", "B", "double[] mjc:gear = [2]"), "here: MjcActuator on /B\\."),
        (
            joint("Revolute", None, "A", "float drive:angular:physics:damping = 1"),
            "drive:angular:physics:damping on /J",
        ),
        (
            joint("Revolute", None, "A", "float physxJoint:armature = 1; double mjc:armature = 2"),
            "mjc:armature \\(another attribute",
        ),
        (cube("B", "float physics:mass.timeSamples = {0: 1, 5: 2}", schemas=MASSIVE), "time samples of physics:mass"),
        (
            "\n".join(
                [prim("PhysicsScene", "S"), prim("PhysicsScene", "T"), cube("B", "rel physics:simulationOwner = </T>")]
            ),
            "physics:simulationOwner on /B",
        ),
    ],
    ids=lambda text: text[:24],
)
def test_whatever_else_is_not_read_is_named(stage_of, given, message):
    with pytest.warns(GenesisWarning, match=message):
        stage_of(cube("A"), given)


def test_tuning_and_what_is_switched_off_give_no_warning(stage_of):
    tuning = 'token physxScene:solverType = "TGS"; double mjc:option:timestep = 1; int newton:maxSolverIterations = 9'
    stage_of(
        prim("PhysicsScene", "Scene", tuning, schemas=["PhysxSceneAPI", "MjcSceneAPI", "NewtonSceneAPI"]),
        cube(
            "A",
            "rel physics:simulationOwner = </Scene>; float studio:price = 3; float physics:mass = 2",
            schemas=MASSIVE,
        ),
        cube("B", "bool physics:collisionEnabled = 0; double mjc:margin = 1", schemas=COLLIDER),
        joint("Distance", None, "A", "bool physics:jointEnabled = 0; float physics:maxDistance = 1"),
        prim("Material", "Unbound", "float physics:dynamicFriction = 1", schemas=["PhysicsMaterialAPI"]),
        recompute_inertia=True,
    )


@pytest.mark.parametrize(
    ("kind", "schemas"),
    [
        ("PhysicsScene", []),
        ("PhysicsCollisionGroup", []),
        ("Cube", [*MASSIVE, "PhysicsMeshCollisionAPI", "PhysicsFilteredPairsAPI"]),
        ("PhysicsFixedJoint", []),
        ("PhysicsSphericalJoint", []),
        ("PhysicsRevoluteJoint", ["PhysicsDriveAPI:angular"]),
        ("PhysicsPrismaticJoint", ["PhysicsDriveAPI:linear"]),
        ("PhysicsJoint", ["PhysicsLimitAPI:rotX", "PhysicsDriveAPI:transY"]),
    ],
)
def test_a_schemas_own_defaults_give_no_warning_when_written_out(tmp_path, kind, schemas):
    usd = Usd.Stage.CreateNew(str(tmp_path / "defaults.usda"))
    usd.DefinePrim("/Ground", "Cube").AddAppliedSchema("PhysicsCollisionAPI")
    subject = usd.DefinePrim("/Subject", kind)
    for schema in schemas:
        subject.AddAppliedSchema(schema)
    for attribute in subject.GetAttributes():
        if attribute.Get() is not None:
            attribute.Set(attribute.Get())
    usd.Save()
    assert load_stage(USD(file=tmp_path / "defaults.usda")).models


@pytest.mark.parametrize("switch", ["newton:gravityEnabled", "mjc:flag:gravity"])
def test_gravity_can_be_switched_off(stage_of, switch):
    assert stage_of(cube("A"), prim("PhysicsScene", "Scene", f"bool {switch} = 0")).gravity == (0, 0, 0)


def test_a_collider_that_moves_within_its_body_warns(stage_of):
    moving = 'double xformOp:rotateX.timeSamples = {0: 0, 1: 9}; uniform token[] xformOpOrder = ["xformOp:rotateX"]'
    stage_of(cube("A", moving))
    with pytest.warns(GenesisWarning, match="/A/B has an animated transform within its body"):
        stage_of(cube("A", cube("B", moving, schemas=COLLIDER)))


def test_physics_in_a_point_instancers_prototype_is_refused(stage_of):
    with pytest.raises(UnsupportedError, match="/B has physics inside a PointInstancer"):
        stage_of(cube("A"), cube("B").replace("def", "class"), prim("PointInstancer", "Many", "rel prototypes = </B>"))


@pytest.mark.skipif(version("usd-core") < "25", reason="USD 24 reads such a file")
@pytest.mark.parametrize("is_sublayer", [False, True])
def test_line_ends_that_usd_cannot_read_are_named(tmp_path, is_sublayer):
    text = f"#usda 1.0\n{cube('A')}\n"
    (tmp_path / "top.usda").write_text(f"#usda 1.0\n(subLayers = [@part.usda@])\n{cube('B')}\n")
    morph = USD(file=tmp_path / ("top.usda" if is_sublayer else "part.usda"))
    (tmp_path / "part.usda").write_text(text, newline="\r")
    with pytest.raises(FileFormatError, match="part.usda ends its lines with CR alone"):
        load_stage(morph)
    (tmp_path / "part.usda").write_text(text, newline="\r\n")
    assert len(load_stage(morph).models) == 1 + is_sublayer


def test_a_byte_order_mark_is_named(tmp_path):
    (tmp_path / "stage.usda").write_text(f"#usda 1.0\n{cube('A')}\n", encoding="utf-8-sig")
    with pytest.raises(FileFormatError, match="stage.usda starts with a byte order mark"):
        load_stage(USD(file=tmp_path / "stage.usda"))
