"""What bodies are made of: their density and their contact material."""

import math
from typing import Annotated, Any

from pydantic import Field, StrictBool, model_validator

from .common.passed_over import AboveZero, AtLeastZero, ZeroToOne
from .common.validation import Fraction, Integer, NonNegative, Number, Options, Positive, PositiveCount, brief
from .errors import ArgumentError, UnsupportedError

__all__ = ["ContactMaterial", "Kinematic", "Rigid"]

# Options of Genesis that concern only its distance fields, or its coupling to soft bodies and fluids.
PASSED_OVER = {
    "needs_coup": StrictBool,
    "coup_friction": AtLeastZero,
    "coup_softness": AtLeastZero,
    "coup_restitution": ZeroToOne,
    "sdf_cell_size": AboveZero,
    "sdf_min_res": PositiveCount,
    "sdf_max_res": PositiveCount,
}

_LARGER_WINS = ("friction", "torsional_friction", "rolling_friction", "restitution", "margin", "priority")

_Impedance = Annotated[Number, Field(gt=0, lt=1)]


class ContactMaterial(Options):
    """How a body meets others. `a.combine(b)` gives the material of a touching pair.

    Attributes:
        friction: Coulomb coefficient. A pair takes the larger.
        torsional_friction, rolling_friction: The greatest torque about the normal, and against rolling, for each
            newton of normal force (m). A pair takes the larger of each.
        priority: If two materials differ in priority, the pair takes the higher one's values, and nothing is mixed.
        restitution: Rebound speed over impact speed, above `RigidOptions.restitution_velocity_threshold`.
            A pair takes the larger.
        margin: Points this near (m) become contact candidates; they push only when their gap would close.
            A pair takes the larger.
        stiffness: An implicit spring (N/m) at each contact point.
        damping: A damper (N s/m) beside that spring.
        solref: MuJoCo's time constant (s) and damping ratio.
        solimp: MuJoCo's impedance curve (d0, d_width, width, midpoint, power); the last two may be left out.

    For each of the last four, a pair takes the geometric mean of the two values, or the only one that is given. If
    either material has a `stiffness`, the pair has no `solref` or `solimp`.
    """

    friction: NonNegative = 1.0
    restitution: Fraction = 0.0
    margin: NonNegative = 0.001
    stiffness: Positive | None = None
    damping: NonNegative | None = None
    solref: tuple[Positive, Positive] | None = None
    solimp: tuple[_Impedance, _Impedance, Positive, _Impedance, Annotated[Number, Field(ge=1)]] | None = None
    torsional_friction: NonNegative = 0.0
    rolling_friction: NonNegative = 0.0
    priority: Annotated[Integer, Field(gt=-(2**31), lt=2**31)] = 0

    @model_validator(mode="before")
    @classmethod
    def _complete_solimp(cls, options: dict[str, Any]) -> dict[str, Any]:
        solimp = options.get("solimp")
        return {**options, "solimp": [*solimp, 0.5, 2.0]} if isinstance(solimp, list) and len(solimp) == 3 else options

    @model_validator(mode="after")
    def _one_kind_of_spring(self) -> "ContactMaterial":
        if self.stiffness is not None and (self.solref is not None or self.solimp is not None):
            raise ValueError("stiffness and solref/solimp describe the same spring; give one of them")
        if self.damping is not None and self.stiffness is None:
            raise ValueError(f"damping={self.damping} acts beside a spring; give stiffness too")
        return self

    def combine(self, other: "ContactMaterial | None") -> "ContactMaterial":
        """The material of a pair of this one and `other`. None is bare ground, which changes nothing."""
        if other is None:
            return self
        if not isinstance(other, ContactMaterial):
            raise ArgumentError(f"other={brief(other)}: give a ContactMaterial, or None for bare ground.")
        if self.priority != other.priority:
            return self if self.priority > other.priority else other
        is_spring = self.stiffness is not None or other.stiffness is not None
        softness = ("stiffness", "damping") if is_spring else ("solref", "solimp")
        return ContactMaterial(
            **{name: max(getattr(self, name), getattr(other, name)) for name in _LARGER_WINS},
            **{name: _geometric_mean(getattr(self, name), getattr(other, name)) for name in softness},
        )


def _geometric_mean(a: Any, b: Any) -> Any:
    if a is None or b is None or a == b:
        return b if a is None else a
    return tuple(map(_geometric_mean, a, b)) if isinstance(a, tuple) else math.sqrt(a * b)


class Rigid(Options):
    """The material of a rigid entity.

    Attributes:
        rho: Density (kg/m3) of links whose file gives no mass. The default is 600 for primitives and meshes, 1500 for
            URDF, and 1000 for MJCF and USD.
        friction: Short for `contact=ContactMaterial(friction=...)`.
        friction_torsional, friction_rolling: Likewise for `torsional_friction` and `rolling_friction` (m). Each is off
            if the scene says `RigidOptions(enable_torsional_friction=False)`, or `enable_rolling_friction=False`.
        gravity_compensation: The share of its weight that is cancelled. Its joints supply the effort, and their sensors
            read it; a free root is held up by an external force.
        contact: The contact material of all its links.
        use_visual_raycasting: Rays meet its visual shapes as well as those that collide.
    """

    _passed_over = PASSED_OVER

    rho: Positive | None = None
    friction: NonNegative | None = None
    friction_torsional: NonNegative | None = None
    friction_rolling: NonNegative | None = None
    gravity_compensation: Number = 0.0
    contact: ContactMaterial | None = None
    use_visual_raycasting: StrictBool = False

    @model_validator(mode="after")
    def _one_material(self) -> "Rigid":
        if self._frictions and self.contact is not None:
            given = ", ".join(f"{name}={value}" for name, value in self._frictions.items())
            raise ValueError(f"give friction or contact, not both; use contact=ContactMaterial({given}, ...)")
        return self

    @property
    def surface(self) -> ContactMaterial | None:
        """The contact material that was given, in either form."""
        return ContactMaterial(**self._frictions) if self._frictions else self.contact

    @property
    def _frictions(self) -> dict[str, float]:
        given = self.friction, self.friction_torsional, self.friction_rolling
        names = "friction", "torsional_friction", "rolling_friction"
        return {name: value for name, value in zip(names, given) if value is not None}


class Kinematic(Options):
    """For an entity that is drawn and posed, but has no mass and touches nothing: a ghost, a target or a marker.

    Rays pass through it, unless `use_visual_raycasting` lets them meet its visual shapes.
    """

    use_visual_raycasting: StrictBool = False


def __getattr__(name: str) -> Any:
    if name in ("MPM", "FEM", "PBD", "SPH", "SF", "Hybrid", "Tool"):
        raise UnsupportedError(f"materials.{name}: soft bodies and fluids are not simulated; use materials.Rigid.")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
