"""The kernels of ray sensors: one casts, and one works out the points when they are read."""

from __future__ import annotations

from enum import IntEnum
from functools import partial

from ..engine.algebra import NO_TURN, Quat, Vec3, Z
from ..engine.collision.tables import FAR, Geom
from ..engine.surfaces.frames import Frame, link_pose, placed_geoms
from ..engine.surfaces.packets import Pattern, Ray, Sharing
from ..engine.surfaces.rays import cast_rays
from ..engine.tables import Link
from ..jit import (
    INT,
    INTS,
    REALS,
    Buffer,
    Int,
    Real,
    Struct,
    Table,
    Value,
    constant,
    double,
    kernel,
    loop,
    minimum,
    select,
    stage,
    to_int,
    when,
)
from ..jit.lanes import gathered, n_wide
from ..jit.launch import task
from .array_kernel import ChannelPacket, Work, Workspace, array_kernel


class Alignment(IntEnum):
    base = 0
    yaw = 1
    world = 2


class RayTable(Table):
    sensor = constant(Int)
    alignment = constant(Int)
    min_range = constant(Real)
    max_range = constant(Real)


class Viewpoint(Struct):
    """The sensor's position and orientation in the world, and its `quat_offset`. It is kept with each sample's
    distances, from which the points are worked out when they are read."""

    size = 11


def _measure(sharing: Sharing, space: Workspace) -> None:
    record, n_rays = space.record, space.sizes.n_values
    pos, quat = link_pose(Link(space.info.link))
    turn = select(record.alignment == Alignment.yaw, _heading(quat), quat)
    pos, quat = space.on_carrier(pos, select(record.alignment == Alignment.world, NO_TURN, turn))
    pattern = Pattern(space.constants.packets(1), n_wide(n_rays), sharing)
    distances, near, reach = space.work.packets(Work.OWN), double(record.min_range), double(record.max_range)
    beyond = reach * (1 + 1e-9)
    for k in loop(pattern.n_packets):
        distances[k] = beyond
    for geom, frame in placed_geoms(space.geoms(Geom), Frame(pos, quat.matrix())):
        cast_rays(pattern, frame, geom, near, reach, distances)
    for k in loop(pattern.n_packets):
        found = gathered([space.work.numbers(Work.OWN)[to_int(place)] for place in space.constants.wide[k].split()])
        space.work.packets(Work.TRUTH)[k] = space.work.packets(Work.SIGNAL)[k] = select(found < beyond, found, FAR)
    for row in (Work.TRUTH, Work.SIGNAL):
        space.work.numbers(row).after(n_rays)[0] = Viewpoint.of((*pos, *quat, *space.info.quat_offset))


def _heading(quat: Quat) -> Quat:
    """The turn about z that takes x to under the link's x; or, if that is vertical, y to under its y."""
    forwards, left, _ = quat.unit().matrix().axes
    cosine, sine, _ = select(forwards.without(Z).norm2() > 1e-12, forwards.without(Z), left.cross(Z)).unit()
    return select(cosine > 0.0, Quat(1.0 + cosine, Z * sine), Quat(sine, Z * (1.0 - cosine)))


class _RayPacket(ChannelPacket):
    def unless_stuck(self, reading: Value) -> Value:
        return select(self.truth < FAR, reading, self.truth)


RAY_KERNELS = {
    sharing: array_kernel(f"cast_rays_sharing_{sharing.name.lower()}", RayTable, partial(_measure, sharing), _RayPacket)
    for sharing in Sharing
}


class Points(IntEnum):
    NONE = 0
    LOCAL = 1
    WORLD = 2


@kernel(REALS, REALS, REALS, INTS, *[INT] * 8)
def read_rays(out: Buffer, memory: Buffer, rays: Buffer, envs: Buffer, *sizes: Value) -> None:
    """Each row of `out` gets one sample's points, if any, and distances. `rays` ends in the distance of a miss."""
    points, n_rays, n_rows, n_ages, rows_a_task, env_stride, first, length = sizes
    for row in loop(task() * rows_a_task, minimum((task() + 1) * rows_a_task, n_rows)):
        sample = memory.after(envs[row // n_ages] * env_stride + first + row % n_ages * length)
        _read_sample(out.after(row * n_rays * select(points == Points.NONE, 1, 4)), sample, rays, n_rays, points)


@stage
def _read_sample(out: Buffer, sample: Buffer, rays: Buffer, n_rays: Value, points: Value) -> None:
    distances, miss = out.after(select(points == Points.NONE, 0, n_rays * 3)), rays[n_rays * Ray.size]
    for k in loop(n_rays):
        distances[k] = select(sample[k] < FAR, sample[k], miss)
    with when(points != Points.NONE):
        view, is_world = sample.after(n_rays).row(0, Viewpoint).parts, points == Points.WORLD
        quat = select(is_world, Quat.of(view[3:7]), Quat.of(view[7:]))
        origin, rotation = select(is_world, Vec3.of(view[:3]), Vec3.zero()), quat.matrix()
        start_share = select(is_world & (quat.dot(quat) > 0.0), 1.0, 0.0)  # before the first sample, all is zero
        for k in loop(n_rays):
            ray, distance = rays.row(k, Ray).parts, sample[k]
            point = origin + rotation @ (Vec3.of(ray[:3]) * start_share + Vec3.of(ray[3:]) * distance)
            out[k] = select(distance < FAR, point, Vec3.zero())
