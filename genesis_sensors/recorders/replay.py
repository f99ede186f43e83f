"""The recorder of replays."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from ..vis.files import writing
from ..vis.stage import Stage
from ..vis.traces import Sample
from .recorder import FileOptions, FileRecorder, Recorder
from .replay_format import CameraEntry, Header, PartEntry, encode_frame, encode_start

if TYPE_CHECKING:
    from ..vis.page import Page


class Replay(FileOptions):
    """The rendered environments' shapes, poses and marks, with the recorded values, in one file that needs no other.

    Each frame is written at once. `python -m genesis_sensors replay FILE` plays it, and `read_replay` reads it.
    """

    needs_data: ClassVar[bool] = False

    def _recorder(self) -> Recorder:
        return _ReplayWriter(self)


class _ReplayWriter(FileRecorder):
    def prepare(self, first: Sample, stage: Stage, page: Page | None) -> None:
        self._start = encode_start(_header(first, stage), stage.parts)
        super().prepare(first, stage, page)

    def open(self) -> None:
        with writing(self.path):
            self._file = self.path.open("wb")
            self._file.write(self._start)

    def _append(self, time: float, sample: Sample, stage: Stage) -> None:
        with writing(self.path):
            self._file.write(encode_frame(time, stage.frame(), sample))
            self._file.flush()

    def close(self) -> None:
        with writing(self.path):
            self._file.close()


def _header(first: Sample, stage: Stage) -> Header:
    viewing = stage.scene.viewer_options
    camera = CameraEntry(pos=viewing.camera_pos, lookat=viewing.camera_lookat, fov=viewing.camera_fov)
    parts = [
        PartEntry(**vars(part), n_vertices=len(part.mesh.vertices), n_faces=len(part.mesh.faces))
        for part in stage.parts
    ]
    return Header(
        n_envs=stage.scene.n_envs,
        n_links=stage.n_links,
        envs=stage.envs.tolist(),
        offsets=stage.offsets[stage.envs].tolist(),
        parts=parts,
        values={name: list(values.shape) for name, values in first.items()},
        camera=camera if "camera_pos" in viewing.model_fields_set else None,
    )
