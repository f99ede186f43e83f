"""The tactile pad, against the link's own force sensors and the closed forms of a Winkler foundation."""

import numpy as np
import pytest
import torch
from scenes import G, add_ball, add_cube, add_mjcf, add_panda, close, may_not_converge, new_scene, run, sense

import genesis_sensors as gs

SIDE, N = 0.08, 20
CELL = SIDE / N
X, Y = (np.indices((N, N)) + 0.5 - N / 2) * CELL


def plate_scene(side=SIDE, plate=0.2, euler=None, pad=None, **options):
    """A fixed plate whose top is at z = 0, with a pad in its middle."""
    scene = new_scene(ground=False, **options)
    rotation = gs.utils.geom.euler_to_R(euler or (0, 0, 0))
    base = scene.add_entity(
        gs.morphs.Box(size=(plate, plate, 0.02), pos=rotation[:, 2] * -0.01, euler=euler, fixed=True)
    )
    options = {"size": (side, side), "shape": (N, N), "pos_offset": (0, 0, 0.01), **(pad or {})}
    return scene, base, sense(scene, "TactileArray", base, **options)


def settled(scene, pad, steps=40):
    """The load on each cell, N."""
    scene.build()
    run(scene, steps)
    return -pad.read().numpy()[..., 2]


def center_of(loads):
    return np.array([(loads * X).sum(), (loads * Y).sum()]) / loads.sum()


def add_loaded_block(scene, offset, half=0.024):
    """1 kg, with its centre of mass off that of its square face."""
    mass = f"<inertial pos='{offset} 0 0' mass='1' diaginertia='4e-4 4e-4 4e-4'/>"
    return add_mjcf(
        scene, f"<body pos='0 0 0.01'><freejoint/>{mass}<geom type='box' size='{half} {half} 0.01'/></body>"
    )


def test_a_centred_face_loads_its_cells_equally_and_no_others():
    scene, _, pad = plate_scene()
    add_cube(scene, pos=(0, 0, 0.02), side=0.04)
    loads, is_under = settled(scene, pad), (abs(X) < 0.02) & (abs(Y) < 0.02)
    close(loads[is_under], G / 100, rtol=1e-3)
    assert not loads[~is_under].any()


@pytest.mark.parametrize("seed", range(3))
def test_a_face_anywhere_presses_evenly(seed):
    (x, y), yaw = np.random.default_rng(seed).uniform(-0.01, 0.01, 2), 17.0 * seed
    scene, _, pad = plate_scene()
    add_cube(scene, pos=(x, y, 0.0185), side=0.037, euler=(0, 0, yaw))
    loads, turn = settled(scene, pad), np.exp(-1j * np.radians(yaw)) * (X - x + 1j * (Y - y))
    outside = np.maximum(abs(turn.real), abs(turn.imag)) - 0.0185
    close(loads[outside < -0.71 * CELL], G * (CELL / 0.037) ** 2, rtol=0.05)
    assert not loads[outside > 0.71 * CELL].any()


@pytest.mark.parametrize("offset", [0.004, 0.008, 0.016])
def test_a_load_off_centre_gives_a_ramp_that_stops_at_zero(offset):
    scene, _, pad = plate_scene()
    add_loaded_block(scene, offset)
    loads, width = settled(scene, pad), 0.048
    length = min(3 * (width / 2 - offset), width)
    slope = 12 * offset / width**4 if length == width else 2 / (width * length**2)
    pressure = G * (1 / (width * length) + slope * (X - (width - length) / 2))
    is_under = (abs(X) < width / 2) & (abs(Y) < width / 2) & (pressure > 0)
    close(loads[is_under], pressure[is_under] * CELL**2, atol=0.02 * loads.max())
    close(loads[~is_under], 0, atol=1e-3 * loads.max())


@pytest.mark.parametrize(("radius", "mass", "stiffness"), [(0.05, 1, 1e7), (0.1, 3, 1e7), (0.2, 5, 1e8)])
def test_a_ball_gives_a_paraboloid(radius, mass, stiffness):
    scene, _, pad = plate_scene(pad={"stiffness": stiffness})
    add_ball(scene, pos=(0.001, -0.002, radius), radius=radius, mass=mass)
    loads, r2 = settled(scene, pad), (X - 0.001) ** 2 + (Y + 0.002) ** 2
    reach = (4 * radius * mass * G / (np.pi * stiffness)) ** 0.25
    pressure = stiffness * (reach**2 - r2).clip(0) / (2 * radius)
    close(loads, pressure * CELL**2, atol=0.06 * loads.max())
    assert not loads[r2 > (1.05 * reach + 0.71 * CELL) ** 2].any()


@pytest.mark.parametrize("yaw", [0, 3, 30, 45])
@pytest.mark.parametrize("mass", [0.01, 1.0])
def test_an_edge_gives_a_line(yaw, mass):
    scene, _, pad = plate_scene()
    block = f"<geom type='box' size='0.025 0.01 0.01' euler='{np.pi / 4} 0 0' mass='{mass}'/>"
    pose = f"pos='0.001 0.001 {0.01 * 2**0.5}' euler='0 0 {np.radians(yaw)}'"
    add_mjcf(scene, f"<body {pose}><joint type='slide' axis='0 0 1'/><joint axis='0 1 0'/>{block}</body>")
    loads, place = settled(scene, pad), np.exp(-1j * np.radians(yaw)) * (X - 0.001 + 1j * (Y - 0.001))
    assert not loads[(abs(place.imag) > 1.5 * CELL) | (abs(place.real) > 0.025 + CELL)].any()
    thirds = np.histogram(place.real, [-1, -0.025 / 3, 0.025 / 3, 1], weights=loads)[0]
    close(thirds, mass * G / 3, rtol=0.3)
    close(center_of(loads), 0.001, atol=CELL / 4)


def test_two_bodies_give_two_patches_each_with_its_own_force():
    scene, base, pad = plate_scene()
    ball = add_ball(scene, pos=(-0.02, 0, 0.015), radius=0.015, mass=0.3)
    add_cube(scene, pos=(0.02, 0.01, 0.01), side=0.02, mass=2)
    add_cube(scene, pos=(0.08, 0.08, 0.01), side=0.02, mass=5)  # beside the pad
    options = {
        "size": (SIDE, SIDE),
        "shape": (N, N),
        "pos_offset": (0, 0, 0.01),
        "filter_link_idx": [ball.links[0].idx],
    }
    filtered = sense(scene, "TactileArray", base, **options)
    loads = settled(scene, pad)
    close([loads[X < 0].sum(), loads[X > 0].sum()], [0.3 * G, 2 * G], rtol=1e-3)
    close(filtered.read()[..., 2], -loads * (X > 0))


def test_one_body_on_two_feet_loads_them_by_the_lever_rule():
    scene, _, pad = plate_scene()
    feet = "".join(f"<geom type='capsule' size='0.005 0.01' pos='{x} 0 0' zaxis='0 1 0'/>" for x in (-0.02, 0.02))
    mass = "<inertial pos='0.01 0 0' mass='1' diaginertia='1e-3 1e-3 1e-3'/>"
    add_mjcf(scene, f"<body pos='0 0 0.005'><freejoint/>{mass}{feet}</body>")
    loads = settled(scene, pad)
    close([loads[X < 0].sum(), loads[X > 0].sum()], [G / 4, 3 * G / 4], rtol=0.02)


def test_a_needle_between_the_samples_still_reads_its_place():
    scene, _, pad = plate_scene()
    needle = "<geom type='capsule' size='0.00005 0.02' mass='0.1'/><geom size='0.01' pos='0 0 0.02' mass='0'/>"
    add_mjcf(scene, f"<body pos='0.002 0.0068 0.02005'><joint type='slide' axis='0 0 1'/>{needle}</body>")
    loads = settled(scene, pad)
    close(loads.sum(), 0.1 * G, rtol=1e-3)
    close(center_of(loads), (0.002, 0.0068), atol=CELL / 4)
    assert np.count_nonzero(loads) <= 4


def test_friction_is_shared_as_pressure_is():
    scene, _, pad = plate_scene(euler=(0, 15, 0))
    add_cube(scene, pos=gs.utils.geom.euler_to_R((0, 15, 0))[:, 2] * 0.02, side=0.04, euler=(0, 15, 0))
    loads = settled(scene, pad)
    close(pad.read()[..., 0], loads * np.tan(np.radians(15)), atol=1e-4)
    close(center_of(loads), (0.02 * np.tan(np.radians(15)), 0), atol=CELL / 10)


@may_not_converge
@pytest.mark.parametrize("kind", ["box", "sphere", "capsule", "cylinder", "ellipsoid", "mesh"])
def test_any_tumbling_body_sums_to_the_links_force_about_its_centre_of_pressure(kind):
    scene, base, pad = plate_scene(side=0.4, plate=0.4, substeps=3, pad={"euler_offset": (0, 0, 90)})
    size = {"box": "0.03 0.02 0.04", "sphere": "0.03", "ellipsoid": "0.03 0.02 0.04"}.get(kind, "0.02 0.03")
    shape = "mesh='m'" if kind == "mesh" else f"size='{size}'"
    mesh = "<asset><mesh name='m' vertex='0 0 0 .05 0 0 0 .06 0 0 0 .04 .04 .04 .04'/></asset>"
    body = add_mjcf(scene, f"<body pos='0 0 0.08'><freejoint/><geom type='{kind}' {shape}/></body>", mesh)
    force, state = sense(scene, "ContactForce", base, euler_offset=(0, 0, 90)), sense(scene, "ContactState", base)
    scene.build(n_envs=16)
    random = np.random.default_rng(0)
    body.set_quat(gs.utils.geom.normalize(random.normal(size=(16, 4))))
    body.set_dofs_velocity(random.normal(size=(16, 6)) * (0.05, 0.05, 0.3, 2, 2, 2))
    n_loaded = 0
    for _ in range(35):
        scene.step()
        cells, loads = pad.read(), -pad.read()[..., 2].numpy()
        close(cells.sum((1, 2)), force.read(), atol=1e-5 * float(force.read().abs().max()))
        assert (loads >= 0).all()
        for env in np.flatnonzero(loads.any((1, 2))):
            x, y, _ = state.read().center_of_pressure[env].tolist()
            assert np.linalg.norm(center_of(loads[env]) * 5 - (y, -x)) < 5 * CELL / 4
            n_loaded += 1
    assert n_loaded > 200


def test_a_sole_far_from_the_origin_reads_the_ground_in_its_own_frame():
    scene = new_scene(substeps=2)
    foot = add_cube(scene, pos=(300, -200, SIDE / 2), side=SIDE, euler=(0, 0, 40))
    pad = sense(
        scene,
        "TactileArray",
        foot,
        size=(SIDE, SIDE),
        shape=(N, N),
        pos_offset=(0, 0, -SIDE / 2),
        euler_offset=(180, 0, 0),
    )
    top = sense(scene, "TactileArray", foot, size=(SIDE, SIDE), shape=(3, 5), pos_offset=(0, 0, SIDE / 2))
    close(settled(scene, pad), G / N**2, rtol=5e-3)
    assert top.read().shape == (3, 5, 3) and not top.read().any()


@may_not_converge
def test_a_sole_that_lands_on_its_edges_and_corners_loses_no_force():
    scene, random = new_scene(substeps=2), np.random.default_rng(0)
    foot = scene.add_entity(gs.morphs.Box(size=(SIDE, SIDE, 0.03), pos=(0, 0, 0.15)))
    frame = {"pos_offset": (0, 0, -0.015), "euler_offset": (180, 0, 0)}
    pad, force = (
        sense(scene, "TactileArray", foot, size=(SIDE, SIDE), shape=(80, 80), **frame),
        sense(scene, "ContactForce", foot, **frame),
    )
    scene.build(n_envs=16)
    foot.set_quat(gs.utils.geom.euler_to_quat(random.uniform(-20, 20, (16, 3))))
    for _ in range(30):
        scene.step()
        close(pad.read().sum((1, 2)), force.read(), atol=1e-4 * float(force.read().abs().max()))
    assert force.read().any(1).all()


def test_a_pad_changes_no_physics_and_a_reset_clears_it():
    poses = []
    for has_pad in (False, True):
        scene = new_scene(substeps=2)
        robot = add_panda(scene)
        cube = add_cube(scene, pos=(0.5, 0, 0.06), euler=(5, 0, 0))
        sole = {"size": (0.1, 0.1), "shape": (4, 4), "pos_offset": (0, 0, -0.05), "euler_offset": (180, 0, 0)}
        pad = sense(scene, "TactileArray", cube, **sole) if has_pad else None
        scene.build(n_envs=2)
        run(scene, 30)
        poses.append(torch.cat([robot.get_qpos(), cube.get_qpos()], dim=1))
    assert torch.equal(*poses)
    scene.reset(envs_idx=[1])
    assert pad.read().flatten(1).any(1).tolist() == [True, False]


def test_errors_go_by_axis():
    scene, _, pad = plate_scene(pad={"bias": (1, 2, 3)})
    scene.build(n_envs=2)
    pad.set_bias([[4, 5, 6]], envs_idx=[1])
    scene.step()
    close(pad.read(), np.array([[1, 2, 3], [4, 5, 6]])[:, None, None])


def test_pads_side_by_side_count_a_load_on_their_seam_once():
    scene, base, whole = plate_scene()
    half = {"size": (SIDE / 2, SIDE), "shape": (N // 2, N)}
    halves = [sense(scene, "TactileArray", base, pos_offset=(x, 0, 0.01), **half) for x in (-SIDE / 4, SIDE / 4)]
    ball = add_ball(scene)
    scene.build(n_envs=3)
    ball.set_pos([(x, 0, 0.05) for x in (-5e-4, 0, 5e-4)])
    run(scene, 10)
    close(-scene.group_sensors(halves).read()[..., 2].sum((2, 3)), [(G, 0), (G, 0), (0, G)], atol=0.01)
    close(-whole.read()[..., 2].sum((1, 2)), G, atol=0.01)


def test_a_face_that_slides_through_substeps_shows_no_ramp():
    scene, _, pad = plate_scene(substeps=4)
    cube = add_cube(scene, pos=(0, 0, 0.02), side=0.04, contact=gs.materials.ContactMaterial(friction=0, priority=1))
    scene.build()
    run(scene, 10)
    cube.set_dofs_velocity((1, 0, 0, 0, 0, 0))
    scene.step()
    close(-pad.read()[7:15, :, 2].sum(1), G / 10, rtol=0.03)


@pytest.mark.parametrize(
    ("pad", "side", "x", "share", "complaint"),
    [
        ({}, 0.1, 0, 0, "lies across its edge"),
        ({}, 0.04, 0.025, 0.5, "lies across its edge"),
        ({"pos_offset": (0, 0, -0.02)}, 0.02, 0, 0, "above or below"),
        ({"euler_offset": (180, 0, 0)}, 0.02, 0, 0, "on its back"),
    ],
)
def test_a_load_that_the_pad_cannot_read_is_not_lost_in_silence(pad, side, x, share, complaint):
    scene, _, sensor = plate_scene(pad=pad)
    add_cube(scene, pos=(x, 0, side / 2), side=side)
    with pytest.warns(gs.GenesisWarning, match=complaint):
        close(settled(scene, sensor).sum(), share * G, rtol=1e-3)


def test_a_ball_rolls_onto_a_pad_and_off_it_without_a_warning():
    scene, _, pad = plate_scene(substeps=4)
    ball = add_ball(scene, pos=(-0.06, -0.03, 0.05))
    scene.build()
    ball.set_dofs_velocity((0.3, 0.1, 0, -2, 6, 0))
    close(run(scene, 40, lambda: -pad.read()[..., 2].sum())[[3, 20, 38]], [0, G, 0], atol=0.01)
