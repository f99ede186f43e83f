"""What rendered pixels show of sensors and debug shapes. The oracles are statics and the pinhole law."""

import numpy as np
import pytest
from vis_tools import GREEN, SIDE_VIEW, add_green_arrow, assert_arrow, pixel_at, pixels_of, resting_box, run

import genesis_sensors as gs


def green(camera):
    return pixels_of(camera.render()[0])


@pytest.mark.parametrize("mass, scale", [(1, 0.02), (2, 0.02), (1, 0.04), (0.5, 0.02)])
def test_an_arrow_starts_at_the_link_and_is_as_long_as_the_weight(mass, scale):
    scene, box = resting_box(mass, pos=(0.1, 0, 0.05))
    add_green_arrow(scene, box, scale)
    camera = scene.add_camera(**SIDE_VIEW)
    scene.build()
    run(scene)
    assert_arrow(camera, green(camera), (0.1, 0, 0.05), (0, 0, 9.81 * mass * scale))


@pytest.mark.parametrize("options", [{}, {"frame": "world"}, {"euler_offset": (10, 50, 0)}])
def test_a_tilted_link_s_arrow_follows_the_world_force(options):
    slope = np.radians(25)
    normal = np.array([np.sin(slope), 0, np.cos(slope)])
    scene = gs.Scene()
    scene.add_entity(gs.morphs.Plane(normal=normal))
    morph = gs.morphs.Box(size=(0.1, 0.1, 0.1), pos=0.05 * normal, euler=(0, 25, 0))
    box = scene.add_entity(morph, gs.materials.Rigid(rho=1000))
    sensor = add_green_arrow(scene, box, 0.03, **options)
    camera = scene.add_camera(**SIDE_VIEW)
    scene.build()
    run(scene)
    assert (abs(sensor.read()[0]) > 4) == ("frame" not in options)
    assert_arrow(camera, green(camera), 0.05 * normal, (0, 0, 9.81 * 0.03))


def test_friction_leans_the_arrow():
    scene, box = resting_box()
    add_green_arrow(scene, box, 0.03)
    camera = scene.add_camera(**SIDE_VIEW)
    scene.build()
    box.control_dofs_force(4.0, 0)
    run(scene)
    assert_arrow(camera, green(camera), (0, 0, 0.05), 0.03 * np.array([-4, 0, 9.81]))


def test_nothing_is_drawn_in_the_air_or_by_a_plain_camera():
    scene, box = resting_box(pos=(0, 0, 0.3))
    add_green_arrow(scene, box)
    scene.add_sensor(gs.sensors.Contact(entity_idx=box.idx, draw_debug=True, debug_color=(1, 0, 0)))
    camera, plain = scene.add_camera(**SIDE_VIEW), scene.add_camera(**{**SIDE_VIEW, "debug": False})
    scene.build()
    run(scene, 5)
    np.testing.assert_array_equal(camera.render()[0], plain.render()[0])
    run(scene, 80)
    marker = pixels_of(camera.render()[0], channel=0)
    np.testing.assert_allclose(marker.mean(axis=0), pixel_at(camera, (0, 0, 0.05)), atol=1.5)
    assert len(green(camera)) and not len(green(plain))


def test_each_rendered_environment_has_its_own_arrow_at_its_spacing():
    scene, box = resting_box(vis_options=gs.options.VisOptions(rendered_envs_idx=[0, 2]))
    add_green_arrow(scene, box, 0.01)
    camera, of_one = scene.add_camera(**SIDE_VIEW), scene.add_camera(**SIDE_VIEW, env_idx=1)
    scene.build(n_envs=3, env_spacing=(0.25, 0), n_envs_per_row=1)
    box.control_dofs_force([[-5.0], [-10.0], [-20.0]], 2)
    run(scene)
    pixels = green(camera)
    assert_arrow(camera, pixels[pixels[:, 0] < 120], (-0.25, 0, 0.05), (0, 0, 0.1481))
    assert_arrow(camera, pixels[pixels[:, 0] > 80], (0.25, 0, 0.05), (0, 0, 0.2981))
    assert_arrow(of_one, green(of_one), (0, 0, 0.05), (0, 0, 0.1981))


@pytest.mark.parametrize("options", [{}, {"n_rendered_envs": 2}])
def test_no_environment_shows_another_s_force(options):
    scene, box = resting_box(vis_options=gs.options.VisOptions(**options))
    add_green_arrow(scene, box)
    camera = scene.add_camera(**SIDE_VIEW)
    scene.build(n_envs=2, env_spacing=(0.4, 0), n_envs_per_row=1)
    box.set_pos([(0, 0, 5), (0, 0, 0.05)])
    run(scene)
    assert_arrow(camera, green(camera), (0.2, 0, 0.05), (0, 0, 0.1962))


@pytest.mark.parametrize("n_envs", [0, 2])
def test_show_contacts_draws_the_force_on_the_body_that_moves(n_envs):
    scene = gs.Scene(vis_options=gs.options.VisOptions(show_contacts=True, contact_force_scale=0.03))
    ball = scene.add_entity(gs.morphs.Sphere(radius=0.05, pos=(0, 0, 0.15)), gs.materials.Rigid(rho=2000))
    scene.add_entity(gs.morphs.Box(size=(0.3, 0.3, 0.1), pos=(0, 0, 0.05), fixed=True))
    camera = scene.add_camera(**SIDE_VIEW)
    scene.build(n_envs=n_envs)
    run(scene)
    rgb = camera.render()[0].astype(int)
    magenta = np.argwhere(rgb[..., 0] - rgb[..., 1] > 30)[:, ::-1] + 0.5
    assert_arrow(camera, magenta, (0, 0, 0.1), (0, 0, 0.03 * 9.81 * float(ball.get_mass())))


@pytest.mark.parametrize("kind", ["ContactState", "ForceTorque", "JointTorque", "IMU"])
def test_the_other_sensors_draw_too(kind):
    scene, box = resting_box()
    scene.add_sensor(getattr(gs.sensors, kind)(entity_idx=box.idx, draw_debug=True))
    camera, plain = scene.add_camera(**SIDE_VIEW), scene.add_camera(**{**SIDE_VIEW, "debug": False})
    scene.build(n_envs=2)
    box.control_dofs_force(-15.0, 2)
    run(scene)
    assert (camera.render()[0] != plain.render()[0]).any(axis=-1).sum() > 30


@pytest.fixture
def empty():
    scene = gs.Scene()
    scene.add_entity(gs.morphs.Plane())
    scene.build()
    return scene, scene.add_camera(**SIDE_VIEW)


def test_debug_shapes_stay_until_they_are_cleared(empty):
    scene, camera = empty
    arrow = scene.draw_debug_arrow((-0.2, 0, 0.4), (0.3, 0, -0.2), color=GREEN)
    scene.draw_debug_sphere((0.2, 0, 0.4), 0.05, (1, 0, 0))
    scene.step()
    assert_arrow(camera, green(camera), (-0.2, 0, 0.4), (0.3, 0, -0.2))
    radius = 0.05 / 3 * camera.intrinsics[0, 0]
    scene.clear_debug_object(arrow)
    scene.clear_debug_object(arrow)
    assert len(pixels_of(camera.render()[0], 0, by=90)) == pytest.approx(np.pi * radius**2, rel=0.06)
    assert not len(green(camera))
    scene.clear_debug_objects()
    assert not len(pixels_of(camera.render()[0], 0))


def test_lines_spheres_and_frames_are_where_they_were_put(empty):
    scene, camera = empty
    scene.draw_debug_line((-0.2, 0, 0.1), (0.1, 0, 0.1), 0.004, GREEN)
    scene.draw_debug_spheres([(-0.2, 0, 0.5), (0.1, 0, 0.5)], 0.003, GREEN)
    corners = [pixel_at(camera, point) for point in [(-0.2, 0, 0.5), (0.1, 0, 0.1)]]
    np.testing.assert_allclose([green(camera).min(axis=0), green(camera).max(axis=0)], corners, atol=1.5)
    scene.clear_debug_objects()
    scene.draw_debug_frame([[0, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, 0.1], [0, 0, 0, 1]], 0.3, 0, 0.005)
    assert_arrow(camera, pixels_of(camera.render()[0], 0), (0, 0, 0.1), (0, 0, 0.3))


def test_a_zero_arrow_is_none_and_a_downward_one_points_down(empty):
    scene, camera = empty
    assert scene.draw_debug_arrow((0, 0, 0), (0, 0, 0)) is None
    scene.clear_debug_object(None)
    scene.draw_debug_arrow((0, 0, 0.4), (0, 0, -0.3), color=GREEN)
    assert_arrow(camera, green(camera), (0, 0, 0.4), (0, 0, -0.3))


@pytest.mark.parametrize(
    "call, arguments, complaint",
    [
        ("draw_debug_arrow", [(0, 0)], r"pos has shape \(2,\)"),
        ("draw_debug_arrow", [(0, 0, 0), (0, np.nan, 0)], "vec=.*NaN"),
        ("draw_debug_sphere", [(0, 0, 0), -1], "radius=-1"),
        ("draw_debug_line", [(0, 0, 0), (1, 1, 1), 0.1, (255, 0, 0)], r"color=\(255"),
        ("draw_debug_spheres", [np.zeros((3, 2))], r"give \(n, 3\)"),
        ("draw_debug_frame", [np.eye(3)], r"give \(4, 4\)"),
        ("clear_debug_object", ["arrow"], "obj='arrow'"),
    ],
)
def test_bad_shapes_are_refused(empty, call, arguments, complaint):
    with pytest.raises(gs.GenesisException, match=complaint):
        getattr(empty[0], call)(*arguments)
