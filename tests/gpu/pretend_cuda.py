"""Makes a torch without a GPU behave as if it had one, so that code which would fail on CUDA fails here.

A "CUDA" tensor is a CPU tensor whose storage is marked. It says that it is on cuda:0, and refuses to become a NumPy
array or to meet a host tensor. Events complete one query late, as if the device were behind the host.
"""

import contextlib
import threading
from types import SimpleNamespace

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CUDA = torch.device("cuda", 0)
_PROPERTIES = {Tensor.device.__get__: CUDA, Tensor.is_cuda.__get__: True, Tensor.is_cpu.__get__: False}
_MAY_MIX = (Tensor.copy_, Tensor.type_as, Tensor.data.__set__, torch._has_compatible_shallow_copy_type)
_modes = []


def _is_marked(value):
    is_dense = isinstance(value, Tensor) and value.layout == torch.strided
    return is_dense and getattr(value.untyped_storage(), "is_on_pretend_cuda", False)


def _marked(result):
    for leaf in tree_leaves(result):
        if isinstance(leaf, Tensor):
            leaf.untyped_storage().is_on_pretend_cuda = True
    return result


def _moved(tensor, to_cuda):
    if _is_marked(tensor) == to_cuda:
        return tensor
    return _marked(tensor.clone()) if to_cuda else tensor.clone()


class _PretendCuda(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        options = {name: value for name, value in (kwargs or {}).items() if name != "pin_memory"}
        if function is Tensor.pin_memory:
            return args[0].clone()
        if function in (Tensor.cpu, Tensor.cuda):
            return _moved(args[0], function is Tensor.cuda)
        if function is Tensor.to:
            return self._to(*args, **options)
        if options.get("device") is not None:
            to_cuda = torch.device(options["device"]).type == "cuda"
            return _moved(function(*args, **options | {"device": "cpu"}), to_cuda)
        operands = tree_leaves((args, options))
        if not any(map(_is_marked, operands)):
            return function(*args, **options)
        if function in _PROPERTIES:
            return _PROPERTIES[function]
        if function in (Tensor.numpy, Tensor.__array__):
            if not options.get("force"):
                raise TypeError("can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() first.")
            return function(*args, **options).copy()
        if function in (Tensor.__getitem__, Tensor.__setitem__):
            if not _is_marked(args[0]) and any(map(_is_marked, tree_leaves(args[1]))):
                raise RuntimeError("indices should be either on cpu or on the same device as the indexed tensor")
        elif function not in _MAY_MIX and any(map(self._is_host_array, operands)):
            raise RuntimeError(f"{function.__name__}: expected all tensors to be on the same device")
        result = function(*args, **options)
        return result if function is Tensor.copy_ else _marked(result)

    @staticmethod
    def _is_host_array(value):
        return isinstance(value, Tensor | np.ndarray) and value.ndim > 0 and not _is_marked(value)

    @staticmethod
    def _to(tensor, *args, copy=False, **options):
        if args and isinstance(args[0], Tensor):
            return _moved(tensor.to(args[0].dtype), _is_marked(args[0]))
        device, dtype, *_ = torch._C._nn._parse_to(*args, **options)
        to_cuda = _is_marked(tensor) if device is None else device.type == "cuda"
        return _moved(tensor.to(dtype or tensor.dtype, copy=copy), to_cuda)


class _Event:
    def record(self, stream=None):
        self._queries_left = 1

    def query(self):
        self._queries_left -= 1
        return self._queries_left < 0

    def synchronize(self):
        self._queries_left = 0


class Stream:
    def wait_stream(self, other):
        pass


_streams = [Stream()]


@contextlib.contextmanager
def _use_stream(stream):
    _streams.append(stream)
    yield
    _streams.pop()


class _Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        return super().__new__(cls)

    def __init__(self, device="cpu"):
        super().__init__()


def install():
    """For the rest of the process."""
    stand_ins = {
        "is_available": lambda: True,
        "is_current_stream_capturing": lambda: False,
        "get_device_properties": lambda device: SimpleNamespace(multi_processor_count=132),
        "mem_get_info": lambda device: (16 * 2**30, 16 * 2**30),
        "memory_reserved": lambda device: 0,
        "memory_allocated": lambda device: 0,
        "current_stream": lambda device: _streams[-1],
        "default_stream": lambda device: _streams[0],
        "stream": _use_stream,
        "Event": _Event,
    }
    vars(torch.cuda).update(stand_ins)
    torch.Generator = _Generator
    enter_in_all_threads(_PretendCuda)


def enter_in_all_threads(mode):
    """A mode holds for one thread only."""
    _modes.append(mode)
    mode().__enter__()
    threading.Thread.run = _run_in_modes


def _run_in_modes(thread, run=threading.Thread.run):
    with contextlib.ExitStack() as stack:
        for mode in _modes:
            stack.enter_context(mode())
        run(thread)
