"""Helpers for scripts."""

from . import geom, misc, terrain

__all__ = ["geom", "misc", "terrain"]
