"""Spatial algebra. Everything is in world axes and about the origin of a link's tree, which moves with its root, so
that float32 holds far from the world's origin."""

from __future__ import annotations

from ..jit import Struct, Value
from .algebra import Mat3, Vec3


class _Spatial(Struct):
    size = 6

    def __init__(self, angular: Vec3, linear: Vec3) -> None:
        self.parts = (*angular, *linear)

    @property
    def angular(self) -> Vec3:
        return Vec3(*self.parts[:3])

    @property
    def linear(self) -> Vec3:
        return Vec3(*self.parts[3:])


class Wrench(_Spatial):
    """A torque about the origin, and a force."""

    @staticmethod
    def of_force(force: Vec3, point: Vec3) -> Wrench:
        return Wrench(point.cross(force), force)

    def torque_about(self, point: Vec3) -> Vec3:
        return self.angular - point.cross(self.linear)


class Motion(_Spatial):
    """An angular velocity, and the velocity of the point at the origin; or their rates."""

    @staticmethod
    def turning(axis: Vec3, point: Vec3) -> Motion:
        return Motion(axis, point.cross(axis))

    @staticmethod
    def sliding(axis: Vec3) -> Motion:
        return Motion(Vec3.zero(), axis)

    def at_point(self, point: Vec3) -> Vec3:
        return self.linear + self.angular.cross(point)

    def cross(self, other: Motion) -> Motion:
        spin = self.angular
        return Motion(spin.cross(other.angular), spin.cross(other.linear) + self.linear.cross(other.angular))

    def cross_wrench(self, other: Wrench) -> Wrench:
        spin = self.angular
        return Wrench(spin.cross(other.angular) + self.linear.cross(other.linear), spin.cross(other.linear))


class Symmetric(Struct):
    """A symmetric matrix, as xx, yy, zz, xy, xz, yz."""

    size = 6

    def matrix(self) -> Mat3:
        xx, yy, zz, xy, xz, yz = self
        return Mat3.of((xx, xy, xz, xy, yy, yz, xz, yz, zz))

    def __matmul__(self, v: Vec3) -> Vec3:
        return self.matrix() @ v

    def rotated(self, rotation: Mat3) -> Symmetric:
        rows = rotation.T.axes
        products = [self @ row for row in rows]
        return Symmetric.of([rows[i].dot(products[j]) for i, j in ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))])


class Inertia(Struct):
    """Rotational inertia about the origin, mass times centre of mass, and mass."""

    size = 10

    @staticmethod
    def of_body(mass: Value, com: Vec3, about_com: Symmetric) -> Inertia:
        (x, y, z), (mx, my, mz) = com, com * mass
        xx, yy, zz = x * mx, y * my, z * mz
        shift = Symmetric.of((yy + zz, xx + zz, xx + yy, -x * my, -x * mz, -y * mz))
        return Inertia.of((*(about_com + shift), mx, my, mz, mass))

    @property
    def mass(self) -> Value:
        return self.parts[9]

    @property
    def center(self) -> Vec3:
        return Vec3(*self.parts[6:9]) / self.mass

    def about_center(self) -> tuple[Vec3, Symmetric]:
        """The centre of mass, and the rotational inertia about it."""
        com = self.center
        return com, Symmetric.of((self - Inertia.of_body(self.mass, com, Symmetric.zero())).parts[:6])

    def __matmul__(self, motion: Motion) -> Wrench:
        rotational, moment = Symmetric.of(self.parts[:6]), Vec3(*self.parts[6:9])
        torque = rotational @ motion.angular + moment.cross(motion.linear)
        return Wrench(torque, motion.linear * self.mass - moment.cross(motion.angular))

    def solve(self, wrench: Wrench) -> Motion:
        """The motion that `self @` takes to this wrench."""
        com, about_com = self.about_center()
        angular = inverse_inertia(about_com.matrix()) @ wrench.torque_about(com)
        return Motion(angular, wrench.linear / self.mass + com.cross(angular))


def inverse_inertia(matrix: Mat3) -> Mat3:
    """Scaled first, since the determinant of a small body's is beyond float32."""
    size = matrix.parts[0] + matrix.parts[4] + matrix.parts[8]
    return (matrix / size).inverse() / size
