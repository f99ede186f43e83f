"""What has gone wrong so far, in a few integers that the host can fetch in one copy. They are never cleared, so a
copy that comes late loses nothing."""

from ..jit import Int, Table, Value, constant

N_DIVERGED = 0  # counts every time that an environment did
CAPACITY_NEEDED = 1  # the most contact points that did not fit, or 0
UNCONVERGED = 2  # 1 + the last environment of all that have ever not converged, or 0
OVERFLOWED = 3  # the last environment of all that have ever run out of room for contacts
PAD_BRIDGED, PAD_ADRIFT = 4, 5  # 1 + the last sensor of all whose pads have missed a load in that way, or 0
FIRST_DIVERGED, N_LISTED = 6, 10  # a ring of the last environments that diverged
FIRST_REFUSAL = FIRST_DIVERGED + N_LISTED  # from here on, how often each of the host's checks has failed


class Status(Table):
    value = constant(Int)


def report_diverged(env_index: Value) -> None:
    earlier = Status.value.update_atomically(Status(N_DIVERGED), "add", 1)
    Status(earlier % N_LISTED + FIRST_DIVERGED).value = env_index


def report_unconverged(env_index: Value) -> None:
    Status.value.update_atomically(Status(UNCONVERGED), "max", env_index + 1)


def report_overflow(env_index: Value, n_points: Value) -> None:
    Status.value.update_atomically(Status(OVERFLOWED), "max", env_index)
    Status.value.update_atomically(Status(CAPACITY_NEEDED), "max", n_points)


def report_pad(cell: int, sensor: Value) -> None:
    Status.value.update_atomically(Status(cell), "max", sensor + 1)
