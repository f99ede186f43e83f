"""Contact bindings: the contact forces between chosen bodies, through the API of PhysX's contact binding."""

from .binding import ContactBinding

__all__ = ["ContactBinding"]
