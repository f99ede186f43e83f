"""Long runs: flailing Go2s on rough terrain, and scenes built and destroyed over and over. Exits with 1 on a fault."""

import argparse
import gc
import sys
from dataclasses import dataclass

import numpy as np
import torch
from tqdm import trange
from usage import resident_megabytes
from workloads import Array

import genesis_sensors as gs

FEET = ("FL_foot", "FR_foot", "RL_foot", "RR_foot")
LEGS = range(6, 18)
STANCE = np.array((0.0, 0.8, -1.5) * 4)
CELL, N_CELLS, ROUGHNESS = 0.2, 200, 0.08  # m, a side, m either way
ALLOWED_GROWTH, ALLOWED_OVERLAP = 20, 0.03  # MB; m


@dataclass
class Findings:
    not_finite: int = 0
    diverged: int = 0
    under_ground: int = 0
    deepest_overlap: float = 0.0
    growth: float = 0.0

    @property
    def is_sound(self) -> bool:
        is_within_bounds = self.growth < ALLOWED_GROWTH and self.deepest_overlap <= ALLOWED_OVERLAP
        return is_within_bounds and not (self.not_finite or self.diverged or self.under_ground)


def rough_scene(heights: Array, n_envs: int) -> gs.Scene:
    scene = gs.Scene(gs.options.SimOptions(dt=0.005))
    scene.add_entity(gs.morphs.Terrain(height_field=heights, horizontal_scale=CELL, vertical_scale=1))
    robot = scene.add_entity(gs.morphs.URDF(file="urdf/go2/urdf/go2.urdf", links_to_keep=FEET, default_armature=0.01))
    errors = {"entity_idx": robot.idx, "noise": 0.1, "random_walk": 0.001, "delay": 0.01, "history_length": 2}
    for foot in FEET:
        scene.add_sensor(gs.sensors.ContactForce(link_idx_local=robot.get_link(foot).idx_local, **errors))
    for kind in (gs.sensors.JointTorque, gs.sensors.IMU, gs.sensors.ContactState):
        scene.add_sensor(kind(**errors))
    scene.build(n_envs=n_envs)
    robot.set_dofs_kp(60, LEGS)
    robot.set_dofs_kv(2, LEGS)
    return scene


def flail(env_steps: int, n_envs: int, seed: int = 0) -> Findings:
    """Every robot gets new random targets every 0.1 s, and is dropped anew, in any attitude, about every 3 s."""
    random, findings = np.random.default_rng(seed), Findings()
    heights = random.uniform(-ROUGHNESS, ROUGHNESS, (N_CELLS, N_CELLS))
    scene, n_rounds, settled = rough_scene(heights, n_envs), -(-env_steps // (20 * n_envs)), 0.0
    robot = scene.entities[1]
    for k in trange(n_rounds, unit="round", disable=None):
        dropped = np.flatnonzero((random.random(n_envs) < 1 / 30) | (k == 0))
        places = random.uniform((10, 10, 0.6), (30, 30, 1.0), (len(dropped), 3))
        robot.set_qpos(
            np.c_[places, random.normal(size=(len(dropped), 4)), np.tile(STANCE, (len(dropped), 1))], None, dropped
        )
        scene.reset_sensors(dropped)
        robot.control_dofs_position(STANCE + random.uniform(-1, 1, (n_envs, 12)), LEGS)
        for _ in range(20):
            scene.step()
            findings.not_finite += sum(
                int((~np.isfinite(r.cpu().numpy())).sum()) for r in scene.read_sensors().values()
            )
            overlaps = scene.get_contacts()["penetration"].cpu().numpy()
            findings.deepest_overlap = max(findings.deepest_overlap, float(overlaps.max(initial=0)))
        findings.diverged += int(scene.rigid_solver.get_error_envs_mask().sum())
        findings.under_ground += _count_buried(
            robot.get_links_pos([robot.get_link(n).idx_local for n in ("base", *FEET)]), heights
        )
        settled = resident_megabytes() if k == n_rounds // 10 else settled
    scene.rigid_solver.check_constraint_capacity()
    findings.growth = resident_megabytes() - settled
    return findings


def _count_buried(positions: torch.Tensor, heights: Array) -> int:
    """Feet and bases whose centre is under the surface. The origins of the other links lie outside their shapes."""
    x, y, z = positions.cpu().numpy().reshape(-1, 3).T
    (i, u), (j, v) = np.divmod(x / CELL, 1), np.divmod(y / CELL, 1)
    i, j = i.astype(int), j.astype(int)
    corner, middle, opposite = (
        heights[i, j],
        np.where(u > v, heights[i + 1, j], heights[i, j + 1]),
        heights[i + 1, j + 1],
    )
    return int((z < corner + (middle - corner) * np.maximum(u, v) + (opposite - middle) * np.minimum(u, v)).sum())


def churn(n_scenes: int) -> float:
    """The growth in memory, in MB, after the first tenth of the scenes."""
    heights, settled = np.zeros((20, 20)), 0.0
    gc.collect()  # older garbage would be freed just before the baseline, which would then be read in a dip
    for k in trange(n_scenes, unit="scene", disable=None):
        scene = rough_scene(heights, n_envs=64 + k % 7)
        scene.step()
        scene.read_sensors()
        scene.destroy()
        if k == n_scenes // 10:
            gc.collect()
            settled = resident_megabytes()
    gc.collect()
    return resident_megabytes() - settled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env-steps", type=float, default=1e8)
    parser.add_argument("--n-envs", type=int, default=2048)
    parser.add_argument("--scenes", type=int, default=500)
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()

    gs.init(backend=args.backend, seed=0)
    findings = flail(int(args.env_steps), args.n_envs)
    print(f"{args.env_steps:.0f} env-steps: {findings}")
    growth = churn(args.scenes)
    print(f"{args.scenes} scenes built and destroyed: memory grew by {growth:.1f} MB")
    sys.exit(0 if findings.is_sound and growth < ALLOWED_GROWTH else 1)


if __name__ == "__main__":
    main()
