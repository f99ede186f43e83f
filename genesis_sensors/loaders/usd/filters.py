"""Which of a stage's colliders never touch: by joints, articulations, filtered pairs and collision groups."""

from collections.abc import Iterator
from itertools import combinations

from pxr import Sdf, Usd

from ...errors import warn
from .bodies import Body
from .joints import Connection
from .prims import Prim
from .trees import Node

Paths = frozenset[str]
Rule = tuple[Paths, Paths]  # no collider of the first touches one of the second

_SELF_COLLISION = "physxArticulation:enabledSelfCollisions", "newton:selfCollisionEnabled"


def link_pairs(nodes: list[Node], connections: list[Connection]) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """An entity's `excludes` and `touching`. Parent and child are in neither unless the stage says more of them."""
    index_of: dict[Body | None, int] = {node.body: index for index, node in enumerate(nodes)}
    in_tree = {node.connection for node in nodes}
    excludes, touching = set(), set()
    for connection in connections:
        first, second = sorted(index_of.get(body, -1) for body in connection.bodies)
        if 0 <= first < second and connection.lets_collide and connection in in_tree:
            touching.add((first, second))
        elif 0 <= first < second and not connection.lets_collide and connection not in in_tree:
            excludes.add((first, second))
    for members in _articulations(nodes):
        switches = [prim.value(name, True) for prim in _holders(members) for name in _SELF_COLLISION]
        if not all(switches):
            excludes.update(combinations((index_of[node.body] for node in members), 2))
    return sorted(excludes), sorted(touching - excludes)


def _articulations(nodes: list[Node]) -> list[list[Node]]:
    """Trees, split at excluded joints and below static bodies that are mere scenery."""
    members: dict[Body, list[Node]] = {}
    articulations: list[list[Node]] = []
    for node in nodes:
        parent = node.parent
        if parent is None or (node.connection and node.connection.is_excluded) or _is_scenery(parent):
            articulations.append([])
            members[node.body] = articulations[-1]
        else:
            members[node.body] = members[parent]
        members[node.body].append(node)
    return articulations


def _is_scenery(body: Body) -> bool:
    return body.is_static and not any(
        "PhysicsArticulationRootAPI" in prim.schemas or any(map(prim.is_authored, _SELF_COLLISION))
        for prim in body.prim.lineage()
    )


def _holders(members: list[Node]) -> list[Prim]:
    """Where an articulation's settings may be: on its bodies, on its joints, or above either."""
    prims = [node.body.prim for node in members] + [node.connection.prim for node in members if node.connection]
    return list({above.path: above for prim in prims for above in prim.lineage()}.values())


def avoided_paths(prims: list[Prim], entities: list[list[Node]], connections: list[Connection]) -> dict[str, Paths]:
    """For each collider that has any, the colliders that it avoids."""
    colliders = {body: frozenset(c.path for c in body.colliders) for nodes in entities for body in _bodies(nodes)}
    rules = [
        *_joint_rules(connections, entities, colliders),
        *_pair_rules(prims, entities, colliders),
        *_group_rules(prims, frozenset().union(*colliders.values())),
    ]
    avoided: dict[str, tuple[Paths, ...]] = {}
    for own, others in rules:
        for path in own if others else ():
            avoided[path] = (*avoided.get(path, ()), others)
    unions = {parts: frozenset().union(*parts) for parts in set(avoided.values())}  # shared, as groups can be large
    return {path: unions[parts] for path, parts in avoided.items()}


def _bodies(nodes: list[Node]) -> list[Body]:
    return [node.body for node in nodes]


def _joint_rules(
    connections: list[Connection], entities: list[list[Node]], colliders: dict[Body, Paths]
) -> Iterator[Rule]:
    entity_of = {body: index for index, nodes in enumerate(entities) for body in _bodies(nodes)}
    for connection in connections:
        first, second = connection.bodies
        if first and second and entity_of[first] != entity_of[second] and not connection.lets_collide:
            yield colliders[first], colliders[second]


def _pair_rules(prims: list[Prim], entities: list[list[Node]], colliders: dict[Body, Paths]) -> Iterator[Rule]:
    pairs = [(prim, target) for prim in prims for target in prim.targets("physics:filteredPairs")]
    if not pairs:
        return
    scopes = _scopes(entities, colliders)
    for prim, target in pairs:
        if unknown := [each.path for each in (prim, target) if each.path not in scopes and not _is_switched_off(each)]:
            warn(f"{prim.place}: physics:filteredPairs has no effect, as {unknown[0]} has no collider.")
        yield scopes.get(prim.path, frozenset()), scopes.get(target.path, frozenset())


def _is_switched_off(prim: Prim) -> bool:
    return "PhysicsCollisionAPI" in prim.schemas and not prim.value("physics:collisionEnabled", True)


def _scopes(entities: list[list[Node]], colliders: dict[Body, Paths]) -> dict[str, Paths]:
    """The colliders that each path stands for: its body's, itself, or else its articulation's and those below it."""
    scopes: dict[str, set[str]] = {}
    for paths in colliders.values():
        for path in paths:
            for above in Sdf.Path(path).GetPrefixes():
                scopes.setdefault(str(above), set()).add(path)
    for members in (members for nodes in entities for members in _articulations(nodes)):
        for prim in _holders(members):
            if "PhysicsArticulationRootAPI" in prim.schemas:
                scopes.setdefault(prim.path, set()).update(*(colliders[body] for body in _bodies(members)))
    scopes.update({path: {path} for paths in colliders.values() for path in paths})
    scopes.update({body.prim.path: set(paths) for body, paths in colliders.items()})
    return {path: frozenset(paths) for path, paths in scopes.items()}


def _group_rules(prims: list[Prim], colliders: Paths) -> Iterator[Rule]:
    groups = [prim for prim in prims if prim.type == "PhysicsCollisionGroup"]
    members = _group_members(groups, colliders)
    for group in groups:
        listed: set[str] = set()
        for target in group.targets("physics:filteredGroups"):
            if target.path not in members:
                group.reject(f"has physics:filteredGroups = <{target.path}>, which is no PhysicsCollisionGroup")
            listed |= members[target.path]
        is_inverted = group.value("physics:invertFilteredGroups")
        yield frozenset(members[group.path]), colliders - listed if is_inverted else frozenset(listed)


def _group_members(groups: list[Prim], colliders: Paths) -> dict[str, set[str]]:
    """By each group's path. Groups with the same mergeGroup share their members."""
    merged: dict[tuple[str, str], set[str]] = {}
    members = {}
    for group in groups:
        name = str(group.value("physics:mergeGroup", ""))
        members[group.path] = merged.setdefault((name, "" if name else group.path), set())
        query = Usd.CollectionAPI(group.usd, "colliders").ComputeMembershipQuery()
        members[group.path].update(path for path in colliders if query.IsPathIncluded(Sdf.Path(path)))
    return members
