"""From the geoms' materials to those of their pairs. docs/materials.md has the rules."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine.collision.tables import FrictionRule, GeomPair
from ...engine.tables import World
from ...jit import Column
from ...materials import ContactMaterial
from ...model.pairs import Pairs
from ...model.records import Mix, Mixing, Softness
from ...options.physics import RigidOptions

_MIXES: dict[Mix, tuple[FrictionRule, Callable[[float, float], float]]] = {
    Mix.AVERAGE: (FrictionRule.MEAN, lambda a, b: (a + b) / 2),
    Mix.USUAL: (FrictionRule.LARGER, max),
    Mix.MIN: (FrictionRule.SMALLER, min),
    Mix.GEOMETRIC: (FrictionRule.GEOMETRIC, lambda a, b: math.sqrt(a * b)),
    Mix.PRODUCT: (FrictionRule.PRODUCT, lambda a, b: a * b),
    Mix.MAX: (FrictionRule.LARGER, max),
}
_SCALARS = (
    *("friction_rule", "own_friction", "torsional_friction", "rolling_friction", "margin", "restitution"),
    *("compliance", "relaxation", "time_constant", "damping_ratio"),
)
_N_COLUMNS = len(_SCALARS) + GeomPair.impedance.size


class Surface(NamedTuple):
    """A geom's material, which is None for bare ground; and its file's rules, unless the user gave the material."""

    material: ContactMaterial | None
    mixing: Mixing | None = None


def pair_materials(pairs: Pairs, surfaces: Sequence[Surface], rigid: RigidOptions) -> dict[Column[Any], NDArray[Any]]:
    """The material columns of `GeomPair`. The geoms' own friction is not among them, as it varies by environment."""
    plain = [Surface(material and material.model_copy(update={"friction": 0.0}), rules) for material, rules in surfaces]
    numbers = {surface: number for number, surface in enumerate(dict.fromkeys(plain))}
    of_geom, known = np.array([numbers[surface] for surface in plain], int), list(numbers)
    is_mixed = (pairs.given < 0) | (pairs.is_of_file & ~_follow_their_files(pairs, surfaces))
    keys = np.where(is_mixed, of_geom[pairs.a] * len(known) + of_geom[pairs.b], -1 - pairs.given)
    distinct, of_pair = np.unique(keys, return_inverse=True)
    laws = [
        (FrictionRule.OWN, pairs.materials[-1 - key]) if key < 0 else _mix(*(known[k] for k in divmod(key, len(known))))
        for key in distinct.tolist()
    ]
    table = np.array([_row(rule, pair, rigid) for rule, pair in laws]).reshape(-1, _N_COLUMNS)[of_pair]
    columns: dict[Any, Any] = {getattr(GeomPair, name): table[:, k] for k, name in enumerate(_SCALARS)}
    return columns | {
        GeomPair.impedance: table[:, len(_SCALARS) :],
        World.max_margin: columns[GeomPair.margin].max(initial=0),
        World.has_restitution: columns[GeomPair.restitution].any(),
        World.has_contact_torques: (columns[GeomPair.torsional_friction] + columns[GeomPair.rolling_friction]).any(),
    }


def geoms_in_file_pairs(pairs: Pairs, surfaces: Sequence[Surface]) -> set[int]:
    """Those that take a `<pair>`'s friction against some geom, whatever their own is."""
    follow = _follow_their_files(pairs, surfaces)
    return {*pairs.a[follow].tolist(), *pairs.b[follow].tolist()}


def _follow_their_files(pairs: Pairs, surfaces: Sequence[Surface]) -> NDArray[np.bool_]:
    """A `<pair>`'s material gives way to one that the user gave either geom."""
    has_rules = np.array([surface.mixing is not None for surface in surfaces], bool)
    return pairs.is_of_file & has_rules[pairs.a] & has_rules[pairs.b]


def _mix(a: Surface, b: Surface) -> tuple[FrictionRule, ContactMaterial]:
    assert a.material is not None  # only the ground has no material, and it never moves
    pair, rules = a.material.combine(b.material), [side.mixing or Mixing() for side in (a, b)]
    lead = a.material.priority - b.material.priority if b.material else max(a.material.priority, 0)
    rule, condim = FrictionRule.LARGER, max(rules[0].condim, rules[1].condim)
    if lead:
        rule, condim = (FrictionRule.OF_A, rules[0].condim) if lead > 0 else (FrictionRule.OF_B, rules[1].condim)
    elif b.material:
        rule, mix = _MIXES[max(side.friction for side in rules)]
        bounce = _MIXES[max(side.restitution for side in rules)][1]
        changes = {"restitution": bounce(a.material.restitution, b.material.restitution)}
        if a.mixing and b.mixing and condim >= 4:  # then even the side with the lower condim has its say
            changes["torsional_friction"] = mix(a.mixing.torsional, b.mixing.torsional)
        if a.mixing and b.mixing and condim >= 6:
            changes["rolling_friction"] = mix(a.mixing.rolling, b.mixing.rolling)
        pair = pair.model_copy(update=changes)
    if rules[0].softness or rules[1].softness:
        spring = _mixed_softness(rules[0].softness, rules[1].softness, lead).spring
        pair = pair.model_copy(update={"stiffness": spring.stiffness, "damping": spring.damping})
    return FrictionRule.OWN if condim == 1 else rule, pair


def _mixed_softness(a: Softness | None, b: Softness | None, lead: int) -> Softness:
    """As MuJoCo mixes them. `lead` is a's priority less b's. A side that is not soft counts as immovable."""
    if a is None or b is None:
        return next(side for side in (a, b) if side)
    share = float(lead > 0) if lead else 0.5
    mean = np.array([share, 1 - share]) @ [(*side.solref, side.impedance) for side in (a, b)]
    first, second = mean[:2] if lead or min(a.solref[0], b.solref[0]) > 0 else np.minimum(a.solref, b.solref)
    return Softness((first, second), mean[2], a.mobility + b.mobility)


def _row(rule: FrictionRule, pair: ContactMaterial, rigid: RigidOptions) -> list[float]:
    torsional = 0.0 if rigid.enable_torsional_friction is False else pair.torsional_friction
    rolling = 0.0 if rigid.enable_rolling_friction is False else pair.rolling_friction
    first = [rule, pair.friction, torsional, rolling, pair.margin, pair.restitution]
    if pair.stiffness is not None:
        return [*first, 1 / pair.stiffness, (pair.damping or 0) / pair.stiffness, *[0.0] * 7]
    return [*first, 0, 0, *(pair.solref or (rigid.constraint_timeconst or 0, 1)), *(pair.solimp or [0.0] * 5)]
