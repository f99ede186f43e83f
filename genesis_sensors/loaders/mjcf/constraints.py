"""An MJCF model's equalities and fixed tendons, as loops and couplings."""

from typing import Any

import numpy as np
from mujoco import mjtEq, mjtObj

from ...model.pose import Pose
from ...model.records import Coupling, Joint, JointType, Loop
from ..parts import UNLIMITED
from .compiled import active_equalities, bounds_if, equality_name, is_spatial, tendon_actuators, tendon_joints
from .softness import SoftnessReader


def read_loops(model: Any, soft: SoftnessReader) -> list[Loop]:
    kinds = int(mjtEq.mjEQ_CONNECT), int(mjtEq.mjEQ_WELD)
    return [_loop(model, index, soft) for index in active_equalities(model) if model.eq_type[index] in kinds]


def read_couplings(model: Any, joints: list[Joint], soft: SoftnessReader) -> list[Coupling]:
    kinds = int(mjtEq.mjEQ_JOINT), int(mjtEq.mjEQ_TENDON)
    equalities = [_equality(model, k, joints, soft) for k in active_equalities(model) if model.eq_type[k] in kinds]
    tendons = [_tendon(model, index, joints, soft) for index in range(model.ntendon) if not is_spatial(model, index)]
    return equalities + [t for t in tendons if t.limit != UNLIMITED or t.stiffness or t.damping or t.frictionloss]


def _loop(model: Any, index: int, soft: SoftnessReader) -> Loop:
    ends, data = [int(model.eq_obj1id[index]), int(model.eq_obj2id[index])], np.array(model.eq_data[index])
    is_weld = model.eq_type[index] == int(mjtEq.mjEQ_WELD)
    if model.eq_objtype[index] == int(mjtObj.mjOBJ_SITE):
        first, second = (Pose(np.array(model.site_pos[site]), np.array(model.site_quat[site])) for site in ends)
        ends = model.site_bodyid[ends].tolist()
    elif is_weld:
        first, second = Pose(data[3:6], data[6:10] / np.linalg.norm(data[6:10])), Pose(data[:3])
    else:
        first, second = Pose(data[:3]), Pose(data[3:6])
    kind = JointType.FIXED if is_weld and data[10] else JointType.SPHERICAL  # that is its torquescale
    return Loop(
        equality_name(model, index), kind, (ends[0] - 1, ends[1] - 1), (first, second), springs=soft.of_loop(index)
    )


def _equality(model: Any, index: int, joints: list[Joint], soft: SoftnessReader) -> Coupling:
    """The first joint or tendon equals a polynomial of the second, or its constant term if there is no second.

    A polynomial of a sum is not a sum of polynomials, so that of a tendon over several joints must be linear."""
    constant, *factors = model.eq_data[index, :5].tolist()

    def weighted(target: int) -> list[tuple[int, float]]:
        return tendon_joints(model, target) if model.eq_type[index] == int(mjtEq.mjEQ_TENDON) else [(target, 1.0)]

    terms = [(joints[joint].name, (weight, 0.0, 0.0, 0.0)) for joint, weight in weighted(model.eq_obj1id[index])]
    for joint, weight in weighted(model.eq_obj2id[index]) if model.eq_obj2id[index] >= 0 else ():
        a, b, c, d = (-factor * weight**power for power, factor in enumerate(factors, start=1))
        terms.append((joints[joint].name, (a, b, c, d)))
    return Coupling(
        equality_name(model, index), terms, limit=(constant, constant), limit_spring=soft.of_equality(index)
    )


def _tendon(model: Any, index: int, joints: list[Joint], soft: SoftnessReader) -> Coupling:
    weighted = [(joints[joint], weight) for joint, weight in tendon_joints(model, index)]
    # MuJoCo sums the coordinates themselves; a coupling sums their distances from the references.
    offset = sum(weight * joint.reference for joint, weight in weighted)
    lower, upper = bounds_if(model.tendon_limited[index], model.tendon_range[index])
    actuators = tendon_actuators(model, index)
    gears = model.actuator_gear[model.actuator_outadr[actuators], 0]
    damping = model.tendon_damping[index] + model.actuator_damping[actuators] @ gears**2
    return Coupling(
        model.tendon(index).name or f"tendon_{index}",
        [(joint.name, (weight, 0.0, 0.0, 0.0)) for joint, weight in weighted],
        limit=(lower - offset, upper - offset),
        stiffness=float(model.tendon_stiffness[index]),
        damping=float(damping),
        spring_rest=float(model.tendon_lengthspring[index, 0]) - offset,
        frictionloss=float(model.tendon_frictionloss[index]),
        limit_spring=soft.of_tendon_limit(index),
    )
