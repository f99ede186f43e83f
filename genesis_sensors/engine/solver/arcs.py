"""Joints carry a point along an arc, where its velocity says a straight line. A contact that went by velocities alone
would let what it holds creep outwards, by h^2 w^2 r / 2 in every substep."""

from ...jit import Value, maximum
from ..algebra import Vec3, ratio
from ..collision.tables import Geom
from ..tables import Link, world


def relative_arc(first: Geom, second: Geom, offset: Vec3) -> Vec3:
    """How far the first's side of a contact leaves the second's in a substep, beyond what their velocities say.
    `offset` is the contact's place, from the first's centre."""
    spins = [Link(geom.link).mid_vel.angular for geom in (first, second)]
    unison = maximum(1.0 - 2.0 * ratio((spins[0] - spins[1]).norm2(), spins[0].norm2() + spins[1].norm2()), 0.0)
    from_second = offset + (first.origin - second.origin) + (first.pos - second.pos)
    arc = _arc(first, offset, unison) - _arc(second, from_second, unison)
    return arc + (spins[0] + spins[1]).cross(arc) * (unison * world.h / 6.0)  # a circle's third order


def _arc(geom: Geom, lever: Vec3, unison: Value) -> Vec3:
    """A contact goes round with a geom only if both bodies turn in unison. Under a wheel it stays where it is."""
    link = Link(geom.link)
    spin = link.mid_vel.angular
    turning = link.bias_acc.angular.cross(lever) + spin.cross(spin.cross(lever)) * unison
    return geom.arc_offset + turning * (0.5 * world.h * world.h)
