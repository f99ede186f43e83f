"""Finding files, and the limits on what is read from them."""

import importlib.util
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

from ..errors import FileFormatError, MissingFileError

MAX_XML_BYTES = 16 * 2**20
MAX_MESH_BYTES = 256 * 2**20
MAX_LINKS = 2048


def assets_folder() -> Path:
    """The bundled files: a sub-package once installed, and a folder beside the package in a plain checkout."""
    package = importlib.util.find_spec("genesis_sensors.assets")
    if package is not None and package.origin is not None:
        return Path(package.origin).parent
    return Path(__file__).parents[2] / "assets"


def is_xml_text(file: str) -> bool:
    return file.lstrip("\ufeff \t\r\n").startswith("<")


def label(file: str) -> str:
    """How messages name a morph's `file`."""
    return "the XML text" if is_xml_text(file) else file


def find_file(file: str) -> Path:
    """A morph's file, in the working directory or else among the bundled assets."""
    path = os.path.expanduser(file)
    return _first_file([Path(os.path.abspath(path)), assets_folder() / path], f"file={file!r}")


def find_mesh(reference: str, folder: Path, place: str) -> Path:
    """The mesh that a robot file in `folder` names, as a path or as a `package://` or `file://` address."""
    spellings = dict.fromkeys([reference, unquote(reference).replace("\\", "/").strip()])
    candidates = (path for spelling in spellings for path in _mesh_candidates(spelling, folder))
    return _first_file(candidates, f"{place}: the mesh {reference!r}")


def _mesh_candidates(reference: str, folder: Path) -> Iterator[Path]:
    scheme, _, name = reference.rpartition("://")
    if scheme not in ("package", "model"):
        yield from (folder / name, folder.parent / name)
        return
    # The package's folder may have been renamed, and many such addresses are really relative paths.
    for inner_path in (name, name.partition("/")[2]):
        for ancestor in (folder, *folder.parents):
            yield ancestor / inner_path
    for root in filter(None, os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep)):
        yield Path(root, name)


def _first_file(candidates: Iterable[Path], subject: str) -> Path:
    tried = list(dict.fromkeys(candidates))
    for path in tried:
        # Files that were written on Windows often differ from their names in the case of the extension.
        for extension in (path.suffix, path.suffix.lower(), path.suffix.upper()):
            spelling = str(path).removesuffix(path.suffix) + extension
            if os.path.isfile(spelling):
                return Path(spelling)
    raise MissingFileError(f"{subject} was not found. Tried: {', '.join(map(str, tried))}.")


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        size = path.stat().st_size
        if size > limit:
            raise FileFormatError(f"{path} has {size / 2**20:.1f} MiB; the limit is {limit // 2**20} MiB.")
        return path.read_bytes()
    except OSError as error:
        raise MissingFileError(f"{path} cannot be read: {error.strerror}.") from error


def check_link_count(count: int, source: str) -> None:
    if count > MAX_LINKS:
        raise FileFormatError(f"{source} has {count} links; the limit is {MAX_LINKS}.")
