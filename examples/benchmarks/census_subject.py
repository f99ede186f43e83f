"""One file as both engines have it, and the ways in which they can differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import genesis_sensors as gs
from genesis_sensors.entity import RigidEntity

Array = NDArray[Any]
EPSILON = float(np.finfo(np.float32).eps)


@dataclass(frozen=True)
class Difference:
    """`names` are those of the links or actuators that it concerns, as a warning would give them."""

    kind: str
    detail: str
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Subject:
    """`model` is MuJoCo's. Its body k is link k - 1, and its world is the last link, if it has one."""

    model: Any
    scene: gs.Scene
    entity: RigidEntity

    @property
    def links(self) -> list[int]:
        """Those of bodies 1 and up."""
        return list(range(self.model.nbody - 1))

    @property
    def link_names(self) -> list[str]:
        return [self.entity.links[link].name for link in self.links]

    @property
    def dof_names(self) -> list[str]:
        return [f"{joint.name}[{axis}]" for joint in self.entity.joints for axis in range(joint.n_dofs)]

    def link_name(self, body: int) -> str:
        return self.entity.links[body - 1].name

    def set_state(self, qpos: Array, qvel: Array) -> None:
        if self.model.nv:
            self.entity.set_qpos(qpos)
            self.entity.set_dofs_velocity(qvel)


def build(model: Any, file: Path, dt: float, gravity: Array, is_soft: bool | None = None, **rigid: Any) -> Subject:
    """`rigid` goes to `RigidOptions`."""
    scene = gs.Scene(
        sim_options=gs.options.SimOptions(dt=dt, gravity=tuple(gravity.tolist())),
        rigid_options=gs.options.RigidOptions(**rigid),
    )
    entity = scene.add_entity(gs.morphs.MJCF(file=str(file), soft_constraints=is_soft))
    scene.build()
    return Subject(model, scene, entity)


def doubles(tensor: Any) -> Array:
    return tensor.cpu().numpy().astype(float)


def beyond(kind: str, names: Sequence[str], ours: Array, theirs: Array, tolerance: ArrayLike) -> Iterator[Difference]:
    """A difference for each name whose row has an entry out of tolerance, or one that is not a number."""
    for name, own, other, allowed in zip(names, ours, theirs, np.broadcast_to(tolerance, theirs.shape), strict=True):
        own, other, allowed = np.ravel(own), np.ravel(other), np.ravel(allowed)
        wrong = np.flatnonzero(own != other)
        excess = np.abs(own[wrong] - other[wrong]) - allowed[wrong]
        if not (excess <= 0).all():
            k = wrong[excess.argmax()]
            yield Difference(kind, f"{name}: {own[k]:.7g}, MuJoCo {other[k]:.7g} +- {allowed[k]:.1g}", (name,))
