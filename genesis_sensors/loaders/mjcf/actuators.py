"""An MJCF model's actuators, and the gains and force ranges that they give the dof commands."""

from collections import Counter
from typing import Any

import numpy as np
from mujoco import mjtBias, mjtDyn, mjtGain, mjtTrn

from ...errors import warn
from ...model.records import Actuator, Joint
from ..parts import UNLIMITED, listing
from .compiled import bounds_if, is_disabled, tendon_joints, word


def read_actuators(model: Any, joints: list[Joint], names: list[str], source: str) -> list[Actuator]:
    """The actuators. Their gains, armature, damping and force ranges are also written into `joints`."""
    actuators = [_actuator(model, index, joints, name) for index, name in enumerate(names)]
    by_name = {joint.name: joint for joint in joints}
    for index, actuator in enumerate(actuators):
        _add_to_joints(model, index, actuator, by_name)
    for index, joint in enumerate(joints):
        joint.compensates_within_range = bool(model.jnt_actgravcomp[index] and model.jnt_actfrclimited[index])
        joint.force_range = bounds_if(model.jnt_actfrclimited[index], model.jnt_actfrcrange[index])
    n_drivers = Counter(name for actuator in actuators for name, *_ in actuator.terms)
    shared = {name for name, count in n_drivers.items() if count > 1}
    with_rows = [a for a in actuators if a.needs_row(any(name in shared for name, *_ in a.terms))]
    _warn_of_shared_ranges(with_rows, shared, by_name, source)
    _narrow_force_ranges(actuators, {name for actuator in with_rows for name, *_ in actuator.terms}, by_name)
    return actuators


def _actuator(model: Any, index: int, joints: list[Joint], name: str) -> Actuator:
    control, group = model.actuator_ctrladr[index], model.actuator_group[index]
    terms = _terms(model, index, joints)
    if is_disabled(model, "actuation") or (0 <= group <= 30 and model.opt.disableactuator >> group & 1):
        return Actuator(name, terms, gain=(0.0, 0.0, 0.0))
    is_affine = model.actuator_gaintype[index] == int(mjtGain.mjGAIN_AFFINE)
    has_bias = model.actuator_biastype[index] == int(mjtBias.mjBIAS_AFFINE)
    is_clamped = model.actuator_ctrllimited[control] and not is_disabled(model, "clampctrl")
    return Actuator(
        name,
        terms,
        gain=tuple((model.actuator_gainprm[index, :3] * (1, is_affine, is_affine)).tolist()),
        bias=tuple((model.actuator_biasprm[index, :3] * has_bias).tolist()),
        ctrl_range=bounds_if(is_clamped, model.actuator_ctrlrange[control]),
        force_range=bounds_if(model.actuator_forcelimited[index], model.actuator_forcerange[index]),
        dynamics=word(mjtDyn(model.actuator_dyntype[index])),
        time_constant=float(model.actuator_dynprm[index, 0]),
        activation_range=bounds_if(model.actuator_actlimited[index], model.actuator_actrange[index]),
        acts_early=bool(model.actuator_actearly[index]),
    )


def _terms(model: Any, index: int, joints: list[Joint]) -> list[tuple[str, int, float]]:
    target, gear = int(model.actuator_trnid[index, 0]), model.actuator_gear[model.actuator_outadr[index]].tolist()
    if model.actuator_trntype[index] == int(mjtTrn.mjTRN_TENDON):
        terms = [(joints[joint].name, 0, gear[0] * weight) for joint, weight in tendon_joints(model, target)]
    else:
        terms = [(joints[target].name, axis, gear[axis]) for axis in range(joints[target].type.n_dofs)]
    return [term for term in terms if term[2]] or terms[:1]


def _add_to_joints(model: Any, index: int, actuator: Actuator, joints: dict[str, Joint]) -> None:
    """A gear scales the length that the actuator sees, and again the force that it gives. A tendon's joints get the
    gains that they feel when they all move alike."""
    total = sum(abs(coefficient) for *_, coefficient in actuator.terms)
    for name, _, coefficient in actuator.terms:
        joint, ratio = joints[name], abs(coefficient) * total
        if joint.type.n_dofs == 1:
            joint.kp += ratio * max(-actuator.bias[1], 0.0)
            joint.kv += ratio * max(-actuator.bias[2], 0.0)
        if model.actuator_trntype[index] != int(mjtTrn.mjTRN_TENDON):  # a tendon's damping is its coupling's
            joint.armature += ratio * float(model.actuator_armature[index])
            joint.damping += ratio * float(model.actuator_damping[index])


def _narrow_force_ranges(actuators: list[Actuator], with_rows: set[str], joints: dict[str, Joint]) -> None:
    """Cut each hinge's or slide's force range to the sum of what its actuators can give.

    `with_rows` names the joints that have an actuator with a solver row of its own. The range bounds such an actuator
    apart from the others, so there it must cover every partial sum.
    """
    totals: dict[str, np.ndarray] = {}
    for actuator in actuators:
        for name, _, coefficient in actuator.terms:
            if coefficient and any(actuator.gain + actuator.bias):
                efforts = np.r_[_force_bounds(actuator) * coefficient, [0.0] * (name in with_rows)]
                totals[name] = totals.get(name, 0) + np.sort(efforts)[[0, -1]]
    for name, bounds in totals.items():
        if (joint := joints[name]).type.n_dofs == 1 and not joint.compensates_within_range:
            lower, upper = np.clip(bounds, *joint.force_range).tolist()
            joint.force_range = lower, upper


def _force_bounds(actuator: Actuator) -> np.ndarray:
    """An actuator's least and greatest force. A motor's control range bounds it too; a servo's bounds its target."""
    bounds = np.array(UNLIMITED)
    if actuator.gain[0] and not actuator.has_feedback and actuator.dynamics != "integrator":
        inputs = np.array(actuator.ctrl_range)
        if actuator.dynamics != "none":  # an activation starts at 0
            inputs = np.r_[inputs, np.clip(inputs, *actuator.activation_range), 0.0]
        bounds = np.sort(actuator.gain[0] * inputs)[[0, -1]] + actuator.bias[0]
    return np.clip(bounds, *actuator.force_range)


def _warn_of_shared_ranges(with_rows: list[Actuator], shared: set[str], joints: dict[str, Joint], source: str) -> None:
    """An actuator with a row of its own stops at a joint's range as a whole, where MuJoCo clamps each joint's sum."""
    names = []
    for actuator in with_rows:
        ranges = {tuple(sorted(end / c for end in joints[name].force_range)) for name, _, c in actuator.terms if c}
        is_shared = any(name in shared for name, *_ in actuator.terms)
        is_preloaded = any(low > 0 or high < 0 for low, high in ranges)
        if ranges - {UNLIMITED} and (is_shared or is_preloaded or len(ranges) > 1):
            names.append(actuator.name)
    if names:
        warn(f"{source}: a joint's actuatorfrcrange bounds each of {listing(names)} alone, and not that joint's sum.")
