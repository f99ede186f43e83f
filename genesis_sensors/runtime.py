"""`gs.init`, and what it settles for the scenes that are built after it."""

import atexit
import logging
import os
import random
import secrets
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field

from . import taichi_setup
from .errors import CallOrderError, UnsupportedError, logger, warn
from .kernel_cache import KernelCache
from .validation import Count, Options, PositiveCount

SIMD_WIDTH, AVX512_WIDTH, WARP_SIZE = 8, 16, 32
_WORTH_AVX512 = 256  # environments; smaller batches are better off with more blocks to share out


class Backend(Enum):
    cpu = "cpu"
    gpu = "gpu"
    cuda = "cuda"


@dataclass(frozen=True)
class Layout:
    """How a scene's environments map to threads and memory.

    A thread steps a block of `width` environments. The data of `interleave` blocks is interleaved, so that a GPU's
    neighbouring threads read neighbouring numbers.
    """

    device: str
    precision: int
    width: int
    interleave: int
    debug: bool
    n_threads: int
    may_widen: bool = False

    def for_batch(self, n_envs: int) -> "Layout":
        """The width changes no bit of any result."""
        return replace(self, width=AVX512_WIDTH) if self.may_widen and n_envs >= _WORTH_AVX512 else self

    @property
    def group(self) -> int:
        return self.width * self.interleave

    @property
    def compiled_in(self) -> tuple[Any, ...]:
        return self.precision, self.width, self.interleave, self.debug

    @property
    def dtype(self) -> torch.dtype:
        return torch.float32 if self.precision == 32 else torch.float64


class init_options(Options):  # named so that its errors read as init's
    backend: Backend | None = None
    precision: Literal["32", "64"] = "32"
    seed: Annotated[Count, Field(lt=2**64)] | None = None
    logging_level: Literal["debug", "info", "warning", "error", "critical"] | Count | None = None
    debug: bool = False
    n_threads: PositiveCount | None = None
    layout: Literal["simd8", "simd16", "gpu"] | None = None
    performance_mode: bool = False
    theme: str | None = None
    logger_verbose_time: bool = False


@dataclass
class _Process:
    layout: Layout | None = None
    seed: int = 0
    program: Any = None
    cache: Any = None
    device: str = "cpu"
    forked: bool = False


_process = _Process()


def init(**options: Any) -> None:
    """Start the library. It may be called again: the new settings hold for the scenes built afterwards.

    Args:
        backend: `gs.cpu` (the default), `gs.cuda`, or `gs.gpu`, which falls back to the CPU with a warning.
        precision: "32" or "64".
        seed: Seeds sensor noise, and torch. Without one, each run differs.
        logging_level: "debug", "info", "warning" or "error", which also hides the library's warnings.
        debug: Check every index inside the kernels. Slow.
        n_threads: CPU threads for a step; all cores by default.
        layout: "simd8" and "simd16" fix the environments to a SIMD vector: 8, or 16 for large float32 batches on a CPU
            with AVX-512. "gpu" runs the GPU's memory layout on the CPU, for testing. Results do not depend on it.
    """
    chosen = init_options(**options)
    device = _choose_device(chosen.backend)
    if device == "cuda" and chosen.layout not in (None, "gpu"):
        raise UnsupportedError(f"layout={chosen.layout!r} is for the CPU; leave it out, or use backend=gs.cpu.")
    _start_logging(chosen.logging_level)
    _start_taichi(device)
    if chosen.backend is Backend.gpu and device == "cpu":
        warn("No CUDA GPU was found, so gs.gpu runs on the CPU.")
    _process.layout = _choose_layout(chosen, device)
    if chosen.seed is None:
        _process.seed = secrets.randbits(64)
    else:
        set_random_seed(chosen.seed)


def set_random_seed(seed: int) -> None:
    """Seed the sensor noise of the scenes built from now on, and Python's, NumPy's and torch's generators."""
    _process.seed = init_options(seed=seed).seed or 0
    random.seed(_process.seed)
    np.random.seed(_process.seed % 2**32)
    torch.manual_seed(_process.seed)


def is_initialized() -> bool:
    return _process.layout is not None


def current_layout() -> Layout:
    if _process.layout is None:
        raise CallOrderError("Call gs.init() first.")
    return _process.layout


def current_seed() -> int:
    return _process.seed


def destroy() -> None:
    """Undo `gs.init`. Scenes that are already built keep working, and compiled kernels are kept."""
    _process.layout = None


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


def _choose_device(backend: Backend | None) -> str:
    if backend in (Backend.gpu, Backend.cuda) and torch.cuda.is_available():
        return "cuda"
    if backend is Backend.cuda:
        raise UnsupportedError("backend=gs.cuda, but torch finds no CUDA GPU. Use gs.cpu, or gs.gpu to fall back.")
    return "cpu"


def _choose_layout(chosen: init_options, device: str) -> Layout:
    shapes = {"simd8": (SIMD_WIDTH, 1), "simd16": (AVX512_WIDTH, 1), "gpu": (1, WARP_SIZE)}
    width, interleave = shapes[chosen.layout or ("gpu" if device == "cuda" else "simd8")]
    is_free = device == "cpu" and chosen.layout is None and chosen.precision == "32"
    may_widen = is_free and torch.backends.cpu.get_cpu_capability() == "AVX512"
    n_threads = min(chosen.n_threads or len(_cores()), len(_cores()))
    return Layout(device, int(chosen.precision), width, interleave, chosen.debug, n_threads, may_widen)


def _cores() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else list(range(os.cpu_count() or 1))


def _start_taichi(device: str) -> None:
    if _process.program is not None:
        taichi_program()
        if device != _process.device:
            raise CallOrderError(f"This process already runs on {_process.device}; start another to use {device}.")
        return
    _process.cache = KernelCache()
    atexit.register(_stop_taichi)
    taichi_setup.start(device == "cuda", str(_process.cache.folder), _cores())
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


def _start_logging(level: str | int | None) -> None:
    if not logger.handlers:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("[genesis_sensors] %(message)s"))
        logger.addHandler(handler)
        logger.propagate = False
    logger.setLevel(level.upper() if isinstance(level, str) else logging.INFO if level is None else level)
