"""The same workloads in MuJoCo, with fixed links fused and the fastest of the settings that solve to its tolerance."""

import re
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import mujoco.batch
import numpy as np
import workloads
from runners import Runner, median_rates
from workloads import DT, ActuatedWorkload, Array, RobotWorkload

import genesis_sensors as gs
from genesis_sensors.utils import geom

_GROUND_GROUP = 5  # of geoms: the only one that a scan sees
_LAST_HEIGHT = -5  # in qpos: the z of a last body that is free


class Setting(NamedTuple):
    solver: str
    has_islands: bool

    def __str__(self) -> str:
        return self.solver + ("" if self.has_islands else ", no islands")


SETTINGS = [Setting(*choice) for choice in product(("Newton", "CG", "PGS"), (True, False))]


def fastest_setting(runner: Callable[[int, Setting], Runner], n_envs: int) -> Setting:
    """`runner` builds the workload with some number of environments."""
    few = max(n_envs // 64, min(n_envs, 2))
    rates = median_rates({str(setting): runner(few, setting) for setting in SETTINGS}, rounds=3, least_seconds=0.1)
    return max(SETTINGS, key=lambda setting: rates[str(setting)])


class _MuJoCo(Runner):
    """`mujoco.batch.Batch` on all cores; for one environment, plain `mj_step`, which is faster there."""

    def _start(self, spec: Any, n_envs: int, setting: Setting, sensed: tuple[str, ...]) -> None:
        for of_force, body in product((True, False), sensed):
            net_force, found = [2, 3, 1], [1, 0, 1]  # what to report, how to reduce, and how many contacts
            kind, owner = mujoco.mjtSensor.mjSENS_CONTACT, mujoco.mjtObj.mjOBJ_BODY
            spec.add_sensor(type=kind, objtype=owner, objname=body, intprm=net_force if of_force else found)
        for joint in (joint for joint in spec.joints if joint.type != mujoco.mjtJoint.mjJNT_FREE):
            kind, owner = mujoco.mjtSensor.mjSENS_JOINTACTFRC, mujoco.mjtObj.mjOBJ_JOINT
            spec.add_sensor(type=kind, objtype=owner, objname=joint.name)
        spec.option.timestep, spec.option.integrator = DT, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        spec.option.solver = getattr(mujoco.mjtSolver, f"mjSOL_{setting.solver.upper()}")
        spec.option.disableflags |= 0 if setting.has_islands else int(mujoco.mjtDisableBit.mjDSBL_ISLAND)
        self.n_envs, self._n_forces, model = n_envs, len(sensed), spec.compile()
        names = "qpos", "qvel", "ctrl", "sensordata"
        if n_envs > 1 or self.substeps > 1:
            self._batch = batch = mujoco.batch.Batch(model, n_envs)
            self._advance, fields = lambda: batch.step(nstep=self.substeps), [batch.bind(name) for name in names]
        else:
            data = mujoco.MjData(model)
            self._advance, fields = lambda: mujoco.mj_step(model, data), [getattr(data, name)[None] for name in names]
        self._qpos, self._qvel, self._ctrl, self._sensors = fields

    def forces(self) -> Array:
        return self._sensors[:, : 3 * self._n_forces].reshape(self.n_envs, -1, 3)


class MuJoCoRobots(_MuJoCo):
    def __init__(self, work: RobotWorkload, n_envs: int, setting: Setting) -> None:
        spec = mujoco.MjSpec.from_string(for_mujoco(Path(work.file)))
        base, joints = spec.worldbody.first_body(), list(spec.joints)
        self.substeps, self._is_free, self._has_scan = work.substeps, work.height is not None, work.has_scan
        if self._is_free:
            base.pos = 0, 0, work.height
            base.add_freejoint()
        else:
            spec.add_exclude(bodyname1=base.name, bodyname2=base.first_body().name)
        if work.is_rough:
            add_terrain(spec, workloads.rough_ground())
        else:
            spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), group=_GROUND_GROUP)
        if work.table:
            spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=np.divide(work.table[0], 2), pos=work.table[1])
        for joint, kp, kv in zip(joints, work.kp, work.kv, strict=True):
            joint.armature = work.armature
            spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT).set_to_position(kp=kp, kv=kv)
        # A sensor would keep a foot from being fused, so it goes on the calf.
        sensed = [body if body.joints else body.parent for body in map(spec.body, work.sensed_links)]
        self._start(spec, n_envs, setting, tuple(body.name for body in sensed))
        self._targets = list(work.targets(n_envs))
        self._qpos[:, -len(joints) :] = work.start
        if work.is_rough:
            self._qpos[:, :2] = workloads.places(n_envs)

    def step(self, k: int) -> None:
        self._ctrl[:] = self._targets[k]
        self._advance()
        self._sensors.copy()
        if self._has_scan:
            self._scan()

    def base_quats(self) -> Array | None:
        return self._qpos[:, 3:7] if self._is_free else None

    def _scan(self) -> None:
        yaw = geom.quat_to_xyz(self._qpos[:, 3:7], rpy=True) * (0, 0, 1)
        turned = workloads.SCAN.ray_starts.numpy().reshape(-1, 3) @ geom.quat_to_R(geom.xyz_to_quat(yaw)).swapaxes(1, 2)
        starts = turned + self._qpos[:, None, :3] + (0, 0, workloads.SCAN_HEIGHT)
        self._batch.ray(starts, (0, 0, -1), np.arange(mujoco.mjNGROUP) == _GROUND_GROUP)


class MuJoCoActuated(_MuJoCo):
    def __init__(self, work: ActuatedWorkload, n_envs: int, setting: Setting) -> None:
        self._start(mujoco.MjSpec.from_string(work.text), n_envs, setting, work.sensed_links)
        self._controls = list(work.controls(n_envs))
        self._qpos[:, : len(work.qpos)] = work.qpos
        self._held_height = self._qpos[0, _LAST_HEIGHT] if work.holds_object else None

    def step(self, k: int) -> None:
        if k == 0 and self._held_height is not None:  # it creeps by 4 mm a second, and once dropped would cost less
            self._qpos[:, _LAST_HEIGHT] = self._held_height
        self._ctrl[:] = self._controls[k]
        self._advance()
        self._sensors.copy()


class MuJoCoPile(_MuJoCo):
    def __init__(self, n_bodies: int, n_envs: int, setting: Setting) -> None:
        spec, shapes = mujoco.MjSpec(), mujoco.mjtGeom
        spec.worldbody.add_body(name="floor").add_geom(type=shapes.mjGEOM_PLANE, size=(0, 0, 1))
        for morph in workloads.pile_morphs(n_bodies):
            body = spec.worldbody.add_body(pos=morph.pos, quat=geom.euler_to_quat(morph.euler or (0, 0, 0)))
            if isinstance(morph, gs.morphs.Box):
                body.add_geom(type=shapes.mjGEOM_BOX, size=np.array(morph.size) / 2, density=600)
            else:
                body.add_geom(size=(morph.radius, 0, 0), density=600)
            if not morph.fixed:
                body.add_freejoint()
        self._start(spec, n_envs, setting, ("floor",))
        self._qvel[:] = workloads.pile_velocities(n_bodies, n_envs)
        for k in range(workloads.PILE_SETTLING):
            self.step(k)

    def step(self, k: int) -> None:
        self._advance()
        self._sensors.copy()


def add_terrain(spec: Any, ground: gs.morphs.Terrain) -> None:
    """For a square one that is centred on the origin."""
    heights = np.asarray(ground.height_field)
    half, (low, rise) = (len(heights) - 1) * ground.horizontal_scale / 2, (heights.min(), np.ptp(heights))
    size, pos = (half, half, rise, 0.1), (0, 0, ground.pos[2] + low)
    spec.add_hfield(name="ground", nrow=len(heights), ncol=len(heights), size=size, userdata=heights.T.ravel())
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname="ground", pos=pos, group=_GROUND_GROUP)


def for_mujoco(file: Path) -> str:
    """The same URDF, without its visuals and with its packages' paths written out."""

    def resolve(match: re.Match[str]) -> str:
        return str(next(folder for folder in file.parents if folder.name == match[1])) + "/"

    text = re.sub(r"<visual>.*?</visual>", "", file.read_text(), flags=re.DOTALL)
    options = "<mujoco><compiler fusestatic='true' strippath='false'/></mujoco></robot>"
    return re.sub(r"package://([^/]+)/", resolve, text).replace("</robot>", options)
