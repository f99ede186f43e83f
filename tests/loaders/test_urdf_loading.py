"""URDF files. Oracles: MuJoCo's own URDF reader, the published figures, and mechanics."""

import math
import subprocess
import sys

import mujoco
import numpy as np
import pytest
from loader_tools import (
    GO2,
    assert_sound,
    joint,
    joints_by_name,
    link,
    link_named,
    mass_matrix,
    mujoco_mass_matrix,
    names,
    robot,
    total_mass,
    world_poses,
)
from numpy.testing import assert_allclose

from genesis_sensors.errors import ArgumentError, FileFormatError, GenesisWarning, UnsupportedError
from genesis_sensors.loaders import load
from genesis_sensors.loaders.files import MAX_LINKS, MAX_XML_BYTES, find_file
from genesis_sensors.model.records import JointType
from genesis_sensors.model.shapes import GeomType
from genesis_sensors.morphs import URDF

LEGS = ("FL", "FR", "RL", "RR")
CUBE = '<box size="0.1 0.1 0.1"/>'


def load_text(*elements, **options):
    return load(URDF(file=robot(*elements), **options))


def hinged(extra, kind="revolute", **options):
    model = load_text(link("a", 1), link("b", 1), joint("j", kind, "a", "b", extra), **options)
    return model.links[1].joints[0]


def test_go2_has_the_published_figures():
    model = load(URDF(file=GO2))
    joints = joints_by_name(model)
    assert names(model) == ["base", *(f"{leg}_{part}" for leg in LEGS for part in ("hip", "thigh", "calf"))]
    assert list(joints) == ["root_joint", *(f"{name}_joint" for name in names(model)[1:])]
    assert total_mass(model) == pytest.approx(15.019)
    assert sum(len(each.geoms) for each in model.links) == 27
    calf = joints["RR_calf_joint"]
    assert (calf.armature, calf.kp, calf.kv) == (0.1, 100, 10)
    assert (calf.limit, calf.force_range) == ((-2.7227, -0.83776), (-35.55, 35.55))
    assert model.merged["Head_lower"] == "base"
    assert [geom.owner for geom in link_named(model, "FL_calf").geoms] == [None, None, None, "FL_foot"]


@pytest.mark.parametrize("options", [{}, {"merge_fixed_links": False}, {"links_to_keep": ["RR_foot", "Head_lower"]}])
def test_go2_moves_as_in_mujoco_whether_merged_or_kept(options):
    spec = mujoco.MjSpec.from_file(str(find_file(GO2)))
    spec.body("base").add_freejoint()
    model = load(URDF(file=GO2, default_armature=None, **options))
    assert_allclose(mass_matrix(model), mujoco_mass_matrix(spec.compile()), atol=1e-7)
    assert_sound(model)


def test_kept_feet_follow_their_calves():
    model = load(URDF(file=GO2, links_to_keep=[f"{leg}_foot" for leg in reversed(LEGS)], pos=(0, 0, 1)))
    assert names(model)[4::4] == [f"{leg}_foot" for leg in LEGS]
    assert_allclose(world_poses(model)[4].pos, (0.1934, 0.142, 1 - 0.426))
    with pytest.raises(ArgumentError, match="no link 'FL_toe'.*FL_foot"):
        load(URDF(file=GO2, links_to_keep=["FL_toe"]))


def test_go2_loads_without_the_slow_imports():
    script = (
        "import sys; from genesis_sensors import loaders, morphs; known = set(sys.modules);"
        f"loaders.load(morphs.URDF(file={GO2!r}));"
        "print({'trimesh', 'mujoco', 'pxr'} & set(sys.modules), 'scipy' in set(sys.modules) - known)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set() False"


def test_the_bundled_ground_is_a_fixed_plane():
    (ground,) = load(URDF(file="urdf/plane/plane.urdf")).links
    assert [geom.shape.type for geom in ground.geoms] == [GeomType.PLANE] and not ground.joints


def test_mimic_fingers_at_scale_2_keep_their_ratio_and_double_their_travel():
    travel = '<limit lower="0" upper="0.04"/>'
    model = load_text(
        link("palm", 1, shape=CUBE),
        *(link(name, 1) for name in "abc"),
        joint("ja", "prismatic", "palm", "a", travel + '<origin xyz="0 0 0.1"/>'),
        joint("jb", "prismatic", "palm", "b", travel + '<mimic joint="ja" multiplier="-1.5" offset="0.01"/>'),
        joint("jc", "continuous", "palm", "c", '<mimic joint="ja" multiplier="10" offset="0.3"/>'),
        scale=2,
    )
    slide, hinge = model.couplings
    assert slide.terms == [("jb", (1, 0, 0, 0)), ("ja", (1.5, 0, 0, 0))] and slide.limit == (0.02, 0.02)
    assert hinge.terms[1] == ("ja", (-5, 0, 0, 0)) and hinge.limit == (0.3, 0.3)
    assert joints_by_name(model)["ja"].limit == (0, 0.08)
    palm = model.links[0]
    assert_allclose([palm.inertial.mass, palm.inertial.inertia[0, 0], palm.geoms[0].shape.half_size[0]], [8, 0.32, 0.1])
    assert_allclose(model.links[1].pose.pos, (0, 0, 0.2))


def test_joint_details():
    read = hinged('<axis xyz="0 0 -2"/><dynamics damping="0.3" friction="0.2"/><limit effort="0" upper="1e16"/>')
    assert_allclose(read.axis, (0, 0, -1))
    assert (read.damping, read.frictionloss, read.limit) == (0.3, 0.2, (0, math.inf))
    assert read.force_range == (-math.inf, math.inf)
    assert hinged('<limit lower="-1" upper="1"/>', "continuous").limit == (-math.inf, math.inf)
    assert hinged("", default_armature=0.02).armature == 0.02
    assert hinged("", "spherical").type == JointType.SPHERICAL
    with pytest.warns(GenesisWarning, match="line 4: joint 'j' has the empty range"):
        assert hinged('<limit lower="0" upper="0"/>').limit == (-math.inf, math.inf)
    with pytest.warns(GenesisWarning, match="no joints named 'gone'"):
        hinged('<mimic joint="gone"/>')


def test_a_planar_joint_slides_across_its_axis_and_turns_about_it():
    model = load_text(link("a"), link("b", 2), joint("j", "planar", "a", "b", '<axis xyz="0 1 0"/>'), fixed=True)
    assert_allclose(mass_matrix(model), np.diag([2, 2, 0.01]), atol=1e-12)
    assert_allclose([own.axis[1] for own in model.links[1].joints], (0, 0, 1), atol=1e-12)


def test_a_world_link_holds_the_robot():
    elements = link("world"), link("base", 1), joint("j", "fixed", "world", "base", '<origin xyz="0 0 1"/>')
    (base,) = load_text(*elements, pos=(1, 0, 0)).links
    assert base.name == "base" and not base.joints
    assert_allclose(base.pose.pos, (1, 0, 1))
    with pytest.warns(GenesisWarning, match="stays fixed"):
        load_text(*elements, fixed=False)
    (base,) = load_text(link("world"), link("base", 1), joint("j", "floating", "world", "base")).links
    assert base.joints[0].type == JointType.FREE


def test_masses_come_from_the_file_and_else_from_the_shapes():
    text = robot(link("a", 20, shape=CUBE), link("b", shape=CUBE), link("frame"))
    text = text.replace("</robot>", joint("j", "revolute", "a", "b") + joint("k", "fixed", "b", "frame") + "</robot>")

    def masses(density=None, **options):
        return [each.inertial.mass for each in load(URDF(file=text, merge_fixed_links=False, **options), density).links]

    assert_allclose(
        [masses(), masses(500), masses(recompute_inertia=True)], [(20, 1.5, 0), (20, 0.5, 0), (1.5, 1.5, 0)]
    )
    with pytest.warns(GenesisWarning, match="'b' have no <inertial>.*add 1.5 kg to the file's 2 kg"):
        load(URDF(file=text.replace('"20"', '"2"')))


def test_a_chain_of_massless_sliders_stays_massless():
    axes = ("1 0 0", "0 1 0", "0 0 1")
    slides = [joint(f"j{i}", "prismatic", "abcd"[i], "abcd"[i + 1], f'<axis xyz="{axes[i]}"/>') for i in range(3)]
    model = load_text(link("a"), link("b"), link("c"), link("d", 1), *slides, fixed=True, default_armature=None)
    assert total_mass(model) == 1
    assert_allclose(mass_matrix(model), np.eye(3))


@pytest.mark.parametrize(
    ("elements", "culprit"),
    [
        ([link("a", 1), link("b"), joint("j", "revolute", "a", "b")], "b"),
        ([link("a"), link("b", 1), joint("j", "revolute", "a", "b")], "a"),
        ([link("a", 1), link("b", 1, (0, 0, 0), com="1 0 0"), joint("j", "revolute", "a", "b")], "b"),
        (
            [
                link("a", 1),
                link("b"),
                link("c", 1),
                joint("j", "prismatic", "a", "b"),
                joint("k", "prismatic", "b", "c"),
            ],
            "b",
        ),
    ],
    ids=["leaf", "free root", "point mass on the axis", "parallel slides"],
)
def test_a_joint_with_nothing_to_move_is_given_a_little(elements, culprit):
    with pytest.warns(GenesisWarning, match=f"'{culprit}' can move but had no mass"):
        model = load_text(*elements, default_armature=0)
    assert np.linalg.eigvalsh(mass_matrix(model))[0] > 1e-7
    assert total_mass(model) % 1 == pytest.approx(0.001)
    assert total_mass(load_text(*elements, default_armature=0.1)) % 1 == 0  # armature is enough


@pytest.mark.parametrize("moments", [(1, 1, 3), (-1, 2, 2), (0, 0, 0), (0, 0, 1)])
def test_impossible_inertia_is_repaired(moments):
    with pytest.warns(GenesisWarning, match="the inertia of 'foot' is zero or impossible"):
        model = load_text(link("foot", 2, moments, CUBE))
    smallest, middle, largest = np.linalg.eigvalsh(model.links[0].inertial.inertia)
    assert smallest > 0 and smallest + middle >= largest and total_mass(model) == 2


def test_capsules_colours_and_simulator_tags():
    visual = '<visual><geometry><sphere radius="1"/></geometry><material name="red"/></visual>'
    model = load_text(
        '<material name="red"><color rgba="1 0 0 1"/></material>',
        link("a", 1, shape='<capsule radius="0.1" length="0.4"/>', extra=visual),
        "<gazebo><sensor:camera/></gazebo><transmission><joint/></transmission><!-- a -- b -->",
    )
    (geom,), (drawn,) = model.links[0].geoms, model.links[0].visuals
    assert geom.shape.type == GeomType.CAPSULE and drawn.color == (1, 0, 0, 1)
    assert_allclose(geom.shape.half_size, (0.1, 0.1, 0.3))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("head", ["", '\n<?xml version="1.0" encoding="UTF-8"?>\n'])
def test_files_saved_on_windows(tmp_path, encoding, head):
    file = tmp_path / "épaule.URDF"
    file.write_bytes((head + robot(link("épaule", 1))).replace("\n", "\r\n").encode(encoding))
    assert names(load(URDF(file=file))) == ["épaule"]


@pytest.mark.parametrize(
    ("elements", "message"),
    [
        (['<link name="a">'], "line 3, column 3: broken XML .*<link> of line 2"),
        (['<xacro:include filename="a"/>'], "line 2: <xacro:include> is xacro"),
        ([link("a", "${mass}")], "line 2: .*xacro expression"),
        ([link("a", "1,5")], "line 2: <mass value='1,5'> needs a number"),
        ([link("a", "nan")], "needs a number"),
        ([link("a", -1)], "must not be negative"),
        ([link("a", 1, com="0 0")], "needs 3 numbers"),
        ([link("a", shape="<cone/>")], "holds <cone>; give one of: box"),
        ([link("a"), link("a")], "line 3: the link name 'a' is already used on line 2"),
        ([link("a"), link("b")], "'a' and 'b' both lack a parent"),
        ([link("a"), joint("j", "fixed", "ghost", "a")], "line 3: joint 'j' has the parent 'ghost'"),
        ([link("a"), link("b"), joint("j", "fixed", "a", "b"), joint("k", "fixed", "b", "a")], "form a cycle"),
        ([link("a"), link("b"), joint("j", "screw", "a", "b")], "the type 'screw'; give one of: revolute"),
        ([link("a"), link("b"), joint("j", "revolute", "a", "b", '<axis xyz="0 0 0"/>')], "no direction"),
        ([], "needs a <link>"),
        (["<a>" * 300 + "</a>" * 300], "nested more than 256"),
        ([link(index) for index in range(MAX_LINKS + 1)], f"the limit is {MAX_LINKS}"),
    ],
)
def test_mistakes_give_the_file_the_line_and_the_cause(tmp_path, elements, message):
    file = tmp_path / "bad.urdf"
    file.write_text(robot(*elements))
    with pytest.raises(FileFormatError, match=f"bad.urdf.*{message}"):
        load(URDF(file=file))


def test_a_closed_chain_is_refused():
    with pytest.raises(UnsupportedError, match="joint 'k' gives link 'b' a second parent"):
        load_text(link("a"), link("b"), joint("j", "revolute", "a", "b"), joint("k", "revolute", "a", "b"))


def test_entities_and_huge_files_are_refused(tmp_path):
    with pytest.raises(FileFormatError, match="entities such as 'm' are not expanded"):
        load(URDF(file='<!DOCTYPE robot [<!ENTITY m "1">]>' + robot(link("a", "&m;"))))
    file = tmp_path / "huge.urdf"
    file.write_bytes(b" " * (MAX_XML_BYTES + 1))
    with pytest.raises(FileFormatError, match="the limit is 16 MiB"):
        load(URDF(file=file))


def test_a_chain_deeper_than_pythons_stack_loads():
    chain = [joint(f"j{index}", "fixed", index, index + 1) for index in range(1100)]
    assert total_mass(load_text(*(link(index, 1) for index in range(1101)), *chain)) == 1101
