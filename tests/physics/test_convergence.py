"""Oracle: the converged float64 solver."""

import numpy as np
import pytest
from converged import ConvergedSolver
from scenes import G, add_cube, close, new_scene, run

import genesis_sensors as gs
from genesis_sensors.engine.solver.tables import Contact
from genesis_sensors.utils import geom


def random_resting_scene(seed):
    """Slabs of unlike mass stacked off-centre, with a ball or a cylinder on top, on a random slope."""
    random = np.random.default_rng(seed)
    gravity = (*random.uniform(-1, 1, 2), -G)
    scene, bodies, height = new_scene(gravity=gravity), [], 0.0
    for level in range(random.integers(2, 5)):
        size = random.uniform(0.8, 1.2, 3) * (0.4 - 0.06 * level, 0.4 - 0.06 * level, 0.06)
        place = {"pos": (*random.uniform(-0.03, 0.03, 2), height + size[2] / 2), "euler": (0, 0, random.uniform(0, 90))}
        is_round = random.random() < 0.3
        morph = (
            gs.morphs.Cylinder(radius=size[0] / 2, height=size[2], **place)
            if is_round
            else gs.morphs.Box(size=size, **place)
        )
        bodies.append(scene.add_entity(morph, gs.materials.Rigid(rho=10 ** random.uniform(2.3, 3.7), friction=0.7)))
        height += size[2]
    scene.build()
    return scene, bodies, gravity


def state_of(body):
    turn = geom.quat_to_R(body.get_quat().double()).numpy()
    inertia = turn @ body.get_links_inertia()[0].double().numpy() @ turn.T
    return (
        float(body.get_mass()),
        body.get_pos().double().numpy(),
        inertia,
        body.get_vel().numpy(),
        body.get_ang().numpy(),
    )


@pytest.mark.parametrize("seed", range(16))
def test_default_sweeps_agree_with_the_converged_solver(seed):
    scene, bodies, gravity = random_resting_scene(seed)
    run(scene, 50)
    states = {body.links[0].idx: state_of(body) for body in bodies}
    column = scene._batch.simulation.items
    anchors, old_positions = (column(c).numpy()[0].astype(float) for c in (Contact.anchor, Contact.pos))
    scene.step()
    contacts = {name: values.numpy() for name, values in scene.get_contacts().items()}
    contacts |= {name: contacts[name].astype(float) for name in ("position", "normal", "penetration")}
    nearest = np.linalg.norm(contacts["position"][:, None] - old_positions, axis=-1).argmin(axis=1)
    forces = ConvergedSolver(0.01, 0.7, gravity=gravity).forces(states, contacts, anchors[nearest])
    assert len(forces) >= 3 * len(bodies)
    close(contacts["force_a"], forces, atol=0.01 * abs(forces).max())
    assert scene.rigid_solver.get_residual() < 0.01 * abs(forces).max()


def test_the_residual_tells_a_converged_reading_from_one_that_is_not():
    residuals, errors = [], []
    for sweeps in (2, 10, 200):
        scene = new_scene(iterations=sweeps)
        cubes = [add_cube(scene, pos=(0, 0, 0.05 + 0.1 * k)) for k in range(4)]
        scene.build(n_envs=2)
        for k, cube in enumerate(cubes):
            cube.set_pos((k, 0, 5), envs_idx=1)
        scene.step()
        touching, falling = scene.rigid_solver.get_residual()
        assert falling == 0
        residuals.append(float(touching))
        errors.append(float(scene.entities[0].get_links_net_contact_force()[0, 0, 2]))
    assert residuals[0] > 0.5 > residuals[1] > 1e-3 > residuals[2]
    assert abs(errors[0] - errors[2]) > abs(errors[1] - errors[2])
