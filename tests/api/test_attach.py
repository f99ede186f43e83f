"""Attached and kinematic entities. Oracle: the same mechanism in one file."""

import numpy as np
import pytest
import torch
import trimesh
from scenes import G, add_cube, add_go2, add_mjcf, add_panda, close, new_scene, run, sense

import genesis_sensors as gs

UPPER = "<body name='upper' pos='0 0 1'><joint axis='0 1 0'/><geom size='.03' pos='.15 0 0'/>{}</body>"
FINGER = "<body name='finger' pos='.1 0 0'><joint name='j' axis='0 1 1'/><geom size='.02' pos='.1 0 0'/></body>"
HAND = f"<body name='hand' {{}}>{{}}<geom size='.04'/>{FINGER}</body>"
MOTOR = "<actuator><motor joint='j'/></actuator>"
FLOOR = "<geom type='plane' size='1 1 1'/>"


@pytest.mark.parametrize("mount_by", ["morph", "call"])
def test_an_attached_hand_moves_as_in_one_file_and_keeps_its_handles(mount_by):
    scene, mount = new_scene(ground=False, enable_collision=False), {"pos": (0.3, 0, 0), "quat": (1, 1, 0, 0)}
    arm = add_mjcf(scene, FLOOR + UPPER.format(""))
    scene.add_entity(gs.morphs.Plane())
    hand = add_mjcf(
        scene, HAND.format("", "<freejoint/>"), MOTOR, **mount if mount_by == "morph" else {"pos": (9, 9, 9)}
    )
    whole = add_mjcf(scene, UPPER.format(HAND.format("pos='.3 0 0' quat='1 1 0 0'", "")), MOTOR)
    joint, later, cells = (
        hand.get_joint("j"),
        whole.get_joint("j"),
        [sense(scene, "ForceTorque", e, "hand") for e in (hand, whole)],
    )
    hand.attach(arm, **mount if mount_by == "call" else {})
    assert hand.is_attached and (hand.n_dofs, joint.dofs_idx, joint.dofs_idx_local, later.dofs_idx) == (
        1,
        [1],
        [0],
        [3],
    )
    scene.build()
    for entity in (hand, whole):
        entity.control_actuators(0.01)
    run(scene, 50)
    close(torch.cat([arm.get_qpos(), hand.get_qpos()]), whole.get_qpos(), atol=1e-5)
    close(hand.get_pos(), whole.get_link("hand").get_pos(), atol=1e-5)
    close(cells[0].read().force, cells[1].read().force, atol=1e-3)
    close(torch.cat([arm.get_dofs_force(), hand.get_dofs_force()]), whole.get_dofs_force(), atol=1e-4)
    close(hand.get_mass_mat(), whole.get_mass_mat()[1:, 1:], rtol=1e-4)
    close(hand.get_jacobian(hand.links[1]), whole.get_jacobian(whole.links[2])[:, 1:], atol=1e-5)
    with pytest.raises(gs.GenesisException, match="attached"):
        hand.set_pos((0, 0, 0))


def test_a_payload_on_a_free_body_weighs_on_the_ground():
    scene = new_scene()
    cube, _, payload, lid = (
        add_cube(scene),
        add_cube(scene, (5, 0, 1)),
        add_cube(scene, mass=2),
        add_cube(scene, mass=3),
    )
    payload.attach(cube, pos=(0, 0, 0.1))
    lid.attach(payload, "base", (0, 0, 0.1))
    scene.build(n_envs=2)
    cube.set_pos((1, 0, 0.05), 1)
    run(scene, 30)
    close(cube.get_links_net_contact_force()[:, 0], (0, 0, 6 * G), atol=0.02)
    close(lid.get_pos(), [(0, 0, 0.25), (1, 0, 0.25)], atol=1e-4)


def test_an_attachment_that_cannot_be_is_refused_and_changes_nothing(tmp_path):
    scene = new_scene(ground=False)
    first, second, third = (add_cube(scene, (k, 0, 0)) for k in range(3))
    trimesh.creation.torus(0.2, 0.05).export(tmp_path / "ring.stl")
    ring = scene.add_entity(gs.morphs.Mesh(file=tmp_path / "ring.stl", fixed=True, pos=(9, 0, 0)))
    hand = add_mjcf(scene, HAND.format("", ""))
    sense(scene, "JointTorque", second)
    for call, cause in [
        (lambda: first.attach(second), "earlier"),
        (lambda: hand.attach(first), "lies between"),
        (lambda: third.attach(second, "nose"), "no link named"),
        (lambda: third.attach(second, quat=(0, 0, 0, 0)), "no direction"),
        (lambda: ring.attach(third), "exact mesh"),
        (lambda: second.attach(first), "JointTorque"),
    ]:
        with pytest.raises(gs.GenesisException, match=cause):
            call()
    assert scene.rigid_solver.n_dofs == 19
    third.attach(second)
    with pytest.raises(gs.GenesisException, match="already"):
        third.attach(second)


def test_the_panda_without_its_hand_is_the_same_arm():
    scene = new_scene(ground=False)
    whole, bare = add_panda(scene), scene.add_entity(gs.morphs.MJCF(file="xml/franka_emika_panda/panda_nohand.xml"))
    scene.exclude_pair(whole.links[0], bare.links[1])
    scene.build()
    for arm in (whole, bare):
        arm.set_qpos(np.linspace(-1, -0.2, 7), range(7))
    close(bare.get_links_pos(), whole.get_links_pos(range(9)), atol=1e-6)
    close(bare.get_links_inertia(range(8)), whole.get_links_inertia(range(8)))
    close(bare.get_dofs_kp(), whole.get_dofs_kp(range(7)))


def test_a_kinematic_entity_stays_where_it_is_put_and_touches_nothing():
    scene = new_scene()
    ghost = scene.add_entity(gs.morphs.URDF(file="urdf/go2/urdf/go2.urdf", pos=(0, 0, 0.1)), gs.materials.Kinematic())
    cube = add_cube(scene, (0, 0, 0.3))
    scene.build(n_envs=2)
    ghost.set_dofs_position(np.linspace(0, 0.5, 18))
    ghost.set_dofs_velocity(np.linspace(-90, 90, 18))
    before = ghost.get_qpos(), ghost.get_links_pos(), ghost.get_links_vel()
    run(scene, 50)
    assert all(map(torch.equal, before, (ghost.get_qpos(), ghost.get_links_pos(), ghost.get_links_vel())))
    close(cube.get_pos(), (0, 0, 0.05), atol=1e-4)
    for call in (lambda: ghost.control_dofs_force(1), ghost.get_mass, ghost.get_contacts):
        with pytest.raises(gs.GenesisException, match="kinematic"):
            call()


def test_a_kinematic_arm_has_inverse_kinematics_and_weighs_nothing_on_its_carrier():
    scene = new_scene(ground=False)
    robot = add_go2(scene, keep=())
    ghost = scene.add_entity(gs.morphs.MJCF(file="xml/franka_emika_panda/panda.xml"), gs.materials.Kinematic())
    ghost.attach(robot, "base", (0, 0, 0.1))
    alone = add_go2(scene, (5, 0, 0.34), keep=())
    scene.build()
    hand = ghost.get_link("hand")
    ghost.set_qpos(ghost.inverse_kinematics(hand, (0.4, 0.1, 0.9)))
    close(hand.get_pos(), (0.4, 0.1, 0.9), atol=1e-3)
    for dog in (robot, alone):
        dog.control_dofs_force(0.3, 7)
    run(scene, 20)
    close(robot.get_qpos()[2:], alone.get_qpos()[2:], atol=1e-5)


@pytest.mark.parametrize(
    ("bodies", "rest"),
    [
        (HAND.format("", ""), "<equality><connect body1='finger' anchor='0 0 0'/></equality>"),
        ("<geom size='.1'/>" + FINGER, ""),
        (FINGER + "<body><joint type='slide'/><geom size='.01'/></body>", ""),
    ],
)
def test_a_child_that_would_leave_a_part_behind_is_refused(bodies, rest):
    scene = new_scene()
    cube, child = add_cube(scene), add_mjcf(scene, bodies, rest)
    with pytest.raises(gs.GenesisException, match="stay behind"):
        child.attach(cube)


def test_a_base_that_loses_a_hinge_says_so():
    scene = new_scene()
    cube, child = add_cube(scene), add_mjcf(scene, FINGER)
    with pytest.warns(gs.GenesisWarning, match="loses its joints"):
        child.attach(cube)


def test_an_arms_inverse_kinematics_takes_a_link_of_its_tool():
    scene = new_scene(ground=False)
    arm = scene.add_entity(gs.morphs.MJCF(file="xml/franka_emika_panda/panda_nohand.xml"))
    tool = add_mjcf(scene, HAND.format("", ""), contype=0, conaffinity=0)
    tool.attach(arm)
    scene.build()
    arm.set_qpos(arm.inverse_kinematics(tool.get_link("finger"), (0.4, 0.1, 0.4)))
    close(tool.get_link("finger").get_pos(), (0.4, 0.1, 0.4), atol=1e-3)
