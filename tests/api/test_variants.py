"""Entities with a list of morphs. Oracle: each morph in a scene of its own."""

import numpy as np
import pytest
import torch
from scenes import close, new_scene, run

import genesis_sensors as gs
from genesis_sensors.morphs import MJCF, Box, Capsule, Mesh, Sphere

OBJECTS = [
    Box(size=(0.2, 0.1, 0.3), pos=(0, 0, 0.2), euler=(0, 0, 30)),
    Sphere(radius=0.05, pos=(0.3, 0, 0.1)),
    Capsule(radius=0.02, height=0.2, pos=(0, 0.1, 0.03), euler=(90, 0, 0)),
    Mesh(file=__file__.replace("api/test_variants.py", "loaders/samples/wedge.obj"), scale=0.1, pos=(0, 0, 0.02)),
]


def leg(length, axis="0 1 0", damping=0.1):
    def bone(name, x, inner=""):
        geom = f"<geom type='capsule' size='.02' fromto='0 0 0 {length} 0 0'/>"
        return f"<body pos='{x} 0 0'><joint name='{name}' axis='{axis}' damping='{damping}'/>{geom}{inner}</body>"

    return MJCF(
        file=f"<mujoco><worldbody>{bone('hip', 0, bone('knee', length))}</worldbody></mujoco>", pos=(0, 0, length)
    )


def settled(morph, n_envs):
    scene = new_scene()
    entity = scene.add_entity(morph)
    scene.build(n_envs=n_envs)
    run(scene, 5)
    scene.reset()
    run(scene, 80)
    envs = range(n_envs)
    return entity.get_links_pos(), entity.get_AABB(), entity.get_mass(envs), entity.get_links_net_contact_force()


@pytest.mark.parametrize(
    ("morphs", "numbers"),
    [(OBJECTS, [0, 0, 1, 1, 2, 3]), (OBJECTS, [0, 1]), ([leg(0.2), leg(0.3, damping=0.5)], [0, 0, 0, 1, 1])],
)
def test_each_environment_has_its_morphs_shape_mass_and_pose(morphs, numbers):
    together, alone = settled(morphs, len(numbers)), [settled(morph, 1) for morph in morphs]
    for k, results in enumerate(together):
        close(results, torch.cat([alone[number][k] for number in numbers]), atol=2e-3 if k == 3 else 1e-5, rtol=1e-3)


def test_each_environment_is_drawn_with_its_own_morph():
    def depth(morph, env):
        scene = new_scene()
        scene.add_entity(morph)
        camera = scene.add_camera(res=(40, 30), pos=(1, 1, 1), lookat=(0, 0, 0), env_idx=env)
        scene.build(n_envs=2)
        return camera.render(rgb=False, depth=True, segmentation=True)[1:3]

    for env in range(2):
        for ours, alone in zip(depth(OBJECTS[:2], env), depth(OBJECTS[env], env)):
            np.testing.assert_array_equal(ours, alone)


def test_the_entity_lists_its_morphs():
    scene = new_scene()
    entity = scene.add_entity(OBJECTS)
    assert (entity.morphs, entity.main_morph) == (OBJECTS, OBJECTS[0])
    with pytest.raises(gs.GenesisException, match="main_morph"):
        _ = entity.morph
    scene.build(n_envs=5)
    close(entity.get_qpos(), entity.init_qpos, atol=1e-7)


@pytest.mark.parametrize(
    ("morphs", "cause"),
    [
        ([], "give a list"),
        ([Sphere(), leg(0.2)], "give a list"),
        ([Sphere(), Sphere(fixed=True)], "fixed or free"),
        ([leg(0.2), leg(0.2, axis="1 0 0")], "axis of joint 'hip'"),
    ],
)
def test_morphs_that_do_not_fit_together_are_refused(morphs, cause):
    with pytest.raises(gs.GenesisException, match=cause):
        new_scene().add_entity(morphs)
