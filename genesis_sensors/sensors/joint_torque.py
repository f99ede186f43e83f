"""The torque that passes through each joint's gearbox."""

from collections.abc import Sequence

import numpy as np
from pydantic import model_validator

from ..common import arguments
from ..common.arguments import Indices
from ..common.validation import Color, Positive
from ..engine.solver.tables import DofRow, JointRow
from ..engine.tables import Dof, world
from ..errors import ArgumentError
from ..jit import Int, Table, Value, constant
from ..model.assembly import PlacedGeom
from ..model.records import JointType
from ..utils import geom
from .canvas import Canvas
from .options import Integers, SubstepOptions
from .sensor import ChannelLaw, Label, Sensor, axis_labels, types
from .tables import SensorInfo


class JointTorque(SubstepOptions):
    """Reads ([B,] [H,] n), N m or N, positive along each dof: the effort really applied, less armature times
    acceleration, plus the joint's friction and damping. The effort includes gravity compensation.

    It is what a sensor in the gearbox would read, so it leaves out what springs, couplings and limits exert: a joint
    that rests on its limit reads 0. `ForceTorque` reads all that passes through the joint.

    Attributes:
        dofs_idx_local: None is all of the entity's dofs. With `reduce="peak"`, each takes its own largest substep.
        debug_scale: The length (m per N m or N) of the arrows that `draw_debug` shows along the joints' axes.
        debug_color: Their colour.
    """

    dofs_idx_local: Integers | None = None
    debug_scale: Positive = 0.01
    debug_color: Color = (0.1, 0.45, 0.9, 1.0)

    @model_validator(mode="after")
    def _belongs_to_dofs(self) -> "JointTorque":
        self._refuse("dofs_idx_local says what it reads", "link_idx_local", "pos_offset", "euler_offset", "site")
        return self


class JointTorqueTable(Table):
    sensor = constant(Int)


class JointTorqueSensor(Sensor):
    type, _options_type, _table = types.JointTorque, JointTorque, JointTorqueTable

    def _channel_laws(self) -> list[ChannelLaw]:
        self._dofs = arguments.indices("dofs_idx_local", self.options.dofs_idx_local, self.entity.n_dofs)
        if not len(self._dofs):
            raise ArgumentError(
                f"JointTorque has no dof to read; entity {self.entity.name!r} has {self.entity.n_dofs}."
            )
        return [ChannelLaw()] * len(self._dofs)

    def _labels(self) -> list[Label]:
        labels = [label for joint in self.entity.joints for label in _dof_labels(joint.name, joint.type)]
        return [labels[dof] for dof in self._dofs]

    def _indices(self, n_scene_links: int, geoms: Sequence[PlacedGeom]) -> Indices:
        return self._dofs + self.entity.dof_start

    @staticmethod
    def _sample(info: SensorInfo, record: JointTorqueTable, substep: Value) -> None:
        for index in info.indices():
            dof, k = Dof(index.value), index.index - info.first_index
            friction = JointRow.of(dof, DofRow.FRICTION).impulse / world.h
            torque = dof.effort - dof.armature * dof.acc + friction - dof.damping * dof.vel
            channel = info.channel(k)
            channel.truth = info.blend(substep, abs(torque), k)(channel.truth, torque)

    def _draw(self, canvas: Canvas) -> None:
        simulation, dofs = self._batch.simulation, self._indices(0, ())
        joints = [simulation.assembly.dofs[dof].joint for dof in dofs]
        links = [joint.link - self.entity.link_start for joint in joints]
        pos, quat = (
            get(links, canvas.envs).numpy(force=True) for get in (self.entity.get_links_pos, self.entity.get_links_quat)
        )
        anchors = geom.transform_by_trans_quat(np.array([joint.record.anchor for joint in joints]), pos, quat)
        spin, slide = np.split(simulation.items(Dof.axis)[dofs].numpy(canvas.envs), 2, axis=-1)
        axes = np.where(spin.any(axis=-1, keepdims=True), spin, slide)
        vectors = axes * self._newest_truth(canvas).swapaxes(1, 2) * self.options.debug_scale
        canvas.arrows(anchors.reshape(vectors.shape), vectors, self.options.debug_color)


def _dof_labels(name: str, kind: JointType) -> list[Label]:
    return {
        JointType.REVOLUTE: [(name, "N m")],
        JointType.PRISMATIC: [(name, "N")],
        JointType.SPHERICAL: axis_labels(name, "N m"),
        JointType.FREE: axis_labels(f"{name}_force", "N") + axis_labels(f"{name}_torque", "N m"),
    }[kind]
