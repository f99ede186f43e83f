"""Pictures of a frame, with no display or OpenGL. The kernels run on the scene's device."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..errors import ArgumentError
from ..host.packing import bounds
from ..jit.device import on_taichis_stream
from ..jit.program import program_device
from ..jit.taichi_setup import without_users_settings
from ..model.pose import quat_to_matrix
from ..options.vis import VisOptions
from . import marks, raster, shading
from .scenery import Frame, Instances, Part, instances_of_marks, instances_of_part
from .setting import Setting
from .shading import SAMPLES
from .view import View

_MOST_TRIANGLES = 20_000_000
_SHADOW_MAP = 256, 1024  # the fewest and most samples a side
_SHADOW_SAMPLES_A_PIXEL = 6
_UP = np.array([0, 0, 1.0])
_KINDS = {"body": shading.BODY, "terrain": shading.TERRAIN, "plane": shading.PLANE, "mark": shading.MARK}

_lock = threading.Lock()  # Taichi compiles and launches from one thread at a time


@dataclass(frozen=True)
class Picture:
    """Arrays (height, width, ...). All but `rgb` are of the opaque surface in the middle of each pixel."""

    rgb: NDArray[np.uint8]
    depth: NDArray[np.float32]
    link: NDArray[np.int32]  # -1 where there is none
    normal: NDArray[np.float32]


class Triangles:
    """All of a frame's triangles, in the world. Each instance of a mesh has a row of `paints` and of `links`."""

    def __init__(self, everything: list[Instances], device: torch.device) -> None:
        counts = [len(instances.colors) for instances in everything]
        n_faces = np.repeat([len(instances.mesh.faces) for instances in everything], counts)
        n_vertices = np.repeat([len(instances.mesh.vertices) for instances in everything], counts)
        if max(n_faces.sum(), n_vertices.sum() // 3) > _MOST_TRIANGLES:
            raise ArgumentError(
                f"The picture needs {n_faces.sum():,} triangles, and the limit is {_MOST_TRIANGLES:,}. "
                "Draw fewer environments (VisOptions.rendered_envs_idx) or fewer debug shapes."
            )
        self.vertices = _rows([instances.vertices() for instances in everything], np.float32)
        self.normals = _rows([instances.normals() for instances in everything], np.float32)
        self.paint_of = np.repeat(np.arange(len(n_faces), dtype=np.int32), n_faces)
        self.faces = _rows(
            [np.tile(instances.mesh.faces, (n, 1)) for instances, n in zip(everything, counts)], np.int32
        )
        self.faces += (np.cumsum(n_vertices) - n_vertices).astype(np.int32)[self.paint_of, None]
        self.kinds = np.repeat([_KINDS[instances.kind] for instances in everything], counts)
        self.links = np.repeat([instances.link for instances in everything], counts)
        colors, squares = [instances.colors for instances in everything], [instances.square for instances in everything]
        self.paints = np.c_[np.concatenate(colors), self.kinds, np.repeat(squares, counts, axis=0)].astype("f4", "C")
        self.device, self.n_vertices = device, n_vertices
        self._selections: dict[bytes, torch.Tensor] = {}
        arrays = self.vertices, self.normals, self.faces, self.paint_of, self.paints
        self.tensors = [torch.from_numpy(array).to(device) for array in arrays]

    def move(self, parts: list[Part], poses: NDArray[Any]) -> None:
        """Move the triangles to other link poses (links, 7). There must be exactly one instance of each part."""
        turns = quat_to_matrix(poses[:, 3:]).swapaxes(1, 2).astype("f4", "C")
        for part, start, end in zip(parts, *bounds(part.mesh.vertices for part in parts)):
            self.vertices[start:end] = part.mesh.vertices @ turns[part.link] + poses[part.link, :3]
            self.normals[start:end] = part.mesh.normals @ turns[part.link]
        self.tensors[:2] = (torch.from_numpy(array).to(self.device) for array in (self.vertices, self.normals))

    def draw(self, by_instance: NDArray[np.bool_], lens: Any, keys: torch.Tensor, carrier: Sequence[int] = ()) -> None:
        is_plane, (vertices, _, faces, _, _) = self.kinds == shading.PLANE, self.tensors
        for face in np.searchsorted(self.paint_of, np.flatnonzero(by_instance & is_plane).astype(np.int32)):
            raster.draw_plane(lens, vertices, faces, int(face), keys)
        is_carrier = np.isin(self.links, carrier)
        for is_one_sided in False, True:
            if len(chosen := self._faces_of(by_instance & ~is_plane & (is_carrier == is_one_sided))):
                raster.draw_triangles(lens, vertices, faces, chosen, is_one_sided, keys)

    def _faces_of(self, by_instance: NDArray[np.bool_]) -> torch.Tensor:
        if (key := by_instance.tobytes()) not in self._selections:
            chosen = np.flatnonzero(by_instance[self.paint_of]).astype(np.int32)
            self._selections[key] = torch.from_numpy(chosen).to(self.device)
        return self._selections[key]


def render(
    parts: list[Part],
    frame: Frame,
    view: View,
    res: tuple[int, int],
    options: VisOptions,
    setting: Setting | None = None,
) -> Picture:
    """`res` is (width, height)."""
    triangles = _triangles(parts, frame)
    layers, pixels = _draw(triangles, view, res, options, setting or Setting.for_free_camera(view))
    colors, normal = _bytes(pixels[0]).numpy(force=True), pixels[1].numpy(force=True)
    middles = layers[0, SAMPLES // 2 :: SAMPLES, SAMPLES // 2 :: SAMPLES].numpy(force=True)
    depth = (middles >> 32).astype(np.int32).view(np.float32)
    link = np.append(triangles.links[triangles.paint_of], -1)[middles.astype(np.int32)].astype(np.int32)
    link[depth > view.far], normal[depth > view.far] = -1, 0
    return Picture(colors, np.minimum(depth, np.float32(view.far)), link, normal)


def render_colors(
    parts: list[Part],
    poses: NDArray[Any],
    views: list[View],
    res: tuple[int, int],
    options: VisOptions,
    setting: Setting,
) -> torch.Tensor:
    """(n, height, width, 3) uint8, on the device: the `rgb` of each of `poses` (n, links, 7) alone, without marks."""
    pictures = torch.empty((len(views), res[1], res[0], 3), dtype=torch.uint8, device=program_device())
    if views:
        triangles = _triangles(parts, Frame(0.0, np.zeros(1, int), poses[:1], marks.together([])))
        for k, view in enumerate(views):
            triangles.move(parts, poses[k])
            pictures[k] = _bytes(_draw(triangles, view, res, options, setting)[1][0])
    return pictures


def _triangles(parts: list[Part], frame: Frame) -> Triangles:
    everything = [*(instances_of_part(part, frame) for part in parts), *instances_of_marks(frame.marks).values()]
    return Triangles(everything, program_device())


def _draw(
    triangles: Triangles, view: View, res: tuple[int, int], options: VisOptions, setting: Setting
) -> tuple[torch.Tensor, torch.Tensor]:
    """The layers of samples; and (2, height, width, 3), each pixel's colour and then its normal."""
    device, (width, height) = triangles.device, res
    lens = _lens(view, height * SAMPLES)
    sky = shading.Sky(color=options.background_color[:3], haze=max(5 * view.distance, 4.0))
    lamps = torch.from_numpy(setting.lamps()).to(device)
    pixels = torch.zeros((2, height, width, 3), dtype=torch.float32, device=device)
    with _lock, without_users_settings(), on_taichis_stream(device):
        layers = _draw_layers(triangles, lens, res, setting.carrier)
        sun, shadows = _draw_shadows(triangles, view, res, setting.to_sun, options.shadow)
        shading.shade(lens, sun, sky, lamps, *triangles.tensors, layers, shadows, *pixels)
    return layers, pixels


def _bytes(rgb: torch.Tensor) -> torch.Tensor:
    return (rgb.nan_to_num(1).clamp(max=1) * 255 + 0.5).to(torch.uint8)


def _draw_layers(triangles: Triangles, lens: Any, res: tuple[int, int], carrier: Sequence[int]) -> torch.Tensor:
    """The nearest of each: opaque bodies, translucent bodies, opaque marks, translucent marks."""
    layer_of = 2 * (triangles.kinds == shading.MARK) + (triangles.paints[:, 3] < 1)
    used = np.union1d([0], layer_of)
    layers = torch.full((len(used), res[1] * SAMPLES, res[0] * SAMPLES), raster.NOTHING, device=triangles.device)
    for layer, keys in zip(used, layers):
        triangles.draw(layer_of == layer, lens, keys, carrier)
    return layers


def _draw_shadows(
    triangles: Triangles, view: View, res: tuple[int, int], to_sun: NDArray[Any], is_on: bool
) -> tuple[Any, torch.Tensor]:
    """The shadow map: depths as seen from a distant sun, over the bodies near the view's `lookat`."""
    across = View(to_sun, np.zeros(3), _UP, 1).axes[:2]
    casts = (triangles.kinds <= shading.TERRAIN) & (triangles.paints[:, 3] >= 0.5) & is_on
    reach = max(2 * view.distance, 1.0)
    spread = across.astype("f4") @ triangles.vertices.T - (across @ view.lookat)[:, None]
    is_caster = np.repeat(casts, triangles.n_vertices)
    low = spread.min(axis=1, where=is_caster, initial=reach).clip(-reach, reach)
    high = spread.max(axis=1, where=is_caster, initial=-reach).clip(-reach, reach)
    center, half_width = view.lookat + (low + high) / 2 @ across, max(0.6 * (high - low).max(), reach / 4)
    distance = 50 * reach
    fov = np.degrees(2 * np.arctan(half_width / distance))
    side = int(np.clip(_SHADOW_SAMPLES_A_PIXEL * max(res), *_SHADOW_MAP))
    lens = _lens(View(center + distance * to_sun, center, _UP, fov, far=2 * distance), side)
    shadows = torch.full((side if casts.any() else 1,) * 2, raster.NOTHING, device=triangles.device)
    triangles.draw(casts, lens, shadows)
    return lens, shadows


def _lens(view: View, height: int) -> Any:
    return raster.Lens(view.pos.tolist(), view.axes.tolist(), view.focal(height), view.near, view.far)


def _rows(arrays: list[NDArray[Any]], dtype: Any) -> NDArray[Any]:
    return np.concatenate([array.reshape(-1, 3) for array in arrays], dtype=dtype)
