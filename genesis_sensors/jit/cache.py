"""Compiled kernels, kept between runs.

Taichi crashes on a damaged or unwritable cache, and a stale lock switches it off. So it only ever sees a private
folder, which is filled from one checksummed archive at the start and replaces that archive at the end. A process
holds a lock on its folder for as long as it lives, so the next one can tell what a killed one has left.
"""

import contextlib
import shutil
import tempfile
import time
import uuid
import zipfile
from pathlib import Path

from filelock import FileLock

from ..common.folders import cache_folder
from ..errors import logger

_PREFIX = "genesis_sensors-kernels-"
_DRAFT_LIFETIME = 3600  # s; writing an archive takes under one


class KernelCache:
    def __init__(self, device: str) -> None:
        """Each device has an archive of its own, or a run on the CPU would trim the GPU's kernels to its own limit."""
        self._archive = cache_folder().absolute() / ("kernels.zip" if device == "cpu" else f"kernels-{device}.zip")
        self.folder = Path(tempfile.gettempdir()) / f"{_PREFIX}{uuid.uuid4().hex}"
        self._remove_leftovers()
        self._lock = _lock_on(self.folder)
        self._lock.acquire()  # first, so that no live folder is ever seen unlocked
        self.folder.mkdir(mode=0o700)
        try:
            with zipfile.ZipFile(self._archive) as archive:
                archive.extractall(self.folder)
        except Exception as error:  # damage shows as many kinds of error, and each means the same
            logger.debug("Starting without a kernel cache: %s", error)
            shutil.rmtree(self.folder)
            self.folder.mkdir(mode=0o700)
        self._names_at_start = self._names()

    def is_new(self, fingerprint: str) -> bool:
        """True the first time, in this run or an earlier one, that it is asked about a kernel."""
        marker = self.folder / f"{fingerprint}.seen"
        was_there = marker.exists()
        with contextlib.suppress(OSError):
            marker.touch()
        return not was_there

    def close(self) -> None:
        """Call once Taichi has written its files. Of two processes that end together, one's kernels are kept."""
        try:
            if self._names() != self._names_at_start:
                self._publish()
        except OSError as error:
            logger.info(
                "The compiled kernels could not be kept (%s). Set GENESIS_SENSORS_CACHE to another folder.", error
            )
        finally:
            _remove(self.folder, self._lock)

    def _remove_leftovers(self) -> None:
        for folder in self.folder.parent.glob(f"{_PREFIX}*"):
            with contextlib.suppress(OSError):  # it is in use, or another user's
                if folder.is_dir():
                    lock = _lock_on(folder)
                    lock.acquire(blocking=False)
                    _remove(folder, lock)
        with contextlib.suppress(OSError):
            for draft in self._archive.parent.glob(f"{_PREFIX}*.zip"):
                if draft.stat().st_mtime < time.time() - _DRAFT_LIFETIME:
                    draft.unlink()

    def _names(self) -> set[str]:
        return {file.name for file in self.folder.iterdir() if file.suffix != ".lock"}

    def _publish(self) -> None:
        self._archive.parent.mkdir(parents=True, exist_ok=True)
        draft = self._archive.with_name(f"{self.folder.name}.zip")
        try:
            with zipfile.ZipFile(draft, "w") as archive:
                for name in self._names():
                    archive.write(self.folder / name, name)
            draft.replace(self._archive)
        finally:
            draft.unlink(missing_ok=True)


def _lock_on(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), mode=0o600, thread_local=False)


def _remove(folder: Path, lock: FileLock) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.release()
    with contextlib.suppress(OSError):
        Path(lock.lock_file).unlink()
