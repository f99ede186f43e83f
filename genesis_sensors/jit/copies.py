"""Copies, inside a kernel, between the arena and another array."""

from . import taichi_ir as ir
from .flow import loop
from .lanes import Value
from .launch import INTS, REALS, Buffer
from .stages import stage
from .tables import Header, Scope
from .taichi_ir import Kind

STAGING = REALS, INTS  # as a kernel's parameters: its numbers and its plan


@stage
def copy_staged(numbers: Buffer, plan: Buffer, outwards: bool) -> None:
    """For the block in hand."""
    trace, arena = ir.trace(), Buffer.of_arena(Kind.REAL)
    width, block_start = trace.layout.width, trace.first_env * Header.read(Header.STRIDE[Scope.STATE, Kind.REAL])
    for item in loop(plan[0]):
        offset, first_place, row_size = (plan[item * 3 + k] for k in (1, 2, 3))
        inside = arena, [block_start + offset + lane for lane in range(width)]
        outside = numbers, [first_place + (trace.first_env + lane) * row_size for lane in range(width)]
        copy_numbers(inside, outside, outwards)


def copy_numbers(inside: tuple[Buffer, list[Value]], outside: tuple[Buffer, list[Value]], outwards: bool) -> None:
    """Between places in the arena and places in another array."""
    (source, origins), (target, places) = (inside, outside) if outwards else (outside, inside)
    for place, number in zip(places, [source[origin] for origin in origins]):
        target[place] = number
