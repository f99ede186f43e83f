"""Small readings of a compiled `mujoco.MjModel`."""

from typing import Any, SupportsInt

import mujoco

from ..parts import UNLIMITED

_SWITCHED_WITH = {"constraint": ("contact", "equality", "frictionloss", "limit")}


def is_disabled(model: Any, flag: str) -> bool:
    flags = [flag, *(whole for whole, parts in _SWITCHED_WITH.items() if flag in parts)]
    return any(model.opt.disableflags & int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{name.upper()}")) for name in flags)


def is_overridden(model: Any) -> bool:
    """Whether <option> replaces the parameters of every contact."""
    return bool(model.opt.enableflags & int(mujoco.mjtEnableBit.mjENBL_OVERRIDE))


def colliding_geoms(model: Any) -> Any:
    """For each geom, whether its masks or a <pair> let it collide."""
    collides = (model.geom_contype | model.geom_conaffinity) != 0
    collides[model.pair_geom1] = collides[model.pair_geom2] = True
    return collides & (not is_disabled(model, "contact"))


def active_equalities(model: Any) -> list[int]:
    return [] if is_disabled(model, "equality") else model.eq_active0.nonzero()[0].tolist()


def equality_name(model: Any, index: int) -> str:
    return model.eq(index).name or f"equality_{index}"


def bounds_if(is_limited: Any, bounds: Any) -> tuple[float, float]:
    return (float(bounds[0]), float(bounds[1])) if is_limited else UNLIMITED


def is_spatial(model: Any, tendon: int) -> bool:
    return bool(model.wrap_type[model.tendon_adr[tendon]] != int(mujoco.mjtWrap.mjWRAP_JOINT))


def tendon_joints(model: Any, tendon: int) -> list[tuple[int, float]]:
    """Each joint of a fixed tendon, and its coefficient."""
    path = slice(model.tendon_adr[tendon], model.tendon_adr[tendon] + model.tendon_num[tendon])
    return list(zip(model.wrap_objid[path].tolist(), model.wrap_prm[path].tolist()))


def tendon_actuators(model: Any, tendon: int) -> list[int]:
    is_on_tendon = model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_TENDON)
    return (is_on_tendon & (model.actuator_trnid[:, 0] == tendon)).nonzero()[0].tolist()


def describe(model: Any, kind: str, index: SupportsInt) -> str:
    name = getattr(model, kind)(int(index)).name
    return f"{kind} {name!r}" if name else f"{kind} number {index}"


def word(member: Any) -> str:
    """MJCF's word for a member of one of MuJoCo's enumerations."""
    return member.name.partition("_")[2].lower()
