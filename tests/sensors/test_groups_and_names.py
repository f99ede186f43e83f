"""Groups of sensors, the names and units of channels, and MJCF sites."""

import mujoco
import numpy as np
import pytest
import torch
from scenes import FEET, add_cube, add_go2, add_mjcf, close, new_scene, run, sense, stand

import genesis_sensors as gs

SCAN = {"pattern": gs.sensors.GridPattern(0.1, (0.2, 0.1)), "pos_offset": (0, 0, 1)}
PAD = {"size": (0.1, 0.1), "shape": (2, 3)}


def fields(reading):
    return [field for field in reading if field is not None] if isinstance(reading, tuple) else [reading]


@pytest.mark.parametrize(("n_envs", "history"), [(0, 0), (3, 0), (3, 2)])
def test_a_group_reads_as_its_sensors_stacked(n_envs, history):
    scene = new_scene()
    robot = add_go2(scene, pos=(0, 0, 0.33))
    kinds = {"Contact": {}, "ContactState": {}, "ContactForce": {"noise": 1}, "Raycaster": SCAN, "KinematicTaxel": {}}
    members = [
        [sense(scene, kind, robot, foot, history_length=history, **options) for foot in FEET][::-1]
        for kind, options in kinds.items()
    ]
    groups = [scene.group_sensors(sensors) for sensors in members]
    scene.build(n_envs=n_envs)
    stand(robot)
    run(scene, 10)
    axis = (n_envs > 0) + (history > 0)
    for group, sensors in zip(groups, members):
        for read in ("read", "read_ground_truth"):
            stacked = (torch.stack(parts, axis) for parts in zip(*(fields(getattr(s, read)()) for s in sensors)))
            assert all(map(torch.equal, fields(getattr(group, read)()), stacked))
    assert groups[1].read().air_time.shape[axis:] == (4, 1)
    if n_envs:
        assert torch.equal(groups[2].read([2, 0]), groups[2].read()[[2, 0]])


def test_a_group_is_of_one_type_and_one_scene():
    scene, other = new_scene(), new_scene()
    cube = add_cube(scene)
    force, contact, foreign = (
        sense(scene, "ContactForce", cube),
        sense(scene, "Contact", cube),
        sense(other, "Contact", add_cube(other)),
    )
    for sensors, complaint in (([force, contact], "one type"), ([], "give a list"), ([foreign], "this scene")):
        with pytest.raises(gs.GenesisException, match=complaint):
            scene.group_sensors(sensors)


def test_every_column_has_a_name_and_a_unit():
    scene = new_scene()
    robot = add_go2(scene)
    needs = {"Raycaster": SCAN, "TactileArray": PAD, "SurfaceDistanceProbe": {"track_link_idx": [0]}}
    kinds = (kind.name for kind in gs.sensors.types if kind.name not in ("Custom", "DepthCamera"))
    sensors = {kind: sense(scene, kind, robot, **needs.get(kind, {})) for kind in kinds}
    scene.build()
    for sensor in sensors.values():
        n_columns = len(scene.read_sensors()[sensor.type])
        assert len(set(sensor.channel_names)) == n_columns and (
            isinstance(sensor.units, str) or len(sensor.units) == n_columns
        )
    assert (sensors["ContactForce"].channel_names, sensors["ContactForce"].units) == (("x", "y", "z"), "N")
    assert sensors["ForceTorque"].units == ("N",) * 3 + ("N m",) * 3
    assert "FL_calf_joint" in sensors["JointTorque"].channel_names


ARM = """<body pos='0 0 1'><joint axis='0 1 0' damping='0.1'/><geom size='0.05' pos='0.3 0 0'/>
<body pos='0.3 0 0' euler='0.3 0 0.2'><geom size='0.04' pos='0.1 0 0'/>
<frame pos='0 0.02 0' euler='0 0 0.4'><site name='cell' class='tilted' pos='0.05 0 0.01'/></frame></body></body>"""
DEFAULTS = "<default><default class='tilted'><site euler='0.5 -0.2 0.1'/></default></default>"


def test_a_sensor_at_a_site_reads_as_mujocos_does():
    scene = new_scene(dt=0.001, ground=False)
    arm = add_mjcf(scene, ARM, DEFAULTS)
    imu = sense(scene, "IMU", arm, site="cell")
    scene.build()
    run(scene, 200)
    sensors = "<sensor><accelerometer site='cell'/><gyro site='cell'/></sensor>"
    xml = f"<mujoco><compiler angle='radian'/>{DEFAULTS}<worldbody>{ARM}</worldbody>{sensors}</mujoco>"
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_string(xml))
    data.qpos, data.qvel = arm.get_qpos(), arm.get_dofs_velocity()
    mujoco.mj_forward(model, data)
    close(np.r_[imu.read().lin_acc, imu.read().ang_vel], data.sensordata, atol=0.05)


@pytest.mark.parametrize(
    ("options", "complaint"), [({"site": "cel"}, "cell"), ({"site": "cell", "pos_offset": (1, 0, 0)}, "the site says")]
)
def test_a_bad_site_is_refused(options, complaint):
    scene = new_scene()
    with pytest.raises(gs.GenesisException, match=complaint):
        sense(scene, "IMU", add_mjcf(scene, ARM, DEFAULTS), **options)
