"""The caller's output buffers: NumPy, torch, or anything else that speaks DLPack."""

from functools import cache
from typing import Any

import numpy as np
import torch

from ..errors import ArgumentError

COUNTS, IDS = ("int32", "uint32"), ("uint64", "int64")


class Target:
    """A buffer that has passed its checks. Make every target of a call before writing to any."""

    def __init__(self, name: str, buffer: Any, shape: tuple[int, ...] | None, dtypes: tuple[str, ...]) -> None:
        self.array = array = as_array(name, buffer)
        dtype = _name_of(array.dtype)
        if (shape is not None and tuple(array.shape) != shape) or dtype not in dtypes:
            raise ArgumentError(
                f"{name} is {dtype} of shape {tuple(array.shape)}; give {' or '.join(dtypes)} of shape {shape}."
            )
        if not (array.flags.c_contiguous if isinstance(array, np.ndarray) else array.is_contiguous()):
            raise ArgumentError(f"{name} is strided; give a contiguous buffer.")
        if isinstance(array, np.ndarray) and not array.flags.writeable:
            raise ArgumentError(f"{name} is read-only; give a buffer that can be written.")

    def write(self, values: Any) -> None:
        values = values.reshape(self.array.shape)
        if isinstance(self.array, np.ndarray):
            self.array[...] = values if isinstance(values, np.ndarray) else values.cpu().numpy()
        else:
            self.array.copy_(torch.as_tensor(values))


@cache
def _name_of(dtype: Any) -> str:
    """NumPy takes tens of microseconds to print one."""
    return str(dtype).removeprefix("torch.")


def as_array(name: str, buffer: Any) -> Any:
    """A view of the buffer: NumPy's on the CPU, and torch's elsewhere."""
    if isinstance(buffer, np.ndarray):
        return buffer
    try:
        tensor = buffer if isinstance(buffer, torch.Tensor) else torch.from_dlpack(buffer)
        return tensor.numpy() if tensor.is_cpu else tensor
    except (TypeError, RuntimeError, BufferError, ValueError, AttributeError):
        raise ArgumentError(
            f"{name} is a {type(buffer).__name__} that cannot serve as a buffer; give a NumPy array, a torch tensor "
            "that needs no gradient, or another DLPack buffer."
        ) from None
