"""From an assembly to the contents of the engine's tables."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...model.records import Spring


def bounds(lists: Iterable[Sized], start: int = 0) -> tuple[NDArray[Any], NDArray[Any]]:
    """Where each list begins and ends when they are laid end to end."""
    edges = start + np.cumsum([0, *map(len, lists)])
    return edges[:-1], edges[1:]


def give(spring: Spring | None, h: float) -> tuple[float, float]:
    """As the engine's `Give`: the spring and its damper, taken implicitly."""
    if spring is None:
        return 0.0, 0.0
    resistance = spring.damping + h * spring.stiffness
    return 1 / (h * resistance), h * spring.stiffness / resistance


def columns_of(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """What a row leaves out is zero."""
    return {name: [row.get(name, 0) for row in rows] for name in {name for row in rows for name in row}}
