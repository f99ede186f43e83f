"""Rays in packets: neighbouring rays of one sensor, one in each lane."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from ...jit import Buffer, Struct, Value, lanes, loop, maximum, minimum, select, sqrt, to_real
from ...jit.flow import each_set
from ...jit.lanes import lane_numbers, n_wide, value, width
from ..algebra import Vec3
from ..collision.tables import FAR
from .frames import reciprocal

ON_SURFACE = 1e-7  # m. A ray that starts so near a surface meets it if it goes in, and not if it leaves
_ROUNDING = 2e-6  # of a length, in a cull that is done in the scene's precision


class Interval(Struct):
    """Of distance along a ray. It is empty if it ends before it begins."""

    size = 2

    @property
    def entry(self) -> Value:
        return self.parts[0]

    @property
    def exit(self) -> Value:
        return self.parts[1]

    @property
    def exists(self) -> Value:
        return self.entry <= self.exit

    def __and__(self, other: Interval) -> Interval:
        return Interval.of((maximum(self.entry, other.entry), minimum(self.exit, other.exit)))

    def __or__(self, other: Interval) -> Interval:
        """For the parts of one convex shape."""
        a, b = (select(part.exists, part, _EMPTY) for part in (self, other))
        return Interval.of((minimum(a.entry, b.entry), maximum(a.exit, b.exit)))


_EMPTY = Interval.of((FAR, -FAR))


@dataclass
class Packet:
    """In a geom's frame. Directions are of unit length, and hits nearer than `near` are passed over. Those beyond
    `limit` may be."""

    start: Vec3
    direction: Vec3
    near: Value
    limit: Value

    @cached_property
    def reciprocals(self) -> Vec3:
        """Ask for it first outside any loop or branch that it must outlive."""
        return self.direction.map(reciprocal)

    def accepted(self, distance: Value, goes_in: Value | bool) -> Value:
        """Or FAR, if it is too near."""
        slack = (
            select(goes_in, -ON_SURFACE, ON_SURFACE) if isinstance(goes_in, Value) else ON_SURFACE * (1 - 2 * goes_in)
        )
        return select(distance >= self.near + slack, maximum(distance, self.near), FAR)

    def first_end(self, inside: Interval) -> Value:
        return select(inside.exists, minimum(self.accepted(inside.entry, True), self.accepted(inside.exit, False)), FAR)

    def in_slab(self, axis: int, lower: Value, upper: Value) -> Interval:
        a, b = ((bound - self.start.parts[axis]) * self.reciprocals.parts[axis] for bound in (lower, upper))
        return Interval.of((minimum(a, b), maximum(a, b)))

    def in_box(self, lower: Vec3, upper: Vec3) -> Interval:
        x, y, z = (self.in_slab(axis, *bounds) for axis, bounds in enumerate(zip(lower, upper)))
        return x & y & z

    def in_ellipsoid(self, center: Vec3, per_radius: Vec3) -> Interval:
        """A `per_radius` of zero makes it endless along that axis."""
        start, direction = (self.start - center).times(per_radius), self.direction.times(per_radius)
        per_speed2 = 1.0 / maximum(direction.norm2(), 1e-30)
        middle = -start.dot(direction) * per_speed2
        room = 1.0 - (start + direction * middle).norm2()
        half = select(room >= 0.0, sqrt(maximum(room, 0.0) * per_speed2), -1.0)
        return Interval.of((middle - half, middle + half))


class Ray(Struct):
    """A start, then a direction."""

    size = 6


class Bundle(Struct):
    """What bounds some rays, as six conditions a + b t: the least start on each axis and the greatest negated,
    then the reciprocals of the same for directions."""

    size = 12


class Sharing(Enum):
    """What all of a pattern's rays have in common. That is a narrow value, and so is worked on once for each geom."""

    NOTHING = auto()
    START = auto()
    DIRECTION = auto()


def rounding_slack(center: Vec3, extent: Vec3) -> Value:
    """More than rounding can take from a box, in a cull."""
    return to_real(sum(center.abs() + extent, start=value(1.0)) * _ROUNDING)


@dataclass
class Pattern:
    """A sensor's rays, in its own frame: a wide `Ray` for each packet; a `Bundle` for each packet, a group of them in
    each wide row; and a `Bundle` for each group, likewise."""

    table: Buffer
    n_packets: Value
    sharing: Sharing

    def __post_init__(self) -> None:
        self._first = self.table.row(0, Ray).map(lambda part: part.at(0)).parts

    def rays(self, packet: Value) -> tuple[Vec3, Vec3]:
        parts = self.table.row(packet, Ray).parts
        start, direction = (
            self._first if self.sharing is kind else parts for kind in (Sharing.START, Sharing.DIRECTION)
        )
        return Vec3.of(start[:3]), Vec3.of(direction[3:])

    def packets_near(self, center: Vec3, extent: Vec3, reach: Value) -> Iterator[Value]:
        """A loop over the packets that may meet an axis-aligned box within `reach`."""
        center, extent = to_real(center), to_real(extent)
        slack = rounding_slack(center, extent)
        limits = [part + slack for part in (*(extent + center), *(extent - center))]
        n_groups = n_wide(self.n_packets)
        of_packets = self.table.after(self.n_packets * Ray.size)
        of_groups = of_packets.after(n_groups * Bundle.size)

        def near(bundles: Buffer, row: Value, count: Value) -> Iterator[Value]:
            """Each lane tests one bundle."""
            parts, first, last = to_real(bundles.row(row, Bundle)).parts, lanes(0.0), lanes(to_real(reach))
            for limit, start, per_speed in zip(limits, parts[:6], parts[6:]):
                crossing, is_leaving = (limit - start) * per_speed, per_speed > 0.0
                first = maximum(first, select(is_leaving, 0.0, crossing))
                last = minimum(last, select(is_leaving, crossing, FAR))
            for lane in each_set((first * (1.0 - _ROUNDING) <= last) & (lane_numbers() < count - row * width())):
                yield row * width() + lane

        for row in loop(n_wide(n_groups)):
            for group in near(of_groups, row, n_groups):
                yield from near(of_packets, group, self.n_packets)
