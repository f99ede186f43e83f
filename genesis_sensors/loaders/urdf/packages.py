"""Finding the meshes that a URDF names, and the ROS packages that hold them."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from ...errors import GenesisException, warn
from ..files import first_file
from ..xml_tree import Element, read_xml

_SKIPPED = ("CATKIN_IGNORE", "COLCON_IGNORE", "AMENT_IGNORE")


class MeshFinder:
    """For one robot file in `folder`. It searches the package path at most once."""

    def __init__(self, folder: Path, robot: Element) -> None:
        self._folder, self._ancestors = folder, (folder, *folder.parents)
        compilers = robot.find_all("mujoco/compiler")
        self._mesh_folders = [folder / name for each in compilers if (name := each.attributes.get("meshdir"))]
        self._guesses: dict[Path, str] = {}  # paths that leave the package's name out, and that name
        self._reported: set[str] = set()

    def find(self, reference: str, place: str) -> Path:
        """`reference` is a path, or a `package://`, `model://` or `file://` address."""
        spellings = dict.fromkeys([reference, unquote(reference).replace("\\", "/").strip()])
        self._guesses.clear()
        candidates = (path for spelling in spellings for path in self._candidates(spelling))
        path = first_file(candidates, f"{place}: the mesh {reference!r}")
        if wanted := self._guesses.get(path.with_suffix("")):
            self._warn_of_other_package(path, wanted, place)
        return path

    def _candidates(self, reference: str) -> Iterator[Path]:
        scheme, _, name = reference.rpartition("://")
        if scheme in ("package", "model"):
            yield from self._package_candidates(name)
        else:
            yield from (self._folder / name, self._folder.parent / name)
        for folder in self._mesh_folders:
            yield from (folder / name, folder / Path(name).name)

    def _package_candidates(self, address: str) -> Iterator[Path]:
        package, _, inner = address.lstrip("/").partition("/")
        homes = []
        for home in self._homes(package):
            homes.append(home)
            yield home / inner
        # Outside a workspace a package is just a folder, and many such addresses are really relative paths.
        named = [root / package / inner for root in (*self._ancestors, *_search_path("ROS_PACKAGE_PATH"))]
        yield from named
        if address.startswith("/"):
            yield Path(address)
        if not homes:  # its folder may have been renamed
            for path in (ancestor / inner for ancestor in self._ancestors):
                if path not in named:
                    self._guesses[path.with_suffix("") if path.name else path] = package
                    yield path

    def _homes(self, package: str) -> Iterator[Path]:
        """The folders that are this package: the file's own, then those that ROS would find, then its neighbours."""
        yield from (folder for name, folder in self._own_packages if name == package)
        yield from (folder for name, folder in self._ros_packages if name == package)
        for prefix in _search_path("AMENT_PREFIX_PATH"):
            if os.path.isdir(prefix / "share" / package):
                yield prefix / "share" / package
        yield from (folder for name, folder in self._neighbours if name == package)

    @cached_property
    def _own_packages(self) -> list[tuple[str, Path]]:
        return [(name, folder) for folder in self._ancestors if (name := _package_name(folder))]

    @cached_property
    def _ros_packages(self) -> list[tuple[str, Path]]:
        return [package for root in _search_path("ROS_PACKAGE_PATH") for package in _crawl(root)]

    @cached_property
    def _neighbours(self) -> list[tuple[str, Path]]:
        folders = [folder for _, own in self._own_packages for folder in _subfolders(own.parent)]
        return [(name, folder) for folder in folders if (name := _package_name(folder))]

    def _warn_of_other_package(self, path: Path, wanted: str, place: str) -> None:
        owner = next(filter(None, map(_package_name, path.parents)), wanted)
        if owner != wanted and wanted not in self._reported:
            self._reported.add(wanted)
            warn(
                f"{place}: the package {wanted!r} was not found, so {path} of the package {owner!r} is used. "
                f"If that is another mesh, add the folder of {wanted!r} to ROS_PACKAGE_PATH."
            )


def _search_path(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _crawl(root: Path) -> Iterator[tuple[str, Path]]:
    """The packages at or below `root`. As for rospack, a package holds no others."""
    folders, seen = [root], set()
    for folder in folders:
        real = os.path.realpath(folder)
        if real in seen or any(os.path.exists(folder / marker) for marker in _SKIPPED):
            continue
        seen.add(real)
        if name := _package_name(folder):
            yield name, folder
        elif not os.path.exists(folder / "rospack_nosubdirs"):
            folders += _subfolders(folder)


def _subfolders(folder: Path) -> list[Path]:
    _, names, _ = next(os.walk(folder), ("", [], []))  # an unreadable folder has none
    return [folder / name for name in sorted(names) if not name.startswith(".")]


def _package_name(folder: Path) -> str | None:
    if not os.path.isfile(folder / "package.xml"):
        return folder.name if os.path.isfile(folder / "manifest.xml") else None
    try:
        name = read_xml(str(folder / "package.xml")).root.find("name")
    except GenesisException:  # some other package's broken manifest must not stop this robot
        name = None
    return name.text if name and name.text else folder.name
