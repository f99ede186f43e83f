"""Finds each environment's contact points. Culling and planes run in lanes; other pairs run lane by lane."""

from .culling import find_contacts

__all__ = ["find_contacts"]
