"""The one module that uses Taichi's internals: it appends statements to a kernel, compiles it and launches it.

Going through Taichi's builder, not its Python front end, keeps tracing under a second, and lets lanes stay true
LLVM vectors where the front end would split them into scalars and hope that LLVM joins them again.
"""

import ctypes
import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from functools import wraps
from itertools import count
from typing import Any, NamedTuple, ParamSpec, TypeVar

from .layout import Layout
from .program import announce_compile, taichi_program
from .taichi_setup import ti

_core = ti._lib.core
_NO_SOURCE = _core.DebugInfo("")
_SLOW_TO_COMPILE = 10_000  # statements
_MOST_FUNCTIONS = 512  # in one kernel
_COMPILE_FLAGS = {
    "real_matrix_scalarize": False,
    "advanced_optimization": False,  # LLVM does the same work in a fraction of the time
    "cache_loop_invariant_global_vars": False,  # unsafe: a lanes view and a scalar view share their memory
    "cpu_max_num_threads": 4096,  # is part of the cache's key; a launch takes no more than there are
}

Expr = Any
P = ParamSpec("P")
T = TypeVar("T")


class Kind(IntEnum):
    """Types of number, in the order of promotion. REAL is the scene's precision; DOUBLE is always 64 bits."""

    BOOL = 0
    INT = 1
    REAL = 2
    DOUBLE = 3


@dataclass(frozen=True)
class Parameter:
    """One argument of a kernel: a number, an array of numbers, or an array of lanes."""

    kind: Kind
    is_array: bool = False
    wide: bool = False
    is_scratch: bool = False  # tells the arena's arrays of one kind apart


class OnDemand(dict[Any, Any]):
    """Holds only what has been asked for, so that a kernel or a stage is passed only what it uses."""

    def __init__(self, make: Callable[[Any], Any]) -> None:
        self._make = make

    def __missing__(self, key: Any) -> Any:
        return self.setdefault(key, self._make(key))


@dataclass
class Trace:
    """The kernel or function that is being traced, and where in it the next statement goes."""

    layout: Layout
    callable: Any
    config: Any
    omitted: frozenset[Any]  # the switches and optional tables that this variant takes to be zero
    arena: dict[Any, Expr] = field(default_factory=dict)
    bases: dict[Any, Any] = field(default_factory=dict)
    subroutines: dict[Any, Any] = field(default_factory=dict)  # of the whole kernel
    task: Expr = None
    thread: Expr = None
    first_env: Any = None
    lane: Any = None
    last_condition: Any = None
    size: int = 0
    is_dead: bool = False  # inside a branch or a loop that is known never to run, where nothing is appended
    known: dict[object, Any] = field(default_factory=dict)  # worked out in this block or one around it

    def __post_init__(self) -> None:
        self.builder = self.callable.ast_builder()


_traces: list[Trace] = []
_function_ids = count()
_blank_functions: list[Any] = []


def trace() -> Trace:
    return _traces[-1]


def _dtype(kind: Kind) -> Any:
    return (ti.u1, ti.i32, ti.f32 if trace().layout.precision == 32 else ti.f64, ti.f64)[kind]


def _checked(expr: Expr) -> Expr:
    expr.type_check(_traces[-1].config)
    return expr


def remembered(key: object, make: Callable[[], T]) -> T:
    """For what cannot change. Taichi and LLVM would take longer to merge the copies than all else that they do."""
    known = _traces[-1].known
    if key not in known:
        known[key] = make()
    return known[key]


@contextmanager
def _block(is_dead: bool = False) -> Iterator[bool]:
    """Yields whether its statements are to be appended."""
    current = trace()
    was_dead, n_known = current.is_dead, len(current.known)
    current.is_dead |= is_dead
    yield not current.is_dead
    current.is_dead = was_dead
    while len(current.known) > n_known:
        current.known.popitem()


def dead_block() -> AbstractContextManager[bool]:
    return _block(is_dead=True)


def unless_dead(append: Callable[P, Expr]) -> Callable[P, Expr]:
    @wraps(append)
    def guarded(*arguments: P.args, **keywords: P.kwargs) -> Expr:
        return None if _traces[-1].is_dead else append(*arguments, **keywords)

    return guarded


@unless_dead
def variable(expr: Expr) -> Expr:
    """Evaluate `expr` here, once. Without this Taichi would evaluate it again at every use."""
    trace().size += 1
    return trace().builder.expr_var(_checked(expr), _NO_SOURCE)


@unless_dead
def literal(number: float, kind: Kind) -> Expr:
    if kind == Kind.BOOL:
        return _checked(_core.make_const_expr_bool(ti.u1, bool(number)))
    if kind == Kind.INT:
        return _checked(_core.make_const_expr_int(ti.i32, int(number)))
    return _checked(_core.make_const_expr_fp(_dtype(kind), float(number)))


@unless_dead
def operation(name: str, *operands: Expr) -> Expr:
    return variable(getattr(_core, "expr_" + name)(*operands))


@unless_dead
def plus(index: Expr, offset: int) -> Expr:
    return _checked(_core.expr_add(index, literal(offset, Kind.INT))) if offset else index


@unless_dead
def cast(expr: Expr, kind: Kind) -> Expr:
    return variable(_core.value_cast(expr, _dtype(kind)))


@unless_dead
def vector(elements: Sequence[Expr], kind: Kind) -> Expr:
    if len(elements) == 1:
        return elements[0]
    return _checked(trace().builder.make_matrix_expr([len(elements)], _dtype(kind), list(elements), _NO_SOURCE))


@unless_dead
def element(container: Expr, index: Expr) -> Expr:
    """The place `container[index]`, to read with `variable` or write with `assign`."""
    indices = _core.ExprGroup()
    indices.push_back(index)
    return _checked(trace().builder.expr_subscript(container, indices, _NO_SOURCE))


@unless_dead
def assign(place: Expr, expr: Expr) -> None:
    trace().builder.expr_assign(place, expr, _NO_SOURCE)


@contextmanager
def branch(condition: Expr) -> Iterator[None]:
    builder = trace().builder
    builder.begin_frontend_if(condition, _NO_SOURCE)
    builder.begin_frontend_if_true()
    with _block():
        yield
    builder.pop_scope()
    builder.begin_frontend_if_false()  # Taichi crashes on a branch without one
    builder.pop_scope()


@contextmanager
def counted_loop(start: Expr, stop: Expr) -> Iterator[Expr]:
    builder = trace().builder
    index = builder.make_id_expr("")
    builder.begin_frontend_range_for(index, start, stop, _NO_SOURCE)
    with _block():
        yield _checked(index)
    builder.end_frontend_range_for()


@contextmanager
def endless_loop() -> Iterator[None]:
    trace().builder.begin_frontend_while(literal(1, Kind.INT), _NO_SOURCE)
    with _block():
        yield
    trace().builder.pop_scope()


@unless_dead
def leave_loop() -> None:
    trace().builder.insert_break_stmt(_NO_SOURCE)


@unless_dead
def next_iteration() -> None:
    trace().builder.insert_continue_stmt(_NO_SOURCE)


def _declare(kernel: Any, parameter: Parameter) -> Expr:
    dtype, width = _dtype(parameter.kind), trace().layout.width
    if not parameter.is_array:
        slot = kernel.insert_scalar_param(dtype, "")
        return _checked(_core.make_arg_load_expr(slot, dtype, False, True, 0, _NO_SOURCE))
    if parameter.wide and width > 1:
        dtype = _core.get_type_factory_instance().get_tensor_type([width], dtype)
    slot = kernel.insert_ndarray_param(dtype, 1, "", False)
    return _checked(_core.make_external_tensor_expr(dtype, 1, slot, False, 0, _core.BoundaryMode.UNSAFE))


@contextmanager
def _tracing(current: Trace) -> Iterator[None]:
    _traces.append(current)
    try:
        current.callable.finalize_rets()
        yield
        current.callable.finalize_params()
    finally:
        _traces.pop()


def _stock_functions() -> None:
    """Taichi's cache key lists a kernel's functions in the order of their addresses, which differs from run to run.
    So they are made in advance, and used in that order."""

    def address(function: Any) -> int:  # pybind11 keeps it straight after the object's header
        return ctypes.c_size_t.from_address(id(function) + object.__basicsize__).value

    while len(_blank_functions) < _MOST_FUNCTIONS:
        _blank_functions.append(taichi_program().create_function(_core.FunctionKey("stage", next(_function_ids), 0)))
    _blank_functions.sort(key=address)


def define_function(body: Callable[[], None]) -> Any:
    """Trace `body` as a function of its own. It gets what it needs of its callers by `add_parameter`."""
    caller, function = trace(), _blank_functions.pop()

    def generate() -> None:
        callee = Trace(caller.layout, function, caller.config, caller.omitted, subroutines=caller.subroutines)
        with _tracing(callee):
            body()
        caller.size += callee.size

    function.set_function_body(generate)
    return function


def add_parameter(callee: Trace, parameter: Parameter) -> Expr:
    return _declare(callee.callable, parameter)


def call_function(function: Any, arguments: Iterable[tuple[Parameter, Expr]]) -> None:
    group = _core.ExprGroup()
    for parameter, expr in arguments:
        for part in _core.get_external_tensor_real_func_args(expr, _NO_SOURCE) if parameter.is_array else [expr]:
            group.push_back(_checked(part))
    trace().builder.insert_func_call(function, group, _NO_SOURCE)


@contextmanager
def _compile_flags(config: Any) -> Iterator[None]:
    """Set our flags for one kernel only: ordinary Taichi code in the same process needs the usual ones."""
    usual = {name: getattr(config, name) for name in _COMPILE_FLAGS}
    try:
        for name, value in _COMPILE_FLAGS.items():
            setattr(config, name, value)
        yield
    finally:
        for name, value in usual.items():
            setattr(config, name, value)


class Variant(NamedTuple):
    layout: Layout
    is_threaded: bool
    omitted: frozenset[Any]


class CompiledKernel:
    """A loop over tasks, compiled or fetched from the disk cache. Its last argument is the number of tasks.

    `body` is traced with one expression for each parameter.
    """

    def __init__(self, name: str, parameters: Sequence[Parameter], body: Callable[..., None], variant: Variant) -> None:
        program, self.omitted = taichi_program(), variant.omitted
        config = program.config()

        def generate(kernel: Any) -> None:
            with _tracing(Trace(variant.layout, kernel, config, variant.omitted)):
                *arguments, n_tasks = (_declare(kernel, parameter) for parameter in (*parameters, Parameter(Kind.INT)))
                with _loop_over_tasks(n_tasks, variant.is_threaded):
                    body(*arguments)
                self.arena_arrays = set(trace().arena)  # that it uses
                if trace().size > _SLOW_TO_COMPILE:
                    parts = name, *variant.layout.compiled_in, variant.is_threaded, trace().size
                    announce_compile("-".join(map(str, parts)))

        _stock_functions()
        with _compile_flags(config), _without_garbage_collection():
            self.source = program.create_kernel(generate, name, _core.AutodiffMode.NONE)
            self.binary = program.compile_kernel(config, program.get_device_caps(), self.source)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Tracing makes so many objects that the collector would take a third of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def _loop_over_tasks(n_tasks: Expr, threaded: bool) -> Iterator[None]:
    current = trace()
    if threaded:
        current.builder.block_dim(current.layout.interleave)
    else:
        current.builder.strictly_serialize()
    with counted_loop(literal(0, Kind.INT), n_tasks) as index:
        current.task = variable(index)
        current.thread = variable(current.builder.insert_thread_idx_expr() if threaded else literal(0, Kind.INT))
        yield


class Arguments:
    """A kernel's arguments. On the CPU they stay set from one launch to the next. On CUDA they serve one launch only,
    which leaves the device's address of its copy in place of theirs."""

    def __init__(self, kernel: CompiledKernel) -> None:
        self.context = kernel.source.make_launch_context()

    def set_int(self, position: int, value: int) -> None:
        self.context.set_arg_int((position,), value)

    def set_array(self, position: int, address: int, n_bytes: int) -> None:
        # Kernels never ask an array for its shape.
        self.context.set_arg_external_array_with_shape((position,), address, n_bytes, (1,), 0)


class Launches:
    """Launches a kernel, and counts how often."""

    kernel: CompiledKernel
    count = 0

    def launch(self, arguments: Arguments) -> None:
        launch_kernel = taichi_program().launch_kernel
        self.count += 1  # Python takes Ctrl-C only after a call or a jump, so none comes between this and the launch
        launch_kernel(self.kernel.binary, arguments.context)
