"""A viewer's key bindings: which there are, and calling them."""

import math
import time
from typing import Any

from ..common.validation import brief
from ..errors import ArgumentError
from .keybindings import KeyAction, Keybind, chord_of, label_of
from .page_input import KeyEvent, PageInput


class Keyboard:
    def __init__(self, page_input: PageInput, hold_period: float) -> None:
        self._input, self._hold_period = page_input, hold_period
        self._keybinds: dict[str, Keybind] = {}
        self._next_hold, self._is_calling = -math.inf, False

    def find(self, name: Any) -> Keybind:
        if not isinstance(name, str) or name not in self._keybinds:
            raise ArgumentError(f"No keybind is named {brief(name)}. There are: {', '.join(self._keybinds) or 'none'}.")
        return self._keybinds[name]

    def change(self, added: tuple[Any, ...] = (), removed: str | None = None, overwrite: bool = False) -> None:
        """Add and remove bindings. If one is refused, none changes."""
        keybinds = {name: keybind for name, keybind in self._keybinds.items() if name != removed}
        for new in added:
            if not isinstance(new, Keybind):
                raise ArgumentError(f"keybinds={brief(new)}: give each as a Keybind.")
            for old in [old for old in keybinds.values() if _clash(old, new)]:
                if old.protected or not overwrite:
                    advice = "which is protected" if old.protected else "which overwrite=True would replace"
                    raise ArgumentError(f"Keybind {new.name!r} has the name or key of {old.name!r}, {advice}.")
                del keybinds[old.name]
            keybinds[new.name] = new
        self._keybinds = keybinds
        by_chord: dict[tuple[str, int | None], list[Keybind]] = {}
        for keybind in keybinds.values():
            by_chord.setdefault(chord_of(keybind), []).append(keybind)
        self._input.offer(
            [(*chord, label_of(same[0]), " / ".join(each.name for each in same)) for chord, same in by_chord.items()]
        )

    def call_due(self) -> bool:
        """Run the callbacks of pending key events; True if any ran. One that steps the scene does not re-enter this."""
        if self._is_calling:
            return False
        self._is_calling, n_called, now = True, 0, time.monotonic()
        try:
            while self._input.events:
                event = self._input.events.popleft()
                n_called += self._call(event, KeyAction.PRESS if event.is_down else KeyAction.RELEASE)
                if event.is_down and event not in self._input.held:  # a tap between two steps still counts
                    n_called += self._call(event, KeyAction.HOLD)
            if now >= self._next_hold:
                self._next_hold = max(self._next_hold + self._hold_period, now)
                n_called += sum(self._call(event, KeyAction.HOLD) for event in self._input.held)
        finally:
            self._is_calling = False
        return n_called > 0

    def _call(self, event: KeyEvent, action: KeyAction) -> bool:
        """The binding for exactly these modifiers, or else the one for any."""
        bound = {chord_of(keybind): keybind for keybind in self._keybinds.values() if keybind.key_action == action}
        keybind = bound.get((event.key, event.mods)) or bound.get((event.key, None))
        if keybind is None or keybind.callback is None:
            return False
        keybind.callback(*keybind.args, **(keybind.kwargs or {}))
        return True


def _clash(old: Keybind, new: Keybind) -> bool:
    (old_key, old_mods), (new_key, new_mods) = chord_of(old), chord_of(new)
    is_twin = (old_mods, old.key_action) == (new_mods, new.key_action)
    return old.name == new.name or (old_key == new_key and (is_twin or not (old.allow_overload and new.allow_overload)))
