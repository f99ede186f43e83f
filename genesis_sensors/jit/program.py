"""Taichi's program: one for the process, from the first `gs.init` to the exit."""

import atexit
import multiprocessing.util
import os
from dataclasses import dataclass
from typing import Any

import torch

from ..errors import CallOrderError, logger
from . import taichi_setup
from .cache import KernelCache
from .layout import TORCH_DEVICES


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


def program_device() -> torch.device:
    """Where Taichi's kernels run, if it is safe to use them."""
    taichi_program()
    return TORCH_DEVICES[_process.device]


def announce_compile(fingerprint: str) -> None:
    if _process.cache.is_new(f"{_process.device}-{fingerprint}"):
        duration = "up to a few minutes for a GPU" if _process.device == "cuda" else "some seconds"
        logger.info("Compiling the step, which takes %s. It is kept on disk, so later runs start sooner.", duration)


def usable_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else list(range(os.cpu_count() or 1))


def start_taichi(device: str) -> None:
    if _process.program is not None:
        taichi_program()
        if device != _process.device:
            raise CallOrderError(f"This process already runs on {_process.device}; start another to use {device}.")
        return
    _process.cache = KernelCache(device)
    atexit.register(_stop_taichi)
    if multiprocessing.parent_process() is not None:  # whose forked workers end without `atexit`
        multiprocessing.util.Finalize(None, _stop_taichi, exitpriority=0)
    taichi_setup.start(device == "cuda", str(_process.cache.folder), usable_cores())
    _process.program, _process.device = taichi_setup.current_program(), device
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: setattr(_process, "forked", True))


def _stop_taichi() -> None:
    atexit.unregister(_stop_taichi)
    if _process.forked:  # Taichi's clean-up would wait for ever for threads that the child does not have
        taichi_setup.abandon(_process)  # and the cache's lock is the parent's
        return
    if _process.program is taichi_setup.current_program():
        taichi_setup.ti.reset()  # which writes its cache
    _process.cache.close()
