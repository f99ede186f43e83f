"""From couplings, balls' limits, actuators and loops to their tables.

A function whose records have lasting rows returns the dofs of each row."""

import math
from collections import Counter
from typing import Any

import numpy as np

from ...engine.actuators import Actuator, ActuatorPart
from ...engine.loops import Loop, LoopKind, WeldOrder
from ...engine.solver.ball_limits import BallLimit
from ...engine.solver.tables import Coupling, CouplingKind, CouplingPart
from ...engine.tables import World
from ...jit.arena import Blueprint
from ...model import records
from ...model.assembly import Assembly, PlacedCoupling
from ...model.pose import Pose
from ...model.records import JointType
from . import bounds, give

_LOOP_KINDS = {
    JointType.SPHERICAL: LoopKind.CONNECT,
    JointType.FIXED: LoopKind.WELD,
    JointType.REVOLUTE: LoopKind.HINGE,
    JointType.PRISMATIC: LoopKind.SLIDE,
}


def coupling_laws(assembly: Assembly) -> list[tuple[PlacedCoupling, CouplingKind]]:
    """In the order of their rows."""
    laws = [(c, CouplingKind.STOP) for c in assembly.couplings if any(map(math.isfinite, c.record.limit))]
    laws += [(c, CouplingKind.SPRING) for c in assembly.couplings if c.record.stiffness or c.record.damping]
    return laws + [(c, CouplingKind.FRICTION) for c in assembly.couplings if c.record.frictionloss]


def pack_couplings(blueprint: Blueprint, assembly: Assembly, h: float) -> list[list[int]]:
    laws = coupling_laws(assembly)
    couplings, same_name = [c.record for c, _ in laws], ("stiffness", "damping", "spring_rest", "frictionloss")
    first_part, end_part = bounds(coupling.terms for coupling in couplings)
    blueprint.add(
        Coupling,
        len(laws),
        first_part=first_part,
        end_part=end_part,
        kind=[kind for _, kind in laws],
        give=[give(coupling.limit_spring, h) for coupling in couplings],
        lower=[coupling.limit[0] for coupling in couplings],
        upper=[coupling.limit[1] for coupling in couplings],
        **{name: [getattr(coupling, name) for coupling in couplings] for name in same_name},
    )
    joints = [joint for coupling, _ in laws for joint in coupling.joints]
    blueprint.add(
        CouplingPart,
        len(joints),
        dof=[joint.first_dof for joint in joints],
        reference=[joint.record.reference for joint in joints],
        coefficients=[coefficients for coupling in couplings for _, coefficients in coupling.terms],
    )
    return [[joint.first_dof for joint in coupling.joints] for coupling, _ in laws]


def pack_ball_limits(
    blueprint: Blueprint, assembly: Assembly, first_row: int, h: float, has_limits: bool
) -> list[list[int]]:
    limits = [
        (joint.first_dof, axis, angle, give(joint.record.limit_spring, h))
        for joint in assembly.joints
        for axis, angle in ((np.zeros(3), joint.record.max_turn), (joint.record.axis, joint.record.max_swing))
        if angle < math.pi and has_limits
    ]
    columns = dict(zip(("first_dof", "axis", "max_angle", "give"), zip(*limits)))
    blueprint.add(BallLimit, len(limits), row=first_row + np.arange(len(limits)), **columns)
    return [[first_dof + 2] for first_dof, *_ in limits]


def actuator_has_row(assembly: Assembly) -> list[bool]:
    n_drivers = Counter(dof for actuator in assembly.actuators for dof in actuator.dofs)
    return [each.record.needs_row(any(n_drivers[dof] > 1 for dof in each.dofs)) for each in assembly.actuators]


def pack_actuators(blueprint: Blueprint, assembly: Assembly, first_row: int, h: float) -> list[list[int]]:
    placed, has_row = assembly.actuators, actuator_has_row(assembly)
    actuators = [actuator.record for actuator in placed]
    first_part, end_part = bounds(actuator.terms for actuator in actuators)
    ranges = {
        f"{end}_{name}": [getattr(actuator, f"{name}_range")[side] for actuator in actuators]
        for name in ("ctrl", "force", "activation")
        for side, end in enumerate(("min", "max"))
    }
    blueprint.add(
        Actuator,
        len(placed),
        first_part=first_part,
        end_part=end_part,
        row=np.where(has_row, first_row + np.cumsum(has_row) - 1, -1),
        gain=[actuator.gain for actuator in actuators],
        bias=[actuator.bias for actuator in actuators],
        acts_early=[actuator.acts_early or actuator.dynamics == "none" for actuator in actuators],
        **dict(zip(("retention", "intake"), zip(*(_dynamics(actuator, h) for actuator in actuators)))),
        **ranges,
    )
    dofs = [dof for actuator in placed for dof in actuator.dofs]
    blueprint.add(ActuatorPart, len(dofs), dof=dofs, coefficient=[c for a in actuators for *_, c in a.terms])
    return [actuator.dofs for actuator, is_own in zip(placed, has_row) if is_own]


def _dynamics(actuator: records.Actuator, h: float) -> tuple[float, float]:
    """A plain filter takes Euler's step, as in MuJoCo, but never overshoots."""
    if actuator.dynamics == "integrator":
        return 1.0, h
    rate = h / actuator.time_constant if actuator.time_constant > 0 and actuator.dynamics != "none" else math.inf
    intake = -math.expm1(-rate) if actuator.dynamics == "filterexact" else min(rate, 1.0)
    return 1 - intake, intake


def pack_loops(blueprint: Blueprint, assembly: Assembly, n_welds: int, h: float) -> None:
    """The engine's first frame is the one with the axis, which for a hinge or a slide is a record's second."""
    rows: list[dict[str, Any]] = []
    for loop in assembly.loops:
        record, order = loop.record, -1 if loop.record.type.n_dofs == 1 else 1
        row: dict[str, Any] = {"kind": _LOOP_KINDS[record.type], "lower": record.limit[0], "upper": record.limit[1]}
        for side, link, frame in zip("ab", loop.links[::order], record.frames[::order]):
            row |= _end(side, link % (len(assembly.links) + 1), frame)
        shift, turn = (give(spring, h) for spring in record.springs or (None, None))
        rows.append(row | {"frictionloss": record.frictionloss, "shift_give": shift, "turn_give": turn})
    columns = {
        name: [row[name] for row in rows] + [0 * np.nan_to_num(x)] * n_welds for name, x in (*rows, {})[0].items()
    }
    blueprint.add(Loop, len(rows) + n_welds, **columns)
    blueprint.add(WeldOrder, 1)
    blueprint.contents |= {World.n_loops: len(rows), World.has_loops: bool(rows)}


def _end(side: str, link: int, frame: Pose) -> dict[str, Any]:
    return {f"link_{side}": link, f"pos_{side}": frame.pos, f"quat_{side}": frame.quat}
