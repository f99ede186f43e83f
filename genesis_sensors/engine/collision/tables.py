"""Geoms, the pairs that may touch, and the points found."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum

from ...jit import Int, Real, Struct, Table, Value, Var, constant, parameter, scratch, shared, when
from ...model.shapes import TRIANGLE_MESH, GeomType
from ..algebra import Mat3, Vec3, Z
from ..tables import Link, world

MAX_FACE_CORNERS = 16
FAR = 1e30  # m


class Body(Table):
    """Links that are welded together."""

    link = constant(Int)  # the one nearest the root
    first_entry = constant(Int)  # the dofs that move it
    end_entry = constant(Int)
    aabb_min = scratch(Vec3)  # in the world, and swept over the substep
    aabb_max = scratch(Vec3)
    extra_reach = scratch(Real)  # how far beyond its path contacts are sought
    surprise = scratch(Real)  # how much further than that the solve may take it


class Variant(Table):
    """Which of its morphs each entity has, only in a scene where some have several."""

    number = parameter(Int)


class Geom(Table):
    """A geom's frame is at the centre of its bounding box. Spheres and capsules are a core with a rounding.

    After the geoms that collide come the visual shapes that rays see."""

    type = constant(Int)
    link = constant(Int)
    body = constant(Int)
    local_pos = constant(Vec3)
    local_rotation = constant(Mat3)
    is_turned = constant(Int)  # from its link
    core = constant(Vec3)  # half extents, less the rounding
    rounding = constant(Real)
    core_radius = constant(Real)
    first_vertex = constant(Int)  # a hull's
    end_vertex = constant(Int)
    first_start = constant(Int)
    first_face = constant(Int)
    end_face = constant(Int)
    first_height = constant(Int)  # a terrain's
    n_x = constant(Int)  # of cells
    n_y = constant(Int)
    row_length = constant(Int)  # of its heights
    corner_spacing = constant(Int)  # 2 if each cell has corners of its own, else 1
    cell = constant(Real)
    first_node = constant(Int)  # an exact mesh's, and a hull's if sensors look at surfaces
    end_node = constant(Int)
    is_solid = constant(Int)  # a surface that has an inside
    variant = constant(Int)  # its entity's `Variant`, or -1
    variant_number = constant(Int)
    friction = parameter(Real)
    friction_ratio = parameter(Real)
    pos = scratch(Vec3)
    rotation = scratch(Mat3)
    vel = scratch(Vec3)
    arc_offset = scratch(Vec3)  # how far the joints' arcs take its centre from a straight line in a substep
    reach = scratch(Real)  # the most that turning, and its body's `extra_reach`, add to the travel of its surface
    aabb_min = scratch(Vec3)
    aabb_max = scratch(Vec3)

    @classmethod
    def all(cls) -> Iterator[Geom]:
        return cls.head(world.n_geoms)

    @property
    def origin(self) -> Vec3:
        return Link(self.link).origin

    @property
    def size(self) -> Value:
        return self.core_radius + self.rounding

    def extent_along(self, direction: Vec3) -> Value:
        """How far its core can reach in a direction of its own frame, times that direction's length."""
        across = Var(self.core.x * abs(direction.x) + self.core.y * abs(direction.y))
        with when(self.type == GeomType.CYLINDER):
            across.value = self.core.x * direction.without(Z).norm()
        return across.value + self.core.z * abs(direction.z)

    @property
    def is_absent(self) -> Value:
        """For one that has a `variant`."""
        return Variant(self.variant).number != self.variant_number

    @property
    def is_surface(self) -> Value:
        """Whether it consists of triangles."""
        return (world.has_surfaces != 0) & ((self.type == GeomType.TERRAIN) | (self.type == TRIANGLE_MESH))

    @property
    def is_solid_surface(self) -> Value:
        return (world.has_surfaces != 0) & (self.is_solid != 0)

    @property
    def is_terrain(self) -> Value:
        return (world.has_surfaces != 0) & (self.type == GeomType.TERRAIN)

    @property
    def is_hull(self) -> Value:
        return (world.has_hulls != 0) & (self.type == GeomType.MESH)


class Vertex(Table):
    pos = constant(Vec3)
    first_neighbour = constant(Int)
    end_neighbour = constant(Int)


class Face(Table):
    normal = constant(Vec3)
    first_corner = constant(Int)
    end_corner = constant(Int)


class VertexRef(Table):
    """Lists of vertices: each one's neighbours, each face's corners, and where each hull's searches start."""

    vertex = constant(Int)


class Height(Table):
    z = constant(Real)


class TreeNode(Table):
    """As in `BoxTree`."""

    lower = constant(Vec3)
    upper = constant(Vec3)
    end = constant(Int)
    triangle = constant(Int)


class MeshTriangle(Table):
    p = constant(Vec3)
    q = constant(Vec3)
    r = constant(Vec3)


class Encounter(Table):
    """A moving body with one other, or with all that are fixed: the parts of either side move as one."""

    first_body_pair = constant(Int)
    end_body_pair = constant(Int)
    first_pair = constant(Int)
    has_seams = constant(Int)  # some geom slides on more than one other


class BodyPair(Table):
    """Body a always moves. Normals point from b to a, and impulses act on a."""

    a = constant(Int)
    b = constant(Int)
    first_pair = constant(Int)
    end_pair = constant(Int)
    leeway = constant(Real)  # the surprise that is let pass
    is_robots_own = constant(Int)  # between an articulation and fixed ground, or itself
    is_touched = shared(Int)  # it has a point in some lane, and no `Group` yet


class Impedance(Struct):
    """MuJoCo's solimp; all zero if there is none."""

    size = 5


class FrictionRule(IntEnum):
    """How a pair's friction comes from its geoms', which vary by environment."""

    LARGER = 0
    SMALLER = 1
    MEAN = 2
    GEOMETRIC = 3
    PRODUCT = 4
    OF_A = 5
    OF_B = 6
    OWN = 7


class GeomPair(Table):
    """`first` has the lower `GeomType`, or is the smaller. The rest is the pair's combined material."""

    first = constant(Int)
    second = constant(Int)
    side = constant(Real)  # 1 if `first` is on body a, else -1
    body_pair = constant(Int)
    encounter = constant(Int)
    slider = constant(Int)  # the geom that may cross seams between the other side's
    most_points = constant(Int)
    is_rounded = constant(Int)  # a sphere or a capsule, and a surface that is its body's only geom
    is_excluded = constant(Int)  # because it overlaps at rest
    link_a = constant(Int)
    link_b = constant(Int)
    friction_rule = constant(Int)
    own_friction = constant(Real)
    torsional_friction = constant(Real)
    rolling_friction = constant(Real)
    margin = constant(Real)
    restitution = constant(Real)
    compliance = constant(Real)  # 1 / stiffness, or 0
    relaxation = constant(Real)  # damping / stiffness
    time_constant = constant(Real)  # or 0
    damping_ratio = constant(Real)
    impedance = constant(Impedance)


class NearPair(Table):
    """Each lane's list of the pairs that the broadphase has left to the narrowphase, in the encounter in hand."""

    pair = scratch(Int)
    max_gap = scratch(Real)  # smaller gaps give points
    travel = scratch(Vec3)  # of the first geom from the second in the substep, in world axes
    pos = shared(Vec3, precise=True)  # of the first geom in the second's frame, for the lane in hand
    rotation = shared(Mat3, precise=True)
    is_done = shared(Int)  # in closed form
    may_touch = shared(Int)  # some piece is within `max_gap`, or may be


class Search(Table):
    """One record: where the narrowphase stands in the lane in hand."""

    cursor = shared(Int)  # among a geom's pieces
    depth = shared(Real, precise=True)
    n_pieces = shared(Int)
    is_complete = shared(Int)
    n_separators = shared(Int)
    cover = shared(Int)
    has_rival = shared(Int)
    n_points = shared(Int)


search = Search()


class Candidate(Table):
    """The points found in this substep, speculative ones included: their gap is open, but may close.

    Each lane has its own list, in order of geom pair."""

    pair = scratch(Int)
    offset = scratch(Vec3)  # from the centre of the pair's first geom to midway between the surfaces
    normal = scratch(Vec3)
    gap = scratch(Real)
    share = scratch(Real)  # of a point's stiffness
    restitution = scratch(Real)
    patch = scratch(Int)  # the first point in its plane, where seams may have cut one up
    slot = scratch(Int)


class Group(Table):
    """A pair of bodies that touch in some lane, with the solver's slots and dofs for it."""

    body_pair = shared(Int)
    first_slot = shared(Int)
    end_slot = shared(Int)

    @property
    def a(self) -> Body:
        return Body(BodyPair(self.body_pair).a)

    @property
    def b(self) -> Body:
        return Body(BodyPair(self.body_pair).b)
