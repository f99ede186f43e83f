"""CSV, NPZ and plots. The oracle is what the sensor read at each step."""

import csv
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from vis_tools import add_green_arrow, resting_box, run

import genesis_sensors as gs
from genesis_sensors.recorders import CSVFile, MPLLinePlot, NPZFile, PyQtLinePlot, Replay, figures, plotters


@pytest.fixture(autouse=True)
def _in_an_empty_folder_with_no_display(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plotters, "_can_open_window", lambda: False)


def rows(name):
    with open(name, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def record(data_func, options, n_steps=3, **building):
    scene, _ = resting_box()
    scene.add_recorder(data_func, options)
    scene.build(**building)
    run(scene, n_steps)
    scene.stop_recording()


@pytest.mark.parametrize("n_envs", [0, 2])
def test_files_hold_every_reading_from_time_zero(n_envs):
    scene, box = resting_box()
    sensor = add_green_arrow(scene, box, noise=0.1)
    sensor.start_recording(CSVFile(filename="logs/force.csv"))
    sensor.start_recording(NPZFile("force.npz"))
    scene.build(n_envs=n_envs)
    readings = np.array([sensor.read(), *((scene.step(), sensor.read())[1] for _ in range(5))])
    header, *table = rows("logs/force.csv")
    assert header == ["timestamp", *(f"data_{k + 1}" for k in range(readings[0].size))]
    assert [row[0] for row in table] == ["0.0", "0.01", "0.02", "0.03", "0.04", "0.05"]
    np.testing.assert_array_equal(np.array(table, np.float32)[:, 1:], readings.reshape(6, -1))
    scene.stop_recording()
    scene.step()
    np.testing.assert_array_equal(np.load("force.npz")["data"], readings)
    assert len(rows("logs/force.csv")) == 7


def test_dicts_named_tuples_and_flags_keep_their_names():
    scene, box = resting_box()
    imu, contact = (scene.add_sensor(kind(entity_idx=box.idx)) for kind in (gs.sensors.IMU, gs.sensors.Contact))
    scene.start_recording(lambda: {"imu": imu.read(), "file": contact.read()}, NPZFile("all.npz"))
    scene.add_recorder(lambda: {"touch": contact.read(), "pair": (1, 2)}, CSVFile("all.csv"))
    scene.add_recorder(scene.read_sensors, NPZFile("types.npz"))
    scene.build()
    run(scene, 5)
    scene.destroy()
    assert list(np.load("all.npz")) == ["timestamp", "imu.lin_acc", "imu.ang_vel", "imu.mag", "file"]
    assert np.load("all.npz")["file"].dtype == bool and np.load("types.npz")["IMU"].shape == (6, 9)
    assert rows("all.csv")[::6] == [["timestamp", "touch", "pair_1", "pair_2"], ["0.05", "1", "1", "2"]]


def test_a_buffer_that_is_reused_is_copied():
    buffer = np.zeros(1)
    record(lambda: np.add(buffer, 1, out=buffer), NPZFile("count.npz"))
    assert np.load("count.npz")["data"].ravel().tolist() == [1, 2, 3, 4]


def test_hz_thins_the_samples():
    record(lambda: 1, NPZFile("slow.npz", hz=25), n_steps=9)
    assert np.load("slow.npz")["timestamp"].tolist() == [0, 0.04, 0.08]
    with pytest.warns(gs.GenesisWarning, match="taken as 33.33"):
        record(lambda: 1, NPZFile("slow.npz", hz=30))


def test_time_goes_on_through_resets_which_may_begin_new_files():
    scene, _ = resting_box()
    scene.add_recorder(lambda: scene.t, CSVFile("whole.csv"))
    scene.add_recorder(lambda: scene.t, NPZFile("episode.npz", save_on_reset=True))
    scene.build()
    for _ in range(2):
        run(scene, 2)
        scene.reset()
        scene.reset()
    assert rows("whole.csv")[-2:] == [["0.03", "1"], ["0.04", "2"]]
    assert [np.load(f"episode_{k}.npz")["data"].tolist() for k in range(2)] == [[0, 1, 2], [1, 2]]


def test_labels_stay_text_in_a_spreadsheet():
    labels = ["=1+1", "+x", "-y", "@z", " =2", 'a,"b"\nc', "d;=3", "Kraft ü"]
    record(lambda: -np.ones(8), CSVFile("labels.csv", header=labels))
    header, first, *_ = rows("labels.csv")
    assert header[1:] == ["'=1+1", "'+x", "'-y", "'@z", "' =2", *labels[5:]]
    assert first[1] == "-1.0"


@pytest.mark.parametrize(
    "data, options, complaint",
    [
        (1, CSVFile("file/a.csv"), "cannot be written"),
        (1, NPZFile("file/a.npz"), "cannot be written"),
        (1, Replay("."), "cannot be written"),
        (1, MPLLinePlot(save_to_filename="file/a.png"), "cannot be written"),
        ((1, 2), CSVFile("a.csv", header=["x"]), "1 names, but the data has 2"),
        ((1, 2), MPLLinePlot(labels=["x"]), "does not fit"),
        (np.zeros(100), MPLLinePlot(), "1 to 64"),
        ({"timestamp": 1}, NPZFile("a.npz"), "another name"),
        ("text", CSVFile("a.csv"), "give numbers"),
    ],
)
def test_faults_show_at_build_and_spoil_no_file(tmp_path, data, options, complaint):
    (tmp_path / "file").write_text("kept")
    scene, _ = resting_box()
    scene.add_recorder(lambda: 1, CSVFile("file"))
    scene.add_recorder(lambda: data, options)
    with pytest.raises(gs.GenesisException, match=complaint):
        scene.build()
    assert not scene.is_built and [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


@pytest.mark.parametrize(
    "call, complaint",
    [
        (lambda scene: scene.add_recorder(3, CSVFile("a.csv")), "data_func=3"),
        (lambda scene: scene.add_recorder(None, CSVFile("a.csv")), "data_func=None"),
        (lambda scene: scene.add_recorder(int, "a.csv"), "rec_options='a.csv'"),
        (lambda scene: scene.add_recorder(int, NPZFile("a.csv")), "ends in .npz"),
        (lambda scene: [scene.add_recorder(int, CSVFile(name)) for name in ("a", "./a")], "already writes"),
        (lambda scene: (scene.build(), scene.add_recorder(int, CSVFile("a.csv"))), "before scene.build"),
        (lambda _: CSVFile(), "needs the option 'filename'"),
        (lambda _: CSVFile("a.csv", hz=0), "hz=0"),
    ],
)
def test_bad_recorders_are_explained(call, complaint):
    with pytest.raises(gs.GenesisException, match=complaint):
        call(resting_box()[0])


def test_data_that_changes_shape_raises_and_the_rows_so_far_are_saved():
    sizes = iter([2, 2, 3])
    scene, _ = resting_box()
    scene.add_recorder(lambda: np.ones(next(sizes)), NPZFile("a.npz"))
    scene.build()
    with pytest.raises(gs.GenesisException, match="same names and shapes"):
        run(scene, 2)
    assert np.load("a.npz")["data"].shape == (2, 2)


def test_all_files_are_whole_after_ctrl_c():
    script = """if True:
        import signal, genesis_sensors as gs
        signal.signal(signal.SIGINT, signal.default_int_handler)
        gs.init()
        scene, to = gs.Scene(), gs.recorders
        ball = scene.add_entity(gs.morphs.Sphere())
        plot = to.MPLLinePlot(save_to_filename="a.png", show_window=False)
        for options in (to.CSVFile("a.csv"), to.NPZFile("a.npz"), to.Replay("a.replay"), plot):
            scene.add_recorder(ball.get_pos, options)
        scene.build()
        for _ in range(7):
            scene.step()
        signal.raise_signal(signal.SIGINT)
    """
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.stderr.strip().endswith("KeyboardInterrupt")
    assert (
        len(rows("a.csv")) - 1 == len(np.load("a.npz")["data"]) == len(gs.recorders.read_replay("a.replay").times) == 8
    )
    assert Image.open("a.png").size == (1400, 600)


def test_with_no_display_a_plot_becomes_a_png_that_replaces_nothing(tmp_path):
    (tmp_path / "foot_force.png").write_text("mine")
    record(lambda: (1, 2), PyQtLinePlot(title="../Foot force", labels=("$\\bad{$", "_y"), window_size=(300, 200)))
    assert (tmp_path / "foot_force.png").read_text() == "mine"
    assert Image.open("foot_force_1.png").size == (600, 400)
    with pytest.warns(gs.GenesisWarning, match="no display"):
        record(lambda: 1, MPLLinePlot(show_window=True, save_to_filename="a.svg"))


@pytest.mark.parametrize(
    "data, labels, panels",
    [
        ([[1, 2, 3], [4, 5, 6]], ("x", "y", "z"), {"": {"x": 4, "y": 5, "z": 6}}),
        ([1, 2, 3], {"a": ("p",), "b": ("q", "r")}, {"a": {"p": 1}, "b": {"q": 2, "r": 3}}),
        ({"a": [[1], [2]], "b": 3}, None, {"a": {"a": 2}, "b": {"b": 3}}),
        ({"a": 1, "b": 3}, ("p", "q"), {"": {"p": 1, "q": 3}}),
    ],
)
def test_a_plot_s_lines_are_the_chosen_environment_s_whole_run(monkeypatch, data, labels, panels):
    saved = []
    monkeypatch.setattr(
        "matplotlib.figure.Figure.savefig", lambda figure, path, **_: (saved.append(figure), path.touch())
    )
    record(lambda: data, MPLLinePlot(labels=labels, env_idx=1, history_length=2), n_envs=2)
    assert [axes.get_ylabel() for axes in saved[0].axes] == list(panels)
    for axes, lines in zip(saved[0].axes, panels.values()):
        assert [line.get_ydata().tolist() for line in axes.lines] == [[value] * 4 for value in lines.values()]
        assert not labels or [text.get_text() for text in axes.get_legend().texts] == list(lines)


@pytest.mark.filterwarnings("ignore:.*non-interactive")
def test_a_window_shows_the_recent_samples(monkeypatch, tmp_path):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    monkeypatch.setattr(plotters, "_can_open_window", lambda: True)
    monkeypatch.setattr(plotters.Throttle, "run", lambda _, work: work())
    scene, _ = resting_box()
    scene.add_recorder(lambda: scene.t, MPLLinePlot(history_length=2))
    scene.build()
    run(scene, 3)
    assert pyplot.gcf().axes[0].lines[0].get_ydata().tolist() == [2, 3]
    scene.stop_recording()
    assert not pyplot.get_fignums() and not list(tmp_path.iterdir()) and not figures.has_windows()


def test_a_backend_with_a_toolkit_has_windows(monkeypatch):
    from matplotlib import pyplot
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    pyplot.switch_backend("agg")
    monkeypatch.setattr(FigureCanvasAgg, "required_interactive_framework", "tk")
    assert figures.has_windows()


def test_a_missing_matplotlib_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(gs.GenesisException, match=r"\[plot\]"):
        record(lambda: 1, MPLLinePlot())
