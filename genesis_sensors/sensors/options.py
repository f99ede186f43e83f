"""The options that sensors share."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, Strict, StrictBool, model_validator

from ..common.passed_over import Switch
from ..common.validation import MAX_COUNT, Count, Integer, NonNegative, Number, Options, Positive, Vector3


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def finite_array(value: Any) -> NDArray[np.float64] | None:
    """None unless `value` is an array of finite numbers."""
    try:
        array = np.array(value)
    except ValueError:
        return None
    return array.astype(float) if array.dtype.kind in "iuf" and (abs(array) < 1e30).all() else None


def _square_matrix(value: Any) -> NDArray[np.float64]:
    matrix = finite_array(value)
    if matrix is None or matrix.ndim != 2 or len(matrix) != matrix.shape[1]:
        raise ValueError("give a square matrix of finite numbers, with a row and a column for each channel")
    return matrix


Ceiling = Annotated[float, Strict(), Field(gt=0)]  # it may be infinite
Offsets = Annotated[tuple[Number, ...], BeforeValidator(_listed)]
Spreads = Annotated[tuple[NonNegative, ...], BeforeValidator(_listed)]
Limits = Annotated[tuple[Ceiling, ...], BeforeValidator(_listed)]
Integers = Annotated[tuple[Integer, ...], BeforeValidator(_listed)]

by_axis = BeforeValidator(lambda value: value if isinstance(value, list) else [value] * 3)
AxisOffsets = Annotated[Vector3, by_axis]
AxisSpreads = Annotated[tuple[NonNegative, NonNegative, NonNegative], by_axis]


class SensorOptions(Options):
    """The true value is multiplied by `cross_talk` and `gain`, low-passed at `bandwidth`, given `bias`, `random_walk`
    and `noise`, rounded to `resolution`, saturated at `range`, and clamped or compared with a threshold. It is then
    held at `sample_rate`, delayed, and kept in the history.

    Each error term is one number, or one for each channel. Those that are not factors or rates have the unit of the
    quantity measured. Colours are RGB or RGBA, from 0 to 1.

    Attributes:
        entity_idx, link_idx_local: What it is attached to.
        pos_offset, euler_offset: Its frame in the link's: m, and degrees about the fixed x, y and z axes.
        site: In place of the link and the offsets, the name of one of the entity's MJCF sites.
        cross_talk: A matrix (channels, channels) that the truth is multiplied by, from the left.
        gain: A factor on the result.
        bandwidth: Hz, of a first-order low-pass that starts from zero.
        noise: The standard deviation of white noise.
        bias: A constant error.
        random_walk: The standard deviation of the change in its drift, each step.
        resolution: Readings are multiples of this, unless it is 0.
        range: Readings saturate at plus or minus this.
        sample_rate: Hz, at most 1 / dt. A reading is held until the next is due.
        delay: s, rounded to whole steps.
        jitter: A uniform draw from 0 to this (s, at most `delay`) is added to the delay before the rounding.
        max_delay: The longest delay (s) that `set_delay` may be given. It is at least `delay`.
        history_length: If not 0, readings get an axis of this many steps, newest first.
        draw_debug: Show it in the viewer and in debug cameras.

    `delay`, `max_delay` and `history_length` each cover at most 1,000,000 steps.
    """

    # Older scripts ask for it. It only matters to a delay that is no whole number of steps, which warns.
    _passed_over = {"interpolate": Switch}
    _may_be_in_world: ClassVar[bool] = False

    entity_idx: Count
    link_idx_local: Integer = 0
    pos_offset: Vector3 = (0.0, 0.0, 0.0)
    euler_offset: Vector3 = (0.0, 0.0, 0.0)
    noise: Spreads = (0.0,)
    bias: Offsets = (0.0,)
    random_walk: Spreads = (0.0,)
    resolution: Spreads = (0.0,)
    delay: NonNegative = 0.0
    jitter: NonNegative = 0.0
    max_delay: NonNegative | None = None
    history_length: Annotated[Count, Field(le=MAX_COUNT)] = 0
    draw_debug: StrictBool = False
    site: str | None = None
    gain: Offsets = (1.0,)
    cross_talk: Annotated[np.ndarray, BeforeValidator(_square_matrix)] | None = None
    bandwidth: Limits | None = None
    range: Limits | None = None
    sample_rate: Positive | None = None

    @model_validator(mode="after")
    def _has_one_place(self) -> "SensorOptions":
        if self.site is not None:
            self._refuse("the site says where it is", "link_idx_local", "pos_offset", "euler_offset")
        return self

    @model_validator(mode="after")
    def _check_delays(self) -> "SensorOptions":
        if self.jitter > self.delay:
            raise ValueError(f"jitter={self.jitter} must not exceed delay={self.delay}")
        if self.max_delay is not None and self.max_delay < self.delay:
            raise ValueError(f"max_delay={self.max_delay} must be at least delay={self.delay}")
        return self


class SubstepOptions(SensorOptions):
    """A sensor that measures in every substep, and reduces those values to one sample for the step.

    Attributes:
        reduce: "mean" averages the substeps, so a force is the impulse over dt and no impact is lost. "last" takes the
            last substep, and "peak" the one of largest magnitude.
    """

    reduce: Literal["mean", "last", "peak"] = "mean"


class TouchOptions(SubstepOptions):
    """A sensor of contacts.

    Attributes:
        filter_link_idx: Scene-wide indices of links whose contacts it ignores.
    """

    filter_link_idx: Integers = ()
