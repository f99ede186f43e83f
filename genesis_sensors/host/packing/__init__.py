"""From an assembly to the contents of the engine's tables."""

from collections.abc import Iterable, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray


def bounds(lists: Iterable[Sized], start: int = 0) -> tuple[NDArray[Any], NDArray[Any]]:
    """Where each list begins and ends when they are laid end to end."""
    edges = start + np.cumsum([0, *map(len, lists)])
    return edges[:-1], edges[1:]
