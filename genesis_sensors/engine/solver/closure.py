"""How far a loop is open, and how far the curved paths of a substep will open it."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ...jit import Value, Var, clamp, floor, lanes, maximum, select, when
from ..algebra import NO_TURN, Quat, Vec3, X, acute_angle, epsilon, ratio, sign
from ..free_flight import flight
from ..loops import Loop, LoopKind
from ..spatial import Motion
from ..tables import Dof, Link, Mount, Tree, world
from .chains import Chain, dofs_of

_ROUNDING_STEPS = 4.0  # of a coordinate's last bit, by which an offset may be out


@dataclass(frozen=True)
class End:
    """A loop's frame on one link. Its `point` is from `origin`."""

    link: Link
    origin: Vec3
    point: Vec3
    quat: Quat
    vel: Motion

    @staticmethod
    def on(link: Link, pos: Vec3, quat: Quat) -> End:
        is_world = link.index == Link.ground().index
        return End(
            link,
            select(is_world, pos, link.origin),
            select(is_world, Vec3.zero(), link.pos + link.quat.rotate(pos)),
            select(is_world, quat, link.quat @ quat),
            select(is_world, Motion.zero(), link.vel),
        )


def ends_of(loop: Loop, a: Link, b: Link) -> tuple[End, End]:
    return End.on(a, loop.pos_a, loop.quat_a), End.on(b, loop.pos_b, loop.quat_b)


def apart(a: End, b: End) -> Vec3:
    return (b.origin - a.origin) + (b.point - a.point)


def offset_of(loop: Loop, a: End, b: End) -> Motion:
    """Of b from a, in a's axes. A screw's angle counts its turns, and its travel is that beyond the thread's."""
    to_a, lead = a.quat.inverse(), loop.lead
    shift, turn = to_a.rotate(apart(a, b)), _twist_and_swing(to_a @ b.quat)
    n_turns = select(lead != 0.0, floor((shift.x / lead - turn.x) * (0.5 / math.pi) + 0.5), 0.0)
    turn += X * (n_turns * 2.0 * math.pi)
    shift -= X * (lead * turn.x)
    far = select((a.origin - b.origin).norm2() == 0.0, 0.0, maximum(a.origin.norm(), b.origin.norm()))
    reach, rounding, tracked = far + a.point.norm() + b.point.norm(), _ROUNDING_STEPS * epsilon(), loop.tracked_offset
    return Motion(_steadied(turn, tracked.angular, rounding), _steadied(shift, tracked.linear, reach * rounding))


def rate_of(loop: Loop, a: End, b: End, vel_a: Motion, vel_b: Motion) -> Motion:
    """Of the offset."""
    slip = vel_b.at_point(b.point) - vel_a.at_point(a.point + apart(a, b))
    return _along_thread(loop, a.quat.inverse().rotate(vel_b.angular - vel_a.angular), a.quat.inverse().rotate(slip))


def arc_of(loop: Loop, a: End, b: End) -> Motion:
    """What the substep adds to the offset at the dofs' `next_vel`, beyond its rate. It is worked out from changes
    alone, which keep their digits."""
    (shift_a, turn_a, vel_a), (shift_b, turn_b, vel_b) = _travel(a), _travel(b)
    to_a, back = a.quat.inverse(), turn_a.inverse()
    shift = back.rotate(shift_b - shift_a) + _displacement(back, apart(a, b))
    turn = back @ turn_b
    change = _along_thread(loop, _twist_and_swing(Quat(turn.w, to_a.rotate(turn.vector))), to_a.rotate(shift))
    arc = change - rate_of(loop, a, b, vel_a, vel_b) * world.h
    return Motion(select(loop.kind == LoopKind.CONNECT, Vec3.zero(), arc.angular), arc.linear)


def _travel(end: End) -> tuple[Vec3, Quat, Motion]:
    """How the substep shifts and turns a frame, as a product of exponentials; and its link's velocity."""
    shift, turn = Var(lanes(Vec3.zero())), Var(lanes(NO_TURN))
    vel, of_joint = Var(lanes(Motion.zero())), Var(lanes(Motion.zero()))

    def follow(motion: Motion) -> None:
        step, angle = Quat.of_rotation_vector(motion.angular * world.h), motion.angular.norm() * world.h
        straight = motion.at_point(end.point + shift.value) * world.h
        chord_share = select(angle > 1e-6, ratio(step.vector.norm() * 2.0, angle), 1.0)
        shift.value += (straight * step.w + step.vector.cross(straight)) * chord_share
        turn.value = step @ turn.value
        vel.value += motion

    for dof in dofs_of(Chain.of(end.link)):
        of_joint.value += dof.axis * dof.next_vel
        with when(dof.ball_axis <= 0):
            follow(of_joint.value)
            of_joint.value = Motion.zero()
    tree = Tree(end.link.tree)
    with when(tree.is_lone & (end.link.moves > 0.0)):  # it tumbles, where joints turn about fixed axes
        rotation, (arm, com_vel, own_turn, _) = (
            Link(tree.first_link).rotation,
            flight(tree, Dof.next_vel, lanes(NO_TURN)),
        )
        turn.value = Quat(own_turn.w, rotation @ own_turn.vector)
        shift.value = com_vel * world.h + _displacement(turn.value, end.point - rotation @ arm)
    with when((world.has_scripts != 0) & (end.link.index != Link.ground().index)):
        carried = Mount(end.link.tree).vel
        follow(Motion(carried.angular, Vec3.zero()))
        shift.value += carried.linear * world.h
        vel.value += Motion.sliding(carried.linear)
    return shift.value, turn.value, vel.value


def _displacement(turn: Quat, vector: Vec3) -> Vec3:
    twice = turn.vector.cross(vector) * 2.0
    return twice * turn.w + turn.vector.cross(twice)


def _along_thread(loop: Loop, turn: Vec3, shift: Vec3) -> Motion:
    return Motion(turn, shift - X * (loop.lead * turn.x))


def _twist_and_swing(quat: Quat) -> Vec3:
    """The angle about x, and the small turn about y and z that follows it."""
    w, x, y, z = quat * sign(quat.w)
    length = Vec3(w, x, 0.0).norm()
    cosine, sine = select(length > 1e-6, w / length, 1.0), select(length > 1e-6, x / length, 0.0)
    return Vec3(acute_angle(sine, cosine), y * cosine - z * sine, z * cosine + y * sine) * 2.0


def _steadied(measured: Vec3, tracked: Vec3, rounding: Value | float) -> Vec3:
    """A stiff row would read rounding as a force. So velocities are believed while only rounding contradicts them."""
    return tracked.map(lambda believed, part: clamp(believed, part - rounding, part + rounding), measured)
