"""Splitting a concave mesh into convex pieces with V-HACD, and keeping the result on disk."""

import contextlib
import hashlib
import json
import os
import tempfile
from pathlib import Path

import numpy as np

from ...common.folders import cache_folder
from ...errors import logger
from ...model import shapes
from ...model.shapes import Shape

_SETTINGS = {"maxConvexHulls": 32, "resolution": 100_000, "maxNumVerticesPerCH": 64, "asyncACD": False}


def decompose(mesh: Shape) -> list[Shape]:
    vertices, faces = np.asarray(mesh.vertices), np.asarray(mesh.faces)
    key = hashlib.sha256(repr(_SETTINGS).encode() + vertices.tobytes() + faces.tobytes()).hexdigest()
    path = cache_folder() / "hulls" / f"{key}.json"
    pieces = _read_cache(path)
    if pieces is None:
        import vhacdx

        logger.info("Splitting a mesh of %d triangles into convex pieces; the result is kept in %s.", len(faces), path)
        counted_faces = np.column_stack([np.full(len(faces), 3), faces]).astype(np.uint32).ravel()
        pieces = [shapes.mesh(*piece) for piece in vhacdx.compute_vhacd(vertices, counted_faces, **_SETTINGS)]
        _write_cache(path, pieces)
    return pieces


def _read_cache(path: Path) -> list[Shape] | None:
    """The stored pieces, or None if they are missing or damaged."""
    try:
        checksum, _, text = path.read_text().partition("\n")
    except (OSError, UnicodeError):
        return None
    return [shapes.mesh(*piece) for piece in json.loads(text)] if checksum == _checksum(text) else None


def _write_cache(path: Path, pieces: list[Shape]) -> None:
    text = json.dumps([(np.asarray(piece.vertices).tolist(), np.asarray(piece.faces).tolist()) for piece in pieces])
    with contextlib.suppress(OSError):  # a cache that cannot be written only costs time
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
            draft.write(f"{_checksum(text)}\n{text}")
        os.replace(draft.name, path)  # another process sees the whole file or none


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
