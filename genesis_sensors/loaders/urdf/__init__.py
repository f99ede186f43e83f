"""A URDF's tree: its links, the joints between them, and how it is held."""

from ...errors import ArgumentError, UnsupportedError, warn
from ...model.assembly import is_free
from ...model.merge import depth_first, merge_fixed_links, select_links
from ...model.records import Link, Model
from ...model.shapes import GeomType
from ...morphs import URDF
from ..finishing import repair_inertias
from ..parts import free_joint
from ..xml_tree import Document, Element, read_xml
from .extensions import Extensions
from .joints import UrdfJoint, apply_joint_extensions, has_open_limits, read_joints
from .links import LinkReader
from .loops import LoopReader
from .mimics import couple_mimics
from .parser import check_robot, origin_pose
from .unread import warn_of_unread


def read_urdf(morph: URDF, density: float | None) -> Model:
    document = read_xml(morph.file)
    check_robot(root := document.root)
    joints, tags = list(map(UrdfJoint.of, root.find_all("joint"))), Extensions(root)
    links = _read_tree(document, joints, tags, morph, density)
    records = {joint.name: joint for link in links for joint in link.joints}
    apply_joint_extensions(root, records, tags)
    couplings = couple_mimics(joints, records, root.source)

    tree = _attach_to_world(links, morph, _is_static(links, tags, morph), root.source)
    repair_inertias(tree, root.source)
    loops = LoopReader(tree, links[0].name, tags).read(root)
    warn_of_unread(root, tags.used)
    model = Model(root.attributes.get("name", "").lower() or "urdf", tree, couplings, loops=loops)
    return merge_fixed_links(model, morph.links_to_keep) if morph.merge_fixed_links else model


def _read_tree(
    document: Document, joints: list[UrdfJoint], tags: Extensions, morph: URDF, density: float | None
) -> list[Link]:
    root, elements = document.root, document.root.find_all("link")
    parents = _parents(elements, joints)
    order = _tree_order(parents, elements)
    _check_links_to_keep(morph, [link.attributes["name"] for link in elements], root.source)

    reader = LinkReader(morph, density, document.folder, root, tags)
    links = {link.name: link for link in map(reader.read, elements)}
    reader.warn_of_gaps(root.source)
    for link, parent in zip(links.values(), parents):
        link.parent = parent
    for joint in joints:
        links[joint.child].pose = origin_pose(joint.element)
        links[joint.child].joints = read_joints(joint, morph, has_open_limits(root))
    return select_links(list(links.values()), order)


def _index_by_name(elements: list[Element]) -> dict[str, int]:
    indices: dict[str, int] = {}
    for index, element in enumerate(elements):
        name = element.attributes["name"]
        if indices.setdefault(name, index) != index:
            element.reject(f"the {element.tag} name {name!r} is already used on line {elements[indices[name]].line}")
    return indices


def _parents(links: list[Element], joints: list[UrdfJoint]) -> list[int]:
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
                "A URDF is a tree; close the chain with a <loop_joint>, or with a <joint> inside <gazebo>."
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


def _is_static(links: list[Link], tags: Extensions, morph: URDF) -> bool:
    """Gazebo's <static> would freeze joints too, so it is read only where there are none."""
    should_move = any(link.joints for link in links) or ("fixed" in morph.model_fields_set and not morph.fixed)
    return not should_move and bool(tags.take(tags.gazebo("", "static")))


def _attach_to_world(links: list[Link], morph: URDF, is_static: bool, source: str) -> list[Link]:
    """Free the root, unless the morph or the file says that it is fixed."""
    root = links[0]
    floating = [link for link in links if is_free(link)]
    for link in floating:
        if link.parent != 0:
            raise UnsupportedError(f"{source}: the floating joint {link.joints[0].name!r} must start at the root link.")
        link.parent = -1
        link.joints = [] if morph.fixed else link.joints
    if root.name != "world" and not floating and not any(geom.shape.type == GeomType.PLANE for geom in root.geoms):
        root.joints = [] if morph.fixed or is_static else [free_joint(links)]
        return links
    if "fixed" in morph.model_fields_set and not morph.fixed and not floating:
        warn(f"{source}: the root link {root.name!r} is the world, so it stays fixed in spite of fixed=False.")
    order = depth_first([link.parent for link in links])
    if len(links) > 1 and root.name not in morph.links_to_keep and _is_only_an_anchor(links):
        order.remove(0)
    return select_links(links, order)


def _is_only_an_anchor(links: list[Link]) -> bool:
    """Whether the root is a bare frame that only says where the real base is welded."""
    return not (links[0].geoms or links[0].visuals or any(link.joints for link in links if link.parent == 0))
