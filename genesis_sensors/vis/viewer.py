"""The live viewer: `scene.viewer`."""

import contextlib
import math
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from ..common import arguments
from ..common.validation import brief
from ..entity import RigidEntity
from ..errors import ArgumentError, UnsupportedError, logger
from ..options.vis import ViewerOptions
from .drawn_scene import DrawnScene
from .keybindings import KeyAction, Keybind
from .keyboard import Keyboard
from .page import Page
from .scenery import Frame
from .sensor_charts import LiveCharts
from .view import View

_POLL = 0.01  # s between looks at the page's controls, while waiting
_QUIET = 1.0  # s without an update, after which the page says so
_MOST_CATCH_UP = 0.05  # s of delay that later steps make up for; after a longer stall the run does not race


class Viewer:
    """A web page at `url` that follows the scene. Its buttons pause `scene.step()` and let it go one step at a time.

    The scene is read only from the thread that steps it. The page's thread only redraws what was last read.
    """

    def __init__(self, drawn: DrawnScene, options: ViewerOptions) -> None:
        self._drawn, self._options = drawn, options
        self._view = View.of(options.camera_pos, options.camera_lookat, options.camera_up, options.camera_fov)
        self._period = 1 / (options.max_FPS or options.refresh_rate)
        self._charts = LiveCharts(drawn)
        self._page = page = Page(drawn.parts, self._view, options.host, options.port, drawn.options.shadow)
        self.url, self._controls, self._keyboard = page.url, page.controls, Keyboard(page.input, self._period)
        self._is_alive, self._has_ended, self._awaits_browser = True, False, options.wait_for_browser
        self._single_steps = threading.Semaphore(0)
        self._followed: RigidEntity | None = None
        self._last_update, self._next_step = time.monotonic(), -math.inf
        self._moment: tuple[Frame, int] | None = None  # the last that was read, and its step
        self._shown: tuple[Any, ...] = ()  # the choices that it was drawn for
        self._diverged: list[int] = []
        self._drawing = threading.Lock()
        self._controls.on_step = self._single_steps.release
        self._controls.set_paused(options.paused)
        if len(drawn.offsets) > 1:
            self._controls.offer_any_environment(len(drawn.offsets))
        self._charts.show_on(page.charts)
        page.start(int(drawn.envs[0]), self._tick)

    def is_alive(self) -> bool:
        """True until `stop`, or until the scene is destroyed. Closing the browser does not end it."""
        return self._is_alive

    def pause(self) -> None:
        """Make the next `scene.step()` wait at its end, as the page's button does."""
        self._controls.set_paused(True)

    def resume(self) -> None:
        """End a pause, as the page's button does."""
        self._controls.set_paused(False)

    def update(self, auto_refresh: bool | None = None, force: bool = False) -> None:
        """Show the scene as it is now, and run the callbacks of pending key events. `scene.step` does both; call this
        after a change that no step follows."""
        arguments.idle_flags(auto_refresh=auto_refresh, force=force)
        self._keyboard.call_due()
        self._show()

    def set_camera_pose(self, pose: Any = None, pos: Any = None, lookat: Any = None) -> None:
        """Move every open page's view: to a transform (4, 4) that looks along its -z, or by points (3,) in m."""
        self._view = self._view.changed(pose, pos, lookat, None, name="pose")
        self._page.set_view(self._view)

    def follow_entity(self, entity: RigidEntity | None) -> None:
        """Keep the entity's base over the page's origin. None stops that."""
        if entity is not None:
            self._drawn.position_of(entity, None)
        self._followed = entity

    def register_keybinds(self, /, *keybinds: Keybind, overwrite: bool = False) -> None:
        """Bind keys on the page, where each also gets a button. One that has the name of an earlier one, or its key,
        modifiers and action, raises unless `overwrite` is set."""
        self._keyboard.change(keybinds, overwrite=arguments.flag("overwrite", overwrite))

    def remap_keybind(
        self, keybind_name: str, new_key: Any, new_key_mods: Any = None, new_key_action: KeyAction | None = None
    ) -> None:
        """Give a binding another key and modifiers (None is any). Without `new_key_action`, it keeps its action."""
        old = self._keyboard.find(keybind_name)
        action = old.key_action if new_key_action is None else new_key_action
        self._keyboard.change((replace(old, key=new_key, key_mods=new_key_mods, key_action=action),), old.name)

    def remove_keybind(self, keybind_name: str) -> None:
        """Remove the binding of this name, and its button."""
        self._keyboard.change(removed=self._keyboard.find(keybind_name).name)

    def add_plugin(self, plugin: Any) -> NoReturn:
        """Not supported: Genesis's plugins draw in an OpenGL window."""
        raise UnsupportedError("add_plugin: plugins draw in an OpenGL window, and this viewer is a web page.")

    def wait(self, again: Callable[[], Any] | None = None) -> None:
        """Keep the page up at the end of a script, until Ctrl-C or `stop`. The page says that the run has ended.

        With `again`, it also gets a button that resets the scene and calls that function.
        """
        if again is not None and not callable(again):
            raise ArgumentError(f"again={brief(again)}: give a function that runs the scene from its start.")
        if self._is_alive:
            logger.info("The run has ended. Its page stays at %s until Ctrl-C.", self.url)
        try:
            while self._is_alive:
                self._set_ended(True, can_repeat=again is not None)
                self.update()
                while self._is_alive and not self._controls.wants_again:
                    self._idle()
                if self._is_alive and again is not None:
                    self._set_ended(False)
                    self._drawn.scene.reset()
                    again()
        except KeyboardInterrupt:
            return
        finally:
            self._set_ended(False)

    def run(self) -> None:
        """Wait for `stop` or Ctrl-C, while another thread steps the scene."""
        with contextlib.suppress(KeyboardInterrupt):
            while self._is_alive:
                time.sleep(_POLL)

    def stop(self) -> None:
        """Close the page. The scene runs on without it."""
        if self._is_alive:
            self._is_alive = False
            self._page.close()

    def _after_step(self, redraw: bool) -> None:
        if not (self._is_alive and redraw):
            return
        self._charts.sample_lines(self._watched())
        has_called = self._keyboard.call_due()
        is_waiting = self._controls.is_paused or self._awaits_browser
        if has_called or is_waiting or time.monotonic() >= self._last_update + self._period:
            self._show(has_lines=not has_called)  # a key may have changed the scene since they were sampled
        if self._awaits_browser and not self._page.is_open:
            logger.info("The run starts when you open %s", self.url)
        while self._is_alive and self._awaits_browser and not self._page.is_open:
            self._idle()
        self._awaits_browser = False
        while self._is_alive and self._controls.is_paused and not self._single_steps.acquire(blocking=False):
            self._idle()
        self._keep_time()

    def _after_reset(self) -> None:
        self._charts.clear()
        self._show()

    def _idle(self) -> None:
        time.sleep(_POLL)
        if self._keyboard.call_due() or self._controls.choices != self._shown:
            self._show()

    def _keep_time(self) -> None:
        """Sleep so as to keep to `realtime_factor`."""
        if self._options.realtime_factor is not None:
            now = time.monotonic()
            period = self._drawn.scene.dt / self._options.realtime_factor
            self._next_step = max(self._next_step + period, now - _MOST_CATCH_UP)
            time.sleep(max(self._next_step - now, 0))

    def _set_ended(self, has_ended: bool, can_repeat: bool = False) -> None:
        self._has_ended = has_ended
        if self._is_alive:
            self._controls.set_ended(has_ended, can_repeat)

    def _watched(self) -> list[int]:
        """The environments that are rendered, and the one that the page has chosen."""
        chosen = self._controls.env
        return sorted({*self._drawn.envs.tolist(), *([] if chosen is None else [chosen])})

    def _show(self, has_lines: bool = False) -> None:
        if not self._is_alive:
            return
        envs = self._watched()
        if not has_lines:
            self._charts.sample_lines(envs)
        self._charts.sample_heat_maps(envs)
        self._moment = self._drawn.frame(envs), self._drawn.scene.t
        self._diverged = np.flatnonzero(self._drawn.diverged()).tolist()
        self._draw()
        self._last_update = time.monotonic()

    def _draw(self) -> bool:
        """The last moment that was read, as the page wants it. False if that lacks the page's environment."""
        with self._drawing:
            choices, drawn = self._controls.choices, self._drawn
            env = choices[0]
            if self._moment is None or (env is not None and env not in self._moment[0].envs):
                return False
            frame = self._moment[0].only(drawn.envs if env is None else env)
            center = np.zeros(3) if env is None else drawn.offsets[env]
            if self._followed is not None:
                # Each morph of the entity has its own base. Those that this environment lacks lie far below.
                bases = frame.poses[0, drawn.real_links == self._followed.base_link_idx, :3]
                center = bases[bases[:, 2].argmax()] * (1, 1, 0)
            self._page.show(frame, center, f"step {self._moment[1]}")
            self._shown = choices
            return True

    def _tick(self) -> str:
        """In the page's thread. Returns what the page is to say."""
        status = self._status(is_drawn=self._controls.choices == self._shown or self._draw())
        return status + (f" Diverged and frozen: environments {brief(self._diverged)}." if self._diverged else "")

    def _status(self, is_drawn: bool) -> str:
        if self._has_ended:
            return "The run has ended."
        if self._controls.is_paused:
            return "Paused."
        if time.monotonic() < self._last_update + self._period + _QUIET:
            return "Running."
        return "Waiting for the script's next step" + ("." if is_drawn else ", to draw that environment.")
