"""Stages: the parts of a kernel that are traced as functions of their own. They change no result."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

from . import taichi_ir as ir
from .flow import when
from .lanes import Struct, Value, value
from .launch import Buffer
from .tables import Table
from .taichi_ir import Parameter

P = ParamSpec("P")


def stage(function: Callable[P, None]) -> Callable[P, None]:
    """Trace a function apart from its caller. It may take narrow values, structs of them, records and buffers.

    In a kernel's own body, Taichi loads an array's address again after every store. A function gets the addresses as
    arguments, and they stay in registers once LLVM has inlined it, which it does up to a few thousand statements.
    """

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> None:
        caller = ir.trace()

        def body() -> None:
            callee = ir.trace()
            callee.arena = ir.OnDemand(lambda array: ir.capture(callee, array, caller.arena[array]))
            callee.bases = ir.OnDemand(lambda segment: _passed(callee, caller.bases[segment]))
            callee.first_env, callee.lane = _passed(callee, caller.first_env), _passed(callee, caller.lane)
            named = {name: _passed(callee, argument) for name, argument in keywords.items()}
            function(*(_passed(callee, argument) for argument in arguments), **named)

        ir.call_function(body)

    return call


def own_block(function: Callable[P, None]) -> Callable[P, None]:
    """For a long function that shares variables with its caller, and so cannot be a stage. Taichi's time to compile
    a statement grows with everything else in its block."""

    @wraps(function)
    def in_own_block(*arguments: P.args, **keywords: P.kwargs) -> None:
        with when(value(True)):
            function(*arguments, **keywords)

    return in_own_block


def _passed(callee: ir.Trace, argument: Any) -> Any:
    """The caller's argument, as the stage sees it."""
    if isinstance(argument, Value) and argument.number is None:
        if argument.wide:
            raise TypeError("A stage cannot take a wide value: pass it in a scratch column.")
        return Value(ir.capture(callee, Parameter(argument.kind), argument.expr), argument.kind)
    if isinstance(argument, Struct):
        return argument.map(lambda part: _passed(callee, part))
    if isinstance(argument, Table):
        return type(argument)(_passed(callee, argument.index))
    if isinstance(argument, Buffer):
        return Buffer(ir.capture(callee, Parameter(argument.kind, is_array=True), argument.expr), argument.kind)
    return argument
