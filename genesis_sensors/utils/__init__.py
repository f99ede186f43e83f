"""Helpers for scripts."""

from . import geom

__all__ = ["geom"]
