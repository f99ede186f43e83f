"""What a browser shows of the examples' `--vis`."""

import contextlib
import runpy
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from page_tools import charts, click, field, keep_screenshot, running, titled, until, wait_for_field

import genesis_sensors as gs

EXAMPLES = Path(__file__).parents[2] / "examples" / "sensors"


@contextlib.contextmanager
def example(monkeypatch, name, *flags):
    """Runs it in a thread, and gives its scene that has a viewer."""
    scenes, step, interrupted = [], gs.Scene.step, threading.Event()

    def step_until_interrupted(scene):
        if scene.viewer is not None and not scenes:
            scenes.append(scene)
        if interrupted.is_set():
            raise KeyboardInterrupt
        step(scene)

    def stop():
        interrupted.set()
        scenes[0].viewer.stop()

    monkeypatch.setattr(gs.Scene, "step", step_until_interrupted)
    monkeypatch.setattr(sys, "argv", [name, "--vis", *flags])
    with running(lambda: runpy.run_path(str(EXAMPLES / name), run_name="__main__"), stop):
        yield until(lambda: scenes)[0]


def test_sixteen_go2s_stand_apart(tab, monkeypatch):
    with example(monkeypatch, "contact_force_go2.py", "--n-envs", "16", "--seconds", "0.01") as scene:
        until(lambda: scene.t > 60)
        scene.viewer.pause()
        tab.goto(scene.viewer.url)
        assert until(field(tab, "Drawn").input_value) in ("64 arrows, 0 spheres", "32 arrows, 0 spheres")
        bodies = next(node for name, node in scene.viewer._page._nodes.items() if "go2 base" in name).batched_positions
        gaps = np.linalg.norm(bodies[:, None] - bodies, axis=-1)
        assert len(bodies) == 16 and gaps[np.triu_indices(16, 1)].min() > 0.75
        keep_screenshot(tab, "go2")


def test_the_grasp_waits_for_its_page_says_when_it_has_ended_and_runs_again(tab, monkeypatch):
    with example(monkeypatch, "grasp_franka.py") as scene:
        tab.wait_for_timeout(200)
        assert scene.t <= 1
        tab.goto(scene.viewer.url)
        tab.get_by_text("The run has ended.").wait_for()
        wait_for_field(tab, "Time", "3.000 s, step 600")
        finger = titled(charts(tab, "at 3.000 s"), "panda/left_finger: ContactForce in the world frame (N)")
        assert finger["x"][0] == 0 and finger["values"]["y"] == pytest.approx(-10, rel=0.01)
        keep_screenshot(tab, "grasp")
        scene.viewer.pause()
        click(tab, "Run again")
        wait_for_field(tab, "Time", "0.005 s, step 1")
        tab.get_by_text("Paused.").wait_for()
    tab.get_by_text("The script has closed this page.").wait_for()
