"""Where samples go: `sensor.start_recording(options)` and `scene.add_recorder(data_func, options)` take these."""

from .files import CSVFile, NPZFile
from .plotters import MPLLinePlot, PyQtLinePlot
from .replay import Replay
from .replay_format import read_replay

__all__ = ["CSVFile", "MPLLinePlot", "NPZFile", "PyQtLinePlot", "Replay", "read_replay"]
