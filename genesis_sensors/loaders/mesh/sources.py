"""A mesh file's bytes in the form that trimesh reads correctly, and the names of what it will not read."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..files import decode_text
from .collada import Collada
from .gltf import review_gltf
from .polygons import triangulated_obj

_OBJ_FREE_FORM = re.compile(rb"^(surf|call)[ \t]", re.MULTILINE)
_BINARY_PLY_HEADER = re.compile(rb"ply\s+(?:comment[^\r\n]*\s+)*format binary.*?end_header", re.DOTALL)


@dataclass(frozen=True)
class Source:
    """`unit` is in metres. `unread` takes the number of parts that came of `data`, and names what they lack."""

    data: bytes
    unit: float = 1.0
    unread: Callable[[int], list[str]] = lambda _: []


def prepare(path: Path, kind: str, data: bytes) -> Source:
    if kind == "dae":
        collada = Collada(path, data)
        return Source(collada.text.encode(), collada.unit, collada.unread)
    if kind == "stl" and len(data) == 84 + 50 * int.from_bytes(data[80:84], "little"):
        return Source(data)
    if kind == "ply" and (header := _BINARY_PLY_HEADER.match(data)):
        ends_in_cr = b"\n" not in header[0]
        return Source(header[0].replace(b"\r", b"\n") + b"\n" + data[header.end() + 1 :] if ends_in_cr else data)
    if kind != "glb":
        data = decode_text(data).encode()
    if kind == "obj":
        data = triangulated_obj(re.sub(rb"(?m)^ +", b"", data.replace(b"\t", b" ")))
    names = _unread(path, kind, data)
    return Source(data, unread=lambda _: names)


def _unread(path: Path, kind: str, data: bytes) -> list[str]:
    if kind in ("glb", "gltf"):
        return review_gltf(path, data)
    if kind == "obj":
        return [f"{keyword.decode()!r} statements" for keyword in _OBJ_FREE_FORM.findall(data)]
    if kind == "stl" and b"endfacet" in data.lower().rpartition(b"endsolid")[2]:
        return ["the facets after the last 'endsolid'"]
    return []
