"""The options of what is shown."""

from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool, model_validator

from ..common.passed_over import AboveZero, AnyNumber, AtLeastZero, Record, Switch, ZeroToOne
from ..common.validation import Color, Count, Integer, Options, Positive, PositiveCount, Vector3

FieldOfView = Annotated[Positive, Field(lt=180)]
Resolution = tuple[Annotated[PositiveCount, Field(le=4096)], Annotated[PositiveCount, Field(le=4096)]]

# Options that tune Genesis's own renderer and recorders, so that its scripts run. docs/seeing.md says why none acts.
PASSED_OVER: dict[str, dict[str, Any]] = {
    "ViewerOptions": {
        "res": tuple[PositiveCount, PositiveCount] | None,
        "run_in_thread": StrictBool | None,
        "enable_help_text": StrictBool,
        "enable_default_keybinds": StrictBool,
    },
    "VisOptions": {
        "lights": list[Record],
        "ambient_light": tuple[ZeroToOne, ZeroToOne, ZeroToOne],
        "plane_reflection": StrictBool,
        "n_support_neighbors": Count,
        "render_particle_as": Literal["sphere", "tet"],
        "particle_size_scale": AboveZero,
        "visualize_mpm_boundary": StrictBool,
        "visualize_sph_boundary": StrictBool,
        "visualize_pbd_boundary": StrictBool,
    },
    "ProfilingOptions": {"FPS_tracker_alpha": ZeroToOne},
    "add_camera": {"spp": PositiveCount, "denoise": Switch, "aperture": AtLeastZero, "focus_dist": AtLeastZero | None},
    "Surface": {
        "roughness": ZeroToOne | None,
        "metallic": ZeroToOne | None,
        "ior": AtLeastZero | None,
        "emissive": Annotated[tuple[AnyNumber, ...], Field(min_length=1)] | None,
        "smooth": StrictBool,
        "double_sided": StrictBool | None,
        "normal_diff_clamp": AtLeastZero,
    },
    "RecorderOptions": {"buffer_size": Count, "buffer_full_wait_time": AtLeastZero, "save_every_write": StrictBool},
}


class ViewerOptions(Options):
    """The live page that `show_viewer=True` serves.

    Attributes:
        camera_pos, camera_lookat, camera_up, camera_fov: The first view: two points (m) and a direction in the world,
            and the vertical field of view (degrees).
        refresh_rate: The page is updated at most this many times a second. Its older name is `max_FPS`.
        realtime_factor: The run is slowed to at most this many simulated seconds a second. None is full speed.
        host: The address to listen on. The page has no password, so anyone who can reach it can see and pause the run.
        port: If it is taken, the next free one is used. 0 lets the system choose.
        paused: Wait after the first step, until the page's buttons say to go on.
        wait_for_browser: Wait after the first step until the page is opened, so that a short run is not missed.
    """

    _passed_over = PASSED_OVER["ViewerOptions"]

    camera_pos: Vector3 = (3.5, 0.5, 2.5)
    camera_lookat: Vector3 = (0.0, 0.0, 0.5)
    camera_up: Vector3 = (0.0, 0.0, 1.0)
    camera_fov: FieldOfView = 40.0
    refresh_rate: Positive = 60.0
    max_FPS: Positive | None = None
    realtime_factor: Positive | None = 1.0
    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    port: Annotated[Count, Field(le=65535)] = 8080
    paused: StrictBool = False
    wait_for_browser: StrictBool = False

    @model_validator(mode="after")
    def _check_view(self) -> "ViewerOptions":
        if self.camera_pos == self.camera_lookat or not any(self.camera_up):
            raise ValueError(f"camera_lookat must differ from camera_pos={self.camera_pos}, and camera_up from zero")
        return self


class VisOptions(Options):
    """What the viewer, cameras and replays show.

    Attributes:
        rendered_envs_idx: The environments to draw. By default, the 16 whose places are nearest the origin.
        n_rendered_envs: In place of that, draw this many, starting from environment 0.
        show_contacts: An arrow at every contact, of `contact_force_scale` (m/N) times its force.
        arrow_radius: m, of the shafts of the contacts' and sensors' arrows.
        show_world_frame, show_link_frame: Axes, `world_frame_size` and `link_frame_size` (m) long.
        show_cameras: The outline of each camera's view.
        shadow: Whether the sun casts shadows.
        background_color: RGB from 0 to 1, of the cameras' pictures.
        segmentation_level: Whether a camera's segmentation labels each link or each entity.
        env_separate_rigid, split_envs: Two names of one Genesis option. True is refused.
    """

    _passed_over = PASSED_OVER["VisOptions"]

    rendered_envs_idx: Annotated[tuple[Integer, ...], Field(min_length=1)] | None = None
    n_rendered_envs: PositiveCount | None = None
    show_contacts: StrictBool = False
    contact_force_scale: Positive = 0.01
    arrow_radius: Positive = 0.008
    show_world_frame: StrictBool = False
    world_frame_size: Positive = 1.0
    show_link_frame: StrictBool = False
    link_frame_size: Positive = 0.2
    show_cameras: StrictBool = False
    shadow: StrictBool = True
    background_color: Color = (0.97, 0.98, 0.99)
    segmentation_level: Literal["link", "entity"] = "link"
    env_separate_rigid: StrictBool = False
    split_envs: StrictBool = False  # its newer name

    @model_validator(mode="after")
    def _check_environments(self) -> "VisOptions":
        if self.rendered_envs_idx is not None and self.n_rendered_envs is not None:
            raise ValueError("rendered_envs_idx and n_rendered_envs both choose what is drawn; give one of them")
        if self.env_separate_rigid or self.split_envs:
            name = "split_envs" if self.split_envs else "env_separate_rigid"
            raise ValueError(f"{name}=True is not supported; use a camera sensor, or add_camera(env_idx=...)")
        return self


class ProfilingOptions(Options):
    """With `show_FPS`, the rate of steps is logged about once a second."""

    _passed_over = PASSED_OVER["ProfilingOptions"]

    show_FPS: StrictBool = False
