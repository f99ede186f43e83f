"""Where a step of the walking task spends its time, besides the step kernel."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

sys.path.append(str(Path(__file__).parents[1] / "locomotion"))

# The task's methods, by the part of its work that they do.
_PARTS = {"get_observations": "observations", "_rewards": "rewards", "has_fallen": "resets", "_restart": "resets"}


def walking_profile(n_envs: int, n_steps: int) -> dict[str, float]:
    """Each part's time, as a share of the step kernel's. Actions are as random as at the start of training."""
    from walking import Walking

    task, seconds = Walking(n_envs).build(), defaultdict[str, float](float)
    actions = 0.7 * torch.randn(50, n_envs, task.num_actions)

    def watch(owner: Any, method: str, part: str) -> None:
        work: Callable[..., Any] = getattr(owner, method)

        def timed(*arguments: Any) -> Any:
            start, result = time.perf_counter(), work(*arguments)
            seconds[part] += time.perf_counter() - start
            return result

        setattr(owner, method, timed)

    for method, part in _PARTS.items():
        watch(task, method, part)
    watch(task.scene._suite, "after_step", "encoders")
    watch(task.scene._batch.simulation.fused_copies, "run", "kernel")
    watch(task, "step", "all")
    with torch.inference_mode():
        for k in range(-len(actions), n_steps):
            if k == 0:  # the steps so far have compiled
                seconds.clear()
            task.step(actions[k % len(actions)])
    kernel, whole = seconds.pop("kernel"), seconds.pop("all")
    parts = {**seconds, "other": whole - kernel - sum(seconds.values())}
    return {name: part / kernel for name, part in parts.items()}
