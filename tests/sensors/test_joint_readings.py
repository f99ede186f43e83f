"""JointTorque, ForceTorque and the IMU. Oracle: mechanics."""

import numpy as np
import pytest
import torch
from scenes import (
    LEGS,
    PANDA_POSE,
    STANCE,
    G,
    add_cube,
    add_go2,
    add_mjcf,
    add_panda,
    add_pendulum,
    close,
    new_scene,
    run,
    sense,
    stand,
)

import genesis_sensors as gs
from genesis_sensors.utils import geom


def test_a_level_arm_reads_its_load_however_it_is_held():
    scene = new_scene(ground=False)
    arm = add_pendulum(scene)
    torque = sense(scene, "JointTorque", arm)
    scene.build(n_envs=3)
    arm.set_dofs_kp(1e5)
    arm.set_dofs_kv(1e3)
    arm.control_dofs_position(0)
    arm.control_dofs_force(-G / 2, envs_idx=1)
    for _ in range(50):
        arm.apply_links_external_wrench((0, 0, -10), links_idx_local=0, envs_idx=2, ref="link_com")
        scene.step()
    close(-torque.read()[:, 0], (4.905, 4.905, 9.905), atol=1e-3)


@pytest.mark.parametrize("share", [0.4, 1])
def test_gravity_compensation_is_an_effort_that_the_sensors_read(share):
    scene = new_scene(ground=False)
    link = "<body><joint axis='0 1 0'/><inertial pos='0.5 0 0' mass='2' diaginertia='1e-6 1e-6 1e-6'/></body>"
    morph = gs.morphs.MJCF(file=f"<mujoco><worldbody>{link}</worldbody></mujoco>")
    arm = scene.add_entity(morph, gs.materials.Rigid(gravity_compensation=share))
    torque, wrench = sense(scene, "JointTorque", arm), sense(scene, "ForceTorque", arm)
    scene.build()
    scene.step()
    close(arm.get_dofs_acc(), (1 - share) * G / 0.5, atol=1e-3)
    close(torque.read(), -share * G, rtol=1e-3)
    close(np.hstack(wrench.read()), (0, 0, share * 2 * G, 0, -share * G, 0), atol=0.02)


def test_armature_and_damping_are_not_handed_on_to_the_link():
    scene = new_scene(ground=False, gravity=(0, 0, 0))
    arm = add_pendulum(scene, "armature='0.1'")
    torque = sense(scene, "JointTorque", arm)
    scene.build(n_envs=2)
    arm.set_dofs_damping(5, envs_idx=1)
    arm.control_dofs_force(1)
    scene.step()
    close([arm.get_dofs_acc()[0], torque.read()[0]], [[2.857], [0.714]], atol=1e-3)
    close(torque.read()[1], 0.25 * arm.get_dofs_acc()[1], rtol=1e-4)


def test_an_arm_resting_on_its_limit_reads_zero():
    scene = new_scene(ground=False)
    torque = sense(scene, "JointTorque", add_pendulum(scene, "range='-1 0' armature='0.1'"))
    scene.build()
    run(scene, 50)
    close(torque.read(), 0, atol=1e-3)


def test_the_panda_holds_its_published_gravity_torques():
    scene = new_scene()
    panda = add_panda(scene)
    torque = sense(scene, "JointTorque", panda, dofs_idx_local=range(7))
    scene.build()
    panda.set_dofs_kp(1e6, range(7))
    panda.set_qpos(PANDA_POSE)
    panda.control_dofs_position(PANDA_POSE)
    run(scene, 100)
    close(torque.read(), (0, -19.86, -0.27, 22.57, 0.63, 2.28, 0), atol=0.01)
    close(torque.read(), panda.get_dofs_control_force(range(7)), atol=0.2)


@pytest.mark.parametrize("depth", [0.01, 0.1])
def test_an_arm_against_a_wall_reads_gravity_less_the_walls_torque(depth):
    """The deeper command saturates some drives."""
    scene = new_scene()
    panda = add_panda(scene)
    wall = scene.add_entity(gs.morphs.Box(lower=(0.78, -0.5, 0), upper=(1, 0.5, 1), fixed=True))
    torque, push = sense(scene, "JointTorque", panda), sense(scene, "ContactForce", wall)
    scene.build()
    panda.set_dofs_force_range(-100, 100, [4, 5, 6])  # a wrist that gave way would come to lean on its limit
    hand, forwards = panda.get_link("hand"), geom.euler_to_quat((180, -90, 0))
    panda.set_qpos(PANDA_POSE)
    panda.set_qpos(panda.inverse_kinematics(hand, pos=(0.65, 0, 0.6), quat=forwards))
    panda.control_dofs_position(panda.inverse_kinematics(hand, pos=(0.67 + depth, 0, 0.6), quat=forwards))
    run(scene, 300)
    forces = run(scene, 100, push.read)[:, 0]
    assert forces.min() > 10
    assert np.ptp(forces) < 0.01 * forces.mean()

    right, masses, centers = torch.zeros(panda.n_dofs), panda.get_links_mass(), panda.get_links_COM()
    for link, mass, center in zip(panda.links, masses, centers):
        right += panda.get_jacobian(link, center)[2] * mass * G
    contacts = panda.get_contacts(with_entity=wall)
    for index, pos, force in zip(contacts["link_a"], contacts["position"], contacts["force_a"]):
        link = panda.links[index - panda.link_start]
        right -= (
            force @ panda.get_jacobian(link, geom.inv_transform_by_trans_quat(pos, link.get_pos(), link.get_quat()))[:3]
        )
    close(torque.read()[:7], right[:7], atol=0.01 * float(right.abs().max()))


def test_force_torque_across_a_massless_beam():
    scene = new_scene(ground=False)
    beam = add_mjcf(scene, "<body name='wall'><body name='beam' pos='0 0 1'/></body>")
    places = {}, {"pos_offset": (0.1, 0, 0)}, {"euler_offset": (90, 0, 0)}
    at_joint, halfway, turned = (sense(scene, "ForceTorque", beam, "beam", **place) for place in places)
    scene.build()
    beam.apply_links_external_wrench((0, 0, -10), None, beam.get_link("beam").idx_local, pos=(0.2, 0, 1))
    scene.step()
    close(torch.stack(at_joint.read()), [(0, 0, 10), (0, -2, 0)], atol=1e-5)
    close(torch.stack(halfway.read()), [(0, 0, 10), (0, -1, 0)], atol=1e-5)
    close(torch.stack(turned.read()), [(0, 10, 0), (0, 0, 2)], atol=1e-5)
    scene.step()
    assert not at_joint.read().force.any()


@pytest.mark.parametrize("shared_anchor", [True, False])
def test_force_torque_agrees_with_joint_torque_in_motion_and_in_contact(shared_anchor):
    scene = new_scene(dt=0.01, substeps=2, contact_friction_shared_anchor=shared_anchor)
    robot = add_go2(scene, euler=(10, 5, 0), pos=(0, 0, 0.4))
    torque = sense(scene, "JointTorque", robot, dofs_idx_local=LEGS)
    cells = [sense(scene, "ForceTorque", robot, joint.link.name) for joint in robot.joints]
    ankle, foot = sense(scene, "ForceTorque", robot, "FL_foot"), sense(scene, "ContactForce", robot, "FL_foot")
    scene.build()
    stand(robot)
    robot.set_dofs_damping(0.2, LEGS)
    robot.set_dofs_frictionloss(0.3, LEGS)
    for k in range(300):
        robot.control_dofs_position(np.array(STANCE) + 0.2 * np.sin(k / 5 + np.arange(12)) * (k < 100), LEGS)
        scene.step()
        axial = [cell.read().torque[0 if k % 3 == 0 else 1] for k, cell in enumerate(cells[1:])]
        close(axial, torque.read(), atol=2e-3)
        close(torch.cat(cells[0].read()), 0, atol=0.02)  # a free joint exerts nothing
    close(
        ankle.read().force + foot.read(), geom.inv_transform_by_quat((0, 0, 0.04 * G), foot.link.get_quat()), atol=0.02
    )


def test_an_imu_reads_g_at_rest_and_zero_in_free_fall():
    scene = new_scene(substeps=2)
    box = add_cube(scene)
    imu, turned = sense(scene, "IMU", box), sense(scene, "IMU", box, euler_offset=(90, 0, 0), magnetic_field=(0, 1, 0))
    scene.build(n_envs=2)
    box.set_pos((0, 0, 9), envs_idx=1)
    box.set_dofs_velocity((0, 0, 0, 1, 2, 3), envs_idx=1)
    run(scene, 50)
    close(torch.cat(imu.read(0), dim=-1), (0, 0, G, 0, 0, 0, 0, 0, 0.5), atol=1e-3)
    close(torch.cat(turned.read(0), dim=-1), (0, G, 0, 0, 0, 0, 0, 0, -1), atol=1e-3)
    close(torch.cat(imu.read(1)[:2], dim=-1), (0, 0, 0, 1, 2, 3), atol=1e-3)
    assert scene.read_sensors()[gs.sensors.types.IMU].shape == (2, 18)


def test_an_imu_on_a_turning_arm_reads_the_centripetal_and_tangential_terms():
    scene = new_scene(ground=False)
    arm = add_mjcf(scene, "<body><joint axis='0 0 1'/><inertial pos='0 0 0' mass='1' diaginertia='1 1 1'/></body>")
    imu = sense(scene, "IMU", arm, pos_offset=(0.5, 0, 0))
    scene.build(n_envs=3)
    imu.set_pos_offset((0.25, 0, 0), envs_idx=2)
    arm.set_dofs_velocity(4)
    run(scene, 20)
    arm.control_dofs_force(3, envs_idx=1)
    scene.step()
    close(imu.read().lin_acc, [(-8, 0, G), (-8, 1.5, G), (-4, 0, G)], atol=1e-4)
    close(imu.read().ang_vel[:, 2], arm.get_dofs_velocity()[:, 0], atol=1e-5)


def test_an_imus_errors_go_by_part_and_leave_the_truth_alone():
    scene = new_scene()
    errors = {"acc_cross_axis_coupling": 0.1, "gyro_bias": (1, 2, 3), "mag_resolution": 0.4, "gyro_noise": (0, 0, 0.5)}
    imu = sense(scene, "IMU", add_cube(scene), **errors)
    scene.build(n_envs=2000)
    run(scene, 40)
    close(torch.cat(imu.read(), dim=-1).mean(0), (0.1 * G, 0.1 * G, G, 1, 2, 3, 0, 0, 0.4), atol=0.04)
    close(imu.read().ang_vel.std(0), (0, 0, 0.5), atol=0.03)
    close(torch.cat(imu.read_ground_truth(), dim=-1), (0, 0, G, 0, 0, 0, 0, 0, 0.5), atol=1e-3)


@pytest.mark.parametrize(
    ("joints", "pose"),
    [
        (["axis='1 0 0'", "axis='0 1 0'", "axis='0 0 1'"], (0.3, 1.0, 0.2)),
        (["axis='0 1 0'", "axis='1 1 0'"], (0.0, 0.4)),
        (["axis='0 1 0' pos='.2 0 0'", "type='slide'"], (0.5, 0.1)),
        (["type='slide'", "type='slide' axis='1 0 1'"], (0.1, 0.1)),
    ],
)
def test_force_torque_holds_up_a_link_with_several_oblique_joints(joints, pose):
    scene, center = new_scene(ground=False), (0.3, 0.2, 0)
    axes = "".join(f"<joint {joint}/>" for joint in joints)
    limb = add_mjcf(scene, f"<body>{axes}<geom size='.05' pos='.3 .2 0' mass='1'/></body>")
    cell = sense(scene, "ForceTorque", limb)
    scene.build()
    limb.set_qpos(pose)
    limb.set_dofs_kp(1e4)
    limb.set_dofs_kv(500)
    limb.control_dofs_position(pose)
    run(scene, 100)
    force = gs.utils.geom.inv_transform_by_quat(np.array([0, 0, G]), limb.get_quat().double().numpy())
    close(torch.cat(cell.read()), [*force, *np.cross(center, force)], atol=5e-3)
