"""A URDF's tree: its links, the joints between them, and which joints mimic others."""

from dataclasses import dataclass, replace

import numpy as np

from ...errors import ArgumentError, UnsupportedError, warn
from ...model.merge import depth_first, merge_fixed_links, select_links
from ...model.records import Coupling, Joint, JointType, Link, Model
from ...model.shapes import GeomType
from ...morphs import URDF
from ..finishing import repair_inertias
from ..parts import UNLIMITED, direction, free_joint, listing, turn_z_to
from ..xml_tree import Element, read_xml
from .links import LinkReader
from .parser import check_robot, number, origin_pose, vector

DEFAULT_KP = 100.0
DEFAULT_KV = 10.0

_JOINT_TYPES = ("revolute", "continuous", "prismatic", "fixed", "floating", "planar", "spherical")


@dataclass(frozen=True)
class _UrdfJoint:
    element: Element
    name: str
    type: str
    parent: str
    child: str

    @staticmethod
    def of(element: Element) -> "_UrdfJoint":
        parent, child = (element.find_all(tag)[0].attributes["link"] for tag in ("parent", "child"))
        return _UrdfJoint(element, element.attributes["name"], element.attributes["type"], parent, child)


def read_urdf(morph: URDF, density: float | None) -> Model:
    document = read_xml(morph.file)
    check_robot(root := document.root)
    link_elements, joints = root.find_all("link"), list(map(_UrdfJoint.of, root.find_all("joint")))
    parents = _parents(link_elements, joints)
    order = _tree_order(parents, link_elements)
    _check_links_to_keep(morph, [link.attributes["name"] for link in link_elements], root.source)

    reader = LinkReader(morph, density, document.folder, root)
    links = {link.name: link for link in map(reader.read, link_elements)}
    reader.warn_of_gaps(root.source)
    for link, parent in zip(links.values(), parents):
        link.parent = parent
    for joint in joints:
        links[joint.child].pose = origin_pose(joint.element)
        links[joint.child].joints = _joints(joint, morph)

    tree = _attach_to_world(select_links(list(links.values()), order), morph, root.source)
    repair_inertias(tree, root.source)
    model = Model(root.attributes.get("name", "").lower() or "urdf", tree, _mimic_couplings(joints, root.source))
    return merge_fixed_links(model, morph.links_to_keep) if morph.merge_fixed_links else model


def _index_by_name(elements: list[Element]) -> dict[str, int]:
    indices: dict[str, int] = {}
    for index, element in enumerate(elements):
        name = element.attributes["name"]
        if indices.setdefault(name, index) != index:
            element.reject(f"the {element.tag} name {name!r} is already used on line {elements[indices[name]].line}")
    return indices


def _parents(links: list[Element], joints: list[_UrdfJoint]) -> list[int]:
    indices = _index_by_name(links)
    _index_by_name([joint.element for joint in joints])
    parents = [-1] * len(links)
    for joint in joints:
        for role, name in (("parent", joint.parent), ("child", joint.child)):
            if name not in indices:
                joint.element.reject(f"joint {joint.name!r} has the {role} {name!r}, but no <link> has that name")
        if parents[indices[joint.child]] >= 0:
            raise UnsupportedError(
                f"{joint.element.place}: joint {joint.name!r} gives link {joint.child!r} a second parent. "
                "Closed chains are not simulated; remove one joint of the loop."
            )
        parents[indices[joint.child]] = indices[joint.parent]
    return parents


def _tree_order(parents: list[int], links: list[Element]) -> list[int]:
    order = depth_first(parents)
    if len(order) < len(links):
        index = min(set(range(len(links))) - set(order))
        for _ in links:  # climbing this often is sure to end inside the cycle
            index = parents[index]
        links[index].reject(f"link {links[index].attributes['name']!r} is its own ancestor: the joints form a cycle")
    roots = [link for link, parent in zip(links, parents) if parent < 0]
    if len(roots) > 1:
        first, second = (link.attributes["name"] for link in roots[:2])
        roots[1].reject(f"links {first!r} and {second!r} both lack a parent; join them, since a URDF is one tree")
    return order


def _check_links_to_keep(morph: URDF, names: list[str], source: str) -> None:
    for name in morph.links_to_keep:
        if name not in names:
            raise ArgumentError(f"links_to_keep: {source} has no link {name!r}. Its links are: {', '.join(names)}.")


def _attach_to_world(links: list[Link], morph: URDF, source: str) -> list[Link]:
    """Free the root, unless the morph or the file says that it is fixed."""
    root = links[0]
    floating = [link for link in links if _is_floating(link)]
    for link in floating:
        if link.parent != 0:
            raise UnsupportedError(f"{source}: the floating joint {link.joints[0].name!r} must start at the root link.")
        link.parent = -1
        link.joints = [] if morph.fixed else link.joints
    if root.name != "world" and not floating and not any(geom.shape.type == GeomType.PLANE for geom in root.geoms):
        root.joints = [] if morph.fixed else [free_joint(links)]
        return links
    if "fixed" in morph.model_fields_set and not morph.fixed and not floating:
        warn(f"{source}: the root link {root.name!r} is the world, so it stays fixed in spite of fixed=False.")
    order = depth_first([link.parent for link in links])
    if len(links) > 1 and root.name not in morph.links_to_keep and _is_only_an_anchor(links):
        order.remove(0)
    return select_links(links, order)


def _is_floating(link: Link) -> bool:
    return any(joint.type == JointType.FREE for joint in link.joints)


def _is_only_an_anchor(links: list[Link]) -> bool:
    """Whether the root is a bare frame that only says where the real base is welded."""
    return not (links[0].geoms or links[0].visuals or any(link.joints for link in links if link.parent == 0))


def _joints(joint: _UrdfJoint, morph: URDF) -> list[Joint]:
    if joint.type not in _JOINT_TYPES:
        joint.element.reject(
            f"joint {joint.name!r} has the type {joint.type!r}; give one of: {', '.join(_JOINT_TYPES)}"
        )
    if joint.type == "fixed":
        return []
    if joint.type == "floating":
        return [Joint(joint.name, JointType.FREE)]
    driven = Joint(joint.name, JointType.SPHERICAL, kp=DEFAULT_KP, kv=DEFAULT_KV, force_range=_force_range(joint))
    dynamics = joint.element.find("dynamics")
    driven.damping, driven.frictionloss = (number(dynamics, name) or 0.0 for name in ("damping", "friction"))
    if joint.type == "spherical":
        return [driven]
    axis = direction(
        vector(joint.element.find("axis"), "xyz", (1, 0, 0)), f"{joint.element.place}: the axis of joint {joint.name!r}"
    )
    armature = morph._armature(is_motor=driven.force_range != UNLIMITED)
    hinge = replace(driven, type=JointType.REVOLUTE, axis=axis, armature=armature)
    if joint.type == "planar":
        return _planar_joints(hinge)
    if joint.type == "continuous":
        return [hinge]
    kind = JointType.PRISMATIC if joint.type == "prismatic" else JointType.REVOLUTE
    return [replace(hinge, type=kind, limit=_limit(joint))]


def _planar_joints(hinge: Joint) -> list[Joint]:
    """Two slides across the hinge's axis, then the hinge."""
    x, y, _ = turn_z_to(hinge.axis).rotation.T
    return [
        replace(hinge, name=f"{hinge.name}_x", type=JointType.PRISMATIC, axis=np.array(x)),
        replace(hinge, name=f"{hinge.name}_y", type=JointType.PRISMATIC, axis=np.array(y)),
        replace(hinge, name=f"{hinge.name}_angle"),
    ]


def _force_range(joint: _UrdfJoint) -> tuple[float, float]:
    """Exporters write an effort of 0 where the user gave none."""
    effort = number(joint.element.find("limit"), "effort") or 0.0
    return (-effort, effort) if effort > 0 else UNLIMITED


def _limit(joint: _UrdfJoint) -> tuple[float, float]:
    lower, upper = (number(joint.element.find("limit"), name) for name in ("lower", "upper"))
    if lower is None and upper is None:
        return UNLIMITED
    lower, upper = lower or 0.0, upper or 0.0
    if lower > upper or lower == upper == 0:
        place = joint.element.place
        warn(f"{place}: joint {joint.name!r} has the empty range {lower:g} to {upper:g}; it gets no limits.")
        return UNLIMITED
    return lower, upper


def _mimic_couplings(joints: list[_UrdfJoint], source: str) -> list[Coupling]:
    types = {joint.name: joint.type for joint in joints}
    couplings, unknown = [], []
    for joint in joints:
        mimic = joint.element.find("mimic")
        if mimic is None or joint.type == "fixed":
            continue
        leader, offset = mimic.attributes["joint"], number(mimic, "offset") or 0.0
        if leader not in types:
            unknown.append(leader)
            continue
        if leader == joint.name or {joint.type, types[leader]} & {"floating", "planar", "spherical"}:
            joint.element.reject(f"joint {joint.name!r} cannot mimic {leader!r}; they must be two hinges or slides")
        terms = [(joint.name, (1.0, 0.0, 0.0, 0.0))]
        if types[leader] != "fixed":
            terms.append((leader, (-float(vector(mimic, "multiplier", (1,))[0]), 0.0, 0.0, 0.0)))
        couplings.append(Coupling(f"{joint.name}_mimic", terms, limit=(offset, offset)))
    if unknown:
        warn(f"{source}: there are no joints named {listing(unknown)}, so those that mimic them move on their own.")
    return couplings
