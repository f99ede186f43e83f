"""Runs each workload on this library and, if it is installed, on MuJoCo, and prints median rates and their ratio."""

import argparse
import importlib.util
from functools import partial
from typing import Any

import workloads
from runners import OurActuated, OurPile, OurRobots, Runner, median_rates
from workloads import ActuatedWorkload, RobotWorkload

import genesis_sensors as gs

# What to build, and in how many environments. A pile is described by its number of bodies.
WORKLOADS: dict[str, tuple[Any, int]] = {
    "go2": (workloads.go2, 4096),
    "go2-fallen": (workloads.go2_fallen, 4096),
    "arm": (workloads.arm, 4096),
    "humanoid": (workloads.humanoid, 4096),
    "gripper": (workloads.gripper, 4096),
    "go2-rough": (workloads.go2_rough, 1024),
    "go2-single": (workloads.go2, 1),
    "pile-20": (partial(int, 20), 16),
    "pile-200": (partial(int, 200), 16),
}


def ours(work: Any, n_envs: int) -> Runner:
    return {RobotWorkload: OurRobots, ActuatedWorkload: OurActuated, int: OurPile}[type(work)](work, n_envs).settled()


def theirs(work: Any, n_envs: int) -> tuple[Runner, str]:
    """And the setting that it runs at."""
    from mujoco_runners import MuJoCoActuated, MuJoCoPile, MuJoCoRobots, fastest_setting

    kind = {RobotWorkload: MuJoCoRobots, ActuatedWorkload: MuJoCoActuated, int: MuJoCoPile}[type(work)]
    setting = fastest_setting(partial(kind, work), n_envs)
    return kind(work, n_envs, setting), str(setting)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--n-envs", type=int, help="in place of each workload's own")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--layout", choices=("simd8", "simd16", "gpu"), help="in place of the best for this CPU")
    parser.add_argument("--alone", action="store_true", help="leave MuJoCo out")
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()

    gs.init(backend=args.backend, seed=0, layout=args.layout, logging_level="error")
    has_peer = not args.alone and importlib.util.find_spec("mujoco.batch") is not None
    print("| Workload | Environments | genesis_sensors | MuJoCo | Ratio | MuJoCo's setting |\n" + "|---" * 6 + "|")
    for name in args.workloads:
        describe, usual_n_envs = WORKLOADS[name]
        n_envs = args.n_envs or usual_n_envs
        runners = {"ours": ours(describe(), n_envs)}
        if has_peer:
            runners["theirs"], setting = theirs(describe(), n_envs)
        rates = median_rates(runners, args.rounds)
        cells = [f"{rates[engine] / 1e3:.4g} k ({runner.health()})" for engine, runner in runners.items()]
        cells += [f"{rates['ours'] / rates['theirs']:.2f}", setting] if has_peer else ["", "", ""]
        print(f"| {name} | {n_envs} | " + " | ".join(cells) + " |", flush=True)
    print(
        "\nEnv-steps a second; in brackets, the sensed links' mean total contact force and the share of robots upright."
    )


if __name__ == "__main__":
    main()
