"""The Taichi kernel that turns layers of samples into pixels: light, shadow, the ground's chequer, and blending."""

from typing import Any

from ..jit.taichi_setup import ti
from .raster import Keys, Lens, Numbers, Points, Template, Triples, Vec3, depth_of, face_of, project

SAMPLES = 3  # along each side of a pixel. It is odd, so that one lies in the middle
BODY, TERRAIN, PLANE, MARK = range(4)

_DARK_TILE = 0.88  # the brightness of the ground's dark squares, as a fraction of the light ones'
_SEEN_THROUGH = 0.5  # how strongly a mark shows through what hides it
_SHADOW_BLUR = 2  # samples of the shadow map, to each side

Layers: Any = ti.types.ndarray(ti.i64, ndim=3)
# RGBA; BODY, TERRAIN, PLANE or MARK; and the size of the chequer's squares along x and y, in m.
Paints: Any = ti.types.ndarray(ti.types.vector(7, ti.f32), ndim=1)
# A point and 1, or the unit vector towards a far light and 0; then RGB, in suns.
Lamps: Any = ti.types.ndarray(ti.types.vector(7, ti.f32), ndim=1)
Pixels: Any = ti.types.ndarray(Vec3, ndim=2)
Sky: Any = ti.types.struct(color=Vec3, haze=ti.f32)  # a plane fades into `color` over a distance of `haze`


@ti.kernel
def shade(  # type: ignore[no-untyped-def]
    lens: Lens,
    sun: Lens,
    sky: Sky,
    lamps: Lamps,
    vertices: Points,
    normals: Points,
    faces: Triples,
    paint_of: Numbers,
    paints: Paints,
    layers: Layers,
    shadows: Keys,
    rgb: Pixels,
    surface_normals: Pixels,
):
    """Layer 0 is opaque; the others are blended over it in order. A sample that sees the same triangles as the middle
    of its pixel takes that colour, so most pixels are shaded once."""
    ti.loop_config(block_dim=256)
    for pixel in range(rgb.shape[0] * rgb.shape[1]):
        y, x = pixel // rgb.shape[1], pixel % rgb.shape[1]
        total, middle_color, middle_view = Vec3(0), Vec3(0), ti.i64(0)
        for k in range(SAMPLES**2):
            row, column = (
                y * SAMPLES + (k // SAMPLES + SAMPLES // 2) % SAMPLES,
                x * SAMPLES + (k + SAMPLES // 2) % SAMPLES,
            )
            color, view = middle_color, _fingerprint(layers, row, column)
            if k == 0 or view != middle_view:
                color = sky.color
                across = Vec3(column - (layers.shape[2] - 1) / 2, row - (layers.shape[1] - 1) / 2, lens.focal)
                ray = lens.axes.transpose() @ across / lens.focal
                for layer in range(layers.shape[0]):
                    key = layers[layer, row, column]
                    if face_of(key) >= 0:
                        paint, depth = paints[paint_of[face_of(key)]], depth_of(key)
                        normal = _normal(vertices, normals, faces[face_of(key)], lens.eye + depth * ray, ray)
                        lit = _color(lens, sun, sky, lamps, shadows, paint, normal, ray, depth)
                        color = ti.math.mix(color, lit, _alpha(paint, key > layers[0, row, column]))
                        if k == 0 and layer == 0:
                            surface_normals[y, x] = normal
            if k == 0:
                middle_color, middle_view = color, view
            total += color
        rgb[y, x] = total / SAMPLES**2


@ti.func
def _fingerprint(layers: Template, row: ti.i32, column: ti.i32) -> ti.i64:
    """A hash of the triangles at a sample, and of which of them are hidden."""
    view = ti.i64(0)
    for layer in range(layers.shape[0]):
        key = layers[layer, row, column]
        view = view * 100_000_007 + 2 * face_of(key) + ti.select(key > layers[0, row, column], 1, 0)
    return view


@ti.func
def _alpha(paint: Template, is_hidden: Template) -> ti.f32:
    return paint[3] * ti.select(is_hidden, ti.select(paint[4] == MARK, _SEEN_THROUGH, 0.0), 1.0)


@ti.func
def _normal(vertices: Template, normals: Template, face: Template, point: Vec3, ray: Vec3) -> Vec3:
    """Blended from the corners' normals, and on the side that the ray comes from."""
    a, b, c = vertices[face[0]], vertices[face[1]], vertices[face[2]]
    flat = (b - a).cross(c - a).normalized(1e-30)
    weights = Vec3(flat.dot((b - point).cross(c - b)), flat.dot((c - point).cross(a - c)), 0)
    weights.z = flat.dot((a - point).cross(b - a))
    weights = ti.max(weights, 0) / ti.max(abs(weights).max(), 1e-30) + 1e-6
    smooth = weights.x * normals[face[0]] + weights.y * normals[face[1]] + weights.z * normals[face[2]]
    return smooth.normalized(1e-30) * ti.select(flat.dot(ray) > 0, -1.0, 1.0)


@ti.func
def _color(
    lens: Template,
    sun: Template,
    sky: Template,
    lamps: Template,
    shadows: Template,
    paint: Template,
    normal: Vec3,
    ray: Vec3,
    depth: ti.f32,
) -> Vec3:
    """Light from the sky, the sun, the camera and the lamps. A square root stands in for the display's gamma."""
    to_eye, to_sun, point = -ray.normalized(), -sun.axes[2, :], lens.eye + depth * ray
    facing, sunlit = ti.max(normal.dot(to_eye), 0), ti.max(normal.dot(to_sun), 0)
    light, specular = Vec3(0.45 + 0.4 * facing + 0.2 * sunlit), 0.0
    if paint[4] != MARK:
        sunshine = _sunshine(sun, shadows, point, normal)
        light = 0.25 + 0.17 * normal.z + 0.55 * sunlit * sunshine + 0.55 * _lamplight(lamps, point, normal)
        if paint[4] == BODY:
            light += 0.32 * facing
            specular = 0.1 * sunshine * sunlit * ti.max(normal.dot((to_eye + to_sun).normalized(1e-9)), 0) ** 32
        else:
            light = (light + 0.16) * _chequer(lens, Vec3(paint[5], paint[6], paint[5]), point, normal, ray, depth)
            if paint[4] == TERRAIN:  # a raking light brings out gentle slopes
                light *= 0.62 * normal.z**2 + 0.18 + 0.4 * ti.max(-normal.dot(lens.axes[0, :]), -0.3)
    color = ti.sqrt(paint[:3] ** 2 * light + specular)
    if paint[4] == PLANE:
        color = ti.math.mix(sky.color, color, ti.exp(-((depth / sky.haze) ** 2)))
    return color


@ti.func
def _lamplight(lamps: Template, point: Vec3, normal: Vec3) -> Vec3:
    total = Vec3(0)
    for k in range(1, lamps.shape[0]):
        lamp = lamps[k]
        to_lamp = lamp[:3] - lamp[3] * point
        total += lamp[4:] * ti.max(normal.dot(to_lamp), 0) / ti.max(to_lamp.norm(), 1e-3) ** 3
    return total


@ti.func
def _sunshine(sun: Template, shadows: Template, point: Vec3, normal: Vec3) -> ti.f32:
    """The share of the sun's light that arrives, averaged over a few samples of the shadow map for a soft edge."""
    sample_size = (point - sun.eye).norm() / sun.focal
    seen = project(sun, point + normal * sample_size * (_SHADOW_BLUR + 1.5))  # lifted, or it would shade itself
    place, shaded = seen.xy / seen.z + (shadows.shape[0] - 1) / 2, 0.0
    if seen.z > 0 and place.min() >= _SHADOW_BLUR and place.max() < shadows.shape[0] - _SHADOW_BLUR - 1:
        corner = ti.floor(place, ti.i32) - _SHADOW_BLUR + 1
        for i, j in ti.ndrange(2 * _SHADOW_BLUR, 2 * _SHADOW_BLUR):
            if depth_of(shadows[corner.y + i, corner.x + j]) < seen.z:
                weight = (_SHADOW_BLUR - abs(corner + ti.Vector([j, i]) - place)) / _SHADOW_BLUR**2
                shaded += weight.x * weight.y
    return 1 - shaded


@ti.func
def _chequer(lens: Template, tile: Vec3, point: Vec3, normal: Vec3, ray: Vec3, depth: ti.f32) -> ti.f32:
    """The tiles' brightness, averaged over the patch that a pixel covers so that far tiles do not shimmer."""
    patch = Vec3(1e-3)
    for k in ti.static(range(2)):
        step = lens.axes[k, :] - ray * normal.dot(lens.axes[k, :]) / ti.min(normal.dot(ray), -1e-4)
        patch += abs(step) * depth * SAMPLES / lens.focal / tile
    waves = (_triangle_wave(point / tile + patch / 2) - _triangle_wave(point / tile - patch / 2)) / patch
    upright = ti.select(abs(normal.x) > abs(normal.y), waves.y, waves.x) * waves.z
    return ti.math.mix(_DARK_TILE, 1.0, 0.5 + 0.5 * ti.select(abs(normal.z) > 0.05, waves.x * waves.y, upright))


@ti.func
def _triangle_wave(x: Vec3) -> Vec3:
    """The integral of a square wave between 1 and -1."""
    return abs(2 * ti.math.fract(x / 2) - 1)
