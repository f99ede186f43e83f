"""The contact binding: forces between each sensor body and its filter bodies, read into the caller's buffers."""

import warnings
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ..common.arrays import Array, cast
from ..common.validation import Count, Options
from ..errors import ArgumentError, CallOrderError
from ..host.batch import Batch
from ..jit.taichi_ir import Kind
from . import kernels
from .buffers import COUNTS, IDS, Target, as_array, dtype_name
from .paths import Paths, patterns
from .selection import select_sensors

_BODY_BITS = 40  # an actor id is the scene's serial number, and under it the body's number plus one
_FORCE, _POSITION, _NORMAL, _SEPARATION, _FRICTION = slice(0, 1), slice(1, 4), slice(4, 7), slice(7, 8), slice(8, 11)


class create_contact_binding_options(Options):  # named so that its errors read as the call's
    filters_per_sensor: Count
    max_contact_data_count: Annotated[Count, Field(le=2**26)]


@dataclass
class _Listing:
    bodies: Array
    counts: Array
    starts: Array
    produced: Array


class ContactBinding:
    """The contacts of chosen bodies (sensors), in total or with each of some other bodies (filters).

    Made by `scene.create_contact_binding`. S is `sensor_count`, F `filter_count` and C `max_contact_data_count`.

    Reads fill the caller's contiguous NumPy, torch or other DLPack buffers: float32 (or float64 in a 64-bit scene),
    with counts and starts in int32 or uint32. A buffer that is wrong raises, and nothing is written.

    Forces (N) act on the sensor, in the world frame, and are the impulse of the whole last step over dt. Everything is
    zero until a step has run since the binding was made. It is not thread-safe.

    On a GPU, a read into buffers on the device does not wait. The number of contacts is then a tensor without axes,
    and the warning that they did not fit comes from a later step.
    """

    _is_open = False

    def __init__(
        self, batch: Batch, link_paths: list[str], sensor_patterns: Any, filter_patterns: Any, **sizes: Any
    ) -> None:
        simulation, chosen = batch.simulation, create_contact_binding_options(**sizes)
        thresholds = [link.record.report_threshold for link in simulation.assembly.links]
        self._batch, self._paths = batch, Paths(link_paths, batch.n_envs)
        self._rows = rows = select_sensors(
            self._paths,
            np.array([threshold is not None for threshold in thresholds], bool),
            patterns("sensor_patterns", sensor_patterns),
            patterns("filter_patterns", [] if filter_patterns is None else filter_patterns),
            chosen.filters_per_sensor,
        )
        self._capacity = chosen.max_contact_data_count
        starts = np.searchsorted(rows.envs, np.arange(self._paths.n_envs + 1)).astype(np.int32)
        self._device = device = simulation.arena.device
        common = [device.put(a) for a in (starts, rows.links, np.array([t or 0 for t in thresholds], batch.dtype))]
        self._filtered = *common, device.put(rows.filters), self.filter_count
        self._unfiltered = *common, device.put(np.full(self.sensor_count, kernels.ANY_LINK, np.int32)), 1
        self._reals = tuple(dict.fromkeys(("float32", batch.dtype.name)))
        self._made_at, self._is_open = simulation.n_steps, True

    @property
    def sensor_count(self) -> int:
        """S: the number of sensors, over all environments."""
        return len(self._rows.links)

    @property
    def filter_count(self) -> int:
        """F: the number of filters of each sensor."""
        return self._rows.filters.shape[1]

    @property
    def max_contact_data_count(self) -> int:
        """C: the number of rows in the buffers of the per-contact reads."""
        return self._capacity

    @property
    def sensor_paths(self) -> list[str]:
        """The path of each sensor, in the order of the rows: by environment, then pattern, then link."""
        return [self._paths.of(body) for body in self._bodies(self._rows.links).tolist()]

    @property
    def filter_paths(self) -> list[list[str]]:
        """The path of each filter, indexed as [sensor][filter]."""
        return [list(map(self._paths.of, row)) for row in self._bodies(self._rows.filters.T).T.tolist()]

    def read_net_forces(self, output: Any) -> None:
        """Fill [S, 3] with the total normal force (N, world frame) on each sensor, whatever the filters.

        As in PhysX, friction is left out.
        """
        self._sum(output, (self.sensor_count, 3), self._unfiltered, of_friction=False)

    def read_net_friction_forces(self, output: Any) -> None:
        """Fill [S, 3] with the total friction force (N, world frame) on each sensor, whatever the filters.

        Added to the normal force, it equals `ContactForce` in the world frame.
        """
        self._sum(output, (self.sensor_count, 3), self._unfiltered, of_friction=True)

    def read_force_matrix(self, output: Any) -> None:
        """Fill [S, F, 3] with the normal force (N, world frame) of each filter on its sensor; zero if not touching."""
        self._sum(output, (self.sensor_count, self.filter_count, 3), self._filtered, of_friction=False)

    def read_friction_force_matrix(self, output: Any) -> None:
        """Fill [S, F, 3] with the friction force (N, world frame) of each filter on its sensor."""
        self._sum(output, (self.sensor_count, self.filter_count, 3), self._filtered, of_friction=True)

    def read_contact_data(
        self, contact_forces: Any, positions: Any, normals: Any, separations: Any, counts: Any, start_indices: Any
    ) -> Any:
        """List the contacts between each sensor and each of its filters. Returns how many the step produced.

        If there are more than C, it fills what fits and warns. Counts cover only what was written and starts are
        clamped to C, so every slice is valid.

        Args:
            contact_forces: [C, 1]: the magnitude of the normal force, in N.
            positions: [C, 3] m, in the world frame.
            normals: [C, 3] unit vectors in the world frame. Force times normal acts on the sensor.
            separations: [C, 1] m; negative for an overlap.
            counts, start_indices: [S, F]: the number of contacts of each pair, and the row of its first.
        """
        self._require(needs_filters=True)
        targets = self._point_targets(contact_forces, positions, normals, separations)
        return self._fill(targets, counts, start_indices)

    def read_friction_data(self, friction_forces: Any, friction_points: Any, counts: Any, start_indices: Any) -> Any:
        """List the friction at each contact, in the order of `read_contact_data`. Returns how many the step produced.

        Args:
            friction_forces: [C, 3] N on the sensor, in the world frame.
            friction_points: [C, 3] m, in the world frame.
            counts, start_indices: [S, F], as in `read_contact_data`.
        """
        self._require(needs_filters=True)
        targets = self._targets(
            friction_forces=(friction_forces, _FRICTION), friction_points=(friction_points, _POSITION)
        )
        return self._fill(targets, counts, start_indices)

    def read_raw_contact_data(
        self, contact_forces: Any, positions: Any, normals: Any, separations: Any, sensor_layout: Any, actor_ids: Any
    ) -> Any:
        """As `read_contact_data`, for all contacts, grouped by sensor. `sensor_layout` is [S, 2], count and start;
        `actor_ids` is [C, 2] uint64, the sensor's and the other body's."""
        self._require(needs_filters=False)
        targets = self._point_targets(contact_forces, positions, normals, separations)
        layout = Target("sensor_layout", sensor_layout, (self.sensor_count, 2), COUNTS, self._device)
        actors = Target("actor_ids", actor_ids, (self._capacity, 2), IDS, self._device)
        listing = self._list(self._unfiltered, targets)
        layout.write(self._device.xp.stack([listing.counts, listing.starts], 1))
        actors.write((cast(listing.bodies, np.int64) + (self._first_id - 1)) * (listing.bodies > 0))
        return self._count_produced(listing, layout)

    read_net_normal_forces = read_net_forces
    read_normal_force_matrix = read_force_matrix
    read_normal_contact_data = read_contact_data
    read_friction_contact_data = read_friction_data

    def get_other_actor_paths_from_ids(self, ids: Any) -> list[str]:
        """The path of each body in `ids`, a 1-D int64 or uint64 array of ids from `read_raw_contact_data`.

        0, an unknown id, or one from another or a destroyed scene gives "".
        """
        self._require_open()
        array = as_array("ids", ids, self._device)
        if array.ndim != 1 or dtype_name(array.dtype) not in IDS:
            raise ArgumentError(f"ids is {array.dtype} of shape {tuple(array.shape)}; give 1-D int64 or uint64.")
        known = range(self._paths.n_envs * self._paths.n_links if self._batch.is_built else 0)
        bodies = (actor - self._first_id for actor in array.tolist())
        return [self._paths.of(body) if body in known else "" for body in bodies]

    def destroy(self) -> None:
        """Close the binding. Any later read raises; destroying it again does not."""
        self._is_open = False

    def __enter__(self) -> Self:
        self._require_open()
        return self

    def __exit__(self, *exception: object) -> None:
        self.destroy()

    def __del__(self) -> None:
        if self._is_open:
            warnings.warn("A contact binding was never destroyed; use a with block.", ResourceWarning, stacklevel=1)

    @property
    def _first_id(self) -> int:
        return (self._batch.serial << _BODY_BITS) + 1

    def _bodies(self, links: NDArray[Any]) -> NDArray[Any]:
        self._require_open()
        return self._rows.envs * self._paths.n_links + links

    def _require_open(self) -> None:
        if not self._is_open:
            raise CallOrderError("This contact binding was destroyed; make another with scene.create_contact_binding.")

    def _require(self, needs_filters: bool) -> None:
        self._require_open()
        if needs_filters and not self.filter_count:
            raise ArgumentError("This read needs filters_per_sensor > 0; read_raw_contact_data needs no filter.")
        if not self._capacity:
            raise ArgumentError("This read needs room: make the binding with max_contact_data_count > 0.")

    def _run(self, kernel: Any, *arguments: Any) -> None:
        simulation = self._batch.simulation
        if simulation.n_steps > self._made_at:
            simulation.refresh()
            kernel(simulation.arena, *arguments)

    def _sum(self, output: Any, shape: tuple[int, ...], rows: tuple[Any, ...], of_friction: bool) -> None:
        self._require_open()
        target, arena = Target("output", output, shape, self._reals, self._device), self._batch.simulation.arena
        if self._device.holds(target.array) and target.dtype == self._reals[-1]:
            target.clear()
            self._run(kernels.sum_forces, target.array, int(of_friction), *rows)
        else:
            forces = arena.new_array(shape, zeroed=True)
            self._run(kernels.sum_forces, forces, int(of_friction), *rows)
            target.write(forces)

    def _targets(self, **buffers: tuple[Any, slice]) -> list[tuple[Target, slice]]:
        return [
            (Target(name, buffer, (self._capacity, part.stop - part.start), self._reals, self._device), part)
            for name, (buffer, part) in buffers.items()
        ]

    def _point_targets(self, *buffers: Any) -> list[tuple[Target, slice]]:
        names = "contact_forces", "positions", "normals", "separations"
        return self._targets(**dict(zip(names, zip(buffers, (_FORCE, _POSITION, _NORMAL, _SEPARATION)))))

    def _fill(self, targets: list[tuple[Target, slice]], counts: Any, start_indices: Any) -> Any:
        shape = self.sensor_count, self.filter_count
        given = {"counts": counts, "start_indices": start_indices}
        counts, starts = (Target(name, buffer, shape, COUNTS, self._device) for name, buffer in given.items())
        listing = self._list(self._filtered, targets)
        counts.write(listing.counts)
        starts.write(listing.starts)
        return self._count_produced(listing, counts)

    def _list(self, rows: tuple[Any, ...], targets: list[tuple[Target, slice]]) -> _Listing:
        """Count the contacts of each sensor and filter, find their first rows by a prefix sum, and fill the rows."""
        arena, room = self._batch.simulation.arena, self._capacity
        details = arena.new_array((room, kernels.Detail.size), zeroed=True)
        bodies = arena.new_array((room, kernels.Bodies.size), Kind.INT, zeroed=True)
        counts = arena.new_array((self.sensor_count * rows[-1],), Kind.INT, zeroed=True)
        self._run(kernels.list_details, counts, 0, details, bodies, *rows)
        ends = counts.cumsum(0)
        starts = (ends - counts).clip(0, room)
        self._run(kernels.list_details, cast(starts, np.int32), room, details, bodies, *rows)
        for target, part in targets:
            target.write(details[:, part])
        return _Listing(bodies, ends.clip(0, room) - starts, starts, ends[-1])

    def _count_produced(self, listing: _Listing, counts: Target) -> Any:
        """An integer, unless the caller keeps the counts on the device."""
        stays = self._batch.simulation.arena.layout.is_gpu and self._device.holds(counts.array)
        produced, request = listing.produced if stays else np.int64(int(listing.produced)), self._batch.reading()
        amount = "too many" if request.is_on_device(produced) else int(produced)
        request.warn(
            produced > self._capacity,
            f"The step produced {amount} contacts, but max_contact_data_count={self._capacity}; "
            "the rest were left out. Make the binding with more room.",
        )
        return produced if stays else int(produced)
