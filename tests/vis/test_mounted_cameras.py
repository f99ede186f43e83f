"""Attached cameras and camera sensors. Oracles: the pinhole law, SciPy's rotations and Lambert's law."""

import numpy as np
import pytest
import torch
from scenes import add_mjcf, close, wxyz
from scipy.spatial.transform import Rotation
from vis_tools import GREEN, pixel_at, pixels_of

import genesis_sensors as gs
from genesis_sensors.errors import ArgumentError, CallOrderError, UnsupportedError
from genesis_sensors.utils import geom
from genesis_sensors.vis import renderer

Options = gs.sensors.RasterizerCameraOptions
RES, TARGET = (64, 48), np.array([1.0, 0.1, 0.4])
PLACES = np.array([(0, 0, 0.3), (0.1, -0.1, 0.5), (-0.2, 0.2, 0.4)])
TURNS = Rotation.from_euler("xyz", [(0, 0, 0), (40, 10, 20), (-90, 5, -15)], degrees=True)
AHEAD = np.array([(0, 0, -1, 0.02), (-1, 0, 0, 0.01), (0, 1, 0, 0), (0, 0, 0, 1)])  # along x, from inside the carrier


def carrier_and_ball(**options):
    scene = gs.Scene(gs.options.SimOptions(gravity=(0, 0, 0)), **options)
    scene.add_entity(gs.morphs.Plane())
    scene.add_entity(gs.morphs.Sphere(radius=0.1, pos=TARGET, fixed=True), surface=gs.surfaces.Default(color=GREEN))
    return scene, scene.add_entity(gs.morphs.Box(size=(0.2, 0.2, 0.2), pos=PLACES[0]))


def scatter(carrier):
    carrier.set_pos(PLACES)
    carrier.set_quat(wxyz(TURNS))


def carried(env, offset=AHEAD):
    return np.vstack([np.c_[TURNS[env].as_matrix(), PLACES[env]], (0, 0, 0, 1)]) @ offset


def assert_ball_is_seen_from(rgb, transform):
    x, y, z, _ = np.linalg.solve(transform, (*TARGET, 1))
    focal = RES[1] / 2 / np.tan(np.radians(30))
    close(pixels_of(np.asarray(rgb)).mean(axis=0), np.divide(RES, 2) + focal * np.array([x, -y]) / -z, atol=0.5)


def test_an_attached_camera_rides_on_its_environments_link_and_stays_where_it_is_detached():
    scene, carrier = carrier_and_ball(vis_options=gs.options.VisOptions(rendered_envs_idx=[1]))
    own, shared = (scene.add_camera(res=RES, fov=60, near=0.01, env_idx=env) for env in (2, None))
    for camera in own, shared:
        camera.attach(carrier.base_link, torch.tensor(AHEAD))
    scene.build(n_envs=3, env_spacing=(3, 5))
    scatter(carrier)
    own.move_to_attach()
    close(own.transform, carried(2), atol=1e-6)
    close(own.up, carried(2)[:3, 1], atol=1e-6)
    close(shared.transform, geom.trans_to_T(scene.envs_offset[1]) @ carried(1), atol=1e-6)
    assert_ball_is_seen_from(own.render()[0], carried(2))
    assert_ball_is_seen_from(shared.render()[0], carried(1))
    with pytest.warns(gs.GenesisWarning, match="detach"):
        own.set_pose(pos=(5, 5, 5))
    own.detach()
    scene.reset()
    close(own.transform, carried(2), atol=1e-6)
    close(shared.pos, scene.envs_offset[1] + carried(0)[:3, 3], atol=1e-6)


def test_attach_refuses_what_it_cannot_do():
    (scene, carrier), (_, stranger) = carrier_and_ball(), carrier_and_ball()
    camera, link = scene.add_camera(pos=(1, 2, 3)), carrier.base_link
    for wrong in carrier, stranger.base_link:
        with pytest.raises(ArgumentError, match="give a link of this scene"):
            camera.attach(wrong, AHEAD)
    for wrong in np.eye(3), AHEAD.T, AHEAD * (1, 1, -1, 1), AHEAD * (2, 2, 2, 1), AHEAD * np.nan, None:
        with pytest.raises(ArgumentError, match="offset_T="):
            camera.attach(link, wrong)
    camera.attach(link, AHEAD)
    camera.detach()
    scene.build()
    close(camera.pos, (1, 2, 3))
    with pytest.raises(CallOrderError, match="not attached"):
        camera.move_to_attach()
    camera.follow_entity(carrier)
    with pytest.raises(CallOrderError, match=r"follow_entity\(None\)"):
        camera.attach(link, AHEAD)
    camera.follow_entity(None)
    camera.attach(link, AHEAD)
    with pytest.raises(CallOrderError, match="detach"):
        camera.follow_entity(carrier)


def test_a_sensor_shows_each_environment_alone_whatever_the_spacing_and_the_batch():
    pictures = []
    for n_envs, spacing in (3, (0, 0)), (3, (0.3, 1e4)), (0, (0, 0)):
        scene, carrier = carrier_and_ball(vis_options=gs.options.VisOptions(n_rendered_envs=1))
        sensor = scene.add_sensor(Options(res=RES, entity_idx=carrier.idx, offset_T=AHEAD))
        scene.build(n_envs=n_envs, env_spacing=spacing)
        if n_envs:
            scatter(carrier)
            assert torch.equal(sensor.read([2, 0]).rgb, sensor.read().rgb[[2, 0]])
            assert sensor.read(1).rgb.shape == (48, 64, 3) and sensor.read([]).rgb.shape == (0, 48, 64, 3)
            assert len(sensor.read(torch.tensor([True, False, True], device=gs.device)).rgb) == 2
        pictures.append(sensor.read().rgb)
    together, apart, single = pictures
    assert (together.shape, together.dtype, together.device) == ((3, 48, 64, 3), torch.uint8, gs.device)
    assert torch.equal(together, apart) and torch.equal(together[0], single)
    for env in range(3):
        assert_ball_is_seen_from(together[env].numpy(force=True), carried(env))


def test_every_way_to_give_a_pose_gives_the_same_picture():
    scene, _ = carrier_and_ball(renderer=gs.renderers.Rasterizer())
    body = "<body pos='0 0.5 0.4' euler='0 0 -0.5'><geom size='0.05'/><site name='eye' euler='0 0 0.2'/></body>"
    mounted = {"entity_idx": add_mjcf(scene, body).idx}
    pose = geom.trans_R_to_T((0, 0.5, 0.4), Rotation.from_euler("z", -0.3).as_matrix()) @ AHEAD
    aim = {"pos": (0.02, 0.01, 0), "lookat": (1, 0.01, 0)}
    ways = [
        Options(res=RES, offset_T=pose, pos=(9, 9, 9), pos_offset=(1, 1, 1)),
        Options(res=RES, pos=pose[:3, 3], lookat=pose[:3, 3] - pose[:3, 2]),
        Options(res=RES, **mounted, **aim, euler_offset=(0, 0, np.degrees(0.2))),
        Options(res=RES, **mounted, offset_T=AHEAD, site="eye"),
        gs.sensors.BatchRendererCameraOptions(res=RES, **mounted, **aim, site="eye", use_rasterizer=True),
    ]
    sensors = [scene.add_sensor(options) for options in ways]
    scene.build()
    pictures = [sensor.read_ground_truth().rgb.numpy(force=True).astype(int) for sensor in sensors]
    close(pictures[1], pictures[0], atol=2)
    assert not len(pixels_of(pictures[0]))  # from inside a body that does not carry it
    for picture in pictures[2:]:
        close(picture, pictures[2], atol=2)
        assert_ball_is_seen_from(picture, pose)


def test_a_sensor_sees_its_environments_morph_and_out_of_it():
    scene, _ = carrier_and_ball()
    carrier = scene.add_entity([gs.morphs.Sphere(radius=0.1, pos=(0, 1, 1)), gs.morphs.Cylinder(pos=(0, -1, 1))])
    sensor = scene.add_sensor(Options(res=RES, entity_idx=carrier.idx, pos=(0, 0, 0), lookat=(1, 0, -0.5), fov=120))
    scene.build(n_envs=2)
    left, right = (pixels_of(rgb)[:, 0].mean() for rgb in sensor.read().rgb.numpy(force=True))
    assert right < RES[0] / 2 < left


def test_lights_add_to_the_daylight_by_lamberts_law():
    scene = gs.Scene()
    scene.add_entity(gs.morphs.Box(size=(1, 1, 1), fixed=True), surface=gs.surfaces.Default(color=(0.5, 0.5, 0.5)))
    slanted = {"dir": (0, 3**0.5, -1), "color": (1, 0, 0), "intensity": 4}
    above = {"pos": (0, 0, 2.5), "color": (0, 0, 1), "intensity": 12}
    below = {"directional": True, "dir": (0, 0, 1), "castshadow": True}
    view = {"res": (5, 5), "pos": (0, 0, 2), "fov": 5}
    plain, lit = (scene.add_sensor(Options(**view, lights=lights)) for lights in ([], [slanted, above, below]))
    scene.build()
    before, after = ((sensor.read().rgb.numpy(force=True)[2, 2] / 255) ** 2 for sensor in (plain, lit))
    close(after - before, 0.5**2 * 0.55 / 5 * np.array([4 * 0.5, 0, 12 / 2**2]), atol=0.005)


def test_a_sensor_is_drawn_only_when_it_is_read_or_recorded(monkeypatch, tmp_path):
    scene, carrier = carrier_and_ball()
    sensor = scene.add_sensor(Options(res=(8, 6)))
    scene.add_sensor(gs.sensors.Contact(entity_idx=carrier.idx))
    sensor.start_recording(gs.recorders.NPZFile(str(tmp_path / "seen.npz"), hz=20))
    with pytest.raises(CallOrderError, match="build"):
        sensor.read()
    with pytest.raises(ArgumentError, match="Cameras cannot be grouped"):
        scene.group_sensors([sensor])
    scene.build()
    with monkeypatch.context() as patched:
        patched.setattr(renderer, "render_colors", None)
        scene.step()
        assert list(scene.read_sensors()) == [gs.sensors.types.Contact]
    scene.stop_recording()
    close(np.load(tmp_path / "seen.npz")["rgb"], sensor.read().rgb.numpy(force=True))
    scene.destroy()
    with pytest.raises(CallOrderError, match="destroyed"):
        sensor.read()


def test_draw_debug_shows_a_sensors_view_to_debug_cameras_only():
    scene = gs.Scene()
    scene.add_entity(gs.morphs.Sphere(pos=(0, 0, -9)))
    sensor = scene.add_sensor(Options(res=(16, 16), pos=(0, 0, 0), lookat=(1, 0, 0), fov=90, draw_debug=True))
    camera = scene.add_camera(res=(64, 64), pos=(0, -9, 0), lookat=(0, 0, 0), fov=2, debug=True)
    scene.build()
    dark = np.argwhere(camera.render()[0].max(axis=-1) < 200)[:, ::-1] + 0.5
    close(dark.max(axis=0), pixel_at(camera, 0.15 / 3**0.5 * np.array([1, 0, -1])), atol=2)
    assert sensor.read().rgb.min() > 200


@pytest.mark.parametrize(
    ("make", "kind", "message"),
    [
        (gs.renderers.RayTracer, UnsupportedError, "RayTracer.*no light is traced"),
        (lambda: gs.renderers.BatchRenderer(use_rasterizer=True), UnsupportedError, "BatchRenderer.*add_sensor"),
        (lambda: gs.Scene(renderer="rasterizer"), ArgumentError, "give a Rasterizer"),
        (gs.sensors.RaytracerCameraOptions, UnsupportedError, "RaytracerCameraOptions"),
        (lambda: gs.sensors.BatchRendererCameraOptions(model="fisheye"), UnsupportedError, "pinhole"),
        (lambda: gs.sensors.BatchRendererCameraOptions(use_rasterizer=False), UnsupportedError, "traced"),
        (lambda: Options(delay=0.1), ArgumentError, "delay=0.1.*drawn when it is read"),
        (lambda: Options(history_length=2), ArgumentError, "history_length=2"),
        (lambda: Options(link_idx_local=1), ArgumentError, "fixed in the world"),
        (lambda: Options(pos=(0, 0, 0)), ArgumentError, "lookat must differ"),
        (lambda: Options(near=200), ArgumentError, "under far"),
        (lambda: Options(lights=[{"colour": (1, 0, 0)}]), ArgumentError, "Did you mean 'color'"),
        (lambda: Options(lights=[{"dir": (0, 0, 0)}]), ArgumentError, "dir is zero"),
        (lambda: Options(lights=[{"type": "point", "directional": True}]), ArgumentError, "disagree"),
        (lambda: Options(lights=["sun"]), ArgumentError, "list of dicts"),
        (lambda: gs.Scene().add_sensor(Options(entity_idx=0)), IndexError, "entity_idx=0"),
    ],
)
def test_what_would_be_idle_or_wrong_is_refused_by_name(make, kind, message):
    with pytest.raises(kind, match=message):
        make()
