"""The charts of the sensors that have `draw_debug`, for the live page and for replays."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..sensors import Sensor, types
from ..sensors.sensor import Label
from .chart_board import ChartBoard
from .charts import CHART_LENGTH, Chart, History, Pick, heat_map, line_charts, n_whole_samples
from .drawn_scene import DrawnScene
from .legends import channel_labels, kind_of, name_of, told_apart
from .traces import MOST_LINES, UNNAMED, entries_of

_NOT_CHARTED = ("points",)  # a ray's hit is drawn in the scene


class SensorChart(NamedTuple):
    chart: Chart
    sensor: Sensor
    fields: list[str]  # of its reading, which `pick` is given side by side
    pick: Pick


def sensor_charts(drawn: DrawnScene) -> list[SensorChart]:
    sensors = [sensor for sensor in drawn.suite.sensors if sensor.options.draw_debug]
    titles = told_apart([f"{name_of(sensor)}: {kind_of([sensor])}" for sensor in sensors])
    return [
        SensorChart(chart, sensor, fields, pick)
        for sensor, title in zip(sensors, titles)
        for chart, fields, pick in _parts(sensor, title, _newest(sensor, [0], drawn))
    ]


def read_charts(charts: Sequence[SensorChart], envs: Any, drawn: DrawnScene) -> list[NDArray[np.float32]]:
    """(environments, chart.size) for each chart. None is all environments.

    One that has diverged reads zero, which would pass for a force, so it is charted as NaN.
    """
    if not charts:
        return []
    is_sound = ~drawn.diverged()[slice(None) if envs is None else envs, None]
    readings = {sensor: _newest(sensor, envs, drawn) for sensor in {each.sensor for each in charts}}
    picked = (pick(_joined([readings[sensor][name] for name in fields])) for _, sensor, fields, pick in charts)
    return [np.where(is_sound, values, np.nan).astype("f4") for values in picked]


class LiveCharts:
    """The sensors' charts with their history, for the viewer."""

    def __init__(self, drawn: DrawnScene) -> None:
        self._drawn, self._charts = drawn, sensor_charts(drawn)
        n_whole = n_whole_samples(len(drawn.offsets), sum(len(each.chart.names) for each in self._charts))
        self._histories = [History(1 if each.chart.grid else CHART_LENGTH, n_whole) for each in self._charts]

    def show_on(self, board: ChartBoard) -> None:
        self._board = board
        for each, history in zip(self._charts, self._histories):
            board.add(each.chart, partial(history.series, is_of_a_batch=len(self._drawn.offsets) > 1))

    def sample_lines(self, watched: list[int]) -> None:
        """In every environment, so that one which is chosen later has its history."""
        self._sample(watched, are_lines=True)

    def sample_heat_maps(self, watched: list[int]) -> None:
        self._sample(watched, are_lines=False)

    def clear(self) -> None:
        for history in self._histories:
            history.clear()

    def _sample(self, watched: list[int], are_lines: bool) -> None:
        drawn, places = self._drawn, {env: k for k, env in enumerate(watched)}
        chosen = [k for k, each in enumerate(self._charts) if (each.chart.grid is None) == are_lines]
        for k, values in zip(
            chosen, read_charts([self._charts[k] for k in chosen], None if are_lines else watched, drawn)
        ):
            self._histories[k].add(drawn.scene.t * drawn.scene.dt, values, places, is_whole=are_lines)
        self._board.note_change()


def _newest(sensor: Sensor, envs: Any, drawn: DrawnScene) -> dict[str, NDArray[Any]]:
    """Each field of its reading, with an axis for the environments and none for history."""
    is_batched, age = drawn.scene.n_envs > 0, 0 if sensor.options.history_length else slice(None)
    fields = entries_of(sensor.read(envs if is_batched else None))
    return {name: (field if is_batched else field[None])[:, age].numpy(force=True) for name, field in fields.items()}


def _parts(sensor: Sensor, title: str, fields: dict[str, NDArray[Any]]) -> Iterator[tuple[Chart, list[str], Pick]]:
    """Each chart, the fields that it is made from, and how. Fields of one number share charts."""
    if sensor.type is types.TactileArray:
        yield from ((chart, [UNNAMED], pick) for chart, pick in _pad_charts(title, sensor.options.shape))
        return
    labels, scalars = channel_labels(sensor), {}
    for field, values in fields.items():
        own, labels = labels[: values.size], labels[values.size :]
        if values.size == 1:
            scalars[field] = own[0]
        elif field not in _NOT_CHARTED:
            heading = title if field == UNNAMED else f"{title} {field}"
            charts = _field_charts(sensor, heading, field, values.shape[1:], own)
            if field == "distances" and charts[0][0].grid:
                charts = [_without_misses(sensor, *each) for each in charts]
            yield from ((chart, [field], pick) for chart, pick in charts)
    if scalars:
        yield from ((chart, list(scalars), pick) for chart, pick in line_charts(title, *zip(*scalars.values())))


def _field_charts(
    sensor: Sensor, title: str, field: str, shape: tuple[int, ...], labels: list[Label]
) -> list[tuple[Chart, Pick]]:
    names, units = [name.removeprefix(f"{field}_") for name, _ in labels], [unit for _, unit in labels]
    if sensor.type is types.DepthCamera:
        return [(Chart(title, "m", grid=(shape[0], shape[1]), x_label="as the camera sees it"), _flat)]
    has_vectors = len(shape) > 1 and names[0].endswith("_x")
    is_a_grid = sum(length > 1 for length in shape[: len(shape) - has_vectors]) > 1
    if is_a_grid or (len(names) > MOST_LINES and sensor.type is not types.JointTorque):
        return [heat_map(title, ", ".join(dict.fromkeys(units)), shape, has_vectors)]
    return line_charts(title, names, units)


def _without_misses(rays: Sensor, chart: Chart, pick: Pick) -> tuple[Chart, Pick]:
    """Show rays that miss as NaN, as their large value would take over the colour scale."""
    miss = np.float32(rays.options.max_range if rays.options.no_hit_value is None else rays.options.no_hit_value)
    chart = replace(chart, x_label=f"{chart.x_label}; grey is a miss")
    return chart, lambda rows: pick(np.where(rows.astype("f4") == miss, np.nan, rows))


def _pad_charts(title: str, shape: Sequence[int]) -> list[tuple[Chart, Pick]]:
    cells, arrange = heat_map(f"{title}, pressing force on each cell", "N", shape, has_vectors=False)
    return [
        (replace(cells, x_label="x to the right, y upwards"), lambda forces: arrange(0.0 - forces[..., 2])),
        (Chart(f"{title}, sum of the cells", "N", tuple("xyz")), lambda forces: forces.sum(axis=(1, 2))),
    ]


def _flat(rows: NDArray[Any]) -> NDArray[Any]:
    return rows.reshape(len(rows), -1)


def _joined(fields: list[NDArray[Any]]) -> NDArray[Any]:
    return fields[0] if len(fields) == 1 else np.concatenate([_flat(field) for field in fields], axis=1)
