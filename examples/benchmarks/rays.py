"""What a height scan adds to a control step, and how fast rays are beside MuJoCo's `mj_multiRay`."""

import argparse
import time
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

import genesis_sensors as gs
from genesis_sensors.utils import geom

LEGS, STANCE = range(6, 18), (0.0, 0.8, -1.5) * 4
SCAN = gs.sensors.GridPattern(resolution=0.1, size=(1.6, 1.0))  # 17 by 11
LIDAR = gs.sensors.SphericalPattern(fov=(360, 60), n_points=(128, 32))
N_CELLS, CELL, BUMPS = 200, 0.1, 0.05  # of the rough ground; m
KINDS = "box", "sphere", "capsule", "cylinder", "ellipsoid", "mesh"


def median_times(runs: list[Callable[[], Any]], n_rounds: int) -> list[float]:
    """s. The runs take turns, so that a slow spell of the machine falls on all alike."""
    times = np.zeros((n_rounds, len(runs)))
    for turn, k in np.ndindex(times.shape):
        start = time.perf_counter()
        runs[k]()
        times[turn, k] = time.perf_counter() - start
    return np.median(times, axis=0).tolist()


def heights() -> Any:
    return np.random.default_rng(0).uniform(0, BUMPS, (N_CELLS + 1, N_CELLS + 1))


def rough_ground() -> Any:
    corner = -N_CELLS * CELL / 2
    return gs.morphs.Terrain(height_field=heights(), horizontal_scale=CELL, vertical_scale=1, pos=(corner, corner, 0))


def control_step(ground: Any, n_envs: int, scan: str | None) -> Callable[[], None]:
    """Go2s that tread about, each in a place of its own: a command, four substeps, and all readings."""
    scene, random = gs.Scene(gs.options.SimOptions(dt=0.02, substeps=4)), np.random.default_rng(0)
    scene.add_entity(ground)
    robot = scene.add_entity(gs.morphs.URDF(file="urdf/go2/urdf/go2.urdf"))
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
    robot.set_pos(np.c_[random.uniform(-8, 8, (n_envs, 2)), np.full(n_envs, 0.38)])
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


def clutter(is_rough: bool) -> str:
    """Thirty shapes of all kinds on a plane, or a height field alone."""
    if is_rough:
        half = N_CELLS * CELL / 2
        field = f"<hfield name='h' nrow='{N_CELLS + 1}' ncol='{N_CELLS + 1}' size='{half} {half} {BUMPS} 0.1'/>"
        return f"<mujoco><asset>{field}</asset><worldbody><geom type='hfield' hfield='h'/></worldbody></mujoco>"
    random, bodies = np.random.default_rng(0), ""

    def words(numbers: Any) -> str:
        return " ".join(map(str, np.ravel(numbers)))

    for kind in KINDS * 5:
        shape = "mesh='m'" if kind == "mesh" else f"size='{words(random.uniform(0.1, 0.4, 3))}'"
        pose = f"pos='{words(random.uniform((-4, -4, 0.2), (4, 4, 1)))}' quat='{words(random.normal(size=4))}'"
        bodies += f"<body {pose}><geom type='{kind}' {shape}/></body>"
    rock = f"<mesh name='m' vertex='{words(geom.normalize(random.normal(size=(100, 3))) * 0.3)}'/>"
    return f"<mujoco><asset>{rock}</asset><worldbody><geom type='plane' size='0 0 1'/>{bodies}</worldbody></mujoco>"


def lidars(is_rough: bool, n_envs: int) -> tuple[list[Callable[[], Any]], float]:
    """Ours and MuJoCo's, from the same places; and the share of rays on which they agree to 0.1 mm."""
    model = mujoco.MjModel.from_xml_string(xml := clutter(is_rough))
    if is_rough:
        model.hfield_data[:] = heights().T.ravel() / BUMPS
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    places = np.random.default_rng(1).uniform((-3, -3, 0.5), (3, 3, 1), (n_envs, 3))
    directions, found = LIDAR.ray_dirs.double().numpy().reshape(-1, 3), np.zeros(LIDAR.ray_dirs.numel() // 3, np.int32)
    distances = np.zeros((n_envs, len(directions)))

    def theirs() -> None:
        for place, row in zip(places, distances):
            mujoco.mj_multiRay(model, data, place, directions.ravel(), None, 1, -1, found, row, None, len(row), 20.0)

    scene = gs.Scene()
    scene.add_entity(rough_ground() if is_rough else gs.morphs.MJCF(file=xml))
    lidar = scene.add_sensor(gs.sensors.Lidar(pattern=LIDAR, return_points=False))
    scene.build(n_envs=n_envs)
    lidar.set_pos_offset(places)

    def ours() -> Any:
        scene.step()
        return lidar.read().distances

    theirs()
    misses = abs(ours().numpy().reshape(n_envs, -1) - np.where(distances < 0, 20, distances.clip(max=20)))
    return [ours, theirs], float((misses < 1e-4).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n-envs", type=int, default=4096)
    parser.add_argument("--rounds", type=int, default=60)
    args = parser.parse_args()

    gs.init(backend=gs.cpu, logging_level="error")
    scans = "heights", "points", "robot seen"
    print(f"| Ground | Control step, ms | {' | '.join(f'With {scan}' for scan in scans)} |\n|---|---|---|---|---|")
    for name, ground in (("Plane", gs.morphs.Plane()), ("Rough", rough_ground())):
        bare, *scanned = median_times([control_step(ground, args.n_envs, scan) for scan in (None, *scans)], args.rounds)
        print(f"| {name} | {1000 * bare:.1f} | {' | '.join(f'{seconds / bare - 1:+.0%}' for seconds in scanned)} |")

    gs.init(backend=gs.cpu, n_threads=1, logging_level="error")
    print("\n| Lidar, one thread | Ours, M rays/s | mj_multiRay | Ratio | Agree |\n|---|---|---|---|---|")
    for name, is_rough, n_envs in (
        ("30 shapes", False, min(args.n_envs, 64)),
        ("Rough ground", True, min(args.n_envs, 4)),
    ):
        runs, agreement = lidars(is_rough, n_envs)
        times = median_times(runs, max(args.rounds // 10, 1))
        ours, theirs = (n_envs * LIDAR.ray_dirs.numel() / 3e6 / seconds for seconds in times)
        print(f"| {name} | {ours:.3g} | {theirs:.3g} | {ours / theirs:.1f} | {agreement:.2%} |")


if __name__ == "__main__":
    main()
