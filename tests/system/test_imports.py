"""Imports run one way, down the table in docs/architecture.md."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import genesis_sensors

PACKAGE = Path(genesis_sensors.__file__).parent
# A part may import from those before it.
ORDER = (
    *("errors", "common", "materials", "morphs", "options", "surfaces", "model", "loaders", "utils", "jit", "engine"),
    *("host", "planning", "runtime", "entity", "sensors", "bindings", "vis", "recorders", "saving"),
    *("scene_arguments", "scene", "cli", "__main__", "__init__"),
)
# And of those, some parts may use only a few.
ONLY = {
    "loaders": {"errors", "common", "materials", "morphs", "model"},
    "jit": {"errors", "common"},
    "engine": {"model", "jit"},
}


def part_of(file):
    return file.relative_to(PACKAGE).parts[0].removesuffix(".py")


def nodes(part):
    files = [file for file in PACKAGE.rglob("*.py") if part_of(file) == part]
    return [(file, node) for file in files for node in ast.walk(ast.parse(file.read_text()))]


def imports(part):
    """Full dotted names, also of what is imported inside a function or for type checking only."""
    names = set()
    for file, node in nodes(part):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            package = ".".join(file.relative_to(PACKAGE.parent).parts[:-1])
            module = resolve_name("." * node.level + (node.module or ""), package)
            names |= {f"{module}.{alias.name}" for alias in node.names}
    return names


def test_every_part_has_its_place():
    assert {part_of(file) for file in PACKAGE.rglob("*.py")} == set(ORDER)


@pytest.mark.parametrize("part", ORDER)
def test_a_part_imports_only_from_those_before_it(part):
    used = {name.split(".")[1] for name in imports(part) if name.startswith("genesis_sensors.")}
    assert used - {part} <= ONLY.get(part, set(ORDER[: ORDER.index(part)]))


def test_only_the_compiler_imports_taichi():
    assert [part for part in ORDER if any(name.split(".")[0] == "taichi" for name in imports(part))] == ["jit"]


def test_the_engine_holds_no_host_code():
    assert not [name for name in imports("engine") if name.startswith(("numpy", "torch", "genesis_sensors.jit.arena"))]


@pytest.mark.parametrize("part", ["vis", "recorders"])
def test_what_shows_a_scene_reads_no_private_field_of_it(part):
    owners = ("scene", "entity", "link", "sensor", "solver", "suite")
    private = [node for _, node in nodes(part) if isinstance(node, ast.Attribute) and node.attr.startswith("_")]
    assert not [ast.unparse(node) for node in private if ast.unparse(node.value).endswith(owners)]


def test_the_wheel_lists_every_package():
    listed = (PACKAGE.parent / "setup.cfg").read_text().split()
    folders = [file.parent.relative_to(PACKAGE.parent) for file in PACKAGE.rglob("__init__.py")]
    assert not [folder for folder in folders if ".".join(folder.parts) not in listed]
