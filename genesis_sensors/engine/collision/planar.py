"""Points that lie in one plane."""

import math

from ...jit import Value, Var, double, maximum, sqrt
from ..algebra import Vec3

SAME_PATCH = 0.9999  # cosine between the normals of points that lie in one plane
FIT_BLUR = 0.02  # resolutions: enough for points in a line, and too little to flatten the fit of a tilted face

_START = 0.3  # rad: directions are set off from the axes, so that the corners of a box do not tie


class Directions:
    """Evenly spaced round a normal."""

    def __init__(self, normal: Vec3, count: int) -> None:
        (_, u, v), self._normal, self._turn = double(normal).frame().axes, normal, 2 * math.pi / count
        self._direction = Var(u * math.cos(_START) + v * math.sin(_START))

    def next(self) -> Vec3:
        direction = self._direction.value
        self._direction.value = direction * math.cos(self._turn) + self._normal.cross(direction) * math.sin(self._turn)
        return direction


class Moments:
    """Of points with gaps. `blur` is a radius that each is given, so that a line or one point has an area too."""

    def __init__(self, normal: Vec3, blur: Value) -> None:
        (_, self._u, self._v), self._blur = double(normal).frame().axes, blur
        self._count, self._sum, self._times_u, self._times_v = Var(0), *(Var(double(Vec3.zero())) for _ in range(3))

    @property
    def count(self) -> Value:
        return self._count.value

    def add(self, pos: Vec3, gap: Value) -> None:
        point = self._coordinates(pos, gap)
        self._count.value += 1
        self._sum.value += point
        self._times_u.value += point * point.x
        self._times_v.value += point * point.y

    def area(self) -> Value:
        """Exact for the corners of a rectangle."""
        (uu, uv, _), (_, vv, _) = self._covariance()
        return sqrt(maximum(uu * vv - uv * uv, 0.0)) * 4.0

    def misfit(self, pos: Vec3, gap: Value) -> Value:
        """Of a gap, from the plane that fits all gaps best."""
        (uu, uv, u_gap), (_, vv, v_gap) = self._covariance()
        u, v, rise = self._coordinates(pos, gap) - self._sum.value / self.count
        return rise - (u * (u_gap * vv - v_gap * uv) + v * (v_gap * uu - u_gap * uv)) / (uu * vv - uv * uv)

    def _coordinates(self, pos: Vec3, gap: Value) -> Vec3:
        return Vec3(pos.dot(self._u), pos.dot(self._v), gap)

    def _covariance(self) -> tuple[Vec3, Vec3]:
        """Its rows for the two axes of the plane."""
        mean, floor = self._sum.value / self.count, self._blur * self._blur
        along_u, along_v = (
            self._times_u.value / self.count - mean * mean.x,
            self._times_v.value / self.count - mean * mean.y,
        )
        return along_u + Vec3(floor, 0.0, 0.0), along_v + Vec3(0.0, floor, 0.0)
