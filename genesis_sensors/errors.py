"""The library's exceptions, its warning and its logger."""

import importlib
import logging
import os
import sys
import warnings
from types import FrameType, ModuleType

logger = logging.getLogger("genesis_sensors")

_PACKAGE_FOLDER = os.path.dirname(__file__) + os.sep


class GenesisException(Exception):
    """Base of every error that the library raises. The call that raised it has changed nothing."""


class ArgumentError(GenesisException, ValueError):
    """An argument has the wrong type, shape or value."""


class OutOfRangeError(GenesisException, IndexError):
    """An index names a link, dof or environment that does not exist."""


class CallOrderError(GenesisException, RuntimeError):
    """A call came too early or too late, such as `step` before `build`."""


class FileFormatError(GenesisException, ValueError):
    """A file cannot be understood."""


class MissingFileError(GenesisException, FileNotFoundError):
    """A file cannot be found."""


class UnsupportedError(GenesisException, NotImplementedError):
    """The request needs physics or a feature that the library does not have."""


class MissingExtraError(GenesisException, ImportError):
    """An optional dependency is not installed."""


class GenesisWarning(UserWarning):
    """Category of every warning that the library gives."""


def warn(message: str) -> None:
    """Give a `GenesisWarning` that points at the user's line, unless `logging_level` hides warnings."""
    if logger.level > logging.WARNING:
        return
    warnings.warn(message, GenesisWarning, stacklevel=calling_frame()[1])


def calling_frame() -> tuple[FrameType, int]:
    """The nearest frame outside the library, and how many frames up from here it is."""
    frame, depth = sys._getframe(), 0
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'{purpose} needs the "{extra}" extra. In the genesis_sensors folder, run: pip install ".[{extra}]"'
        ) from error
