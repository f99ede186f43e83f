"""The solver converges, or says that it did not. Oracles: statics, and the stress search's float64 solver."""

import warnings

import numpy as np
import pytest
import torch
from scenes import G, add_cube, add_mjcf, close, may_not_converge, new_scene, run, sense
from stress_checks import Motion, Run, judge
from stress_scenes import FAMILIES, bowl, heap, linkage, stack, trial_of, walker, welded
from workloads import pile_morphs, pile_velocities

import genesis_sensors as gs


@pytest.mark.parametrize("seed", range(8 * len(FAMILIES)), ids=lambda seed: f"{trial_of(seed).family}-{seed}")
def test_a_random_scene_passes_every_check_or_is_flagged(seed):
    verdict = judge(trial_of(seed))
    assert not verdict.silent, verdict.faults
    assert not verdict.faults or trial_of(seed).family in ("heap", "collision")


@pytest.mark.parametrize("seed", [5039, 5129, 5669, 5795, 6389, 7172, 8630, 9287, 11033, 12176, 12680, 647185607])
def test_stiff_feet_and_knees_share_their_load_as_in_the_converged_solver(seed):
    """Walkers in which an error of a micron shifts a twentieth of a load, or more."""
    assert not judge(trial_of(seed, walker)).faults


@pytest.mark.parametrize(("family", "seed"), [(welded, 137205678), (bowl, 429754500), (bowl, 638509376)])
def test_a_light_body_that_heavy_ones_hold_has_the_converged_solvers_forces(family, seed):
    assert not judge(trial_of(seed, family)).faults


@pytest.mark.parametrize(("family", "seed"), [(heap, 525351489), (heap, 816875150), (welded, 5000510)])
def test_forces_in_a_blow_and_just_after_it_are_the_converged_solvers(family, seed):
    """A row's change is then far beyond the load that is left, so it must not set the tolerance."""
    assert not judge(trial_of(seed, family)).faults


def test_tied_bodies_that_land_hard_are_right_or_flagged():
    assert not judge(trial_of(173147701, welded)).silent


@pytest.mark.parametrize("seed", [835769674, 5000257, 5000312])
def test_welds_stay_closed_when_a_light_link_between_heavy_ones_takes_a_blow(seed):
    """Such a link turns by milliradians if the direct solver's impulses are out by a millionth."""
    assert not judge(trial_of(seed, welded)).faults


@pytest.mark.parametrize("seed", [137205859, 137206197, 5014, 5057, 5597, 5898, 839571982, 839572001, 839572115])
def test_a_linkage_that_whips_through_a_dead_point_is_flagged_where_its_energy_swings(seed):
    assert not judge(trial_of(seed, linkage)).silent


@may_not_converge
@pytest.mark.parametrize("seed", [137205859, 5898])
def test_a_linkage_gains_no_energy_from_swing_to_swing(seed):
    """Were its Coriolis forces only guessed on either side of each dead point, it would gain over 5%."""
    stepped = Run(trial_of(seed, linkage))
    motion = Motion(stepped)
    heights = motion.centers[..., 2] @ stepped.model.body_mass[1:]
    assert heights.max() - heights[0] < 0.01 * np.ptp(heights)


@pytest.mark.parametrize("family", ["stack", "gripper", "chain", "arm"])
def test_the_search_sees_the_faults_of_sweeps_alone(family):
    trials = [trial for trial in map(trial_of, range(4 * len(FAMILIES))) if trial.family == family]
    for trial in trials:
        trial.setup.options["iterations"] = 2
    assert any("forces" in judge(trial).faults for trial in trials)


@pytest.mark.parametrize("seed", range(73, 217, 9))
def test_a_resting_stacks_forces_agree_with_the_converged_solver(seed):
    stepped = Run(trial_of(seed, stack))
    assert stepped.mismatches[stepped.n_steps] < 0.01
    assert stepped.scene.rigid_solver.get_residual() < 0.01 * abs(stepped.forces[-1]).max()


def tower(masses, n_envs=2, **options):
    """Of cubes. In environment 1 they are far apart, and fall."""
    scene = new_scene(**options)
    cubes = [add_cube(scene, pos=(0, 0, 0.05 + 0.1 * k), mass=mass) for k, mass in enumerate(masses)]
    scene.build(n_envs=n_envs)
    for k, cube in enumerate(cubes if n_envs else ()):
        cube.set_pos((k, 0, 5), envs_idx=1)
    return scene


@may_not_converge
def test_more_iterations_solve_more_closely_and_the_residual_shows_it():
    residuals, loads = [], []
    for iterations in (2, 10, 200):
        scene = tower([1] * 4, iterations=iterations)
        scene.step()
        touching, falling = scene.rigid_solver.get_residual()
        assert falling == 0
        residuals.append(float(touching))
        loads.append(float(scene.entities[0].get_links_net_contact_force()[0, 0, 2]))
    assert residuals[0] > 0.1 > residuals[1] >= residuals[2] and residuals[2] < 1e-3
    assert abs(loads[0] - loads[2]) > abs(loads[1] - loads[2])


def test_the_mask_names_the_environments_of_the_last_step_and_one_warning_the_first():
    scene = tower((0.01, 100, 0.01, 100), iterations=2)
    mask = scene.rigid_solver.get_unconverged_envs_mask
    assert mask().dtype == torch.bool and mask().tolist() == [False, False]
    with pytest.warns(gs.GenesisWarning, match="environment 0.*substeps.*iterations") as caught:
        assert run(scene, 3, mask).tolist() == [[True, False]] * 3
    assert len(caught) == 1 and mask(envs_idx=[1]).tolist() == [False]
    for k, cube in enumerate(scene.entities[1:]):
        cube.set_pos((k, 0, 5))
    assert not run(scene, 1, mask).any()


def test_the_same_tower_converges_by_default():
    scene = tower((0.01, 100, 0.01, 100), n_envs=0)
    flags = run(scene, 100, scene.rigid_solver.get_unconverged_envs_mask)
    assert flags.shape == (100,) and not flags.any()
    close(scene.entities[0].get_links_net_contact_force()[0, 2], -200.02 * G, rtol=1e-3)


@may_not_converge
def test_a_large_heap_is_flagged_when_its_budget_is_spent_and_more_iterations_pay_for_it():
    shares = []
    for iterations in (10, 100):
        scene = new_scene(dt=0.005, iterations=iterations)
        for morph in pile_morphs(80):
            scene.add_entity(morph)
        scene.build(n_envs=8)  # one heap's share hangs on its last bits
        scene.rigid_solver.set_dofs_velocity(0.01 * pile_velocities(80, 8))
        shares.append(run(scene, 120, scene.rigid_solver.get_unconverged_envs_mask)[60:].mean())
    assert shares[0] > 0.3 and shares[1] < 0.1


def gripper(scene, part="<geom size='0.01' mass='0.01'/>", lift=""):
    pad = "<geom type='box' size='0.005 0.02 0.02' mass='0.03' friction='1'/>"
    fingers = "".join(
        f"<body name='{name}' pos='{side * 0.015} 0 0'><joint name='{name}' type='slide' axis='{-side} 0 0'/>"
        f"{pad}</body>"
        for name, side in (("left", -1), ("right", 1))
    )
    bodies = f"<body pos='5 0 1'>{lift}{fingers}</body><body name='part' pos='5 0 1'><freejoint/>{part}</body>"
    return add_mjcf(scene, bodies, "<equality><joint joint1='left' joint2='right'/></equality>")


def grip_readings(n_loose):
    scene = new_scene(max_collision_pairs=2000)
    hand = gripper(scene)
    for k in range(n_loose):
        add_cube(scene, pos=np.array(np.unravel_index(k, (10, 10, 2))) * (0.12, 0.12, 0.1) + (0, 0, 0.05))
    force = sense(scene, "ContactForce", hand, "left", frame="world")
    scene.build()
    hand.control_dofs_force(40, (0, 1))
    return run(scene, 40, lambda: torch.cat([force.read(), hand.get_qpos()[:2] * 1e3]))[10:]


def test_a_gripper_reads_the_same_with_200_loose_bodies_elsewhere():
    alone = grip_readings(0)
    close(alone[:, :3], (-40, 0, -0.01 * G / 2), atol=0.02)
    close(grip_readings(200), alone, atol=0.01)


def test_a_tilted_cube_that_is_shaken_reads_its_grip():
    scene = new_scene(ground=False)
    cube = "<geom type='box' size='0.01 0.01 0.01' euler='0.5 0 0' mass='0.05' friction='1'/>"
    hand = gripper(scene, cube, lift="<joint type='slide'/><geom size='0.001' pos='0 0 0.1' mass='1'/>")
    force = sense(scene, "ContactForce", hand, "left", frame="world")
    scene.build()
    hand.set_dofs_kp(2e4, 0)
    hand.set_dofs_kv(200, 0)
    hand.control_dofs_force(20, (1, 2))
    run(scene, 20)
    for step in range(200):
        hand.control_dofs_position(0.02 * np.sin(step * 0.3), 0)
        close(run(scene, 1, force.read)[0, 0], -20, rtol=0.005)


def test_a_hard_heap_has_the_same_bits_alone_and_in_a_batch():
    def states(n_envs, env):
        random, scene = np.random.default_rng(0), new_scene()
        cubes = [
            add_cube(
                scene, pos=(*random.uniform(-0.03, 0.03, 2), 0.1 + 0.18 * k), mass=mass, euler=random.uniform(0, 90, 3)
            )
            for k, mass in enumerate((0.002, 5, 0.01, 20, 0.1))
        ]
        scene.build(n_envs=n_envs)
        velocities = random.uniform(-0.5, 0.5, (n_envs, 30))
        velocities[env] = 0.1
        scene.rigid_solver.set_dofs_velocity(velocities)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", gs.GenesisWarning)
            return run(scene, 100, lambda: torch.cat([cube.get_qpos()[env] for cube in cubes]))

    assert np.array_equal(states(1, 0), states(21, 18))
