"""What charts are made of, without a browser: axes, history, the origin of recorded values, and key bindings."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scenes import add_panda
from vis_tools import resting_box

import genesis_sensors as gs
from genesis_sensors.recorders import Replay, read_replay
from genesis_sensors.vis.chart_html import axis, chart_html
from genesis_sensors.vis.charts import Chart, History, Series
from genesis_sensors.vis.keybindings import Key, KeyAction, Keybind, KeyMod
from genesis_sensors.vis.keyboard import Keyboard


def test_every_label_of_an_axis_is_its_ticks_value():
    rng = np.random.default_rng(0)
    for _ in range(2000):
        low = rng.choice([-1, 0, 1]) * 10 ** rng.uniform(-12, 12)
        high = low + (abs(low) or 1) * 10 ** rng.uniform(-9, 3)
        bottom, top, ticks = axis(low, high)
        slack = (top - bottom) / 1000
        assert bottom - slack <= low and high <= top + slack and 1 <= len(ticks) <= 7
        assert all(abs(float(label) - tick) <= slack for label, tick in ticks.items())


def test_a_long_line_keeps_its_one_peak_and_a_value_that_is_not_finite_leaves_a_gap():
    values = np.zeros((1000, 1))
    values[333], values[600:650], values[-1] = 40, np.nan, np.inf
    html = chart_html(Chart("a", "N", ("z",)), Series(np.arange(1000) / 100, values, None))
    before, after = html.partition("gs-lines")[2].split('d="')[1].partition('"')[0].split("M")[1:]
    assert " 0 " in before and "<data>inf</data>" in html and ">40</span>" in html and after


def test_old_samples_are_kept_only_of_the_environments_that_were_watched():
    history = History(length=10, n_whole=3)
    for step in range(20):
        history.add(step, np.arange(4.0)[:, None] + 10 * step, {2: 0})
    assert history.series(2, True).values.ravel().tolist() == list(range(102, 200, 10))
    assert history.series(3, True).values.ravel().tolist() == [173, 183, 193]


def test_recorded_values_keep_the_names_and_units_of_where_they_come_from(tmp_path):
    scene, box = resting_box()
    arm = add_panda(scene, pos=(1, 0, 0))
    force, other = (scene.add_sensor(gs.sensors.ContactForce(entity_idx=each.idx)) for each in (box, arm))
    both = scene.group_sensors([force, other])
    cases = {  # the value, its names, and whether it has an axis for the three environments
        "whole": (lambda: force.read(), ["x", "y", "z"], True),
        "column": (lambda: force.read()[:, 2], ["z"], True),
        "row": (lambda: force.read()[1, 1:], ["y", "z"], False),
        "asked for": (lambda: force.read(envs_idx=[2, 0])[:, 0], ["environment 2 x", "environment 0 x"], False),
        "turned": (lambda: box.get_pos().T[:1], [f"environment {k} x" for k in range(3)], False),
        "group": (lambda: both.read()[..., 2], ["box z", "panda/link0 z"], True),
        "joints": (lambda: arm.get_dofs_position([7, 1]), ["finger_joint1", "joint2"], True),
        "changed": (lambda: force.read().mul_(1000), [], True),
        "worked out": (lambda: torch.ones(3), [], False),
    }
    scene.add_recorder(lambda: {name: case[0]() for name, case in cases.items()}, Replay(tmp_path / "a.replay"))
    scene.build(n_envs=3)
    assert "read" not in vars(force) and "get_pos" not in vars(box)
    header = read_replay(tmp_path / "a.replay")._header
    assert {name: (header.legend(name).names, header.legend(name).is_by_env) for name in cases} == {
        name: case[1:] for name, case in cases.items()
    }
    assert header.units["joints"] == ["m", "rad"] and header.sources["joints"] == "panda: joint position"


@pytest.fixture
def keyboard():
    bound = Keyboard(SimpleNamespace(offer=lambda buttons: None), 0.1)
    bound.change((Keybind("jump", Key.SPACE), Keybind("quit", Key.ESCAPE, protected=True, allow_overload=False)))
    return bound


@pytest.mark.parametrize(
    "new, overwrite",
    [
        (Keybind("jump", Key.J), False),
        (Keybind("hop", Key.SPACE), False),
        (Keybind("leave", Key.ESCAPE, KeyAction.PRESS), True),
        ("space", True),
    ],
)
def test_a_binding_that_clashes_changes_nothing(keyboard, new, overwrite):
    with pytest.raises(gs.GenesisException, match="has the name or key of|give each as a Keybind"):
        keyboard.change((Keybind("fine", Key.F), new), overwrite=overwrite)
    with pytest.raises(gs.GenesisException, match="There are: jump, quit"):
        keyboard.find("fine")


def test_overwrite_replaces_a_binding(keyboard):
    keyboard.change((Keybind("hop", Key.SPACE),), overwrite=True)
    with pytest.raises(gs.GenesisException, match="There are: quit, hop"):
        keyboard.find("jump")


@pytest.mark.parametrize("wrong", [{"key": "w"}, {"callback": 3}, {"key_mods": (KeyMod.NUMLOCK,)}, {"name": ""}])
def test_a_binding_that_could_not_work_is_refused(wrong):
    with pytest.raises(gs.GenesisException, match=f"Keybind.{next(iter(wrong))}="):
        Keybind(**{"name": "a", "key": Key.A, **wrong})
