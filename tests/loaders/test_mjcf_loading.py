"""MJCF files. Oracles: the forces that MuJoCo computes from the same text, and the Panda's own URDF."""

import math

import mujoco
import numpy as np
import pytest
import trimesh
from loader_tools import PANDA, assert_sound, joints_by_name, link_named, mass_matrix, names, package_files, total_mass
from numpy.testing import assert_allclose

from genesis_sensors.errors import FileFormatError, GenesisWarning, MissingFileError, UnsupportedError
from genesis_sensors.loaders import load
from genesis_sensors.loaders.files import find_file
from genesis_sensors.model.shapes import GeomType
from genesis_sensors.morphs import MJCF, URDF


def arm(extra="", first="", second="", geom=""):
    return f"""<mujoco model="Arm"><compiler angle="radian"/>{extra}<worldbody><site name="origin"/>
      <body name="upper" pos="0 0 1"><joint name="a" {first}/><geom name="g" size="0.1" {geom}/>
        <body name="lower" pos="0.3 0 0"><joint name="b" {second}/><geom name="h" size="0.1"/><site name="tip"/></body>
      </body></worldbody></mujoco>"""


def tendon(attributes=""):
    joints = '<joint joint="a" coef="2"/><joint joint="b" coef="-1"/>'
    return f'<tendon><fixed name="t" {attributes}>{joints}</fixed></tendon>'


def mujoco_at(text, qpos, qvel=0, ctrl=0):
    compiled = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(compiled)
    data.qpos[:], data.qvel[:], data.ctrl[:] = qpos, qvel, ctrl
    mujoco.mj_forward(compiled, data)
    return data


def length(coupling, joints, qpos):
    return sum(np.polyval([*terms[::-1], 0], qpos[name] - joints[name].reference) for name, terms in coupling.terms)


@pytest.mark.filterwarnings("ignore:.*panda.urdf. these parts")
def test_the_panda_is_the_published_one():
    model = load(MJCF(file=PANDA))
    joints = list(joints_by_name(model).values())
    assert names(model) == [*(f"link{index}" for index in range(8)), "hand", "left_finger", "right_finger"]
    assert [joint.kp for joint in joints] == [4500, 4500, 3500, 3500, 2000, 2000, 2000, 100, 100]
    assert [joint.force_range[1] for joint in joints] == [87] * 4 + [12] * 3 + [100] * 2
    assert {(joint.armature, joint.damping, joint.kp / joint.kv) for joint in joints} == {(0.1, 1, 10)}
    assert len(model.couplings) == 1 and model.excludes == [(0, 1), (5, 8)]
    (file,) = (file for file in package_files("example-robot-data", ".urdf") if file.stem == "panda")
    source = load(URDF(file=file, fixed=True))
    assert_allclose(mass_matrix(model), mass_matrix(source), atol=1e-6)
    assert [joint.limit for joint in joints] == [joint.limit for joint in joints_by_name(source).values()]
    assert total_mass(model) == pytest.approx(total_mass(source))
    pad = link_named(model, "left_finger").geoms[-1]
    assert pad.shape.type == GeomType.BOX and pad.pose.pos[1] == pad.shape.half_size[1]


def test_the_held_panda_carries_the_known_torques_and_does_not_touch_itself():
    data = mujoco_at(find_file(PANDA).read_text(), (0, -0.3, 0, -2, 0, 1.7, 0.785, 0.02, 0.02))
    assert_allclose(data.qfrc_bias[:7], (0, -19.86, -0.27, 22.57, 0.63, 2.28, 0), atol=0.006)
    assert data.ncon == 0


@pytest.mark.parametrize("armature", [0.0002, 0])
def test_a_default_never_overrides_the_file(armature):
    given = f'<joint armature="{armature}"/><geom friction="1" density="1000"/>'
    classes = f'<default class="main"><default class="c">{given}</default></default>'
    model = load(MJCF(file=arm(classes, first='class="c"', geom='class="c"'), default_armature=0.1), density=500)
    upper, lower = model.links
    assert (upper.joints[0].armature, lower.joints[0].armature) == (armature, 0.1)
    assert upper.geoms[0].material.friction == 1 and lower.geoms[0].material is None
    assert_allclose([upper.inertial.mass, lower.inertial.mass], np.array([1000, 500]) * 4 / 3 * math.pi * 0.1**3)


@pytest.mark.parametrize(
    "actuators",
    [
        '<position joint="a" kp="30" kv="2" gear="3" forcerange="-40 50"/>',
        '<velocity joint="a" kv="4" forcerange="-5 5"/><position joint="a" kp="7" forcerange="-9 9"/>',
        '<motor joint="a" gear="-20" ctrlrange="-1 2"/>',
        '<general joint="a" gainprm="5" biastype="affine" biasprm="0 -8 -1" forcerange="-3 3"/>',
    ],
)
def test_actuators_give_mujocos_gains_and_force_range(actuators):
    text = arm(f"<actuator>{actuators}</actuator>")
    joint = load(MJCF(file=text)).links[0].joints[0]
    assert mujoco_at(text, 0.1, 0.2).qfrc_actuator[0] == pytest.approx(-joint.kp * 0.1 - joint.kv * 0.2)
    assert sorted(mujoco_at(text, 0, 0, ctrl).qfrc_actuator[0] for ctrl in (-1e6, 1e6)) == list(joint.force_range)


def test_springs_and_tendons_give_mujocos_passive_force():
    text = arm(tendon('stiffness="5" springlength="0.3" range="-1 2"'), 'ref="0.4" springref="0.1" stiffness="7"')
    model, qpos = load(MJCF(file=text)), {"a": 0.9, "b": -0.2}
    joints, (coupling,) = joints_by_name(model), model.couplings
    data, now = mujoco_at(text, list(qpos.values())), length(coupling, joints, qpos)
    force = -coupling.stiffness * (now - coupling.spring_rest)
    own = -joints["a"].stiffness * (qpos["a"] - joints["a"].spring_rest)
    assert_allclose(data.qfrc_passive, (2 * force + own, -force))
    assert_allclose(np.array(coupling.limit) - now, np.array([-1, 2]) - data.ten_length, atol=1e-12)


def test_a_joint_equality_has_mujocos_residual():
    equality = '<equality><joint joint1="a" joint2="b" polycoef="0.1 2 3 4 5"/></equality>'
    text, qpos = arm(equality, 'ref="0.4"', 'ref="-0.3"'), {"a": 0.9, "b": 0.2}
    model = load(MJCF(file=text))
    (coupling,) = model.couplings
    residual = length(coupling, joints_by_name(model), qpos) - coupling.limit[0]
    assert residual == pytest.approx(mujoco_at(text, list(qpos.values())).efc_pos[0])


def test_world_geoms_make_a_last_fixed_link():
    text = """<mujoco><worldbody><geom type="plane" size="1 1 1"/>
      <body pos="0 0 1" gravcomp="0.5"><freejoint/><geom size="0.1" contype="2" rgba="1 0 0 1"/>
        <geom size="0.2" contype="0" conaffinity="0"/></body></worldbody></mujoco>"""
    model = load(MJCF(file=text, pos=(1, 0, 0), scale=2))
    body, world = model.links
    assert (world.name, world.parent, world.joints) == ("world", -1, [])
    assert (body.joints[0].name, body.joints[0].armature, body.gravity_compensation) == ("root_joint", 0, 0.5)
    assert [geom.contype for geom in body.geoms] == [2]
    assert [visual.color for visual in body.visuals] == [(1, 0, 0, 1), None]
    assert_allclose(body.pose.pos, (1, 0, 2))
    assert len(load(MJCF(file=text, exclude_ground_plane=True)).links) == 1
    recomputed = load(MJCF(file=text, recompute_inertia=True))
    assert total_mass(recomputed) == pytest.approx(1000 * 4 / 3 * math.pi * 0.1**3)


def test_a_height_field_is_where_mujocos_rays_find_it():
    field = '<hfield name="f" nrow="2" ncol="3" size="2 1 0.5 0.1" elevation="0 0.2 1 0.4 0.9 0.6"/>'
    text = f'<mujoco><asset>{field}</asset><worldbody><geom type="hfield" hfield="f"/></worldbody></mujoco>'
    (geom,) = load(MJCF(file=text)).links[0].geoms
    data = mujoco_at(text, [])
    for i, j in np.ndindex(3, 2):
        x, y, z = geom.pose.apply([i * geom.shape.cell, j * geom.shape.cell, geom.shape.heights[i, j]])
        drop = mujoco.mj_rayHfield(data.model, data, 0, [0.9999 * x, 0.9999 * y, 2], [0, 0, -1])
        assert 2 - drop == pytest.approx(z, abs=1e-3)


def test_includes_and_meshes_are_found_beside_the_file(tmp_path):
    (tmp_path / "meshes").mkdir()
    trimesh.creation.box((0.1, 0.2, 0.3)).apply_translation((1, 0, 0)).export(tmp_path / "meshes/part.stl")
    (tmp_path / "body.xml").write_text(
        """<mujoco><compiler meshdir="meshes"/><asset><mesh file="part.stl"/><mesh file="skin.obj"/>
        <texture name="t" type="2d" file="none.png"/><material name="m" texture="t"/></asset><worldbody><body><joint/>
        <geom type="mesh" mesh="part" material="m"/><geom type="mesh" mesh="skin" contype="0" conaffinity="0"/>
        </body></worldbody></mujoco>"""
    )
    (tmp_path / "main.xml").write_text('<mujoco><include file="body.xml"/></mujoco>')
    with pytest.warns(GenesisWarning, match="visual meshes are missing.*skin.obj"):
        model = load(MJCF(file=tmp_path / "main.xml"))
    (geom,) = model.links[0].geoms
    assert_allclose(geom.pose.apply(geom.shape.vertices).max(axis=0), (1.05, 0.1, 0.15), atol=1e-6)
    assert_sound(model)
    (tmp_path / "meshes/part.stl").rename(tmp_path / "elsewhere.stl")
    with pytest.raises(MissingFileError, match="collision mesh .*part.stl' was not found in .*meshes"):
        load(MJCF(file=tmp_path / "main.xml"))
    (tmp_path / "body.xml").write_text('<mujoco><include file="main.xml"/></mujoco>')
    with pytest.raises(FileFormatError, match="includes itself"):
        load(MJCF(file=tmp_path / "main.xml"))


def test_a_missing_include_lists_every_path_that_was_tried(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "main.xml").write_text('<mujoco><include file="parts/arm.xml"/></mujoco>')
    (tmp_path / "parts/arm.xml").write_text('<mujoco><include file="hand.xml"/></mujoco>')
    with pytest.raises(MissingFileError, match=r"Tried: .*hand.xml, .*parts.hand.xml"):
        load(MJCF(file=tmp_path / "main.xml"))


def test_what_is_left_out_warns_once():
    soft = '<default><geom solref=".01 1" margin=".01"/><joint range="0 1" solimplimit=".5 .6 .1"/></default>'
    with pytest.warns(GenesisWarning, match="solref and margin of geoms, solimp of joint limits") as caught:
        load(MJCF(file=arm(soft + '<option solver="CG" timestep="0.1"/>')))
    assert len(caught) == 1
    with pytest.warns(GenesisWarning, match="left out: margin of geoms.$"):
        load(MJCF(file=arm(soft), soft_constraints=True))
    with pytest.warns(GenesisWarning, match=r"SimOptions\(gravity=\(0.0, 0.0, -1.6\)"):
        load(MJCF(file=arm('<option gravity="0 0 -1.6"/>')))
    with pytest.warns(GenesisWarning, match="anisotropic"):
        load(MJCF(file=arm('<contact><pair geom1="g" geom2="h" friction="1 .1"/></contact>')))
    servo = '<actuator><position joint="a" kp="1e5"/></actuator>'
    locked = arm(tendon("") + servo + '<equality><tendon name="e" tendon1="t"/></equality>')
    with pytest.warns(GenesisWarning, match="left out .the softness of 'e', which their servos overpower"):
        load(MJCF(file=locked, soft_constraints=False))
    with pytest.warns(GenesisWarning, match="actuatorfrcrange bounds each of 's' alone"):
        load(
            MJCF(
                file=arm(tendon("") + '<actuator><position name="s" tendon="t"/></actuator>', 'actuatorfrcrange="-1 1"')
            )
        )


@pytest.mark.parametrize("folder", [".", "parts"])
def test_an_attached_model_takes_the_same_defaults_as_one_written_inline(tmp_path, folder):
    body = '<body name="b"><joint/><geom size=".05"/></body>'
    (tmp_path / folder).mkdir(exist_ok=True)
    (tmp_path / folder / "part.xml").write_text(f"<mujoco><worldbody>{body}</worldbody></mujoco>")
    (tmp_path / "main.xml").write_text(
        f'<mujoco><asset><model name="p" file="{folder}/part.xml"/></asset>'
        f'<worldbody>{body}<frame><attach model="p" body="b" prefix="p/"/></frame></worldbody></mujoco>'
    )
    own, attached = load(MJCF(file=tmp_path / "main.xml", default_armature=0.2), density=100).links
    assert attached.inertial.mass == own.inertial.mass == pytest.approx(100 * 4 / 3 * math.pi * 0.05**3)
    assert (attached.joints[0].armature, attached.geoms[0].material) == (0.2, None)


@pytest.mark.parametrize(
    ("inertial", "lacks_mass"), [("", True), ('<inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>', False)]
)
def test_a_missing_visual_mesh_that_had_mass_says_so(inertial, lacks_mass):
    geoms = '<geom size=".1"/><geom type="mesh" mesh="shell" contype="0" conaffinity="0"/>'
    text = (
        f'<mujoco><asset><mesh file="shell.stl"/></asset><worldbody><body>{inertial}{geoms}</body></worldbody></mujoco>'
    )
    with pytest.warns(GenesisWarning, match="shell.stl") as caught:
        load(MJCF(file=text))
    assert ("lack the mass" in str(caught[0].message)) == lacks_mass


def test_an_actuators_rotor_takes_the_place_of_the_default_armature():
    model = load(
        MJCF(file=arm('<actuator><motor joint="a" gear="2" armature=".01"/></actuator>'), default_armature=0.1)
    )
    assert [link.joints[0].armature for link in model.links] == [0.04, 0.1]


SPATIAL = '<tendon><spatial name="t" {}><site site="origin"/><site site="tip"/></spatial></tendon>'


def test_a_spatial_tendon_that_is_only_drawn_is_passed_over():
    assert load(MJCF(file=arm(SPATIAL.format("")))).couplings == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (arm(first='type="free" stiffness="1"'), "joint 'a' has a free-joint spring"),
        (arm(second='damping="1 2"'), "joint 'b' has nonlinear damping"),
        (arm(tendon('armature="1"')), "tendon 't' has tendon armature"),
        (arm(tendon('stiffness="1" springlength="0 1"')), "dead band"),
        (arm(SPATIAL.format('range="0 1"')), "spatial tendon"),
        (arm(SPATIAL.format("") + '<actuator><motor tendon="t"/></actuator>'), "spatial tendon"),
        (arm(SPATIAL.format("") + '<equality><tendon tendon1="t"/></equality>'), "spatial tendon"),
        (arm('<actuator><muscle joint="a" lengthrange="0 1"/></actuator>'), "type 'muscle'"),
        (arm('<actuator><motor site="tip"/></actuator>'), "transmission of the type 'site'"),
        (arm('<actuator><position joint="a"/></actuator>', 'type="ball"'), "position feedback"),
        (arm('<actuator><motor joint="a" nsample="2" delay=".01"/></actuator>'), "actuator delay"),
        (arm('<option viscosity="0.1"/>'), "fluid forces"),
        (arm('<contact><pair geom1="g" geom2="h" adhesion="1"/></contact>'), "adhesion"),
        (arm('<worldbody><flexcomp name="f"/></worldbody>'), "<flexcomp> makes a deformable body"),
    ],
)
def test_physics_that_is_not_simulated_is_refused_by_name(text, message):
    with pytest.raises(UnsupportedError, match=message):
        load(MJCF(file=text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (arm(second='kind="hinge"'), "unrecognized attribute: 'kind'.*line 3"),
        (arm(first='axis="nan 0 1"'), "NaN"),
        (arm(first='damping="-1"'), "the damping of link 'upper'"),
        (arm('<worldbody><replicate count="2000"><replicate count="2000"/></replicate></worldbody>'), "the limit"),
        ("<robot/>", "use morphs.URDF"),
        ("<mujoco/>", "no bodies"),
    ],
)
def test_mistakes_are_explained_and_leave_no_log_file(tmp_path, monkeypatch, text, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileFormatError, match=message):
        load(MJCF(file=text))
    assert not list(tmp_path.iterdir())
