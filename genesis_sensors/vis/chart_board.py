"""The part of a page that holds its charts."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .chart_html import chart_html
from .charts import Chart, Series

_MOST_SHOWN = 40  # charts at once, to bound the HTML that each redraw sends
_MOST_UNFILTERED = 8  # with more charts than this, the page offers a search box


class ChartBoard:
    """Charts are drawn by the page's thread, from samples that were already taken, so they answer a choice whatever
    the script is doing."""

    def __init__(self, gui: Any) -> None:
        self._charts: list[tuple[Chart, Callable[[int], Series]]] = []
        self._filter = gui.add_text("Find charts", "", hint="By title or line", visible=False)
        self._html = gui.add_html("<div class=gs-charts></div>")
        self._is_stale, self._drawn_for = True, (-1, "")

    def add(self, chart: Chart, series: Callable[[int], Series]) -> None:
        """`series` gives its samples in an environment."""
        alike = (replace(chart, title=f"{chart.title} #{k}") for k in itertools.count(2))
        taken = {other for other, _ in self._charts}
        self._charts.append((next(c for c in itertools.chain([chart], alike) if c not in taken), series))
        self._filter.visible = len(self._charts) > _MOST_UNFILTERED
        self.note_change()

    def note_change(self) -> None:
        self._is_stale = True

    def draw(self, env: int) -> None:
        wanted = self._filter.value.strip().lower()
        if not self._is_stale and self._drawn_for == (env, wanted):
            return
        self._is_stale, self._drawn_for = False, (env, wanted)
        found = [(c, series) for c, series in self._charts if wanted in "\n".join((c.title, *c.names)).lower()]
        html = [chart_html(chart, series(env)) for chart, series in found[:_MOST_SHOWN]]
        if len(html) < len(self._charts):
            html.insert(0, f"<p>{len(html)} of {len(self._charts)} charts are shown; Find charts chooses which.</p>")
        self._html.content = f"<div class=gs-charts>{''.join(html)}</div>"
