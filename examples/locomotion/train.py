"""Trains the Go2 to walk. Under `torchrun`, each rank steps its own share of the environments."""

import argparse
import csv
import os
import time
from pathlib import Path
from typing import Any

import torch
from ppo import STEPS_AN_ITERATION, Runner, rank_and_count
from rough_walking import RoughWalking
from tqdm import tqdm
from walking import Walking

import genesis_sensors as gs

CHECKPOINT_EVERY = 50  # iterations


class Watched(Walking):
    """Keeps the sums of the learning curve's figures."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.totals: dict[str, Any] = {}

    def step(self, actions: torch.Tensor) -> Any:
        figures = self.figures()
        _, reward, done, extras = result = super().step(actions)
        falls = (done & ~extras["time_outs"]).float().mean()
        for name, value in {"reward": reward.mean() / self.settings.dt, **figures, "falls_per_step": falls}.items():
            self.totals[name] = self.totals.get(name, 0) + value
        return result


class WatchedRough(Watched, RoughWalking):
    pass


class Progress:
    """After each iteration: the progress bar, a row of curve.csv, and now and then a checkpoint."""

    def __init__(self, task: Watched, folder: Path, n_iterations: int, resumes: bool) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._task, self._folder, self._start = task, folder, time.perf_counter()
        self._bar = tqdm(total=n_iterations, unit="iteration")
        if not (resumes and (folder / "curve.csv").exists()):
            columns = "iteration", "seconds", "reward", *task.figures(), "falls_per_step"
            (folder / "curve.csv").write_text(",".join(columns) + "\n")

    def __call__(self, runner: Runner, iteration: int, *statistics: Any) -> None:
        means = {name: float(total) / STEPS_AN_ITERATION for name, total in self._task.totals.items()}
        self._task.totals = {}
        self._bar.set_postfix(means, refresh=False)
        self._bar.update()
        with (self._folder / "curve.csv").open("a", newline="") as file:
            csv.writer(file).writerow([iteration, round(time.perf_counter() - self._start, 1), *means.values()])
        if (iteration + 1) % CHECKPOINT_EVERY == 0:
            runner.save(str(self._folder / f"checkpoint_{iteration + 1}.pt"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n-envs", type=int, default=1024, help="on each rank")
    parser.add_argument("--iterations", type=int, help="300, or 500 with --rough")
    parser.add_argument("--rough", action="store_true", help="over stairs and rough ground, from a height scan")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="out/walking, or out/rough")
    parser.add_argument("--resume", help="a checkpoint to go on from")
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()
    kind, folder = (WatchedRough, "out/rough") if args.rough else (Watched, "out/walking")
    args.out, args.iterations = (
        args.out or Path(folder),
        kind.settings.iterations if args.iterations is None else args.iterations,
    )
    if (args.out / "policy.pt").exists() and not args.resume:
        parser.error(f"{args.out} holds a trained policy; give another --out, or --resume it")

    rank, n_ranks = rank_and_count()
    n_threads = max((os.cpu_count() or 1) // int(os.getenv("LOCAL_WORLD_SIZE", "1")), 1)
    gs.init(backend=args.backend, seed=args.seed, n_threads=n_threads)
    task = kind(args.n_envs, args.seed, rank, n_ranks)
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
