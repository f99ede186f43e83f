"""The numbers on the page, live and in a replay, read in a browser. A class shares one page, which is slow to load."""

import base64
import io
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from page_tools import (
    charts,
    click,
    field,
    keep_screenshot,
    new_tab,
    playing,
    running,
    titled,
    until,
    viewing,
    wait_for_field,
)
from PIL import Image
from vis_tools import add_green_arrow, resting_box, run

import genesis_sensors as gs
from genesis_sensors.recorders import MPLLinePlot, Replay
from genesis_sensors.vis.keybindings import Key, KeyAction, Keybind, KeyMod

WEIGHT = 9.81  # N, of the box; environment k presses it down with k newtons more
STEADY = {"large": 612.144, "small": -0.002, "tiny": 3.5e-7, "huge": -123456789.0}
ARM = """<mujoco model="{}"><worldbody><body name="base" pos="{} 0 1"><geom size="0.05"/>
  <body name="arm"><joint name="shoulder" axis="0 1 0"/><geom size="0.03" pos="0.2 0 0" contype="0" conaffinity="0"/>
  <body name="rod"><joint name="slide" type="slide" range="0 0.1"/><geom size="0.01" contype="0" conaffinity="0"/>
  </body></body></body></worldbody></mujoco>"""


def press(scene, box, n_steps):
    box.control_dofs_force(-torch.arange(scene.n_envs, dtype=torch.float32)[:, None], 2)
    run(scene, n_steps)


def add_pad_and_rays(scene):
    """A 2 cm cube of 8 g on the corner of the pad that lies towards +x and +y, and 2 by 3 rays onto the ground."""
    table = scene.add_entity(gs.morphs.Box(size=(0.2, 0.2, 0.1), pos=(0, 0.4, 0.05), fixed=True), name="table")
    scene.add_entity(gs.morphs.Box(size=(0.02,) * 3, pos=(0.03, 0.42, 0.11)), gs.materials.Rigid(rho=1000))
    pad = {"size": (0.08, 0.06), "shape": (8, 6), "pos_offset": (0, 0, 0.05)}
    scene.add_sensor(gs.sensors.TactileArray(entity_idx=table.idx, draw_debug=True, **pad))
    pattern = gs.sensors.GridPattern(resolution=0.1, size=(0.1, 0.2))
    scene.add_sensor(gs.sensors.Raycaster(pattern=pattern, pos_offset=(0.4, 0, 0.5), draw_debug=True))


def check_pad_and_rays(found):
    pad = titled(found, "table: TactileArray, pressing force on each cell (N)")
    assert pad["scale"] == pytest.approx([0, 0.008 * 9.81 / 4], rel=0.01)
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(pad["picture"].partition(",")[2]))))
    assert pixels.shape == (6, 8, 3) and np.argwhere(pixels.sum(axis=2) < 300).tolist() == [
        [0, 6],
        [0, 7],
        [1, 6],
        [1, 7],
    ]
    total = titled(found, "table: TactileArray, sum of the cells (N)")
    assert total["values"]["z"] == pytest.approx(-0.008 * 9.81, rel=1e-3)
    assert titled(found, "world: Raycaster distances (m)")["scale"] == pytest.approx([0.5, 0.5])


def check_steady(found, titles):
    steady = [titled(found, title) for title in titles]
    assert [chart["y"] for chart in steady] == [["612.144"], ["-0.002"], ["3.5e-07"], ["-1.23457e+08"]]
    assert all(chart["is_whole"] for chart in found)


class TestLive:
    @pytest.fixture(scope="class")
    @classmethod
    def opened(cls, browser):
        gs.init(seed=0, logging_level="warning")
        shown = gs.options.VisOptions(rendered_envs_idx=[0, 1], shadow=False)
        scene, box = resting_box(**viewing(realtime_factor=None), vis_options=shown)
        force = add_green_arrow(scene, box)
        for name, x in (("left", 1), ("right", 2)):
            arm = scene.add_entity(gs.morphs.MJCF(file=ARM.format(name, x)))
            scene.add_sensor(gs.sensors.ContactForce(entity_idx=arm.idx, draw_debug=True))
        scene.add_sensor(gs.sensors.JointTorque(entity_idx=arm.idx, draw_debug=True))
        add_pad_and_rays(scene)
        scene.add_recorder(lambda: STEADY, MPLLinePlot(title="Steady", x_label="Clock", y_label="lbf"))
        scene.add_recorder(lambda: {"load": force.read()[:, 2]}, MPLLinePlot())
        scene.add_recorder(lambda: 2 * force.read(), MPLLinePlot(title="Twice", labels=tuple("abc"), env_idx=2))
        scene.build(n_envs=5, env_spacing=(3, 3))
        with new_tab(browser) as tab:
            tab.goto(scene.viewer.url)
            yield SimpleNamespace(scene=scene, box=box, tab=tab, at_first=charts(tab, "environment 0, at 0.000 s"))
        scene.destroy()

    @pytest.fixture
    def live(self, opened):
        field(opened.tab, "Environment").fill("-1")
        until(lambda: opened.scene.viewer._controls.env is None)
        opened.scene.reset()
        press(opened.scene, opened.box, 30)
        opened.scene.viewer.update()
        opened.found = charts(opened.tab, "environment 0, at 0.300 s")
        return opened

    def test_a_page_that_is_opened_before_the_first_step_gets_its_lines(self, live):
        assert live.at_first[0]["values"] == {"x": 0, "y": 0, "z": 0}
        points = np.reshape(live.found[0]["lines"][2], (-1, 2))
        assert points.shape == (31, 2) and points[[0, -1], 0].tolist() == [0, 1000] and points[-1, 1] < points[0, 1]
        keep_screenshot(live.tab, "live")

    def test_a_steady_value_stands_whole_on_its_axis(self, live):
        check_steady(live.found, [f"Steady - {name} (lbf)" for name in STEADY])

    def test_charts_give_the_entity_the_units_the_names_and_the_present_value(self, live):
        assert titled(live.found, "box: ContactForce (N)")["values"]["z"] == pytest.approx(WEIGHT, rel=1e-4)
        for name in ("left", "right"):
            assert list(titled(live.found, f"{name}/base: ContactForce (N)")["values"]) == ["x", "y", "z"]
        assert list(titled(live.found, "right: JointTorque (N m)")["values"]) == ["shoulder"]
        assert list(titled(live.found, "right: JointTorque (N)")["values"]) == ["slide"]
        assert list(titled(live.found, "load - box: ContactForce (N)")["values"]) == ["z"]
        assert list(titled(live.found, "Twice")["values"]) == ["a", "b", "c"]
        assert "Clock" in titled(live.found, "Steady - large (lbf)")["text"]

    @pytest.mark.parametrize("env", [1, 3], ids=["rendered", "not rendered"])
    def test_an_environment_that_is_chosen_while_paused_has_its_history(self, live, env):
        viewer = live.scene.viewer
        viewer.pause()
        with running(live.scene.step, viewer.resume):
            wait_for_field(live.tab, "Time", "0.310 s, step 31")
            field(live.tab, "Environment").fill(str(env))
            wait_for_field(live.tab, "Drawn", "1 arrows, 60 spheres")
            found = until(lambda: charts(live.tab, f"environment {env}, at 0.310 s"), lambda c: c[5]["scale"])
        assert found[0]["values"]["z"] == pytest.approx(WEIGHT + env, rel=1e-4) and len(found[0]["lines"][2]) == 2 * 32
        assert titled(found, "load - box: ContactForce (N)")["values"]["z"] == pytest.approx(WEIGHT + env, rel=1e-4)
        pinned = titled(found, "Twice")
        assert pinned["when"].startswith("environment 2") and pinned["values"]["c"] == pytest.approx(23.62, rel=1e-4)
        check_pad_and_rays(found)

    def test_an_environment_beyond_the_batch_is_replaced_in_the_box_while_the_script_does_nothing(self, live):
        field(live.tab, "Environment").fill("99")
        wait_for_field(live.tab, "Environment", "4")
        assert charts(live.tab, "environment 4, at 0.300 s")[0]["values"]["z"] == pytest.approx(WEIGHT + 4, rel=1e-4)
        live.tab.get_by_text("next step, to draw that environment").wait_for()

    def test_charts_start_again_with_the_time_at_a_reset(self, live):
        live.scene.reset()
        run(live.scene, 5)
        live.scene.viewer.update()
        wait_for_field(live.tab, "Time", "0.050 s, step 5")
        lines = [chart for chart in charts(live.tab, "environment 0, at 0.050 s") if chart["lines"]]
        assert all(chart["when"].endswith("at 0.050 s") and max(chart["x"]) <= 0.05 for chart in lines)

    def test_pause_stays_in_reach_below_the_last_chart(self, live):
        live.tab.evaluate("[...document.querySelectorAll('.gs-chart')].at(-1).scrollIntoView()")
        box = live.tab.get_by_role("button", name="Pause").bounding_box()
        assert live.tab.locator(".gs-chart").first.bounding_box()["y"] < -1000
        assert (
            live.tab.evaluate("([x, y]) => document.elementFromPoint(x + 20, y + 10).innerText", [box["x"], box["y"]])
            == "Pause"
        )

    def test_charts_are_found_by_name(self, live):
        field(live.tab, "Find charts").fill("SHOULDER")
        live.tab.get_by_text(f"1 of {len(live.found)} charts are shown").wait_for()
        field(live.tab, "Find charts").fill("")

    def test_keys_and_their_buttons_call_back_in_the_thread_that_steps(self, live):
        viewer, tab, calls = live.scene.viewer, live.tab, []

        def bind(name, *keys):
            return Keybind(name, *keys, callback=calls.append, args=(name,))

        def after(name):
            until(lambda: live.scene.step() or name in calls)
            return [calls.pop(0) for _ in range(len(calls))]

        viewer.register_keybinds(
            bind("<b>go</b>", Key.W, KeyAction.PRESS),
            bind("stop", Key.W),
            bind("run", Key.W, KeyAction.PRESS, (KeyMod.SHIFT,)),
            bind("climb", Key.UP, KeyAction.HOLD),
            bind("top", Key.UP),
            bind("less", Key.COMMA, KeyAction.PRESS, (KeyMod.SHIFT,)),
        )
        button = tab.get_by_role("button", name="W <b>go</b> / stop")
        button.wait_for()
        field(tab, "Find charts").press("w")  # typing is not a command
        field(tab, "Find charts").fill("")
        tab.mouse.click(100, 380)
        tab.keyboard.press("w")
        assert after("stop") == ["<b>go</b>", "stop"]
        tab.keyboard.press("Shift+W")
        assert after("stop") == ["run", "stop"]
        tab.keyboard.press("Shift+Comma")
        assert after("less") == ["less"]
        tab.keyboard.down("ArrowUp")
        until(lambda: live.scene.step() or len(calls) > 2)
        tab.keyboard.up("ArrowUp")
        assert set(after("top")[:-1]) == {"climb"}
        tab.evaluate("document.querySelector('.gs-keys').scrollIntoView({ block: 'end' })")
        button.click()
        assert after("stop") == ["<b>go</b>", "stop"]
        keep_screenshot(tab, "keys")


class TestReplay:
    @pytest.fixture(scope="class")
    @classmethod
    def opened(cls, browser, tmp_path_factory):
        gs.init(seed=0, logging_level="warning")
        scene, box = resting_box(vis_options=gs.options.VisOptions(rendered_envs_idx=[4, 7, 30]))
        force, file = add_green_arrow(scene, box), tmp_path_factory.mktemp("replay") / "a.replay"
        scene.add_recorder(
            lambda: {"force": force.read(), "many": np.arange(24.0), "rows": np.eye(36, 2), **STEADY}, Replay(file)
        )
        scene.build(n_envs=36, env_spacing=(1, 1))
        press(scene, box, 200)
        scene.destroy()
        with playing(file) as page, new_tab(browser) as tab:
            tab.goto(page.url)
            yield tab

    @pytest.fixture
    def tab(self, opened):
        field(opened, "Frame").fill("20")
        field(opened, "Frame").blur()
        wait_for_field(opened, "Time", "0.200 s, frame 20")
        return opened

    def test_a_steady_value_stands_whole_on_its_axis(self, tab):
        check_steady(charts(tab, "environment 4, at 0.200 s"), STEADY)
        keep_screenshot(tab, "replay")

    def test_a_guess_at_the_environments_axis_is_said_to_be_one(self, tab):
        rows = titled(charts(tab, "environment 4, at 0.200 s"), "rows")
        assert rows["when"] == "row 4, taken for environment 4, at 0.200 s"

    def test_all_of_24_values_are_charted(self, tab):
        many = [chart["values"] for chart in charts(tab, "environment 4, at 0.200 s") if chart["title"] == "many"]
        assert [item for chart in many for item in chart.items()] == [(f"many[{k}]", k) for k in range(24)]

    def test_playback_waits_while_the_slider_is_held(self, tab):
        track = tab.locator(".mantine-Slider-root").bounding_box()
        tab.mouse.move(track["x"] + track["width"] / 2, track["y"] + track["height"] / 2)
        click(tab, "Resume")
        tab.get_by_text("Playing a replay.").wait_for()
        tab.mouse.down()
        tab.get_by_text("Paused.").wait_for()

        def frames():
            return [int(field(tab, label).input_value().split()[-1]) for label in ("Time", "Frame")]

        until(frames, lambda shown: shown[0] == shown[1] and 90 < shown[0] < 110)
        held = field(tab, "Time").input_value()
        tab.wait_for_timeout(300)
        assert field(tab, "Time").input_value() == held
        tab.mouse.up()
        until(field(tab, "Time").input_value, lambda text: text != held)
        click(tab, "Pause")
        tab.get_by_role("button", name="Resume").wait_for()

    def test_only_recorded_environments_are_on_offer(self, tab):
        menu = field(tab, "Environment")
        menu.click()
        assert until(tab.get_by_role("option").all_inner_texts) == ["All", "4", "7", "30"]
        menu.fill("5")
        menu.press("Enter")
        menu.blur()
        wait_for_field(tab, "Environment", "All")
        for choice, env in (("30", 30), ("All", 4)):
            menu.click()
            tab.get_by_role("option", name=choice).dispatch_event("click")
            assert charts(tab, f"environment {env}, at 0.200 s")[0]["values"]["z"] == pytest.approx(
                WEIGHT + env, rel=1e-4
            )


def test_a_replay_charts_the_debug_sensors_and_one_environments_vector_in_a_batch_of_three(tab, tmp_path):
    scene, box = resting_box()
    force = add_green_arrow(scene, box)
    add_pad_and_rays(scene)
    scene.add_recorder(None, Replay(tmp_path / "none.replay", hz=5))
    vectors = lambda: {"sliced": force.read()[1], "worked out": force.read()[2] / 2}  # noqa: E731
    scene.add_recorder(vectors, Replay(tmp_path / "vectors.replay", hz=5))
    scene.build(n_envs=3, env_spacing=(1, 1))
    press(scene, box, 20)
    scene.destroy()

    with playing(tmp_path / "none.replay") as page:
        tab.goto(page.url)
        click(tab, "Step")
        found = charts(tab, "environment 0, at 0.200 s")
        assert titled(found, "box: ContactForce (N)")["values"]["z"] == pytest.approx(WEIGHT, rel=1e-4)
        check_pad_and_rays(found)
        wait_for_field(tab, "Drawn", "3 arrows, 180 spheres")  # the cells, and the rays' starts and hits
        keep_screenshot(tab, "pad")
    with playing(tmp_path / "vectors.replay") as page:
        tab.goto(page.url)
        click(tab, "Step")
        found = charts(tab, "at 0.200 s")
    sliced = titled(found, "sliced - box: ContactForce, environment 1 (N)")["values"]
    assert sliced == pytest.approx({"x": 0, "y": 0, "z": WEIGHT + 1}, abs=1e-3)
    assert list(titled(found, "worked out")["values"].values()) == pytest.approx([0, 0, WEIGHT / 2 + 1], abs=1e-3)
