"""Every material field and contact option changes the result as mechanics predicts. MuJoCo is the oracle of solref."""

import cases
import mujoco
import numpy as np
import pytest
from scenes import G, add_ball, add_cube, add_go2, add_mjcf, close, may_not_converge, new_scene, run, sense
from worlds import OurWorld

import genesis_sensors as gs
from genesis_sensors.materials import ContactMaterial

H = 0.01


def resting_depth(material=None, mass=1.0, steps=300, **rigid):
    scene = new_scene(**rigid)
    ball = add_ball(scene, mass=mass, contact=material)
    scene.build()
    run(scene, steps)
    return 0.05 - float(ball.get_pos()[2])


def sliding_friction(scene, body):
    run(scene, 20)
    body.set_dofs_velocity(5, 0)
    speeds = run(scene, 11, body.get_vel)[..., 0]
    return (speeds[0] - speeds[-1]) / (0.1 * G)


def add_puck(scene, **material):
    return scene.add_entity(gs.morphs.Box(size=(0.3, 0.3, 0.02), pos=(0, 0, 0.01)), gs.materials.Rigid(**material))


@pytest.mark.parametrize(
    "ground", [gs.morphs.Plane(), gs.morphs.Terrain(height_field=np.zeros((9, 3)), horizontal_scale=1, pos=(-1, -1, 0))]
)
@pytest.mark.parametrize(
    ("own", "grounds", "right"), [(0.3, None, 0.3), (0.3, 0.6, 0.6), (0.6, 0.3, 0.6), (0, None, 0), (None, None, 1)]
)
def test_a_pair_takes_the_larger_friction_and_bare_ground_has_none(ground, own, grounds, right):
    scene = new_scene(ground=False)
    scene.add_entity(ground, gs.materials.Rigid(friction=grounds))
    puck = add_puck(scene, friction=own)
    scene.build()
    close(sliding_friction(scene, puck), right, atol=2e-3)


def test_friction_varies_by_environment():
    scene = new_scene()
    puck = add_puck(scene, friction=0.4)
    scene.build(n_envs=4)
    puck.set_friction_ratio([[0.5], [2.0]], envs_idx=[1, 2])
    puck.set_friction(0.1, envs_idx=[2, 3])
    close(sliding_friction(scene, puck), (0.4, 0.2, 0.2, 0.1), atol=2e-3)


def test_a_geom_takes_its_links_material_then_its_entitys_then_its_files_then_the_scenes():
    bodies = "<body name='a'><freejoint/><geom size='1' friction='0.2'/></body>"
    bodies += "<body name='b' pos='5 0 0'><freejoint/><geom size='1'/></body>"
    scene = new_scene(contact_material=ContactMaterial(friction=0.1))
    add_mjcf(scene, bodies)
    xml = scene.entities[1].morph
    painted = scene.add_entity(xml, gs.materials.Rigid(friction=0.3), name="painted")
    painted.set_link_material("b", ContactMaterial(friction=0.4))
    materials = scene.contact_materials()
    assert materials.pop("/World/plane") is None
    assert [material.friction for material in materials.values()] == [0.2, 0.1, 0.3, 0.4]
    assert list(materials)[-1] == "/World/painted/b"


def test_a_merged_foot_keeps_its_own_surface():
    scene = new_scene()
    robot = add_go2(scene, keep=())
    robot.set_link_material("FL_foot", ContactMaterial(friction=2))
    robot.set_link_material("FL_calf", ContactMaterial(friction=0.2))
    robot.set_link_material("FR_calf", ContactMaterial(friction=0.3))
    materials = scene.contact_materials()
    assert [materials[f"/World/go2/{name}"].friction for name in ("FL_foot", "FL_calf", "FR_foot", "RL_foot")] == [
        2,
        0.2,
        0.3,
        1,
    ]


def test_a_material_can_be_changed_after_build():
    scene = new_scene()
    puck = add_puck(scene)
    scene.build()
    puck.set_link_material(puck.links[0].name, ContactMaterial(friction=0.25, stiffness=1e4, damping=50))
    run(scene, 100)
    close(0.01 - puck.get_pos()[2], puck.get_mass() * G / 4e4, rtol=0.01)
    close(sliding_friction(scene, puck), 0.25, atol=0.01)


def test_combining_rules():
    a = ContactMaterial(friction=0.2, restitution=0.5, margin=0.004, stiffness=100, damping=4)
    b = ContactMaterial(friction=0.7, stiffness=400)
    c, d = ContactMaterial(solref=(0.01, 1), solimp=(0.8, 0.9, 0.001)), ContactMaterial(solref=(0.04, 4))
    assert (
        a.combine(b)
        == b.combine(a)
        == ContactMaterial(friction=0.7, restitution=0.5, margin=0.004, stiffness=200, damping=4)
    )
    assert c.combine(d) == ContactMaterial(solref=(0.02, 2), solimp=(0.8, 0.9, 0.001, 0.5, 2))
    assert b.combine(c) == ContactMaterial(stiffness=400)
    assert a.combine(None) == a


@pytest.mark.parametrize(("speed", "threshold", "rebound"), [(2, 0.5, 1.6), (0.4, 0.5, 0), (0.4, 0.1, 0.32)])
def test_restitution_applies_above_its_threshold(speed, threshold, rebound):
    scene = new_scene(gravity=(0, 0, 0), restitution_velocity_threshold=threshold)
    ball = add_ball(scene, pos=(0, 0, 0.0731), contact=ContactMaterial(restitution=0.8))
    scene.build()
    ball.set_dofs_velocity(-speed, 2)
    run(scene, 20)
    close(ball.get_vel()[2], rebound, atol=3e-3)


def test_an_elastic_collision_swaps_equal_bodies_velocities():
    scene = new_scene(gravity=(0, 0, 0), ground=False)
    balls = [add_ball(scene, pos=(x, 0, 0), contact=ContactMaterial(restitution=1)) for x in (0, 0.2)]
    scene.build()
    balls[0].set_dofs_velocity(3, 0)
    run(scene, 10)
    close([ball.get_vel()[0] for ball in balls], (0, 3), atol=1e-4)


def test_a_margin_catches_a_body_that_is_suddenly_driven_in_but_pushes_on_nothing_else():
    depths = []
    for margin in (0.001, 0.02):
        scene = new_scene(gravity=(0, 0, 0))
        ball = add_ball(scene, pos=(0, 0, 0.0515), contact=ContactMaterial(margin=margin))
        touch = sense(scene, "Contact", ball)
        scene.build()
        assert not run(scene, 3, touch.read).any()
        ball.control_dofs_force(-25, 2)  # 2.5 mm in the step, which is within the leeway
        scene.step()
        depths.append(0.05 - ball.get_pos()[2])
    close(depths[0], 0.001, atol=1e-6)
    assert 0 < depths[1] < 1e-4


def test_stiffness_and_damping_make_a_damped_oscillator():
    stiffness, damping, dt = 400.0, 8.0, 2e-4
    scene = new_scene(dt=0.01, substeps=round(0.01 / dt))
    ball = add_ball(scene, radius=0.2, pos=(0, 0, 0.2), contact=ContactMaterial(stiffness=stiffness, damping=damping))
    scene.build()
    depth, t = 0.2 - run(scene, 60, ball.get_pos)[:, 2], np.arange(1, 61) * 0.01
    decay, frequency = damping / 2, np.sqrt(stiffness - damping**2 / 4)
    right = (
        G / stiffness * (1 - np.exp(-decay * t) * (np.cos(frequency * t) + decay / frequency * np.sin(frequency * t)))
    )
    close(depth, right, atol=0.01 * G / stiffness)


@pytest.mark.parametrize(
    ("solref", "solimp"), [((0.02, 1), (0.9, 0.95, 0.001)), ((0.05, 0.7), (0.5, 0.99, 0.01, 0.3, 3))]
)
def test_solref_and_solimp_rest_as_deep_as_in_mujoco(solref, solimp):
    tuning = f"condim='1' solref='{cases.words(solref)}' solimp='{cases.words(solimp)}'"
    ball = cases.free("ball", (0, 0, 0.05), f"<geom size='0.05' mass='3' {tuning}/>")
    model = mujoco.MjModel.from_xml_string(
        f"<mujoco><worldbody><geom type='plane' size='0 0 1' {tuning}/>{ball}</worldbody></mujoco>"
    )
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 2000)
    close(resting_depth(ContactMaterial(solref=solref, solimp=solimp), mass=3), 0.05 - data.qpos[2], rtol=0.01)


def test_softness_options_set_the_resting_depth():
    """At rest, beta depth / h = R m g h. docs/solver.md gives the default's stiffness, which is beta / (R h^2)."""
    unit = G * H * H / 0.25
    in_layer = 32.5e-6 * G / (G + 50)
    close(resting_depth(), in_layer, rtol=0.01)
    close(resting_depth(mass=50), 50 * G / np.hypot(5e6, 50 * G / 0.15e-3), rtol=0.01)
    close(resting_depth(contact_regularization=0.3), 10 * in_layer, rtol=0.01)
    close(resting_depth(contact_regularization=0), 0, atol=1e-7)
    close(resting_depth(mass=2, cfm=0.1), in_layer + 0.2 * unit, rtol=0.01)
    close(resting_depth(ContactMaterial(solimp=(0.8, 0.8, 0.001))), 0.25 * unit, rtol=0.01)
    close(resting_depth(constraint_timeconst=0.1), G * 0.03 * 0.1**2 / 1.03, rtol=0.01)
    close(resting_depth(ContactMaterial(stiffness=1e4), constraint_timeconst=0.1), G / 1e4, rtol=0.01)


def test_a_rigid_law_splits_the_tables_load_arbitrarily():
    def rigid(setup):
        setup.options["contact_regularization"] = 0
        return OurWorld(setup)

    loads = cases.leg_forces(rigid, (0.15, 0.05))[:, 2]
    close(loads.sum(), 105.8, atol=0.1)
    assert abs(loads - (15.7, 23.1, 29.7, 37.3)).max() > 1


@pytest.mark.parametrize("beta", [0, 0.05, 0.25])
def test_without_anchors_friction_creeps_and_with_them_it_stretches(beta):
    """Four points each carry a quarter of 2 N: they creep at Rt f h, or stop at a stretch of Rt f h^2 / beta."""
    scene = new_scene(gravity=(2, 0, -G), friction_anchor_beta=beta)
    puck = add_puck(scene, contact=ContactMaterial(solimp=(1 / 1.03, 1 / 1.03, 0.001)))  # R = 0.03 / m
    scene.build()
    run(scene, 200)
    creep = 8 * 0.03 * 0.5 * H
    close(puck.get_vel()[0], 0 if beta else creep, atol=0.01 * creep)
    if beta:
        close(puck.get_pos()[0], creep * H / beta, rtol=0.05)


@may_not_converge
def test_without_a_warm_start_two_sweeps_are_too_few_for_a_cube():
    """At rest it reads its weight either way; what the sweeps miss, it makes up for by sinking."""
    depths = []
    for warm, iterations in ((True, 2), (False, 2), (False, 10)):
        scene = new_scene(contact_warmstart=warm, iterations=iterations)
        cube = add_cube(scene)
        scene.build()
        run(scene, 100)
        depths.append(0.05 - float(cube.get_pos()[2]))
    warm, cold, converged = depths
    assert max(warm, converged) < 2e-6 and cold > 1e-5


@pytest.mark.parametrize(
    "make",
    [
        lambda: ContactMaterial(friction=-0.1),
        lambda: ContactMaterial(restitution=1.1),
        lambda: ContactMaterial(margin=-1),
        lambda: ContactMaterial(stiffness=0),
        lambda: ContactMaterial(stiffness=float("inf")),
        lambda: ContactMaterial(damping=1),
        lambda: ContactMaterial(stiffness=1, solref=(0.02, 1)),
        lambda: ContactMaterial(stiffness=1, solimp=(0.9, 0.95, 0.001)),
        lambda: ContactMaterial(solref=(-1000, -10)),
        lambda: ContactMaterial(solimp=(0.9, 1.0, 0.001)),
        lambda: gs.materials.Rigid(friction=1, contact=ContactMaterial()),
        lambda: gs.materials.Rigid(rho=0),
        lambda: gs.options.RigidOptions(iterations=0),
        lambda: gs.options.RigidOptions(contact_regularization=-1),
        lambda: gs.options.RigidOptions(cfm=float("nan")),
        lambda: gs.options.RigidOptions(friction_anchor_beta=1.5),
        lambda: gs.options.RigidOptions(contact_warmstart="no"),
        lambda: gs.options.RigidOptions(constraint_timeconst=0.02, contact_regularization=0),
    ],
)
def test_a_value_that_makes_no_sense_raises_when_it_is_set(make):
    with pytest.raises(gs.GenesisException, match="ContactMaterial|Rigid"):
        make()
