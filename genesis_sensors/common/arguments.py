"""Checks on the indices and arrays that the public calls take."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..errors import ArgumentError, OutOfRangeError
from .arrays import Array
from .validation import brief, plain

Indices = NDArray[np.int32]

NOT_FINITE = "holds NaN or a number too large to use; give finite numbers."


def as_array(name: str, value: Any) -> NDArray[Any]:
    if isinstance(value, torch.Tensor) and value.dtype == torch.bfloat16:  # which NumPy does not have
        value = value.float()
    try:
        array = value.numpy(force=True) if isinstance(value, torch.Tensor) else _listed(value)
    except (TypeError, ValueError, RuntimeError):
        array = np.empty(0, object)
    if array.dtype.kind not in "biuf":
        raise ArgumentError(f"{name}={brief(value)}: give numbers, as a tensor, an array or lists of equal length.")
    return array


def _listed(value: Any) -> NDArray[Any]:
    try:
        return np.asarray(value)
    except TypeError:  # NumPy refuses the tensors in a list if they are on a GPU
        return np.asarray(plain(value))


def indices(name: str, selection: Any, count: int) -> Indices:
    """An integer, a sequence, a slice or a mask, as indices from 0 to `count`. Negative ones count from the end."""
    if selection is None:
        return np.arange(count, dtype=np.int32)
    if isinstance(selection, slice):
        return _sliced(name, selection, count)
    if type(selection) is int and 0 <= selection < count:  # as a link's getters ask in every step of a loop
        return np.array([selection], np.int32)
    array = as_array(name, selection)
    if array.dtype == bool:
        check_mask(name, array, count)
        return np.flatnonzero(array).astype(np.int32)
    array = flat_indices(name, selection, array, is_integer=array.dtype.kind != "f")
    if array.size and (array.min() < -count or array.max() >= count):
        raise OutOfRangeError(f"{name}={brief(selection)} {out_of_range(count)}")
    return (array.astype(np.int64) % max(count, 1)).astype(np.int32)


def check_mask(name: str, mask: Array, count: int) -> None:
    if mask.shape != (count,):
        raise ArgumentError(f"{name} is a mask of shape {tuple(mask.shape)}; a mask needs shape ({count},).")


def flat_indices(name: str, selection: Any, array: Array, is_integer: bool) -> Array:
    if array.ndim == 2 and array.shape[1] == 1:  # as from torch.nonzero, or a list of joints' dofs_idx_local
        array = array[:, 0]
    if array.ndim > 1 or (math.prod(array.shape) and not is_integer):
        raise ArgumentError(f"{name}={brief(selection)}: give an integer, a list of integers, a slice or a mask.")
    return array.reshape(-1)


def out_of_range(count: int) -> str:
    return f"is out of range: use 0 to {count - 1}." if count else "is out of range: there are none."


def _sliced(name: str, selection: slice, count: int) -> Indices:
    try:
        chosen = np.arange(count, dtype=np.int32)[selection]
    except (TypeError, ValueError):
        raise ArgumentError(f"{name}={selection}: a slice takes integers, and a step that is not zero.") from None
    if any(end is not None and abs(end) > count for end in (selection.start, selection.stop)):
        raise OutOfRangeError(f"{name}={selection} reaches beyond the {count} that there are.")
    return np.ascontiguousarray(chosen)


def index(name: str, value: int, count: int) -> int:
    return int(indices(name, value, count)[0])


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ArgumentError(f"{name}={brief(value)}: give True or False.")
    return bool(value)


def idle_flags(**flags: Any) -> None:
    """Check flags that change nothing here. Genesis only tests their truth, so 0, 1 and None will do too."""
    for name, value in flags.items():
        if value is not True and value is not False and plain(value) not in (0, 1, None):
            raise ArgumentError(f"{name}={brief(value)}: give True or False.")


def numbers(
    name: str, value: Any, dtype: Any = np.float64, *, least: float = -math.inf, allow_infinite: bool = False
) -> NDArray[Any]:
    """`value` as an array of `dtype`, once it is known to be finite there and not under `least`."""
    array = as_array(name, value)
    if array.dtype != dtype:
        with np.errstate(over="ignore"):
            array = array.astype(dtype)
    is_sound = ~np.isnan(array) if allow_infinite else np.isfinite(array)
    if np.count_nonzero(is_sound) < array.size:  # a microsecond sooner than `all`
        raise ArgumentError(f"{name}={brief(value)} {NOT_FINITE}")
    if least > -math.inf and array.size and array.min() < least:
        raise ArgumentError(f"{name}={brief(value)} holds {array.min():g}; no value may be under {least:g}.")
    return array
