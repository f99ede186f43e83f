"""All of a scene's sensors: their place in the step, in the arena, and in `read_sensors`."""

import itertools
import math
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from ..common import arguments
from ..common.validation import brief
from ..engine.step import step_kernel
from ..entity import RigidEntity
from ..errors import ArgumentError
from ..host.batch import Batch
from ..host.packing import bounds
from ..host.request import Request
from ..host.transfer import Items
from ..jit import Column, Value, stage, when
from ..jit.arena import Blueprint
from ..jit.tables import Scope
from ..jit.taichi_ir import Kind
from ..utils import geom
from .canvas import Canvas
from .custom import Custom, CustomSensor
from .noise import signed
from .pipeline import run_custom_pipeline, run_pipeline
from .sensor import ERROR_TERMS, Placement, Sensor, types
from .tables import Channel, Clock, Index, Reduce, Sample, SensorInfo

_BUILT_IN = [kind for kind in Sensor._kinds.values() if kind._table is not None]
_View = tuple[list[types], list[Items]]  # what one form of `read_sensors` gives


_MEMORIES = Channel, Sample, *(kind._table for kind in _BUILT_IN)  # the tables whose state a reset clears


class _SensorObserver:
    memory: Sequence[Column[Any]] = [c for table in _MEMORIES for c in table.columns() if c.scope is Scope.STATE]

    def after_solve(self, substep: Value) -> None:
        for kind in _BUILT_IN:
            with when(kind._table.count() > 0):
                _sample_all(kind, substep)

    def after_move(self, substep: Value) -> None:
        _sample_all_moved(substep)

    def after_step(self) -> None:
        _finish_all()
        run_pipeline(custom=False)


@stage
def _sample_all(kind: type[Sensor], substep: Value) -> None:
    kind._prepare()
    for record in kind._table.all():
        kind._sample(SensorInfo(record.sensor), record, substep)


@stage
def _sample_all_moved(substep: Value) -> None:
    for kind in _BUILT_IN:
        for record in kind._table.all():
            kind._sample_moved(SensorInfo(record.sensor), record, substep)


@stage
def _finish_all() -> None:
    for kind in _BUILT_IN:
        for record in kind._table.all():
            kind._finish(SensorInfo(record.sensor), record)
    Clock().samples += 1


step_with_sensors = step_kernel(_SensorObserver())


class Suite:
    def __init__(self, batch: Batch, dt: float, add_recorder: Callable[..., Any]) -> None:
        self.sensors: list[Sensor] = []
        self._batch, self._dt, self._add_recorder = batch, dt, add_recorder
        self._views: dict[tuple[bool, int | None], _View] = {}
        self._memories: list[Items] = []
        self._ages: dict[Sensor, dict[bool, Any]] = {}  # rows of `Sample` by age and channel, for truth and readings
        self._custom: list[CustomSensor] = []
        self._groups: dict[types, dict[int, list[Sensor]]] = {kind: {} for kind in types}  # by type, then entity
        self._longest_history = dict.fromkeys(types, 0)

    def add(self, source: Any, entities: list[RigidEntity]) -> Sensor:
        kind = next((kind for options_type, kind in Sensor._kinds.items() if isinstance(source, options_type)), None)
        if kind is None or (isinstance(source, Custom) and not hasattr(source, "options")):
            raise ArgumentError(
                f"sensor={brief(source)}: give one of gs.sensors, such as gs.sensors.Contact(entity_idx=robot.idx). "
                "A subclass of Custom must call super().__init__(entity_idx=...)."
            )
        options = source.options if isinstance(source, Custom) else source
        entity = entities[arguments.index("entity_idx", options.entity_idx, len(entities))]
        sensor = kind(source, entity, self._batch, self._dt, self._add_recorder)
        self.sensors.append(sensor)
        self._groups[sensor.type].setdefault(entity.idx, []).append(sensor)
        self._longest_history[sensor.type] = max(self._longest_history[sensor.type], options.history_length)
        return sensor

    def pack(self, n_links: int, seed: int, env_offset: int) -> Blueprint:
        blueprint, sensors = Blueprint(), self.sensors
        blueprint.add(Clock, 1, seed_low=signed(seed), seed_high=signed(seed >> 32), env_offset=env_offset)
        self._pack_infos(blueprint, n_links)
        laws = [law for sensor in sensors for law in sensor._laws]
        lengths = [2 * self._history(s) + self._delay_room(s) for s in sensors for _ in s._laws]
        blueprint.add(
            Channel,
            len(laws),
            key=[_key(number, k) for number, sensor in enumerate(sensors) for k in range(sensor.n_channels)],
            first_sample=np.cumsum([0, *lengths])[:-1],
            **{name: [getattr(law, name) for law in laws] for name in ("floor", "ceiling", "threshold")},
            **{name: [value for sensor in sensors for value in sensor._errors[name]] for name in ERROR_TERMS},
        )
        blueprint.add(Sample, sum(lengths))
        for kind in _BUILT_IN:
            rows = [{"sensor": k, **sensor._settings()} for k, sensor in enumerate(sensors) if type(sensor) is kind]
            blueprint.add(
                kind._table, len(rows), **{name: [record[name] for record in rows] for name in (*rows, {})[0]}
            )
        return blueprint

    def start(self) -> None:
        """Call once the simulation is built."""
        simulation, first_channel, first_sample = self._batch.simulation, 0, 0
        columns = self._columns()
        for number, sensor in enumerate(self.sensors):
            history, n = self._history(sensor), sensor.n_channels
            length = 2 * history + self._delay_room(sensor)
            truths = first_sample + np.arange(n) * length + np.arange(history)[:, None]
            self._ages[sensor] = ages = {True: truths, False: truths + length - history}
            own = slice(sensor.options.history_length) if sensor.options.history_length else 0
            samples = {truth: simulation.items(Sample.value)[rows[own]] for truth, rows in ages.items()}
            sensor._placement = Placement(number, range(first_channel, first_channel + n), columns[sensor], samples)
            first_channel, first_sample = first_channel + n, first_sample + n * length
        self._memories = [simulation.table_items(kind, *_MEMORIES) for kind in (Kind.REAL, Kind.INT)]
        self._custom = [sensor for sensor in self.sensors if isinstance(sensor, CustomSensor)]

    def form(self) -> list[tuple[Any, ...]]:
        """What gives the sensors' samples in a state their meaning."""
        n_links = len(self._batch.simulation.assembly.links)
        return [
            (s.type.name, s.link.idx, s.n_channels, self._history(s), self._delay_room(s), s._indices(n_links).tolist())
            for s in self.sensors
        ]

    def stop(self) -> None:
        """Let go of the arena."""
        self._views, self._memories = {}, []
        for sensor in self.sensors:
            sensor._placement = None

    def measure_custom(self, scene: Any) -> None:
        for sensor in self._custom:
            sensor._measure(scene)
        if self._custom:
            run_custom_pipeline(self._batch.simulation.arena)

    def reset(self, request: Request) -> None:
        for items in self._memories:
            request.write(items, 0)

    def read(self, envs_idx: Any, ground_truth: bool, entity: int | None = None) -> dict[types, torch.Tensor]:
        request, key = self._batch.reading(envs_idx), (arguments.flag("ground_truth", ground_truth), entity)
        if key not in self._views:
            self._views[key] = self._view(*key)
        (kinds, wanted), copies = self._views[key], self._batch.simulation.fused_copies
        tables = copies.read(wanted) if envs_idx is None else map(request.read, wanted)
        return {kind: request.result(rows != 0 if kind is types.Contact else rows) for kind, rows in zip(kinds, tables)}

    def draw(self, canvas: Canvas) -> None:
        for sensor in self.sensors:
            if sensor.options.draw_debug:
                sensor._draw(canvas)

    def _view(self, ground_truth: bool, entity: int | None) -> _View:
        views = {}
        for kind in types:
            if chosen := self._in_order(kind) if entity is None else self._groups[kind].get(entity):
                rows = np.concatenate([self._ages[sensor][ground_truth] for sensor in chosen], axis=1)
                has_history = self._longest_history[kind] > 0
                views[kind] = self._batch.simulation.items(Sample.value)[rows if has_history else rows[0]]
        return list(views), list(views.values())

    def _in_order(self, kind: types) -> list[Sensor]:
        return [sensor for entity in sorted(self._groups[kind]) for sensor in self._groups[kind][entity]]

    def _columns(self) -> dict[Sensor, slice]:
        """Each sensor's part of its type's tensor."""
        columns: dict[Sensor, slice] = {}
        for sensors in map(self._in_order, types):
            edges = itertools.accumulate((sensor.n_channels for sensor in sensors), initial=0)
            columns.update(zip(sensors, itertools.starmap(slice, itertools.pairwise(edges))))
        return columns

    def _history(self, sensor: Sensor) -> int:
        return max(1, self._longest_history[sensor.type])

    @staticmethod
    def _delay_room(sensor: Sensor) -> int:
        """Jitter can double a delay."""
        return math.ceil(2 * sensor._in_steps(sensor._max_delay))

    def _pack_infos(self, blueprint: Blueprint, n_links: int) -> None:
        sensors = self.sensors
        options = [sensor.options for sensor in sensors]
        indices = [sensor._indices(n_links) for sensor in sensors]
        first_channel, end_channel = bounds(sensor._laws for sensor in sensors)
        first_index, end_index = bounds(indices)
        delays = np.array([sensor._in_steps(sensor.options.delay) for sensor in sensors])
        blueprint.add(Index, sum(map(len, indices)), value=[index for listed in indices for index in listed])
        blueprint.add(
            SensorInfo,
            len(sensors),
            link=[sensor.link.idx for sensor in sensors],
            key=[_key(number, "jitter") for number in range(len(sensors))],
            reduce=[Reduce[getattr(option, "reduce", "last")] for option in options],
            is_custom=[isinstance(sensor, CustomSensor) for sensor in sensors],
            first_channel=first_channel,
            end_channel=end_channel,
            first_index=first_index,
            end_index=end_index,
            history=[self._history(sensor) for sensor in sensors],
            delay_room=[self._delay_room(sensor) for sensor in sensors],
            pos_offset=[option.pos_offset for option in options],
            quat_offset=[geom.euler_to_quat(option.euler_offset) for option in options],
            delay=delays,
            rounded_delay=np.round(delays),
            jitter=[sensor._in_steps(sensor.options.jitter) for sensor in sensors],
        )


def _key(sensor: int, channel: int | str) -> int:
    return signed(zlib.crc32(f"{sensor} {channel}".encode()))
