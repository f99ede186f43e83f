"""Long runs of violent scenes, and scenes built and destroyed over and over. Exits with 1 on a fault."""

import argparse
import gc
import sys
from dataclasses import dataclass

import numpy as np
from soak_scenes import Grippers, Trial, Walkers
from tqdm import trange
from usage import resident_megabytes

import genesis_sensors as gs

ALLOWED_GROWTH, ALLOWED_OVERLAP, ALLOWED_LOOP_GAP = 20, 0.03, 0.002  # MB; m; m
ROUND = 20  # steps


@dataclass
class Findings:
    not_finite: int = 0
    diverged: int = 0
    under_ground: int = 0
    deepest_overlap: float = 0.0
    deepest_between: tuple[str, ...] = ()  # links
    widest_loop_gap: float = 0.0
    growth: float = 0.0

    @property
    def is_sound(self) -> bool:
        is_tight = self.deepest_overlap <= ALLOWED_OVERLAP and self.widest_loop_gap <= ALLOWED_LOOP_GAP
        return is_tight and self.growth < ALLOWED_GROWTH and not (self.not_finite or self.diverged or self.under_ground)


def flail(kind: type[Walkers | Grippers], env_steps: int, n_envs: int, seed: int = 0) -> Findings:
    """Every environment gets a new random command every 0.1 s, and starts anew about every 3 s."""
    random, findings = np.random.default_rng(seed), Findings()
    trial, n_rounds, settled = kind(n_envs, random), -(-env_steps // (ROUND * n_envs)), 0.0
    for k in trange(n_rounds, unit="round", disable=None):
        dropped = np.flatnonzero((random.random(n_envs) < 1 / 30) | (k == 0))
        trial.drop(dropped, random)
        trial.scene.reset_sensors(dropped)
        trial.command(random)
        _watch_round(trial, findings)
        settled = resident_megabytes() if k == n_rounds // 10 else settled
    trial.scene.rigid_solver.check_constraint_capacity()
    findings.growth = resident_megabytes() - settled
    return findings


def _watch_round(trial: Trial, findings: Findings) -> None:
    scene = trial.scene
    for _ in range(ROUND):
        scene.step()
        findings.not_finite += sum(int((~np.isfinite(r.cpu().numpy())).sum()) for r in scene.read_sensors().values())
        _note_deepest_overlap(scene, findings)
    findings.diverged += int(scene.rigid_solver.get_error_envs_mask().sum())
    findings.under_ground += trial.count_buried()
    findings.widest_loop_gap = max(findings.widest_loop_gap, trial.widest_loop_gap())


def _note_deepest_overlap(scene: gs.Scene, findings: Findings) -> None:
    contacts = {name: values.cpu().numpy() for name, values in scene.get_contacts().items()}
    if (overlap := float(contacts["penetration"].max(initial=0))) > findings.deepest_overlap:
        deepest, links = contacts["penetration"].argmax(), [link for part in scene.entities for link in part.links]
        findings.deepest_overlap = overlap
        findings.deepest_between = tuple(links[contacts[side].flat[deepest]].name for side in ("link_a", "link_b"))


def churn(n_scenes: int) -> float:
    """The growth in memory, in MB, after the first tenth of the scenes."""
    random, settled = np.random.default_rng(0), 0.0
    gc.collect()  # older garbage would be freed just before the baseline, which would then be read in a dip
    for k in trange(n_scenes, unit="scene", disable=None):
        trial = (Walkers, Grippers)[k % 2](64 + k % 7, random)
        trial.drop(np.arange(trial.scene.n_envs), random)
        trial.scene.step()
        trial.scene.read_sensors()
        trial.scene.destroy()
        if k == n_scenes // 10:
            gc.collect()
            settled = resident_megabytes()
    gc.collect()
    return resident_megabytes() - settled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env-steps", type=float, default=1e8, help="of the Go2s; the grippers take a tenth as many")
    parser.add_argument("--n-envs", type=int, default=2048)
    parser.add_argument("--scenes", type=int, default=500)
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()

    gs.init(backend=args.backend, seed=0, logging_level="error")
    is_sound = True
    for kind, env_steps in ((Walkers, int(args.env_steps)), (Grippers, int(args.env_steps / 10))):
        findings = flail(kind, env_steps, args.n_envs)
        print(f"{kind.__name__}, {env_steps} env-steps: {findings}", flush=True)
        is_sound &= findings.is_sound
    growth = churn(args.scenes)
    print(f"{args.scenes} scenes built and destroyed: memory grew by {growth:.1f} MB")
    sys.exit(0 if is_sound and growth < ALLOWED_GROWTH else 1)


if __name__ == "__main__":
    main()
