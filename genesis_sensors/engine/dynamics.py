"""The mass matrix and the bias force, by composite rigid bodies (CRBA) and recursive Newton-Euler (RNEA)."""

from ..jit import Var, stage, when
from .spatial import Inertia, Motion, Wrench
from .tables import Dof, Link, Push, Tree, env, world


@stage
def update_dynamics() -> None:
    for tree in Tree.all():
        tree.moving_mass = 0.0
    Link.ground().clear(Link.subtree_inertia, Link.subtree_load)
    for link in Link.all():
        _weigh(link)
    for link in Link.leaves_first():
        parent = Link(link.parent)
        parent.subtree_inertia += link.subtree_inertia
        parent.subtree_load += link.subtree_load
    for dof in Dof.all():
        link, axis = Link(dof.link), dof.axis
        dof.bias = axis.dot(link.subtree_load)
        momentum = link.subtree_inertia @ axis
        for entry in dof.chain():
            entry.mass = Dof(entry.dof).axis.dot(momentum)


def release_pushes() -> None:
    with when(world.is_pushed != 0):
        for push in Push.all():
            push.wrench = Wrench.zero()


def _weigh(link: Link) -> None:
    """Find the link's own inertia, and the wrench that it needs for its bias acceleration."""
    link.rotation = rotation = link.quat.matrix()
    mass, com, vel = link.mass, link.pos + rotation @ link.local_com, link.vel
    link.inertia = link.subtree_inertia = inertia = Inertia.of_body(mass, com, link.local_inertia.rotated(rotation))
    Tree(link.tree).moving_mass += mass * link.moves
    acc = link.bias_acc - Motion.sliding(env.gravity * link.weight_share)
    load = Var(inertia @ acc + vel.cross_wrench(inertia @ vel))
    with when(world.is_pushed != 0):
        push = Push(link.index).wrench
        load.value -= Wrench(push.angular + com.cross(push.linear), push.linear)
    link.subtree_load = load.value
