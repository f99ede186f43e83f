"""A USD stage as entities: one for each free body, each static collider, and each tree of jointed bodies."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from pxr import Tf

from ...errors import FileFormatError
from ...model.records import Link, Model
from ...morphs import USD
from ..files import check_link_count
from ..finishing import repair_inertias
from ..parts import free_joint, unused_name
from .bodies import Body, BodyReader, find_bodies
from .joints import Connection, read_connection, read_joint
from .prims import Prim, StageReader
from .refusals import is_joint, refuse_unsupported

_EARTH_GRAVITY = 9.81

Gravity = tuple[float, float, float]


@dataclass(frozen=True)
class _Node:
    """A body in its tree, with its parent's index and the joint that it hangs on."""

    body: Body
    parent: int
    connection: Connection | None


def read_usd(morph: USD, density: float | None) -> tuple[list[Model], Gravity | None]:
    try:
        return _read(morph, density)
    except Tf.ErrorException as error:
        reasons = " ".join(reason.commentary.strip() for reason in error.args[:2])
        raise FileFormatError(f"{morph.file} cannot be read as USD: {reasons}") from None


def _read(morph: USD, density: float | None) -> tuple[list[Model], Gravity | None]:
    prims = StageReader(morph.file).prims()
    owners = find_bodies(prims)
    refuse_unsupported(prims, owners)
    bodies = list(dict.fromkeys(owners.values()))
    if not bodies:
        raise FileFormatError(f"{morph.file} has no prim with PhysicsRigidBodyAPI or PhysicsCollisionAPI.")
    check_link_count(len(bodies), morph.file)
    connections = [read_connection(prim, owners) for prim in prims if is_joint(prim)]
    reader = BodyReader(morph, density)
    models = []
    for tree in _trees(bodies, connections):
        links = _links(tree, reader, morph._armature())
        repair_inertias(links, morph.file)
        models.append(Model(links[0].name.lower(), links, excludes=_excludes(tree, owners)))
    return models, _gravity(prims)


def _trees(bodies: list[Body], connections: list[Connection]) -> list[list[_Node]]:
    """The bodies in depth-first trees, in the order of their roots on the stage."""
    attached: dict[Body | None, list[Connection]] = {body: [] for body in (None, *bodies)}
    for connection in connections:
        if any(body is not None and not body.is_static for body in connection.bodies):
            for body in connection.bodies:
                attached[body].append(connection)
    # Whatever is held by the world is a root. Otherwise the best root is static, or else on no joint's second side.
    roots = [_Node(body, -1, joint) for joint in attached[None] for body in joint.bodies if body is not None]
    children = {connection.bodies[1] for connection in connections}
    roots += [_Node(body, -1, None) for body in sorted(bodies, key=lambda body: (not body.is_static, body in children))]
    placed: set[Body] = set()
    trees = [_grow(root, attached, placed) for root in roots if root.body not in placed]
    order = {body: index for index, body in enumerate(bodies)}
    return sorted(trees, key=lambda tree: order[tree[0].body])


def _grow(root: _Node, attached: dict[Body | None, list[Connection]], placed: set[Body]) -> list[_Node]:
    tree, pending = [], [root]
    placed.add(root.body)
    while pending:
        node = pending.pop()
        tree.append(node)
        for connection in reversed(attached[node.body]):
            if connection is node.connection:
                continue
            child = connection.bodies[1 - connection.bodies.index(node.body)]
            if child is None or child.is_static or child in placed:
                connection.prim.refuse("a place in a loop of joints, a closed chain")
            placed.add(child)
            pending.append(_Node(child, len(tree) - 1, connection))
    return tree


def _links(tree: list[_Node], reader: BodyReader, armature: float) -> list[Link]:
    links = [reader.read(node.body) for node in tree]
    authored = [link.pose for link in links]
    link_names: set[str] = set()
    joint_names: set[str] = set()
    for node, link in zip(tree, links):
        link.parent, link.name = node.parent, unused_name(link.name, link_names)
        if node.connection is not None:
            link.pose, link.joints = read_joint(node.connection, node.body, link.pose, armature)
        elif not node.body.is_static:
            link.joints = [free_joint([])]
        if node.parent >= 0:
            link.pose = authored[node.parent].inverse() @ link.pose
        for joint in link.joints:
            joint.name = unused_name(joint.name, joint_names)
            joint_names.add(joint.name)
        link_names.add(link.name)
    return links


def _excludes(tree: list[_Node], owners: dict[str, Body]) -> list[tuple[int, int]]:
    index_of = {node.body: index for index, node in enumerate(tree)}
    pairs = []
    for body, index in index_of.items():
        for part in body.parts:
            for target in part.targets("physics:filteredPairs"):
                other = owners.get(target.path)
                if other is None or other not in index_of:
                    part.refuse(f"a collision filter against {target.path}, outside its own articulation")
                pairs.append((index, index_of[other]))
    return pairs if _collides_with_itself(tree[0]) else list(combinations(range(len(tree)), 2))


def _collides_with_itself(root: _Node) -> bool:
    """An articulation's settings may be on its root body, on its joint to the world, or above either."""
    holders = [*root.body.prim.lineage(), *(root.connection.prim.lineage() if root.connection else ())]
    return all(prim.value("physxArticulation:enabledSelfCollisions", True) for prim in holders)


def _gravity(prims: list[Prim]) -> Gravity | None:
    scenes = {_scene_gravity(prim): prim for prim in prims if prim.type == "PhysicsScene"}
    if len(scenes) > 1:
        list(scenes.values())[1].refuse("another gravity than the stage's first physics scene")
    return next(iter(scenes), None)


def _scene_gravity(scene: Prim) -> Gravity:
    """A direction of zero stands for down, and a negative magnitude for the Earth's."""
    direction = scene.reader.upright @ scene.array("physics:gravityDirection", (3,))
    magnitude = scene.number("physics:gravityMagnitude", -1, unbounded=True) * scene.reader.length
    if magnitude == np.inf:
        scene.reject("has an infinite physics:gravityMagnitude")
    direction = direction / np.linalg.norm(direction) if direction.any() else np.array([0.0, 0.0, -1.0])
    x, y, z = (direction.round(12) * (_EARTH_GRAVITY if magnitude < 0 else magnitude) + 0.0).tolist()
    return x, y, z
