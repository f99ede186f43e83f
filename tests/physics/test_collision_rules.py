"""Which pairs collide, and what happens when there are too many contacts."""

import numpy as np
import pytest
from scenes import G, add_ball, add_cube, add_go2, add_mjcf, add_panda, close, may_not_converge, new_scene, run

import genesis_sensors as gs


def folding_arm(extra="", gap=0.3):
    """The tip swings down onto the base, two joints away."""
    tip = f"<body name='tip'><joint axis='0 1 0'/><geom size='0.05' pos='0.3 0 {gap}' {extra}/></body>"
    middle = f"<body name='middle' pos='0 0 0.1'><joint type='slide' axis='0 1 0'/><geom size='0.08'/>{tip}</body>"
    return f"<body name='base'><joint type='slide' axis='1 0 0'/><geom type='box' size='1 1 0.05'/>{middle}</body>"


def touching_links(scene):
    contacts, links = scene.get_contacts(), [link for entity in scene.entities for link in entity.links]
    return {frozenset((links[a].name, links[b].name)) for a, b in zip(contacts["link_a"], contacts["link_b"])}


@pytest.mark.parametrize(
    ("options", "geom", "rest", "touches"),
    [
        ({}, "", "", True),
        ({"enable_self_collision": False}, "", "", False),
        ({"enable_collision": False}, "", "", False),
        ({}, "contype='2' conaffinity='2'", "", False),
        ({}, "contype='2' conaffinity='3'", "", True),
        ({}, "", "<contact><exclude body1='base' body2='tip'/></contact>", False),
    ],
)
def test_self_collision_leaves_out_neighbours_and_what_is_filtered(options, geom, rest, touches):
    scene = new_scene(ground=False, **options)
    add_mjcf(scene, folding_arm(geom), rest)
    scene.build()
    seen = set()
    for _ in range(60):
        scene.step()
        seen |= touching_links(scene)
    assert seen == ({frozenset(("base", "tip"))} if touches else set())


def test_neighbours_and_overlaps_at_rest_collide_on_request():
    scene = new_scene(ground=False, enable_adjacent_collision=True, enable_neutral_collision=True)
    add_mjcf(scene, folding_arm())
    scene.build()
    scene.step()
    assert touching_links(scene) == {frozenset(("base", "middle"))}


def test_pairs_that_overlap_at_rest_are_dropped_with_a_warning():
    scene = new_scene(ground=False)
    add_mjcf(scene, folding_arm(gap=-0.05))
    with pytest.warns(gs.GenesisWarning, match="overlap in the initial pose.*base and tip"):
        scene.build(n_envs=20)
    scene.step()
    assert not scene.get_contacts()["valid_mask"].any()


def test_the_masks_of_morphs_filter_entities():
    scene = new_scene()
    scene.add_entity(gs.morphs.Box(size=(1, 1, 0.2), pos=(0, 0, 0.5), fixed=True, contype=1, conaffinity=1))
    balls = [
        scene.add_entity(gs.morphs.Sphere(radius=0.05, pos=(0.2 * k, 0, 0.7), contype=k, conaffinity=k)) for k in (1, 2)
    ]
    scene.build()
    run(scene, 100)
    close([ball.get_pos()[2] for ball in balls], (0.65, 0.05), atol=1e-3)


def test_go2s_legs_meet_with_equal_and_opposite_forces():
    scene = new_scene(ground=False, gravity=(0, 0, 0))
    robot = add_go2(scene, fixed=True)
    scene.build()
    robot.set_dofs_position([0, 0.8, -1.5] * 4)
    robot.control_dofs_position([-0.8, 0.8, -1.5, 0.8, 0.8, -1.5] + [0, 0.8, -1.5] * 2)
    run(scene, 100)
    forces = robot.get_links_net_contact_force()
    assert forces.abs().max() > 10
    close(forces.sum(0), 0, atol=1e-3)
    assert not len(robot.get_contacts(exclude_self_contact=True)["link_a"])


def test_the_bundled_panda_has_nothing_overlapping_at_rest():
    scene = new_scene()
    panda = add_panda(scene)
    scene.build()
    close(panda.get_mass(), 17.4519, atol=1e-3)


def crowded_scene(**options):
    """Sixty pads lie under a slab, each deeper than the last: more points than one box is given room for.

    They are built far apart, where nothing suggests that."""
    scene = new_scene(ground=False, **options)
    pads = [scene.add_entity(gs.morphs.Sphere(radius=0.02, pos=(k, 5, 0), fixed=True)) for k in range(60)]
    scene.add_entity(gs.morphs.Box(size=(0.6, 0.4, 0.1), pos=(0, 0, 0.0499)))
    scene.build(n_envs=2)
    for k, pad in enumerate(pads):
        pad.set_pos((k % 10 * 0.05 - 0.225, k // 10 * 0.05 - 0.125, 1e-5 * k - 0.02))
    scene.entities[-1].set_pos((0, 0, 1), envs_idx=1)
    return scene


def test_on_overflow_the_deepest_contacts_stay_and_one_warning_gives_the_size_needed():
    scene = crowded_scene()
    scene.rigid_solver.check_constraint_capacity()
    with pytest.warns(gs.GenesisWarning, match=r"Environment 0 .* 60 contact points.*max_collision_pairs=12\b"):
        run(scene, 1)
    kept = scene.get_contacts()["geom_b"][0].tolist()
    assert kept == list(range(60 - len(kept), 60))
    scene.step()
    with pytest.raises(gs.GenesisException, match="max_collision_pairs=12"):
        scene.rigid_solver.check_constraint_capacity()

    roomy = crowded_scene(max_collision_pairs=12)
    roomy.step()
    assert roomy.get_contacts()["valid_mask"].sum(1).tolist() == [60, 0]


def test_get_contacts_gives_points_normals_and_forces():
    scene = new_scene()
    cube, ball = add_cube(scene), add_ball(scene, pos=(0.01, 0, 0.15), mass=2)
    scene.build()
    run(scene, 20)
    contacts = cube.get_contacts(with_entity=ball)
    assert set(contacts) == {
        "link_a",
        "link_b",
        "geom_a",
        "geom_b",
        "position",
        "normal",
        "penetration",
        "force_a",
        "force_b",
    }
    assert [contacts[name].tolist() for name in ("link_a", "link_b", "geom_a", "geom_b")] == [[2], [1], [2], [1]]
    close(contacts["position"], (0.01, 0, 0.1), atol=3e-4)
    close(contacts["normal"], (0, 0, 1), atol=1e-3)
    close([contacts["force_a"], -contacts["force_b"]], (0, 0, 2 * G), atol=0.02)
    assert len(cube.get_contacts()["link_a"]) == len(scene.get_contacts()["link_a"]) == 5


def test_bodies_that_touch_in_one_environment_read_nothing_in_the_others():
    scene = new_scene()
    cube = add_cube(scene, pos=(0, 0, 9))
    scene.build(n_envs=11)
    cube.set_pos((0, 0, 0.05), envs_idx=0)
    run(scene, 30)
    contacts = cube.get_contacts()
    assert contacts["valid_mask"].sum(1).tolist() == [4] + [0] * 10
    assert (contacts["link_a"][1:] == -1).all()
    assert not any(contacts[name][1:].any() for name in ("force_a", "position", "penetration"))
    close(cube.get_links_net_contact_force()[:, 0, 2], [G] + [0] * 10, rtol=1e-3)


@may_not_converge
def test_a_heap_of_two_hundred_bodies_comes_to_rest_on_its_weight():
    from workloads import pile_morphs

    scene = new_scene(dt=0.005)
    for morph in pile_morphs(200):
        scene.add_entity(morph)
    scene.build()
    run(scene, 600)
    bodies = [entity for entity in scene.entities if entity.n_dofs]
    forces = run(scene, 40, scene.rigid_solver.get_links_net_contact_force).mean(axis=0)
    close(
        forces[[body.links[0].idx for body in bodies], 2].sum(), sum(body.get_mass() for body in bodies) * G, rtol=0.01
    )
    assert np.quantile([body.get_vel().norm() for body in bodies], 0.9) < 0.01
    assert scene.get_contacts()["penetration"].max() < 0.002


def test_in_an_mjcf_a_link_rests_on_a_parent_that_is_fixed():
    scene = new_scene(ground=False)
    ball = "<body pos='0 0 0.3'><joint type='slide' axis='0 0 1'/><geom size='0.1' mass='1'/></body>"
    rig = add_mjcf(scene, f"<body><geom type='box' size='0.5 0.5 0.1'/>{ball}</body>")
    scene.build()
    run(scene, 50)
    close(rig.get_links_net_contact_force()[:, 2], (-G, G), rtol=1e-3)
