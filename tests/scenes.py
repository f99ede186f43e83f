"""Small scenes that several test files share."""

import numpy as np
import pytest
import torch

import genesis_sensors as gs

G = 9.81
FEET = ("FL_foot", "FR_foot", "RL_foot", "RR_foot")
STANCE = (0.0, 0.8, -1.5) * 4
LEGS = range(6, 18)
PANDA_POSE = (0, -0.3, 0, -2.0, 0, 1.7, 0.785, 0.04, 0.04)

# For tests of violent scenes, in which the odd step is flagged. Any other test fails on this warning.
may_not_converge = pytest.mark.filterwarnings("ignore:The solver did not converge")


def new_scene(dt=0.01, substeps=1, gravity=(0, 0, -G), ground=True, **rigid):
    scene = gs.Scene(gs.options.SimOptions(dt=dt, substeps=substeps, gravity=gravity), gs.options.RigidOptions(**rigid))
    if ground:
        scene.add_entity(gs.morphs.Plane())
    return scene


def add_cube(scene, pos=(0, 0, 0.05), mass=1.0, side=0.1, name=None, euler=None, **material):
    morph = gs.morphs.Box(size=(side,) * 3, pos=pos, euler=euler)
    return scene.add_entity(morph, gs.materials.Rigid(rho=mass / side**3, **material), name=name)


def add_ball(scene, pos=(0, 0, 0.05), mass=1.0, radius=0.05, **material):
    density = mass / (4 / 3 * np.pi * radius**3)
    return scene.add_entity(gs.morphs.Sphere(radius=radius, pos=pos), gs.materials.Rigid(rho=density, **material))


def add_mjcf(scene, bodies, rest="", **options):
    xml = f"<mujoco><compiler angle='radian'/><worldbody>{bodies}</worldbody>{rest}</mujoco>"
    return scene.add_entity(gs.morphs.MJCF(file=xml, default_armature=0, **options))


def add_pendulum(scene, joint="", pos="0 0 1", inertia=1e-6):
    """1 kg at 0.5 m on a level hinge. Gravity's torque is +4.905 N m."""
    mass = f"<inertial pos='0.5 0 0' mass='1' diaginertia='{inertia} {inertia} {inertia}'/>"
    return add_mjcf(scene, f"<body name='arm' pos='{pos}'><joint name='hinge' axis='0 1 0' {joint}/>{mass}</body>")


def add_go2(scene, pos=(0, 0, 0.34), keep=FEET, file="urdf/go2/urdf/go2.urdf", **options):
    return scene.add_entity(gs.morphs.URDF(file=file, pos=pos, links_to_keep=keep, **options))


def add_panda(scene, **options):
    return scene.add_entity(gs.morphs.MJCF(file="xml/franka_emika_panda/panda.xml", **options))


def stand(robot):
    robot.set_dofs_kp(60, LEGS)
    robot.set_dofs_kv(3, LEGS)
    robot.set_dofs_position(STANCE, LEGS)
    robot.control_dofs_position(STANCE, LEGS)


def sense(scene, kind, entity, link=None, **options):
    if link is not None:
        options["link_idx_local"] = entity.get_link(link).idx_local
    return scene.add_sensor(getattr(gs.sensors, kind)(entity_idx=entity.idx, **options))


def add_array_sensors(scene, entity, link=None, **errors):
    """A lidar, and a pad and taxels on the underside of a cube of 10 cm."""
    sole = {"pos_offset": (0, 0, -0.05), "euler_offset": (180, 0, 0)}
    places = np.random.default_rng(0).uniform(-0.05, 0.05, (3, 3, 3))
    flaws = {
        "probe_radius_noise": 0.001,
        "dead_taxel_probability": 0.2,
        "hysteresis_strength": 0.1,
        "hysteresis_tau": 0.1,
    }
    kinds = {
        "Lidar": {"pattern": gs.sensors.SphericalPattern(n_points=(9, 5)), "pos_offset": (0, 0, 0.1)},
        "TactileArray": {"size": (0.1, 0.1), "shape": (7, 5), **sole},
        "KinematicTaxel": {"probe_local_pos": places, "probe_radius": 0.05, **flaws},
    }
    return [sense(scene, kind, entity, link, **options, **errors) for kind, options in kinds.items()]


def wxyz(rotation, **options):
    """A SciPy rotation's quaternions, in our order."""
    return np.roll(rotation.as_quat(**options), 1, axis=-1)


def catch_up(scene):
    """On a GPU, where errors and warnings come late. The CPU's own layouts must give them without this."""
    if gs.runtime.current_layout().is_gpu:
        scene.synchronize()


def run(scene, steps, read=None):
    """Step, and return what `read` gave after each step."""
    readings = []
    for _ in range(steps):
        scene.step()
        if read is not None:
            readings.append(read())
    catch_up(scene)
    return torch.stack(readings).numpy() if readings else None


def close(actual, expected, atol=0.0, rtol=0.0):
    actual = actual.numpy() if isinstance(actual, torch.Tensor) else np.asarray(actual)
    np.testing.assert_allclose(actual, np.broadcast_to(np.asarray(expected), actual.shape), atol=atol, rtol=rtol)


def bouncy(restitution):
    return {"contact": gs.materials.ContactMaterial(restitution=restitution, friction=0)}


def add_random_bodies(scene, random, count, spread=0.15, **material):
    """Boxes, spheres, capsules and cylinders in a loose column, about to fall on each other."""
    bodies = []
    for k in range(count):
        place = {"pos": (*random.uniform(-spread, spread, 2), 0.12 + 0.16 * k), "euler": random.uniform(-90, 90, 3)}
        a, b, c = random.uniform(0.04, 0.08, 3)
        morphs = (
            gs.morphs.Box(size=(3 * a, 2 * b, 2 * c), **place),
            gs.morphs.Sphere(radius=a, **place),
            gs.morphs.Capsule(radius=a / 2, height=2 * b, **place),
            gs.morphs.Cylinder(radius=a, height=b, **place),
        )
        bodies.append(scene.add_entity(morphs[random.integers(4)], gs.materials.Rigid(**material)))
    return bodies
