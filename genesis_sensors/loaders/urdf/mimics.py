"""Joints that follow others: value = multiplier * leader + offset, from the start."""

import math
from dataclasses import dataclass

from ...errors import warn
from ...model.records import Coupling, Joint
from ..parts import listing
from ..xml_tree import Element
from .joints import UrdfJoint
from .parser import vector


@dataclass(frozen=True)
class _Mimic:
    element: Element
    leader: str | None  # None is a fixed joint, which stays at 0
    multiplier: float
    offset: float


def couple_mimics(joints: list[UrdfJoint], records: dict[str, Joint], source: str) -> list[Coupling]:
    """The couplings. Each follower among `records` is also made to start where its coupling holds."""
    mimics, couplings = _read_mimics(joints, source), []
    for name, mimic in mimics.items():
        terms = [(name, (1.0, 0.0, 0.0, 0.0))]
        if mimic.leader is not None:
            terms.append((mimic.leader, (-mimic.multiplier, 0.0, 0.0, 0.0)))
        couplings.append(Coupling(f"{name}_mimic", terms, limit=(mimic.offset, mimic.offset)))
        records[name].start = _start(name, mimics) or None
    return couplings


def _read_mimics(joints: list[UrdfJoint], source: str) -> dict[str, _Mimic]:
    types = {joint.name: joint.type for joint in joints}
    mimics, unknown = {}, []
    for joint in joints:
        element = joint.element.find("mimic")
        if element is None or joint.type == "fixed":
            continue
        leader = element.attributes["joint"]
        if leader not in types:
            unknown.append(leader)
            continue
        if leader == joint.name or {joint.type, types[leader]} & {"floating", "planar", "spherical"}:
            joint.element.reject(f"joint {joint.name!r} cannot mimic {leader!r}; they must be two hinges or slides")
        multiplier, offset = vector(element, "multiplier", (1,)).item(), vector(element, "offset", (0,)).item()
        mimics[joint.name] = _Mimic(element, None if types[leader] == "fixed" else leader, multiplier, offset)
    if unknown:
        warn(f"{source}: there are no joints named {listing(unknown)}, so those that mimic them move on their own.")
    return mimics


def _start(name: str, mimics: dict[str, _Mimic]) -> float:
    """A follower's initial value, with the leader of its chain at 0. A ring of mimics starts at its fixed point."""
    gain, offset, end = _follow(name, mimics)
    if end is None:
        return offset
    ring_gain, ring_offset, _ = _follow(end, mimics)
    if not math.isclose(ring_gain, 1):
        return offset + gain * ring_offset / (1 - ring_gain)
    if abs(ring_offset) > 1e-9:
        mimics[end].element.reject(f"joint {end!r} mimics itself through others, with offsets that cannot all hold")
    return offset


def _follow(name: str, mimics: dict[str, _Mimic]) -> tuple[float, float, str | None]:
    """A joint's value as gain * x + offset, where x is that of its last leader; and that leader, if it is in a ring."""
    gain, offset, seen = 1.0, 0.0, set()
    while name in mimics and name not in seen:
        seen.add(name)
        mimic = mimics[name]
        gain, offset, name = gain * mimic.multiplier, offset + gain * mimic.offset, mimic.leader or ""
    return gain, offset, name if name in seen else None
