"""What recorded numbers are: their names and units, whose they are, and whether they have an axis for environments."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from ..entity import RigidEntity, RigidLink
from ..model.records import JointType
from ..sensors import Sensor
from ..sensors.sensor import Label, axis_labels
from .traces import MOST_LINES, UNNAMED


class Legend(NamedTuple):
    """Of one entry of a sample. There is a name and a unit for each of one environment's numbers, or none at all."""

    names: Sequence[str] = ()
    units: Sequence[str] = ()
    source: str = ""  # such as "go2/FL_foot: ContactForce"
    is_by_env: bool = False

    @property
    def unit(self) -> str:
        return ", ".join(filter(None, dict.fromkeys(self.units)))


def guess_legend(shape: Sequence[int], n_envs: int) -> Legend:
    """For an array that a script worked out. A short row of one number for each environment may as well be one
    environment's vector, so it is shown whole."""
    could_be_a_vector = len(shape) == 1 and math.prod(shape) <= MOST_LINES
    return Legend(is_by_env=bool(n_envs) and tuple(shape[:1]) == (n_envs,) and not could_be_a_vector)


def titled(name: str, unit: str) -> str:
    return f"{name} ({unit})" if name and unit else name or unit


def name_of(owner: Sensor | RigidEntity | RigidLink) -> str:
    """Such as "go2/FL_foot"; or the entity alone, for its only link or for all its joints."""
    if isinstance(owner, Sensor):
        is_of_joints = owner.type.name == "JointTorque"
        return "world" if owner.link is None else name_of(owner.entity if is_of_joints else owner.link)
    if isinstance(owner, RigidLink):
        return owner.entity.name + (f"/{owner.name}" if owner.entity.n_links > 1 else "")
    return owner.name


def kind_of(sensors: Sequence[Sensor]) -> str:
    """Of sensors of one type. A force is in its link's frame unless this says otherwise."""
    is_in_world = all(getattr(sensor.options, "frame", None) == "world" for sensor in sensors)
    return sensors[0].type.name + " in the world frame" * is_in_world


def told_apart(names: Sequence[str]) -> list[str]:
    """Names that occur several times are numbered."""
    counts = {name: itertools.count(1) for name in names if names.count(name) > 1}
    return [f"{name} #{next(counts[name])}" if name in counts else name for name in names]


def channel_labels(sensor: Sensor) -> list[Label]:
    units = (units,) * sensor.n_channels if isinstance(units := sensor.units, str) else units
    return list(zip(sensor.channel_names, units))


def reading_labels(sensors: Sequence[Sensor], field: str, channels: slice) -> list[Label]:
    """Of one field of what a sensor or a group reads: by age, then by sensor, then by channel."""
    places = told_apart([name_of(sensor) for sensor in sensors]) if len(sensors) > 1 else [""]
    labels = [channel_labels(sensor)[channels] for sensor in sensors]
    ages = [f"[t-{age}]" if age else "" for age in range(max(sensors[0].options.history_length, 1))]
    prefix = "" if field == UNNAMED else f"{field}_"
    return [
        (" ".join(filter(None, (place, name.removeprefix(prefix), age))), unit)
        for age, (own, place) in itertools.product(ages, zip(labels, places))
        for name, unit in own
    ]


def dof_labels(entity: RigidEntity, linear_unit: str, angular_unit: str) -> list[Label]:
    def of_joint(name: str, kind: JointType) -> list[Label]:
        turns = axis_labels(f"{name}_about", angular_unit)
        return {
            JointType.REVOLUTE: [(name, angular_unit)],
            JointType.PRISMATIC: [(name, linear_unit)],
            JointType.SPHERICAL: turns,
            JointType.FREE: axis_labels(f"{name}_along", linear_unit) + turns,
        }[kind]

    return [label for joint in entity.joints for label in of_joint(joint.name, joint.type)]
