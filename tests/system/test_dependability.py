"""Interrupts, threads, forks, damaged caches and long runs."""

import gc
import os
import signal
import subprocess
import sys
import threading
import weakref
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
import soak
from processes import python
from scenes import G, add_cube, add_go2, close, may_not_converge, new_scene, run, sense, stand

import genesis_sensors as gs
from genesis_sensors.engine.tables import Dof
from genesis_sensors.jit import each_block, kernel
from genesis_sensors.jit.arena import POOLS
from genesis_sensors.jit.program import usable_cores


def standing(n_envs):
    scene = new_scene()
    robot = add_go2(scene)
    sense(scene, "ContactForce", scene.entities[0])
    scene.build(n_envs=n_envs)
    stand(robot)
    return scene, robot


@pytest.fixture
def ctrl_c():
    """A shell's background jobs ignore SIGINT, and Python then leaves it ignored."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


def test_ctrl_c_during_a_step_leaves_a_usable_scene(ctrl_c):
    scene, robot = standing(64)
    for delay in (0.01, 0.017, 0.023):
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
            run(scene, 10**6)
    steps = round(float(scene.get_time()[0]) / scene.dt)
    assert scene.t == steps
    run(scene, 10)
    undisturbed, twin = standing(64)
    run(undisturbed, steps + 10)
    assert robot.get_qpos().equal(twin.get_qpos())


def test_ctrl_c_while_a_kernel_is_traced_leaves_it_usable():
    attempts = []

    @kernel()
    def interrupted():
        for _ in each_block():
            attempts.append(1)
            if len(attempts) == 1:
                raise KeyboardInterrupt
            Dof(0).vel = 3.0

    scene, robot = standing(0)
    with pytest.raises(KeyboardInterrupt):
        interrupted(scene._batch.simulation.arena)
    interrupted(scene._batch.simulation.arena)
    assert robot.get_dofs_velocity(0) == 3


def test_scenes_in_several_threads_give_the_right_bits():
    def simulate(n_envs):
        scene, robot = standing(n_envs)
        return run(scene, 100, lambda: robot.get_qpos()[-1]).tobytes()

    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(simulate, (1, 20, 100, 3))) == {simulate(1)}


def test_one_scene_stepped_from_two_threads_takes_every_step():
    scene, robot = standing(100)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: run(scene, 100, robot.get_qpos), range(2)))
    alone, twin = standing(100)
    run(alone, 200)
    assert robot.get_qpos().equal(twin.get_qpos())


def test_destroying_a_scene_frees_its_arena_at_once():
    scene = new_scene()
    force = sense(scene, "ContactForce", add_cube(scene))
    scene.build(n_envs=500)
    close(run(scene, 20, force.read)[-1, :, 2], G, atol=0.01)
    scene.read_sensors()
    memory = [weakref.ref(array) for array in scene._batch.simulation.arena.arrays.values()]
    gc.disable()
    try:
        scene.destroy()
        assert [array() for array in memory] == [None] * len(POOLS)
    finally:
        gc.enable()


@may_not_converge
@pytest.mark.filterwarnings("ignore:A TactileArray .* misses a load")  # a tumbling gripper lands on its fingers' backs
def test_a_short_soak():
    for kind, env_steps in ((soak.Walkers, 150_000), (soak.Grippers, 30_000)):
        findings = soak.flail(kind, env_steps, n_envs=100)
        assert findings.is_sound, findings
    assert soak.churn(n_scenes=40) < soak.ALLOWED_GROWTH


# One small kernel stands for them all, to keep these tests quick.
SMALL_KERNEL = """
import genesis_sensors as gs
from genesis_sensors.jit.arena import Arena, Blueprint
from genesis_sensors.host.transfer import Items
from genesis_sensors.engine.tables import Dof
gs.init()
blueprint = Blueprint()
blueprint.add(Dof, 4000, vel=2.0)
items = Items.of(Arena(blueprint, gs.runtime.current_layout(), 16), Dof.vel)
print(int(items.read().sum()), flush=True)
"""


def test_a_damaged_kernel_cache_is_replaced_and_two_processes_may_share_one(tmp_path):
    def use_cache(_=None):
        return python("-c", SMALL_KERNEL, GENESIS_SENSORS_CACHE=str(tmp_path)).stdout

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(use_cache, range(2))) == ["128000\n"] * 2
    (archive,) = tmp_path.iterdir()
    sound = archive.read_bytes()
    for damaged in (
        sound[:500],
        bytes(byte ^ (k % 97 == 0 and 100 < k < len(sound) - 400) for k, byte in enumerate(sound)),
    ):
        archive.write_bytes(damaged)
        assert use_cache() == "128000\n"
        assert zipfile.ZipFile(archive).testzip() is None


def test_a_kernel_of_many_stages_is_found_in_the_cache_until_one_of_them_changes(tmp_path):
    script = """
import random, sys
import numpy as np
import genesis_sensors as gs
from genesis_sensors.jit import INTS, kernel, stage
from genesis_sensors.jit.arena import Arena, Blueprint

litter = [bytearray(random.randint(520, 2000)) for _ in range(2000)]  # so that the heap differs from run to run

@stage
def add(total, amount):
    del litter[-random.randint(2, 100) :: 2]
    total[0] += amount

@kernel(INTS)
def add_up(total):
    for amount in (*range(20), int(sys.argv[1])):
        add(total, amount)

gs.init()
add_up(Arena(Blueprint(), gs.runtime.current_layout(), 1), total := np.zeros(1, np.int32))
print(total[0])
"""

    def total_and_files(last_amount):
        total = int(python("-c", script, last_amount, GENESIS_SENSORS_CACHE=str(tmp_path)).stdout)
        return total, len(zipfile.ZipFile(tmp_path / "kernels.zip").namelist())

    _, n_files = first = total_and_files(10)
    assert first == total_and_files(10) == (200, n_files)
    assert total_and_files(11) == (201, n_files + 1)


@pytest.mark.skipif(len(usable_cores()) < 2 or not hasattr(os, "sched_setaffinity"), reason="it takes two cores")
def test_the_cache_serves_any_number_of_cores(tmp_path):
    def kernels_after(script):
        assert python("-c", script, GENESIS_SENSORS_CACHE=str(tmp_path)).stdout == "128000\n"
        return sorted(zipfile.ZipFile(tmp_path / "kernels.zip").namelist())

    on_one_core = f"import os; os.sched_setaffinity(0, {usable_cores()[:1]})"
    assert kernels_after(SMALL_KERNEL) == kernels_after(on_one_core + SMALL_KERNEL)


def test_the_next_process_clears_up_after_a_killed_one_and_leaves_a_live_one_alone(tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    folders = {"TMPDIR": str(temporary), "GENESIS_SENSORS_CACHE": str(tmp_path / "cache")}
    waiting = [sys.executable, "-c", SMALL_KERNEL + "input()"]
    with subprocess.Popen(waiting, env=os.environ | folders, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        its_files = set(temporary.glob("genesis_sensors*"))
        python("-c", SMALL_KERNEL, **folders)
        assert its_files and set(temporary.glob("genesis_sensors*")) == its_files
        first.kill()
    draft = tmp_path / "cache" / f"{min(its_files).name}.zip"
    draft.touch()
    os.utime(draft, (0, 0))
    python("-c", SMALL_KERNEL, **folders)
    assert not set(temporary.glob("genesis_sensors*")) and not draft.exists()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_worker_that_was_forked_before_init_keeps_its_kernels(tmp_path):
    script = "import multiprocessing, sys; multiprocessing.get_context('fork').Process(target=exec, args=sys.argv[1:])"
    folders = {"TMPDIR": str(tmp_path), "GENESIS_SENSORS_CACHE": str(tmp_path)}
    result = python("-c", f"{script}.start()", SMALL_KERNEL, **folders)
    assert (result.stdout, result.stderr) == ("128000\n", "")
    assert [file.name for file in tmp_path.iterdir()] == ["kernels.zip"]


def test_a_cache_that_cannot_be_written_is_reported_and_does_no_harm(tmp_path):
    (tmp_path / "file").touch()  # unlike permissions, this also stops root
    result = python("-c", SMALL_KERNEL, GENESIS_SENSORS_CACHE=str(tmp_path / "file" / "cache"))
    assert result.stdout == "128000\n"
    assert "could not be kept" in result.stderr


def test_taichis_variables_in_the_environment_change_nothing(tmp_path):
    settings = {
        "TI_ARCH": "vulkan",
        "TI_DEBUG": "1",
        "TI_PRINT_IR": "1",
        "TI_DEFAULT_IP": "64",
        "TI_LOG_LEVEL": "trace",
    }
    script = SMALL_KERNEL + "import os; print(os.environ['TI_ARCH'])"
    result = python("-c", script, GENESIS_SENSORS_CACHE=str(tmp_path), TI_FAST_MATH="1", **settings)
    assert (result.stdout, result.stderr) == ("128000\nvulkan\n", "")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_forked_child_gets_a_clear_error_and_can_exit():
    script = """
import os
if not (child := os.fork()):
    try:
        items.read()
    except gs.GenesisException as error:
        print(error)
else:
    print(os.waitpid(child, 0)[1], int(items.read().sum()))
"""
    _, in_child, in_parent = python("-c", SMALL_KERNEL + script).stdout.splitlines()
    assert "'spawn'" in in_child
    assert in_parent == "0 128000"


def test_a_scene_needs_init_and_survives_another():
    scene, robot = standing(0)
    gs.destroy()
    with pytest.raises(gs.GenesisException, match=r"gs.init\(\) first"):
        gs.Scene()
    gs.init(precision="64")
    scene.step()
    assert robot.get_qpos().dtype != gs.tc_float
