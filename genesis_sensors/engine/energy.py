"""Keeps the kinetic energy of undamped articulations at what the forces' work makes it.

A substep uses one mass matrix, so a limb that whips round gains or loses energy as its pose changes. Afterwards the
tree's motion is scaled to undo that: all but its rigid part, so that a free tree's momentum stays.
"""

from collections.abc import Callable

from ..jit import Column, Value, Var, any_lane, clamp, lanes, select, skip_if, sqrt, stage, when
from .dynamics import inertial_load
from .free_flight import set_root_velocity
from .kinematics import update_velocities
from .midpoint import mean_velocity
from .mounts import is_moving
from .spatial import Inertia, Motion, Wrench
from .tables import Dof, Entry, Link, Mount, Tree, env, live, world

_MOST_SCALE = 1.2  # a joint that hardly moves is not flung to make up for an error
_LEAST_INNER_SHARE = 1e-4  # of the energy; under this, float32 does not tell the joints' part from the rigid one
_MOST_WORK = 0.5  # of the energy; more than that in a substep is an impact, in which the pose plays no part
_TRUSTED_ERROR = 0.1  # of the energy, in one substep


@stage
def remember_energies() -> None:
    """After the solve, and before its velocities are accepted."""
    h = world.h
    for tree in Tree.all():
        skip_if(tree.is_lone | ~any_lane(tree.keeps_energy != 0))
        for link in tree.links():
            link.coriolis_load = inertial_load(link, link.bias_acc)
        for link in Link.between(tree.first_link + 1, tree.end_link):
            child = Link(tree.first_link + tree.end_link - link.index)  # leaves first
            skip_if(child.tree != tree.index)
            Link(child.parent).coriolis_load += child.coriolis_load
        before = kinetic_energy(tree, Dof.vel)
        work = Var(_product(tree, lambda dof: dof.next_vel - dof.vel - dof.swing * (h * 0.5), mean_velocity))
        for dof in tree.dofs():
            work.value += dof.axis.dot(Link(dof.link).coriolis_load) * mean_velocity(dof) * h
        tree.energy = before + work.value
        is_smooth = abs(work.value) < before * _MOST_WORK
        with when(world.has_scripts != 0):  # a script does work that is not counted
            tree.set_where(is_moving(Mount(tree.index)), keeps_energy=0)
        tree.keeps_energy = select(is_smooth, tree.keeps_energy, 0)


@stage
def restore_energies() -> None:
    """Once the links have moved."""
    for tree in Tree.all():
        skip_if(tree.is_lone | ~any_lane(tree.keeps_energy != 0))
        energy, momentum, whole = Var(lanes(0.0)), Var(lanes(Wrench.zero())), Var(lanes(Inertia.zero()))
        for link in tree.links():
            inertia = link.inertia_at(link.quat.matrix())
            own = inertia @ link.vel
            energy.value += link.vel.dot(own) * 0.5
            momentum.value += own
            whole.value += inertia
        for dof in tree.dofs():
            energy.value += dof.armature * dof.vel * dof.vel * 0.5
        rigid = Var(lanes(Motion.zero()))
        with when(tree.is_free != 0):
            rigid.value = whole.value.solve(momentum.value)
        inner, missing = energy.value - rigid.value.dot(momentum.value) * 0.5, tree.energy - energy.value
        applies = live() & (tree.keeps_energy != 0) & (inner > energy.value * _LEAST_INNER_SHARE)
        is_far = applies & (abs(missing) > energy.value * _TRUSTED_ERROR)
        env.is_unconverged = select(is_far, 1, env.is_unconverged)
        scale = sqrt(clamp(1.0 + missing / inner, 0.0, _MOST_SCALE**2))
        _scale_motion(tree, rigid.value, scale, applies)


def kinetic_energy(tree: Tree, vel: Column[Value]) -> Value:
    return _product(tree, lambda dof: vel[dof], lambda dof: vel[dof]) * 0.5


def _scale_motion(tree: Tree, rigid: Motion, scale: Value, applies: Value) -> None:
    for dof in Dof.between(tree.first_dof + tree.is_free * 6, tree.end_dof):
        dof.vel = select(applies, dof.vel * scale, dof.vel)
    with when(tree.is_free != 0):
        set_root_velocity(tree, rigid + (Link(tree.first_link).vel - rigid) * scale, applies)
    update_velocities(tree)


def _product(tree: Tree, left: Callable[[Dof], Value], right: Callable[[Dof], Value]) -> Value:
    """left' M right."""
    total = Var(lanes(0.0))
    for dof in tree.dofs():
        own_left, own_right = left(dof), right(dof)
        total.value += (Entry(dof.first_entry).mass + dof.armature) * own_left * own_right
        for entry, ancestor in dof.ancestors():
            total.value += entry.mass * (own_left * right(ancestor) + own_right * left(ancestor))
    return total.value
