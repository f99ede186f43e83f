"""The physics in a compiled MJCF model that the engine does not have. Each kind is refused by name."""

from collections.abc import Iterator
from typing import Any, SupportsInt

import mujoco
import numpy as np
from mujoco import mjtBias, mjtDyn, mjtEq, mjtGain, mjtJoint, mjtTrn

from ...errors import UnsupportedError, warn

# Arrays of `mujoco.MjModel` that must be zero, with what they stand for.
_MUST_BE_ZERO = {
    "jnt_stiffnesspoly": "a nonlinear spring",
    "jnt_springyield": "a plastic spring",
    "dof_dampingpoly": "nonlinear damping",
    "geom_fluid": "fluid forces",
    "geom_adhesion": "adhesion",
    "geom_surfacevel": "a moving surface (surfacevel)",
    "tendon_frictionloss": "tendon friction loss",
    "tendon_armature": "tendon armature",
    "tendon_actfrclimited": "a tendon's actuatorfrcrange",
    "tendon_stiffnesspoly": "a nonlinear spring",
    "tendon_springyield": "a plastic spring",
    "tendon_dampingpoly": "nonlinear damping",
    "actuator_dampingpoly": "nonlinear damping",
    "actuator_delay": "an actuator delay (see set_control_delay)",
}
_KINDS = {"jnt": "joint", "dof": "joint"}
_EQUALITIES = {mjtEq.mjEQ_CONNECT: "a closed chain (connect)", mjtEq.mjEQ_WELD: "a closed chain (weld)"}
_PHYSICS_FLAGS = ("constraint", "equality", "frictionloss", "limit", "spring", "damper", "filterparent", "actuation")

_Fault = tuple[str, str]  # who has it, and what it is


def refuse_unsupported(model: Any, source: str) -> None:
    for check in (_option_faults, _array_faults, _joint_faults, _constraint_faults, _actuator_faults):
        for owner, feature in check(model):
            raise UnsupportedError(f"{source}: {owner} has {feature}, which is not simulated; remove it from the file.")


def warn_of_what_is_left_out(model: Any, source: str) -> None:
    collides = (model.geom_contype | model.geom_conaffinity) != 0
    spinning = np.flatnonzero(collides & (model.geom_condim > 3))
    if len(spinning):
        first = _describe(model, "geom", spinning[0])
        warn(f"{source}: torsional and rolling friction (condim 4 and 6) is left out, as on {first}.")
    gravity = (0.0, 0.0, 0.0) if is_disabled(model, "gravity") else tuple(model.opt.gravity.tolist())
    if not np.allclose(gravity, (0, 0, -9.81), atol=0.02):
        warn(f"{source}: gravity belongs to the scene; for the file's, give SimOptions(gravity={gravity}).")


def is_disabled(model: Any, flag: str) -> bool:
    return bool(model.opt.disableflags & int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag.upper()}")))


def _describe(model: Any, kind: str, index: SupportsInt) -> str:
    name = getattr(model, kind)(int(index)).name
    return f"{kind} {name!r}" if name else f"{kind} number {index}"


def _option_faults(model: Any) -> Iterator[_Fault]:
    if model.opt.density or model.opt.viscosity:
        yield "<option>", "fluid forces (density or viscosity)"
    for flag in _PHYSICS_FLAGS:
        if is_disabled(model, flag):
            yield "<option>", f'the flag {flag}="disable"'
    if model.npair:
        geoms = " and ".join(_describe(model, "geom", side[0]) for side in (model.pair_geom1, model.pair_geom2))
        yield "<contact>", f"an explicit <pair> of {geoms} (use contype and conaffinity)"
    for kind in ("body", "geom", "actuator"):
        for index in np.flatnonzero(getattr(model, f"{kind}_plugin") >= 0):
            yield _describe(model, kind, index), "a plugin"


def _array_faults(model: Any) -> Iterator[_Fault]:
    for array, feature in _MUST_BE_ZERO.items():
        prefix = array.partition("_")[0]
        for index in np.nonzero(getattr(model, array))[0]:
            owner = model.dof_jntid[index] if prefix == "dof" else index
            yield _describe(model, _KINDS.get(prefix, prefix), owner), feature


def _joint_faults(model: Any) -> Iterator[_Fault]:
    for index in np.flatnonzero(model.jnt_type <= int(mjtJoint.mjJNT_BALL)):
        kind = "ball" if model.jnt_type[index] == int(mjtJoint.mjJNT_BALL) else "free"
        if model.jnt_limited[index]:
            yield _describe(model, "joint", index), f"a {kind}-joint limit"
        if model.jnt_stiffness[index]:
            yield _describe(model, "joint", index), f"a {kind}-joint spring"


def _constraint_faults(model: Any) -> Iterator[_Fault]:
    for index in np.flatnonzero(model.eq_active0).tolist():
        kind = mjtEq(model.eq_type[index])
        if kind != mjtEq.mjEQ_JOINT:
            yield _describe(model, "eq", index), _EQUALITIES.get(kind, f"an equality of the type {_word(kind)}")
    for index in range(model.ntendon):
        if model.wrap_type[model.tendon_adr[index]] != int(mujoco.mjtWrap.mjWRAP_JOINT):
            yield _describe(model, "tendon", index), "a path through space (a spatial tendon)"
        if model.tendon_stiffness[index] and np.ptp(model.tendon_lengthspring[index]):
            yield _describe(model, "tendon", index), "a spring with a dead band (two springlength values)"


def _actuator_faults(model: Any) -> Iterator[_Fault]:
    for index in range(model.nactuator):
        for feature in _actuator_features(model, index):
            yield _describe(model, "actuator", index), feature


def _actuator_features(model: Any, index: int) -> Iterator[str]:
    gain, bias = mjtGain(model.actuator_gaintype[index]), mjtBias(model.actuator_biastype[index])
    dynamics, transmission = mjtDyn(model.actuator_dyntype[index]), mjtTrn(model.actuator_trntype[index])
    if gain != mjtGain.mjGAIN_FIXED:
        yield f"a gain of the type {_word(gain)}"
    if bias not in (mjtBias.mjBIAS_NONE, mjtBias.mjBIAS_AFFINE):
        yield f"a bias of the type {_word(bias)}"
    if dynamics != mjtDyn.mjDYN_NONE:
        yield f"activation dynamics of the type {_word(dynamics)}"
    if transmission not in (mjtTrn.mjTRN_JOINT, mjtTrn.mjTRN_JOINTINPARENT, mjtTrn.mjTRN_TENDON):
        yield f"a transmission of the type {_word(transmission)}"
    if transmission != mjtTrn.mjTRN_TENDON and model.jnt_type[model.actuator_trnid[index, 0]] <= int(
        mjtJoint.mjJNT_BALL
    ):
        yield "a ball or free joint as its target"
    constant, by_position, by_velocity = model.actuator_biasprm[index, :3]
    if bias == mjtBias.mjBIAS_AFFINE and (constant or by_position > 0 or by_velocity > 0):
        yield "a constant bias force or a negative gain"


def _word(member: Any) -> str:
    """MJCF's word for a member of one of MuJoCo's enumerations."""
    return repr(member.name.partition("_")[2].lower())
