"""Entities, links and joints: torch in, torch out."""

from .entity import RigidEntity
from .kinematic import KinematicEntity
from .parts import RigidActuator, RigidJoint, RigidLink, link_ref_frame
from .shapes import RigidGeom, RigidVisGeom
from .solver import RigidSolver

__all__ = [
    "KinematicEntity",
    "RigidActuator",
    "RigidEntity",
    "RigidGeom",
    "RigidJoint",
    "RigidLink",
    "RigidSolver",
    "RigidVisGeom",
    "link_ref_frame",
]
