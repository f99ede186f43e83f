"""The camera's pictures and files. The oracle is geometry."""

import logging
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from vis_tools import GREEN, SIDE_VIEW, pixel_at, pixels_of, resting_box, run

import genesis_sensors as gs
from genesis_sensors.options.vis import PASSED_OVER
from genesis_sensors.vis import rate

FROM_ABOVE = {"res": (121, 101), "pos": (0, 0, 2), "lookat": (0, 0, 0), "fov": 30}
RED = gs.surfaces.Default(color=(1, 0, 0))


def picture(morph, surface=None, view=FROM_ABOVE, **vis_options):
    scene = gs.Scene(vis_options=gs.options.VisOptions(**vis_options))
    scene.add_entity(gs.morphs.Plane())
    scene.add_entity(morph, surface=surface)
    camera = scene.add_camera(**view)
    scene.build()
    return camera.render(depth=True, segmentation=True, normal=True)


def cube(**options):
    return gs.morphs.Box(**{"size": (0.3, 0.3, 0.3), "pos": (0, 0, 0.5), **options})


@pytest.mark.parametrize(
    "morph, top, area",
    [
        (gs.morphs.Box(size=(0.4, 0.2, 0.1)), 0.05, 0.08),
        (gs.morphs.Cylinder(radius=0.2, height=0.1), 0.05, np.pi * 0.04),
        (gs.morphs.Sphere(radius=0.2), 0.2, np.pi * 0.04),
        (gs.morphs.Ellipsoid(radii=(0.3, 0.1, 0.2)), 0.2, np.pi * 0.03),
        (gs.morphs.Capsule(radius=0.1, height=0.3, euler=(0, 90, 0)), 0.1, 0.06 + np.pi * 0.01),
    ],
    ids=lambda value: type(value).__name__,
)
def test_depth_outline_and_normal_of_each_shape(morph, top, area):
    view = {"res": (201, 161), "pos": (0, 0, 15), "lookat": (0, 0, 0), "fov": 2.5}
    rgb, depth, segments, normal = picture(morph, view=view)
    assert (rgb.shape, rgb.dtype, depth.shape, depth.dtype) == ((161, 201, 3), np.uint8, (161, 201), np.float32)
    assert (depth[80, 100], depth[0, 0]) == pytest.approx((15 - top, 15), abs=1e-3)
    pixel = 2 * 15 * np.tan(np.radians(1.25)) / 161
    assert (segments == 2).sum() * pixel**2 == pytest.approx(area, rel=0.04)
    np.testing.assert_allclose(normal[80, 100], (0, 0, 1), atol=0.03)


def test_a_terrain_that_passes_behind_the_camera_has_no_cracks():
    scene = gs.Scene()
    slope = np.arange(21)[:, None] * np.ones(21)
    scene.add_entity(gs.morphs.Terrain(height_field=slope, horizontal_scale=1, vertical_scale=0.1, pos=(-10, -10, -1)))
    camera = scene.add_camera(res=(160, 120), pos=(0.2, 0.3, 0.6), lookat=(0.9, 0.6, 0), fov=50)
    scene.build()
    depth = camera.render(depth=True)[1]
    columns, rows = np.meshgrid(np.arange(160) + 0.5, np.arange(120) + 0.5)
    rays = np.stack([columns, rows, np.ones_like(rows)], axis=-1) @ np.linalg.inv(camera.intrinsics).T
    points = camera.pos + depth[..., None] * rays @ camera.extrinsics[:3, :3]
    np.testing.assert_allclose(points[..., 2], 0.1 * points[..., 0], atol=1e-4)


def test_the_sky_is_the_background_and_far_away():
    rgb, depth, segments, normal = picture(cube(), view={**SIDE_VIEW, "far": 9}, background_color=(0.2, 0.4, 0.6))
    assert (rgb[0, 0].tolist(), depth[0, 0], segments[0, 0], normal[0, 0].any()) == ([51, 102, 153], 9, 0, False)
    assert (picture(cube(), view={**FROM_ABOVE, "near": 1.7})[2] == 1).all()


def test_the_ground_is_chequered_and_takes_shadows():
    lit, _, segments, _ = picture(cube(), shadow=False)
    shaded = picture(cube())[0]
    assert lit[40, 20, 0] != lit[60, 20, 0] and lit[40, 20, 0] == lit[60, 100, 0]
    darkening = (lit[..., 0].astype(int) - shaded[..., 0])[segments == 1]
    assert darkening.min() == 0 and (darkening > 40).sum() > 300


def test_edges_are_smoothed_and_pictures_repeat():
    rgb, _, segments, _ = picture(cube(euler=(0, 0, 20)), RED, shadow=False)
    assert ((rgb[..., 1] > 80) & (rgb[..., 1] < 180)).sum() > 60
    assert rgb[50, 60, 1] < 70 and segments[50, 60] == 2
    np.testing.assert_array_equal(rgb, picture(cube(euler=(0, 0, 20)), RED, shadow=False)[0])


def test_a_translucent_body_shows_what_is_behind_it():
    rgb, depth, _, _ = picture(cube(), gs.surfaces.Default(color=(1, 0, 0), opacity=0.4))
    assert 100 < rgb[50, 60, 1] < 180 < rgb[50, 60, 0] and depth[50, 60] == pytest.approx(2)
    assert not len(pixels_of(picture(cube(visualization=False), RED)[0], 0))


@pytest.fixture
def sign(tmp_path):
    """A green mesh to look at, round a smaller box that collides."""
    (tmp_path / "sign.obj").write_text("v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nf 1 2 3\nf 1 3 4\n")
    (tmp_path / "sign.urdf").write_text(
        '<robot name="sign"><link name="sign"><visual><geometry><mesh filename="sign.obj" scale="0.2 0.2 0.2"/>'
        '</geometry><material name="m"><color rgba="0 1 0 1"/></material></visual>'
        '<collision><geometry><box size="0.1 0.1 0.1"/></geometry></collision></link></robot>'
    )
    return gs.morphs.URDF(file=tmp_path / "sign.urdf", pos=(0, 0, 0.5), fixed=True)


def test_a_file_s_mesh_and_colour_are_drawn_unless_the_surface_says_otherwise(sign):
    rgb, depth, _, _ = picture(sign)
    assert depth[50, 60] == pytest.approx(1.5) and len(pixels_of(rgb)) == pytest.approx(50.3**2, rel=0.06)
    assert not len(pixels_of(picture(sign, RED)[0]))
    assert picture(sign, gs.surfaces.Collision())[1][50, 60] == pytest.approx(1.45)


def test_a_mesh_that_cannot_be_read_gives_way_to_the_collision_shapes(sign, tmp_path):
    (tmp_path / "sign.obj").write_text("nothing")
    with pytest.warns(gs.GenesisWarning, match="drawn with its collision shapes"):
        assert picture(sign)[1][50, 60] == pytest.approx(1.45)


def test_segmentation_is_by_link_or_by_entity():
    go2 = gs.morphs.URDF(file="urdf/go2/urdf/go2.urdf", pos=(0, 0, 0.5))
    assert len(np.unique(picture(go2)[2])) > 5
    assert np.unique(picture(go2, segmentation_level="entity")[2]).tolist() == [1, 2]


@pytest.mark.parametrize(
    "option, size", [("show_world_frame", "world_frame_size"), ("show_link_frame", "link_frame_size")]
)
def test_axes_are_drawn_on_request(option, size):
    view = {**FROM_ABOVE, "res": (300, 300), "debug": True}
    short, long = (
        pixels_of(picture(cube(pos=(0, 0, -1)), view=view, **{option: True, size: s})[0], 0) for s in (0.2, 0.4)
    )
    assert (long[:, 0].max() - 150) / (short[:, 0].max() - 150) == pytest.approx(2, rel=0.1)


def test_a_camera_sees_the_others_outlines_but_not_its_own():
    scene = gs.Scene(vis_options=gs.options.VisOptions(show_cameras=True))
    camera = scene.add_camera(**SIDE_VIEW)
    scene.build()
    assert camera.render()[0].min() > 240
    scene.add_camera(pos=(0, 0, 0.25), lookat=(1, 0, 0.25))
    assert camera.render()[0].min() < 150


def test_by_default_the_sixteen_central_environments_are_drawn():
    for options, count in [({}, 16), ({"n_rendered_envs": 3}, 3)]:
        scene = gs.Scene(vis_options=gs.options.VisOptions(**options))
        scene.add_entity(gs.morphs.Box(size=(0.1, 0.1, 0.001)))
        camera = scene.add_camera(res=(200, 200), pos=(0, 0, 10), lookat=(0, 0, 0), fov=2 * np.degrees(np.arctan(0.1)))
        scene.build(n_envs=64, env_spacing=(0.2, 0.2))
        assert camera.render(segmentation=True)[2].sum() == 100 * count


def test_set_pose_and_following():
    scene = gs.Scene()
    ball = scene.add_entity(gs.morphs.Sphere(radius=0.05, pos=(0.1, 0, 0.3)), surface=gs.surfaces.Rough(color=GREEN))
    camera = scene.add_camera(**SIDE_VIEW)
    scene.build()
    first, transform = camera.render()[0], camera.transform
    camera.set_pose(pos=(2, 1, 1))
    np.testing.assert_allclose(pixels_of(camera.render()[0]).mean(axis=0), pixel_at(camera, (0.1, 0, 0.3)), atol=0.7)
    camera.set_pose(transform)
    np.testing.assert_allclose(camera.render()[0], first, atol=1)
    camera.follow_entity(ball)
    ball.set_pos((5.1, 2, 0.3))
    np.testing.assert_allclose(camera.pos, (5, -1, 0.25), atol=1e-5)
    np.testing.assert_allclose(pixels_of(camera.render()[0]).mean(axis=0), pixels_of(first).mean(axis=0), atol=0.1)


@pytest.fixture
def filming():
    scene, _ = resting_box(pos=(0, 0, 0.5))
    camera = scene.add_camera(**{**SIDE_VIEW, "res": (65, 49)})
    scene.build()
    camera.start_recording()
    return scene, camera, [(run(scene, 4), camera.render()[0])[1] for _ in range(6)]


@pytest.mark.parametrize("fps, kept", [(20, range(6)), (100, range(0, 6, 2))])
def test_a_gif_has_the_pictures_at_their_true_speed(filming, tmp_path, fps, kept):
    _, camera, pictures = filming
    camera.stop_recording(tmp_path / "new" / "fall.gif", fps=fps)
    with Image.open(tmp_path / "new" / "fall.gif") as gif:
        assert (gif.n_frames, gif.info["duration"] * len(kept)) == (len(kept), 6000 / fps)
        for index, k in enumerate(kept):
            gif.seek(index)
            np.testing.assert_allclose(np.asarray(gif.convert("RGB"), float), pictures[k], atol=8)


def test_an_mp4_and_a_png(filming, tmp_path):
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    _, camera, pictures = filming
    camera.pause_recording()
    camera.render()
    camera.stop_recording(save_to_filename=tmp_path / "fall.mp4", fps=30)
    about, *frames = ffmpeg.read_frames(str(tmp_path / "fall.mp4"))
    assert (about["size"], about["fps"], len(frames)) == ((66, 50), 30, 6)
    camera.save_image(tmp_path / "last.png")
    np.testing.assert_array_equal(Image.open(tmp_path / "last.png"), pictures[-1])


def test_a_save_that_fails_keeps_the_pictures(filming, tmp_path, monkeypatch):
    _, camera, _ = filming
    (tmp_path / "file").touch()
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    for name, complaint in [("a.avi", "ends in .gif"), ("file/a.gif", "cannot be written"), ("a.mp4", r"\[video\]")]:
        with pytest.raises(gs.GenesisException, match=complaint):
            camera.stop_recording(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    camera.stop_recording(fps=10)
    assert Image.open("camera_0.gif").n_frames == 6
    with pytest.raises(gs.GenesisException, match="start_recording"):
        camera.stop_recording()


def test_destroy_writes_a_film_that_has_a_name(filming, tmp_path):
    scene, camera, _ = filming
    camera.start_recording(tmp_path / "fall.gif", fps=10)
    scene.destroy()
    assert Image.open(tmp_path / "fall.gif").n_frames == 6
    with pytest.raises(gs.GenesisException, match="destroyed"):
        camera.render()


@pytest.mark.parametrize(
    "call, complaint",
    [
        (lambda scene: scene.add_camera(res=(0, 10)), r"res=\(0, 10\)"),
        (lambda scene: scene.add_camera(fov=180), "fov=180"),
        (lambda scene: scene.add_camera(pos=(1, 1, 1), lookat=(1, 1, 1)), "two different points"),
        (lambda scene: scene.add_camera(near=30), "under far"),
        (lambda scene: scene.add_camera(model="thinlens"), "pinhole"),
        (lambda scene: scene.add_camera(debugg=True), "Did you mean 'debug'"),
        (lambda scene: scene.add_camera().render(), r"build\(\) first"),
        (lambda scene: scene.add_camera().set_pose(np.eye(3)), r"\(4, 4\)"),
        (lambda scene: (scene.add_camera(env_idx=2), scene.build(n_envs=2)), "env_idx=.* out of range"),
        (lambda scene: scene.add_entity(cube(), surface="red"), "gs.surfaces.Default"),
        (lambda _: gs.surfaces.Default(color=(255, 0, 0)), "color="),
        (lambda _: gs.options.VisOptions(n_rendered_envs=1, rendered_envs_idx=[0]), "give one of them"),
        (lambda _: gs.options.VisOptions(env_separate_rigid=True), "env_idx"),
        (lambda _: picture(cube(), rendered_envs_idx=[1]), "rendered_envs_idx"),
    ],
)
def test_bad_arguments_are_explained(call, complaint):
    with pytest.raises(gs.GenesisException, match=complaint):
        call(gs.Scene())


def test_options_that_are_passed_over_are_accepted_and_documented():
    assert gs.options.VisOptions(plane_reflection=True, lights=[]) == gs.options.VisOptions()
    assert gs.surfaces.Gold(roughness=0.1) == gs.surfaces.Gold()
    documented = set(re.findall(r"`(\w+)`", (Path(__file__).parents[2] / "docs" / "seeing.md").read_text()))
    assert {"antialiasing", "force_render", *(name for table in PASSED_OVER.values() for name in table)} <= documented


@pytest.mark.parametrize("show_FPS", [False, True])
def test_the_rate_is_logged_on_request(show_FPS, monkeypatch, caplog):
    scene, _ = resting_box(profiling_options=gs.options.ProfilingOptions(show_FPS=show_FPS))
    scene.build(n_envs=3)
    monkeypatch.setattr(rate, "REPORT_EVERY", 0)
    monkeypatch.setattr(gs.logger, "propagate", True)
    with caplog.at_level(logging.INFO, gs.logger.name):
        scene.step()
    assert ("in all 3 environments" in caplog.text) == show_FPS


def test_nothing_is_imported_or_drawn_while_it_is_off():
    script = """if True:
        import sys, genesis_sensors as gs
        gs.init()
        scene = gs.Scene()
        scene.add_entity(gs.morphs.Sphere())
        scene.add_sensor(gs.sensors.ContactForce(entity_idx=0, draw_debug=True))
        scene.build()
        scene._suite.draw = None
        scene.step()
        print(sorted({"viser", "matplotlib", "trimesh", "genesis_sensors.vis.raster"} & set(sys.modules)))
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("morph", "squares", "size"),
    [
        (gs.morphs.Plane(), (8, 8), (2, 2)),
        (gs.morphs.Plane(tile_size=(2, 0.8)), (4, 10), (2, 2)),
        (gs.morphs.Plane(plane_size=(1, 1.5)), (4, 6), (1, 1.5)),
        (gs.morphs.Terrain(height_field=np.zeros((9, 9)), pos=(-1, -1, 0), uv_scale=0.5), (4, 4), (2, 2)),
    ],
)
def test_the_ground_is_drawn_with_its_morphs_size_and_squares(morph, squares, size):
    scene = gs.Scene(vis_options=gs.options.VisOptions(shadow=False))
    scene.add_entity(morph)
    camera = scene.add_camera(res=(80, 80), pos=(0, 0, 1), lookat=(0, 0, 0), fov=90)
    scene.build()
    rgb, _, seen, _ = camera.render(segmentation=True)
    for axis, line, is_ground in (0, rgb[42, :, 0], seen[42] > 0), (1, rgb[:, 42, 0], seen[:, 42] > 0):
        assert is_ground.sum() == 40 * size[axis]
        assert 1 + (abs(np.diff(line[is_ground].astype(int))) > 6).sum() == squares[axis]


def test_following_may_begin_before_build_lag_hold_an_axis_and_turn():
    scene, box = resting_box()
    lagging, held = (scene.add_camera(pos=(0, -2, 1), lookat=(0, 0, 0), env_idx=1) for _ in range(2))
    lagging.follow_entity(box, smoothing=0.5)
    held.follow_entity(box, (0.0, None, 3.0), fix_orientation=False)
    scene.build(n_envs=2, env_spacing=(5, 5))
    box.set_pos((1, 2, 0.05))
    run(scene, 2)
    np.testing.assert_allclose([lagging.pos, lagging.lookat], [(0.75, -0.5, 1), (0.75, 1.5, 0)], atol=1e-4)
    np.testing.assert_allclose([held.pos, held.lookat], [(0, 0, 3), (1, 2, 0.05)], atol=1e-4)


@pytest.mark.parametrize("n_renders, n_pictures", [(0, 5), (2, 2)])
def test_a_recording_films_the_steps_unless_it_is_given_pictures(tmp_path, n_renders, n_pictures):
    scene, _ = resting_box(pos=(0, 0, 0.5))
    camera = scene.add_camera(**SIDE_VIEW)
    scene.build()
    camera.start_recording(tmp_path / "a.gif", fps=20)
    for step in range(25):
        scene.step()
        if step >= 25 - n_renders:
            camera.render()
    camera.stop_recording()
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == n_pictures
