"""rsl-rl's PPO, sized for a CPU and able to span processes without GPUs."""

import os
from typing import Any

import torch
from rsl_rl.runners import OnPolicyRunner
from walking import Walking

STEPS_AN_ITERATION = 24


class Runner(OnPolicyRunner):
    def __init__(self, task: Walking) -> None:
        network = {"class_name": "MLPModel", "hidden_dims": (128, 64), "activation": "elu"}
        settings = {
            "num_steps_per_env": STEPS_AN_ITERATION,
            "save_interval": 50,
            "obs_groups": {"actor": ["sensed"], "critic": ["sensed", "truth"]},
            "actor": {**network, "distribution_cfg": {"class_name": "GaussianDistribution", "init_std": 0.7}},
            "critic": dict(network),
            "algorithm": {"class_name": "PPO", "entropy_coef": 0.003, "num_learning_epochs": 4, "gamma": 0.98},
        }
        super().__init__(task, settings, log_dir=None, device=str(task.device))

    def _configure_multi_gpu(self) -> None:
        """rsl-rl asks for NCCL and a GPU for each rank; its gradient averaging works over gloo as well."""
        self.gpu_global_rank, self.gpu_world_size = rank_and_count()
        self.gpu_local_rank, self.is_distributed = int(os.getenv("LOCAL_RANK", "0")), self.gpu_world_size > 1
        ranks: dict[str, Any] = {"global_rank": self.gpu_global_rank, "local_rank": self.gpu_local_rank}
        self.cfg["multi_gpu"] = {**ranks, "world_size": self.gpu_world_size} if self.is_distributed else None
        if self.is_distributed:
            torch.distributed.init_process_group("gloo")

    def resume(self, checkpoint: str) -> None:
        """As `load`, but without unpickling anything other than tensors."""
        saved = torch.load(checkpoint, weights_only=True, map_location="cpu")
        self.alg.load(saved, None, True)
        self.current_learning_iteration = saved["iter"]


def rank_and_count() -> tuple[int, int]:
    """As `torchrun` sets them."""
    return int(os.getenv("RANK", "0")), int(os.getenv("WORLD_SIZE", "1"))
