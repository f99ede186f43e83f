"""The tables of a scene's bodies. Positions are relative to the origin of their tree, in world axes, unless a comment
says otherwise. Collision and the solver declare their own tables."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum

from ..jit import (
    Int,
    Real,
    Struct,
    Switch,
    Table,
    Value,
    constant,
    parameter,
    scratch,
    select,
    shared,
    skip_if,
    state,
    when,
)
from .algebra import Mat3, Quat, Vec3
from .spatial import Inertia, Motion, Symmetric, Wrench


class World(Table):
    """One record: the scene's options."""

    h = constant(Real)  # the substep, s
    substeps = constant(Int)
    sweeps = constant(Int)
    newton_steps = constant(Int)  # the most for an island
    tolerance_scale = constant(Real)  # 1 at the usual number of sweeps
    regularization = constant(Real)
    cfm = constant(Real)
    anchor_beta = constant(Real)
    witness_lever = constant(Real)  # how far along the gap each body's point is from the middle: 0 or 1/2
    warm_start = constant(Real)  # 1 or 0
    has_restitution = Switch()
    bounce_speed = constant(Real)
    max_margin = constant(Real)
    least_leeway = constant(Real)  # of any pair of bodies
    capacity = constant(Int)  # contact points an environment
    queue_depth = constant(Int)  # substeps for which commands are remembered
    is_compensated = constant(Int)  # some link has gravity compensation
    is_pushed = constant(Int)  # the host has applied external wrenches for this step
    has_scripts = Switch()  # the host has moved some `Mount`
    has_motors = Switch()
    has_actuation = constant(Int)  # the host has used an actuator or a `ServoBias`, or `compensates_within_range`
    has_contact_torques = Switch()
    has_loops = Switch()  # from a file, or since the host has added a weld
    has_lone_bodies = Switch()
    has_hulls = Switch()  # among the geoms that collide, as are the next two
    has_surfaces = Switch()
    has_narrowphase = Switch()  # some pair has no closed form
    n_geoms = constant(Int)  # that collide
    n_loops = constant(Int)  # that files have given; welds come after them


class Env(Table):
    """One record: what an environment has one of."""

    gravity = parameter(Vec3)
    is_stale = parameter(Int)  # the host has changed a position or a velocity
    is_frozen = state(Int)
    steps = state(Int)
    residual = state(Real)
    is_unconverged = state(Int)
    n_contacts = state(Int)
    n_ended = state(Int)
    n_welds = state(Int)
    is_live = scratch(Int)
    is_wary = state(Int)  # the last direct solve found the sweeps far out, so they are held to a finer tolerance
    debt = state(Real)  # block products that direct steps on costly islands have taken, and time has not yet paid for
    spent = scratch(Real)  # on them in the last solve
    is_unsettled = scratch(Int)
    was_wary = scratch(Int)
    stillness = scratch(Real)  # from 0 to 1: of the stillest robot that leans on the ground or on itself
    caution = scratch(Real)  # how many times its last change a sweep's error is taken to be
    is_recovering = scratch(Int)  # some pair overlaps by more than a load would make it
    is_untrusted = scratch(Int)  # the last solve, in the end, missed by much
    impact_time = scratch(Real)  # as a share of the substep
    n_impacts = scratch(Int)
    is_struck = scratch(Int)
    is_impact_pass = shared(Int)
    is_surprised = scratch(Int)  # the solve has taken some body well beyond where contacts were sought
    n_retries = scratch(Int)  # of the substep, for that reason
    n_revisions = scratch(Int)  # of the laws that are guessed before a solve: of loops, motors and the like
    is_revised = scratch(Int)
    loop_relaxation = scratch(Real)  # this and the next two serve the search for the arcs of loops
    least_loop_miss = scratch(Real)
    n_loop_revisions = scratch(Int)
    n_candidates = scratch(Int)
    n_found = scratch(Int)  # counts those that did not fit, too
    n_near_pairs = scratch(Int)
    cursor = scratch(Int)
    next_pair = scratch(Int)  # the geom pair of the candidate at the cursor
    prefetch_sum = scratch(Real)  # never read: storing it keeps the prefetch from being compiled away
    n_groups = shared(Int)
    n_slots = shared(Int)
    n_active_rows = shared(Int)
    n_rows = shared(Int)  # that have been handed out
    n_runs = shared(Int)


world, env = World(), Env()


def live() -> Value:
    """The lanes that hold an environment which has not diverged."""
    return env.is_live != 0


def unsettled() -> Value:
    """The lanes whose solve is not within its tolerance yet."""
    return env.is_unsettled != 0


class Tree(Table):
    """A root link and all that hangs from it."""

    first_link = constant(Int)
    end_link = constant(Int)
    first_dof = constant(Int)
    end_dof = constant(Int)
    is_free = constant(Int)  # its first six dofs are a free joint's
    mount_pos = state(Vec3)  # the root's place in the world, before its joints move it
    mount_quat = state(Quat)
    was_teleported = parameter(Int)
    origin = state(Vec3)  # in the world
    moving_mass = scratch(Real)
    contact_load = scratch(Real)  # Delassus times impulse squared, of its hardest contact with the ground or itself
    leniency = scratch(Real)  # the share of a robot's allowance that its speed earns it
    swing = scratch(Motion)  # a free root's acceleration from velocities alone, negated; for a lone body, all of it
    solved_share = scratch(Real)  # of `swing`, which is in the solve
    momentum = scratch(Wrench)
    is_in_loop = scratch(Int)
    keeps_energy = scratch(Int)  # in this substep, since its joints have too little damping to hide an error
    energy = scratch(Real)  # kinetic, that it must have after the substep
    n_refinements = scratch(Int)  # this and the next two serve the search for the midpoint
    relaxation = scratch(Real)
    least_miss = scratch(Real)

    @property
    def is_lone(self) -> Value:
        """Whether it is one free body."""
        return (world.has_lone_bodies != 0) & (self.is_free != 0) & (self.end_dof - self.first_dof == 6)

    def links(self) -> Iterator[Link]:
        """Fixed trees may lie between its own links and those of an entity that is attached to it."""
        for link in Link.between(self.first_link, self.end_link):
            skip_if(link.tree != self.index)
            yield link

    def dofs(self) -> Iterator[Dof]:
        return Dof.between(self.first_dof, self.end_dof)

    def root_dofs(self, turning: bool) -> list[Dof]:
        """Of its free joint: along the world's axes, or about the root's own."""
        return [Dof(self.first_dof).after(3 * turning + k) for k in range(3)]


class Mount(Table):
    """How a script moves each tree whose root is fixed."""

    is_mostly_unused = True
    has_pos = state(Int)  # to arrive at by the end of the next step, as is the next
    has_quat = state(Int)
    pos = state(Vec3)
    quat = state(Quat)
    vel = state(Motion)
    jolt = state(Motion)  # the change in `vel` as the substep began, over its length
    mean_vel = state(Motion)  # of the step
    change = state(Motion)  # from the last step's to that
    last_change = state(Motion)
    start_excess = scratch(Motion)  # of the velocity over its mean, at the step's start and end
    end_excess = state(Motion)


MOUNT_MOTION = Mount.vel, Mount.jolt, Mount.mean_vel, Mount.change, Mount.last_change, Mount.end_excess


class Link(Table):
    """The last record is the world, which is the parent of every root."""

    parent = constant(Int)
    tree = constant(Int)
    body = constant(Int)
    moves = constant(Real)  # 1 if some dof moves it, else 0
    first_joint = constant(Int)
    end_joint = constant(Int)
    rest_pos = constant(Vec3)  # in the parent's frame
    rest_quat = constant(Quat)
    is_turned = constant(Int)  # at rest, from its parent
    weight_share = constant(Real)  # 1, or 0 if gravity is switched off for it
    compensation = constant(Real)  # the share of its weight that the joints take upon themselves
    mass = parameter(Real)
    local_com = parameter(Vec3)
    local_inertia = parameter(Symmetric)
    pos = state(Vec3)
    quat = state(Quat)
    vel = state(Motion)
    mid_vel = scratch(Motion)  # this and the next are at the dofs' `mid_vel`
    bias_acc = scratch(Motion)  # its acceleration when no joint accelerates
    vel_change = scratch(Motion)  # that the solve has given it
    rotation = scratch(Mat3)
    inertia = scratch(Inertia)
    subtree_inertia = scratch(Inertia)
    subtree_load = scratch(Wrench)  # what its joint must exert so that no joint accelerates, contacts aside
    subtree_lift = scratch(Wrench)  # of gravity compensation
    coriolis_load = scratch(Wrench)  # the part of `subtree_load` that velocities call for
    joint_acc = scratch(Motion)  # what the joints' accelerations add to `bias_acc`
    joint_wrench = scratch(Wrench)  # what those accelerations and the contacts add to `subtree_load`
    turning_wrench = scratch(Wrench)  # the centripetal and gyroscopic part of their sum

    @staticmethod
    def ground() -> Link:
        return Link(Link.count() - 1)

    @classmethod
    def all(cls) -> Iterator[Link]:
        return cls.head(cls.count() - 1)

    @classmethod
    def leaves_first(cls) -> Iterator[Link]:
        return cls.backwards(cls.count() - 1)

    def inertia_at(self, rotation: Mat3) -> Inertia:
        return Inertia.of_body(self.mass, self.pos + rotation @ self.local_com, self.local_inertia.rotated(rotation))

    @property
    def center_vel(self) -> Vec3:
        return self.vel.at_point(self.pos + self.rotation @ self.local_com)

    def joints(self) -> Iterator[Joint]:
        return Joint.between(self.first_joint, self.end_joint)

    @property
    def origin(self) -> Vec3:
        return Tree(self.tree).origin


class RestPose(Table):
    """Each link's `rest_pos` and `rest_quat` by environment, only in a scene where they differ."""

    pos = parameter(Vec3)
    quat = parameter(Quat)


class Push(Table):
    """The external wrench on each link, for one step, about the link's centre of mass."""

    is_mostly_unused = True
    wrench = state(Wrench)


class Shift(Table):
    """What `set_mass_shift` and `set_COM_shift` last added to each link, so that the next call can replace it."""

    is_mostly_unused = True
    mass = parameter(Real)
    com = parameter(Vec3)


class Initial(Table):
    """The positions and velocities that a reset goes back to, in the order that the host lists them."""

    is_mostly_unused = True
    value = parameter(Real)


class JointKind(IntEnum):
    """A free joint is a TRANSLATION and then a BALL."""

    HINGE = 0
    SLIDE = 1
    BALL = 2
    TRANSLATION = 3


class Joint(Table):
    kind = constant(Int)
    first_dof = constant(Int)
    end_dof = constant(Int)
    first_q = constant(Int)
    anchor = constant(Vec3)  # in the link's frame
    axis = constant(Vec3)
    reference = constant(Real)
    is_off_center = constant(Int)
    moves_origin = constant(Int)  # a root's leading slides carry the tree's origin with them

    def dofs(self) -> Iterator[Dof]:
        return Dof.between(self.first_dof, self.end_dof)


class Coordinate(Table):
    """One entry of qpos."""

    value = state(Real)

    @staticmethod
    def vector(first: Value) -> Vec3:
        return Vec3.of([Coordinate(first).after(k).value for k in range(3)])

    @staticmethod
    def quat(first: Value) -> Quat:
        return Quat.of([Coordinate(first).after(k).value for k in range(4)])

    @staticmethod
    def set_quat(first: Value, quat: Quat) -> None:
        for k, part in enumerate(quat):
            Coordinate(first).after(k).value = part


class ControlMode(IntEnum):
    ACTUATED = -1  # by the actuators of a file
    FORCE = 0
    POSITION = 1
    VELOCITY = 2


class Command(Struct):
    """A `ControlMode`, then the force or the position asked for, then the velocity."""

    size = 3


class Give(Struct):
    """Of a soft limit or equality: its row's R, and the share of its stretch that a substep undoes. Zero is stiff."""

    size = 2


TRUNK = 6  # dofs: a free joint's, or most of an arm


class Dof(Table):
    link = constant(Int)
    coordinate = constant(Int)  # for a ball's dof, the first of its quaternion
    place = constant(Int)  # in the solver's velocities, where each tree starts a run of its own
    is_angular = constant(Int)
    ball_axis = constant(Int)  # 0, 1 or 2; -1 if it is not a ball's
    first_entry = constant(Int)
    end_entry = constant(Int)
    n_trunk = constant(Int)  # of its ancestors: those, up to `TRUNK`, that are its tree's first dofs
    spring_rest = constant(Real)
    has_stops = constant(Int)  # its limits act
    give = constant(Give)
    is_kinematic = constant(Int)  # only the host moves it
    compensates_within_range = constant(Int)
    armature = parameter(Real)
    damping = parameter(Real)
    stiffness = parameter(Real)
    frictionloss = parameter(Real)
    lower = parameter(Real)
    upper = parameter(Real)
    kp = parameter(Real)
    kv = parameter(Real)
    min_effort = parameter(Real)
    max_effort = parameter(Real)
    command_delay = parameter(Int)  # substeps
    axis = state(Motion)
    vel = state(Real)
    acc = state(Real)
    swing = state(Real)  # its part of its tree's, if it is a free root's
    roundoff = state(Real)  # travel that its coordinate was too coarse to take, as in Kahan summation
    effort = state(Real)  # what the drive really applied in the last substep
    mid_vel = scratch(Real)  # the guess of the mean of `vel` and `next_vel`, at which `bias` is taken
    first_mid_vel = scratch(Real)
    mid_miss = scratch(Real)
    best_mid_vel = scratch(Real)
    bias = scratch(Real)
    compensation = scratch(Real)  # the effort that holds up compensated links
    drive_effort = scratch(Real)  # the drive asks for drive_effort - drive_slope * next_vel
    drive_slope = scratch(Real)
    drive_has_row = scratch(Int)
    limit_has_row = scratch(Int)
    scale = scratch(Real)  # D^(-1/2) of M = L'DL
    work = scratch(Real)  # zero between uses, as is the next
    work3 = scratch(Vec3)
    next_vel = scratch(Real)
    lag = scratch(Real)  # travel that it loses by having its next velocity only from the time of a bounce

    @property
    def command(self) -> Command:
        return Commanded(self.index).command

    @property
    def position(self) -> Value:
        """Meaningless for a ball."""
        return Coordinate(self.coordinate).value

    @property
    def own_axis(self) -> Vec3:
        """Of a ball's dof, in its link's frame."""
        return Vec3.of([select(self.ball_axis == k, 1.0, 0.0) for k in range(3)])

    def chain(self) -> Iterator[tuple[Entry, Dof]]:
        """Its row of the mass matrix, with the dof of each column: itself, then its ancestors."""
        yield Entry(self.first_entry), self
        yield from self.ancestors()

    def ancestors(self) -> Iterator[tuple[Entry, Dof]]:
        """Towards the root. The trunk is unrolled, since its records lie side by side and need no looking up."""
        for entry in Entry.between(self.first_entry + 1, self.end_entry - self.n_trunk):
            yield entry, Dof(entry.dof)
        end = Entry(self.end_entry)
        root = Dof(end.after(-1).dof)
        for k in reversed(range(TRUNK)):
            with when(self.n_trunk > k):
                yield end.after(-1 - k), root.after(k)


class DriveRange(Table):
    """What is left of each dof's force range in this substep, in a scene with actuation or motors."""

    low = scratch(Real)
    high = scratch(Real)


class Entry(Table):
    """The entries of the mass matrix that the trees allow, and after them those of other lasting rows."""

    dof = constant(Int)
    mass = scratch(Real)
    factor = scratch(Real)  # L


class Commanded(Table):
    """The command in force of each dof, and then of each actuator. Apart from `Dof`, so that the host writes to few
    cache lines."""

    command = state(Command)


class Queued(Table):
    """Delayed commands: record `age * n_commands + command`, with the age in substeps."""

    command = state(Command)
