"""Tells the user what has gone wrong in the kernels, and in the checks that ran on a device."""

import numpy as np
import torch
from numpy.typing import NDArray

from ..engine import status
from ..errors import GenesisException, GenesisWarning, calling_frame, logger, warn
from ..jit.arena import Arena, Pool
from ..jit.device import Readback
from ..jit.taichi_ir import Kind

POINTS_A_COLLISION_PAIR = 5  # what `max_collision_pairs` stands for
_MOST_CHECKS = 1024  # by message and line of the user's program; any more share one message
STATUS_SIZE = status.FIRST_REFUSAL + _MOST_CHECKS

_PAD_FAULTS = {
    status.PAD_BRIDGED: "a face lies across its edge, and the face's contact points beyond that are not counted. Make "
    "the pad as large as the link's face, or give it a collision shape of its own size",
    status.PAD_ADRIFT: "something presses on the link above or below its pad, or on its back. Put the pad on the "
    "link's collision shape with its +z outwards, by pos_offset and euler_offset",
}

_Check = tuple[type[Exception], str]
_ANY_OTHER: _Check = GenesisException, "An earlier call was given a bad value in a device tensor."


class Health:
    """On a GPU the status comes to the host behind the work, so a fault is reported some steps after it arose."""

    def __init__(self, arena: Arena, capacity: int) -> None:
        start = int(arena.offsets(status.Status.value)[0])
        self._status, self._capacity = arena.arrays[Pool(Kind.INT)][start : start + STATUS_SIZE], capacity
        self._readback = Readback(self._status) if arena.layout.is_gpu else None
        self.is_late = arena.layout.is_gpu and not arena.layout.debug
        self._reported = np.zeros(STATUS_SIZE, np.int32)
        self._cells: dict[_Check, int] = {_ANY_OTHER: status.FIRST_REFUSAL}

    def note(self, fails: torch.Tensor, kind: type[Exception], message: str) -> None:
        """Have a later `report` raise or warn, if the device finds that `fails` is true."""
        frame, _ = calling_frame()
        check = kind, f"{frame.f_code.co_filename}, line {frame.f_lineno}: {message}"
        if check not in self._cells and len(self._cells) < _MOST_CHECKS:
            self._cells[check] = status.FIRST_REFUSAL + len(self._cells)
        if check in self._cells or kind is not GenesisWarning:
            self._status[self._cells.get(check, status.FIRST_REFUSAL)].add_(fails)

    def report(self, wait: bool) -> None:
        """Warn of, or raise, what has come up since the last report, as far as it is known."""
        now = self._fetch() if wait or self._readback is None else self._readback.poll()
        if now is not None and now.tobytes() != self._reported.tobytes():
            self._report_divergence(now)
            self._report_overflow(now)
            self._report_unconverged(now)
            self._report_pads(now)
            self._report_checks(now)

    def report_at_end(self) -> None:
        """For a scene that is dropped, or outlives the script, where nobody could catch an error."""
        try:
            self.report(wait=True)
        except (GenesisException, GenesisWarning) as error:
            logger.error("%s", error)

    def overflow_advice(self) -> str | None:
        return self._advice(self._fetch())

    def _fetch(self) -> NDArray[np.int32]:
        return self._status if self._readback is None else self._readback.wait()

    def _advice(self, now: NDArray[np.int32]) -> str | None:
        if not (needed := int(now[status.CAPACITY_NEEDED])):
            return None
        return (
            f"Environment {now[status.OVERFLOWED]} ran out of room for contacts, and others may have: up to {needed} "
            f"contact points were found, with room for {self._capacity}; the deepest were kept. "
            f"Build with RigidOptions(max_collision_pairs={-(-needed // POINTS_A_COLLISION_PAIR)}) or more."
        )

    # Each of these marks its part as reported first, since a warning may be set to raise.

    def _report_divergence(self, now: NDArray[np.int32]) -> None:
        before, total = int(self._reported[status.N_DIVERGED]), int(now[status.N_DIVERGED])
        ring = slice(status.FIRST_DIVERGED, status.FIRST_REFUSAL)
        self._reported[status.N_DIVERGED], self._reported[ring] = total, now[ring]
        if n_unlisted := total - before:
            envs = now[ring][np.arange(max(before, total - status.N_LISTED), total) % status.N_LISTED]
            n_unlisted -= len(envs)
            listed = ", ".join(map(str, np.unique(envs))) + (f" and {n_unlisted} more" if n_unlisted else "")
            warn(
                f"Environment {listed} diverged, and is frozen and reads zero until reset or set_qpos revives it. "
                "Look for huge commands or gains, or use a smaller dt."
            )

    def _report_overflow(self, now: NDArray[np.int32]) -> None:
        is_first = not self._reported[status.CAPACITY_NEEDED]
        cells = [status.CAPACITY_NEEDED, status.OVERFLOWED]
        self._reported[cells] = now[cells]
        if is_first and (advice := self._advice(now)):
            warn(advice)

    def _report_unconverged(self, now: NDArray[np.int32]) -> None:
        is_first = not self._reported[status.UNCONVERGED]
        self._reported[status.UNCONVERGED] = number = int(now[status.UNCONVERGED])
        if is_first and number:
            warn(
                f"The solver did not converge in environment {number - 1}, so that step's forces should not be "
                "trusted. More SimOptions.substeps help most, then more RigidOptions.iterations. This is said once: "
                "rigid_solver.get_unconverged_envs_mask() tells of each step."
            )

    def _report_pads(self, now: NDArray[np.int32]) -> None:
        for cell, fault in _PAD_FAULTS.items():
            is_first, self._reported[cell] = not self._reported[cell], now[cell]
            if is_first and now[cell]:
                warn(f"A TactileArray (sensor {now[cell] - 1}, counting from 0) misses a load: {fault}.")

    def _report_checks(self, now: NDArray[np.int32]) -> None:
        failed = [(*check, cell) for check, cell in self._cells.items() if now[cell] != self._reported[cell]]
        errors = [(kind, message, cell) for kind, message, cell in failed if kind is not GenesisWarning]
        for kind, message, cell in failed:
            if kind is GenesisWarning:
                self._reported[cell] = now[cell]
                warn(message)
        self._reported[status.FIRST_REFUSAL :] = now[status.FIRST_REFUSAL :]
        if errors:
            lines = "\n".join(message for _, message, _ in errors)
            raise errors[0][0](
                f"An earlier call was refused on the device, and changed nothing:\n{lines}\n"
                "With gs.init(debug=True), such a call raises at once."
            )
