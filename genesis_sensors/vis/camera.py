"""What `scene.add_camera` returns."""

from __future__ import annotations

import contextlib
import math
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import StrictBool, model_validator

from ..common import arguments
from ..common.validation import Integer, Options, Positive, brief
from ..entity import RigidEntity, RigidLink
from ..errors import ArgumentError, CallOrderError, warn
from ..options.vis import PASSED_OVER, FieldOfView, Resolution
from ..sensors.camera import link_transforms
from ..sensors.camera_options import RigidTransform
from . import marks, movies, renderer
from .drawn_scene import DrawnScene
from .files import output_path
from .following import Following, follow_entity
from .setting import DAYLIGHT, Setting, links_of
from .view import View


class add_camera(Options):  # named so that its errors read as the call's
    _passed_over = PASSED_OVER["add_camera"]

    model: Literal["pinhole"] = "pinhole"
    res: Resolution
    fov: FieldOfView
    near: Positive = 0.1
    far: Positive = 20.0
    debug: StrictBool = False
    env_idx: Integer | None = None
    GUI: StrictBool = False

    @model_validator(mode="after")
    def _check_clipping(self) -> add_camera:
        if self.near >= self.far:
            raise ValueError(f"near={self.near} must be under far={self.far}")
        return self


class attach(Options):
    offset_T: RigidTransform


class recording(Options):
    fps: Positive


@dataclass
class _Film:
    path: Path | None
    fps: float
    frames: list[NDArray[np.uint8]] = field(default_factory=list)
    is_rendered_by_hand: bool = False  # until then, the camera takes its own pictures as the scene steps
    age: float = 0.0  # s that it has been running for

    def save(self) -> None:
        if self.path is not None and self.frames:
            movies.write_movie(self.path, self.frames, self.fps)
            self.frames = []


class Camera:
    """A pinhole camera. `res` is (width, height); poses are in m, in the world as it is drawn, or in the coordinates
    of the environment `env_idx` if the camera has one."""

    def __init__(
        self,
        idx: int,
        drawn: Callable[[], DrawnScene],
        entities: list[RigidEntity],
        pos: Any,
        lookat: Any,
        up: Any,
        **options: Any,
    ) -> None:
        self._options = chosen = add_camera(**options)
        self.idx, self.res, self.fov, self.near, self.far = idx, chosen.res, chosen.fov, chosen.near, chosen.far
        self._drawn, self._view = drawn, View.of(pos, lookat, up, chosen.fov, chosen.near, chosen.far)
        self._entities = entities
        self._attached: tuple[RigidLink, NDArray[Any]] | None = None
        self._followed: Following | None = None
        self._film: _Film | None = None
        self._is_filming = False
        if chosen.GUI:
            warn("add_camera(GUI=True) opens no window. Use show_viewer=True, or camera.save_image(filename).")

    @property
    def pos(self) -> NDArray[Any]:
        """(3,) m: where the camera is now, in the world."""
        return self._present_view().pos.copy()

    @property
    def lookat(self) -> NDArray[Any]:
        """(3,) m: the point in the world that it looks at."""
        return self._present_view().lookat.copy()

    @property
    def up(self) -> NDArray[Any]:
        """(3,): the direction in the world that is up in the picture. It need not be normal to the line of sight."""
        return (self._present_view() if self._attached else self._view).up.copy()

    @property
    def intrinsics(self) -> NDArray[Any]:
        """(3, 3), in pixels. The picture's top left corner is (0, 0), and that pixel's middle is (0.5, 0.5)."""
        width, height = self.res
        focal = self._view.focal(height)
        return np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])

    @property
    def extrinsics(self) -> NDArray[Any]:
        """(4, 4): from the world to a frame whose x points right, y down and z forward."""
        view = self._present_view()
        return np.vstack([np.column_stack([view.axes, -view.axes @ view.pos]), (0, 0, 0, 1)])

    @property
    def transform(self) -> NDArray[Any]:
        """(4, 4): the camera's pose in the world. It looks along its -z, with its y up."""
        return np.linalg.inv(self.extrinsics) * (1, -1, -1, 1)

    def set_pose(self, transform: Any = None, pos: Any = None, lookat: Any = None, up: Any = None) -> None:
        """Give a `transform` (4, 4), or any of `pos`, `lookat` and `up` (3,); the others stay as they are."""
        if self._attached is not None:
            warn("set_pose does not move a camera that is attached. Call detach(), or attach() with another offset_T.")
            return
        self._view = self._present_view().changed(transform, pos, lookat, up)
        if self._followed is not None and self._followed.entity.is_built:
            self._start()

    def follow_entity(self, entity: RigidEntity | None, fixed_axis: Any = (None, None, None), **manner: Any) -> None:
        """From now on, move along x and y as the entity's base does. None stops that.

        Args:
            fixed_axis: For x, y and z, None or the coordinate (m) at which the camera is held.
            smoothing: The fraction of the camera's lag that remains after each step, in [0, 1). None is no lag.
            fix_orientation: True, the default, keeps its direction. False turns it towards the base.
        """
        options = follow_entity(fixed_axis=fixed_axis, **manner)
        if entity is not None and self._attached is not None:
            raise CallOrderError("This camera is attached to a link; call detach() before follow_entity().")
        if entity is not None and not any(entity is own for own in self._entities):
            raise ArgumentError(f"entity={brief(entity)}: give an entity of this scene.")
        self._view = self._present_view() if self._followed else self._view
        self._followed = None if entity is None else Following(entity, options)
        if entity is not None and entity.is_built:
            self._start()

    def unfollow_entity(self) -> None:
        """Stop following, and stay where the camera is now."""
        self.follow_entity(None)

    def attach(self, rigid_link: RigidLink, offset_T: Any) -> None:
        """From now on, ride on a link: the one in `env_idx`, or else in the first environment that is rendered.

        `offset_T` (4, 4) is the camera's pose in the link's frame, in m. It looks along its -z, with its y up.
        """
        if self._followed is not None:
            raise CallOrderError("This camera follows an entity; call follow_entity(None) before attach().")
        if not isinstance(rigid_link, RigidLink) or rigid_link.entity not in self._entities:
            raise ArgumentError(
                f"rigid_link={brief(rigid_link)}: give a link of this scene, from entity.get_link(name)."
            )
        self._attached = rigid_link, np.array(attach(offset_T=offset_T).offset_T)

    def move_to_attach(self) -> None:
        """Raise unless the camera is attached. Nothing else is needed, as its pose always follows the link."""
        if self._attached is None:
            raise CallOrderError("This camera is not attached; call attach(rigid_link, offset_T) first.")

    def detach(self) -> None:
        """Leave the link, if there is one, and stay where the camera is now."""
        with contextlib.suppress(CallOrderError):  # before `build`, it has not moved
            self._view = self._present_view() if self._attached else self._view
        self._attached = None

    def render(
        self,
        rgb: bool = True,
        depth: bool = False,
        segmentation: bool = False,
        colorize_seg: bool = False,
        normal: bool = False,
        *,
        antialiasing: bool = True,
        force_render: bool = True,
    ) -> tuple[Any, Any, Any, Any]:
        """The scene as it is now: `(rgb, depth, segmentation, normal)`, with None for what was not asked for.

        Each is a NumPy array (height, width, ...), top row first. Arrows, debug shapes and translucent bodies show in
        `rgb` only. Every picture is fresh and anti-aliased, whatever the last two arguments say.

        Returns:
            rgb: (height, width, 3) uint8.
            depth: (height, width) float32: m along the camera's axis; `far` where nothing is nearer.
            segmentation: (height, width) int32: 1 + the link's `idx` (or its entity's, by
                `VisOptions.segmentation_level`), and 0 for nothing.
                With `colorize_seg`, a colour (height, width, 3) uint8 for each.
            normal: (height, width, 3) float32: unit vectors in the world frame, and zero for nothing.
        """
        arguments.idle_flags(antialiasing=antialiasing, force_render=force_render)
        picture = self._take_picture()
        if self._film is not None and self._is_filming:
            if not self._film.is_rendered_by_hand:
                self._film.frames, self._film.is_rendered_by_hand = [], True
            self._film.frames.append(picture.rgb.copy())
        segments = self._segments(picture.link, colorize_seg) if segmentation else None
        return (
            picture.rgb if rgb else None,
            picture.depth if depth else None,
            segments,
            picture.normal if normal else None,
        )

    def save_image(self, filename: Any) -> None:
        """Write the scene as it is now to a PNG file."""
        movies.write_png(output_path("filename", filename, (".png",)), self._take_picture().rgb)

    def start_recording(self, save_to_filename: Any = None, fps: float | None = None) -> None:
        """Keep the picture of every `render` from now on, or go on after `pause_recording`. If you call none, the
        camera takes `fps` pictures (60 by default) of each simulated second as the scene steps; the first `render`
        discards those.

        A `.gif` or `.mp4` that is named here is checked at once, and is written even if the script ends early.
        """
        film = self._configured(self._film or _Film(None, 60.0), save_to_filename, fps)
        if self._film is None:
            self._film, self._save_at_exit = film, weakref.finalize(self, film.save)
        self._is_filming = True

    def pause_recording(self) -> None:
        """Keep no more pictures until the next `start_recording`. Those so far are not lost."""
        self._is_filming = False

    def stop_recording(self, save_to_filename: Any = None, fps: float | None = None) -> None:
        """Write the pictures as a `.gif` or `.mp4`. If that fails, they are kept.

        `fps` defaults to that of `start_recording`, or else 60. With no name from either call, the file is
        `camera_<idx>.gif`.
        """
        if self._film is None or not self._film.frames:
            raise CallOrderError("There is nothing to save: call start_recording(), then step or render().")
        is_unnamed = save_to_filename is None and self._film.path is None
        self._configured(self._film, f"camera_{self.idx}.gif" if is_unnamed else save_to_filename, fps).save()
        self._close()

    def _after_step(self, dt: float) -> None:
        if (film := self._film) is not None and self._is_filming and not film.is_rendered_by_hand:
            film.age += dt
            if (n_due := math.ceil(film.age * film.fps - 1e-6) - len(film.frames)) > 0:
                film.frames += [self._take_picture().rgb] * n_due

    def _close(self) -> None:
        if self._film is not None:
            self._film, self._is_filming = None, False
            self._save_at_exit()

    @staticmethod
    def _configured(film: _Film, filename: Any, fps: float | None) -> _Film:
        rate = film.fps if fps is None else recording(fps=fps).fps
        film.path, film.fps = film.path if filename is None else movies.movie_path("save_to_filename", filename), rate
        return film

    def _env(self) -> int | None:
        env_idx = self._options.env_idx
        return None if env_idx is None else arguments.index("env_idx", env_idx, len(self._drawn().offsets))

    def _present_view(self) -> View:
        if self._attached is not None:
            return self._view_from(*self._attached)
        if self._followed is None or not self._followed.entity.is_built:
            return self._view
        return self._followed.view(self._view, self._position_of(self._followed.entity), self._drawn().scene.t)

    def _start(self) -> None:
        """Once the scene is built: check the environment, and follow from where the entity is now."""
        self._env()
        if self._followed is not None:
            self._followed.start(self._position_of(self._followed.entity), self._drawn().scene.t)

    def _position_of(self, entity: RigidEntity) -> NDArray[Any]:
        """The position of its base, in the coordinates that the camera's pose is given in."""
        drawn, env = self._drawn(), self._env()
        return drawn.position_of(entity, env) - (0 if env is None else drawn.offsets[env])

    def _view_from(self, link: RigidLink, offset: NDArray[Any]) -> View:
        drawn, own_env = self._drawn(), self._env()
        env = drawn.envs[0] if own_env is None else own_env
        transform = link_transforms(link, [env] if drawn.scene.n_envs else None)[0] @ offset
        view = View.at(transform, self._view.distance, self.fov, self.near, self.far)
        return view.shifted(drawn.offsets[env]) if own_env is None else view

    def _drawn_view(self) -> View:
        env, view = self._env(), self._present_view()
        return view if env is None else view.shifted(self._drawn().offsets[env])

    def _take_picture(self) -> renderer.Picture:
        drawn = self._drawn()
        frame = drawn.frame(self._env(), with_marks=self._options.debug)
        setting = self._attached and Setting(DAYLIGHT, carrier=links_of(drawn, self._attached[0].entity))
        return renderer.render(drawn.parts, frame, self._drawn_view(), self.res, drawn.options, setting)

    def _segments(self, links: NDArray[Any], colorize: bool) -> NDArray[Any]:
        drawn = self._drawn()
        links = np.append(drawn.real_links, np.int32(-1))[links]
        if drawn.options.segmentation_level == "entity":
            links = np.array([*(link.entity for link in drawn.links), -1], np.int32)[links]
        # Multiples modulo a prime give neighbouring indices distinct colours, and the background black.
        return ((links[..., None] + 1) * (97, 57, 157) % 251).astype(np.uint8) if colorize else links + 1

    def _outline(self) -> marks.Marks:
        """The edges of its view frustum, cut off before `near` so that the camera does not see them."""
        view, (width, height) = self._drawn_view(), self.res
        corners = np.array([(-1, -1, 1), (1, -1, 1), (1, 1, 1), (-1, 1, 1)]) * (
            width / 2,
            height / 2,
            view.focal(height),
        )
        rays = corners / view.focal(height) * min(0.9 * view.near, 0.1) @ view.axes
        starts, vectors = np.vstack([0 * rays, rays]), np.vstack([rays, np.roll(rays, 1, axis=0) - rays])
        return marks.make(marks.Kind.LINE, view.pos + starts, vectors, min(view.near, 0.1) / 50, (0.2, 0.2, 0.2, 1))
