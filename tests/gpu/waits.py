"""Fails on whatever would make the host wait for a GPU, also when the CPU stands in for one."""

import contextlib
import gc
from unittest import mock

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from genesis_sensors.jit import device, launch, program

_FETCHES = {"item", "cpu", "numpy", "tolist", "__array__", "__bool__", "__int__", "__float__", "__index__", "__repr__"}
_FROM_THE_HOST = {"tensor", "as_tensor", "asarray", "new_tensor"}
_FACTORIES = {"zeros", "ones", "empty", "full", "eye", "arange", "linspace", "rand", "randn", "randint"}
# The size of their results, or their errors, depend on the values.
_LOOKING_OPERATORS = ("_local_scalar_dense", "nonzero", "masked_select", "unique", "equal", "repeat_interleave")
_LOOKING_SOLVERS = ("eigh", "svd", "linalg_check_errors")


class Waited(AssertionError):
    pass


class _Calls(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        if name in _FETCHES or name in _FROM_THE_HOST:
            raise Waited(f"{name} copies between the host and the device")
        if name in _FACTORIES and kwargs.get("device") is None:
            raise Waited(f"torch.{name} without a device makes a host tensor")
        if any(isinstance(leaf, np.ndarray) for leaf in tree_leaves((args, kwargs))):
            raise Waited(f"{name} was given a NumPy array")
        if name in ("__getitem__", "__setitem__"):
            for index in args[1] if isinstance(args[1], tuple) else [args[1]]:
                if isinstance(index, list | range | tuple) or getattr(index, "dtype", None) == torch.bool:
                    raise Waited("a list as an index is copied to the device, and a mask is counted")
        return function(*args, **kwargs)


class _Operators(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if any(word in operator.__name__ for word in (*_LOOKING_OPERATORS, *_LOOKING_SOLVERS)):
            raise Waited(f"{operator} looks at values")
        return operator(*args, **kwargs or {})


@contextlib.contextmanager
def no_waits():
    """Gives a list of the kernels that are launched. With a real GPU, torch's own check is on as well."""
    launched, call = [], launch.Launcher.__call__

    def checked_call(launcher, *arguments, **options):
        if not all(isinstance(argument, int | Tensor) for argument in arguments):
            raise Waited(f"{launcher._kernel.name} was handed a NumPy array")
        launched.append(launcher._kernel.name)
        call(launcher, *arguments, **options)

    gc.collect()  # a scene that is collected waits, for its last report
    waits = [(device.Readback, "wait"), (torch.cuda, "synchronize"), (type(program.taichi_program()), "synchronize")]
    with contextlib.ExitStack() as stack:
        for owner, name in waits:
            stack.enter_context(mock.patch.object(owner, name, side_effect=Waited(f"{owner.__name__}.{name} waits")))
        stack.enter_context(mock.patch.object(launch.Launcher, "__call__", checked_call))
        if torch.version.cuda and torch.cuda.is_initialized():
            torch.cuda.set_sync_debug_mode("error")
            stack.callback(torch.cuda.set_sync_debug_mode, "default")
        with _Calls(), _Operators():
            yield launched
