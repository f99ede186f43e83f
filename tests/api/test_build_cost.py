"""Setting a scene up takes work in proportion to what is in it. The work is counted in lines of Python run."""

import sys

from scenes import add_cube, new_scene, sense

import genesis_sensors as gs


def lines_run(work):
    count, before = 0, sys.gettrace()

    def tracer(frame, event, argument):
        nonlocal count
        count += 1
        return tracer if "genesis_sensors" in frame.f_code.co_filename else None

    sys.settrace(tracer)
    try:
        work()
    finally:
        sys.settrace(before)
    return count


def costs(n):
    scene = new_scene(enable_collision=False)
    stages = {
        "add_entity": lambda: [scene.add_entity(gs.morphs.Sphere(), name=f"b{k}" if k % 2 else None) for k in range(n)],
        "add_sensor": lambda: [sense(scene, "ContactForce", entity) for entity in scene.entities],
        "build": scene.build,
        "read_sensors": lambda: [owner.read_sensors() for owner in (scene, *scene.entities)],
        "get_state": scene.get_state,
    }
    return {name: lines_run(work) for name, work in stages.items()}


def test_each_further_entity_and_sensor_costs_the_same():
    warm = new_scene()
    sense(warm, "ContactForce", add_cube(warm))
    warm.build()  # compiles, which is slow under a tracer
    costs(20)  # traces the kernels that copy, once for the process
    few, more, most = costs(20), costs(60), costs(100)
    for name in few:
        assert most[name] - more[name] <= 1.01 * (more[name] - few[name]) + 10, name


def test_a_made_up_name_skips_those_that_were_given():
    scene = new_scene(ground=False)
    names = [add_cube(scene, name=name).name for name in (None, "box_2", None, None, None)]
    assert names == ["box", "box_2", "box_1", "box_3", "box_4"]
