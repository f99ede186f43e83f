"""Scenes that grow in one respect, for timing how building and stepping follow."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import workloads
from runners import OurPile, OurRobots, Runner
from stress_scenes import sheet

import genesis_sensors as gs

N_ENVS = 256


class _Still(Runner):
    """A scene that gets no commands."""

    def __init__(self, scene: gs.Scene) -> None:
        self.n_envs, self.scene = N_ENVS, scene
        scene.build(n_envs=N_ENVS)

    def step(self, k: int) -> None:
        self.scene.step()
        self.scene.read_sensors()

    def wait(self) -> None:
        self.scene.synchronize()


def _cubes(ground: gs.morphs.Morph, count: int) -> gs.Scene:
    scene = gs.Scene()
    scene.add_entity(ground)
    for row, column in (divmod(k, 15) for k in range(count)):
        scene.add_entity(gs.morphs.Box(size=(0.1, 0.1, 0.1), pos=(0.2 * row, 0.2 * column, 0.05)))
    return scene


def bodies(count: int) -> Runner:
    return _Still(_cubes(gs.morphs.Plane(), count))


def sensors(count: int) -> Runner:
    scene = _cubes(gs.morphs.Plane(), 1)
    for _ in range(count):
        scene.add_sensor(gs.sensors.ContactForce(entity_idx=1))
    return _Still(scene)


def rays(count: int) -> Runner:
    scene, pattern = _cubes(workloads.rough_ground(), 1), gs.sensors.SphericalPattern(n_points=(count // 20, 20))
    scene.add_sensor(gs.sensors.Lidar(pattern=pattern, entity_idx=1, pos_offset=(0, 0, 0.5), max_range=3))
    return _Still(scene)


def triangles(count: int) -> Runner:
    """A cube on a floor that is a mesh with cells of 5 cm."""
    edges = (np.arange(round(np.sqrt(count / 2)) + 1) - 10.3) * 0.05
    with tempfile.TemporaryDirectory() as folder:
        sheet(edges, edges).export(file := Path(folder, "floor.stl"))
        return _Still(_cubes(gs.morphs.Mesh(file=file, fixed=True), 1))


# The usual size, and what builds a scene of any size.
GROWTHS: dict[str, tuple[int, Callable[[int], Runner]]] = {
    "environments": (1024, lambda count: OurRobots(workloads.go2(), count)),
    "sensors": (50, sensors),
    "bodies that lie apart": (20, bodies),
    "bodies in a heap": (20, lambda count: OurPile(count, 16)),
    "rays": (400, rays),
    "triangles": (20_000, triangles),
}
