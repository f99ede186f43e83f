"""Warns where a setting of a dof cannot reach the actuator that drives it."""

from collections.abc import Iterable

from ..errors import warn
from ..model.assembly import Assembly
from .packing.mechanisms import actuator_has_row

GAINS = "set_dofs_kp and set_dofs_kv serve the dof commands. Under control_actuators, {} keeps its file's gains."
_WITH_ROW = "{}, which is a servo on a tendon, or has a forcerange and shares its joint"
MOTOR = f"set_dofs_motor does not bound {_WITH_ROW}."
RANGE = f"set_dofs_force_range bounds {_WITH_ROW}, as a whole and apart from other actuators, and not each joint's sum."


class DriveUse:
    def __init__(self, assembly: Assembly) -> None:
        self._actuators, self._commanded = assembly.actuators, set[int]()
        has_row = actuator_has_row(assembly)
        self._is_deaf = {GAINS: [a.record.has_feedback for a in self._actuators], MOTOR: has_row, RANGE: has_row}
        self._set = {kind: set[int]() for kind in self._is_deaf}  # the dofs, by the warning not yet given

    def note_command(self, actuators: Iterable[int]) -> None:
        self._commanded.update(actuators)
        self._check()

    def note_setting(self, kind: str, dofs: Iterable[int]) -> None:
        self._set.get(kind, set()).update(dofs)
        self._check()

    def _check(self) -> None:
        for kind, dofs in list(self._set.items()):
            deaf = (self._actuators[k] for k in sorted(self._commanded) if self._is_deaf[kind][k])
            if names := [actuator.record.name for actuator in deaf if dofs.intersection(actuator.dofs)]:
                del self._set[kind]
                warn(kind.format(f"the actuator {names[0]!r}"))
