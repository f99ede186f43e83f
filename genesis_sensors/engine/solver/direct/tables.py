"""One lane's constraints and unknowns, in double precision."""

from __future__ import annotations

from collections.abc import Iterator

from ....jit import Column, Int, Real, Table, Value, Var, double, otherwise, shared, when
from ...algebra import Mat3, Vec3, X
from ..contact_law import TANGENTS
from ..responses import RUN, Run


class Workspace(Table):
    """One record: the lane's rows, and the island in hand."""

    n_rows = shared(Int)
    n_incidences = shared(Int)
    n_members = shared(Int)
    n_pivots = shared(Int)
    n_blocks = shared(Int)
    cost = shared(Real, precise=True)  # products of two blocks in a factorization
    excess = shared(Real, precise=True)  # the largest of the island's rows, as are the next two
    steady_excess = shared(Real, precise=True)  # over the tolerance of a steady load
    error = shared(Real, precise=True)  # m/s
    barrier = shared(Real, precise=True)  # as a share of what it was at the start
    step_length = shared(Real, precise=True)


work = Workspace()


class Row(Table):
    """A `Law`, with the state of its iteration."""

    first_incidence = shared(Int)
    end_incidence = shared(Int)
    is_taken = shared(Int)  # by an island
    offset = shared(Vec3, precise=True)
    r = shared(Vec3, precise=True)
    diagonal = shared(Vec3, precise=True)  # of Delassus + r
    mobility = shared(Real, precise=True)  # the largest of those
    low = shared(Real, precise=True)
    high = shared(Real, precise=True)
    allowance = shared(Real, precise=True)
    friction = shared(Real, precise=True)
    warm_impulse = shared(Vec3, precise=True)
    swept = shared(Vec3, precise=True)  # the impulse that the sweeps left
    result = shared(Vec3, precise=True)  # this and the next two are those of the best iterate
    residual = shared(Real, precise=True)
    excess = shared(Real, precise=True)  # its error over its tolerance
    impulse = shared(Vec3, precise=True)
    miss = shared(Real, precise=True)  # the speed by which it misses its law
    iterate_excess = shared(Real, precise=True)
    vel = shared(Vec3, precise=True)  # offset + J dv
    stiffness = shared(Mat3, precise=True)  # a Newton step changes the impulse by step - stiffness * J dv
    step = shared(Vec3, precise=True)
    slacks = shared(Vec3, precise=True)  # of the lower and the upper bound; this and the rest serve the interior method
    slip = shared(Vec3, precise=True)  # a bound on the slip speed, and the slip
    weights = shared(Vec3, precise=True)  # of the barriers of the two bounds and the cone
    slacks_step = shared(Vec3, precise=True)
    slip_step = shared(Vec3, precise=True)

    @staticmethod
    def of_island() -> Iterator[Row]:
        return (Row(member.row) for member in Member.head(work.n_members))

    @staticmethod
    def by_size() -> Iterator[tuple[Row, Vec3]]:
        """As `of_island`, each with a 1 for the rows that can bear an impulse. The caller's body is traced for one row
        and for three, and the zeros fold away."""
        for row in Row.of_island():
            with when(row.friction == 0.0):
                yield row, X
            with otherwise():
                yield row, X + TANGENTS

    @property
    def error(self) -> Vec3:
        return self.vel + self.r.times(self.impulse)

    def incidences(self) -> Iterator[Incidence]:
        return Incidence.between(self.first_incidence, self.end_incidence)

    def speed(self, column: Column[Vec3]) -> Vec3:
        """Its Jacobian times a column of the pivots."""
        total = Var(double(Vec3.zero()))
        for incidence in self.incidences():
            total.value += incidence.jacobian @ column[Pivot(incidence.pivot)]
        return total.value

    def push(self, impulse: Vec3, column: Column[Vec3]) -> None:
        with when(impulse.norm2() > 0.0):
            for incidence in self.incidences():
                column[Pivot(incidence.pivot)] += incidence.jacobian.T @ impulse


class Member(Table):
    row = shared(Int)


class Node(Table):
    """Three dofs that make a run. Two nodes are neighbours if some row moves both."""

    last_incidence = shared(Int)  # or -1
    pivot = shared(Int)  # or -1, if no island has taken it

    @staticmethod
    def of(run: Run) -> Node:
        return Node(run.first_dof // RUN)


class Incidence(Table):
    """Where a row meets a node."""

    row = shared(Int)
    run = shared(Int)
    previous = shared(Int)  # of the same node, or -1
    pivot = shared(Int)  # this and the next are set when an island takes the row
    jacobian = shared(Mat3, precise=True)  # in factor coordinates


class Pivot(Table):
    """A node of the island, in the order found. They are eliminated from the last to the first."""

    node = shared(Int)
    reach = shared(Int)  # its last neighbour, up to which its row and its column of the matrix are stored
    first_block = shared(Int)
    diagonal = shared(Mat3, precise=True)
    step = shared(Vec3, precise=True)
    change = shared(Vec3, precise=True)  # as in `Change`

    @staticmethod
    def of_island() -> Iterator[Pivot]:
        return Pivot.head(work.n_pivots)

    def block(self, later: Value) -> Block:
        return Block(self.first_block + later - self.index - 1)


class Block(Table):
    """Where pivot i meets a later pivot j: the matrix's block (i, j), and the transpose of its block (j, i)."""

    in_row = shared(Mat3, precise=True)
    in_column = shared(Mat3, precise=True)
