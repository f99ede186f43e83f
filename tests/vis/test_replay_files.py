"""Replays: what they keep, that old ones open, and that damaged ones are refused."""

import argparse
import json
import struct
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from vis_tools import SIDE_VIEW, add_green_arrow, arrow_ends, pixels_of, resting_box, run

import genesis_sensors as gs
from genesis_sensors.cli import replay_command
from genesis_sensors.recorders import Replay, read_replay
from genesis_sensors.recorders.replay_format import block

# A 1 kg cube at rest with its green arrow, for three steps. Never write it again: it stands for users' old files.
VERSION_1 = Path(__file__).with_name("version_1.replay")


def command(*words):
    parser = argparse.ArgumentParser()
    replay_command.add_arguments(parser)
    replay_command.run(parser.parse_args(list(map(str, words))))


def contents(data):
    """The blocks of a file, read as the docs describe them."""
    start, blocks = 12, []
    while start < len(data):
        (length,) = struct.unpack_from("<I", data, start)
        blocks.append(data[start + 12 : start + 12 + length])
        start += 12 + length
    return blocks


def test_a_replay_keeps_poses_and_values_and_plays_as_the_camera_saw_it(tmp_path):
    view = gs.options.ViewerOptions(camera_pos=SIDE_VIEW["pos"], camera_lookat=SIDE_VIEW["lookat"], camera_fov=14)
    scene, box = resting_box(viewer_options=view)
    sensor = add_green_arrow(scene, box)
    scene.add_recorder(lambda: {"force": sensor.read()}, Replay(tmp_path / "a.replay", hz=20))
    camera = scene.add_camera(**SIDE_VIEW, env_idx=1)
    scene.build(n_envs=2, env_spacing=(0, 3))
    box.control_dofs_force([[0.0], [-5.0]], 2)
    run(scene, 10)

    recorded = read_replay(tmp_path / "a.replay")
    assert (recorded.times.tolist(), recorded.envs.tolist()) == ([0, 0.05, 0.1], [0, 1])
    np.testing.assert_array_equal(recorded.values["force"][-1], sensor.read())
    np.testing.assert_allclose(recorded.poses[-1, :, 1, :3], box.get_pos().numpy() + scene.envs_offset, atol=1e-6)
    command(tmp_path / "a.replay", "-o", tmp_path / "a.gif", "--env", 1, "--res", 200, 200, "--fps", 10, "--speed", 0.5)
    with Image.open(tmp_path / "a.gif") as gif:
        gif.seek(gif.n_frames - 1)
        np.testing.assert_allclose(np.asarray(gif.convert("RGB"), float), camera.render()[0], atol=12)  # 255 colours


def test_a_replay_needs_no_values_and_no_bodies(tmp_path):
    scene = gs.Scene()
    scene.add_recorder(None, Replay(tmp_path / "a.replay"))
    scene.build()
    scene.destroy()
    command(tmp_path / "a.replay", "-o", tmp_path / "a.gif", "--res", 8, 6)
    assert read_replay(tmp_path / "a.replay").values == {} and Image.open(tmp_path / "a.gif").size == (8, 6)


def test_version_1_still_opens(tmp_path):
    recorded = read_replay(VERSION_1)
    assert recorded.times.tolist() == [0, 0.01, 0.02, 0.03]
    np.testing.assert_allclose(recorded.values["force"][-1], (0, 0, 9.81), atol=0.1)
    np.testing.assert_allclose(recorded.poses[-1, 0, 1], (0, 0, 0.05, 1, 0, 0, 0), atol=1e-3)
    command(VERSION_1, "-o", tmp_path / "a.gif", "--res", 100, 100, "--speed", 0.25, "--pos", 0, -1, 0.1)
    with Image.open(tmp_path / "a.gif") as gif:
        gif.seek(gif.n_frames - 1)
        tail, tip = arrow_ends(pixels_of(np.asarray(gif.convert("RGB"))))
    np.testing.assert_allclose([tail, tip], [(50, 50), (50, 14)], atol=2.5)


def test_a_run_that_was_killed_keeps_its_whole_frames(tmp_path):
    (tmp_path / "cut").write_bytes(VERSION_1.read_bytes()[:-5])
    with pytest.warns(gs.GenesisWarning, match="3 frames before it"):
        assert len(read_replay(tmp_path / "cut").times) == 3


@pytest.mark.parametrize(
    "change, complaint",
    [
        (lambda data: b"", "not a replay"),
        (lambda data: b"timestamp,data_1\n0,1\n", "not a replay"),
        (lambda data: data[:8] + b"\x03" + data[9:], "format version 3"),
        (lambda data: data[:200], "before its first frame"),
    ],
)
def test_other_files_are_explained(tmp_path, change, complaint):
    (tmp_path / "other").write_bytes(change(VERSION_1.read_bytes()))
    with pytest.raises(gs.GenesisException, match=complaint):
        read_replay(tmp_path / "other")


@pytest.mark.parametrize(
    "words, complaint",
    [
        (["missing.replay"], "cannot be read"),
        ([VERSION_1, "--env", 4], "was not recorded"),
        ([VERSION_1, "--speed", 0], "speed=0"),
        ([VERSION_1, "-o", "a.txt"], "ends in .gif"),
        ([VERSION_1, "-o", "a.gif", "--speed", 1e-9], "raise --speed"),
    ],
)
def test_bad_commands_are_explained(words, complaint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(gs.GenesisException, match=complaint):
        command(*words)


def test_every_changed_byte_is_noticed(tmp_path):
    data, random = VERSION_1.read_bytes(), np.random.default_rng(0)
    for place in range(len(data)):
        (tmp_path / "bad").write_bytes(
            data[:place] + bytes([data[place] ^ random.integers(1, 256)]) + data[place + 1 :]
        )
        with pytest.raises(gs.GenesisException):
            read_replay(tmp_path / "bad")


ODD_VALUES = [None, -1, 0, 1, 2**31 - 1, 10**30, 1e-300, float("nan"), "plane", "", [], [0, 2**30], [2**30] * 9, {}]
ODD_WORDS = [b"\xff\xff\xff\x7f", b"\xff\xff\xff\xff", b"\0\0\x80\x7f", b"\0\0\0\0", b"\0\0\0\x4e", b"\1\0\0\0", b""]


def with_an_odd_value(node, random):
    if not isinstance(node, dict | list) or not node or random.random() < 0.1:
        return ODD_VALUES[random.integers(len(ODD_VALUES))]
    key = list(node)[random.integers(len(node))] if isinstance(node, dict) else random.integers(len(node))
    node[key] = with_an_odd_value(node[key], random)
    return node


def mutated(data, random):
    """With right checksums, so that the change reaches the checks behind them."""
    blocks = contents(data)
    k = random.integers(1, len(blocks))
    if (choice := random.random()) < 0.45:
        blocks[0] = json.dumps(with_an_odd_value(json.loads(blocks[0]), random)).encode()
    elif choice < 0.9:
        place = 4 * random.integers(len(blocks[k]) // 4)
        blocks[k] = blocks[k][:place] + ODD_WORDS[random.integers(len(ODD_WORDS))] + blocks[k][place + 4 :]
    else:
        blocks.insert(random.integers(len(blocks)), blocks.pop(k))
    return data[:12] + b"".join(map(block, blocks))


def test_a_mutated_file_plays_or_is_refused_and_takes_little_memory(tmp_path):
    data, random, played = VERSION_1.read_bytes(), np.random.default_rng(1), 0
    read_replay(VERSION_1)
    for _ in range(300):
        (tmp_path / "odd").write_bytes(mutated(data, random))
        tracemalloc.start()
        try:
            with warnings.catch_warnings(action="error"):
                read_replay(tmp_path / "odd")
        except gs.GenesisException:
            continue
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            assert peak < 2**20
        try:
            command(tmp_path / "odd", "-o", tmp_path / "odd.gif", "--res", 8, 8, "--fps", 34)
            played += 1
        except gs.GenesisException:
            continue
    assert 20 < played < 200
