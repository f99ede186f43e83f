"""Simulators' tags in a URDF are honoured or named. Oracles: each simulator's definition, and geometry."""

import math
import re
from dataclasses import replace

import pytest
from loader_tools import joint, joints_by_name, link, names, robot, world_poses
from numpy.testing import assert_allclose

from genesis_sensors.errors import GenesisWarning
from genesis_sensors.loaders import load
from genesis_sensors.materials import ContactMaterial
from genesis_sensors.model.merge import merge_fixed_links
from genesis_sensors.model.pose import Pose
from genesis_sensors.model.records import JointType, Mix
from genesis_sensors.model.shapes import GeomType
from genesis_sensors.morphs import URDF

BALL = '<sphere radius="0.1"/>'


def arm(top="", in_link="", in_joint="", kind="revolute", **options):
    """Link b turns on a, and holds the link tip."""
    elements = (
        link("a", 1, shape=BALL),
        link("b", 1, shape=BALL, extra=in_link),
        link("tip", 1, shape=BALL),
        joint("j", kind, "a", "b", '<origin xyz="1 0 0"/>' + in_joint),
        joint("weld", "fixed", "b", "tip", f'<origin xyz="0 2 0" rpy="0 0 {math.pi / 2}"/>'),
    )
    return load(URDF(file=robot(*elements, top), **options))


def gazebo(reference, **values):
    return f'<gazebo reference="{reference}">{"".join(f"<{k}>{v}</{k}>" for k, v in values.items())}</gazebo>'


def contact(**values):
    return "<contact>" + "".join(f'<{tag} value="{value}"/>' for tag, value in values.items()) + "</contact>"


def test_pybullets_contact_is_the_material_of_that_links_shapes_only():
    shared = {"rolling_friction": 0.01, "restitution": 0.5, "stiffness": 3e4, "damping": 100}
    own, merged = arm(in_link=contact(lateral_friction=0.3, spinning_friction=0.02, **shared)).links[1].geoms
    assert own.material == ContactMaterial(friction=0.3, torsional_friction=0.02, **shared)
    assert (own.mixing.friction, own.mixing.restitution) == (Mix.PRODUCT, Mix.PRODUCT)
    assert (own.mixing.condim, own.mixing.torsional, own.mixing.rolling) == (6, 0.02, 0.01)
    assert merged.material is None and merged.mixing is None


@pytest.mark.parametrize(
    "block",
    [
        gazebo("tip", mu1=0, mu2=0, kp="1e6", kd=10, fdir1="1 0 0"),
        '<gazebo reference="tip"><mu1 value="0"/><kp value="1e6"/></gazebo>' + gazebo("tip", kd=10),
        gazebo("tip", kp=1e6, kd=10, collision="<surface><friction><ode><mu>0</mu></ode></friction></surface>"),
    ],
)
def test_gazebos_surface_survives_merging(block):
    geom = arm(block).links[1].geoms[1]
    assert geom.material == ContactMaterial(friction=0, stiffness=1e6, damping=10) and geom.mixing.friction == Mix.MIN


def test_of_two_frictions_one_holds_and_the_other_is_named():
    with pytest.warns(GenesisWarning, match=r"simulated: <gazebo><mu1> \(line 7\)\.$"):
        model = arm(gazebo("b", mu1=2, mu2=0.4), contact(lateral_friction=0.4))
    assert model.links[1].geoms[0].material.friction == 0.4


def test_drakes_shapes_friction_and_rotor():
    shape = '<geometry><drake:ellipsoid a="1" b="2" c="3"/></geometry>'
    surface = '<drake:proximity_properties><drake:mu_dynamic value="0.2"/></drake:proximity_properties>'
    motor = '<actuator name="m"><drake:gear_ratio value="10"/><drake:rotor_inertia value="2e-4"/></actuator>'
    model = arm(f'<transmission><joint name="j"/>{motor}</transmission>', f"<collision>{shape}{surface}</collision>")
    plain, egg, _ = model.links[1].geoms
    assert plain.material is None and egg.material.friction == 0.2
    assert egg.shape.type == GeomType.ELLIPSOID and egg.shape.half_size.tolist() == [1, 2, 3]
    assert joints_by_name(model)["j"].armature == pytest.approx(0.02)


def test_gazebos_spring():
    hinge = joints_by_name(arm(gazebo("j", springStiffness=5, springReference=-0.2, implicitSpringDamper=1)))["j"]
    assert (hinge.stiffness, hinge.spring_rest) == (5, -0.2)


@pytest.mark.parametrize("off", [{"turnGravityOff": "true"}, {"gravity": 0}])
def test_a_weightless_link_is_merged_only_with_its_like(off):
    assert [each.has_weight for each in arm(gazebo("tip", **off)).links] == [True, True, False]
    assert [each.has_weight for each in arm(gazebo("tip", **off) + gazebo("b", **off)).links] == [True, False]


def test_a_static_model_is_fixed_unless_something_must_move():
    static = "<gazebo><static>true</static></gazebo>"
    assert not joints_by_name(arm(static, kind="fixed"))
    for options in ({"kind": "fixed", "fixed": False}, {}):
        with pytest.warns(GenesisWarning, match="<gazebo><static>"):
            assert "root_joint" in joints_by_name(arm(static, **options))


def loop_ends(model):
    (loop,), poses = model.loops, [*world_poses(model), Pose()]
    return loop, *(poses[index] @ frame for index, frame in zip(loop.links, loop.frames))


@pytest.mark.parametrize("merges", [True, False])
@pytest.mark.parametrize(
    "closure",
    [
        '<loop_joint name="k" type="spherical"><link1 link="tip" xyz="1 0 0"/><link2 link="a" xyz="1 3 0"/>'
        "</loop_joint>",
        '<drake:ball_constraint><drake:ball_constraint_body_A name="tip"/><drake:ball_constraint_body_B name="a"/>'
        '<drake:ball_constraint_p_AP value="1 0 0"/><drake:ball_constraint_p_BQ value="1 3 0"/>'
        "</drake:ball_constraint>",
        '<gazebo><joint name="k" type="ball"><parent>world</parent><child>tip</child><pose>1 0 0 0 0 0</pose>'
        "</joint></gazebo>",
    ],
    ids=["isaac", "drake", "gazebo"],
)
def test_a_ball_closes_a_chain_at_the_same_point_merged_or_not(closure, merges):
    loop, first, second = loop_ends(arm(closure, merge_fixed_links=merges, pos=(0, 0, 1), scale=2))
    assert loop.type == JointType.SPHERICAL and loop.links[0] == (1 if merges else 2)
    assert_allclose([first.pos, second.pos], [(2, 6, 1)] * 2, atol=1e-12)


def test_gazebos_closing_hinge_has_its_axis_in_the_childs_frame():
    axis = "<axis><xyz>0 2 0</xyz><limit><lower>-1</lower><upper>0.5</upper></limit></axis>"
    closure = f'<gazebo><joint name="k" type="revolute"><parent>a</parent><child>tip</child>{axis}</joint></gazebo>'
    loop, first, second = loop_ends(arm(closure))
    assert (loop.name, loop.type, loop.links, loop.limit) == ("k", JointType.REVOLUTE, (1, 0), (-1, 0.5))
    assert_allclose([first.rotation[:, 0], second.rotation[:, 0]], [(-1, 0, 0)] * 2, atol=1e-12)
    assert not arm(closure, kind="fixed").loops


def test_links_that_touch_still_do_once_merged():
    model = merge_fixed_links(replace(arm(merge_fixed_links=False), touching=[(0, 2), (1, 2)]))
    assert names(model) == ["a", "b"] and model.touching == [(0, 1)]


@pytest.mark.parametrize(
    ("parts", "name"),
    [
        ({"top": "<novelty/>"}, "<novelty> (line 7)"),
        ({"top": gazebo("b", mu1=1, mu2=2)}, "<gazebo><mu2>"),
        ({"top": gazebo("b", mu1="${mu}")}, "<gazebo><mu1>"),
        ({"top": gazebo("b", kd=1)}, "<gazebo><kd>"),
        ({"top": gazebo("b", selfCollide="false")}, "<gazebo><selfCollide>"),
        ({"top": gazebo("typo", mu1=1)}, "<gazebo> for the unknown 'typo'"),
        ({"top": '<gazebo><plugin filename="librotor.so"/></gazebo>'}, "<plugin filename='librotor.so'>"),
        ({"top": '<gazebo><joint type="screw"/></gazebo>'}, "<gazebo><joint>"),
        ({"top": '<loop_joint type="fixed"><link1 link="a"/><link2 link="typo"/></loop_joint>'}, "<loop_joint>"),
        ({"top": "<transmission><type>Differential</type></transmission>"}, "of the type 'Differential'"),
        ({"top": '<ros2_control><param name="initial_value">1</param></ros2_control>'}, "'initial_value'"),
        ({"top": "<mujoco><equality/></mujoco>"}, "<mujoco><equality>"),
        ({"top": '<mujoco><compiler boundmass="1"/></mujoco>'}, "<compiler boundmass>"),
        ({"top": "<drake:collision_filter_group/>"}, "<drake:collision_filter_group>"),
        ({"in_link": contact(restitution=2)}, "<contact><restitution>"),
        ({"in_link": contact(inertia_scaling=3)}, "<contact><inertia_scaling>"),
        ({"in_link": '<inertial><mass value="5"/></inertial>'}, "a second <inertial> in <link>"),
        ({"in_joint": '<safety_controller k_velocity="1"/>'}, "<joint><safety_controller>"),
        ({"in_joint": '<dynamics dampng="1"/>'}, "<dynamics dampng>"),
        ({"in_joint": '<limit upper="1"/>', "kind": "spherical"}, "<limit upper> of a spherical joint"),
    ],
)
def test_whatever_is_not_read_is_named(parts, name):
    with pytest.warns(GenesisWarning, match=f"not simulated: .*{re.escape(name)}"):
        arm(**parts)


def test_one_warning_names_each_kind_once():
    with pytest.warns(GenesisWarning) as caught:
        arm("<x/>\n<x/>", "<y/>")
    (warning,) = caught
    assert str(warning.message).endswith("not simulated: <link><y> (line 3), <x> (line 7).")


@pytest.mark.parametrize("options", [{}, {"collision": False}, {"visualization": False}])
def test_what_changes_no_physics_is_silent(options):
    top = (
        gazebo("b", material="Gazebo/Red", selfCollide="true", sensor="<plugin/>", mu1=1, turnGravityOff="false")
        + gazebo("gone", material="Gazebo/Red")
        + '<gazebo><static>0</static><plugin filename="libgazebo_ros_control.so"/></gazebo>'
        '<transmission name="t"><type>transmission_interface/SimpleTransmission</type><joint name="j"/>'
        '<actuator name="m"><mechanicalReduction>50</mechanicalReduction></actuator></transmission>'
        '<mujoco><compiler discardvisual="false"/></mujoco><material name="m"><texture filename="a.png"/></material>'
    )
    arm(top, in_joint='<limit velocity="1"/><calibration rising="0"/><joint_properties damping="0"/>', **options)
