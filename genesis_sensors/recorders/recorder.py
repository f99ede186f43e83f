"""What all recorders share."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import BeforeValidator, StrictBool

from ..common.validation import Options, Positive
from ..errors import ArgumentError
from ..options.vis import PASSED_OVER
from ..vis.drawn_scene import DrawnScene
from ..vis.files import output_path, require_writable
from ..vis.legends import Legend
from ..vis.traces import Sample

if TYPE_CHECKING:
    from ..vis.page import Page

FileName = Annotated[str, BeforeValidator(lambda name: os.fspath(name) if isinstance(name, os.PathLike) else name)]


class RecorderOptions(Options):
    """`hz` is samples per simulated second, rounded to a whole number of steps each. None is every step."""

    _passed_over = PASSED_OVER["RecorderOptions"]
    needs_data: ClassVar[bool] = True

    hz: Positive | None = None

    def _recorder(self) -> Recorder:
        raise ArgumentError(f"{type(self).__name__} records nothing; give one such as gs.recorders.CSVFile.")


class FileOptions(RecorderOptions):
    """A recorder that writes to `filename`. Missing folders are made, and an existing file is replaced.

    With `save_on_reset`, each reset of the whole scene begins a new file: `run_0.csv`, `run_1.csv` and so on.
    """

    filename: FileName
    save_on_reset: StrictBool = False

    def __init__(self, /, *filename: Any, **options: Any) -> None:
        named = {"filename": filename[0]} if len(filename) == 1 and "filename" not in options else {}
        super().__init__(*filename[len(named) :], **named, **options)


class Recorder:
    """One destination of samples. It holds on to no scene, so that it can be closed after the scene is gone."""

    path: Path | None = None
    shows_legends: ClassVar[bool] = False
    legends: Mapping[str, Legend] = MappingProxyType({})  # of each entry of its samples

    def prepare(self, first: Sample, drawn: DrawnScene, page: Page | None) -> None:
        """Raise if anything is wrong. No file may change yet, as another recorder may still refuse."""

    def open(self) -> None:
        """Create the file or window. It is called once every recorder has passed `prepare`."""

    def write(self, time: float, sample: Sample, drawn: DrawnScene) -> None:
        raise NotImplementedError

    def after_reset(self) -> None:
        """The whole scene was reset."""

    def save(self) -> None:
        """Put all samples so far on disk."""

    def close(self) -> None:
        """Finish the file."""
        self.save()


class FileRecorder(Recorder):
    path: Path

    def __init__(self, options: FileOptions, suffixes: tuple[str, ...] = ()) -> None:
        self._named = output_path("filename", options.filename, suffixes)
        self._episode = 0 if options.save_on_reset else None
        self._is_over = False
        self._name_file()

    def prepare(self, first: Sample, drawn: DrawnScene, page: Page | None) -> None:
        require_writable(self.path)

    def write(self, time: float, sample: Sample, drawn: DrawnScene) -> None:
        if self._episode is not None and self._is_over:  # only now, so that no file is empty
            self._episode, self._is_over = self._episode + 1, False
            self._name_file()
            self.open()
        self._append(time, sample, drawn)

    def after_reset(self) -> None:
        if self._episode is not None and not self._is_over:
            self._is_over = True
            self.close()

    def _append(self, time: float, sample: Sample, drawn: DrawnScene) -> None:
        raise NotImplementedError

    def _name_file(self) -> None:
        named = self._named
        self.path = named if self._episode is None else named.with_stem(f"{named.stem}_{self._episode}")


class Throttle:
    """Runs repeated work at most every `interval` seconds, and for at most the fraction `share` of the wall time."""

    def __init__(self, interval: float, share: float) -> None:
        self._interval, self._share, self._due = interval, share, time.monotonic() + interval

    def run(self, work: Callable[[], None]) -> None:
        if (start := time.monotonic()) >= self._due:
            work()
            self._due = start + max(self._interval, (time.monotonic() - start) / self._share)
