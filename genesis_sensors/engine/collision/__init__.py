"""Finds each environment's contact points. The broadphase and planes run in lanes, the narrowphase lane by lane."""

from .broadphase import find_contacts
from .surprises import narrow_search, widen_search

__all__ = ["find_contacts", "narrow_search", "widen_search"]
