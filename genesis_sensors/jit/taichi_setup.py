"""Imports Taichi quietly and offline. Every other module takes `ti` from here."""

import contextlib
import ctypes
import io
import os
from collections.abc import Iterator

os.environ["TI_SKIP_VERSION_CHECK"] = "ON"  # ti.init would otherwise contact an outside server
os.environ.setdefault("ENABLE_TAICHI_HEADER_PRINT", "0")

# Bytes, beyond which Taichi drops kernels from its cache. For CUDA, one variant of the step alone takes 68 MB.
CPU_CACHE_LIMIT, CUDA_CACHE_LIMIT = 64 * 2**20, 256 * 2**20

_ABOUT_THE_INSTALLATION = ("TI_SKIP_VERSION_CHECK", "TI_LIB_DIR", "TI_IN_DOCKER", "TI_MANYLINUX2014_OK")


@contextlib.contextmanager
def without_users_settings() -> Iterator[None]:
    """Taichi lets variables such as TI_ARCH and TI_DEBUG change any setting, and our kernels depend on ours."""
    names = [name for name in os.environ if name.startswith("TI_") and name not in _ABOUT_THE_INSTALLATION]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)


with without_users_settings():
    import taichi as ti


def start(on_cuda: bool, cache_folder: str, cores: list[int]) -> None:
    threads_before = _thread_ids()
    with without_users_settings(), contextlib.redirect_stdout(io.StringIO()):
        ti.init(
            arch=ti.cuda if on_cuda else ti.cpu,
            enable_fallback=False,
            log_level=ti.ERROR,
            cfg_optimization=False,  # with it, the step gives the same bits and compiles no sooner
            fast_math=False,  # would give equal inputs different bits, and hide NaN
            make_cpu_multithreading_loop=False,  # would run any loop of up to 512 iterations on one thread
            offline_cache=True,
            offline_cache_file_path=cache_folder,
            offline_cache_max_size_of_files=CUDA_CACHE_LIMIT if on_cuda else CPU_CACHE_LIMIT,
            cpu_max_num_threads=len(cores),
            num_compile_threads=0,  # so that the only new threads are the workers
        )
    _pin(_thread_ids() - threads_before, cores)


def _thread_ids() -> set[int]:
    return set(map(int, os.listdir("/proc/self/task"))) if os.path.isdir("/proc/self/task") else set()


def _pin(workers: set[int], cores: list[int]) -> None:
    """One worker a core. Left alone, Linux often wakes two on one core and moves neither before the step is over."""
    if len(workers) == len(cores):
        for worker, core in zip(sorted(workers), cores):
            with contextlib.suppress(OSError):
                os.sched_setaffinity(worker, {core})


def abandon(owner: object) -> None:
    """Keep an object, and all that it holds, from ever being destroyed."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))


def current_program() -> object:
    """Changes when anyone calls `ti.init`, which destroys every compiled kernel."""
    return ti.lang.impl.get_runtime().prog
