"""An entity's looks: its files' shapes and colours, and its surface, as parts to draw."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from ..entity import RigidEntity
from ..errors import GenesisException, warn
from ..loaders.mesh.files import read_visual
from ..model.records import Link, Visual
from ..model.shapes import GeomType, MeshFile, Shape
from ..surfaces import Default, Surface
from .marks import Rgba, with_alpha
from .meshes import Mesh, joined, tessellate
from .scenery import Part, PartKind

_GROUNDS: dict[GeomType, PartKind] = {GeomType.PLANE: "plane", GeomType.TERRAIN: "terrain"}
_GROUND_COLOR = (0.9, 0.905, 0.91)
# For entities that have none. They are muted, so that arrows stand out.
_COLORS = ((0.72, 0.74, 0.78), (0.52, 0.66, 0.8), (0.85, 0.74, 0.54), (0.58, 0.75, 0.64), (0.7, 0.63, 0.78))


def parts_of(entity: RigidEntity, records: list[Link], first_extra: int) -> Iterator[Part]:
    """`records` are the whole scene's links. Each morph after the first has links of its own to be drawn on, which
    are numbered from `first_extra`."""
    surface = entity.surface or Default()
    for variant, link in product(range(len(entity.morphs)), entity.links):
        drawn_on = first_extra + (variant - 1) * entity.n_links + link.idx_local if variant else link.idx
        groups: dict[tuple[PartKind, Rgba, int], list[Mesh]] = defaultdict(list)
        for number, visual in enumerate(_visuals(records[link.idx], surface, variant)):
            assert isinstance(visual.shape, Shape)
            kind = _GROUNDS.get(visual.shape.type, "body")
            plain = _COLORS[entity.idx % len(_COLORS)] if kind == "body" else _GROUND_COLOR
            color = with_alpha(surface.color or visual.color or plain)
            color = color if surface.opacity is None else (*color[:3], surface.opacity)
            mesh = tessellate(visual.shape).moved(visual.pose)
            if color[3] and len(mesh.faces):
                groups[kind, color, number if kind == "plane" else 0].append(mesh)
        for (kind, color, _), pieces in groups.items():
            yield Part(f"{entity.name}/{link.name}", drawn_on, kind, color, joined(pieces))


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
