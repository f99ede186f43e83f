"""Seeded random scenes for the stress search. A new family is one function here, and an entry in `FAMILIES`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise, product

import numpy as np
import trimesh
from cases import G, box, floor, slope, words
from numpy.random import Generator
from worlds import Array, Setup

LEAST_MASS, MOST_MASS = 1e-3, 100.0  # kg
LEAST_SIZE, MOST_SIZE = 2e-3, 2.0  # m
LEAST_DT, MOST_DT = 1e-3, 0.02  # s
SHAPES = ("box", "sphere", "capsule", "cylinder")


@dataclass
class Drives:
    """For consecutive dofs: a PD drive towards `target`, within `limit` either way."""

    kp: Array
    kv: Array
    target: Array
    limit: Array
    first_dof: int = 0


@dataclass
class Trial:
    """A scene, how it starts, and what is known of how it must end."""

    setup: Setup
    seconds: float
    velocity: Array | None = None
    drives: Drives | None = None
    restitution: float = 0.0
    must_rest: bool = False
    stays_within: float | None = None  # m, of where each body started
    efforts: Array | None = None  # of the drives, at rest
    ground: trimesh.Trimesh | None = None  # a fixed, exact mesh; the setup then has no geom in its world body
    seamless: Setup | None = None  # the same on a plane, where it must move alike
    adds_welds: bool = False  # its equalities are added at run time, and not read from the file
    family: str = field(default="", init=False)


def log_uniform(random: Generator, low: float, high: float, count: int | None = None) -> Array:
    return np.exp(random.uniform(math.log(low), math.log(high), count))


def masses(random: Generator, count: int, most: float = MOST_MASS) -> Array:
    """From the whole range in half of the scenes, and from a part of it in the others."""
    low, high = (LEAST_MASS, most) if random.random() < 0.5 else np.sort(log_uniform(random, LEAST_MASS, most, 2))
    return log_uniform(random, low, high, count)


def shape(random: Generator, size: Array, extra: str, kind: str | None = None) -> str:
    """One that fits in a box of this size."""
    kind, half = kind or random.choice(SHAPES), size / 2
    radius = half[:2].min()
    sizes = {"box": half, "sphere": [half.min()], "cylinder": [radius, half[2]], "capsule": [half.min(), half[2] / 2]}
    return f"<geom type='{kind}' size='{words(sizes[kind])}' {extra}/>"


def body(pos: Array | tuple[float, ...], geoms: str, quat: Array | tuple[float, ...] = (1, 0, 0, 0)) -> str:
    return f"<body pos='{words(pos)}' quat='{words(quat)}'><freejoint/>{geoms}</body>"


def sheet(xs: Array, ys: Array, height: Callable[[Array, Array], Array] = lambda x, y: 0 * x) -> trimesh.Trimesh:
    """An open mesh over a grid."""
    x, y = np.meshgrid(xs, ys, indexing="ij")
    index = np.arange(x.size).reshape(x.shape)
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    faces = np.stack([a, b, d, b, c, d], axis=-1).reshape(-1, 3)
    return trimesh.Trimesh(np.stack([x, y, height(x, y)], axis=-1).reshape(-1, 3), faces, process=False)


def links(lengths: Array, weights: Array, joints: list[str]) -> str:
    """A level chain of rods along x, which touch nothing."""
    opened = "".join(
        f"<body pos='{start} 0 0'>{joint}<geom type='capsule' size='{length / 10}' fromto='0 0 0 {length} 0 0' "
        f"mass='{mass}' contype='0' conaffinity='0'/>"
        for start, length, mass, joint in zip((0, *lengths), lengths, weights, joints)
    )
    return opened + "</body>" * len(lengths)


def holding_torques(lengths: Array, weights: Array) -> Array:
    """At each joint of a level chain."""
    starts = np.cumsum(lengths) - lengths
    return np.array([G * weights[k:] @ (starts[k:] + lengths[k:] / 2 - starts[k]) for k in range(len(lengths))])


def heap(random: Generator, dt: float) -> Trial:
    """Loose bodies fall on each other, in a bin or on open ground."""
    count, scale = int(random.integers(2, 11)), log_uniform(random, 2 * LEAST_SIZE, MOST_SIZE / 1.5)
    bodies, height = floor(), 0.0
    for mass in masses(random, count):
        size = scale * random.uniform(0.5, 1.5, 3)
        reach = float(np.linalg.norm(size)) * 0.55
        geom = shape(random, size, f"mass='{mass}' friction='{random.uniform(0.2, 1.2)}'")
        bodies += body((*random.uniform(-0.3, 0.3, 2) * scale, height + reach), geom, random.normal(size=4))
        height += 2 * reach
    if random.random() < 0.5:
        for axis, side in np.ndindex(2, 2):
            size, pos = np.roll((2, 8), axis) * scale, np.roll((2.8 * (2 * side - 1), 0), axis) * scale
            bodies += box((*size, height), "friction='0.2'", (*pos, height / 2))
    return Trial(Setup(bodies, dt), 1 + 2 * math.sqrt(2 * height / G))


def stack(random: Generator, dt: float) -> Trial:
    """Slabs, blocks and discs, a little off centre, on a slight slope. It is too light to buckle steel."""
    count, width = int(random.integers(2, 11)), log_uniform(random, 2 * LEAST_SIZE, MOST_SIZE / 1.2)
    flatness = log_uniform(random, max(0.02, LEAST_SIZE / width), 0.8)
    bodies, height = floor(), 0.0
    for mass in masses(random, count, min(MOST_MASS, 2e4 * width / count**2)):
        size = width * random.uniform(0.9, 1.2, 3) * (1, 1, flatness)
        geom = shape(random, size, f"mass='{mass}' friction='0.7'", random.choice(("box", "box", "cylinder")))
        turn = (random.normal(), 0, 0, random.normal())
        bodies += body((*random.uniform(-0.05, 0.05, 2) * width, height + size[2] / 2), geom, turn)
        height += size[2]
    gravity = slope(math.degrees(0.1 * min(width / height, 1)) * random.random(), random.uniform(0, 360))
    return Trial(Setup(bodies, dt, gravity), 1.0, must_rest=True, stays_within=max(0.01 * height, 2e-4 * count))


def gripper(random: Generator, dt: float) -> Trial:
    """Two light fingers, coupled or not, close on an object and hold it up with saturated drives."""
    size, friction = log_uniform(random, LEAST_SIZE, 0.3), random.uniform(0.3, 1.2)
    mass, finger_mass = log_uniform(random, LEAST_MASS, 10), log_uniform(random, 0.005, 1)
    force = log_uniform(random, 1.5 * mass * G / friction, max(300, 3 * mass * G / friction))
    pad = box(size * np.array((0.5, 3, 3)), f"mass='{finger_mass}' friction='{friction}'")
    bodies = "".join(
        f"<body pos='{side * 0.75 * size} 0 0'><joint name='{name}' type='slide' axis='{-side} 0 0'/>{pad}</body>"
        for name, side in (("left", -1), ("right", 1))
    )
    held = shape(random, np.full(3, size), f"mass='{mass}' friction='{friction}'")
    roll = random.uniform(0, math.pi)
    bodies += body((0, 0, 0), held, (math.cos(roll), math.sin(roll), 0, 0))
    coupling = "<equality><joint joint1='left' joint2='right'/></equality>" * int(random.integers(2))
    both = np.ones(2)
    drives = Drives(both * 20 * force / size, both * force / size * dt, both * size / 2, both * force)
    setup = Setup(bodies, dt, rest=coupling)
    return Trial(setup, 1.0, drives=drives, must_rest=True, stays_within=max(0.02 * size, 1e-3), efforts=both * force)


def chain(random: Generator, dt: float) -> Trial:
    """A damped chain falls from the level on to its joint limits."""
    count, scale = int(random.integers(2, 21)), log_uniform(random, 5 * LEAST_SIZE, 0.3)
    lengths, weights = scale * random.uniform(0.7, 1.3, count), masses(random, count)
    play, seconds = random.uniform(0.2, 1) * 60 / count, 1.0 + math.sqrt(lengths.sum())
    # Damping that would let each joint, on its own, sink to its limit in a twentieth of the run or less.
    damping = holding_torques(lengths, weights) * seconds / math.radians(play) * log_uniform(random, 1e-3, 0.05)
    joints = [f"<joint axis='0 1 0' range='{-play} {play}' damping='{each}'/>" for each in damping]
    return Trial(Setup(links(lengths, weights, joints), dt), seconds, must_rest=True)


def arm(random: Generator, dt: float) -> Trial:
    """A level arm is held by stiff drives near the end of their range, or by joint friction."""
    count, scale = int(random.integers(2, 13)), log_uniform(random, 5 * LEAST_SIZE, 0.3)
    lengths, weights = scale * random.uniform(0.7, 1.3, count), masses(random, count)
    needed = holding_torques(lengths, weights)
    limit, has_brakes = needed / random.uniform(0.5, 0.9), random.random() < 0.3
    joints = [f"<joint axis='0 1 0' frictionloss='{each * has_brakes}'/>" for each in limit]
    setup, sag = Setup(links(lengths, weights, joints), dt), 0.01 * lengths.sum()
    if has_brakes:
        return Trial(setup, 1.0, must_rest=True, stays_within=sag)
    kp = needed * count / log_uniform(random, 1e-4, 3e-3)
    drives = Drives(kp, kp * 0.05, np.zeros(count), limit)
    return Trial(setup, 1.0, drives=drives, must_rest=True, stays_within=sag, efforts=-needed)


def slide(random: Generator, dt: float) -> Trial:
    """A slab, with a load on it or not, is thrown spinning across a slope."""
    width, friction = log_uniform(random, 5 * LEAST_SIZE, MOST_SIZE), random.uniform(0.05, 1.2)
    size, (own, load) = width * np.array((1, random.uniform(0.6, 1), 0.2)), masses(random, 2)
    kind = random.choice(("box", "sphere", "cylinder"))
    bodies = floor() + body((0, 0, size[2] / 2), shape(random, size, f"mass='{own}' friction='{friction}'", kind))
    twist = np.array((*random.normal(size=2), 0, 0, 0, random.normal() * min(1 / width, 10)))
    if random.random() < 0.5:
        bodies = floor() + body((0, 0, size[2] / 2), box(size, f"mass='{own}' friction='{friction}'"))
        bodies += body((0, 0, size[2] * 1.25), box(size / 2, f"mass='{load}' friction='{random.uniform(0.05, 1.2)}'"))
        twist = np.tile(twist, 2)
    return Trial(Setup(bodies, dt, slope(random.uniform(0, 35), random.uniform(0, 360))), 1.5, twist)


def spin(random: Generator, dt: float) -> Trial:
    """In empty space, a body spins about a centre that is not its origin, alone or with limbs on hinges and balls."""
    scale, n_limbs = log_uniform(random, 5 * LEAST_SIZE, MOST_SIZE), int(random.choice((0, 0, 1, 2, 3)))
    weights = log_uniform(random, 10 * LEAST_MASS, MOST_MASS) * log_uniform(random, 0.1, 1, n_limbs + 1)

    def part(mass: float) -> str:
        place = f"pos='{words(random.normal(size=3) * scale / 3)}' quat='{words(random.normal(size=4))}'"
        return shape(random, scale * random.uniform(0.2, 1, 3), f"mass='{mass}' {place} contype='0' conaffinity='0'")

    limbs, n_dofs = "", 6
    for mass in weights[1:]:
        kind = random.choice(("hinge", "hinge", "ball"))
        joint = f"<joint type='{kind}' axis='{words(random.normal(size=3))}'/>"
        limbs = f"<body pos='{words(random.normal(size=3) * scale / 2)}'>{joint}{part(mass)}{limbs}</body>"
        n_dofs += 3 if kind == "ball" else 1
    rate = log_uniform(random, 1, 0.15 / dt if n_limbs else 200)
    velocity = random.normal(size=n_dofs) * rate / math.sqrt(3)
    velocity[:3] *= scale / 3
    return Trial(Setup(body((0, 0, 0), part(weights[0]) + limbs), dt, (0, 0, 0)), 2.0, velocity)


def collision(random: Generator, dt: float) -> Trial:
    """In empty space, two to four bodies meet, and bounce or not."""
    count, scale = int(random.integers(2, 5)), log_uniform(random, 2 * LEAST_SIZE, MOST_SIZE / 1.5)
    speed, bodies, velocity = log_uniform(random, 0.1, min(5, max(scale / dt, 0.2))), "", []
    corners = np.array([(1, 1, 1), (-1, -1, 1), (1, -1, -1), (-1, 1, -1)])
    for corner, mass in zip(corners, masses(random, count)):
        geom = shape(random, scale * random.uniform(0.5, 1.5, 3), f"mass='{mass}' friction='{random.random()}'")
        bodies += body(corner * scale, geom, random.normal(size=4))
        velocity += [*(random.normal(size=3) * 0.1 - corner) * speed / 2, *random.normal(size=3) * speed / scale / 10]
    restitution = random.uniform(0.1, 0.9) * random.integers(2)
    return Trial(Setup(bodies, dt, (0, 0, 0)), min(6 * scale / speed, 3), np.array(velocity), restitution=restitution)


def walker(random: Generator, dt: float) -> Trial:
    """A trunk is dropped on legs of two links with limits, which drives hold bent, or too weakly, or not at all."""
    size, (trunk, leg) = log_uniform(random, 0.05, MOST_SIZE / 2), -np.sort(-masses(random, 2))
    leg, n_legs = max(leg, trunk / 1000), int(random.choice((3, 4, 6)))
    torque, friction = (trunk + 2 * n_legs * leg) * G * size, f"friction='{random.uniform(0.2, 1.2)}'"
    joint = f"<joint axis='0 1 0' range='-70 70' damping='{torque * math.sqrt(size / G) * 0.01}'/>"
    apart = "contype='0' conaffinity='1'"  # it touches the floor alone

    def bone(side: int) -> str:
        end = words(np.array((side * 0.2, 0, -0.4)) * size)
        return f"<geom type='capsule' size='{size / 20}' fromto='0 0 0 {end}' mass='{leg}' {friction} {apart}/>"

    legs = "".join(
        f"<body pos='{size / 2 * math.cos(turn)} {size / 2 * math.sin(turn)} 0' euler='0 0 {math.degrees(turn)}'>"
        f"{joint}{bone(1)}<body pos='{0.2 * size} 0 {-0.4 * size}'>{joint}{bone(-1)}</body></body>"
        for turn in np.arange(n_legs) * 2 * math.pi / n_legs
    )
    geoms = box(np.array((1, 1, 0.2)) * size, f"mass='{trunk}' {friction} {apart}") + legs
    setup = Setup(floor() + body((0, 0, 1.2 * size), geoms, (1, *random.normal(size=3) * 0.1)), dt)
    every = np.ones(2 * n_legs)
    drives = Drives(
        every * 10 * torque, every * torque * 0.2, every * 0, every * torque * log_uniform(random, 0.01, 1), 6
    )
    return Trial(setup, 1.5, drives=drives if random.random() < 0.7 else None)


def crossing(random: Generator, dt: float) -> Trial:
    """A body slides or rolls over the seams of a level floor of tiles or triangles."""
    width, friction = log_uniform(random, 5 * LEAST_SIZE, MOST_SIZE), random.uniform(0.01, 0.3)
    speed, heading, seconds = log_uniform(random, 0.02, 5), random.uniform(0, 2 * math.pi), 0.5
    size, kind = width * np.array((1, random.uniform(0.6, 1), 0.4)), random.choice(("box", "sphere", "cylinder"))
    geom = shape(random, size, f"mass='{masses(random, 1)[0]}' friction='{friction}'", kind)
    slider = body((0, 0, size[2] / 2), geom, (random.normal(), 0, 0, random.normal()))
    reach, velocity = width + speed * seconds, np.array((math.cos(heading), math.sin(heading), 0, 0, 0, 0)) * speed
    trial = Trial(Setup(slider, dt), seconds, velocity, seamless=Setup(floor() + slider, dt))
    is_tiled = random.random() < 0.5
    xs, ys = (np.r_[-1, np.sort(random.uniform(-1, 1, 4 if is_tiled else 30)), 1] * reach for _ in range(2))
    if is_tiled:
        for (x0, x1), (y0, y1) in product(pairwise(xs), pairwise(ys)):
            trial.setup.bodies += box(
                (x1 - x0, y1 - y0, width), "friction='1e-9'", ((x0 + x1) / 2, (y0 + y1) / 2, -width / 2)
            )
    else:
        trial.ground = sheet(xs, ys)
    return trial


def bowl(random: Generator, dt: float) -> Trial:
    """Primitives and hulls fall into a thin mesh bowl, smooth or rough, and stay in it."""
    count, scale = int(random.integers(1, 6)), log_uniform(random, 2 * LEAST_SIZE, MOST_SIZE / 4)
    bodies, assets, height = "", "", scale
    for k, mass in enumerate(masses(random, count)):
        size, extra = scale * random.uniform(0.5, 1.5, 3), f"mass='{mass}' friction='{random.uniform(0.2, 1.2)}'"
        geom, reach = shape(random, size, extra), float(np.linalg.norm(size)) * 0.55
        if random.random() < 0.5:
            corners = random.normal(size=(int(random.integers(4, 20)), 3))
            corners *= size / 2 / np.linalg.norm(corners, axis=1, keepdims=True)
            corners = np.r_[corners, -corners]  # so that its centre is the same for the engine and for MuJoCo
            assets += f"<mesh name='hull{k}' vertex='{words(corners.ravel())}'/>"
            geom = f"<geom type='mesh' mesh='hull{k}' {extra}/>"
        bodies += body((*random.uniform(-0.3, 0.3, 2) * scale, height + reach), geom, random.normal(size=4))
        height += 2 * reach
    axis, roughness = (
        np.linspace(-8, 8, int(random.integers(9, 60))) * scale,
        random.uniform(0, 0.05) * random.integers(2),
    )
    ground = sheet(
        axis,
        axis,
        lambda x, y: (x * x + y * y) / (4 * scale) + random.uniform(-1, 0, x.shape) * roughness * scale - scale,
    )
    setup = Setup(bodies, dt, rest=f"<asset>{assets}</asset>")
    return Trial(setup, 0.5 + 2 * math.sqrt(2 * height / G), ground=ground, stays_within=height + 8 * scale)


def linkage(random: Generator, dt: float) -> Trial:
    """A four-bar, in any plane, swings freely or is driven a little way round. Its crank can turn fully."""
    scale, weights = log_uniform(random, 0.02, 1), log_uniform(random, 0.01, 10) * log_uniform(random, 0.1, 10, 3)
    crank, coupler, rocker = scale * random.uniform((0.2, 0.9, 0.8), (0.4, 1.2, 1.1))
    b = crank * np.exp(1j * random.uniform(0, 2 * math.pi))
    gap = abs(scale - b)
    c = b + (scale - b) / gap * coupler * np.exp(
        1j * math.acos((coupler**2 + gap**2 - rocker**2) / (2 * coupler * gap))
    )
    ends = ["0 0 0", *(words((arm.real, 0, arm.imag)) for arm in (b, c - b, scale - c))]
    bars = "".join(
        f"<body name='bar{k}' pos='{ends[k]}'><joint axis='0 1 0'/><geom type='capsule' size='{scale / 30}' "
        f"fromto='0 0 0 {ends[k + 1]}' mass='{mass}' contype='0' conaffinity='0'/>"
        for k, mass in enumerate(weights)
    )
    frame = f"<body quat='{words(random.normal(size=4))}'><geom size='{scale / 30}' contype='0' conaffinity='0'/>"
    loop = f"<equality><connect body1='bar2' anchor='{ends[3]}'/></equality>"
    trial = Trial(Setup(frame + bars + "</body>" * 4, min(dt, 0.02 * math.sqrt(scale)), rest=loop), 2.0)
    if random.random() < 0.5:
        torque = np.array([weights.sum() * G * scale])
        trial.drives = Drives(torque * 6, torque * 4 * math.sqrt(scale / G), random.uniform(-2, 2, 1), torque)
        trial.must_rest = True
    return trial


def welded(random: Generator, dt: float) -> Trial:
    """Loose bodies that welds or connects tie in a row fall on the ground."""
    count, scale = int(random.integers(2, 6)), log_uniform(random, 0.01, 0.5)
    bodies, kind = floor(), random.choice(("weld", "weld", "connect"))
    for k, mass in enumerate(masses(random, count)):
        geom = shape(
            random, scale * random.uniform(0.5, 1.5, 3), f"mass='{mass}' friction='{random.uniform(0.2, 1.2)}'"
        )
        place = scale * np.array((2.7 * k, random.uniform(-1, 1), random.uniform(1.4, 2.5)))
        bodies += body(place, geom, random.normal(size=4)).replace("<body", f"<body name='b{k}'")
    anchors = [f"anchor='{words(random.normal(size=3) * scale)}'" * (kind == "connect") for _ in range(1, count)]
    ties = "".join(f"<{kind} body1='b{k}' body2='b{k + 1}' {anchor}/>" for k, anchor in enumerate(anchors))
    setup = Setup(bodies, dt, rest=f"<equality>{ties}</equality>")
    return Trial(setup, 1 + 2 * math.sqrt(scale), adds_welds=kind == "weld" and random.random() < 0.5)


Family = Callable[[Generator, float], Trial]
FAMILIES: tuple[Family, ...] = (
    heap,
    stack,
    gripper,
    chain,
    arm,
    slide,
    spin,
    collision,
    walker,
    crossing,
    bowl,
    linkage,
    welded,
)


def trial_of(seed: int, family: Family | None = None) -> Trial:
    """The families take turns, unless one is given."""
    random, family = np.random.default_rng(seed), family or FAMILIES[seed % len(FAMILIES)]
    trial = family(random, float(log_uniform(random, LEAST_DT, MOST_DT)))
    trial.family = family.__name__
    return trial
