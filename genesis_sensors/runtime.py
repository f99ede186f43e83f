"""`gs.init`, and what it settles for the scenes that are built after it."""

import logging
import random
import secrets
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field

from .common.passed_over import Switch
from .common.validation import Count, Options, PositiveCount
from .errors import CallOrderError, UnsupportedError, logger, warn
from .jit.layout import AVX512_WIDTH, SIMD_WIDTH, WARP_SIZE, Layout
from .jit.program import start_taichi, usable_cores

_THREADS_A_MULTIPROCESSOR = 256  # its 65,536 registers, at the 255 that a thread of the step takes


class Backend(Enum):
    cpu = "cpu"
    gpu = "gpu"
    cuda = "cuda"


class init_options(Options):  # named so that its errors read as init's
    backend: Backend | None = None
    precision: Literal["32", "64"] = "32"
    seed: Annotated[Count, Field(lt=2**64)] | None = None
    logging_level: Literal["debug", "info", "warning", "error", "critical"] | Count | None = None
    debug: bool = False
    n_threads: PositiveCount | None = None
    layout: Literal["simd8", "simd16", "gpu"] | None = None
    performance_mode: Switch = False
    theme: Literal["dark", "light", "raw", "dumb", 0, 1, 2] | None = None
    logger_verbose_time: Switch = False


@dataclass
class _Settings:
    layout: Layout | None = None
    seed: int = 0


_settings = _Settings()


def init(**options: Any) -> None:
    """Start the library. It may be called again: the new settings hold for the scenes built afterwards.

    Args:
        backend: `gs.cpu` (the default), `gs.cuda`, or `gs.gpu`, which falls back to the CPU with a warning.
        precision: "32" or "64".
        seed: Seeds sensor noise, and torch. Without one, each run differs.
        logging_level: "debug", "info", "warning" or "error", which also hides the library's warnings.
        debug: Check every index inside the kernels, and on a GPU report errors at once. Slow.
        n_threads: CPU threads for a step; all cores by default.
        layout: "simd8" or "simd16" fixes how many environments share a SIMD vector, on any CPU. By default it is 8, or
            16 for large float32 batches of small scenes on a CPU with AVX-512. "gpu" runs the GPU's kernels and host
            code on the CPU, for testing: see docs/gpu.md. The layout changes no bit of a step.
    """
    chosen = init_options(**options)
    device = _choose_device(chosen.backend)
    if device == "cuda" and chosen.layout not in (None, "gpu"):
        raise UnsupportedError(f"layout={chosen.layout!r} is for the CPU; leave it out, or use backend=gs.cpu.")
    _start_logging(chosen.logging_level)
    start_taichi(device)
    if chosen.backend is Backend.gpu and device == "cpu":
        warn("No CUDA GPU was found, so gs.gpu runs on the CPU.")
    _settings.layout = _choose_layout(chosen, device)
    if chosen.seed is None:
        _settings.seed = secrets.randbits(64)
    else:
        set_random_seed(chosen.seed)


def set_random_seed(seed: int) -> None:
    """Seed the sensor noise of the scenes built from now on, and Python's, NumPy's and torch's generators."""
    _settings.seed = init_options(seed=seed).seed or 0
    random.seed(_settings.seed)
    np.random.seed(_settings.seed % 2**32)
    torch.manual_seed(_settings.seed)


def is_initialized() -> bool:
    return _settings.layout is not None


def current_layout() -> Layout:
    if _settings.layout is None:
        raise CallOrderError("Call gs.init() first.")
    return _settings.layout


def current_seed() -> int:
    return _settings.seed


def destroy() -> None:
    """Undo `gs.init`. Scenes that are already built keep working, and compiled kernels are kept."""
    _settings.layout = None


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
    n_threads = min(chosen.n_threads or len(usable_cores()), len(usable_cores()))
    max_workers = n_threads * interleave
    if device == "cuda":
        max_workers = torch.cuda.get_device_properties(0).multi_processor_count * _THREADS_A_MULTIPROCESSOR
    threads = n_threads, max_workers, may_widen, chosen.n_threads == 1
    return Layout(device, int(chosen.precision), width, interleave, chosen.debug, *threads)


def _start_logging(level: str | int | None) -> None:
    if not logger.handlers:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("[genesis_sensors] %(message)s"))
        logger.addHandler(handler)
        logger.propagate = False
    logger.setLevel(level.upper() if isinstance(level, str) else logging.INFO if level is None else level)
