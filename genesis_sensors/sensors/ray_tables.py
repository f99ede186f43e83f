"""From rays and visual shapes to what the kernels cast and meet."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..engine.surfaces.packets import Sharing
from ..entity import RigidEntity
from ..loaders.mesh.files import read_parts
from ..model.assembly import Assembly, PlacedGeom
from ..model.records import Geom, Link, Visual
from ..model.shapes import GeomType, MeshFile, Shape

_STILL = 1e-20  # in place of a direction's zero
_LEAST_RUN = 8


def pattern_table(starts: NDArray[np.float64], directions: NDArray[np.float64], width: int) -> NDArray[np.float64]:
    """As the engine's `Pattern` reads it, from (n, 3) arrays."""
    rays = np.concatenate([starts, directions], axis=1)
    packets, groups = _in_lanes(rays, width), _in_lanes(rays, width**2)
    return np.concatenate([packets.ravel(), *(_in_lanes(_bundles(runs), width).ravel() for runs in (packets, groups))])


def _bundles(rays: NDArray[np.float64]) -> NDArray[np.float64]:
    least, most = rays.min(axis=2), rays.max(axis=2)
    speeds = np.concatenate([least[:, 3:], -most[:, 3:]], axis=1)
    return np.concatenate([least[:, :3], -most[:, :3], 1 / np.where(abs(speeds) < _STILL, _STILL, speeds)], axis=1)


def coherent_order(points: NDArray[np.float64]) -> NDArray[np.int64]:
    """An order of points (n, 3) in which each run of 8, 16, 32 and so on lies close together: that of a k-d tree."""
    order, spans = np.arange(len(points)), [(0, len(points))]
    while spans:
        first, end = spans.pop()
        if end - first > _LEAST_RUN:
            own = points[order[first:end]]
            order[first:end] = order[first:end][own[:, np.ptp(own, axis=0).argmax()].argsort(kind="stable")]
            middle = first + 2 ** ((end - first - 1).bit_length() - 1)
            spans += (first, middle), (middle, end)
    return order


def what_is_shared(starts: NDArray[np.float64], directions: NDArray[np.float64]) -> Sharing:
    if (starts == starts[0]).all():
        return Sharing.START
    return Sharing.DIRECTION if (directions == directions[0]).all() else Sharing.NOTHING


def _in_lanes(rows: NDArray[np.float64], width: int) -> NDArray[np.float64]:
    """(groups, columns, width). The last row fills what is left."""
    padded = np.pad(rows, ((0, -len(rows) % width), (0, 0)), "edge")
    return padded.reshape(-1, width, rows.shape[1]).swapaxes(1, 2)


def visible_visuals(assembly: Assembly, entities: Sequence[RigidEntity]) -> list[PlacedGeom]:
    """Those of the entities that have `use_visual_raycasting`, with the mesh files read."""
    links = (link.idx for entity in entities if entity.material.use_visual_raycasting for link in entity.links)
    return [PlacedGeom(geom, link) for link in links for geom in _as_geoms(assembly.links[link].record)]


def _as_geoms(link: Link) -> Iterator[Geom]:
    for visual in link.visuals:
        for shape in _shapes(visual):
            if shape.type != GeomType.MESH or (shape.faces is not None and shape.faces.size):
                exact = replace(shape, is_exact=True) if shape.type == GeomType.MESH else shape
                yield Geom(exact, visual.pose, variant=visual.variant)


def _shapes(visual: Visual) -> list[Shape]:
    return read_parts(visual.shape) if isinstance(visual.shape, MeshFile) else [visual.shape]
