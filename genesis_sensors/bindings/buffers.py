"""The caller's output buffers: NumPy, torch, or anything else that speaks DLPack."""

from functools import cache
from typing import Any

import numpy as np
import torch

from ..common.arrays import Array, to_numpy
from ..errors import ArgumentError
from ..jit.device import Device

COUNTS, IDS = ("int32", "uint32"), ("uint64", "int64")
_SIGNED = {torch.uint32: torch.int32, torch.uint64: torch.int64}  # torch has few kernels for the unsigned types


class Target:
    """A buffer that has passed its checks. Make every target of a call before writing to any."""

    def __init__(self, name: str, buffer: Any, shape: tuple[int, ...], dtypes: tuple[str, ...], device: Device) -> None:
        self.array = array = as_array(name, buffer, device)
        self.dtype = dtype = dtype_name(array.dtype)
        if tuple(array.shape) != shape or dtype not in dtypes:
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
            self.array[...] = to_numpy(values)
        else:
            with torch.inference_mode(self.array.is_inference()):  # torch 2.4 makes this view in no other mode
                signed = self.array.view(_SIGNED.get(self.array.dtype, self.array.dtype))
            with torch.inference_mode():  # outside it, a buffer that was made in it cannot be written
                signed.copy_(values if isinstance(values, torch.Tensor) else torch.from_numpy(values))

    def clear(self) -> None:
        with torch.inference_mode():
            self.array[...] = 0


@cache
def dtype_name(dtype: Any) -> str:
    """Such as "float32", for NumPy or torch. It is cached, as NumPy takes tens of microseconds to print a dtype."""
    return str(dtype).removeprefix("torch.")


def as_array(name: str, buffer: Any, device: Device) -> Array:
    """A view of the buffer: torch's if it is on the scene's device or on a GPU, and otherwise NumPy's."""
    if isinstance(buffer, np.ndarray):
        return buffer
    try:
        tensor = buffer if isinstance(buffer, torch.Tensor) else torch.from_dlpack(buffer)
        if tensor.requires_grad:
            raise ValueError
        return tensor if device.holds(tensor) or not tensor.is_cpu else tensor.numpy()
    except (TypeError, RuntimeError, BufferError, ValueError, AttributeError):
        raise ArgumentError(
            f"{name} is a {type(buffer).__name__} that cannot serve as a buffer; give a NumPy array, a torch tensor "
            "that needs no gradient, or another DLPack buffer."
        ) from None
