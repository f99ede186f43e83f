"""All of a scene's sensors: their place in the arena, after the step, and in `read_sensors`."""

import itertools
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import torch

from ..common import arguments
from ..common.arrays import Array
from ..common.validation import brief
from ..entity import RigidEntity
from ..errors import ArgumentError
from ..host.batch import Batch
from ..host.packing import bounds, columns_of
from ..host.packing.shapes import Sight
from ..host.request import Request, Store
from ..host.transfer import Items
from ..jit.arena import Blueprint
from ..jit.taichi_ir import Kind
from ..model.assembly import Assembly, PlacedGeom
from .array_sensor import ArraySensor
from .camera import CameraSensor, Shot
from .camera_options import RasterizerCameraOptions
from .canvas import Canvas
from .custom import Custom
from .error_terms import ERROR_TERMS, hold_period
from .group import SensorGroup
from .noise import signed
from .observer import MEMORIES, TABLES
from .pipeline import add_cross_talk, run_late_pipeline
from .ray_tables import visible_visuals
from .raycaster import RaycasterSensor
from .sensor import Placement, Sensor, types
from .tables import Channel, Clock, Hold, Index, Reduce, Response, Sample, SensorInfo, Turn
from .touch.imprints import Imprint, Pad

_FLAGS = types.Contact, types.ContactProbe
_View = tuple[list[types], list[Items], dict[types, list[Any]]]  # what one form of `read_sensors` gives


class Suite:
    def __init__(
        self, batch: Batch, dt: float, add_recorder: Callable[..., Any], shoot: Callable[[Shot], torch.Tensor]
    ) -> None:
        self.sensors: list[Sensor] = []
        self._cameras: list[CameraSensor] = []  # apart, as they have no samples
        self._batch, self._dt, self._add_recorder, self._shoot = batch, dt, add_recorder, shoot
        self._views: dict[tuple[bool, int | None], _View] = {}
        self._memories: list[Items] = []
        self._ages: dict[Sensor, dict[bool, Any]] = {}  # rows of `Sample` by age and channel, for truth and readings
        self._turns: dict[Turn, list[Any]] = {turn: [] for turn in Turn}
        self._groups: dict[types, dict[int, list[Sensor]]] = {kind: {} for kind in types}  # by type, then entity
        self._sensor_groups: dict[tuple[Sensor, ...], SensorGroup] = {}
        self._longest_history = dict.fromkeys(types, 0)

    def add(self, source: Any, entities: list[RigidEntity]) -> Sensor:
        kind = next((Sensor._kinds[base] for base in type(source).__mro__ if base in Sensor._kinds), None)
        if kind is None or (isinstance(source, Custom) and not hasattr(source, "options")):
            raise ArgumentError(
                f"sensor={brief(source)}: give one of gs.sensors, such as gs.sensors.Contact(entity_idx=robot.idx). "
                "A subclass of Custom must call super().__init__(entity_idx=...)."
            )
        options = source.options if isinstance(source, Custom) else source
        entity = _carrier(options, entities)
        sensor = kind(source, entity, self._batch, self._dt, self._add_recorder)
        self.sensors.append(sensor)
        self._groups[sensor.type].setdefault(-1 if entity is None else entity.idx, []).append(sensor)
        self._longest_history[sensor.type] = max(self._longest_history[sensor.type], options.history_length)
        return sensor

    def add_camera(self, options: RasterizerCameraOptions, entities: list[RigidEntity]) -> CameraSensor:
        camera = CameraSensor(options, _carrier(options, entities), self._batch, self._shoot, self._add_recorder)
        self._cameras.append(camera)
        return camera

    def group(self, sensors: Any) -> SensorGroup:
        if isinstance(sensors, Sequence) and any(isinstance(sensor, CameraSensor) for sensor in sensors):
            raise ArgumentError("Cameras cannot be grouped; read each one, and stack the pictures.")
        group = SensorGroup(sensors, self._batch)
        return self._sensor_groups.setdefault(group.sensors, group)

    def sight(self, assembly: Assembly, entities: Sequence[RigidEntity]) -> Sight:
        has_rays = any(isinstance(sensor, RaycasterSensor) for sensor in self.sensors)
        visuals = visible_visuals(assembly, entities) if has_rays else []
        return Sight(any(sensor._sees_surfaces for sensor in self.sensors), visuals)

    def pack(self, assembly: Assembly, sight: Sight, seed: int, env_offset: int) -> Blueprint:
        blueprint, sensors = Blueprint(), self.sensors
        self.seed = seed
        blueprint.add(Clock, 1, seed_low=signed(seed), seed_high=signed(seed >> 32), env_offset=env_offset)
        self._pack_infos(blueprint, len(assembly.links), assembly.geoms, list(sight.visuals))
        self._pack_channels(blueprint)
        for table in TABLES:
            rows = [{"sensor": k, **sensor._settings()} for k, sensor in enumerate(sensors) if sensor._table is table]
            blueprint.add(table, len(rows), **columns_of(rows))
        blueprint.add(Imprint, blueprint.counts[Pad] * len(assembly.body_roots))
        return blueprint

    def start(self) -> None:
        """Call once the simulation is built."""
        simulation, first_channel, first_sample = self._batch.simulation, 0, 0
        columns, records = self._columns(), Counter[Any]()
        for number, sensor in enumerate(self.sensors):
            history, n = self._history(sensor), _n_in_arena(sensor)
            length = 2 * history + sensor._delay_room
            truths = first_sample + np.arange(n) * length + np.arange(history)[:, None]
            self._ages[sensor] = ages = {True: truths, False: truths + length - history}
            own = slice(sensor.options.history_length) if sensor.options.history_length else 0
            samples = {truth: simulation.items(Sample.value)[rows[own]] for truth, rows in ages.items()}
            place = records[sensor._table], history, range(first_channel, first_channel + n), columns[sensor]
            sensor._start(Placement(number, *place, samples, self._schedule))
            records[sensor._table] += 1
            first_channel, first_sample = first_channel + n, first_sample + n * length
        self._memories = [simulation.table_items(kind, *MEMORIES) for kind in (Kind.REAL, Kind.INT)]
        self._schedule()

    def form(self) -> list[tuple[Any, ...]]:
        """What gives the sensors' samples in a state their meaning."""
        assembly = self._batch.simulation.assembly
        return [
            (s.type.name, s.link and s.link.idx, s.n_channels, self._history(s), s._delay_room, indices.tolist())
            for s, indices in ((s, s._indices(len(assembly.links), assembly.geoms)) for s in self.sensors)
        ]

    def stop(self) -> None:
        """Let go of the arena."""
        self._views, self._memories = {}, []
        for sensor in self.sensors:
            sensor._stop()
        for group in self._sensor_groups.values():
            group._stop()

    def after_step(self, scene: Any) -> None:
        """Custom sensors come last, so that they can read this step's samples of the others."""
        for sensor in self._turns[Turn.ARRAY]:
            sensor._measure()
        self._run_late(Turn.SHAPED)
        for sensor in self._turns[Turn.CUSTOM]:
            sensor._measure(scene)
        self._run_late(Turn.CUSTOM)

    def set_seed(self, seed: int) -> None:
        simulation = self._batch.simulation
        self.seed = seed
        simulation.arena.fill(Clock.seed_low, signed(seed))
        simulation.arena.fill(Clock.seed_high, signed(seed >> 32))
        simulation.items(Clock.samples).write(0)

    def reset(self, request: Request) -> None:
        for items in (*self._memories, *(sensor._memory for sensor in self._turns[Turn.ARRAY])):
            request.write(items, 0)
        for sensor in self._turns[Turn.CUSTOM]:
            sensor._reset(request)

    def snapshot(self) -> tuple[Array, ...]:
        """What they keep beside the arena."""
        return tuple(sensor._memory.read() for sensor in self._turns[Turn.ARRAY])

    def restore(self, request: Request, snapshot: tuple[Array, ...]) -> None:
        for sensor, rows in zip(self._turns[Turn.ARRAY], snapshot):
            request.write(sensor._memory, request.chosen(request.put(rows)))

    def stores(self) -> dict[str, Store]:
        """What they keep beside the arena, by the names that it has in a checkpoint."""
        named = ((k, *item) for k, sensor in enumerate(self.sensors) for item in sensor._stores().items())
        return {f"sensor{k}.{name}": store for k, name, store in named}

    def shaped_sensors(self) -> list[int]:
        return [k for k, sensor in enumerate(self.sensors) if sensor._is_shaped]

    def prepare_to_load(self, seed: int, shaped: Collection[int], mixed: Collection[int]) -> None:
        """Make room for a checkpoint, in which these sensors are shaped, and those have cross-talk."""
        self.set_seed(seed)
        for k, sensor in enumerate(self.sensors):
            if k in mixed or sensor._cross_talk is not None:
                sensor.set_cross_talk(None)
            if k in shaped:
                sensor._become_shaped()

    def read(self, envs_idx: Any, ground_truth: bool, entity: int | None = None) -> dict[types, torch.Tensor]:
        request, key = self._batch.reading(envs_idx), (arguments.flag("ground_truth", ground_truth), entity)
        if key not in self._views:
            self._views[key] = self._view(*key)
        (kinds, wanted, arrays), copies = self._views[key], self._batch.simulation.fused_copies
        tables = dict(zip(kinds, copies.read(wanted) if envs_idx is None else map(request.read, wanted)))
        for kind, sensors in arrays.items():
            parts = [sensor._columns(request, key[0], self._history(sensor)) for sensor in sensors]
            rows = request.xp.concatenate(parts, -1) if len(parts) > 1 else parts[0]
            tables[kind] = rows if self._longest_history[kind] else rows[:, 0]
        return {kind: request.result(rows != 0 if kind in _FLAGS else rows) for kind, rows in tables.items()}

    @property
    def groups(self) -> list[SensorGroup]:
        return list(self._sensor_groups.values())

    def draw(self, canvas: Canvas) -> None:
        drawn: list[Sensor | CameraSensor] = [*self.sensors, *self._cameras]
        for sensor in drawn:
            if sensor.options.draw_debug:
                sensor._draw(canvas)

    def _schedule(self) -> None:
        self._turns = {turn: [sensor for sensor in self.sensors if sensor._turn is turn] for turn in Turn}
        self._batch.simulation.arena.fill(SensorInfo.turn, [sensor._turn for sensor in self.sensors])

    def _run_late(self, turn: Turn) -> None:
        if sensors := self._turns[turn]:
            arena = self._batch.simulation.arena
            for sensor in sensors:
                if (matrices := sensor._cross_talk) is not None:
                    add_cross_talk(arena, matrices.array, matrices.stride, sensor._placed.index)
            run_late_pipeline(arena, int(turn))
            arena.n_writes += 1  # so the readings that the step copied out are not the last word

    def _view(self, ground_truth: bool, entity: int | None) -> _View:
        views, arrays = {}, {}
        for kind in types:
            chosen = self._in_order(kind) if entity is None else self._groups[kind].get(entity)
            if chosen and isinstance(chosen[0], ArraySensor):
                arrays[kind] = chosen
            elif chosen:
                rows = np.concatenate([self._ages[sensor][ground_truth] for sensor in chosen], axis=1)
                has_history = self._longest_history[kind] > 0
                views[kind] = self._batch.simulation.items(Sample.value)[rows if has_history else rows[0]]
        return list(views), list(views.values()), arrays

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

    def _pack_channels(self, blueprint: Blueprint) -> None:
        numbered = [(number, sensor) for number, sensor in enumerate(self.sensors) if _n_in_arena(sensor)]
        laws = [law for _, sensor in numbered for law in sensor._laws]
        lengths = [2 * self._history(sensor) + sensor._delay_room for _, sensor in numbered for _ in sensor._laws]
        blueprint.add(
            Channel,
            len(laws),
            key=[_key(number, k) for number, sensor in numbered for k in range(sensor.n_channels)],
            first_sample=np.cumsum([0, *lengths])[:-1],
            **{name: [getattr(law, name) for law in laws] for name in ("floor", "ceiling", "threshold")},
        )
        blueprint.add(Response, len(laws))
        blueprint.add(Sample, sum(lengths))
        for name, term in ERROR_TERMS.items():
            values = np.array([value for _, sensor in numbered for value in sensor._errors[name]])
            blueprint.contents[term.column] = term.stored(values, self._dt)

    def _pack_infos(
        self, blueprint: Blueprint, n_links: int, geoms: list[PlacedGeom], visuals: list[PlacedGeom]
    ) -> None:
        sensors = self.sensors
        options = [sensor.options for sensor in sensors]
        indices = [
            sensor._indices(n_links, geoms + visuals if isinstance(sensor, RaycasterSensor) else geoms)
            for sensor in sensors
        ]
        first_channel, end_channel = bounds(range(_n_in_arena(sensor)) for sensor in sensors)
        first_index, end_index = bounds(indices)
        delays = np.array([sensor._in_steps(sensor.options.delay) for sensor in sensors])
        rates = np.array([option.sample_rate or 1 / self._dt for option in options])
        blueprint.add(Hold, len(sensors), period=hold_period(rates, self._dt))
        blueprint.add(Index, sum(map(len, indices)), value=[index for listed in indices for index in listed])
        blueprint.add(
            SensorInfo,
            len(sensors),
            link=[sensor.link.idx if sensor.link else n_links for sensor in sensors],
            key=[_key(number, "jitter") for number in range(len(sensors))],
            reduce=[Reduce[getattr(option, "reduce", "last")] for option in options],
            turn=[sensor._turn for sensor in sensors],
            first_channel=first_channel,
            end_channel=end_channel,
            first_index=first_index,
            end_index=end_index,
            history=[self._history(sensor) for sensor in sensors],
            delay_room=[sensor._delay_room for sensor in sensors],
            pos_offset=[sensor._mounting.pose.pos for sensor in sensors],
            quat_offset=[sensor._mounting.pose.quat for sensor in sensors],
            delay=delays,
            rounded_delay=np.round(delays),
            jitter=[sensor._in_steps(sensor.options.jitter) for sensor in sensors],
        )


def _carrier(options: Any, entities: list[RigidEntity]) -> RigidEntity | None:
    if options.entity_idx in (None, -1):
        return None
    return entities[arguments.index("entity_idx", options.entity_idx, len(entities))]


def _n_in_arena(sensor: Sensor) -> int:
    return 0 if isinstance(sensor, ArraySensor) else sensor.n_channels


def _key(sensor: int, channel: int | str) -> int:
    return signed(zlib.crc32(f"{sensor} {channel}".encode()))
