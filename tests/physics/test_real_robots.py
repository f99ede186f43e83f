"""Other people's robots, unedited, on a plane. `make robots` runs every URDF of example-robot-data, not a sample."""

import os
from importlib.metadata import distribution

import numpy as np
import pytest
import torch
from floors import fixed_mesh
from scenes import FEET, G, add_go2, close, new_scene, run, sense, stand
from stress_scenes import sheet

import genesis_sensors as gs

pytestmark = pytest.mark.filterwarnings("ignore::genesis_sensors.errors.GenesisWarning")


def files_of(package, suffix):
    return sorted(file.locate().resolve() for file in distribution(package).files if file.suffix == suffix)


SAMPLE = ("go2", "panda", "ur5_robot", "human", "allegro_left_hand", "solo12")
URDFS = [file for file in files_of("example-robot-data", ".urdf") if file.stem != "ur3"]  # ur3.urdf has no links
MJCFS = [file for file in files_of("gymnasium", ".xml") if file.stem in ("ant", "humanoid", "walker2d", "half_cheetah")]
CHOSEN = [file for file in URDFS if os.environ.get("ALL_ROBOTS") or file.stem in SAMPLE] + MJCFS


@pytest.mark.parametrize("file", CHOSEN, ids=lambda file: file.stem)
def test_a_real_robot_runs_with_finite_readings(file):
    is_urdf = file.suffix == ".urdf"
    scene = new_scene(ground=is_urdf)
    robot = scene.add_entity(gs.morphs.URDF(file=file) if is_urdf else gs.morphs.MJCF(file=file))
    sense(scene, "JointTorque", robot)
    for link in robot.links:
        sense(scene, "ContactForce", robot, link.name)
    scene.build()
    if is_urdf and robot.n_geoms and not robot.base_link.is_fixed:
        robot.set_pos(robot.get_pos() + torch.tensor([0, 0, 0.02 - robot.get_AABB()[0, 2]]))
    readings = run(scene, 200, lambda: torch.cat(list(scene.read_sensors().values())))
    assert torch.as_tensor(readings).isfinite().all()
    assert not scene.rigid_solver.get_error_envs_mask()
    scene.rigid_solver.check_constraint_capacity()
    if robot.n_geoms and not robot.base_link.is_fixed:
        assert abs(readings[:, : 3 * robot.n_links]).max() > 0
        assert robot.get_links_vel().norm(dim=-1).max() < 10


def test_the_go2_with_mesh_feet_stands_and_reads_its_weight():
    scene = new_scene()
    robot = add_go2(scene, pos=(0, 0, 0.36), file=next(file for file in URDFS if file.stem == "go2"))
    feet = [sense(scene, "ContactForce", robot, foot, frame="world") for foot in FEET]
    scene.build()
    stand(robot)
    run(scene, 400)
    carried = run(scene, 50, lambda: sum(foot.read() for foot in feet))
    close(carried, (0, 0, robot.get_mass() * G), atol=0.002 * robot.get_mass() * G)
    assert robot.get_pos()[2] > 0.28


HUMANOIDS = [file for file in URDFS if file.stem.startswith(("talos_full", "talos_reduced", "icub", "romeo"))]


@pytest.mark.parametrize(
    "file",
    [file for file in HUMANOIDS if os.environ.get("ALL_ROBOTS") or file.stem in ("talos_reduced", "icub_reduced")],
    ids=lambda file: file.stem,
)
def test_a_humanoid_stands_still_and_takes_a_push_on_every_ground(file, tmp_path):
    """Each environment has it on another ground: a plane, a box, a terrain and a mesh."""
    scene, axis = new_scene(dt=0.005), np.linspace(-1, 1, 30)
    scene.add_entity(gs.morphs.Box(lower=(-1, 4, 0), upper=(1, 6, 1), fixed=True))
    scene.add_entity(gs.morphs.Terrain(height_field=np.zeros((21, 21)), horizontal_scale=0.1, pos=(-1, 9, 1)))
    scene.add_entity(fixed_mesh(sheet(axis, axis), tmp_path / "floor.stl", pos=(0, 15, 1)))
    robot = scene.add_entity(gs.morphs.URDF(file=file, pos=(0, 0, 5)))
    scene.build(n_envs=4)
    joints, weight = range(6, robot.n_dofs), float(robot.get_mass().mean()) * G
    height = 5.001 - robot.get_AABB()[0, 0, 2].item()
    robot.set_pos([(0, 5 * k, height + min(k, 1)) for k in range(4)])
    robot.set_dofs_kp(20 * weight, joints)
    robot.set_dofs_kv(2 * weight, joints)
    robot.set_dofs_force_range(-weight, weight, joints)
    robot.control_dofs_position(robot.get_dofs_position(joints), joints)
    for push in np.array([(0, 0), (0.02, 0.02), (-0.01, -0.03)]) * weight:
        robot.control_dofs_force(push, (0, 1))
        run(scene, 600)
        forces = run(scene, 100, lambda: robot.get_links_net_contact_force())
        close(forces.sum(axis=2), (*-push, weight), atol=0.002 * weight)
        assert np.ptp(forces, axis=0).max() < 0.002 * weight
        assert (abs(forces).max(axis=(0, 1, 3)) > 0.01 * weight).sum() == 2, "only the feet should touch anything"
    close(robot.get_pos()[:, 2], height + np.array([0, 1, 1, 1]), atol=0.02)
