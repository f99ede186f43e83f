"""The buttons and boxes at the top of a page, which stay there while its charts scroll."""

from collections.abc import Callable, Sequence
from html import escape
from typing import Any

_ALL, _ALL_TEXT = -1, "All"


class Controls:
    """viser's threads only set values here; whoever owns the page acts on them."""

    def __init__(self, gui: Any) -> None:
        self._gui, self.is_paused = gui, False
        self.on_step: Callable[[], None] = lambda: None
        self.folder = gui.add_folder("Run")
        with self.folder:
            self._status = gui.add_html("<p class=gs-status></p>")
            self._pause, self._step = gui.add_button("Pause"), gui.add_button("Step")
            self._again = gui.add_button("Run again", visible=False)
            self.clock = gui.add_text("Time", "", disabled=True)
        self._pause.on_click(lambda _: self.set_paused(not self.is_paused))
        self._step.on_click(lambda _: self.on_step() if self.is_paused else self.set_paused(True))
        self._again.on_click(lambda _: setattr(self, "wants_again", True))
        self.wants_again = False
        self.counts = gui.add_text("Drawn", "", disabled=True)
        self._see_through = gui.add_checkbox("See through", False, hint="Shows arrows inside bodies")
        self.env: int | None = None  # None is all that are rendered

    @property
    def is_see_through(self) -> bool:
        return bool(self._see_through.value)

    @property
    def choices(self) -> tuple[Any, ...]:
        """Changes when the page wants the same moment drawn differently."""
        return self.env, self.is_see_through

    def say(self, status: str) -> None:
        self._status.content = f"<p class=gs-status>{escape(status)}</p>"

    def set_paused(self, is_paused: bool) -> None:
        self.is_paused, self._pause.label = is_paused, "Resume" if is_paused else "Pause"

    def set_ended(self, has_ended: bool, can_repeat: bool = False) -> None:
        self._pause.visible = self._step.visible = not has_ended
        self._again.visible, self.wants_again = has_ended and can_repeat, False

    def offer_any_environment(self, n_envs: int) -> None:
        """A box for its number. One beyond the batch is replaced by the nearest, so the box says what is shown."""
        hint = f"0 to {n_envs - 1}; {_ALL} shows all that are rendered"
        with self.folder:
            box = self._gui.add_number("Environment", _ALL, min=_ALL, max=n_envs - 1, step=1, hint=hint)

        @box.on_update
        async def choose(_: Any) -> None:  # viser calls a coroutine at once, and so in order
            if (number := min(max(box.value, _ALL), n_envs - 1)) != box.value:
                box.value = number
            self.env = None if number == _ALL else number

    def offer_environments(self, envs: Sequence[int], first: int | None) -> None:
        self.env = first
        with self.folder:
            menu = self._gui.add_dropdown(
                "Environment", [_ALL_TEXT, *map(str, envs)], initial_value=_ALL_TEXT if first is None else str(first)
            )

        @menu.on_update
        async def choose(_: Any) -> None:
            self.env = next((env for env in envs if str(env) == menu.value), None)
