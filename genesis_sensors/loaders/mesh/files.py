"""Reading mesh files through trimesh."""

import io
import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import FileFormatError
from ...model import shapes
from ...model.pose import Array, Pose, axis_angle_to_quat
from ...model.shapes import MeshFile, Shape
from ..files import MAX_MESH_BYTES, read_bytes
from ..parts import Rgba, rgba
from .polygons import triangulated_obj

FORMATS = ("stl", "obj", "dae", "glb", "gltf", "ply", "off")

_LARGEST_COORDINATE = 1e9
_DAE_UNIT = re.compile(rb"""<unit\b[^>]*?\bmeter\s*=\s*["']([^"']*)""")
_DAE_Y_UP = re.compile(rb"<up_axis>\s*Y_UP")


def read_visual(mesh_file: MeshFile) -> list[tuple[Shape, Rgba | None]]:
    """The parts of a mesh file, scaled and in metres, each with its colour if the file gives one."""
    return [(shape, _color(part)) for shape, part in _read(mesh_file, with_materials=True)]


def read_parts(mesh_file: MeshFile) -> list[Shape]:
    """The parts of a mesh file, scaled and in metres."""
    return [shape for shape, _ in _read(mesh_file, with_materials=False)]


def carries_colors(path: Path) -> bool:
    return _format(path) in ("dae", "glb", "gltf")


def upright(path: Path, scale: Array, is_z_up: bool | None) -> tuple[MeshFile, Pose]:
    """A mesh file and the turn that stands it up. `scale` is along the upright axes; None asks the file which is up."""
    if is_z_up is None:
        is_y_up_dae = _format(path) == "dae" and _DAE_Y_UP.search(read_bytes(path, MAX_MESH_BYTES))
        is_z_up = not is_y_up_dae and _format(path) not in ("glb", "gltf")
    if is_z_up:
        return MeshFile(path, scale), Pose()
    return MeshFile(path, scale[[0, 2, 1]]), Pose(quat=axis_angle_to_quat([1, 0, 0], math.pi / 2))


def transformed(vertices: Array, faces: Any, matrix: Array) -> Shape:
    """A mesh under a linear map (3, 3), still wound outwards if the map mirrors it."""
    return shapes.mesh(vertices @ matrix.T, faces[:, ::-1] if np.linalg.det(matrix) < 0 else faces)


def _format(path: Path) -> str:
    return path.suffix.lower().lstrip(".")


def _read(file: MeshFile, with_materials: bool) -> list[tuple[Shape, Any]]:
    if _format(file.path) not in FORMATS:
        raise FileFormatError(f"{file.path} is not a known kind of mesh; give one of: {', '.join(FORMATS)}.")
    data = read_bytes(file.path, MAX_MESH_BYTES)
    try:
        stretch = np.diag(file.scale * _unit(file.path, data))
        parts = [
            (transformed(part.vertices @ frame[:3, :3].T + frame[:3, 3], _faces(part, frame), stretch), part)
            for part, frame in _placed_parts(file.path, data, with_materials)
        ]
    except Exception as error:  # trimesh's readers fail with whatever their parsing runs into
        raise FileFormatError(f"{file.path} cannot be read as a mesh: {type(error).__name__}: {error}.") from error
    if not parts:
        raise FileFormatError(f"{file.path} holds no triangles; export it again as a surface mesh.")
    if not all(np.abs(shape.center).max() + shape.half_size.max() < _LARGEST_COORDINATE for shape, _ in parts):
        raise FileFormatError(f"{file.path} has a vertex that is not finite, or beyond {_LARGEST_COORDINATE:g} m.")
    return parts


def _placed_parts(path: Path, data: bytes, with_materials: bool) -> list[tuple[Any, Array]]:
    import trimesh

    scene = trimesh.load(
        io.BytesIO(triangulated_obj(data) if _format(path) == "obj" else data),
        file_type=_format(path),
        resolver=trimesh.resolvers.FilePathResolver(str(path)),
        force="scene",
        process=False,
        skip_materials=not with_materials,
        split_objects=True,
        group_material=with_materials,
    )
    placed = [(scene.geometry[name], frame) for frame, name in map(scene.graph.get, scene.graph.nodes_geometry)]
    return [(part, frame) for part, frame in placed if isinstance(part, trimesh.Trimesh) and len(part.faces)]


def _faces(part: Any, frame: Array) -> Any:
    if part.faces.min() < 0 or part.faces.max() >= len(part.vertices):
        raise IndexError("a face names a vertex that does not exist")
    return part.faces[:, ::-1] if np.linalg.det(frame) < 0 else part.faces


def _unit(path: Path, data: bytes) -> float:
    """Metres in the file's unit of length, which only a DAE states and trimesh does not apply."""
    stated = _DAE_UNIT.search(data) if _format(path) == "dae" else None
    return float(stated[1].replace(b",", b".")) if stated else 1.0


def _color(part: Any) -> Rgba | None:
    visual = part.visual
    if visual.kind is None:
        return None
    color = visual.material.main_color if visual.kind == "texture" else visual.main_color
    return rgba(np.asarray(color) / 255)
