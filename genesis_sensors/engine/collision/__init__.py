"""Finds each environment's contact points. The broadphase and planes run in lanes, the narrowphase lane by lane."""

from .broadphase import find_contacts

__all__ = ["find_contacts"]
