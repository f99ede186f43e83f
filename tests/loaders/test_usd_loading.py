"""USD stages. Oracles: mechanics, and where USD's own transforms put a shape."""

import math

import numpy as np
import pytest
from loader_tools import BOXES, assert_sound, names, world_poses
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from genesis_sensors.errors import FileFormatError, GenesisWarning, UnsupportedError
from genesis_sensors.loaders import load_stage
from genesis_sensors.model.records import JointType
from genesis_sensors.model.shapes import GeomType
from genesis_sensors.morphs import USD

SOLID = ("PhysicsRigidBodyAPI", "PhysicsCollisionAPI")
MASSIVE = (*SOLID, "PhysicsMassAPI")
COLLIDER = ("PhysicsCollisionAPI",)
TETRAHEDRON = """point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]
    int[] faceVertexCounts = [3, 3, 3, 3]
    int[] faceVertexIndices = [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]"""


def prim(kind, name, *lines, schemas=(), **ops):
    """`ops` are transform operations, outermost first."""
    transform = [f"double3 xformOp:{op} = {value}" for op, value in ops.items()]
    order = f"uniform token[] xformOpOrder = {[f'xformOp:{op}' for op in ops]}" if ops else ""
    return "\n".join([f'def {kind} "{name}" (apiSchemas = {list(schemas)}) {{', *transform, order, *lines, "}"])


def cube(name, *lines, schemas=SOLID, **ops):
    return prim("Cube", name, "double size = 1", *lines, schemas=schemas, **ops)


def joint(kind, body_0, body_1, *lines, name="J", schemas=()):
    sides = [f"rel physics:body{side} = </{body}>" for side, body in enumerate((body_0, body_1)) if body]
    return prim(f"Physics{kind}Joint", name, *sides, *lines, schemas=schemas)


@pytest.fixture
def stage_of(tmp_path):
    def load(*prims, header='metersPerUnit = 1; upAxis = "Z"', **options):
        file = tmp_path / "stage.usda"
        file.write_text("\n".join([f"#usda 1.0\n({header})", *prims, ""]))
        stage = load_stage(USD(file=file, **options))
        for model in stage.models:
            assert_sound(model)
        return stage

    return load


def support(geom, direction):
    """How far a geom reaches along a unit direction in its link's frame."""
    local, half = direction @ geom.pose.rotation, geom.shape.half_size
    if geom.shape.type == GeomType.MESH:
        reach = (geom.shape.vertices @ local).max()
    elif geom.shape.type in (GeomType.SPHERE, GeomType.ELLIPSOID):
        reach = np.linalg.norm(half * local)
    elif geom.shape.type == GeomType.CAPSULE:
        reach = half[0] + (half[2] - half[0]) * abs(local[2])
    elif geom.shape.type == GeomType.CYLINDER:
        reach = half[0] * np.linalg.norm(local[:2]) + half[2] * abs(local[2])
    else:
        reach = half @ abs(local)
    return geom.pose.pos @ direction + reach


def test_the_bundled_stage():
    stage = load_stage(USD(file=BOXES))
    links = {model.links[0].path: model.links[0] for model in stage.models}
    assert list(links) == [f"/World/{name}" for name in ("Ground", "Base", "Cube", "Crate", "Parcel")]
    assert [(len(link.joints), link.report_threshold) for link in links.values()] == [(0, None)] * 2 + [(1, 0)] * 3
    assert_allclose([link.inertial.mass for link in links.values()][2:], (1000, 20, 5))
    assert_allclose(links["/World/Base"].geoms[0].shape.half_size, (3, 1.5, 0.25))
    assert_allclose(stage.gravity, (0, 0, -9.81), atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "lines", "reach"),
    [
        ("Cube", "double size = 2", lambda d: abs(d).sum()),
        ("Sphere", "double radius = 2", lambda d: 2 * np.linalg.norm(d)),
        (
            "Capsule",
            'double radius = 1; double height = 4; token axis = "X"',
            lambda d: np.linalg.norm(d) + 2 * abs(d[0]),
        ),
        (
            "Cylinder",
            'double radius = 1; double height = 4; token axis = "Y"',
            lambda d: math.hypot(*d[::2]) + 2 * abs(d[1]),
        ),
        ("Mesh", TETRAHEDRON, lambda d: max(0, *d)),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isalpha() else "",
)
@pytest.mark.parametrize(
    ("outer", "inner"), [((1, 1, 1), (2, 2, 2)), ((-1, 1, 1), (1, -3, 1)), ((1, -2, 3), (1, 1, 1))]
)
def test_shapes_under_any_transform(stage_of, kind, lines, reach, outer, inner):
    collider = prim(kind, "Shape", lines, schemas=COLLIDER, translate=(1, 2, 3), rotateXYZ=(10, 20, 30), scale=inner)
    body = prim("Xform", "Body", collider, schemas=SOLID[:1], rotateXYZ=(40, 0, 70), scale=outer)
    (link,) = stage_of(body).models[0].links
    to_world = Rotation.from_euler("xyz", (40, 0, 70), degrees=True).as_matrix() * outer
    linear = to_world @ Rotation.from_euler("xyz", (10, 20, 30), degrees=True).as_matrix() * inner
    for direction in Rotation.random(20, 0).as_matrix()[:, 0]:
        found = support(link.geoms[0], direction @ link.pose.rotation) - to_world @ (1, 2, 3) @ direction
        assert found == pytest.approx(reach(direction @ linear), rel=0.02, abs=1e-6)
    if outer == (1, 1, 1):
        assert link.geoms[0].shape.type.name == kind.upper().replace("CUBE", "BOX")


def test_centimetres_grams_and_y_up(stage_of):
    body = cube(
        "Box",
        "float physics:density = 2; float physxContactReport:threshold = 100000",
        schemas=(*SOLID, "PhysicsMassAPI", "PhysxContactReportAPI"),
        translate=(0, 100, 50),
        scale=(10, 10, 10),
    )
    ground = prim("Plane", "Ground", 'token axis = "Y"', schemas=COLLIDER)
    scene = prim(
        "PhysicsScene", "Scene", "vector3f physics:gravityDirection = (0, -2, 0); float physics:gravityMagnitude = 160"
    )
    stage = stage_of(
        body, ground, scene, header='metersPerUnit = 0.01; kilogramsPerUnit = 0.001; upAxis = "Y"', pos=(1, 0, 0)
    )
    box, floor = (model.links[0] for model in stage.models)
    assert_allclose([*box.pose.pos, box.inertial.mass, box.report_threshold], (1, -0.5, 1, 2, 1), atol=1e-9)
    assert_allclose((floor.pose @ floor.geoms[0].pose).rotation[:, 2], (0, 0, 1), atol=1e-9)
    assert_allclose(stage.gravity, (0, 0, -1.6))
    assert stage_of(ground).gravity is None
    assert stage_of(ground, prim("PhysicsScene", "Scene")).gravity == (0, 0, -9.81)


def test_masses_and_materials(stage_of):
    rubber = "float physics:density = 500; float physics:dynamicFriction = 0.5; float physics:restitution = 0.25"
    material = prim("Material", "Rubber", rubber, schemas=["PhysicsMaterialAPI"])
    parts = (
        cube("A", "rel material:binding:physics = </Rubber>", schemas=(*COLLIDER, "MaterialBindingAPI")),
        cube("B", "float physics:mass = 1500", schemas=(*COLLIDER, "PhysicsMassAPI"), translate=(2, 0, 0)),
        cube("Looks", schemas=()),
    )
    given = """float physics:mass = 3; point3f physics:centerOfMass = (0, 0, 1)
        float3 physics:diagonalInertia = (1, 2, 2.5); quatf physics:principalAxes = (1, 0, 0, 1)"""
    stage = stage_of(
        material,
        prim("Xform", "Pair", *parts, schemas=SOLID[:1]),
        cube("Given", given, schemas=(*SOLID, "PhysicsMassAPI"), scale=(2, 2, 2)),
        cube("Plain", "bool physics:kinematicEnabled = true"),
    )
    pair, authored, plain = (model.links[0] for model in stage.models)
    assert_allclose([pair.inertial.mass, *pair.inertial.com], (2000, 1.5, 0, 0))
    surface, bare = (geom.material for geom in pair.geoms)
    assert (surface.friction, surface.restitution, bare, len(pair.visuals)) == (0.5, 0.25, None, 3)
    assert_allclose([authored.inertial.mass, *authored.inertial.com], (3, 0, 0, 2))
    assert_allclose(authored.inertial.inertia, np.diag((2, 1, 2.5)), atol=1e-6)
    assert plain.inertial.mass == 1000 and not plain.joints


def test_an_articulation_with_limits_and_drives(stage_of):
    hinge = """token physics:axis = "Z"; point3f physics:localPos0 = (1, 0, 0); point3f physics:localPos1 = (-1, 0, 0)
        float physics:lowerLimit = -45; float physics:upperLimit = 180
        float drive:angular:physics:stiffness = 2; float drive:angular:physics:damping = 1
        float drive:angular:physics:targetPosition = 30; float drive:angular:physics:maxForce = 50"""
    slide = 'token physics:axis = "Z"; float physics:upperLimit = 0.5; float physxJoint:armature = 0'
    (model,) = stage_of(
        cube("Tip", translate=(1, 1, 2), rotateXYZ=(0, 0, 90)),
        cube("Arm", translate=(1, 1, 0), rotateXYZ=(0, 0, 90)),
        cube("Base", "bool physxArticulation:enabledSelfCollisions = false"),
        joint("Revolute", "Base", "Arm", hinge, name="Hinge", schemas=["PhysicsDriveAPI:angular"]),
        joint("Prismatic", "Tip", "Arm", slide, name="Slide"),
        joint("Fixed", None, "Base", name="Mount"),
        default_armature=0.1,
    ).models
    assert names(model) == ["Base", "Arm", "Tip"] and not model.links[0].joints and len(model.excludes) == 3
    assert_allclose([pose.pos for pose in world_poses(model)], [(0, 0, 0), (1, 1, 0), (1, 1, 2)], atol=1e-9)
    turn, shift = (link.joints[0] for link in model.links[1:])
    assert (turn.type, shift.type, turn.armature, shift.armature) == (JointType.REVOLUTE, JointType.PRISMATIC, 0.1, 0)
    assert_allclose([*turn.anchor, *turn.axis], (-1, 0, 0, 0, 0, 1), atol=1e-9)
    assert_allclose(np.degrees([turn.reference, *turn.limit, turn.drive_target[0]]), (90, -45, 180, 30))
    assert_allclose(np.radians([turn.kp, turn.kv]), (2, 1))
    assert turn.force_range == (-50, 50) and shift.drive_target is None
    assert_allclose([shift.reference, *shift.limit, *shift.axis], (-2, -math.inf, 0.5, 0, 0, -1), atol=1e-9)


def test_a_joint_state_or_a_gap_moves_the_child(stage_of):
    bodies = cube("A"), cube("B", translate=(0, 1, 0))
    with pytest.warns(GenesisWarning, match="/J: its frames on the two bodies do not meet"):
        (model,) = stage_of(*bodies, joint("Prismatic", "A", "B")).models
    assert model.links[0].joints[0].name == "root_joint" and not model.links[1].pose.pos.any()
    (model,) = stage_of(*bodies, joint("Prismatic", "A", "B", "float state:linear:physics:position = 3")).models
    assert_allclose([*model.links[1].pose.pos, model.links[1].joints[0].reference], (3, 0, 0, 3))


@pytest.mark.parametrize(("kind", "sign"), [("Revolute", -1), ("Prismatic", 1)])
def test_a_mirrored_joint_moves_as_its_mirror_image(stage_of, kind, sign):
    parts = (
        cube("A"),
        cube("B", rotateXYZ=(0, 0, 90)),
        joint(kind, "M/A", "M/B", "quatf physics:localRot1 = (1, 0, 0, -1)"),
    )
    (model,) = stage_of(prim("Xform", "M", *parts, scale=(-1, 1, 1))).models
    axis = world_poses(model)[1].rotation @ model.links[1].joints[0].axis
    assert_allclose(axis, (-sign, 0, 0), atol=1e-9)


def test_meshes_collide_by_their_approximation(stage_of):
    def shape(approximation):
        mesh = prim("Mesh", "A", TETRAHEDRON, f'token physics:approximation = "{approximation}"', schemas=SOLID)
        return stage_of(mesh).models[0].links[0].geoms[0].shape

    assert len(shape("convexDecomposition").vertices) == 4
    assert (shape("boundingCube").type, *shape("boundingCube").half_size) == pytest.approx(
        (GeomType.BOX, 0.5, 0.5, 0.5)
    )
    assert shape("boundingSphere").half_size[0] == pytest.approx(math.sqrt(3) / 2)


@pytest.mark.parametrize("approximation", ["none", "meshSimplification", "sdf", "convexHull", "convexDecomposition"])
def test_a_static_mesh_is_exact_unless_it_asks_for_hulls(approximation, stage_of):
    valley = (
        "point3f[] points = [(0, 0, 0), (0, 1, 0), (1, 0, 1), (-1, 0, 1)]; int[] faceVertexCounts = [3, 3]; "
        "int[] faceVertexIndices = [0, 2, 1, 0, 1, 3]"
    )
    mesh = prim("Mesh", "A", valley, f'token physics:approximation = "{approximation}"', schemas=COLLIDER)
    geoms = stage_of(mesh).models[0].links[0].geoms
    assert {geom.shape.is_exact for geom in geoms} == {not approximation.startswith("convex")}


def test_broken_looks_only_warn(stage_of):
    with pytest.warns(GenesisWarning, match="/A/Decal has no faces.*not drawn"):
        (model,) = stage_of(cube("A", prim("Mesh", "Decal"))).models
    assert len(model.links[0].visuals) == 1


def test_instances_count_and_tuning_is_passed_over(stage_of):
    prototype = prim("Xform", "Prototype", cube("Shape", schemas=COLLIDER)).replace("def", "class", 1)
    instance = 'def Xform "Parts" (instanceable = true; references = </Prototype>) {}'
    tuning = "float physxRigidBody:sleepThreshold = 1; int physxRigidBody:solverPositionIterationCount = 9"
    body = prim("Xform", "Body", tuning, instance, schemas=("PhysicsRigidBodyAPI", "PhysxRigidBodyAPI"))
    (model,) = stage_of(prototype, body, prim("DistantLight", "Sun"), prim("Camera", "Eye")).models
    assert [geom.name for geom in model.links[0].geoms] == ["/Body/Parts/Shape"]


@pytest.mark.parametrize(
    ("prims", "message"),
    [
        ([joint("Distance", "A", "B")], "/J has the type PhysicsDistanceJoint"),
        ([joint("Fixed", "A", "B", "float physics:breakForce = 5")], "/J has a breaking point"),
        ([joint("Spherical", "A", "B", "float physics:coneAngle0Limit = 5")], "/J has a limit"),
        (
            [cube("C", "vector3f physics:velocity = (-1, 0, 0); bool physics:kinematicEnabled = 1")],
            "/C has an initial velocity",
        ),
        ([cube("C", "float physxRigidBody:linearDamping = 1")], "/C has drag"),
        ([cube("C", schemas=["PhysxDeformableBodyAPI"])], "/C has the schema PhysxDeformableBodyAPI"),
        ([prim("Points", "C", schemas=COLLIDER)], "/C has a collider of the type 'Points'"),
        ([prim("Plane", "C", schemas=SOLID)], "'/C' moves, so it cannot have a plane"),
    ],
)
def test_physics_that_is_not_simulated_is_refused_with_its_path(stage_of, prims, message):
    with pytest.raises(UnsupportedError, match=message):
        stage_of(cube("A"), cube("B"), *prims)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('def Cube "A" {', "cannot be read as USD"),
        (prim("Sphere", "A", "double radius = -1", schemas=SOLID), "/A has radius = -1"),
        (cube("A", "float physics:mass = nan", schemas=MASSIVE), "/A has physics:mass = nan"),
        (cube("A", scale=(1, 0, 1)), "/A has .* a scale of 0"),
        (cube("A") + "\n" + joint("Fixed", "A", "Gone"), "/J has physics:body1 = </Gone>"),
        (prim("Mesh", "A", TETRAHEDRON.replace("2, 3]", "2, 9]"), schemas=SOLID), "/A has faceVertexIndices outside"),
        ('def Xform "A" (references = @gone.usda@) {}', "a part of the stage is missing.*gone.usda"),
        (prim("Camera", "A"), "no prim with PhysicsRigidBodyAPI"),
        ('def "A" {\n' * 300 + "}\n" * 300, "nested more than"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_name_the_file_and_the_prim(stage_of, text, message):
    with pytest.raises(FileFormatError, match=f"stage.usda.*{message}"):
        stage_of(text)


def test_a_mended_file_is_read_afresh_while_the_error_is_still_held(stage_of):
    with pytest.raises(FileFormatError) as held:
        stage_of(cube("A", "float physics:mass = -2", schemas=MASSIVE))
    assert stage_of(cube("A", "float physics:mass = 2", schemas=MASSIVE)).models[0].links[0].inertial.mass == 2
    assert "-2" in str(held.value)
