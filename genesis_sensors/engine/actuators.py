"""The actuators of a file. docs/drives.md has their law."""

from __future__ import annotations

from collections.abc import Iterator

from ..jit import (
    Int,
    Real,
    Table,
    Value,
    Var,
    clamp,
    constant,
    lanes,
    maximum,
    minimum,
    rare_stage,
    scratch,
    select,
    stage,
    state,
)
from .algebra import Vec3
from .tables import Commanded, ControlMode, Dof, DriveRange, live, world


class Actuator(Table):
    is_optional = True
    first_part = constant(Int)
    end_part = constant(Int)
    row = constant(Int)  # or -1, if its dofs' own drives can stand for it
    gain = constant(Vec3)  # the factors of 1, its length and that length's rate, as is the next
    bias = constant(Vec3)
    min_ctrl = constant(Real)
    max_ctrl = constant(Real)
    min_force = constant(Real)
    max_force = constant(Real)
    min_activation = constant(Real)
    max_activation = constant(Real)
    retention = constant(Real)  # a substep takes its activation to retention * activation + intake * ctrl
    intake = constant(Real)
    acts_early = constant(Int)
    activation = state(Real)
    force = scratch(Real)  # it asks for force - slope * the next rate
    slope = scratch(Real)

    @staticmethod
    def in_use() -> Iterator[Actuator]:
        return Actuator.head(select(world.has_actuation != 0, Actuator.count(), 0))

    def parts(self) -> Iterator[ActuatorPart]:
        return ActuatorPart.between(self.first_part, self.end_part)

    @property
    def next_activation(self) -> Value:
        ctrl = clamp(Commanded(Dof.count() + self.index).command.parts[1], self.min_ctrl, self.max_ctrl)
        return clamp(self.retention * self.activation + self.intake * ctrl, self.min_activation, self.max_activation)

    @property
    def present_force(self) -> Value:
        force, _, kv, rate = _law(self)
        return clamp(force - kv * rate, self.min_force, self.max_force)

    def row_range(self) -> tuple[Value, Value]:
        """With a row of its own, its force stops where the first of its dofs reaches its range."""
        low, high = Var(lanes(self.min_force)), Var(lanes(self.max_force))
        for part in self.parts():
            dof, obeys = Dof(part.dof), part.leverage != 0.0
            ends = [clamp(end / part.coefficient, low.value, high.value) for end in (dof.min_effort, dof.max_effort)]
            low.value, high.value = select(obeys, minimum(*ends), low.value), select(obeys, maximum(*ends), high.value)
        return low.value, high.value


class ActuatorPart(Table):
    dof = constant(Int)
    coefficient = constant(Real)

    @property
    def leverage(self) -> Value:
        """The coefficient, or 0 where the dof obeys another command."""
        return select(Dof(self.dof).command.parts[0] == ControlMode.ACTUATED, self.coefficient, 0.0)


@stage
def plan_actuators() -> None:
    """Add each actuator to its dofs' drives, unless a row of its own makes it implicit."""
    for actuator in Actuator.in_use():
        force, kp, kv, rate = _law(actuator)
        low, high = actuator.min_force, actuator.max_force
        actuator.slope = slope = maximum(kv + world.h * kp, 0.0)
        actuator.force = force = select(slope > 0.0, force, clamp(force - kv * rate, low, high))
        for part in actuator.parts():
            dof, leverage = Dof(part.dof), select((slope > 0.0) & (actuator.row >= 0), 0.0, part.leverage)
            dof.drive_effort += leverage * force
            dof.drive_slope += leverage * leverage * slope
            left = DriveRange(part.dof)
            ends = [clamp(leverage * end, left.low, left.high) for end in (low, high)]
            left.set_where((leverage != 0.0) & (slope > 0.0), low=minimum(*ends), high=maximum(*ends))


def add_present_efforts(of_rows: bool) -> None:
    """To `drive_effort`: of the actuators that act through a row of their own, or of the others."""
    for actuator in Actuator.all():
        _, kp, kv, _ = _law(actuator)
        has_row, force = (kv + world.h * kp > 0.0) & (actuator.row >= 0), actuator.present_force
        force = select(has_row, clamp(force, *actuator.row_range()), 0.0) if of_rows else select(has_row, 0.0, force)
        for part in actuator.parts():
            Dof(part.dof).drive_effort += part.leverage * force


@rare_stage
def advance_activations() -> None:
    for actuator in Actuator.in_use():
        actuator.activation = select(live(), actuator.next_activation, 0.0)


def _law(actuator: Actuator) -> tuple[Value, Value, Value, Value]:
    """The force at a rate of zero, how it falls with the length and with the rate, and the present rate."""
    length, rate = Var(lanes(0.0)), Var(lanes(0.0))
    for part in actuator.parts():
        length.value += part.coefficient * Dof(part.dof).position
        rate.value += part.coefficient * Dof(part.dof).vel
    signal = select(actuator.acts_early != 0, actuator.next_activation, actuator.activation)
    force, by_length, by_rate = actuator.gain * signal + actuator.bias
    return force + by_length * length.value, -by_length, -by_rate, rate.value
