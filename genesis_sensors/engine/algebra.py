"""Vectors, rotations and elementary functions inside a kernel. They work alike on wide and narrow values."""

from __future__ import annotations

import math
from typing import overload

from ..jit import Struct, Value, floor, maximum, select, sqrt
from ..jit.taichi_ir import trace

TINY = 1e-30


class Vec3(Struct):
    size = 3

    def __init__(self, x: Value | float, y: Value | float, z: Value | float) -> None:
        self.parts = self.of((x, y, z)).parts

    @property
    def x(self) -> Value:
        return self.parts[0]

    @property
    def y(self) -> Value:
        return self.parts[1]

    @property
    def z(self) -> Value:
        return self.parts[2]

    def cross(self, other: Vec3) -> Vec3:
        (ax, ay, az), (bx, by, bz) = self, other
        return Vec3(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)

    def times(self, other: Vec3) -> Vec3:
        return self.map(lambda a, b: a * b, other)

    def abs(self) -> Vec3:
        return self.map(abs)

    def norm2(self) -> Value:
        return self.dot(self)

    def norm(self) -> Value:
        return sqrt(self.norm2())

    def unit(self) -> Vec3:
        """Zero stays zero."""
        return self / sqrt(maximum(self.norm2(), TINY))

    def without(self, direction: Vec3) -> Vec3:
        """The part at right angles to a unit direction."""
        return self - direction * self.dot(direction)

    def frame(self) -> Mat3:
        """A right-handed frame whose first axis is this unit vector."""
        x, y, z = self
        side = sign(z)
        a = -1.0 / (side + z)
        b = x * y * a
        return Mat3(self, Vec3(1.0 + side * x * x * a, side * b, -side * x), Vec3(b, side + y * y * a, -y))


X, Y, Z = Vec3(1.0, 0.0, 0.0), Vec3(0.0, 1.0, 0.0), Vec3(0.0, 0.0, 1.0)


class Mat3(Struct):
    """Three columns. For a rotation, they are a frame's axes."""

    size = 9

    def __init__(self, x: Vec3, y: Vec3, z: Vec3) -> None:
        self.parts = (*x, *y, *z)

    @property
    def axes(self) -> tuple[Vec3, Vec3, Vec3]:
        return Vec3(*self.parts[:3]), Vec3(*self.parts[3:6]), Vec3(*self.parts[6:])

    @property
    def T(self) -> Mat3:
        return Mat3.of(self.parts[0::3] + self.parts[1::3] + self.parts[2::3])

    @overload
    def __matmul__(self, other: Vec3) -> Vec3: ...
    @overload
    def __matmul__(self, other: Mat3) -> Mat3: ...
    def __matmul__(self, other: Vec3 | Mat3) -> Vec3 | Mat3:
        if isinstance(other, Mat3):
            return Mat3(*(self @ axis for axis in other.axes))
        x, y, z = self.axes
        return x * other.x + y * other.y + z * other.z

    def determinant(self) -> Value:
        x, y, z = self.axes
        return x.dot(y.cross(z))

    def inverse(self) -> Mat3:
        x, y, z = self.axes
        return Mat3(y.cross(z), z.cross(x), x.cross(y)).T / self.determinant()


class Quat(Struct):
    """(w, x, y, z). `a @ b` turns by b, then by a."""

    size = 4

    def __init__(self, w: Value | float, vector: Vec3) -> None:
        self.parts = self.of((w, *vector)).parts

    @property
    def w(self) -> Value:
        return self.parts[0]

    @property
    def vector(self) -> Vec3:
        return Vec3(*self.parts[1:])

    @staticmethod
    def about(axis: Vec3, angle: Value) -> Quat:
        sine, cosine = sin_cos(angle * 0.5)
        return Quat(cosine, axis * sine)

    @staticmethod
    def of_rotation_vector(vector: Vec3) -> Quat:
        return Quat.about(vector.unit(), vector.norm())

    def rotation_vector(self) -> Vec3:
        """The shorter way round."""
        return self.vector.unit() * (acute_angle(self.vector.norm(), abs(self.w)) * 2.0 * sign(self.w))

    def __matmul__(self, other: Quat) -> Quat:
        a, b = self.vector, other.vector
        return Quat(self.w * other.w - a.dot(b), b * self.w + a * other.w + a.cross(b))

    def inverse(self) -> Quat:
        return Quat(self.w, -self.vector)

    def unit(self) -> Quat:
        return self / sqrt(self.dot(self))

    def rotate(self, v: Vec3) -> Vec3:
        twice = self.vector.cross(v) * 2.0
        return v + twice * self.w + self.vector.cross(twice)

    def matrix(self) -> Mat3:
        w, x, y, z = self
        x2, y2, z2 = x + x, y + y, z + z
        xx, yy, zz, xy, xz, yz, wx, wy, wz = x * x2, y * y2, z * z2, x * y2, x * z2, y * z2, w * x2, w * y2, w * z2
        return Mat3(
            Vec3(1.0 - (yy + zz), xy + wz, xz - wy),
            Vec3(xy - wz, 1.0 - (xx + zz), yz + wx),
            Vec3(xz + wy, yz - wx, 1.0 - (xx + yy)),
        )


NO_TURN = Quat(1.0, Vec3.zero())


def sign(x: Value) -> Value:
    """1 at zero."""
    return select(x < 0.0, -1.0, 1.0)


def ratio(numerator: Value | float, denominator: Value) -> Value:
    """Zero where the denominator, which is not negative, vanishes."""
    return select(denominator > TINY, numerator / denominator, 0.0)


def polynomial(x: Value, coefficients: list[float]) -> Value:
    """Lowest power first."""
    total = x * 0.0
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def sin_cos(angle: Value) -> tuple[Value, Value]:
    """By series, since Taichi's own are scalar calls."""
    turns = floor(angle * (1 / math.pi) + 0.5)
    x = angle - turns * 3.140625 - turns * (math.pi - 3.140625)  # the first product is exact
    flip = 1.0 - 2.0 * (turns - 2.0 * floor(turns * 0.5))
    n_terms, x2 = (7 if trace().layout.precision == 32 else 12), x * x
    sine = polynomial(x2, [(-1) ** k / math.factorial(2 * k + 1) for k in range(n_terms)])
    cosine = polynomial(x2, [(-1) ** k / math.factorial(2 * k) for k in range(n_terms)])
    return sine * x * flip, cosine * flip


def acute_angle(opposite: Value, adjacent: Value) -> Value:
    """atan2, where `adjacent` is not negative. It is halved three times, so that a short series serves."""
    tangent = opposite / maximum(adjacent + sqrt(opposite * opposite + adjacent * adjacent), TINY)
    for _ in range(2):
        tangent = tangent / (1.0 + sqrt(1.0 + tangent * tangent))
    n_terms = 6 if trace().layout.precision == 32 else 12
    return tangent * 8.0 * polynomial(tangent * tangent, [(-1) ** k / (2 * k + 1) for k in range(n_terms)])


def epsilon() -> float:
    """The spacing of the scene's numbers at 1."""
    return 2.0**-23 if trace().layout.precision == 32 else 2.0**-52
