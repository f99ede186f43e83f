"""The viewer and the replay player, in headless Chromium on 127.0.0.1."""

import io
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from page_tools import playing, running, viewing, wait_for_field
from PIL import Image
from vis_tools import add_green_arrow, pixels_of, resting_box, run

import genesis_sensors as gs

pytest.importorskip("viser")

NAME = "<img src=x onerror=alert(1)>**b**"
ROBOT = f"""<robot name="r"><link name="{NAME.replace("<", "&lt;")}">
  <inertial><mass value="1"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
  <visual><geometry><box size="0.2 0.2 0.1"/></geometry><material name="m"><color rgba="0 0 1 1"/></material></visual>
  <collision><geometry><box size="0.2 0.2 0.1"/></geometry></collision></link></robot>"""


def wait_for_picture(tab, is_right):
    """The 3D view's blue and green pixels, once they pass the check."""
    canvas = tab.locator("canvas[data-engine]").bounding_box()
    for _ in range(30):
        rgb = np.asarray(Image.open(io.BytesIO(tab.screenshot(clip=canvas))).convert("RGB"))
        blue, green = pixels_of(rgb, 2, by=80), pixels_of(rgb, 1, by=60)
        if len(blue) > 200 and len(green) > 50 and is_right(blue, green):
            return blue, green
        tab.wait_for_timeout(300)
    pytest.fail(f"The page shows {len(blue)} pixels of the robot and {len(green)} of arrows.")


def test_the_page_shows_robots_arrows_and_plots_and_drives_the_run(tab):
    view = viewing(camera_pos=(0, -2, 0.8), camera_lookat=(0, 0, 0.5), realtime_factor=None)
    scene = gs.Scene(**view, vis_options=gs.options.VisOptions(arrow_radius=0.015, shadow=False))
    scene.add_entity(gs.morphs.Plane())
    robot = scene.add_entity(gs.morphs.URDF(file=ROBOT, pos=(0, 0, 0.05)), name=NAME)
    add_green_arrow(scene, robot, 0.03)
    scene.add_recorder(robot.get_pos, gs.recorders.MPLLinePlot(title="Place", labels=(NAME + "x", "y", "z")))
    scene.build(n_envs=2, env_spacing=(0.8, 0), n_envs_per_row=1)
    run(scene, 30)
    scene.viewer.pause()

    def keep_stepping():
        while scene.viewer.is_alive():
            scene.step()

    with running(keep_stepping, scene.viewer.stop):
        tab.goto(scene.viewer.url)
        wait_for_field(tab, "Drawn", "2 arrows, 0 spheres")
        blue, green = wait_for_picture(tab, lambda blue, green: np.ptp(green[:, 0]) > 150)
        assert green[:, 1].mean() < blue[:, 1].min() and abs(green[:, 0].mean() - blue[:, 0].mean()) < 10
        for text in (f"{NAME}: ContactForce (N)", f"Place - {NAME}: position (m)", NAME + "x"):
            tab.get_by_text(text, exact=True).wait_for()  # which also fails if there are two
        assert tab.locator("img[src=x]").count() == 0

        wait_for_field(tab, "Time", "0.310 s, step 31")
        tab.get_by_role("button", name="Step").dispatch_event("click")
        wait_for_field(tab, "Time", "0.320 s, step 32")
        tab.get_by_label("Environment").fill("1")
        wait_for_field(tab, "Drawn", "1 arrows, 0 spheres")
        wait_for_picture(tab, lambda blue, green: np.ptp(green[:, 0]) < 40)
        assert scene.t == 32
        tab.get_by_role("button", name="Resume").dispatch_event("click")
        tab.get_by_role("button", name="Pause").dispatch_event("click")
        tab.get_by_role("button", name="Resume").wait_for()
        assert scene.t > 32


def test_the_player_steps_through_a_replay(tab):
    with playing(Path(__file__).with_name("version_1.replay")) as page:
        tab.goto(page.url)
        wait_for_field(tab, "Drawn", "0 arrows, 0 spheres")
        tab.get_by_role("button", name="Step").dispatch_event("click")
        wait_for_field(tab, "Time", "0.010 s, frame 1")
        wait_for_field(tab, "Drawn", "1 arrows, 0 spheres")
        tab.get_by_text("force[2]").wait_for()


def test_it_listens_on_loopback_only_and_passes_over_a_port_that_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        scene, box = resting_box(**viewing(port=taken.getsockname()[1], max_FPS=30))
        scene.build()
        address = urlsplit(scene.viewer.url)
        assert address.port > taken.getsockname()[1]
    assert address.hostname == scene.viewer._page.server.get_host() == "127.0.0.1"
    box.set_pos((2, 1, 0.05))
    scene.viewer.follow_entity(box)
    scene.visualizer.update()
    np.testing.assert_allclose(scene.viewer._page._world.position, (-2, -1, 0))
    scene.destroy()
    assert not scene.viewer.is_alive()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((address.hostname, address.port))


@pytest.mark.parametrize("factor, seconds", [(1.0, 0.2), (0.5, 0.4), (None, 0)])
def test_steps_are_held_back_to_the_realtime_factor(monkeypatch, factor, seconds):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

        def sleep(self, duration):
            self.now += duration

    scene, _ = resting_box(**viewing(realtime_factor=factor))
    scene.build()
    monkeypatch.setattr("genesis_sensors.vis.viewer.time", clock := Clock())
    run(scene, 10)
    start = clock.now
    run(scene, 20)
    scene.destroy()
    assert clock.now - start == pytest.approx(seconds)


def test_an_address_that_cannot_be_had_raises(monkeypatch):
    def refuse(*_, **__):
        raise OSError("Cannot assign requested address")

    monkeypatch.setattr(socket, "create_server", refuse)
    with pytest.raises(gs.GenesisException, match="cannot listen on host='127.0.0.1'"):
        resting_box(**viewing())[0].build()


def test_a_missing_viser_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "viser", None)
    scene, _ = resting_box(**viewing())
    with pytest.raises(gs.GenesisException, match=r"\[viewer\]"):
        scene.build()
    assert not scene.is_built and scene.viewer is None


def test_the_viewer_follows_an_entity_whichever_morph_the_environment_has():
    scene = gs.Scene(**viewing(), vis_options=gs.options.VisOptions(rendered_envs_idx=[1]))
    ball = scene.add_entity([gs.morphs.Sphere(radius=radius, pos=(2, 3, 1)) for radius in (0.1, 0.2)])
    scene.build(n_envs=2)
    scene.viewer.follow_entity(ball)
    scene.viewer.update()
    np.testing.assert_allclose(scene.viewer._page._world.position, (-2, -3, 0))
    scene.destroy()


def test_errors_name_the_argument_as_the_call_does():
    scene, _ = resting_box(**viewing())
    scene.build()
    with pytest.raises(gs.GenesisException, match=r"^pose="):
        scene.viewer.set_camera_pose(pose=np.eye(3))
    with pytest.raises(gs.GenesisException, match="wireframe_radius"):
        scene.draw_debug_box([(0, 0, 0), (1, 1, 1)], wireframe_radius=-1)
    scene.destroy()
