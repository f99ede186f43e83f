"""Reading mesh files through trimesh."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import FileFormatError, GenesisException, warn
from ...model import shapes
from ...model.pose import Array, Pose, matrix_to_quat
from ...model.shapes import MeshFile, Shape
from ..files import MAX_MESH_BYTES, read_bytes
from ..parts import Rgba, rgba
from .collada import Collada
from .sources import prepare

FORMATS = ("stl", "obj", "dae", "glb", "gltf", "ply", "off")

_LARGEST_COORDINATE = 1e9
# From a file's axes to upright ones, by the axis that is up in it, as COLLADA defines the three.
_TURNS = {
    "X": np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]]),
    "Y": np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "Z": np.eye(3),
}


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
    turn = _TURNS[_up_axis(path) if is_z_up is None else "Z" if is_z_up else "Y"]
    return MeshFile(path, scale @ np.abs(turn)), Pose(quat=matrix_to_quat(turn))


def transformed(vertices: Array, faces: Any, matrix: Array) -> Shape:
    """A mesh under a linear map (3, 3), still wound outwards if the map mirrors it."""
    return shapes.mesh(vertices @ matrix.T, faces[:, ::-1] if np.linalg.det(matrix) < 0 else faces)


def _format(path: Path) -> str:
    return path.suffix.lower().lstrip(".")


def _up_axis(path: Path) -> str:
    if _format(path) == "dae":
        return Collada(path, read_bytes(path, MAX_MESH_BYTES)).up_axis
    return "Y" if _format(path) in ("glb", "gltf") else "Z"


def _read(file: MeshFile, with_materials: bool) -> list[tuple[Shape, Any]]:
    if _format(file.path) not in FORMATS:
        raise FileFormatError(f"{file.path} is not a known kind of mesh; give one of: {', '.join(FORMATS)}.")
    data = read_bytes(file.path, MAX_MESH_BYTES)
    if not data:
        raise FileFormatError(f"{file.path} is empty, so it holds no triangles; export it again.")
    try:
        source = prepare(file.path, _format(file.path), data)
        stretch = np.diag(file.scale * source.unit)
        parts = [
            (transformed(part.vertices @ frame[:3, :3].T + frame[:3, 3], _faces(part, frame), stretch), part)
            for part, frame in _placed_parts(file.path, source.data, with_materials)
        ]
        unread = ", ".join(dict.fromkeys(source.unread(len(parts))))
    except GenesisException:
        raise
    except Exception as error:  # trimesh's readers fail with whatever their parsing runs into
        raise FileFormatError(f"{file.path} cannot be read as a mesh: {type(error).__name__}: {error}.") from error
    if not parts:
        besides = f" that can be read, only {unread}" if unread else ""
        raise FileFormatError(f"{file.path} holds no triangles{besides}; export it again as a surface mesh.")
    if not all(np.abs(shape.center).max() + shape.half_size.max() < _LARGEST_COORDINATE for shape, _ in parts):
        raise FileFormatError(f"{file.path} has a vertex that is not finite, or beyond {_LARGEST_COORDINATE:g} m.")
    if unread and not with_materials:  # a mesh that is only drawn changes no physics
        warn(f"{file.path}: these parts of the file are not simulated: {unread}.")
    return parts


def _placed_parts(path: Path, data: bytes, with_materials: bool) -> list[tuple[Any, Array]]:
    import trimesh

    scene = trimesh.load(
        io.BytesIO(data),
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


def _color(part: Any) -> Rgba | None:
    visual = part.visual
    if visual.kind is None:
        return None
    color = visual.material.main_color if visual.kind == "texture" else visual.main_color
    return rgba(np.asarray(color) / 255)
