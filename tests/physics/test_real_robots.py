"""Other people's robots, unedited, on a plane. `make robots` runs every URDF of example-robot-data, not a sample."""

import os
from importlib.metadata import distribution

import pytest
import torch
from scenes import FEET, G, add_go2, close, new_scene, run, sense, stand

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
