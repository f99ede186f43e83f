"""One MJCF scene behind one interface, in this library or in MuJoCo, for the accuracy cases."""

import warnings
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

import genesis_sensors as gs

Array = NDArray[Any]


@dataclass
class Setup:
    """`materials` and `options` are ours; what MuJoCo needs in their place is in the XML, where we pass it over."""

    bodies: str
    dt: float = 0.01
    gravity: tuple[float, float, float] = (0.0, 0.0, -9.81)
    materials: dict[str, gs.materials.ContactMaterial] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    rest: str = ""  # of the file, after its bodies

    @property
    def xml(self) -> str:
        return f"<mujoco><worldbody>{self.bodies}</worldbody>{self.rest}</mujoco>"


@dataclass
class Contacts:
    """Those of one body with another: points, forces on the first, and depths."""

    positions: Array
    forces: Array
    depths: Array

    @property
    def force(self) -> Array:
        return self.forces.sum(axis=0)


class World(Protocol):
    """Bodies go by name, dofs by number, and everything is in the world frame."""

    def run(self, seconds: float) -> None: ...
    def pos(self, body: str) -> Array: ...
    def vel(self, body: str) -> Array: ...
    def ang(self, body: str) -> Array: ...
    def contacts(self, body: str, other: str) -> Contacts: ...
    def set_velocity(self, dof: int, velocity: float) -> None: ...
    def push(self, dof: int, force: float) -> None: ...
    def hold(self) -> None: ...


class OurWorld:
    def __init__(self, setup: Setup) -> None:
        sim = gs.options.SimOptions(dt=setup.dt, gravity=setup.gravity)
        self._scene = gs.Scene(sim, gs.options.RigidOptions(**setup.options))
        with warnings.catch_warnings():
            if setup.materials:  # they stand for the file's springs, which are for MuJoCo
                warnings.filterwarnings("ignore", ".*solref, solimp and margin are left out")
            self._entity = self._scene.add_entity(gs.morphs.MJCF(file=setup.xml))
        for name, material in setup.materials.items():
            self._entity.set_link_material(name, material)
        self._scene.build()

    def run(self, seconds: float) -> None:
        for _ in range(round(seconds / self._scene.dt)):
            self._scene.step()

    def pos(self, body: str) -> Array:
        return self._entity.get_link(body).get_pos().double().cpu().numpy()

    def vel(self, body: str) -> Array:
        return self._entity.get_link(body).get_vel().double().cpu().numpy()

    def ang(self, body: str) -> Array:
        return self._entity.get_link(body).get_ang().double().cpu().numpy()

    def contacts(self, body: str, other: str) -> Contacts:
        found = {name: values.cpu().numpy() for name, values in self._scene.get_contacts().items()}
        pair = self._entity.get_link(body).idx, self._entity.get_link(other).idx
        return _between(
            pair, found["link_a"], found["link_b"], found["position"], found["force_a"], found["penetration"]
        )

    def set_velocity(self, dof: int, velocity: float) -> None:
        self._entity.set_dofs_velocity(velocity, dof)

    def push(self, dof: int, force: float) -> None:
        self._entity.control_dofs_force(force, dof)

    def hold(self) -> None:
        self._entity.control_dofs_position(0)


class MuJoCoWorld:
    def __init__(self, setup: Setup, elliptic: bool = False) -> None:
        import mujoco

        mujoco.set_mju_user_warning(lambda _: None)  # it would print into the table, and write a log file
        self._mujoco, self._model = mujoco, mujoco.MjModel.from_xml_string(setup.xml)
        self._model.opt.timestep, self._model.opt.gravity = setup.dt, setup.gravity
        self._model.opt.cone = mujoco.mjtCone.mjCONE_ELLIPTIC if elliptic else mujoco.mjtCone.mjCONE_PYRAMIDAL
        self._data, self._now = mujoco.MjData(self._model), mujoco.MjData(self._model)

    def run(self, seconds: float) -> None:
        self._mujoco.mj_step(self._model, self._data, round(seconds / self._model.opt.timestep))

    def pos(self, body: str) -> Array:
        return self._present().body(body).xpos.copy()

    def vel(self, body: str) -> Array:
        return self._twist(body)[3:]

    def ang(self, body: str) -> Array:
        return self._twist(body)[:3]

    def contacts(self, body: str, other: str) -> Contacts:
        found, forces = self._data.contact, np.zeros((self._data.ncon, 6))
        for k, force in enumerate(forces):
            self._mujoco.mj_contactForce(self._model, self._data, k, force)
        in_world = np.einsum("ni,nij->nj", forces[:, :3], found.frame.reshape(-1, 3, 3))
        bodies, pair = self._model.geom_bodyid, (self._model.body(body).id, self._model.body(other).id)
        return _between(pair, bodies[found.geom2], bodies[found.geom1], found.pos, in_world, -found.dist)

    def set_velocity(self, dof: int, velocity: float) -> None:
        self._data.qvel[dof] = velocity

    def push(self, dof: int, force: float) -> None:
        self._data.qfrc_applied[dof] = force

    def hold(self) -> None:
        self._data.ctrl[:] = 0

    def _present(self) -> Any:
        """After a step, MuJoCo's poses are still those from before it."""
        self._now.qpos, self._now.qvel = self._data.qpos, self._data.qvel
        self._mujoco.mj_forward(self._model, self._now)
        return self._now

    def _twist(self, body: str) -> Array:
        twist, kind = np.zeros(6), self._mujoco.mjtObj.mjOBJ_XBODY
        self._mujoco.mj_objectVelocity(self._model, self._present(), kind, self._model.body(body).id, twist, 0)
        return twist


def _between(
    pair: tuple[int, int], a: Array, b: Array, positions: Array, forces_on_a: Array, depths: Array
) -> Contacts:
    side = ((a == pair[0]) & (b == pair[1])).astype(float) - ((b == pair[0]) & (a == pair[1]))
    chosen = side != 0
    return Contacts(positions[chosen], (forces_on_a * side[:, None])[chosen], depths[chosen])
