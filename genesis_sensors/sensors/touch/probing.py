"""The kernels of probes."""

from __future__ import annotations

from collections.abc import Iterator

from ...engine.algebra import Vec3, Z
from ...engine.collision.contacts import Contact
from ...engine.collision.tables import FAR, Geom, GeomPair
from ...engine.surfaces.frames import Frame, link_pose, placed_geoms
from ...engine.surfaces.nearest import Nearest, find_nearest
from ...engine.tables import Link
from ...jit import Struct, Value, Var, double, loop, maximum, minimum, select, skip_if, to_int, when
from ...model.shapes import TRIANGLE_MESH
from ..array_kernel import Memory, Work, Workspace
from .probe_flaws import STUCK, Probe, add_hysteresis, blur, draw_if_new

NEAREST_POINTS = Memory.OWN + 1  # and the two rows after it
_SAME_SIDE = 0.7  # a cosine


class _Find(Struct):
    """A `Nearest`, in the sensor's frame, and the link that it is on."""

    size = Nearest.size + 1

    @property
    def nearest(self) -> Nearest:
        return Nearest.of(self.parts[:-1])

    @property
    def link(self) -> Link:
        return Link(to_int(self.parts[-1]))


N_WORK_ROWS = 1 + _Find.size


def measure_distances(space: Workspace) -> None:
    frame = Frame.of_pose(*space.pose())
    for probe, find in _search(space, frame, touched=None):
        distance = abs(find.nearest.distance)
        reach = probe.noisy_radius
        felt = select(distance <= reach, minimum(distance * probe.gain, reach), reach)
        _put(space, probe.index, minimum(distance, probe.radius), felt)
        space.work.numbers(STUCK)[probe.index] = probe.stuck_at
        arm = find.nearest.normal * select(distance <= probe.radius, find.nearest.distance, 0.0)
        space.memory.numbers(NEAREST_POINTS)[probe.index] = frame.place(probe.pos - arm)
    add_hysteresis(space, starts_settled=True)


def measure_depths(space: Workspace) -> None:
    for probe, find in _search(space, Frame.of_pose(*space.pose()), _Touched(space)):
        _put(space, probe.index, *_depths(probe, find))
        space.work.numbers(STUCK)[probe.index] = probe.stuck_at
    add_hysteresis(space)


def measure_wrenches(space: Workspace) -> None:
    frame, n_probes = Frame.of_pose(*space.pose()), space.record.n_probes
    for probe, find in _search(space, frame, _Touched(space)):
        own, other = (_velocities(link, frame, probe.pos) for link in (Link(space.info.link), find.link))
        motion = other[0] - own[0], other[1] - own[1]
        truth, signal = (_wrench(space, probe, depth, find.nearest.normal, *motion) for depth in _depths(probe, find))
        stuck_at = probe.stuck_at
        for part, first in enumerate((0, n_probes)):
            _put(space, first + probe.index, truth[part], signal[part])
            space.work.numbers(STUCK)[first + probe.index] = Vec3(stuck_at, stuck_at, stuck_at)
    add_hysteresis(space)
    blur(space)


def _put(space: Workspace, index: Value, truth: Value | Vec3, signal: Value | Vec3) -> None:
    space.work.numbers(Work.TRUTH)[index], space.work.numbers(Work.SIGNAL)[index] = truth, signal


def _search(space: Workspace, frame: Frame, touched: _Touched | None) -> Iterator[tuple[Probe, _Find]]:
    """A loop over the probes, each with the deepest geom that is touched, or else the nearest that it tracks."""
    finds, n_probes = space.work.numbers(STUCK + 1), space.record.n_probes
    draw_if_new(space.record)
    for k in loop(n_probes):
        finds[k] = _Find.of((*Nearest(FAR, Z), space.info.link))
    for geom, in_geom in placed_geoms(touched.geoms() if touched else space.geoms(Geom), frame):
        for k in loop(n_probes):
            probe, best = Probe(space, k), finds.row(k, _Find).nearest.distance
            skip_if(probe.is_filler)
            found = find_nearest(geom, in_geom.place(probe.pos), minimum(probe.most_radius, abs(best)))
            found = Nearest(found.distance, in_geom.rotation.T @ found.normal)
            if touched:
                found = touched.on_its_side(found, geom, frame.place(probe.pos), frame)
            with when(found.distance < best if touched else abs(found.distance) < abs(best)):
                finds[k] = _Find.of((*found, geom.link))
    for k in loop(n_probes):
        yield Probe(space, k), finds.row(k, _Find)


class _Touched:
    """A walk over the geoms that have touched the sensor's link in the step."""

    def __init__(self, space: Workspace) -> None:
        self._info, self._own_geom, self._normal = space.info, Var(0), Var(Vec3.zero())

    def geoms(self) -> Iterator[Geom]:
        link, last = self._info.link, Var(-1)
        for contact in Contact.of_step():
            pair = GeomPair(contact.pair)
            skip_if(((pair.link_a != link) & (pair.link_b != link)) | ~contact.is_real)
            is_first, normal = Geom(pair.first).link == link, contact.normal * select(pair.link_a == link, 1.0, -1.0)
            geom = Geom(select(is_first, pair.second, pair.first))
            is_repeated = (geom.index == last.value) & (normal.dot(self._normal.value) > _SAME_SIDE)
            skip_if(is_repeated | self._info.lists(geom.link))
            last.value, self._normal.value = geom.index, normal
            self._own_geom.value = select(is_first, pair.first, pair.second)
            yield geom

    def on_its_side(self, found: Nearest, geom: Geom, probe: Vec3, frame: Frame) -> Nearest:
        """A sheet has no inside. A probe is in it if it has gone through where the link leans on it."""
        own, normal = Geom(self._own_geom.value), frame.rotation @ found.normal
        center = Frame.of_pose(*link_pose(Link(own.link))).place(double(own.local_pos))
        is_through = (normal.dot(self._normal.value) < -_SAME_SIDE) & (normal.dot(probe - center) > found.distance)
        return select((geom.type == TRIANGLE_MESH) & (geom.is_solid == 0) & is_through, -found, found)


def _depths(probe: Probe, find: _Find) -> tuple[Value, Value]:
    """The true one, and the one that a flawed probe feels."""
    distance = find.nearest.distance
    return maximum(probe.radius - distance, 0.0), maximum(probe.noisy_radius - distance, 0.0) * probe.gain


def _velocities(link: Link, frame: Frame, point: Vec3) -> tuple[Vec3, Vec3]:
    """Linear at a point, and angular. The point and both are in the frame."""
    motion = double(link.vel)
    return frame.rotation.T @ motion.at_point(frame.place(point) - link.origin), frame.rotation.T @ motion.angular


def _wrench(space: Workspace, probe: Probe, depth: Value, normal: Vec3, vel: Vec3, spin: Vec3) -> tuple[Vec3, Vec3]:
    law, touches = space.record, select(depth > 0.0, 1.0, 0.0)
    push = depth**law.exponent * (law.stiffness + law.damping * vel.dot(normal))
    force = (normal * push - vel.without(normal) * law.shear) * touches
    return force, probe.pos.cross(force) - normal * (spin.dot(normal) * law.twist * touches)
