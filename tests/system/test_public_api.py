"""The public names and signatures are pinned. After adding to them, run this file to rewrite public_api.txt."""

import inspect
from enum import Enum
from pathlib import Path

import genesis_sensors as gs
from genesis_sensors import bindings, entity
from genesis_sensors.common.validation import Options
from genesis_sensors.vis import keybindings
from genesis_sensors.vis.camera import Camera
from genesis_sensors.vis.viewer import Viewer

PINNED = Path(__file__).with_name("public_api.txt")
MODULES = (
    gs,
    gs.materials,
    gs.morphs,
    gs.options,
    gs.recorders,
    gs.renderers,
    gs.sensors,
    gs.surfaces,
    gs.utils.geom,
    gs.utils.misc,
    gs.utils.terrain,
    keybindings,
    entity,
    bindings,
)


def signature(function):
    parameters = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
    return str(inspect.Signature(parameters))


def describe(path, thing):
    if inspect.isfunction(thing):
        return [path + signature(thing)]
    if not inspect.isclass(thing) or issubclass(thing, BaseException):
        return [path]
    if issubclass(thing, Options):
        return [
            f"{path}({name}{'' if f.is_required() else f'={f.default!r}'})" for name, f in thing.model_fields.items()
        ]
    if issubclass(thing, Enum | tuple):
        return [f"{path}: {', '.join(getattr(thing, '_fields', None) or thing.__members__)}"]
    is_made_by_users = thing in (gs.Scene, gs.sensors.Custom)
    names = [name for name in dir(thing) if name[0] != "_" or (name == "__init__" and is_made_by_users)]
    members = [(name, getattr(thing, name)) for name in names]
    return [f"{path}.{name}{signature(member) if inspect.isfunction(member) else ''}" for name, member in members]


def public_api():
    named = [(f"{module.__name__}.{name}", getattr(module, name)) for module in MODULES for name in module.__all__]
    named += [("Camera", Camera), ("Viewer", Viewer), ("init", gs.runtime.init_options)]
    return sorted(line.removeprefix("genesis_sensors.") for path, thing in named for line in describe(path, thing))


def test_the_public_names_and_signatures_are_as_pinned():
    assert public_api() == PINNED.read_text().splitlines()


if __name__ == "__main__":
    PINNED.write_text("\n".join(public_api()) + "\n")
