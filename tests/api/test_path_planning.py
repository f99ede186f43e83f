"""Oracles: MuJoCo's collisions along the paths, and geometry."""

import warnings
from importlib.resources import files

import mujoco
import numpy as np
import pytest
import torch
import trimesh
from floors import fixed_mesh
from scenes import PANDA_POSE, add_cube, add_go2, add_mjcf, add_panda, add_random_bodies, close, new_scene, run, sense

import genesis_sensors as gs

LEFT, RIGHT = ((turn, 0.5, 0, -1.9, 0, 2.4, 0.785, 0.04, 0.04) for turn in (0.9, -0.9))
WALL = {"pos": (0.6, 0, 0.3), "size": (0.6, 0.001, 0.6)}
# A ball of 1 cm that slides along x and z, so that a path is the track of its centre.
GANTRY = """<body name='slider'>
    <joint name='x' type='slide' axis='1 0 0' range='-1 1'/><joint name='z' type='slide' axis='0 0 1' range='0 1'/>
    <geom size='.01'/></body>"""
ACROSS = {"qpos_start": (-0.5, 0.1), "qpos_goal": (0.5, 0.1)}


def panda_at_a_wall(n_envs=0):
    scene = new_scene()
    panda = add_panda(scene)
    scene.add_entity(gs.morphs.Box(**WALL, fixed=True))
    scene.build(n_envs=n_envs)
    panda.set_qpos(LEFT)
    return panda


def gantry_at_a_wall(height=0.6, n_envs=0):
    scene = new_scene()
    gantry = add_mjcf(scene, GANTRY)
    wall = scene.add_entity(gs.morphs.Box(size=(1e-4, 1, height), pos=(0, 0, height / 2), fixed=True))
    scene.build(n_envs=n_envs)
    return gantry, wall


def densely(path, step=0.002):
    path = np.asarray(path, float)
    return np.concatenate([np.linspace(a, b, int(abs(b - a).max() / step) + 2) for a, b in zip(path, path[1:])])


def height_at_wall(path):
    track = densely(path)
    return track[abs(track[:, 0]) < 0.003, 1].min()


def length(path):
    return path.diff(dim=0).norm(dim=-1).sum()


def deepest(path, cube=None):
    """By MuJoCo, with a cube in the hand if its pose there is given."""
    spec = mujoco.MjSpec.from_file(str(files("genesis_sensors.assets") / "xml/franka_emika_panda/panda.xml"))
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(1, 1, 1))
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, pos=WALL["pos"], size=np.divide(WALL["size"], 2))
    if cube:
        spec.body("hand").add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, **cube)
    model = spec.compile()
    data, depth = mujoco.MjData(model), 0.0
    for data.qpos in densely(path):
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        depth = max(depth, -data.contact.dist.min(initial=0))
    return depth


@pytest.mark.parametrize(
    "options", [{}, {"planner": "RRT"}, {"smooth_path": False, "num_waypoints": None}, {"num_waypoints": 5}]
)
def test_an_arm_goes_round_a_thin_wall(options):
    panda = panda_at_a_wall()
    path = panda.plan_path(RIGHT, **options)
    assert path.shape == (options.get("num_waypoints", 300) or len(path), 9)
    close(path[[0, -1]], (LEFT, RIGHT), atol=1e-6)
    lower, upper = panda.get_dofs_limit()
    assert ((path >= lower) & (path <= upper)).all()
    close(path[:, 7], path[:, 8].numpy(), atol=1e-7)
    assert deepest(path) == 0
    assert options or (path[:, 7] == 0.04).all()


def test_ignoring_collisions_gives_the_straight_line():
    path = panda_at_a_wall().plan_path(RIGHT, ignore_collision=True, num_waypoints=20)
    close(path, np.linspace(LEFT, RIGHT, 20), atol=1e-6)
    assert deepest(path) > 0.01


def test_no_resolution_is_too_coarse_for_a_wall_and_smoothing_finds_nearly_the_shortest_way():
    gantry, _ = gantry_at_a_wall()
    smooth, jagged, coarse = (
        gantry.plan_path(**ACROSS, **o) for o in ({}, {"smooth_path": False}, {"resolution": 10.0})
    )
    assert min(map(height_at_wall, (smooth, jagged, coarse))) > 0.609
    assert length(smooth) < 1.05 * 2 * np.hypot(0.5, 0.51) < length(jagged)
    assert not gantry.plan_path(**ACROSS, resolution=0.005).equal(smooth)


@pytest.mark.parametrize("kind", ["terrain", "sheet", "solid"])
def test_terrains_and_meshes_are_obstacles(kind, tmp_path):
    scene = new_scene(ground=False)
    gantry = add_mjcf(scene, GANTRY)
    if kind == "terrain":
        heights = np.outer(abs(np.arange(21) - 10) < 2, np.ones(5))
        scene.add_entity(
            gs.morphs.Terrain(height_field=heights, horizontal_scale=0.1, vertical_scale=0.6, pos=(-1, -0.2, 0))
        )
    else:
        walls = [trimesh.creation.box(bounds=[(-0.1, y - 0.2, -0.1), (0.1, y + 0.2, 0.6)]) for y in (0, 2)]
        mesh = trimesh.util.concatenate(walls)
        mesh.update_faces((kind == "solid") | (mesh.face_normals[:, 0] != -1))
        scene.add_entity(fixed_mesh(mesh, tmp_path / "walls.stl"))
    scene.build()
    assert height_at_wall(gantry.plan_path(**ACROSS)) > 0.609
    gantry.set_qpos((0, 0.3))
    assert len(gantry.detect_collision()) == (kind != "sheet")


def test_each_environment_has_its_own_obstacles_and_its_own_result():
    gantry, wall = gantry_at_a_wall(n_envs=4)
    wall.set_pos([(0, 0, 0.3), (0, 5, 0.3), (0, 0, 0.3), (0, 0, 0.1)])
    gantry.set_dofs_limit(0, 0.5, 1, envs_idx=2)
    path, valid = gantry.plan_path(**ACROSS, max_nodes=100, return_valid_mask=True)
    assert path.shape == (300, 4, 2) and valid.tolist() == [True, True, False, True]
    close(path[:, 2], ACROSS["qpos_start"], atol=1e-7)
    close([height_at_wall(path[:, env]) for env in (0, 1, 3)], (0.63, 0.1, 0.43), atol=0.025)
    assert gantry.plan_path(**ACROSS, max_nodes=100, envs_idx=[3, 0]).equal(path[:, [3, 0]])
    with pytest.warns(gs.GenesisWarning, match="1 of 4 environments. In number 2: none was found in 3 tries"):
        gantry.plan_path(**ACROSS, max_nodes=100, max_retry=2)


def test_the_seed_decides_the_path():
    def plan(seed):
        gs.init(seed=seed, logging_level="warning")
        return gantry_at_a_wall()[0].plan_path(**ACROSS)

    assert plan(1).equal(plan(1)) and not plan(1).equal(plan(2))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"qpos_goal": (0, 0.3)}, "at the goal, link 1 .'slider'. and link 2 .* overlap by 0.01"),
        ({"qpos_start": (0.5, 0)}, "at the start, .* overlap"),
        ({"qpos_goal": (1.1, 0.3)}, "joint 'x' is beyond its limits"),
        ({"max_nodes": 2}, "max_nodes=2"),
        ({"num_waypoints": 2}, "needs num_waypoints"),
        ({"timeout": 1e-9}, "timeout"),
    ],
)
def test_a_failure_says_why_and_stays_at_the_start(options, reason):
    gantry, options = gantry_at_a_wall()[0], ACROSS | options
    with pytest.warns(gs.GenesisWarning, match=reason):
        close(gantry.plan_path(**options), options["qpos_start"], atol=1e-7)
    assert gantry.plan_path(**options, return_valid_mask=True)[1].equal(torch.tensor(False))


def test_a_cube_is_carried_from_the_floor_to_the_floor():
    scene = new_scene()
    panda, cube = add_panda(scene), add_cube(scene, (0.45, 0.35, 0.025), side=0.05)
    scene.add_entity(gs.morphs.Box(**WALL, fixed=True))
    scene.build()
    hand, hold = panda.get_link("hand"), {"quat": (0, 1, 0, 0), "pos_tol": 1e-5, "rot_tol": 1e-5}
    start, goal = (
        panda.inverse_kinematics(hand, (0.45, y, 0.14), init_qpos=(*PANDA_POSE[:7], 0.025, 0.025), **hold)
        for y in (0.35, -0.35)
    )
    path = panda.plan_path(goal, start, ee_link_name="hand", with_entity=cube)
    close(path[:, 7:], 0.025, atol=1e-7)
    assert deepest(path, {"pos": (0, 0, 0.115), "size": (0.025,) * 3}) < 4e-4


def test_a_load_needs_room_of_its_own():
    scene = new_scene()
    gantry, cube = add_mjcf(scene, GANTRY), add_cube(scene, (-0.5, 0, 0.1), side=0.2)
    scene.add_entity(gs.morphs.Box(size=(1e-4, 1, 0.3), pos=(0, 0, 0.15), fixed=True))
    scene.build()
    gantry.set_qpos((-0.5, 0.21))
    assert height_at_wall(gantry.plan_path((0.5, 0.21), ee_link_name="slider", with_entity=cube)) > 0.51
    scene.rigid_solver.add_weld_constraint(gantry.base_link_idx, cube.base_link_idx)
    with pytest.warns(gs.GenesisWarning, match="does not heed the weld"):
        assert height_at_wall(gantry.plan_path((0.5, 0.21))) < 0.4


@pytest.mark.parametrize("sink", [0, 0.02])
def test_an_unlimited_turret_may_rest_on_the_floor_or_be_mounted_in_it(sink):
    scene = new_scene()
    rod = "<geom type='capsule' size='.01' fromto='0 0 0 .5 0 0'/>"
    boom = f"<body pos='0 0 .2'><joint axis='0 -1 0' range='0 1.5'/>{rod}</body>"
    turret = add_mjcf(
        scene, f"<body><joint/><geom type='cylinder' size='.1 .05' pos='0 0 {0.05 - sink}'/>{boom}</body>"
    )
    scene.add_entity(gs.morphs.Box(size=(0.01, 0.01, 0.5), pos=(-0.3, 0, 0.25), fixed=True))
    scene.build()
    track = densely(turret.plan_path((8, 0)))
    close(track[-1], (8, 0))
    assert track[abs(track[:, 0] - np.pi) < 0.01, 1].min() > np.pi / 4


def test_a_robot_that_is_walled_in_has_no_path():
    scene = new_scene()
    gantry = add_mjcf(scene, GANTRY)
    scene.add_entity(gs.morphs.Box(size=(5, 5, 5), fixed=True))
    scene.build()
    assert not gantry.plan_path(**ACROSS, return_valid_mask=True)[1]


def test_closed_fingers_and_a_start_beyond_a_limit_are_no_obstacle():
    panda = panda_at_a_wall()
    start = (*LEFT[:3], -0.05, *LEFT[4:7], 0, 0)
    path = panda.plan_path((*RIGHT[:7], 0, 0), start)
    close(path[0], start, atol=1e-7)
    assert deepest(path) < 4e-4
    with pytest.warns(gs.GenesisWarning, match="mimics"):
        panda.plan_path((*RIGHT[:7], 0.04, 0))


def test_a_curved_coupling_and_a_tendons_limit_hold_all_the_way():
    scene = new_scene()
    dial = "<body pos='0 3 1'><joint name='dial'/><geom size='.01'/></body>"
    tendon = "<tendon><fixed range='-2 .7'><joint joint='x' coef='1'/><joint joint='z' coef='1'/></fixed></tendon>"
    gantry = add_mjcf(
        scene, GANTRY + dial, tendon + "<equality><joint joint1='dial' joint2='x' polycoef='0 0 4 0 0'/></equality>"
    )
    scene.add_entity(gs.morphs.Box(size=(1e-4, 1, 0.6), pos=(0, 0, 0.3), fixed=True))
    scene.build()
    x, z, turn = gantry.plan_path((0.5, 0.1, 1), (-0.5, 0.1, 1), smooth_path=False).numpy().T
    close(turn, 4 * x * x, atol=1e-6)
    assert (x + z).max() < 0.70001 and height_at_wall(np.stack([x, z], 1)) > 0.609


def test_an_attached_tool_comes_along_and_its_closed_chains_stay():
    scene = new_scene()
    gantry = add_mjcf(scene, GANTRY)
    tool = scene.add_entity(gs.morphs.MJCF(file="xml/four_bar_gripper/gripper.xml", euler=(180, 0, 0)))
    tool.attach(gantry, pos=(0, 0, -0.02))
    scene.add_entity(gs.morphs.Box(size=(1e-4, 1, 0.3), pos=(0, 0, 0.15), fixed=True))
    scene.build()
    assert height_at_wall(gantry.plan_path((0.5, 0.2), (-0.5, 0.2))) > 0.45
    with pytest.raises(gs.GenesisException, match="closed chain"):
        tool.plan_path(tool.get_qpos() + 0.1)


def test_later_steps_and_readings_keep_their_bits():
    def readings(meddle):
        scene = new_scene()
        panda, cube = add_panda(scene), add_cube(scene, (0.6, 0, 0.2), side=0.4)
        force = sense(scene, "ContactForce", cube, noise=0.1)
        scene.build(n_envs=2)
        panda.set_qpos(LEFT)
        run(scene, 3)
        if meddle:
            panda.plan_path(RIGHT, LEFT)
            panda.inverse_kinematics(panda.get_link("hand"), (0.3, 0.3, 0.6))
            cube.detect_collision(1)
        return run(scene, 5, lambda: torch.cat([force.read(), panda.get_links_pos().flatten(1)], 1))

    assert np.array_equal(readings(True), readings(False))


def test_the_pairs_detected_are_those_that_a_step_would_find():
    scene = new_scene(gravity=(0, 0, 0))
    bodies = add_random_bodies(scene, random := np.random.default_rng(0), 8)
    scene.exclude_pair(bodies[0].links[0], bodies[1].links[0])
    scene.build(n_envs=2)
    assert bodies[7].detect_collision().shape == (0, 2)
    for body in bodies:
        body.set_pos(random.uniform((-0.12, -0.12, 0), 0.12), envs_idx=1)
    detected = [body.detect_collision(1).tolist() for body in bodies]
    with warnings.catch_warnings(action="ignore"):
        run(scene, 1)
    for body, pairs in zip(bodies, detected):
        contacts = {name: column[1].numpy() for name, column in body.get_contacts().items()}
        found = np.sort(np.stack([contacts["geom_a"], contacts["geom_b"]], 1))[contacts["penetration"] > 0]
        assert pairs == np.unique(found, axis=0).tolist() != []


def test_a_resting_cube_is_detected_on_the_floor():
    scene = new_scene()
    cube = add_cube(scene)
    scene.build()
    run(scene, 5)
    assert cube.detect_collision().tolist() == [[0, 1]]


def test_what_cannot_be_planned_is_refused():
    scene = new_scene()
    panda, dog, cube = add_panda(scene), add_go2(scene, (3, 0, 1)), add_cube(scene, (2, 0, 1))
    ball = add_mjcf(scene, "<body pos='0 3 1'><joint type='ball'/><geom size='.1'/></body>")
    ghost = scene.add_entity(gs.morphs.Sphere(), gs.materials.Kinematic())
    scene.build()
    calls = {
        "free joint": lambda: dog.plan_path(dog.get_qpos()),
        "ball joint": lambda: ball.plan_path((1, 0, 0, 0)),
        "no joints": lambda: scene.entities[0].plan_path([]),
        "kinematic": lambda: ghost.plan_path(0),
        r"qpos_goal has shape \(7,\)": lambda: panda.plan_path(LEFT[:7]),
        "qpos_start=.*NaN": lambda: panda.plan_path(LEFT, [np.nan] * 9),
        "'RRTConnect' or 'RRT'": lambda: panda.plan_path(LEFT, planner="PRM"),
        "num_waypoints=1": lambda: panda.plan_path(LEFT, num_waypoints=1),
        "times resolution": lambda: panda.plan_path(LEFT, resolution=1e-9),
        "together": lambda: panda.plan_path(LEFT, with_entity=cube),
        "free entity of one link": lambda: panda.plan_path(LEFT, ee_link_name="hand", with_entity=dog),
        "no link named 'claw'": lambda: panda.plan_path(LEFT, ee_link_name="claw", with_entity=cube),
        "env_idx=1 is out of range": lambda: panda.detect_collision(1),
        "one environment": lambda: panda.detect_collision([0, 0]),
    }
    for message, call in calls.items():
        with pytest.raises(gs.GenesisException, match=message):
            call()
