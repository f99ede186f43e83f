"""One entity of a USD stage, from its trees of bodies and the joints between them."""

from collections.abc import Collection, Sequence

from ...model.pose import Pose
from ...model.records import Coupling, Joint, Link, Loop, Model
from ...morphs import USD
from ..finishing import repair_inertias
from ..parts import free_joint, unused_name
from .axes import Axis
from .bodies import BodyReader
from .filters import link_pairs
from .joints import Connection, read_joints
from .loops import read_loop
from .mimics import Mimic, as_coupling
from .trees import Node
from .velocities import give_start_velocities


class EntityReader:
    """Builds the models of one stage. `cut` are those of its joints that close loops."""

    def __init__(
        self,
        morph: USD,
        density: float | None,
        connections: list[Connection],
        cut: list[Connection],
        mimics: list[Mimic],
    ) -> None:
        self._morph, self._bodies = morph, BodyReader(morph, density)
        self._connections, self._cut, self._mimics = connections, cut, mimics

    def read(self, nodes: list[Node]) -> Model:
        links, joints = self._links(nodes)
        repair_inertias(links, self._morph.file)
        give_start_velocities([node.body for node in nodes], links)
        loops = self._loops(nodes, links)
        couplings = [as_coupling(mimic, joints) for mimic in self._mimics if mimic.axes[0] in joints]
        _make_names_unique(couplings)
        excludes, touching = link_pairs(nodes, self._connections)
        return Model(links[0].name.lower(), links, couplings, excludes, touching=touching, loops=loops)

    def _links(self, nodes: list[Node]) -> tuple[list[Link], dict[Axis, Joint]]:
        links = [self._bodies.read(node.body) for node in nodes]
        index_of = {node.body: index for index, node in enumerate(nodes)}
        authored = [link.pose for link in links]
        joints: dict[Axis, Joint] = {}
        for node, link in zip(nodes, links):
            if node.connection is not None:
                link.pose, own = read_joints(node.connection, node.body, link.pose, self._morph._armature())
                link.joints = list(own.values())
                joints.update(own)
            elif not node.body.is_static:
                link.joints = [free_joint([])]
            if node.parent is not None:
                link.parent = index_of[node.parent]
                link.pose = authored[link.parent].inverse() @ link.pose
        _make_names_unique(links)
        _make_names_unique([joint for link in links for joint in link.joints])
        return links, joints

    def _loops(self, nodes: list[Node], links: list[Link]) -> list[Loop]:
        index_of = {node.body: index for index, node in enumerate(nodes)}
        own = [c for c in self._cut if any(body and not body.is_static and body in index_of for body in c.bodies)]
        poses: list[Pose] = []
        for link in links:
            poses.append(link.pose if link.parent < 0 else poses[link.parent] @ link.pose)
        loops = [read_loop(connection, index_of, poses) for connection in own]
        _make_names_unique(loops, [joint.name for link in links for joint in link.joints])
        return loops


def _make_names_unique(records: Sequence[Link | Joint | Loop | Coupling], reserved: Collection[str] = ()) -> None:
    taken = set(reserved)
    for record in records:
        record.name = unused_name(record.name, taken)
        taken.add(record.name)
