"""From geoms to the tables that describe their shapes."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...engine.collision.tables import MAX_FACE_CORNERS, Face, Geom, Height, MeshTriangle, TreeNode, Vertex, VertexRef
from ...engine.tables import World
from ...jit.arena import Blueprint
from ...model.assembly import Assembly, PlacedGeom
from ...model.box_tree import box_tree
from ...model.heightfield import corner_grid
from ...model.polyhedron import Polyhedron, polyhedron
from ...model.pose import Array, Pose
from ...model.shapes import SURFACES, GeomType, Shape
from . import bounds, columns_of

_START_DIRECTIONS = np.array(list(itertools.product((-1, 0, 1), repeat=3)))


class Sight(NamedTuple):
    """What sensors need of shapes, beyond what collision does."""

    sees_surfaces: bool = False
    visuals: Sequence[PlacedGeom] = ()


class _ShapeData:
    """The vertices, faces and heights of all hulls, terrains and exact meshes, laid end to end."""

    def __init__(self, hulls_have_trees: bool) -> None:
        self._hulls_have_trees = hulls_have_trees
        self.vertices: dict[str, list[Any]] = defaultdict(list)
        self.faces: dict[str, list[Any]] = defaultdict(list)
        self.refs: list[int] = []
        self.heights = np.zeros(0)
        self.nodes: dict[str, list[Any]] = defaultdict(list)
        self.triangles = np.zeros((0, 3, 3))

    def add(self, shape: Shape) -> tuple[Pose, dict[str, Any]]:
        """Returns the frame of the shape's box, and the columns of `Geom` that describe the shape."""
        if shape.collider == GeomType.MESH:
            hull = polyhedron(shape, MAX_FACE_CORNERS)
            tree = self._add_triangles(shape, hull.pose) if self._hulls_have_trees else {}
            return hull.pose, {"core": hull.half_size, **self._add_hull(hull), **tree}
        rounding = shape.half_size[0] if shape.type in (GeomType.SPHERE, GeomType.CAPSULE) else 0.0
        columns = {"core": shape.half_size - rounding, "rounding": rounding, "is_solid": shape.is_solid}
        if shape.type == GeomType.TERRAIN:
            columns |= self._add_terrain(shape)
        if shape.is_exact:
            columns |= self._add_triangles(shape, Pose(shape.center))
        return Pose(shape.center), columns

    def _add_terrain(self, shape: Shape) -> dict[str, Any]:
        (corners, spacing), (n_x, n_y) = corner_grid(shape), np.subtract(np.asarray(shape.heights).shape, 1)
        first, self.heights = len(self.heights), np.append(self.heights, corners - shape.center[2])
        grid = {"n_x": n_x, "n_y": n_y, "cell": shape.cell}
        return {**grid, "first_height": first, "row_length": corners.shape[1], "corner_spacing": spacing}

    def _add_triangles(self, shape: Shape, frame: Pose) -> dict[str, int]:
        corners = frame.inverse().apply(np.asarray(shape.vertices))[np.asarray(shape.faces)]
        tree, first = box_tree(corners), sum(map(len, self.nodes["end"]))
        triangle = np.where(tree.triangle < 0, -1, tree.triangle + len(self.triangles))
        for name, values in {
            "lower": tree.lower,
            "upper": tree.upper,
            "end": tree.end + first,
            "triangle": triangle,
        }.items():
            self.nodes[name].append(values)
        self.triangles = np.concatenate([self.triangles, corners])
        return {"first_node": first, "end_node": first + len(tree.end)}

    def _add_hull(self, hull: Polyhedron) -> dict[str, int]:
        first_vertex, first_face = len(self.vertices["pos"]), len(self.faces["normal"])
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


def pack_geoms(blueprint: Blueprint, assembly: Assembly, sight: Sight) -> Array:
    """Returns the half extents of the box of each geom that collides."""
    shape_data, rows, geoms = _ShapeData(sight.sees_surfaces), [], [*assembly.geoms, *sight.visuals]
    shapes = {shape: shape_data.add(shape) for shape in dict.fromkeys(geom.record.shape for geom in geoms)}
    for geom in geoms:
        frame, columns = shapes[geom.record.shape]
        pose = geom.record.pose @ frame
        placement = {"local_pos": pose.pos, "local_rotation": pose.rotation.T.ravel(), "link": geom.link}
        placement["is_turned"] = not np.array_equal(pose.rotation, np.eye(3))
        rows.append({**columns, **placement, "core_radius": np.linalg.norm(columns["core"])})
    blueprint.add(
        Geom,
        len(rows),
        type=[geom.record.shape.collider for geom in geoms],
        body=[assembly.links[geom.link].body for geom in geoms],
        friction_ratio=1.0,
        variant=[-1 if geom.record.variant is None else assembly.links[geom.link].entity for geom in geoms],
        variant_number=[geom.record.variant or 0 for geom in geoms],
        **columns_of(rows),
    )
    kinds = {geom.record.shape.collider for geom in assembly.geoms}
    blueprint.contents[World.n_geoms] = len(assembly.geoms)
    blueprint.contents |= {World.has_hulls: GeomType.MESH in kinds, World.has_surfaces: not kinds.isdisjoint(SURFACES)}
    blueprint.add(Vertex, len(shape_data.vertices["pos"]), **shape_data.vertices)
    blueprint.add(Face, len(shape_data.faces["normal"]), **shape_data.faces)
    blueprint.add(VertexRef, len(shape_data.refs), vertex=shape_data.refs)
    blueprint.add(Height, len(shape_data.heights), z=shape_data.heights)
    nodes = {name: np.concatenate(parts) for name, parts in shape_data.nodes.items()}
    blueprint.add(TreeNode, len(nodes.get("end", ())), **nodes)
    blueprint.add(MeshTriangle, len(shape_data.triangles), **dict(zip("pqr", shape_data.triangles.swapaxes(0, 1))))
    return np.array([row["core"] + row.get("rounding", 0.0) for row in rows[: len(assembly.geoms)]]).reshape(-1, 3)
