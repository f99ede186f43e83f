"""`scene.draw_debug_arrow` and the other debug shapes."""

from typing import Annotated, Any, NoReturn

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ..common import arguments
from ..common.validation import Color, NonNegative, Options, Positive, brief
from ..entity import RigidEntity
from ..errors import ArgumentError, UnsupportedError
from ..model.meshes import unit
from ..utils import geom
from . import marks
from .marks import Kind, Marks
from .scenery import turn_z_to

_RED = (0.9, 0.1, 0.15, 1.0)
_POINT_RADIUS = 0.003  # m


class draw_debug(Options):  # named so that its errors read as the call's
    color: Color = _RED
    radius: Positive = 1.0
    wireframe_radius: Positive = 1.0
    axis_length: Positive = 1.0
    axis_radius: Positive = 1.0
    origin_size: NonNegative = 0.0
    density: Annotated[Positive, Field(le=1)] = 1.0
    frame_scaling: Positive = 1.0


class DebugObject:
    """What a `draw_debug_...` call returns, for `clear_debug_object` and `update_debug_objects`."""

    def __init__(self, drawn: Marks, pose: NDArray[Any]) -> None:
        self._drawn, self._pose = drawn, pose

    def _at(self, pose: NDArray[Any]) -> Marks:
        move, moved = pose @ np.linalg.pinv(self._pose), self._drawn.copy()
        if (moved["kind"] == Kind.BOX).any() and not np.allclose(move[:3, :3], np.eye(3)):
            raise ArgumentError("A filled box cannot be turned; draw it with wireframe=True.")
        moved["start"], moved["vector"] = (
            moved["start"] @ move[:3, :3].T + move[:3, 3],
            moved["vector"] @ move[:3, :3].T,
        )
        return moved[marks.is_drawable(moved)]


class DebugDrawing:
    """Shapes that stay in the viewer, in replays and in debug cameras until they are cleared.

    Positions are in m, in the world as it is drawn: add `scene.envs_offset[k]` to a position read from environment k.
    Colours are RGB or RGBA, from 0 to 1.
    """

    def __init__(self) -> None:
        self._debug_objects: dict[DebugObject, Marks] = {}

    def draw_debug_arrow(
        self, pos: Any, vec: Any = (0, 0, 1), radius: float = 0.01, color: Any = _RED
    ) -> DebugObject | None:
        """An arrow from `pos` (3,) to `pos + vec`. A zero vector draws nothing and returns None."""
        arrow = _marks(Kind.ARROW, _array("pos", pos, 3), _array("vec", vec, 3), radius, color)
        if not len(arrow):
            return None
        return self._keep(arrow, geom.trans_quat_to_T(arrow["start"], turn_z_to(unit(arrow["vector"])).astype("f4"))[0])

    def draw_debug_line(self, start: Any, end: Any, radius: float = 0.002, color: Any = _RED) -> DebugObject:
        """A line between two points (3,)."""
        first = _array("start", start, 3)
        return self._keep(_marks(Kind.LINE, first, _array("end", end, 3) - first, radius, color))

    def draw_debug_sphere(self, pos: Any, radius: float = 0.01, color: Any = _RED) -> DebugObject:
        """A sphere about `pos` (3,)."""
        center = _array("pos", pos, 3)
        return self._keep(_marks(Kind.SPHERE, center, 0, radius, color), geom.trans_to_T(center))

    def draw_debug_spheres(self, poss: Any, radius: float = 0.01, color: Any = _RED) -> DebugObject:
        """A sphere about each of `poss` (n, 3)."""
        return self._keep(_marks(Kind.SPHERE, _rows("poss", poss, 3), 0, radius, color))

    def draw_debug_points(self, poss: Any, colors: Any = (1.0, 0.0, 0.0, 0.5)) -> DebugObject:
        """A dot of 3 mm radius at each of `poss` (n, 3), with one colour or one for each."""
        centers, shades = _rows("poss", poss, 3), np.atleast_2d(arguments.numbers("colors", colors, np.float32))
        if (
            shades.shape not in [(n, width) for n in (1, len(centers)) for width in (3, 4)]
            or (abs(shades - 0.5) > 0.5).any()
        ):
            raise ArgumentError(f"colors={brief(colors)}: give RGB or RGBA from 0 to 1, once or for each point.")
        rgba = np.pad(shades, ((0, 0), (0, 4 - shades.shape[1])), constant_values=1)
        return self._keep(marks.make(Kind.SPHERE, centers, 0, _POINT_RADIUS, rgba))

    def draw_debug_trajectory(self, poss: Any, radius: float = 0.002, color: Any = _RED) -> DebugObject:
        """A line through `poss` (n, 3)."""
        points = _rows("poss", poss, 3)
        return self._keep(_marks(Kind.LINE, points[:-1], np.diff(points, axis=0), radius, color))

    def draw_debug_box(
        self, bounds: Any, color: Any = _RED, wireframe: bool = True, wireframe_radius: float = 0.0015
    ) -> DebugObject:
        """A box along the world's axes, between the corners `bounds` (2, 3)."""
        corner, opposite = _array("bounds", bounds, 2, 3)
        size, radius = opposite - corner, draw_debug(wireframe_radius=wireframe_radius).wireframe_radius
        if not arguments.flag("wireframe", wireframe):
            return self._keep(_marks(Kind.BOX, corner, size, radius, color))
        corners = np.indices((2, 2, 2)).reshape(3, -1).T
        firsts, axes = np.nonzero(corners == 0)
        return self._keep(_marks(Kind.LINE, corner + corners[firsts] * size, np.diag(size)[axes], radius, color))

    def draw_debug_frame(
        self, T: Any, axis_length: float = 1.0, origin_size: float = 0.015, axis_radius: float = 0.01, color: Any = None
    ) -> DebugObject:
        """The x, y and z axes of a transform (4, 4) round a sphere, in `color` or else in red, green and blue."""
        transform = _array("T", T, 4, 4)
        return self._keep(_frames(transform[None], axis_length, origin_size, axis_radius, color), transform)

    def draw_debug_frames(
        self,
        Ts: Any,
        axis_length: float = 1.0,
        origin_size: float = 0.015,
        axis_radius: float = 0.01,
        color: Any = None,
    ) -> DebugObject:
        """As `draw_debug_frame`, for each of (n, 4, 4)."""
        return self._keep(_frames(_rows("Ts", Ts, 4, 4), axis_length, origin_size, axis_radius, color))

    def draw_debug_path(
        self, qposs: Any, entity: RigidEntity, link_idx: int = -1, density: float = 0.3, frame_scaling: float = 1.0
    ) -> DebugObject:
        """A link's frames along a path (waypoints, n_qs) of an entity, in the first environment's own coordinates.

        Args:
            link_idx: The link's index within the entity; -1 is the last.
            density: The fraction of the waypoints that are drawn.
            frame_scaling: 1 gives axes of 0.1 m.
        """
        if not isinstance(entity, RigidEntity):
            raise ArgumentError(f"entity={brief(entity)}: give an entity of this scene.")
        style, path = draw_debug(density=density, frame_scaling=frame_scaling), arguments.numbers("qposs", qposs)
        if path.shape[1:] not in ((entity.n_qs,), (1, entity.n_qs)) or not len(path):
            raise ArgumentError(f"qposs has shape {path.shape}; give (waypoints, {entity.n_qs}), of one environment.")
        link = arguments.index("link_idx", link_idx, entity.n_links)
        drawn = np.linspace(0, len(path) - 1, max(round(len(path) * style.density), 2)).round().astype(int)
        poses = [
            geom.trans_quat_to_T(*entity.forward_kinematics(path[k].ravel(), None, link)) for k in np.unique(drawn)
        ]
        transforms = np.array([pose.reshape(-1, 4, 4)[0].numpy(force=True) for pose in poses])
        return self._keep(_frames(transforms, 0.1 * style.frame_scaling, 0.001, 0.005 * style.frame_scaling))

    def draw_debug_mesh(self, *args: Any, **options: Any) -> NoReturn:
        """Not supported. Add the mesh as an entity before `build`, with `material=gs.materials.Kinematic()`."""
        raise UnsupportedError("draw_debug_mesh: add the mesh before build, with material=gs.materials.Kinematic().")

    def update_debug_objects(self, objs: Any, poses: Any) -> None:
        """Move each object to a new pose (4, 4) in the world.

        The pose of a single sphere is at its centre, that of a single frame is the frame, and that of an arrow is at
        its tail with z along it. For any other object, the pose is applied to the points that it was drawn with.
        """
        transforms = _rows("poses", poses, 4, 4)
        if not isinstance(objs, list | tuple) or len(objs) != len(transforms):
            raise ArgumentError(f"objs={brief(objs)}: give a list of {len(transforms)}, one for each of the poses.")
        if not all(isinstance(obj, DebugObject) and obj in self._debug_objects for obj in objs):
            raise ArgumentError(f"objs={brief(objs)}: give what draw_debug_... calls returned, and is not cleared.")
        self._debug_objects.update({obj: obj._at(transform) for obj, transform in zip(objs, transforms)})

    def clear_debug_object(self, obj: DebugObject | None) -> None:
        """Remove what one call drew. None, and an object that is already gone, are ignored."""
        if obj is None:
            return
        if not isinstance(obj, DebugObject):
            raise ArgumentError(f"obj={brief(obj)}: give what a draw_debug_... call returned.")
        self._debug_objects.pop(obj, None)

    def clear_debug_objects(self) -> None:
        """Remove all that the `draw_debug_...` calls drew. Sensors go on drawing."""
        self._debug_objects.clear()

    def _keep(self, drawn: Marks, pose: NDArray[Any] | None = None) -> DebugObject:
        handle = DebugObject(drawn, np.eye(4) if pose is None else pose.astype(float))
        self._debug_objects[handle] = drawn
        return handle


def _marks(kind: Kind, start: NDArray[Any], vector: Any, radius: float, color: Any) -> Marks:
    style = draw_debug(radius=radius, color=color)
    return marks.make(kind, start, vector, style.radius, marks.with_alpha(style.color))


def _frames(
    transforms: NDArray[Any], axis_length: float, origin_size: float, axis_radius: float, color: Any = None
) -> Marks:
    sizes = draw_debug(axis_length=axis_length, origin_size=origin_size, axis_radius=axis_radius)
    axes = marks.axes(transforms[:, :3, 3], transforms[:, :3, :3], sizes.axis_length, sizes.axis_radius)
    if color is not None:
        axes["color"] = marks.with_alpha(draw_debug(color=color).color)
    return marks.together(
        [axes, marks.make(Kind.SPHERE, transforms[:, :3, 3], 0, sizes.origin_size, (0.3, 0.3, 0.3, 1))]
    )


def _rows(name: str, value: Any, *shape: int) -> NDArray[Any]:
    array = arguments.numbers(name, value, np.float32)
    if array.size and array.shape[-len(shape) :] != shape:
        raise ArgumentError(f"{name} has shape {array.shape}; give (n, {', '.join(map(str, shape))}).")
    return array.reshape(-1, *shape)


def _array(name: str, value: Any, *shape: int) -> NDArray[Any]:
    """A batch of one environment will do."""
    array = arguments.numbers(name, value, np.float32)
    if array.shape not in (shape, (1, *shape)):
        raise ArgumentError(f"{name} has shape {array.shape}; give {shape}.")
    return array.reshape(shape)
