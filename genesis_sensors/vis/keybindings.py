"""Keys, and what to call when they are pressed on the viewer's page: see `scene.viewer.register_keybinds`."""

import string
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any

from ..common.validation import brief
from ..errors import ArgumentError

__all__ = ["Key", "KeyAction", "KeyMod", "Keybind"]

_PUNCTUATION = [
    "EXCLAMATION",
    "DOUBLEQUOTE",
    "HASH",
    "DOLLAR",
    "PERCENT",
    "AMPERSAND",
    "APOSTROPHE",
    "PARENLEFT",
    "PARENRIGHT",
    "ASTERISK",
    "PLUS",
    "COMMA",
    "MINUS",
    "PERIOD",
    "SLASH",
    "COLON",
    "SEMICOLON",
    "LESS",
    "EQUAL",
    "GREATER",
    "QUESTION",
    "AT",
    "BRACKETLEFT",
    "BACKSLASH",
    "BRACKETRIGHT",
    "ASCIICIRCUM",
    "UNDERSCORE",
    "GRAVE",
    "BRACELEFT",
    "BAR",
    "BRACERIGHT",
    "ASCIITILDE",
]
_CHARACTERS = {
    "SPACE": " ",
    **{letter.upper(): letter for letter in string.ascii_lowercase},
    **{f"_{digit}": digit for digit in string.digits},
    **dict(zip(_PUNCTUATION, string.punctuation, strict=True)),
    "POUND": "#",
    "QUOTELEFT": "`",
}
_SIDES = {"L": (0, "left"), "R": (1, "right")}
_MODIFIERS = {
    "SHIFT": (0xFFE1, "shift"),
    "CTRL": (0xFFE3, "control"),
    "META": (0xFFE7, "meta"),
    "ALT": (0xFFE9, "alt"),
    "WINDOWS": (0xFFEB, "meta"),
    "COMMAND": (0xFFED, "meta"),
    "OPTION": (0xFFEF, "alt"),
}
_NUMBER_PAD = {
    "ENTER": 0xFF8D, "MULTIPLY": 0xFFAA, "ADD": 0xFFAB, "SUBTRACT": 0xFFAD, "DECIMAL": 0xFFAE, "DIVIDE": 0xFFAF,
    "EQUAL": 0xFFBD,
}  # fmt: skip
_NAMED_ALIKE = {
    "BACKSPACE": 0xFF08, "TAB": 0xFF09, "CLEAR": 0xFF0B, "ENTER": 0xFF0D, "PAUSE": 0xFF13, "SCROLLLOCK": 0xFF14,
    "ESCAPE": 0xFF1B, "HOME": 0xFF50, "PAGEUP": 0xFF55, "PAGEDOWN": 0xFF56, "END": 0xFF57, "INSERT": 0xFF63,
    "HELP": 0xFF6A, "NUMLOCK": 0xFF7F, "CAPSLOCK": 0xFFE5, "DELETE": 0xFFFF,
}  # fmt: skip
# Each key's X11 keysym, and what a browser calls it, in lower case.
_KEYS: dict[str, tuple[int, str]] = {
    **{name: (ord(character), character) for name, character in _CHARACTERS.items()},
    **{name: (0xFF51 + k, f"arrow{name.lower()}") for k, name in enumerate(("LEFT", "UP", "RIGHT", "DOWN"))},
    **{f"F{k + 1}": (0xFFBE + k, f"f{k + 1}") for k in range(24)},
    **{f"NUM_{k}": (0xFFB0 + k, f"numpad{k}") for k in range(10)},
    **{f"NUM_{name}": (code, f"numpad{name.lower()}") for name, code in _NUMBER_PAD.items()},
    **{name: (code, name.lower()) for name, code in _NAMED_ALIKE.items()},
    **{
        letter + name: (code + offset, stem + side)
        for name, (code, stem) in _MODIFIERS.items()
        for letter, (offset, side) in _SIDES.items()
    },
    "RETURN": (0xFF0D, "enter"),
    "PRINT": (0xFF61, "printscreen"),
    "MENU": (0xFF67, "contextmenu"),
}

if TYPE_CHECKING:
    Key: Any
else:
    Key = IntEnum("Key", {name: code for name, (code, _) in _KEYS.items()}, module=__name__)
    Key.__doc__ = "Such as `Key.A`, `Key._1`, `Key.SPACE`, `Key.UP`, `Key.F1` and `Key.NUM_0`."


class KeyMod(IntEnum):
    """Modifier keys. OPTION acts as ALT, and COMMAND as WINDOWS. A `Keybind` refuses the lock keys and FUNCTION."""

    SHIFT = 1
    CTRL = 2
    ALT = 4
    CAPSLOCK = 8
    NUMLOCK = 16
    WINDOWS = 32
    COMMAND = 64
    OPTION = 128
    SCROLLLOCK = 256
    FUNCTION = 512


_REPORTED_AS = {
    **{mod: mod for mod in (KeyMod.SHIFT, KeyMod.CTRL, KeyMod.ALT, KeyMod.WINDOWS)},
    KeyMod.COMMAND: KeyMod.WINDOWS,
    KeyMod.OPTION: KeyMod.ALT,
}


class KeyAction(IntEnum):
    """When a callback runs: once on PRESS, at the viewer's refresh rate during a HOLD, or once on RELEASE."""

    PRESS = 0
    HOLD = 1
    RELEASE = 2


@dataclass
class Keybind:
    """`callback(*args, **kwargs)` is called in the thread that steps the scene, between steps.

    Attributes:
        name: Shown on the key's button.
        key_mods: Exactly these modifiers must be held. None is any.
        protected: `overwrite=True` does not replace it.
        allow_overload: Other bindings may have the same key, with another action or other modifiers.
    """

    name: str
    key: Key
    key_action: KeyAction = KeyAction.RELEASE
    key_mods: tuple[KeyMod, ...] | None = None
    callback: Callable[..., Any] | None = None
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] | None = field(default_factory=dict)
    protected: bool = False
    allow_overload: bool = True

    def __post_init__(self) -> None:
        mods = () if self.key_mods is None else self.key_mods
        are_reported = isinstance(mods, tuple | list) and all(mod in tuple(_REPORTED_AS) for mod in mods)
        rules = {
            "name": (isinstance(self.name, str) and self.name, "some text"),
            "key": (self.key in tuple(Key), "one such as Key.SPACE"),
            "key_action": (self.key_action in tuple(KeyAction), "KeyAction.PRESS, HOLD or RELEASE"),
            "key_mods": (are_reported, "a tuple of KeyMod.SHIFT, CTRL, ALT, OPTION, WINDOWS or COMMAND"),
            "callback": (self.callback is None or callable(self.callback), "a function"),
            "args": (isinstance(self.args, tuple | list), "a tuple"),
            "kwargs": (isinstance(self.kwargs, dict | None), "a dict"),
        }
        for name, (is_sound, advice) in rules.items():
            if not is_sound:
                raise ArgumentError(f"Keybind({name}={brief(getattr(self, name))}): give {advice}.")


def chord_of(keybind: Keybind) -> tuple[str, int | None]:
    """Its key and modifiers as a page reports them."""
    mods = None if keybind.key_mods is None else sum({_REPORTED_AS[mod] for mod in keybind.key_mods})
    return _KEYS[Key(keybind.key).name][1], mods


def label_of(keybind: Keybind) -> str:
    """Such as "Ctrl+Space"."""
    name = Key(keybind.key).name
    words = [*(KeyMod(mod).name for mod in keybind.key_mods or ()), _CHARACTERS.get(name, "").strip() or name]
    return "+".join(word.capitalize() for word in words)
