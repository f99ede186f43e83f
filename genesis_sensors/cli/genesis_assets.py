"""Finding the robots and meshes that Genesis ships, without importing it."""

import importlib.util
import os
from collections.abc import Iterable
from pathlib import Path

from ..errors import MissingFileError

VARIABLE = "GENESIS_ASSETS"
HOW_TO_GET = (
    "If it is one of Genesis's own files, fetch them with `pip install --no-deps --target genesis_files "
    "genesis-world`, and run `python -m genesis_sensors run --assets genesis_files SCRIPT`."
)


def find_assets(named: str | None, script: Path) -> Path | None:
    """The folder that is named; or that of a checkout which holds the script; or that of an installed Genesis."""
    origin = "--assets" if named else VARIABLE
    if named := named or os.environ.get(VARIABLE):
        folder = Path(os.path.abspath(os.path.expanduser(named)))
        if found := _first_folder([folder / "genesis" / "assets", folder / "assets", folder]):
            return found
        raise MissingFileError(f"{origin}={named!r}: there is no folder of that name; give one with Genesis's files.")
    installed = importlib.util.find_spec("genesis")  # which runs none of a top-level package's code
    packages = [parent / "genesis" for parent in script.parents]
    packages += map(Path, getattr(installed, "submodule_search_locations", None) or ())
    return _first_folder(package / "assets" for package in packages)


def _first_folder(candidates: Iterable[Path]) -> Path | None:
    return next(filter(os.path.isdir, candidates), None)
