"""Contact cases whose right values come from mechanics. The accuracy command and the tests both run them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from worlds import Array, Setup, World

import genesis_sensors as gs

G = 9.81
Make = Callable[[Setup], World]


@dataclass
class Figure:
    name: str
    unit: str
    measured: float
    right: float
    tolerance: float

    @property
    def error(self) -> float:
        return abs(self.measured - self.right)


def words(numbers: Sequence[float] | Array) -> str:
    return " ".join(map(str, numbers))


def floor(friction: float = 0.0) -> str:
    return f"<geom type='plane' size='0 0 1' friction='{friction}' condim='{3 if friction else 1}'/>"


def box(size: Sequence[float], extra: str, pos: Sequence[float] = (0, 0, 0)) -> str:
    return f"<geom type='box' size='{words(np.array(size) / 2)}' pos='{words(pos)}' {extra}/>"


def cube(side: float, mass: float, friction: float = 1.0) -> str:
    return box([side] * 3, f"mass='{mass}' friction='{friction}'")


def free(name: str, pos: Sequence[float], geoms: str) -> str:
    return f"<body name='{name}' pos='{words(pos)}'><freejoint/>{geoms}</body>"


def slope(degrees: float, heading: float = 0.0) -> tuple[float, float, float]:
    """Gravity as seen from a slope that falls along `heading`."""
    tilt, turn = math.radians(degrees), math.radians(heading)
    return G * math.sin(tilt) * math.cos(turn), G * math.sin(tilt) * math.sin(turn), -G * math.cos(tilt)


def acceleration(world: World, body: str, seconds: float) -> Array:
    before = world.vel(body)
    world.run(seconds)
    return (world.vel(body) - before) / seconds


LEGS = np.array([(-0.27, -0.17), (-0.27, 0.17), (0.27, -0.17), (0.27, 0.17)])


def leg_forces(make: Make, load_at: tuple[float, float], order: Sequence[int] = range(4)) -> Array:
    wood = "density='500' friction='0.6'"
    legs = "".join(box((0.04, 0.04, 0.25), wood, (*LEGS[leg], 0.125)) for leg in order)
    table = free("table", (0, 0, 0), box((0.6, 0.4, 0.04), wood, (0, 0, 0.27)) + legs)
    load = free("load", (*load_at, 0.35), cube(0.12, 3000 * 0.12**3, 0.6))
    world = make(Setup(floor() + table + load, dt=1 / 240))
    world.run(3)
    contacts = world.contacts("table", "world")
    nearest = np.linalg.norm(contacts.positions[:, None, :2] - LEGS, axis=-1).argmin(axis=1)
    return np.array([contacts.forces[nearest == leg].sum(axis=0) for leg in range(4)])


def loaded_table(make: Make) -> Iterator[Figure]:
    """Equal springs under a rigid top: the legs' loads are a plane through the total and its two moments."""
    load, total = 3000 * 0.12**3 * G, (3000 * 0.12**3 + 500 * (0.6 * 0.4 * 0.04 + 4 * 0.04**2 * 0.25)) * G
    right = total / 4 + load / 4 * (LEGS * (0.15, 0.05) / LEGS**2).sum(axis=1)
    forces = np.array([leg_forces(make, (0.15, 0.05), order) for order in ((0, 1, 2, 3), (3, 1, 0, 2))])
    yield Figure("Loaded table: worst leg's load", "N", abs(forces[..., 2] - right).max(), 0, 0.3)
    yield Figure("Loaded table: false shear on a leg", "N", abs(forces[..., :2]).max(), 0, 0.1)
    yield Figure("Centred load: spread of the legs", "N", np.ptp(leg_forces(make, (0, 0))[:, 2]), 0, 0.03)


def sticking(make: Make) -> Iterator[Figure]:
    for heading, name in ((0, "an axis"), (45, "a diagonal")):
        world = make(Setup(floor() + free("box", (0, 0, 0.05), cube(0.1, 1, 0.5)), gravity=slope(22, heading)))
        world.run(2)
        start = world.pos("box")
        world.run(2)
        creep = float(np.linalg.norm(world.pos("box") - start)) / 2
        yield Figure(f"Box on 22 degrees along {name}: creep", "mm/s", creep * 1e3, 0, 0.001)


def sliding(make: Make) -> Iterator[Figure]:
    world = make(Setup(floor() + free("box", (0, 0, 0.05), cube(0.1, 1, 0.5)), gravity=slope(30)))
    world.run(0.5)
    before, loads, weight = world.vel("box")[0], [], G * math.cos(math.radians(30))
    for _ in range(100):
        world.run(0.01)
        loads.append(world.contacts("box", "world").force[2])
    right = G / 2 - 0.5 * weight
    yield Figure("Box on 30 degrees: acceleration", "m/s2", world.vel("box")[0] - before, right, 0.02 * right)
    yield Figure("Box on 30 degrees: worst normal force", "N", max(loads, key=lambda x: abs(x - weight)), weight, 0.085)


def rolling(make: Make) -> Iterator[Figure]:
    ball = free("ball", (0, 0, 0.05), "<geom size='0.05' mass='1' friction='0.5'/>")
    world, right = make(Setup(floor() + ball, gravity=slope(30))), 5 / 7 * G / 2
    world.run(0.2)
    yield Figure("Sphere on 30 degrees: acceleration", "m/s2", acceleration(world, "ball", 0.5)[0], right, 0.01 * right)


def stack(make: Make) -> Iterator[Figure]:
    cubes = "".join(free(f"cube{k}", (0, 0, 0.05 + 0.1 * k), cube(0.1, 1)) for k in range(12))
    world = make(Setup(floor() + cubes, dt=0.005))
    world.run(5)
    yield Figure("Twelve cubes: load on the floor", "N", world.contacts("cube0", "world").force[2], 12 * G, 0.06 * G)
    yield Figure("Twelve cubes: top's drift", "mm", float(np.linalg.norm(world.pos("cube11")[:2])) * 1e3, 0, 1)


def mass_ratio(make: Make) -> Iterator[Figure]:
    world = make(
        Setup(floor() + free("light", (0, 0, 0.05), cube(0.1, 1)) + free("heavy", (0, 0, 0.15), cube(0.1, 100)))
    )
    world.run(3)
    yield Figure("100 kg on 1 kg: load on the floor", "N", world.contacts("light", "world").force[2], 101 * G, 1.01 * G)
    yield Figure("100 kg on 1 kg: overlap", "mm", (0.1 - (world.pos("heavy") - world.pos("light"))[2]) * 1e3, 0, 2)


def pinch(make: Make, mass: float, friction: float, squeeze: float) -> World:
    pad = box((0.01, 0.06, 0.6), f"mass='0.1' friction='{friction}'")
    fingers = "".join(
        f"<body name='{name}' pos='{side * 0.025} 0 0'><joint type='slide' axis='{-side} 0 0'/>{pad}</body>"
        for name, side in (("left", -1), ("right", 1))
    )
    world = make(Setup(fingers + free("part", (0, 0, 0.2), cube(0.04, mass, friction))))
    world.push(0, squeeze)
    world.push(1, squeeze)
    return world


def firm_pinch(make: Make) -> Iterator[Figure]:
    world, share = pinch(make, 0.05, 1.0, 20), 0.05 * G / 2
    world.run(10)
    grips = [world.contacts("part", finger) for finger in ("left", "right")]
    lift = max((grip.force[2] for grip in grips), key=lambda force: abs(force - share))
    yield Figure("50 g pinched with 20 N: a finger's lift", "N", lift, share, 0.03 * share)
    yield Figure("50 g pinched with 20 N: slip in 10 s", "mm", (0.2 - world.pos("part")[2]) * 1e3, 0, 0.1)
    overlap = 0.025 - (world.pos("right") - world.pos("left"))[0] / 2
    yield Figure("50 g pinched with 20 N: overlap", "mm", overlap * 1e3, 0, 1)


def weak_pinch(make: Make) -> Iterator[Figure]:
    world = pinch(make, 0.1, 0.5, 0.5)
    world.run(0.1)
    yield Figure("100 g pinched with 0.5 N: fall", "m/s2", -acceleration(world, "part", 0.2)[2], G - 5, 0.05)


def bounce(make: Make) -> Iterator[Figure]:
    damping_ratio = math.log(2) / math.hypot(math.pi, math.log(2))  # of a linear spring that rebounds at a half
    ball = f"<geom size='0.05' mass='1' priority='1' solref='-40000 {-400 * damping_ratio}'/>"
    material = gs.materials.ContactMaterial(restitution=0.5)
    world = make(Setup(floor() + free("ball", (0, 0, 1.05), ball), dt=0.002, materials={"ball": material}))
    world.run(0.5)
    heights = []
    for _ in range(200):
        world.run(0.002)
        heights.append(world.pos("ball")[2] - 0.05)
    yield Figure("Restitution 0.5 from 1 m: rise", "m", max(heights), 0.25, 0.0075)
    world.run(3)
    yield Figure("Restitution 0.5: speed in the end", "mm/s", abs(world.vel("ball")[2]) * 1e3, 0, 0.1)


def spring(make: Make) -> Iterator[Figure]:
    """At a constant impedance d, MuJoCo's spring is its k / (1 - d) a kilogram."""
    ball = "<geom size='0.05' mass='1' priority='1' condim='1' solref='-5e3 -50' solimp='0.5 0.5 0.001'/>"
    material = gs.materials.ContactMaterial(stiffness=1e4)
    for dt in (0.001, 0.02):
        world = make(Setup(floor() + free("ball", (0, 0, 0.05), ball), dt=dt, materials={"ball": material}))
        world.run(3)
        yield Figure(f"1 kg on 10 kN/m at dt = {dt}: depth", "mm", (0.05 - world.pos("ball")[2]) * 1e3, 0.981, 0.01)


def friction_of_pairs(make: Make) -> Iterator[Figure]:
    for own, ground in ((0.3, 0.0), (0.3, 0.6), (0.6, 0.3)):
        world = make(Setup(floor(ground) + free("box", (0, 0, 0.02), box((0.2, 0.2, 0.04), f"friction='{own}'"))))
        world.run(0.2)
        world.set_velocity(0, 3)
        name, right = f"Friction {own} on ground of {ground or 'none'}", max(own, ground)
        yield Figure(name, "", -acceleration(world, "box", 0.3)[0] / G, right, 0.01 * right)


def shoe_on_deck(make: Make) -> Iterator[Figure]:
    """Gravity leans by 45 degrees, so that a pair slides if its friction is under 1."""
    for shoe, deck in ((1.5, 0.6), (0.6, 1.5)):
        bodies = free("deck", (0, 0, 0.01), box((0.8, 0.3, 0.02), f"mass='2' friction='{deck}'"))
        bodies += free("shoe", (0, 0, 0.03), box((0.2, 0.1, 0.02), f"mass='1' friction='{shoe}'"))
        world = make(Setup(floor() + bodies, gravity=(G, 0, -G)))
        world.run(0.3)
        name, right = f"Shoe {shoe} on deck {deck}", max(1 - deck, 0) * G
        yield Figure(f"{name}: deck's acceleration", "m/s2", acceleration(world, "deck", 0.3)[0], right, 0.04)
        yield Figure(f"{name}: shoe's slip", "mm", (world.pos("shoe") - world.pos("deck"))[0] * 1e3, 0, 1)


def peak_pitch_rate(make: Make, depth: float = 0.03, **options: object) -> float:
    slab = free("slab", (0, 0, 0.05), box((0.6, 0.3, 0.1), "friction='0.8'"))
    block = free("block", (-0.1, 0, 0.15 - depth), box((0.16, 0.16, 0.1), "friction='0.8'"))
    ice = floor().replace("/>", " priority='1'/>")  # for MuJoCo; here a pair takes the larger friction
    slippery = {"slab": gs.materials.ContactMaterial(friction=0)}
    world = make(Setup(ice + block + slab, dt=1 / 240, materials=slippery, options=options))
    world.set_velocity(0, 2)
    rates = []
    for _ in range(144):
        world.run(1 / 240)
        rates.append(abs(world.ang("block")[1]))
    return max(rates)


def deep_slide(make: Make) -> Iterator[Figure]:
    yield Figure("Deep slide: peak pitch rate", "rad/s", peak_pitch_rate(make), 0, 0.25)


def spin_change(make: Make, **options: object) -> tuple[float, float]:
    """Two 1 kg cubes, 3 cm into each other, slide past. Returns their angular momentum before and after."""
    bodies = free("upper", (0, 0, 0.085), cube(0.2, 1)) + free("lower", (0, 0, -0.085), cube(0.2, 1))
    world = make(Setup(bodies, dt=0.001, gravity=(0, 0, 0), options=options))
    world.set_velocity(0, 0.5)
    world.set_velocity(6, -0.5)
    world.run(0.05)
    after = sum(np.cross(world.pos(b), world.vel(b))[1] + world.ang(b)[1] * 0.2**2 / 6 for b in ("upper", "lower"))
    return 0.085, after


def deep_pass(make: Make) -> Iterator[Figure]:
    before, after = spin_change(make)
    yield Figure("Overlapping boxes: angular momentum lost", "%", (1 - after / before) * 100, 0, 0.1)


CASES = (
    *(loaded_table, sticking, sliding, rolling, stack, mass_ratio, firm_pinch, weak_pinch),
    *(bounce, spring, friction_of_pairs, shoe_on_deck, deep_slide, deep_pass),
)
