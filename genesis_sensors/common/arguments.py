"""Checks on the indices and arrays that the public calls take."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..errors import ArgumentError, OutOfRangeError
from .validation import brief

Indices = NDArray[np.int32]


def as_array(name: str, value: Any) -> NDArray[Any]:
    try:
        if isinstance(value, torch.Tensor):
            return value.numpy(force=True)
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError):
        array = np.empty(0, object)
    if array.dtype.kind not in "biuf":
        raise ArgumentError(f"{name}={brief(value)}: give numbers, as a tensor, an array or lists of equal length.")
    return array


def is_mask(selection: Any) -> bool:
    return selection is not None and not isinstance(selection, slice) and as_array("", selection).dtype == bool


def indices(name: str, selection: Any, count: int) -> Indices:
    """An integer, a sequence, a slice or a mask, as indices from 0 to `count`. Negative ones count from the end."""
    if selection is None:
        return np.arange(count, dtype=np.int32)
    if isinstance(selection, slice):
        return _sliced(name, selection, count)
    array = as_array(name, selection)
    if array.dtype == bool:
        if array.shape != (count,):
            raise ArgumentError(f"{name} is a mask of shape {array.shape}; a mask needs shape ({count},).")
        return np.flatnonzero(array).astype(np.int32)
    if array.ndim == 2 and array.shape[1] == 1:  # as from torch.nonzero, or a list of joints' dofs_idx_local
        array = array[:, 0]
    if array.ndim > 1 or (array.size and array.dtype.kind == "f"):
        raise ArgumentError(f"{name}={brief(selection)}: give an integer, a list of integers, a slice or a mask.")
    if array.size and (array.min() < -count or array.max() >= count):
        valid = f"use 0 to {count - 1}" if count else "there are none"
        raise OutOfRangeError(f"{name}={brief(selection)} is out of range: {valid}.")
    return (array.reshape(-1).astype(np.int64) % max(count, 1)).astype(np.int32)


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


def numbers(
    name: str, value: Any, dtype: Any = np.float64, *, least: float = -math.inf, allow_infinite: bool = False
) -> NDArray[Any]:
    """`value` as an array of `dtype`, once it is known to be finite there and not under `least`."""
    array = as_array(name, value)
    if array.dtype != dtype:
        with np.errstate(over="ignore"):
            array = array.astype(dtype)
    if np.isnan(array).any() if allow_infinite else not np.isfinite(array).all():
        raise ArgumentError(f"{name}={brief(value)} holds NaN or a number too large to use; give finite numbers.")
    if least > -math.inf and array.size and array.min() < least:
        raise ArgumentError(f"{name}={brief(value)} holds {array.min():g}; no value may be under {least:g}.")
    return array


def unit_quats(name: str, quats: NDArray[Any]) -> NDArray[Any]:
    """(..., 4), normalised. Those that are of unit length already keep their bits."""
    lengths = np.linalg.norm(quats.astype(float), axis=-1, keepdims=True)
    if (lengths < 1e-6).any():
        raise ArgumentError(f"{name} holds a quaternion of zero length; give (w, x, y, z), such as (1, 0, 0, 0).")
    return np.where(abs(lengths - 1) < 4 * np.finfo(quats.dtype).eps, quats, quats / lengths).astype(quats.dtype)
