import pytest

import genesis_sensors as gs


@pytest.fixture(autouse=True)
def _default_settings():
    gs.init(seed=0, logging_level="warning")


@pytest.fixture
def float64():
    gs.init(seed=0, precision="64", logging_level="warning")
