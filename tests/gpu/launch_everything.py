"""Run by test_cuda_launches.py, on the stand-in driver: makes the calls that launch each kernel, twice."""

import gc
import warnings
from pathlib import Path

import pretend_cuda
import torch
from scenes import LEGS, add_array_sensors, add_go2, add_panda, new_scene, sense

import genesis_sensors as gs
from genesis_sensors.jit.launch import Kernel


class Constant(gs.sensors.Custom):
    n_channels = 1

    def measure(self, scene):
        return 1.0


def log(line):
    with Path("driver.log").open("a") as file:
        print(line, file=file)


pretend_cuda.install()
torch.empty = torch.zeros  # no kernel will fill them
side = pretend_cuda.Stream()  # a script's own stream, where Taichi uses the default one
side.wait_stream = lambda _: log("order: side follows default")
torch.cuda.default_stream(0).wait_stream = lambda _: log("order: default follows side")
(on_side := torch.cuda.stream(side)).__enter__()
gs.init(backend=gs.gpu)
scene = new_scene()
robot, terrain = add_go2(scene), scene.add_entity(gs.morphs.Terrain(height_field=[[0, 1], [1, 0]]))
arm = add_panda(scene)
sense(scene, "ContactForce", robot, cross_talk=torch.eye(3))
add_array_sensors(scene, robot)
for pattern in (gs.sensors.GridPattern(), gs.sensors.RaycastPattern(torch.eye(3), torch.eye(3))):
    sense(scene, "Raycaster", robot, pattern=pattern)
sense(scene, "ContactProbe", robot)
sense(scene, "ContactDepthProbe", robot)
sense(scene, "SurfaceDistanceProbe", robot, track_link_idx=[0])
scene.add_sensor(Constant(entity_idx=robot.idx))
camera = scene.add_camera(res=(8, 8))
scene.build(n_envs=40)
forces, counts = torch.zeros(40, 3, device=gs.device), torch.zeros(40, 2, dtype=torch.int32, device=gs.device)
details = [torch.zeros(8, width, device=gs.device) for width in (1, 3, 3, 1)]
actors = torch.zeros(8, 2, dtype=torch.int64, device=gs.device)

with scene.create_contact_binding("/envs/*/go2/base", max_contact_data_count=8) as binding:
    log("mark loop")
    for _ in range(2):
        robot.control_dofs_position(torch.zeros(40, 12, device=gs.device), LEGS)
        scene.step()
        scene.read_sensors()
        scene.reset(envs_idx=forces[:, 0] > 0)
        for name in ("pos", "vel", "acc", "acc_ang", "net_contact_force"):
            getattr(robot, f"get_links_{name}")()
        for get in (robot.get_dofs_control_force, robot.get_mass_mat, robot.get_contacts, robot.get_AABB):
            get()
        robot.get_total_energy()
        arm.control_actuators(torch.zeros(40, 8, device=gs.device))
        arm.get_actuators_force()
        arm.detect_collision()
        scene.rigid_solver.delete_weld_constraint(robot.base_link_idx, arm.link_end - 1)
        terrain.get_terrain_height(forces[:, :2])
        binding.read_net_forces(forces)
        binding.read_raw_contact_data(*details, counts, actors)
    log("mark pictures")
for _ in range(2):
    camera.render()

with warnings.catch_warnings(action="ignore"):  # asking an object for its type can make it warn
    kernels = [thing for thing in gc.get_objects() if isinstance(thing, Kernel)]
assert all(kernel.variants for kernel in kernels), [kernel.name for kernel in kernels if not kernel.variants]
print(len(kernels))
