"""Keys and held buttons, which viser does not report. page.js writes them into a hidden text box."""

import contextlib
import json
from collections import deque
from html import escape
from importlib.resources import files
from typing import Any, NamedTuple

SLIDER = "slider"  # stands for a key that is down while a slider is held


class KeyEvent(NamedTuple):
    """`key` is page.js's name for it, and `mods` a sum of `KeyMod`s."""

    key: str
    mods: int
    is_down: bool


class PageInput:
    def __init__(self, server: Any) -> None:
        gui, folder = server.gui, files(__package__)
        self.events: deque[KeyEvent] = deque(maxlen=1000)
        self._held: dict[tuple[int, str], KeyEvent] = {}  # by browser and key
        mailbox = gui.add_text("", "", visible=False)
        mailbox.on_update(self._receive)
        # A script that is put into a page as HTML does not run, unless it is in a frame of its own.
        source = (folder / "page.js").read_text().replace("MAILBOX", json.dumps(mailbox._impl.uuid))
        script = escape(f"<script>parent.eval({json.dumps(source)})</script>")
        gui.add_html(f'<style>{(folder / "page.css").read_text()}</style><iframe hidden srcdoc="{script}"></iframe>')
        self._buttons = gui.add_html("")
        server.on_client_disconnect(self._release_all)

    @property
    def held(self) -> list[KeyEvent]:
        return list(self._held.copy().values())

    def offer(self, buttons: list[tuple[str, int | None, str, str]]) -> None:
        """The keys to listen for, each with its modifiers (None is any), its label, and what it does."""
        html = (
            f'<button data-key="{escape(key)}" data-mods="{"" if mods is None else mods}">'
            f"<kbd>{escape(label)}</kbd> {escape(purpose)}</button>"
            for key, mods, label, purpose in buttons
        )
        self._buttons.content = f"<div class=gs-keys>{''.join(html)}</div>"

    async def _receive(self, update: Any) -> None:
        with contextlib.suppress(ValueError, TypeError):
            key, mods, is_down, _ = json.loads(update.target.value)
            self._note(update.client_id, KeyEvent(str(key), int(mods), bool(is_down)))

    async def _release_all(self, client: Any) -> None:
        for (browser, _), event in self._held.copy().items():
            if browser == client.client_id:
                self._note(browser, event._replace(is_down=False))

    def _note(self, browser: int, event: KeyEvent) -> None:
        if event.is_down:
            self._held[browser, event.key] = event
        else:
            self._held.pop((browser, event.key), None)
        self.events.append(event)
