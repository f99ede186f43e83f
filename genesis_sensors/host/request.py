"""One public call: the environments that it chose, the checks of its arguments, and its reads and writes."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import torch

from ..common import arguments
from ..common.arrays import Array, cast, copy, last_occurrences, namespace
from ..common.validation import brief
from ..errors import ArgumentError, GenesisWarning, OutOfRangeError, warn
from ..jit.arena import Arena
from ..jit.taichi_ir import Kind
from .env_array import EnvArray
from .health import Health
from .transfer import SKIPPED, Items

Store = Items | EnvArray


class Request:
    """An argument is checked where it is. Host values stay NumPy arrays, and a bad one raises at once. Device tensors
    stay on the device: if one is bad, every write of the request is skipped there, and a later call raises. So make
    all checks before the first write, and `put` host values on the device before they meet its arrays.

    Values have one row for all environments, or one for each that is chosen. A mask on the device chooses all of them,
    as its count is not known here, and the writes skip those that it leaves out.
    """

    def __init__(self, arena: Arena, health: Health, n_envs: int, is_late: bool) -> None:
        """For all environments. `n_envs` is 0 if there is no axis for them."""
        self._arena, self._health, self._n_envs, self._is_late = arena, health, n_envs, is_late
        self.put, self.xp, self.dtype = arena.device.put, arena.device.xp, arena.dtype(Kind.REAL)
        self.envs: Array | None = None  # on the device; None is all
        self._given_envs: Array | None = None  # the same, where the caller had them
        self._is_masked = False
        self._mask: torch.Tensor | None = None
        self._is_refused: torch.Tensor | None = None
        self._targets: torch.Tensor | None = None

    @property
    def n_rows(self) -> int:
        return self._arena.n_envs if self.envs is None else len(self.envs)

    @property
    def writes_all(self) -> bool:
        """Whether the host knows that its writes reach every environment."""
        return self.envs is None and self._mask is None and self._is_refused is None

    def choose(self, envs_idx: Any, keeps_mask: bool) -> None:
        """Without `keeps_mask`, a mask on the device is fetched, for a result with a row for each one chosen."""
        if not self._n_envs:
            raise ArgumentError(f"envs_idx={brief(envs_idx)}, but the scene was built with n_envs=0; leave it out.")
        if not isinstance(envs_idx, slice):
            array = self.array("envs_idx", envs_idx)
            self._is_masked = array.dtype == (torch.bool if self.is_on_device(array) else bool)
        if self._is_masked and keeps_mask and self.is_on_device(envs_idx):
            arguments.check_mask("envs_idx", envs_idx, self._n_envs)
            self._mask = envs_idx
        else:
            self._given_envs = self.indices("envs_idx", envs_idx, self._n_envs)
            self.envs = self.put(self._given_envs)

    def as_index(self) -> torch.Tensor | None:
        """The chosen environments, for a user's code. None is all."""
        return self._mask if self.envs is None else self._arena.device.tensor(copy(self.envs)).long()

    def is_on_device(self, value: Any) -> bool:
        """Whether looking at it would make the host wait, and must be avoided."""
        return self._is_late and self._arena.device.holds(value)

    # Arguments.

    def indices(self, name: str, selection: Any, count: int) -> Array:
        """As `arguments.indices`. A mask on the device is fetched."""
        if not self.is_on_device(selection) or selection.dtype == torch.bool or not count:
            return arguments.indices(name, selection, count)
        is_integer = not (selection.is_floating_point() or selection.is_complex())
        flat = arguments.flat_indices(name, selection, selection, is_integer).long()
        is_outside = ((flat < (-count if selection.dtype.is_signed else 0)) | (flat >= count)).any()
        self.refuse(is_outside, arguments.out_of_range(count), OutOfRangeError, **{name: selection})
        return (flat % count).int()

    def array(self, name: str, value: Any) -> Array:
        if self.is_on_device(value) and not value.is_complex():
            return value.detach()
        return arguments.as_array(name, value)

    def numbers(self, name: str, value: Any, least: float = -math.inf, allow_infinite: bool = False) -> Array:
        """As `arguments.numbers`, in the scene's precision."""
        if not self.is_on_device(value):
            return arguments.numbers(name, value, self.dtype, least=least, allow_infinite=allow_infinite)
        array = cast(self.array(name, value), self.dtype)
        is_sound = ~array.isnan() if allow_infinite else array.abs() < math.inf
        self.refuse(~is_sound.all(), arguments.NOT_FINITE, **{name: value})
        if least > -math.inf:
            self.refuse((array < least).any(), f"is too small; no value may be under {least:g}.", **{name: value})
        return array

    def values(
        self, name: str, value: Any, shape: tuple[int, ...], *, least: float = -math.inf, allow_infinite: bool = False
    ) -> Array:
        """A setter's argument, checked, as (1 or `n_rows`, *shape). It may be the user's own array."""
        return self.rows(name, self.numbers(name, value, least, allow_infinite), shape)

    def one_each(self, name: str, value: Any, count: int, **bounds: Any) -> Array:
        """As `values`, for one number for each of `count` dofs or links. Unless it has that length, a row may also
        hold one number for each environment."""
        array = self.numbers(name, value, **bounds)
        is_by_env = array.ndim == 1 and len(array) != count and (len(array) == self.n_rows or self._is_masked)
        return self.rows(name, array[:, None] if is_by_env else array, (count,))

    def rows(self, name: str, array: Array, shape: tuple[int, ...]) -> Array:
        """The shape's part of `values`."""
        if array.shape == shape:
            return array[None]
        rows = array[:, None] if shape == (1,) and array.ndim == 1 else array
        count = len(rows) if rows.ndim > len(shape) else 1
        is_for_all = self._is_masked and count == self._n_envs
        is_counted_later = self._mask is not None and count < self._n_envs
        try:
            if count not in (1, self.n_rows) and not (is_for_all or is_counted_later):
                raise ValueError
            if rows.shape != (count, *shape):
                rows = namespace(rows).broadcast_to(rows, (count, *shape))
        except (ValueError, RuntimeError):
            wanted = f"{shape} or {(self.n_rows, *shape)}" if self._n_envs else f"{shape}"
            raise ArgumentError(f"{name} has shape {tuple(array.shape)}; give {wanted}, or one number.") from None
        if count == 1:
            return rows
        if self._mask is not None:  # which alone knows the rows that the checks to come must pass over
            return self.put(rows) if is_for_all else self._spread(name, self.put(rows), self._mask)
        return rows if count == self.n_rows else self.chosen(rows)

    def chosen(self, rows: Array) -> Array:
        """Of an array that has a row for every environment, the chosen ones."""
        if self.envs is None:
            return rows
        if isinstance(rows, np.ndarray) and isinstance(self._given_envs, np.ndarray):
            return rows[self._given_envs]
        return self.put(rows)[self.envs]

    def refuse(self, is_bad: Array, complaint: str, kind: type[Exception] = ArgumentError, /, **given: Any) -> None:
        """Refuse the call if any flag is set. The message is the `given` arguments and then the `complaint`.

        The flags' first axis, if they have one, is that of values.
        """
        if self.is_on_device(is_bad):
            fails = self._note(is_bad, kind, f"{' and '.join(given)} {complaint}".strip())
            self._is_refused, self._targets = fails if self._is_refused is None else self._is_refused | fails, None
        elif is_bad.any():
            subject = " and ".join(f"{name}={brief(value)}" for name, value in given.items())
            raise kind(f"{subject} {complaint}".strip())

    def warn(self, is_odd: Array, message: str) -> None:
        """As `refuse`, for a call that goes ahead."""
        if self.is_on_device(is_odd):
            self._note(is_odd, GenesisWarning, message)
        elif is_odd.any():
            warn(message)

    def computed(self, name: str, rows: Array) -> Array:
        """Values that were worked out on the device, in the scene's precision, and checked to be finite there."""
        with np.errstate(over="ignore"):
            rows = cast(rows, self.dtype)
        self.refuse(~(abs(rows) < math.inf), f"{name} {arguments.NOT_FINITE}")
        return rows

    def unit_quats(self, name: str, quats: Array) -> Array:
        """(rows, ..., 4), normalised. Those that are of unit length already keep their bits."""
        xp, precise = namespace(quats), cast(quats, np.float64)
        lengths = xp.sqrt(sum(precise[..., k : k + 1] * precise[..., k : k + 1] for k in range(4)))
        advice = "give (w, x, y, z), such as (1, 0, 0, 0)."
        self.refuse(lengths < 1e-6, f"{name} holds a quaternion of zero length; {advice}")
        is_unit = abs(lengths - 1) < 4 * float(np.finfo(self.dtype).eps)
        return cast(xp.where(is_unit, precise, precise / lengths), self.dtype)

    # Transfers.

    def read(self, items: Store) -> Array:
        """A new array (`n_rows`, *shape), on the device."""
        return items.read(self.envs)

    def write(self, items: Store, values: Any) -> None:
        """Of an environment that was chosen twice, the last row counts."""
        if self._last_rows is not None and getattr(values, "ndim", 0) > len(items.shape) and len(values) > 1:
            values = self.put(values)[self._last_rows]
        if self._mask is None and self._is_refused is None:
            items.write(values, self.envs)
            return
        if self._targets is None:
            envs = self._arena.all_envs if self.envs is None else self.envs
            envs = envs if self._mask is None else torch.where(self._mask, envs, SKIPPED)
            self._targets = envs if self._is_refused is None else torch.where(self._is_refused, SKIPPED, envs)
        items.write(values, self._targets)

    def set(self, name: str, value: Any, items: Items, *, least: float = -math.inf) -> None:
        self.write(items, self.values(name, value, items.shape, least=least))

    def result(self, rows: Array) -> torch.Tensor:
        """A new array (`n_rows`, ...) as the user's tensor."""
        return self._arena.device.tensor(rows if self._n_envs else rows[0, ...])

    def get(self, items: Items) -> torch.Tensor:
        return self.result(items.read(self.envs))

    @cached_property
    def _last_rows(self) -> Array | None:
        """None if no environment can have been chosen twice."""
        if self._given_envs is None or self._is_masked:
            return None
        last = last_occurrences(self._given_envs, self._n_envs)
        return None if isinstance(last, np.ndarray) and (last == np.arange(len(last))).all() else self.put(last)

    def _note(self, flags: torch.Tensor, kind: type[Exception], message: str) -> torch.Tensor:
        if self._mask is not None and flags.shape[:1] == self._mask.shape:
            flags = flags & self._mask.reshape(-1, *[1] * (flags.ndim - 1))
        fails = flags.any() if flags.ndim else flags
        fails = fails if self._is_refused is None else fails & ~self._is_refused  # one fault may cause the next
        self._health.note(fails, kind, message)
        return fails

    def _spread(self, name: str, rows: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """From a row for each environment of the mask to a row for each of all."""
        self.refuse(
            mask.sum() != len(rows), f"{name} needs one row, or one for each environment of the mask or of all."
        )
        padded = torch.cat([rows.new_zeros((1, *rows.shape[1:])), rows])
        return padded[mask.cumsum(0).clamp(max=len(rows))]
