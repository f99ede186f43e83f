"""Samples as CSV and NPZ files."""

from __future__ import annotations

import csv
import zipfile
from typing import TYPE_CHECKING

import numpy as np

from ..common.validation import brief
from ..errors import ArgumentError
from ..vis.drawn_scene import DrawnScene
from ..vis.files import replacing, writing
from ..vis.traces import Sample, numbered
from .recorder import FileOptions, FileRecorder, Recorder, Throttle

if TYPE_CHECKING:
    from ..vis.page import Page

_TIME = "timestamp"


class CSVFile(FileOptions):
    """A row for each sample: `timestamp` (s), then the values, flattened in row-major order. Each is written at once.

    `header` names the columns after `timestamp`. Without it they are `data_1`, `data_2`, ..., or take a dict's keys.
    """

    header: tuple[str, ...] | None = None

    def _recorder(self) -> Recorder:
        return _CSVWriter(self)


class NPZFile(FileOptions):
    """For `numpy.load`: `timestamp` (samples,) in s, and (samples, ...) under `data` or under each of a dict's keys.

    Samples are kept in memory. The file is replaced now and then, and when recording ends.
    """

    def _recorder(self) -> Recorder:
        return _NPZWriter(self, (".npz",))


class _CSVWriter(FileRecorder):
    def __init__(self, options: CSVFile) -> None:
        super().__init__(options)
        self._header = options.header

    def prepare(self, first: Sample, drawn: DrawnScene, page: Page | None) -> None:
        columns = [label for name, values in first.items() for label in numbered(name, values.size)]
        if self._header is not None and len(self._header) != len(columns):
            raise ArgumentError(
                f"header={brief(self._header)} has {len(self._header)} names, but the data has {len(columns)} values. "
                f"Give one name for each, over all environments, and none for {_TIME}."
            )
        self._labels = [_TIME, *map(_as_text, self._header or columns)]
        super().prepare(first, drawn, page)

    def open(self) -> None:
        with writing(self.path):
            self._file = self.path.open("w", buffering=1, encoding="utf-8", errors="replace", newline="")
            # In quotes, a label is not split where a spreadsheet takes ";" or a tab to end a cell.
            is_plain = not any(mark in label for label in self._labels for mark in ";\t")
            csv.writer(self._file, quoting=csv.QUOTE_MINIMAL if is_plain else csv.QUOTE_ALL).writerow(self._labels)

    def _append(self, time: float, sample: Sample, drawn: DrawnScene) -> None:
        numbers = (values.astype(np.uint8) if values.dtype == bool else values for values in sample.values())
        with writing(self.path):
            self._file.write(",".join([str(time), *(str(x) for values in numbers for x in values.flat)]) + "\r\n")

    def close(self) -> None:
        with writing(self.path):
            self._file.close()


class _NPZWriter(FileRecorder):
    def prepare(self, first: Sample, drawn: DrawnScene, page: Page | None) -> None:
        if _TIME in first:
            raise ArgumentError(f"The data has a key {_TIME!r}, which NPZFile uses for the time; give it another name.")
        self._names = [_TIME, *first]
        super().prepare(first, drawn, page)

    def open(self) -> None:
        self._rows: list[Sample] = []
        self._saves = Throttle(interval=2.0, share=0.05)
        self.save()

    def _append(self, time: float, sample: Sample, drawn: DrawnScene) -> None:
        self._rows.append({_TIME: np.array(time), **sample})
        self._saves.run(self.save)

    def save(self) -> None:
        """Not by `numpy.savez`, which would take the keys "file" and "allow_pickle" for its own arguments."""
        with replacing(self.path) as draft, zipfile.ZipFile(draft, "w") as archive:
            for name in self._names:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, np.array([row[name] for row in self._rows]), allow_pickle=False)


def _as_text(label: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{label}" if label.lstrip().startswith(("=", "+", "-", "@")) or label.startswith(("\t", "\r")) else label
