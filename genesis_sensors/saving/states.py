"""States in memory, and which scenes take them."""

from dataclasses import dataclass
from typing import Any

from ..common.validation import brief
from ..errors import ArgumentError
from ..host.simulation import Simulation, Snapshot
from ..model.digest import digest
from ..sensors.suite import Suite


@dataclass(frozen=True)
class SimState:
    """What `scene.get_state()` returns, for `scene.reset(state)`. Its contents are not public."""

    _snapshot: Snapshot
    _form: dict[str, Any]
    _t: int
    _sensor_arrays: tuple[Any, ...] = ()


def form_of(simulation: Simulation, suite: Suite) -> dict[str, Any]:
    """What two scenes must share for a state of one to be valid in the other. The keys appear in error messages."""
    return {
        "dt": simulation.sim.dt,
        "substeps": simulation.sim.substeps,
        "n_envs": simulation.arena.n_envs,
        "precision": simulation.arena.layout.precision,
        "other links, joints, shapes or collision filters": digest(simulation.assembly, simulation.pairs),
        "other sensors": suite.form(),
        "another max_collision_pairs, max_control_delay, max_dynamic_constraints or layout": tuple(
            simulation.arena.counts.values()
        ),
    }


def check_state(state: Any, form: dict[str, Any]) -> None:
    rule = "state must come from get_state() of this scene, or of one that is built the same way"
    if not isinstance(state, SimState):
        raise ArgumentError(f"{rule}; got {brief(state)}.")
    for name, own in form.items():
        if (theirs := state._form[name]) != own:
            difference = f"{name}={theirs}, not {own}" if isinstance(own, int | float) else name
            raise ArgumentError(f"{rule}; its scene has {difference}.")
