"""The options of a scene."""

from . import renderers
from .physics import RigidOptions, SimOptions
from .vis import ProfilingOptions, ViewerOptions, VisOptions

__all__ = ["ProfilingOptions", "RigidOptions", "SimOptions", "ViewerOptions", "VisOptions", "renderers"]
