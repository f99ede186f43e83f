"""Seams trip nothing. Oracles: the same motion on one slab, and mechanics."""

import numpy as np
import pytest
import trimesh
from floors import FLOORS, add_floor, fixed_mesh
from scenes import G, add_ball, add_cube, add_mjcf, bouncy, close, may_not_converge, new_scene, run, sense, wxyz
from scipy.spatial.transform import Rotation
from stress_scenes import sheet

import genesis_sensors as gs

SPEEDS = np.tile([0.02, 0.1, 0.3, 1, 2, 5], 3)
BODIES = {
    "box": gs.morphs.Box(size=(0.1, 0.1, 0.1)),
    "ball": gs.morphs.Sphere(radius=0.05),
    "wheel": gs.morphs.Cylinder(radius=0.05, height=0.04),
    "capsule": gs.morphs.Capsule(radius=0.05, height=0.06),
}
SEAMED = [*(kind for kind in FLOORS if kind not in ("slab", "plane")), "geoms of a link"]


def on_floor(floor, body, folder, dt=0.005, **material):
    scene = new_scene(dt=dt, ground=False)
    add_floor(scene, floor, folder, **(material if "contact" in material else {"friction": 0}))
    entity = scene.add_entity(BODIES[body], gs.materials.Rigid(**material))
    force = sense(scene, "ContactForce", entity, frame="world")
    scene.build(n_envs=len(SPEEDS))
    entity.set_mass(1)
    return scene, entity, force


def crossing_forces(floor, body, folder, dt):
    """The box slides and the others roll: along a seam, beside it, and at an angle to it."""
    scene, entity, force = on_floor(floor, body, folder, dt, friction=0.01 if body == "box" else 1)
    yaws, ys = np.repeat([0, 0, 0.1], 6), np.repeat([0, 0.03, -0.02], 6)
    turns = Rotation.from_euler("xz", np.c_[yaws * 0 + np.pi / 2, yaws])
    entity.set_pos(np.c_[-0.07 * SPEEDS - 0.05 * (body == "box"), ys, ys * 0 + 0.05])
    entity.set_quat(wxyz(turns))
    run(scene, round(0.2 / dt))
    velocity = np.c_[np.cos(yaws), np.sin(yaws), yaws * 0] * SPEEDS[:, None]
    spin = turns.inv().apply(np.cross((0, 0, 1), velocity) / 0.05) * (body != "box")
    entity.set_dofs_velocity(np.c_[velocity, spin])
    return run(scene, round(0.15 / dt), force.read)


@pytest.mark.parametrize("dt", [0.01, 0.002])
@pytest.mark.parametrize("body", BODIES)
def test_what_crosses_a_seam_reads_what_it_reads_on_one_slab(body, dt, tmp_path):
    expected = crossing_forces("slab", body, tmp_path, dt)
    for floor in SEAMED:
        assert abs(crossing_forces(floor, body, tmp_path, dt) - expected).max() < 0.02 * G, floor


@pytest.mark.parametrize("floor", ["boxes", "mesh"])
@pytest.mark.parametrize("body", BODIES)
def test_a_step_of_microns_takes_no_more_than_lifting_the_body_does(body, floor, tmp_path):
    """Five microns in one step of 5 ms take 2% of its weight."""
    scene, speeds = new_scene(dt=0.005, ground=False), np.geomspace(0.01, 5, 200)
    tiles = [((-1, -1, -0.1), (0, 1, 0)), ((0, -1, -0.1), (3, 1, 5e-6))]
    mesh = trimesh.util.concatenate([trimesh.creation.box(bounds=tile) for tile in tiles])
    boxes = [gs.morphs.Box(lower=lower, upper=upper, fixed=True) for lower, upper in tiles]
    for morph in boxes if floor == "boxes" else [fixed_mesh(mesh, tmp_path / "floor.stl")]:
        scene.add_entity(morph, gs.materials.Rigid(friction=0))
    entity = scene.add_entity(BODIES[body], gs.materials.Rigid(friction=0))
    scene.build(n_envs=len(speeds))
    entity.set_mass(1)
    entity.set_pos(np.outer(speeds * np.linspace(-0.05, -0.07, 200), (1, 0, 0)) + (-0.05 * (body == "box"), 0, 0.05))
    entity.set_quat((1, 1, 0, 0))
    run(scene, 40)
    entity.set_dofs_velocity(speeds[:, None], 0)
    close(run(scene, 30, entity.get_links_net_contact_force), (0, 0, G), atol=0.02 * G)


def landing_velocities(floor, body, folder, **material):
    (scene, entity, _), random = on_floor(floor, body, folder, **material), np.random.default_rng(0)
    count = len(SPEEDS)
    entity.set_pos(random.uniform((-0.1, -0.05, 0.1), (0, 0.05, 0.12), (count, 3)))
    entity.set_quat(random.normal(size=(count, 4)))
    entity.set_dofs_velocity(random.uniform((0, -1, -4, -5, -5, -5), (3, 1, -2, 5, 5, 5), (count, 6)))
    return run(scene, 9, entity.get_vel)[-1]


@pytest.mark.parametrize("restitution", [0, 0.7])
@pytest.mark.parametrize("body", ["ball", "box", "capsule"])
@may_not_converge
def test_what_lands_at_an_angle_among_seams_leaves_as_from_one_slab(body, restitution, tmp_path):
    material = bouncy(restitution)
    expected = landing_velocities("slab", body, tmp_path, **material)
    for floor in ("boxes", "terrains", "fine mesh"):
        assert abs(landing_velocities(floor, body, tmp_path, **material) - expected).max() < 0.06, floor


def test_tiles_share_a_boxs_weight_by_the_area_that_each_carries():
    scene = new_scene(ground=False)
    corners = [((x0, -1, -0.1), (x1, 1, 0)) for x0, x1 in ((-1, -0.01), (-0.01, 0.01), (0.01, 1))]
    tiles = [scene.add_entity(gs.morphs.Box(lower=lower, upper=upper, fixed=True)) for lower, upper in corners]
    add_cube(scene)
    scene.build()
    run(scene, 100)
    close([-tile.get_links_net_contact_force()[0, 2].item() / G for tile in tiles], (0.4, 0.2, 0.4), atol=0.01)


def test_a_raft_of_geoms_has_room_for_its_contacts_on_tiles():
    scene = new_scene(ground=False)
    for x, y in (np.array(list(np.ndindex(6, 6))) - 3) * 0.15:
        scene.add_entity(gs.morphs.Box(lower=(x, y, -0.1), upper=(x + 0.15, y + 0.15, 0), fixed=True))
    logs = "".join(f"<geom type='box' size='.05 .05 .05' pos='{i / 10} {j / 10} 0'/>" for i, j in np.ndindex(3, 3))
    raft = add_mjcf(scene, f"<body><freejoint/>{logs}</body>")
    scene.build(n_envs=16)
    raft.set_pos(np.random.default_rng(0).uniform((-0.2, -0.2, 0.05), (0, 0, 0.05), (16, 3)))
    run(scene, 50)
    scene.rigid_solver.check_constraint_capacity()
    close(raft.get_links_net_contact_force().sum(1), (0, 0, 9 * G), atol=0.1)


@pytest.mark.parametrize("tray_is_first", [True, False])
def test_the_seams_of_a_moving_tray_trip_nothing(tray_is_first):
    scene = new_scene(dt=0.005)
    tiles = "".join(f"<geom type='box' size='0.1 0.3 0.02' pos='{0.2 * k} 0 0' friction='1e-9'/>" for k in range(-2, 3))
    makers = (
        lambda: add_mjcf(scene, f"<body pos='0 0 0.02'><freejoint/>{tiles}</body>"),
        lambda: add_cube(scene, pos=(0, 0, 0.09), friction=0),
    )
    order = 1 if tray_is_first else -1
    tray, cube = [make() for make in makers[::order]][::order]
    scene.build()
    run(scene, 40)
    tray.set_dofs_velocity(1, 0)
    close(run(scene, 70, cube.get_links_net_contact_force)[:, 0], (0, 0, G), atol=0.02 * G)


@pytest.mark.parametrize("ground", ["boxes", "mesh", "terrain"])
def test_a_step_of_a_millimetre_still_stops_a_sliding_box(ground, tmp_path):
    scene, heights = new_scene(dt=0.005, ground=False), np.repeat([0, 0.001], 5)[:, None].repeat(5, axis=1)
    morphs = {
        "boxes": lambda: [
            gs.morphs.Box(lower=(x, -1, -1), upper=(x + 1, 1, z), fixed=True) for x, z in ((-1, 0), (0, 0.001))
        ],
        "mesh": lambda: [
            fixed_mesh(sheet([-1, 0, 0, 1], [-1, 1], lambda x, y: heights[3:7, :2]), tmp_path / "step.stl")
        ],
        "terrain": lambda: [
            gs.morphs.Terrain(
                height_field=heights, horizontal_scale=0.1, vertical_scale=1, slope_threshold=0.005, pos=(-0.5, -0.2, 0)
            )
        ],
    }
    for morph in morphs[ground]():
        scene.add_entity(morph, gs.materials.Rigid(friction=0))
    cube = add_cube(scene, pos=(-0.07, 0, 0.05), friction=0)
    scene.build()
    cube.set_dofs_velocity(0.1, 0)
    run(scene, 150)
    assert cube.get_pos()[0] < -0.049


def test_a_box_takes_a_ramp_with_the_speed_that_the_turn_leaves_it(tmp_path):
    """Each of its two edges meets the slope once, and loses the square of the angle, or less, of its energy."""
    scene, slope = new_scene(dt=0.002, ground=False), 0.1
    ramp = sheet(np.linspace(-1, 1, 21), np.linspace(-1, 1, 21), lambda x, y: slope * np.maximum(x, 0))
    scene.add_entity(fixed_mesh(ramp, tmp_path / "ramp.stl"), gs.materials.Rigid(friction=0))
    cube = add_cube(scene, pos=(-0.1, 0.013, 0.05), friction=0)
    scene.build(n_envs=8)
    cube.set_dofs_velocity(speeds := np.linspace(1, 1.5, 8)[:, None], 0)
    run(scene, 200)
    energy = cube.get_vel().square().sum(1) / 2 + G * (cube.get_pos()[:, 2] - 0.05)
    close(energy.numpy() / (speeds[:, 0] ** 2 / 2), 1 - slope**2, atol=0.02)


@pytest.mark.parametrize("n_facets", [90, 360])
@pytest.mark.parametrize(("body", "distance"), [("ball", 0.4499), ("box", 0.4474), ("wheel", 0.4774)])
def test_a_finely_meshed_half_pipe_does_not_brake_what_slides_in_it(body, distance, n_facets, tmp_path):
    """Its creases and the step's own damping take 3 to 5% of the energy."""
    pipe = sheet(np.linspace(-np.pi / 2, np.pi / 2, n_facets + 1), [-0.2, 0.2], lambda x, y: -0.5 * np.cos(x))
    pipe.vertices[:, 0], angle = 0.5 * np.sin(pipe.vertices[:, 0]), np.radians(40)
    scene = new_scene(dt=0.001, ground=False)
    scene.add_entity(fixed_mesh(pipe, tmp_path / "pipe.ply"), gs.materials.Rigid(friction=0))
    place = {"pos": (distance * np.sin(angle), 0, -distance * np.cos(angle)), "euler": (0, -40, 0)}
    entity = scene.add_entity(BODIES[body].model_copy(update=place), gs.materials.Rigid(friction=0))
    scene.build()
    x, _, z = run(scene, 800, entity.get_pos).T
    assert 0.94 < (1 - np.cos(np.arctan2(x, -z).min())) / (1 - np.cos(angle)) <= 1


@pytest.mark.parametrize("is_fixed", [True, False])
@pytest.mark.parametrize("body", BODIES)
def test_a_body_that_just_misses_an_edge_flies_on(body, is_fixed):
    scene = new_scene(gravity=(0, 0, 0), ground=False)
    scene.add_entity(gs.morphs.Box(lower=(0, -1, -1), upper=(1, 1, 0), fixed=is_fixed))
    entity = scene.add_entity(BODIES[body].model_copy(update={"euler": (90, 0, 0)}))
    scene.build(n_envs=16)
    entity.set_pos(np.linspace((-0.2, 0, 0.0505), (-0.15, 0, 0.0505), 16))
    entity.set_dofs_velocity(5, 0)
    close(run(scene, 10, entity.get_vel), (5, 0, 0), atol=0.005)


def test_a_rod_slides_along_a_narrow_groove_wherever_a_step_leaves_its_end(tmp_path):
    scene, angle = new_scene(dt=0.005, ground=False), np.radians(15)
    groove = sheet([-0.1, 0, 0.1], np.linspace(-1, 1, 21), lambda x, y: abs(x) / np.tan(angle))
    scene.add_entity(fixed_mesh(groove, tmp_path / "groove.stl"), gs.materials.Rigid(friction=0))
    place = {"pos": (0, 0, 0.02 / np.sin(angle)), "euler": (90, 0, 0)}
    rod = scene.add_entity(gs.morphs.Cylinder(radius=0.02, height=0.2, **place), gs.materials.Rigid(friction=0))
    scene.build(n_envs=64)
    rod.set_dofs_position(np.linspace(-1e-5, 6e-5, 64)[:, None] - 0.05, 1)
    rod.set_dofs_velocity(0.5, 1)
    close(run(scene, 70, rod.get_vel)[..., 1], 0.5, atol=1e-3)


def test_a_rod_rests_on_two_rails():
    scene = new_scene(ground=False)
    rails = [
        scene.add_entity(gs.morphs.Capsule(radius=0.01, pos=(x, 0, 0), euler=(90, 0, 0), fixed=True))
        for x in (-0.1, 0.3)
    ]
    rod = scene.add_entity(gs.morphs.Cylinder(radius=0.02, height=0.8, pos=(0, 0, 0.03), euler=(0, 90, 0)))
    scene.build()
    rod.set_mass(1)
    run(scene, 50)
    for rail, share in zip(rails, (0.75, 0.25)):
        close(run(scene, 10, rail.get_links_net_contact_force), (0, 0, -share * G), atol=0.01 * G)


def test_a_box_that_overhangs_a_riser_is_not_caught_by_its_face():
    """Its far corner lies a little under the tread, and so far behind the riser's plane."""
    scene, heights = new_scene(ground=False), np.repeat([0.2, 0], 5)[:, None].repeat(9, axis=1)
    scene.add_entity(gs.morphs.Terrain(height_field=heights, horizontal_scale=0.1, vertical_scale=1, slope_threshold=1))
    cube, ball = add_cube(scene, pos=(0.49, 0.23, 0.248)), add_ball(scene, pos=(0.48, 0.6, 0.248))
    scene.build()
    scene.step()
    close(scene.get_contacts()["penetration"], 0.002, atol=1e-5)
    run(scene, 50)
    close([cube.get_pos()[0].item(), ball.get_pos()[0].item()], (0.49, 0.48), atol=1e-4)
