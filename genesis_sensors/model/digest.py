"""A checksum of what gives a scene's coordinates and contacts their meaning."""

import hashlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from .assembly import Assembly
from .pairs import Pairs


def digest(assembly: Assembly, pairs: Pairs) -> bytes:
    """Of the trees, joints, couplings, loops, shapes and pairs. Names, roots' poses, masses and gains do not count."""
    checksum = hashlib.sha256()
    for part in (*_parts(assembly), pairs.a, pairs.b):
        numbers = np.asarray(part, float) + 0.0  # which makes -0.0 and 0.0 the same bytes
        checksum.update(repr(numbers.shape).encode() + numbers.tobytes())
    return checksum.digest()


def _parts(assembly: Assembly) -> Iterator[ArrayLike]:
    for link in assembly.links:
        yield [link.parent, *link.record.pose.pos, *link.record.pose.quat] if link.parent >= 0 else []
    for joint in assembly.joints:
        yield [joint.link, joint.record.type, joint.record.reference, *joint.record.anchor, *joint.record.axis]
    for coupling in assembly.couplings:
        yield [(joint.first_dof, *factors) for joint, (_, factors) in zip(coupling.joints, coupling.record.terms)]
    for loop in assembly.loops:
        yield [loop.record.type, *loop.links]
    for geom in assembly.geoms:
        shape, pose = geom.record.shape, geom.record.pose
        yield [geom.link, shape.collider, shape.slope_threshold, *shape.half_size, *pose.pos, *pose.quat]
        yield from (array for array in (shape.vertices, shape.heights) if array is not None)
