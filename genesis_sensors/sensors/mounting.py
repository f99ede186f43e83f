"""Where a sensor is: on which link, and how it is posed there."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..common import arguments
from ..entity import RigidEntity, RigidLink
from ..errors import ArgumentError
from ..model.pose import Pose
from ..utils import geom


@dataclass(frozen=True)
class Mounting:
    link: RigidLink | None  # None is the world
    pose: Pose

    @staticmethod
    def of(options: Any, entity: RigidEntity | None) -> Mounting:
        pose = Pose(np.array(options.pos_offset), geom.euler_to_quat(options.euler_offset))
        if entity is None:
            return Mounting(None, pose)
        if options.site is None:
            return Mounting(
                entity.links[arguments.index("link_idx_local", options.link_idx_local, entity.n_links)], pose
            )
        site = entity._site(options.site)
        if site.link < 0 and not options._may_be_in_world:
            raise ArgumentError(f"site={options.site!r} is on the file's world, where only a ray sensor can be.")
        return Mounting(entity.links[site.link] if site.link >= 0 else None, site.pose)
