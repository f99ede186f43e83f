"""Oracles: the conservation laws, Euler's equations, and Newton's law of impact."""

import mujoco
import numpy as np
import pytest
from scenes import add_ball, add_mjcf, bouncy, close, new_scene, run

import genesis_sensors as gs
from genesis_sensors.utils import geom

APART = "contype='0' conaffinity='0'"
LOPSIDED = f"<geom type='box' size='0.15 0.05 0.02' pos='0.1 0.05 0' euler='0.3 0.2 0' mass='1' {APART}/>"
LIMB = f"<geom type='capsule' size='0.02' fromto='0 0 0 0.2 0.05 0' mass='0.5' {APART}/>"
BODIES = {
    "lone": LOPSIDED,
    "hinged": f"{LOPSIDED}<body pos='0.2 0 0'><joint axis='0 1 1'/>{LIMB}</body>",
    "ball": f"{LOPSIDED}<body pos='0.2 0 0'><joint type='ball'/>{LIMB}</body>",
}


def invariants(bodies, entity):
    """Kinetic energy, the centre's velocity, and angular momentum about it, as MuJoCo measures our state."""
    xml = f"<mujoco><compiler angle='radian'/><worldbody>{bodies}</worldbody></mujoco>"
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_string(xml))
    data.qpos, data.qvel = entity.get_qpos().cpu(), entity.get_dofs_velocity().cpu()
    for stage in (mujoco.mj_forward, mujoco.mj_subtreeVel, mujoco.mj_energyVel):
        stage(model, data)
    return data.energy[1], data.subtree_linvel[1].copy(), data.subtree_angmom[1].copy()


@pytest.mark.parametrize("rate", [2, 10])
@pytest.mark.parametrize("kind", BODIES)
def test_a_body_in_space_keeps_its_energy_and_both_momenta(kind, rate):
    scene, bodies = new_scene(dt=0.005, ground=False, gravity=(0, 0, 0)), f"<body><freejoint/>{BODIES[kind]}</body>"
    body = add_mjcf(scene, bodies)
    scene.build()
    body.set_dofs_velocity(np.random.default_rng(0).uniform(-1, 1, body.n_dofs) * rate)
    energy, linear, angular = invariants(bodies, body)
    run(scene, 1000)
    for now, before in zip(invariants(bodies, body), (energy, linear, angular)):
        close(now, before, atol=0.003 * np.linalg.norm(before))


def test_a_fast_gimballed_rotor_gains_no_energy():
    rotor = f"<body><joint axis='0 0 1'/><geom type='cylinder' size='0.1 0.01' mass='1' {APART}/></body>"
    ring = f"<geom size='0.03' mass='0.1' {APART}/>"
    bodies = f"<body><joint axis='1 0 0'/>{ring}<body><joint axis='0 1 0'/>{ring}{rotor}</body></body>"
    scene = new_scene(ground=False, gravity=(0, 0, 0))
    gyroscope = add_mjcf(scene, bodies)
    scene.build()
    gyroscope.set_dofs_velocity((1, 0, 50))
    energy = invariants(bodies, gyroscope)[0]
    states = run(scene, 500, gyroscope.get_qpos)
    close(invariants(bodies, gyroscope)[0], energy, rtol=0.005)
    assert abs(states[:, :2]).max() < 0.05


def test_a_symmetric_top_wobbles_at_eulers_rate():
    scene = new_scene(ground=False)
    inertia = "<inertial pos='0 0 0' mass='1' diaginertia='0.01 0.01 0.015'/>"
    top = add_mjcf(scene, f"<body><freejoint/>{inertia}</body>")
    scene.build()
    top.set_dofs_velocity((1, 0, 20), (3, 4, 5))
    run(scene, 100)
    close(top.get_dofs_velocity((3, 4, 5)), (np.cos(10), np.sin(10), 20), atol=0.05)


def test_a_rod_that_strikes_with_both_ends_in_one_step_leaves_alike_at_every_phase():
    half, tilt, speed, phases = 0.05, np.radians(20), 4.4, np.linspace(0.05, 0.95, 10)
    scene = new_scene(gravity=(0, 0, 0))
    rod = scene.add_entity(
        gs.morphs.Capsule(radius=0.005, height=0.1, euler=(0, 70, 0)), gs.materials.Rigid(**bouncy(0.5))
    )
    scene.build(n_envs=len(phases))
    rod.set_pos(np.outer(0.005 + half * np.sin(tilt) + speed * 0.01 * (2 + phases), (0, 0, 1)))
    rod.set_dofs_velocity(-speed, 2)
    gyration = float(rod.get_mass_mat()[0, 4, 4] / rod.get_mass_mat()[0, 0, 0])
    height, angle, vel, spin = half * np.sin(tilt), tilt, -speed, 0.0
    for _ in range(10_000):
        for end in (-half, half):
            arm = end * np.cos(angle)
            if height + end * np.sin(angle) <= 0 and (closing := vel + arm * spin) < 0:
                jump = -1.5 * closing / (1 + arm**2 / gyration)
                vel, spin = vel + jump, spin + jump * arm / gyration
        height, angle = height + vel * 5e-6, angle + spin * 5e-6
    run(scene, 10)
    close(rod.get_vel()[:, 2], vel, rtol=0.05)


def test_a_ball_rises_to_the_same_height_at_every_phase():
    scene, drops = new_scene(), np.linspace(1, 1.05, 10)
    ball = add_ball(scene, **bouncy(0.8))
    scene.build(n_envs=len(drops))
    ball.set_pos(np.outer(drops + 0.05, (0, 0, 1)))
    close(run(scene, 110, ball.get_pos)[55:, :, 2].max(axis=0) - 0.05, 0.64 * drops, rtol=0.005)


def test_a_blow_passes_down_a_row_of_balls():
    scene = new_scene(ground=False, gravity=(0, 0, 0))
    balls = [add_ball(scene, pos=(x, 0, 0), **bouncy(1)) for x in (-0.137, 0, 0.101, 0.202)]
    scene.build()
    balls[0].set_dofs_velocity(2, 0)
    run(scene, 10)
    close([float(ball.get_vel()[0]) for ball in balls], (0, 0, 0, 2), atol=0.02)


def test_a_glancing_bounce_that_the_step_is_too_long_for_is_flagged():
    scene = new_scene(ground=False, gravity=(0, 0, 0))
    ball = add_ball(scene, pos=(-0.17, 0.07, 0), **bouncy(0.8))
    add_ball(scene, pos=(0, 0, 0), **bouncy(0.8))
    scene.build(n_envs=2)
    ball.set_dofs_velocity([[0.6], [5.0]], [0])
    with pytest.warns(gs.GenesisWarning, match="environment 1"):
        flags = run(scene, 30, scene.rigid_solver.get_unconverged_envs_mask)
    assert flags.any(axis=0).tolist() == [False, True]


@pytest.mark.parametrize("substeps", [1, 4])
def test_a_rolling_balls_sensors_are_in_the_frame_that_get_quat_gives(substeps):
    scene = new_scene(substeps=substeps)
    ball = add_ball(scene, pos=(0, 0, 0.1), radius=0.1)
    imu, force = (
        scene.add_sensor(kind(entity_idx=ball.idx, reduce="last")) for kind in (gs.sensors.IMU, gs.sensors.ContactForce)
    )
    scene.build()
    ball.set_dofs_velocity((1, 0, 0, 0, 10, 0))
    run(scene, 100)
    for reading in (imu.read().lin_acc, force.read()):
        close(geom.transform_by_quat(reading, ball.get_quat()), (0, 0, 9.81), atol=0.02)


def test_a_rotor_on_a_ball_joint_answers_a_torque_rightly_or_is_flagged():
    scene, inertia = new_scene(ground=False, gravity=(0, 0, 0)), (6e-4, 6e-4, 1e-3)
    mass = "<inertial pos='0 0 0' mass='0.1' diaginertia='{} {} {}'/>".format(*inertia)
    rotor = add_mjcf(scene, f"<body><joint type='ball'/>{mass}</body>")
    scene.build(n_envs=2)
    rotor.set_dofs_velocity([[0, 0, 45], [0, 0, 300]])
    with pytest.warns(gs.GenesisWarning, match="environment 1"):
        for _ in range(100):
            rotor.apply_links_external_wrench(torque=[[0.01, 0, 0]], links_idx_local=[rotor.n_links - 1])
            run(scene, 1)
    assert scene.rigid_solver.get_unconverged_envs_mask().tolist() == [False, True]
    momentum = geom.transform_by_quat(rotor.get_dofs_velocity().cpu().numpy() * inertia, rotor.get_qpos().cpu().numpy())
    close(momentum[0], (0.01, 0, 0.045), atol=5e-4)
