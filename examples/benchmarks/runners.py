"""A workload in this library. Each timed step sets targets, steps, and reads every sensor."""

import statistics
import time
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
import workloads
from workloads import CYCLE, DT, ActuatedWorkload, Array, RobotWorkload

import genesis_sensors as gs
from genesis_sensors.utils import geom


class Runner:
    n_envs: int
    substeps = 1

    def step(self, k: int) -> None:
        raise NotImplementedError

    def settled(self) -> "Runner":
        """Itself, once it is ready to be timed."""
        return self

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
    """Env-steps of DT a second. The runners take turns, so that a noisy machine slows them alike."""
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
                rates[name].append(steps * runner.substeps * runner.n_envs / (time.perf_counter() - start))
    return {name: statistics.median(values) for name, values in rates.items()}


class _Ours(Runner):
    scene: gs.Scene

    def wait(self) -> None:
        self.scene.synchronize()

    def forces(self) -> Array:
        return self.scene.read_sensors()[gs.sensors.types.ContactForce].cpu().numpy().reshape(self.n_envs, -1, 3)

    def _build(self, commands: Array) -> list[torch.Tensor]:
        """Returns each step's commands. With 1 environment, neither they nor the scene have a batch axis."""
        self.scene.build(n_envs=self.n_envs if self.n_envs > 1 else 0)
        return list(
            torch.as_tensor(commands if self.n_envs > 1 else commands[:, 0], dtype=gs.tc_float, device=gs.device)
        )

    def _add_contact_sensors(self, robot: Any, links: tuple[str, ...], **options: Any) -> None:
        for name in links:
            for kind in (gs.sensors.Contact, gs.sensors.ContactForce):
                self.scene.add_sensor(
                    kind(entity_idx=robot.idx, link_idx_local=robot.get_link(name).idx_local, **options)
                )


class OurRobots(_Ours):
    def __init__(
        self, work: RobotWorkload, n_envs: int, sensors: dict[str, Any] | None = None, sensed: bool = True, **rigid: Any
    ) -> None:
        """`sensors` holds options for every sensor."""
        self.n_envs, self.substeps, self._is_free = n_envs, work.substeps, work.height is not None
        timing = gs.options.SimOptions(dt=DT * work.substeps, substeps=work.substeps)
        self.scene = scene = gs.Scene(timing, gs.options.RigidOptions(**rigid))
        scene.add_entity(workloads.rough_ground() if work.is_rough else gs.morphs.Plane())
        if work.table:
            scene.add_entity(gs.morphs.Box(size=work.table[0], pos=work.table[1], fixed=True))
        with warnings.catch_warnings():  # about the real Panda's hulls and its overlaps at rest
            warnings.simplefilter("ignore", gs.GenesisWarning)
            place = {"pos": (0, 0, work.height or 0), "fixed": not self._is_free, "default_armature": work.armature}
            self.robot = scene.add_entity(gs.morphs.URDF(file=work.file, links_to_keep=work.sensed_links, **place))
            self._dofs = range(self.robot.n_dofs - len(work.pose), self.robot.n_dofs)
            if sensed:
                self._add_sensors(work, sensors or {})
            self._targets = self._build(work.targets(n_envs))
        self.robot.set_dofs_kp(work.kp, self._dofs)
        self.robot.set_dofs_kv(work.kv, self._dofs)
        self.robot.set_dofs_position(work.start, self._dofs)
        if work.is_rough:
            self.robot.set_dofs_position(workloads.places(n_envs).squeeze(), (0, 1))
        self.after_step: Callable[[], object] = scene.read_sensors

    def _add_sensors(self, work: RobotWorkload, options: dict[str, Any]) -> None:
        shared = {"entity_idx": self.robot.idx, **options}
        self._add_contact_sensors(self.robot, work.sensed_links, **options)
        self.scene.add_sensor(gs.sensors.JointTorque(dofs_idx_local=self._dofs, **shared))
        if work.has_scan:
            mount = {"pos_offset": (0, 0, workloads.SCAN_HEIGHT), "ray_alignment": "yaw", "return_points": False}
            unseen = [link.idx for link in self.robot.links]
            self.scene.add_sensor(
                gs.sensors.Raycaster(pattern=workloads.SCAN, exclude_link_idx=unseen, **mount, **shared)
            )

    def step(self, k: int) -> None:
        self.robot.control_dofs_position(self._targets[k], self._dofs)
        self.scene.step()
        self.after_step()

    def base_quats(self) -> Array | None:
        return self.robot.get_quat().cpu().numpy().reshape(-1, 4) if self._is_free else None


class OurActuated(_Ours):
    def __init__(self, work: ActuatedWorkload, n_envs: int) -> None:
        self.n_envs, self.scene = n_envs, gs.Scene(gs.options.SimOptions(dt=DT))
        self.robot = self.scene.add_entity(gs.morphs.MJCF(file=work.text))
        self._add_contact_sensors(self.robot, work.sensed_links)
        driven = [joint.dof_start for joint in self.robot.joints if joint.n_dofs == 1]
        self.scene.add_sensor(gs.sensors.JointTorque(entity_idx=self.robot.idx, dofs_idx_local=driven))
        self._controls = self._build(work.controls(n_envs))
        if work.qpos:
            self.robot.set_qpos(work.qpos, range(len(work.qpos)))

    def step(self, k: int) -> None:
        self.robot.control_actuators(self._controls[k])
        self.scene.step()
        self.scene.read_sensors()


class OurPile(_Ours):
    def __init__(self, n_bodies: int, n_envs: int) -> None:
        self.n_envs, self.scene = n_envs, gs.Scene(gs.options.SimOptions(dt=DT))
        floor = self.scene.add_entity(gs.morphs.Plane())
        for morph in workloads.pile_morphs(n_bodies):
            self.scene.add_entity(morph)
        self.scene.add_sensor(gs.sensors.ContactForce(entity_idx=floor.idx))
        self.scene.build(n_envs=n_envs)
        self.scene.rigid_solver.set_dofs_velocity(workloads.pile_velocities(n_bodies, n_envs))

    def settled(self) -> Runner:
        for k in range(workloads.PILE_SETTLING):
            self.step(k)
        return self

    def step(self, k: int) -> None:
        self.scene.step()
        self.scene.read_sensors()
