"""The options of what is shown."""

from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool, model_validator

from ..common.validation import Color, Count, Integer, Options, Positive, PositiveCount, Vector3

FieldOfView = Annotated[Positive, Field(lt=180)]
Resolution = tuple[Annotated[PositiveCount, Field(le=4096)], Annotated[PositiveCount, Field(le=4096)]]

# Options that tune Genesis's own renderer and recorders, and why ours have no use for them. Its scripts still run.
PASSED_OVER = {
    "ViewerOptions": {
        "res": "The browser sets the size",
        "run_in_thread": "The page is always served from a thread",
        "enable_help_text enable_default_keybinds": "The page has buttons",
    },
    "VisOptions": {
        "lights ambient_light plane_reflection": "The lighting is fixed",
        "n_support_neighbors render_particle_as particle_size_scale": "There are no particles",
        "visualize_mpm_boundary visualize_sph_boundary visualize_pbd_boundary": "There are no particles",
    },
    "ProfilingOptions": {"FPS_tracker_alpha": "The rate is the mean since the last report"},
    "add_camera": {"spp denoise aperture focus_dist": "The camera is a pinhole, and traces no rays"},
    "Camera.render": {"antialiasing force_render": "Every picture is fresh and anti-aliased"},
    "Surface": {
        "roughness metallic ior emissive": "All surfaces have one finish",
        "smooth double_sided normal_diff_clamp": "Both sides are drawn, smooth but for sharp edges",
    },
    "RecorderOptions": {
        "buffer_size buffer_full_wait_time": "Samples are taken in the step, and none is dropped",
        "save_every_write": "A CSV row is always written at once",
    },
}


class ShowingOptions(Options):
    """Options that accept, and drop, their class's names in `PASSED_OVER`."""

    @model_validator(mode="before")
    @classmethod
    def _pass_over_foreign_tuning(cls, options: dict[str, Any]) -> dict[str, Any]:
        passed = " ".join(names for base in cls.__mro__ for names in PASSED_OVER.get(base.__name__, ())).split()
        return {name: value for name, value in options.items() if name not in passed}


class ViewerOptions(ShowingOptions):
    """The live page that `show_viewer=True` serves.

    Attributes:
        camera_pos, camera_lookat, camera_up, camera_fov: The first view: m in the world, and vertical degrees.
        refresh_rate: The page is updated at most this many times a second. Its older name is `max_FPS`.
        realtime_factor: Steps are held back to this many simulated seconds a second. None does not hold them back.
        host: The address to listen on. The page has no password, so anyone who can reach it can see and pause the run.
        port: If it is taken, the next free one is used. 0 lets the system choose.
        paused: Wait after the first step, until the page's buttons say to go on.
    """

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

    @model_validator(mode="after")
    def _check_view(self) -> "ViewerOptions":
        if self.camera_pos == self.camera_lookat or not any(self.camera_up):
            raise ValueError(f"camera_lookat must differ from camera_pos={self.camera_pos}, and camera_up from zero")
        return self


class VisOptions(ShowingOptions):
    """What the viewer, cameras and replays show.

    Attributes:
        rendered_envs_idx: The environments to draw. By default, the 16 whose places are nearest the origin.
        n_rendered_envs: Draw the first so many instead.
        show_contacts: An arrow at every contact, of `contact_force_scale` (m/N) times its force.
        arrow_radius: Of the shafts of the contacts' and sensors' arrows (m).
        show_world_frame, show_link_frame: Axes, `world_frame_size` and `link_frame_size` (m) long.
        show_cameras: The outline of each camera's view.
        background_color: Of the cameras' pictures.
        segmentation_level: What a camera's segmentation tells apart.
    """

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

    @model_validator(mode="after")
    def _check_environments(self) -> "VisOptions":
        if self.rendered_envs_idx is not None and self.n_rendered_envs is not None:
            raise ValueError("rendered_envs_idx and n_rendered_envs both choose what is drawn; give one of them")
        if self.env_separate_rigid:
            raise ValueError("env_separate_rigid=True is not supported; use add_camera(env_idx=...) for each picture")
        return self


class ProfilingOptions(ShowingOptions):
    """With `show_FPS`, the rate of steps is logged about once a second."""

    show_FPS: StrictBool = False
