"""Scenes and pixel measurements that the tests of pictures share."""

import numpy as np

import genesis_sensors as gs

GREEN = (0.0, 1.0, 0.0)
SIDE_VIEW = {"res": (200, 200), "pos": (0, -3, 0.25), "lookat": (0, 0, 0.25), "fov": 14, "debug": True}


def resting_box(mass=1.0, pos=(0, 0, 0.05), euler=(0, 0, 0), **scene_options):
    """An unbuilt scene: a 0.1 m cube over a plane."""
    scene = gs.Scene(**scene_options)
    scene.add_entity(gs.morphs.Plane())
    morph = gs.morphs.Box(size=(0.1, 0.1, 0.1), pos=pos, euler=euler)
    return scene, scene.add_entity(morph, gs.materials.Rigid(rho=1000 * mass))


def add_green_arrow(scene, entity, scale=0.02, **options):
    sensor = gs.sensors.ContactForce(
        entity_idx=entity.idx, draw_debug=True, debug_color=GREEN, debug_scale=scale, **options
    )
    return scene.add_sensor(sensor)


def run(scene, n_steps=40):
    for _ in range(n_steps):
        scene.step()


def pixels_of(rgb, channel=1, by=40):
    """(n, 2): the middles (x, y) of the pixels in which one channel stands out."""
    others = np.delete(rgb, channel, axis=-1).max(axis=-1)
    return np.argwhere(rgb[..., channel].astype(int) - others > by)[:, ::-1] + 0.5


def pixel_at(camera, point):
    """By the pinhole law, from the camera's public matrices."""
    x, y, z = camera.intrinsics @ (camera.extrinsics @ [*np.asarray(point, float), 1])[:3]
    return np.array([x, y]) / z


def arrow_ends(pixels):
    """The tail and the tip of the one arrow that the pixels show. Its head is the wider end."""
    middle = pixels.mean(axis=0)
    axis, across = np.linalg.svd(pixels - middle, full_matrices=False)[2]
    along, width = (pixels - middle) @ axis, abs((pixels - middle) @ across)
    low, high = middle + axis * along.min(), middle + axis * along.max()
    return (low, high) if along[width.argmax()] > (along.min() + along.max()) / 2 else (high, low)


def assert_arrow(camera, pixels, start, vector):
    tail, tip = arrow_ends(pixels)
    np.testing.assert_allclose(tail, pixel_at(camera, start), atol=1.5)
    np.testing.assert_allclose(tip, pixel_at(camera, np.add(start, vector)), atol=2.5)
