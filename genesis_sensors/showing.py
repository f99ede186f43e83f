"""The part of a `Scene` that shows and records it."""

from typing import Any


class Showing:
    def _init_showing(self, vis_options: Any, viewer_options: Any, profiling_options: Any, show_viewer: bool) -> None:
        """The end of `Scene.__init__`."""

    def _note_surface(self, surface: Any) -> Any:
        """Check `add_entity`'s `surface` before anything is added; the result is stored as `entity.surface`."""
        return surface

    def _start_showing(self) -> None:
        """The end of `build`. If it raises, the scene goes back to being unbuilt."""

    def _show_step(self, update_visualizer: bool) -> None:
        """The end of `step`."""

    def _show_reset(self, envs: Any) -> None:
        """The end of `reset`."""

    def _stop_showing(self) -> None:
        """The start of `destroy`, which may be called twice."""

    def add_recorder(self, data_func: Any, rec_options: Any) -> Any:
        raise NotImplementedError
