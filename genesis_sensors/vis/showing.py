"""The part of a `Scene` that shows it. What is not asked for is neither imported nor run."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from torch import Tensor

from ..common.validation import brief, plain
from ..entity import RigidEntity
from ..errors import ArgumentError
from ..model.assembly import PlacedLink
from ..options import ProfilingOptions, ViewerOptions, VisOptions
from ..sensors.camera import Shot
from ..sensors.suite import Suite
from .debug_drawing import DebugDrawing
from .drawn_scene import DrawnScene, SceneSource
from .rate import RateReport

if TYPE_CHECKING:
    from .camera import Camera
    from .page import Page
    from .viewer import Viewer


class Showing(DebugDrawing):
    def __init__(
        self,
        vis_options: VisOptions,
        viewer_options: ViewerOptions,
        profiling_options: ProfilingOptions,
        show_viewer: bool,
        require_built: Callable[[], None],
        entities: list[RigidEntity],
    ) -> None:
        """`entities` is the scene's own list, which grows until `build`."""
        if not isinstance(plain(show_viewer), int | None):
            raise ArgumentError(f"show_viewer={brief(show_viewer)}: give True or False.")
        super().__init__()
        self.vis_options, self.viewer_options, self.profiling_options = vis_options, viewer_options, profiling_options
        self._wants_viewer, self._require_built = bool(show_viewer), require_built
        self._shown_entities, self._has_started = entities, False
        self._cameras: list[Camera] = []
        self._drawn: DrawnScene | None = None
        self._viewer: Viewer | None = None
        self._rate: RateReport | None = None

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
            fov: The vertical field of view, in degrees.
            debug: Also show the sensors' arrows, contacts, axes and debug shapes. False by default.
            env_idx: Show this environment alone, and take poses in its coordinates. None shows all that are rendered.
            near, far: What is seen lies between these depths: 0.1 and 20 m.
        """
        from .camera import Camera

        options |= {"model": model, "res": res, "fov": fov}
        camera = Camera(len(self._cameras), self._drawn_scene, self._shown_entities, pos, lookat, up, **options)
        if self._has_started:
            self._require_built()
            camera._env()
        self._cameras.append(camera)
        return camera

    @contextlib.contextmanager
    def _start_showing(self, scene: SceneSource, links: list[PlacedLink], suite: Suite) -> Iterator[Page | None]:
        """Gives the viewer's page, if there is one, and closes it again if the block raises."""
        self._drawn = drawn = DrawnScene(
            scene, links, suite, self._debug_objects.values(), lambda: [camera._outline() for camera in self._cameras]
        )
        for camera in self._cameras:
            camera._start()
        with contextlib.ExitStack() as undo:
            viewer = None
            if self._wants_viewer:
                from .viewer import Viewer

                viewer = Viewer(drawn, self.viewer_options)
                undo.callback(viewer.stop)
                viewer.update()
            yield viewer._page if viewer else None
            undo.pop_all()
        self._viewer, self._has_started = viewer, True
        self._rate = RateReport(scene.n_envs) if self.profiling_options.show_FPS else None

    def _shoot(self, shot: Shot) -> Tensor:
        from .sensor_pictures import shoot

        return shoot(self._drawn_scene(), shot)

    def _show_step(self, update_visualizer: bool) -> None:
        for camera in self._cameras:
            camera._after_step(self._drawn_scene().scene.dt)
        if self._rate is not None:
            self._rate.after_step()
        if self._viewer is not None:
            self._viewer._after_step(update_visualizer)

    def _show_reset(self) -> None:
        if self._viewer is not None:
            self._viewer._after_reset()

    def _stop_showing(self) -> None:
        """It may be called twice. If one camera fails to write its movie, the others still write theirs."""
        with contextlib.ExitStack() as closing:
            if self._viewer is not None:
                closing.callback(self._viewer.stop)
            for camera in self._cameras:
                closing.callback(camera._close)
            self._drawn, self._has_started = None, True

    def _drawn_scene(self) -> DrawnScene:
        self._require_built()
        assert self._drawn is not None
        return self._drawn


class Visualizer:
    """What `scene.visualizer` returns: the scene's `viewer` (or None) and its `cameras`."""

    def __init__(self, viewer: Viewer | None, cameras: list[Camera]) -> None:
        self.viewer, self.cameras = viewer, cameras

    def update(self, force: bool = True) -> None:
        """Bring the viewer up to date, if there is one. Cameras always are."""
        if self.viewer is not None:
            self.viewer.update()
