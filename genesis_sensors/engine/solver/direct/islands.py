"""Splits a lane's rows into islands that share no dof, and orders each for a sparse factorization."""

from ....jit import Var, backwards, break_if, forever, maximum, stage, when
from ...algebra import Mat3
from ..responses import Responses, Run
from .tables import Incidence, Member, Node, Pivot, Row, work


def clear_graph() -> None:
    work.n_rows = work.n_incidences = 0
    for node in Node.all():
        node.last_incidence = node.pivot = -1


def add_to_graph(row: Row, responses: Responses) -> None:
    row.is_taken, row.first_incidence = 0, work.n_incidences
    for back in backwards(responses.end_run - responses.first_run):  # roots first
        run, incidence = Run(responses.first_run + back), Incidence(work.n_incidences)
        incidence.row, incidence.run, incidence.previous = row.index, run.index, Node.of(run).last_incidence
        Node.of(run).last_incidence = incidence.index
        work.n_incidences += 1
    row.end_incidence = work.n_incidences


@stage
def find_island(seed: Row) -> None:
    """Breadth first. Eliminated backwards, that is the reverse Cuthill-McKee order, in which a tree, a tower or a
    loaded tray fills nothing in."""
    work.n_members, work.n_pivots, work.excess = 0, 0, 0.0
    _take(seed)
    visited = Var(0)
    with forever():
        break_if(visited.value == work.n_pivots)
        incidence = Var(Node(Pivot(visited.value).node).last_incidence)
        with forever():
            break_if(incidence.value < 0)
            _take(Row(Incidence(incidence.value).row))
            incidence.value = Incidence(incidence.value).previous
        visited.value += 1
    _lay_out_envelope()


def _take(row: Row) -> None:
    with when(row.is_taken == 0):
        row.is_taken, Member(work.n_members).row = 1, row.index
        work.n_members, work.excess = work.n_members + 1, maximum(work.excess, row.excess)
        reach = Var(0)
        for incidence in row.incidences():
            run = Run(incidence.run)
            node = Node.of(run)
            with when(node.pivot < 0):
                node.pivot, Pivot(work.n_pivots).node, Pivot(work.n_pivots).reach = work.n_pivots, node.index, 0
                work.n_pivots += 1
            incidence.pivot, incidence.jacobian = node.pivot, Mat3(*(term.response for term, _ in run.terms()))
            reach.value = maximum(reach.value, node.pivot)
        for incidence in row.incidences():
            pivot = Pivot(incidence.pivot)
            pivot.reach = maximum(pivot.reach, reach.value)


def _lay_out_envelope() -> None:
    work.n_blocks, work.cost = 0, 0.0
    for pivot in Pivot.of_island():
        pivot.first_block, width = work.n_blocks, pivot.reach - pivot.index
        work.n_blocks += width
        work.cost += width * width
