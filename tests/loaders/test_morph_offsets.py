"""A morph's offset. Oracle: the same file without one, placed at the product of the pose and the offset."""

import numpy as np
import pytest
from scenes import add_mjcf, close, new_scene, run, sense

import genesis_sensors as gs
from genesis_sensors.errors import UnsupportedError
from genesis_sensors.loaders import load
from genesis_sensors.model.offset import with_offset
from genesis_sensors.model.pose import Pose
from genesis_sensors.utils import geom

POSE, OFFSET = ((0.1, 0.2, 0.4), geom.euler_to_quat((10, 20, 30))), ((0.05, -0.1, 0.2), geom.euler_to_quat((70, 0, 40)))
ARM = """<body name='root'>{}<geom size='0.05' pos='0.1 0 0'/><site name='imu' pos='0 0.1 0' euler='0 1 0'/>
<body name='tip' pos='0.2 0 0'><joint axis='0 1 0'/><geom size='0.03' pos='0.1 0 0'/></body></body>"""
HELD = "<equality><connect body1='{}' anchor='0.1 0.1 0'/></equality>"


@pytest.mark.parametrize(
    ("joint", "rest"),
    [
        ("", ""),
        ("<joint pos='0 0 0.1' axis='1 1 0'/>", ""),
        ("<joint type='ball' pos='0 0 0.1'/>", ""),
        ("<freejoint/>", HELD.format("tip")),
        ("<freejoint/>", HELD.format("root")),
    ],
    ids=["fixed", "hinge", "ball", "held by its tip", "held by its root"],
)
def test_the_body_moves_as_if_placed_there_while_its_frame_stays(joint, rest):
    scene, (pos, quat) = new_scene(dt=0.001, ground=False), geom.transform_pos_quat_by_trans_quat(*OFFSET, *POSE)
    ways = (
        {"pos": POSE[0], "quat": POSE[1], "offset_pos": OFFSET[0], "offset_quat": OFFSET[1]},
        {"pos": pos, "quat": quat},
    )
    offset, plain = (add_mjcf(scene, ARM.format(joint), rest, contype=0, conaffinity=0, **way) for way in ways)
    imus = [sense(scene, "IMU", entity, site="imu") for entity in (offset, plain)]
    scene.build()
    close(offset.get_pos(), POSE[0], atol=1e-6)
    close(offset.get_quat(), POSE[1], atol=1e-6)
    run(scene, 100)
    close(offset.get_AABB(), plain.get_AABB().numpy(), atol=5e-4)
    close(offset.get_link("tip").get_quat(), plain.get_link("tip").get_quat().numpy(), atol=2e-3)
    close(imus[0].read().ang_vel, imus[1].read().ang_vel.numpy(), atol=0.02)


def test_an_offset_puts_a_boxs_origin_in_its_bottom_face():
    scene = new_scene()
    box = scene.add_entity(gs.morphs.Box(size=(0.1, 0.4, 0.2), offset_pos=(0, 0, 0.2), offset_euler=(90, 0, 0)))
    scene.build()
    box.set_pos((1, 0, 0))
    run(scene, 20)
    close(box.get_pos(), (1, 0, 0), atol=1e-4)
    close(box.get_AABB(), [(0.95, -0.1, 0), (1.05, 0.1, 0.4)], atol=1e-4)


def test_a_starting_velocity_stays_that_of_the_body():
    model = load(gs.morphs.Sphere(euler=(0, 0, 90)))
    model.links[0].joints[0].start_velocity = (0, 0, 5, 0, 2, 0)
    moved = with_offset(model, Pose(np.array([1.0, 0, 0]), geom.euler_to_quat((90, 0, 0))))
    close(moved.links[0].joints[0].start_velocity, (2, 0, 5, 0, 0, 2), atol=1e-12)


def test_an_actuator_that_the_offset_would_turn_is_refused():
    motor = "<actuator><motor name='spin' joint='ball' gear='0 0 1'/></actuator>"
    with pytest.raises(UnsupportedError, match="'spin'.*Fold the offset"):
        add_mjcf(new_scene(), ARM.format("<joint name='ball' type='ball'/>"), motor, offset_euler=(90, 0, 0))
