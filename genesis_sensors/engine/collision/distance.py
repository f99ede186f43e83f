"""The signed distance between a pair's first geom and a piece of its second: in closed form over a face, else by GJK
and EPA. For one lane, in doubles and in the second geom's frame."""

from ...jit import Int, Real, Table, Value, Var, double, maximum, minimum, select, shared, subroutine, when
from ...model.shapes import GeomType
from ..algebra import Vec3, X, Y, Z, sign
from .epa import Overlap
from .gjk import TOUCHING, Simplex
from .meeting import Meeting
from .seams import SAME_DIRECTION, cover_tolerance
from .support import Solid, Triangle, nearest_axis
from .tables import FAR, NearPair
from .triangles import lies_within

_GRAZING = 0.05  # of a shape's least half width


class Measurement(Table):
    """One record: what `measure` last found."""

    normal = shared(Vec3, precise=True)
    on_a = shared(Vec3, precise=True)  # on the first geom's core
    gap = shared(Real, precise=True)  # negative in overlap; FAR if it is beyond the limit
    is_on_face = shared(Int)  # and so far within it that no seam can matter


def measure(near: NearPair, shift: Vec3, limit: Value | float = FAR) -> Measurement:
    """With the first geom moved by `shift`."""
    _measure(near, double(shift), double(limit))
    return Measurement()


@subroutine
def _measure(near: NearPair, shift: Vec3, limit: Value) -> None:
    meeting, found = Meeting(near), Measurement()
    a, b, rounding, is_far = meeting.shifted(shift), meeting.b, meeting.rounding, Var(False)
    inset = cover_tolerance(meeting.skin, 0.0)  # a box's face that is met so near its edge may be a hidden step
    found.is_on_face, found.gap = 0, FAR
    with when(b.geom.is_surface):
        is_far.value = is_triangle_beyond(a, limit)
        with when(~is_far.value):
            _try_triangle_face(a)
    with when(b.geom.type == GeomType.BOX):
        _try_box_face(b, a, rounding, inset, box_is_first=False)
    with when((a.geom.type == GeomType.BOX) & b.geom.is_hull):
        _try_box_face(a, b, rounding, inset, box_is_first=True)
    with when((found.is_on_face == 0) & ~is_far.value):
        simplex = Simplex(select(b.geom.is_surface, a.pos - Triangle().p, a.pos))
        with when(~simplex.descend(a, b, limit + rounding)):
            closest = simplex.closest.value
            found.normal, found.on_a, found.gap = closest.unit(), simplex.on_a.value, closest.norm() - rounding
            with when(closest.norm2() < TOUCHING**2):
                overlap = Overlap(a, b, simplex)
                found.normal, found.on_a = overlap.normal.value, overlap.on_a.value
                found.gap = -overlap.depth.value - rounding
                with when(b.geom.is_surface):
                    _try_backing_out(a)
            with when(a.geom.type < GeomType.BOX):
                _square_with_face(b)


def _square_with_face(piece: Solid) -> None:
    """An iteration leaves the normal a little off a face's own, and its plane would miss that face's neighbours."""
    normal = Measurement().normal
    face = piece.face_normal(normal)
    Measurement().normal = select(face.dot(normal) > SAME_DIRECTION, face, normal)


def _crosses_triangle(start: Vec3, stop: Vec3) -> Value:
    triangle = Triangle()
    before, after = ((point - triangle.p).dot(triangle.normal) for point in (start, stop))
    crossing = start + (stop - start) * (before / (before - after))
    return (before * after < 0.0) & lies_within(triangle.p, triangle.q, triangle.r, crossing, triangle.normal)


def _take_triangle_face(a: Solid) -> tuple[Vec3, Vec3, Value]:
    """Its normal on the side of the solid's centre, the solid's lowest point, and that point's height."""
    normal = Triangle().normal * sign((a.pos - Triangle().p).dot(Triangle().normal))
    lowest = a.support(-normal)
    return normal, lowest, (lowest - Triangle().p).dot(normal)


def is_triangle_beyond(a: Solid, limit: Value) -> Value:
    """Whether a separating axis shows so: the triangle's normal, or one that goes with the solid's box."""
    triangle, core, reach = Triangle(), a.geom.core, limit + a.geom.rounding
    p, q, r = (a.rotation.T @ (corner - a.pos) for corner in (triangle.p, triangle.q, triangle.r))
    beside = maximum(*(p.map(minimum, q, r) - core), *(-p.map(maximum, q, r) - core))
    is_beyond = Var(maximum(_take_triangle_face(a)[2], beside) > reach)
    with when(~is_beyond.value & (reach > 0.0)):
        for start, stop, opposite in ((p, q, r), (q, r, p), (r, p, q)):
            for axis in ((stop - start).cross(edge) for edge in (X, Y, Z)):
                first, second = start.dot(axis), opposite.dot(axis)
                gap = maximum(minimum(first, second), -maximum(first, second)) - core.dot(axis.abs())
                is_beyond.value |= (gap > 0.0) & (gap * gap > reach * reach * axis.norm2())
    return is_beyond.value


def _try_triangle_face(a: Solid) -> None:
    triangle, found = Triangle(), Measurement()
    normal, lowest, distance = _take_triangle_face(a)
    with when(lies_within(triangle.p, triangle.q, triangle.r, lowest, triangle.normal, maximum(-distance, 0.0))):
        with when((distance >= 0.0) | _crosses_triangle(a.pos, lowest)):
            found.normal, found.on_a, found.gap, found.is_on_face = normal, lowest, distance - a.geom.rounding, 1


def is_deep(a: Solid, gap: Value) -> Value:
    """Whether the solid's core has sunk in, and does not just rest on the surface."""
    return gap + a.geom.rounding <= -minimum(*a.geom.core) * _GRAZING


def _try_backing_out(a: Solid) -> None:
    """The shortest way off one small triangle is sideways, but a rod that is stuck through a surface must back out.
    If only its tip is through, by no more than the depth that was found, that way is as good."""
    found, (normal, lowest, distance) = Measurement(), _take_triangle_face(a)
    core, depth = a.geom.core, -(found.gap + a.geom.rounding)
    half_axis = a.rotation @ nearest_axis(core) * maximum(maximum(*core) - depth, 0.0)
    with when(is_deep(a, found.gap) & _crosses_triangle(a.pos - half_axis, a.pos + half_axis)):
        found.normal, found.on_a, found.gap, found.is_on_face = normal, lowest, distance - a.geom.rounding, 1


def _try_box_face(box: Solid, other: Solid, rounding: Value, inset: Value, box_is_first: bool) -> None:
    """If the shape's lowest point over a face is further from the box's other faces, GJK and EPA would find no more."""
    center = box.rotation.T @ (other.pos - box.pos)
    x, y, z = center.abs() - box.geom.core
    axis = select(x > maximum(y, z), X, select(y > z, Y, Z))
    face = axis * sign(axis.dot(center))
    normal = box.rotation @ face
    lowest = other.support(-normal)
    local = box.rotation.T @ (lowest - box.pos)
    distance = local.dot(face) - box.geom.core.dot(axis)
    is_clear = minimum(*(box.geom.core - local.abs() + axis * FAR)) > maximum(-distance, inset)
    with when(is_clear & (local.dot(face) > 0.0)):
        found = Measurement()
        found.normal = -normal if box_is_first else normal
        found.on_a = lowest - normal * distance if box_is_first else lowest
        found.gap, found.is_on_face = distance - rounding, 1
