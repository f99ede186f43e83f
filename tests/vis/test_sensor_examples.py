"""The scripts in examples/sensors run, print the right figures and write their pictures."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from vis_tools import pixels_of

EXAMPLES = Path(__file__).parents[2] / "examples" / "sensors"


@pytest.fixture
def example(monkeypatch, capsys):
    def printed_by(name, *flags):
        monkeypatch.setattr(sys, "argv", [name, *map(str, flags)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return printed_by


def numbers(text, start):
    line = next(line for line in text.splitlines() if line.startswith(start))
    return [float(number) for number in re.findall(r"-?\d+\.\d+", line)]


def test_the_go2_carries_its_weight_and_is_filmed_with_its_arrows(example, tmp_path):
    carried, weight = numbers(example("contact_force_go2.py", "--n-envs", 2, "--record", tmp_path), "The feet carry")
    assert carried == pytest.approx(weight, rel=0.002)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["go2.gif", "go2.replay", "go2_forces.png"]
    with Image.open(tmp_path / "go2.gif") as gif:
        assert gif.n_frames == 30 and len(pixels_of(np.asarray(gif.convert("RGB")), channel=0)) > 500


def test_the_go2_s_feet_all_touch(example):
    assert example("contact_force_go2.py", "--n-envs", 0, "--no-force").count("touches in 1 of 1") == 4


def test_the_panda_senses_gravity_and_then_the_wall(example, tmp_path):
    printed = example("joint_torque_franka.py", "--record", tmp_path)
    control, sensed, _, sensed_at_wall = numbers(printed, "joint4")
    assert sensed == pytest.approx(22.57, abs=0.1)  # the gravity torque in that pose
    assert 0.5 < abs(control - sensed) < 2.05  # within the gearbox's friction
    assert sensed_at_wall > sensed + 10 and numbers(printed, "The fingers press")[0] > 50
    assert Image.open(tmp_path / "franka_torques.png").width == 1400


def test_the_panda_lifts_the_cube_and_its_fingers_carry_the_weight(example):
    printed = example("grasp_franka.py")
    height, carried, weight = numbers(printed, "The cube is")
    assert height == pytest.approx(0.15, abs=0.005) and carried == pytest.approx(weight, rel=0.01)
    assert numbers(printed, "lift")[1::3] == pytest.approx([-10, 10], rel=0.01)
