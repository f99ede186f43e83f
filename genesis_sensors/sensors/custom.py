"""The base class for a user's own sensor."""

from typing import Any

from pydantic import model_validator

from ..common.validation import MAX_COUNT, brief
from ..errors import ArgumentError
from .options import SensorOptions
from .sensor import ChannelLaw, Sensor, types
from .tables import Channel


class CustomOptions(SensorOptions):
    @model_validator(mode="after")
    def _measures_for_itself(self) -> "CustomOptions":
        self._refuse("measure() alone says what it reads", "pos_offset", "euler_offset", "draw_debug")
        return self


class Custom:
    """Subclass this, set `n_channels` and define `measure`. The sensor gets error, delay and history like any other.

    It takes the shared options, `entity_idx` among them, and keeps them in `options`.
    """

    n_channels: int

    def __init__(self, **options: Any) -> None:
        self.options = CustomOptions(**options)

    def measure(self, scene: Any) -> Any:
        """The truth, ([B,] n_channels). Called after each step."""
        raise NotImplementedError


class CustomSensor(Sensor):
    type, _options_type = types.Custom, Custom

    def __init__(self, source: Custom, *context: Any) -> None:
        name, n_channels = type(source).__name__, getattr(source, "n_channels", None)
        if not isinstance(n_channels, int) or not 1 <= n_channels <= MAX_COUNT:
            raise ArgumentError(
                f"{name}.n_channels is {brief(n_channels)}; set it to a positive integer, at most {MAX_COUNT}."
            )
        if type(source).measure is Custom.measure:
            raise ArgumentError(f"{name} must define measure(self, scene).")
        self._source = source
        super().__init__(source.options, *context)

    def _channel_laws(self) -> list[ChannelLaw]:
        return [ChannelLaw()] * self._source.n_channels

    def _measure(self, scene: Any) -> None:
        name = f"{type(self._source).__name__}.measure()"
        request, shape = self._batch.writing(), (self.n_channels,)
        truth = request.rows(name, request.array(name, self._source.measure(scene)), shape)
        # A frozen environment reads zero, whatever `measure` makes of it.
        truth = request.xp.where(self._batch.simulation.frozen(), 0, request.put(truth))
        request.set(name, truth, self._of_channels(Channel.truth))
