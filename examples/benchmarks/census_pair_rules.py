"""Which geoms may collide in MuJoCo, and with what friction, as its documentation says. See "Selection" in its
Computation chapter, and "Contact parameters" in Modeling."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import mujoco
import numpy as np
from census_reference import is_disabled
from census_subject import EPSILON, Array, Difference, beyond

Pair = tuple[int, int]  # geoms, the lower first

FIVE = [0, 0, 1, 2, 2]  # from sliding, torsional and rolling friction to the coefficients of a contact
_LEAST_CONDIM = np.array([3, 3, 4, 6, 6])
_MIXES: dict[int, Any] = {
    int(mujoco.mjtFricMix.mjFRICMIX_MAX): np.maximum,
    int(mujoco.mjtFricMix.mjFRICMIX_MIN): np.minimum,
    int(mujoco.mjtFricMix.mjFRICMIX_GEOMETRIC): lambda a, b: np.sqrt(a * b),
}


def pair_of(a: int, b: int) -> Pair:
    return int(min(a, b)), int(max(a, b))


def pair_name(model: Any, pair: Pair) -> str:
    return " with ".join(model.geom(geom).name or f"geom {geom}" for geom in pair)


def colliding_geoms(model: Any) -> list[int]:
    masked = np.flatnonzero(model.geom_contype | model.geom_conaffinity)
    return sorted({*masked.tolist(), *model.pair_geom1.tolist(), *model.pair_geom2.tolist()})


def pair_frictions(model: Any) -> dict[Pair, Array]:
    """Each pair that may collide, and its five coefficients; those that its condim leaves out are zero."""
    if is_disabled(model, "contact", "constraint"):
        return {}
    laws = {pair: _mixed(model, *pair) for pair in combinations(colliding_geoms(model), 2) if _passes(model, *pair)}
    for a, b, condim, friction in zip(model.pair_geom1, model.pair_geom2, model.pair_dim, model.pair_friction):
        laws[pair_of(a, b)] = condim, friction
    is_overridden = model.opt.enableflags & int(mujoco.mjtEnableBit.mjENBL_OVERRIDE)
    return {
        pair: (model.opt.o_friction if is_overridden else friction) * (condim >= _LEAST_CONDIM)
        for pair, (condim, friction) in laws.items()
        if _can_move_apart(model, *pair)
    }


def rule_differences(model: Any, frictions: dict[Pair, Array], data: Any) -> Iterator[Difference]:
    """Where MuJoCo's real contacts contradict `frictions`, which would be a fault of the census."""
    for contact in data.contact:
        pair = pair_of(*contact.geom)
        if pair in frictions:
            real = contact.friction * (contact.dim >= _LEAST_CONDIM)
            tolerance = mujoco.mjMINMU + EPSILON * real  # it raises each coefficient to that
            yield from beyond("pair rule", [pair_name(model, pair)], frictions[pair][None], real[None], tolerance)
        elif _can_move_apart(model, *pair):
            yield Difference("pair rule", f"{pair_name(model, pair)}: MuJoCo has a contact that its rule forbids")


def _can_move_apart(model: Any, a: int, b: int) -> bool:
    """A contact between other geoms, which only an explicit pair can ask for, moves nothing."""
    first, second = model.body_weldid[model.geom_bodyid[[a, b]]]
    return bool(first != second and (model.body_dofnum[first] or model.body_dofnum[second]))


def _passes(model: Any, a: int, b: int) -> bool:
    if not (model.geom_contype[a] & model.geom_conaffinity[b] or model.geom_contype[b] & model.geom_conaffinity[a]):
        return False
    bodies = sorted(model.geom_bodyid[[a, b]].tolist())
    welds = model.body_weldid[bodies]
    are_neighbours = welds.all() and (model.body_weldid[model.body_parentid[welds]] == welds[::-1]).any()
    is_excluded = (bodies[0] << 16) + bodies[1] in model.exclude_signature
    return not is_excluded and (not are_neighbours or is_disabled(model, "filterparent"))


def _mixed(model: Any, a: int, b: int) -> tuple[int, Array]:
    if model.geom_priority[a] != model.geom_priority[b]:
        leader = a if model.geom_priority[a] > model.geom_priority[b] else b
        return model.geom_condim[leader], model.geom_friction[leader, FIVE]
    friction = _MIXES[int(model.opt.fricmix)](model.geom_friction[a], model.geom_friction[b])
    return max(model.geom_condim[a], model.geom_condim[b]), friction[FIVE]
