"""From an assembly to the tables that hold its links, joints and dofs."""

import math
from collections.abc import Sequence, Sized
from typing import Any

import numpy as np

from ...common.arrays import Array, namespace
from ...engine.actuation import Motor, ServoBias
from ...engine.tables import (
    TRUNK,
    Commanded,
    ControlMode,
    Coordinate,
    Dof,
    DriveRange,
    Env,
    Joint,
    JointKind,
    Link,
    Mount,
    Push,
    Queued,
    Shift,
    Tree,
    World,
)
from ...jit.arena import Blueprint
from ...model.assembly import Assembly, PlacedJoint, is_free
from ...model.pose import Pose
from ...model.records import JointType
from ...options.physics import RigidOptions, SimOptions
from . import bounds, give

_KINDS = {
    JointType.REVOLUTE: (JointKind.HINGE,),
    JointType.PRISMATIC: (JointKind.SLIDE,),
    JointType.SPHERICAL: (JointKind.BALL,),
    JointType.FREE: (JointKind.TRANSLATION, JointKind.BALL),
}

# What `RigidOptions.iterations` buys besides sweeps. docs/solver.md gives the reasons.
_USUAL_SWEEPS, _FINEST_TOLERANCE = 10, 1e-3
_NEWTON_STEPS_A_SWEEP, _MOST_NEWTON_STEPS = 12, 500


def symmetric_parts(matrices: Array) -> Array:
    """(..., 3, 3) in the order of `Symmetric`."""
    return namespace(matrices).stack([matrices[..., i, j] for i, j in zip((0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2))], -1)


def pack_bodies(blueprint: Blueprint, assembly: Assembly, sim: SimOptions, rigid: RigidOptions) -> None:
    h = sim.dt / sim.substeps
    queue_depth = math.ceil(rigid.max_control_delay / h - 1e-4) + 1 if rigid.max_control_delay else 0
    is_shared = rigid.contact_shared_anchor or rigid.contact_friction_shared_anchor
    blueprint.add(
        World,
        1,
        h=h,
        substeps=sim.substeps,
        sweeps=rigid.iterations,
        newton_steps=min(_NEWTON_STEPS_A_SWEEP * max(rigid.iterations - 2, 0), _MOST_NEWTON_STEPS),
        tolerance_scale=max((_USUAL_SWEEPS / rigid.iterations) ** 2, _FINEST_TOLERANCE),
        regularization=rigid.contact_regularization,
        cfm=rigid.cfm,
        anchor_beta=rigid.friction_anchor_beta,
        witness_lever=0.0 if is_shared else 0.5,
        warm_start=rigid.contact_warmstart,
        bounce_speed=rigid.restitution_velocity_threshold,
        queue_depth=queue_depth,
        has_actuation=any(joint.record.compensates_within_range for joint in assembly.joints),
        is_compensated=any(link.record.gravity_compensation for link in assembly.links),
    )
    blueprint.add(Env, 1, gravity=sim.gravity, is_stale=1)
    blueprint.add(Coordinate, len(assembly.qpos), value=assembly.qpos)
    _pack_trees(blueprint, assembly)
    _pack_links(blueprint, assembly)
    _pack_dofs(blueprint, assembly, h, queue_depth, rigid.enable_joint_limit)


def _pack_trees(blueprint: Blueprint, assembly: Assembly) -> None:
    roots = [assembly.links[root].record for root in assembly.tree_roots]
    mounts = [Pose() if is_free(root) else root.pose for root in roots]
    is_simulated = [not assembly.models[assembly.links[root].entity].is_kinematic for root in assembly.tree_roots]
    are_free = np.array(list(map(is_free, roots)), bool) & np.array(is_simulated, bool)
    end_links = {link.tree: index + 1 for index, link in enumerate(assembly.links)}
    of_dofs = [assembly.links[dof.joint.link].tree for dof in assembly.dofs]
    first_dof, end_dof = (np.searchsorted(of_dofs, range(len(roots)), side) for side in ("left", "right"))
    blueprint.add(
        Tree,
        len(roots),
        first_link=assembly.tree_roots,
        end_link=list(end_links.values()),
        first_dof=first_dof,
        end_dof=end_dof,
        is_free=are_free,
        mount_pos=[mount.pos for mount in mounts],
        mount_quat=[mount.quat for mount in mounts],
    )
    blueprint.add(Mount, len(roots))
    blueprint.contents[World.has_lone_bodies] = (are_free & (end_dof - first_dof == 6)).any()


def _pack_links(blueprint: Blueprint, assembly: Assembly) -> None:
    links, n_links = assembly.links, len(assembly.links)
    records = [link.record for link in links]
    rests = [link.record.pose if link.parent >= 0 else Pose() for link in links]
    first_joint, end_joint = bounds(_pack_joints(blueprint, assembly))
    columns: dict[str, Any] = {
        "parent": [link.parent % (n_links + 1) for link in links],
        "tree": [link.tree for link in links],
        "body": [link.body for link in links],
        "moves": [link.last_dof >= 0 for link in links],
        "first_joint": first_joint,
        "end_joint": end_joint,
        "rest_pos": [rest.pos for rest in rests],
        "rest_quat": [rest.quat for rest in rests],
        "is_turned": [rest.quat.tolist() != [1, 0, 0, 0] for rest in rests],
        "weight_share": [record.has_weight for record in records],
        "compensation": [record.gravity_compensation * record.has_weight for record in records],
        "mass": [record.inertial.mass for record in records],
        "local_com": [record.inertial.com for record in records],
        "local_inertia": [symmetric_parts(record.inertial.inertia) for record in records],
    }
    with_ground = {name: [*rows, np.zeros_like(rows[0])] for name, rows in columns.items() if n_links}
    blueprint.add(Link, n_links + 1, **with_ground)
    blueprint.add(Push, n_links)
    blueprint.add(Shift, n_links)


def _pack_joints(blueprint: Blueprint, assembly: Assembly) -> Sequence[Sized]:
    """Returns each link's joints."""
    by_link: list[list[tuple[PlacedJoint, JointKind, int, bool]]] = [[] for _ in assembly.links]
    for joint in assembly.joints:
        earlier = by_link[joint.link]
        for k, kind in enumerate(_KINDS[joint.record.type]):
            has_turned = any(row[1] in (JointKind.HINGE, JointKind.BALL) for row in earlier)
            earlier.append((joint, kind, 3 * k, assembly.links[joint.link].parent < 0 and not has_turned))
    rows = [row for joints in by_link for row in joints]
    anchors = [joint.record.anchor * (joint.record.type != JointType.FREE) for joint, *_ in rows]
    blueprint.add(
        Joint,
        len(rows),
        kind=[kind for _, kind, _, _ in rows],
        first_dof=[joint.first_dof + shift for joint, _, shift, _ in rows],
        end_dof=[joint.first_dof + shift + min(joint.record.type.n_dofs, 3) for joint, _, shift, _ in rows],
        first_q=[joint.first_q + shift for joint, _, shift, _ in rows],
        anchor=anchors,
        is_off_center=[anchor.any() for anchor in anchors],
        axis=[joint.record.axis for joint, *_ in rows],
        reference=[joint.record.reference for joint, *_ in rows],
        moves_origin=[moves_origin for *_, moves_origin in rows],
    )
    return by_link


def _pack_dofs(blueprint: Blueprint, assembly: Assembly, h: float, queue_depth: int, has_limits: bool) -> None:
    dofs = assembly.dofs
    joints = [dof.joint.record for dof in dofs]
    first_entry, end_entry = bounds(dof.chain for dof in dofs)
    same_name = (
        "spring_rest",
        "armature",
        "damping",
        "stiffness",
        "frictionloss",
        "kp",
        "kv",
        "compensates_within_range",
    )
    commands = [(ControlMode.POSITION, *joint.drive_target) if joint.drive_target else (0, 0, 0) for joint in joints]
    commands += [(ControlMode.ACTUATED, 0, 0)] * len(assembly.actuators)
    is_simulated = np.array([not assembly.models[assembly.links[d.joint.link].entity].is_kinematic for d in dofs], bool)
    is_angular = np.array([dof.ball_axis >= 0 or dof.joint.record.type == JointType.REVOLUTE for dof in dofs], bool)
    blueprint.add(
        Dof,
        len(dofs),
        link=[dof.joint.link for dof in dofs],
        coordinate=[dof.coordinate for dof in dofs],
        is_angular=is_angular & is_simulated,
        give=[give(joint.limit_spring, h) for joint in joints],
        is_kinematic=~is_simulated,
        has_stops=is_simulated & has_limits & np.array([dof.ball_axis < 0 for dof in dofs], bool),
        vel=[joint.start_velocity[dof.axis] if joint.start_velocity else 0.0 for dof, joint in zip(dofs, joints)],
        ball_axis=[dof.ball_axis for dof in dofs],
        first_entry=first_entry,
        end_entry=end_entry,
        n_trunk=[sum(index - dof.chain[-1] == k for k, index in enumerate(dof.chain[:0:-1][:TRUNK])) for dof in dofs],
        lower=[joint.limit[0] for joint in joints],
        upper=[joint.limit[1] for joint in joints],
        min_effort=[joint.force_range[0] for joint in joints],
        max_effort=[joint.force_range[1] for joint in joints],
        **{name: [getattr(joint, name) for joint in joints] for name in same_name},
    )
    blueprint.add(Commanded, len(commands), command=commands)
    blueprint.add(Queued, queue_depth * len(commands), command=commands * queue_depth)
    blueprint.add(DriveRange, len(dofs))
    blueprint.add(Motor, len(dofs), stall_effort=math.inf)
    blueprint.add(ServoBias, len(dofs))
