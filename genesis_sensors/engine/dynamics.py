"""The mass matrix and the bias force, by composite rigid bodies (CRBA) and recursive Newton-Euler (RNEA)."""

from ..jit import Var, lanes, select, stage, when
from .free_flight import plan_flight, withhold_swing
from .kinematics import update_bias_accelerations
from .spatial import Inertia, Motion, Wrench
from .tables import Dof, Link, Mount, Push, Tree, env, world


@stage
def update_mass_matrix() -> None:
    for tree in Tree.all():
        tree.moving_mass = 0.0
    Link.ground().subtree_inertia = Inertia.zero()
    for link in Link.all():
        link.rotation = rotation = link.quat.matrix()
        link.inertia = link.subtree_inertia = inertia = link.inertia_at(rotation)
        Tree(link.tree).moving_mass += inertia.mass * link.moves
    for link in Link.leaves_first():
        Link(link.parent).subtree_inertia += link.subtree_inertia
    for dof in Dof.all():
        momentum = Link(dof.link).subtree_inertia @ dof.axis
        for entry, other in dof.chain():
            entry.mass = other.axis.dot(momentum)


def update_bias_forces() -> None:
    update_bias_accelerations(Dof.mid_vel)
    _load_links()
    with when(world.is_compensated != 0):
        _compensate_gravity()
    _load_dofs()


def release_pushes() -> None:
    with when(world.is_pushed != 0):
        for push in Push.all():
            push.wrench = Wrench.zero()


def inertial_load(link: Link, acc: Motion) -> Wrench:
    inertia, vel = link.inertia, link.mid_vel
    return inertia @ acc + vel.cross_wrench(inertia @ vel)


@stage
def _load_links() -> None:
    Link.ground().subtree_load = Wrench.zero()
    for tree in Tree.all():
        total = Var(lanes(Wrench.zero()))
        for link in tree.links():
            load = inertial_load(link, link.bias_acc)
            total.value += load
            link.subtree_load = load - link.inertia @ Motion.sliding(env.gravity * link.weight_share)
            with when(world.is_pushed != 0):
                push, com = Push(link.index).wrench, link.pos + link.rotation @ link.local_com
                link.subtree_load -= Wrench(push.angular + com.cross(push.linear), push.linear)
        tree.swing = Motion.zero()
        with when(tree.is_free != 0):
            plan_flight(tree, total.value)
    for link in Link.leaves_first():
        Link(link.parent).subtree_load += link.subtree_load


@stage
def _compensate_gravity() -> None:
    """Links keep their weight, and the joints hold it up. A free root has no motors, so it is lifted from outside."""
    Link.ground().subtree_lift = Wrench.zero()
    for link in Link.all():
        link.subtree_lift = link.inertia @ Motion.sliding(env.gravity * -link.compensation)
    for link in Link.leaves_first():
        Link(link.parent).subtree_lift += link.subtree_lift
    for tree in Tree.all():
        with when(tree.is_free != 0):
            root = Link(tree.first_link)
            root.subtree_load, root.subtree_lift = root.subtree_load - root.subtree_lift, Wrench.zero()


@stage
def _load_dofs() -> None:
    for tree in Tree.all():
        for dof in tree.dofs():
            link, axis = Link(dof.link), dof.axis
            dof.compensation, dof.bias = 0.0, axis.dot(link.subtree_load)
            with when(world.is_compensated != 0):
                dof.compensation = axis.dot(link.subtree_lift)
        with when(tree.is_free != 0):
            withhold_swing(tree)
    for dof in Dof.head(select(world.has_scripts != 0, Dof.count(), 0)):
        link = Link(dof.link)
        dof.bias += dof.axis.dot(link.subtree_inertia @ Mount(link.tree).jolt)
