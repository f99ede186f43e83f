"""What the lines of a sensor's charts are called, and their units."""

import itertools
from typing import Any, NamedTuple

from ..sensors import Sensor, SensorGroup
from .traces import UNNAMED, Sample


class Legend(NamedTuple):
    """Of one entry of a sample: a name and a unit for each of one environment's numbers."""

    names: list[str]
    units: list[str]

    @property
    def unit(self) -> str:
        return ", ".join(filter(None, dict.fromkeys(self.units)))

    def head(self, count: int) -> "Legend":
        return Legend(self.names[:count], self.units[:count])


def titled(name: str, unit: str) -> str:
    return f"{name} ({unit})" if name and unit else name or unit


def legends_of(source: Any, sample: Sample, n_envs: int) -> dict[str, Legend]:
    """If `source`, which gave the sample, is the `read` or `read_ground_truth` of a sensor or a group."""
    owner = getattr(source, "__self__", None)
    if not isinstance(owner, Sensor | SensorGroup) or source not in (owner.read, owner.read_ground_truth):
        return {}
    sensors = owner.sensors if isinstance(owner, SensorGroup) else (owner,)
    places = [place_of(sensor) if len(sensors) > 1 else "" for sensor in sensors]
    if len(set(places)) < len(places):
        places = [f"{place} {k}" for k, place in enumerate(places)]
    ages = range(max(sensors[0].options.history_length, 1))
    labels = [list(zip(sensor.channel_names, _units(sensor))) for sensor in sensors]
    legends, first = {}, 0
    for entry, values in sample.items():
        channels = slice(first, first := first + values.size // (max(n_envs, 1) * len(ages) * len(sensors)))
        lines = [
            (_line_name(entry, name, place, age), unit)
            for age, (own, place) in itertools.product(ages, zip(labels, places))
            for name, unit in own[channels]
        ]
        legends[entry] = Legend(*map(list, zip(*lines)))
    return legends


def place_of(sensor: Sensor) -> str:
    return (
        "world" if sensor.link is None else (sensor.entity if sensor.type.name == "JointTorque" else sensor.link).name
    )


def _units(sensor: Sensor) -> tuple[str, ...]:
    return (units,) * sensor.n_channels if isinstance(units := sensor.units, str) else units


def _line_name(entry: str, channel: str, place: str, age: int) -> str:
    name = channel if entry == UNNAMED else channel.removeprefix(f"{entry}_")
    return " ".join(filter(None, (place, name, f"[t-{age}]" if age else "")))
