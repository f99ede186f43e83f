"""The live viewer: `scene.viewer`."""

import math
import threading
import time
from typing import Any

import numpy as np

from ..entity import RigidEntity
from ..options.vis import ViewerOptions
from ..sensors import Sensor
from .drawn_scene import DrawnScene
from .legends import Legend, legends_of, place_of, titled
from .page import Page
from .traces import UNNAMED, Sample, Trace, as_sample
from .view import View

_POLL = 0.02  # s between looks at the page's controls, while waiting
_CHART_LENGTH = 300  # steps
_MOST_CHARTS, _MOST_LINES = 12, 64


class Viewer:
    """A web page at `url` that follows the scene. Its buttons pause `scene.step()` and let it go one step at a time.

    The page's threads only set flags; the scene is read from the thread that steps it.
    """

    def __init__(self, drawn: DrawnScene, options: ViewerOptions) -> None:
        self._drawn, self._options = drawn, options
        self._view = View.of(options.camera_pos, options.camera_lookat, options.camera_up, options.camera_fov)
        self._page = Page(drawn.parts, self._view, options.host, options.port, drawn.options.shadow)
        self.url = self._page.url
        self._is_alive, self._single_steps = True, threading.Semaphore(0)
        self._followed: RigidEntity | None = None
        self._next_update = self._next_step = -math.inf
        self._shown: tuple[Any, ...] = self._page.choices
        self._n_steps = 0
        self._page.add_transport(self._single_steps.release)
        self._page.set_paused(options.paused)
        if len(drawn.offsets) > 1:
            self._page.offer_environments(len(drawn.offsets))
        self._charts = self._add_sensor_charts()

    def is_alive(self) -> bool:
        return self._is_alive

    def pause(self) -> None:
        """Make the next `scene.step()` wait at its end, as the page's button does."""
        self._page.set_paused(True)

    def resume(self) -> None:
        self._page.set_paused(False)

    def update(self) -> None:
        """Show the scene as it is now. `step` does that; call this after a change that no step follows."""
        if not self._is_alive:
            return
        if self._page.env != self._shown[0]:
            for trace in (trace for traces in self._charts.values() for trace in traces.values()):
                trace.rows.clear()
        self._shown = self._page.choices
        env, drawn = self._shown[0], self._drawn
        center = np.zeros(3) if env is None else drawn.offsets[env]
        if self._followed is not None:
            center = drawn.place_of(self._followed, env) * (1, 1, 0)
        self._page.show(drawn.frame(env), center, f"step {drawn.scene.t}")
        self._next_update = time.monotonic() + 1 / (self._options.max_FPS or self._options.refresh_rate)

    def set_camera_pose(self, pose: Any = None, pos: Any = None, lookat: Any = None) -> None:
        """Move every open page's view: to a transform (4, 4) that looks along its -z, or by points (3,) in m."""
        self._view = self._view.changed(pose, pos, lookat, None)
        self._page.set_view(self._view)

    def follow_entity(self, entity: RigidEntity | None) -> None:
        """Keep the entity's base over the page's origin. None stops that."""
        if entity is not None:
            self._drawn.place_of(entity, None)
        self._followed = entity

    def wait(self) -> None:
        """Keep the page up, at the end of a script, until Ctrl-C or `stop`."""
        self.update()
        try:
            while self._is_alive:
                self._idle()
        except KeyboardInterrupt:
            return

    def stop(self) -> None:
        """Close the page. The scene runs on without it."""
        if self._is_alive:
            self._is_alive = False
            self._page.close()

    def _after_step(self, redraw: bool) -> None:
        self._n_steps += 1
        if not (self._is_alive and redraw):
            return
        for sensor, traces in self._charts.items():
            reading = self._read(sensor)
            for name, trace in traces.items():
                trace.add(self._n_steps * self._drawn.scene.dt, reading[name].ravel()[: len(trace.labels)])
        if self._page.is_paused or time.monotonic() >= self._next_update:
            self.update()
        while self._is_alive and self._page.is_paused and not self._single_steps.acquire(blocking=False):
            self._idle()
        self._keep_time()

    def _idle(self) -> None:
        time.sleep(_POLL)
        if self._page.choices != self._shown:
            self.update()

    def _keep_time(self) -> None:
        """A short delay is made up for by the next steps, and a long one is let go."""
        if self._options.realtime_factor is not None:
            now = time.monotonic()
            self._next_step = max(self._next_step + self._drawn.scene.dt / self._options.realtime_factor, now - 0.05)
            time.sleep(max(self._next_step - now, 0))

    def _add_sensor_charts(self) -> dict[Sensor, dict[str, Trace]]:
        """For the sensors that have `draw_debug`."""
        charts: dict[Sensor, dict[str, Trace]] = {}
        sensors = [sensor for sensor in self._drawn.suite.sensors if sensor.options.draw_debug]
        lines = [(sensor, *entry) for sensor in sensors for entry in _charted(sensor, self._read(sensor)).items()]
        for sensor, name, legend in lines[:_MOST_CHARTS]:
            title = titled(f"{place_of(sensor)}: {sensor.type.name if name == UNNAMED else name}", legend.unit)
            charts.setdefault(sensor, {})[name] = trace = Trace(title, legend.names, _CHART_LENGTH)
            self._page.add_chart(trace)
        return charts

    def _read(self, sensor: Sensor) -> Sample:
        """In the environment that is shown, or in the first of them."""
        env = self._drawn.envs[0] if self._shown[0] is None else self._shown[0]
        return as_sample(sensor.read(env if self._drawn.scene.n_envs else None))


def _charted(sensor: Sensor, sample: Sample) -> dict[str, Legend]:
    """The newest values. Of a reading with many parts, the vectors; of an array too large for a chart, nothing."""
    if sensor.n_channels > _MOST_LINES * len(sample):
        return {}
    n_ages = max(sensor.options.history_length, 1)
    legends = {
        name: lines.head(len(lines.names) // n_ages) for name, lines in legends_of(sensor.read, sample, 0).items()
    }
    return {name: legend for name, legend in legends.items() if len(legends) <= 3 or len(legend.names) == 3}
