"""Charts as HTML, styled by page.css. viser's own charts cut long numbers off, and take no format for them.

Every name is escaped, so that a user's text stays text.
"""

import base64
import io
import math
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .charts import Chart, Series
from .legends import titled
from .traces import LINE_COLORS

_STEADY = 2e-6  # a span under this share of the values is float32's rounding
_LARGEST = 1e300  # beyond it, a span overflows
_SIDE = 1000  # of the square that lines are drawn in, before it is stretched to fit
_MOST_COLUMNS = 250  # about a plot's width in pixels; a longer line is thinned to this
_DASHES = ("none", "6 3", "2 2", "8 2 2 2")
_HEAT = np.array([(255, 252, 235), (254, 204, 92), (240, 90, 40), (150, 10, 50), (40, 5, 50)])
_NOT_A_NUMBER = (128, 128, 128)


def chart_html(chart: Chart, series: Series) -> str:
    facts = (
        []
        if series.env is None
        else [f"row {series.env}, taken for " * series.is_guessed + f"environment {series.env}"]
    )
    facts.append(f"at {seconds(series.times[-1])}" if len(series.times) else "no sample until the next step")
    body = "" if not len(series.times) else (_lines if chart.grid is None else _heat_map)(chart, series)
    heading = f"<h4>{escape(titled(chart.title, chart.unit))}</h4><p class=gs-when>{', '.join(facts)}</p>"
    return f"<figure class=gs-chart>{heading}{body}</figure>"


def seconds(time: float) -> str:
    """To the millisecond, or finer for a step that is."""
    return f"{time:.3f} s" if abs(time - round(time, 3)) < 1e-9 else f"{time:.6f}".rstrip("0") + " s"


def number(value: float) -> str:
    return f"{value + 0.0:.6g}"


def axis(low: float, high: float) -> tuple[float, float, dict[str, float]]:
    """The ends of an axis that takes in two values, and its ticks by label. Each label is its tick's whole value."""
    middle, size = low / 2 + high / 2, max(abs(low), abs(high))
    if high - low <= max(_STEADY * size, 1 / _LARGEST):
        return middle - (size or 1.0), middle + (size or 1.0), {number(middle): middle}
    power = 10.0 ** math.floor(math.log10((high - low) / 4))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 4.5 >= high - low)
    digits = max(6, math.ceil(math.log10(size / step)) + 2)
    ticks = [k * step for k in range(math.floor(low / step + 1e-3), math.ceil(high / step - 1e-3) + 1)]
    return ticks[0], ticks[-1], {f"{tick:.{digits}g}": tick for tick in ticks}


def _lines(chart: Chart, series: Series) -> str:
    times, values = series.times, np.where(abs(series.values) < _LARGEST, series.values, np.nan)
    bottom, top, y_ticks = axis(*_extremes(values))
    left, right, x_ticks = axis(times[0], times[-1])
    if len(x_ticks) > 1:
        left, right = times[0], times[-1]
    rows = {label: (top - tick) / (top - bottom) for label, tick in y_ticks.items()}
    columns = {label: (tick - left) / (right - left) for label, tick in x_ticks.items()}
    columns = {label: place for label, place in columns.items() if -1e-6 <= place <= 1 + 1e-6}
    grid = [f"M0 {y * _SIDE:.0f}h{_SIDE}" for y in rows.values()] + [
        f"M{x * _SIDE:.0f} 0v{_SIDE}" for x in columns.values()
    ]
    xs, ys = _thinned((times - left) / (right - left) * _SIDE, (top - values) / (top - bottom) * _SIDE)
    paths = "".join(f'<path {_stroke(k)} d="{_path(xs, line)}"/>' for k, line in enumerate(ys.T))
    y_labels = "".join(f'<span style="top:{y:.2%}">{label}</span>' for label, y in rows.items())
    x_labels = "".join(f'<span style="left:{x:.2%}">{label}</span>' for label, x in columns.items())
    legend = "".join(
        f'<li><svg viewBox="0 0 16 4"><path {_stroke(k)} d="M0 2h16"/></svg><span>{escape(name)}</span>'
        f"<data>{number(value)}</data></li>"
        for k, (name, value) in enumerate(zip(chart.names, series.values[-1]))
    )
    return (
        f'<div class=gs-plot><div class=gs-y style="width:{max(map(len, rows))}ch">{y_labels}</div>'
        f'<svg viewBox="0 0 {_SIDE} {_SIDE}" preserveAspectRatio=none><path class=gs-grid d="{"".join(grid)}"/>'
        f"<g class=gs-lines>{paths}</g></svg><div class=gs-x>{x_labels}</div></div>"
        f"<p>{escape(chart.x_label)}</p><ul>{legend}</ul>"
    )


def _extremes(values: NDArray[Any]) -> tuple[float, float]:
    finite = values[abs(values) < _LARGEST]
    return (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)


def _stroke(line: int) -> str:
    lap, color = divmod(line, len(LINE_COLORS))
    return f'stroke="{LINE_COLORS[color]}" stroke-dasharray="{_DASHES[lap % len(_DASHES)]}"'


def _thinned(xs: NDArray[Any], ys: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Of samples that share a column of the picture, the highest and the lowest, so that no peak is lost."""
    if len(xs) <= 2 * _MOST_COLUMNS:
        return xs, ys
    starts = np.linspace(0, len(xs), _MOST_COLUMNS, endpoint=False).astype(int)
    ends = np.stack([np.fmin.reduceat(ys, starts), np.fmax.reduceat(ys, starts)], axis=1)
    is_falling = ys[starts] > ys[np.append(starts[1:], len(xs)) - 1]
    ends = np.where(is_falling[:, None], ends[:, ::-1], ends).reshape(-1, ys.shape[1])
    return np.append(xs[starts].repeat(2), xs[-1]), np.vstack([ends, ys[-1]])


def _path(xs: NDArray[Any], ys: NDArray[Any]) -> str:
    """A value that is not finite leaves a gap. Each run ends in a step of no length, so that a lone point shows."""
    points, is_finite = np.nan_to_num(np.column_stack([xs, ys])).round().astype(int), np.isfinite(ys)
    runs = np.flatnonzero(np.diff(is_finite, prepend=False, append=False)).reshape(-1, 2)
    return "".join(f"M{' '.join(map(str, points[start:end].ravel().tolist()))}h0" for start, end in runs)


def _heat_map(chart: Chart, series: Series) -> str:
    assert chart.grid is not None
    cells, (height, width) = series.values[-1].reshape(chart.grid), chart.grid
    low, high = _extremes(cells)
    with np.errstate(all="ignore"):
        levels = (cells - low) / (high - low) if high - low > _STEADY * abs(high) else 0 * cells + (high > 0) / 2
    colors = np.stack([np.interp(levels, np.linspace(0, 1, len(_HEAT)), part) for part in _HEAT.T], axis=-1)
    Image.fromarray(np.where(np.isfinite(colors), colors, _NOT_A_NUMBER).astype(np.uint8)).save(
        png := io.BytesIO(), "png"
    )
    scale = ",".join(f"rgb({red},{green},{blue})" for red, green, blue in _HEAT)
    aspect = np.clip(width / height, 1 / 4, 8)
    return (
        f'<img class=gs-heat style="aspect-ratio:{aspect:.3f};width:min(100%,{150 * aspect:.0f}px)" '
        f'src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
        f"<p>{width} by {height}; {escape(chart.x_label)}</p><div class=gs-scale><data>{number(low)}</data>"
        f'<span style="background:linear-gradient(to right,{scale})"></span><data>{number(high)}</data></div>'
    )
