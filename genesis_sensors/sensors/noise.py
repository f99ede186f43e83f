"""Counter-based noise: a hash of seed, environment, sample count and key, so that it needs no order and no state."""

import math

from ..engine.algebra import polynomial, sin_cos
from ..jit import Value, lanes, select, sqrt, to_real
from .tables import Clock


def signed(bits: int) -> int:
    """The 32-bit integer with these low bits."""
    return (bits + 2**31) % 2**32 - 2**31


class Noise:
    """The random numbers of some environments, for one of their samples."""

    def __init__(self, envs: Value, count: Value) -> None:
        clock = Clock()
        place = envs + clock.env_offset
        self._first = _mix(_mix(place ^ clock.seed_low) + count)
        self._second = _mix(_mix(count ^ clock.seed_high) + place)

    def uniform(self, key: Value) -> Value:
        return _between_0_and_1(self._hash(key))

    def normal_pair(self, key: Value) -> tuple[Value, Value]:
        """Two independent draws, by Box and Muller."""
        bits = self._hash(key)
        radius = sqrt(_log(_between_0_and_1(bits)) * -2.0)
        sine, cosine = sin_cos(_between_0_and_1(_mix(bits + self._first)) * (2 * math.pi))
        return radius * cosine, radius * sine

    def _hash(self, key: Value) -> Value:
        return _mix(_mix(self._first + key) ^ self._second)


def _mix(x: Value) -> Value:
    """MurmurHash3's finaliser."""
    x = (x ^ (x >> 16)) * signed(0x85EBCA6B)
    x = (x ^ (x >> 13)) * signed(0xC2B2AE35)
    return x ^ (x >> 16)


def _between_0_and_1(bits: Value) -> Value:
    return (to_real(bits >> 9) + 0.5) * 2.0**-23


def _log(x: Value) -> Value:
    """For x from 2^-31 to 1: doubled up into [1/2, 1], then by the series of atanh."""
    doublings = lanes(0.0)
    for n in (16, 8, 4, 2, 1):
        is_small = x < 2.0**-n
        x, doublings = select(is_small, x * 2.0**n, x), select(is_small, doublings + n, doublings)
    z = (x - 1.0) / (x + 1.0)
    return z * polynomial(z * z, [2 / (2 * k + 1) for k in range(7)]) - doublings * math.log(2)
