"""Arrays that are NumPy's on the host and torch's on a device, and the few operations that the two spell differently.

A tensor may not have been computed yet, so looking at its values makes the host wait. Only `to_numpy` does that.
"""

from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

Array: TypeAlias = Any  # a NumPy array or a torch tensor

_MOST_SHARED = 4096  # bytes


def namespace(array: Array) -> Any:
    """`numpy` or `torch`, for the functions that both have."""
    return torch if isinstance(array, torch.Tensor) else np


@lru_cache
def torch_dtype(dtype: Any) -> torch.dtype:
    return getattr(torch, np.dtype(dtype).name)


def cast(array: Array, dtype: Any) -> Array:
    return array.to(torch_dtype(dtype)) if isinstance(array, torch.Tensor) else array.astype(dtype, copy=False)


def copy(array: Array) -> Array:
    return array.clone() if isinstance(array, torch.Tensor) else array.copy()


def cross(a: Array, b: Array) -> Array:
    """Over the last axis. The others broadcast."""
    parts = [a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return namespace(a).stack(parts, -1)


def last_occurrences(indices: Array, count: int) -> Array:
    """For each of some indices under `count`, where it stands last. Threads write in any order, so a repeated index
    must be given its last value every time."""
    if isinstance(indices, torch.Tensor):
        places = torch.arange(len(indices), device=indices.device)
        return places.new_zeros(count).scatter_reduce_(0, indices.long(), places, "amax")[indices]
    last = np.zeros(count, int)
    last[indices] = np.arange(len(indices))
    return last[indices]


def to_numpy(array: Array) -> NDArray[Any]:
    return array.numpy(force=True) if isinstance(array, torch.Tensor) else array


def as_torch(array: Array) -> torch.Tensor:
    return array if isinstance(array, torch.Tensor) else torch.from_numpy(array)


def upload(array: NDArray[Any], device: torch.device) -> torch.Tensor:
    """A new tensor. It goes through pinned memory, since a copy from ordinary memory waits for the device."""
    tensor = torch.from_numpy(np.array(array, order="C"))
    return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


def shared_upload(array: NDArray[Any], device: torch.device) -> torch.Tensor:
    """A tensor that must not be changed. Loops repeat their small constants, so those are uploaded once."""
    if array.nbytes > _MOST_SHARED:
        return upload(array, device)
    return _constant(array.tobytes(), array.dtype, array.shape, device)


def beside(array: NDArray[Any], other: Array) -> Array:
    """A host array, where it can be combined with `other`. It must not be changed."""
    return shared_upload(array, other.device) if isinstance(other, torch.Tensor) else array


@lru_cache(maxsize=2048)
def _constant(data: bytes, dtype: np.dtype[Any], shape: tuple[int, ...], device: torch.device) -> torch.Tensor:
    with torch.inference_mode(False):  # it outlives the mode
        return upload(np.frombuffer(data, dtype).reshape(shape), device)
