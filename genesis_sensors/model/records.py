"""One entity as the loaders hand it to the engine. SI units throughout."""

import math
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from ..materials import ContactMaterial
from .pose import Array, Pose
from .shapes import MeshFile, Shape

_RIGID = 1e14  # a spring on what cannot move; finite, as all of a model's figures are


class JointType(IntEnum):
    FIXED = 0
    REVOLUTE = 1
    PRISMATIC = 2
    SPHERICAL = 3
    FREE = 4

    @property
    def n_dofs(self) -> int:
        return (0, 1, 1, 3, 6)[self]

    @property
    def n_qs(self) -> int:
        return (0, 1, 1, 4, 7)[self]


class Mix(IntEnum):
    """How two geoms' coefficients give their pair's. If they ask for different rules, the later one here holds."""

    AVERAGE = 0
    USUAL = 1  # the larger, for a geom that asks for no rule
    MIN = 2
    GEOMETRIC = 3
    PRODUCT = 4
    MAX = 5


@dataclass(frozen=True)
class Spring:
    """What a soft limit or equality pushes back with: N/m and N s/m, or the same for an angle."""

    stiffness: float
    damping: float


@dataclass(frozen=True)
class Softness:
    """MuJoCo's soft constraint: its `solref`, the final impedance of its `solimp`, and its inverse mass."""

    solref: tuple[float, float]
    impedance: float
    mobility: float

    @property
    def spring(self) -> Spring:
        """The spring that yields as far under a steady load. A negative `solref` gives stiffness and damping."""
        (first, second), d = self.solref, self.impedance
        mass = 1 / ((1 - d) * max(self.mobility, 1e-12))
        rates = (1 / (first * second) ** 2, 2 / first) if first > 0 else (-first, -second)
        return Spring(*(min(mass * rate, _RIGID) for rate in rates))


@dataclass(frozen=True)
class Mixing:
    """What a file says of how a geom meets others. It gives way, with the file's material, to one that the user gives.

    `condim` is MuJoCo's, and a pair has the larger: 1 is frictionless, 4 adds `torsional` friction and 6 `rolling` too.
    """

    friction: Mix = Mix.USUAL
    restitution: Mix = Mix.USUAL
    priority: int = 0
    condim: int = 3
    torsional: float = 0.0
    rolling: float = 0.0
    softness: Softness | None = None


@dataclass(eq=False)
class Inertial:
    """Mass, centre of mass, and the inertia (3, 3) about that centre, in the link's frame."""

    mass: float = 0.0
    com: Array = field(default_factory=lambda: np.zeros(3))
    inertia: Array = field(default_factory=lambda: np.zeros((3, 3)))


@dataclass(eq=False)
class Geom:
    """A collision shape, posed in its link's frame.

    Two geoms may touch when the `contype` of either shares a bit with the `conaffinity` of the other.
    `material` is what the file gave, if anything. `owner` names the link that it came from, if that was merged.
    `path` is a USD collider's prim path, and it never touches the colliders whose paths it `avoids`, in any entity.
    `variant` is the number of the only morph that has it, where an entity differs between environments.
    """

    shape: Shape
    pose: Pose = field(default_factory=Pose)
    name: str = ""
    material: ContactMaterial | None = None
    contype: int = 0xFFFF
    conaffinity: int = 0xFFFF
    owner: str | None = None
    metadata: dict[str, Array] = field(default_factory=dict)
    mixing: Mixing | None = None
    path: str | None = None
    avoids: frozenset[str] = frozenset()
    variant: int | None = None


@dataclass(eq=False)
class Visual:
    """A shape to draw, posed in its link's frame. `color` is RGBA from 0 to 1, or None if the file gave none."""

    shape: Shape | MeshFile
    pose: Pose = field(default_factory=Pose)
    color: tuple[float, float, float, float] | None = None
    variant: int | None = None


@dataclass(eq=False)
class Joint:
    """A movable joint. `anchor` and the unit `axis` are in its link's frame; each number holds for all its dofs.

    A hinge or slide leaves the link at `Link.pose` when its coordinate equals `reference`, which is also where it
    starts unless `start` says otherwise. A ball's spring pulls towards `Link.pose`. A ball has no `limit`: it turns by
    at most `max_turn` from that pose, and its `axis` swings by at most `max_swing`.
    """

    name: str
    type: JointType
    anchor: Array = field(default_factory=lambda: np.zeros(3))
    axis: Array = field(default_factory=lambda: np.array([0.0, 0.0, 1.0]))
    reference: float = 0.0
    limit: tuple[float, float] = (-math.inf, math.inf)
    armature: float = 0.0
    damping: float = 0.0
    frictionloss: float = 0.0
    stiffness: float = 0.0
    spring_rest: float = 0.0
    kp: float = 0.0
    kv: float = 0.0
    force_range: tuple[float, float] = (-math.inf, math.inf)
    drive_target: tuple[float, float] | None = None  # position and velocity that the file commands from the start
    start: float | None = None
    start_velocity: tuple[float, ...] | None = None  # of each dof, as `get_dofs_velocity` gives it
    max_turn: float = math.inf
    max_swing: float = math.inf
    limit_spring: Spring | None = None  # None is stiff
    compensates_within_range: bool = False  # gravity compensation counts against `force_range`


@dataclass(eq=False)
class Link:
    """A rigid frame. With no joints it is welded to its parent, or to the world if `parent` is -1.

    `pose` is in the parent's frame, or in the world's. Joints apply in order; a free joint stands alone, on a root.
    `path` is a USD body's prim path. Contact bindings leave out a link whose `report_threshold` (N) is None.
    A link that `is_mocap` is fixed, but stands for something that a script moves.
    """

    name: str
    parent: int = -1
    pose: Pose = field(default_factory=Pose)
    inertial: Inertial = field(default_factory=Inertial)
    joints: list[Joint] = field(default_factory=list)
    geoms: list[Geom] = field(default_factory=list)
    visuals: list[Visual] = field(default_factory=list)
    has_weight: bool = True
    gravity_compensation: float = 0.0
    path: str | None = None
    report_threshold: float | None = 0.0
    is_mocap: bool = False


@dataclass(eq=False)
class Coupling:
    """A length made of hinge and slide coordinates: a mimic joint, an equality or a fixed tendon.

    Each term is a joint's name and the coefficients of x, x^2, x^3 and x^4, where x is the joint's coordinate less
    its `reference`. The sum of the terms stays within `limit`, so equal bounds make an equality. A spring and a
    damper pull the sum towards `spring_rest`, and `frictionloss` resists its change.
    """

    name: str
    terms: list[tuple[str, tuple[float, float, float, float]]]
    limit: tuple[float, float] = (-math.inf, math.inf)
    stiffness: float = 0.0
    damping: float = 0.0
    spring_rest: float = 0.0
    frictionloss: float = 0.0
    limit_spring: Spring | None = None  # None is stiff


@dataclass(eq=False)
class Loop:
    """A joint that closes a chain: it holds a frame on one link to a frame on another. Link -1 is the world.

    A FIXED one welds the frames together, and a SPHERICAL one their origins. A REVOLUTE or PRISMATIC one lets the first
    turn about, or slide along, the x axis of the second, within `limit` (under half a turn either way) and against
    `frictionloss`.
    """

    name: str
    type: JointType
    links: tuple[int, int]
    frames: tuple[Pose, Pose]
    limit: tuple[float, float] = (-math.inf, math.inf)
    frictionloss: float = 0.0
    springs: tuple[Spring, Spring] | None = None  # against shifting and turning; None is stiff


@dataclass(eq=False)
class Actuator:
    """An MJCF actuator. Each of its `terms` is a joint's name, one of its dofs and a coefficient. Its length is the
    sum of coefficient times coordinate, and each of those dofs feels its force times the coefficient.

    The force is `gain` times its input, plus `bias`; each holds the factors of 1, the length and its rate. The input is
    the control, or an activation that `dynamics` ("integrator", "filter" or "filterexact") makes of it.
    """

    name: str
    terms: list[tuple[str, int, float]]
    gain: tuple[float, float, float] = (1.0, 0.0, 0.0)
    bias: tuple[float, float, float] = (0.0, 0.0, 0.0)
    ctrl_range: tuple[float, float] = (-math.inf, math.inf)
    force_range: tuple[float, float] = (-math.inf, math.inf)
    dynamics: str = "none"
    time_constant: float = 0.0
    activation_range: tuple[float, float] = (-math.inf, math.inf)
    acts_early: bool = False  # the input is the activation at the end of the substep

    @property
    def has_feedback(self) -> bool:
        """Whether its force depends on its length or on the rate of that."""
        return any(self.gain[1:] + self.bias[1:])

    def needs_row(self, shares_a_dof: bool) -> bool:
        """Whether it needs a solver row of its own, and cannot be folded into its dof's drive.

        That is so if it has feedback, and either drives several dofs or has a force limit on a dof that it shares.
        """
        is_bounded = any(map(math.isfinite, self.force_range))
        return self.has_feedback and (len(self.terms) > 1 or (is_bounded and shares_a_dof))


@dataclass(eq=False)
class GeomPair:
    """Geoms, by name, that collide with a material of their own, whatever masks and neighbourhood say."""

    names: tuple[str, str]
    material: ContactMaterial


@dataclass(eq=False)
class Site:
    """A named frame for sensors, posed in a link's. Link -1 is the world."""

    link: int
    pose: Pose

    def is_at(self, other: "Site | None") -> bool:
        """Whether the other is the same frame on the same link, to within rounding."""
        if other is None or other.link != self.link:
            return False
        return np.allclose(other.pose.apply(np.eye(3)), self.pose.apply(np.eye(3)), rtol=0, atol=1e-9)


@dataclass(eq=False)
class Model:
    """One entity. Links are in depth-first order, and there may be several roots; link and joint names are unique.

    `excludes` holds pairs of link indices that never collide, and `touching` pairs that do although they are parent and
    child. `merged` maps the name of each link that was merged away to the link that now holds it. With
    `touches_fixed_parents`, as in MuJoCo, a link is no neighbour of a parent that is welded to the world, and so
    collides with it.

    `attachment` is a root's index, and the scene-wide link of another entity that it hangs from. `variants` are the
    models that it stands for, if it differs between environments; it then has the shapes of them all.
    """

    name: str
    links: list[Link]
    couplings: list[Coupling] = field(default_factory=list)
    excludes: list[tuple[int, int]] = field(default_factory=list)
    merged: dict[str, str] = field(default_factory=dict)
    touches_fixed_parents: bool = False
    touching: list[tuple[int, int]] = field(default_factory=list)
    geom_pairs: list[GeomPair] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    actuators: list[Actuator] = field(default_factory=list)
    attachment: tuple[int, int] | None = None
    variants: list["Model"] = field(default_factory=list)
    is_kinematic: bool = False
    sites: dict[str, Site] = field(default_factory=dict)
