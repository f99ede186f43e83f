"""Batched rigid-body simulation with contact, force and torque sensors, in the style of Genesis."""

from typing import Any

import numpy as np
import torch

from . import materials, morphs, options, recorders, runtime, sensors, surfaces, utils
from .entity import link_ref_frame
from .entity.welds import EqualityType as EQUALITY_TYPE
from .errors import GenesisException, GenesisWarning, UnsupportedError, logger
from .model.records import JointType as JOINT_TYPE
from .model.shapes import GeomType as GEOM_TYPE
from .options import renderers
from .options.physics import broadphase_traversal, constraint_solver, friction_cone, integrator
from .runtime import destroy, init, set_random_seed
from .scene import Scene

__version__ = "0.2.0"

cpu, gpu, cuda = runtime.Backend

__all__ = [
    "EQUALITY_TYPE",
    "GEOM_TYPE",
    "JOINT_TYPE",
    "GenesisException",
    "GenesisWarning",
    "Scene",
    "broadphase_traversal",
    "constraint_solver",
    "cpu",
    "cuda",
    "destroy",
    "friction_cone",
    "gpu",
    "init",
    "integrator",
    "link_ref_frame",
    "logger",
    "materials",
    "morphs",
    "options",
    "recorders",
    "renderers",
    "sensors",
    "set_random_seed",
    "surfaces",
    "utils",
]

_SET_BY_INIT = {
    "backend": lambda layout: runtime.Backend(layout.device),
    "device": lambda layout: layout.torch_device,
    "tc_float": lambda layout: layout.dtype,
    "np_float": lambda layout: np.float32 if layout.precision == 32 else np.float64,
    "EPS": lambda layout: torch.finfo(layout.dtype).eps,
}
_FIXED = {"tc_int": torch.int32, "tc_bool": torch.bool, "np_int": np.int32, "np_bool": np.bool_}


def __getattr__(name: str) -> Any:
    if name in _SET_BY_INIT:
        return _SET_BY_INIT[name](runtime.current_layout())
    if name in _FIXED:
        return _FIXED[name]
    if name == "_initialized":
        return runtime.is_initialized()
    if name in ("metal", "vulkan", "amdgpu"):
        raise UnsupportedError(f"gs.{name} is not supported; use gs.cpu, gs.gpu or gs.cuda.")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
