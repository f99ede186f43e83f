"""What threads, sensors, options, size, the walking task and start-up cost, as ratios from one run."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
import workloads
from growth import GROWTHS
from runners import OurRobots, Runner
from walking_profile import walking_profile
from workloads import CYCLE

import genesis_sensors as gs

N_ENVS = 4096
TURN = 20  # steps
Row = tuple[str, str]

IMPORTS = "import os; os.environ['TI_SKIP_VERSION_CHECK'] = 'ON'; import torch, taichi"
FIRST_STEP = """
import genesis_sensors as gs
gs.init(logging_level="error")
scene, feet = gs.Scene(), ["FL_foot", "FR_foot", "RL_foot", "RR_foot"]
scene.add_entity(gs.morphs.Plane())
robot = scene.add_entity(gs.morphs.URDF(file="urdf/go2/urdf/go2.urdf", pos=(0, 0, 0.4), links_to_keep=feet))
for foot in map(robot.get_link, feet):
    for kind in (gs.sensors.Contact, gs.sensors.ContactForce):
        scene.add_sensor(kind(entity_idx=robot.idx, link_idx_local=foot.idx_local))
scene.add_sensor(gs.sensors.JointTorque(entity_idx=robot.idx))
scene.build(n_envs={n_envs})
scene.step()
scene.read_sensors()
"""
MEMORY = "; import usage; print(usage.resident_megabytes())"


def slowdown(base: Runner, other: Runner, rounds: int) -> float:
    """How many times as long a step of `other` takes. They take short turns, so that a noisy machine slows both."""

    def seconds(runner: Runner, turn: int) -> float:
        start = time.perf_counter()
        for k in range(turn * TURN, (turn + 1) * TURN):
            runner.step(k % CYCLE)
        runner.wait()
        return time.perf_counter() - start

    n_settling, n_timed = CYCLE // TURN, rounds * 4 * CYCLE // TURN
    ratios = [seconds(other, turn) / seconds(base, turn) for turn in range(n_settling + n_timed)]
    return statistics.median(ratios[n_settling:])


def threads(rounds: int) -> Iterator[Row]:
    for n_envs in (512, N_ENVS):
        gs.init(seed=0, n_threads=1, logging_level="error")
        one = OurRobots(workloads.go2(), n_envs)
        gs.init(seed=0, n_threads=2, logging_level="error")
        yield (
            f"Two cores against one, {n_envs} environments",
            f"{slowdown(OurRobots(workloads.go2(), n_envs), one, rounds):.2f} times",
        )
    gs.init(seed=0, logging_level="error")


def extras(rounds: int) -> Iterator[Row]:
    def added(base: Runner, other: Runner) -> str:
        return f"{slowdown(base, other, rounds) - 1:+.1%}"

    go2, plain = workloads.go2(), OurRobots(workloads.go2(), N_ENVS)
    errors = {"noise": 0.1, "delay": 0.01, "history_length": 3}
    noisy = OurRobots(go2, N_ENVS, errors)
    yield "Noise, a delay of 2 steps and a history of 3, against plain sensors", added(plain, noisy)
    yield "The same, against no sensors", added(OurRobots(go2, N_ENVS, sensed=False), noisy)
    yield "Regularisation, against a rigid law", added(OurRobots(go2, N_ENVS, contact_regularization=0), plain)
    yield (
        "Shared anchors, against witness points",
        added(OurRobots(go2, N_ENVS, contact_friction_shared_anchor=False), plain),
    )

    rough = workloads.go2_rough()
    on_plane, on_rough = OurRobots(replace(go2, substeps=rough.substeps), N_ENVS), OurRobots(rough, N_ENVS)
    yield "Rough ground with its scan, against a plane", f"{slowdown(on_plane, on_rough, rounds):.2f} times"

    bound, matrix = OurRobots(go2, N_ENVS), torch.zeros((4 * N_ENVS, 2, 3), device=gs.device)
    with bound.scene.create_contact_binding("/envs/*/go2/*_foot", ["/envs/*/plane", "/envs/*/go2/base"], 2) as binding:
        bound.after_step = lambda: (bound.scene.read_sensors(), binding.read_force_matrix(matrix))
        yield "Reading a binding's 4 x 2 matrix", added(plain, bound)


def scaling(rounds: int) -> Iterator[Row]:
    for what, (usual, build) in GROWTHS.items():
        build(usual).step(0)  # compiles
        sizes = usual, 10 * usual
        seconds = [min(timeit.repeat(partial(build, size), number=1, repeat=3)) for size in sizes]
        small, large = (build(size).settled() for size in sizes)
        stepping = slowdown(small, large, max(rounds // 3, 1))
        yield (
            f"{sizes[1]} {what}, against {usual}",
            f"{seconds[1] / seconds[0]:.1f} times to build, and {stepping:.1f} to step",
        )


def walking(rounds: int) -> Iterator[Row]:
    for n_envs in (1024, N_ENVS):
        shares = walking_profile(n_envs, n_steps=20 * rounds)
        parts = ", ".join(f"{name} {share:.0%}" for name, share in shares.items())
        yield f"The walking task beyond the step kernel, {n_envs} environments", f"{sum(shares.values()):.0%}: {parts}"


def python(code: str, cache: str) -> tuple[float, str]:
    """The time that a fresh process takes to print its last line, and that line."""
    start, environment = time.perf_counter(), {**os.environ, "GENESIS_SENSORS_CACHE": cache}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    command = [sys.executable, "-u", "-c", code]
    with subprocess.Popen(
        command, cwd=Path(__file__).parent, env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        lines = [(time.perf_counter() - start, line) for line in process.stdout or ()]
    return lines[-1]


def start_and_memory(rounds: int) -> Iterator[Row]:
    def first_step(n_envs: int, cache: str) -> tuple[float, str]:
        return python(FIRST_STEP.format(n_envs=n_envs).strip() + MEMORY, cache)

    def against_imports(caches: list[str]) -> str:
        runs = [(python(IMPORTS + MEMORY, cache)[0], first_step(N_ENVS, cache)[0]) for cache in caches]
        ratio = statistics.median(ours / imports for imports, ours in runs)
        return f"{ratio:.1f} times ({statistics.median(ours for _, ours in runs):.1f} s)"

    with tempfile.TemporaryDirectory() as folder:
        cache, *other_caches = (f"{folder}/{k}" for k in range(3))
        cold = against_imports([cache, *other_caches])
        yield "Start to first step, against importing torch and Taichi", against_imports([cache] * rounds)
        yield "The same with no kernel cache", cold
        bare = float(python(IMPORTS + MEMORY, cache)[1])
        small, usual, large = (float(first_step(n_envs, cache)[1]) - bare for n_envs in (1024, N_ENVS, 10240))
        yield f"Memory for {N_ENVS} environments, beyond those imports", f"{usual:.0f} MB"
        yield "Memory for 10240 environments, against 1024", f"{large / small:.1f} times"


def main() -> None:
    parts = {part.__name__: part for part in (threads, extras, scaling, walking, start_and_memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, help="by default, all that apply to the backend")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()

    gs.init(backend=args.backend, seed=0, logging_level="error")
    usable = list(parts) if gs.backend is gs.cpu else ["extras", "scaling"]
    if unusable := set(args.parts or ()) - set(usable):
        parser.error(f"{' and '.join(sorted(unusable))} can only be measured with --backend cpu")
    print("| What | Cost |\n|---|---|")
    for part in args.parts or usable:
        for what, cost in parts[part](args.rounds):
            print(f"| {what} | {cost} |", flush=True)


if __name__ == "__main__":
    main()
