"""Compares the pairs of geoms that may collide, and their friction, with MuJoCo's."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import mujoco
import numpy as np
from census_pair_rules import FIVE, Pair, colliding_geoms, pair_name, pair_of
from census_reference import data_at
from census_subject import EPSILON, Array, Difference, Subject, beyond

from genesis_sensors.engine.collision.tables import FrictionRule, GeomPair
from genesis_sensors.host.packing.materials import pair_materials
from genesis_sensors.host.transfer import Items
from genesis_sensors.model.records import Geom

_RULES: dict[int, Callable[[float, float], float]] = {
    FrictionRule.LARGER: max,
    FrictionRule.SMALLER: min,
    FrictionRule.MEAN: lambda a, b: (a + b) / 2,
    FrictionRule.GEOMETRIC: lambda a, b: math.sqrt(a * b),
    FrictionRule.PRODUCT: lambda a, b: a * b,
    FrictionRule.OF_A: lambda a, b: a,
    FrictionRule.OF_B: lambda a, b: b,
}


def pair_differences(subject: Subject, frictions: dict[Pair, Array]) -> Iterator[Difference]:
    """`frictions` are MuJoCo's."""
    model, simulation = subject.model, subject.scene._batch.simulation
    origins = _origins(subject)
    if -1 in origins:
        yield Difference("geom", f"our geom {origins.index(-1)} is none of MuJoCo's, by its name and position")
        return
    pairs = [pair_of(origins[a], origins[b]) for a, b in zip(simulation.pairs.a, simulation.pairs.b)]
    for pair in sorted(set(pairs) - set(frictions)):
        yield Difference("extra pair", pair_name(model, pair))
    yield from _missing(subject, frictions, pairs, Counter(origins))
    for pair, ours in zip(pairs, _our_frictions(subject)):
        if pair in frictions:
            yield from _friction_differences(model, pair, ours, frictions[pair])


def _missing(
    subject: Subject, frictions: dict[Pair, Array], pairs: list[Pair], n_pieces: Counter[int]
) -> Iterator[Difference]:
    """A pair is missing unless all its geoms' pieces meet. It "overlaps at rest" only if MuJoCo finds so too."""
    model, simulation = subject.model, subject.scene._batch.simulation
    is_excluded = Items.of(simulation.arena, GeomPair.is_excluded).numpy()[0] if pairs else []
    listed, excluded = Counter(pairs), {pair for pair, flag in zip(pairs, is_excluded) if flag}
    rest = data_at(model, model.qpos0)
    for pair in frictions:
        names = tuple(subject.link_name(model.geom_bodyid[geom]) for geom in pair) if pair in excluded else ()
        if listed[pair] < max(n_pieces[pair[0]] * n_pieces[pair[1]], 1):
            yield Difference("missing pair", pair_name(model, pair))
        elif pair in excluded:
            gap = mujoco.mj_geomDistance(model, rest, *pair, 1.0, None)
            kind = "pair that overlaps at rest" if gap < 0 else "missing pair"
            yield Difference(kind, f"{pair_name(model, pair)}: dropped, with a gap of {gap:.3g} m at rest", names)


def _friction_differences(model: Any, pair: Pair, ours: Array, theirs: Array) -> Iterator[Difference]:
    if (np.abs(ours[FIVE] - theirs) <= 4 * EPSILON * theirs).all():
        return
    name = pair_name(model, pair)
    for kind, own, other in zip(("sliding", "torsional", "rolling"), ours[:, None], theirs[[0, 2, 3], None]):
        yield from beyond(f"{kind} friction", [name], own, other, 4 * EPSILON * other)
    if theirs[0] != theirs[1] or theirs[3] != theirs[4]:
        yield Difference("anisotropic friction", f"{name}: MuJoCo has {theirs.tolist()}")


def _our_frictions(subject: Subject) -> Array:
    """(pairs, 3): sliding, torsional and rolling."""
    scene, pairs = subject.scene, subject.scene._batch.simulation.pairs
    surfaces = scene._materials.surfaces()
    columns = pair_materials(pairs, surfaces, scene.rigid_options)
    own = [material.friction if material else 0.0 for material, _ in surfaces]
    sliding = [
        given if rule == FrictionRule.OWN else _RULES[int(rule)](own[a], own[b])
        for a, b, rule, given in zip(pairs.a, pairs.b, columns[GeomPair.friction_rule], columns[GeomPair.own_friction])
    ]
    return np.column_stack([sliding, columns[GeomPair.torsional_friction], columns[GeomPair.rolling_friction]])


def _origins(subject: Subject) -> list[int]:
    """MuJoCo's geom for each of ours, or -1. A body's geoms keep their order, and a mesh may become several."""
    model, origins = subject.model, [-1]
    waiting = colliding_geoms(model)
    for geom in subject.scene._batch.simulation.assembly.geoms:
        body, last = (geom.link + 1) % model.nbody, origins[-1]
        again = [last] if last >= 0 and model.geom_type[last] == int(mujoco.mjtGeom.mjGEOM_MESH) else []
        matches = (k for k in waiting + again if model.geom_bodyid[k] == body and _is_same(model, k, geom.record))
        origins.append(next(matches, -1))
        if origins[-1] in waiting:
            waiting.remove(origins[-1])
    return origins[1:]


def _is_same(model: Any, index: int, ours: Geom) -> bool:
    is_terrain = model.geom_type[index] == int(mujoco.mjtGeom.mjGEOM_HFIELD)  # ours has its origin at a corner
    return model.geom(index).name == ours.name and (is_terrain or np.allclose(model.geom_pos[index], ours.pose.pos))
