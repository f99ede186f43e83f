"""Trains the Go2 to walk. Under `torchrun`, each rank steps its own share of the environments."""

import argparse
import csv
import os
import time
from pathlib import Path
from typing import Any

import torch
from ppo import STEPS_AN_ITERATION, Runner, rank_and_count
from tqdm import tqdm
from walking import Walking

import genesis_sensors as gs

CHECKPOINT_EVERY = 50  # iterations


class Watched(Walking):
    """Keeps the figures of the learning curve."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.totals = torch.zeros(3, device=self.device)

    def step(self, actions: torch.Tensor) -> Any:
        miss = (self.body_velocity() - self.commands)[:, :2].norm(dim=1)
        _, reward, done, extras = result = super().step(actions)
        falls = (done & ~extras["time_outs"]).float()
        self.totals = self.totals + torch.stack([reward.mean() / self.settings.dt, miss.mean(), falls.mean()])
        return result


class Progress:
    """After each iteration: the progress bar, a row of curve.csv, and now and then a checkpoint."""

    def __init__(self, task: Watched, folder: Path, n_iterations: int, resumes: bool) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._task, self._folder, self._start = task, folder, time.perf_counter()
        self._bar = tqdm(total=n_iterations, unit="iteration")
        if not (resumes and (folder / "curve.csv").exists()):
            (folder / "curve.csv").write_text("iteration,seconds,reward,speed_error,falls_per_step\n")

    def __call__(self, runner: Runner, iteration: int, *statistics: Any) -> None:
        reward, miss, falls = (self._task.totals / STEPS_AN_ITERATION).tolist()
        self._task.totals = torch.zeros_like(self._task.totals)
        self._bar.set_postfix(reward=f"{reward:.2f}", speed_error=f"{miss:.2f} m/s", refresh=False)
        self._bar.update()
        with (self._folder / "curve.csv").open("a", newline="") as file:
            csv.writer(file).writerow([iteration, round(time.perf_counter() - self._start, 1), reward, miss, falls])
        if (iteration + 1) % CHECKPOINT_EVERY == 0:
            runner.save(str(self._folder / f"checkpoint_{iteration + 1}.pt"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n-envs", type=int, default=1024, help="on each rank")
    parser.add_argument("--iterations", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("out/walking"))
    parser.add_argument("--resume", help="a checkpoint to go on from")
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()
    if (args.out / "policy.pt").exists() and not args.resume:
        parser.error(f"{args.out} holds a trained policy; give another --out, or --resume it")

    rank, n_ranks = rank_and_count()
    n_threads = max((os.cpu_count() or 1) // int(os.getenv("LOCAL_WORLD_SIZE", "1")), 1)
    gs.init(backend=args.backend, seed=args.seed, n_threads=n_threads)
    task = Watched(args.n_envs, args.seed, rank, n_ranks)
    runner = Runner(task.build())
    torch.manual_seed(args.seed + 1 + rank)  # each rank explores in its own way
    if args.resume:
        runner.resume(args.resume)
    if rank == 0:
        runner.iteration_callbacks.append(Progress(task, args.out, args.iterations, bool(args.resume)))
    runner.learn(args.iterations, init_at_random_ep_len=True)
    if rank == 0:
        runner.save(str(args.out / "policy.pt"))
    if n_ranks > 1:
        torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
