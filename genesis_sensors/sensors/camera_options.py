"""The options of camera sensors, and of their lights."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, model_validator

from ..common.passed_over import AtLeastZero, Switch
from ..common.validation import Count, Integer, NonNegative, Number, Options, Positive, Vector3, Vector4
from ..errors import UnsupportedError
from ..options.vis import FieldOfView, Resolution

_SLACK = 0.02  # of a rotation matrix: enough for one that was typed with two decimals


def _rigid(rows: tuple[Vector4, ...]) -> tuple[Vector4, ...]:
    matrix = np.array(rows)
    if matrix.shape != (4, 4) or abs(matrix).max() > 1e9 or abs(matrix[3] - (0, 0, 0, 1)).max() > 1e-6:
        raise ValueError("give a (4, 4) matrix whose last row is (0, 0, 0, 1), and whose numbers are within 1e9")
    rotation = matrix[:3, :3]
    if abs(rotation.T @ rotation - np.eye(3)).max() > _SLACK or np.linalg.det(rotation) < 0:
        raise ValueError("its upper left (3, 3) must be a rotation, which neither stretches nor mirrors")
    return rows


RigidTransform = Annotated[tuple[Vector4, ...], AfterValidator(_rigid)]
_Coordinate = Annotated[Number, Field(ge=-1e9, le=1e9)]
_Point = tuple[_Coordinate, _Coordinate, _Coordinate]
_Strength = Annotated[NonNegative, Field(le=1e9)]


class Light(Options):
    """One dict of a camera's `lights`. It casts no shadow.

    Attributes:
        type: "directional" or "point"; `directional=False` also means the second. With neither, a light that has a
            `pos` and no `dir` is a point.
        pos: m, of a point light, in the environment's world frame. It fades with the square of the distance in m.
        dir: Where a directional light shines to, in the world frame.
        color: RGB.
        intensity: A factor on `color`. 5 is as bright as the sun.
    """

    _passed_over = {"castshadow": Switch, "cutoff": AtLeastZero, "attenuation": AtLeastZero | tuple[AtLeastZero, ...]}

    type: Literal["directional", "point"] | None = None
    directional: bool | None = None
    pos: _Point = (0.0, 0.0, 5.0)
    dir: _Point = (0.0, 0.0, -1.0)
    color: tuple[_Strength, _Strength, _Strength] = (1.0, 1.0, 1.0)
    intensity: _Strength = 1.0

    @property
    def is_point(self) -> bool:
        if self.type is not None:
            return self.type == "point"
        if self.directional is not None:
            return not self.directional
        return self.model_fields_set & {"pos", "dir"} == {"pos"}

    @model_validator(mode="after")
    def _check_direction(self) -> Light:
        if self.directional == self.is_point:
            raise ValueError(f"type={self.type!r} and directional={self.directional} disagree; give one of them")
        if not self.is_point and not any(self.dir):
            raise ValueError("dir is zero; give a direction, such as (0, 0, -1)")
        return self


def _light(given: Any) -> Light:
    if not isinstance(given, dict | Light):
        raise ValueError("give a list of dicts, such as [{'type': 'point', 'pos': (0, 0, 2), 'intensity': 10}]")
    return Light(**given) if isinstance(given, dict) else given


class RasterizerCameraOptions(Options):
    """Reads a `CameraReading`: a colour picture of each environment alone, which is drawn when it is read.

    Attributes:
        entity_idx, link_idx_local: What carries it. -1 or None fixes it in the world.
        pos_offset, euler_offset: Its mount in the link's frame, or the world's: m, and degrees about the fixed axes.
        site: In place of the link and the offsets, the name of one of the entity's MJCF sites.
        pos, lookat, up: The eye (m), the point that it looks at (m) and the up direction, in the mount's frame.
        offset_T: (4, 4): its pose in the frame of the link, site or world, looking along -z with y up. It takes the
            place of `pos`, `lookat`, `up` and the offsets.
        res: Width and height, in pixels.
        fov: The vertical angle of view, in degrees.
        near, far: m. What is seen lies between these depths, but a plane reaches the horizon.
        lights: Dicts of `type` ("directional" or "point"), `dir` or `pos` (m) in the world, `color` and `intensity`.
            They add to the daylight, for this camera alone, and cast no shadows.
        draw_debug: Show the edges of its view in the viewer and in debug cameras.
        delay, jitter, history_length: Must be 0.
    """

    _may_be_in_world: ClassVar[bool] = True

    entity_idx: Annotated[Integer, Field(ge=-1)] | None = -1
    link_idx_local: Integer = 0
    pos_offset: _Point = (0.0, 0.0, 0.0)
    euler_offset: Vector3 = (0.0, 0.0, 0.0)
    site: str | None = None
    pos: _Point = (3.5, 0.0, 1.5)
    lookat: _Point = (0.0, 0.0, 0.0)
    up: _Point = (0.0, 0.0, 1.0)
    offset_T: RigidTransform | None = None
    res: Resolution = (512, 512)
    fov: FieldOfView = 60.0
    near: Positive = 0.01
    far: Positive = 100.0
    lights: tuple[Annotated[Light, BeforeValidator(_light)], ...] = ()
    draw_debug: StrictBool = False
    delay: NonNegative = 0.0
    jitter: NonNegative = 0.0
    history_length: Count = 0

    @model_validator(mode="after")
    def _check_view(self) -> RasterizerCameraOptions:
        if self.near >= self.far:
            raise ValueError(f"near={self.near} must be under far={self.far}")
        if self.offset_T is None and (self.pos == self.lookat or not any(self.up)):
            raise ValueError(f"lookat must differ from pos={self.pos}, and up from zero")
        return self

    @model_validator(mode="after")
    def _check_idle_options(self) -> RasterizerCameraOptions:
        self._refuse("a picture is drawn when it is read, and none is kept", "delay", "jitter", "history_length")
        if self.entity_idx in (None, -1):
            self._refuse("without entity_idx it is fixed in the world", "link_idx_local", "site")
        if self.site is not None:
            self._refuse("the site says where it is", "link_idx_local", "pos_offset", "euler_offset")
        return self


class BatchRendererCameraOptions(RasterizerCameraOptions):
    """The same camera as `RasterizerCameraOptions`, with the same pictures and speed.

    Attributes:
        model, use_rasterizer: Only the defaults are drawn; other values are refused.
    """

    model: Literal["pinhole", "thinlens", "fisheye"] = "pinhole"
    use_rasterizer: StrictBool = True

    @model_validator(mode="after")
    def _check_renderer(self) -> BatchRendererCameraOptions:
        if self.model != "pinhole":
            raise UnsupportedError(f"BatchRendererCameraOptions(model={self.model!r}): only a pinhole is supported.")
        if not self.use_rasterizer:
            raise UnsupportedError("BatchRendererCameraOptions(use_rasterizer=False): no light is traced; give True.")
        return self


class RaytracerCameraOptions(Options):
    """Refused: no light is traced."""

    def __init__(self, *positional: Any, **options: Any) -> None:
        raise UnsupportedError(
            "sensors.RaytracerCameraOptions is not supported: no light is traced, so there would be no reflections, "
            "refraction or depth of field. Use gs.sensors.RasterizerCameraOptions."
        )
