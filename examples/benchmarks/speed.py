"""Runs each workload on this library and, if it is installed, on MuJoCo, and prints median rates and their ratio."""

import argparse
import importlib.util
from functools import partial
from typing import Any

import workloads
from runners import MuJoCoPile, MuJoCoRobots, OurPile, OurRobots, median_rates

import genesis_sensors as gs

# What to build, in ours and in MuJoCo, and in how many environments.
WORKLOADS: dict[str, tuple[Any, Any, Any, int]] = {
    "go2": (workloads.go2, OurRobots, MuJoCoRobots, 4096),
    "go2-fallen": (workloads.go2_fallen, OurRobots, MuJoCoRobots, 4096),
    "arm": (workloads.arm, OurRobots, MuJoCoRobots, 4096),
    "go2-single": (workloads.go2, OurRobots, MuJoCoRobots, 1),
    "pile-20": (partial(int, 20), OurPile, MuJoCoPile, 16),
    "pile-200": (partial(int, 200), OurPile, MuJoCoPile, 16),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--n-envs", type=int, help="in place of each workload's own")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--layout", choices=("simd8", "simd16", "gpu"), help="in place of the best for this CPU")
    parser.add_argument("--alone", action="store_true", help="leave MuJoCo out")
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()

    gs.init(backend=args.backend, seed=0, layout=args.layout)
    has_peer = not args.alone and importlib.util.find_spec("mujoco.batch") is not None
    print("| Workload | Environments | genesis_sensors | MuJoCo | Ratio |\n|---|---|---|---|---|")
    for name in args.workloads:
        describe, ours, theirs, n_envs = WORKLOADS[name]
        runners = {"ours": ours(describe(), args.n_envs or n_envs)}
        if has_peer:
            runners["theirs"] = theirs(describe(), args.n_envs or n_envs)
        rates = median_rates(runners, args.rounds)
        cells = [f"{rates[engine] / 1e3:.4g} k ({runner.health()})" for engine, runner in runners.items()]
        cells += [f"{rates['ours'] / rates['theirs']:.2f}"] if has_peer else ["", ""]
        print(f"| {name} | {args.n_envs or n_envs} | " + " | ".join(cells) + " |", flush=True)
    print(
        "\nEnv-steps a second; in brackets, the sensed links' mean total contact force and the share of robots upright."
    )


if __name__ == "__main__":
    main()
