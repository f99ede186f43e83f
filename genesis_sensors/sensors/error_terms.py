"""The error terms that go by channel: what each may be, and how the kernels keep it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..common.arrays import Array, cast, namespace
from ..jit import Column
from .tables import Channel, Response

_LONGEST_HOLD = 2**24  # steps; float32 counts no further


@dataclass(frozen=True)
class ErrorTerm:
    column: Column[Any]
    neutral: float = 0.0
    least: float = 0.0

    @property
    def is_limit(self) -> bool:
        """It is positive, and infinity or None switches it off."""
        return self.neutral == math.inf

    @property
    def shapes(self) -> bool:
        return self.column.segment.table is Response

    def stored(self, values: Array, dt: float) -> Array:
        if self.column is not Response.smoothing:
            return values
        return -namespace(values).expm1(cast(values, np.float64) * (-2 * math.pi * dt))


ADDED_TERMS = {
    "noise": ErrorTerm(Channel.noise),
    "bias": ErrorTerm(Channel.bias, least=-math.inf),
    "random_walk": ErrorTerm(Channel.random_walk),
    "resolution": ErrorTerm(Channel.resolution),
}
ERROR_TERMS = ADDED_TERMS | {
    "gain": ErrorTerm(Response.gain, neutral=1.0, least=-math.inf),
    "bandwidth": ErrorTerm(Response.smoothing, neutral=math.inf),
    "range": ErrorTerm(Response.saturation, neutral=math.inf),
}


def hold_period(sample_rates: Array, dt: float) -> Array:
    """In steps."""
    steps = 1 / (cast(sample_rates, np.float64) * dt).clip(1 / _LONGEST_HOLD, 1)
    return namespace(steps).round(steps, decimals=5)
