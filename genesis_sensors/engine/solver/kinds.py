"""The two kinds of constraint: how a sweep relaxes each, and its law for the direct solver."""

from collections.abc import Iterator

from ...jit import Value, Var, any_lane, clamp, loop, maximum, minimum, select, skip_if, when
from ..algebra import Vec3, X, ratio
from ..tables import unsettled
from .constraint import UNBOUNDED, ConstraintKind, Law
from .contact_law import ON_CONE, TANGENTS
from .tables import JointRow, Slot
from .tolerance import largest


def _sweep_joint_rows() -> None:
    going = unsettled()
    for row in JointRow.in_use():
        old, gain, responses = row.impulse, row.gain, row.responses
        vel = row.r * old + responses.velocity(X).x
        raised, lowered = old + (row.min_vel - vel) * gain, old + (row.max_vel - vel) * gain
        new = clamp(maximum(raised, 0.0) + minimum(lowered, 0.0), row.min_impulse, row.max_impulse)
        row.impulse = new = select(going, new, old)
        row.increment = select(going, new - old, row.increment)
        responses.apply(X * (new - old))


def _joint_row_laws(row: JointRow) -> Iterator[Law]:
    """A range of velocities is two laws, each of which pushes one way."""
    is_range = row.min_vel < row.max_vel
    for side in loop(select(row.min_impulse < row.max_impulse, select(is_range, 2, 1), 0)):
        vel = select(side == 0, row.min_vel, row.max_vel)
        low, high = select(is_range & (side == 0), 0.0, row.min_impulse), select(side == 0, row.max_impulse, 0.0)
        skip_if(abs(vel) >= UNBOUNDED)
        yield Law(X * -vel, X * clamp(row.impulse, low, high), low, high)


def _sweep_contacts() -> None:
    """Loose bodies lie on patches, which settle sooner if their loads are relaxed once before friction is."""
    going = unsettled()
    for slot in Slot.in_use():
        slot.increment = select(going, Vec3.zero(), slot.increment)
        skip_if(slot.is_robots_own != 0)
        old, error = _visit(slot, X, going)
        _accept(slot, _relax_normal(slot, old, error.x), going)
    for slot in Slot.in_use():
        old, error = _visit(slot, X + TANGENTS, going)
        loaded = _relax_normal(slot, old, error.x)
        _accept(slot, _relax_friction(slot, loaded, error + slot.mobility @ (loaded - old), going), going)


def _visit(slot: Slot, rows: Vec3, going: Value) -> tuple[Vec3, Vec3]:
    """Its impulse, and the errors of these rows. Skips a speculative point that will not close its gap."""
    skip_if(~any_lane(going & (slot.is_used != 0)))
    impulse = slot.impulse
    error = (slot.offset + slot.r.times(impulse)).times(rows) + slot.responses.velocity(rows)
    skip_if(~any_lane(going & ((error.x < 0.0) | (largest(impulse) != 0.0))))
    return impulse, error


def _accept(slot: Slot, impulse: Vec3, going: Value) -> None:
    old = slot.impulse
    slot.impulse = new = select(going, impulse, old)
    slot.increment += new - old
    slot.responses.apply(new - old)


def _contact_laws(slot: Slot) -> Iterator[Law]:
    with when(slot.normal_gain > 0.0):
        yield Law(slot.offset, slot.impulse, 0.0, UNBOUNDED, slot.friction)


def _relax_normal(slot: Slot, old: Vec3, error: Value) -> Vec3:
    """Update the normal impulse, and project friction onto the new cone.

    On a leg, friction can lift the foot more than the load does, so the part of a step that changes the friction too
    is shortened: otherwise the sweeps swing for ever."""
    wanted, friction = old.x - error * slot.normal_gain, old.times(TANGENTS)
    holding = ratio(friction.norm(), slot.friction)  # the least load that holds this friction
    slides = holding > maximum(old.x * ON_CONE, 0.0)
    with_friction = select(slides, wanted - holding, minimum(wanted - holding, 0.0))
    return _within_cone(slot, maximum(wanted - with_friction * slot.lift_share, 0.0), friction)


def _relax_friction(slot: Slot, old: Vec3, error: Vec3, going: Value) -> Vec3:
    """A point that can stick has its three rows solved at once. Row by row, a slanting leg would sink in first."""
    stuck = old - slot.sticking_gains @ error
    is_loaded, grip = going & (old.x > 0.0), slot.friction * stuck.x
    sticks = is_loaded & (slot.can_stick != 0) & (stuck.times(TANGENTS).norm2() < grip * abs(grip))
    new = Var(select(sticks, stuck, old))
    with when(any_lane(is_loaded & ~sticks)):
        wanted = (old - error * slot.friction_gain).times(TANGENTS)
        new.value = select(is_loaded & ~sticks, _within_cone(slot, old.x, wanted), new.value)
    return new.value


def _within_cone(slot: Slot, load: Value, friction: Vec3) -> Vec3:
    length, grip = friction.norm(), slot.friction * load
    return X * load + friction * select(length > grip, grip / length, 1.0)


KINDS = (
    ConstraintKind(JointRow.in_use, _sweep_joint_rows, _joint_row_laws),
    ConstraintKind(Slot.in_use, _sweep_contacts, _contact_laws),
)
