"""What sensors share whose readings are arrays of thousands of numbers. Those lie beside the arena, a row for each
environment, and each kind has a kernel of its own that runs after the step."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import WrapValidator

from ..common.arrays import Array, beside
from ..common.validation import MAX_COUNT
from ..engine.collision.tables import FAR
from ..errors import ArgumentError
from ..host.env_array import EnvArray, new_checked
from ..host.request import Request, Store
from ..jit.launch import Kernel, Launcher
from ..jit.taichi_ir import Kind
from .array_kernel import Memory, Sizes, Work
from .error_terms import ADDED_TERMS, ERROR_TERMS
from .options import Limits, Offsets, SensorOptions, Spreads
from .sensor import Label, Placement, Sensor
from .tables import Turn


class _Flattened(tuple[float, ...]):
    """Numbers that were given as an array of several axes."""

    shape: tuple[int, ...]


def _flat(value: Any, validate: Callable[[Any], tuple[float, ...]]) -> tuple[float, ...]:
    array = np.array(value, object)
    if array.ndim < 2:
        return validate(value)
    numbers = _Flattened(validate(array.ravel().tolist()))
    numbers.shape = array.shape
    return numbers


flattened = WrapValidator(_flat)


def require_shape(options: Any, names: Iterable[str], shape: tuple[int, ...]) -> None:
    for name in names:
        if isinstance(given := getattr(options, name), _Flattened) and given.shape != shape:
            raise ArgumentError(f"{name} has shape {given.shape}; give {shape}, or a flat list.")


class ArrayOptions(SensorOptions):
    """Error terms may also be given in the shape of the reading."""

    noise: Annotated[Spreads, flattened] = (0.0,)
    bias: Annotated[Offsets, flattened] = (0.0,)
    random_walk: Annotated[Spreads, flattened] = (0.0,)
    resolution: Annotated[Spreads, flattened] = (0.0,)
    gain: Annotated[Offsets, flattened] = (1.0,)
    bandwidth: Annotated[Limits, flattened] | None = None
    range: Annotated[Limits, flattened] | None = None


class ArraySensor(Sensor):
    """A kind gives its `_kernel`, its `_shape`, and the `_constants` that the kernel reads."""

    _kernel: ClassVar[Kernel]
    _is_in_step = False
    _has_own_flaws: ClassVar[bool] = False
    _n_own_memory_rows: ClassVar[int] = 0
    _n_own_work_rows: ClassVar[int] = 0
    _n_extra_channels: ClassVar[int] = 0  # that follow the others through hold, delay and history, and get no error
    _shape: tuple[int, ...]  # of the channels that take errors
    _memory: EnvArray

    def _choose_kernel(self) -> Kernel:
        return self._kernel

    def _constants(self, width: int) -> NDArray[np.float64]:
        raise NotImplementedError

    def _components(self) -> NDArray[np.int64]:
        """For each channel, its place among those of one cell."""
        return np.zeros(len(self._laws), np.int64)

    def _count(self, shape: tuple[int, ...]) -> int:
        """Call it from `_channel_laws`."""
        self._shape = shape
        require_shape(self.options, ERROR_TERMS, shape)
        if (count := math.prod(shape)) > MAX_COUNT:
            raise ArgumentError(f"{type(self.options).__name__} would have {count} channels; the most is {MAX_COUNT}.")
        return count

    @property
    def _turn(self) -> Turn:
        return Turn.ARRAY

    def _become_shaped(self) -> None:
        """An array sensor needs the full pipeline for any error at all."""
        if not self._is_shaped:
            self._is_shaped = True
            truth = self._memory.part(self._first_rows[True]).read()
            self._memory.part(Memory.FILTERED).write(truth * (truth < FAR))

    def _review_error(self, request: Request, name: str, values: Array) -> None:
        self._become_shaped()

    def _start(self, placement: Placement) -> None:
        self._is_shaped |= self._has_own_flaws or any(self._errors[name].any() for name in ADDED_TERMS)
        arena, name, n = self._batch.simulation.arena, type(self.options).__name__, len(self._laws)
        width, first_sample = arena.layout.width, Memory.OWN + self._n_own_memory_rows
        self._length = length = -(-(n + self._n_extra_channels) // width) * width
        self._first_rows = {True: first_sample, False: first_sample + placement.history + self._delay_room}
        self._memory = EnvArray(arena, name, (self._first_rows[False] + placement.history, length))
        self._terms = EnvArray(arena, name, (len(ERROR_TERMS), length), is_shared=True)
        for row, (term_name, term) in enumerate(ERROR_TERMS.items()):
            values = np.append(self._errors[term_name], [term.neutral] * (length - n))
            self._terms.part(row).write(term.stored(values, self._dt))
        n_work_rows, constants = Work.OWN + self._n_own_work_rows, self._constants(width).ravel()
        self._work = new_checked(arena, name, Kind.DOUBLE, arena.n_workers * n_work_rows * length)
        self._fixed = arena.new_aligned(Kind.DOUBLE, len(constants))
        self._fixed[:] = arena.device.put(constants)
        self._sizes = Sizes(
            placement.record, n, length // width, self._memory.shape[0], n_work_rows, first_sample, 0, -1, 0
        )
        self._launch = Launcher(self._choose_kernel(), arena, arena.is_threaded)
        super()._start(placement)

    def _stop(self) -> None:
        super()._stop()
        for name in ("_memory", "_terms", "_work", "_fixed", "_launch"):
            vars(self).pop(name, None)

    def _stores(self) -> dict[str, Store]:
        used = slice(None), slice(len(self._laws) + self._n_extra_channels)  # the padding goes by the layout
        return super()._stores() | {"memory": self._memory.part(*used), "terms": self._terms.part(*used)}

    def _measure(self) -> None:
        sizes, mixing = self._sizes._replace(has_flaws=int(self._is_shaped)), self._cross_talk
        if not self._terms.is_shared:
            sizes = sizes._replace(terms_stride=len(ERROR_TERMS))
        if mixing is not None:
            sizes = sizes._replace(cross_talk_stride=mixing.stride)
        arrays = self._memory.array, self._terms.array, self._work, self._fixed
        self._launch(*(array for array in arrays for _ in range(2)), (mixing or self._terms).array, *sizes)

    def _store_of(self, name: str) -> Store:
        return self._terms.part(list(ERROR_TERMS).index(name), slice(len(self._laws)))

    def _by_channel(self, values: Array) -> Array:
        shape, n, components = self._shape, len(self._laws), self._components()
        if len(shape) > 1 and tuple(values.shape[-len(shape) :]) == shape:
            return values.reshape(*values.shape[: -len(shape)], n)
        if components.any() and values.shape[-1:] == (components.max() + 1,):
            return values[..., beside(components, values)]
        return values

    def _readings(self, request: Request, ground_truth: bool) -> Array:
        rows = self._columns(request, ground_truth, max(self.options.history_length, 1))
        return rows if self.options.history_length else rows[:, 0]

    def _columns(self, request: Request, ground_truth: bool, n_ages: int) -> Array:
        """(environments, ages, n_channels)."""
        first = self._first_rows[ground_truth]
        return request.read(self._memory.part(slice(first, first + n_ages), slice(len(self._laws))))

    def _present(self, channels: Any) -> Any:
        return channels.unflatten(-1, self._shape)


def cell_labels(name: str, shape: tuple[int, ...], unit: str, axes: str = "") -> list[Label]:
    """Such as `force_2_0_x`."""
    cells = ("_".join([name, *map(str, index)]) for index in np.ndindex(shape))
    return [(f"{cell}_{axis}" if axis else cell, unit) for cell in cells for axis in axes or [""]]
