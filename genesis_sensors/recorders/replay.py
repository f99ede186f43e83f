"""The recorder of replays."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from ..vis.drawn_scene import DrawnScene
from ..vis.files import writing
from ..vis.legends import Legend
from ..vis.sensor_charts import SensorChart, read_charts, sensor_charts
from ..vis.traces import Sample
from .recorder import FileOptions, FileRecorder, Recorder
from .replay_format import CameraEntry, ChartEntry, Header, PartEntry, encode_frame, encode_start

if TYPE_CHECKING:
    from ..vis.page import Page


class Replay(FileOptions):
    """The rendered environments' shapes, poses, arrows and charts, with the recorded values, in one file.

    Each frame is written at once. `python -m genesis_sensors replay FILE` plays it, and `read_replay` reads it.
    """

    needs_data: ClassVar[bool] = False

    def _recorder(self) -> Recorder:
        return _ReplayWriter(self)


class _ReplayWriter(FileRecorder):
    shows_legends = True

    def prepare(self, first: Sample, drawn: DrawnScene, page: Page | None) -> None:
        self._charts = sensor_charts(drawn)
        self._start = encode_start(_header(first, self.legends, self._charts, drawn), drawn.parts)
        super().prepare(first, drawn, page)

    def open(self) -> None:
        with writing(self.path):
            self._file = self.path.open("wb")
            self._file.write(self._start)

    def _append(self, time: float, sample: Sample, drawn: DrawnScene) -> None:
        with writing(self.path):
            self._file.write(encode_frame(time, drawn.frame(), sample, read_charts(self._charts, drawn.envs, drawn)))
            self._file.flush()

    def close(self) -> None:
        with writing(self.path):
            self._file.close()


def _header(first: Sample, legends: Mapping[str, Legend], charts: list[SensorChart], drawn: DrawnScene) -> Header:
    viewing = drawn.scene.viewer_options
    camera = CameraEntry(pos=viewing.camera_pos, lookat=viewing.camera_lookat, fov=viewing.camera_fov)
    parts = [
        PartEntry(**vars(part), n_vertices=len(part.mesh.vertices), n_faces=len(part.mesh.faces))
        for part in drawn.parts
    ]
    return Header(
        n_envs=drawn.scene.n_envs,
        n_links=drawn.n_links,
        envs=drawn.envs.tolist(),
        offsets=drawn.offsets[drawn.envs].tolist(),
        parts=parts,
        values={name: list(values.shape) for name, values in first.items()},
        channel_names={name: list(legend.names) for name, legend in legends.items() if legend.names},
        units={name: list(legend.units) for name, legend in legends.items() if legend.names},
        sources={name: legend.source for name, legend in legends.items() if legend.source},
        by_env={name: legend.is_by_env for name, legend in legends.items()},
        charts=[ChartEntry(**vars(each.chart)) for each in charts],
        camera=camera if "camera_pos" in viewing.model_fields_set else None,
    )
