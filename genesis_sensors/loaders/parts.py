"""Small pieces that several loaders build their models from."""

import math
from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import ArrayLike

from ..errors import FileFormatError
from ..model.pose import Array, Pose
from ..model.records import Geom, Inertial, Joint, JointType, Link, Model, Visual

Rgba = tuple[float, float, float, float]

OBJECT_DENSITY = 600.0  # kg/m3, the default of primitives and meshes
ROBOT_DENSITY = 1500.0  # kg/m3, the default of URDF links
UNLIMITED = (-math.inf, math.inf)


def single_body(name: str, inertial: Inertial, geoms: list[Geom], visuals: list[Visual], fixed: bool) -> Model:
    joints = [] if fixed else [free_joint([])]
    return Model(name, [Link("base", inertial=inertial, joints=joints, geoms=geoms, visuals=visuals)])


def free_joint(links: Iterable[Link]) -> Joint:
    """The joint of a root that moves freely, under a name that no joint of `links` has."""
    return Joint(unused_name("root_joint", {joint.name for link in links for joint in link.joints}), JointType.FREE)


def unused_name(wish: str, taken: Collection[str]) -> str:
    """`wish`, or the first of `wish_1`, `wish_2` and so on that is not taken."""
    name, count = wish, 0
    while name in taken:
        count += 1
        name = f"{wish}_{count}"
    return name


def direction(vector: Array, subject: str) -> Array:
    """The unit vector. `subject` names it in the error if it is zero."""
    length = np.linalg.norm(vector)
    if not length > 1e-12:
        raise FileFormatError(f"{subject} is {vector.tolist()}, which has no direction; give one such as 0 0 1.")
    return vector / length


def turn_z_to(unit: ArrayLike) -> Pose:
    """The shortest turn that takes the z axis to a unit vector."""
    x, y, z = np.asarray(unit, dtype=float)
    quat = np.array([1 + z, -y, x, 0.0]) if z > -1 + 1e-12 else np.array([0.0, 1.0, 0.0, 0.0])
    return Pose(quat=quat / np.linalg.norm(quat))


def rgba(values: ArrayLike) -> Rgba:
    red, green, blue, alpha = np.clip(np.nan_to_num(np.asarray(values, dtype=float)), 0, 1).tolist()
    return red, green, blue, alpha


def listing(names: Iterable[str], most: int = 12) -> str:
    """Names as a message lists them."""
    quoted = [repr(name) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" if len(quoted) > most else "")
