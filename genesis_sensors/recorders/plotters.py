"""Line plots: in a window where there is a display, on the viewer's page, or in a file."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import StrictBool

from ..common import arguments
from ..common.validation import Integer, Length, brief
from ..errors import ArgumentError, import_extra, logger, warn
from ..options.vis import Resolution
from ..vis.drawn_scene import DrawnScene
from ..vis.files import output_path, require_writable
from ..vis.legends import Legend, titled
from ..vis.traces import UNNAMED, Sample, Trace, numbered, of_env
from . import figures
from .recorder import FileName, Recorder, RecorderOptions, Throttle

if TYPE_CHECKING:
    from ..vis.page import Page

IS_MATPLOTLIB_AVAILABLE = find_spec("matplotlib") is not None
IS_PYQTGRAPH_AVAILABLE = find_spec("pyqtgraph") is not None

_MOST_LINES = 64


class MPLLinePlot(RecorderOptions):
    """Values against time. A dict or named tuple gives a panel for each entry.

    It is shown live on the viewer's page if there is one, or else in a window if there is a display. With neither, and
    no `save_to_filename`, it is saved as `<title>.png` in the working directory.

    Attributes:
        labels: A name for each line, or a dict of those for each panel. A dict also splits one array into panels.
            A sensor's own `read` needs none: its `channel_names` and `units` are used.
        history_length: The samples that a live plot shows. A file shows the whole run.
        save_to_filename: A `.png`, `.pdf` or `.svg`, written when recording ends.
        show_window: True opens a window even beside the viewer, and False never does.
        window_size: Width and height in pixels. A PNG has twice as many each way.
        env_idx: The environment to plot, of an array whose first axis is as long as the batch.
    """

    title: str = ""
    labels: tuple[str, ...] | dict[str, tuple[str, ...]] | None = None
    x_label: str = "Time (s)"
    y_label: str = ""
    history_length: Length = 100
    save_to_filename: FileName | None = None
    show_window: StrictBool | None = None
    window_size: Resolution | None = None
    env_idx: Integer = 0

    def _recorder(self) -> Recorder:
        return _Plotter(self)


class PyQtLinePlot(MPLLinePlot):
    """The same plot under Genesis's other name. It needs no pyqtgraph: matplotlib draws it."""


class _Plotter(Recorder):
    def __init__(self, options: MPLLinePlot) -> None:
        self._options = options
        if options.save_to_filename is not None:
            self.path = output_path("save_to_filename", options.save_to_filename, (".png", ".pdf", ".svg"))

    def prepare(self, first: Sample, drawn: DrawnScene, page: Page | None) -> None:
        options, self._page, self._n_envs = self._options, page, drawn.scene.n_envs
        self._env = arguments.index("env_idx", options.env_idx, max(self._n_envs, 1))
        sizes = {name: len(values) for name, values in self._flat(first).items()}
        self._panels = _panels(options.labels, sizes, self.legends, with_units=not options.y_label)
        self._wants_window = page is None if options.show_window is None else options.show_window
        if page is None or self._wants_window or self.path is not None:
            import_extra("matplotlib", "plot", f"{type(options).__name__}, outside the viewer,")
        self._wants_window = self._wants_window and _can_open_window()
        if options.show_window and not self._wants_window:
            warn("show_window=True, but there is no display for a window; the plot goes to the viewer or to a file.")
        self._needs_name = self.path is None and page is None and not self._wants_window
        if self.path is not None or self._needs_name:
            require_writable(self.path or _unused_path(options.title))

    def open(self) -> None:
        options = self._options
        if self._needs_name:
            self.path = _unused_path(options.title)
            self.path.touch()  # so that the next plot of this title takes another
        self._recent = [Trace(name, labels, options.history_length) for name, _, labels in self._panels]
        self._whole = [Trace(name, labels, None) for name, _, labels in self._panels] if self.path else []
        self._window = figures.Window(self._recent, options) if self._wants_window else None
        self._redraws = Throttle(interval=0.05, share=0.3)
        if self._page is not None:
            for trace in self._recent:
                self._page.add_chart(trace, heading=options.title)

    def write(self, time: float, sample: Sample, drawn: DrawnScene) -> None:
        values = [value for entry in self._flat(sample).values() for value in entry]
        for traces in (self._recent, self._whole):
            for trace, (_, columns, _) in zip(traces, self._panels):
                trace.add(time, values[columns])
        if self._window is not None:
            self._redraws.run(self._window.redraw)

    def save(self) -> None:
        if self.path is not None:
            figures.save(self.path, self._whole, self._options)

    def close(self) -> None:
        self.save()
        if self._window is not None:
            self._window.close()
        if self._needs_name:
            logger.info("With no window or viewer to show it in, the plot was saved as %s", self.path)

    def _flat(self, sample: Sample) -> Sample:
        return {name: of_env(values, self._env, self._n_envs).ravel() for name, values in sample.items()}


def _panels(
    labels: Any, sizes: dict[str, int], legends: Mapping[str, Legend], with_units: bool
) -> list[tuple[str, slice, list[str]]]:
    """Each panel's name, its part of the flattened sample, and the names of its lines."""
    if isinstance(labels, dict) and list(sizes) == [UNNAMED] and sum(map(len, labels.values())) == sizes[UNNAMED]:
        sizes = {name: len(lines) for name, lines in labels.items()}
    elif isinstance(labels, tuple) and len(sizes) > 1 and len(labels) == sum(sizes.values()):
        sizes = {UNNAMED: len(labels)}
    by_name = labels if isinstance(labels, dict) else dict.fromkeys(sizes if labels else (), labels)
    if any(len(lines) != sizes.get(name) for name, lines in by_name.items()):
        raise ArgumentError(f"labels={brief(labels)} does not fit the data, which has {brief(sizes)} values.")
    if not sizes or not all(0 < size <= _MOST_LINES for size in sizes.values()):
        raise ArgumentError(f"The data has {brief(sizes)} values; a panel of a plot takes 1 to {_MOST_LINES}.")
    panels, start = [], 0
    for name, size in sizes.items():
        known = (
            legends[name] if name in legends and len(legends[name].names) == size else Legend(numbered(name, size), [])
        )
        title = titled("" if name == UNNAMED else name, known.unit if with_units else "")
        panels.append((title, slice(start, start + size), list(by_name.get(name) or known.names)))
        start += size
    return panels


def _can_open_window() -> bool:
    if sys.platform.startswith("linux") and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return False
    return figures.has_windows()


def _unused_path(title: str) -> Path:
    """The user did not name this file, so it replaces none."""
    stem = re.sub(r"\W+", "_", title).strip("_")[:60].lower() or "plot"
    path, count = Path(f"{stem}.png").absolute(), 1
    while path.exists():
        path, count = path.with_stem(f"{stem}_{count}"), count + 1
    return path
