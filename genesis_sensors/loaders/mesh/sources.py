"""A mesh file's bytes in the form that trimesh reads correctly, and the names of what it will not read."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...common.validation import brief
from ...errors import FileFormatError
from ..files import decode_text
from .collada import Collada
from .gltf import review_gltf
from .polygons import triangulated_obj

_OBJ_FREE_FORM = re.compile(rb"^(surf|call)[ \t]", re.MULTILINE)
_PLY_DECLARATION = re.compile(rb"\s*(element\s+\S+\s+\d+|property(\s+list\s+\w+)?\s+\w+\s+[!-~]+)\s*")
_BINARY_PLY_HEADER = re.compile(rb"ply\s+(?:comment[^\r\n]*\s+)*format binary.*?end_header", re.DOTALL)


@dataclass(frozen=True)
class Source:
    """`unit` is in metres. `unread` takes the number of parts read from `data`, and names what was left out."""

    data: bytes
    unit: float = 1.0
    unread: Callable[[int], list[str]] = lambda _: []


def prepare(path: Path, kind: str, data: bytes) -> Source:
    if kind == "dae":
        collada = Collada(path, data)
        return Source(collada.text.encode(), collada.unit, collada.unread)
    if kind == "stl" and len(data) == 84 + 50 * int.from_bytes(data[80:84], "little"):
        return Source(data)  # binary: an 80-byte header, a count, and 50 bytes a triangle
    if kind == "ply" and (header := _BINARY_PLY_HEADER.match(data)):
        ends_in_cr = b"\n" not in header[0]
        return Source(header[0].replace(b"\r", b"\n") + b"\n" + data[header.end() + 1 :] if ends_in_cr else data)
    if kind != "glb":
        data = decode_text(data).encode()
    if kind == "ply":
        _check_ply_header(path, data)
    if kind == "obj":
        data = triangulated_obj(re.sub(rb"(?m)^ +", b"", data.replace(b"\t", b" ")))
    names = _unread(path, kind, data)
    return Source(data, unread=lambda _: names)


def _check_ply_header(path: Path, data: bytes) -> None:
    """trimesh skips a damaged declaration, and then fails without saying where."""
    for number, line in enumerate(data.partition(b"end_header")[0].replace("\xa0".encode(), b" ").splitlines(), 1):
        is_note = line.lstrip().startswith((b"comment", b"obj_info"))
        if not is_note and (b"element" in line or b"property" in line) and not _PLY_DECLARATION.fullmatch(line):
            raise FileFormatError(f"{path}, line {number}: {brief(line.decode())} is not a PLY element or property.")


def _unread(path: Path, kind: str, data: bytes) -> list[str]:
    if kind in ("glb", "gltf"):
        return review_gltf(path, data)
    if kind == "obj":
        return [f"{keyword.decode()!r} statements" for keyword in _OBJ_FREE_FORM.findall(data)]
    if kind == "stl" and b"endfacet" in data.lower().rpartition(b"endsolid")[2]:
        return ["the facets after the last 'endsolid'"]
    return []
