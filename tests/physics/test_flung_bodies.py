"""Bodies that one substep flings at a neighbour. Oracles: momentum, Newton's law of impact, and statics."""

import numpy as np
import pytest
import torch
from scenes import add_ball, add_mjcf, bouncy, close, new_scene, run, sense

import genesis_sensors as gs

PHASES = np.linspace(0, 0.9, 10)


def in_space():
    return new_scene(ground=False, gravity=(0, 0, 0))


def throw(ball, speed, phases=PHASES):
    ball.set_pos(np.outer(-0.1 - phases * speed * 0.01, (1, 0, 0)))
    ball.set_dofs_velocity(speed, 0)


def row_of_balls(count, restitution):
    scene = in_space()
    return scene, [add_ball(scene, (0.03 * (k - 1), 0, 0), radius=0.0125, **bouncy(restitution)) for k in range(count)]


@pytest.mark.parametrize("restitution, speeds", [(0, [0.6] * 5), (1, [0, 0, 0, 0, 3])])
def test_a_blow_crosses_the_gaps_in_a_row_at_every_phase(restitution, speeds):
    scene, balls = row_of_balls(5, restitution)
    scene.build(n_envs=len(PHASES))
    throw(balls[0], 3)
    run(scene, 20)
    close(torch.stack([ball.get_vel()[:, 0] for ball in balls], 1), speeds, atol=0.01)
    assert (torch.stack([ball.get_pos()[:, 0] for ball in balls]).diff(dim=0) > 0.0248).all()


def test_a_struck_ball_does_not_pass_through_the_wall_behind_it():
    scene = in_space()
    hammer, ball = add_ball(scene, (-1, 0, 0), 10), add_ball(scene, (0, 0, 0), 0.1, 0.01)
    force = sense(
        scene, "ContactForce", scene.add_entity(gs.morphs.Box(size=(0.01, 1, 1), pos=(0.02, 0, 0), fixed=True))
    )
    scene.build(n_envs=len(PHASES))
    throw(hammer, 5)
    readings = run(scene, 20, lambda: torch.stack([ball.get_pos()[:, 0], force.read()[:, 0]]))
    assert readings[:, 0].max() < 0.0052
    close(readings[:, 1].sum(axis=0) * 0.01, 50, rtol=0.005)


@pytest.mark.parametrize("gap", [0.002, 0.02])
def test_a_lever_throws_a_ball_that_it_did_not_yet_touch(gap):
    scene = in_space()
    plank = "<geom type='box' size='1 0.2 0.01' mass='0.1' friction='0'/>"
    lever = add_mjcf(scene, f"<body><joint axis='0 -1 0'/>{plank}</body>")
    hammer = add_ball(scene, (-0.1, 0, 0.093), 10, friction=0)
    ball = add_ball(scene, (0.9, 0, 0.02 + gap), 0.01, 0.01, friction=0)
    scene.build()
    hammer.set_dofs_velocity(-1, 2)
    run(scene, 5)
    rate = 10 * 0.1 / (10 * 0.1**2 + 0.1 / 3 + 0.01 * 0.9**2)  # angular momentum about the hinge is kept
    close(lever.get_dofs_velocity(), rate, rtol=0.03)
    close(ball.get_vel().norm(), 0.9 * rate, rtol=0.03)


@pytest.mark.parametrize("gap", [0.005, 0.02])
def test_light_fingers_that_snap_shut_from_rest_stop_at_a_marble(gap):
    scene, pad = in_space(), "<geom type='box' size='0.03 0.005 0.03' mass='0.02'/>"
    fingers = "".join(
        f"<body name='{name}' pos='0 {side * (0.01 + gap)} 0'><joint name='{name}' type='slide' axis='0 {-side} 0'/>"
        f"{pad}</body>"
        for name, side in (("a", 1), ("b", -1))
    )
    gripper = add_mjcf(scene, f"<body>{fingers}</body>", "<equality><joint joint1='a' joint2='b'/></equality>")
    add_ball(scene, (0, 0, 0), 0.002, 0.005)
    force = sense(scene, "ContactForce", gripper, "a")
    scene.build()
    gripper.control_dofs_force([20, 20])
    assert run(scene, 30, gripper.get_qpos).max() < gap + 2e-4
    close(force.read()[1], 20, rtol=0.01)


def test_a_substep_that_is_tried_again_changes_no_other_environment():
    def states(phases):
        scene, balls = row_of_balls(4, 0.5)
        arm = add_mjcf(
            scene,
            "<body pos='0 1 0'><freejoint/><geom size='0.1'/><body><joint/>{}</body></body>".format(
                "<geom type='box' size='0.1 0.2 0.3' pos='0.2 0 0'/>"
            ),
        )
        scene.build(n_envs=len(phases))
        throw(balls[0], 3, phases)
        arm.set_dofs_velocity([0, 0, 0, 3, 4, 5, 10])
        return run(scene, 30, lambda: torch.cat([body.get_qpos()[0] for body in (*balls, arm)]))

    assert np.array_equal(states(np.zeros(1)), states(np.arange(8.0)))


def test_a_blow_that_crosses_too_many_gaps_in_a_substep_is_flagged():
    scene, balls = row_of_balls(20, 1)
    scene.build(n_envs=2)
    balls[0].set_dofs_velocity([[1.0], [10.0]], [0])
    with pytest.warns(gs.GenesisWarning, match="environment 1"):
        flags = run(scene, 5, scene.rigid_solver.get_unconverged_envs_mask)
    assert flags.any(axis=0).tolist() == [False, True]
