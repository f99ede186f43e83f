"""The base class for a user's own sensor."""

import inspect
from typing import Any

from pydantic import model_validator

from ..common.validation import MAX_COUNT, brief
from ..errors import ArgumentError
from ..host.request import Request
from .canvas import Canvas
from .options import SensorOptions
from .sensor import ChannelLaw, Label, Sensor, types
from .tables import Channel, Turn


class CustomOptions(SensorOptions):
    @model_validator(mode="after")
    def _measures_for_itself(self) -> "CustomOptions":
        self._refuse("measure() alone says what it reads", "pos_offset", "euler_offset", "site")
        return self


class Custom:
    """Subclass this, set `n_channels` and define `measure`. The sensor gets error, delay and history like any other.

    It takes the shared options, `entity_idx` among them, and keeps them in `options`. It may set
    `channel_names`, and `units`: one for all channels, or one for each.
    """

    n_channels: int

    def __init__(self, **options: Any) -> None:
        self.options = CustomOptions(**options)

    def measure(self, scene: Any) -> Any:
        """The truth, ([B,] n_channels). Called after each step."""
        raise NotImplementedError

    def reset(self, envs_idx: Any) -> None:
        """Called when sensors are cleared, for one that has a memory of its own.

        `envs_idx` is None for all environments. Otherwise it is a tensor that indexes them: of indices, or the mask if
        the caller gave one on a GPU.
        """


class CustomSensor(Sensor):
    type, _options_type, _is_in_step = types.Custom, Custom, False

    def __init__(self, source: Custom, *context: Any) -> None:
        name, n_channels = type(source).__name__, getattr(source, "n_channels", None)
        if not isinstance(n_channels, int) or not 1 <= n_channels <= MAX_COUNT:
            raise ArgumentError(
                f"{name}.n_channels is {brief(n_channels)}; set it to a positive integer, at most {MAX_COUNT}."
            )
        if type(source).measure is Custom.measure:
            raise ArgumentError(f"{name} must define measure(self, scene).")
        self._source, self._has_reset = source, _takes_one_argument(source.reset)
        super().__init__(source.options, *context)

    def _channel_laws(self) -> list[ChannelLaw]:
        return [ChannelLaw()] * self._source.n_channels

    def _draw(self, canvas: Canvas) -> None:
        """With `draw_debug` it is charted, and that is all."""

    def _labels(self) -> list[Label]:
        n = self.n_channels
        names = getattr(self._source, "channel_names", [f"value_{k + 1}" for k in range(n)])
        units = getattr(self._source, "units", "")
        texts = {"channel_names": names, "units": [units] * n if isinstance(units, str) else units}
        for name, given in texts.items():
            if not isinstance(given, list | tuple) or len(given) != n or not all(isinstance(x, str) for x in given):
                raise ArgumentError(f"{type(self._source).__name__}.{name} is {brief(given)}; give {n} strings.")
        return list(zip(*texts.values()))

    @property
    def _turn(self) -> Turn:
        return Turn.CUSTOM

    def _reset(self, request: Request) -> None:
        if self._has_reset:
            self._source.reset(request.as_index())

    def _measure(self, scene: Any) -> None:
        name = f"{type(self._source).__name__}.measure()"
        request, shape = self._batch.writing(), (self.n_channels,)
        truth = request.rows(name, request.array(name, self._source.measure(scene)), shape)
        # A frozen environment reads zero, whatever `measure` makes of it.
        truth = request.xp.where(self._batch.simulation.frozen(), 0, request.put(truth))
        request.set(name, truth, self._of_channels(Channel.truth))


def _takes_one_argument(function: Any) -> bool:
    """A subclass may have a `reset` that is its own affair."""
    try:
        inspect.signature(function).bind(None)
    except (TypeError, ValueError):
        return False
    return True
