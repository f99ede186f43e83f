"""Room for the solver's rows, and the couplings."""

import math

import numpy as np

from ...engine.collision.contacts import Contact
from ...engine.solver.direct.tables import Block, Incidence, Member, Node, Pivot, Row, Workspace
from ...engine.solver.responses import RUN, Change, Run, Term
from ...engine.solver.tables import ActiveRow, Coupling, CouplingPart, DofRow, JointRow, Slot
from ...engine.tables import Dof, Entry
from ...jit import Table
from ...jit.arena import Blueprint
from ...model.assembly import Assembly
from ...model.pairs import Pairs
from . import bounds

_MOST_MEAN_WIDTH = 96  # of the direct solver's matrix, in blocks; a heap of about 300 bodies fits


def pack_joint_rows(blueprint: Blueprint, assembly: Assembly) -> None:
    laws = [(c, False) for c in assembly.couplings if any(map(math.isfinite, c.record.limit))]
    laws += [(c, True) for c in assembly.couplings if c.record.stiffness or c.record.damping]
    records = [coupling.record for coupling, _ in laws]
    first_part, end_part = bounds(record.terms for record in records)
    blueprint.add(
        Coupling,
        len(laws),
        first_part=first_part,
        end_part=end_part,
        is_spring=[is_spring for _, is_spring in laws],
        lower=[record.limit[0] for record in records],
        upper=[record.limit[1] for record in records],
        **{name: [getattr(record, name) for record in records] for name in ("stiffness", "damping", "spring_rest")},
    )
    joints = [joint for coupling, _ in laws for joint in coupling.joints]
    blueprint.add(
        CouplingPart,
        len(joints),
        dof=[joint.first_dof for joint in joints],
        reference=[joint.record.reference for joint in joints],
        coefficients=[coefficients for record in records for _, coefficients in record.terms],
    )
    chains = [dof.chain for dof in assembly.dofs]
    chains += [tuple(sorted({d for j in c.joints for d in chains[j.first_dof]}, reverse=True)) for c, _ in laws]
    first_entry, end_entry = bounds(chains)
    blueprint.add(Entry, sum(map(len, chains)), dof=[dof for chain in chains for dof in chain])
    repeats = np.array([len(DofRow)] * len(assembly.dofs) + [1] * len(laws), int)
    n_rows = int(repeats.sum())
    blueprint.add(JointRow, n_rows, first_entry=first_entry.repeat(repeats), end_entry=end_entry.repeat(repeats))
    blueprint.add(ActiveRow, n_rows)
    places = _places(assembly)
    n_nodes = places[-1] // RUN + 1 if places else 0
    blueprint.contents[Dof.place] = places
    blueprint.counts |= {Change: n_nodes * RUN, Node: n_nodes, Pivot: n_nodes, Workspace: 1}
    blueprint.add(Block, n_nodes * min(n_nodes // 2, _MOST_MEAN_WIDTH))
    n_runs = int(np.array([_n_runs(chain, places) for chain in chains], int) @ repeats)
    _reserve(blueprint, {Run: n_runs, Term: n_runs * RUN, Row: 2 * n_rows, Member: 2 * n_rows, Incidence: 2 * n_runs})


def pack_contact_rows(
    blueprint: Blueprint, assembly: Assembly, pairs: Pairs, capacity: int, width: int, substeps: int
) -> None:
    """In the worst case no two lanes of a block share a slot."""
    n_slots = min(capacity * width, int(pairs.most_points.sum()))
    places = _places(assembly)
    depths = np.array([_n_runs(assembly.chain(root), places) for root in assembly.body_roots], int)
    blueprint.add(Slot, n_slots)
    depth = int((depths[pairs.body_a] + depths[pairs.body_b]).max(initial=0))
    _reserve(blueprint, {Run: n_slots * depth, Term: n_slots * depth * RUN})
    _reserve(blueprint, {Row: capacity, Member: capacity, Incidence: capacity * depth})
    blueprint.add(Contact, capacity * (2 if substeps > 1 else 1))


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
