"""The robot files of the census: the data in other projects' wheels, which are never installed or run."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from genesis_sensors.common.folders import cache_folder

PACKAGES = {
    "dm_control": "1.0.54",
    "robosuite": "1.5.2",
    "gymnasium-robotics": "1.4.2",
    "mjlab": "1.6.1",
    "pybullet": "3.2.7",
}
_CODE = (".py", ".pyc", ".pyi", ".pth", ".so")
# Only data is read, so every machine takes the same wheel, whether or not it could install it.
_TARGET = ("--platform", "manylinux2014_x86_64", "--python-version", "3.11")


def unpacked(package: str) -> Path:
    """The folder of a package's data, which is downloaded the first time."""
    folder = cache_folder() / "census" / f"{package}-{PACKAGES[package]}"
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            unpack_data(_download(package, Path(scratch)), Path(scratch, "data"))
            Path(scratch, "data").rename(folder)  # so that an interrupted run leaves no partial folder
    return folder


def unpack_data(wheel: Path, folder: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder, [name for name in archive.namelist() if not name.endswith(_CODE)])


def robot_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".urdf", ".xml"))


def _download(package: str, folder: Path) -> Path:
    wanted = f"{package}=={PACKAGES[package]}"
    options = "--quiet", "--no-deps", "--only-binary", ":all:", *_TARGET, "--dest", str(folder)
    if subprocess.run([sys.executable, "-m", "pip", "download", *options, wanted]).returncode:
        sys.exit(f"pip could not download {wanted}. The census needs a package index the first time.")
    return next(folder.glob("*.whl"))
