"""Semi-implicit Euler: the coordinates move at the velocities that the solve has found."""

from ..jit import Value, otherwise, select, skip_if, stage, when
from .algebra import Quat, Vec3
from .free_flight import accept_free_accelerations, fly, remember_momentum
from .tables import Coordinate, Dof, Tree, env, live, world

_TRUSTED_TURN = 0.5  # rad of a ball joint in a substep, at which it answers a torque about 3% wrongly


def accept_velocities() -> None:
    _accept_velocities()
    accept_free_accelerations()


@stage
def _accept_velocities() -> None:
    moving, rate = live(), 1.0 / world.h
    for dof in Dof.all():
        dof.acc = select(moving, (dof.next_vel - dof.vel) * rate, 0.0)
        dof.vel, dof.lag = select(moving, dof.next_vel, 0.0), select(moving, dof.lag, 0.0)


@stage
def advance_positions() -> None:
    for tree in Tree.all():
        with when(tree.is_lone):
            for dof, travel in zip(tree.root_dofs(turning=False), fly(tree)):
                _advance(dof, travel)
        with otherwise():
            with when(tree.is_free != 0):
                remember_momentum(tree)
            for dof in tree.dofs():
                skip_if(dof.is_kinematic != 0)
                with when(dof.ball_axis < 0):
                    _advance(dof, _travel(dof))
                with when(dof.ball_axis == 0):
                    _turn(dof, is_free_root=(tree.is_free != 0) & (dof.index < tree.first_dof + 6))


def _turn(first: Dof, is_free_root: Value) -> None:
    """A free root has its momentum put right afterwards, so it may turn at any speed."""
    quat, turn = Coordinate.quat(first.coordinate), Vec3.of([_travel(Dof(first.index + k)) for k in range(3)])
    Coordinate.set_quat(first.coordinate, select(live(), (quat @ Quat.of_rotation_vector(turn)).unit(), quat))
    env.is_unconverged = select(~is_free_root & (turn.norm2() > _TRUSTED_TURN**2), 1, env.is_unconverged)


def _travel(dof: Dof) -> Value:
    return dof.vel * world.h - dof.lag


def _advance(dof: Dof, travel: Value) -> None:
    """Carry the rounding error forward, or slow motion would be lost and anchors would part from positions."""
    start, travel = dof.position, travel + dof.roundoff
    Coordinate(dof.coordinate).value = end = start + travel
    dof.roundoff = travel - (end - start)
