"""Finds each environment's contact points. The broadphase and closed forms run in lanes, the rest lane by lane."""

from .broadphase import find_contacts
from .surprises import narrow_search, widen_search

__all__ = ["find_contacts", "narrow_search", "widen_search"]
