"""Helpers for scripts."""

from . import geom, misc

__all__ = ["geom", "misc"]
