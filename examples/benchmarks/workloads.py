"""The benchmark's scenes, as descriptions from which each engine builds its own."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import genesis_sensors as gs

Array = NDArray[Any]

DT = 0.005
CYCLE, PILE_SETTLING = 100, 400  # steps
SCAN = gs.sensors.GridPattern(resolution=0.1, size=(1.6, 1.0))  # 17 by 11
SCAN_HEIGHT = 0.5  # m above the base


@dataclass
class RobotWorkload:
    """Each environment runs through one cycle of position targets, from its own random phase."""

    file: str
    sensed_links: tuple[str, ...]
    pose: Array
    motion: Callable[[Array, np.random.Generator], Array]  # from phases (steps, envs, 1) to offsets from the pose
    kp: Array
    kv: Array
    armature: float
    height: float | None = None  # of a free base; None is a fixed one
    table: tuple[tuple[float, ...], tuple[float, ...]] | None = None  # a fixed box's size and centre
    is_rough: bool = False  # each robot stands in a place of its own on `rough_ground`
    has_scan: bool = False  # of the ground's heights, which passes through the robot
    substeps: int = 1  # of DT, in a step

    @property
    def start(self) -> Array:
        """The pose, but with an arm's shoulder raised clear of its table."""
        return self.pose - (0.15 * np.eye(len(self.pose))[1] if self.table else 0)

    def targets(self, n_envs: int) -> Array:
        """(CYCLE, n_envs, joints)."""
        random = np.random.default_rng(0)
        return self.pose + self.motion(_phases(n_envs, random, self.substeps), random)


@dataclass
class ActuatedWorkload:
    """An MJCF that holds a whole scene, and one cycle of controls for its actuators."""

    text: str
    sensed_links: tuple[str, ...]
    controls: Callable[[int], Array]  # from a number of environments to (CYCLE, environments, actuators)
    qpos: tuple[float, ...] = ()  # the first coordinates, where they do not start as in the file
    holds_object: bool = False  # which is then the last body, and free


def _phases(n_envs: int, random: np.random.Generator, substeps: int = 1) -> Array:
    steps = np.arange(CYCLE)[:, None, None] * substeps + random.integers(CYCLE, size=(n_envs, 1))
    return steps % CYCLE * (2 * np.pi / CYCLE)


def places(n_envs: int) -> Array:
    """(n_envs, 2), on `rough_ground`."""
    return np.random.default_rng(0).uniform(-5, 5, (n_envs, 2))


def _trot(phases: Array, random: np.random.Generator) -> Array:
    diagonal = np.repeat([0, np.pi, np.pi, 0], 3)
    return np.maximum(np.sin(phases + diagonal), 0) * np.tile([0, 0.15, -0.3], 4)


def _flail(phases: Array, random: np.random.Generator) -> Array:
    """Two random poses for each robot, held for half a cycle each."""
    poses = random.uniform(-1, 1, (2, phases.shape[1], 12))
    return np.where(phases < np.pi, poses[0], poses[1])


def go2(motion: Callable[[Array, np.random.Generator], Array] = _trot) -> RobotWorkload:
    file = str(files("genesis_sensors.assets") / "urdf/go2/urdf/go2.urdf")
    feet = "FL_foot", "FR_foot", "RL_foot", "RR_foot"
    return RobotWorkload(file, feet, np.tile([0, 0.8, -1.5], 4), motion, np.full(12, 60), np.full(12, 2), 0.01, 0.33)


def go2_fallen() -> RobotWorkload:
    return go2(_flail)


def go2_rough() -> RobotWorkload:
    return replace(go2(), is_rough=True, has_scan=True, substeps=4)


def rough_ground() -> gs.morphs.Terrain:
    """Heights of up to 2.5 cm either way, 10 cm apart."""
    heights = np.random.default_rng(0).uniform(-0.025, 0.025, (201, 201))
    return gs.morphs.Terrain(height_field=heights, horizontal_scale=0.1, vertical_scale=1, pos=(-10, -10, -0.025))


def arm() -> RobotWorkload:
    return RobotWorkload(
        str(_packaged("example-robot-data", "panda.urdf")),
        ("panda_leftfinger", "panda_rightfinger"),
        np.array([0, 0.3, 0, -2, 0, 2.3, 0.785, 0.02, 0.02]),
        lambda phases, _: np.sin(phases) * np.eye(9)[1] * 0.15,
        kp=np.array([600] * 4 + [200] * 5),
        kv=np.array([50] * 4 + [15] * 5),
        armature=0.1,
        table=((0.4, 0.4, 0.16), (0.6, 0, 0.08)),
    )


def humanoid() -> ActuatedWorkload:
    """Random torques over the whole range, each held for five steps as in gymnasium. It falls, and writhes."""

    def controls(n_envs: int) -> Array:
        return np.random.default_rng(0).uniform(-0.4, 0.4, (CYCLE // 5, n_envs, 17)).repeat(5, axis=0)

    return ActuatedWorkload(_packaged("gymnasium", "humanoid.xml").read_text(), ("left_foot", "right_foot"), controls)


def gripper() -> ActuatedWorkload:
    """It is fixed, and holds a cube of 340 g in the air by friction, with a grip that swells and eases."""
    text = (files("genesis_sensors.assets") / "xml/four_bar_gripper/gripper.xml").read_text()
    cube = '<body pos="0 0 0.13"><freejoint/><geom size="0.025 0.025 0.025" density="2700"/></body>'
    text = text.replace("<freejoint/>", "").replace("</worldbody>", cube + "</worldbody>")

    def controls(n_envs: int) -> Array:
        return 0.42 + 0.03 * np.sin(_phases(n_envs, np.random.default_rng(0)))

    touching = 0.3575, -0.3575, 0.3575
    return ActuatedWorkload(text, ("left_finger", "right_finger"), controls, qpos=touching * 2, holds_object=True)


def _packaged(package: str, name: str) -> Path:
    (file,) = (file.locate() for file in distribution(package).files or () if file.name == name)
    return Path(str(file))


def pile_morphs(n_bodies: int) -> list[Any]:
    """Four walls, and boxes and spheres above them. The bin grows with the count, so that the heap is as deep."""
    random, across = np.random.default_rng(0), int(np.ceil(np.sqrt(n_bodies / 5)))
    half = across * 0.08
    morphs: list[Any] = [
        gs.morphs.Box(
            size=np.roll((0.1, 2 * half + 0.2), axis).tolist() + [1],
            fixed=True,
            pos=np.roll((side * (half + 0.05), 0), axis).tolist() + [0.5],
        )
        for axis in (0, 1)
        for side in (-1, 1)
    ]
    for k in range(n_bodies):
        layer, row, column = np.unravel_index(k, (n_bodies, across, across))
        pos = np.array([row + 0.5 - across / 2, column + 0.5 - across / 2, layer + 0.6]) * 0.16
        place = {"pos": pos + random.uniform(-0.008, 0.008, 3), "euler": random.uniform(0, 90, 3)}
        is_box = random.random() < 0.5
        morphs.append(gs.morphs.Box(size=(0.08,) * 3, **place) if is_box else gs.morphs.Sphere(radius=0.05, **place))
    return morphs


def pile_velocities(n_bodies: int, n_envs: int) -> Array:
    """So that no two heaps are alike."""
    return np.random.default_rng(1).uniform(-0.2, 0.2, (n_envs, 6 * n_bodies))
