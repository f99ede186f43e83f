"""Which USD colliders meet, and with what. Oracles: usd-core's parser and its table of collision groups."""

from itertools import combinations

import pytest
import test_usd_loading
from pxr import Sdf, Usd, UsdPhysics
from test_usd_loading import COLLIDER, SOLID, cube, joint, prim

from genesis_sensors.errors import FileFormatError, GenesisWarning
from genesis_sensors.model.records import Mix, Mixing

stage_of = test_usd_loading.stage_of

ROOT = ("PhysicsArticulationRootAPI",)


def geoms_of(stage):
    return {geom.path: geom for model in stage.models for link in model.links for geom in link.geoms}


def filtered(stage):
    """The pairs that never touch, each as the sorted last letters of its paths."""
    pairs = combinations(geoms_of(stage).values(), 2)
    return {"".join(sorted(a.path[-1] + b.path[-1])) for a, b in pairs if a.path in b.avoids or b.path in a.avoids}


def group(name, members, avoids="", *lines):
    includes, others = (", ".join(f"</{prefix}{n}>" for n in names) for prefix, names in (("", members), ("G", avoids)))
    rules = f"rel collection:colliders:includes = [{includes}]; rel physics:filteredGroups = [{others}]"
    return prim("PhysicsCollisionGroup", f"G{name}", rules, *lines)


@pytest.mark.parametrize("merge", ["", 'string physics:mergeGroup = "one"'])
@pytest.mark.parametrize("invert", ["", "bool physics:invertFilteredGroups = 1"])
@pytest.mark.parametrize("avoids", ["", "1", "2", "13"])
def test_collision_groups_filter_as_usds_own_table(stage_of, tmp_path, avoids, invert, merge):
    groups = group(1, "AB", avoids, invert), group(2, "C", "", merge), group(3, "D", "4", merge), group(4, "E")
    stage = stage_of(*map(cube, "ABCDE"), *groups)
    usd = Usd.Stage.Open(str(tmp_path / "stage.usda"))
    table = UsdPhysics.CollisionGroup.ComputeCollisionGroupTable(usd)
    paths = {body: Sdf.Path(f"/G{number}") for body, number in zip("ABCDE", "11234")}
    assert filtered(stage) == {
        a + b for a, b in combinations(paths, 2) if not table.IsCollisionEnabled(paths[a], paths[b])
    }


def test_a_group_is_a_collection_and_an_inverted_one_avoids_the_ungrouped(stage_of):
    shelf = prim("Xform", "S", cube("A"), cube("B"))
    rule = group(1, "S", "2", "rel collection:colliders:excludes = </S/B>; bool physics:invertFilteredGroups = 1")
    assert filtered(stage_of(shelf, cube("C"), cube("D"), rule, group(2, "C"))) == {"AB", "AD"}
    with pytest.raises(FileFormatError, match="/G1 has physics:filteredGroups = </G2>, which is no"):
        stage_of(cube("A"), group(1, "A", "2"), prim("Xform", "G2"))


@pytest.mark.parametrize("is_target", [False, True])
@pytest.mark.parametrize(
    ("path", "colliders"), [("R/Arm/A", "A"), ("R/Arm", "AB"), ("R/Arm/C", "C"), ("R", "ABCD"), ("D", "D")]
)
def test_a_filtered_pair_holds_for_a_collider_a_body_or_an_articulation(stage_of, path, colliders, is_target):
    def rule(own):
        source, target = ("Z", path) if is_target else (path, "Z")
        return f"rel physics:filteredPairs = </{target}>" if own == source else ""

    parts = cube("A", rule("R/Arm/A"), schemas=COLLIDER), cube("B", schemas=COLLIDER), cube("C", rule("R/Arm/C"))
    robot = prim("Xform", "R", rule("R"), prim("Xform", "Arm", rule("R/Arm"), *parts, schemas=SOLID[:1]), schemas=ROOT)
    joints = joint("Revolute", "R/Arm", "R/Arm/C"), joint("Revolute", "R/Arm/C", "D", name="K")
    stage = stage_of(robot, cube("D", rule("D")), cube("Z", rule("Z"), schemas=COLLIDER), *joints)
    assert filtered(stage) == {f"{name}Z" for name in colliders}


def test_a_filter_against_no_collider_warns(stage_of):
    with pytest.warns(GenesisWarning, match="/A: physics:filteredPairs has no effect, as /B has no collider"):
        stage_of(cube("A", "rel physics:filteredPairs = </B>"), cube("B", schemas=()))


def test_jointed_bodies_collide_on_request(stage_of):
    allowed = "bool physics:collisionEnabled = 1"
    chain = *map(cube, "ABC"), joint("Revolute", "A", "B", allowed), joint("Revolute", "B", "C", name="K")
    for lines, excludes in ((allowed, []), ("", [(0, 2)])):
        (model,) = stage_of(*chain, joint("Spherical", "C", "A", lines, name="L")).models
        assert (model.touching, model.excludes) == ([(0, 1)], excludes)


@pytest.mark.parametrize("switch", ["physxArticulation:enabledSelfCollisions", "newton:selfCollisionEnabled"])
def test_self_collision_is_switched_off_only_within_the_articulation(stage_of, switch):
    grip = joint("Fixed", "B", "C", "bool physics:excludeFromArticulation = 1", name="K")
    robot = cube("A", f"bool {switch} = 0", schemas=(*SOLID, *ROOT)), cube("B"), joint("Revolute", "A", "B")
    assert stage_of(*robot, cube("C"), grip).models[0].excludes == [(0, 1)]


@pytest.mark.parametrize("kind", ["Xform", "Scope"])
def test_a_collider_that_is_no_shape_leaves_it_to_the_shapes_below(stage_of, kind):
    assert list(geoms_of(stage_of(prim(kind, "G", cube("A", schemas=COLLIDER), schemas=COLLIDER)))) == ["/G/A"]
    with pytest.warns(GenesisWarning, match="PhysicsCollisionAPI has no effect on '/G'"):
        assert list(geoms_of(stage_of(cube("A"), prim(kind, "G", cube("B", schemas=()), schemas=COLLIDER)))) == ["/A"]


def surface(stage_of, material_lines, collider_lines="", schemas=("PhysicsMaterialAPI",)):
    body = cube("A", "rel material:binding = </M>", collider_lines, schemas=(*SOLID, "MaterialBindingAPI"))
    geom = geoms_of(stage_of(prim("Material", "M", material_lines, schemas=schemas), body))["/A"]
    return geom.material, geom.mixing


def test_a_physics_material_has_no_friction_and_averages_unless_it_says_otherwise(stage_of):
    material, mixing = surface(stage_of, "")
    assert (material.friction, mixing) == (0, Mixing(Mix.AVERAGE, Mix.AVERAGE))
    assert surface(stage_of, "", schemas=()) == (None, None)
    with pytest.warns(GenesisWarning, match="the dynamic 0 holds at rest too"):
        surface(stage_of, "float physics:staticFriction = 0.5")


@pytest.mark.parametrize(("mode", "mix"), [("min", Mix.MIN), ("multiply", Mix.PRODUCT), ("max", Mix.MAX)])
def test_combine_modes(stage_of, mode, mix):
    assert surface(stage_of, f'token physxMaterial:frictionCombineMode = "{mode}"')[1] == Mixing(mix, Mix.AVERAGE)
    assert surface(stage_of, f'token physxMaterial:restitutionCombineMode = "{mode}"')[1] == Mixing(Mix.AVERAGE, mix)


def test_priority_condim_and_friction_against_turning(stage_of):
    mixing = surface(stage_of, "double mjc:torsionalfriction = 0.25", "int mjc:condim = 6; int mjc:priority = 2")[1]
    assert (mixing.priority, mixing.condim, mixing.torsional, mixing.rolling) == (2, 6, 0.25, 0.0001)
    assert surface(stage_of, "double mjc:torsionalfriction = 0.25")[1].condim == 3
    mixing = surface(stage_of, "float newton:torsionalFriction = 0.25")[1]
    assert (mixing.condim, mixing.torsional) == (4, 0.25)
    assert surface(stage_of, "", "int mjc:condim = 1", schemas=())[1].friction == Mix.USUAL
    with pytest.raises(FileFormatError, match="/A has mjc:condim = 2"):
        surface(stage_of, "", "int mjc:condim = 2")


def test_a_material_for_some_faces_warns(stage_of):
    subset = prim("GeomSubset", "Sole", "rel material:binding:physics = </M>", schemas=["MaterialBindingAPI"])
    with pytest.warns(GenesisWarning, match="/A/Sole has a physics material of its own"):
        stage_of(prim("Material", "M", schemas=["PhysicsMaterialAPI"]), cube("A", subset))
