"""All of a scene's recorders: when each takes a sample, and that each is closed however the script ends."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..common.validation import brief
from ..errors import ArgumentError, warn
from ..vis.drawn_scene import DrawnScene
from ..vis.origins import labelled_sample
from ..vis.traces import Sample, as_sample
from .recorder import Recorder, RecorderOptions

if TYPE_CHECKING:
    from ..vis.page import Page


@dataclass
class _Feed:
    data_func: Callable[[], Any]
    options: RecorderOptions
    recorder: Recorder
    interval: int = 1
    n_samples: int = 0
    is_mislabelled: bool = False
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)

    def start(self, drawn: DrawnScene) -> Sample:
        dt = drawn.scene.dt
        if (hz := self.options.hz) is not None:
            self.interval = max(round(min(1 / hz / dt, 1e18)), 1)
            if abs(self.interval * dt * hz - 1) > 1e-3:
                warn(f"hz={hz:g} is not a whole number of {dt:g} s steps; it is taken as {1 / self.interval / dt:.4g}.")
        sample, self.recorder.legends = labelled_sample(self.data_func, drawn)
        self.shapes = _shapes(sample)
        return sample

    def next_sample(self, drawn: DrawnScene) -> Sample:
        self.n_samples += 1
        is_due = self.n_samples.bit_count() == 1 and self.recorder.shows_legends and not self.is_mislabelled
        sample = self._checked_sample(drawn) if is_due else as_sample(self.data_func())
        if _shapes(sample) != self.shapes:
            raise ArgumentError(
                f"The data of {type(self.options).__name__} has shapes {brief(_shapes(sample))}, but had "
                f"{brief(self.shapes)} at build. Return the same names and shapes every time."
            )
        return {name: sample[name] for name in self.shapes}

    def _checked_sample(self, drawn: DrawnScene) -> Sample:
        """Samples 1, 2, 4, 8, ... are checked, to see that their values still come from where their labels say."""
        sample, legends = labelled_sample(self.data_func, drawn)
        for name, first in self.recorder.legends.items():
            if first.source and legends.get(name, first) != first:
                self.is_mislabelled = True
                warn(
                    f"{type(self.options).__name__} labels a value as {first.source!r}, where it came from at build, "
                    "but it now comes from elsewhere. Return a copy, by .clone(), to leave it unlabelled."
                )
        return sample


class Recording:
    """Time counts from `build`, and goes on through resets."""

    def __init__(self) -> None:
        self.is_on = False
        self._feeds: list[_Feed] = []
        self._n_steps = 0

    def add(self, data_func: Callable[[], Any] | None, options: RecorderOptions) -> Recorder:
        if not isinstance(options, RecorderOptions):
            raise ArgumentError(f"rec_options={brief(options)}: give one such as gs.recorders.CSVFile(filename=...).")
        if not callable(data_func) and (data_func is not None or options.needs_data):
            raise ArgumentError(f"data_func={brief(data_func)}: give a function of no arguments, such as sensor.read.")
        recorder = options._recorder()
        if recorder.path is not None and any(feed.recorder.path == recorder.path for feed in self._feeds):
            raise ArgumentError(f"Another recorder already writes {recorder.path}; give each its own file.")
        self._feeds.append(_Feed(data_func or dict, options, recorder))
        return recorder

    def start(self, drawn: DrawnScene, page: Page | None) -> None:
        if not self._feeds:
            return
        firsts = [feed.start(drawn) for feed in self._feeds]
        for feed, first in zip(self._feeds, firsts):
            feed.recorder.prepare(first, drawn, page)
        with contextlib.ExitStack() as closing:
            for feed, first in zip(self._feeds, firsts):
                feed.recorder.open()
                closing.callback(feed.recorder.close)
                feed.recorder.write(0.0, first, drawn)
            self._close_all = weakref.finalize(self, closing.pop_all().close)  # which also runs at exit
        self.is_on = True

    def after_step(self, drawn: DrawnScene) -> None:
        self._n_steps += 1
        try:
            for feed in self._feeds:
                if self._n_steps % feed.interval == 0:
                    feed.recorder.write(round(self._n_steps * drawn.scene.dt, 12), feed.next_sample(drawn), drawn)
        except BaseException:
            for feed in self._feeds:
                with contextlib.suppress(OSError):
                    feed.recorder.save()
            raise

    def after_reset(self) -> None:
        for feed in self._feeds:
            feed.recorder.after_reset()

    def stop(self) -> None:
        was_on, self.is_on, self._feeds = self.is_on, False, []
        if was_on:
            self._close_all()


def _shapes(sample: Sample) -> dict[str, tuple[int, ...]]:
    return {name: values.shape for name, values in sample.items()}
