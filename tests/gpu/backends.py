"""Runs tests that were written for the CPU on another backend: `pytest --backend cuda`."""

import sys
from pathlib import Path

import numpy as np
import pretend_cuda
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

import genesis_sensors as gs
from genesis_sensors.jit import taichi_setup

ROOT = Path(__file__).parents[2]
_OURS = tuple(str(ROOT / folder) for folder in ("genesis_sensors", "examples", "tests"))


def _is_called_by_a_test():
    frame = sys._getframe(2)
    while frame and (not frame.f_code.co_filename.startswith(_OURS) or frame.f_code.co_name == "__torch_function__"):
        frame = frame.f_back
    return frame is None or frame.f_code.co_filename.startswith(_OURS[-1])


class _TestsMixDevices(TorchFunctionMode):
    """Tests may compare device tensors with host arrays. The library and the examples get no such help."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (Tensor.numpy, Tensor.__array__) and _is_called_by_a_test():
            return function(args[0].cpu(), *args[1:], **kwargs)
        arrays = [leaf for leaf in tree_leaves(args) if isinstance(leaf, Tensor | np.ndarray)]
        if len({getattr(array, "is_cuda", False) for array in arrays}) > 1 and _is_called_by_a_test():
            device = next(array.device for array in arrays if isinstance(array, Tensor))
            args = tree_map(lambda x: torch.as_tensor(x).to(device) if isinstance(x, Tensor | np.ndarray) else x, args)
        return function(*args, **kwargs)


def use(backend):
    """From now on `gs.init` takes this backend, whatever it is asked for."""
    init = gs.init
    if backend == "gpu-layout":
        gs.init = lambda **options: init(**{**options, "layout": options.get("layout") or "gpu"})
        return
    if backend == "pretend-cuda":
        pretend_cuda.install()
        start = taichi_setup.start
        taichi_setup.start = lambda on_cuda, *rest: start(False, *rest)
    pretend_cuda.enter_in_all_threads(_TestsMixDevices)
    gs.init = lambda **options: init(**{**options, "backend": gs.cuda})
