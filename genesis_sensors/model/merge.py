"""Changes to a whole model: ordering its links, merging the fixed ones, and scaling it."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ..materials import ContactMaterial
from .inertia import combined, moved
from .pose import Pose
from .records import Actuator, Coupling, Geom, Inertial, Joint, JointType, Link, Loop, Model, Site
from .shapes import MeshFile, Shape


def depth_first(parents: Sequence[int]) -> list[int]:
    """Indices in depth-first order, siblings as they come. Whatever hangs on a cycle is left out."""
    children: dict[int, list[int]] = {}
    for index, parent in enumerate(parents):
        children.setdefault(parent, []).append(index)
    order, pending = [], children.get(-1, [])[::-1]
    while pending:
        order.append(pending.pop())
        pending += children.get(order[-1], [])[::-1]
    return order


def select_links(links: Sequence[Link], order: Sequence[int]) -> list[Link]:
    """The given links, in that order and renumbered. A link whose parent is not among them becomes a root."""
    new_index = {old: new for new, old in enumerate(order)}
    return [replace(links[old], parent=new_index.get(links[old].parent, -1)) for old in order]


def welded_to_world(links: Sequence[Link]) -> list[bool]:
    """For each link, whether no joint lies between it and the world."""
    welded: list[bool] = []
    for link in links:
        welded.append(not link.joints and (link.parent < 0 or welded[link.parent]))
    return welded


def merge_fixed_links(model: Model, keep: Collection[str] = ()) -> Model:
    """Make each link without joints a part of its parent, except for roots and the links named in `keep`.

    A link also stays if gravity acts on its mass otherwise than on its parent's.
    """
    links: list[Link] = []
    merged = dict(model.merged)
    homes: list[tuple[int, Pose]] = []  # for each old link: the new link that holds it, and its pose in that link
    for link in model.links:
        parent, parent_pose = homes[link.parent] if link.parent >= 0 else (-1, Pose())
        pose = parent_pose @ link.pose
        if link.joints or parent < 0 or link.name in keep or _weighs_otherwise(link, links[parent]):
            homes.append((len(links), Pose()))
            links.append(replace(link, parent=parent, pose=pose, geoms=[*link.geoms], visuals=[*link.visuals]))
        else:
            homes.append((parent, pose))
            merged[link.name] = links[parent].name
            _absorb(links[parent], link, pose)
    excludes = [(homes[a][0], homes[b][0]) for a, b in model.excludes]
    touching = [(homes[a][0], homes[b][0]) for a, b in model.touching if homes[a][0] != homes[b][0]]
    loops = [_rehomed(loop, homes) for loop in model.loops]
    loops = [loop for loop in loops if loop.links[0] != loop.links[1]]  # within one link there is nothing to hold
    return replace(model, links=links, excludes=excludes, touching=touching, loops=loops, merged=merged)


def _weighs_otherwise(link: Link, holder: Link) -> bool:
    return link.inertial.mass > 0 and link.has_weight != holder.has_weight


def _rehomed(loop: Loop, homes: Sequence[tuple[int, Pose]]) -> Loop:
    (a, pose_a), (b, pose_b) = (homes[link] if link >= 0 else (-1, Pose()) for link in loop.links)
    return replace(loop, links=(a, b), frames=(pose_a @ loop.frames[0], pose_b @ loop.frames[1]))


def _absorb(holder: Link, link: Link, pose: Pose) -> None:
    holder.inertial = combined([holder.inertial, moved(link.inertial, pose)])
    holder.geoms += [replace(geom, pose=pose @ geom.pose, owner=geom.owner or link.name) for geom in link.geoms]
    holder.visuals += [replace(visual, pose=pose @ visual.pose) for visual in link.visuals]


def scaled(model: Model, factor: float) -> Model:
    """The model with every length times `factor`, at the same density. Gains, efforts and armature stay."""
    if factor == 1:
        return model
    units = {joint.name: _unit(joint, factor) for link in model.links for joint in link.joints}
    return replace(
        model,
        links=[_scaled_link(link, factor) for link in model.links],
        couplings=[_scaled_coupling(coupling, units) for coupling in model.couplings],
        loops=[_scaled_loop(loop, factor) for loop in model.loops],
        geom_pairs=[replace(pair, material=_scaled_material(pair.material, factor)) for pair in model.geom_pairs],
        actuators=[_scaled_actuator(actuator, units) for actuator in model.actuators],
        sites={name: Site(site.link, _scaled_pose(site.pose, factor)) for name, site in model.sites.items()},
    )


def _unit(joint: Joint | Loop, factor: float) -> float:
    """The factor on a joint's coordinate: travel grows, angles do not."""
    return factor if joint.type == JointType.PRISMATIC else 1.0


def _scaled_link(link: Link, factor: float) -> Link:
    def pose(old: Pose) -> Pose:
        return _scaled_pose(old, factor)

    def looks(old: Shape | MeshFile) -> Shape | MeshFile:
        return MeshFile(old.path, old.scale * factor) if isinstance(old, MeshFile) else _scaled_shape(old, factor)

    old = link.inertial
    return replace(
        link,
        pose=pose(link.pose),
        inertial=Inertial(old.mass * factor**3, old.com * factor, old.inertia * factor**5),
        joints=[_scaled_joint(joint, factor) for joint in link.joints],
        geoms=[_scaled_geom(geom, factor) for geom in link.geoms],
        visuals=[replace(visual, shape=looks(visual.shape), pose=pose(visual.pose)) for visual in link.visuals],
    )


def _scaled_geom(geom: Geom, factor: float) -> Geom:
    mixing = geom.mixing
    return replace(
        geom,
        shape=_scaled_shape(geom.shape, factor),
        pose=_scaled_pose(geom.pose, factor),
        mixing=mixing and replace(mixing, torsional=mixing.torsional * factor, rolling=mixing.rolling * factor),
        material=geom.material and _scaled_material(geom.material, factor),
    )


def _scaled_material(material: ContactMaterial, factor: float) -> ContactMaterial:
    lengths = "torsional_friction", "rolling_friction"
    return material.model_copy(update={name: getattr(material, name) * factor for name in lengths})


def _scaled_pose(pose: Pose, factor: float) -> Pose:
    return Pose(pose.pos * factor, pose.quat)


def _scaled_loop(loop: Loop, factor: float) -> Loop:
    first, second = (_scaled_pose(frame, factor) for frame in loop.frames)
    return replace(loop, frames=(first, second), limit=_scaled_pair(loop.limit, _unit(loop, factor)))


def _scaled_actuator(actuator: Actuator, units: dict[str, float]) -> Actuator:
    """A servo's control is a length, in the unit of its first joint, as a coupling's is."""
    if not actuator.terms or not any(actuator.bias[1:]):
        return actuator
    unit = units[actuator.terms[0][0]]
    ranges = _scaled_pair(actuator.ctrl_range, unit), _scaled_pair(actuator.activation_range, unit)
    terms = [(name, axis, coefficient * unit / units[name]) for name, axis, coefficient in actuator.terms]
    return replace(actuator, terms=terms, ctrl_range=ranges[0], activation_range=ranges[1])


def _scaled_shape(shape: Shape, factor: float) -> Shape:
    return replace(
        shape,
        half_size=shape.half_size * factor,
        vertices=None if shape.vertices is None else shape.vertices * factor,
        heights=None if shape.heights is None else shape.heights * factor,
        cell=shape.cell * factor,
    )


def _scaled_joint(joint: Joint, factor: float) -> Joint:
    unit = _unit(joint, factor)
    units = np.repeat([factor, 1.0], 3) if joint.type == JointType.FREE else unit
    return replace(
        joint,
        anchor=joint.anchor * factor,
        reference=joint.reference * unit,
        start=joint.start and joint.start * unit,
        start_velocity=joint.start_velocity and tuple(np.multiply(joint.start_velocity, units).tolist()),
        limit=_scaled_pair(joint.limit, unit),
        spring_rest=joint.spring_rest * unit,
        drive_target=joint.drive_target and _scaled_pair(joint.drive_target, unit),
    )


def _scaled_coupling(coupling: Coupling, units: dict[str, float]) -> Coupling:
    """The same relation between the scaled coordinates, measured in the unit of its first joint."""
    unit = units[coupling.terms[0][0]]
    terms = []
    for name, coefficients in coupling.terms:
        a, b, c, d = (value * unit / units[name] ** power for power, value in enumerate(coefficients, start=1))
        terms.append((name, (a, b, c, d)))
    limit = _scaled_pair(coupling.limit, unit)
    return replace(coupling, terms=terms, limit=limit, spring_rest=coupling.spring_rest * unit)


def _scaled_pair(pair: tuple[float, float], factor: float) -> tuple[float, float]:
    return pair[0] * factor, pair[1] * factor
