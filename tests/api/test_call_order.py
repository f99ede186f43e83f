"""A loop's commands and readings are copied inside the step. Oracle: the same calls, each with a copy of its own."""

import numpy as np
import pytest
import torch
from scenes import FEET, LEGS, STANCE, add_go2, may_not_converge, new_scene, sense, stand

from genesis_sensors.host.fused_copies import FusedCopies
from genesis_sensors.host.transfer import Items

N_ENVS = 101

pytestmark = pytest.mark.cpu_only("the GPU's step makes no copies")


def standing(**rigid):
    scene = new_scene(**rigid)
    robot = add_go2(scene)
    sense(scene, "Contact", robot, FEET[0])
    sense(scene, "JointTorque", robot, noise=0.1, delay=0.01, history_length=2)
    scene.build(n_envs=N_ENVS)
    stand(robot)
    return scene, robot


def interrupted_loop(**rigid):
    """Everything that a loop returns, with other calls thrown in between its own."""
    (scene, robot), random, results = standing(**rigid), np.random.default_rng(0), []
    states = [scene.get_state()]

    def command(envs=None):
        targets = np.float32(STANCE + random.uniform(-0.3, 0.3, (N_ENVS if envs is None else len(envs), 12)))
        robot.control_dofs_position(targets, LEGS, envs)
        targets[...] = np.nan  # the caller's array is free again at once

    def read(**options):
        readings = scene.read_sensors(**options).values()
        results.extend([*(reading.clone() for reading in readings), *readings])
        results[-1].zero_()  # and a reading is the caller's own

    others = [
        *(command, read, scene.step, scene.reset_sensors),
        lambda: command([3, 100]),
        lambda: robot.control_dofs_position(STANCE, LEGS),
        lambda: robot.control_dofs_force(random.normal(size=(N_ENVS, 12)), LEGS),
        lambda: robot.control_dofs_position_velocity(STANCE, random.normal(size=(N_ENVS, 12)), LEGS),
        lambda: results.append(robot.get_dofs_control_force()),
        lambda: robot.set_pos((0, 0, 0.4), [7]),
        lambda: read(ground_truth=True),
        lambda: read(envs_idx=[5]),
        lambda: scene.reset(envs_idx=[0, 50]),
        lambda: states.append(scene.get_state()),
        lambda: scene.reset(states[-1], [1, 2]),
    ]
    for call in [command, scene.step, read] * 300:
        call()
        if random.random() < 0.25:
            others[random.integers(len(others))]()
    return results


@pytest.mark.parametrize("max_control_delay", [0, 0.02])
@may_not_converge
def test_calls_between_a_loops_own_change_nothing(max_control_delay, monkeypatch):
    carried = interrupted_loop(max_control_delay=max_control_delay)
    monkeypatch.setattr(FusedCopies, "_pays", lambda *_: False)
    assert all(map(torch.equal, carried, interrupted_loop(max_control_delay=max_control_delay)))


def test_a_plain_loop_launches_nothing_but_the_step(monkeypatch):
    (scene, robot), copies = standing(), []
    for k in range(4):
        if k == 2:
            monkeypatch.setattr(Items, "_copy", lambda *arguments: copies.append(arguments))
        robot.control_dofs_position(np.tile(STANCE, (N_ENVS, 1)), LEGS)
        scene.step()
        scene.read_sensors()
    assert not copies
