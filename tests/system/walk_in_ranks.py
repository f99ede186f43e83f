"""Run by torchrun: each rank steps its share of 16 walking robots, and rank 0 saves what all of them read."""

import sys

import torch
from walking import Walking

import genesis_sensors as gs

N_ENVS = 16


def readings(rank=0, n_ranks=1):
    gs.init(seed=3, n_threads=1, logging_level="warning")
    task, rows = Walking(N_ENVS // n_ranks, seed=3, rank=rank, n_ranks=n_ranks).build(), []
    actions = 3 * torch.randn(60, N_ENVS, 12, generator=torch.Generator().manual_seed(0))
    for action in actions.chunk(n_ranks, dim=1)[rank]:
        _, _, done, _ = task.step(action)
        rows.append(torch.cat([done[:, None], task.robot.get_qpos(), *task.scene.read_sensors().values()], dim=1))
    return torch.stack(rows, dim=1)


if __name__ == "__main__":
    torch.distributed.init_process_group("gloo")
    share = readings(torch.distributed.get_rank(), torch.distributed.get_world_size())
    shares = [torch.empty_like(share) for _ in range(torch.distributed.get_world_size())]
    torch.distributed.all_gather(shares, share)
    if torch.distributed.get_rank() == 0:
        torch.save(torch.cat(shares), sys.argv[1])
    torch.distributed.destroy_process_group()
