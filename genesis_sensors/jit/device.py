"""Where a scene's arrays live: in NumPy for the CPU's own layouts, and in torch for the GPU's.

Torch would serve the CPU too, but its calls cost several times NumPy's, and its threads compete with Taichi's.
"""

import contextlib
import math
import mmap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..common.arrays import Array, cast, shared_upload, to_numpy, torch_dtype, upload
from .layout import Layout

_NO_CONTEXT = contextlib.nullcontext()


class Device:
    """The CPU, where a kernel has finished when its launch returns."""

    xp: Any = np

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Array:
        return np.empty(shape, dtype)

    def zeros(self, shape: tuple[int, ...], dtype: Any) -> Array:
        return np.zeros(shape, dtype)

    def sparse_zeros(self, size: int, dtype: Any) -> Array:
        """For an array that is mostly room to spare. NumPy asks for huge pages, which would make all of it resident."""
        return np.frombuffer(mmap.mmap(-1, size * np.dtype(dtype).itemsize, access=mmap.ACCESS_COPY), dtype)

    def holds(self, value: Any) -> bool:
        """Whether a kernel could read it where it is."""
        return isinstance(value, np.ndarray)

    def put(self, array: Array) -> Array:
        """The array, on this device. It may be shared, so it must not be changed."""
        return to_numpy(array)

    def for_kernel(self, values: Any, dtype: Any) -> Array:
        """As `put`, but contiguous and of this type."""
        return np.asarray(values, dtype, order="C")

    def tensor(self, array: Array) -> torch.Tensor:
        """A new array, as the user gets it."""
        return torch.from_numpy(array)

    def launching(self) -> contextlib.AbstractContextManager[None]:
        """Hold this round the launch of kernels."""
        return _NO_CONTEXT

    def free_bytes(self) -> float:
        """Infinity where the system does not say."""
        limits = [math.inf]
        for path, label, unit in (("/proc/meminfo", "MemAvailable:", 1024), ("/sys/fs/cgroup/memory.max", "", 1)):
            with contextlib.suppress(OSError, ValueError, IndexError):
                limits.append(int(Path(path).read_text().split(label or None)[1 if label else 0].split()[0]) * unit)
        return min(limits)


class TorchDevice(Device):
    """A GPU, which works through a queue behind the host; or the CPU standing in for one."""

    xp = torch

    def __init__(self, where: torch.device) -> None:
        self._where = where

    def empty(self, shape: tuple[int, ...], dtype: Any) -> torch.Tensor:
        return torch.empty(shape, dtype=torch_dtype(dtype), device=self._where)

    def zeros(self, shape: tuple[int, ...], dtype: Any) -> torch.Tensor:
        return torch.zeros(shape, dtype=torch_dtype(dtype), device=self._where)

    def sparse_zeros(self, size: int, dtype: Any) -> torch.Tensor:
        return self.zeros((size,), dtype)

    def holds(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor) and value.device == self._where and value.layout == torch.strided

    def put(self, array: Array) -> torch.Tensor:
        return array if self.holds(array) else shared_upload(to_numpy(array), self._where)

    def for_kernel(self, values: Any, dtype: Any) -> torch.Tensor:
        return cast(values, dtype).contiguous() if self.holds(values) else self.put(np.asarray(values, dtype))

    def tensor(self, array: Array) -> torch.Tensor:
        return array if self.holds(array) else upload(array, self._where)

    def launching(self) -> contextlib.AbstractContextManager[None]:
        return on_taichis_stream(self._where)

    def free_bytes(self) -> float:
        if self._where.type == "cpu":
            return super().free_bytes()
        cached = torch.cuda.memory_reserved(self._where) - torch.cuda.memory_allocated(self._where)
        return torch.cuda.mem_get_info(self._where)[0] + cached


class Readback:
    """Brings a few integers of a device to the host again and again, without waiting for them."""

    def __init__(self, source: torch.Tensor) -> None:
        self._source = source
        self._copy = torch.zeros(source.shape, dtype=source.dtype, device="cpu", pin_memory=source.is_cuda)
        self._numbers = self._copy.numpy()
        self._arrival = torch.cuda.Event() if source.is_cuda else None
        self._is_under_way = False

    def poll(self) -> NDArray[Any] | None:
        """The numbers as they were at this call or an earlier one, or None while they are under way."""
        if not self._is_under_way:
            self._send()
        self._is_under_way = not self._has_arrived()
        return None if self._is_under_way else self._numbers

    def wait(self) -> NDArray[Any]:
        """The numbers after all the work that is queued."""
        self._send()
        if self._arrival is not None:
            self._arrival.synchronize()
        self._is_under_way = False
        return self._numbers

    def _send(self) -> None:
        self._copy.copy_(self._source, non_blocking=True)
        if self._arrival is not None:
            self._arrival.record(torch.cuda.current_stream(self._source.device))

    def _has_arrived(self) -> bool:
        return self._arrival is None or self._arrival.query()


def on_taichis_stream(where: torch.device) -> contextlib.AbstractContextManager[None]:
    """Taichi launches on CUDA's default stream. Inside this torch uses it too, in order with the caller's stream."""
    if where.type == "cpu" or torch.cuda.current_stream(where) == torch.cuda.default_stream(where):
        return _NO_CONTEXT
    return _switch_streams(torch.cuda.current_stream(where), torch.cuda.default_stream(where))


@contextlib.contextmanager
def _switch_streams(outer: torch.cuda.Stream, inner: torch.cuda.Stream) -> Iterator[None]:
    inner.wait_stream(outer)
    with torch.cuda.stream(inner):
        yield
    outer.wait_stream(inner)


def device_of(layout: Layout) -> Device:
    return TorchDevice(layout.torch_device) if layout.is_gpu else Device()
