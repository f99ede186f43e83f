"""From geoms and pairs to collision's tables."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...engine.collision.epa import MAX_EDGES, MAX_FACETS, Facet, HorizonEdge
from ...engine.collision.gjk import MAX_CORNERS, Corner
from ...engine.collision.manifold import N_OUTLINES, OUTLINE_ROOM, Outline
from ...engine.collision.points import SPARE_POINTS, Point
from ...engine.collision.support import Triangle
from ...engine.collision.tables import (
    MAX_FACE_CORNERS,
    Body,
    BodyPair,
    Candidate,
    Face,
    Geom,
    GeomPair,
    Group,
    Height,
    Vertex,
    VertexRef,
)
from ...engine.tables import World
from ...jit import Column
from ...jit.arena import Blueprint
from ...materials import ContactMaterial
from ...model.assembly import Assembly
from ...model.pairs import Pairs
from ...model.polyhedron import Polyhedron, polyhedron
from ...model.pose import Array, Pose
from ...model.records import JointType
from ...model.shapes import GeomType, Shape
from . import bounds

_LEEWAY, _ROBOTS_LEEWAY = 0.003, 0.03  # m
_START_DIRECTIONS = np.array(list(itertools.product((-1, 0, 1), repeat=3)))


def pack_collision(blueprint: Blueprint, assembly: Assembly, pairs: Pairs, capacity: int) -> None:
    _pack_pairs(blueprint, assembly, pairs, _pack_geoms(blueprint, assembly))
    first_entry, end_entry = (np.append(edges, 0) for edges in bounds(dof.chain for dof in assembly.dofs))
    last_dofs = [assembly.links[root].last_dof for root in assembly.body_roots]
    blueprint.add(
        Body,
        len(last_dofs),
        link=assembly.body_roots,
        first_entry=first_entry[last_dofs],
        end_entry=end_entry[last_dofs],
    )
    blueprint.add(Candidate, capacity)
    blueprint.contents[World.capacity] = capacity
    blueprint.counts |= {Corner: MAX_CORNERS, Facet: MAX_FACETS, HorizonEdge: MAX_EDGES, Triangle: 1}
    blueprint.add(Outline, N_OUTLINES * OUTLINE_ROOM)


def pair_materials(
    pairs: Pairs, materials: Sequence[ContactMaterial | None], time_constant: float | None
) -> dict[Column[Any], ArrayLike]:
    """The material columns of `GeomPair`. Friction is not among them, as it varies by environment."""
    distinct = {_without_friction(material): None for material in materials}
    numbers = {material: number for number, material in enumerate(distinct)}
    of_geom = np.array([numbers[_without_friction(material)] for material in materials], int)
    combinations, of_pair = np.unique(of_geom[pairs.a] * len(numbers) + of_geom[pairs.b], return_inverse=True)
    known = list(numbers)
    rows = [_law(known[a], known[b], time_constant) for a, b in zip(*divmod(combinations, max(len(numbers), 1)))]
    table = np.array(rows).reshape(-1, 11)[of_pair]
    scalars = ("margin", "restitution", "compliance", "relaxation", "time_constant", "damping_ratio")
    columns = {getattr(GeomPair, name): table[:, k] for k, name in enumerate(scalars)}
    of_all = {World.max_margin: table[:, 0].max(initial=0), World.has_restitution: table[:, 1].any()}
    return {**columns, GeomPair.impedance: table[:, 6:], **of_all}


def _without_friction(material: ContactMaterial | None) -> ContactMaterial | None:
    return material and material.model_copy(update={"friction": 0.0})


def _law(a: ContactMaterial | None, b: ContactMaterial | None, time_constant: float | None) -> list[float]:
    assert a is not None  # only the ground has no material, and it never moves
    pair = a.combine(b)
    if pair.stiffness is not None:
        return [pair.margin, pair.restitution, 1 / pair.stiffness, (pair.damping or 0) / pair.stiffness, *[0.0] * 7]
    return [pair.margin, pair.restitution, 0, 0, *(pair.solref or (time_constant or 0, 1)), *(pair.solimp or [0.0] * 5)]


class _ShapeData:
    """The vertices, faces and heights of all hulls and terrains, laid end to end."""

    def __init__(self) -> None:
        self.vertices: dict[str, list[Any]] = defaultdict(list)
        self.faces: dict[str, list[Any]] = defaultdict(list)
        self.refs: list[int] = []
        self.heights = np.zeros(0)
        self.most_vertices = 0

    def add(self, shape: Shape) -> tuple[Pose, dict[str, Any]]:
        """Returns the frame of the shape's box, and the columns of `Geom` that describe the shape."""
        if shape.type == GeomType.MESH:
            hull = polyhedron(shape, MAX_FACE_CORNERS)
            return hull.pose, {"core": hull.half_size, **self._add_hull(hull)}
        rounding = shape.half_size[0] if shape.type in (GeomType.SPHERE, GeomType.CAPSULE) else 0.0
        columns = {"core": shape.half_size - rounding, "rounding": rounding}
        if shape.heights is not None:
            n_x, n_y = shape.heights.shape
            columns |= {"first_height": len(self.heights), "n_x": n_x, "n_y": n_y, "cell": shape.cell}
            self.heights = np.append(self.heights, shape.heights - shape.center[2])
        return Pose(shape.center), columns

    def _add_hull(self, hull: Polyhedron) -> dict[str, int]:
        first_vertex, first_face = len(self.vertices["pos"]), len(self.faces["normal"])
        self.most_vertices = max(self.most_vertices, len(hull.vertices))
        self.vertices["pos"] += list(hull.vertices)
        self.faces["normal"] += list(hull.normals)
        self._add_lists(self.vertices, "neighbour", hull.neighbours, first_vertex)
        self._add_lists(self.faces, "corner", hull.faces, first_vertex)
        first_start = len(self.refs)
        self.refs += list((_START_DIRECTIONS @ hull.vertices.T).argmax(axis=1) + first_vertex)
        return {
            "first_vertex": first_vertex,
            "end_vertex": first_vertex + len(hull.vertices),
            "first_start": first_start,
            "first_face": first_face,
            "end_face": first_face + len(hull.faces),
        }

    def _add_lists(self, table: dict[str, list[Any]], name: str, lists: Sequence[Any], first_vertex: int) -> None:
        first, end = bounds(lists, len(self.refs))
        table["first_" + name] += list(first)
        table["end_" + name] += list(end)
        self.refs += list(np.concatenate(lists) + first_vertex)


def _pack_geoms(blueprint: Blueprint, assembly: Assembly) -> Array:
    """Returns the half extents of each geom's box."""
    shape_data, rows = _ShapeData(), []
    shapes = {shape: shape_data.add(shape) for shape in dict.fromkeys(geom.record.shape for geom in assembly.geoms)}
    for geom in assembly.geoms:
        frame, columns = shapes[geom.record.shape]
        pose = geom.record.pose @ frame
        placement = {"local_pos": pose.pos, "local_rotation": pose.rotation.T.ravel(), "link": geom.link}
        rows.append({**columns, **placement, "core_radius": np.linalg.norm(columns["core"])})
    blueprint.add(
        Geom,
        len(rows),
        type=[geom.record.shape.type for geom in assembly.geoms],
        body=[assembly.links[geom.link].body for geom in assembly.geoms],
        friction_ratio=1.0,
        **_columns(rows),
    )
    blueprint.add(Vertex, len(shape_data.vertices["pos"]), **shape_data.vertices)
    blueprint.add(Face, len(shape_data.faces["normal"]), **shape_data.faces)
    blueprint.add(VertexRef, len(shape_data.refs), vertex=shape_data.refs)
    blueprint.add(Height, len(shape_data.heights), z=shape_data.heights)
    blueprint.add(Point, max(SPARE_POINTS, shape_data.most_vertices))
    return np.array([row["core"] + row.get("rounding", 0.0) for row in rows]).reshape(-1, 3)


def _columns(rows: Iterable[dict[str, Any]]) -> dict[str, list[Any]]:
    return {name: [row.get(name, 0) for row in rows] for name in {name for row in rows for name in row}}


def _pack_pairs(blueprint: Blueprint, assembly: Assembly, pairs: Pairs, half_sizes: Array) -> None:
    kinds = [geom.record.shape.type for geom in assembly.geoms]
    rank = np.argsort(np.lexsort((np.linalg.norm(half_sizes, axis=1), kinds)))
    a_first = rank[pairs.a] < rank[pairs.b]
    links = np.array([geom.link for geom in assembly.geoms], int)
    blueprint.add(
        GeomPair,
        len(pairs),
        first=np.where(a_first, pairs.a, pairs.b),
        second=np.where(a_first, pairs.b, pairs.a),
        side=np.where(a_first, 1, -1),
        link_a=links[pairs.a],
        link_b=links[pairs.b],
    )
    starts = pairs.group_starts
    ends = np.append(starts[1:], len(pairs))
    leeways = np.minimum.reduceat(_leeways(assembly, pairs, half_sizes), starts)
    a, b = pairs.body_a[starts], pairs.body_b[starts]
    blueprint.add(BodyPair, len(starts), a=a, b=b, first_pair=starts, end_pair=ends, leeway=leeways)
    blueprint.contents[World.least_leeway] = leeways.min(initial=_ROBOTS_LEEWAY)
    blueprint.add(Group, len(starts))


def _leeways(assembly: Assembly, pairs: Pairs, half_sizes: Array) -> Array:
    """How far each pair of geoms may close unforeseen before the substep is tried again. A robot's limbs change speed
    in every step, so against the ground and each other they only must not pass through."""
    links = [assembly.links[geom.link] for geom in assembly.geoms]
    jointed = {assembly.links[joint.link].tree for joint in assembly.joints if joint.record.type != JointType.FREE}
    is_robot, is_fixed = np.array([(link.tree in jointed, link.last_dof < 0) for link in links], bool).reshape(-1, 2).T
    is_ground = np.array([geom.record.shape.type >= GeomType.TERRAIN for geom in assembly.geoms], bool)
    depths = np.where(is_ground, np.inf, half_sizes.min(axis=1))
    a, b = depths[pairs.a], depths[pairs.b]
    is_robots_own = is_robot[pairs.a] & (is_fixed[pairs.b] | pairs.within_tree)
    return np.where(is_robots_own, np.minimum(a + b, _ROBOTS_LEEWAY), np.minimum(np.minimum(a, b) / 2, _LEEWAY))
