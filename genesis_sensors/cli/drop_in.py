"""Runs a script written for Genesis, with `genesis` standing for this library in that process only."""

import importlib
import runpy
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from ..errors import GenesisException
from ..loaders.files import assets_folder, search
from .genesis_assets import HOW_TO_GET

# Each of Genesis's modules that scripts import, and the modules of ours that hold its names. Parents come first.
STAND_INS = {
    "genesis": ("", ".utils.geom"),
    "genesis.constants": ("",),
    "genesis.engine": (),
    "genesis.engine.entities": (".entity",),
    "genesis.engine.entities.rigid_entity": (".entity",),
    "genesis.engine.entities.rigid_entity.rigid_entity": (".entity",),
    "genesis.engine.entities.rigid_entity.rigid_geom": (".entity",),
    "genesis.engine.entities.rigid_entity.rigid_joint": (".entity",),
    "genesis.engine.entities.rigid_entity.rigid_link": (".entity",),
    "genesis.engine.scene": (".scene",),
    "genesis.engine.solvers": (".entity",),
    "genesis.engine.solvers.rigid": (".entity",),
    "genesis.engine.solvers.rigid.rigid_solver": (".entity",),
    "genesis.options": (".options",),
    "genesis.options.morphs": (".morphs",),
    "genesis.options.recorders": (".recorders",),
    "genesis.options.renderers": (".options.renderers",),
    "genesis.options.sensors": (".sensors",),
    "genesis.options.sensors.camera": (".sensors.camera_options",),
    "genesis.options.sensors.raycaster": (".sensors.raycaster",),
    "genesis.options.solvers": (".options",),
    "genesis.options.surfaces": (".surfaces",),
    "genesis.options.vis": (".options",),
    "genesis.recorders": (".recorders",),
    "genesis.recorders.plotters": (".recorders.plotters",),
    "genesis.utils": (".utils.misc",),
    "genesis.utils.geom": (".utils.geom",),
    "genesis.utils.image_exporter": (".cli.refused",),
    "genesis.utils.misc": (".utils.misc", ".cli.refused"),
    "genesis.utils.terrain": (".utils.terrain",),
    "genesis.vis": (),
    "genesis.vis.camera": (".vis.camera",),
    "genesis.vis.keybindings": (".vis.keybindings",),
    "genesis.vis.viewer": (".vis.viewer",),
}


def run(script: str, arguments: list[str], assets: Path | None) -> None:
    search.folder, search.advice = assets, "" if assets else HOW_TO_GET
    install()
    # Scripts also look for the files beside the package.
    sys.modules["genesis"].__file__ = str((assets or assets_folder()).with_name("__init__.py"))
    sys.argv = [script, *arguments]
    sys.path[0] = str(Path(script).resolve().parent)
    runpy.run_path(script, run_name="__main__")


def install() -> None:
    for name, sources in STAND_INS.items():
        sys.modules[name] = module = _StandIn(name, sources)
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], child, module)
    sys.meta_path.insert(0, _Refuser())


class _StandIn(ModuleType):
    def __init__(self, name: str, sources: tuple[str, ...]) -> None:
        super().__init__(name)
        self.__path__, self.__spec__ = [], ModuleSpec(name, None, is_package=True)
        self._sources = [importlib.import_module("genesis_sensors" + source) for source in sources]

    def __getattr__(self, name: str) -> Any:
        for source in self._sources:
            if hasattr(source, name):
                return getattr(source, name)
        raise AttributeError(f"{self.__name__}.{name} has no counterpart in genesis_sensors; see docs/from-genesis.md")


class _Refuser:
    """Says why an import of any other part of Genesis fails, and keeps an installed Genesis out of it."""

    def find_spec(self, name: str, *context: Any) -> None:
        if name.startswith("genesis."):
            raise _MissingPart(f"{name} has no counterpart in genesis_sensors; see docs/from-genesis.md.")


class _MissingPart(GenesisException, ImportError):
    pass
