"""Sensors. Give one of these to `scene.add_sensor` before `build`, and read what it returns after each step."""

from typing import NoReturn

from ..errors import UnsupportedError
from .camera import CameraReading, CameraSensor
from .camera_options import BatchRendererCameraOptions, RasterizerCameraOptions, RaytracerCameraOptions
from .contact import Contact
from .contact_force import ContactForce
from .contact_state import ContactState, ContactStateReading
from .custom import Custom
from .fitting import fit_noise
from .force_torque import ForceTorque, ForceTorqueReading
from .group import SensorGroup
from .imu import IMU, IMUReading
from .joint_torque import JointTorque
from .patterns import DepthCameraPattern, GridPattern, RaycastPattern, SphericalPattern
from .raycaster import DepthCamera, Lidar, Raycaster, RaycasterReading
from .sensor import Sensor, types
from .touch.probe_options import ContactDepthProbe, ContactProbe, KinematicTaxel, SurfaceDistanceProbe
from .touch.probes import KinematicTaxelReading
from .touch.tactile_array import TactileArray

__all__ = [
    "IMU",
    "BatchRendererCameraOptions",
    "CameraReading",
    "CameraSensor",
    "Contact",
    "ContactDepthProbe",
    "ContactForce",
    "ContactProbe",
    "ContactState",
    "ContactStateReading",
    "Custom",
    "DepthCamera",
    "DepthCameraPattern",
    "ForceTorque",
    "ForceTorqueReading",
    "GridPattern",
    "IMUReading",
    "JointTorque",
    "KinematicTaxel",
    "KinematicTaxelReading",
    "Lidar",
    "RasterizerCameraOptions",
    "RaycastPattern",
    "Raycaster",
    "RaycasterReading",
    "RaytracerCameraOptions",
    "Sensor",
    "SensorGroup",
    "SphericalPattern",
    "SurfaceDistanceProbe",
    "TactileArray",
    "fit_noise",
    "types",
]

_OTHER_FAMILIES = ("Camera", "Elastomer", "PointCloud", "Proximity", "Tactile", "Taxel", "Probe", "Temperature")


def __getattr__(name: str) -> NoReturn:
    if any(family in name for family in _OTHER_FAMILIES):
        known = ", ".join([*types.__members__, "RasterizerCameraOptions"])
        raise UnsupportedError(f"sensors.{name} is not supported. The sensors are: {known}.")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
