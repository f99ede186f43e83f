"""The physics in a compiled MJCF model that the engine does not have. Each kind is refused or warned of by name."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from mujoco import mjtBias, mjtDyn, mjtEq, mjtGain, mjtJoint, mjtTrn

from ...errors import UnsupportedError, warn
from .compiled import active_equalities, describe, is_disabled, is_spatial, tendon_actuators, word

# Arrays of `mujoco.MjModel` that must be zero, with what they stand for.
_MUST_BE_ZERO = {
    "jnt_stiffnesspoly": "a nonlinear spring",
    "jnt_springyield": "a plastic spring",
    "dof_dampingpoly": "nonlinear damping",
    "geom_adhesion": "adhesion",
    "pair_adhesion": "adhesion",
    "geom_surfacevel": "a moving surface (surfacevel)",
    "tendon_armature": "tendon armature",
    "tendon_actfrclimited": "a tendon's actuatorfrcrange",
    "tendon_stiffnesspoly": "a nonlinear spring",
    "tendon_springyield": "a plastic spring",
    "tendon_dampingpoly": "nonlinear damping",
    "actuator_dampingpoly": "nonlinear damping",
    "actuator_delay": "an actuator delay (see set_control_delay)",
}
_KINDS = {"jnt": "joint", "dof": "joint"}
_EQUALITIES = mjtEq.mjEQ_CONNECT, mjtEq.mjEQ_WELD, mjtEq.mjEQ_JOINT, mjtEq.mjEQ_TENDON
_DYNAMICS = mjtDyn.mjDYN_NONE, mjtDyn.mjDYN_INTEGRATOR, mjtDyn.mjDYN_FILTER, mjtDyn.mjDYN_FILTEREXACT

_Fault = tuple[str, str]  # who has it, and what it is


def refuse_unsupported(model: Any, source: str) -> None:
    for check in (_option_faults, _array_faults, _joint_faults, _equality_faults, _tendon_faults, _actuator_faults):
        for owner, feature in check(model):
            raise UnsupportedError(f"{source}: {owner} has {feature}, which is not simulated; remove it from the file.")


def warn_of_what_is_left_out(model: Any, source: str) -> None:
    for pair in range(model.npair):
        along, across, _, *rolling = model.pair_friction[pair]
        if (along != across and model.pair_dim[pair] >= 3) or (np.ptp(rolling) and model.pair_dim[pair] >= 6):
            warn(
                f"{source}: {describe(model, 'pair', pair)} has anisotropic friction; the first value holds both ways."
            )
            break
    gravity = (0.0, 0.0, 0.0) if is_disabled(model, "gravity") else tuple(model.opt.gravity.tolist())
    if not np.allclose(gravity, (0, 0, -9.81), atol=0.02):
        warn(f"{source}: gravity belongs to the scene; for the file's, give SimOptions(gravity={gravity}).")


def _option_faults(model: Any) -> Iterator[_Fault]:
    is_passive = not (is_disabled(model, "spring") and is_disabled(model, "damper"))  # both together switch it off
    if is_passive and (model.opt.density or model.opt.viscosity):
        yield "<option>", "fluid forces (density or viscosity)"
    if not is_passive and (model.body_gravcomp != 0).any():
        yield "<option>", "springs and dampers both disabled, which also switches off a body's gravcomp"
    for kind in ("body", "geom", "actuator"):
        for index in np.flatnonzero(getattr(model, f"{kind}_plugin") >= 0):
            yield describe(model, kind, index), "a plugin"


def _array_faults(model: Any) -> Iterator[_Fault]:
    for array, feature in _MUST_BE_ZERO.items():
        prefix = array.partition("_")[0]
        for index in np.nonzero(getattr(model, array))[0]:
            owner = model.dof_jntid[index] if prefix == "dof" else index
            yield describe(model, _KINDS.get(prefix, prefix), owner), feature


def _joint_faults(model: Any) -> Iterator[_Fault]:
    for index in np.flatnonzero((model.jnt_type == int(mjtJoint.mjJNT_FREE)) & (model.jnt_stiffness != 0)):
        yield describe(model, "joint", index), "a free-joint spring"


def _equality_faults(model: Any) -> Iterator[_Fault]:
    for index in active_equalities(model):
        kind, second = mjtEq(model.eq_type[index]), model.eq_obj2id[index]
        if kind not in _EQUALITIES:
            yield describe(model, "eq", index), f"an equality of the type {word(kind)!r}"
        if kind == mjtEq.mjEQ_TENDON:
            if any(tendon >= 0 and is_spatial(model, tendon) for tendon in (model.eq_obj1id[index], second)):
                yield describe(model, "eq", index), "a tendon with a path through space (a spatial tendon)"
            if second >= 0 and model.tendon_num[second] > 1 and model.eq_data[index, 2:5].any():
                yield describe(model, "eq", index), "a nonlinear polycoef of a tendon over several joints"


def _tendon_faults(model: Any) -> Iterator[_Fault]:
    for index in range(model.ntendon):
        laws = (getattr(model, f"tendon_{name}")[index] for name in ("limited", "stiffness", "damping", "frictionloss"))
        if is_spatial(model, index) and (any(laws) or tendon_actuators(model, index)):
            yield describe(model, "tendon", index), "a path through space (a spatial tendon)"
        if model.tendon_stiffness[index] and np.ptp(model.tendon_lengthspring[index]):
            yield describe(model, "tendon", index), "a spring with a dead band (two springlength values)"
        if model.actuator_armature[tendon_actuators(model, index)].any():
            yield describe(model, "tendon", index), "tendon armature, from an actuator"


def _actuator_faults(model: Any) -> Iterator[_Fault]:
    for index in range(model.nactuator):
        for feature in _actuator_features(model, index):
            yield describe(model, "actuator", index), feature


def _actuator_features(model: Any, index: int) -> Iterator[str]:
    gain, bias = mjtGain(model.actuator_gaintype[index]), mjtBias(model.actuator_biastype[index])
    dynamics, transmission = mjtDyn(model.actuator_dyntype[index]), mjtTrn(model.actuator_trntype[index])
    if gain not in (mjtGain.mjGAIN_FIXED, mjtGain.mjGAIN_AFFINE):
        yield f"a gain of the type {word(gain)!r}"
    if bias not in (mjtBias.mjBIAS_NONE, mjtBias.mjBIAS_AFFINE):
        yield f"a bias of the type {word(bias)!r}"
    if dynamics not in _DYNAMICS:
        yield f"activation dynamics of the type {word(dynamics)!r}"
    if transmission not in (mjtTrn.mjTRN_JOINT, mjtTrn.mjTRN_JOINTINPARENT, mjtTrn.mjTRN_TENDON):
        yield f"a transmission of the type {word(transmission)!r}"
    if transmission == mjtTrn.mjTRN_TENDON or model.jnt_type[model.actuator_trnid[index, 0]] > int(mjtJoint.mjJNT_BALL):
        return
    by_length = model.actuator_gainprm[index, 1] * (gain == mjtGain.mjGAIN_AFFINE), model.actuator_biasprm[index, 1]
    extras = model.actuator_armature[index], model.actuator_damping[index]
    if transmission == mjtTrn.mjTRN_JOINTINPARENT or by_length[0] or (by_length[1] and bias != mjtBias.mjBIAS_NONE):
        yield "position feedback or jointinparent on a ball or free joint"
    if any(extras):
        yield "armature or damping on a ball or free joint"
