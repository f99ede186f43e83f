"""The gravity of a USD stage's physics scene."""

import numpy as np

from .prims import Prim

_EARTH_GRAVITY = 9.81

Gravity = tuple[float, float, float]


def read_gravity(prims: list[Prim]) -> Gravity | None:
    scenes = {_scene_gravity(prim): prim for prim in prims if prim.type == "PhysicsScene"}
    if len(scenes) > 1:
        list(scenes.values())[1].refuse("another gravity than the stage's first physics scene")
    return next(iter(scenes), None)


def _scene_gravity(scene: Prim) -> Gravity:
    """A direction of zero stands for down, and a negative magnitude for the Earth's."""
    direction = scene.reader.upright @ scene.array("physics:gravityDirection", (3,))
    magnitude = scene.number("physics:gravityMagnitude", -1, unbounded=True) * scene.reader.length
    if magnitude == np.inf:
        scene.reject("has an infinite physics:gravityMagnitude")
    if not all([scene.value("newton:gravityEnabled", True), scene.value("mjc:flag:gravity", True)]):
        magnitude = 0.0
    direction = direction / np.linalg.norm(direction) if direction.any() else np.array([0.0, 0.0, -1.0])
    x, y, z = (direction.round(12) * (_EARTH_GRAVITY if magnitude < 0 else magnitude) + 0.0).tolist()
    return x, y, z
