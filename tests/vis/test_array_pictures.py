"""What array sensors draw, and the names that charts and replays take from sensors."""

import numpy as np
import pytest
from scenes import add_array_sensors, add_ball, add_cube, close, new_scene, run, sense

import genesis_sensors as gs
from genesis_sensors.recorders import MPLLinePlot, NPZFile, Replay, figures, read_replay


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def marks_after(scene, steps):
    scene.build(n_envs=2, env_spacing=(0, 0))
    run(scene, steps)
    return scene._drawn_scene().frame(0).marks


def test_hits_are_drawn_where_rays_land_and_misses_are_not():
    scene = new_scene(ground=False)
    scene.add_entity(gs.morphs.Box(size=(0.25, 0.25, 0.2), fixed=True))
    options = {"pos_offset": (0, 0, 1), "draw_debug": True, "debug_ray_start_color": (0, 0, 0, 0)}
    scene.add_sensor(gs.sensors.Raycaster(pattern=gs.sensors.GridPattern(0.1, (0.4, 0.4)), **options))
    close(marks_after(scene, 1)["start"], [(x, y, 0.1) for x in (-0.1, 0, 0.1) for y in (-0.1, 0, 0.1)], atol=1e-6)


def test_a_pad_is_reddest_under_a_ball():
    scene = new_scene(ground=False)
    plate = scene.add_entity(gs.morphs.Box(size=(0.1, 0.1, 0.02), pos=(0, 0, -0.01), fixed=True))
    add_ball(scene, pos=(0.015, -0.005, 0.05))
    sense(scene, "TactileArray", plate, size=(0.1, 0.1), shape=(10, 10), pos_offset=(0, 0, 0.01), draw_debug=True)
    marks = marks_after(scene, 10)
    assert len(marks) == 100
    close(marks["start"][marks["color"][:, 0].argmax()], (0.015, -0.005, 0), atol=1e-6)


def test_probes_show_whether_they_touch_and_what_is_nearest():
    scene = new_scene()
    cube, places = add_cube(scene), [(0, 0, -0.05), (0, 0, 0.05)]
    sense(scene, "ContactProbe", cube, probe_local_pos=places, draw_debug=True)
    sense(scene, "SurfaceDistanceProbe", cube, probe_local_pos=[(0.3, 0, 0)], track_link_idx=[0], draw_debug=True)
    marks = marks_after(scene, 5)
    close(marks["start"][marks["color"][:, 0] == 1], [(0, 0, 0), (0.3, 0, 0)], atol=1e-3)
    close(marks["start"][marks["color"][:, 2] == 1], [(0, 0, 0.1), (0.3, 0, 0.05)], atol=1e-3)


def test_plots_and_replays_carry_a_sensors_names_and_units(monkeypatch):
    saved = []
    monkeypatch.setattr(figures, "save", lambda path, traces, options: saved.extend(traces))
    scene = new_scene()
    cube = add_cube(scene)
    cell, force = sense(scene, "ForceTorque", cube), sense(scene, "ContactForce", cube, history_length=2)
    cell.start_recording(MPLLinePlot(save_to_filename="cell.png", show_window=False))
    force.start_recording(Replay("force.replay"))
    scene.build(n_envs=2)
    scene.step()
    scene.stop_recording()
    assert [(trace.title, trace.labels) for trace in saved] == [("force (N)", [*"xyz"]), ("torque (N m)", [*"xyz"])]
    recorded = read_replay("force.replay")
    assert recorded.channel_names == {"data": [*"xyz", "x [t-1]", "y [t-1]", "z [t-1]"]}
    assert recorded.units == {"data": ["N"] * 6}


def test_the_viewer_and_recorders_take_array_sensors():
    scene = gs.Scene(show_viewer=True, viewer_options=gs.options.ViewerOptions(realtime_factor=None))
    scene.add_entity(gs.morphs.Plane())
    add_array_sensors(scene, add_cube(scene), draw_debug=True)
    options = {"pos_offset": (1, 0, 2), "return_points": False, "draw_debug": True}
    finder = scene.add_sensor(gs.sensors.Raycaster(pattern=gs.sensors.RaycastPattern([(0, 0, -1)]), **options))
    finder.start_recording(NPZFile("range.npz"))
    scene.build(n_envs=2)
    run(scene, 3)
    scene.viewer.update()
    charts = {chart.title: series(0).values[-1] for chart, series in scene.viewer._page.charts._charts}
    scene.destroy()
    close(charts["world: Raycaster"], 2)
    assert len(charts["box: KinematicTaxel force, length"]) == 9 and len(charts["box: Raycaster distances"]) == 45
    close(np.load("range.npz")["distances"][-1], 2)
