"""The sensors' place in the step."""

from collections.abc import Sequence
from typing import Any

from ..engine.step import step_kernel
from ..jit import Column, Value, stage, when
from ..jit.tables import Scope
from .pipeline import run_pipeline
from .sensor import Sensor
from .tables import Channel, Clock, Hold, Response, Sample, SensorInfo
from .touch.imprints import Imprint

_IN_STEP = [kind for kind in Sensor._kinds.values() if kind._is_in_step]
TABLES = list(dict.fromkeys(kind._table for kind in Sensor._kinds.values() if kind._table is not None))
MEMORIES = Channel, Response, Hold, Sample, Imprint, *TABLES  # whose state a reset clears


class _SensorObserver:
    memory: Sequence[Column[Any]] = [c for table in MEMORIES for c in table.columns() if c.scope is Scope.STATE]

    def after_solve(self, substep: Value) -> None:
        for kind in _IN_STEP:
            with when(kind._table.count() > 0):
                _sample_all(kind, substep)

    def after_move(self, substep: Value) -> None:
        _sample_all_moved(substep)

    def after_step(self) -> None:
        _finish_all()
        run_pipeline()


@stage
def _sample_all(kind: type[Sensor], substep: Value) -> None:
    kind._prepare()
    for record in kind._table.all():
        kind._sample(SensorInfo(record.sensor), record, substep)


@stage
def _sample_all_moved(substep: Value) -> None:
    for kind in _IN_STEP:
        for record in kind._table.all():
            kind._sample_moved(SensorInfo(record.sensor), record, substep)


@stage
def _finish_all() -> None:
    for kind in _IN_STEP:
        for record in kind._table.all():
            kind._finish(SensorInfo(record.sensor), record)
    Clock().samples += 1


step_with_sensors = step_kernel(_SensorObserver())
