"""Contact bindings: who touches whom, in the calls of PhysX's contact binding."""

from .binding import ContactBinding

__all__ = ["ContactBinding"]
