"""Finding files, and the limits on what is read from them."""

import codecs
import importlib.util
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..errors import FileFormatError, MissingFileError

# Far above any real robot's, so that a damaged file is refused before it uses up time or memory.
MAX_XML_BYTES = 16 * 2**20
MAX_MESH_BYTES = 256 * 2**20
MAX_LINKS = 2048


@dataclass
class _Search:
    """One more folder to search, and advice for a missing file. `python -m genesis_sensors run` sets them."""

    folder: Path | None = None
    advice: str = ""


search = _Search()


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
    """A morph's file, in the working directory, then in `search.folder`, then among the bundled assets."""
    path, folders = os.path.expanduser(file), filter(None, (search.folder, assets_folder()))
    candidates = [Path(os.path.abspath(path)), *(folder / path for folder in folders)]
    return first_file(candidates, f"file={file!r}", search.advice)


def first_file(candidates: Iterable[Path], subject: str, advice: str = "") -> Path:
    """The first candidate that exists. Otherwise the error names `subject` and every path that was tried."""
    tried = []
    for path in candidates:
        tried.append(str(path))
        # Files that were written on Windows often differ from their names in the case of the extension.
        for extension in (path.suffix, path.suffix.lower(), path.suffix.upper()):
            spelling = str(path).removesuffix(path.suffix) + extension
            if os.path.isfile(spelling):
                return Path(spelling)
    raise MissingFileError(f"{subject} was not found. Tried: {', '.join(dict.fromkeys(tried))}. {advice}".strip())


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        size = path.stat().st_size
        if size > limit:
            raise FileFormatError(f"{path} has {size / 2**20:.1f} MiB; the limit is {limit // 2**20} MiB.")
        return path.read_bytes()
    except OSError as error:
        raise MissingFileError(f"{path} cannot be read: {error.strerror}.") from error


def decode_text(data: bytes, declared_encoding: str = "utf-8") -> str:
    """Text from UTF-16 with a byte order mark, UTF-8, the declared encoding or else cp1252, as `plain_text`."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return plain_text(data.decode("utf-16", errors="replace"))
    for encoding in ("utf-8", declared_encoding):
        try:
            return plain_text(data.decode(encoding))
        except (UnicodeError, LookupError):
            continue
    return plain_text(data.decode("cp1252", errors="replace"))


def plain_text(text: str) -> str:
    """Text with LF line ends, and without a byte order mark or the NUL or Ctrl-Z that some exporters end with."""
    return text.lstrip("\ufeff").rstrip("\0\x1a").replace("\r\n", "\n").replace("\r", "\n")


def check_link_count(count: int, source: str) -> None:
    if count > MAX_LINKS:
        raise FileFormatError(f"{source} has {count} links; the limit is {MAX_LINKS}.")
