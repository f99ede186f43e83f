"""Rays in packets: neighbouring rays of one sensor, one in each lane."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ...jit import Buffer, Struct, Value, double, lanes, loop, maximum, minimum, select, sqrt
from ...jit.flow import each_set
from ...jit.lanes import lane_numbers, width
from ..algebra import Vec3
from ..collision.tables import FAR
from .frames import reciprocal

ON_SURFACE = 1e-7  # m. A ray that starts so near a surface meets it if it goes in, and not if it leaves
_CULLING_SLACK = 1e-5  # m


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
    """In a geom's frame. Directions are of unit length, and hits nearer than `near` are passed over."""

    start: Vec3
    direction: Vec3
    near: Value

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
    """What bounds a packet's rays, as six conditions a + b t: the least start on each axis and the greatest negated,
    then the reciprocals of the same for directions."""

    size = 12


@dataclass
class Pattern:
    """A sensor's rays, in its own frame: a wide `Ray` for each packet, then a wide `Bundle` for each group of them."""

    table: Buffer
    n_packets: Value

    def rays(self, packet: Value) -> tuple[Vec3, Vec3]:
        parts = self.table.row(packet, Ray).parts
        return Vec3.of(parts[:3]), Vec3.of(parts[3:])

    def packets_near(self, center: Vec3, extent: Vec3, reach: Value) -> Iterator[Value]:
        """A loop over the packets that may meet an axis-aligned box within `reach`. Each lane tests one packet."""
        bundles = self.table.after(self.n_packets * Ray.size)
        limits = [part + _CULLING_SLACK for part in (*(extent + center), *(extent - center))]
        for group in loop((self.n_packets + (width() - 1)) // width()):
            parts = bundles.row(group, Bundle).parts
            first, last = lanes(double(0.0)), lanes(reach)
            for limit, start, per_speed in zip(limits, parts[:6], parts[6:]):
                crossing, is_leaving = (limit - start) * per_speed, per_speed > 0.0
                first = select(is_leaving, first, maximum(first, crossing))
                last = select(is_leaving, minimum(last, crossing), last)
            for lane in each_set((first <= last) & (lane_numbers() < self.n_packets - group * width())):
                yield group * width() + lane
