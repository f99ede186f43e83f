"""Traces as matplotlib figures. matplotlib is imported only when one is drawn."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..vis.files import replacing
from ..vis.traces import LINE_COLORS, Trace

if TYPE_CHECKING:
    from .plotters import MPLLinePlot

_DPI = 100
_STYLE: Any = {
    "text.parse_math": False,  # a "$" in a label is text
    "axes.formatter.useoffset": False,  # or a steady 612.144 would be labelled 0.144, with "+6.12e2" in a corner
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.xmargin": 0,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.linewidth": 1.4,
}
_DASHES = ("-", "--", ":", "-.")


def has_windows() -> bool:
    from matplotlib import pyplot

    figure = pyplot.figure()
    toolkit = figure.canvas.required_interactive_framework  # closing takes the canvas away
    pyplot.close(figure)
    return toolkit is not None


def save(path: Path, traces: list[Trace], options: MPLLinePlot) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE), replacing(path) as draft:
        figure = Figure()
        _lay_out(figure, traces, options)
        figure.savefig(draft, dpi=2 * _DPI)


class Window:
    def __init__(self, traces: list[Trace], options: MPLLinePlot) -> None:
        from matplotlib import pyplot

        with pyplot.rc_context(_STYLE):
            self._figure, self._traces = pyplot.figure(dpi=_DPI), traces
            _lay_out(self._figure, traces, options)
        self._figure.show()

    def redraw(self) -> None:
        from matplotlib import pyplot

        if not pyplot.fignum_exists(self._figure.number):  # the user has closed it
            return
        for axes, trace in zip(self._figure.axes, self._traces):
            times, *columns = trace.columns()
            for line, values in zip(axes.lines, columns):
                line.set_data(times, values)
            axes.relim()
            axes.autoscale_view()
        self._figure.canvas.draw_idle()
        self._figure.canvas.flush_events()

    def close(self) -> None:
        from matplotlib import pyplot

        pyplot.close(self._figure)


def _lay_out(figure: Any, traces: list[Trace], options: MPLLinePlot) -> None:
    width, height = options.window_size or (700, 130 + 170 * len(traces))
    figure.set_size_inches(width / _DPI, height / _DPI)
    figure.set_layout_engine("constrained")
    panels = figure.subplots(len(traces), sharex=True, squeeze=False)[:, 0]
    for axes, trace in zip(panels, traces):
        times, *columns = trace.columns()
        for k, values in enumerate(columns):
            # Lines that coincide are told apart by the second one's dashes; more lines than colours, likewise.
            dashes = _DASHES[k if len(columns) == 2 else k // len(LINE_COLORS) % len(_DASHES)]
            axes.plot(times, values, dashes, color=LINE_COLORS[k % len(LINE_COLORS)])
        is_both = trace.title and options.y_label
        axes.set_ylabel(f"{trace.title} ({options.y_label})" if is_both else trace.title or options.y_label)
        if len(columns) > 1 or options.labels:
            axes.legend(axes.lines, trace.labels, loc="upper left", bbox_to_anchor=(1, 1), ncols=len(columns) // 10 + 1)
    panels[0].set_title(options.title, loc="left", fontweight="bold")
    panels[-1].set_xlabel(options.x_label)
    figure.align_ylabels()
