"""Entities, links and joints: torch in, torch out."""

from .entity import RigidEntity
from .kinematic import KinematicEntity
from .parts import RigidActuator, RigidGeom, RigidJoint, RigidLink, link_ref_frame
from .solver import RigidSolver

__all__ = [
    "KinematicEntity",
    "RigidActuator",
    "RigidEntity",
    "RigidGeom",
    "RigidJoint",
    "RigidLink",
    "RigidSolver",
    "link_ref_frame",
]
