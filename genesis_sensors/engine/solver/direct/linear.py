"""Solves for a Newton step. Each row's impulse changes by d - K J dx, so (I + sum J' K J) dx = sum J' d.

Sliding makes K unsymmetric, so this is an LU factorization, of the matrix's envelope in blocks of 3 x 3.
"""

from typing import TypeVar

from ....jit import Value, Var, backwards, loop, minimum, otherwise, skip_if, stage, when
from ...algebra import Mat3, Vec3, X, Y, Z
from .tables import Block, Pivot, Row, work

T = TypeVar("T", Value, Vec3)


def solve_newton_step() -> None:
    """From each row's `stiffness` and `step`, which then holds the whole change in its impulse."""
    _assemble()
    _factor()
    _substitute()


@stage
def _assemble() -> None:
    for block in Block.head(work.n_blocks):
        block.in_row = block.in_column = Mat3.zero()
    for pivot in Pivot.of_island():
        pivot.diagonal, pivot.step = Mat3(X, Y, Z), Vec3.zero()
    for row, rows in Row.by_size():
        row.push(row.step.times(rows), Pivot.step)
        stiffness = _within(row.stiffness, rows)
        skip_if(stiffness.parts[0] == 0.0)
        is_symmetric = stiffness.axes[0].norm2() == stiffness.parts[0] * stiffness.parts[0]
        for a in row.incidences():
            pushed = a.jacobian.T @ stiffness
            Pivot(a.pivot).diagonal += pushed @ a.jacobian
            for b in row.incidences():
                skip_if((b.pivot == a.pivot) | (is_symmetric & (b.pivot < a.pivot)))
                product = pushed @ b.jacobian
                with when(a.pivot < b.pivot):
                    block = Pivot(a.pivot).block(b.pivot)
                    block.in_row += product
                    with when(is_symmetric):
                        block.in_column += product
                with otherwise():
                    Pivot(b.pivot).block(a.pivot).in_column += product.T


@stage
def _factor() -> None:
    """Crout's order. `in_row` becomes L, and `in_column` the transpose of U."""
    for i in Pivot.backwards(work.n_pivots):
        diagonal = Var(i.diagonal)
        for ahead in backwards(i.reach - i.index):
            j = Pivot(i.index + 1 + ahead)
            block = i.block(j.index)
            lower, upper = Var(block.in_row), Var(block.in_column)
            for k in loop(minimum(i.reach, j.reach) - j.index):
                of_i, of_j = Block(block.index + 1 + k), Block(j.first_block + k)
                lower.value -= of_i.in_row @ of_j.in_column.T
                upper.value -= of_i.in_column @ of_j.in_row.T
            factors = j.diagonal
            block.in_row = in_row = Mat3(*_forward(factors.T, *lower.value.axes, is_unit=False))
            block.in_column = in_column = Mat3(*_forward(factors, *upper.value.axes, is_unit=True))
            diagonal.value -= in_row @ in_column.T
        i.diagonal = _decompose(diagonal.value)


@stage
def _substitute() -> None:
    for i in Pivot.backwards(work.n_pivots):
        rest = Var(i.step)
        for j in Pivot.between(i.index + 1, i.reach + 1):
            rest.value -= i.block(j.index).in_row @ j.step
        x, y, z = rest.value
        i.step = Vec3(*_forward(i.diagonal, x, y, z, is_unit=True))
    for i in Pivot.of_island():
        i.step = step = _backward(i.diagonal, i.step)
        for j in Pivot.between(i.index + 1, i.reach + 1):
            j.step -= i.block(j.index).in_column.T @ step
    for row, rows in Row.by_size():
        row.step -= _within(row.stiffness, rows) @ row.speed(Pivot.step)


def _within(matrix: Mat3, rows: Vec3) -> Mat3:
    return Mat3(*(column.times(rows) * is_used for column, is_used in zip(matrix.axes, rows)))


def _decompose(matrix: Mat3) -> Mat3:
    """L and U in one, with the inverses of U's diagonal. An inverse by cofactors would lose the soft directions."""
    (a, d, g), (b, e, h), (c, f, i) = matrix.axes
    a = 1.0 / a
    d, g = d * a, g * a
    e, f = 1.0 / (e - d * b), f - d * c
    h = (h - g * b) * e
    return Mat3(Vec3(a, d, g), Vec3(b, e, h), Vec3(c, f, 1.0 / (i - g * c - h * f)))


def _forward(factors: Mat3, x: T, y: T, z: T, is_unit: bool) -> tuple[T, T, T]:
    """Substitution with the lower triangle of `factors`, whose diagonal is 1 or holds inverses."""
    (a, d, g), (_, e, h), (_, _, i) = factors.axes
    scales = (1.0, 1.0, 1.0) if is_unit else (a, e, i)
    x = x * scales[0]
    y = (y - x * d) * scales[1]
    return x, y, (z - x * g - y * h) * scales[2]


def _backward(factors: Mat3, right: Vec3) -> Vec3:
    (a, _, _), (b, e, _), (c, f, i) = factors.axes
    z = right.z * i
    y = (right.y - f * z) * e
    return Vec3((right.x - b * y - c * z) * a, y, z)
