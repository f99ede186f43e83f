"""Showing a replay: on a page, or as a movie."""

import math
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from ..errors import ArgumentError
from ..model.meshes import unit
from ..options.vis import VisOptions
from ..vis import movies, renderer
from ..vis.charts import CHART_LENGTH, Chart, Pick, Series, charts_of
from ..vis.marks import FARTHEST
from ..vis.page import Page
from ..vis.page_input import SLIDER
from ..vis.scenery import Frame
from ..vis.view import View
from .replay_format import Recorded

_MOST_MOVIE_BYTES = 4 * 2**30  # all pictures are held in memory until the movie is written
_SETTLING = 0.2  # s for which a held slider must have stood still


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
        self._recorded, self._is_open, self._index = recorded, True, 0
        self._sought_at = math.inf
        self._moves: deque[Callable[[int], int]] = deque()  # seeks from the page: old frame index to new
        self.page = page = Page(recorded._parts, view, host, port)
        page.controls.on_step = lambda: self._moves.append(lambda index: (index + 1) % len(recorded.times))
        with page.controls.folder:
            self._slider = page.gui.add_slider("Frame", 0, max(len(recorded.times) - 1, 1), 1, 0)
        self._slider.on_update(self._seek)
        if len(recorded.envs) > 1:
            page.controls.offer_environments(recorded.envs.tolist(), env)
        self._add_charts()
        page.start(int(recorded.envs[0]), lambda: "Paused." if self._is_held() else "Playing a replay.")

    def play(self, fps: float, speed: float) -> None:
        """Play until `close`, at `fps` updates and `speed` simulated seconds a second."""
        times, shown = self._recorded.times, None
        moment, last_tick = times[0], time.monotonic()
        while self._is_open:
            elapsed, last_tick, index = time.monotonic() - last_tick, time.monotonic(), self._index
            if self._moves or self._is_held():
                while self._moves:
                    index = min(max(self._moves.popleft()(index), 0), len(times) - 1)
                moment = times[index]
            else:
                moment = times[0] if index == len(times) - 1 else moment + elapsed * speed
                index = int(_frames_at(self._recorded, moment))
            self._index = index
            if not self._is_slider_held():
                self._slider.value = index
            elif self._sought_at + _SETTLING < time.monotonic():
                # An update that was in flight when the user grabbed the slider may have moved it back. Set it twice,
                # as viser sends only changes.
                self._sought_at = math.inf
                self._slider.value, self._slider.value = index + 1, index
            if shown != (shown := (index, self.page.controls.choices)):
                self._show(index)
            time.sleep(1 / fps)

    def close(self) -> None:
        self._is_open = False
        self.page.close()

    async def _seek(self, update: Any) -> None:
        if update.client_id is not None:  # playback moves the slider too
            wanted, self._sought_at = int(self._slider.value), time.monotonic()
            self._moves.append(lambda _: wanted)

    def _is_slider_held(self) -> bool:
        return any(event.key == SLIDER for event in self.page.input.held)

    def _is_held(self) -> bool:
        return self.page.controls.is_paused or self._is_slider_held()

    def _show(self, index: int) -> None:
        recorded, env = self._recorded, self.page.controls.env
        self.page.show(_frame(recorded, index, env), _center(recorded, env), f"frame {index}")
        self.page.charts.note_change()

    def _add_charts(self) -> None:
        """Chart the recorded values, then the sensors with `draw_debug` that those do not already cover."""
        recorded, charts = self._recorded, set()
        for name, values in recorded.values.items():
            legend = recorded._header.legend(name)
            rows = {env: env for env in recorded.envs.tolist()} if legend.is_by_env else None
            for chart, pick in charts_of(name, values.shape[1 + legend.is_by_env :], legend):
                charts.add(chart)
                self.page.charts.add(chart, partial(self._series, chart, values, rows, pick, not legend.names))
        rows = {env: k for k, env in enumerate(recorded.envs.tolist())}
        for chart, values in recorded._charts:
            if chart not in charts:
                self.page.charts.add(chart, partial(self._series, chart, values, rows, np.asarray, False))

    def _series(
        self, chart: Chart, values: NDArray[Any], rows: dict[int, int] | None, pick: Pick, is_guessed: bool, env: int
    ) -> Series:
        """`rows` has each environment's place along the second axis of `values`, if that is for environments."""
        recorded, end = self._recorded, self._index + 1
        frames = slice(max(end - (1 if chart.grid else CHART_LENGTH), 0), end)
        numbers = pick(values[frames] if rows is None else values[frames, rows[env]]).astype(float)
        return Series(
            recorded.times[frames], numbers, env if rows and recorded._header.n_envs > 1 else None, is_guessed
        )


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
