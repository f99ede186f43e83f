import backends
import pytest

import genesis_sensors as gs
from genesis_sensors.sensors.observer import step_with_sensors

# Each variant of the step takes a minute or two to compile, so tests that share variants go to one process.
SHARING_KERNELS = {
    "other-layouts": (
        "tests/gpu/test_device_loop.py",
        "tests/gpu/test_late_reports.py",
        "tests/api/test_repeatability.py",
        "tests/api/test_checkpoints.py::test_a_file_goes_from_one_layout",
        "tests/system/test_examples.py",
    ),
    "float64-and-threads": ("tests/physics/", "tests/system/test_training.py", "tests/api/test_entities.py"),
}


def pytest_addoption(parser):
    choices = "cpu", "cuda", "gpu-layout", "pretend-cuda"
    parser.addoption("--backend", choices=choices, default="cpu", help="where scenes run; see docs/gpu.md")


def pytest_configure(config):
    step_with_sensors.specializes = False  # the second scene would need the whole step anyway
    config.addinivalue_line("markers", "cpu_only(reason): skipped with any other --backend")
    if (backend := config.getoption("backend")) != "cpu":
        backends.use(backend)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        groups = (name for name, paths in SHARING_KERNELS.items() if item.nodeid.startswith(paths))
        item.add_marker(pytest.mark.xdist_group(next(groups, item.path.stem)))


def pytest_runtest_setup(item):
    if (marker := item.get_closest_marker("cpu_only")) and item.config.getoption("backend") != "cpu":
        pytest.skip(*marker.args)


@pytest.fixture(autouse=True)
def _default_settings():
    gs.init(seed=0, logging_level="warning")


@pytest.fixture
def gpu_layout():
    gs.init(seed=0, layout="gpu", logging_level="warning")


@pytest.fixture
def float64():
    gs.init(seed=0, precision="64", logging_level="warning")
