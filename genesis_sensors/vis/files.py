"""Files that are written: their names, and making sure early that they can be."""

import contextlib
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from ..common.validation import brief
from ..errors import ArgumentError, GenesisException


class UnwritableFileError(GenesisException, OSError):
    """A file cannot be written."""


def output_path(name: str, value: Any, suffixes: Collection[str] = ()) -> Path:
    """An absolute path, so that a later change of directory does not move it."""
    text = os.fspath(value) if isinstance(value, str | os.PathLike) else None
    if not isinstance(text, str) or not text or "\0" in text:
        raise ArgumentError(f"{name}={brief(value)}: give the name of a file.")
    if suffixes and Path(text).suffix.lower() not in suffixes:
        raise ArgumentError(f"{name}={brief(text)}: give a name that ends in {' or '.join(suffixes)}.")
    return Path(os.path.abspath(os.path.expanduser(text)))


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except UnwritableFileError:
        raise
    except OSError as error:
        raise UnwritableFileError(f"{path} cannot be written: {error.strerror or error}. Give another path.") from error


def require_writable(path: Path) -> None:
    """Makes its folder. A file that is there already is left as it is."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        existed = os.path.lexists(path)
        path.open("ab").close()
        if not existed:
            path.unlink()


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary file that replaces `path` once it is whole, so that an interruption leaves the old file."""
    require_writable(path)
    target = path.resolve()  # a symbolic link may lead to another file system, which a rename cannot cross
    draft = target.with_name(f".{os.getpid()}.{path.name}")
    with writing(path):
        try:
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
