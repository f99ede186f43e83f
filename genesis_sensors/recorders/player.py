"""Showing a replay: on a page, or as a movie."""

import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from ..errors import ArgumentError
from ..options.vis import VisOptions
from ..vis import movies, renderer
from ..vis.legends import Legend, titled
from ..vis.marks import FARTHEST
from ..vis.meshes import unit
from ..vis.page import Page
from ..vis.scenery import Frame
from ..vis.traces import Trace, numbered, of_env
from ..vis.view import View
from .replay_format import Recorded

_MOST_MOVIE_BYTES = 4 * 2**30
_CHART_LENGTH, _MOST_CHARTS, _MOST_LINES = 300, 12, 16


def first_view(recorded: Recorded, env: int | None, pos: Any, lookat: Any, fov: float | None) -> View:
    """The recorded camera, or else one that takes in all that happens; whatever is given replaces its part."""
    camera = recorded._header.camera
    if camera is not None:
        view = View.of(camera.pos, camera.lookat, (0, 0, 1), fov or camera.fov)
    else:
        low, high = _bounds(recorded, env) - _center(recorded, env)
        distance = max(float(np.linalg.norm(high - low)) / 2.4, 0.05) / np.sin(np.radians(fov or 30) / 2)
        middle = (low + high) / 2
        view = View(middle + distance * unit(np.array([1, -1.3, 0.7])), middle, np.array([0, 0, 1.0]), fov or 30)
    return view.changed(None, pos, lookat, None)


def write_movie(
    recorded: Recorded, filename: Any, view: View, env: int | None, res: tuple[int, int], fps: float, speed: float
) -> Path:
    path, times = movies.movie_path("--output", filename), recorded.times
    count = np.floor(float(times[-1] - times[0]) / speed * fps + 1e-6) + 1
    if count * max(res[0] * res[1] * 3, 2**16) > _MOST_MOVIE_BYTES:
        raise ArgumentError(f"The movie would have {count:.6g} pictures; raise --speed, or lower --fps or --res.")
    shown = _frames_at(recorded, times[0] + np.arange(count) * speed / fps)
    view, options = view.shifted(_center(recorded, env)), VisOptions()
    pictures = {
        k: renderer.render(recorded._parts, _frame(recorded, k, env), view, res, options).rgb
        for k in tqdm(np.unique(shown), unit="frame", disable=None)
    }
    movies.write_movie(path, [pictures[k] for k in shown], fps)
    return path


class Player:
    """A page that plays a replay in a loop, with a slider to move through it."""

    def __init__(self, recorded: Recorded, view: View, env: int | None, host: str, port: int) -> None:
        self._recorded, self._is_open = recorded, True
        self.page = Page(recorded._parts, view, host, port)
        self.page.add_transport(self._step)
        self._slider = self.page.gui.add_slider("Frame", 0, max(len(recorded.times) - 1, 1), 1, 0, order=2.5)
        if len(recorded.envs) > 1:
            self.page.offer_environments(int(recorded.envs.max()) + 1, env)
        self._traces: dict[str, Trace] = {}
        for name, values in list(recorded.values.items())[:_MOST_CHARTS]:
            if n_lines := len(self._values(values[0], None)):
                legend = Legend(recorded.channel_names.get(name, []), recorded.units.get(name, [])).head(n_lines)
                labels = legend.names if len(legend.names) == n_lines else numbered(name, n_lines)
                self._traces[name] = Trace(titled(name, legend.unit), labels, None)
                self.page.add_chart(self._traces[name])

    def play(self, fps: float, speed: float) -> None:
        """Until `close`."""
        times, shown, reached = self._recorded.times, None, 0
        moment, last_tick = times[0], time.monotonic()
        while self._is_open:
            elapsed, last_tick = time.monotonic() - last_tick, time.monotonic()
            index = int(np.clip(self._slider.value, 0, len(times) - 1))
            if self.page.is_paused or index != reached:  # the page has moved the slider
                moment = times[index]
            else:
                moment = times[0] if index == len(times) - 1 else moment + elapsed * speed
                self._slider.value = index = int(_frames_at(self._recorded, moment))
            reached = index
            if shown != (shown := (index, self.page.choices)):
                self._show(index)
            time.sleep(1 / fps)

    def close(self) -> None:
        self._is_open = False
        self.page.close()

    def _step(self) -> None:
        self._slider.value = (self._slider.value + 1) % len(self._recorded.times)

    def _show(self, index: int) -> None:
        recorded = self._recorded
        env = self.page.env if self.page.env in recorded.envs.tolist() else None
        for name, trace in self._traces.items():
            trace.rows.clear()
            for k in range(max(index + 1 - _CHART_LENGTH, 0), index + 1):
                trace.add(recorded.times[k], self._values(recorded.values[name][k], env))
        self.page.show(_frame(recorded, index, env), _center(recorded, env), f"frame {index}")

    def _values(self, values: NDArray[Any], env: int | None) -> NDArray[Any]:
        recorded = self._recorded
        return of_env(values, recorded.envs[0] if env is None else env, recorded._header.n_envs).ravel()[:_MOST_LINES]


def _frames_at(recorded: Recorded, moments: Any) -> Any:
    return np.searchsorted(recorded.times, moments + 1e-9, side="right") - 1


def _frame(recorded: Recorded, index: int, env: int | None) -> Frame:
    return recorded._frames[index] if env is None else recorded._frames[index].only(env)


def _center(recorded: Recorded, env: int | None) -> NDArray[Any]:
    header = recorded._header
    return np.zeros(3) if env is None else np.array(header.offsets[header.envs.index(env)])


def _bounds(recorded: Recorded, env: int | None) -> NDArray[Any]:
    """The corners (2, 3) of a box that the bodies stay in."""
    radii: dict[int, float] = {}
    for part in recorded._parts:
        if part.kind == "body":
            radii[part.link] = max(radii.get(part.link, 0), float(np.linalg.norm(part.mesh.vertices, axis=1).max()))
    places = recorded.poses[:, slice(None) if env is None else recorded.envs == env][:, :, list(radii), :3]
    reach = np.array(list(radii.values()))[:, None]
    corners = np.concatenate([places - reach, places + reach]).reshape(-1, 3)
    corners = corners[(abs(corners) < FARTHEST / 1000).all(axis=1)]
    return np.array([corners.min(axis=0), corners.max(axis=0)]) if len(corners) else np.array([[-1.0] * 3, [1.0] * 3])
