"""What charts are made of, without a browser: axes, history, the origin of recorded values, and key bindings."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scenes import add_panda, run, sense
from vis_tools import resting_box

import genesis_sensors as gs
from genesis_sensors.recorders import Replay, read_replay
from genesis_sensors.vis.chart_html import axis, chart_html
from genesis_sensors.vis.charts import Chart, History, Series, charts_of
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


@pytest.mark.parametrize(
    "choose",
    [
        lambda a, b: max(a.read()[0, 2], b.read()[0, 2]),
        lambda a, _: (forces := a.read())[forces[:, 2].argmax()],
        lambda a, _: np.divide(array := a.read().cpu().numpy(), 9.81, out=array),
    ],
)
def test_a_value_that_is_chosen_or_changed_by_looking_at_numbers_gets_no_label(tmp_path, choose):
    scene, box = resting_box()
    sensors = [sense(scene, "ContactForce", each) for each in scene.entities]
    scene.add_recorder(lambda: choose(*sensors), Replay(tmp_path / "a.replay"))
    scene.build(n_envs=2)
    run(scene, 3)
    assert not read_replay(tmp_path / "a.replay").channel_names


def test_a_value_whose_origin_changes_is_warned_of(tmp_path):
    scene, box = resting_box()
    force = sense(scene, "ContactForce", box)
    scene.add_recorder(lambda: force.read()[int(scene.t > 5)], Replay(tmp_path / "a.replay"))
    scene.build(n_envs=2)
    with pytest.warns(gs.GenesisWarning, match="'box: ContactForce, environment 0'.*elsewhere") as caught:
        run(scene, 20)
    assert len(caught) == 1


@pytest.mark.filterwarnings("ignore:.*diverged")
def test_charts_show_no_number_for_a_miss_or_a_diverged_environment_and_the_newest_of_a_history(tmp_path):
    class Two(gs.sensors.Custom):
        n_channels = 1

        def measure(self, scene):
            return torch.full((2, 1), 2.0, device=gs.device)

    scene, box = resting_box()
    scene.add_sensor(Two(entity_idx=box.idx, draw_debug=True))
    eye = {"pattern": gs.sensors.DepthCameraPattern(res=(9, 8)), "return_points": False, "pos_offset": (1, 0, 1)}
    depth = scene.add_sensor(gs.sensors.DepthCamera(**eye, history_length=2, draw_debug=True))
    depth.start_recording(Replay(tmp_path / "a.replay"))
    scene.build(n_envs=2)
    box.set_dofs_velocity(1e15, envs_idx=1)
    run(scene, 2)
    recorded = read_replay(tmp_path / "a.replay")
    (_, twos), (_, cells) = recorded._charts
    np.testing.assert_array_equal(twos[-1, :, 0], [2, np.nan])
    assert np.isnan(cells[-1, 0].reshape(8, 9)).all(axis=1).tolist() == [True] * 4 + [False] * 4
    ((chart, _),) = charts_of("distances", (2, 8, 9), recorded._header.legend("distances"))
    assert chart.size == 72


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
