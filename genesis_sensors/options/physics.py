"""The options of a scene's physics."""

from enum import Enum
from typing import Annotated, Any

from pydantic import AfterValidator, StrictBool, model_validator

from ..common.passed_over import AtLeastZero, Switch, member_of
from ..common.validation import (
    MAX_COUNT,
    Count,
    Fraction,
    NonNegative,
    Options,
    Positive,
    PositiveCount,
    Repeats,
    Vector3,
    brief,
)
from ..errors import ArgumentError, UnsupportedError
from ..materials import ContactMaterial

constraint_solver = Enum("constraint_solver", "CG Newton")
friction_cone = Enum("friction_cone", "pyramidal elliptic")
integrator = Enum("integrator", "Euler implicitfast approximate_implicitfast")
broadphase_traversal = Enum("broadphase_traversal", "SAP ALL_VS_ALL")

# Options that tune Genesis's own algorithms: the values of each, and why ours has no use for it.
PASSED_OVER: dict[str, tuple[Any, str]] = {
    "constraint_solver": (member_of(constraint_solver), "There is one solver"),
    "tolerance": (AtLeastZero | None, "The tolerance follows each row's load; `iterations` tightens it"),
    "ls_iterations": (PositiveCount, "There is no line search"),
    "ls_tolerance": (AtLeastZero, "There is no line search"),
    "sparse_solve": (StrictBool | None, "The solve is always sparse"),
    "noslip_iterations": (Count, "Friction anchors stop creep"),
    "noslip_tolerance": (AtLeastZero, "Friction anchors stop creep"),
    "friction_cone": (member_of(friction_cone), "The cone is always round"),
    "integrator": (member_of(integrator), "Semi-implicit Euler, with implicit damping and gains"),
    "use_gjk_collision": (StrictBool | None, "Each pair of shapes has one method"),
    "box_box_detection": (StrictBool, "Each pair of shapes has one method"),
    "enable_multi_contact": (StrictBool, "Flat faces always get several points"),
    "enable_contact_patch": (StrictBool | None, "Flat faces always get several points"),
    "impratio": (AtLeastZero | None, "Friction anchors stop creep"),
    "broadphase_traversal": (member_of(broadphase_traversal) | None, "There is one broadphase"),
    "multiplier_collision_broad_phase": (PositiveCount, "The broadphase has no capacity to set"),
    "use_contact_island": (Switch, "Islands are always used"),
    "use_hibernation": (StrictBool, "Bodies never sleep, so their forces stay right"),
    "hibernation_thresh_vel": (AtLeastZero | None, "Bodies never sleep"),
    "hibernation_thresh_acc": (AtLeastZero | None, "Bodies never sleep"),
    "IK_max_targets": (PositiveCount, "Any number of targets works"),
    "contact_pruning_tolerance": (AtLeastZero | None, "Points of one pair that coincide are always merged"),
    "batch_joints_info": (StrictBool, "Joint parameters belong to dofs"),
}

_REFUSED = {
    "requires_grad": "gradients are not computed",
    "enable_mujoco_compatibility": "the contact law is our own; ContactMaterial takes solref and solimp",
    "disable_constraint": "use enable_collision=False and enable_joint_limit=False",
}

# s. The solver squares and inverts the substep, and beyond these that leaves float32's range.
_SHORTEST_STEP, _LONGEST_STEP = 1e-15, 1e6
_MAX_QUEUED_SUBSTEPS = 100_000  # each holds a command for every dof


def _usable_step(dt: float) -> float:
    if not _SHORTEST_STEP <= dt <= _LONGEST_STEP:
        raise ValueError(f"give a time step from {_SHORTEST_STEP:g} to {_LONGEST_STEP:g} s")
    return dt


_Step = Annotated[Positive, AfterValidator(_usable_step)]


class _PhysicsOptions(Options):
    @model_validator(mode="before")
    @classmethod
    def _refuse_other_physics(cls, options: dict[str, Any]) -> dict[str, Any]:
        for name, reason in _REFUSED.items():
            if options.get(name):
                raise UnsupportedError(f"{cls.__name__}({name}={brief(options[name])}) is not supported: {reason}.")
        return {name: value for name, value in options.items() if name not in _REFUSED}


class SimOptions(_PhysicsOptions):
    """A step lasts `dt` seconds and is solved in `substeps` equal parts. `gravity` is in m/s2, in the world frame.

    `dt` is at most 1e6 s and `substeps` at most 1,000,000, and a substep lasts at least 1e-15 s.
    """

    dt: _Step = 0.01
    substeps: Repeats = 1
    gravity: Vector3 = (0.0, 0.0, -9.81)


class RigidOptions(_PhysicsOptions):
    """The solver's options. docs/solver.md says when to change each.

    Attributes:
        dt: s. It is the step if `SimOptions` gives no `dt`. Otherwise it must be that step or its substep, and sets
            `substeps` if that is not given.
        gravity: m/s2. It replaces that of `SimOptions`.
        enable_collision, enable_joint_limit: Whether there are any contacts, and any joint limits.
        enable_self_collision: Whether links of one entity touch each other.
        enable_adjacent_collision: Whether a link also touches its parent.
        enable_neutral_collision: Whether to keep the pairs of a robot's geoms that overlap in its initial pose.
        iterations: The most Gauss-Seidel sweeps in a substep. If it is over 2, a direct solver finishes the solves
            that they leave unconverged. More iterations also tighten the tolerance, and fewer loosen it.
        contact_material: The material of whatever was given none, the ground excepted.
        contact_regularization: The softness of contacts, which makes the sharing of a load among points unique.
            Penetration is in proportion to it: the default is as stiff as a real contact, and 0 is rigid.
        cfm: Constraint force mixing (1/kg), added to the diagonal of every constraint row.
        constraint_timeconst: The time constant (s) of contacts whose material has no spring, as in `solref`.
        friction_anchor_beta: The share of a sticking contact's slip from its anchor that is corrected each substep.
        contact_shared_anchor: Contact forces act midway between the two surfaces, not at each body's own point.
        contact_friction_shared_anchor: The same for friction alone. It removes a false torque of depth times friction.
        contact_warmstart: Start each solve from the last one's impulses.
        restitution_velocity_threshold: Slower impacts (m/s) do not bounce.
        max_collision_pairs: Raises the capacity to five contact points for each of this many pairs. Any number
            works, since the capacity stops at what the scene's geoms can produce.
        max_dynamic_constraints: The most welds and screws that can be added to an environment, capped at 256.
        enable_torsional_friction, enable_rolling_friction: None simulates it if some material has it at `build`. True
            also allows it in materials that are given later, and False switches it off.
        max_control_delay: The longest delay (s) that `set_control_delay` may be given; at most 100,000 substeps.
        batch_dofs_info, batch_links_info: Give the getters of dof and link parameters an environment axis.
    """

    _passed_over = {name: values for name, (values, _) in PASSED_OVER.items()}

    dt: _Step | None = None
    gravity: Vector3 | None = None
    enable_collision: StrictBool = True
    enable_joint_limit: StrictBool = True
    enable_self_collision: StrictBool = True
    enable_adjacent_collision: StrictBool = False
    enable_neutral_collision: StrictBool = False
    iterations: Repeats = 10
    contact_material: ContactMaterial = ContactMaterial()
    contact_regularization: NonNegative = 0.03
    cfm: NonNegative = 0.0
    constraint_timeconst: Positive | None = None
    friction_anchor_beta: Fraction = 0.25
    contact_shared_anchor: StrictBool = False
    contact_friction_shared_anchor: StrictBool = True
    contact_warmstart: StrictBool = True
    restitution_velocity_threshold: NonNegative = 0.5
    max_collision_pairs: Count = 0
    max_dynamic_constraints: Count = 8
    enable_torsional_friction: StrictBool | None = None
    enable_rolling_friction: StrictBool | None = None
    max_control_delay: NonNegative = 0.0
    batch_dofs_info: StrictBool = False
    batch_links_info: StrictBool = False

    @model_validator(mode="after")
    def _springs_need_softness(self) -> "RigidOptions":
        if self.constraint_timeconst is not None and self.contact_regularization == 0:
            raise ValueError("constraint_timeconst describes a spring, but contact_regularization=0 is rigid")
        return self


def settle_timing(sim: SimOptions, rigid: RigidOptions) -> SimOptions:
    """`sim`, with whatever `rigid` says about time and gravity folded in."""
    changes: dict[str, Any] = {} if rigid.gravity is None else {"gravity": rigid.gravity}
    if rigid.dt is not None and "dt" not in sim.model_fields_set:
        changes["dt"] = rigid.dt
    elif rigid.dt is not None and not _is_close(rigid.dt, sim.dt):
        substeps = sim.substeps if "substeps" in sim.model_fields_set else round(sim.dt / rigid.dt)
        if not _is_close(rigid.dt * substeps, sim.dt):
            raise ArgumentError(
                f"RigidOptions(dt={rigid.dt}) is neither SimOptions' dt={sim.dt} nor its substep. Leave it out."
            )
        if substeps > MAX_COUNT:
            raise ArgumentError(
                f"RigidOptions(dt={rigid.dt}) cuts SimOptions' dt={sim.dt} into {substeps} substeps; "
                f"the limit is {MAX_COUNT}."
            )
        changes["substeps"] = substeps
    settled = sim.model_copy(update=changes)
    _check_substep(settled, rigid)
    return settled


def _check_substep(sim: SimOptions, rigid: RigidOptions) -> None:
    substep, slack = sim.dt / sim.substeps, 1 + 1e-9
    if substep * slack < _SHORTEST_STEP:
        raise ArgumentError(
            f"dt={sim.dt} and substeps={sim.substeps} give a substep of {substep:g} s; "
            f"it must last at least {_SHORTEST_STEP:g} s."
        )
    if rigid.max_control_delay > (longest := _MAX_QUEUED_SUBSTEPS * substep) * slack:
        raise ArgumentError(
            f"RigidOptions(max_control_delay={rigid.max_control_delay:g}) is over the limit of "
            f"{_MAX_QUEUED_SUBSTEPS} substeps, which is {longest:g} s here."
        )


def _is_close(a: float, b: float) -> bool:
    return abs(a - b) <= 1e-9 * b
