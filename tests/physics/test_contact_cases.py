"""Oracle: mechanics. The cases are those of the accuracy command, in float32."""

import itertools

import cases
import numpy as np
import pytest
from extreme_cases import EXTREME_CASES
from scenes import LEGS, PANDA_POSE, G, add_cube, add_go2, add_panda, close, may_not_converge, new_scene, run
from worlds import OurWorld

from genesis_sensors.utils import geom


@pytest.mark.parametrize("case", (*cases.CASES, *EXTREME_CASES), ids=lambda case: case.__name__)
def test_case_is_within_its_tolerance(case):
    figures = list(case(OurWorld))
    assert figures
    assert [figure for figure in figures if not figure.error <= figure.tolerance] == []


def test_table_legs_carry_the_published_loads_in_any_order():
    for order in list(itertools.permutations(range(4)))[::5]:
        close(cases.leg_forces(OurWorld, (0.15, 0.05), order)[:, 2], (15.7, 23.1, 29.7, 37.3), atol=0.3)


def test_table_with_its_load_fixed_to_the_top():
    def welded(setup):
        load = cases.box([0.12] * 3, "density='3000'", (0.15, 0.05, 0.35))
        table = setup.bodies[: setup.bodies.index("</body>")]
        return OurWorld(cases.Setup(table + load + "</body>", dt=setup.dt))

    forces = cases.leg_forces(welded, (0.15, 0.05))
    close(forces[:, 2], (15.7, 23.1, 29.7, 37.3), atol=0.3)
    close(forces[:, :2], 0, atol=0.1)


def test_deep_slide_pitches_least_when_touching_and_most_with_witness_points():
    def rate(**options):
        return cases.peak_pitch_rate(OurWorld, iterations=200, **options)

    touching, witness = rate(depth=0.0), rate(contact_friction_shared_anchor=False)
    friction_only, all_rows = rate(), rate(contact_friction_shared_anchor=False, contact_shared_anchor=True)
    assert touching < friction_only == all_rows < witness < 0.25


def test_witness_points_add_a_couple_of_depth_times_friction():
    couples = []

    class Watched(OurWorld):
        def run(self, seconds):
            for _ in range(round(seconds / 0.001)):
                super().run(0.001)
                contacts = self._scene.get_contacts()
                lever = -contacts["penetration"][:, None] * contacts["normal"]
                couples.append(np.cross(lever, contacts["force_a"]).sum(axis=0)[1] * 0.001)

    before, after = cases.spin_change(Watched, contact_friction_shared_anchor=False)
    assert abs(after / before - 1) > 0.02
    close(after - before, sum(couples), rtol=0.01)


@may_not_converge
def test_go2_spawned_in_the_ground_and_outside_its_limits_comes_out_gently():
    scene = new_scene()
    robot = add_go2(scene, pos=(0, 0, 0.2))
    scene.build()
    speeds = run(scene, 600, lambda: robot.get_links_vel().norm(dim=-1).max())
    assert speeds.max() < 5
    assert speeds[-1] < 0.02
    assert scene.get_contacts()["penetration"].max() < 1e-3
    close(robot.get_links_net_contact_force().sum(0)[2], 15.019 * G, rtol=0.005)
    lower, upper = robot.get_dofs_limit(LEGS)
    angles = robot.get_dofs_position(LEGS)
    assert ((angles > lower - 1e-3) & (angles < upper + 1e-3)).all()


@pytest.mark.parametrize("dt", [0.01, 0.005])
def test_the_pandas_own_fingers_pinch_50_g_evenly(dt):
    scene = new_scene(dt)
    panda, cube = add_panda(scene), add_cube(scene, (1, 0, 0.02), side=0.04, mass=0.05)
    scene.build()
    panda.set_qpos((*PANDA_POSE[:7], 0.02, 0.02))
    panda.control_dofs_position(PANDA_POSE[:7], range(7))
    run(scene, 100)
    hand = panda.get_link("hand")
    cube.set_pos(geom.transform_by_trans_quat((0, 0, 0.1029), hand.get_pos(), hand.get_quat()))
    cube.set_quat(hand.get_quat())
    panda.control_dofs_force(-20, (7, 8))
    run(scene, round(10 / dt))
    forces = geom.inv_transform_by_quat(
        panda.get_links_net_contact_force()[-2:], hand.get_quat()
    )  # the hand sags a little
    close(forces[:, 2], 0.05 * G / 2, rtol=0.03)
    close(forces.norm(dim=1), 20, rtol=0.01)
    in_hand = geom.inv_transform_by_trans_quat(cube.get_pos(), hand.get_pos(), hand.get_quat())
    assert np.linalg.norm(in_hand.numpy() - (0, 0, 0.1029)) < 1e-4
    assert cube.get_contacts()["penetration"].max() < 1e-3
