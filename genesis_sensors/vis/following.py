"""A camera that follows an entity."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, StrictBool

from ..common.validation import NonNegative, Number, Options
from ..entity import RigidEntity
from .view import View


class follow_entity(Options):  # named so that its errors read as the call's
    fixed_axis: tuple[Number | None, Number | None, Number | None] = (None, None, None)
    smoothing: Annotated[NonNegative, Field(lt=1)] | None = None
    fix_orientation: StrictBool = True


class Following:
    def __init__(self, entity: RigidEntity, options: follow_entity) -> None:
        self.entity, self.options = entity, options

    def start(self, place: NDArray[Any], step: int) -> None:
        self._start, self._smoothed, self._step = place, place, step

    def view(self, at_start: View, place: NDArray[Any], step: int) -> View:
        """The view with the entity at `place`. The lag decays with each step since the last call; a reset ends it."""
        lag = self.options.smoothing ** (step - self._step) if self.options.smoothing and step >= self._step else 0
        self._smoothed, self._step = place + (self._smoothed - place) * lag, step
        view = at_start.shifted((self._smoothed - self._start) * (1, 1, 0))
        pos = np.array([own if held is None else held for own, held in zip(view.pos, self.options.fixed_axis)])
        view = view.shifted(pos - view.pos)
        return (
            view
            if self.options.fix_orientation or np.allclose(pos, self._smoothed)
            else replace(view, lookat=self._smoothed)
        )
