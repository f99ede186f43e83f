"""Samples as named arrays, and their recent history as lines to plot."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..common import arguments

Sample = dict[str, NDArray[Any]]

UNNAMED = "data"
MOST_LINES = 64  # of a plot's panel
LINE_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#882255")


def as_sample(data: Any) -> Sample:
    return {name: arguments.as_array("The recorded value", value).copy() for name, value in entries_of(data).items()}


def entries_of(data: Any) -> dict[str, Any]:
    """A number, an array, or the entries of a dict or named tuple, by name. Nested names are joined with dots."""
    entries = data._asdict() if hasattr(data, "_asdict") else data
    if not isinstance(entries, Mapping):
        return {UNNAMED: data}
    found: dict[str, Any] = {}
    for key, value in entries.items():
        if value is None and entries is not data:  # a reading's field that was not asked for
            continue
        name = str(getattr(key, "name", key))  # `read_sensors` has enums for keys
        found |= {name if inner == UNNAMED else f"{name}.{inner}": part for inner, part in entries_of(value).items()}
    return found


def numbered(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name}_{k + 1}" for k in range(count)]


class Trace:
    """The lines of one chart. It keeps the last `length` samples, or all of them."""

    def __init__(self, title: str, labels: Sequence[str], length: int | None) -> None:
        self.title, self.labels = title, list(labels)
        self.rows: deque[NDArray[Any]] = deque(maxlen=length)

    def add(self, time: float, values: ArrayLike) -> None:
        self.rows.append(np.append(time, values))

    def columns(self) -> NDArray[Any]:
        """(1 + lines, samples): the times, then each line."""
        return np.array(self.rows, float).reshape(-1, 1 + len(self.labels)).T
