"""Keeps the momentum of free trees, and the spin of lone bodies.

Velocities alone accelerate a free root: its origin swings round the centre of mass, and its spin wobbles. The solve
gives the velocity at which the coordinates cross the substep, so it holds only half of that swing. The rest is added
afterwards, from the momentum.
"""

from ..jit import (
    Column,
    Value,
    Var,
    any_lane,
    break_if,
    clamp,
    floor,
    forever,
    lanes,
    loop,
    select,
    skip_if,
    stage,
    when,
)
from .algebra import Mat3, Quat, Vec3, X, Y, Z, polynomial, ratio
from .kinematics import update_velocities
from .spatial import Inertia, Motion, Wrench, inverse_inertia
from .tables import Coordinate, Dof, Entry, Link, Tree, live, world

_MOST_TURN, _MOST_TURNS = 0.25, 256.0  # rad in one step of a flight, and steps in a substep
_MIDPOINT_ITERATIONS = 5  # each gains a factor of 2 / _MOST_TURN
_WILD_WOBBLE = 0.04  # (change of spin in half a substep / spin)^2, from which the tangent is no guide to the path


def plan_flight(tree: Tree, load: Wrench) -> None:
    """`load` is the wrench that the tree's velocities alone call for."""
    root = Link(tree.first_link)
    tree.swing, tree.solved_share = root.subtree_inertia.solve(load), 0.5
    with when(tree.is_lone):
        com, inertia, mobility = _rotational_inertia(tree)
        torque, spin = root.rotation.T @ load.torque_about(com), _velocity(tree, turning=True)
        angular = root.rotation @ (mobility @ torque)
        tree.swing = Motion(angular, load.linear / root.subtree_inertia.mass + com.cross(angular))
        wobble = ratio(torque.dot(mobility @ torque) * (world.h * world.h * 0.25), spin.dot(inertia @ spin))
        tree.solved_share = 0.5 / (1.0 + wobble * (1.0 / _WILD_WOBBLE))


def withhold_swing(tree: Tree) -> None:
    """Take the rest of the swing out of the dofs' bias."""
    withheld = tree.swing * (1.0 - tree.solved_share)
    wrench, parts = Link(tree.first_link).subtree_inertia @ withheld, swing_by_dof(tree, withheld)
    for (dof, part), whole in zip(parts, (*wrench.linear, *Link(tree.first_link).rotation.T @ wrench.angular)):
        dof.bias, dof.swing = dof.bias - (whole + dof.armature * part), part * 2.0
    for dof in Dof.between(tree.first_dof + 6, tree.end_dof):
        dof.bias -= _root_inertias(dof).dot(Motion.of([part for _, part in parts]))


@stage
def accept_free_accelerations() -> None:
    """Put the withheld swing back into the roots' accelerations, which sensors read."""
    for tree in Tree.all():
        skip_if(tree.is_free == 0)
        for dof, withheld in swing_by_dof(tree, tree.swing * (1.0 - tree.solved_share)):
            dof.acc = select(live(), dof.acc - withheld, 0.0)


def remember_momentum(tree: Tree) -> None:
    """Before the tree moves: about its centre of mass, in the frame that moves with its origin."""
    root, of_limbs = Link(tree.first_link), Var(lanes(Motion.zero()))
    for dof in Dof.between(tree.first_dof + 6, tree.end_dof):
        of_limbs.value += _root_inertias(dof) * dof.vel
    force, torque = Vec3(*of_limbs.value.parts[:3]), root.rotation @ Vec3(*of_limbs.value.parts[3:])
    rigid = Motion(root.rotation @ _velocity(tree, turning=True), Vec3.zero()) + tree.swing * (world.h * 0.5)
    momentum = root.subtree_inertia @ rigid + Wrench(torque, force)
    tree.momentum = Wrench(momentum.torque_about(root.subtree_inertia.center), momentum.linear)


@stage
def restore_momenta() -> None:
    """Once the links of an articulated free tree have moved, give its root the velocities that keep its momentum."""
    for tree in Tree.all():
        skip_if((tree.is_free == 0) | tree.is_lone)
        missing, whole, origin_vel = Var(tree.momentum), Var(lanes(Inertia.zero())), _velocity(tree, turning=False)
        for link in tree.links():
            inertia = link.inertia_at(link.quat.matrix())
            whole.value += inertia
            missing.value -= inertia @ (link.vel - Motion.sliding(origin_vel))
        missing.value += Wrench(whole.value.center.cross(tree.momentum.linear), Vec3.zero())
        set_root_velocity(tree, Link(tree.first_link).vel + whole.value.solve(missing.value), live())
        update_velocities(tree)


def set_root_velocity(tree: Tree, vel: Motion, applies: Value) -> None:
    """Give a free root's dofs this motion, which is in world axes."""
    for turning, velocity in ((False, vel.linear), (True, Link(tree.first_link).quat.inverse().rotate(vel.angular))):
        _set_velocity(tree, turning, select(applies, velocity, _velocity(tree, turning)))


def swing_by_dof(tree: Tree, motion: Motion) -> list[tuple[Dof, Value]]:
    dofs = tree.root_dofs(turning=False) + tree.root_dofs(turning=True)
    return list(zip(dofs, (*motion.linear, *Link(tree.first_link).rotation.T @ motion.angular)))


def fly(tree: Tree) -> Vec3:
    """Turn a lone body as Euler's equations say, and give it its next velocities. Returns how far its origin moves."""
    root, coordinate = Link(tree.first_link), tree.root_dofs(turning=True)[0].coordinate
    origin_lag, spin_lag = (Vec3.of([dof.lag for dof in tree.root_dofs(turning)]) for turning in (False, True))
    arm, com_vel, turn, spin = flight(tree, Dof.vel, Quat.of_rotation_vector(-spin_lag))
    com_lag, before = origin_lag + root.rotation @ spin_lag.cross(arm), Coordinate.quat(coordinate)
    after = select(live(), (before @ turn).unit(), before)
    Coordinate.set_quat(coordinate, after)
    _set_velocity(tree, True, select(live(), spin, Vec3.zero()))
    _set_velocity(tree, False, select(live(), com_vel - after.rotate(spin.cross(arm)), Vec3.zero()))
    return select(live(), com_vel * world.h - com_lag - (after.rotate(arm) - before.rotate(arm)), Vec3.zero())


def flight(tree: Tree, vel: Column[Value], start: Quat) -> tuple[Vec3, Vec3, Quat, Vec3]:
    """Of a lone body whose solve gives these velocities: its centre of mass in its own axes, that centre's velocity in
    the world's, and again in its own, its turn over the substep and its spin at the end."""
    rotation, (com, inertia, mobility) = Link(tree.first_link).rotation, _rotational_inertia(tree)
    unswung = swing_by_dof(tree, tree.swing * (tree.solved_share * world.h))
    parts = [vel[dof] + part for dof, part in unswung]
    origin_vel, spin, arm = Vec3.of(parts[:3]), Vec3.of(parts[3:]), rotation.T @ com
    return arm, origin_vel + rotation @ spin.cross(arm), *_tumble(start, spin, inertia, mobility)


def _tumble(start: Quat, first_spin: Vec3, inertia: Mat3, mobility: Mat3) -> tuple[Quat, Vec3]:
    """The implicit midpoint rule, with the Cayley rotation of its midpoint, keeps energy and angular momentum."""
    angle = first_spin.norm() * world.h
    n_turns = clamp(floor(angle * (1.0 / _MOST_TURN)) + 1.0, 1.0, _MOST_TURNS)
    each = clamp(angle / n_turns, 0.0, 1.0)
    half_time = world.h * 0.5 / n_turns * polynomial(each * each, [1.0, 1 / 12, 1 / 120])  # 2 tan(x / 2) / x
    turn, spin, n_done = Var(start), Var(first_spin), Var(0.0)
    with forever():
        going, change = n_done.value < n_turns, Var(lanes(Vec3.zero()))
        break_if(~any_lane(going))
        for _ in loop(_MIDPOINT_ITERATIONS):
            middle = spin.value + change.value
            change.value = mobility @ (inertia @ middle).cross(middle) * half_time
        turn.value = select(going, (turn.value @ Quat(1.0, (spin.value + change.value) * half_time)).unit(), turn.value)
        spin.value = select(going, spin.value + change.value * 2.0, spin.value)
        n_done.value += 1.0
    return turn.value, spin.value


def _rotational_inertia(tree: Tree) -> tuple[Vec3, Mat3, Mat3]:
    """A lone body's centre of mass; and about that, in its own axes, its inertia and the inverse with armature."""
    root = Link(tree.first_link)
    com, about_com = root.subtree_inertia.about_center()
    inertia = about_com.rotated(root.rotation.T).matrix()
    armature = Mat3(*(axis * dof.armature for axis, dof in zip((X, Y, Z), tree.root_dofs(turning=True))))
    return com, inertia, inverse_inertia(inertia + armature)


def _root_inertias(dof: Dof) -> Motion:
    """The entries of a limb's row of the mass matrix that go with the root's six dofs, in their order."""
    return Motion.of([Entry(dof.end_entry).after(-1 - k).mass for k in range(6)])


def _velocity(tree: Tree, turning: bool) -> Vec3:
    return Vec3.of([dof.vel for dof in tree.root_dofs(turning)])


def _set_velocity(tree: Tree, turning: bool, velocity: Vec3) -> None:
    for dof, part in zip(tree.root_dofs(turning), velocity):
        dof.vel = part
