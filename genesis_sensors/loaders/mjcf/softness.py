"""How far an MJCF model's contacts, limits and equalities yield in MuJoCo."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from mujoco import mjtEq, mjtObj

from ...errors import FileFormatError, warn
from ...model.records import Joint, Softness, Spring
from ..parts import listing
from .compiled import active_equalities, colliding_geoms, equality_name, is_overridden, tendon_joints

_DEFAULTS: dict[str, Any] = {"solref": (0.02, 1.0), "solimp": (0.9, 0.95, 0.001, 0.5, 2.0), "margin": 0.0}
_ADVICE = "MJCF(soft_constraints=True) lets contacts, limits and equalities yield as they do in MuJoCo."


@dataclass(frozen=True)
class SoftnessReader:
    """The spring of each contact, limit and equality. A method returns None for one that stays stiff."""

    _model: Any
    _source: str
    all_yield: bool = True
    tendons_yield: bool = True

    def of_geom(self, index: int) -> Softness | None:
        return self._contact("geom", index, [index])

    def of_pair(self, index: int) -> Spring | None:
        softness = self._contact("pair", index, [self._model.pair_geom1[index], self._model.pair_geom2[index]])
        return softness.spring if softness else None

    def of_joint_limit(self, index: int) -> Spring | None:
        return self._spring("jnt_{}", index, self._model.dof_invweight0[self._model.jnt_dofadr[index]])

    def of_tendon_limit(self, index: int) -> Spring | None:
        return self._for_tendons()._spring("tendon_{}_lim", index, self._model.tendon_invweight0[index])

    def of_equality(self, index: int) -> Spring | None:
        model, is_tendon = self._model, self._model.eq_type[index] == int(mjtEq.mjEQ_TENDON)
        mobilities = model.tendon_invweight0 if is_tendon else model.dof_invweight0[model.jnt_dofadr]
        mobility = sum(mobilities[end] for end in self._ends(index) if end >= 0)
        return (self._for_tendons() if is_tendon else self)._spring("eq_{}", index, mobility)

    def of_loop(self, index: int) -> tuple[Spring, Spring] | None:
        model, ends = self._model, self._ends(index)
        bodies = model.site_bodyid[ends] if model.eq_objtype[index] == int(mjtObj.mjOBJ_SITE) else ends
        shifting, turning = model.body_invweight0[bodies].sum(axis=0)
        scale = (model.eq_data[index, 10] or 1) / 2  # a weld's rows measure half the angle, times its torquescale
        shift, turn = (self._spring("eq_{}", index, mobility) for mobility in (shifting, turning / scale**2))
        return (shift, turn) if shift and turn else None

    def _for_tendons(self) -> "SoftnessReader":
        return replace(self, all_yield=self.tendons_yield)

    def _ends(self, equality: int) -> list[int]:
        return [self._model.eq_obj1id[equality], self._model.eq_obj2id[equality]]

    def _contact(self, kind: str, index: int, geoms: list[int]) -> Softness | None:
        model = self._model
        own = getattr(model, f"{kind}_solref")[index], getattr(model, f"{kind}_solimp")[index]
        solref, solimp = (model.opt.o_solref, model.opt.o_solimp) if is_overridden(model) else own
        return self._softness(solref, solimp, model.body_invweight0[model.geom_bodyid[geoms], 0].sum())

    def _spring(self, pattern: str, index: int, mobility: float) -> Spring | None:
        solref, solimp = (getattr(self._model, pattern.format(name))[index] for name in ("solref", "solimp"))
        softness = self._softness(solref, solimp, mobility)
        return softness.spring if softness else None

    def _softness(self, solref: Any, solimp: Any, mobility: float) -> Softness | None:
        if not self.all_yield:
            return None
        first, second = solref.tolist()
        if not ((first > 0 and second > 0) or (first < 0 and second <= 0)):
            raise FileFormatError(f'{self._source}: solref="{first:g} {second:g}" is no spring; give two of one sign.')
        # MuJoCo clamps the impedance to the same range.
        return Softness((first, second), float(np.clip(solimp[1], 1e-4, 0.9999)), float(mobility))


def choose_softness(model: Any, is_wanted: bool | None, joints: list[Joint], source: str) -> SoftnessReader:
    """Unless the user has chosen, only tendons yield, and only if the model could lock. Warns of what is left out."""
    names = [] if is_wanted else _overpowered_equalities(model, joints, source)
    tendons_yield = bool(names) if is_wanted is None else is_wanted
    found = _authored(model, ["margin"] if is_wanted else list(_DEFAULTS))
    if is_wanted and (found := found + ['solmix="series"'] * bool(model.opt.solmix)):
        warn(f"{source}: even with soft_constraints=True, these are left out: {', '.join(found)}.")
    elif names and tendons_yield:
        warn(
            f"{source}: servos overpower the equalities {listing(names)}, so the tendons yield as in MuJoCo. Its other "
            f"solref, solimp and margin are left out, so it may grip otherwise. {_ADVICE}"
        )
    elif found := found + [f"the softness of {listing(names)}, which their servos overpower"] * bool(names):
        warn(f"{source}: solref, solimp and margin are left out ({', '.join(found)}). {_ADVICE}")
    return SoftnessReader(model, source, all_yield=bool(is_wanted), tendons_yield=tendons_yield)


def _overpowered_equalities(model: Any, joints: list[Joint], source: str) -> list[str]:
    """The names of the tendon equalities that are softer than a servo on them, and so act as springs in MuJoCo."""
    soft, names = SoftnessReader(model, source), []
    for index in (k for k in active_equalities(model) if model.eq_type[k] == int(mjtEq.mjEQ_TENDON)):
        spring, path = soft.of_equality(index), tendon_joints(model, model.eq_obj1id[index])
        if spring and any(0 < spring.stiffness * weight**2 < joints[joint].kp for joint, weight in path):
            names.append(equality_name(model, index))
    return names


def _authored(model: Any, settings: list[str]) -> list[str]:
    """Which of these settings differ from MuJoCo's defaults, on elements where they have an effect."""
    owners = {
        "geoms": ("geom_{}", colliding_geoms(model)),
        "pairs": ("pair_{}", slice(None)),
        "joint limits": ("jnt_{}", model.jnt_limited != 0),
        "joint friction": ("dof_{}", model.dof_frictionloss > 0),
        "tendons": ("tendon_{}", model.tendon_limited != 0),
        "tendon limits": ("tendon_{}_lim", model.tendon_limited != 0),
        "tendon friction": ("tendon_{}_fri", model.tendon_frictionloss > 0),
        "equalities": ("eq_{}", active_equalities(model)),
    }
    overrides = [name for name in settings if not np.allclose(getattr(model.opt, f"o_{name}"), _DEFAULTS[name])]
    found = [f"o_{name} of <option>" for name in overrides if is_overridden(model)]
    found += ["solreffriction of pairs"] * bool(model.pair_solreffriction.any())
    for owner, (pattern, acting) in owners.items():
        arrays = {name: getattr(model, pattern.format(name), None) for name in settings}
        names = [name for name, x in arrays.items() if x is not None and not np.allclose(x[acting], _DEFAULTS[name])]
        found += [f"{' and '.join(names)} of {owner}"] * bool(names)
    return found
