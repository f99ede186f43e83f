"""The options of what is shown."""

from .validation import Options


class ViewerOptions(Options):
    pass


class VisOptions(Options):
    pass


class ProfilingOptions(Options):
    pass
