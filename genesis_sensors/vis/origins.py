"""Finds out what a recorder's function returns, by listening to the sensors and getters that one call of it reads.

A tensor that shares its memory with one of their results, whole or sliced, is known. Any other value is guessed at,
and so is all that a function returns if it looks at any number: it may be choosing by it, as `max` does.
"""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from ..common import arguments
from ..entity import RigidEntity
from ..sensors import Sensor, SensorGroup
from ..sensors.sensor import Label
from .drawn_scene import DrawnScene
from .legends import Legend, dof_labels, guess_legend, kind_of, name_of, reading_labels
from .traces import UNNAMED, Sample, as_sample, entries_of

# Each getter's quantity, and its components and unit; or, for dofs, its units along and about an axis.
_OF_BODIES = {
    "get_pos": ("position", "xyz", "m"),
    "get_quat": ("orientation", "wxyz", ""),
    "get_vel": ("velocity", "xyz", "m/s"),
    "get_ang": ("angular velocity", "xyz", "rad/s"),
}
_OF_DOFS = {
    "get_dofs_position": ("joint position", "m", "rad"),
    "get_dofs_velocity": ("joint velocity", "m/s", "rad/s"),
    "get_dofs_force": ("joint force", "N", "N m"),
    "get_dofs_control_force": ("control force", "N", "N m"),
}
_READS = ("read", "read_ground_truth")
_LOOKS = ("__bool__", "__int__", "__float__", "__index__", "__array__", "item", "tolist", "numpy")


@dataclass(frozen=True)
class _Origin:
    """A tensor that the scene gave: a row of `labels` for each of `envs`."""

    tensor: Tensor
    envs: NDArray[Any]
    labels: list[Label]
    source: str


class _Watch(TorchFunctionMode):
    """Notes whether the script looks at a tensor's numbers, or indexes by them."""

    def __init__(self) -> None:
        super().__init__()
        self.has_looked = False

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_indexed = function.__name__ == "__getitem__" and any(isinstance(x, Tensor) for x in tree_leaves(args[1]))
        self.has_looked |= is_indexed or function.__name__ in _LOOKS
        return function(*args, **(kwargs or {}))


def labelled_sample(data_func: Callable[[], Any], drawn: DrawnScene) -> tuple[Sample, dict[str, Legend]]:
    origins: list[_Origin] = []
    with _Watch() as watch, _listening(drawn, origins, watch):
        owner, name = getattr(data_func, "__self__", None), getattr(data_func, "__name__", "")
        data = getattr(owner, "__dict__", {}).get(name, data_func)()  # a method that was bound before we listened
    sample, n_envs = as_sample(data), drawn.scene.n_envs
    legends = {}
    for name, value in entries_of(data).items():
        known = (_legend(value, origin, n_envs) for origin in reversed(origins) if not watch.has_looked)
        legends[name] = next(filter(None, known), guess_legend(sample[name].shape, n_envs))
    return sample, legends


@contextlib.contextmanager
def _listening(drawn: DrawnScene, origins: list[_Origin], watch: _Watch) -> Iterator[None]:
    """Shadow each read and getter with an instance attribute during the block, so that later calls cost nothing."""

    def listen(owner: Any, name: str, method: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
        had_looked = watch.has_looked
        result, given = method(*args, **options), inspect.signature(method).bind(*args, **options).arguments
        envs = _chosen("envs_idx", given, len(drawn.offsets))
        describe = _of_reading if name in _READS else _of_getter
        origins.extend(describe(owner, name, given, result, envs) if len(envs) else ())
        watch.has_looked = had_looked  # our own looks do not count
        return result

    entities = drawn.scene.entities
    calls: list[tuple[Any, str]] = [
        *((reader, name) for reader in (*drawn.suite.sensors, *drawn.suite.groups) for name in _READS),
        *((body, name) for entity in entities for body in (entity, *entity.links) for name in _OF_BODIES),
        *((entity, name) for entity in entities for name in _OF_DOFS),
    ]
    with contextlib.ExitStack() as undo:
        for owner, name in calls:
            if name not in vars(owner):
                setattr(owner, name, functools.partial(listen, owner, name, getattr(owner, name)))
                undo.callback(delattr, owner, name)
        yield


def _chosen(name: str, given: dict[str, Any], count: int) -> NDArray[Any]:
    return np.arange(count) if given.get(name) is None else arguments.indices(name, given[name], count)


def _of_reading(
    reader: Sensor | SensorGroup, call: str, given: dict[str, Any], reading: Any, envs: NDArray[Any]
) -> Iterator[_Origin]:
    sensors = reader.sensors if isinstance(reader, SensorGroup) else (reader,)
    n_samples, first = len(envs) * max(sensors[0].options.history_length, 1) * len(sensors), 0
    place = name_of(sensors[0]) if len(sensors) == 1 else ""
    for field, tensor in entries_of(reading).items():
        channels = slice(first, first := first + tensor.numel() // n_samples)
        quantity = (kind_of(sensors), "" if field == UNNAMED else field, "" if call == "read" else "ground truth")
        source = ": ".join(filter(None, (place, " ".join(filter(None, quantity)))))
        yield _Origin(tensor, envs, reading_labels(sensors, field, channels), source)


def _of_getter(owner: Any, call: str, given: dict[str, Any], tensor: Tensor, envs: NDArray[Any]) -> Iterator[_Origin]:
    if isinstance(owner, RigidEntity) and call in _OF_DOFS:
        quantity, linear_unit, angular_unit = _OF_DOFS[call]
        of_all = dof_labels(owner, linear_unit, angular_unit)
        labels = [of_all[dof] for dof in _chosen("dofs_idx_local", given, owner.n_dofs)]
    else:
        quantity, components, unit = _OF_BODIES[call]
        labels = [(component, unit) for component in components]
    yield _Origin(tensor, envs, labels, f"{name_of(owner)}: {quantity}")


def _legend(value: Any, origin: _Origin, n_envs: int) -> Legend | None:
    if (places := _places_in(value, origin.tensor)) is None:
        return None
    rows, channels = np.divmod(places, len(origin.labels))
    envs = origin.envs[rows]
    is_by_env = bool(n_envs) and envs.shape[:1] == (n_envs,) and bool((np.arange(n_envs) == envs.T).all())
    labels, source = [origin.labels[k] for k in np.ravel(channels[0] if is_by_env else channels)], origin.source
    if not is_by_env and n_envs > 1:
        if np.ptp(envs):
            labels = [(f"environment {env} {name}", unit) for env, (name, unit) in zip(envs.ravel(), labels)]
        else:
            source += f", environment {envs.ravel()[0]}"
    return Legend([name for name, _ in labels], [unit for _, unit in labels], source, is_by_env)


def _places_in(value: Any, tensor: Tensor) -> NDArray[Any] | None:
    """Where each number of `value` lies in the flattened tensor; None unless it is a view of that."""
    if not isinstance(value, Tensor) or not value.numel() or not tensor.numel():
        return None
    if value.itemsize != tensor.itemsize or tensor._version:  # then it was written to, and is something else
        return None
    (start, strides), (tensor_start, tensor_strides) = _memory(value), _memory(tensor)
    if not 0 <= start - tensor_start <= np.dot(tensor_strides, np.array(tensor.shape) - 1):
        return None
    indices = np.indices(value.shape, sparse=True)
    offsets = np.array(start - tensor_start + sum(index * stride for index, stride in zip(indices, strides)))
    places = np.zeros_like(offsets)
    for axis in np.argsort(tensor_strides)[::-1]:
        if tensor.shape[axis] > 1:
            index, offsets = np.divmod(offsets, tensor_strides[axis])
            if (index >= tensor.shape[axis]).any():
                return None
            places = places + index * np.prod(tensor.shape[axis + 1 :], dtype=int)
    return None if offsets.any() else places


def _memory(tensor: Tensor) -> tuple[int, list[int]]:
    """Its address and strides, in bytes."""
    return tensor.data_ptr(), [stride * tensor.itemsize for stride in tensor.stride()]
