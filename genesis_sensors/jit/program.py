"""Taichi's program: one for the process, from the first `gs.init` to the exit."""

import atexit
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ..errors import CallOrderError, logger
from . import taichi_setup
from .cache import KernelCache


@dataclass
class _Process:
    program: Any = None
    cache: Any = None
    device: str = "cpu"
    forked: bool = False


_process = _Process()


def taichi_program() -> Any:
    """Taichi's running program, if it is safe to use."""
    if _process.forked:
        raise CallOrderError(
            "This process was forked after gs.init(), and Taichi's threads do not survive a fork. "
            "Start workers with multiprocessing's 'spawn' method, or fork before gs.init()."
        )
    if _process.program is not taichi_setup.current_program():
        raise CallOrderError("ti.init() or ti.reset() was called after gs.init(), which destroyed our kernels.")
    return _process.program


def announce_compile(fingerprint: str) -> None:
    if _process.cache.is_new(fingerprint):
        logger.info("Compiling the step, which takes some seconds. It is kept on disk, so later runs start sooner.")


def synchronize() -> None:
    taichi_program().synchronize()


def available_memory(device: str) -> float:
    """Free bytes on the device, or infinity where the system does not say."""
    if device == "cuda":
        return torch.cuda.mem_get_info()[0]
    limits = [float("inf")]
    for path, label, unit in (("/proc/meminfo", "MemAvailable:", 1024), ("/sys/fs/cgroup/memory.max", "", 1)):
        try:
            limits.append(int(Path(path).read_text().split(label or None)[1 if label else 0].split()[0]) * unit)
        except (OSError, ValueError, IndexError):
            continue
    return min(limits)


def usable_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else list(range(os.cpu_count() or 1))


def start_taichi(device: str) -> None:
    if _process.program is not None:
        taichi_program()
        if device != _process.device:
            raise CallOrderError(f"This process already runs on {_process.device}; start another to use {device}.")
        return
    _process.cache = KernelCache()
    atexit.register(_stop_taichi)
    taichi_setup.start(device == "cuda", str(_process.cache.folder), usable_cores())
    _process.program, _process.device = taichi_setup.current_program(), device
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: setattr(_process, "forked", True))


def _stop_taichi() -> None:
    if _process.forked:  # Taichi's clean-up would wait for ever for threads that the child does not have
        taichi_setup.abandon(_process.program)
        return
    if _process.program is taichi_setup.current_program():
        taichi_setup.ti.reset()  # which writes its cache
    _process.cache.close()
