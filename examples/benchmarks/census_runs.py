"""Runs one robot file, and says what became of it."""

import contextlib
import re
import traceback
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from census_bodies import (
    adopt_inertials,
    configuration_differences,
    count_differences,
    inertial_differences,
    limit_differences,
)
from census_causes import ADDED_MASS, cause_of
from census_dynamics import DT, actuator_differences, motion_differences
from census_pair_rules import pair_frictions, rule_differences
from census_pairs import pair_differences
from census_reference import compiled, data_at, gravity_of, quiet_mujoco, random_qpos, without_limits
from census_subject import Difference, Subject, build

import genesis_sensors as gs
from genesis_sensors.errors import GenesisException, GenesisWarning

MJCF, URDF, OTHER = "MJCF", "URDF", "other XML"  # the last is what MuJoCo refuses, or finds empty
RAN, REFUSED, DIVERGED, CRASHED = "ran", "refused", "diverged", "crashed"
_N_STEPS, _N_POSES, _SEED = 10, 3, 0


@dataclass
class Result:
    """`reason` is why it did not run. `checked` holds what the comparison could cover."""

    format: str
    outcome: str = RAN
    reason: str = ""
    differences: list[Difference] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    checked: dict[str, int] = field(default_factory=dict)

    @property
    def silent(self) -> list[Difference]:
        return [difference for difference in self.differences if not cause_of(difference, self.warnings)]

    @property
    def causes(self) -> set[str]:
        return {cause for difference in self.differences if (cause := cause_of(difference, self.warnings))}


def run_file(file: Path) -> Result:
    if file.suffix.lower() == ".urdf":
        return _only_step(URDF, lambda: gs.morphs.URDF(file=str(file)))
    if (model := compiled(file)) is None:
        return _only_step(OTHER, lambda: gs.morphs.MJCF(file=str(file)))
    return run_mjcf(model, file)


def run_mjcf(model: Any, file: Path) -> Result:
    """Step the file with its own time step and gravity, and compare it with MuJoCo's `model`, which may be changed."""
    result = Result(MJCF)
    with _watching(result, may_refuse=True):
        subject = build(model, file, model.opt.timestep, gravity_of(model))
        _step(subject.scene, result)
    if result.outcome in (RAN, DIVERGED):
        with _watching(result, may_refuse=False), quiet_mujoco():
            _compare(subject, file, result)
    return result


def _only_step(format: str, morph: Callable[[], Any]) -> Result:
    result = Result(format)
    with _watching(result, may_refuse=True):
        scene = gs.Scene()
        scene.add_entity(morph())
        scene.build()
        _step(scene, result)
    return result


def _step(scene: gs.Scene, result: Result) -> None:
    for _ in range(_N_STEPS):
        scene.step()
    if scene._batch.simulation.frozen().any():
        result.outcome, result.reason = DIVERGED, f"within {_N_STEPS} steps"


def _compare(subject: Subject, file: Path, result: Result) -> None:
    rng, found = np.random.default_rng(_SEED), result.differences
    found += count_differences(subject)
    if found:
        return
    found += inertial_differences(subject)
    adopt_inertials(subject, {each.names[0] for each in found if cause_of(each, result.warnings) == ADDED_MASS})
    found += limit_differences(subject)
    _compare_geometry(subject, rng, result)
    if subject.model.nv:
        _compare_dynamics(subject.model, file, rng, result)


def _compare_geometry(subject: Subject, rng: np.random.Generator, result: Result) -> None:
    model, frictions = subject.model, pair_frictions(subject.model)
    result.differences += pair_differences(subject, frictions)
    result.checked |= {"geom pairs": len(frictions), "real contacts": 0}
    subject.scene.reset()
    for qpos in [model.qpos0, *(random_qpos(model, rng, 1.0) for _ in range(_N_POSES))]:
        if qpos is not model.qpos0:
            subject.set_state(qpos, np.zeros(model.nv))
        data = data_at(model, qpos)
        result.differences += [*configuration_differences(subject, qpos), *rule_differences(model, frictions, data)]
        result.checked["real contacts"] += data.ncon


def _compare_dynamics(model: Any, file: Path, rng: np.random.Generator, result: Result) -> None:
    """Both engines have stiff constraints here."""
    subject = build(model, file, DT, gravity_of(model), is_soft=False, enable_collision=False)
    motion = motion_differences(subject, rng)
    if motion is None:  # its equalities hold it on a limit, or beyond one
        rigid = {"is_soft": False, "enable_collision": False, "enable_joint_limit": False}
        motion = motion_differences(build(without_limits(model), file, DT, gravity_of(model), **rigid), rng)
        result.checked["motions with limits off, as no state is clear of them"] = 1
    if motion is None:
        motion = [Difference("passive motion", "not compared: no state satisfies the equalities and tendon limits")]
    result.differences += [*motion, *actuator_differences(subject, rng)]
    result.checked |= {"dofs": model.nv, "actuators": model.nactuator}


@contextlib.contextmanager
def _watching(result: Result, *, may_refuse: bool) -> Iterator[None]:
    """Note the library's warnings, and any exception, in the result."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            yield
        except Exception as error:
            if may_refuse and isinstance(error, GenesisException):
                result.outcome, result.reason = REFUSED, f"{type(error).__name__}: {_generalised(str(error))}"
            else:
                place = traceback.extract_tb(error.__traceback__)[-1]
                result.outcome, result.reason = CRASHED, f"{error!r} at {Path(place.filename).name}:{place.lineno}"
    result.warnings += [str(each.message) for each in caught or () if issubclass(each.category, GenesisWarning)]


def _generalised(message: str) -> str:
    """Without the paths, names, numbers and advice, so that refusals with one cause read alike."""
    message = re.sub(r"^.*?\.(xml|urdf)\b[^ ]*( line \d+\S*)? ", "", message, flags=re.IGNORECASE)
    message = re.sub(r"(?<!type )(?<!\w)'[^']*'|number \d+|(?<![\w<])\S*/\S+|-?\b\d[\d.e+-]*", "_", message)
    return re.split(r"; |\. |, which is not simulated", message)[0].rstrip(".")
