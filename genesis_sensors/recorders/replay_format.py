"""The replay file, as docs/seeing.md describes it. Every later release must go on reading each version.

Nothing in a file is compressed or executed, and each count is checked against the bytes that are there, so reading
takes memory in proportion to the file's size.
"""

import itertools
import math
import os
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..common.validation import Count, Fraction, Number, brief
from ..errors import ArgumentError, FileFormatError, MissingFileError, warn
from ..model.meshes import Mesh
from ..options.vis import FieldOfView
from ..vis.charts import Chart
from ..vis.legends import Legend, guess_legend
from ..vis.marks import FARTHEST, MARK, is_drawable
from ..vis.scenery import Frame, Part, PartKind
from ..vis.traces import MOST_LINES, Sample

MAGIC = b"GSREPLAY"
VERSION = 2
_READABLE = range(1, VERSION + 1)  # a file of version 1 is one without `sources`, `by_env` and `charts`

_WORD = struct.Struct("<I")
_BLOCK = struct.Struct("<III")  # the length, the checksum of that length, and the checksum of the content

_Size = Annotated[Count, Field(lt=2**31)]
_Coordinate = Annotated[Number, Field(ge=-FARTHEST, le=FARTHEST)]
_Point = tuple[_Coordinate, _Coordinate, _Coordinate]


class _Entry(BaseModel):
    model_config = ConfigDict(defer_build=True)


class PartEntry(_Entry):
    name: str
    link: _Size
    kind: PartKind
    color: tuple[Fraction, Fraction, Fraction, Fraction]
    n_vertices: Annotated[_Size, Field(gt=0)]
    n_faces: Annotated[_Size, Field(gt=0)]


class CameraEntry(_Entry):
    pos: _Point
    lookat: _Point
    fov: FieldOfView


class ChartEntry(_Entry):
    title: str
    unit: str
    names: Annotated[tuple[str, ...], Field(max_length=MOST_LINES)]
    grid: tuple[Annotated[_Size, Field(gt=0)], Annotated[_Size, Field(gt=0)]] | None
    x_label: str


class Header(_Entry):
    n_envs: _Size
    n_links: _Size
    envs: Annotated[list[_Size], Field(min_length=1)]
    offsets: list[_Point]
    parts: list[PartEntry]
    values: dict[str, Annotated[list[_Size], Field(max_length=16)]]
    camera: CameraEntry | None = None
    channel_names: dict[str, list[str]] = {}
    units: dict[str, list[str]] = {}
    sources: dict[str, str] = {}
    by_env: dict[str, bool] = {}
    charts: list[ChartEntry] = []

    def legend(self, name: str) -> Legend:
        shape, names = self.values[name], self.channel_names.get(name, [])
        is_by_env = len(names) < math.prod(shape) if names else guess_legend(shape, self.n_envs).is_by_env
        is_by_env = self.by_env.get(name, is_by_env) and shape[:1] == [self.n_envs]
        return Legend(names, self.units.get(name, []), self.sources.get(name, ""), is_by_env)


@dataclass(frozen=True, eq=False)
class Recorded:
    """What `read_replay` returns.

    Attributes:
        times: (frames,) s since `build`.
        envs: (environments,): the indices of those that were rendered.
        poses: (frames, environments, links, 7): each link's position (m, with `envs_offset` added) and quaternion
            (w, x, y, z), in the world frame.
        values: (frames, ...) float64 for each name that was recorded.
    """

    times: NDArray[Any]
    envs: NDArray[Any]
    poses: NDArray[Any]
    values: Sample
    _header: Header
    _parts: list[Part]
    _frames: list[Frame]
    _charts: list[tuple[Chart, NDArray[Any]]]  # with numbers (frames, environments, chart.size)

    @property
    def channel_names(self) -> dict[str, list[str]]:
        """For `values` that a sensor or getter gave: a name for each of one environment's numbers, flattened."""
        return self._header.channel_names

    @property
    def units(self) -> dict[str, list[str]]:
        """The unit of each number, arranged as `channel_names`."""
        return self._header.units


def encode_start(header: Header, parts: list[Part]) -> bytes:
    meshes = (part.mesh.vertices.astype("<f4").tobytes() + part.mesh.faces.astype("<i4").tobytes() for part in parts)
    return MAGIC + _WORD.pack(VERSION) + b"".join(map(block, (header.model_dump_json().encode(), *meshes)))


def encode_frame(time: float, frame: Frame, sample: Sample, charted: list[NDArray[Any]]) -> bytes:
    numbers = np.concatenate([[time], *(values.ravel() for values in sample.values())], dtype="<f8")
    singles = b"".join(array.astype("<f4").tobytes() for array in (frame.poses, *charted))
    return block(numbers.tobytes() + singles + frame.marks.tobytes())


def block(content: bytes) -> bytes:
    return _BLOCK.pack(len(content), zlib.crc32(_WORD.pack(len(content))), zlib.crc32(content)) + content


def read_replay(filename: Any) -> Recorded:
    """Read what `gs.recorders.Replay` wrote. A file that ends within a frame gives those before it, and a warning."""
    if not isinstance(filename, str | os.PathLike):
        raise ArgumentError(f"filename={brief(filename)}: give the name of a replay file.")
    path = Path(os.path.expanduser(filename))
    data = _read_file(path)
    try:
        return _decode(_blocks(data))
    except _Damage as damage:
        raise FileFormatError(f"{path} is damaged: {damage}. Copy or record it again.") from None


class _Damage(Exception):
    pass


def _require(condition: Any, complaint: str) -> None:
    if not condition:
        raise _Damage(complaint)


def _read_file(path: Path) -> memoryview:
    """What follows the version."""
    try:
        with path.open("rb") as file:
            magic, version = file.read(len(MAGIC)), int.from_bytes(file.read(_WORD.size), "little")
            data = file.read() if magic == MAGIC and version in _READABLE else b""
    except (OSError, ValueError) as error:
        raise MissingFileError(f"{path} cannot be read: {getattr(error, 'strerror', error)}.") from None
    if magic != MAGIC:
        raise FileFormatError(f"{path} is not a replay; give a file that gs.recorders.Replay wrote.")
    if version not in _READABLE:
        raise FileFormatError(
            f"{path} has format version {version}, and this release reads versions 1 to {VERSION}. "
            "Update genesis_sensors, unless the file is damaged."
        )
    return memoryview(data)


def _blocks(data: memoryview) -> Iterator[memoryview | None]:
    """None stands for a last block that is cut short."""
    while len(data) >= _BLOCK.size:
        length, length_check, content_check = _BLOCK.unpack_from(data)
        _require(zlib.crc32(data[: _WORD.size]) == length_check, "a block's length fails its checksum")
        if len(data) < _BLOCK.size + length:
            break
        content, data = data[_BLOCK.size :][:length], data[_BLOCK.size + length :]
        _require(zlib.crc32(content) == content_check, "a block fails its checksum")
        yield content
    if data:
        yield None


def _decode(blocks: Iterator[memoryview | None]) -> Recorded:
    header = _decode_header(_whole(next(blocks, None)))
    parts = [_decode_part(entry, header, _whole(next(blocks, None))) for entry in header.parts]
    envs, rest = np.array(header.envs), list(blocks)
    charts = [Chart(**vars(entry)) for entry in header.charts]
    _require(all(chart.size for chart in charts), "a chart has nothing to show")
    chart_ends = list(itertools.accumulate(len(envs) * chart.size for chart in charts))
    contents = [_whole(next(iter(rest), None)), *(content for content in rest[1:] if content is not None)]
    rows = [_decode_frame(header, envs, max(chart_ends, default=0), content) for content in contents]
    frames, numbers, charted = [row[0] for row in rows], *(np.stack([row[k] for row in rows]) for k in (1, 2))
    times = np.array([frame.time for frame in frames])
    _require((np.diff(times) > 0).all(), "its times do not rise")
    ends = np.cumsum([math.prod(shape) for shape in header.values.values()], dtype=int)
    columns = zip(header.values.items(), np.split(numbers, ends, axis=1))
    values = {name: column.reshape(len(frames), *shape) for (name, shape), column in columns}
    if rest[-1] is None:
        warn(f"The replay ends within a frame, as when a run is killed. The {len(frames)} frames before it were read.")
    by_chart = [part.reshape(len(frames), len(envs), -1) for part in np.split(charted, chart_ends, axis=1)[:-1]]
    poses = np.stack([frame.poses for frame in frames])
    return Recorded(times, envs, poses, values, header, parts, frames, list(zip(charts, by_chart)))


def _whole(content: memoryview | None) -> memoryview:
    if content is None:
        raise _Damage("it ends before its first frame")
    return content


def _decode_header(content: memoryview) -> Header:
    try:
        header = Header.model_validate_json(bytes(content))
    except ValidationError as error:
        fault = error.errors()[0]
        raise _Damage(f"its header at {brief(fault['loc'])}: {fault['msg']}") from None
    _require(len(header.offsets) == len(header.envs) == len(set(header.envs)), "its environments do not add up")
    _require(max(header.envs) < max(header.n_envs, 1), "it shows an environment that does not exist")
    sizes = (math.prod(filter(None, shape)) for shape in header.values.values())
    _require(all(size < 2**31 for size in sizes), "a value is too large")
    return header


def _decode_part(entry: PartEntry, header: Header, content: memoryview) -> Part:
    _require(len(content) == 12 * (entry.n_vertices + entry.n_faces), "a mesh has the wrong length")
    vertices = np.frombuffer(content, "<f4", 3 * entry.n_vertices).reshape(-1, 3)
    faces = np.frombuffer(content, "<i4", offset=vertices.nbytes).reshape(-1, 3)
    _require(entry.link < header.n_links, "a mesh belongs to a link that does not exist")
    _require((abs(vertices) <= FARTHEST).all(), "a vertex is not finite")
    _require(faces.min() >= 0 and faces.max() < len(vertices), "a triangle names a vertex that does not exist")
    _require(entry.kind != "plane" or entry.n_faces == 1, "a plane has more than one triangle")
    return Part(entry.name, entry.link, entry.kind, entry.color, Mesh(vertices, faces))


def _decode_frame(header: Header, envs: NDArray[Any], n_charted: int, content: memoryview) -> tuple[Any, ...]:
    """The frame, its recorded values and its charts' numbers."""
    n_numbers, n_poses = 1 + sum(map(math.prod, header.values.values())), len(envs) * header.n_links
    room = len(content) - 8 * n_numbers - 28 * n_poses - 4 * n_charted
    _require(room >= 0 and room % MARK.itemsize == 0, "a frame has the wrong length")
    numbers = np.frombuffer(content, "<f8", n_numbers)
    poses = np.frombuffer(content, "<f4", 7 * n_poses, numbers.nbytes).reshape(len(envs), header.n_links, 7)
    charted = np.frombuffer(content, "<f4", n_charted, numbers.nbytes + poses.nbytes)
    marks = np.frombuffer(content[len(content) - room :], MARK)
    _require(0 <= numbers[0] <= 1e12, "a time is negative or not finite")
    _require((abs(poses[..., :3]) <= FARTHEST).all() and (abs(poses[..., 3:]) <= 2).all(), "a pose is not finite")
    _require(is_drawable(marks).all(), "an arrow or other mark cannot be drawn")
    return Frame(float(numbers[0]), envs, poses, marks), numbers[1:], charted
