"""Taichi kernels that find the nearest triangle at each sample of a picture.

A sample is one 64-bit key: the bits of its depth, then its triangle's number. Positive floats sort as their bits do,
so an atomic minimum keeps the nearest, and the picture is the same however the triangles are shared among threads.
"""

from typing import Any

from ..jit.taichi_setup import ti

NOTHING = 0x7F000000FFFFFFFF  # an enormous depth, and triangle -1

Vec3: Any = ti.types.vector(3, ti.f32)
Mat3: Any = ti.types.matrix(3, 3, ti.f32)
Points: Any = ti.types.ndarray(Vec3, ndim=1)
Triples: Any = ti.types.ndarray(ti.types.vector(3, ti.i32), ndim=1)
Numbers: Any = ti.types.ndarray(ti.i32, ndim=1)
Keys: Any = ti.types.ndarray(ti.i64, ndim=2)
Template: Any = ti.template()
# The rows of `axes` point right, down and forward. `focal` is in samples.
Lens: Any = ti.types.struct(eye=Vec3, axes=Mat3, focal=ti.f32, near=ti.f32, far=ti.f32)


@ti.func
def depth_of(key: ti.i64) -> ti.f32:
    return ti.bit_cast(ti.cast(key >> 32, ti.i32), ti.f32)


@ti.func
def face_of(key: ti.i64) -> ti.i32:
    return ti.cast(key, ti.i32)


@ti.func
def project(lens: Template, point: Vec3) -> Vec3:
    """Homogeneous: x / z and y / z are in samples from the middle of the picture, and z is the depth."""
    return (lens.axes @ (point - lens.eye)) * Vec3(lens.focal, lens.focal, 1)


@ti.kernel
def draw_triangles(  # type: ignore[no-untyped-def]
    lens: Lens, vertices: Points, faces: Triples, chosen: Numbers, is_one_sided: ti.i32, keys: Keys
):
    """Rasterize the `chosen` faces. `is_one_sided` culls back faces: those that run clockwise as the lens sees them."""
    middle = ti.Vector([keys.shape[1] - 1, keys.shape[0] - 1]) / 2
    ti.loop_config(block_dim=16)
    for k in range(chosen.shape[0]):
        face = chosen[k]
        a, b, c = _corners(lens, vertices, faces[face])
        normal = (b - a).cross(c - a)
        volume = normal.dot(a)
        if 0 < abs(volume) < 1e36 and (volume < 0 or is_one_sided == 0):
            # In this form, two triangles find exactly the same line for the edge between them, and leave no crack.
            edges = ti.Matrix.rows([(a + b).cross(b - a), (b + c).cross(c - b), (c + a).cross(a - c)])
            top, bottom = _height_range(a, b, c, lens.near)
            first_row, end_row = _samples(top, bottom, middle.y, keys.shape[0])
            for row in range(first_row, end_row):
                left, right = _width_range(edges * ti.math.sign(volume), row - middle.y)
                first, end = _samples(left, right, middle.x, keys.shape[1])
                for column in range(first, end):
                    depth = volume / normal.dot(Vec3(column - middle.x, row - middle.y, 1))
                    if lens.near <= depth <= lens.far:
                        ti.atomic_min(keys[row, column], _key(depth, face))


@ti.kernel
def draw_plane(lens: Lens, vertices: Points, faces: Triples, face: ti.i32, keys: Keys):  # type: ignore[no-untyped-def]
    """The endless plane that one triangle lies in. It reaches the horizon, whatever `lens.far` is."""
    ti.loop_config(block_dim=16)
    for row in range(keys.shape[0]):
        a, b, c = _corners(lens, vertices, faces[face])
        normal = (b - a).cross(c - a)
        for column in range(keys.shape[1]):
            ray = Vec3(column - (keys.shape[1] - 1) / 2, row - (keys.shape[0] - 1) / 2, 1)
            depth = normal.dot(a) / normal.dot(ray)
            if lens.near <= depth <= 1e6:
                keys[row, column] = ti.min(keys[row, column], _key(depth, face))


@ti.func
def _key(depth: ti.f32, face: ti.i32) -> ti.i64:
    return ti.cast(ti.bit_cast(depth, ti.i32), ti.i64) << 32 | face


@ti.func
def _corners(lens: Template, vertices: Template, face: Template) -> Any:
    return project(lens, vertices[face[0]]), project(lens, vertices[face[1]]), project(lens, vertices[face[2]])


@ti.func
def _height_range(a: Vec3, b: Vec3, c: Vec3, near: ti.f32) -> Any:
    """Of the part of a triangle that is beyond the near plane."""
    top, bottom = 1e9, -1e9
    for p, q in ti.static([(a, b), (b, c), (c, a)]):
        if p.z >= near:
            top, bottom = ti.min(top, p.y / p.z), ti.max(bottom, p.y / p.z)
        if (p.z >= near) != (q.z >= near):
            crossing = ti.math.mix(p.y, q.y, (near - p.z) / (q.z - p.z)) / near
            top, bottom = ti.min(top, crossing), ti.max(bottom, crossing)
    return top, bottom


@ti.func
def _width_range(edges: Mat3, y: ti.f32) -> Any:
    """Where a row is on the inner side of all three edges."""
    left, right = -1e9, 1e9
    for k in ti.static(range(3)):
        slope, rest = edges[k, 0], edges[k, 1] * y + edges[k, 2]
        if slope > 0:
            left = ti.max(left, -rest / slope)
        elif slope < 0:
            right = ti.min(right, -rest / slope)
        elif rest < 0:
            right = -1e9
    return left, right


@ti.func
def _samples(low: ti.f32, high: ti.f32, middle: ti.f32, count: ti.i32) -> Any:
    """The rows or columns between two bounds."""
    first = ti.ceil(ti.math.clamp(low + middle, 0, count), ti.i32)
    return first, ti.floor(ti.math.clamp(high + middle, -1, count - 1), ti.i32) + 1
