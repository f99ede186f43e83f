"""Sensors of one type, read as one."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..common.arrays import Array
from ..common.validation import brief
from ..errors import ArgumentError
from ..host.batch import Batch
from ..host.request import Request
from ..host.transfer import Items
from .array_sensor import ArraySensor
from .sensor import Sensor


class SensorGroup:
    """What `scene.group_sensors` returns. Its readings are those of its sensors' type, with an axis for the sensors, in
    the order given, after `[B,] [H,]`."""

    def __init__(self, sensors: Any, batch: Batch) -> None:
        self._sensors, self._batch = _checked(sensors, batch), batch
        self._axis = 1 if self._sensors[0].options.history_length else 0  # of one environment's samples
        self._samples: dict[bool, Items] = {}

    @property
    def sensors(self) -> tuple[Sensor, ...]:
        return self._sensors

    def read(self, envs_idx: Any = None) -> Any:
        """As its sensors' `read`, with an axis for the sensors after `[B,] [H,]`."""
        return self._read(envs_idx, ground_truth=False)

    def read_ground_truth(self, envs_idx: Any = None) -> Any:
        """As `read`, with no error and no delay."""
        return self._read(envs_idx, ground_truth=True)

    def __len__(self) -> int:
        return len(self._sensors)

    def _read(self, envs_idx: Any, ground_truth: bool) -> Any:
        request = self._batch.reading(envs_idx)
        return self._sensors[0]._present(request.result(self._stacked(request, ground_truth)))

    def _stacked(self, request: Request, ground_truth: bool) -> Array:
        if isinstance(self._sensors[0], ArraySensor):
            return request.xp.stack(
                [sensor._readings(request, ground_truth) for sensor in self._sensors], self._axis + 1
            )
        if ground_truth not in self._samples:
            samples = [sensor._placed.samples[ground_truth] for sensor in self._sensors]
            self._samples[ground_truth] = Items.stacked(samples, self._axis)
        return request.read(self._samples[ground_truth])

    def _stop(self) -> None:
        """Let go of the arena."""
        self._samples = {}


def _checked(given: Any, batch: Batch) -> tuple[Sensor, ...]:
    sensors = tuple(given) if isinstance(given, Iterable) and getattr(given, "shape", None) != () else ()
    if not sensors or not all(isinstance(sensor, Sensor) and sensor._batch is batch for sensor in sensors):
        raise ArgumentError(f"sensors={brief(given)}: give a list of what this scene's add_sensor has returned.")
    for subject, values in _traits(sensors).items():
        if len(distinct := dict.fromkeys(values)) > 1:
            raise ArgumentError(f"The sensors of a group must have one {subject}, but have {brief(list(distinct))}.")
    return sensors


def _traits(sensors: Sequence[Sensor]) -> dict[str, list[Any]]:
    return {
        "type": [sensor.type.name for sensor in sensors],
        "number of channels": [sensor.n_channels for sensor in sensors],
        "shape": [getattr(sensor, "_shape", None) for sensor in sensors],
        "history_length": [sensor.options.history_length for sensor in sensors],
    }
