"""Line plots: in a window where there is a display, on the viewer's page, or in a file."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from pydantic import StrictBool

from ..common import arguments
from ..common.validation import Integer, Length, brief
from ..errors import ArgumentError, import_extra, logger, warn
from ..options.vis import Resolution
from ..vis.charts import Chart, History, Series, n_whole_samples
from ..vis.drawn_scene import DrawnScene
from ..vis.files import output_path, require_writable
from ..vis.legends import Legend, titled
from ..vis.traces import MOST_LINES, UNNAMED, Sample, Trace, numbered
from . import figures
from .recorder import FileName, Recorder, RecorderOptions, Throttle

if TYPE_CHECKING:
    from ..vis.page import Page

IS_MATPLOTLIB_AVAILABLE = find_spec("matplotlib") is not None
IS_PYQTGRAPH_AVAILABLE = find_spec("pyqtgraph") is not None


class MPLLinePlot(RecorderOptions):
    """Values against time. A dict or named tuple gives a panel for each entry.

    It is shown live on the viewer's page if there is one, or else in a window if there is a display. With neither, and
    no `save_to_filename`, it is saved as `<title>.png` in the working directory.

    Attributes:
        labels: A name for each line, or a dict of those for each panel. A dict also splits one array into panels.
            What a sensor reads needs none: its `channel_names` and `units` are used.
        history_length: The samples that a live plot shows. A file shows the whole run.
        save_to_filename: A `.png`, `.pdf` or `.svg`, written when recording ends.
        show_window: True opens a window even beside the viewer, and False never does.
        window_size: Width and height in pixels. A PNG has twice as many each way.
        env_idx: The environment to plot, of an array with an axis for them. Left out, it is the first in a file or a
            window, and on the viewer's page the one that is chosen there.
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
    shows_legends = True

    def __init__(self, options: MPLLinePlot) -> None:
        self._options = options
        if options.save_to_filename is not None:
            self.path = output_path("save_to_filename", options.save_to_filename, (".png", ".pdf", ".svg"))

    def prepare(self, first: Sample, drawn: DrawnScene, page: Page | None) -> None:
        options, self._page, self._n_envs = self._options, page, len(drawn.offsets)
        self._env = arguments.index("env_idx", options.env_idx, self._n_envs)
        self._by_env = {name for name in first if self._has_env_axis(name, first, drawn.scene.n_envs)}
        sizes = {name: rows.shape[1] for name, rows in self._rows(first).items()}
        self._panels = _panels(options.labels, sizes, self.legends)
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
        titles = [titled(panel.name, "" if options.y_label else panel.legend.unit) for panel in self._panels]
        self._recent = [Trace(title, p.legend.names, options.history_length) for title, p in zip(titles, self._panels)]
        self._whole = [Trace(trace.title, trace.labels, None) for trace in self._recent] if self.path else []
        self._window = figures.Window(self._recent, options) if self._wants_window else None
        self._redraws = Throttle(interval=0.05, share=0.3)
        n_whole = n_whole_samples(self._n_envs, self._panels[-1].columns.stop)
        self._history = History(options.history_length, n_whole)
        if self._page is not None:
            for panel in self._panels:
                title = " - ".join(filter(None, (options.title, panel.name, panel.legend.source))) or UNNAMED
                unit, names = options.y_label or panel.legend.unit, tuple(panel.legend.names)
                self._page.charts.add(Chart(title, unit, names, x_label=options.x_label), partial(self._series, panel))

    def write(self, time: float, sample: Sample, drawn: DrawnScene) -> None:
        rows = self._rows(sample).values()
        values = np.concatenate([each[self._env] for each in rows])
        for traces in (self._recent, self._whole):
            for trace, panel in zip(traces, self._panels):
                trace.add(time, values[panel.columns])
        if self._window is not None:
            self._redraws.run(self._window.redraw)
        if self._page is not None:  # by the scene's clock, as all else on the page
            watched = dict.fromkeys([self._env, self._page.controls.env or 0, *drawn.envs.tolist()])
            places = {env: k for k, env in enumerate(watched)}
            self._history.add(drawn.scene.t * drawn.scene.dt, np.concatenate(list(rows), axis=1), places)
            self._page.charts.note_change()

    def after_reset(self) -> None:
        self._history.clear()

    def save(self) -> None:
        if self.path is not None:
            figures.save(self.path, self._whole, self._options)

    def close(self) -> None:
        self.save()
        if self._window is not None:
            self._window.close()
        if self._needs_name:
            logger.info("With no window or viewer to show it in, the plot was saved as %s", self.path)

    def _has_env_axis(self, name: str, first: Sample, n_envs: int) -> bool:
        """Whether an entry's first axis is for environments. If its origin is unknown, `labels` or `env_idx` decide."""
        legend, values, labels = self.legends[name], first[name], self._options.labels
        if legend.names or not n_envs or values.shape[:1] != (n_envs,):
            return legend.is_by_env
        if isinstance(labels, dict):
            labels = labels.get(name) or (sum(labels.values(), ()) if len(first) == 1 else None)
        if labels and len(labels) in (values.size, values[0].size, len(first) * values[0].size):
            return len(labels) != values.size
        return legend.is_by_env or "env_idx" in self._options.model_fields_set

    def _rows(self, sample: Sample) -> Sample:
        """(environments, numbers) for each entry."""
        flat = {
            name: values.reshape(self._n_envs if name in self._by_env else 1, -1) for name, values in sample.items()
        }
        return {name: np.broadcast_to(rows, (self._n_envs, rows.shape[1])) for name, rows in flat.items()}

    def _series(self, panel: _Panel, env: int) -> Series:
        """In the page's environment, unless the plot was given one."""
        env = self._env if (is_pinned := "env_idx" in self._options.model_fields_set) else env
        is_by_env = panel.name in self._by_env or (panel.name not in self.legends and bool(self._by_env))
        series = self._history.series(env, self._n_envs > 1 and is_by_env)
        is_guessed = not (panel.legend.source or is_pinned)
        return series._replace(values=series.values[..., panel.columns], is_guessed=is_guessed)


class _Panel(NamedTuple):
    name: str
    columns: slice  # of the flattened sample
    legend: Legend


def _panels(labels: Any, sizes: dict[str, int], legends: Mapping[str, Legend]) -> list[_Panel]:
    if isinstance(labels, dict) and list(sizes) == [UNNAMED] and sum(map(len, labels.values())) == sizes[UNNAMED]:
        sizes = {name: len(lines) for name, lines in labels.items()}
    elif isinstance(labels, tuple) and len(sizes) > 1 and len(labels) == sum(sizes.values()):
        sizes = {UNNAMED: len(labels)}
    by_name = labels if isinstance(labels, dict) else dict.fromkeys(sizes if labels else (), labels)
    if any(len(lines) != sizes.get(name) for name, lines in by_name.items()):
        raise ArgumentError(f"labels={brief(labels)} does not fit the data, which has {brief(sizes)} values.")
    if not sizes or not all(0 < size <= MOST_LINES for size in sizes.values()):
        raise ArgumentError(f"The data has {brief(sizes)} values; a panel of a plot takes 1 to {MOST_LINES}.")
    panels, start = [], 0
    for name, size in sizes.items():
        known = legends[name] if name in legends and len(legends[name].names) == size else Legend(numbered(name, size))
        legend = known._replace(names=by_name.get(name) or known.names)
        panels.append(_Panel("" if name == UNNAMED else name, slice(start, start + size), legend))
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
