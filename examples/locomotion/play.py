"""Plays a trained policy at one command, with its foot forces as arrows, and says how well it follows."""

import argparse
from pathlib import Path

import torch
from ppo import Runner
from tqdm import trange
from walking import Walking

import genesis_sensors as gs

STEPS_A_FRAME = 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", nargs="?", default="out/walking/policy.pt")
    parser.add_argument("--speed", type=float, default=0.5, help="forwards, m/s")
    parser.add_argument("--seconds", type=float, default=10.0)
    parser.add_argument("--n-envs", type=int, default=64, help="each has its own friction, mass, gains and delays")
    parser.add_argument("--vis", action="store_true", help="show the live viewer")
    parser.add_argument("--record", type=Path, metavar="FOLDER", help="write walking.gif there")
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()

    gs.init(backend=args.backend, seed=1)
    task = Walking(args.n_envs, seed=1, show_viewer=args.vis, vis_options=gs.options.VisOptions(rendered_envs_idx=[0]))
    camera = task.scene.add_camera(res=(480, 320), fov=35, debug=True) if args.record else None
    runner = Runner(task.build())
    runner.resume(args.checkpoint)
    policy, n_steps = runner.get_inference_policy(), round(args.seconds / task.settings.dt)
    task.max_episode_length = n_steps + 1
    if camera:
        camera.start_recording()

    speeds = torch.zeros(args.n_envs, device=gs.device)
    has_fallen, command = torch.zeros_like(speeds, dtype=torch.bool), torch.tensor([args.speed, 0, 0], device=gs.device)
    for step in trange(n_steps, unit="step"):
        task.commands[:] = command
        with torch.no_grad():
            has_fallen |= task.step(policy(task.get_observations()))[2]
        speeds += task.body_velocity()[:, 0] / n_steps
        if camera and step % STEPS_A_FRAME == 0:
            x, y, _ = task.robot.get_pos(0)[0].cpu().numpy() + task.scene.envs_offset[0]
            camera.set_pose(pos=(x + 0.7, y - 1.3, 0.6), lookat=(x, y, 0.2))
            camera.render()

    if camera:
        args.record.mkdir(parents=True, exist_ok=True)
        camera.stop_recording(str(args.record / "walking.gif"), fps=round(1 / (STEPS_A_FRAME * task.settings.dt)))
    print(f"Asked for {args.speed} m/s for {args.seconds} s, {args.n_envs} robots averaged {speeds.mean():.3f} m/s,")
    print(f"from {speeds.min():.3f} to {speeds.max():.3f} m/s, and {int(has_fallen.sum())} fell.")


if __name__ == "__main__":
    main()
