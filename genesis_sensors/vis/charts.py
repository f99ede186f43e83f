"""What a page charts, and the recent samples that it charts it from."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .legends import Legend
from .traces import LINE_COLORS, MOST_LINES, UNNAMED

CHART_LENGTH = 1000  # samples

# From rows of an array, (rows, ...), to the numbers that a chart shows of each, (rows, chart.size).
Pick = Callable[[NDArray[Any]], NDArray[Any]]


@dataclass(frozen=True)
class Chart:
    """Lines against time, one for each of `names`; or a heat map of the newest sample, of `grid` rows and columns."""

    title: str
    unit: str
    names: tuple[str, ...] = ()
    grid: tuple[int, int] | None = None
    x_label: str = "Time (s)"

    @property
    def size(self) -> int:
        return len(self.names) if self.grid is None else math.prod(self.grid)


class Series(NamedTuple):
    """`values` is (samples, chart.size). `env` is None if they are not one environment's out of several."""

    times: NDArray[Any]
    values: NDArray[Any]
    env: int | None
    is_guessed: bool = False  # that the array has an axis for environments


class History:
    """The last `length` samples of a chart, for a page's thread to read.

    The newest `n_whole` are kept for every environment, and older ones only for those that are being looked at.
    """

    def __init__(self, length: int, n_whole: int) -> None:
        self._rows: deque[tuple[float, NDArray[Any], dict[int, int] | None]] = deque(maxlen=length)
        self._n_whole = max(n_whole, 1)

    def add(self, time: float, values: NDArray[Any], watched: dict[int, int], is_whole: bool = True) -> None:
        """`watched` numbers some environments from 0. `values` has a row for each of those, or for all if `is_whole`.
        A sample replaces one of the same time."""
        rows, row = self._rows, (time, values, None if is_whole else watched)
        if rows and rows[-1][0] == time:
            rows[-1] = row
            return
        rows.append(row)
        if len(rows) > self._n_whole and (old := rows[-self._n_whole - 1])[2] is None:
            rows[-self._n_whole - 1] = old[0], old[1][list(watched)], watched

    def clear(self) -> None:
        self._rows.clear()

    def series(self, env: int, is_of_a_batch: bool) -> Series:
        """Back to the first sample that lacks this environment."""
        times, values = [], []
        for time, rows, places in reversed(self._rows.copy()):
            if (place := env if places is None else places.get(env)) is None:
                break
            times.append(time)
            values.append(rows[place])
        return Series(np.array(times[::-1]), np.array(values[::-1], float), env if is_of_a_batch else None)


def n_whole_samples(n_envs: int, n_lines: int) -> int:
    """How many samples to keep for every environment, so that they take at most 128 MB in float32."""
    return 2**25 // max(n_envs * n_lines, 1)


def charts_of(name: str, shape: Sequence[int], legend: Legend) -> list[tuple[Chart, Pick]]:
    """All of an entry of a sample, whose shape in one environment is given: as lines, or if too many as a heat map."""
    is_named = name != UNNAMED and not legend.source.endswith(f" {name}")
    title, size = " - ".join(filter(None, (name if is_named else "", legend.source))) or name, math.prod(shape)
    if size > MOST_LINES and legend.names and legend.names[-1].endswith(f"[t-{shape[0] - 1}]"):
        newest = legend._replace(names=legend.names[: size // shape[0]], units=legend.units[: size // shape[0]])
        return [(chart, _of_newest(pick)) for chart, pick in charts_of(name, shape[1:], newest)]
    if size > MOST_LINES:
        has_vectors = legend.names[0].endswith("_x") if legend.names else len(shape) > 2 and shape[-1] == 3
        return [heat_map(title, legend.unit, shape, has_vectors and shape[-1] == 3)]
    is_known = len(legend.names) == len(legend.units) == size
    names = legend.names if is_known else indexed(name, shape)
    return line_charts(title, names, legend.units if is_known else [""] * size)


def indexed(name: str, shape: Sequence[int]) -> list[str]:
    """Such as `force[2]`, counting from 0 as Python does."""
    return [f"{name}{list(index)}" if math.prod(shape) > 1 else name for index in np.ndindex(*shape)]


def line_charts(title: str, names: Sequence[str], units: Sequence[str]) -> list[tuple[Chart, Pick]]:
    """A chart has one unit, and no more lines than there are colours."""
    charts = []
    for unit in dict.fromkeys(units):
        lines = np.flatnonzero(np.array(units) == unit)
        for part in np.array_split(lines, math.ceil(len(lines) / len(LINE_COLORS))):
            charts.append((Chart(title, unit, tuple(names[k] for k in part)), _columns(part)))
    return charts


def heat_map(title: str, unit: str, shape: Sequence[int], has_vectors: bool) -> tuple[Chart, Pick]:
    """Of cells that are numbers, or vectors along the last axis."""
    width, *others = (shape[:-1] if has_vectors else shape) or [1]
    height = math.prod(others)

    def pick(rows: NDArray[Any]) -> NDArray[Any]:
        cells = rows.reshape(len(rows), width, height, -1).astype(float)
        cells = np.linalg.norm(cells, axis=-1) if has_vectors else cells[..., 0]
        return cells.swapaxes(1, 2)[:, ::-1].reshape(len(rows), -1)

    caption = "first index to the right" + ["", ", second upwards", ", the others upwards"][min(len(others), 2)]
    return Chart(title + (", length" if has_vectors else ""), unit, grid=(height, width), x_label=caption), pick


def _of_newest(pick: Pick) -> Pick:
    return lambda rows: pick(rows[:, 0])


def _columns(chosen: NDArray[Any]) -> Pick:
    return lambda rows: rows.reshape(len(rows), -1)[:, chosen]
