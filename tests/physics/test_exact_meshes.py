"""Fixed meshes collide as their triangles, and soles rest. Oracles: geometry, and a resting body's weight."""

from importlib.metadata import distribution

import numpy as np
import pytest
import torch
import trimesh
from floors import add_floor, fixed_mesh
from scenes import G, add_ball, add_cube, add_mjcf, close, may_not_converge, new_scene, run, sense
from stress_scenes import sheet

import genesis_sensors as gs
from genesis_sensors.model.box_tree import box_tree

SHAPES = {
    "sphere": gs.morphs.Sphere(radius=0.05),
    "capsule": gs.morphs.Capsule(radius=0.05, height=0.05, euler=(90, 0, 0)),
    "cylinder": gs.morphs.Cylinder(radius=0.05, height=0.1),
    "ellipsoid": gs.morphs.Ellipsoid(radii=(0.05, 0.07, 0.05)),
    "box": gs.morphs.Box(size=(0.1, 0.1, 0.1)),
}


def room(inside_out=True):
    """A closed cube from 0 to 1, of 768 triangles."""
    mesh = trimesh.creation.box(bounds=[(0, 0, 0), (1, 1, 1)]).subdivide().subdivide().subdivide()
    if inside_out:
        mesh.invert()
    return mesh


@pytest.mark.parametrize("kind", [*SHAPES, "hull"])
def test_each_wall_of_a_rooms_corner_takes_its_part_of_the_weight(kind, tmp_path):
    trimesh.creation.box((0.1, 0.12, 0.1)).export(tmp_path / "brick.stl")
    scene = new_scene(gravity=(-2, 0, -G), ground=False)
    scene.add_entity(fixed_mesh(room(), tmp_path / "room.stl"), gs.materials.Rigid(friction=0))
    body = scene.add_entity(
        SHAPES.get(kind) or gs.morphs.Mesh(file=tmp_path / "brick.stl"), gs.materials.Rigid(friction=0)
    )
    scene.build()
    body.set_mass(1)
    body.set_pos((0.06, 0.43, 0.051))
    run(scene, 80)
    close(run(scene, 10, body.get_links_net_contact_force), (2, 0, G), atol=0.005 * G)
    close(body.get_pos(), (0.05, 0.43, 0.05), atol=5e-4)


@pytest.mark.parametrize("parts", ["one mesh", "wedges"])
def test_a_peg_drops_down_a_bore_with_a_tenth_of_a_millimetre_to_spare(parts, tmp_path):
    inner, angles = 0.0101 / np.cos(np.pi / 32), np.arange(33) * np.pi / 16
    wedges = [
        trimesh.convex.convex_hull(
            [(r * np.cos(a), r * np.sin(a), z) for r in (inner, 0.03) for a in pair for z in (-0.015, 0.015)]
        )
        for pair in zip(angles, angles[1:])
    ]
    ring = trimesh.Scene(wedges) if parts == "wedges" else trimesh.creation.annulus(inner, 0.03, 0.03, sections=32)
    scene = new_scene(dt=0.005)
    socket = scene.add_entity(fixed_mesh(ring, tmp_path / "ring.obj", pos=(0, 0, 0.015)))
    peg = scene.add_entity(gs.morphs.Cylinder(radius=0.01, height=0.06))
    scene.build(n_envs=8)
    peg.set_pos(np.linspace((0, 0, 0.0601), (0, 0, 0.1), 8))
    assert not run(scene, 60, socket.get_links_net_contact_force).any()
    close(peg.get_pos(), (0, 0, 0.03), atol=2e-5)
    peg.set_pos((0.001, 0, 0.061))
    run(scene, 10)
    close(peg.get_pos()[:, 2], 0.06, atol=1e-4)


@pytest.mark.parametrize(("clearance", "offset"), [(2e-5, 0), (1e-4, 9e-5)])
def test_a_square_peg_drops_through_a_square_hole_that_it_just_clears(clearance, offset, tmp_path):
    scene, frame = (
        new_scene(dt=0.005, ground=False),
        trimesh.creation.annulus((0.01 + clearance) * 2**0.5, 0.1, 0.05, 4),
    )
    socket = scene.add_entity(fixed_mesh(frame, tmp_path / "frame.stl", euler=(0, 0, 45)))
    peg = scene.add_entity(gs.morphs.Box(size=(0.02, 0.02, 0.08)))
    scene.build(n_envs=32)
    peg.set_pos(np.random.default_rng(0).uniform((-offset, -offset, 0.066), (offset, offset, 0.12), (32, 3)))
    assert not run(scene, 50, socket.get_links_net_contact_force).any()


def test_a_disc_rests_on_two_ridges_though_its_rim_hardly_reaches_one(tmp_path):
    scene, xs = new_scene(dt=0.005, ground=False), np.linspace(-0.24, 0.24, 9)
    ridges = sheet(xs, np.array([-1, 1]), lambda x, y: -0.02 * (np.round(x / 0.06) % 2))
    scene.add_entity(fixed_mesh(ridges, tmp_path / "ridges.stl"))
    disc = scene.add_entity(gs.morphs.Cylinder(radius=0.08, height=0.04))
    scene.build(n_envs=16)
    disc.set_mass(1)
    disc.set_qpos([(0.0797, 0, 0.02, np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)) for yaw in np.linspace(0, 0.8, 16)])
    run(scene, 100)
    close(run(scene, 100, disc.get_links_net_contact_force), (0, 0, G), atol=0.01 * G)


@may_not_converge
def test_rocks_come_to_rest_on_rough_steps(tmp_path):
    scene, random = new_scene(dt=0.005, ground=False), np.random.default_rng(0)
    trimesh.convex.convex_hull(random.normal(size=(20, 3)) * (0.06, 0.05, 0.03)).export(tmp_path / "rock.stl")
    scene.add_entity(
        gs.morphs.Terrain(height_field=random.uniform(0, 16, (41, 41)), horizontal_scale=0.1, slope_threshold=0.7)
    )
    rock = scene.add_entity(gs.morphs.Mesh(file=tmp_path / "rock.stl"))
    scene.build(n_envs=64)
    rock.set_mass(1)
    rock.set_qpos(np.c_[random.uniform((1, 1, 0.3), (3, 3, 0.3), (64, 3)), random.normal(size=(64, 4))])
    run(scene, 800)
    close(run(scene, 20, rock.get_links_net_contact_force), (0, 0, G), atol=0.005 * G)


def test_a_ball_sits_in_a_funnel_as_deep_as_geometry_says(tmp_path):
    funnel, scene = trimesh.creation.revolve([(0.001, 0.001), (0.2, 0.2)], sections=48), new_scene(ground=False)
    scene.add_entity(fixed_mesh(funnel, tmp_path / "funnel.stl"))
    ball = add_ball(scene, pos=(0, 0, 0.08), friction=0)
    scene.build()
    run(scene, 100)
    close(ball.get_pos(), (0, 0, 0.05 * np.hypot(1, 1 / np.cos(np.pi / 48))), atol=1e-4)
    close(ball.get_links_net_contact_force()[0], (0, 0, G), atol=0.005 * G)


@pytest.mark.parametrize("fault", ["flipped at random", "doubled", "with slivers"])
def test_a_floor_need_not_be_a_clean_mesh(fault, tmp_path):
    floor, random = sheet(*[np.linspace(-0.5, 0.5, 15)] * 2), np.random.default_rng(0)
    faces = np.array(floor.faces)
    floor.faces = {
        "flipped at random": np.where(random.random((len(faces), 1)) < 0.5, faces, faces[:, ::-1]),
        "doubled": np.r_[faces, faces[:, ::-1]],
        "with slivers": np.r_[faces, faces[:, [0, 0, 1]], [(112, 113, 114)]],
    }[fault]
    scene = new_scene(ground=False)
    scene.add_entity(fixed_mesh(floor, tmp_path / "floor.ply"), gs.materials.Rigid(friction=0))
    cube = add_cube(scene, pos=(-0.2, 0, 0.05), friction=0)
    scene.build()
    run(scene, 20)
    cube.set_dofs_velocity((1, 0.1), (0, 1))
    close(run(scene, 40, cube.get_links_net_contact_force), (0, 0, G), atol=0.005 * G)


@pytest.mark.parametrize("kind", SHAPES)
@may_not_converge
def test_a_body_that_starts_inside_a_solid_mesh_comes_up(kind, tmp_path):
    steps = trimesh.util.concatenate([room(inside_out=False), trimesh.creation.box(bounds=[(2, 0, 0), (3, 1, 2)])])
    scene = new_scene(ground=False)
    scene.add_entity(fixed_mesh(steps, tmp_path / "steps.stl"))
    body = scene.add_entity(SHAPES[kind])
    scene.build()
    body.set_pos((0.43, 0.52, 0.9))
    run(scene, 150)
    close(body.get_pos()[2], 1.05, atol=2e-3)


def test_a_part_that_is_inside_out_still_bears_a_load(tmp_path):
    mirrored = room().apply_scale(0.5).apply_translation((2, 0, 0.3))
    scene = new_scene()
    scene.add_entity(fixed_mesh(room(inside_out=False) + mirrored, tmp_path / "parts.stl"))
    on_top, below = add_cube(scene, pos=(2.2, 0.2, 0.85)), add_ball(scene, pos=(2.2, 0.2, 0.05))
    scene.build()
    run(scene, 50)
    close([on_top.get_pos()[2].item(), below.get_pos()[2].item()], (0.85, 0.05), atol=1e-4)


def test_a_rod_that_is_stuck_through_a_fine_sheet_backs_out(tmp_path):
    scene = new_scene(ground=False)
    scene.add_entity(fixed_mesh(sheet(*[np.linspace(-0.1, 0.1, 51)] * 2), tmp_path / "sheet.stl"))
    rod = scene.add_entity(gs.morphs.Box(size=(0.01, 0.01, 0.2), pos=(0.001, 0.0005, 0.07)))
    scene.build()
    run(scene, 30)
    close(rod.get_pos(), (0.001, 0.0005, 0.1), atol=2e-3)


def test_a_body_that_tumbles_too_fast_for_a_sheet_is_flagged(tmp_path):
    scene = new_scene(ground=False)
    scene.add_entity(fixed_mesh(room(), tmp_path / "room.stl"))
    seed = scene.add_entity(gs.morphs.Ellipsoid(radii=(0.008, 0.006, 0.005), pos=(0.5, 0.5, 0.006)))
    scene.build(n_envs=2)
    seed.set_dofs_velocity([[10], [300]], 4)
    with pytest.warns(gs.GenesisWarning, match="did not converge in environment 1"):
        run(scene, 1)


def test_a_shot_from_afar_is_stopped_unless_it_whirls_and_then_it_is_flagged(tmp_path):
    scene = new_scene(ground=False)
    scene.add_entity(fixed_mesh(room(), tmp_path / "room.stl"))
    shot = scene.add_entity(gs.morphs.Sphere(radius=0.01, pos=(0.5, 0.5, 3.0)))
    scene.build(n_envs=2)
    shot.set_dofs_velocity([[-4 / scene.dt, 0], [-4 / scene.dt, 2 / scene.dt]], [2, 5])
    with pytest.warns(gs.GenesisWarning, match="did not converge in environment 1"):
        run(scene, 1)
    close(shot.get_pos()[0, 2], 1.01, atol=1e-4)  # on the roof


@pytest.mark.parametrize("ground", ["waves", "scan"])
@pytest.mark.parametrize("kind", ["box", "cylinder"])
@may_not_converge
def test_a_flat_face_comes_to_rest_on_ground_that_is_nearly_flat(kind, ground, tmp_path):
    scene, random, axis = new_scene(dt=0.005, ground=False), np.random.default_rng(0), np.linspace(-2, 2, 61)
    heights = {
        "waves": lambda x, y: 0.03 * np.sin(2 * x) * np.cos(1.5 * y),
        "scan": lambda x, y: random.uniform(-1e-3, 1e-3, x.shape),
    }
    scene.add_entity(fixed_mesh(sheet(axis, axis, heights[ground]), tmp_path / "ground.ply"))
    body = scene.add_entity(SHAPES[kind])
    scene.build(n_envs=32)
    body.set_mass(1)
    body.set_pos(random.uniform((-1.5, -1.5, 0.085), (1.5, 1.5, 0.085), (32, 3)))
    run(scene, 700)
    forces = run(scene, 50, body.get_links_net_contact_force)
    if kind == "box":
        close(forces, (0, 0, G), atol=0.002 * G)
    else:  # nothing resists rolling, so it may go on rocking on its rim; but it must not be kicked
        close(forces[..., 2], G, atol=0.01 * G)


SOLE = "cmeel.prefix/share/example-robot-data/robots/talos_data/meshes/v2/ankle_X_collision.stl"


@pytest.mark.parametrize("floor", ["plane", "slab", "boxes", "terrain", "mesh"])
def test_a_sole_that_is_domed_by_half_a_millimetre_rests(floor, tmp_path):
    scene, file = new_scene(dt=0.005, ground=False), distribution("example-robot-data").locate_file(SOLE)
    add_floor(scene, floor, tmp_path)
    body = "<freejoint/><inertial pos='0 0 0.1' mass='45' diaginertia='1 1 1'/><geom type='mesh' mesh='sole'/>"
    foot = add_mjcf(scene, f"<body pos='0 0 0.1075'>{body}</body>", f"<asset><mesh name='sole' file='{file}'/></asset>")
    force = sense(scene, "ContactForce", foot, frame="world")
    scene.build(n_envs=8)
    foot.set_links_COM(torch.tensor([[(x, y, 0.1)] for x in (-0.05, -0.02, 0.01, 0.04) for y in (-0.03, 0.01)]), 0)
    run(scene, 600)
    close(run(scene, 100, force.read), (0, 0, 45 * G), atol=0.001 * 45 * G)


@pytest.mark.parametrize("count", [1, 2, 3, 1000])
def test_a_search_of_the_box_tree_finds_just_the_triangles_whose_boxes_it_meets(count):
    random = np.random.default_rng(count)
    corners = random.random((count, 1, 3)) + random.normal(size=(count, 3, 3)) * 0.02
    tree = box_tree(corners)
    for low in (*random.random((10, 3)) - 0.1, corners[0, 0] - 0.1):
        found, node, n_visited = [], 0, 0
        while node < len(tree.end):
            meets = (tree.lower[node] <= low + 0.2).all() and (tree.upper[node] >= low).all()
            found += [tree.triangle[node]] * bool(meets and tree.triangle[node] >= 0)
            node, n_visited = node + 1 if meets else tree.end[node], n_visited + 1
        expected = ((corners.min(axis=1) <= low + 0.2) & (corners.max(axis=1) >= low)).all(axis=1)
        assert sorted(found) == np.flatnonzero(expected).tolist()
        assert n_visited < 250
