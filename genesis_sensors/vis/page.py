"""A web page, served by viser, that shows frames and charts. The live viewer and the replay player both use it."""

import contextlib
import io
import socket
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import ArgumentError, import_extra, logger
from ..model.pose import quat_to_matrix
from .scenery import Copies, Frame, Part, copies_of_marks, copies_of_part, turn_z_to
from .traces import LINE_COLORS, Trace
from .view import View

_SEE_THROUGH = 0.35
_ALL = -1


class Page:
    """Names reach the page only as labels, which are text, and never through viser's Markdown or HTML."""

    def __init__(self, parts: list[Part], view: View, host: str, port: int, shadow: bool = True) -> None:
        self.server = _serve(host, port)
        self.gui, self.parts = self.server.gui, parts
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"http://{f'[{address}]' if ':' in address else address}:{self.server.get_port()}"
        self.gui.configure_theme(show_logo=False, show_share_button=False)
        self.gui.main_panel.dock_right()
        self.server.scene.configure_default_lights(cast_shadow=shadow)
        self._world = self.server.scene.add_frame("/world", show_axes=False)
        self._nodes: dict[str, Any] = {}
        self._charts: dict[Trace, Any] = {}
        self.set_view(view)
        self.is_paused = False
        self._clock = self.gui.add_text("Time", "", disabled=True, order=2)
        self._counts = self.gui.add_text("Drawn", "", disabled=True, order=3)
        self._see_through = self.gui.add_checkbox("See through", False, hint="Shows arrows inside bodies", order=4)
        self._env_choice: Any = None
        logger.info("The viewer is at %s", self.url)

    def set_view(self, view: View) -> None:
        """For the browsers that are open, and those that open later."""
        for camera in (self.server.initial_camera, *(client.camera for client in self.server.get_clients().values())):
            camera.position, camera.look_at, camera.fov = view.pos, view.lookat, np.radians(view.fov)
        self.server.initial_camera.up = view.up

    def add_transport(self, step: Callable[[], None]) -> None:
        """The buttons Pause and Step. Step pauses, or calls `step` if the page is paused already."""
        self._pause_button = self.gui.add_button("Pause", order=0)
        self._pause_button.on_click(lambda _: self.set_paused(not self.is_paused))
        self.gui.add_button("Step", order=1).on_click(lambda _: step() if self.is_paused else self.set_paused(True))

    def set_paused(self, is_paused: bool) -> None:
        self.is_paused, self._pause_button.label = is_paused, "Resume" if is_paused else "Pause"

    def offer_environments(self, n_envs: int, env: int | None = None) -> None:
        first, hint = _ALL if env is None else env, "-1 shows all that are rendered"
        self._env_choice = self.gui.add_number(
            "Environment", first, min=_ALL, max=n_envs - 1, step=1, hint=hint, order=5
        )

    @property
    def env(self) -> int | None:
        """The environment that the page asks for; None is all."""
        choice = self._env_choice
        return int(min(choice.value, choice.max)) if choice is not None and choice.value >= 0 else None

    @property
    def choices(self) -> tuple[Any, ...]:
        """Changes when the page wants the same moment drawn differently."""
        return self.env, self._see_through.value

    def add_chart(self, trace: Trace, heading: str = "") -> None:
        lines = [
            {"label": label, "stroke": LINE_COLORS[k % len(LINE_COLORS)], "width": 1.5, "points": {"show": False}}
            for k, label in enumerate(trace.labels)
        ]
        series, scales = ({"label": "s"}, *lines), {"x": {"time": False}}
        title, order = ": ".join(filter(None, (heading, trace.title))), 10 + len(self._charts)
        self._charts[trace] = self.gui.add_uplot(
            _chart_data(trace), series, title=title, scales=scales, height=150, order=order
        )

    def show(self, frame: Frame, center: NDArray[Any], caption: str) -> None:
        """`center` is the point of the world that is drawn at the page's origin."""
        opacity, drawn = _SEE_THROUGH if self._see_through.value else 1.0, copies_of_marks(frame.marks)
        with self.server.atomic():
            self._world.position = -center
            for k, part in enumerate(self.parts):
                name, copies = f"/world/{k} {part.name.replace('/', ' ')}", copies_of_part(part, frame)
                if part.kind == "plane":
                    self._place_grid(name, copies)
                else:
                    self._place(name, copies, opacity)
            for name, copies in drawn.items():
                self._place(f"/world/{name}", copies, 1.0)
            self._clock.value = f"{frame.time:.3f} s, {caption}"
            self._counts.value = f"{len(drawn['heads'].colors)} arrows, {len(drawn['spheres'].colors)} spheres"
            for trace, chart in self._charts.items():
                chart.data = _chart_data(trace)

    def close(self) -> None:
        self.server.stop()

    def _place(self, name: str, copies: Copies, opacity: float) -> None:
        """viser sends only the properties that have changed."""
        node, alphas = self._nodes.get(name), (copies.colors[:, 3] * opacity).astype("f4")
        if not len(alphas):
            if node is not None:
                node.visible = False
            return
        properties = {
            "batched_positions": copies.positions.astype("f4"),
            "batched_wxyzs": copies.quats.astype("f4"),
            "batched_scales": copies.scales.astype("f4"),
            "batched_colors": (copies.colors[:, :3] ** 2.2 * 255 + 0.5).astype(np.uint8),  # taken as linear light
            "batched_opacities": alphas if alphas.min() < 1 else None,
            "visible": True,
        }
        if node is None:
            style = {"lod": "off", "side": "double", "cast_shadow": copies.kind != "mark", "receive_shadow": False}
            add = self.server.scene.add_batched_meshes_simple
            self._nodes[name] = add(name, copies.mesh.vertices, copies.mesh.faces, **properties, **style)
        else:
            for key, value in properties.items():
                setattr(node, key, value)

    def _place_grid(self, name: str, copies: Copies) -> None:
        if name not in self._nodes:
            self._nodes[name] = self.server.scene.add_grid(
                name, 200, 200, cell_size=0.25, cell_color=(215, 218, 222), section_color=(180, 184, 190),
                infinite_grid=True, fade_distance=30, shadow_opacity=0.2,
            )  # fmt: skip
        grid, normals = self._nodes[name], quat_to_matrix(copies.quats) @ copies.mesh.normals[0]
        grid.position, grid.wxyz = normals[0] * (normals[0] @ copies.vertices()[0, 0]), turn_z_to(normals)[0]


def _chart_data(trace: Trace) -> tuple[NDArray[Any], ...]:
    return tuple(np.ascontiguousarray(trace.columns()))


def _serve(host: str, port: int) -> Any:
    viser = import_extra("viser", "viewer", "The viewer")
    port = _free_port(host, port)
    with contextlib.redirect_stdout(io.StringIO()):
        server = viser.ViserServer(host, port, label="genesis_sensors", verbose=False)
    server.request_share_url = lambda *_, **__: None  # a page could otherwise open a tunnel to an outside host
    return server


def _free_port(host: str, port: int) -> int:
    """viser would wait for ever for an address that it cannot have."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for attempt in range(port, min(port + 100, 65536)):
        try:
            socket.create_server((host, attempt), family=family).close()
            return attempt
        except (OSError, TypeError) as error:
            reason = error
    raise ArgumentError(
        f"The viewer cannot listen on host={host!r}, port={port}: {reason}. "
        "Give an address of this machine, such as '127.0.0.1', and a free port or 0."
    )
