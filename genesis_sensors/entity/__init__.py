"""Entities, links and joints: torch in, torch out."""

from .entity import RigidEntity
from .parts import RigidGeom, RigidJoint, RigidLink, link_ref_frame
from .solver import RigidSolver

__all__ = ["RigidEntity", "RigidGeom", "RigidJoint", "RigidLink", "RigidSolver", "link_ref_frame"]
