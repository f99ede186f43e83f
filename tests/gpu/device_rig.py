"""A scene with something of every kind, and arguments for it on the device."""

import numpy as np
import torch
from scenes import FEET, LEGS, add_array_sensors, add_cube, add_go2, new_scene, run, sense, stand

import genesis_sensors as gs
from genesis_sensors.host.transfer import Items
from genesis_sensors.jit.tables import Scope
from genesis_sensors.jit.taichi_ir import Kind

N_ENVS = 70  # more than the workers of two cores, and not a whole number of warps


class Height(gs.sensors.Custom):
    n_channels = 1

    def measure(self, scene):
        return scene.entities[self.options.entity_idx].get_pos()[:, 2:]


def tensor(values, dtype=None):
    array = np.asarray(values)
    return torch.tensor(array, dtype=dtype or (gs.tc_float if array.dtype.kind == "f" else None), device=gs.device)


class Rig:
    def __init__(self):
        self.scene = scene = new_scene(substeps=2, max_control_delay=0.02)
        self.robot = robot = add_go2(scene, pos=(0, 0, 0.3))
        self.box, self.solver = add_cube(scene, pos=(1, 0, 0.05)), scene.rigid_solver
        late = {"noise": 0.1, "delay": 0.01, "max_delay": 0.03, "history_length": 2}
        kinds = "ContactForce", "ContactState", "ForceTorque", "IMU"
        self.sensors = [sense(scene, kind, robot, FEET[0], **late) for kind in kinds]
        self.sensors += [sense(scene, "JointTorque", robot, **late), sense(scene, "Contact", robot, FEET[0])]
        self.sensors.append(scene.add_sensor(Height(entity_idx=robot.idx, **late)))
        self.sensors += add_array_sensors(scene, self.box, **late)
        self.lidar, self.pad, self.taxel = self.sensors[-3:]
        self.force, self.state, self.touch = self.sensors[0], self.sensors[1], self.sensors[5]
        scene.build(n_envs=N_ENVS)
        stand(robot)
        robot.set_dofs_velocity(np.random.default_rng(0).normal(size=(N_ENVS, 12)), LEGS)
        run(scene, 8)

    def memory(self):
        """All that the environments hold, but for the sign of zero."""
        simulation = self.scene._batch.simulation
        simulation.refresh()
        arena, parts = simulation.arena, [(s, k) for s in Scope if s.per_env for k in (Kind.INT, Kind.REAL)]
        return [(Items(arena, *part, arena.all_offsets(*part)).numpy() + 0).tobytes() for part in parts]
