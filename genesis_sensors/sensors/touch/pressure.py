"""The kernel of a tactile pad: from the imprints of a step to the force on each cell."""

from collections.abc import Iterator

from ...engine import status
from ...engine.algebra import Vec3, Z, ratio
from ...engine.collision.tables import Body, BodyPair, Geom, GeomPair
from ...engine.surfaces.frames import Frame, link_pose, placed_geoms
from ...engine.surfaces.packets import Pattern, Sharing
from ...engine.surfaces.rays import cast_rays
from ...engine.tables import Link, world
from ...jit import Value, Var, clamp, double, floor, loop, maximum, minimum, otherwise, select, skip_if, to_int, when
from ...jit.lanes import n_wide
from ..array_kernel import Work, Workspace
from .imprints import EDGE_SLACK, Imprint, Pad
from .layer import SAMPLES, Layer

_SHARES, _GAPS = Work.OWN, Work.OWN + 1
N_WORK_ROWS = 1 + len(SAMPLES)

_REACH = 1e6  # m
_CLEARANCE = 0.1  # of a cell: how far under the other body the rays start
_CENTER_SLACK = 0.15  # of a cell, on each axis


def measure_pressure(space: Workspace) -> None:
    pad = space.record
    space.work.clear(Work.TRUTH)
    for body in Body.all():
        imprint = pad.imprint_of(body)
        skip_if(imprint.is_touched == 0)
        with when(imprint.is_adrift != 0):
            status.report_pad(status.PAD_ADRIFT, pad.sensor)
        with when((imprint.load > 0.0) | _may_cross_edge(imprint, pad)):
            _add_patch(space, imprint, body)
        imprint.clear(*Imprint.columns())
    space.work.copy(Work.TRUTH, Work.SIGNAL)


def _may_cross_edge(imprint: Imprint, pad: Pad) -> Value:
    overlap = imprint.upper.map(minimum, pad.half_size) - imprint.lower.map(maximum, -pad.half_size)
    is_over = (minimum(overlap.x, overlap.y) >= 0.0) & (maximum(overlap.x, overlap.y) > pad.cell.z * EDGE_SLACK)
    return is_over & (maximum(pad.overhang(imprint.lower), pad.overhang(imprint.upper)) > EDGE_SLACK)


def _add_patch(space: Workspace, imprint: Imprint, body: Body) -> None:
    pad, is_loaded = space.record, imprint.load > 0.0
    cell, n_cells = double(pad.cell), pad.n_x * pad.n_y
    center = select(is_loaded, double(imprint.moment) / double(imprint.load), double(Vec3.zero()))
    press = select(is_loaded, double(imprint.press), -Z)
    slope = press.without(Z) / -press.z  # of the contact's plane, which a pad on a round link need not lie in
    pattern = Pattern(space.constants.wide, n_wide(n_cells) * len(SAMPLES), Sharing.DIRECTION)
    layer = Layer(pattern, space.work.packets(_GAPS), n_cells, cell, center)
    clearance = cell.z * _CLEARANCE + slope.abs().dot(pad.half_size + center.abs())
    _sample_surface(space, imprint, body, layer, start=imprint.lower.z - clearance)
    least, least_at_edge = layer.level(double(_REACH), slope, inner=pad.half_size - cell * 0.5)
    touching = clearance + (imprint.upper.z - imprint.lower.z) + world.max_margin + cell.z * _CLEARANCE
    with when(_may_cross_edge(imprint, pad) & (least_at_edge < touching)):
        status.report_pad(status.PAD_BRIDGED, pad.sensor)
    with when(is_loaded):
        dt = double(world.h) * world.substeps
        per_metre = cell.x * cell.y * pad.stiffness * dt / (double(imprint.load) * len(SAMPLES))
        with when(least < touching + cell.z):
            layer.press(least, per_metre, space.work.packets(_SHARES))
        with otherwise():  # a needle, which passes between the rays
            space.work.clear(_SHARES)
            i, j = (floor(part + 0.5) for part in _in_cells(pad, center))
            space.work.numbers(_SHARES)[_cell_at(pad, i, j)] = 1.0
        force = space.pose()[1].inverse().rotate(double(imprint.impulse)) / dt
        _spread(space, Vec3(force.x, force.y, minimum(force.z, 0.0)), center)


def _sample_surface(space: Workspace, imprint: Imprint, body: Body, layer: Layer, start: Value) -> None:
    """As the body lay on the pad in the mean. It may have left since."""
    in_body, lead = Frame.of_pose(imprint.pos, imprint.quat), imprint.lead.without(Z) * ratio(1.0, imprint.load)
    in_world = Frame.of_pose(*link_pose(Link(body.link))) @ Frame(in_body.place(lead + Z * start), in_body.rotation)
    for k in loop(layer.pattern.n_packets):
        layer.gaps[k] = double(_REACH)
    for geom, frame in placed_geoms(_partners(space, BodyPair(imprint.body_pair), body), in_world):
        cast_rays(layer.pattern, frame, geom, double(0.0), double(_REACH), layer.gaps)


def _partners(space: Workspace, bodies: BodyPair, body: Body) -> Iterator[Geom]:
    """The body's geoms that can touch the pad's link."""
    last = Var(-1)
    for pair in GeomPair.between(bodies.first_pair, bodies.end_pair):
        is_first = Geom(pair.first).body == body.index
        geom, own = Geom(select(is_first, pair.first, pair.second)), Geom(select(is_first, pair.second, pair.first))
        skip_if((own.link != space.info.link) | (geom.index == last.value) | space.info.lists(geom.link))
        last.value = geom.index
        yield geom


def _spread(space: Workspace, force: Vec3, center: Vec3) -> None:
    """A patch of about a cell would seem to stand at that cell's centre. So the image is moved, by linear
    interpolation, until its centre of pressure is near the true one."""
    pad, shares, moments = space.record, space.work.numbers(_SHARES), Var(double(Vec3.zero()))

    def loaded_cells() -> Iterator[tuple[Value, Value, Value]]:
        for k in loop(pad.n_x * pad.n_y):
            skip_if(shares[k] == 0.0)
            yield k // pad.n_y, k % pad.n_y, shares[k]

    for i, j, share in loaded_cells():
        moments.value += Vec3(i, j, 1.0) * share
    *sums, total = moments.value
    misses = (wanted - part / total for wanted, part in zip(_in_cells(pad, center), sums))
    shift_x, shift_y = (_in_whole_cells(miss - clamp(miss, -_CENTER_SLACK, _CENTER_SLACK)) for miss in misses)
    forces = space.work.numbers(Work.TRUTH)
    for i, j, share in loaded_cells():
        for step_x, weight_x in shift_x:
            for step_y, weight_y in shift_y:
                k = _cell_at(pad, i + step_x, j + step_y)
                forces[k] = forces.row(k, Vec3) + force * (share / total * weight_x * weight_y)


def _in_whole_cells(shift: Value) -> list[tuple[Value, Value]]:
    """Two shifts, with their weights."""
    whole = floor(shift)
    return [(whole, 1.0 - (shift - whole)), (whole + 1.0, shift - whole)]


def _in_cells(pad: Pad, point: Vec3) -> tuple[Value, Value]:
    """From the centre of the first."""
    return point.x / pad.cell.x + (pad.n_x - 1) * 0.5, point.y / pad.cell.y + (pad.n_y - 1) * 0.5


def _cell_at(pad: Pad, i: Value, j: Value) -> Value:
    return to_int(clamp(i, 0, pad.n_x - 1)) * pad.n_y + to_int(clamp(j, 0, pad.n_y - 1))
