"""A pair of geoms that are near each other in one lane."""

from collections.abc import Iterator

from ...jit import Value, double, select, skip_if
from ...model.shapes import GeomType
from ..algebra import Mat3, Vec3
from ..tables import Link, world
from .seams import resolution_of, skin_of
from .support import Solid, Triangle
from .tables import Geom, GeomPair, NearPair
from .triangles import each_piece


def relative_pose(pair: GeomPair) -> tuple[Vec3, Mat3]:
    """Of the first geom in the second's frame, in doubles."""
    first, second = Geom(pair.first), Geom(pair.second)
    offset = (double(first.origin) - second.origin) + (double(first.pos) - second.pos)
    to_second = double(second.rotation).T
    return to_second @ offset, to_second @ first.rotation


def _turning(geom: Geom) -> Vec3:
    """The part of its spin that moves its surface about, which that of a wheel does not."""
    spin, kind = Link(geom.link).vel.angular, geom.type
    is_rod = (kind == GeomType.CAPSULE) | (kind == GeomType.CYLINDER)
    return select(kind >= GeomType.BOX, spin, select(is_rod, spin.without(geom.rotation.axes[2]), Vec3.zero()))


class Meeting:
    """Its frame is the second geom's, where normals point from `b`, the second, to `a`, the first."""

    def __init__(self, near: NearPair) -> None:
        self.near, self.pair = near, GeomPair(near.pair)
        self.a, self.b = Solid(Geom(self.pair.first), near.pos, near.rotation), Solid.at_origin(Geom(self.pair.second))

    @property
    def rounding(self) -> Value:
        return self.a.geom.rounding + self.b.geom.rounding

    @property
    def is_first_larger(self) -> Value:
        return (self.b.geom.type < GeomType.TERRAIN) & (self.a.geom.size > self.b.geom.size)

    @property
    def size(self) -> Value:
        """Of the smaller geom."""
        return select(self.is_first_larger, self.b.geom.size, self.a.geom.size)

    @property
    def resolution(self) -> Value:
        return resolution_of(self.size)

    @property
    def skin(self) -> Value:
        return skin_of(self.size)

    @property
    def center(self) -> Vec3:
        """Of the second geom, in world axes from the origin of body a's tree."""
        return (double(self.b.geom.origin) - Link(self.pair.link_a).origin) + self.b.geom.pos

    def to_local(self, direction: Vec3) -> Vec3:
        """From the world, where normals point from body b to body a, and shifts are those of body a."""
        return self.b.geom.rotation.T @ direction * self.pair.side

    def to_world(self, direction: Vec3) -> Vec3:
        return self.b.geom.rotation @ direction * self.pair.side

    def travel_at(self, point: Vec3) -> Vec3:
        """Of the first geom's surface from the second's in the substep, near a point."""
        spins = [self.b.geom.rotation.T @ _turning(geom) for geom in (self.a.geom, self.b.geom)]
        turning = spins[0].cross(point - self.a.pos) - spins[1].cross(point)
        return self.b.geom.rotation.T @ self.near.travel + turning * world.h

    def tumble(self) -> Vec3:
        """The turn in the substep, in world axes, that changes how the first geom lies."""
        geom = self.a.geom
        return select(geom.type == GeomType.ELLIPSOID, Link(geom.link).vel.angular, _turning(geom)) * world.h

    def shifted(self, shift: Vec3) -> Solid:
        return Solid(self.a.geom, self.a.pos + shift, self.a.rotation)

    def pieces(self, shift: Vec3, reach: Value) -> Iterator[Value]:
        """A loop over the pieces of the second geom that may be within reach of the shifted first.

        A solid's triangle that faces away from the first's centre is left out: another stands before it, and an
        overlap with it would push the first further in."""
        center, pad = self.a.pos + shift, self.a.geom.rounding + reach
        extent = self.a.rotation.map(abs) @ self.a.geom.core + Vec3(pad, pad, pad)
        for number in each_piece(self.b.geom, center - extent, center + extent):
            skip_if(self.b.geom.is_solid_surface & ((self.a.pos - Triangle().p).dot(Triangle().normal) < 0.0))
            yield number
