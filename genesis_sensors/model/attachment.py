"""Hanging one entity's model from a link of another, and making a model kinematic."""

from dataclasses import replace

from ..errors import ArgumentError, UnsupportedError, warn
from .assembly import Assembly, is_free
from .pose import Pose
from .records import Actuator, Coupling, Inertial, Joint, Model
from .shapes import GROUNDS


def attached(assembly: Assembly, entity: int, base: int, holder: int, pose: Pose) -> list[Model]:
    """All models, with the entity's link `base` (local) at `pose` on the link `holder`, and without its joints."""
    model = assembly.models[entity]
    lost = {joint.name for joint in model.links[base].joints}
    parts: list[Coupling | Actuator] = [*model.couplings, *model.actuators]
    for part in parts:
        if lost & {term[0] for term in part.terms}:
            raise UnsupportedError(f"attach: {part.name!r} acts on a joint of the base, which the base would lose.")
    _check_nothing_stays_behind(assembly, entity, base)
    links = [replace(link, pose=pose, joints=[]) if k == base else link for k, link in enumerate(model.links)]
    models = list(assembly.models)
    models[entity] = replace(model, links=links, attachment=(base, holder))
    _check(Assembly(models), entity, holder)
    if lost and not is_free(model.links[base]):
        warn(f"attach: {model.links[base].name!r} loses its joints {sorted(lost)}. To keep them, give it a parent.")
    return models


def _check_nothing_stays_behind(assembly: Assembly, entity: int, base: int) -> None:
    """Only a file's floor and its loose bodies make sense without the base."""
    model, links = assembly.models[entity], [assembly.links[k] for k in assembly.spans[entity].links]
    goes = [link.tree == links[base].tree for link in links]
    names = [loop.name for loop in model.loops if len({end >= 0 and goes[end] for end in loop.links}) > 1]
    for link in (link for link, is_carried in zip(links, goes) if not is_carried):
        is_solid = any(geom.shape.type not in GROUNDS for geom in link.record.geoms) or link.record.joints
        if is_solid and not is_free(assembly.links[assembly.tree_roots[link.tree]].record):
            names.append(link.record.name)
    if names:
        raise UnsupportedError(
            f"attach: {names[0]!r} is held by the file's world and not by its base, so it would stay behind. Put all "
            "that goes along into one body, and anchor loops to that."
        )


def _check(assembly: Assembly, entity: int, holder: int) -> None:
    trees = [assembly.links[dof.joint.link].tree for dof in assembly.dofs]
    if trees != sorted(trees):
        raise ArgumentError(
            "attach: another body that moves lies between the parent's link and the child. Add the child straight "
            "after the parent, and loose objects after both."
        )
    for geom in (assembly.geoms[k] for k in assembly.spans[entity].geoms):
        link, shape = assembly.links[geom.link], geom.record.shape
        if link.last_dof >= 0 and (shape.is_exact or shape.type in GROUNDS):
            raise UnsupportedError(
                f"attach: {assembly.links[holder].record.name!r} moves, so it cannot carry the plane, terrain or exact "
                f"mesh of {link.record.name!r}. Load a mesh with fixed=False, which splits it into hulls."
            )


def kinematic(model: Model) -> Model:
    """The model with only its frames, limits and visuals. Its dofs have armature alone, so they keep their
    velocities."""

    def bare(joint: Joint) -> Joint:
        kept = ("anchor", "axis", "reference", "limit", "start")
        return Joint(joint.name, joint.type, armature=1.0, **{name: getattr(joint, name) for name in kept})

    links = [replace(link, inertial=Inertial(), geoms=[], joints=list(map(bare, link.joints))) for link in model.links]
    variants = list(map(kinematic, model.variants))
    return Model(model.name, links, merged=model.merged, variants=variants, is_kinematic=True, sites=model.sites)
