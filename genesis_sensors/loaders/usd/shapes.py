"""The shapes of USD's geometric prims, under any transform."""

import math

import numpy as np

from ...model import shapes
from ...model.pose import Array, Pose
from ...model.shapes import Shape
from ..mesh.colliders import ColliderMaker
from ..mesh.files import transformed
from ..mesh.hulls import hull_of_points
from ..mesh.polygons import triangulate
from ..parts import turn_z_to
from .prims import Prim, rigid_part

SHAPE_TYPES = ("Cube", "Sphere", "Capsule", "Cylinder", "Cone", "Plane", "Mesh")

# For each way to approximate a mesh, the excess volume of its hull at which it is split. None splits nothing but warns.
_THRESHOLDS = {
    "none": None,
    "meshSimplification": None,
    "convexHull": math.inf,
    "convexDecomposition": 0.0,
    "sphereFill": 0.0,
    "sdf": 0.0,
}
_FAITHFUL = "none", "meshSimplification", "sdf"  # a static mesh with one of these keeps its triangles
_SEGMENTS = 24  # the sides of a round shape that becomes a hull


def collision_shapes(
    prim: Prim, matrix: Array, collider_maker: ColliderMaker, is_static: bool
) -> list[tuple[Shape, Pose]]:
    """The shapes of a collider. `matrix` (4, 4) takes its coordinates into its link's frame."""
    if prim.type not in SHAPE_TYPES:
        prim.refuse(f"a collider of the type {prim.type!r} (the types are {', '.join(SHAPE_TYPES)})")
    shape, pose = read_shape(prim, matrix)
    if prim.type != "Mesh":
        return [(shape, pose)]
    approximation = prim.choice("physics:approximation", (*_THRESHOLDS, "boundingCube", "boundingSphere"))
    if approximation in _THRESHOLDS:
        may_be_exact = is_static and approximation in _FAITHFUL
        return [
            (piece, pose)
            for piece in collider_maker.of_mesh(shape, prim.place, _THRESHOLDS[approximation], may_be_exact)
        ]
    hull = collider_maker.whole(shape, prim.place)
    radius = float(np.linalg.norm(np.asarray(hull.vertices) - hull.center, axis=1).max())
    bound = shapes.box(2 * hull.half_size) if approximation == "boundingCube" else shapes.sphere(radius)
    return [(bound, pose @ Pose(hull.center))]


def read_shape(prim: Prim, matrix: Array) -> tuple[Shape, Pose]:
    """A prim's shape as it is drawn. A primitive stays one if its transform lets it, and becomes a hull otherwise."""
    if prim.type in ("Capsule", "Cylinder", "Cone", "Plane"):
        axis = ("Z", "X", "Y").index(prim.choice("axis", ("Z", "X", "Y")))
        matrix = matrix[:, [*np.roll([0, 1, 2], -axis), 3]]  # the shape's own axis becomes z
    linear, position = matrix[:3, :3], np.array(matrix[:3, 3])
    if prim.type == "Plane":
        normal = np.linalg.inv(linear)[2]
        return shapes.plane(), Pose(position, turn_z_to(normal / np.linalg.norm(normal)).quat)
    if prim.type == "Sphere":
        return _ellipsoid(_size(prim, "radius"), matrix)
    pose = rigid_part(matrix)
    stretch = pose.rotation.T @ linear
    if prim.type == "Mesh":
        return _mesh(prim, stretch), pose
    return _primitive(prim, stretch) or hull_of_points(_outline(prim) @ stretch.T, prim.place), pose


def _size(prim: Prim, name: str) -> float:
    size = prim.number(name)
    if size <= 0:
        prim.reject(f"has {name} = {size:g}; give a positive one")
    return size


def _ellipsoid(radius: float, matrix: Array) -> tuple[Shape, Pose]:
    axes, factors, _ = np.linalg.svd(matrix[:3, :3])
    if _are_equal(factors):
        return shapes.sphere(radius * factors[0]), rigid_part(matrix)
    return shapes.ellipsoid(radius * factors), rigid_part(np.column_stack([axes, matrix[:3, 3]]))


def _primitive(prim: Prim, stretch: Array) -> Shape | None:
    factors = np.linalg.norm(stretch, axis=0)
    if not np.allclose(np.abs(stretch) / factors, np.eye(3), atol=1e-5):
        return None
    if prim.type == "Cube":
        return shapes.box(_size(prim, "size") * factors)
    if prim.type == "Cylinder" and _are_equal(factors[:2]):
        return shapes.cylinder(_size(prim, "radius") * factors[0], _size(prim, "height") * factors[2])
    if prim.type == "Capsule" and _are_equal(factors):
        return shapes.capsule(_size(prim, "radius") * factors[0], prim.amount("height") * factors[2])
    return None


def _are_equal(factors: Array) -> bool:
    return bool(np.ptp(factors) < 1e-5 * factors.max())


def _outline(prim: Prim) -> Array:
    """Points whose hull is the prim's shape."""
    if prim.type == "Cube":
        return (np.array(list(np.ndindex(2, 2, 2))) - 0.5) * _size(prim, "size")
    radius, half = _size(prim, "radius"), prim.amount("height") / 2
    if prim.type == "Capsule":
        latitudes = np.linspace(0, math.pi / 2, 5)
        rings = [(radius * math.cos(a), side * (half + radius * math.sin(a))) for a in latitudes for side in (-1, 1)]
    else:
        rings = [(radius, -half), (radius if prim.type == "Cylinder" else 0.0, half)]
    angles = np.linspace(0, 2 * math.pi, _SEGMENTS, endpoint=False)
    return np.array([(r * math.cos(angle), r * math.sin(angle), z) for r, z in rings for angle in angles])


def _mesh(prim: Prim, stretch: Array) -> Shape:
    points = prim.array("points", (-1, 3))
    counts, indices = (prim.array(name, (-1,)).astype(int) for name in ("faceVertexCounts", "faceVertexIndices"))
    if not (counts >= 3).any() or counts.min() < 0 or counts.sum() != len(indices):
        prim.reject(f"has no faces, or its faceVertexCounts do not add up to its {len(indices)} faceVertexIndices")
    if indices.min() < 0 or indices.max() >= len(points):
        prim.reject(f"has faceVertexIndices outside its {len(points)} points")
    triangles, polygons = triangulate(points[indices], counts)
    faces = indices[triangles[~np.isin(polygons, prim.array("holeIndices", (-1,)))]]
    if not len(faces):
        prim.reject("has no face with an area that its holeIndices leave")
    return transformed(points, faces[:, ::-1] if prim.value("orientation") == "leftHanded" else faces, stretch)
