"""Kernels that work out, on request, what the step has no need to store. Each fills an (environments, ...) array."""

import math
from collections.abc import Callable
from enum import IntEnum

from ..jit import (
    INT,
    INTS,
    REALS,
    Buffer,
    Struct,
    Value,
    Var,
    break_if,
    double,
    each_block,
    each_env,
    each_lane,
    env_indices,
    kernel,
    lanes,
    loop,
    maximum,
    minimum,
    select,
    skip_if,
    when,
)
from ..jit.launch import Kernel
from ..jit.tables import Header
from .actuation import find_present_efforts
from .actuators import Actuator
from .algebra import Quat, Vec3, Z
from .collision.contacts import Contact
from .collision.heightfield import WALL_NUDGE, Heightfield
from .collision.support import Triangle, local_support
from .collision.tables import FAR, Geom, GeomPair
from .collision.triangles import each_piece, lies_within
from .dynamics import update_mass_matrix
from .kinematics import point_acceleration, update_accelerations, update_bias_accelerations
from .solver.factor import spring_stretch
from .tables import Dof, Entry, Link, Tree, env, world

_MOST_HEIGHT_ROUNDS = 32
_LEVEL = 1e-6  # a sine that only rounding gives


class Reference(IntEnum):
    """A link's origin, its centre of mass, or that of its whole tree."""

    ORIGIN = 0
    COM = 1
    ROOT_COM = 2


def _reference_point(link: Link, reference: Value) -> Vec3:
    point = Var(select(reference == Reference.COM, _center_of_mass(link), link.pos))
    with when(reference == Reference.ROOT_COM):
        tree, mass, moment = Tree(link.tree), Var(lanes(0.0)), Var(lanes(Vec3.zero()))
        for member in tree.links():
            mass.value += member.mass
            moment.value += _center_of_mass(member) * member.mass
        point.value = select(mass.value > 0.0, moment.value / mass.value, Link(tree.first_link).pos)
    return point.value


def _center_of_mass(link: Link) -> Vec3:
    return link.pos + link.quat.rotate(link.local_com)


def _link_query(measure: Callable[[Link, Vec3], Vec3], needs_acceleration: bool = False) -> Kernel:
    @kernel(REALS, INTS, INT, INT)
    def link_query(out: Buffer, links: Buffer, n_links: Value, reference: Value) -> None:
        for present in each_block():
            if needs_acceleration:
                update_bias_accelerations(Dof.vel)
                update_accelerations()
            envs = env_indices()
            for k in loop(n_links):
                link = Link(links[k])
                result = measure(link, _reference_point(link, reference))
                for lane in each_lane(present):
                    out[envs.at(lane) * n_links + k] = result.at(lane)

    return link_query


link_positions = _link_query(lambda link, point: link.origin + point)
link_velocities = _link_query(lambda link, point: link.vel.at_point(point))
link_accelerations = _link_query(point_acceleration, needs_acceleration=True)
link_angular_accelerations = _link_query(
    lambda link, _: (link.bias_acc + link.joint_acc).angular, needs_acceleration=True
)


@kernel(REALS)
def control_efforts(out: Buffer) -> None:
    for present in each_block():
        envs = env_indices()
        find_present_efforts()
        for lane in each_lane(present):
            for dof in Dof.all():
                out[envs.at(lane) * Dof.count() + dof.index] = dof.drive_effort


@kernel(REALS)
def actuator_forces(out: Buffer) -> None:
    for present in each_block():
        envs = env_indices()
        for actuator in Actuator.all():
            force = actuator.present_force
            for lane in each_lane(present):
                out[envs.at(lane) * Actuator.count() + actuator.index] = force.at(lane)


@kernel(REALS, INT, INT)
def mass_matrices(out: Buffer, first_dof: Value, n_dofs: Value) -> None:
    """Of some consecutive dofs, armature included. `out` starts as zeros."""
    for present in each_block():
        update_mass_matrix()
        envs = env_indices()
        for lane in each_lane(present):
            corner = envs.at(lane) * n_dofs * n_dofs - first_dof * (n_dofs + 1)
            for dof in Dof.between(first_dof, first_dof + n_dofs):
                for entry in Entry.between(dof.first_entry, dof.end_entry):
                    break_if(entry.dof < first_dof)
                    out[corner + dof.index * n_dofs + entry.dof] = entry.mass
                    out[corner + entry.dof * n_dofs + dof.index] = entry.mass
                out[corner + dof.index * (n_dofs + 1)] += dof.armature


@kernel(REALS, *[INT] * 4)
def energies(out: Buffer, first_link: Value, end_link: Value, first_dof: Value, end_dof: Value) -> None:
    """Kinetic and potential, of some links and dofs."""
    for present in each_block():
        kinetic, potential, envs = Var(lanes(0.0)), Var(lanes(0.0)), env_indices()
        for link in Link.between(first_link, end_link):
            center, spin = _center_of_mass(link), link.quat.inverse().rotate(link.vel.angular)
            kinetic.value += (link.vel.at_point(center).norm2() * link.mass + spin.dot(link.local_inertia @ spin)) * 0.5
            potential.value -= env.gravity.dot(link.origin + center) * link.mass * link.weight_share * link.moves
        for dof in Dof.between(first_dof, end_dof):
            stretch = spring_stretch(dof)
            kinetic.value += dof.armature * dof.vel * dof.vel * 0.5
            potential.value += dof.stiffness * stretch * stretch * 0.5
        for lane in each_lane(present):
            out[envs.at(lane) * 2], out[envs.at(lane) * 2 + 1] = kinetic.value.at(lane), potential.value.at(lane)


def mean_force(impulse: Vec3) -> Vec3:
    return impulse / (world.h * world.substeps)


@kernel(REALS, INT, INT)
def net_contact_forces(out: Buffer, first_link: Value, n_links: Value) -> None:
    """`out` starts as zeros."""
    for env_index in each_env():
        for contact in Contact.of_step():
            pair, force = (
                GeomPair(contact.pair),
                mean_force(contact.step_normal_impulse + contact.step_friction_impulse),
            )
            for link, share in ((pair.link_a - first_link, force), (pair.link_b - first_link, -force)):
                with when((link >= 0) & (link < n_links)):
                    out.add(env_index * n_links + link, share)


class ContactEnds(Struct):
    """Geom a, geom b, link a and link b, each plus one."""

    size = 4


class ContactDetails(Struct):
    """Position, normal, force on a, and penetration."""

    size = 10


@kernel(INTS, REALS, *[INT] * 6)
def list_contacts(ends: Buffer, details: Buffer, width: Value, excludes_own: Value, *bounds: Value) -> None:
    """The contacts between two ranges of links, `width` places an environment. Both arrays start as zeros."""
    for env_index in each_env():
        place = Var(env_index * width)
        for contact in Contact.of_step():
            pair = GeomPair(contact.pair)
            (a_here, a_there), (b_here, b_there) = (
                [(link >= start) & (link < stop) for start, stop in (bounds[:2], bounds[2:])]
                for link in (pair.link_a, pair.link_b)
            )
            is_wanted = ((a_here & b_there) | (b_here & a_there)) & ~(a_here & b_here & (excludes_own != 0))
            skip_if(~(contact.is_real & is_wanted))
            geom_a = select(pair.side > 0.0, pair.first, pair.second)
            indices = geom_a, pair.first + pair.second - geom_a, pair.link_a, pair.link_b
            force = mean_force(contact.step_normal_impulse + contact.step_friction_impulse)
            ends[place.value] = ContactEnds.of([index + 1 for index in indices])
            details[place.value] = ContactDetails.of((*contact.pos, *contact.normal, *force, -contact.gap))
            place.value += 1


@kernel(REALS, INTS, INT)
def bounding_boxes(out: Buffer, geoms: Buffer, n_geoms: Value) -> None:
    """The lower and the upper corner of the AABB round some geoms. A surface counts as its box."""
    for env_index in each_env():
        for face in loop(6):
            out[env_index * 6 + face] = select(face < 3, FAR, -FAR)
        for k in loop(n_geoms):
            geom = Geom(geoms[k])
            with when(geom.variant >= 0):
                skip_if(geom.is_absent)
            link = Link(geom.link)
            center = link.origin + link.pos + link.quat.rotate(geom.local_pos)
            rotation = link.quat.matrix() @ geom.local_rotation
            for face in loop(6):
                side = select(face < 3, -1.0, 1.0)
                outwards = Vec3.of([select(face % 3 == axis, side, 0.0) for axis in range(3)])
                direction = rotation.T @ outwards
                furthest = local_support(geom, double(direction)).dot(direction) + geom.rounding
                extent = select(geom.is_surface, geom.core.dot(direction.abs()), furthest)
                place, level = env_index * 6 + face, center.dot(outwards) + extent
                out[place] = maximum(level, out[place] * side) * side


@kernel(REALS, REALS, REALS, REALS, *[INT] * 4)
def terrain_heights(out: Buffer, points: Buffer, origins: Buffer, quats: Buffer, geom: Value, *counts: Value) -> None:
    """Each row of `out` has its own pose of the terrain's link. `points` has as many rows, or one."""
    terrain, (n_rows, n_point_rows, n_points) = Geom(geom), counts
    for env_index in each_env():
        n_envs = Header.read(Header.N_ENVS)
        for turn in loop((n_rows - env_index + n_envs - 1) // n_envs):
            row = env_index + turn * n_envs
            link_rotation = double(quats.row(row, Quat)).unit().matrix()
            center = origins.row(row, Vec3) + link_rotation @ terrain.local_pos
            rotation = link_rotation @ terrain.local_rotation
            for k in loop(n_points):
                place = (row % n_point_rows * n_points + k) * 2
                start = rotation.T @ (Vec3(points[place], points[place + 1], center.z) - center)
                out[row * n_points + k] = center.z + _rise_to_terrain(terrain, start, rotation.T @ Z)


def _rise_to_terrain(terrain: Geom, start: Vec3, up: Vec3) -> Value:
    """One round suffices unless the terrain is tilted, and then the rounds only serve beside it. NaN further out."""
    rise = Var(double(0.0))
    for _ in loop(_MOST_HEIGHT_ROUNDS):
        point = start + up * rise.value
        rise.value += (Heightfield(terrain).height_at(point, WALL_NUDGE) - point.z) / up.z
        break_if((start + up * rise.value - point).without(Z).norm2() < 1e-14)
    x, y, _ = (start + up * rise.value).abs() - terrain.core
    rise.value = select(maximum(x, y) <= terrain.cell * 1.0001, rise.value, math.nan)
    with when(up.without(Z).norm2() > _LEVEL**2):
        highest = _highest_crossing(terrain, start, up)
        rise.value = select(highest > -FAR, highest, rise.value)
    return rise.value


def _highest_crossing(terrain: Geom, start: Vec3, up: Vec3) -> Value:
    """A slanted line can pass through several treads and risers."""
    ends = [start + up * ((side * terrain.core.z - start.z) / up.z) for side in (-1.001, 1.001)]
    highest, triangle, pad = Var(double(-FAR)), Triangle(), Z * terrain.cell
    for _ in each_piece(terrain, ends[0].map(minimum, ends[1]) - pad, ends[0].map(maximum, ends[1]) + pad):
        facing = triangle.normal.dot(up)
        with when((facing > _LEVEL) & lies_within(triangle.p, triangle.q, triangle.r, start, up, -1e-12)):
            highest.value = maximum(highest.value, (triangle.p - start).dot(triangle.normal) / facing)
    return highest.value
