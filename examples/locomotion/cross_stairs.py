"""Sends robots with a policy of `train.py --rough` up a flight of stairs and down again, and counts who gets over."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ppo import Runner
from rough_walking import CELL, WALL_SLOPE, RoughWalking
from torch import Tensor
from tqdm import trange

import genesis_sensors as gs

N_STEPS, TREAD, LANDING, APPROACH, WIDTH = 6, 0.3, 1.2, 2.0, 4.0  # m
FINISH = APPROACH + 2 * (N_STEPS - 1) * TREAD + LANDING + 0.5  # half a metre beyond the last step
STEPS_A_FRAME = 4


class Crossing(RoughWalking):
    """Besides its friction, mass, gains and delays, each robot has its own speed, starting place and yaw."""

    def __init__(self, rise: float, *args: Any, **options: Any) -> None:
        self._rise = rise
        super().__init__(*args, **options)

    def _ground(self) -> Any:
        up = np.arange(1, N_STEPS).repeat(round(TREAD / CELL))
        level, landing = np.zeros(round(APPROACH / CELL)), np.full(round(LANDING / CELL), N_STEPS)
        steps = np.concatenate([level, up, landing, up[::-1], level])[:, None].repeat(round(WIDTH / CELL) + 1, axis=1)
        grid = {"horizontal_scale": CELL, "vertical_scale": self._rise, "slope_threshold": WALL_SLOPE}
        return gs.morphs.Terrain(height_field=steps, pos=(0, -WIDTH / 2, 0), **grid)

    def _is_cut_short(self) -> Tensor:
        return torch.zeros(self.num_envs, dtype=torch.bool, device=self.device)

    def _start_poses(self, done: Tensor) -> Tensor:
        self.commands[:, 1] = 0
        places = torch.cat([self._uniform(0.7, 1.3, 1), self._uniform(-0.5, 0.5, 1)], dim=1)
        return self._standing_at(places, self._uniform(-0.3, 0.3, 1)[:, 0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", nargs="?", default="out/rough/policy.pt")
    parser.add_argument("--rise", type=float, default=0.08, help="of each step, m")
    parser.add_argument("--seconds", type=float, default=25.0, help="the time allowed")
    parser.add_argument("--n-envs", type=int, default=256)
    parser.add_argument("--vis", action="store_true", help="show the live viewer")
    parser.add_argument("--record", type=Path, metavar="FOLDER", help="write stairs.gif there")
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()

    gs.init(backend=args.backend, seed=1)
    shown = gs.options.VisOptions(rendered_envs_idx=[0])
    task = Crossing(args.rise, args.n_envs, seed=1, show_viewer=args.vis, vis_options=shown)
    camera = task.scene.add_camera(res=(480, 320), fov=35, debug=True) if args.record else None
    runner = Runner(task.build())
    runner.resume(args.checkpoint)
    policy = runner.get_inference_policy()
    if camera:
        camera.start_recording()

    has_crossed, has_fallen = torch.zeros(2, args.n_envs, dtype=torch.bool, device=gs.device)
    for step in trange(round(args.seconds / task.settings.dt), unit="step"):
        with torch.no_grad():
            has_fallen |= task.step(policy(task.get_observations()))[2] & ~has_crossed
        has_crossed |= (task.robot.get_pos()[:, 0] > FINISH) & ~has_fallen
        task.commands[:, 0] *= ~has_crossed
        if camera and step % STEPS_A_FRAME == 0 and not (has_crossed | has_fallen)[0]:
            x, y, z = task.robot.get_pos(0)[0].tolist()
            camera.set_pose(pos=(x + 0.4, y - 1.9, z + 0.6), lookat=(x + 0.15, y, z - 0.1))
            camera.render()

    if camera:
        args.record.mkdir(parents=True, exist_ok=True)
        camera.stop_recording(str(args.record / "stairs.gif"), fps=round(1 / (STEPS_A_FRAME * task.settings.dt)))
    n_crossed, n_fallen = int(has_crossed.sum()), int(has_fallen.sum())
    print(f"{n_crossed} of {args.n_envs} robots crossed {N_STEPS} steps of {100 * args.rise:g} cm, up and down.")
    print(f"{n_fallen} fell, and {args.n_envs - n_crossed - n_fallen} ran out of time.")


if __name__ == "__main__":
    main()
