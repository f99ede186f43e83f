"""Room for the solver's rows."""

from itertools import chain as joined

import numpy as np
from numpy.typing import NDArray

from ...engine.collision.contacts import Contact
from ...engine.loops import LoopImpulses
from ...engine.solver.contact_torques import ContactTorque, SlotTorque
from ...engine.solver.direct.tables import Block, Incidence, Member, Node, Pivot, Row, Workspace
from ...engine.solver.responses import RUN, Change, Run, Term
from ...engine.solver.tables import ActiveRow, DofRow, JointRow, LastingRow, Slot
from ...engine.tables import Dof, Entry
from ...jit import Table
from ...jit.arena import Blueprint
from ...model.assembly import Assembly
from ...model.pairs import Pairs
from . import bounds
from .mechanisms import pack_actuators, pack_ball_limits, pack_couplings

_MOST_MEAN_WIDTH = 96  # of the direct solver's matrix, in blocks; a heap of about 300 bodies fits


def pack_joint_rows(blueprint: Blueprint, assembly: Assembly, h: float, has_limits: bool) -> None:
    chains, n_dof_rows = [dof.chain for dof in assembly.dofs], len(assembly.dofs) * len(DofRow)
    shared = pack_couplings(blueprint, assembly, h)
    shared += pack_ball_limits(blueprint, assembly, n_dof_rows + len(shared), h, has_limits)
    shared += pack_actuators(blueprint, assembly, n_dof_rows + len(shared), h)
    chains += [tuple(sorted(set(joined(*(chains[dof] for dof in dofs))), reverse=True)) for dofs in shared]
    first_entry, end_entry = bounds(chains)
    blueprint.add(Entry, sum(map(len, chains)), dof=[dof for chain in chains for dof in chain])
    repeats = np.array([len(DofRow)] * len(assembly.dofs) + [1] * len(shared), int)
    n_rows = int(repeats.sum())
    trees = np.array([assembly.links[assembly.dofs[chain[0]].joint.link].tree for chain in chains], int)
    columns = {"first_entry": first_entry, "end_entry": end_entry, "tree": trees}
    blueprint.add(LastingRow, n_rows, **{name: column.repeat(repeats) for name, column in columns.items()})
    places = _places(assembly)
    n_nodes = places[-1] // RUN + 1 if places else 0
    blueprint.contents[Dof.place] = places
    blueprint.counts |= {Change: n_nodes * RUN, Node: n_nodes, Pivot: n_nodes, Workspace: 1}
    blueprint.add(Block, n_nodes * min(n_nodes // 2, _MOST_MEAN_WIDTH))
    n_runs = int(np.array([_n_runs(chain, places) for chain in chains], int) @ repeats)
    _reserve(blueprint, {JointRow: n_rows, ActiveRow: n_rows, Run: n_runs, Term: n_runs * RUN})
    _reserve(blueprint, {Row: 2 * n_rows, Member: 2 * n_rows, Incidence: 2 * n_runs})


def pack_loop_rows(blueprint: Blueprint, assembly: Assembly, n_welds: int, width: int) -> None:
    """In the worst case no two lanes of a block weld the same links."""
    n_loops, bodies = len(assembly.loops), np.arange(len(assembly.body_roots))
    depth, n_rows = _most_runs(assembly, bodies, bodies[:, None]), (n_loops + n_welds * width) * LoopImpulses.size
    _reserve(blueprint, {JointRow: n_rows, ActiveRow: n_rows})
    _reserve_runs(blueprint, n_rows, (n_loops + n_welds) * (LoopImpulses.size + 1), depth)  # a range is two laws


def pack_contact_rows(
    blueprint: Blueprint, assembly: Assembly, pairs: Pairs, capacity: int, width: int, substeps: int, has_torques: bool
) -> None:
    """In the worst case no two lanes of a block share a slot."""
    n_slots = min(capacity * width, int(pairs.most_points.sum()))
    depth = _most_runs(assembly, pairs.body_a, pairs.body_b)
    blueprint.add(Slot, n_slots)
    _reserve_runs(blueprint, n_slots, capacity, depth)
    blueprint.add(Contact, capacity * (2 if substeps > 1 else 1))
    if has_torques:
        _reserve(
            blueprint, {SlotTorque: n_slots, ContactTorque: capacity, JointRow: 3 * n_slots, ActiveRow: 3 * n_slots}
        )
        _reserve_runs(blueprint, 3 * n_slots, 3 * capacity, depth)


def _most_runs(assembly: Assembly, a: NDArray[np.integer], b: NDArray[np.integer]) -> int:
    """Of a row between bodies a and b. The runs of a first joint that moves both count once."""
    places, chains = _places(assembly), [assembly.chain(root) for root in assembly.body_roots]
    trunks = [tuple(dof for dof in c if assembly.dofs[dof].joint is assembly.dofs[c[-1]].joint) for c in chains]
    depths, shared = (np.array([_n_runs(dofs, places) for dofs in lists], np.int32) for lists in (chains, trunks))
    tops = np.array([chain[-1] if chain else -1 for chain in chains])
    return int((depths[a] + depths[b] - shared[a] * (tops[a] == tops[b])).max(initial=0))


def _reserve_runs(blueprint: Blueprint, n_constraints: int, n_laws: int, depth: int) -> None:
    """For a block's constraints, and for one lane's laws in the direct solver."""
    _reserve(blueprint, {Run: n_constraints * depth, Term: n_constraints * depth * RUN})
    _reserve(blueprint, {Row: n_laws, Member: n_laws, Incidence: n_laws * depth})


def _places(assembly: Assembly) -> list[int]:
    """Trees that shared a run would be one island."""
    places: list[int] = []
    for dof in assembly.dofs:
        place = places[-1] + 1 if places else 0
        places.append(place if len(dof.chain) > 1 else -(-place // RUN) * RUN)
    return places


def _n_runs(chain: tuple[int, ...], places: list[int]) -> int:
    return len({places[dof] // RUN for dof in chain})


def _reserve(blueprint: Blueprint, counts: dict[type[Table], int]) -> None:
    blueprint.counts |= {table: blueprint.counts.get(table, 0) + count for table, count in counts.items()}
