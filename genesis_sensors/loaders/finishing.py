"""What every model goes through once it is read: the morph's shared options, checks and repairs."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import morphs
from ..common.validation import Vector3, Vector4
from ..errors import ArgumentError, FileFormatError, UnsupportedError, warn
from ..model.inertia import repaired
from ..model.merge import scaled, welded_to_world
from ..model.offset import with_offset
from ..model.pose import Pose, rpy_to_quat
from ..model.records import Actuator, Coupling, JointType, Link, Loop, Model
from ..model.shapes import GROUNDS
from .files import label
from .massless import add_mass_to_singular_links, driven_inertias
from .parts import listing

LARGEST = 1e15  # its square is still a float32

_DOMINANT_ARMATURE = 50  # times the inertia that it drives: the joint then swings seven times too slowly
_RANGES = ("limit", "force_range", "ctrl_range", "activation_range")
_MAY_BE_INFINITE = ("max_turn", "max_swing")
_UNIT_VECTORS = ("quat", "axis")
_NEVER_NEGATIVE = (
    "mass",
    "half_size",
    "armature",
    "damping",
    "frictionloss",
    "stiffness",
    "kp",
    "kv",
    *_MAY_BE_INFINITE,
)


def finish(model: Model, morph: morphs.Morph) -> Model:
    """The model scaled, offset and posed as its morph says, and checked. `model` may be changed."""
    if isinstance(morph, morphs.Articulated):
        model = scaled(model, morph.scale)
    if any(morph.offset_pos) or morph.offset_euler or morph.offset_quat:
        model = with_offset(model, _pose(morph.offset_pos, morph.offset_euler, morph.offset_quat))
    placement = morph_pose(morph)
    for link in model.links:
        _apply_options(link, morph)
        if link.parent < 0:
            link.pose = placement @ link.pose
    for loop in model.loops:
        first, second = (placement @ frame if link < 0 else frame for link, frame in zip(loop.links, loop.frames))
        loop.frames = first, second
    for site in (site for site in model.sites.values() if site.link < 0):
        site.pose = placement @ site.pose
    for joint in (joint for link in model.links for joint in link.joints if joint.type == JointType.FREE):
        if joint.start_velocity:
            joint.start_velocity = (*placement.rotation @ joint.start_velocity[:3], *joint.start_velocity[3:])
    source = label(morph.file) if isinstance(morph, morphs.FileMorph) else type(morph).__name__
    _check_numbers(model, source, FileFormatError if isinstance(morph, morphs.FileMorph) else ArgumentError)
    _check_ground_is_fixed(model.links, source)
    if isinstance(morph, morphs.URDF) and not morph._asks_for_armature:
        _review_default_armature(model.links, morph, source)
    add_mass_to_singular_links(model.links, source)
    return model


def morph_pose(morph: morphs.Morph) -> Pose:
    """Where the morph starts, in the world."""
    pos = np.array(morph.pos)
    if isinstance(morph, morphs.Box) and morph.size is None:
        pos = (np.array(morph.lower) + np.array(morph.upper)) / 2
    return _pose(pos, morph.euler, morph.quat)


def repair_inertias(links: list[Link], source: str) -> None:
    """Replace each inertia that no real body has. This comes before merging, so that the warning names its link."""
    names = []
    for link in links:
        inertial = repaired(link.inertial, link.geoms)
        if inertial is not None:
            link.inertial = inertial
            names.append(link.path or link.name)
    if names:
        warn(
            f"{source}: the inertia of {listing(names)} is zero or impossible (each principal moment must be "
            "positive, and at most the sum of the other two). It was repaired, and the mass kept."
        )


def _pose(pos: ArrayLike, euler: Vector3 | None, quat: Vector4 | None) -> Pose:
    return Pose(np.array(pos), np.array(quat) if quat else rpy_to_quat(np.radians(euler or (0, 0, 0))))


def _apply_options(link: Link, morph: morphs.Morph) -> None:
    if not morph.collision:
        link.geoms = []
    if not morph.visualization:
        link.visuals = []
    if not morph.contact_report:
        link.report_threshold = None
    for geom in link.geoms:
        geom.contype = geom.contype if morph.contype is None else morph.contype
        geom.conaffinity = geom.conaffinity if morph.conaffinity is None else morph.conaffinity


def _review_default_armature(links: list[Link], morph: morphs.URDF, source: str) -> None:
    defaults = 0.0, morph._armature(is_motor=True)  # any other is a rotor that the file gave
    driven = [(joint, inertia) for joint, inertia in driven_inertias(links) if joint.armature in defaults]
    for joint, inertia in driven:
        if inertia == 0:  # it has no motion of its own to spoil, and a chain of such joints diverges without armature
            joint.armature = morph._armature(is_motor=True)
    if names := [j.name for j, inertia in driven if j.armature > _DOMINANT_ARMATURE * max(inertia, 0.0)]:
        warn(
            f"{source}: the default armature of {morph.default_armature:g} is over {_DOMINANT_ARMATURE} times the "
            f"inertia of what these joints move, so they respond slowly: {listing(names)}. Pass default_armature=... "
            "with the motors' rotor inertia times their gear ratio squared, or 0 for none."
        )


def _check_numbers(model: Model, source: str, error: type[Exception]) -> None:
    records: list[Link | Coupling | Loop | Actuator] = [*model.links, *model.couplings, *model.loops, *model.actuators]
    for record in records:
        for name, value in _faults(record, ""):
            raise error(
                f"{source}: the {name} of {type(record).__name__.lower()} {record.name!r} comes to {value}; "
                f"give a finite figure under {LARGEST:g} that is physically possible."
            )


def _faults(value: object, name: str) -> Iterator[tuple[str, object]]:
    """The numbers inside a record that cannot be simulated, each with the name of its field."""
    if is_dataclass(value):
        for member in fields(value):
            yield from _faults(getattr(value, member.name), member.name)
    elif isinstance(value, tuple) and name in _RANGES:
        if not (value[0] <= value[1] and value[0] < LARGEST and value[1] > -LARGEST):
            yield name, value
    elif isinstance(value, np.ndarray) and name in _UNIT_VECTORS:
        if not abs(np.linalg.norm(value) - 1) < 1e-6:
            yield name, value.tolist()
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _faults(item, name)
    elif isinstance(value, float | np.ndarray) and not (name in _MAY_BE_INFINITE and value == np.inf):
        numbers = np.ravel(value)
        is_fine = (np.abs(numbers) < LARGEST) & ((numbers >= 0) | (name not in _NEVER_NEGATIVE))
        if not is_fine.all():
            yield name, numbers[~is_fine][0]


def _check_ground_is_fixed(links: list[Link], source: str) -> None:
    for link, is_welded in zip(links, welded_to_world(links)):
        if not is_welded and any(geom.shape.type in GROUNDS for geom in link.geoms):
            name = link.path or link.name
            raise UnsupportedError(f"{source}: {name!r} moves, so it cannot have a plane or height field; use a box.")
