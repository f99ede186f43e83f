"""MJCF actuators, tendons and ball joints against MuJoCo, and the DC motor against its equation."""

import math
from pathlib import Path

import gymnasium
import mujoco
import numpy as np
import pytest
from scenes import G, add_mjcf, add_pendulum, close, may_not_converge, new_scene, run, sense

import genesis_sensors as gs

ARM = """<body><joint name='a' axis='0 1 0' damping='.1' ref='.2' {}/><geom size='.05' pos='.2 0 0' contype='0'/>
<body pos='.3 0 0'><joint name='b' axis='0 1 0' damping='.1'/>
<geom size='.05' pos='.2 0 0' contype='0'/></body></body>"""
TENDON = "<tendon><fixed name='t' {}><joint joint='a' coef='.5'/><joint joint='b' coef='-2'/></fixed></tendon>"
BALL = "<body><joint name='a' type='ball' damping='.02' {}/><geom type='box' size='.1 .03 .05' pos='.1 .05 0'/></body>"
STIFF = "<default><equality solref='.001' /><tendon solreffriction='.001' solimpfriction='.9999 .9999'/></default>"


def both(bodies, rest, dt=0.0005, for_mujoco=""):
    model = mujoco.MjModel.from_xml_string(
        f"<mujoco><compiler angle='radian'/><option timestep='{dt}' integrator='implicit'/>{for_mujoco}"
        f"<worldbody>{bodies}</worldbody>{rest}</mujoco>"
    )
    scene = new_scene(dt, ground=False)
    entity = add_mjcf(scene, bodies, rest)
    scene.build()
    return model, mujoco.MjData(model), scene, entity


def follow(model, data, scene, entity, steps, atol):
    random = np.random.default_rng(0)
    for _ in range(4):
        if model.nu:
            data.ctrl = random.uniform(-2, 2, model.nu)
            entity.control_actuators(data.ctrl)
        mujoco.mj_step(model, data, steps)
        run(scene, steps)
        close(entity.get_qpos(), data.qpos, atol=atol)


ACTUATORS = {
    "motor": "<motor joint='a' gear='-3' ctrlrange='-.3 .5'/>",
    "servo": "<position joint='a' kp='5' kv='.3' gear='2' ctrlrange='-.5 .5' forcerange='-1 2'/>",
    "two on a joint": "<position joint='a' kp='5' forcerange='-1 1'/><velocity joint='a' kv='.5'/><motor joint='a'/>",
    "tendon servo": "<position tendon='t' kp='3' kv='.2' forcerange='-1 1'/><motor joint='b' gear='.2'/>",
    "pulling tendon": "<velocity tendon='t' kv='.5' forcerange='.1 .5'/>",
    "preloaded servo": "<velocity joint='a' kv='1' forcerange='-.2 .2'/><motor joint='a' ctrlrange='.5 1'/>",
    "narrow activation": "<general joint='a' dyntype='filter' dynprm='.02' actrange='.7 .9' ctrlrange='-.5 .5'/>",
    "tendon motor": "<motor tendon='t' gear='.3'/>",
    "filter": "<general joint='a' dyntype='filter' dynprm='.05' gainprm='2'/>",
    "exact filter": "<position joint='b' kp='2' timeconst='.03'/><general joint='a' dyntype='filter' actearly='true'/>",
    "integrator": "<intvelocity joint='a' kp='10' actrange='-.1 .1'/>",
    "damper": "<damper tendon='t' kv='2' ctrlrange='0 1'/>",
    "affine": "<general joint='a' gaintype='affine' gainprm='1 .3 .02' biastype='affine' biasprm='-.5 .4 .01'/>",
    "cylinder": "<cylinder joint='a' timeconst='.1' area='2' bias='.1 -1 0'/>",
    "rotor": "<motor joint='a' gear='3' armature='.01' damping='.02'/><motor tendon='t' gear='.2' damping='1'/>",
}


@pytest.mark.parametrize("actuators", ACTUATORS.values(), ids=ACTUATORS)
def test_actuators_move_an_arm_and_read_as_in_mujoco(actuators):
    model, data, scene, arm = both(ARM.format(""), TENDON.format("") + f"<actuator>{actuators}</actuator>")
    follow(model, data, scene, arm, 150, atol=0.01)
    data.qpos, data.qvel = arm.get_qpos(), arm.get_dofs_velocity()
    mujoco.mj_forward(model, data)
    close(arm.get_actuators_force(), data.actuator_force, atol=1e-3)
    close(arm.get_dofs_control_force(), data.qfrc_actuator, atol=2e-3)


@pytest.mark.parametrize(
    ("joint", "rest"),
    [
        ("actuatorfrcrange='-.5 1'", "<actuator><position joint='a' kp='5'/><velocity joint='a' kv='1'/></actuator>"),
        ("", "<option><flag clampctrl='disable'/></option><actuator><motor joint='a' ctrlrange='-.1 .1'/></actuator>"),
        ("", "<option actuatorgroupdisable='1'/><actuator><motor joint='a' group='1'/><motor joint='b'/></actuator>"),
        (
            "stiffness='9' frictionloss='1' range='0 .3'",
            "<option><flag spring='disable' constraint='disable'/></option>",
        ),
        ("", "<option><flag damper='disable' actuation='disable'/></option><actuator><motor joint='a'/></actuator>"),
        ("", TENDON.format("frictionloss='.3'")),
        ("", TENDON.format("") + "<equality><tendon tendon1='t'/></equality>"),
        (
            "",
            TENDON.format("")
            + "<tendon><fixed name='u'><joint joint='b' coef='3'/></fixed></tendon>"
            + "<equality><tendon tendon1='t' tendon2='u' polycoef='0 .2 .3 0 0'/></equality>",
        ),
    ],
)
def test_ranges_flags_and_tendons_act_as_in_mujoco(joint, rest):
    follow(*both(ARM.format(joint), rest, for_mujoco=STIFF), 150, atol=0.01)


def test_gravity_compensation_can_count_against_a_joints_range():
    bodies = ARM.format("actuatorgravcomp='true' actuatorfrcrange='-2 2'").replace("<body", "<body gravcomp='1'")
    follow(*both(bodies, "<actuator><motor joint='a'/></actuator>"), 150, atol=0.01)


@pytest.mark.parametrize(
    ("joint", "rest"), [("stiffness='2'", ""), ("", "<actuator><motor joint='a' gear='.3 -.2 .1'/></actuator>")]
)
def test_a_ball_joint_has_its_spring_and_motor(joint, rest):
    follow(*both(BALL.format(joint), rest), 200, atol=0.01)


def test_a_ball_joint_rests_on_its_limit():
    scene = new_scene(ground=False)
    arm = add_mjcf(scene, BALL.format("range='0 .6'"))
    scene.build()
    angles = 2 * np.arccos(run(scene, 300, arm.get_qpos)[:, 0])
    assert angles.max() < 0.602
    close(angles[-1], 0.6, atol=1e-4)


@may_not_converge
def test_a_slender_limb_stays_within_its_ball_limit():
    scene = new_scene(ground=False)
    limb = add_mjcf(
        scene, "<body><joint type='ball' range='0 .5'/><geom type='capsule' fromto='0 0 0 0 0 -.3' size='.03'/></body>"
    )
    scene.build(n_envs=32)
    limb.set_dofs_velocity(np.random.default_rng(0).normal(size=(32, 3)) * 6)
    close(2 * np.arccos(run(scene, 100, limb.get_qpos)[..., 0].min()), 0.5, atol=1e-3)


@pytest.mark.parametrize(("degrees", "speed", "left"), [(170, 30, 0), (179, 5, 0), (180, 5, 5)])
def test_a_fast_ball_stops_at_a_wide_limit(degrees, speed, left):
    scene = new_scene(gravity=(0, 0, 0), ground=False)
    ball = add_mjcf(scene, f"<body><joint type='ball' range='0 {math.radians(degrees)}'/><geom size='.3'/></body>")
    scene.build()
    ball.set_dofs_velocity((0, speed, 0))
    close(run(scene, 80, ball.get_dofs_velocity)[-1], (0, left, 0), atol=0.01)


@pytest.mark.filterwarnings("ignore:.*solref, solimp and margin are left out")
def test_random_ctrl_moves_gymnasiums_humanoid_as_in_mujoco():
    file = str(Path(gymnasium.__file__).parent / "envs/mujoco/assets/humanoid.xml")
    model, random = mujoco.MjModel.from_xml_path(file), np.random.default_rng(1)
    model.opt.timestep = 0.0005
    data, scene = mujoco.MjData(model), new_scene(0.0005, ground=False)
    humanoid = scene.add_entity(gs.morphs.MJCF(file=file))
    scene.build()
    data.qpos[2], data.qpos[7:] = 5, model.jnt_range[1:].mean(axis=1)
    start = data.qpos.copy()
    humanoid.set_qpos(start)
    for _ in range(20):
        data.ctrl = random.uniform(-0.5, 0.5, model.nu) * (1, 1, 1, 0.1, 0.1, 1, 1, 0.1, 0.1, *[1] * 8)
        humanoid.control_actuators(data.ctrl)
        mujoco.mj_step(model, data, 6)
        run(scene, 6)
        assert data.nefc == 0
    assert abs(data.qpos - start)[7:].max() > 0.1
    close(humanoid.get_qpos(), data.qpos, atol=3e-3)


def test_a_dof_obeys_whichever_command_came_last_after_the_control_delay():
    scene = new_scene(ground=False, gravity=(0, 0, 0), max_control_delay=0.02)
    arm = add_mjcf(scene, ARM.format(""), "<actuator><motor name='m' joint='b' gear='2'/><motor joint='a'/></actuator>")
    scene.build(n_envs=2)
    assert [(a.name, a.dofs_idx_local) for a in arm.actuators] == [("m", [1]), ("actuator", [0])]
    arm.set_control_delay([0, 0.02])
    arm.control_actuators([0.1, 0.3])
    efforts = run(scene, 3, arm.get_dofs_control_force)
    close(efforts[:, :, 1], [(0.2, 0), (0.2, 0), (0.2, 0.2)], atol=1e-6)
    arm.control_dofs_force(-0.1, 1)
    close(run(scene, 3, arm.get_dofs_control_force)[-1], (0.3, -0.1), atol=1e-6)
    arm.control_actuators(0.2, 0, envs_idx=1)
    close(run(scene, 3, arm.get_dofs_control_force)[-1], [(0.3, -0.1), (0.3, 0.4)], atol=1e-6)
    scene.reset()
    close(run(scene, 3, arm.get_dofs_control_force), 0)


@pytest.mark.parametrize("by_actuator", [True, False])
def test_a_tendons_coefficients_share_its_force_among_the_fingers(by_actuator):
    fingers = "".join(
        f"<body><joint name='{n}' type='slide' range='0 .01'/><geom size='.01' contype='0'/></body>" for n in "ab"
    )
    servo = "<actuator><position tendon='t' kp='1000' forcerange='-82 82'/></actuator>"
    scene = new_scene(ground=False, gravity=(0, 0, 0))
    hand = add_mjcf(scene, fingers, TENDON.format("").replace("-2", ".5") + servo)
    efforts = sense(scene, "JointTorque", hand)
    scene.build()
    for target, force in ((0.03, 10.0), (1.0, 41.0)):
        (hand.control_actuators if by_actuator else hand.control_dofs_position)(target)
        run(scene, 30)
        close(efforts.read(), force, rtol=1e-3)


@pytest.mark.parametrize("inertia", [0.25, 1e-6])
@pytest.mark.parametrize("command", ["force", "position", "velocity"])
def test_a_dc_motor_approaches_its_free_speed_and_never_passes_it(inertia, command):
    scene = new_scene(ground=False)
    rotor = add_mjcf(scene, f"<body><joint/><inertial pos='0 0 0' mass='1' diaginertia='{f'{inertia} ' * 3}'/></body>")
    scene.build(n_envs=2)
    rotor.set_dofs_kp(100)
    rotor.set_dofs_kv(10)
    rotor.set_dofs_motor(5.0, 8.0)
    getattr(rotor, f"control_dofs_{command}")([1000, -1000])
    speeds = run(scene, 100, rotor.get_dofs_velocity)[..., 0]
    expected = 8 * (1 - (1 + 0.01 * 5 / 8 / inertia) ** -np.arange(1.0, 101))
    close(speeds, expected[:, None] * (1, -1), rtol=1e-4)


def test_a_dc_motor_stays_within_its_force_range_and_leaves_a_mild_command_alone():
    scene = new_scene(ground=False)
    arm = add_pendulum(scene)
    torque = sense(scene, "JointTorque", arm)
    scene.build(n_envs=3)
    arm.set_dofs_kp(2000)
    arm.set_dofs_kv(20)
    arm.set_dofs_force_range(-8, 8)
    arm.set_dofs_motor([20, 20, math.inf], [2, 50, 1])
    arm.control_dofs_position(-0.8)
    for _ in range(200):
        scene.step()
        at_hand = (20 * (1 + arm.get_dofs_velocity()[0] / 2)).clamp(max=8)
        assert -torque.read()[0] <= at_hand + 1e-2 and torque.read().abs().max() <= 8.001
    close(torque.read(), -0.5 * G * math.cos(0.8), rtol=5e-3)


def test_a_setting_that_cannot_reach_an_actuator_warns():
    scene = new_scene(ground=False)
    arm = add_mjcf(scene, ARM.format(""), TENDON.format("") + "<actuator><position name='s' tendon='t'/></actuator>")
    scene.build()
    arm.set_dofs_kp(10)
    with pytest.warns(gs.GenesisWarning, match="'s' keeps its file's gains"):
        arm.control_actuators(0.1)
    with pytest.warns(gs.GenesisWarning, match="does not bound the actuator 's'"):
        arm.set_dofs_motor(1, 1)


def test_a_tendon_servo_stops_as_a_whole_at_a_joints_range_and_says_so():
    scene = new_scene(gravity=(0, 0, 0), ground=False)
    arm = add_mjcf(scene, ARM.format(""), TENDON.format("") + "<actuator><position name='s' tendon='t'/></actuator>")
    scene.build()
    arm.control_actuators(100)
    with pytest.warns(gs.GenesisWarning, match="bounds the actuator 's'"):
        arm.set_dofs_force_range(-0.4, 0.4, 1)
    close(arm.get_dofs_control_force(), (0.1, -0.4), atol=1e-6)


def test_a_scaled_servo_on_a_hinge_and_a_slide_reaches_the_scaled_pose():
    bodies = "".join(
        f"<body><joint name='{name}' type='{kind}' damping='3' armature='.1'/><geom size='.01' contype='0'/></body>"
        for name, kind in (("a", "hinge"), ("b", "slide"))
    )
    rest = TENDON.format("") + "<equality><joint joint1='b' joint2='a' polycoef='0 -.25 0 0 0'/></equality>"
    rest += "<actuator><position tendon='t' kp='100' ctrlrange='0 1'/></actuator>"
    scene = new_scene(gravity=(0, 0, 0), ground=False)
    arm = add_mjcf(scene, bodies, rest, scale=2)
    scene.build()
    arm.control_actuators(5)
    close(run(scene, 100, arm.get_qpos)[-1], (1, -0.5), atol=1e-3)
