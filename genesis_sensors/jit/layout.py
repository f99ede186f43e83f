"""What a kernel is compiled for."""

from dataclasses import dataclass, replace
from typing import Any

import torch

SIMD_WIDTH, AVX512_WIDTH, WARP_SIZE = 8, 16, 32
TORCH_DEVICES = {"cpu": torch.device("cpu"), "cuda": torch.device("cuda", 0)}  # Taichi takes the first visible GPU
_WORTH_AVX512 = 256  # environments; smaller batches are better off with more blocks to share out
_MOST_WIDE_DOFS = 120  # beyond about 20 bodies, a block of 16 no longer fits a core's cache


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
    n_threads: int  # of the CPU
    max_workers: int  # the most threads that are in flight at once, each with scratch of its own
    may_widen: bool = False
    is_serial: bool = False  # by choice; a machine with one core runs the same kernels as any other

    def for_batch(self, n_envs: int, n_dofs: int) -> "Layout":
        """The width changes no bit of any result."""
        widens = self.may_widen and n_envs >= _WORTH_AVX512 and n_dofs <= _MOST_WIDE_DOFS
        return replace(self, width=AVX512_WIDTH) if widens else self

    @property
    def is_gpu(self) -> bool:
        """Whether it is the GPU's layout, which the CPU can run too."""
        return self.interleave > 1

    @property
    def torch_device(self) -> torch.device:
        return TORCH_DEVICES[self.device]

    @property
    def group(self) -> int:
        return self.width * self.interleave

    @property
    def compiled_in(self) -> tuple[Any, ...]:
        return self.precision, self.width, self.interleave, self.debug

    @property
    def dtype(self) -> torch.dtype:
        return torch.float32 if self.precision == 32 else torch.float64
