"""Semi-implicit Euler."""

from ..jit import select, skip_if, sqrt, stage, when
from .algebra import Quat, Vec3
from .tables import Coordinate, Dof, Joint, JointKind, Link, Tree, live, world

_HARMLESS_GAIN = 1e-6  # of the energy of spin, in a substep


@stage
def accept_velocities() -> None:
    moving, rate = live(), 1.0 / world.h
    for dof in Dof.all():
        dof.acc = select(moving, (dof.next_vel - dof.vel) * rate, 0.0)
        dof.vel = select(moving, dof.next_vel, 0.0)


@stage
def remove_gyroscopic_energy() -> None:
    """Take from each lone free body the energy that an explicit gyroscopic torque gives it, which would blow it up."""
    for tree in Tree.all():
        skip_if(tree.lone_dof < 0)
        link, dofs = Link(tree.first_link), [Dof(tree.lone_dof + k) for k in range(6)]
        com, inertia = link.subtree_inertia.about_center()
        spin, inertia = link.vel.angular, inertia / sum(inertia.parts[1:3], inertia.parts[0])
        kick = spin.cross(inertia @ spin) * world.h
        gained = kick.dot(inertia.matrix().inverse() @ kick) / spin.dot(inertia @ spin)
        loss = select(gained > _HARMLESS_GAIN, 1.0 - 1.0 / sqrt(1.0 + gained - _HARMLESS_GAIN), 0.0)
        spin_lost = Vec3.of([dof.vel for dof in dofs[3:]]) * loss
        keeps_com_going = select(loss > 0.0, (link.rotation @ spin_lost).cross(com), Vec3.zero())
        for dof, change in zip(dofs, (*keeps_com_going, *-spin_lost)):
            dof.vel += change


@stage
def advance_positions() -> None:
    for dof in Dof.all():
        with when(dof.ball_axis < 0):
            # Carry the rounding error forward, or slow motion would be lost and anchors would part from positions.
            start, travel = dof.position, dof.vel * world.h + dof.roundoff
            Coordinate(dof.coordinate).value = end = start + travel
            dof.roundoff = travel - (end - start)
    for joint in Joint.all():
        with when(joint.kind == JointKind.BALL):
            spin = Vec3.of([Dof(joint.first_dof + k).vel for k in range(3)])
            quat = Coordinate.quat(joint.first_q)
            turned = (quat @ Quat.about(spin.unit(), spin.norm() * world.h)).unit()
            for k, part in enumerate(select(live(), turned, quat)):
                Coordinate(joint.first_q + k).value = part
