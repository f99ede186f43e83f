"""Where samples go: `sensor.start_recording(options)` and `scene.add_recorder(data_func, options)` take these."""

from typing import NoReturn

from ..errors import UnsupportedError
from .files import CSVFile, NPZFile
from .plotters import MPLLinePlot, PyQtLinePlot
from .replay import Replay
from .replay_format import read_replay

__all__ = ["CSVFile", "MPLLinePlot", "NPZFile", "PyQtLinePlot", "Replay", "read_replay"]

_INSTEAD = {
    "VideoFile": "camera.start_recording writes a film",
    "TrajectoryFile": "use Replay, or scene.save_checkpoint",
    "MPLImagePlot": "the viewer and replays show a depth camera with draw_debug=True as a heat map",
    "MPLVectorFieldPlot": "the viewer and replays show taxels with draw_debug=True as a heat map",
}


def __getattr__(name: str) -> NoReturn:
    if name in _INSTEAD:
        raise UnsupportedError(f"recorders.{name} is not supported; {_INSTEAD[name]}.")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
