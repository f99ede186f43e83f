"""Finds the holes of a mesh that its convex pieces fill in."""

import numpy as np

from ...model.pose import Array
from ...model.shapes import Shape

_N_RAYS, _N_PROBES = 128, 8  # rays for each way of choosing triangles, and points tested along each ray
_FACING = 0.8  # cosine above which two walls face each other
_NARROWEST = 0.01  # of the mesh's size; anything less is a crack


def widest_closed_hole(mesh: Shape, hulls: list[Shape], outwards: float | None) -> float:
    """The width of the widest gap between facing walls that the hulls fill by more than half, or 0. `outwards` is the
    sign of the normals that point into the open, or None if both sides are open."""
    corners = np.asarray(mesh.vertices)[np.asarray(mesh.faces)]
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    sizes, random = np.linalg.norm(areas, axis=1), np.random.default_rng(0)
    corners, normals, sizes = corners[sizes > 0], areas[sizes > 0] / sizes[sizes > 0, None], sizes[sizes > 0]
    if not len(sizes):
        return 0.0
    # A small hole has little area, but many triangles.
    chosen = np.r_[random.choice(len(sizes), _N_RAYS, p=sizes / sizes.sum()), random.choice(len(sizes), _N_RAYS)]
    starts, directions = corners[chosen].mean(axis=1), normals[chosen]
    directions *= outwards or random.choice((-1.0, 1.0), (len(chosen), 1))
    rays = _Rays(corners, normals, outwards)
    widths = np.array([rays.distance_to_facing_wall(*ray) for ray in zip(starts, directions)])
    widths[widths < _NARROWEST * 2 * mesh.half_size.max()] = 0.0
    shares = (np.arange(_N_PROBES) + 0.5) / _N_PROBES
    probes = starts[:, None] + (directions * widths[:, None])[:, None] * shares[:, None]
    is_filled = np.any([_contains(hull, probes) for hull in hulls], axis=0)
    return float(widths[is_filled.mean(axis=1) > 0.5].max(initial=0))


class _Rays:
    def __init__(self, corners: Array, normals: Array, outwards: float | None) -> None:
        self._outwards = outwards
        self._normals, self._levels = normals, np.einsum("ti,ti->t", normals, corners[:, 0])
        self._corners, self._centers = corners, corners.mean(axis=1)
        self._radii = np.linalg.norm(corners - self._centers[:, None], axis=2).max(axis=1)

    def distance_to_facing_wall(self, start: Array, direction: Array) -> float:
        """0 if the ray meets nothing, or first meets a slanted wall or the back of one."""
        arms = self._centers - start
        near = np.flatnonzero(np.einsum("ti,ti->t", arms, arms) - (arms @ direction) ** 2 <= self._radii**2)
        cosines, spokes = self._normals[near] @ direction, self._corners[near] - start
        turns = np.cross(spokes, np.roll(spokes, 1, axis=1)) @ direction
        distances = (self._levels[near] - self._normals[near] @ start) / np.where(cosines == 0, np.inf, cosines)
        is_hit = ((turns >= 0).all(axis=1) | (turns <= 0).all(axis=1)) & (distances > 1e-6 * self._radii[near])
        if not is_hit.any():
            return 0.0
        first = np.where(is_hit, distances, np.inf).argmin()
        facing = abs(cosines[first]) if self._outwards is None else -cosines[first] * self._outwards
        return float(distances[first]) if facing > _FACING else 0.0


def _contains(hull: Shape, points: Array) -> Array:
    p, q, r = np.asarray(hull.vertices)[np.asarray(hull.faces).T]
    normals = np.cross(q - p, r - p)
    return (points @ normals.T <= np.einsum("ti,ti->t", normals, p)).all(axis=-1)
