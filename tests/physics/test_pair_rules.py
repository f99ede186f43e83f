"""Which pairs collide, and with what friction. Oracles: MuJoCo's contacts, and how fast a sliding slab slows."""

import mujoco
import pytest
from scenes import G, add_cube, add_mjcf, close, new_scene, run

import genesis_sensors as gs
from genesis_sensors.materials import ContactMaterial

SLAB = "<body pos='0 0 .0199'><freejoint/><geom name='slab' type='box' size='.2 .2 .02' {}/></body>"


def sliding_friction(scene, slab):
    slab.set_dofs_velocity(5.0, 0)
    speeds = run(scene, 20, slab.get_vel)[..., 0]
    return (speeds[9] - speeds[19]) / (0.1 * G)


@pytest.mark.parametrize(
    ("floor", "slab", "rest"),
    [
        ("", "friction='.2'", ""),
        ("friction='.1'", "friction='.2'", ""),
        ("", "friction='.2' priority='1'", ""),
        ("friction='.3' priority='2'", "friction='.8' priority='1'", ""),
        ("friction='.3'", "friction='.8' priority='-1'", ""),
        ("friction='.2'", "", "<option fricmix='min'/>"),
        ("friction='.2'", "friction='.8'", "<option fricmix='geometric'/>"),
        ("condim='1'", "condim='1'", "<worldbody><geom size='.1' pos='0 9 9'/></worldbody>"),
        ("friction='.3'", "condim='1' friction='.6'", ""),
        ("", "condim='1' priority='1'", ""),
        ("", "contype='0' conaffinity='0'", "<contact><pair geom1='floor' geom2='slab' friction='.4 .4'/></contact>"),
        ("", "", "<contact><pair geom1='floor' geom2='slab' condim='1'/></contact>"),
        ("", "", "<option o_friction='.3 .3 0 0 0'><flag override='enable'/></option>"),
    ],
)
def test_a_slab_slides_on_its_files_floor_with_mujocos_friction(floor, slab, rest):
    bodies = f"<geom name='floor' type='plane' size='1 1 1' {floor}/>{SLAB.format(slab)}"
    model = mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{bodies}</worldbody>{rest}</mujoco>")
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    scene = new_scene(ground=False)
    entity = add_mjcf(scene, bodies, rest)
    scene.build()
    close(sliding_friction(scene, entity), data.contact.friction[0, 0] * (data.contact.dim[0] > 1), atol=2e-3)


def test_the_side_with_the_lower_condim_still_gives_its_torsional_friction():
    ball = "<body pos='0 0 .05'><freejoint/><geom size='.05' condim='4' friction='1 .001'/></body>"
    scene = new_scene(ground=False)
    entity = add_mjcf(scene, f"<geom type='plane' size='1 1 1' friction='1 .002'/>{ball}")
    scene.build()
    entity.set_dofs_velocity(10.0, 5)
    close(run(scene, 20, entity.get_ang)[-1, 2], 10 - 0.2 * 0.002 * G / (0.4 * 0.05**2), rtol=0.01)


def test_a_frictionless_robot_grips_bare_ground():
    scene = new_scene()
    slab = add_mjcf(scene, SLAB.format("condim='1' friction='.8'"))
    scene.build()
    close(sliding_friction(scene, slab), 0.8, atol=2e-3)


def test_with_priority_a_randomised_friction_holds_on_any_ground():
    scene = new_scene(ground=False)
    scene.add_entity(gs.morphs.Plane(), gs.materials.Rigid(friction=2.0))
    cube = add_cube(scene, contact=ContactMaterial(friction=0.5, priority=1))
    scene.build(n_envs=2)
    cube.set_friction([0.1, 0.4])
    cube.set_friction_ratio([[1.0], [1.5]])
    close(sliding_friction(scene, cube), (0.1, 0.6), atol=2e-3)


def test_a_pairs_material_is_its_alone_and_overrules_masks():
    scene = new_scene()
    ground, plain = scene.entities[0], add_cube(scene, (0, 1, 0.05), friction=0.6)
    masked = scene.add_entity(gs.morphs.Box(size=(0.1,) * 3, pos=(0, 0, 0.05), contype=0, conaffinity=0))
    scene.set_pair_material(masked.base_link, ground.base_link, ContactMaterial(friction=0.2))
    scene.build(n_envs=2)
    masked.set_friction_ratio([[1.0], [2.0]])
    close(sliding_friction(scene, masked), (0.2, 0.4), atol=2e-3)
    close(sliding_friction(scene, plain), 0.6, atol=2e-3)


def test_an_excluded_pair_passes_through_and_the_rest_collide():
    scene = new_scene()
    lower, upper = add_cube(scene), add_cube(scene, (0, 0, 0.15))
    scene.exclude_pair(upper.base_link, lower.base_link)
    with pytest.raises(gs.GenesisException, match="two links"):
        scene.exclude_pair(lower.base_link, lower.base_link)
    scene.build()
    close(run(scene, 60, upper.get_pos)[-1], lower.get_pos(), atol=1e-4)


@pytest.mark.parametrize(
    ("parent", "rest", "touches"),
    [
        ("", "", True),
        ("mocap='true'", "", False),
        ("mocap='true'", "<option><flag filterparent='disable'/></option>", True),
    ],
)
def test_a_child_touches_its_fixed_parent_unless_that_is_a_mocap_body(parent, rest, touches):
    child = "<body pos='0 0 .16'><joint type='slide'/><geom size='.05'/></body>"
    scene = new_scene(ground=False)
    entity = add_mjcf(scene, f"<body {parent}><geom type='box' size='.1 .1 .1'/>{child}</body>", rest)
    scene.build()
    assert (run(scene, 20, entity.get_qpos)[-1] > -0.011) == touches


def test_soft_contacts_limits_and_equalities_yield_as_far_as_in_mujoco():
    def hung(name, x, joint):
        return f"<body name='{name}' pos='{x} 0 1'>{joint}<geom size='.05' pos='.1 0 0' mass='{1 + x}'/></body>"

    bodies = "<geom type='plane' size='1 1 1'/><body pos='0 1 .05'><freejoint/><geom size='.05'/></body>"
    bodies += "".join(
        hung(name, x, f"<joint name='{name}' axis='0 1 0' {limit}/>")
        for x, (name, limit) in enumerate([("a", "range='-1 0'"), ("b", ""), ("c", "")])
    )
    bodies += hung("d", 3, "<freejoint/>")
    rest = """<default><geom solref='.2 1'/><joint solreflimit='.05 1'/><equality solref='-50 -10'/></default>
        <tendon><fixed name='t' range='-1 .1' solreflimit='.1 1'><joint joint='c' coef='2'/></fixed></tendon>
        <equality><joint joint1='b'/><weld body1='d' solref='.1 1'/></equality>"""
    model = mujoco.MjModel.from_xml_string(
        f"<mujoco><compiler angle='radian'/><worldbody>{bodies}</worldbody>{rest}</mujoco>"
    )
    mujoco.mj_step(model, data := mujoco.MjData(model), 3000)
    scene = new_scene(ground=False)
    entity = add_mjcf(scene, bodies, rest, soft_constraints=True)
    scene.build()
    assert abs(data.qpos - model.qpos0)[[2, 7, 8, 9, 12]].min() > 2e-3
    close(run(scene, 600, entity.get_qpos)[-1] - model.qpos0, data.qpos - model.qpos0, rtol=0.02, atol=1e-4)


def test_a_soft_loop_on_a_body_whose_centre_cannot_move_holds_it():
    scene, wheel = new_scene(ground=False), "<body name='w'><joint/><geom size='.1'/></body>"
    entity = add_mjcf(scene, wheel, "<equality><connect body1='w' anchor='.1 0 0'/></equality>", soft_constraints=True)
    scene.build()
    entity.control_dofs_force(1.0)
    close(run(scene, 20, entity.get_qpos), 0, atol=1e-3)


def test_a_tendon_that_would_lock_a_servo_yields_by_default_and_says_so():
    finger = "<body><joint name='j' damping='.1'/><geom size='.02' pos='0 0 -.02'/></body>"
    rest = "<tendon><fixed name='t'><joint joint='j' coef='1'/></fixed></tendon>"
    rest += "<equality><tendon tendon1='t'/></equality><actuator><position joint='j' kp='20'/></actuator>"
    model = mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{finger}</worldbody>{rest}</mujoco>")
    data, scene = mujoco.MjData(model), new_scene(ground=False)
    data.ctrl = 0.5
    mujoco.mj_step(model, data, 1000)
    with pytest.warns(gs.GenesisWarning, match="so the tendons yield"):
        entity = add_mjcf(scene, finger, rest)
    scene.build()
    entity.control_actuators(0.5)
    assert data.qpos[0] > 0.4
    close(run(scene, 200, entity.get_qpos)[-1], data.qpos, rtol=0.01)


def test_a_files_pair_gives_way_to_a_material_but_not_to_set_friction():
    bodies = "<geom name='floor' type='plane' size='1 1 1' friction='.1'/>" + SLAB.format("contype='0' conaffinity='0'")
    scene = new_scene(ground=False)
    slab = add_mjcf(scene, bodies, "<contact><pair geom1='floor' geom2='slab' friction='.2 .2'/></contact>")
    scene.build()
    with pytest.warns(gs.GenesisWarning, match="does not change the friction of a file's <pair>"):
        slab.set_friction(0.5, links_idx_local=0)
    with pytest.warns(gs.GenesisWarning, match="<pair>"):
        slab.geoms[0].set_friction(0.5)
    close(sliding_friction(scene, slab), 0.2, atol=2e-3)
    slab.set_link_material(slab.links[0].name, ContactMaterial(friction=0.7))
    close(sliding_friction(scene, slab), 0.7, atol=2e-3)
    slab.set_friction(0.5, links_idx_local=0)
    close(sliding_friction(scene, slab), 0.5, atol=2e-3)


def test_a_pairs_torsional_friction_is_scaled_with_its_file():
    bodies = "<geom name='a' type='plane' size='1 1 1'/>"
    bodies += "<body pos='0 0 .05'><freejoint/><geom name='b' size='.05'/></body>"
    scene = new_scene(ground=False)
    ball = add_mjcf(
        scene, bodies, "<contact><pair geom1='a' geom2='b' condim='4' friction='1 1 .002'/></contact>", scale=2
    )
    scene.build()
    ball.set_dofs_velocity(10.0, 5)
    close(10 - run(scene, 20, ball.get_ang)[-1, 2], 0.2 * 0.004 * G / (0.4 * 0.1**2), rtol=0.02)
