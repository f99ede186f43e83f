"""One model for a list of morphs, each of which is for some of the environments."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from .. import morphs
from ..common.validation import brief
from ..errors import ArgumentError
from ..model.records import Model

_KINDS = (morphs.Primitive | morphs.Mesh, morphs.URDF | morphs.MJCF)
# What the engine holds once for all environments.
_OF_JOINTS = ("anchor", "axis", "reference", "spring_rest", "max_turn", "max_swing", "limit_spring", "drive_target")
_OF_LINKS = ("has_weight", "gravity_compensation")
_OF_MODELS = ("couplings", "loops", "actuators", "excludes", "touching", "geom_pairs")


def check_kinds(listed: Sequence[Any]) -> None:
    if not listed or not any(all(isinstance(morph, kind) for morph in listed) for kind in _KINDS):
        raise ArgumentError(f"morph={brief(listed)}: give a list of primitives and meshes, or of URDF and MJCF files.")


def join_variants(models: list[Model]) -> Model:
    """The first model, with the shapes of them all. They must agree in all that environments share."""
    for number, model in enumerate(models):
        for (subject, first), (_, own) in zip(_shared(models[0]), _shared(model)):
            if not _is_same(first, own):
                raise ArgumentError(
                    f"The morphs of one entity must agree in {subject}, but numbers 0 and {number} differ."
                )
    links = [
        replace(
            same[0],
            geoms=[replace(geom, variant=k) for k, link in enumerate(same) for geom in link.geoms],
            visuals=[replace(visual, variant=k) for k, link in enumerate(same) for visual in link.visuals],
        )
        for same in zip(*(model.links for model in models))
    ]
    return replace(models[0], links=links, variants=models)


def _shared(model: Model) -> Iterator[tuple[str, Any]]:
    tree = [(link.parent, [(joint.name, joint.type) for joint in link.joints]) for link in model.links]
    yield "being fixed or free, their tree of links, and their joints' names and types", tree
    for link in model.links:
        yield from ((f"the {name} of link {link.name!r}", getattr(link, name)) for name in _OF_LINKS)
        for joint in link.joints:
            yield from ((f"the {name} of joint {joint.name!r}", getattr(joint, name)) for name in _OF_JOINTS)
    for name in _OF_MODELS:
        yield f"their {name}", [part if isinstance(part, tuple) else astuple(part) for part in getattr(model, name)]


def _is_same(a: Any, b: Any) -> bool:
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_is_same, a, b))
    return bool(np.allclose(a, b, rtol=0, atol=1e-9) if isinstance(a, np.ndarray) else a == b)
