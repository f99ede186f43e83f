"""Accuracy cases at the ends of the range: light bodies under large loads, saturated joints, and fast spin."""

import math
from collections.abc import Iterator

import numpy as np
from cases import Figure, G, Make, box, cube, floor, free
from worlds import Setup

import genesis_sensors as gs

IMPLICIT = "<option integrator='implicitfast'/>"  # MuJoCo's advice for stiff drives and for spin


def level_chain(mass: float, joints: list[str]) -> str:
    """Of 10 cm rods along x, which touch nothing. The body `tip` is at its end."""
    rod = f"<geom type='capsule' size='0.01' fromto='0 0 0 0.1 0 0' mass='{mass}' contype='0' conaffinity='0'/>"
    links = (
        f"<body pos='{0.1 * bool(k)} 0 0'><joint name='j{k}' axis='0 1 0' {j}/>{rod}" for k, j in enumerate(joints)
    )
    return "".join(links) + "<body name='tip' pos='0.1 0 0'/>" + "</body>" * len(joints)


def chain_on_limits(make: Make) -> Iterator[Figure]:
    world = make(Setup(level_chain(0.1, ["range='-3 3' damping='0.05'"] * 20)))
    world.run(8)
    drop = 100 * np.sin(np.radians(3) * np.arange(1, 21)).sum()
    yield Figure("20 links on their limits: tip's drop", "mm", -world.pos("tip")[2] * 1e3, drop, 1)
    yield Figure("20 links on their limits: tip's speed", "mm/s", float(np.linalg.norm(world.vel("tip"))) * 1e3, 0, 1)


def arm_near_its_range(make: Make) -> Iterator[Figure]:
    outboard = np.arange(12, 0, -1)
    needed = G * 0.05 * outboard**2
    motors = "".join(
        f"<position joint='j{k}' kp='1e5' kv='1e3' forcerange='{-limit} {limit}'/>"
        for k, limit in enumerate(needed / 0.85)
    )
    world = make(Setup(level_chain(1, [""] * 12), rest=f"{IMPLICIT}<actuator>{motors}</actuator>"))
    world.hold()
    world.run(3)
    yield Figure("Arm at 85% of its torque: sag", "mm", -world.pos("tip")[2] * 1e3, needed / 1e5 @ outboard * 100, 0.05)


def arm_on_brakes(make: Make) -> Iterator[Figure]:
    world = make(Setup(level_chain(0.1, ["frictionloss='15'"] * 10)))
    world.run(3)
    yield Figure("Arm on brakes of three times its load: sag", "mm", -world.pos("tip")[2] * 1e3, 0, 1)


def hard_grip(make: Make) -> Iterator[Figure]:
    pad = box((0.01, 0.03, 0.03), "mass='0.03'")
    fingers = "".join(
        f"<body name='{name}' pos='{side * 0.015} 0 0'><joint name='{name}' type='slide' axis='{-side} 0 0'/>"
        f"{pad}</body>"
        for name, side in (("left", -1), ("right", 1))
    )
    coupling = "<equality><joint joint1='left' joint2='right'/></equality>"
    for name, geom, force in (("marble", "<geom size='0.01' mass='0.01'/>", 40), ("cube", cube(0.02, 0.01), 200)):
        world = make(Setup(fingers + free("part", (0, 0, 0), geom), rest=coupling))
        for share in np.linspace(0, 1, 31)[1:]:
            world.push(0, force * share)
            world.push(1, force * share)
            world.run(0.01)
        world.run(2)
        title, gap = f"30 g fingers, {force} N on a 10 g {name}", (world.pos("right") - world.pos("left"))[0] - 0.01
        yield Figure(f"{title}: gap", "mm", gap * 1e3, 20, 0.4)
        yield Figure(f"{title}: force", "N", world.contacts("part", "left").force[0], force, 0.01 * force)


def sugar_cubes(make: Make) -> Iterator[Figure]:
    world = make(Setup(floor() + "".join(free(f"c{k}", (0, 0, 0.005 + 0.01 * k), cube(0.01, 1e-3)) for k in range(10))))
    world.run(3)
    yield Figure("Ten 1 cm cubes: top's height", "mm", world.pos("c9")[2] * 1e3, 95, 0.1)


def heavy_on_tiny(make: Make) -> Iterator[Figure]:
    press = f"<body name='press' pos='0 0 0.12'><joint type='slide'/>{cube(0.2, 4.8)}</body>"
    world = make(Setup(floor() + free("tiny", (0, 0, 0.01), cube(0.02, 0.005)) + press))
    world.run(3)
    yield Figure("4.8 kg on 5 g: sinking", "mm", (0.12 - world.pos("press")[2]) * 1e3, 0, 0.2)


def thrown_disc(make: Make) -> Iterator[Figure]:
    disc = free("disc", (0, 0, 0), "<geom type='cylinder' size='0.12 0.005' mass='0.175'/>")
    world = make(Setup(disc, rest=IMPLICIT))
    world.set_velocity(3, 0.6)
    world.set_velocity(5, 30)
    world.run(3)
    yield Figure("Wobbling disc: spin after 3 s", "rad/s", world.ang("disc")[2], 30, 0.03)


def offset_frame(make: Make) -> Iterator[Figure]:
    body = box((0.1, 0.1, 0.1), "mass='1'", (0.1, 0, 0)) + "<body name='center' pos='0.1 0 0'/>"
    world = make(Setup(free("body", (0, 0, 0), body), gravity=(0, 0, 0), rest=IMPLICIT))
    world.set_velocity(1, -2)
    world.set_velocity(5, 20)
    world.run(2)
    drift = float(np.linalg.norm(world.pos("center") - (0.1, 0, 0)))
    yield Figure("Spin about a centre off the origin: drift in 2 s", "mm", drift * 1e3, 0, 0.1)


def rod_bounce(make: Make) -> Iterator[Figure]:
    """A rod lands on one end, 30 degrees off the upright, and leaves before its other end comes round."""
    tilt, half, speed, speeds = math.radians(30), 0.1, 2.0, []
    ends = f"{-half * math.sin(tilt)} 0 {-half * math.cos(tilt)} {half * math.sin(tilt)} 0 {half * math.cos(tilt)}"
    rod = "<inertial pos='0 0 0' mass='1' diaginertia='0.004 0.004 0.004'/>"
    rod += f"<geom type='capsule' size='0.005' fromto='{ends}' priority='1' condim='1' solref='0.02 0.2154'/>"
    material = gs.materials.ContactMaterial(restitution=0.5, friction=0)
    for phase in (0.1, 0.5, 0.9):
        height = 0.005 + half * math.cos(tilt) + speed * 0.01 * (2 + phase)
        world = make(Setup(floor() + free("rod", (0, 0, height), rod), gravity=(0, 0, 0), materials={"rod": material}))
        world.set_velocity(2, -speed)
        world.run(0.06)
        speeds.append(world.vel("rod")[2])
    right = -speed + 1.5 * speed / (1 + (half * math.sin(tilt)) ** 2 / 0.004)
    worst = max(speeds, key=lambda each: abs(each - right))
    yield Figure("Tilted rod's bounce: speed at the worst phase", "m/s", worst, right, 0.02)


def small_pendulum(make: Make) -> Iterator[Figure]:
    bob = "<geom size='0.005' pos='0 0 -0.1' mass='0.1'/><body name='bob' pos='0 0 -0.1'/>"
    world, swings = make(Setup(f"<body><joint axis='0 1 0'/>{bob}</body>")), []
    world.set_velocity(0, 0.1)
    for _ in range(400):
        world.run(0.01)
        swings.append(world.pos("bob")[0])
    crossings = np.flatnonzero(np.diff(np.sign(swings)))
    period = 0.02 * np.diff(crossings).mean() if len(crossings) > 1 else math.inf
    yield Figure(
        "100 g pendulum: period", "s", period, 2 * math.pi * math.sqrt((0.1 + 0.4 * 0.005**2 / 0.1) / G), 0.005
    )


EXTREME_CASES = (
    *(chain_on_limits, arm_near_its_range, arm_on_brakes, hard_grip, sugar_cubes, heavy_on_tiny),
    *(thrown_disc, offset_frame, rod_bounce, small_pendulum),
)
