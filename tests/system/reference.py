"""Writes docs/reference from the docstrings. `make reference` runs it."""

import ast
import inspect
import re
from enum import Enum
from functools import cached_property
from pathlib import Path

from test_public_api import MODULES, signature

import genesis_sensors as gs
from genesis_sensors import bindings, entity
from genesis_sensors.common.validation import Options
from genesis_sensors.vis import keybindings
from genesis_sensors.vis.camera import Camera
from genesis_sensors.vis.viewer import Viewer

FOLDER = Path(__file__).parents[2] / "docs" / "reference"
NOTICE = "<!-- Made from the docstrings by `make reference`. -->"
REFUSAL = "(entity, *arguments, **options)"  # the signature of a call that a KinematicEntity refuses
PAGES = {
    "scene": ("`gs.init` and `gs.Scene`", [gs]),
    "entities": ("Entities, links, joints, geoms and the solver", [entity]),
    "sensors": ("Sensors and their readings", [gs.sensors]),
    "morphs": ("Morphs: shapes and files", [gs.morphs]),
    "options": ("Options and materials", [gs.options, gs.materials]),
    "bindings": ("Contact bindings", [bindings]),
    "seeing": ("Cameras, the viewer, recorders and surfaces", [gs.recorders, gs.renderers, gs.surfaces, keybindings]),
    "utils": ("Rotations, terrain and other helpers", [gs.utils.geom, gs.utils.misc, gs.utils.terrain]),
}
INTRODUCTION = """# API reference

`gs` is `import genesis_sensors as gs`. `[B,]` is the axis of environments, which a scene built with `n_envs=0` leaves
out, and `[H,]` is that of a sensor's history. [Conventions](../conventions.md) gives the units, the frames and what
`envs_idx` takes. Options are keywords only."""


def prose(thing):
    """Its own docstring as Markdown, with each `Args:` or `Attributes:` section as a list."""
    text = inspect.cleandoc(thing.__doc__ or "") if inspect.isclass(thing) else inspect.getdoc(thing) or ""
    if inspect.isclass(thing) and (text.startswith(f"{thing.__name__}(") or text == "An enumeration."):
        return ""
    text = re.sub(r"^(Args|Attributes):\n", "", text, flags=re.MULTILINE)
    text = re.sub(r"^ {4}([\w*][\w*, ]*):", lambda match: f"- `{match[1]}`:", text, flags=re.MULTILINE)
    text = re.sub(r"\n {8,}", "\n  ", text)
    return re.sub(r"\bdocs/([\w-]+\.md)", r"[\1](../\1)", text)


def call(name, function):
    return f"`{name}{re.sub(r'^[(](self|cls)(, )?', '(', signature(function))}`"


def options_of(kind):
    fields = kind.model_fields.items()
    defaults = {name: f"={f.get_default(call_default_factory=True)!r}" for name, f in fields if not f.is_required()}
    listed = (f"`{name}{defaults.get(name, '')}`" for name, _ in fields)
    return f"Options: {', '.join(listed) or 'none'}."


def ancestors(kind):
    return [base for base in kind.__mro__[1:] if base.__module__.startswith("genesis_sensors") and base is not Options]


def attributes(kind):
    """Those of its instances, which `dir` does not find on the class."""
    nodes = (node for owner in (kind, *ancestors(kind)) for node in ast.walk(ast.parse(inspect.getsource(owner))))
    stored = (node for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store))
    names = {node.attr for node in stored if ast.unparse(node.value) == "self" and node.attr[0] != "_"}
    return names - set(dir(kind))


def members(kind, public_base):
    """Those that no other entry lists, in the order of their names."""
    bare = [f"`{name}`" for name in sorted(attributes(kind) - (attributes(public_base) if public_base else set()))]
    for name in (name for name in dir(kind) if name[0] != "_"):
        member = inspect.getattr_static(kind, name)
        if public_base and member is inspect.getattr_static(public_base, name, None):
            continue
        member = getattr(kind, name)
        if inspect.isfunction(member) and signature(member) == REFUSAL:
            continue
        is_call = inspect.isfunction(member) or inspect.ismethod(member)
        title = call(name, member) if is_call else f"`{name}`"
        text = prose(member) if is_call or isinstance(member, property | cached_property) else ""
        if text:
            yield from (f"### {title}", text)
        else:
            bare.append(title)
    if bare:
        yield from (f"### Also on `{kind.__name__}`", ", ".join(bare))


def entry(path, thing, paths):
    if inspect.isfunction(thing):
        yield from (f"## {call(path, thing)}", prose(thing))
        return
    yield f"## `{path}`"
    if not inspect.isclass(thing):
        return
    if paths[thing] != path:
        yield f"Another name for `{paths[thing]}`."
        return
    yield prose(thing)
    public_base = next((base for base in ancestors(thing) if base in paths), None)
    if issubclass(thing, Options):
        yield options_of(thing)
        if bases := [f"`{paths.get(base, base.__name__)}`" for base in ancestors(thing) if prose(base)]:
            yield f"See also {', '.join(bases)}."
    elif issubclass(thing, Enum | tuple):
        yield ", ".join(f"`{name}`" for name in getattr(thing, "_fields", None) or thing.__members__)
    elif not issubclass(thing, BaseException):
        yield from [call(path, thing.__init__)] if thing in (gs.Scene, gs.sensors.Custom) else []
        yield from [f"It also has the members of `{paths[public_base]}`."] if public_base else []
        yield from members(thing, public_base)


def named_in(modules):
    for module in modules:
        prefix = module.__name__.replace("genesis_sensors", "gs")
        things = ((f"{prefix}.{name}", getattr(module, name)) for name in module.__all__)
        yield from ((path, thing) for path, thing in things if not inspect.ismodule(thing))


def pages():
    assert {module for _, modules in PAGES.values() for module in modules} == set(MODULES)
    named = {page: list(named_in(modules)) for page, (_, modules) in PAGES.items()}
    named["seeing"] = [("Camera", Camera), ("Viewer", Viewer), *named["seeing"]]
    paths = {thing: path for things in named.values() for path, thing in reversed(things) if inspect.isclass(thing)}
    links = "\n".join(f"- [{title}]({page}.md)" for page, (title, _) in PAGES.items())
    texts = {"README.md": [INTRODUCTION, links]}
    for page, things in named.items():
        options = [thing for _, thing in things if inspect.isclass(thing) and issubclass(thing, Options)]
        shared = dict.fromkeys(
            base for kind in options for base in ancestors(kind) if base not in paths and prose(base)
        )
        blocks = [f"# {PAGES[page][0]}", *(block for path, thing in things for block in entry(path, thing, paths))]
        blocks += [block for base in shared for block in (f"## Shared options: `{base.__name__}`", prose(base))]
        texts[f"{page}.md"] = blocks
    return {name: "\n\n".join([NOTICE, *filter(None, blocks)]) + "\n" for name, blocks in texts.items()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in pages().items():
        (FOLDER / name).write_text(text)
