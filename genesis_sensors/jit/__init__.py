"""How physics written in plain Python becomes one Taichi kernel.

A stage runs once, when its kernel is traced. Each operation on a `Value` then appends a statement to the kernel,
`for ... in loop(n)` appends a loop, and `with when(...)` a branch. docs/architecture.md gives the rules.
"""

from .flow import Var, backwards, break_if, each_distinct, each_lane, forever, loop, otherwise, skip_if, when
from .lanes import Struct, Value, any_lane, clamp, double, floor, lanes, maximum, minimum, select, sqrt, to_int, to_real
from .launch import INT, INTS, REALS, Buffer, each_block, each_env, env_indices, kernel
from .stages import own_block, rare_stage, section, stage, subroutine
from .tables import Column, Int, Real, Switch, Table, constant, parameter, scratch, shared, state

__all__ = [
    "INT",
    "INTS",
    "REALS",
    "Buffer",
    "Column",
    "Int",
    "Real",
    "Struct",
    "Switch",
    "Table",
    "Value",
    "Var",
    "any_lane",
    "backwards",
    "break_if",
    "clamp",
    "constant",
    "double",
    "each_block",
    "each_distinct",
    "each_env",
    "each_lane",
    "env_indices",
    "floor",
    "forever",
    "kernel",
    "lanes",
    "loop",
    "maximum",
    "minimum",
    "otherwise",
    "own_block",
    "parameter",
    "rare_stage",
    "scratch",
    "section",
    "select",
    "shared",
    "skip_if",
    "sqrt",
    "stage",
    "state",
    "subroutine",
    "to_int",
    "to_real",
    "when",
]
