"""Where rays first meet a geom, from outside or from within."""

from ...jit import (
    Buffer,
    Value,
    Var,
    any_lane,
    break_if,
    double,
    forever,
    maximum,
    minimum,
    select,
    skip_if,
    to_real,
    when,
)
from ...model.shapes import TRIANGLE_MESH, GeomType
from ..algebra import Vec3, Z
from ..collision.tables import FAR, Geom, MeshTriangle, TreeNode
from .frames import Frame, half_size, reciprocal
from .packets import Interval, Packet, Pattern, rounding_slack
from .terrain_rays import meet_terrain

_EDGE_SLACK = 1e-9  # of a triangle, or m of a box: no ray slips through a seam, or off a face that it runs along
_ENDLESS = 1e15  # m


def cast_rays(pattern: Pattern, frame: Frame, geom: Geom, near: Value, reach: Value, distances: Buffer) -> None:
    """Lower each ray's entry of `distances`, which is wide, to where it meets the geom. `frame` is the pattern's in the
    geom's."""
    half, box = half_size(geom), frame.inverse()
    extent = box.rotation.map(abs) @ select(geom.type == GeomType.PLANE, Vec3(_ENDLESS, _ENDLESS, _ENDLESS), half)
    for kinds, meet in _SHAPES.items():
        with when((geom.type == kinds[0]) | (geom.type == kinds[-1])):
            for k in pattern.packets_near(box.pos, extent, reach):
                (start, direction), limit = pattern.rays(k), distances[k]
                packet = Packet(frame.place(start), frame.rotation @ direction, near, limit)
                distances[k] = minimum(meet(packet, geom, half), limit)


def _meet_plane(packet: Packet, plane: Geom, half: Vec3) -> Value:
    return packet.accepted(-packet.start.z * reciprocal(packet.direction.z), packet.direction.z < 0.0)


def _meet_ellipsoid(packet: Packet, geom: Geom, half: Vec3) -> Value:
    return packet.first_end(packet.in_ellipsoid(Vec3.zero(), half.map(reciprocal)))


def _meet_box(packet: Packet, box: Geom, half: Vec3) -> Value:
    corner = half.map(lambda part: part + _EDGE_SLACK)
    return packet.first_end(packet.in_box(-corner, corner))


def _meet_cylinder(packet: Packet, cylinder: Geom, half: Vec3) -> Value:
    return packet.first_end(_in_cylinder(packet, half.x, half.z + _EDGE_SLACK))


def _meet_capsule(packet: Packet, capsule: Geom, half: Vec3) -> Value:
    per_radius, end = Vec3(1.0, 1.0, 1.0) * reciprocal(half.x), half.z - half.x
    caps = packet.in_ellipsoid(Z * end, per_radius) | packet.in_ellipsoid(Z * -end, per_radius)
    return packet.first_end(_in_cylinder(packet, half.x, end) | caps)


def _in_cylinder(packet: Packet, radius: Value, half_length: Value) -> Interval:
    tube = packet.in_ellipsoid(Vec3.zero(), Vec3(1.0, 1.0, 0.0) * reciprocal(radius))
    return tube & packet.in_slab(2, -half_length, half_length)


def _meet_mesh(packet: Packet, mesh: Geom, half: Vec3) -> Value:
    """The whole packet goes down the tree, into each node that some ray meets. Nodes only cull, so they are tested in
    the scene's precision. A ray that has gone into a hull can meet nothing nearer, and seeks no more."""
    coarse = Packet(to_real(packet.start), to_real(packet.direction), packet.near, packet.limit)
    pad, _ = rounding_slack(coarse.start, to_real(half)), coarse.reciprocals
    nearest, sought, cursor = Var(packet.limit), Var(to_real(packet.limit)), Var(mesh.first_node)
    with forever():
        break_if(cursor.value >= mesh.end_node)
        node = TreeNode(cursor.value)
        inside = coarse.in_box(node.lower - Vec3(pad, pad, pad), node.upper + Vec3(pad, pad, pad))
        cursor.value = node.end
        skip_if(~any_lane(maximum(inside.entry, 0.0) <= minimum(inside.exit, sought.value)))
        cursor.value = node.index + 1
        skip_if(node.triangle < 0)
        distance, goes_in = _meet_triangle(packet, MeshTriangle(node.triangle))
        nearest.value = minimum(distance, nearest.value)
        is_done = goes_in & (distance < FAR) & (mesh.type == GeomType.MESH)
        sought.value = minimum(to_real(select(is_done, -1.0, distance)), sought.value)
    return nearest.value


def _meet_triangle(packet: Packet, triangle: MeshTriangle) -> tuple[Value, Value]:
    """By Cramer's rule, as Moeller and Trumbore do. Also whether it is met from the front."""
    corner = double(triangle.p)
    first, second = triangle.q - corner, triangle.r - corner
    normal, arm = first.cross(second), packet.start - corner
    facing, moment = packet.direction.dot(normal), packet.direction.cross(arm)
    scale = 1.0 / facing
    u, v = moment.dot(second) * scale, -moment.dot(first) * scale
    is_within = (minimum(u, v, 1.0 - u - v) >= -_EDGE_SLACK) & (facing * facing > normal.norm2() * 1e-24)
    return select(is_within, packet.accepted(-arm.dot(normal) * scale, facing < 0.0), FAR), facing < 0.0


_SHAPES = {
    (GeomType.PLANE,): _meet_plane,
    (GeomType.TERRAIN,): meet_terrain,
    (GeomType.BOX,): _meet_box,
    (GeomType.SPHERE, GeomType.ELLIPSOID): _meet_ellipsoid,
    (GeomType.CAPSULE,): _meet_capsule,
    (GeomType.CYLINDER,): _meet_cylinder,
    (GeomType.MESH, TRIANGLE_MESH): _meet_mesh,
}
