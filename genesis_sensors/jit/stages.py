"""Stages: the parts of a kernel that are traced as functions of their own. They change no result."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec

from . import taichi_ir as ir
from .flow import when
from .lanes import Struct, Value, value
from .launch import Buffer
from .tables import Header, Segment, Table
from .taichi_ir import Kind, Parameter

P = ParamSpec("P")


def stage(function: Callable[P, None]) -> Callable[P, None]:
    """Trace a function apart from its caller. It may take narrow values, structs, records, buffers, and named tuples of
    those.

    In a kernel's own body, Taichi loads an array's address again after every store. A function gets the addresses as
    arguments, and they stay in registers once LLVM has inlined it, which it does up to a few thousand statements.
    """

    @wraps(function)
    @ir.unless_dead
    def call(*arguments: P.args, **keywords: P.kwargs) -> None:
        _Function(function, arguments, keywords).call(arguments, keywords)

    return call


def subroutine(function: Callable[P, None]) -> Callable[P, None]:
    """A stage that is traced and compiled once, however often a kernel calls it. So all calls must pass the same kinds
    of number and no literals, and stand either all inside `each_lane` or all outside it."""

    @wraps(function)
    @ir.unless_dead
    def call(*arguments: P.args, **keywords: P.kwargs) -> None:
        known = ir.trace().subroutines
        if function not in known:
            known[function] = _Function(function, arguments, keywords)
        known[function].call(arguments, keywords)

    return call


def rare_stage(function: Callable[P, None]) -> Callable[P, None]:
    """A stage that most scenes never reach. Inlined, it would cost them time all the same, as LLVM hoists its
    addresses out of the branch. A second call, which never runs, keeps it apart."""

    @wraps(function)
    @ir.unless_dead
    def call(*arguments: P.args, **keywords: P.kwargs) -> None:
        traced = _Function(function, arguments, keywords)
        traced.call(arguments, keywords)
        with when(Header.read(Header.N_ENVS) < 0):
            traced.call(arguments, keywords)

    return call


def section(function: Callable[P, None]) -> Callable[P, None]:
    """A large part of a kernel that stays a function of its own on the CPU, with its stages inlined into it. The
    time that LLVM takes grows with the square of a function's size."""
    inlined = stage(function)
    apart = rare_stage(inlined)

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> None:
        (inlined if ir.trace().layout.is_gpu else apart)(*arguments, **keywords)

    return call


def own_block(function: Callable[P, None]) -> Callable[P, None]:
    """For a long function that shares variables with its caller, and so cannot be a stage. Taichi's time to compile
    a statement grows with everything else in its block."""

    @wraps(function)
    def in_own_block(*arguments: P.args, **keywords: P.kwargs) -> None:
        with when(value(True)):
            function(*arguments, **keywords)

    return in_own_block


class _Function:
    """Its parameters are the caller's inputs, then the arrays and the segments' bases in the order of first use."""

    def __init__(self, function: Callable[..., None], arguments: Sequence[Any], keywords: dict[str, Any]) -> None:
        self._name, self._used = function.__name__, list[Parameter | Segment]()
        self._parameters = [parameter for parameter, _ in _inputs(arguments, keywords)]
        caller = ir.trace()

        def body() -> None:
            callee = ir.trace()

            def declare(parameter: Parameter, _: ir.Expr = None) -> ir.Expr:
                return ir.add_parameter(callee, parameter)

            def use(part: Parameter | Segment) -> ir.Expr:
                self._used.append(part)
                return declare(part if isinstance(part, Parameter) else Parameter(Kind.INT))

            callee.arena, callee.bases = ir.OnDemand(use), ir.OnDemand(lambda segment: Value(use(segment), Kind.INT))
            callee.first_env, callee.lane = _replaced(caller.first_env, declare), _replaced(caller.lane, declare)
            positional = [_replaced(argument, declare) for argument in arguments]
            function(*positional, **{name: _replaced(argument, declare) for name, argument in keywords.items()})

        self._function = ir.define_function(body)

    def call(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> None:
        caller, inputs = ir.trace(), _inputs(arguments, keywords)
        if [parameter for parameter, _ in inputs] != self._parameters:
            raise TypeError(f"{self._name} is called with other kinds of number than it was traced with.")
        for part in self._used:
            if isinstance(part, Parameter):
                inputs.append((part, caller.arena[part]))
            else:
                inputs.append((Parameter(Kind.INT), caller.bases[part].expr))
        ir.call_function(self._function, inputs)


def _inputs(arguments: Sequence[Any], keywords: dict[str, Any]) -> list[tuple[Parameter, ir.Expr]]:
    inputs: list[tuple[Parameter, ir.Expr]] = []
    for argument in (ir.trace().first_env, ir.trace().lane, *arguments, *keywords.values()):
        _replaced(argument, lambda parameter, expr: inputs.append((parameter, expr)))
    return inputs


def _replaced(argument: Any, replace: Callable[[Parameter, ir.Expr], ir.Expr]) -> Any:
    """An argument, with another expression for each number or buffer that is known only at run time."""
    if isinstance(argument, Value) and argument.number is None:
        if argument.wide:
            raise TypeError("A stage cannot take a wide value: pass it in a scratch column.")
        return Value(replace(Parameter(argument.kind), argument.expr), argument.kind)
    if isinstance(argument, Struct):
        return argument.map(lambda part: _replaced(part, replace))
    if isinstance(argument, tuple) and hasattr(argument, "_make"):
        return argument._make(_replaced(part, replace) for part in argument)
    if isinstance(argument, Table):
        return type(argument)(_replaced(argument.index, replace))
    if isinstance(argument, Buffer):
        expr = replace(Parameter(argument.kind, is_array=True, wide=argument.wide), argument.expr)
        return Buffer(expr, argument.kind, argument.wide, _replaced(argument.start, replace))
    return argument
