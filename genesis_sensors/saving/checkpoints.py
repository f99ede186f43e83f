"""Checkpoints: every per-environment column of a scene, under its name.

The names are part of the file format. A change to a `state` or `parameter` column therefore needs a new version of it,
and a migration; tests/api/test_checkpoints.py fails until it has them.
"""

from typing import Any

import numpy as np

from ..common.arrays import to_numpy
from ..common.validation import brief
from ..engine.collision.contacts import Contact
from ..engine.collision.tables import Geom
from ..engine.solver.contact_torques import ContactTorque
from ..engine.solver.tables import LastingRow
from ..engine.tables import Env
from ..errors import ArgumentError, FileFormatError, warn
from ..host.batch import Batch
from ..host.request import Store
from ..host.simulation import Simulation
from ..jit import Column, Table
from ..model.digest import digest
from ..sensors import Sensor, types
from ..sensors.suite import Suite
from .checkpoint_file import VERSION, Header, read_checkpoint, write_checkpoint

# Columns that are indexed by geom, contact or constraint row. They may not fit a scene that is otherwise the same, as a
# later release may decompose the same meshes into other convex pieces.
_OF_CONTACTS = (Env.n_contacts, Env.n_ended, *Contact.columns(), *ContactTorque.columns(), LastingRow.last_impulse)
_OF_GEOMS = (Geom.friction, Geom.friction_ratio)


def save(path: Any, batch: Batch, suite: Suite, t: int) -> None:
    simulation = batch.simulation
    simulation.health.report(wait=True)
    simulation.refresh()
    header = Header(
        version=VERSION,
        form=_form(simulation, suite),
        digest=digest(simulation.assembly, simulation.pairs).hex(),
        t=t,
        seed=suite.seed,
        switches=sorted(simulation.switches - {"has_loops"}),
        shaped_sensors=suite.shaped_sensors(),
    )
    stores = _columns(simulation) | suite.stores()
    write_checkpoint(path, header, {name: to_numpy(store.read()) for name, store in stores.items()})


def load(path: Any, batch: Batch, suite: Suite) -> int:
    """Restore a scene from the checkpoint at `path`. Returns its step count, `scene.t`."""
    simulation, (header, arrays) = batch.simulation, read_checkpoint(path)
    for name, own in _form(simulation, suite).items():
        if (theirs := header.form.get(name)) != own:
            difference = f"{name}={theirs}, not {own}" if isinstance(own, int | float) else f"other {name}"
            raise ArgumentError(f"{path} is of a scene with {difference}. Load it into one that is built the same way.")
    columns = _columns(simulation)
    mixed = {k: sensor.n_channels for k, sensor in enumerate(suite.sensors) if f"sensor{k}.cross_talk" in arrays}
    shapes = {name: store.shape for name, store in (columns | suite.stores()).items() if "cross_talk" not in name}
    shapes |= {f"sensor{k}.cross_talk": (n, n) for k, n in mixed.items()}
    n_envs = simulation.arena.n_envs
    misfits = {name for name, shape in shapes.items() if np.shape(arrays.get(name, 0)) != (n_envs, *shape)}
    of_contacts, of_geoms = ({_name(c) for c in part} & columns.keys() for part in (_OF_CONTACTS, _OF_GEOMS))
    if needed := misfits - of_contacts - of_geoms:
        raise FileFormatError(
            f"{path} does not fit this scene in {', '.join(sorted(needed)[:3])}. Build it with the same "
            "max_control_delay and max_dynamic_constraints, and with the same actuators and equalities."
        )
    has_other_shapes = bool(misfits) or header.digest != digest(simulation.assembly, simulation.pairs).hex()
    if has_other_shapes:
        has_friction = not misfits & of_geoms
        warn(
            f"{path} is of a scene with other shapes, collision filters or room for contacts. The file's poses and "
            "masses replace this scene's all the same, so check that they suit its shapes. Contacts are found "
            f"anew{'' if has_friction else ', and friction stays as it is'}, so the run will not repeat bit for bit."
        )
        arrays |= {name: np.zeros((1, *columns[name].shape)) for name in of_contacts}
        columns = {name: store for name, store in columns.items() if has_friction or name not in of_geoms}
    simulation.refresh()
    suite.prepare_to_load(header.seed, header.shaped_sensors, mixed)
    for name, store in (columns | suite.stores()).items():
        if name in arrays:
            store.write(arrays[name])
    simulation.note_restored(header.switches + ["has_loops"] * bool(arrays["Env.n_welds"].any()))
    if has_other_shapes:
        simulation.mark_changed(batch.writing())
    if len(frozen := np.flatnonzero(arrays["Env.is_frozen"])):
        warn(f"In {path}, environments {brief(frozen.tolist())} had diverged. They are frozen until they are reset.")
    return header.t


def _name(column: Column[Any]) -> str:
    table = column.segment.table
    return next(f"{table.__name__}.{name}" for name, member in vars(table).items() if member is column)


def _columns(simulation: Simulation) -> dict[str, Store]:
    lasting = (column for table in Table.tables for column in table.columns() if column.scope.per_env)
    return {_name(column): simulation.items(column) for column in lasting}


def _form(simulation: Simulation, suite: Suite) -> dict[str, Any]:
    """What the loading scene must share with the saved one, in JSON's types. The keys appear in error messages."""
    assembly = simulation.assembly
    return {
        "dt": simulation.sim.dt,
        "substeps": simulation.sim.substeps,
        "n_envs": simulation.arena.n_envs,
        "precision": simulation.arena.layout.precision,
        "links": [[link.record.name, link.parent] for link in assembly.links],
        "joints": [[joint.record.name, joint.record.type.name, joint.link] for joint in assembly.joints],
        "sensors": [[*form[:-1], *_meaning(sensor)] for form, sensor in zip(suite.form(), suite.sensors)],
    }


def _meaning(sensor: Sensor) -> list[Any]:
    """What decides how a sensor's stored samples are read. Geom indices are left out: a release may change them."""
    joints = sensor.channel_names if sensor.type is types.JointTorque else ()
    return [getattr(sensor.options, "frame", None), list(joints), list(getattr(sensor.options, "filter_link_idx", ()))]
