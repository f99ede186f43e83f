"""A web page, served by viser, that shows frames and charts. The live viewer and the replay player both use it."""

import atexit
import contextlib
import io
import socket
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import ArgumentError, import_extra, logger
from ..model.pose import quat_to_matrix
from .chart_board import ChartBoard
from .chart_html import seconds
from .controls import Controls
from .page_input import PageInput
from .scenery import Frame, Instances, Part, instances_of_marks, instances_of_part, turn_z_to
from .view import View

_SEE_THROUGH = 0.35  # the opacity of bodies while "See through" is ticked
_PANEL_WIDTH = 380  # pixels
_CHART_PERIOD, _CHART_SHARE = 0.1, 0.2  # s between redraws, and the most of the time that they may take
_FLUSH_WAIT = 0.1  # s for the last messages to leave


class Page:
    """Call `start` once it has its charts and controls."""

    def __init__(self, parts: list[Part], view: View, host: str, port: int, shadow: bool = True) -> None:
        self.server = _serve(host, port)
        self.gui, self.parts = self.server.gui, parts
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"http://{f'[{address}]' if ':' in address else address}:{self.server.get_port()}"
        self.gui.configure_theme(show_logo=False, show_share_button=False)
        self.gui.main_panel.dock_right()
        self.gui.main_panel.set_width(_PANEL_WIDTH)
        self.server.scene.configure_default_lights(cast_shadow=shadow)
        self._world = self.server.scene.add_frame("/world", show_axes=False)
        self._nodes: dict[str, Any] = {}
        self.set_view(view)
        self.controls, self.input, self.charts = Controls(self.gui), PageInput(self.server), ChartBoard(self.gui)
        self._closing = threading.Event()
        logger.info("The viewer is at %s", self.url)

    def set_view(self, view: View) -> None:
        """For the browsers that are open, and those that open later."""
        for camera in (self.server.initial_camera, *(client.camera for client in self.server.get_clients().values())):
            camera.position, camera.look_at, camera.fov = view.pos, view.lookat, np.radians(view.fov)
        self.server.initial_camera.up = view.up

    @property
    def is_open(self) -> bool:
        """Whether any browser shows the page."""
        return bool(self.server.get_clients())

    def start(self, first_env: int, tick: Callable[[], str]) -> None:
        """Keep the charts and the status up to date, from a thread. `tick` is called there, and gives the status."""
        self._first_env = first_env
        self._thread = threading.Thread(target=self._refresh, args=(tick,), name="genesis_sensors page", daemon=True)
        self._thread.start()
        atexit.register(self.close)

    def show(self, frame: Frame, center: NDArray[Any], caption: str) -> None:
        """`center` is the point of the world that is drawn at the page's origin."""
        opacity, drawn = _SEE_THROUGH if self.controls.is_see_through else 1.0, instances_of_marks(frame.marks)
        with self.server.atomic():
            self._world.position = -center
            for k, part in enumerate(self.parts):
                name, instances = f"/world/{k} {part.name.replace('/', ' ')}", instances_of_part(part, frame)
                if part.kind == "plane":
                    self._place_grid(name, instances)
                else:
                    self._place(name, instances, opacity)
            for name, instances in drawn.items():
                self._place(f"/world/{name}", instances, 1.0)
            self.controls.clock.value = f"{seconds(frame.time)}, {caption}"
            self.controls.counts.value = f"{len(drawn['heads'].colors)} arrows, {len(drawn['spheres'].colors)} spheres"

    def close(self) -> None:
        """An open page keeps its last picture, and says that it is the last."""
        if self._closing.is_set():
            return
        self._closing.set()
        atexit.unregister(self.close)
        self._thread.join()
        if self.is_open:
            self._draw_charts()
            self.controls.set_ended(True)
            self.controls.say("The script has closed this page.")
            self.server.flush()
            time.sleep(_FLUSH_WAIT)
        self.server.stop()

    def _refresh(self, tick: Callable[[], str]) -> None:
        pause = _CHART_PERIOD
        while not self._closing.wait(pause):
            start = time.thread_time()
            if self.is_open:
                self.controls.say(tick())
                self._draw_charts()
            pause = max(_CHART_PERIOD, (time.thread_time() - start) / _CHART_SHARE)

    def _draw_charts(self) -> None:
        env = self.controls.env
        self.charts.draw(self._first_env if env is None else env)

    def _place(self, name: str, instances: Instances, opacity: float) -> None:
        """viser sends only the properties that have changed."""
        node, alphas = self._nodes.get(name), (instances.colors[:, 3] * opacity).astype("f4")
        if not len(alphas):
            if node is not None:
                node.visible = False
            return
        properties = {
            "batched_positions": instances.positions.astype("f4"),
            "batched_wxyzs": instances.quats.astype("f4"),
            "batched_scales": instances.scales.astype("f4"),
            "batched_colors": (instances.colors[:, :3] ** 2.2 * 255 + 0.5).astype(np.uint8),  # taken as linear light
            "batched_opacities": alphas if alphas.min() < 1 else None,
            "visible": True,
        }
        if node is None:
            style = {"lod": "off", "side": "double", "cast_shadow": instances.kind != "mark", "receive_shadow": False}
            add = self.server.scene.add_batched_meshes_simple
            self._nodes[name] = add(name, instances.mesh.vertices, instances.mesh.faces, **properties, **style)
        else:
            for key, value in properties.items():
                setattr(node, key, value)

    def _place_grid(self, name: str, instances: Instances) -> None:
        if name not in self._nodes:
            self._nodes[name] = self.server.scene.add_grid(
                name, 200, 200, cell_size=0.25, cell_color=(215, 218, 222), section_color=(180, 184, 190),
                infinite_grid=True, fade_distance=30, shadow_opacity=0.2,
            )  # fmt: skip
        grid, normals = self._nodes[name], quat_to_matrix(instances.quats) @ instances.mesh.normals[0]
        grid.position, grid.wxyz = normals[0] * (normals[0] @ instances.vertices()[0, 0]), turn_z_to(normals)[0]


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
