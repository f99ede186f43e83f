"""The rays of a ray sensor, in its own frame: x forwards, y to the left, z up."""

import math
from typing import Annotated, Any

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field

from .. import runtime
from ..common import arguments
from ..common.validation import MAX_COUNT, NonNegative, Number, Options, Positive, PositiveCount, Vector3, brief
from ..errors import ArgumentError, warn
from ..options.vis import FieldOfView

_ROUNDING = 1e-6  # of a step: so that 1.6 / 0.1 counts as 16


class RaycastPattern:
    """Any rays, in the sensor's frame: directions (..., 3), and starts (m) that broadcast to them.

    A subclass may instead define `_get_return_shape`, and `compute_ray_dirs` and `compute_ray_starts`, which fill the
    tensors `_ray_dirs` and `_ray_starts`.
    """

    def __init__(self, ray_dirs: Any = None, ray_starts: Any = (0.0, 0.0, 0.0)) -> None:
        if ray_dirs is None:
            self._return_shape = tuple(self._get_return_shape())
            self._ray_dirs, self._ray_starts = torch.zeros(2, *self._return_shape, 3, device="cpu")
            self.compute_ray_dirs()
            self.compute_ray_starts()
            ray_dirs, ray_starts = self._ray_dirs, self._ray_starts
        self._ray_starts, self._ray_dirs = map(torch.from_numpy, checked_rays(ray_starts, ray_dirs))
        self._return_shape = tuple(self._ray_dirs.shape[:-1])

    @property
    def return_shape(self) -> tuple[int, ...]:
        return self._return_shape

    @property
    def ray_dirs(self) -> torch.Tensor:
        """(*return_shape, 3), of unit length, in the sensor's frame."""
        return _as_given_to_users(self._ray_dirs)

    @property
    def ray_starts(self) -> torch.Tensor:
        """(*return_shape, 3) m, in the sensor's frame."""
        return _as_given_to_users(self._ray_starts)

    def compute_ray_dirs(self) -> None:
        """For a subclass to fill `_ray_dirs`. Without it the directions stay zero, which is refused."""

    def compute_ray_starts(self) -> None:
        """For a subclass to fill `_ray_starts`. Without it all rays start at the sensor's origin."""

    def _get_return_shape(self) -> tuple[int, ...]:
        raise ArgumentError("RaycastPattern needs ray_dirs, or a subclass that defines _get_return_shape.")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.return_shape} rays>"


def checked_rays(ray_starts: Any, ray_dirs: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Starts and unit directions, of one shape."""
    starts, dirs = (
        arguments.numbers(name, given, np.dtype(float))
        for name, given in (("ray_starts", ray_starts), ("ray_dirs", ray_dirs))
    )
    if dirs.shape[-1:] != (3,) or starts.shape[-1:] != (3,) or not dirs.size * starts.size:
        raise ArgumentError(f"ray_dirs and ray_starts have shapes {dirs.shape} and {starts.shape}; give (..., 3).")
    try:
        starts, dirs = np.broadcast_arrays(starts, np.atleast_2d(dirs))
    except ValueError:
        raise ArgumentError(
            f"ray_starts has shape {starts.shape}, which does not fit ray_dirs' {dirs.shape}."
        ) from None
    if ((lengths := np.linalg.norm(dirs, axis=-1, keepdims=True)) < 1e-12).any():
        raise ArgumentError(f"ray_dirs={brief(ray_dirs)} holds a direction of zero length.")
    return starts.copy(), dirs / lengths


def _as_given_to_users(rays: torch.Tensor) -> torch.Tensor:
    if not runtime.is_initialized():
        return rays.float()
    return rays.to(runtime.current_layout().torch_device, runtime.current_layout().dtype, copy=True)


def _checked(pattern: RaycastPattern, fields: type[Options], **given: Any) -> Any:
    """Its arguments, which also become its attributes."""
    try:
        chosen = fields(**given)
    except ArgumentError as error:
        raise ArgumentError(str(error).replace(fields.__name__, type(pattern).__name__, 1)) from None
    vars(pattern).update(chosen)
    return chosen


def _refuse_too_many(pattern: RaycastPattern, count: float) -> None:
    if count > MAX_COUNT:
        raise ArgumentError(f"This {type(pattern).__name__} would have {count:.3g} rays; the most is {MAX_COUNT}.")


class _GridOptions(Options):
    resolution: Annotated[Number, Field(ge=0.001)]
    size: tuple[NonNegative, NonNegative]
    direction: Vector3


class GridPattern(RaycastPattern):
    """(nx, ny) rays along `direction` that start in the sensor's xy plane, `resolution` m apart, from -size / 2 up to
    +size / 2. `size` is (x, y), m."""

    def __init__(self, resolution: float = 0.1, size: Any = (2.0, 2.0), direction: Any = (0.0, 0.0, -1.0)) -> None:
        chosen = _checked(self, _GridOptions, resolution=resolution, size=size, direction=direction)
        if not any(chosen.direction):
            raise ArgumentError(f"GridPattern(direction={brief(direction)}): it has zero length.")
        counts = np.floor(np.array(chosen.size) / chosen.resolution * (1 + _ROUNDING)) + 1
        _refuse_too_many(self, counts.prod())
        axes = (np.arange(count) * chosen.resolution - extent / 2 for count, extent in zip(counts, chosen.size))
        x, y = np.meshgrid(*axes, indexing="ij")
        super().__init__(chosen.direction, np.stack([x, y, 0 * x], axis=-1))


def _span(fov: Any) -> Any:
    return [-fov / 2, fov / 2] if isinstance(fov, int | float) and not isinstance(fov, bool) else fov


_Span = Annotated[tuple[Number, Number], BeforeValidator(_span)]
_Angles = Annotated[tuple[Number, ...], Field(min_length=1)]


class _SphericalOptions(Options):
    fov: tuple[_Span | None, _Span | None]
    n_points: tuple[PositiveCount | None, PositiveCount | None]
    angular_resolution: tuple[Positive | None, Positive | None]
    angles: tuple[_Angles | None, _Angles | None]


class SphericalPattern(RaycastPattern):
    """(azimuths, elevations) rays from one point. Azimuth turns from +x towards +y, and elevation rises towards +z.

    Each argument is a pair, for azimuth and elevation, in degrees.

    Args:
        fov: A centred width, or (least, most). Both ends get a ray, but a full circle leaves out its last.
        n_points: How many, evenly spaced. A single one looks at the middle.
        angular_resolution: In place of that, the widest spacing.
        angles: In place of all these, the angles themselves.
    """

    def __init__(
        self,
        fov: Any = (360.0, 60.0),
        n_points: Any = (128, 64),
        angular_resolution: Any = (None, None),
        angles: Any = (None, None),
    ) -> None:
        given = {"fov": fov, "n_points": n_points, "angular_resolution": angular_resolution, "angles": angles}
        chosen = _checked(self, _SphericalOptions, **given)
        self.fov = fov
        by_axis = zip(chosen.fov, chosen.n_points, chosen.angular_resolution, chosen.angles)
        azimuths, elevations = (np.radians(listed or self._spread(*spacing)) for *spacing, listed in by_axis)
        _refuse_too_many(self, len(azimuths) * len(elevations))
        azimuth, elevation = np.meshgrid(azimuths, elevations, indexing="ij")
        level = np.cos(elevation)
        super().__init__(np.stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)], axis=-1))

    def _spread(self, span: Any, count: Any, resolution: Any) -> NDArray[Any]:
        if span is None and count and resolution:
            span = _span(resolution * (count - 1))
        elif span is None or not (count or resolution):
            raise ArgumentError("SphericalPattern needs, for each axis, two of fov, n_points and angular_resolution.")
        if not 0 <= (extent := span[1] - span[0]) <= 360 + _ROUNDING:
            raise ArgumentError(f"SphericalPattern: a fov of {tuple(span)} must rise, by at most 360 degrees.")
        is_full = extent > 360 - _ROUNDING
        count = np.ceil(extent / resolution * (1 - _ROUNDING)) + (not is_full) if resolution else count
        _refuse_too_many(self, count)
        return np.linspace(span[0], span[1], int(count), not is_full) if count > 1 else np.array([sum(span) / 2])


class _CameraOptions(Options):
    res: tuple[PositiveCount, PositiveCount]
    fx: Positive | None
    fy: Positive | None
    cx: Number | None
    cy: Number | None
    fov_horizontal: FieldOfView | None
    fov_vertical: FieldOfView | None


class DepthCameraPattern(RaycastPattern):
    """(height, width) rays of a pinhole camera that looks along +x. Pixel (u, v) looks along
    (1, -(u + 0.5 - cx) / fx, -(v + 0.5 - cy) / fy).

    Args:
        res: (width, height), in pixels.
        fx, fy: Focal lengths in pixels. They count only if both are given.
        cx, cy: The principal point in pixels, by default the middle.
        fov_horizontal, fov_vertical: Degrees. With one of them None, pixels are square.
    """

    def __init__(
        self,
        res: Any = (128, 96),
        fx: float | None = None,
        fy: float | None = None,
        cx: float | None = None,
        cy: float | None = None,
        fov_horizontal: float | None = 90.0,
        fov_vertical: float | None = None,
    ) -> None:
        fovs = {"fov_horizontal": fov_horizontal, "fov_vertical": fov_vertical}
        chosen = _checked(self, _CameraOptions, res=res, fx=fx, fy=fy, cx=cx, cy=cy, **fovs)
        self.width, self.height = chosen.res
        _refuse_too_many(self, self.width * self.height)
        self.fx, self.fy = _focal_lengths(chosen)
        self.cx = self.width / 2 if chosen.cx is None else chosen.cx
        self.cy = self.height / 2 if chosen.cy is None else chosen.cy
        v, u = np.indices((self.height, self.width)) + 0.5
        super().__init__(np.stack([np.ones_like(u), (self.cx - u) / self.fx, (self.cy - v) / self.fy], axis=-1))


def _focal_lengths(chosen: Any) -> tuple[float, float]:
    if chosen.fx and chosen.fy:
        return chosen.fx, chosen.fy
    fovs = chosen.fov_horizontal, chosen.fov_vertical
    lengths = [size / 2 / math.tan(math.radians(fov) / 2) for size, fov in zip(chosen.res, fovs) if fov]
    if not lengths:
        raise ArgumentError("DepthCameraPattern needs fx and fy, or fov_horizontal or fov_vertical.")
    if chosen.fx or chosen.fy:
        warn("DepthCameraPattern uses fx and fy only if both are given, so the field of view holds.")
    return lengths[0], lengths[-1]
