"""Rows in factor coordinates. With M = L'DL, a row's response is D^(-1/2) L^(-T) J'.

It is as sparse as the tree, and serves both to read the row's velocity and to apply its impulse. It is stored for
three consecutive dofs at a time, which is how legs and free joints come, so that the sweeps' loops stay short.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

from ...jit import Column, Int, Real, Table, Value, Var, lanes, scratch, shared, when
from ..algebra import Vec3
from ..tables import Dof, env

Work = TypeVar("Work", Value, Vec3)

RUN = 3


class Change(Table):
    """A dof's change in velocity over the substep, in factor coordinates. Each tree is padded to whole runs."""

    value = scratch(Real)
    free = scratch(Real)  # without constraints
    before_sweep = scratch(Real)
    momentum = scratch(Real)


class Run(Table):
    first_dof = shared(Int)

    def terms(self) -> list[tuple[Term, Change]]:
        term, change = Term(self.index * RUN), Change(self.first_dof)
        return [(term.after(k), change.after(k)) for k in range(RUN)]


class Term(Table):
    """One dof of a run, for a contact's three rows or, in x alone, for a joint row."""

    response = scratch(Vec3)


def take_response(dof: Dof, work: Column[Work]) -> Work:
    """One dof of D^(-1/2) L^(-T) work. Call it from the leaves to the root; it leaves `work` zero."""
    amount = work[dof]
    dof.clear(work)
    for entry, ancestor in dof.ancestors():
        work[ancestor] -= amount * entry.factor
    return amount * dof.scale


class Responses:
    """The runs of one slot or joint row."""

    def __init__(self, first_run: Value, end_run: Value) -> None:
        self.first_run, self.end_run = first_run, end_run

    @staticmethod
    def store(responses: Iterator[tuple[Dof, Vec3]]) -> Responses:
        """From responses in descending order of dof."""
        first_run, open_run = env.n_runs, Var(-1)
        for dof, response in responses:
            with when(dof.place // RUN != open_run.value):
                open_run.value = dof.place // RUN
                run = Run(env.n_runs)
                run.first_dof = open_run.value * RUN
                for term, _ in run.terms():
                    term.response = Vec3.zero()
                env.n_runs += 1
            Term((env.n_runs - 1) * RUN + dof.place % RUN).response = response
        return Responses(first_run, env.n_runs)

    def velocity(self, rows: Vec3, change: Column[Value] = Change.value) -> Vec3:
        """`rows` holds a 1 for each row that is wanted, and a 0 for the others."""
        total = Var(lanes(Vec3.zero()))
        for run in Run.between(self.first_run, self.end_run):
            a, b, c = (term.response.times(rows) * change[of_dof] for term, of_dof in run.terms())
            total.value += a + b + c
        return total.value.times(rows)

    def diagonal(self) -> Vec3:
        return self._sum(lambda response: response.times(response))

    def off_diagonal(self) -> Vec3:
        """How the rows move each other: the second and third, the first and second, and the first and third."""
        return self._sum(lambda r: Vec3(r.y * r.z, r.x * r.y, r.x * r.z))

    def _sum(self, function: Callable[[Vec3], Vec3]) -> Vec3:
        total = Var(lanes(Vec3.zero()))
        for term in Term.between(self.first_run * RUN, self.end_run * RUN):
            total.value += function(term.response)
        return total.value

    def apply(self, impulse: Vec3, change: Column[Value] = Change.value) -> None:
        for run in Run.between(self.first_run, self.end_run):
            updates = [(of_dof, change[of_dof] + term.response.dot(impulse)) for term, of_dof in run.terms()]
            for of_dof, value in updates:
                change[of_dof] = value
