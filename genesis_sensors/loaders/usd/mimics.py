"""Joints that follow others, in PhysX's, Newton's or MuJoCo's schema, as couplings."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Polynomial

from ...errors import warn
from ...model.records import Coupling, Joint
from .axes import Axis
from .joints import Connection
from .prims import Prim


@dataclass(frozen=True, eq=False)
class Mimic:
    """The first axis's coordinate is `law` of the second's, in radians and metres. With no second it is constant."""

    connections: list[Connection]
    axes: list[Axis]
    law: Polynomial


def read_mimics(connections: list[Connection]) -> list[Mimic]:
    by_path = {connection.prim.path: connection for connection in connections if connection.holds}
    return [mimic for connection in by_path.values() for mimic in _mimics(connection, by_path)]


def _mimics(follower: Connection, by_path: dict[str, Connection]) -> Iterator[Mimic]:
    """A file for several simulators may say the same in each one's schema, so only the first is read."""
    prim = follower.prim
    if names := prim.instances("PhysxMimicJointAPI"):
        for name in names:
            prefix = f"physxMimicJoint:{name}"
            law = [-prim.number(f"{prefix}:offset"), -prim.number(f"{prefix}:gearing", 1)]
            axes = name, str(prim.value(f"{prefix}:referenceJointAxis", "rotX"))
            yield from _linear(follower, _leader(prim, f"{prefix}:referenceJoint", by_path), axes, law)
    elif "NewtonMimicAPI" in prim.schemas:
        law = [prim.number("newton:mimicCoef0"), prim.number("newton:mimicCoef1", 1)]
        prim.use("newton:mimicJoint")
        if prim.value("newton:mimicEnabled", True):
            yield from _linear(follower, _leader(prim, "newton:mimicJoint", by_path), ("", ""), law)
    elif "MjcEqualityJointAPI" in prim.schemas:
        yield from _mujoco_equality(follower, by_path)


def _leader(prim: Prim, name: str, by_path: dict[str, Connection]) -> Connection | None:
    target = prim.target(name)
    if target is None or target.path not in by_path:
        warn(f"{prim.place}: {name} names no joint that moves a body, so this one moves on its own.")
        return None
    return by_path[target.path]


def _linear(
    follower: Connection, leader: Connection | None, names: tuple[str, str], law: list[float]
) -> Iterator[Mimic]:
    """`law` is in the stage's units."""
    if leader is not None:
        own, other = _axis(follower, names[0], follower.prim), _axis(leader, names[1], follower.prim)
        yield Mimic([follower, leader], [own, other], Polynomial([law[0] * own.unit, law[1] * own.unit / other.unit]))


def _mujoco_equality(follower: Connection, by_path: dict[str, Connection]) -> Iterator[Mimic]:
    prim, connections = follower.prim, [follower]
    coefficients = [prim.number(f"mjc:coef{power}", float(power == 1)) for power in range(5)]
    if prim.target("mjc:target") is not None:
        if (leader := _leader(prim, "mjc:target", by_path)) is None:
            return
        connections.append(leader)
    axes = [_axis(connection, "", prim) for connection in connections]
    units = [1.0 if axis.name.startswith(("angular", "rot")) else axis.unit for axis in axes]  # its angles are radians
    yield Mimic(connections, axes, Polynomial(coefficients * (units[0] / units[-1] ** np.arange(5))))


def _axis(connection: Connection, name: str, follower: Prim) -> Axis:
    """A joint's only axis answers to any name."""
    axes = [axis for axis in connection.axes if len(connection.axes) == 1 or axis.name == name]
    if not axes or axes[0].joint.type.n_dofs > 1:
        follower.refuse(f"a mimic constraint on {connection.prim.path} that picks no single hinge or slide")
    return axes[0]


def as_coupling(mimic: Mimic, joints: dict[Axis, Joint]) -> Coupling:
    follower, *leaders = (joints[axis] for axis in mimic.axes)
    # A coupling counts each coordinate from its reference.
    law = mimic.law(Polynomial([leaders[0].reference, 1.0] if leaders else [0.0])) - follower.reference
    constant, a, b, c, d = np.pad(law.coef, (0, 5))[:5].tolist()
    terms = [(follower.name, (1.0, 0.0, 0.0, 0.0)), *((leader.name, (-a, -b, -c, -d)) for leader in leaders)]
    return Coupling(f"{follower.name}_mimic", terms, limit=(constant, constant))
