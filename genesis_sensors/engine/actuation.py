"""Commands, and the effort that each dof's drive asks for."""

from ..jit import Value, Var, any_lane, backwards, clamp, select, stage, when
from .algebra import Quat, Vec3, X, Y, Z, sign
from .tables import Commanded, ControlMode, Coordinate, Dof, Queued, world

# A drive that is expected to use more of its force range than this gets a row, where the range holds exactly.
_NEAR_SATURATION = 0.8


@stage
def deliver_commands() -> None:
    """Give each dof the command that is as old as its delay, and age the rest by a substep."""
    n_dofs, depth = Dof.count(), world.queue_depth
    for age in backwards(depth):
        for dof in Dof.all():
            queued = Queued(age * n_dofs + dof.index)
            Commanded(dof.index).command = select(dof.command_delay == age, queued.command, dof.command)
            with when(age + 1 < depth):
                Queued(queued.index + n_dofs).command = queued.command


@stage
def plan_drives() -> None:
    """Write each drive as a line in the next velocity, which makes its gains implicit."""
    for dof in Dof.all():
        effort, kp, kv = _drive_law(dof)
        slope = kv + world.h * kp
        dof.drive_effort = select(slope > 0.0, effort, clamp(effort, dof.min_effort, dof.max_effort))
        dof.drive_slope = slope
        dof.drive_has_row = select(exceeds_range(dof, dof.vel, _NEAR_SATURATION), 1, 0)


def exceeds_range(dof: Dof, vel: Value, share: float = 1.0) -> Value:
    effort = dof.drive_effort - dof.drive_slope * vel
    return (dof.drive_slope > 0.0) & ((effort < dof.min_effort * share) | (effort > dof.max_effort * share))


def present_effort(dof: Dof) -> Value:
    """What the command asks for in the present state."""
    effort, _, kv = _drive_law(dof)
    return clamp(effort - kv * dof.vel, dof.min_effort, dof.max_effort)


def _drive_law(dof: Dof) -> tuple[Value, Value, Value]:
    """The effort at zero velocity, and the two gains that the mode uses."""
    mode, target, rate = dof.command
    kp = select(mode == ControlMode.POSITION, dof.kp, 0.0)
    kv = select(mode == ControlMode.FORCE, 0.0, dof.kv)
    error = Var(target - dof.position)
    with when(dof.ball_axis >= 0):
        with when(any_lane(kp > 0.0)):
            error.value = _turn_to_target(dof)
    return select(mode == ControlMode.FORCE, target, select(kp > 0.0, kp * error.value, 0.0) + kv * rate), kp, kv


def _turn_to_target(dof: Dof) -> Value:
    """About this axis of a ball, whose three targets are moving-axes XYZ angles."""
    first = dof.index - dof.ball_axis
    x, y, z = (Quat.about(axis, Dof(first + k).command.parts[1]) for k, axis in enumerate((X, Y, Z)))
    turn = Coordinate.quat(dof.coordinate).inverse() @ x @ y @ z
    own_axis = Vec3.of([select(dof.ball_axis == k, 2.0, 0.0) for k in range(3)])
    return turn.vector.dot(own_axis) * sign(turn.w)
