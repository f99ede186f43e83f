"""A camera as a sensor. It computes its own pose, and the scene supplies the renderer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ..common.arrays import to_numpy
from ..entity import RigidEntity, RigidLink
from ..errors import CallOrderError
from ..host.batch import Batch
from ..utils import geom
from .camera_options import RasterizerCameraOptions
from .canvas import Canvas
from .mounting import Mounting

_DRAWN_LENGTH = 0.15  # m, of the edges that `draw_debug` shows
_DRAWN_COLOR = (0.2, 0.2, 0.2, 1.0)


class CameraReading(NamedTuple):
    """A camera sensor's picture.

    Attributes:
        rgb: ([B,] height, width, 3) uint8, top row first.
    """

    rgb: torch.Tensor


class Shot(NamedTuple):
    """What a camera asks of the renderer: a picture of each of `envs`, from `transforms` (len(envs), 4, 4) in their own
    coordinates."""

    options: RasterizerCameraOptions
    envs: NDArray[Any]
    transforms: NDArray[Any]
    carrier: RigidEntity | None


class CameraSensor:
    """What `scene.add_sensor` returns for a camera. It renders when it is read, so `read_sensors` leaves it out."""

    def __init__(
        self,
        options: RasterizerCameraOptions,
        entity: RigidEntity | None,
        batch: Batch,
        shoot: Callable[[Shot], torch.Tensor],
        add_recorder: Callable[..., Any],
    ) -> None:
        mounting = Mounting.of(options, entity)
        self.options, self.entity = options, entity
        self.link: RigidLink | None = mounting.link  # None in the world
        self._batch, self._shoot, self._add_recorder = batch, shoot, add_recorder
        mount = geom.trans_quat_to_T(mounting.pose.pos, mounting.pose.quat)
        if options.offset_T is None:
            self._offset = mount @ geom.pos_lookat_up_to_T(options.pos, options.lookat, options.up)
        else:
            self._offset = (np.eye(4) if options.site is None else mount) @ np.array(options.offset_T)

    def read(self, envs_idx: Any = None) -> CameraReading:
        """A `CameraReading` of the chosen environments as they are now. One integer gives a picture without the axis
        B."""
        request = self._batch.on_host(envs_idx)
        chosen = None if request.envs is None else to_numpy(request.envs)
        envs = np.arange(request.n_rows) if chosen is None else chosen
        pictures = self._shoot(Shot(self.options, envs, self._transforms(chosen), self.entity))
        is_single = not self._batch.n_envs or isinstance(envs_idx, int | np.integer)
        return CameraReading(pictures[0] if is_single else pictures)

    def read_ground_truth(self, envs_idx: Any = None) -> CameraReading:
        """The same as `read`: a picture has no error and no delay."""
        return self.read(envs_idx)

    def move_to_attach(self) -> None:
        """Only checks that it is mounted on a link: every picture is taken from the link's present pose anyway."""
        if self.link is None:
            raise CallOrderError("This camera is fixed in the world; give it an entity_idx to mount it on a link.")

    def start_recording(self, rec_options: Any) -> Any:
        """Record `read()` after every step, or at the recorder's `hz`. Call it before `build`."""
        return self._add_recorder(self.read, rec_options)

    def _transforms(self, envs: NDArray[Any] | None) -> NDArray[Any]:
        """(environments, 4, 4), each in its own coordinates."""
        if self.link is None:
            return np.broadcast_to(self._offset, (max(self._batch.n_envs, 1) if envs is None else len(envs), 4, 4))
        return link_transforms(self.link, envs) @ self._offset

    def _draw(self, canvas: Canvas) -> None:
        width, height = self.options.res
        half_height = np.tan(np.radians(self.options.fov) / 2)
        corners = np.array([(x * width / height, y, -1 / half_height) for x in (-1, 1) for y in (-1, 1)])
        transforms = self._transforms(canvas.envs)
        edges = _DRAWN_LENGTH * geom.normalize(corners) @ transforms[:, :3, :3].swapaxes(1, 2)
        canvas.arrows(np.broadcast_to(transforms[:, None, :3, 3], edges.shape), edges, _DRAWN_COLOR)


def link_transforms(link: RigidLink, envs_idx: Any) -> NDArray[Any]:
    """(environments, 4, 4), on the host. A link whose environment has diverged is put at the origin."""
    pos, quat = (get(envs_idx).numpy(force=True) for get in (link.get_pos, link.get_quat))
    transforms = geom.trans_quat_to_T(pos.reshape(-1, 3), quat.reshape(-1, 4))
    return np.where((abs(transforms) < 1e9).all(axis=(1, 2), keepdims=True), transforms, np.eye(4))
