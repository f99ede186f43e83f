import backends
import pytest

import genesis_sensors as gs


def pytest_addoption(parser):
    choices = "cpu", "cuda", "gpu-layout", "pretend-cuda"
    parser.addoption("--backend", choices=choices, default="cpu", help="where scenes run; see docs/gpu.md")


def pytest_configure(config):
    config.addinivalue_line("markers", "cpu_only(reason): skipped with any other --backend")
    if (backend := config.getoption("backend")) != "cpu":
        backends.use(backend)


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
