"""A size beyond its limit is refused by name, before anything is allocated."""

import pytest
from scenes import add_cube, close, new_scene, run, sense

import genesis_sensors as gs
from genesis_sensors.errors import ArgumentError


def sensing(**options):
    scene = new_scene()
    return sense(scene, "ContactForce", add_cube(scene), **options)


class Wide(gs.sensors.Custom):
    n_channels = 10**12

    def measure(self, scene):
        return 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: new_scene(substeps=10**6 + 1), "substeps=1000001.*1000000"),
        (lambda: new_scene(iterations=2**32), "iterations=4294967296.*1000000"),
        (lambda: new_scene(dt=1e-40), "dt=1e-40.*1e-15"),
        (lambda: new_scene(dt=1e40), r"dt=1e\+40.*1e\+06"),
        (lambda: new_scene(dt=1e-14, substeps=100), "dt=1e-14 and substeps=100.*1e-15"),
        (lambda: gs.options.RigidOptions(dt=5e-324), "dt=5e-324.*1e-15"),
        (lambda: gs.Scene(gs.options.SimOptions(dt=1), gs.options.RigidOptions(dt=1e-7)), "dt=1e-07.*limit is 1000000"),
        (lambda: new_scene(substeps=10, max_control_delay=101), "max_control_delay=101.*100000 substeps.*100 s"),
        (lambda: sensing(history_length=10**10), "history_length=10000000000.*1000000"),
        (lambda: sensing(delay=1e308), r"^delay=1e\+308.*1000000 steps.*10000 s"),
        (lambda: sensing(max_delay=10001), "max_delay=10001.*1000000 steps"),
        (lambda: new_scene().add_sensor(Wide(entity_idx=0)), "n_channels is 1000000000000.*at most 1000000"),
        (lambda: new_scene().build(2, n_envs_per_row=2**63), "n_envs_per_row=.*less than"),
        (lambda: gs.recorders.MPLLinePlot(history_length=2**63), "history_length=.*less than"),
    ],
)
def test_a_size_beyond_its_limit_is_refused(call, message):
    with pytest.raises(ArgumentError, match=message):
        call()


def test_the_limits_themselves_are_accepted():
    new_scene(dt=1e-9, substeps=10**6, iterations=10**6)
    new_scene(dt=1e6)
    new_scene(substeps=10, max_control_delay=100)
    sensing(history_length=10**6, delay=10_000)


def test_any_max_collision_pairs_reads_a_weight():
    scene = new_scene(max_collision_pairs=10**40)
    force = sense(scene, "ContactForce", add_cube(scene))
    scene.build()
    run(scene, 20)
    close(force.read(), (0, 0, 9.81), atol=0.05)


def test_the_shortest_step_reads_a_contact_that_has_had_no_time_to_compress():
    scene = new_scene(dt=1e-15)
    cube = add_cube(scene)
    force = sense(scene, "ContactForce", cube)
    scene.build()
    close(run(scene, 5, force.read), 0, atol=0.05)
    close(cube.get_vel(), (0, 0, -9.81 * 5e-15), atol=1e-16)
