"""An accelerometer, a gyroscope and a magnetometer."""

from typing import Annotated, Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BeforeValidator, model_validator

from ..common.arrays import beside
from ..common.validation import Color, Positive, Vector3
from ..engine.algebra import Mat3, Vec3
from ..engine.collision.tables import Body
from ..engine.kinematics import bias_acceleration, joint_motion, point_acceleration, update_accelerations
from ..engine.spatial import Motion
from ..engine.tables import Dof, Link, Tree, env
from ..jit import Column, Int, Table, Value, Var, constant, lanes, parameter, scratch, when
from ..utils import geom
from .canvas import Canvas
from .error_terms import ADDED_TERMS
from .options import AxisOffsets, AxisSpreads, SubstepOptions
from .sensor import ChannelLaw, Label, Sensor, axis_labels, types
from .tables import SensorInfo

_PARTS = ("acc", "gyro", "mag")


def _coupling_matrix(value: Any) -> Any:
    """One number couples all axes alike; three say how much of each axis leaks into the others."""
    if isinstance(value, list) and value and isinstance(value[0], list):
        return value
    leaks = value if isinstance(value, list) else [value] * 3
    return [[1.0 if row == column else leak for column, leak in enumerate(leaks)] for row in range(3)]


_Coupling = Annotated[tuple[Vector3, Vector3, Vector3], BeforeValidator(_coupling_matrix)]
_NONE, _ALIGNED = (0.0, 0.0, 0.0), ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


class IMUReading(NamedTuple):
    """Each is ([B,] [H,] 3), in the sensor's frame at the end of the step.

    Attributes:
        lin_acc: m/s2; the acceleration less gravity, so +9.81 upwards at rest, and zero in free fall.
        ang_vel: rad/s.
        mag: In the unit of `magnetic_field`.
    """

    lin_acc: torch.Tensor
    ang_vel: torch.Tensor
    mag: torch.Tensor


class IMU(SubstepOptions):
    """Reads an `IMUReading`.

    `noise`, `bias`, `random_walk` and `resolution` are each given either for all nine channels, or by part with a
    prefix: `acc_` (m/s2), `gyro_` (rad/s) or `mag_`. A part's term is one number, or one for each axis.

    Attributes:
        magnetic_field: In the world frame, in any unit.
        acc_cross_axis_coupling, gyro_cross_axis_coupling, mag_cross_axis_coupling: The share of each axis that leaks
            into the other two: one number, or one for each axis. Or the 3 x 3 matrix that multiplies the true vector.
        debug_acc_scale, debug_gyro_scale, debug_mag_scale: The lengths of the arrows that `draw_debug` shows, in m for
            each unit of the reading.
        debug_acc_color, debug_gyro_color, debug_mag_color: Their colours.
    """

    acc_noise: AxisSpreads = _NONE
    acc_bias: AxisOffsets = _NONE
    acc_random_walk: AxisSpreads = _NONE
    acc_resolution: AxisSpreads = _NONE
    acc_cross_axis_coupling: _Coupling = _ALIGNED
    gyro_noise: AxisSpreads = _NONE
    gyro_bias: AxisOffsets = _NONE
    gyro_random_walk: AxisSpreads = _NONE
    gyro_resolution: AxisSpreads = _NONE
    gyro_cross_axis_coupling: _Coupling = _ALIGNED
    mag_noise: AxisSpreads = _NONE
    mag_bias: AxisOffsets = _NONE
    mag_random_walk: AxisSpreads = _NONE
    mag_resolution: AxisSpreads = _NONE
    mag_cross_axis_coupling: _Coupling = _ALIGNED
    magnetic_field: Vector3 = (0.0, 0.0, 0.5)
    debug_acc_scale: Positive = 0.01
    debug_gyro_scale: Positive = 0.05
    debug_mag_scale: Positive = 0.2
    debug_acc_color: Color = (0.9, 0.1, 0.15, 1.0)
    debug_gyro_color: Color = (0.1, 0.65, 0.3, 1.0)
    debug_mag_color: Color = (0.1, 0.45, 0.9, 1.0)

    @model_validator(mode="after")
    def _one_way_for_each_term(self) -> "IMU":
        for term in ADDED_TERMS:
            if any(getattr(self, term)) and any(any(getattr(self, f"{part}_{term}")) for part in _PARTS):
                raise ValueError(f"give {term} for all channels or by part, as acc_{term}, not both")
        return self


class IMUTable(Table):
    is_optional = True
    sensor = constant(Int)
    field = constant(Vec3)
    acc_leak = parameter(Mat3)  # the coupling matrix, less the identity
    gyro_leak = parameter(Mat3)
    mag_leak = parameter(Mat3)
    held_acc = scratch(Vec3)


class IMUSensor(Sensor):
    type, _options_type, _table = types.IMU, IMU, IMUTable

    def set_acc_cross_axis_coupling(self, cross_axis_coupling: Any, envs_idx: Any = None) -> None:
        """As the option: one share, one for each axis, or the whole matrix ([B,] 3, 3)."""
        self._set_coupling(IMUTable.acc_leak, cross_axis_coupling, envs_idx)

    def set_gyro_cross_axis_coupling(self, cross_axis_coupling: Any, envs_idx: Any = None) -> None:
        """As `set_acc_cross_axis_coupling`, for the gyroscope."""
        self._set_coupling(IMUTable.gyro_leak, cross_axis_coupling, envs_idx)

    def set_mag_cross_axis_coupling(self, cross_axis_coupling: Any, envs_idx: Any = None) -> None:
        """As `set_acc_cross_axis_coupling`, for the magnetometer."""
        self._set_coupling(IMUTable.mag_leak, cross_axis_coupling, envs_idx)

    def _set_coupling(self, column: Column[Any], coupling: Any, envs_idx: Any) -> None:
        request, name = self._batch.writing(envs_idx), "cross_axis_coupling"
        given = request.numbers(name, coupling)
        identity = np.eye(3, dtype=request.dtype)
        if given.shape[-2:] == (3, 3):
            leaks = request.rows(name, given - beside(identity, given), (3, 3))
        else:
            shares = request.rows(name, given, (3,))
            leaks = shares[:, None] * beside(1 - identity, shares)
        request.write(self._batch.simulation.items(column)[self._placed.record], leaks.swapaxes(1, 2).reshape(-1, 9))

    def _channel_laws(self) -> list[ChannelLaw]:
        return [ChannelLaw()] * 9

    def _labels(self) -> list[Label]:
        return axis_labels("lin_acc", "m/s2") + axis_labels("ang_vel", "rad/s") + axis_labels("mag", "")

    def _initial_error(self, name: str) -> NDArray[Any]:
        by_part = [getattr(self.options, f"{part}_{name}", _NONE) for part in _PARTS]
        return super()._initial_error(name) + np.concatenate(by_part)

    def _settings(self) -> dict[str, Any]:
        leaks = {part: getattr(self.options, f"{part}_cross_axis_coupling") - np.eye(3) for part in _PARTS}
        return {"field": self.options.magnetic_field} | {f"{part}_leak": leak.T.ravel() for part, leak in leaks.items()}

    @staticmethod
    def _prepare() -> None:
        update_accelerations()

    @staticmethod
    def _sample(info: SensorInfo, record: IMUTable, substep: Value) -> None:
        link, point = Link(info.link), info.point
        turning = bias_acceleration(link, point) + (_own_acceleration(link) - Tree(link.tree).swing).at_point(point)
        held = point_acceleration(link, point) - turning - env.gravity
        record.held_acc = info.blend_split(substep, record.held_acc, held, turning)

    @staticmethod
    def _sample_moved(info: SensorInfo, record: IMUTable, substep: Value) -> None:
        info.blend_vector(substep, info.world_to_sensor.rotate(Link(info.link).vel.angular), first=3)

    @staticmethod
    def _finish(info: SensorInfo, record: IMUTable) -> None:
        info.add_held(record.held_acc)
        info.set_vector(info.world_to_sensor.rotate(record.field), first=6)
        for k, leak in enumerate((record.acc_leak, record.gyro_leak, record.mag_leak)):
            for axis, error in enumerate(leak @ info.vector(3 * k)):
                info.channel(3 * k + axis).distortion = error

    def _present(self, channels: torch.Tensor) -> IMUReading:
        return IMUReading(*channels.split(3, dim=-1))

    def _draw(self, canvas: Canvas) -> None:
        pos, quat = self._frame(canvas)
        for part, vector in zip(_PARTS, np.split(self._newest_truth(canvas), 3, axis=-1)):
            scale, color = (getattr(self.options, f"debug_{part}_{what}") for what in ("scale", "color"))
            canvas.arrows(pos, geom.transform_by_quat(vector, quat) * scale, color)


def _own_acceleration(link: Link) -> Motion:
    """What the joints between the link's body and its parent give it, which turns with the link."""
    total, carrier, tree = Var(lanes(Motion.zero())), Link(Body(link.body).link), Tree(link.tree)
    with when((tree.is_free == 0) | (carrier.index != tree.first_link)):
        for joint in carrier.joints():
            total.value += joint_motion(joint, Dof.acc)
    return total.value
