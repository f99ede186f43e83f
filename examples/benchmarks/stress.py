"""Searches for wrong forces in seeded random scenes. It fails if under 97% pass, or if one is wrong and not flagged."""

import argparse
import multiprocessing
import os
import secrets
import sys
from collections import Counter
from functools import partial

from stress_checks import Verdict, judge
from stress_scenes import FAMILIES, Family, trial_of

import genesis_sensors as gs

LEAST_PASSED = 0.97


def start(backend: str) -> None:
    gs.init(backend=backend, n_threads=1, logging_level="error")


def judge_seed(seed: int, family: Family | None) -> Verdict:
    return judge(trial_of(seed, family))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=1000)
    parser.add_argument("--seed", type=int, help="of the first scene; a fresh one by default")
    families = {family.__name__: family for family in FAMILIES}
    parser.add_argument("--family", choices=families, help="only this kind of scene")
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()

    first = secrets.randbelow(10**9) if args.seed is None else args.seed
    seeds, counts = range(first, first + args.scenes), Counter[str]()
    family = families.get(args.family)
    print(f"Seeds {seeds[0]} to {seeds[-1]}. To run one again: --family NAME --seed N --scenes 1")
    with multiprocessing.get_context("spawn").Pool(min(args.processes, args.scenes), start, (args.backend,)) as pool:
        for seed, verdict in zip(seeds, pool.imap(partial(judge_seed, family=family), seeds)):
            outcome = "silent" if verdict.silent else "flagged" if verdict.faults else "passed"
            counts.update({outcome: 1, "steps": verdict.n_steps, "flagged steps": verdict.n_flagged})
            counts.update(
                {
                    "compared": verdict.n_compared,
                    "wedged": verdict.n_wedged,
                    "passed with flags": bool(verdict.n_flagged and not verdict.faults),
                }
            )
            if verdict.faults:
                trial = trial_of(seed, family)
                print(
                    f"{seed}: {trial.family}, dt={trial.setup.dt:.4f}, {outcome}: {'; '.join(verdict.faults.values())}",
                    flush=True,
                )
    print(
        f"Of {args.scenes} scenes {counts['passed']} passed every check ({counts['passed with flags']} of them with a "
        f"flagged step), {counts['flagged']} failed and were flagged, and {counts['silent']} were silently wrong.\n"
        f"Of {counts['steps']} steps {counts['flagged steps']} were flagged, and {counts['compared']} were compared "
        f"with the converged solver; in {counts['wedged']} a force differed that rounding explains."
    )
    sys.exit(bool(counts["silent"]) or counts["passed"] < LEAST_PASSED * args.scenes)


if __name__ == "__main__":
    main()
