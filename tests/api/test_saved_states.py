"""Which scenes take a state, and what can be pickled."""

import copy
import pickle

import pytest
from scenes import add_cube, add_mjcf, new_scene, run, sense

from genesis_sensors.errors import ArgumentError, UnsupportedError


def unbuilt(side=0.1, mass=1.0, height=0.06, axis="0 1 0", sensed=1, **options):
    scene = new_scene(**options)
    add_cube(scene, (0, 0, height), mass, side)
    add_mjcf(scene, f"<body pos='1 0 1'><joint axis='{axis}'/><geom size='0.1' pos='0.2 0.1 0'/></body>")
    sense(scene, "ContactForce", scene.entities[sensed])
    return scene


def built(n_envs=2, **options):
    scene = unbuilt(**options)
    scene.build(n_envs)
    return scene


def motion(scene):
    return run(scene, 20, scene.rigid_solver.get_qpos).tobytes()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dt": 0.002}, "dt=0.01, not 0.002"),
        ({"substeps": 3}, "substeps=2, not 3"),
        ({"n_envs": 3}, "n_envs=2, not 3"),
        ({"side": 0.11}, "shapes"),
        ({"axis": "1 0 0"}, "joints"),
        ({"sensed": 2}, "other sensors"),
        ({"max_control_delay": 0.02}, "max_control_delay"),
    ],
)
def test_a_state_of_a_scene_built_otherwise_is_refused_and_changes_nothing(change, message):
    source, target, twin = built(substeps=2), built(**{"substeps": 2, **change}), built(**{"substeps": 2, **change})
    run(source, 5)
    with pytest.raises(ArgumentError, match=message):
        target.reset(source.get_state())
    assert motion(target) == motion(twin)


def test_a_pickled_state_goes_on_in_a_scene_built_the_same_way():
    source, target = built(), built(height=0.5)
    run(source, 5)
    target.reset(pickle.loads(pickle.dumps(source.get_state())))
    assert motion(target) == motion(source)
    built(mass=2.0, iterations=20).reset(source.get_state())


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))])
def test_a_scene_can_be_copied_only_before_build(duplicate):
    scene = unbuilt()
    cube, sensor = scene.entities[1], sense(scene, "Contact", scene.entities[1])
    twin = duplicate(scene)
    scene.build()
    for thing in (scene, cube, cube.links[0], cube.joints[0], cube.geoms[0], sensor, scene.rigid_solver):
        with pytest.raises(UnsupportedError, match="cannot be pickled or deep-copied.*get_state"):
            duplicate(thing)
    twin.build()
    assert motion(twin) == motion(scene)
