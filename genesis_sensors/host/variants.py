"""Entities that differ between environments."""

import numpy as np
from numpy.typing import NDArray

from ..engine.collision.tables import Variant
from ..engine.tables import Coordinate, Dof, Link, RestPose, Tree
from ..jit.arena import Arena, Blueprint
from ..jit.tables import Scope
from ..model.assembly import Assembly
from ..options.physics import RigidOptions, SimOptions
from .packing.bodies import pack_bodies
from .transfer import Items


def variant_numbers(n_variants: int, n_envs: int) -> NDArray[np.int64]:
    """Each environment's: in contiguous blocks, of which the earlier ones are one larger."""
    size, n_larger = divmod(n_envs, n_variants)
    return np.arange(n_variants).repeat(size + (np.arange(n_variants) < n_larger))


def pack_variants(blueprint: Blueprint, assembly: Assembly) -> None:
    """After the bodies."""
    if any(model.variants for model in assembly.models):
        blueprint.add(Variant, len(assembly.models))
    if any(len(variant.links) > 1 for model in assembly.models for variant in model.variants):
        rests = {"pos": blueprint.contents[Link.rest_pos], "quat": blueprint.contents[Link.rest_quat]}
        blueprint.add(RestPose, blueprint.counts[Link], **rests)


def fill_variants(arena: Arena, assembly: Assembly, only: int | None = None) -> None:
    """Give each environment the masses, joint parameters and poses of its variants, or of the `only` one."""
    for entity, (model, spans) in enumerate(zip(assembly.models, assembly.spans)):
        if not model.variants:
            continue
        numbers = variant_numbers(len(model.variants), arena.n_envs)
        numbers = numbers if only is None else np.full_like(numbers, min(only, len(model.variants) - 1))
        Items.of(arena, Variant.number)[entity].write(numbers)
        own = {Link: spans.links, RestPose: spans.links, Dof: spans.dofs, Coordinate: spans.qs, Tree: spans.trees}
        for number in np.unique(numbers):
            alone, envs = Blueprint(), arena.device.put(np.flatnonzero(numbers == number).astype(np.int32))
            pack_bodies(alone, Assembly([model.variants[number]]), SimOptions(), RigidOptions())
            if arena.counts[RestPose]:
                alone.add(RestPose, 0, pos=alone.contents[Link.rest_pos], quat=alone.contents[Link.rest_quat])
            for column, values in alone.contents.items():
                if (span := own.get(column.segment.table)) and column.scope in (Scope.PARAMETER, Scope.STATE):
                    Items.of(arena, column)[span.start : span.stop].write(np.asarray(values)[: len(span)], envs)
