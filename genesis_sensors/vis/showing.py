"""The part of a `Scene` that shows and records it. What is not asked for is neither imported nor run."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

from ..common.validation import brief, plain
from ..errors import ArgumentError
from ..host.batch import Batch
from ..options.vis import ProfilingOptions, ViewerOptions, VisOptions
from ..recorders.recorder import Recorder, RecorderOptions
from ..recorders.recording import Recording
from ..surfaces import Surface
from .debug_drawing import DebugDrawing
from .rate import RateReport
from .stage import Stage

if TYPE_CHECKING:
    from ..scene import Scene
    from .camera import Camera
    from .viewer import Viewer


class Showing(DebugDrawing):
    _batch: Batch

    @property
    def viewer(self) -> Viewer | None:
        """The live page, once a scene with `show_viewer=True` is built."""
        return self._viewer

    @property
    def visualizer(self) -> Visualizer:
        """For scripts that call `scene.visualizer.update()`."""
        return Visualizer(self._viewer, list(self._cameras))

    def add_camera(
        self,
        model: str = "pinhole",
        res: Any = (320, 320),
        pos: Any = (0.5, 2.5, 3.5),
        lookat: Any = (0.5, 0.5, 0.5),
        up: Any = (0.0, 0.0, 1.0),
        fov: float = 30.0,
        **options: Any,
    ) -> Camera:
        """A camera that needs no display. It may be added before or after `build`.

        Args:
            res: Width and height, in pixels.
            pos, lookat, up: (3,) m, in the world.
            fov: The vertical angle of view, in degrees.
            debug: Also show marks: the sensors' arrows, contacts, axes and debug shapes. False by default.
            env_idx: Show this environment alone, and take poses in its coordinates. None shows all that are rendered.
            near, far: What is seen lies between these depths: 0.1 and 20 m.
        """
        from .camera import Camera

        camera = Camera(
            len(self._cameras), self._built_stage, pos, lookat, up, model=model, res=res, fov=fov, **options
        )
        if self._batch.is_built or self._batch.is_destroyed:
            self._batch.require_built()
            camera._env()
        self._cameras.append(camera)
        return camera

    def add_recorder(self, data_func: Callable[[], Any] | None, rec_options: RecorderOptions) -> Recorder:
        """Record what `data_func()` returns at `build` and after each step, to one of `gs.recorders`.

        It may return a number, an array or tensor, or a dict or named tuple of those; names and shapes must stay the
        same. A `Replay` needs no values, so there it may be None.
        """
        self._batch.require_unbuilt("add_recorder")
        return self._recording.add(data_func, rec_options)

    def start_recording(self, data_func: Callable[[], Any] | None, rec_options: RecorderOptions) -> Recorder:
        """An older name of `add_recorder`."""
        return self.add_recorder(data_func, rec_options)

    def stop_recording(self) -> None:
        """Finish every recorder's file. `destroy` does so too, and so does the end of the script."""
        self._recording.stop()

    def _init_showing(
        self,
        vis_options: VisOptions,
        viewer_options: ViewerOptions,
        profiling_options: ProfilingOptions,
        show_viewer: bool,
    ) -> None:
        """The end of `Scene.__init__`."""
        if not isinstance(plain(show_viewer), int | None):
            raise ArgumentError(f"show_viewer={brief(show_viewer)}: give True or False.")
        self.vis_options, self.viewer_options, self.profiling_options = vis_options, viewer_options, profiling_options
        self._wants_viewer = bool(show_viewer)
        self._debug_objects = {}
        self._cameras: list[Camera] = []
        self._recording = Recording()
        self._stage: Stage | None = None
        self._viewer: Viewer | None = None
        self._rate: RateReport | None = None

    def _note_surface(self, surface: Any, vis_mode: Any) -> Surface | None:
        """Check `add_entity`'s `surface` before anything is added; the result is stored as `entity.surface`."""
        if surface is not None and not isinstance(surface, Surface):
            raise ArgumentError(f"surface={brief(surface)}: give one such as gs.surfaces.Default(color=(1, 0, 0)).")
        if vis_mode is None:
            return surface
        surface = surface or Surface()
        return type(surface)(**{**surface.model_dump(), "vis_mode": vis_mode})

    def _start_showing(self) -> None:
        """The end of `build`. If it raises, the scene goes back to being unbuilt."""
        self._stage = stage = Stage(cast("Scene", self))
        for camera in self._cameras:
            camera._env()
        with contextlib.ExitStack() as undo:
            viewer = None
            if self._wants_viewer:
                from .viewer import Viewer

                viewer = Viewer(stage, self.viewer_options)
                undo.callback(viewer.stop)
                viewer.update()
            self._recording.start(stage, viewer._page if viewer else None)
            undo.pop_all()
        self._viewer = viewer
        self._rate = RateReport(self._batch.n_envs) if self.profiling_options.show_FPS else None

    def _show_step(self, update_visualizer: bool) -> None:
        """The end of `step`."""
        if self._recording.is_on:
            self._recording.after_step(self._built_stage())
        if self._rate is not None:
            self._rate.after_step()
        if self._viewer is not None:
            self._viewer._after_step(update_visualizer)

    def _show_reset(self, envs: Any) -> None:
        """The end of `reset`. Training loops reset a few environments at most steps, and that is let pass."""
        if envs is None:
            self._recording.after_reset()
            self.visualizer.update()

    def _stop_showing(self) -> None:
        """The start of `destroy`, which may be called twice. One failure does not keep the other files unfinished."""
        with contextlib.ExitStack() as closing:
            if self._viewer is not None:
                closing.callback(self._viewer.stop)
            for camera in self._cameras:
                closing.callback(camera._close)
            closing.callback(self._recording.stop)
            self._stage = None

    def _built_stage(self) -> Stage:
        self._batch.require_built()
        assert self._stage is not None
        return self._stage


class Visualizer:
    def __init__(self, viewer: Viewer | None, cameras: list[Camera]) -> None:
        self.viewer, self.cameras = viewer, cameras

    def update(self, force: bool = True) -> None:
        """Bring the viewer up to date, if there is one. Cameras always are."""
        if self.viewer is not None:
            self.viewer.update()
