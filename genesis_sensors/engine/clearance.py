"""How far a robot can move along a straight line in joint space before it comes too near to something, by conservative
advancement: at each pose, no pair of geoms can close its gap in less than the gap over a bound on their speed.

A trial pose is the present one, displaced by a tree of moves: each turns about, or slides along, the present axis of a
dof (a product of exponentials). So the query writes only scratch. It runs for one lane, in doubles and in the world.
"""

from __future__ import annotations

from typing import NamedTuple

from ..jit import (
    INT,
    INTS,
    REALS,
    Buffer,
    Struct,
    Value,
    Var,
    break_if,
    double,
    each_env,
    forever,
    kernel,
    loop,
    maximum,
    minimum,
    otherwise,
    select,
    skip_if,
    sqrt,
    stage,
    when,
)
from ..jit.launch import task
from ..jit.taichi_ir import Kind, Parameter
from ..model.shapes import GeomType
from .algebra import NO_TURN, TINY, Quat, Vec3, Z
from .collision.broadphase import faces_separate
from .collision.distance import Measurement, measure
from .collision.meeting import Meeting, relative_pose
from .collision.tables import FAR, Body, BodyPair, Geom, GeomPair, NearPair
from .collision.triangles import burial, each_piece
from .loops import Loop
from .spatial import Motion
from .tables import Dof, Link, env, world

SLACK = 2.5e-4  # m by which a gap may fall short between two poses; without it, a sliding contact would never advance
MOST_LEAST_GAP = 2e-3  # m; no pair may be asked to keep more
_MOST_TURN = 0.25  # rad of any link from one pose to the next
_SPEED_GROWTH = 1 / (1 - _MOST_TURN)  # as levers lengthen meanwhile

_DOUBLES = Parameter(Kind.DOUBLE, is_array=True)
_EVERYWHERE = Vec3(FAR, FAR, FAR)
_NOWHERE = _EVERYWHERE * 3.0  # further than FAR even from a plane


class Frame(Struct):
    """What a move and those above it do: a displacement, the move's own twist, and the sum of their turning rates."""

    size = 14

    @property
    def turn(self) -> Quat:
        return Quat.of(self.parts[:4])

    @property
    def twist(self) -> Motion:
        return Motion.of(self.parts[7:13])

    @property
    def turning_rate(self) -> Value:
        return self.parts[13]

    def place(self, point: Vec3) -> Vec3:
        return self.turn.rotate(point) + Vec3.of(self.parts[4:7])


class Rig(NamedTuple):
    """What moves, and what it is checked against. Move 0 stands for all that stays; parents come before children."""

    moves: Buffer  # (moves, 2): a dof, and the parent move
    movers: Buffer  # (bodies,): the move that carries each
    body_pairs: Buffer  # (pairs of bodies, 2): a `BodyPair`, and the place of its first geom pair in a row of gaps
    n_moves: Value
    n_body_pairs: Value
    is_survey: Value
    frames: Buffer  # (moves, `Frame`): work space
    speeds: Buffer  # (bodies + 1,): work space, for bounds on their speeds and then the step that is safe

    def frame(self, move: Value) -> Frame:
        return self.frames.row(move, Frame)

    @property
    def step(self) -> Value:
        """As a share of the line. Negative if the pose itself is too near."""
        return self.speeds[Body.count()]

    def set_step(self, step: Value | float) -> None:
        self.speeds[Body.count()] = step


@kernel(_DOUBLES, REALS, _DOUBLES, _DOUBLES, *[INTS] * 5, *[INT] * 4)
def advance_along_lines(
    shares: Buffer,
    least_gaps: Buffer,
    lines: Buffer,
    work: Buffer,
    first_lines: Buffer,
    rows: Buffer,
    moves: Buffer,
    movers: Buffer,
    body_pairs: Buffer,
    n_moves: Value,
    n_body_pairs: Value,
    n_pairs: Value,
    is_survey: Value,
) -> None:
    """`lines` is (lines, 2, moves): the moves' amounts at both ends. They are sorted by environment, and each has its
    row of `least_gaps` (rows, pairs). `shares` comes with the longest step along each, and leaves with how far it is
    clear: 1 for all the way. A survey takes one pose, and lowers each least gap to the gap that it finds."""
    frames = work.after(task() * (n_moves * Frame.size + Body.count() + 1))
    rig = Rig(moves, movers, body_pairs, n_moves, n_body_pairs, is_survey, frames, frames.after(n_moves * Frame.size))
    for env_index in each_env():
        is_placed = Var(0)
        for line in loop(first_lines[env_index], first_lines[env_index + 1]):
            share, clear = Var(double(0.0)), Var(double(0.0))
            with forever():
                rig.set_step(minimum(shares[line], 1.0 - share.value))
                _displace(rig, lines.after(line * 2 * n_moves), share.value)
                _place_geoms(rig, is_placed.value)
                _check_pairs(rig, least_gaps.after(rows[line] * n_pairs))
                is_placed.value = 1
                break_if(rig.step < 0.0)
                clear.value = share.value
                break_if((is_survey != 0) | ~(share.value + rig.step > share.value))  # at the end, or on NaN
                share.value = select(rig.step < 1.0 - share.value, share.value + rig.step, 1.0)
            shares[line] = clear.value


@stage
def _displace(rig: Rig, line: Buffer, share: Value) -> None:
    rig.frames[0] = Frame.of((*NO_TURN, *[0.0] * 10))
    for move in loop(1, rig.n_moves):
        dof, parent = Dof(rig.moves[move * 2]), rig.frame(rig.moves[move * 2 + 1])
        rate = line[rig.n_moves + move] - line[move]
        amount, axis = line[move] + rate * share, double(dof.axis)
        spin, slide = axis.angular.unit(), axis.linear
        is_hinge, pivot = spin.norm2() > 0.5, spin.cross(slide) + Link(dof.link).origin
        turn = select(is_hinge, Quat.about(spin, amount), NO_TURN)
        shift = select(is_hinge, pivot - turn.rotate(pivot), slide * amount)
        direction = parent.turn.rotate(select(is_hinge, spin, slide)) * rate
        twist = select(is_hinge, Motion.turning(direction, parent.place(pivot)), Motion.sliding(direction))
        turning_rate = parent.turning_rate + select(is_hinge, abs(rate), 0.0)
        rig.frames[move] = Frame.of((*(parent.turn @ turn), *parent.place(shift), *twist, turning_rate))
        rig.set_step(minimum(rig.step, _MOST_TURN / maximum(turning_rate, TINY)))


@stage
def _place_geoms(rig: Rig, is_placed: Value) -> None:
    """With `is_placed`, those that stay are in their places already."""
    for body in Body.all():
        with when((is_placed == 0) | (rig.movers[body.index] > 0)):
            body.aabb_min, body.aabb_max = _NOWHERE, -_NOWHERE
    for geom in Geom.all():
        skip_if((is_placed != 0) & (rig.movers[geom.body] == 0))
        link, body, frame = Link(geom.link), Body(geom.body), rig.frame(rig.movers[geom.body])
        center = frame.place(double(link.origin) + link.pos + link.quat.rotate(geom.local_pos))
        geom.pos, geom.rotation = center - link.origin, (frame.turn @ link.quat).unit().matrix() @ geom.local_rotation
        extent = geom.rotation.map(abs) @ geom.core + Vec3(1.0, 1.0, 1.0) * geom.rounding
        is_plane, below = geom.type == GeomType.PLANE, Z * select(geom.type == GeomType.TERRAIN, FAR, 0.0)
        extent = select(is_plane, _EVERYWHERE, extent)
        geom.aabb_min, geom.aabb_max = center - extent - below, center + extent
        with when(geom.variant >= 0):
            geom.set_where(geom.is_absent, aabb_min=_NOWHERE, aabb_max=-_NOWHERE)
        body.aabb_min = body.aabb_min.map(minimum, geom.aabb_min)
        body.aabb_max = body.aabb_max.map(maximum, geom.aabb_max)
    for body in Body.all():
        rig.speeds[body.index] = _travel(rig, body, apart_from=0).speed


class Travel(NamedTuple):
    """Of a body along the line: its twist now, and bounds on its points' speed and acceleration during a step."""

    twist: Motion
    speed: Value
    acceleration: Value


def _travel(rig: Rig, body: Body, apart_from: Value | int) -> Travel:
    """From the moves that it does not share with another."""
    center, radius = (body.aabb_min + body.aabb_max) * 0.5, (double(body.aabb_max) - body.aabb_min).norm() * 0.5
    own, other = Var(rig.movers[body.index]), Var(apart_from)
    total, speed, turning_rate = Var(double(Motion.zero())), Var(double(0.0)), Var(double(0.0))
    with forever():
        break_if(own.value == other.value)
        with when(own.value > other.value):
            twist = rig.frame(own.value).twist
            rate = twist.angular.norm()
            total.value += twist
            speed.value += (twist.at_point(center).norm() + rate * radius) * _SPEED_GROWTH
            turning_rate.value += rate
            own.value = rig.moves[own.value * 2 + 1]
        with otherwise():
            other.value = rig.moves[other.value * 2 + 1]
    return Travel(total.value, speed.value, speed.value * turning_rate.value * 2.0)


@stage
def _check_pairs(rig: Rig, least_gaps: Buffer) -> None:
    """Shorten the step to one in which no pair can fall short of its least gap by more than `SLACK`."""
    for k in loop(rig.n_body_pairs):
        bodies = BodyPair(rig.body_pairs[k * 2])
        a, b = Body(bodies.a), Body(bodies.b)
        apart = _aabb_gap(a, b)
        skip_if(apart > minimum((rig.speeds[a.index] + rig.speeds[b.index]) * rig.step + MOST_LEAST_GAP, FAR))
        of_a, of_b = _travel(rig, a, rig.movers[b.index]), _travel(rig, b, rig.movers[a.index])
        speed = of_a.speed + of_b.speed
        is_still = (speed == 0.0) & (rig.is_survey == 0)  # and so as clear as where the line starts
        skip_if(is_still | (apart > speed * rig.step + MOST_LEAST_GAP) | _are_welded(a, b))
        own_gaps = least_gaps.after(rig.body_pairs[k * 2 + 1] - bodies.first_pair)
        for pair in GeomPair.between(bodies.first_pair, bodies.end_pair):
            is_far = _aabb_gap(Geom(pair.first), Geom(pair.second)) > speed * rig.step + MOST_LEAST_GAP
            skip_if(is_far | (pair.is_excluded != 0) | (own_gaps[pair.index] <= -FAR))
            _check_pair(rig, pair, own_gaps.after(pair.index), of_a, of_b)
            break_if(rig.step < 0.0)
        break_if(rig.step < 0.0)


def _aabb_gap(a: Body | Geom, b: Body | Geom) -> Value:
    return maximum(*(a.aabb_min - b.aabb_max), *(b.aabb_min - a.aabb_max))


def _are_welded(a: Body, b: Body) -> Value:
    """As in the step, a weld or a screw takes the place of their contacts."""
    found = Var(False)
    for weld in Loop.between(world.n_loops, world.n_loops + env.n_welds):
        first, second = Link(weld.link_a).body, Link(weld.link_b).body
        found.value |= ((first == a.index) & (second == b.index)) | ((first == b.index) & (second == a.index))
    return found.value


@stage
def _check_pair(rig: Rig, pair: GeomPair, least_gap: Buffer, of_a: Travel, of_b: Travel) -> None:
    def limit() -> Value:
        """Larger gaps do not shorten the step."""
        return maximum(least_gap[0] + maximum((of_a.speed + of_b.speed) * rig.step - SLACK, 0.0), 0.0)

    near = NearPair(0)
    near.pair, (near.pos, near.rotation) = pair.index, relative_pose(pair)
    meeting = Meeting(near)
    a, b, reach = meeting.a, meeting.b.geom, limit() + meeting.rounding
    is_bounded = (b.type != GeomType.PLANE) & (b.type != GeomType.TERRAIN)
    with when(~(is_bounded & faces_separate(a.geom.core, b.core, a.pos, a.rotation, reach))):
        extent = a.rotation.map(abs) @ a.geom.core + Vec3(reach, reach, reach)
        for _ in each_piece(b, a.pos - extent, a.pos + extent):
            found = Measurement()
            with when(b.type == GeomType.PLANE):
                found.normal, found.gap = Z, a.support(double(-Z)).z - a.geom.rounding
            with otherwise():
                measure(near, Vec3.zero(), limit())
            skip_if(~(found.gap < limit()))
            with when(rig.is_survey != 0):
                least_gap[0] = minimum(found.gap, least_gap[0])
            with otherwise():
                room = found.gap - least_gap[0]
                safe = _safe_step(pair, meeting.to_world(found.normal), room + SLACK, of_a, of_b)
                rig.set_step(select(room < 0.0, -1.0, minimum(safe, rig.step)))
            break_if(rig.step < 0.0)
        with when((rig.is_survey != 0) & (b.is_solid != 0)):  # a line cannot get inside without meeting a triangle
            depth = burial(b, a.pos)[1]
            least_gap[0] = minimum(select(depth > 0.0, -depth - a.geom.rounding, FAR), least_gap[0])


def _safe_step(pair: GeomPair, normal: Vec3, room: Value, of_a: Travel, of_b: Travel) -> Value:
    """In which the geoms close by less than `room` along the normal, which points from b to a. Going by the speed alone
    would crawl wherever surfaces slide past each other, as those on either side of a joint do."""
    geom_a = select(pair.side > 0.0, pair.first, pair.second)
    sides = (Geom(geom_a), of_a.twist, -normal), (Geom(pair.first + pair.second - geom_a), of_b.twist, normal)
    closing = maximum(_greatest_speed(*sides[0]) + _greatest_speed(*sides[1]), 0.0)
    root = sqrt(closing * closing + (of_a.acceleration + of_b.acceleration) * room * 2.0)
    return room / maximum(minimum((closing + root) * 0.5, of_a.speed + of_b.speed), TINY)


def _greatest_speed(geom: Geom, twist: Motion, direction: Vec3) -> Value:
    """Of the points of its box, along a direction."""
    across = geom.rotation.T @ direction.cross(twist.angular)
    return twist.at_point(double(geom.origin) + geom.pos).dot(direction) + across.abs().dot(geom.core)
