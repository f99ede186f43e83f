"""Where the library keeps what it has worked out once."""

import os
from pathlib import Path


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "genesis_sensors"
    return Path(os.environ.get("GENESIS_SENSORS_CACHE") or default)
