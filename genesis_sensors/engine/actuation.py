"""Commands, and the effort that each dof's drive asks for."""

from ..jit import (
    Int,
    Real,
    Table,
    Value,
    Var,
    any_lane,
    backwards,
    clamp,
    lanes,
    parameter,
    rare_stage,
    scratch,
    select,
    stage,
    when,
)
from .actuators import Actuator, ActuatorPart, add_present_efforts, plan_actuators
from .algebra import Quat, X, Y, Z, sign
from .tables import Commanded, ControlMode, Coordinate, Dof, DriveRange, Queued, world

# A drive that is expected to use more of its force range than this gets a row, where the range holds exactly.
_NEAR_SATURATION = 0.8
_MOTOR_TOLERANCE = 1e-4  # of the stall effort


class Motor(Table):
    """Each dof's DC motor, whose effort lies within `stall_effort` either way of -droop * velocity."""

    is_mostly_unused = True
    stall_effort = parameter(Real)  # infinite if there is none
    droop = parameter(Real)
    asked_effort = scratch(Real)  # this and the next are the line that the command asks for
    asked_slope = scratch(Real)
    side = scratch(Int)  # 1 or -1 if the drive follows the motor's upper or lower line, and 0 if the command's

    def bounded(self, effort: Value, vel: Value) -> Value:
        return clamp(effort, -self.stall_effort - self.droop * vel, self.stall_effort - self.droop * vel)


class ServoBias(Table):
    """What each dof's position control adds to kp times its error. It counts once the world `has_actuation`."""

    is_mostly_unused = True
    excess_gain = parameter(Real)  # on the target, beyond kp
    effort = parameter(Real)


def _servo_bias(dof: Dof) -> Value:
    (mode, target, _), bias = dof.command, ServoBias(dof.index)
    return select(mode == ControlMode.POSITION, bias.excess_gain * target + bias.effort, 0.0)


@stage
def deliver_commands() -> None:
    """Give each dof and actuator the command that is as old as its delay, and age the rest by a substep."""
    for age in backwards(world.queue_depth):
        for dof in Dof.all():
            _deliver(Commanded(dof.index), age, dof)
        for actuator in Actuator.all():
            _deliver(Commanded(Dof.count() + actuator.index), age, Dof(ActuatorPart(actuator.first_part).dof))


def _deliver(commanded: Commanded, age: Value, dof: Dof) -> None:
    queued = Queued(age * Commanded.count() + commanded.index)
    commanded.command = select(dof.command_delay == age, queued.command, commanded.command)
    with when(age + 1 < world.queue_depth):
        Queued(queued.index + Commanded.count()).command = queued.command


@stage
def plan_drives() -> None:
    """Write each drive as a line in the next velocity, which makes its gains implicit."""
    for dof in Dof.all():
        effort, kp, kv = _drive_law(dof)
        dof.drive_effort, dof.drive_slope = effort, kv + world.h * kp
        with when(_are_plain()):
            _bound_drive(dof, dof.vel, dof.min_effort, dof.max_effort)
    with when(~_are_plain()):
        _plan_actuators_and_motors()


def _are_plain() -> Value:
    return world.has_actuation + world.has_motors == 0


def drive_range(dof: Dof) -> tuple[Value, Value]:
    low, high = Var(dof.min_effort), Var(dof.max_effort)
    with when(~_are_plain()):
        low.value, high.value = DriveRange(dof.index).low, DriveRange(dof.index).high
    return low.value, high.value


@rare_stage
def _plan_actuators_and_motors() -> None:
    for dof in Dof.all():
        left, used = DriveRange(dof.index), select(dof.compensates_within_range != 0, dof.compensation, 0.0)
        left.low, left.high = dof.min_effort - used, dof.max_effort - used
        dof.drive_effort += _servo_bias(dof)
    plan_actuators()
    for dof in Dof.all():
        with when(world.has_motors != 0):
            motor = Motor(dof.index)
            motor.asked_effort, motor.asked_slope = dof.drive_effort, dof.drive_slope
            motor.side = _motor_at(dof, dof.vel)[1]
            dof.drive_effort, dof.drive_slope = _line(motor)
        _bound_drive(dof, dof.vel, *drive_range(dof))


def revise_motors(may_revise: Value) -> Value:
    """After a solve: put each drive on the line that holds at its next velocity. Returns the lanes where one was not.

    From one of the motor's lines to the other it goes by the command's, which lies between them."""
    is_off = Var(lanes(False))
    for dof in Dof.head(select(world.has_motors != 0, Dof.count(), 0)):
        motor, (right, side) = Motor(dof.index), _motor_at(dof, dof.next_vel)
        applied = clamp(dof.drive_effort - dof.drive_slope * dof.next_vel, *drive_range(dof))
        misses = (side != motor.side) & (abs(applied - right) > motor.stall_effort * _MOTOR_TOLERANCE)
        is_off.value |= misses
        motor.set_where(misses & may_revise, side=select(motor.side == 0, side, 0))
        has_row = dof.drive_has_row
        dof.drive_effort, dof.drive_slope = _line(motor)
        _bound_drive(dof, dof.next_vel, *drive_range(dof))
        dof.drive_has_row = select(misses & may_revise, dof.drive_has_row, has_row)
    return is_off.value


def _motor_at(dof: Dof, vel: Value) -> tuple[Value, Value]:
    """The effort at this velocity, and its `side`."""
    motor = Motor(dof.index)
    asked = clamp(motor.asked_effort - motor.asked_slope * vel, *drive_range(dof))
    given = motor.bounded(asked, vel)
    return clamp(given, *drive_range(dof)), select(given < asked, 1, select(given > asked, -1, 0))


def _line(motor: Motor) -> tuple[Value, Value]:
    is_free, stall = motor.side == 0, motor.stall_effort
    effort = select(is_free, motor.asked_effort, select(motor.side > 0, stall, -stall))
    return effort, select(is_free, motor.asked_slope, motor.droop)


def _bound_drive(dof: Dof, vel: Value, low: Value, high: Value) -> None:
    dof.drive_effort = select(dof.drive_slope > 0.0, dof.drive_effort, clamp(dof.drive_effort, low, high))
    dof.drive_has_row = select(exceeds_range(dof, vel, low * _NEAR_SATURATION, high * _NEAR_SATURATION), 1, 0)


def exceeds_range(dof: Dof, vel: Value, low: Value, high: Value) -> Value:
    effort = dof.drive_effort - dof.drive_slope * vel
    return (dof.drive_slope > 0.0) & ((effort < low) | (effort > high))


def find_present_efforts() -> None:
    """Leave in `drive_effort` what the commands ask for in the present state."""
    for dof in Dof.all():
        effort, _, kv = _drive_law(dof)
        dof.drive_effort = effort - kv * dof.vel + _servo_bias(dof)
    add_present_efforts(of_rows=False)
    for dof in Dof.all():
        dof.drive_effort = clamp(Motor(dof.index).bounded(dof.drive_effort, dof.vel), dof.min_effort, dof.max_effort)
    add_present_efforts(of_rows=True)


def _drive_law(dof: Dof) -> tuple[Value, Value, Value]:
    """The effort at zero velocity, and the two gains that the mode uses."""
    mode, target, rate = dof.command
    kp = select(mode == ControlMode.POSITION, dof.kp, 0.0)
    kv = select(mode <= ControlMode.FORCE, 0.0, dof.kv)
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
    return turn.vector.dot(dof.own_axis) * 2.0 * sign(turn.w)
