"""An entity's visual geometry: its files' shapes and colours, and its surface, as parts to draw."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

import numpy as np

from .. import morphs
from ..entity import RigidEntity
from ..errors import GenesisException, warn
from ..loaders.mesh.files import read_visual
from ..model.meshes import Mesh, joined, tessellate
from ..model.records import Link, Visual
from ..model.shapes import GeomType, MeshFile, Shape
from ..surfaces import Default, Surface
from .marks import Rgba, with_alpha
from .scenery import SQUARE, Part, PartKind

_GROUNDS: dict[GeomType, PartKind] = {GeomType.PLANE: "plane", GeomType.TERRAIN: "terrain"}
_ENDLESS = 1e3  # m; a plane of this size is drawn to the horizon
_GROUND_COLOR = (0.9, 0.905, 0.91)
# For entities that have none. They are muted, so that arrows stand out.
_COLORS = ((0.72, 0.74, 0.78), (0.52, 0.66, 0.8), (0.85, 0.74, 0.54), (0.58, 0.75, 0.64), (0.7, 0.63, 0.78))


def parts_of(entity: RigidEntity, records: list[Link], first_extra: int) -> Iterator[Part]:
    """`records` are the whole scene's links. Each morph after the first has links of its own to be drawn on, which
    are numbered from `first_extra`."""
    surface = entity.surface or Default()
    for (variant, morph), link in product(enumerate(entity.morphs), entity.links):
        drawn_on = first_extra + (variant - 1) * entity.n_links + link.idx_local if variant else link.idx
        groups: dict[tuple[PartKind, Rgba, int], list[Mesh]] = defaultdict(list)
        for number, visual in enumerate(_visuals(records[link.idx], surface, variant)):
            assert isinstance(visual.shape, Shape)
            kind, mesh = _tessellated(visual.shape, morph)
            plain = _COLORS[entity.idx % len(_COLORS)] if kind == "body" else _GROUND_COLOR
            color = with_alpha(surface.color or visual.color or plain)
            color = color if surface.opacity is None else (*color[:3], surface.opacity)
            if color[3] and len(mesh.faces):
                groups[kind, color, number if kind == "plane" else 0].append(mesh.moved(visual.pose))
        for (kind, color, _), pieces in groups.items():
            yield Part(f"{entity.name}/{link.name}", drawn_on, kind, color, joined(pieces), _square(morph))


def _tessellated(shape: Shape, morph: morphs.Morph) -> tuple[PartKind, Mesh]:
    if isinstance(morph, morphs.Plane) and min(morph.plane_size) < _ENDLESS:
        corners = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) / 2 * (*morph.plane_size, 0)
        return "terrain", Mesh(corners.clip(-_ENDLESS, _ENDLESS).astype("f4"), np.array([(0, 1, 2), (0, 2, 3)], "i4"))
    return _GROUNDS.get(shape.type, "body"), tessellate(shape)


def _square(morph: morphs.Morph) -> tuple[float, float]:
    scale = 1 / morph.uv_scale if isinstance(morph, morphs.Terrain) else 1.0
    x, y = np.multiply(SQUARE, morph.tile_size if isinstance(morph, morphs.Plane) else scale).clip(1e-4, 1e4)
    return x, y


def _visuals(link: Link, surface: Surface, variant: int) -> list[Visual]:
    """With the mesh files read."""
    if surface.vis_mode == "visual":
        try:
            return [piece for visual in link.visuals if (visual.variant or 0) == variant for piece in _read(visual)]
        except GenesisException as error:
            warn(f"Link {link.name!r} is drawn with its collision shapes. {error}")
    return [Visual(geom.shape, geom.pose) for geom in link.geoms if (geom.variant or 0) == variant]


def _read(visual: Visual) -> list[Visual]:
    if not isinstance(visual.shape, MeshFile):
        return [visual]
    return [Visual(shape, visual.pose, visual.color or color) for shape, color in read_visual(visual.shape)]
