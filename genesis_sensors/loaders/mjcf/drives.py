"""An MJCF model's actuators, as gains and force ranges of joints, and its tendons and equalities, as couplings."""

import math
from typing import Any

import mujoco
import numpy as np

from ...model.records import Coupling, Joint
from ..parts import UNLIMITED


def apply_actuators(model: Any, joints: list[Joint]) -> None:
    """Several actuators on one joint add up. One on a fixed tendon counts for each of the tendon's joints."""
    reach: dict[int, np.ndarray] = {}
    for actuator in range(model.nactuator):
        group = model.actuator_group[actuator]
        if 0 <= group <= 30 and model.opt.disableactuator >> group & 1:
            continue
        gear = float(model.actuator_gear[model.actuator_outadr[actuator], 0])
        for index, sign in _targets(model, actuator):
            _add_gains(joints[index], model, actuator, gear)
            if gear:
                reach[index] = reach.get(index, 0) + np.sort(_force_range(model, actuator) * gear * sign)
    for index, joint in enumerate(joints):
        own = model.jnt_actfrcrange[index] if model.jnt_actfrclimited[index] else UNLIMITED
        lower, upper = np.clip(reach.get(index, UNLIMITED), *own).tolist()
        joint.force_range = (lower, upper)


def _targets(model: Any, actuator: int) -> list[tuple[int, float]]:
    """The joints that an actuator drives, each with the direction in which it pushes."""
    target = int(model.actuator_trnid[actuator, 0])
    if model.actuator_trntype[actuator] != int(mujoco.mjtTrn.mjTRN_TENDON):
        return [(target, 1.0)]
    return [(joint, math.copysign(1, weight)) for joint, weight in _tendon_joints(model, target) if weight]


def _add_gains(joint: Joint, model: Any, actuator: int, gear: float) -> None:
    # A gear scales the length that the actuator sees, and again the force that it gives.
    ratio = gear * gear
    joint.armature += ratio * float(model.actuator_armature[actuator])
    joint.damping += ratio * float(model.actuator_damping[actuator])
    if _has_feedback(model, actuator):
        joint.kp -= ratio * float(model.actuator_biasprm[actuator, 1])
        joint.kv -= ratio * float(model.actuator_biasprm[actuator, 2])


def _has_feedback(model: Any, actuator: int) -> bool:
    is_affine = model.actuator_biastype[actuator] == int(mujoco.mjtBias.mjBIAS_AFFINE)
    return bool(is_affine and model.actuator_biasprm[actuator, 1:3].any())


def _force_range(model: Any, actuator: int) -> np.ndarray:
    """A motor's force is bounded by its control range too. A servo's control range only bounds its target."""
    control, gain = model.actuator_ctrladr[actuator], model.actuator_gainprm[actuator, 0]
    bounds = np.array(UNLIMITED)
    if model.actuator_ctrllimited[control] and not _has_feedback(model, actuator):
        bounds = np.sort(gain * model.actuator_ctrlrange[control])
    return np.clip(bounds, *model.actuator_forcerange[actuator]) if model.actuator_forcelimited[actuator] else bounds


def read_couplings(model: Any, joints: list[Joint]) -> list[Coupling]:
    equalities = [_equality(model, int(index), joints) for index in np.flatnonzero(model.eq_active0)]
    tendons = [_tendon(model, index, joints) for index in range(model.ntendon)]
    return equalities + [
        tendon for tendon in tendons if tendon.limit != UNLIMITED or tendon.stiffness or tendon.damping
    ]


def _equality(model: Any, index: int, joints: list[Joint]) -> Coupling:
    """The first joint equals a polynomial of the second, or its constant term if there is no second."""
    constant, a, b, c, d = model.eq_data[index, :5].tolist()
    terms = [(joints[model.eq_obj1id[index]].name, (1.0, 0.0, 0.0, 0.0))]
    if model.eq_obj2id[index] >= 0:
        terms.append((joints[model.eq_obj2id[index]].name, (-a, -b, -c, -d)))
    return Coupling(model.eq(index).name or f"equality_{index}", terms, limit=(constant, constant))


def _tendon(model: Any, index: int, joints: list[Joint]) -> Coupling:
    weighted = [(joints[joint], weight) for joint, weight in _tendon_joints(model, index)]
    # MuJoCo sums the coordinates themselves; a coupling sums their distances from the references.
    offset = sum(weight * joint.reference for joint, weight in weighted)
    lower, upper = model.tendon_range[index].tolist() if model.tendon_limited[index] else UNLIMITED
    return Coupling(
        model.tendon(index).name or f"tendon_{index}",
        [(joint.name, (weight, 0.0, 0.0, 0.0)) for joint, weight in weighted],
        limit=(lower - offset, upper - offset),
        stiffness=float(model.tendon_stiffness[index]),
        damping=float(model.tendon_damping[index]),
        spring_rest=float(model.tendon_lengthspring[index, 0]) - offset,
    )


def _tendon_joints(model: Any, tendon: int) -> list[tuple[int, float]]:
    path = slice(model.tendon_adr[tendon], model.tendon_adr[tendon] + model.tendon_num[tendon])
    return list(zip(model.wrap_objid[path].tolist(), model.wrap_prm[path].tolist()))
