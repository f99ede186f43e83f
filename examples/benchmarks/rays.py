"""What a height scan adds to a control step, and how fast rays are beside MuJoCo's `mj_multiRay`."""

import argparse
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from mujoco_runners import add_terrain, for_mujoco
from workloads import SCAN, go2, rough_ground

import genesis_sensors as gs
from genesis_sensors.utils import geom

LEGS, STANCE = range(6, 18), (0.0, 0.8, -1.5) * 4
LIDAR = gs.sensors.SphericalPattern(fov=(360, 60), n_points=(128, 32))
PRIMITIVES = "box", "sphere", "capsule", "cylinder", "ellipsoid"
GO2 = go2().file


def median_times(runs: list[Callable[[], Any]], n_rounds: int) -> list[float]:
    """s. The runs take turns, so that a slow spell of the machine falls on all alike."""
    times = np.zeros((n_rounds, len(runs)))
    for turn, k in np.ndindex(times.shape):
        start = time.perf_counter()
        runs[k]()
        times[turn, k] = time.perf_counter() - start
    return np.median(times, axis=0).tolist()


def control_step(ground: Any, n_envs: int, scan: str | None) -> Callable[[], None]:
    """Go2s that tread about, each in a place of its own: a command, four substeps, and all readings."""
    scene, random = gs.Scene(gs.options.SimOptions(dt=0.02, substeps=4)), np.random.default_rng(0)
    scene.add_entity(ground)
    robot = scene.add_entity(gs.morphs.URDF(file=GO2))
    for link in (link for link in robot.links if link.name.endswith("calf")):
        scene.add_sensor(gs.sensors.ContactForce(entity_idx=robot.idx, link_idx_local=link.idx_local))
    if scan is not None:
        excluded = [link.idx for link in robot.links if scan != "robot seen"]
        mount = {
            "entity_idx": robot.idx,
            "pos_offset": (0, 0, 0.5),
            "ray_alignment": "yaw",
            "exclude_link_idx": excluded,
        }
        scene.add_sensor(gs.sensors.Raycaster(pattern=SCAN, return_points=scan != "heights", **mount))
    scene.build(n_envs=n_envs)
    robot.set_pos(np.c_[random.uniform(-8, 8, (n_envs, 2)), np.full(n_envs, 0.34)])
    robot.set_quat(geom.euler_to_quat(random.uniform(-180, 180, (n_envs, 1)) * (0, 0, 1)))
    robot.set_dofs_position(STANCE, LEGS)
    robot.set_dofs_kp(40, LEGS)
    robot.set_dofs_kv(1, LEGS)
    phases = random.uniform(0, 2 * np.pi, (n_envs, 12))
    targets = [(STANCE + 0.15 * np.sin(phases + k * np.pi / 10)).astype("f4") for k in range(20)]

    def run() -> None:
        robot.control_dofs_position(targets[scene.t % 20], LEGS)
        scene.step()
        scene.read_sensors()

    for _ in range(30):
        run()
    return run


def clutter(kinds: tuple[str, ...]) -> tuple[mujoco.MjModel, list[Any]]:
    """Five shapes of each kind over a plane, as MuJoCo's model and as our morphs. A mesh has 196 triangles."""
    random, bodies = np.random.default_rng(0), ""

    def words(numbers: Any) -> str:
        return " ".join(map(str, np.ravel(numbers)))

    for kind in kinds * 5:
        shape = "mesh='m'" if kind == "mesh" else f"size='{words(random.uniform(0.1, 0.4, 3))}'"
        pose = f"pos='{words(random.uniform((-4, -4, 0.2), (4, 4, 1)))}' quat='{words(random.normal(size=4))}'"
        bodies += f"<body {pose}><geom type='{kind}' {shape}/></body>"
    rock = f"<mesh name='m' vertex='{words(geom.normalize(random.normal(size=(100, 3))) * 0.3)}'/>"
    xml = f"<mujoco><asset>{rock}</asset><worldbody><geom type='plane' size='0 0 1'/>{bodies}</worldbody></mujoco>"
    return mujoco.MjModel.from_xml_string(xml), [gs.morphs.MJCF(file=xml)]


def go2_on_rough_ground() -> tuple[mujoco.MjModel, list[Any]]:
    """The robot is held still, with straight legs."""
    spec, ground, place = mujoco.MjSpec.from_string(for_mujoco(Path(GO2))), rough_ground(), (0, 0, 0.45)
    spec.worldbody.first_body().pos = place
    add_terrain(spec, ground)
    return spec.compile(), [ground, gs.morphs.URDF(file=GO2, pos=place, fixed=True)]


def casters(
    model: mujoco.MjModel, morphs: list[Any], pattern: Any, places: Any
) -> tuple[list[Callable[[], Any]], float]:
    """Ours and MuJoCo's, each of which casts from all places; and the share of rays on which they agree to 0.1 mm."""
    scene = gs.Scene(gs.options.SimOptions(gravity=(0, 0, 0)), gs.options.RigidOptions(enable_collision=False))
    entities = [scene.add_entity(morph) for morph in morphs]
    sensor: Any = scene.add_sensor(gs.sensors.Raycaster(pattern=pattern, return_points=False))
    scene.build(n_envs=len(places))
    sensor.set_pos_offset(places)
    scene.step()
    data, directions = mujoco.MjData(model), pattern.ray_dirs.double().numpy().reshape(-1, 3)
    if model.nq:
        data.qpos = entities[-1].get_qpos()[0]
    mujoco.mj_forward(model, data)
    found, distances = np.zeros(len(directions), np.int32), np.zeros((len(places), len(directions)))

    def ours() -> Any:
        sensor._measure()  # the rays without the step, as MuJoCo's are
        return sensor.read().distances

    def theirs() -> None:
        for place, row in zip(places, distances):
            mujoco.mj_multiRay(model, data, place, directions.ravel(), None, 1, -1, found, row, None, len(row), 20.0)

    theirs()
    misses = abs(ours().flatten(1).numpy() - np.where(distances < 0, 20, distances.clip(max=20)))
    return [ours, theirs], float((misses < 1e-4).mean())


def compare_steps(n_envs: int, n_rounds: int) -> None:
    scans = "heights", "points", "robot seen"
    print(f"| Ground | Control step, ms | {' | '.join(f'With {scan}' for scan in scans)} |\n|---|---|---|---|---|")
    for name, ground in (("Plane", gs.morphs.Plane()), ("Rough", rough_ground())):
        bare, *scanned = median_times([control_step(ground, n_envs, scan) for scan in (None, *scans)], n_rounds)
        print(f"| {name} | {1000 * bare:.1f} | {' | '.join(f'{seconds / bare - 1:+.0%}' for seconds in scanned)} |")


def compare_rays(n_envs: int, n_rounds: int) -> None:
    random = np.random.default_rng(1)
    over_the_robot = random.uniform((-0.3, -0.3, 0.9), (0.3, 0.3, 1.1), (min(n_envs, 1024), 3))
    all_about = random.uniform((-3, -3, 0.5), (3, 3, 1), (min(n_envs, 64), 3))
    fan = gs.sensors.RaycastPattern(SCAN.ray_starts + SCAN.ray_dirs)  # MuJoCo's rays share their start
    cases = {
        "Go2 on rough ground, 187 rays down": (go2_on_rough_ground(), fan, over_the_robot),
        "The same, lidar of 4096 rays": (go2_on_rough_ground(), LIDAR, all_about),
        "25 primitives on a plane, lidar": (clutter(PRIMITIVES), LIDAR, all_about),
        "The same with 5 meshes": (clutter((*PRIMITIVES, "mesh")), LIDAR, all_about),
    }
    print("| One thread | Ours, M rays/s | `mj_multiRay` | Ratio | Agree |\n|---|---|---|---|---|")
    for name, (shapes, pattern, places) in cases.items():
        runs, agreement = casters(*shapes, pattern, places)
        ours, theirs = (len(places) * math.prod(pattern.return_shape) / 1e6 / s for s in median_times(runs, n_rounds))
        print(f"| {name} | {ours:.3g} | {theirs:.3g} | {ours / theirs:.1f} | {agreement:.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n-envs", type=int, default=4096)
    parser.add_argument("--rounds", type=int, default=60)
    args = parser.parse_args()

    gs.init(backend=gs.cpu, logging_level="error")
    compare_steps(args.n_envs, args.rounds)
    print()
    gs.init(backend=gs.cpu, n_threads=1, logging_level="error")
    compare_rays(args.n_envs, max(args.rounds // 4, 1))


if __name__ == "__main__":
    main()
