"""A six-axis load cell in a joint."""

from typing import NamedTuple

import torch

from ..common.validation import Color, Positive
from ..engine.algebra import Vec3
from ..engine.collision.tables import Group
from ..engine.dynamics import inertial_load
from ..engine.kinematics import update_accelerations
from ..engine.loops import Loop
from ..engine.solver.contact_torques import SlotTorque
from ..engine.solver.tables import Slot
from ..engine.spatial import Wrench
from ..engine.tables import Joint, Link, Tree, env, world
from ..jit import Int, Table, Value, Var, constant, each_lane, maximum, scratch, select, when
from ..utils import geom
from .canvas import Canvas
from .options import SubstepOptions
from .sensor import ChannelLaw, Label, Sensor, axis_labels, types
from .tables import SensorInfo


class ForceTorqueReading(NamedTuple):
    """Each is ([B,] [H,] 3), in the sensor's frame at the end of the step: N, and N m about the sensor's origin."""

    force: torch.Tensor
    torque: torch.Tensor


class ForceTorque(SubstepOptions):
    """Reads a `ForceTorqueReading`: the wrench that the parent exerts on the link through its joint, which may be a
    fixed one (see `links_to_keep`). At rest, that supports everything beyond the joint, less what contacts, loops and
    welds carry.

    Attributes:
        debug_scale, debug_torque_scale: The lengths of the arrows that `draw_debug` shows, in m/N and m/(N m).
        debug_color, debug_torque_color: Their colours.
    """

    debug_scale: Positive = 0.01
    debug_torque_scale: Positive = 0.05
    debug_color: Color = (0.9, 0.1, 0.15, 1.0)
    debug_torque_color: Color = (0.1, 0.45, 0.9, 1.0)


class ForceTorqueTable(Table):
    is_optional = True
    sensor = constant(Int)
    held_force = scratch(Vec3)
    held_torque = scratch(Vec3)


class ForceTorqueSensor(Sensor):
    type, _options_type, _table = types.ForceTorque, ForceTorque, ForceTorqueTable

    def _channel_laws(self) -> list[ChannelLaw]:
        return [ChannelLaw()] * 6

    def _labels(self) -> list[Label]:
        return axis_labels("force", "N") + axis_labels("torque", "N m")

    @staticmethod
    def _prepare() -> None:
        """Newton-Euler: what the joints' accelerations and the contacts and loops add to each link's `subtree_load`."""
        update_accelerations()
        Link.ground().clear(Link.joint_wrench, Link.turning_wrench)
        for link in Link.all():
            link.joint_wrench = link.inertia @ link.joint_acc
            link.turning_wrench = inertial_load(link, link.bias_acc - Tree(link.tree).swing)
        for group in Group.head(env.n_groups):
            origin_shift = Link(group.a.link).origin - Link(group.b.link).origin
            for slot in Slot.of(group):
                force = slot.world_impulse / world.h
                on_a, on_b = (Wrench.of_force(force, point) for point in slot.acting_points(origin_shift))
                _apply(on_a, on_b, slot)
                with when(world.has_contact_torques != 0):
                    torque = Wrench(SlotTorque(slot.index).impulse / world.h, Vec3.zero())
                    _apply(torque, torque, slot)
        for loop, a, b, is_used in Loop.in_use():
            for link, point, side in ((a, loop.point_a, -1.0), (b, loop.point_b, 1.0)):
                wrench = Wrench.of_force(loop.wrench.linear, point) + Wrench(loop.wrench.angular, Vec3.zero())
                link.add_where(is_used, joint_wrench=wrench * -side)
        for link in Link.leaves_first():
            Link(link.parent).joint_wrench += link.joint_wrench
            Link(link.parent).turning_wrench += link.turning_wrench

    @staticmethod
    def _sample(info: SensorInfo, record: ForceTorqueTable, substep: Value) -> None:
        link, point = Link(info.link), info.point
        whole = link.subtree_load + link.joint_wrench
        held = _without_efforts(link, whole - link.turning_wrench)
        turning = whole - held
        record.held_force = info.blend_split(substep, record.held_force, held.linear, turning.linear)
        torques = held.torque_about(point), turning.torque_about(point)
        record.held_torque = info.blend_split(substep, record.held_torque, *torques, first=3)

    @staticmethod
    def _finish(info: SensorInfo, record: ForceTorqueTable) -> None:
        force, point = record.held_force, info.point
        held = _without_efforts(Link(info.link), Wrench(record.held_torque + point.cross(force), force))  # axes moved
        info.add_held(held.linear)
        info.add_held(held.torque_about(point), first=3)

    def _present(self, channels: torch.Tensor) -> ForceTorqueReading:
        return ForceTorqueReading(*channels.split(3, dim=-1))

    def _draw(self, canvas: Canvas) -> None:
        (pos, quat), truth, options = self._frame(canvas), self._newest_truth(canvas), self.options
        canvas.arrows(pos, geom.transform_by_quat(truth[..., :3], quat) * options.debug_scale, options.debug_color)
        torque = geom.transform_by_quat(truth[..., 3:], quat)
        canvas.arrows(pos, torque * options.debug_torque_scale, options.debug_torque_color)


def _apply(on_a: Wrench, against_b: Wrench, slot: Slot) -> None:
    for lane in each_lane(slot.is_used != 0):
        Link(slot.link_a).joint_wrench -= on_a.at(lane)
        Link(slot.link_b).joint_wrench += against_b.at(lane)


def _without_efforts(link: Link, wrench: Wrench) -> Wrench:
    """Less what it exerts along the link's last joint, which turns with the link as a motor's effort does. Only that
    joint's axes are fixed in the link, and at right angles, so that a second call takes away nothing more."""
    rest = Var(wrench)
    for joint in Joint.between(maximum(link.first_joint, link.end_joint - 1), link.end_joint):
        for dof in joint.dofs():
            axis = dof.axis
            direction = select(
                dof.is_angular != 0, Wrench(axis.angular, Vec3.zero()), Wrench.of_force(axis.linear, link.pos)
            )
            rest.value -= direction * axis.dot(rest.value)
    return rest.value
