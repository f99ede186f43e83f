"""A workload in this library and in MuJoCo. Each timed step sets targets, steps, and reads every sensor."""

import re
import statistics
import time
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from workloads import CYCLE, DT, Array, RobotWorkload, pile_morphs

import genesis_sensors as gs
from genesis_sensors.utils import geom

PILE_SETTLING = 400  # steps


class Runner:
    n_envs: int

    def step(self, k: int) -> None:
        raise NotImplementedError

    def wait(self) -> None:
        """Until the steps so far have run, which on a GPU they have not when `step` returns."""

    def forces(self) -> Array:
        """(environments, sensors, 3), from the last step."""
        raise NotImplementedError

    def base_quats(self) -> Array | None:
        return None

    def health(self) -> str:
        """So that a fast wrong run shows."""
        totals = []
        for k in range(CYCLE):
            self.step(k)
            totals.append(np.linalg.norm(self.forces(), axis=-1).sum(axis=1).mean())
        quats = self.base_quats()
        upright = "" if quats is None else f", {(geom.quat_to_R(quats)[:, 2, 2] > 0.9).mean():.0%} upright"
        return f"{np.mean(totals):.0f} N{upright}"


def median_rates(runners: Mapping[str, Runner], rounds: int, least_seconds: float = 0.3) -> dict[str, float]:
    """Env-steps a second. The runners take turns, so that a noisy machine slows them alike."""
    rates: dict[str, list[float]] = {name: [] for name in runners}
    for round_number in range(rounds + 1):
        for name, runner in runners.items():
            start, steps = time.perf_counter(), 0
            while time.perf_counter() - start < least_seconds:
                for k in range(CYCLE):
                    runner.step(k)
                runner.wait()
                steps += CYCLE
            if round_number:  # the first round compiles, and lets the motion settle
                rates[name].append(steps * runner.n_envs / (time.perf_counter() - start))
    return {name: statistics.median(values) for name, values in rates.items()}


class OurRobots(Runner):
    def __init__(
        self, work: RobotWorkload, n_envs: int, sensors: dict[str, Any] | None = None, sensed: bool = True, **rigid: Any
    ) -> None:
        """`sensors` holds options for every sensor. With 1 environment, the scene has no batch axis."""
        self.n_envs, self._is_free = n_envs, work.height is not None
        self.scene = scene = gs.Scene(gs.options.SimOptions(dt=DT), gs.options.RigidOptions(**rigid))
        scene.add_entity(work.ground())
        if work.table:
            scene.add_entity(gs.morphs.Box(size=work.table[0], pos=work.table[1], fixed=True))
        with warnings.catch_warnings():  # about the real Panda's hulls and its overlaps at rest
            warnings.simplefilter("ignore", gs.GenesisWarning)
            place = {"pos": (0, 0, work.height or 0), "fixed": not self._is_free, "default_armature": work.armature}
            self.robot = scene.add_entity(gs.morphs.URDF(file=work.file, links_to_keep=work.sensed_links, **place))
            self._dofs = range(self.robot.n_dofs - len(work.pose), self.robot.n_dofs)
            if sensed:
                self._add_sensors(work, sensors or {})
            scene.build(n_envs=n_envs if n_envs > 1 else 0)
        targets = torch.as_tensor(work.targets(n_envs), dtype=gs.tc_float, device=gs.device)
        self._targets = list(targets if n_envs > 1 else targets[:, 0])
        self.robot.set_dofs_kp(work.kp, self._dofs)
        self.robot.set_dofs_kv(work.kv, self._dofs)
        self.robot.set_dofs_position(work.start, self._dofs)
        self.after_step: Callable[[], object] = scene.read_sensors

    def _add_sensors(self, work: RobotWorkload, options: dict[str, Any]) -> None:
        shared = {"entity_idx": self.robot.idx, **options}
        for name in work.sensed_links:
            link = self.robot.get_link(name).idx_local
            self.scene.add_sensor(gs.sensors.Contact(link_idx_local=link, **shared))
            self.scene.add_sensor(gs.sensors.ContactForce(link_idx_local=link, **shared))
        self.scene.add_sensor(gs.sensors.JointTorque(dofs_idx_local=self._dofs, **shared))

    def step(self, k: int) -> None:
        self.robot.control_dofs_position(self._targets[k], self._dofs)
        self.scene.step()
        self.after_step()

    def wait(self) -> None:
        self.scene.synchronize()

    def forces(self) -> Array:
        return self.scene.read_sensors()[gs.sensors.types.ContactForce].cpu().numpy().reshape(self.n_envs, -1, 3)

    def base_quats(self) -> Array | None:
        return self.robot.get_quat().cpu().numpy().reshape(-1, 4) if self._is_free else None


class OurPile(Runner):
    def __init__(self, n_bodies: int, n_envs: int) -> None:
        self.n_envs, self._scene = n_envs, gs.Scene(gs.options.SimOptions(dt=DT))
        floor = self._scene.add_entity(gs.morphs.Plane())
        for morph in pile_morphs(n_bodies):
            self._scene.add_entity(morph)
        self._floor = self._scene.add_sensor(gs.sensors.ContactForce(entity_idx=floor.idx))
        self._scene.build(n_envs=n_envs)
        self._scene.rigid_solver.set_dofs_velocity(_pile_velocities(n_bodies, n_envs))
        for k in range(PILE_SETTLING):
            self.step(k)

    def step(self, k: int) -> None:
        self._scene.step()
        self._scene.read_sensors()

    def wait(self) -> None:
        self._scene.synchronize()

    def forces(self) -> Array:
        return self._floor.read().cpu().numpy()[:, None]


def _pile_velocities(n_bodies: int, n_envs: int) -> Array:
    """So that no two heaps are alike."""
    return np.random.default_rng(1).uniform(-0.2, 0.2, (n_envs, 6 * n_bodies))


class _MuJoCo(Runner):
    """`mujoco.batch.Batch` on all cores; for one environment, plain `mj_step`, which is faster there."""

    def _start(self, spec: Any, n_envs: int, n_forces: int) -> None:
        import mujoco
        import mujoco.batch

        spec.option.timestep, spec.option.integrator = DT, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        self.n_envs, self._n_forces, model = n_envs, n_forces, spec.compile()
        names = "qpos", "qvel", "ctrl", "sensordata"
        if n_envs > 1:
            batch = mujoco.batch.Batch(model, n_envs)
            self._advance, fields = batch.step, [batch.bind(name) for name in names]
        else:
            data = mujoco.MjData(model)
            self._advance, fields = (
                lambda: mujoco.mj_step(model, data),
                [getattr(data, name)[None] for name in names],
            )
        self._qpos, self._qvel, self._ctrl, self._sensors = fields

    @staticmethod
    def _add_contact_sensor(spec: Any, body: str, of_force: bool) -> None:
        import mujoco

        net_force, found = [2, 3, 1], [1, 0, 1]  # what to report, how to reduce, and how many contacts
        kind, owner = mujoco.mjtSensor.mjSENS_CONTACT, mujoco.mjtObj.mjOBJ_BODY
        spec.add_sensor(type=kind, objtype=owner, objname=body, intprm=net_force if of_force else found)

    def forces(self) -> Array:
        return self._sensors[:, : 3 * self._n_forces].reshape(self.n_envs, -1, 3)


class MuJoCoRobots(_MuJoCo):
    def __init__(self, work: RobotWorkload, n_envs: int) -> None:
        import mujoco

        spec = mujoco.MjSpec.from_string(for_mujoco(Path(work.file)))
        base, joints = spec.worldbody.first_body(), list(spec.joints)
        self._is_free = work.height is not None
        if self._is_free:
            base.pos = 0, 0, work.height
            base.add_freejoint()
        else:
            spec.add_exclude(bodyname1=base.name, bodyname2=base.first_body().name)
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1))
        if work.table:
            spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=np.divide(work.table[0], 2), pos=work.table[1])
        for of_force in (True, False):
            for link in work.sensed_links:
                self._add_contact_sensor(spec, link, of_force)
        for joint, kp, kv in zip(joints, work.kp, work.kv, strict=True):
            joint.armature = work.armature
            spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT).set_to_position(kp=kp, kv=kv)
            spec.add_sensor(
                type=mujoco.mjtSensor.mjSENS_JOINTACTFRC, objtype=mujoco.mjtObj.mjOBJ_JOINT, objname=joint.name
            )
        self._start(spec, n_envs, len(work.sensed_links))
        self._targets = list(work.targets(n_envs))
        self._qpos[:, -len(joints) :] = work.start

    def step(self, k: int) -> None:
        self._ctrl[:] = self._targets[k]
        self._advance()
        self._sensors.copy()

    def base_quats(self) -> Array | None:
        return self._qpos[:, 3:7] if self._is_free else None


class MuJoCoPile(_MuJoCo):
    def __init__(self, n_bodies: int, n_envs: int) -> None:
        import mujoco

        spec, shapes = mujoco.MjSpec(), mujoco.mjtGeom
        spec.worldbody.add_body(name="floor").add_geom(type=shapes.mjGEOM_PLANE, size=(0, 0, 1))
        for morph in pile_morphs(n_bodies):
            body = spec.worldbody.add_body(pos=morph.pos, quat=geom.euler_to_quat(morph.euler or (0, 0, 0)))
            if isinstance(morph, gs.morphs.Box):
                body.add_geom(type=shapes.mjGEOM_BOX, size=np.array(morph.size) / 2, density=600)
            else:
                body.add_geom(size=(morph.radius, 0, 0), density=600)
            if not morph.fixed:
                body.add_freejoint()
        self._add_contact_sensor(spec, "floor", of_force=True)
        self._start(spec, n_envs, 1)
        self._qvel[:] = _pile_velocities(n_bodies, n_envs)
        for k in range(PILE_SETTLING):
            self.step(k)

    def step(self, k: int) -> None:
        self._advance()
        self._sensors.copy()


def for_mujoco(file: Path) -> str:
    """The same URDF, with its fixed links kept and its packages' paths written out."""

    def resolve(match: re.Match[str]) -> str:
        return str(next(folder for folder in file.parents if folder.name == match[1])) + "/"

    text = re.sub(r"<visual>.*?</visual>", "", file.read_text(), flags=re.DOTALL)
    options = "<mujoco><compiler fusestatic='false' strippath='false'/></mujoco></robot>"
    return re.sub(r"package://([^/]+)/", resolve, text).replace("</robot>", options)
