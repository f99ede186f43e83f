"""Every kernel compiles for CUDA and can be launched again, on a driver that computes nothing."""

import re
import shutil
import subprocess
import sys
import zipfile
from collections import Counter
from pathlib import Path

import pytest
from processes import ROOT, python

from genesis_sensors.common.folders import cache_folder
from genesis_sensors.jit.taichi_setup import CUDA_CACHE_LIMIT

HERE = Path(__file__).parent
N_CAMERA_KERNELS = 3

pytestmark = pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="it needs Linux and cc")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The folder that the driver wrote to, and how many kernels the library traces."""
    folder = tmp_path_factory.mktemp("cuda")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", folder / "libcuda.so", HERE / "stand_in_driver.c"], check=True)
    paths = {"LD_LIBRARY_PATH": str(folder), "PYTHONPATH": str(ROOT / "tests")}
    result = python(HERE / "launch_everything.py", cwd=folder, timeout=600, **paths)
    return folder, int(result.stdout)


def test_each_kernel_is_launched_twice_and_the_loop_never_waits(run):
    folder, n_kernels = run
    _, loop, pictures = (part.splitlines()[1:] for part in (folder / "driver.log").read_text().split("mark "))
    assert not [line for line in loop if line.startswith("wait")]
    for lines, expected in ((loop, n_kernels), (pictures, N_CAMERA_KERNELS)):
        launches = Counter(line for line in lines if line.startswith("launch") and line.endswith("range_for"))
        assert len(launches) >= expected
        assert min(launches.values()) >= 2


def test_every_launch_is_ordered_with_the_callers_stream(run):
    lines = (run[0] / "driver.log").read_text().split("mark loop")[1].splitlines()
    symbols = {"order: default follows side": "(", "order: side follows default": ")"}
    history = "".join("L" if line.startswith("launch") else symbols.get(line, "") for line in lines)
    assert re.fullmatch(r"(\(L+\))+", history)


def test_the_cache_has_room_for_several_variants_of_the_step(run):
    with zipfile.ZipFile(cache_folder() / "kernels-cuda.zip") as archive:
        assert 3 * max(file.file_size for file in archive.infolist()) < CUDA_CACHE_LIMIT


@pytest.mark.skipif(not shutil.which("ptxas"), reason="it needs NVIDIA's assembler")
def test_the_assembler_takes_every_module(run):
    folder, n_kernels = run
    modules = list(folder.glob("*.ptx"))
    assert len(modules) >= n_kernels + N_CAMERA_KERNELS
    for module in modules:
        subprocess.run(["ptxas", "-arch=sm_90", "-O0", "-o", module.with_suffix(".cubin"), module], check=True)
