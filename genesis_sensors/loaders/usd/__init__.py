"""A USD stage as entities: one for each free body, each static collider, and each set of jointed bodies."""

from pxr import Tf

from ...errors import FileFormatError
from ...model.records import Model
from ...morphs import USD
from ..files import check_link_count
from .axes import DEGREE
from .bodies import Body, find_bodies, warn_of_shapeless_colliders
from .entities import EntityReader
from .filters import avoided_paths
from .gravity import Gravity, read_gravity
from .joints import Connection, join_series, read_connection
from .loops import check_loop, cost_of_cutting
from .mimics import Mimic, read_mimics
from .prims import Prim, StageReader
from .refusals import is_joint, refuse_unsupported
from .trees import Node, cut_loops, gather, grow_trees
from .unread import warn_of_unread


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
    warn_of_shapeless_colliders(prims)
    bodies = list(dict.fromkeys(owners.values()))
    if not bodies:
        raise FileFormatError(f"{morph.file} has no prim with PhysicsRigidBodyAPI or PhysicsCollisionAPI on a shape.")
    check_link_count(len(bodies), morph.file)
    mujoco_angle = _mujoco_angle(prims)
    connections = [read_connection(prim, owners, mujoco_angle) for prim in prims if is_joint(prim)]
    mimics = read_mimics(connections)
    connections = join_series(connections)
    entities, cut = _arrange(bodies, connections, mimics)
    reader = EntityReader(morph, density, connections, cut, mimics)
    models = [reader.read(nodes) for nodes in entities]
    avoided = avoided_paths(prims, entities, connections)
    for geom in (geom for model in models for link in model.links for geom in link.geoms):
        geom.avoids = avoided.get(geom.name, frozenset())
    gravity = read_gravity(prims)
    warn_of_unread(prims)
    return models, gravity


def _mujoco_angle(prims: list[Prim]) -> float:
    units = [prim.choice("mjc:compiler:angle", ("degree", "radian")) for prim in prims if prim.type == "PhysicsScene"]
    return 1.0 if "radian" in units else DEGREE


def _arrange(
    bodies: list[Body], connections: list[Connection], mimics: list[Mimic]
) -> tuple[list[list[Node]], list[Connection]]:
    """The nodes of each entity, and the joints that close loops."""
    holding = [connection for connection in connections if connection.holds]
    coupled = {connection for mimic in mimics for connection in mimic.connections}
    cut = cut_loops(holding, lambda connection: cost_of_cutting(connection, coupled))
    for connection in cut:
        check_loop(connection, coupled)
    trees = grow_trees(bodies, [connection for connection in holding if connection not in cut])
    return gather(trees, [[connection] for connection in cut] + [mimic.connections for mimic in mimics]), cut
