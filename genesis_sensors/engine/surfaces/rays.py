"""Where rays first meet a geom, from outside or from within."""

from ...jit import Buffer, Value, Var, any_lane, break_if, double, forever, maximum, minimum, select, skip_if, when
from ...model.shapes import TRIANGLE_MESH, GeomType
from ..algebra import Vec3, Z
from ..collision.tables import FAR, Geom, MeshTriangle, TreeNode
from .frames import Frame, half_size, reciprocal
from .packets import Packet, Pattern
from .terrain_rays import meet_terrain

_EDGE_SLACK = 1e-9  # of a triangle, or m of a box: no ray slips through a seam, or off a face that it runs along
_NODE_SLACK = 1e-6  # m
_ENDLESS = 1e15  # m


def cast_rays(pattern: Pattern, frame: Frame, geom: Geom, near: Value, reach: Value, distances: Buffer) -> None:
    """Lower each ray's entry of `distances`, which is wide, to where it meets the geom. `frame` is the pattern's in the
    geom's."""
    is_plane, box = geom.type == GeomType.PLANE, frame.inverse()
    extent = box.rotation.map(abs) @ select(is_plane, Vec3(_ENDLESS, _ENDLESS, _ENDLESS), half_size(geom))
    for k in pattern.packets_near(box.pos, extent, reach):
        start, direction = pattern.rays(k)
        distance = Var(distances[k])
        for kinds, meet in _SHAPES.items():
            with when((geom.type == kinds[0]) | (geom.type == kinds[-1])):
                packet = Packet(frame.place(start), frame.rotation @ direction, near)
                distance.value = minimum(meet(packet, geom, distance.value), distance.value)
        distances[k] = distance.value


def _meet_plane(packet: Packet, plane: Geom, limit: Value) -> Value:
    return packet.accepted(-packet.start.z * reciprocal(packet.direction.z), packet.direction.z < 0.0)


def _meet_ellipsoid(packet: Packet, geom: Geom, limit: Value) -> Value:
    return packet.first_end(packet.in_ellipsoid(Vec3.zero(), half_size(geom).map(reciprocal)))


def _meet_box(packet: Packet, box: Geom, limit: Value) -> Value:
    corner = half_size(box).map(lambda part: part + _EDGE_SLACK)
    return packet.first_end(packet.in_box(-corner, corner))


def _meet_rod(packet: Packet, rod: Geom, limit: Value) -> Value:
    per_radius, half_length = reciprocal(half_size(rod).x), double(rod.core.z) + _EDGE_SLACK
    tube = packet.in_ellipsoid(Vec3.zero(), Vec3(per_radius, per_radius, 0.0))
    inside = Var(tube & packet.in_slab(2, -half_length, half_length))
    with when(rod.type == GeomType.CAPSULE):
        for end in (-half_length, half_length):
            inside.value |= packet.in_ellipsoid(Z * end, Vec3(per_radius, per_radius, per_radius))
    return packet.first_end(inside.value)


def _meet_mesh(packet: Packet, mesh: Geom, limit: Value) -> Value:
    """The whole packet goes down the tree, into each node that some ray meets."""
    nearest, cursor, _ = Var(limit), Var(mesh.first_node), packet.reciprocals
    with forever():
        break_if(cursor.value >= mesh.end_node)
        node, pad = TreeNode(cursor.value), Vec3(_NODE_SLACK, _NODE_SLACK, _NODE_SLACK)
        inside = packet.in_box(double(node.lower) - pad, double(node.upper) + pad)
        is_met = any_lane(maximum(inside.entry, 0.0) <= minimum(inside.exit, nearest.value))
        cursor.value = select(is_met, node.index + 1, node.end)
        skip_if(~is_met | (node.triangle < 0))
        nearest.value = minimum(_meet_triangle(packet, MeshTriangle(node.triangle)), nearest.value)
    return nearest.value


def _meet_triangle(packet: Packet, triangle: MeshTriangle) -> Value:
    """By Cramer's rule, as Moeller and Trumbore do."""
    corner = double(triangle.p)
    first, second = triangle.q - corner, triangle.r - corner
    normal, arm = first.cross(second), packet.start - corner
    facing, moment = packet.direction.dot(normal), packet.direction.cross(arm)
    scale = 1.0 / facing
    u, v = moment.dot(second) * scale, -moment.dot(first) * scale
    is_within = (minimum(u, v, 1.0 - u - v) >= -_EDGE_SLACK) & (facing * facing > normal.norm2() * 1e-24)
    return select(is_within, packet.accepted(-arm.dot(normal) * scale, facing < 0.0), FAR)


_SHAPES = {
    (GeomType.PLANE,): _meet_plane,
    (GeomType.TERRAIN,): meet_terrain,
    (GeomType.BOX,): _meet_box,
    (GeomType.SPHERE, GeomType.ELLIPSOID): _meet_ellipsoid,
    (GeomType.CAPSULE, GeomType.CYLINDER): _meet_rod,
    (GeomType.MESH, TRIANGLE_MESH): _meet_mesh,
}
