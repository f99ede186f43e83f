"""The solver's rows."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum

from ...jit import (
    Int,
    Real,
    Struct,
    Table,
    Value,
    constant,
    minimum,
    scratch,
    select,
    shared,
    sqrt,
    state,
)
from ..algebra import Mat3, Vec3
from ..collision.tables import Group
from ..tables import Dof, Give, Tree, env, world
from .responses import Responses
from .tolerance import largest, robots_allowance, split_allowance


class Slot(Table):
    """The k-th contact of a pair of bodies, in every lane. In a lane that has no such contact it changes no bit.

    Its three rows are the normal and the two tangents; a `Vec3` that is not a place or a direction holds one number
    for each.
    """

    tree = shared(Int)  # body a's
    first_run = shared(Int)
    end_run = shared(Int)
    is_robots_own = shared(Int)  # between an articulation and fixed ground, or itself
    is_used = scratch(Int)
    pair = scratch(Int)
    link_a = scratch(Int)
    link_b = scratch(Int)
    point = scratch(Vec3)  # from the origin of a's tree
    normal = scratch(Vec3)
    gap = scratch(Real)
    tracked_gap = scratch(Real)  # the gap that the last solve's velocities lead to
    arc = scratch(Vec3)  # how far curved paths take a's side from b's in the substep
    arc_offset = scratch(Real)  # what the gap gains from that, and from the timing of bounces
    friction = scratch(Real)
    restitution = scratch(Real)
    softness = scratch(Real)  # the normal row's R, before cfm
    share = scratch(Real)  # as in `Candidate`
    beta = scratch(Real)
    is_deep = scratch(Int)  # its pair overlaps by more than any load would make it
    is_pushing_out = scratch(Int)  # that overlap is being undone, and not only held
    recovery = scratch(Real)  # the share of the push-out speed that is asked for
    bearing = scratch(Real)  # the last normal impulse, less what pushing out has added to it
    sag = scratch(Real)  # how far it has sunk while it was held as jammed
    mass = scratch(Real)  # of the heavier side
    radius = scratch(Real)  # of the smaller geom; 0 if a material sets the stiffness
    last_normal_impulse = scratch(Real)
    trend = scratch(Vec3)  # how the last solve changed `impulse`
    is_steady = scratch(Int)  # whether that was much as the change before, so that it may be expected again
    last_friction_impulse = scratch(Vec3)
    anchor = scratch(Vec3)  # the slip from the friction anchor
    step_normal_impulse = scratch(Vec3)  # summed over the step so far
    step_friction_impulse = scratch(Vec3)
    load_correction = scratch(Real)
    frame = scratch(Mat3)
    start_vel = scratch(Vec3)
    free_change = scratch(Real)  # what gravity and drives would add to its normal speed
    offset = scratch(Vec3)  # J v + b at the start
    delassus = scratch(Vec3)  # the diagonal of the Delassus matrix J M^-1 J'
    r = scratch(Vec3)
    normal_gain = scratch(Real)
    lift_share = scratch(Real)  # friction's part in the normal speed that a sliding point gains with its load
    friction_gain = scratch(Real)
    mobility = scratch(Mat3)  # its block of Delassus + r
    sticking_gains = scratch(Mat3)  # the inverse of that
    can_stick = scratch(Int)  # whether those gains can be trusted
    impulse = scratch(Vec3)
    warm_impulse = scratch(Vec3)
    impact_impulse = scratch(Vec3)
    impact_jump = scratch(Vec3)  # what the substep's bounces have added to `start_vel`
    increment = scratch(Vec3)
    momentum = scratch(Vec3)
    friction_impulse = scratch(Vec3)  # this and the next are results, in world axes
    slip = scratch(Vec3)
    is_sliding = scratch(Int)

    @staticmethod
    def in_use() -> Iterator[Slot]:
        return Slot.head(env.n_slots)

    @staticmethod
    def of(group: Group) -> Iterator[Slot]:
        return Slot.between(group.first_slot, group.end_slot)

    @property
    def responses(self) -> Responses:
        return Responses(self.first_run, self.end_run)

    def allowance(self, fall: Value) -> Value:
        load = self.impulse.x
        allowance = robots_allowance(fall, largest(self.delassus) * load) * Tree(self.tree).leniency
        return select(self.is_robots_own != 0, minimum(allowance, split_allowance(self.r.x, load)), 0.0)

    @property
    def origin(self) -> Vec3:
        return Tree(self.tree).origin

    @property
    def world_impulse(self) -> Vec3:
        return self.normal * self.impulse.x + self.friction_impulse

    def acting_points(self, origin_shift: Vec3) -> tuple[Vec3, Vec3]:
        """Where it acts on a and on b, each from its own tree's origin. `origin_shift` is a's origin less b's."""
        lever = self.normal * (self.gap * world.witness_lever)
        return self.point + lever, self.point - lever + origin_shift


class DofRow(IntEnum):
    """Each dof's rows, in the order that they are swept."""

    FRICTION = 0
    DRIVE = 1
    LIMIT = 2


class JointRow(Table):
    """A row that keeps a velocity within [min_vel, max_vel] with an impulse within [min_impulse, max_impulse].

    The first are those of `LastingRow`; the rest are handed out in each solve. Only those that some lane needs are
    swept.
    """

    tree = shared(Int)
    first_run = shared(Int)
    end_run = shared(Int)
    is_stop = shared(Int)  # a limit or an equality, which an impact does not overcome
    min_vel = scratch(Real)  # less the velocity at the start
    max_vel = scratch(Real)
    min_impulse = scratch(Real)
    max_impulse = scratch(Real)
    r = scratch(Real)
    delassus = scratch(Real)
    gain = scratch(Real)
    impulse = scratch(Real)
    warm_impulse = scratch(Real)
    impact_impulse = scratch(Real)
    increment = scratch(Real)
    momentum = scratch(Real)

    @staticmethod
    def of(dof: Dof, kind: DofRow) -> JointRow:
        return JointRow(dof.index * len(DofRow) + kind)

    @staticmethod
    def in_use() -> Iterator[JointRow]:
        return (JointRow(active.row) for active in ActiveRow.head(env.n_active_rows))

    @property
    def responses(self) -> Responses:
        return Responses(self.first_run, self.end_run)

    def allowance(self, fall: Value) -> Value:
        """It cannot settle more finely than the contacts that shake it."""
        tree = Tree(self.tree)
        load = tree.contact_load
        return select(load > 0.0, robots_allowance(fall, sqrt(self.delassus * load)) * tree.leniency, 0.0)


class LastingRow(Table):
    """What a `JointRow` has that is always the same one: each dof's three, then those of couplings, balls' limits and
    actuators."""

    first_entry = constant(Int)
    end_entry = constant(Int)
    tree = constant(Int)
    last_impulse = state(Real)


class ActiveRow(Table):
    row = shared(Int)


class CouplingKind(IntEnum):
    STOP = 0
    SPRING = 1
    FRICTION = 2


class Coupling(Table):
    """A sum of polynomials of joint coordinates, which is kept within bounds, pulled by a spring or braked.

    It serves equalities, whose two bounds are equal, and the limits, springs and friction of fixed tendons.
    """

    is_optional = True
    first_part = constant(Int)
    end_part = constant(Int)
    kind = constant(Int)
    lower = constant(Real)
    upper = constant(Real)
    stiffness = constant(Real)
    damping = constant(Real)
    spring_rest = constant(Real)
    frictionloss = constant(Real)
    give = constant(Give)


class Quartic(Struct):
    """The coefficients of x to x^4."""

    size = 4


class CouplingPart(Table):
    dof = constant(Int)
    reference = constant(Real)
    coefficients = constant(Quartic)
