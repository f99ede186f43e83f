"""Where links and geoms are after a step."""

from __future__ import annotations

from collections.abc import Iterator

from ...jit import Struct, Value, Var, double, select, skip_if, when
from ..algebra import NO_TURN, Mat3, Quat, Vec3
from ..collision.tables import Geom
from ..tables import Link


class Frame(Struct):
    """An origin and three axes. `a @ b` is b, given in a, in a's parent."""

    size = 12

    def __init__(self, pos: Vec3, rotation: Mat3) -> None:
        self.parts = (*pos, *rotation)

    @property
    def pos(self) -> Vec3:
        return Vec3.of(self.parts[:3])

    @property
    def rotation(self) -> Mat3:
        return Mat3.of(self.parts[3:])

    @staticmethod
    def of_pose(pos: Vec3, quat: Quat) -> Frame:
        """One step of Newton's takes the quaternion from unit length in float32 to that in doubles."""
        turn = double(quat)
        return Frame(double(pos), (turn * (1.5 - 0.5 * turn.dot(turn))).matrix())

    def place(self, local: Vec3) -> Vec3:
        return self.pos + self.rotation @ local

    def inverse(self) -> Frame:
        return Frame(self.rotation.T @ -self.pos, self.rotation.T)

    def __matmul__(self, other: Frame) -> Frame:
        return Frame(self.place(other.pos), self.rotation @ other.rotation)


def link_pose(link: Link) -> tuple[Vec3, Quat]:
    """In the world, which may itself be the link."""
    pos, quat = Var(double(Vec3.zero())), Var(double(NO_TURN))
    with when(link.index != Link.ground().index):
        pos.value, quat.value = double(link.origin) + link.pos, link.quat
    return pos.value, quat.value


def placed_geoms(geoms: Iterator[Geom], seen_from: Frame) -> Iterator[tuple[Geom, Frame]]:
    """Those that the environment has, each with `seen_from`, a frame in the world, in the geom's own."""
    link, in_link = Var(-1), Var(double(Frame.zero()))
    for geom in geoms:
        with when(geom.variant >= 0):
            skip_if(geom.is_absent)
        with when(geom.link != link.value):
            link.value, in_link.value = geom.link, Frame.of_pose(*link_pose(Link(geom.link))).inverse() @ seen_from
        in_geom = Var(Frame(in_link.value.pos - geom.local_pos, in_link.value.rotation))
        with when(geom.is_turned != 0):
            back = double(geom.local_rotation).T
            in_geom.value = Frame(back @ in_geom.value.pos, back @ in_geom.value.rotation)
        yield geom, in_geom.value


def half_size(geom: Geom) -> Vec3:
    """Of its box."""
    return double(geom.core).map(lambda part: part + geom.rounding)


def reciprocal(x: Value) -> Value:
    """Finite, so that a ray along an axis needs no case of its own."""
    return 1.0 / select(abs(x) < 1e-20, 1e-20, x)
