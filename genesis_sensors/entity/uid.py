"""What tells an entity from all others, in any scene."""

import uuid


class UID:
    def __init__(self) -> None:
        self._digits = uuid.uuid4().hex

    def short(self) -> str:
        """The 7 characters that `scene.get_entity(uid=...)` takes."""
        return self._digits[:7]

    def __str__(self) -> str:
        return self._digits

    def __repr__(self) -> str:
        return f"<UID {self.short()}>"
