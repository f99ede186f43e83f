"""Compiled kernels, kept between runs.

Taichi crashes on a damaged or unwritable cache, and a stale lock switches it off. So it only ever sees a private
folder, which is filled from one checksummed archive at the start and replaces that archive at the end.
"""

import contextlib
import shutil
import tempfile
import zipfile
from pathlib import Path

from ..common.folders import cache_folder
from ..errors import logger


class KernelCache:
    def __init__(self, device: str) -> None:
        """Each device has an archive of its own, or a run on the CPU would trim the GPU's kernels to its own limit."""
        self._archive = cache_folder().absolute() / ("kernels.zip" if device == "cpu" else f"kernels-{device}.zip")
        self.folder = Path(tempfile.mkdtemp(prefix="genesis_sensors-"))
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
            shutil.rmtree(self.folder, ignore_errors=True)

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
