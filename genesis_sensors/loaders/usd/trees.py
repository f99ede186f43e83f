"""Sorting a stage's jointed bodies into trees, and finding the joints that close loops."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from .bodies import Body
from .joints import Connection


@dataclass(frozen=True)
class Node:
    """A body in its tree, with the body and the joint that it hangs on."""

    body: Body
    parent: Body | None
    connection: Connection | None


Tree = list[Node]


class _Partition:
    """Disjoint sets (union-find)."""

    def __init__(self) -> None:
        self._above: dict[Hashable, Hashable] = {}

    def find(self, item: Hashable) -> Hashable:
        while (above := self._above.get(item, item)) != item:
            self._above[item] = item = self._above.get(above, above)
        return item

    def join(self, first: Hashable, second: Hashable) -> bool:
        """Whether they were apart."""
        first, second = self.find(first), self.find(second)
        self._above[second] = first
        return first != second


def cut_loops(connections: list[Connection], cost: Callable[[Connection], int]) -> list[Connection]:
    """The joints that a spanning forest leaves out (Kruskal), where all that is static counts as one body.

    Cut first are those that the stage excludes, then those of least `cost`, then those that constrain least.
    """
    joined, cut = _Partition(), set()
    for connection in sorted(connections, key=lambda each: (each.is_excluded, -cost(each), each.n_dofs)):
        if not joined.join(*(None if body is None or body.is_static else body for body in connection.bodies)):
            cut.add(connection)
    return [connection for connection in connections if connection in cut]


def grow_trees(bodies: list[Body], connections: list[Connection]) -> list[Tree]:
    """The bodies in depth-first trees, in the order of their roots on the stage. The joints must close no loop."""
    attached: dict[Body | None, list[Connection]] = {body: [] for body in (None, *bodies)}
    for connection in connections:
        for body in connection.bodies:
            attached[body].append(connection)
    # Whatever is held by the world is a root. Otherwise the best root is static, or else on no joint's second side.
    roots = [Node(body, None, joint) for joint in attached[None] for body in joint.bodies if body is not None]
    children = {connection.bodies[1] for connection in connections}
    roots += [Node(body, None, None) for body in sorted(bodies, key=lambda b: (not b.is_static, b in children))]
    placed: set[Body] = set()
    trees = [_grow(root, attached, placed) for root in roots if root.body not in placed]
    order = {body: index for index, body in enumerate(bodies)}
    return sorted(trees, key=lambda tree: order[tree[0].body])


def _grow(root: Node, attached: dict[Body | None, list[Connection]], placed: set[Body]) -> Tree:
    tree, pending = [], [root]
    while pending:
        node = pending.pop()
        tree.append(node)
        placed.add(node.body)
        for connection in reversed(attached[node.body]):
            child = connection.bodies[1 - connection.bodies.index(node.body)]
            if connection is not node.connection and child is not None:
                pending.append(Node(child, node.body, connection))
    return tree


def gather(trees: list[Tree], ties: list[list[Connection]]) -> list[list[Node]]:
    """The nodes of each entity, tree after tree. Each tie holds together the moving bodies of its joints."""
    roots = {node.body: tree[0].body for tree in trees for node in tree}
    joined = _Partition()
    for tie in ties:
        tied = [roots[body] for joint in tie for body in joint.bodies if body is not None and not body.is_static]
        for root in tied[1:]:
            joined.join(tied[0], root)
    entities: dict[Hashable, list[Node]] = {}
    for tree in trees:
        entities.setdefault(joined.find(tree[0].body), []).extend(tree)
    return list(entities.values())
